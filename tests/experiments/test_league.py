import hashlib
import json
import tempfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from kit import command, play

import regretlab as rl
from regretlab._league import MEMBERS, panels, shipped

HINT = "Run benchmarks/league.py, and rewrite docs/league.md."
ENTRANT = {"name": "ucbvi", "params": {"scale": 2}, "label": "wide $x$ <b>"}


@pytest.mark.slow
@pytest.mark.parametrize("panel", [1, 2])
def test_the_shipped_results_are_those_of_todays_agents(panel):
    """A key holds the MDP, the parameters and the revisions, and test_golden.py ties a revision to its results."""
    stored = {name: agent["mark"] for name, agent in shipped.stored(panel)["agents"].items()}
    assert stored == shipped.marks(panel), HINT
    runs = rl.league(panel=panel).runs
    sizes = {(env, part.episodes): part.seeds for part in panels.ROUNDS[panel] for env in part.problems}
    assert all(rows.groupby(["env", "episode"]).size().to_dict() == sizes for _, rows in runs.groupby("agent"))


@pytest.mark.slow
def test_a_shipped_run_of_every_agent_plays_again(here):
    env = next(env for env in rl.league_panel() if env["label"] == "gap")
    rl.Study([env], MEMBERS, 10**4, [7]).run("out", 1)
    played = rl.load_results("out").query("episode == 10_000").set_index("agent")["regret"]
    runs = rl.league().runs.query("env == 'gap' and seed == 7 and episode == 10_000").set_index("agent")["regret"]
    assert played.to_dict() == pytest.approx(runs.to_dict(), rel=1e-5), HINT


@pytest.mark.parametrize(("panel", "digest"), [(1, "7afd0db2079d"), (2, "eba7f59e5ec4")])
def test_a_panel_never_changes(panel, digest, here):
    rl.league_panel(panel)[1]["args"]["horizon"] = 99
    rl.Study(rl.league_panel(panel), "uniform", 1, 2).run("out", 1)
    runs = rl.load_results("out").sort_values(["env", "seed"])
    assert hashlib.sha256("".join(runs.env + runs.mdp).encode()).hexdigest()[:12] == digest


def test_the_deterministic_problems_are_those_that_leave_nothing_to_chance():
    for entry in rl.league_panel(2):
        env = rl.TabularEnv(entry["mdp"]) if "mdp" in entry else gym.make(entry["id"], **entry["args"])
        mdp = env.unwrapped.mdp
        best = rl.solve(mdp).policy
        episodes = {repr(play(env, best, seed)[0]) for seed in range(100)}
        is_sure = np.isin(mdp.P, (0, 1)).all() and len(episodes) == 1
        assert is_sure == (entry["label"] in panels.DETERMINISTIC), entry["label"]


def test_the_standings_are_what_the_runs_give():
    league = rl.league(opponents=["psrl", "ucbvi", "uniform"])
    assert len(league.standings) == 3 * 5 and not league.runs.entrant.any()
    for row in league.standings.itertuples():
        runs = league.runs[(league.runs.problems == row.problems) & (league.runs.episode == row.episodes)]
        means = runs.groupby(["agent", "env"]).regret.mean().clip(lower=1).unstack()
        ratios = means.loc[row.agent] / means.min()
        assert row.score == pytest.approx(np.exp(np.log(means.loc[row.agent]).mean())) and row.low <= row.high
        assert (row.worst, row.worst_env) == (pytest.approx(ratios.max()), ratios.idxmax()) or ratios.max() == 1
        assert row.stuck == runs.stuck[runs.agent == row.agent].mean()
    assert league.standings.query("agent == 'uniform'").stuck.min() > 0.99


@pytest.mark.slow
def test_only_the_entrants_run_and_a_built_in_one_meets_its_own_results(here):
    league = rl.league([ENTRANT, "ucbvi"], ["ucbvi", "psrl"], "out", panel=1, jobs=1)
    assert set(rl.load_results("out/short-1").agent) == {ENTRANT["label"], "ucbvi"}
    table = league.standings.query("problems == 'stochastic'").set_index("agent")
    assert table.entrant.to_dict() == {ENTRANT["label"]: True, "ucbvi": True, "psrl": False}
    known, played = (
        each.runs.query("agent == 'ucbvi'").drop(columns="entrant").sort_values(["env", "seed"], ignore_index=True)
        for each in (rl.league(panel=1), league)
    )
    pd.testing.assert_frame_equal(known, played, rtol=1e-5)
    page = league.report("report").read_text()
    assert "wide $x$ &lt;b&gt;" in page and "6 stochastic problems, 10,000 episodes" in page

    options = "--agent", "ucbvi", "--opponent", "psrl", "--panel", 1, "--out", "out", "--jobs", 1, "--json"
    with pytest.warns(rl.RegretlabWarning, match="160 stored run.* are kept"):
        rows = json.loads(command("league", *options).stdout)["standings"]
    assert {row["agent"]: row["score"] for row in rows[:2]} == pytest.approx(table.score[["psrl", "ucbvi"]].to_dict())


def test_a_failed_run_leaves_the_traceback_that_the_error_names(here, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(here))
    (here / "dies.py").write_text(
        "class Dies:\n def __init__(s, problem, rng): pass\n plan = observe = lambda *_: 1 / 0"
    )
    with pytest.raises(rl.RegretlabError, match="failed") as caught:
        rl.league("dies.py:Dies", {"psrl"}, panel=1, jobs=1)
    assert any(str(path) in str(caught.value) for path in here.glob("league-*/*/runs/*.txt"))


def test_the_command_prints_the_shipped_table():
    text = command("league", "--opponent", "psrl", "--opponent", "euler", "--max-episodes", "1e5").stdout
    assert "13 stochastic problems, 100,000 episodes" in text and "1,000,000" not in text and "ucbvi" not in text
    assert "need --agent" in command("league", "--param", "scale=2", check=False).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"panel": 3}, "no panel 3"),
        ({"opponents": ["pslr"]}, "psrl"),
        ({"opponents": []}, "needs an agent or an opponent"),
        ({"max_episodes": 500}, "shortest round has 10,000"),
        ({"agents": [ENTRANT | {"label": "psrl"}]}, "another label"),
        ({"agents": ["ucb1"]}, "bandit"),
    ],
)
def test_mistakes_show_before_any_run(options, message):
    with pytest.raises(rl.RegretlabError, match=message):
        rl.league(**options)
