import json

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

import regretlab as rl
from regretlab._cli import app

THEORY = {"preset": "theory"}


@pytest.mark.slow
@pytest.mark.parametrize("name", rl.list_envs())
def test_strong_euler_passes_across_the_suite(name):
    size = gym.make(name).unwrapped.mu.size  # only on small MDPs do its values leave their caps in good time
    episodes = 10**6 if size < 100 else 20_000 if size < 1000 else 2000
    found = rl.audit(name, "strong-euler", episodes, params=THEORY, every=episodes // 40)
    assert found.passed and found.optimism_frequency == pytest.approx(1) and found.tightness <= 1
    assert all(check.episodes == 40 for name, check in found.checks.items() if name != "certificate")


class Knowing:
    """Plans on the true RiverSwim plus a bonus, with one fault that begins in episode 3."""

    def __init__(self, problem, rng, fault=""):
        self.mdp, self.fault, self.k = gym.make("RiverSwim-v0").unwrapped.mdp, fault, 0

    def plan(self):
        self.k += 1
        fault, bonus, V = self.fault * (self.k >= 3), np.full(self.mdp.shape, 0.01), np.zeros(6)
        bonus[7, 4, 1] = {"sign": -1, "dip": -0.01}.get(fault, 0.01)
        self.Q = np.zeros(self.mdp.shape)
        for h in reversed(range(20)):
            self.Q[h] = np.minimum(self.mdp.mu[h] + self.mdp.P[h] @ V + bonus[h], 20 - h - (fault == "cap"))
            V = self.Q[h].max(1)
        policy = self.Q.argmax(2)
        policy[2, 0] ^= fault == "policy"
        self.lower_V = rl.evaluate(self.mdp, policy)
        self.lower_V[0, 0] += fault == "lower"
        return policy

    def certificate(self, s):
        return self.lower_V[0, s], self.Q[0, s].max()

    def observe(self, *step):
        pass


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("", {}),
        ("sign", {"optimism": (3, 7, 4, 1), "strong_optimism": (3, 7, 4, 1)}),
        ("dip", {"strong_optimism": (3, 7, 4, 1)}),  # later bonuses keep Q above Q*
        ("cap", {"optimism": (3, 19, 5, 1), "strong_optimism": (3, 19, 5, 1), "certificate": (3, 0, 0, None)}),
        ("policy", {"greedy": (3, 2, 0, 0), "optimism": None}),
        ("lower", {"lower_values": (3, 0, 0, None), "certificate": (3, 0, 0, None)}),
    ],
)
def test_broken_agents_are_caught_at_the_right_place(fault, expected):
    found = rl.audit("RiverSwim-v0", Knowing, 4, params={"fault": fault})
    assert {name: found.checks[name].first and found.checks[name].first[:4] for name in expected} == expected
    assert found.passed == (not fault) and not found.checks["decomposition"].violations
    assert fault != "dip" or not found.checks["optimism"].violations


def test_an_agent_with_no_bonus_is_caught_in_its_first_plan():
    first = rl.audit("RiverSwim-v0", "greedy", 3).checks["optimism"].first
    assert first == (1, 19, 5, 1, 1.0)


def test_an_audit_sees_the_run_itself():
    found = rl.audit("TabularEpisodic-v0", "o-ts-mdp", 60, seed=3)
    assert np.array_equal(found.run.regret, rl.run("TabularEpisodic-v0", "o-ts-mdp", 60, seed=3).regret)
    assert found.paid.sum() == pytest.approx(found.run.regret[-1])


def test_an_audit_takes_the_agents_and_parameters_that_a_run_takes():
    assert rl.audit("RiverSwim-v0", "regretlab.agents:Greedy", 2).run.agent == "greedy"
    with pytest.raises(rl.RegretlabError, match="params must be a dict"):
        rl.audit("RiverSwim-v0", "greedy", 2, params="theory")


def test_the_clipped_bound_on_a_case_done_by_hand():
    class Fixed(Knowing):
        Q = np.array([[[0.6, 0.9]]])

        def plan(self):
            return [[1]]

        certificate = property()

    found = rl.audit(gym.make("Bandit-v0", means=[0.6, 0.2]), Fixed, 1)
    assert found.surplus.ravel() == pytest.approx([0, 0.7]) and found.tightness == pytest.approx(0.4 / (2 * np.e * 0.7))


def test_weak_optimism_has_its_closed_form():
    """With one arm and no reward noise, ts-mdp is optimistic just when its normal is positive."""
    mdp = rl.MDP(np.ones((1, 1, 1)), [[0.5]], 1)
    assert rl.audit(mdp, "ts-mdp", 600).optimism_frequency == pytest.approx(0.5, abs=0.07)
    assert rl.audit(mdp, "o-ts-mdp", 200).optimism_frequency >= 0.995


def test_orlc_certificates_hold():
    found = rl.audit("GapLowerBound-v0", "orlc", 10**6, params=THEORY, every=20_000)
    low, high = found.run.learner.certificate(0)
    assert found.passed and found.checks["certificate"].episodes == 50 and 0 < low < 3.5 < high < 5


def test_bounds_against_hand_computed_values():
    arms, K = gym.make("Bandit-v0", means=[0.5, 0.25, 0.4]).unwrapped.mdp, 1000

    def values(name, mdp=arms):
        curves = rl.regret_bound(name, mdp, [K])
        assert all("up to constants" in label or name == "lai-robbins" for label in curves)
        return [curve.item() for curve in curves.values()]

    kl = [p * np.log(2 * p) + (1 - p) * np.log(2 - 2 * p) for p in (0.25, 0.4)]
    assert values("lai-robbins") == pytest.approx([(0.25 / kl[0] + 0.1 / kl[1]) * np.log(K)])
    assert values("hu-9") == values("hu-11") == pytest.approx([14 * np.log(K)])
    assert values("hu-10") + values("hu-12") == pytest.approx(np.sqrt(3 * K * np.log([3, K])))
    # Four states, two actions, H = 3. Only the two absorbing states have an action that is never optimal.
    mdp, L = gym.make("GapLowerBound-v0", gaps=[[0, 0.2], [0.2, 0]], horizon=3).unwrapped.mdp, np.log(576 * 3000 / 0.05)
    terms = [27 * (1 + 2) * L, 27 * 6 / 0.1 * L, 81 * 8 * 4 * np.log(576 * 3 / 0.1) * L]
    assert values("corollary-2.1", mdp) == pytest.approx(terms)
    root = np.sqrt(3 * 3000 * np.log(3000) * L)
    expected = min(terms[0], root + 27 * L, np.sqrt(2) * root) + min(np.sqrt(6) * root, terms[1]) + terms[2]
    assert values("theorem-2.4", mdp) == pytest.approx([expected])
    assert values("proposition-2.2", mdp) == pytest.approx([9 * (5 + 5 + 1 + 2) * np.log(3000)])
    assert values("hu-1", mdp) + values("hu-5", mdp) == pytest.approx(np.sqrt([2 * 16 * 3**5 * K, 2 * 4 * 3**4 * K]))
    with pytest.raises(rl.RegretlabError, match="stated for bandits"):
        values("hu-9", mdp)


def command(line):
    done = CliRunner().invoke(app, f"{line} --json", catch_exceptions=False)
    return done.exit_code, json.loads(done.stdout)


@pytest.mark.slow
def test_the_audit_command(here):
    code, found = command("audit --env RiverSwim-v0 --agent greedy --episodes 5 --figure a.png")
    assert code == 1 and found["checks"]["optimism"]["first"]["h"] == 19 and (here / "a.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hu2023", "bandits", "log-regret", "benign", "min-gap"])
def test_quick_reproductions(name, here):
    code, found = command(f"reproduce {name} --quick --out o --jobs 1")
    assert code == 0 and all(found["tables"].values()) and "<img" in (here / found["page"]).read_text()
    assert (rl.load_results("o").status == "finished").all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["opsrl", "randql", "eqo"])
def test_each_step_of_a_published_order_gets_a_verdict(name, here):
    code, found = command(f"reproduce {name} --quick --seeds 1 --out o --jobs 1")
    finals = rl.summarize(rl.load_results("o")).set_index("agent")["regret"]
    assert code == 0 and len(found["tables"]["findings"]) >= 2
    for row in found["tables"]["findings"]:
        better, worse = row["Published"].split(" < ")
        assert row["Verdict"] == ("holds" if finals[better] < finals[worse] else "does not hold")


@pytest.mark.slow
def test_the_exponents_in_the_horizon(here):
    code, found = command("reproduce hu-horizon --quick --out o --jobs 1")
    exponents = [float(row["Exponent"]) for row in found["tables"]["exponents"]]
    assert code == 0 and exponents == pytest.approx([2.5, 2], abs=0.05)
