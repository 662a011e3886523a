import math
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from kit import python
from reference import Data, noise
from scipy import stats

import regretlab as rl
from regretlab.agents import _registry


@rl.planning_rule
def everything(x, c=2, shift=-0.5):
    where = x.h + 0.1 * x.s + 0.01 * x.a + x.steps_left * x.horizon + x.n_states / x.n_actions + x.episode
    return x.r_hat + x.next_value + c * math.sqrt(x.r_variance + x.next_variance) + x.n + x.z + shift * where


def test_a_rule_sees_what_it_is_promised():
    d = Data(pool=True, visits=300)
    agent = d.agent(everything, c=3)
    h, s, a = np.indices(d.n.shape)
    where = h + 0.1 * s + 0.01 * a + (d.H - h) * d.H + d.S / d.A + d.k
    rest = d.r + d.n + noise(agent) - 0.5 * where
    Q = d.induct(lambda h, V: rest[h] + d.P[h] @ V + 3 * np.sqrt(d.r_var[h] + d.variance(h, V)))
    np.testing.assert_allclose(agent.Q, Q, atol=1e-4)


def test_the_shared_normal_is_one_for_each_episode():
    agent, draws = Data(H=2, visits=50).agent(rl.planning_rule(lambda x: x.shared_z)), []
    for _ in range(2000):
        agent.plan()
        (value,) = np.unique(agent.Q)
        draws.append(value)
    assert stats.kstest(draws, "norm").pvalue > 1e-3 and abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.08


def test_an_agent_is_told_nothing_of_p_or_mu(here):
    """What it is given pickles to the same bytes on two MDPs that differ only there."""
    told = []

    class Spy(Counting):
        def __init__(self, problem, rng):
            super().__init__(problem, rng)
            told.append(pickle.dumps((problem, vars(problem), rng)))

    for means in ([0.1, 0.9], [0.7, 0.2]):
        env = gym.make("Bandit-v0", means=means)
        rl.run(env, Spy, 5)
        rl.make_agent(Spy, env, 5, 0)
        rl.Study(env.unwrapped.mdp, Spy, 5).run(str(means), 1)
    assert len(told) >= 6 and len(set(told)) == 1
    assert vars(rl.Problem.of(env, 5)) == vars(rl.Problem(1, 2, 1, 5, True, (0, 1)))


@pytest.mark.parametrize("parent", ["strong-euler", "ucbvi"])
def test_a_subclass_with_its_own_name_keeps_its_parents_constants(parent):
    original = rl.run("RiverSwim-v0", parent, 200)
    child = rl.run("RiverSwim-v0", type("Child", (type(original.learner),), {"name": "psrl"}), 200)
    assert (child.params, child.regret[-1]) == (original.params, original.regret[-1])


def test_a_rule_can_be_registered_run_and_saved(here, monkeypatch):
    monkeypatch.setattr(_registry, "_agents", dict(_registry._agents))
    rl.register_agent("mine", everything)
    run = rl.run("RiverSwim-v0", "mine", 20)
    assert (run.loop, run.agent, run.params["c"]) == ("compiled", "mine", 2) and "mine" in rl.list_agents()
    run.learner.save("mine.npz")
    assert (rl.load_agent("mine.npz").plan() == run.learner.plan()).all()
    with pytest.raises(rl.RegretlabError, match="built-in"):
        rl.register_agent("ucbvi", everything)


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda x: np.zeros(2)[x.s + 10**8], IndexError, "out of bounds"),
        (lambda x: 1 / x.n, rl.RegretlabError, "NaN or infinity"),
        (lambda x: x.rhat, rl.RegretlabError, "cannot be compiled(.|\n)*rhat"),
        (lambda x, c: c, rl.RegretlabError, "number as default"),
    ],
)
def test_a_faulty_rule_raises(rule, error, message):
    with pytest.raises(error, match=message):
        rl.run("RiverSwim-v0", rl.planning_rule(rule), 2)


@pytest.mark.slow
def test_a_rule_redefined_as_in_a_notebook_never_runs_old_code():
    cell = "@rl.planning_rule\ndef rule(x): return {}\nprint(rl.run('Bandit-v0', rule, 100).regret[-1].round(6))\n"
    script = "import regretlab as rl\n" + "".join(f"exec({cell.format(body)!r})\n" for body in ("x.a", "-x.a"))
    assert python("-c", script).stdout.split() == ["9.0", "0.0"]


class Counting:
    """An optimistic bandit learner in plain Python, with faults to switch on."""

    def __init__(self, problem, rng, fault=""):
        self.n, self.total = np.zeros((2, problem.n_actions))
        self.rng, self.fault = rng, fault

    def plan(self):
        index = (self.total + np.sqrt(self.n + 1)) / (self.n + 1) * (self.fault != "idle")
        ties = {"first": 0, "global": np.array([random.random() for _ in index])}
        return [[(index + 1e-9 * ties.get(self.fault, self.rng.random(len(index)))).argmax()]]

    def observe(self, h, s, a, r, s_next):
        self.n[a] += 1
        self.total[a] += r


def test_check_agent_passes_a_sound_agent():
    assert rl.check_agent(Counting, bandit=True, episodes=300) == ["repeats", "ignores_numbering", "learns"]


@pytest.mark.parametrize(("fault", "check"), [("first", "ignores_numbering"), ("idle", "learns")])
def test_check_agent_catches(fault, check):
    with pytest.raises(rl.RegretlabError, match=f"fails:\n  {check}: [^\n]*$"):
        rl.check_agent(Counting, {"fault": fault}, bandit=True, episodes=300)


def test_check_agent_catches_global_randomness():
    random.seed(0)
    with pytest.raises(rl.RegretlabError, match="repeats: two runs"):
        rl.check_agent(Counting, {"fault": "global"}, bandit=True, episodes=None)


def test_check_agent_takes_a_class_in_a_file(here):
    source = (
        "class Still:\n def __init__(self, problem, rng): pass\n def plan(self): pass\n def observe(self, *step): pass"
    )
    (here / "still.py").write_text(source)
    with pytest.raises(rl.RegretlabError, match="policy"):
        rl.check_agent("still.py:Still")
