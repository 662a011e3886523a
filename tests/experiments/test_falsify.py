import json
import time

import numpy as np
import pytest
from kit import command
from scipy.stats import beta

import regretlab as rl
from regretlab._falsify import evidence, hunting, shrinking, space
from regretlab._falsify.sketch import Outcome, Sketch

QUICK = {"episodes": 1000, "trials": 25, "reference": "strong-euler"}
GAMBLE = (Outcome(0.8, 0, 0.0), Outcome(0.2, 0, 1.0))


@pytest.fixture(scope="module")
def found():
    return rl.falsify("greedy", **QUICK)


def test_what_is_found_holds_on_other_seeds(found):
    assert found and "regret" in found.faults and found.mdp is found.nearest and len(found.seeds) == 100
    own, other = (
        np.mean([rl.run(found.mdp, name, 1000, seed).regret[-1] for seed in range(200)])
        for name in ("greedy", "strong-euler")
    )
    assert 5 <= found.low <= own / max(other, 1) <= found.high
    again = [rl.run(found.mdp, "greedy", 1000, seed).regret[-1] for seed in found.seeds]
    assert np.mean(again) == pytest.approx(found.regret) and str(found.seeds[0]) in str(found)
    assert found.paid.sum() == pytest.approx(found.regret, rel=0.05)
    assert not found.paid[rl.solve(found.mdp).gaps < 1e-12].any()
    assert found.mdp.n_states <= 3 and "greedy does far worse than strong-euler" in str(found)


def test_a_finding_is_saved_beside_the_earlier_ones(found, here):
    first, second = found.save("out"), found.save("out")
    assert first != second and rl.load_mdp(first).fingerprint == found.mdp.fingerprint
    assert first.with_suffix(".txt").read_text() == f"{found}\n" and first.with_suffix(".png").stat().st_size
    bars = found.plot().axes[1].patches
    assert max(bar.get_width() for bar in bars) == pytest.approx(found.paid.sum(axis=0).max())


def test_the_command_repeats_the_search_and_exits_with_three(found, here):
    options = "--episodes", "1e3", "--trials", 25, "--reference", "strong-euler", "--json"
    done = command("falsify", "greedy", *options, check=False)
    data = json.loads(done.stdout)
    assert done.returncode == 3 and data["text"] == str(found) and data["ratio"] == found.ratio
    assert rl.load_mdp(data["mdp"]).fingerprint == found.mdp.fingerprint


def test_a_folder_that_cannot_be_written_loses_no_finding(found, here, monkeypatch):
    monkeypatch.setattr("regretlab._falsify.falsify", lambda *_, **__: found)
    (here / "file").touch()
    done = command("falsify", "greedy", "--json", "--out", "file/inner", check=False)
    assert done.returncode == 1 and json.loads(done.stdout)["text"] == str(found)


def test_an_agent_against_itself_gives_nothing(here):
    options = "--reference", "ucb1", "--episodes", 500, "--trials", 25
    assert command("falsify", "ucb1", *options).stdout.startswith("Nothing found among 25 MDPs. That is few")
    assert not list(here.iterdir())
    assert command("falsify", "ucb1", *options, "--seconds", 1e-9, check=False).returncode == 4


def test_an_agent_that_is_still_exploring_does_not_keep_paying():
    small_gap = Sketch((((Outcome(1, 0, 0.5),), (Outcome(1, 0, 0.4),)),), 1)
    wide, sure = evidence.Side(rl.agents.UCB1, {"preset": "theory"}, ""), evidence.Side(rl.agents.Greedy, {}, "")
    contest = evidence.Contest(wide, sure, 400, 5, [], 0.05)
    short, long = (evidence.Evidence(contest, small_gap, 0, patient=each).gather(3) for each in (False, True))
    assert evidence.stuck_share(short.own) == 1 and evidence.stuck_share(long.own) == 0
    assert not rl.falsify("ucbvi", **QUICK | {"goal": "stuck", "episodes": 300, "trials": 6})


def test_which_claims_are_audited_and_how_often_they_may_fail(monkeypatch):
    class Plain:
        claims = ("optimism",)

        def __init__(self, problem, rng, delta=0.5):
            pass

        plan = observe = __init__

    hunts = []
    monkeypatch.setattr(hunting.Hunt, "search", lambda self, *_: hunts.append(self))
    for agent, params, options in [
        ("ucbvi", {}, {}),
        ("ucbvi", {"preset": "theory", "delta": 0.2}, {}),
        ("ucbvi", {}, {"goal": "regret", "claims": ["optimism"]}),
        (Plain, {}, {}),
    ]:
        rl.falsify(agent, params, reference="ucbvi", **options)
    assert [("claims" in each.goals, each.contest.delta) for each in hunts] == [
        *((False, 0.05), (True, 0.2), (True, 0.05), (True, 0.5))
    ]


def test_a_lucky_suspect_is_not_reported(monkeypatch):
    monkeypatch.setattr(evidence.Evidence, "severity", lambda self, goal: 9.0)
    miss = rl.falsify("ucb1", reference="ucb1", goal="regret", episodes=200, trials=3)
    assert not miss and miss.mdp is None and miss.nearest.shape[:2] == (1, 1) and miss.low < 5
    with pytest.raises(rl.RegretlabError, match="nothing to save"):
        miss.save("out")


@pytest.mark.slow
def test_too_small_a_bonus_loses_optimism():
    options = QUICK | {"claims": ["optimism"], "episodes": 200, "trials": 12}
    params = {"preset": "theory", "scale": 1e-4}
    lost = rl.falsify("ucbvi", params, **options)
    assert "claims" in lost.faults and lost.broken["optimism"] > 0.15 and "optimism fails" in str(lost)
    assert rl.solve(lost.mdp).gaps.any()
    audits = [rl.audit(lost.mdp, "ucbvi", 200, seed, params, every=10, claims=["optimism"]) for seed in range(20)]
    assert any(each.checks["optimism"].violations for each in audits)
    assert not rl.falsify("ucbvi", {"preset": "theory"}, goal="claims", **options)


def test_a_claim_is_not_audited_on_unbounded_rewards():
    side = evidence.Side(rl.agents.UCBVI, {"preset": "theory", "scale": 1e-4}, "small")
    contest, states = evidence.Contest(side, side, 100, 5, ["optimism"], 0.05), ((GAMBLE, GAMBLE),)
    audited = [evidence.Evidence(contest, Sketch(states, 1, noise=noise), 0).gather(audits=2) for noise in (0, 0.5)]
    assert [len(each.broken) for each in audited] == [2, 0]


def test_it_stops_when_its_time_is_up(monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 100)
    miss = rl.falsify("ucb1", reference="ucb1", episodes=200, seconds=10, progress=False)
    assert miss.trials > 2 and len(miss.seeds) > 2 and next(ticks) / 100 < 10.5
    none = rl.falsify("ucb1", reference="ucb1", seconds=1e-9, progress=False)
    assert not none and np.isnan(none.ratio) and "no time to confirm" in str(none)


def test_shrinking_keeps_only_what_the_fault_needs():
    far = (Outcome(0.613, 1, 0.27), Outcome(0.387, 2, 0.0))
    states = ((Outcome(1, 1, 0.123),), far, GAMBLE), (far, far, (Outcome(1, 2, 0.4),)), (far, GAMBLE, far)

    def offers_the_gamble(sketch):
        return GAMBLE in sketch.states[0] and len(set(sketch.states[0])) > 1

    *_, last = shrinking.shrink(Sketch(states, 6, 9, 0.3), offers_the_gamble)
    assert str(last) == "1 step from s0.\n  s0, action 0: pays 0.3\n  s0, action 1: 80% pays 0; 20% pays 1"
    assert rl.solve(last.mdp()).Q.ravel().tolist() == pytest.approx([0.3, 0.2])


def test_the_space_holds_every_kind_of_structure():
    import optuna

    study, rng = optuna.create_study(sampler=optuna.samplers.RandomSampler(0)), np.random.default_rng(0)
    sketches = [space.wire(space.suggest(study.ask(), False, True), rng) for _ in range(120)]
    chances = [min(p for state in each.states for action in state for p, _, _ in action) for each in sketches]
    gaps = [rl.solve(each.mdp()).gaps for each in sketches]
    assert max(chances) == 1 and min(chances) < 0.02 and any(((gap > 1e-9) & (gap < 0.01)).any() for gap in gaps)
    assert any(each.noise for each in sketches) and max(each.corridor for each in sketches) > 10
    for each in sketches:
        assert rl.solve(each.tidied().mdp()).value == pytest.approx(rl.solve(each.mdp()).value)


def test_a_share_has_the_exact_interval():
    assert evidence.share_interval([True] * 7 + [False] * 93) == pytest.approx(
        (beta.ppf(0.005, 7, 94), beta.ppf(0.995, 8, 93))
    )


BRITTLE = """
import numpy as np
class Brittle:
    def __init__(self, problem, rng):
        self.states = problem.n_states
    def plan(self):
        return np.zeros((1, self.states), int)
    def observe(self, *step):
        pass
"""


def test_an_agent_that_crashes_is_told_on_which_mdp(here):
    (here / "brittle.py").write_text(BRITTLE)
    done = command("falsify", "brittle.py:Brittle", "--reference", "ucbvi", "--episodes", 50, check=False)
    assert done.returncode == 2 and "It happened on this MDP." in done.stderr and "from s0." in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "regert"}, "goal"),
        ({"seconds": 0}, "seconds"),
        ({"min_ratio": 0.5}, "min_ratio"),
        ({"reference": "a2c"}, "no deep agent"),
        ({"params": ["preset"]}, "must be a dict"),
        ({"params": {"widht": 1}}, "widht"),
        ({"reference": "pslr"}, "psrl"),
        ({"goal": "claims", "claims": []}, "makes no claims"),
    ],
)
def test_mistakes_show_before_the_search(options, message):
    with pytest.raises(rl.RegretlabError, match=message):
        rl.falsify("ucbvi", **options)
