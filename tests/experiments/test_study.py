import errno
import json
import os
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from kit import ROOT, cli, random_mdp, results

import regretlab as rl

pytestmark = pytest.mark.usefixtures("here")


def study(out="out", envs="RiverSwim-v0", agents="o-ts-mdp", episodes=300, seeds=2, jobs=1):
    return rl.Study(envs, agents, episodes, seeds).run(out, jobs)


@pytest.mark.slow
def test_a_study_is_its_runs_whatever_surrounds_them():
    envs = [{"id": "TabularEpisodic-v0", "grid": {"n_states": [3, 70]}, "instance_per_seed": True}, random_mdp(0)]
    agents = [{"name": "ucbvi", "grid": {"scale": [1, 2]}}, "uniform", "troublemakers:Random", "troublemakers:rule"]
    assert study("one", envs, agents, "1e2", [4, 1]).computed == 30
    study("two", envs[::-1], agents[::-1], 100, [1, 4], jobs=2)
    pd.testing.assert_frame_equal(results("one"), results("two"))
    frame = rl.load_results("one").query(
        "env == 'TabularEpisodic-v0 n_states=3' and agent == 'ucbvi scale=2' and seed == 4"
    )
    env = gym.make("TabularEpisodic-v0", n_states=3, instance_seed=4)
    alone = rl.run(env, "ucbvi", 100, 4, {"scale": 2})
    for column, values in alone.to_frame().drop(columns=["env", "agent"]).items():
        assert frame[column].tolist() == values.tolist()
    assert json.loads(frame.params.iloc[0]) == alone.params and frame.mdp.iloc[0] == env.unwrapped.mdp.fingerprint


def test_only_what_is_new_is_computed():
    study()
    assert (study().computed, study().reused) == (0, 2)
    outcome = study(agents=[{"name": "o-ts-mdp", "label": "renamed"}, "psrl"], seeds=3)
    assert (outcome.computed, outcome.reused, outcome.episodes_played) == (4, 2, 1200)


@pytest.mark.slow
@pytest.mark.parametrize("envs", ["RiverSwim-v0", random_mdp(0, S=70)], ids=["dense", "listed"])
def test_more_episodes_extend_a_run(envs):
    agents = ["o-ts-mdp", "opsrl", "epsilon-greedy", {"name": "strong-euler", "params": {"preset": "theory"}}]
    for episodes, played in ((100, 100), (123, 23), (400, 277)):
        assert study("a", envs, agents, episodes, 1).episodes_played == 4 * played
    study("b", envs, agents, 400, 1)
    pd.testing.assert_frame_equal(results("a"), results("b"))
    assert study("a", envs, agents, 100, 1).computed == 0 and results("a").episode.max() == 100
    with pytest.warns(rl.RegretlabWarning, match="start again"):
        study("a", envs, agents, 123, 1)
    assert results("a").episode.max() == 123 and study("a", envs, agents, 123, 1).computed == 0


def test_constants_that_depend_on_the_total_start_again_and_say_so():
    agents = {"name": "o-ts-mdp", "params": {"preset": "theory"}}
    study(agents=agents)
    with pytest.warns(rl.RegretlabWarning, match="2 run.*start again.*constants depend"):
        assert study(agents=agents, episodes=500).episodes_played == 1000
    assert results("out").regret.iloc[-1] == rl.run("RiverSwim-v0", "o-ts-mdp", 500, 1, agents["params"]).regret[-1]


def test_a_changed_study_never_meets_old_results():
    for seed, computed in ((0, 2), (1, 2), (0, 0)):
        rl.save_mdp(random_mdp(seed), "same-name.json")
        if Path("out").exists():
            with pytest.warns(rl.RegretlabWarning, match="2 stored run.*are kept"):
                assert study(envs="same-name.json").computed == computed
        else:
            study(envs="same-name.json")
        assert set(rl.load_results("out").mdp) == {random_mdp(seed).fingerprint}


@pytest.mark.slow
def test_failing_runs_are_reported_and_the_rest_finish():
    agents = ["uniform", {"name": "troublemakers:Random", "grid": {"fate": ["raise", "crash"]}}]
    with pytest.raises(rl.StudyFailed, match="2 run") as caught:
        study(agents=agents, seeds=1, jobs=2)
    assert "KeyError: 'no plan'" in str(caught.value) and "its worker died" in str(caught.value)
    with pytest.warns(rl.RegretlabWarning, match="2 failed"):
        assert set(rl.load_results("out").agent) == {"uniform"}
    flags = [
        "--env",
        "Bandit-v0",
        "--agent",
        "troublemakers:Random",
        "--param",
        "fate=raise",
        "--episodes",
        "5",
        "--out",
        "o",
    ]
    done = cli("run", *flags, check=False, PYTHONPATH=str(ROOT / "tests/support"))
    assert done.returncode == 1 and "no plan" in done.stderr and "Traceback" not in done.stderr


def test_damage_is_named_and_mended():
    study()
    before, file = results("out"), min(Path("out/runs").iterdir())
    file.write_bytes(file.read_bytes()[:500])
    with pytest.warns(rl.RegretlabWarning) as caught:
        assert rl.load_results("out").seed.nunique() == 1
    assert file.name in str(caught[0].message)
    Path("out/study.json").write_text('{"form')
    with pytest.raises(rl.RegretlabError, match="damaged. Run the study again"):
        rl.load_results("out")
    with pytest.warns(rl.RegretlabWarning, match="set aside"):
        assert study().computed == 1
    pd.testing.assert_frame_equal(results("out"), before)


def test_a_full_disk_loses_nothing(monkeypatch):
    study()

    def full(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left.*intact"):
        patch.setattr(np, "savez", full)
        study(episodes=400)
    assert rl.load_results("out", unfinished=True).episode.max() == 300 and len(os.listdir("out/runs")) == 2
    assert study(episodes=400).episodes_played == 200


def test_a_later_format_is_refused_untouched():
    study()
    text = Path("out/study.json").read_text().replace('"version": 1', '"version": 2')
    Path("out/study.json").write_text(text)
    with pytest.raises(rl.RegretlabError, match="Upgrade"):
        study()
    assert Path("out/study.json").read_text() == text


TOML = """episodes = 1e2
seeds = 2
[[envs]]
path = "m.csv"
args = {horizon = 3}
[[agents]]
name = "mine.py:Random"
"""


@pytest.mark.slow
def test_a_study_file_finds_its_neighbours():
    os.mkdir("sub")
    Path("sub/m.csv").write_text("s,a,to,p,r\n0,0,0,1,0\n0,1,0,1,1\n")
    shutil.copy(ROOT / "tests/support/troublemakers.py", "sub/mine.py")
    Path("sub/s.toml").write_bytes(TOML.replace("\n", "\r\n").encode("utf-8-sig"))
    found = json.loads(cli("run", "sub/s.toml", "--out", "o", "--episodes", "1_000", "--json").stdout)
    assert found["computed"] == 2 and found["results"][0]["regret"] == pytest.approx(1500, rel=0.1)
    assert "mine" not in sys.modules


@pytest.mark.slow
def test_flags():
    flags = (
        "--env Bandit-v0 --arg means=[0.1,0.9] --agent ucb1 --preset theory --grid scale=0.5,2 --episodes 1e2 --seeds 2"
    )
    rows = json.loads(cli("run", *flags.split(), "--out", "o", "--jobs", 1, "--json").stdout)["results"]
    assert [(row["agent"], row["preset"]) for row in rows] == [("ucb1 scale=0.5", "theory"), ("ucb1 scale=2", "theory")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('envs = ["Bandit-v0"]\nagents = ["ucb1"]\nepisode = 5', "Did you mean 'episodes'"),
        ('envs = ["Bandit-v0"]\nagents = ["ucb1"]', "has no 'episodes'"),
        ('episodes = 5\nenvs = ["Bandit-v0"]\n[[agents]]\nname = "ucb1"\nseeds = 3', "before the first"),
        ('episodes = 5\nenvs = ["Bandit-v0"]\nagents = [{name = "ucb1", parms = {}}]', "Did you mean 'params'"),
        ('episodes = 5\nenvs = ["Bandit-v0", "RiverSwim-v0"]\nagents = ["ucb1"]', "on 'RiverSwim-v0'.*bandit agent"),
        ('episodes = 5\nenvs = ["Bandit-v0"]\nagents = ["ucb1", "ucb1"]', "appears 2 times"),
        ('episodes = 5\nenvs = ["Bandit-v0"]\nagents = ["ucb1", "nowhere:Mine"]', "cannot be imported"),
        ('episodes = 5\nenvs = ["Bandit-v0"]\nagents = [{name = "ucb1", grid = {scale = [1, -1]}}]', "scale must"),
        ('episodes = 5\nenvs = ["Bandit-v0"]\nagents = ["ucb1"]\nseeds = [1, 1]', "seed 1 appears"),
        ('episodes = 5\nenvs = ["Bandit-v0"]\nagents = ["ucb1"]\nseeds = 1e9', "limit is"),
        ('episodes = 1.5\nenvs = ["Bandit-v0"]\nagents = ["ucb1"]', "whole number"),
        ('episodes = 5\nenvs = [{id = "Bandit-v0", args = {mean = [1]}}]\nagents = ["ucb1"]', "Did you mean 'means'"),
        ("episodes = = 5", "line 1"),
    ],
)
def test_the_whole_study_is_checked_before_anything_is_written(text, message):
    Path("s.toml").write_text(text)
    with pytest.raises(rl.RegretlabError, match=message):
        rl.Study.from_file("s.toml").run("out")
    assert not Path("out").exists()


@pytest.mark.parametrize("lengths", [(500, 130), (150, 500)])
def test_one_run_at_two_lengths(lengths):
    study(envs=[{"id": "RiverSwim-v0", "label": str(n), "episodes": n} for n in lengths])
    assert rl.load_results("out").groupby("env", sort=False).episode.max().tolist() == list(lengths)


def test_a_subclass_keeps_its_own_parameters():
    class Boosted(type(rl.make_agent("ucbvi", random_mdp(0), 1))):
        def __init__(self, problem, rng, boost=1, **params):
            super().__init__(problem, rng, **params | {"scale": boost})

    study(agents={"name": Boosted, "grid": {"boost": [0, 5]}}, seeds=1)
    assert results("out").groupby("agent").regret.last().nunique() == 2


def test_a_corrected_agent_is_computed_anew_and_a_damaged_mdp_rewritten(monkeypatch):
    study()
    (file := next(Path("out/mdps").iterdir())).write_bytes(b"")
    monkeypatch.setattr(rl.Agent, "revision", 1)
    with pytest.warns(rl.RegretlabWarning, match="has a new revision, .* are kept"):
        assert study().computed == 2
    assert rl.load_mdp(file).n_states == 6


def test_an_override_reaches_every_environment():
    Path("s.toml").write_text('episodes = 9\nagents = ["ucb1"]\nenvs = [{id = "Bandit-v0", episodes = 20}]')
    assert rl.Study.from_file("s.toml", episodes=50).run("out", 1).episodes_played == 50
    envs = [{"id": "Bandit-v0", "episodes": 20}]
    assert rl.Study.from_file("s.toml", envs=envs, episodes=50).run("out", 1).reused == 1
    assert envs == [{"id": "Bandit-v0", "episodes": 20}]


def test_a_path_may_start_at_the_home_folder(here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    rl.save_mdp(random_mdp(0), "m.json")
    Path("s.toml").write_text('episodes = 9\nagents = ["uniform"]\nenvs = [{path = "m.json"}]')
    assert rl.Study.from_file("~/s.toml").run("~/out", 1).computed == 1
    assert rl.Study({"path": "m.json"}, "uniform", 9, folder="~").run("~/out", 1).reused == 1
    rl.export_csv(rl.load_results("~/out"), "~/r.csv")
    assert Path("r.csv").exists()
