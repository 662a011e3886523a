"""The public search, on agents whose best setting is known."""

import json
import math
import tempfile
import warnings

import numpy as np
import pandas as pd
import pytest
from kit import command, random_mdp

import regretlab as rl
from regretlab._tuning import searchable

ARMS = rl.MDP(np.ones((1, 2, 1)), [[1.0, 0.0]], 1)
QUICK = {"episodes": 40, "seeds": 1, "jobs": 1}


class Valley:
    """It errs in its first episodes, and the more of them the further c is from 0.3."""

    space = {"c": (0.01, 10)}

    def __init__(self, problem, rng, c=1.0, kind="good", steps=3):
        self.left = 1 + 4 * abs(math.log(c / 0.3)) + 3 * (kind != "good") + abs(steps - 3)

    def plan(self):
        wrong, self.left = min(max(self.left, 0), 1), self.left - 1
        return np.array([[[1 - wrong, wrong]]])

    def observe(self, h, s, a, r, s_next):
        pass


def test_it_finds_the_valley_and_counts_its_budget(here):
    best = rl.tune(Valley, [ARMS], out="o", **QUICK)
    assert 0.2 < best.params["c"] < 0.45 and best.edges == [] and best.agent == "Valley"
    assert best.trials.stage.value_counts().to_dict() == {"search": 24, "semifinal": 8, "final": 3}
    expected = 1 + 4 * np.abs(np.log(best.trials.param_c / 0.3)) + 0.5  # the uniform policy pays 0.5
    np.testing.assert_allclose(best.trials.regret, expected)
    assert best.score == best.trials.query("stage == 'final'").score.min()

    runs = pd.concat(rl.load_results(part).assign(part=part.name) for part in (here / "o").iterdir())
    finals = runs[runs.episode == 40]
    assert (best.runs, best.total_episodes) == (len(finals), 40 * len(finals)) == (24 + 8 * 2 + 3 * 8, 2560)
    seeds = [set(finals[finals.part.str.startswith(stage)].seed) for stage in ("round", "semifinal", "final")]
    assert min(map(min, seeds)) >= 10**9 and len(set.union(*seeds)) == 1 + 2 + 8


def test_it_repeats_for_a_seed_and_resumes(here, monkeypatch):
    def search(**options):
        with warnings.catch_warnings(action="ignore", category=rl.RegretlabWarning):
            return rl.tune("ucb1", "Bandit-v0", trials=10, **QUICK | options).trials

    first, study_run, outcomes = search(), rl.Study.run, []

    def interrupted(study, *args, **options):
        if len(outcomes) == 2:
            outcomes.append(None)
            raise KeyboardInterrupt
        outcomes.append(study_run(study, *args, **options))

    monkeypatch.setattr(rl.Study, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        search(out="o")
    pd.testing.assert_frame_equal(search(out="o"), first)
    assert [(each.reused, each.computed) for each in outcomes[3:5]] == [(8, 0), (2, 0)]
    assert set(search(seed=1).param_width) != set(first.param_width)


def test_a_winner_on_an_edge_is_reported():
    with pytest.warns(rl.RegretlabWarning, match=r"c=1\.\d*, at an edge of \(1.0, 400.0\)"):
        assert rl.tune(Valley, [ARMS], {"c": (1, 400)}, 32, **QUICK).edges == ["c"]


def test_choices_whole_numbers_and_fixed_parameters():
    space = {"kind": ["other", "good"], "steps": range(1, 7)}
    best = rl.tune(Valley, [ARMS], space, params={"c": 0.3}, **QUICK)
    assert best.params == {"c": 0.3, "kind": "good", "steps": 3}
    assert not best.trials.query("stage == 'semifinal'").duplicated(["param_kind", "param_steps"]).any()


class Gambler(Valley):
    """If bold, it starts faster but one run in five errs a little for ever. It is still ahead on average."""

    def __init__(self, problem, rng, bold=False):
        self.left, self.always = (1, 0.4 * (rng.random() < 0.2)) if bold else (8, 0)

    def plan(self):
        wrong, self.left = max(min(self.left, 1), self.always), self.left - 1
        return np.array([[[1 - wrong, wrong]]])


def test_a_setting_that_gets_stuck_loses_to_a_slower_one():
    best = rl.tune(Gambler, [{"mdp": ARMS, "repeats": 5}], {"bold": [True, False]}, 4, **QUICK)
    bold, safe = (best.trials.query(f"stage == 'final' and param_bold == {each}").iloc[0] for each in (True, False))
    assert best.params == {"bold": False} and bold.regret < safe.regret and bold.runs == 40
    assert bold.score == pytest.approx(bold.regret * (1 + 100 * bold.stuck / 40)) and bold.stuck > safe.stuck == 0


def test_a_winner_that_is_stuck_is_reported():
    with pytest.warns(rl.RegretlabWarning, match="stuck in 8 of 8 runs"):
        rl.tune("epsilon-greedy", [ARMS], {"epsilon": [0.9, 1.0]}, 2, **QUICK)


def test_the_command_reads_each_kind_of_space_and_checks_every_agent_first(here):
    line = ["--env", "Bandit-v0", "--trials", 6, "--episodes", 9, "--seeds", 1, "--jobs", 1, "--json"]
    with warnings.catch_warnings(action="ignore", category=rl.RegretlabWarning):
        done = command("tune", "optql", "--space", "bonus=[inside,outside]", "--space", "width=1..3", *line)
    tried = pd.DataFrame(json.loads(done.stdout)[0]["trials"])
    assert set(tried.param_bonus) == {"inside", "outside"} and set(tried.param_width) <= {1, 2, 3}
    assert "Did you mean 'ucb1'" in command("tune", "ucb1", "ucbl", "--out", "o", *line, check=False).stderr
    assert "panel of their own" in command("tune", "ucb1", "ucbvi", "--out", "o", check=False).stderr
    assert not (here / "o").exists()


class Fragile(Valley):
    def __init__(self, problem, rng, c=1.0):
        super().__init__(problem, rng, c)
        self.c = c

    def observe(self, h, s, a, r, s_next):
        assert self.c > 0.1


def test_a_setting_that_fails_cannot_win(here, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(here))
    with pytest.warns(rl.RegretlabWarning, match="failed run cannot win"):
        best = rl.tune(Fragile, [ARMS], trials=16, **QUICK)
    assert best.params["c"] > 0.1 and (np.isinf(best.trials.score) == (best.trials.param_c <= 0.1)).all()
    assert not list(here.glob("tune-*"))
    with pytest.raises(rl.StudyFailed, match="AssertionError") as caught:
        rl.tune(Fragile, [ARMS], {"c": (0.01, 0.05)}, 3, **QUICK)
    assert any(str(path) in str(caught.value) for path in here.glob("tune-*/*/runs/*.txt"))


@pytest.mark.parametrize(
    ("declared", "params"),
    [
        ({"space": {"width": (1, 2)}}, {"preset": "narrow"}),  # its base has space_narrow
        ({"space_tuned": {"width": (1, 2)}}, {}),
        ({"space_narrow": {"scale": (1, 2)}}, {"preset": "narrow"}),
    ],
)
def test_a_space_is_inherited_and_chosen_as_a_formula_is(declared, params):
    mine = type("Mine", (rl.agents.Recommended,), declared)
    assert [searchable(mine, None, params)[1].axes] == list(declared.values())


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("uniform", {}, "nothing to search"),
        ("ucb1", {"params": {"width": 1}}, "nothing to search"),
        ("ucbvi", {"space": {"width": (2, 1)}}, "low < high"),
        ("ucbvi", {"space": {"width": 3}}, "low < high"),
        ("ucbvi", {"space": {"width": (0, math.inf)}}, "range of width"),
        ("ucbvi", {"space": {"widht": (1, 2)}}, "Did you mean 'width'"),
        ("ucbvi", {"space": {"width": (1, 2)}, "params": {"width": 1}}, "both fixed and searched"),
        ("ucbvi", {"space": [1, 2]}, "A space is a dict"),
        ("ucbvi", {"trials": 0}, "trials"),
        ("ucbvi", {"envs": [{"mdp": ARMS, "repeats": 0}]}, "repeats"),
        ("ucbvi", {"envs": [ARMS, {"mdp": ARMS, "repeats": 2}]}, "appears 2 times"),
        ("ucbvi", {"params": {"preset": "theory"}}, "not for that preset"),
        ("psrl", {"space": {"burn_in": (1e7, 1e8)}}, "psrl with {'burn_in': .*burn_in must be"),
        ("ucvbi", {}, "Did you mean 'ucbvi'"),
    ],
)
def test_mistakes(agent, options, message):
    with pytest.raises(rl.RegretlabError, match=message):
        rl.tune(agent, **{"envs": [ARMS]} | QUICK | options)


@pytest.mark.parametrize("name", sorted(set(rl.list_agents()) - {"uniform", "greedy"}))
def test_no_tuned_preset_lies_on_an_edge_of_its_space(name):
    cls = rl.agents.agent_class(name)
    for key, (low, high) in cls.space.items():
        assert 0.05 < math.log(cls.presets["tuned"][key] / low) / math.log(high / low) < 0.95, key


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ucbvi", "ucb1"])
def test_the_default_panel_shares_no_mdp_with_the_league(agent, here):
    with warnings.catch_warnings(action="ignore", category=rl.RegretlabWarning):
        rl.tune(agent, trials=1, out="o", **QUICK)
    tuned_on = pd.concat(map(rl.load_results, (here / "o").iterdir()))
    assert set(tuned_on.env) == {env["label"] for env in rl.tuning_panel(bandit=agent == "ucb1")}
    both = [env | {"label": f"{env['label']} {n}"} for n in (1, 2) for env in rl.league_panel(n)]
    rl.Study(both, "uniform", 1, 3).run("league", 1)
    assert set(tuned_on.mdp).isdisjoint(rl.load_results("league").mdp)


MINE = """
import numpy as np
class Mine:
    def __init__(self, problem, rng, c=1.0):
        self.c, self.n, self.sums = c, np.ones(problem.shape), np.zeros(problem.shape)
    def plan(self):
        return ((self.sums + self.c) / self.n).argmax(2)
    def observe(self, h, s, a, r, s_next):
        self.n[h, s, a] += 1
        self.sums[h, s, a] += r
"""


@pytest.mark.slow
def test_one_command_gives_a_plain_class_and_a_baseline_the_same_budget(here):
    (here / "tunable.py").write_text(MINE)
    rl.save_mdp(random_mdp(1, H=2), "my.json")
    line = ["tune", "tunable.py:Mine", "ucbvi", "--env", "my.json", "--space", "c=0.01,10", "--out", "o"]
    line += ["--trials", 3, "--episodes", 50, "--seeds", 1]
    with warnings.catch_warnings(action="ignore", category=rl.RegretlabWarning):
        mine, theirs = json.loads(command(*line, "--jobs", 2, "--json").stdout)
        assert f"Use: --param c={mine['params']['c']}\n" in command(*line, "--jobs", 1).stdout
    assert (mine["runs"], mine["total_episodes"]) == (theirs["runs"], theirs["total_episodes"]) == (23, 23 * 50)
    assert list(theirs["params"]) == ["width", "burn_in"] and len(mine["trials"]) == 7
    assert "nothing to search" in command("tune", "tunable.py:Mine", check=False).stderr
