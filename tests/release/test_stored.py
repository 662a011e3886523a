"""What users stored with a release opens whole, and goes on as it would have."""

import importlib
import json
import pickle
import shutil
import sys
import tomllib
import warnings
import zipfile
from pathlib import Path

import golden
import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from kit import ROOT, results
from samples import continuation, knowledge, rest_of_episode_and_next

import regretlab as rl
from regretlab.agents import engine_revision

STORED = ROOT / "tests/stored"


def reusing_old_runs():
    return pytest.warns(rl.RegretlabWarning, match="Some stored runs come from regretlab 0.1.0. They are reused.")


def member(archive, name):
    with zipfile.ZipFile(STORED / archive) as opened:
        return opened.read(name)


# Each archive of agents, with the study and the module of the user whose own agents it holds.
ARCHIVES = {
    "agents-0.1.zip": ("study-v1-own", "stored_agents"),
    "agents-v2.zip": ("study-v2", "formula_agents"),
    "agents-v2-retuned.zip": ("study-v2", "formula_agents"),
}
CONTINUATIONS = {archive: json.loads(member(archive, "continuations.json")) for archive in ARCHIVES}
# What each agent held when code that still continued it to the bit opened it. It serves those with a later revision.
KNOWLEDGE = json.loads((STORED / "agents-knowledge.json").read_text())
SAVED = sorted({(archive, key.partition("/")[0]) for archive in ARCHIVES for key in CONTINUATIONS[archive]})


def is_revised(agent):
    return engine_revision(agent) or getattr(agent, "revision", 0)


@pytest.fixture
def users_module(here, monkeypatch):
    """Imports it from a copy of their study, in the folder "own"."""

    def load(study, name):
        shutil.copytree(STORED / study, "own")
        monkeypatch.syspath_prepend(here / "own")
        return importlib.import_module(name)

    yield load
    for _, name in ARCHIVES.values():
        sys.modules.pop(name, None)


@pytest.mark.parametrize(("archive", "name"), SAVED)
def test_saved_and_pickled_agents_continue_identically(archive, name, users_module):
    own = getattr(users_module(*ARCHIVES[archive]), name, None)
    with zipfile.ZipFile(STORED / archive) as opened:
        files = [Path(opened.extract(each)) for each in opened.namelist() if each.startswith(f"{name}/")]
    for file in files:
        agent = rl.load_agent(file, own) if file.suffix == ".npz" else pickle.loads(file.read_bytes())
        key = f"{name}/{file.parent.name}/{file.stem}"
        agent.save("again.npz")
        both = agent, rl.load_agent("again.npz", type(agent))
        if revised := is_revised(agent):
            assert {knowledge(each) for each in both} == {KNOWLEDGE[f"{archive}/{key}"]}, file
        first, second = (continuation(each, golden.model(file.stem)) for each in both)
        assert first == second and (revised or first == CONTINUATIONS[archive][key]), file


def test_stored_agents_keep_their_legal_actions(here):
    with zipfile.ZipFile(STORED / "agents-v2-legal.zip") as opened:
        opened.extractall()
    mdp = rl.load_mdp("mdp.json")
    for name, expected in json.loads(Path("continuations.json").read_text()).items():
        for agent in (rl.load_agent(f"{name}.npz"), pickle.loads(Path(f"{name}.pickle").read_bytes())):
            assert np.array_equal(agent.problem.legal, mdp.legal) and not mdp.legal.all()
            assert continuation(agent, mdp) == expected


def test_agents_saved_with_format_1_make_the_same_plan():
    with np.load(STORED / "agents-v1/next-plans.npz") as expected:
        assert len(expected) >= 27
        for name in expected:
            agent = rl.load_agent(STORED / f"agents-v1/{name}.npz")
            if is_revised(agent):
                assert knowledge(agent) == KNOWLEDGE[f"agents-v1/{name}"]
            else:
                agent.plan()
                np.testing.assert_allclose(agent.Q, expected[name], rtol=1e-9)


def narrow_study(file, **overrides):
    """A stored study file, in which the built-in agents' default of that time is asked for by its present name."""
    agents = [
        {"name": each} if isinstance(each, str) else each for each in tomllib.loads(Path(file).read_text())["agents"]
    ]
    for each in (each for each in agents if each["name"] in [*rl.list_agents(), "stored_agents.py:Boosted"]):
        each["params"] = {"preset": "narrow"} | each.get("params", {})
    return rl.Study.from_file(file, agents=agents, **overrides)


def test_what_was_stored_as_tuned_is_narrow(here):
    agent = rl.load_agent(STORED / "agents-v1/ucbvi.npz")
    assert agent.params["preset"] == "narrow" and agent.params["width"] == 0.1
    agent = rl.make_agent("ucbvi", agent.problem, 9, width=0.1, burn_in=0.8)
    agent.save("new.npz")
    assert {each.params["preset"] for each in (rl.load_agent("new.npz"), pickle.loads(pickle.dumps(agent)))} == {
        "tuned"
    }


def test_the_default_of_the_first_release_is_never_taken_for_todays(here):
    """Not even with the same multipliers."""
    shutil.copytree(STORED / "study-v1-listed", "old")
    before = results("old")
    assert set(before.preset) == {"narrow"}
    same = {"name": "strong-euler", "label": "strong-euler", "params": rl.agents.StrongEuler.presets["narrow"]}
    with pytest.warns(rl.RegretlabWarning) as said:
        assert rl.Study.from_file("old/study.toml", agents=[same]).run("old", 1).reused == 0
    assert any("give preset='narrow'" in str(each.message) for each in said)
    assert set(results("old").preset) == {"tuned"}
    with reusing_old_runs(), pytest.warns(rl.RegretlabWarning, match="not part of this study"):
        assert narrow_study("old/study.toml").run("old", 1).reused == 2
    kept = [each[each.agent == "ucb-q"] for each in (results("old"), before)]
    pd.testing.assert_frame_equal(*kept, check_exact=True)


@pytest.mark.parametrize(("sample", "going_on", "revised"), [("study-v1", 1, 1), ("study-v1-listed", 2, 4)])
def test_a_study_opens_and_its_checkpoints_go_on_unless_the_engine_has_changed_for_them(
    sample, going_on, revised, here
):
    shutil.copytree(STORED / sample, "old")
    assert rl.load_results("old").episode.max() == 100
    files = {file: file.read_bytes() for file in Path("old/runs").iterdir()}
    longer = narrow_study("old/study.toml", episodes=200)
    with (
        reusing_old_runs(),
        pytest.warns(rl.RegretlabWarning, match=f"^{revised} run.s. of .*psrl start again, because their agent"),
    ):
        assert longer.run("old", 1).episodes_played == 100 * going_on + 200 * revised
    longer.run("new", 1)
    pd.testing.assert_frame_equal(results("old"), results("new"), check_exact=True)
    assert sum(file.read_bytes() == content for file, content in files.items()) == revised


def test_a_revised_agent_is_given_back_from_its_old_checkpoint(here, monkeypatch):
    monkeypatch.setattr(rl.agents.PSRL, "revision", 1)  # as well as the engine's
    shutil.copytree(STORED / "study-v1-listed", "old")
    run = rl.load_run("old", "pooled.npz", "psrl")
    assert run.learner.visits.sum() == 100 * run.mdp.horizon and run.learner.plan().shape == run.mdp.shape[:2]


def test_a_study_of_a_users_agents_is_reused_and_goes_on(users_module):
    users_module("study-v1-own", "stored_agents")
    before = results("own").replace({"params": {"{}": '{"step": 0.5}'}})  # a rerun lists the plain class's default
    before["param_step"] = np.where(before.params == '{"step": 0.5}', 0.5, np.nan)
    before = before.replace(
        {"preset": "tuned", "params": '"tuned"'}, {"preset": "narrow", "params": '"narrow"'}, regex=True
    )
    with warnings.catch_warnings(action="ignore", category=rl.RegretlabWarning):
        reused = narrow_study("own/study.toml").run("own", 1).reused
        pd.testing.assert_frame_equal(results("own"), before, check_exact=True, check_like=True)
        longer = narrow_study("own/study.toml", episodes=200)
        assert longer.run("own", 1).episodes_played == 100 + 200 + 100  # a plain class starts again
    assert reused == (3 if sys.version_info[:2] == (3, 11) else 0)  # another Python has other bytecode
    longer.run("new", 1)
    pd.testing.assert_frame_equal(results("own"), results("new"), check_exact=True)


@pytest.mark.slow
def test_a_study_with_runs_of_format_2_goes_on(users_module):
    users_module("study-v2", "formula_agents")
    assert results("own").groupby("agent").episode.max().tolist() == [100] * 3
    longer = narrow_study("own/study.toml", episodes=200)
    with warnings.catch_warnings(action="ignore", category=rl.RegretlabWarning):
        played = longer.run("own", 1).episodes_played
    assert played == (400 if sys.version_info[:2] == (3, 11) else 600)  # bayes-ucbvi is revised, so it starts again
    longer.run("new", 1)
    pd.testing.assert_frame_equal(results("own"), results("new"), check_exact=True)


def test_a_study_with_metrics_and_a_recipe_is_bundled_and_goes_on(here):
    shutil.unpack_archive(STORED / "study-v2-metrics.zip", "old")
    rl.bundle("old", "old.zip")
    assert rl.verify("old.zip", sample=1, jobs=1).ok
    longer = rl.Study.from_file("old/study.toml", episodes=200)
    with reusing_old_runs():
        assert longer.run("old", 1).episodes_played * 2 == longer.run("new", 1).episodes_played
    pd.testing.assert_frame_equal(results("old"), results("new"), check_exact=True)
    old, new = (rl.load_run(name, "RiverSwim-v0 n_states=4", "epsilon-greedy").metrics for name in ("old", "new"))
    np.testing.assert_equal(old, new)
    assert old["visits"].sum() == 200 * 20


def test_saved_env_specs_make_their_environments():
    bare, wrapped = (
        gym.make(gym.envs.registration.EnvSpec.from_json((STORED / f"{name}-0.1.json").read_text()))
        for name in ("env-spec", "wrapped-env-spec")
    )
    expected = gym.make("RiverSwim-v0", n_states=4).unwrapped.mdp.fingerprint
    assert bare.unwrapped.mdp.fingerprint == wrapped.unwrapped.mdp.fingerprint == expected
    assert bare.reset()[0] == 0 and wrapped.reset()[0].shape == (5,) and wrapped.get_wrapper_attr("episodes") == 0


def unpickled(name):
    return pickle.loads(member("pickles-0.1.zip", f"{name}.pickle"))


def test_pickled_environments_go_on_mid_episode():
    envs, expected = unpickled("envs"), json.loads(member("pickles-0.1.zip", "expected.json"))
    assert {name: rest_of_episode_and_next(env) for name, env in envs.items()} == expected["envs"]
    assert envs["tracked"].get_wrapper_attr("policy_regret") == expected["tracked"] and "@" in envs["maze"].render()


def test_pickled_models_and_results(here):
    mdp, original = unpickled("mdp"), golden.model("dense")
    assert mdp.fingerprint == original.fingerprint and rl.solve(mdp).value == unpickled("solution").value
    assert unpickled("hardness").reachable.summary() == rl.analyze(original).reachable.summary()
    assert unpickled("problem") == rl.Problem.of(original, 7) and unpickled("entry") == rl.Entry(*range(15))
    run, again = unpickled("run"), rl.run(mdp, "ucbvi", 20, params={"preset": "narrow"})
    assert run.to_frame().regret.tolist() == again.regret.tolist() and (run.learner.Q == again.learner.Q).all()
    assert run.preset == run.params["preset"] == "narrow"
    audit = unpickled("audit")
    assert not audit.passed and audit.checks["optimism"].first.h == 19
    assert unpickled("study").run("out", 1) == rl.Outcome(2, 0, 20) and unpickled("outcome") == rl.Outcome(1, 2)
    assert (type(unpickled("error")), type(unpickled("warning"))) == (rl.RegretlabError, rl.RegretlabWarning)


@pytest.mark.slow
def test_a_pickled_callback_goes_on_counting():
    """It was stored within its sixth episode, without its model."""
    from stable_baselines3 import A2C

    callback, before = pickle.loads(member("callback-0.1.zip", "callback.pickle")), 4.750272655006691
    assert (callback.episodes, callback.policy_regret) == (5, before)
    env = gym.make("TabularEpisodic-v0", n_states=3, horizon=4)
    A2C("MlpPolicy", env, n_steps=8, seed=0, device="cpu").learn(16, [callback, new := rl.RegretCallback()])
    assert (callback.episodes, callback.policy_regret) == (9, pytest.approx(before + new.policy_regret))


@pytest.mark.slow
def test_every_public_class_and_function_unpickles_as_itself():
    assert [name for name, thing in unpickled("by name").items() if thing is not getattr(rl, name)] == []
