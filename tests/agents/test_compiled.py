"""`@compiled` on a plain class: it plays as the class does, and its state survives every kind of copy."""

import copy
import io
import json
import pickle
import sys
import types
from pathlib import Path

import gymnasium as gym
import joblib
import numpy as np
import pandas as pd
import pytest
from kit import random_mdp, results

import regretlab as rl
from regretlab._code import Identity
from regretlab._loops import start
from regretlab.agents import machine_of

pytestmark = pytest.mark.slow
MDP = random_mdp(0, rewards="bernoulli")
SOURCE = """
import numpy as np

WIDTH = 1.0

def root(x):
    return WIDTH * np.sqrt(x)

class Busy:
    '''Optimistic Q-learning, with state of every kind that is hard to keep.'''

    name = "busy"
    floor, cap = 0.0, None

    def __init__(self, problem, rng, c=0.5, weights=(1.0, 0.0), note=None):
        H, S, A = problem.shape
        self.problem, self.rng, self.c, self.weights = problem, rng, c, weights
        self.tables = np.zeros((2, H, S, A))
        self.Q, self.n = self.tables  # views
        self.Q += H
        self.row, self.column = self.Q[0, 0], self.tables[0, 0, :, 0]  # these move about
        self.old, self.new = np.zeros(2), np.zeros(2)  # and these are joined, swapped and parted
        self.rewards = np.zeros(1)  # this one grows
        self.steps, self.total, self.last = 0, 0.0, (0, 0.0)
        self.params, self.log, self.kept = "mine", [], {"Q": self.Q}

    @property
    def horizon(self):
        return self.problem.shape[0]

    @staticmethod
    def rate(n, H):
        return (H + 1) / (H + n)

    def bonus(self, n, power=1.0, extra=0.0):
        return self.c * root(1 / n) * power + extra + self.floor + (0 if self.cap is None else min(self.cap, n))

    def observe(self, h, s, a, r, s_next):
        self.n[h, s, a] += 1
        n, later = self.n[h, s, a], 0.0
        for b in range(self.problem.n_actions if h + 1 < self.horizon else 0):
            later = max(later, self.Q[h + 1, s_next, b])
        target = r * self.weights[0] + later + self.bonus(n, extra=1e-3 * (self.row[0] + self.column[1]) / n)
        self.Q[h, s, a] += self.rate(n, self.horizon) * (target - self.Q[h, s, a])
        self.row, self.column = self.Q[h, s], self.tables[0, h, :, a]
        if self.steps == len(self.rewards):
            grown = np.zeros(2 * self.steps)
            for j in range(self.steps):
                grown[j] = self.rewards[j]
            self.rewards = grown
        self.rewards[self.steps] = r
        self.old, self.new = self.new, self.old
        if self.steps % 7 == 0:
            self.old = self.new
        elif self.steps % 7 == 5:
            self.old = np.zeros(2)
        self.new[0] += r
        self.steps += 1
        self.total += r + self.old[0] + self.last[1]
        self.last = h, r

    def plan(self):
        H, S, A = self.problem.shape
        policy = np.zeros((H, S), np.int64)
        for h in range(H):
            for s in range(S):
                best = -1.0
                for a in range(A):
                    value = self.Q[h, s, a] + 1e-12 * self.rng.random()
                    if value > best:
                        best, policy[h, s] = value, a
        return policy

    def certificate(self, s):
        return 0.0, float(self.horizon + self.steps)
"""
module = sys.modules["busy_agents"] = types.ModuleType("busy_agents")
exec(SOURCE, vars(module))  # as in a notebook, there is no file
Plain = module.Busy
Busy = rl.compiled(Plain)


def trained(cls=Busy, episodes=30, **params):
    return rl.run(MDP, cls, episodes, params=params).learner


def future(agent):
    """All that it does and holds during some more steps."""
    rng, seen = np.random.default_rng(5), []
    for k in range(20):
        seen.append(agent.plan().tolist())
        agent.observe(k % 3, *rng.integers([3, 2]).tolist(), rng.random(), int(rng.integers(3)))
    return seen, agent.tables.tolist(), agent.kept["Q"].tolist(), agent.rewards.tolist(), agent.total, agent.last


def test_both_loops_play_as_the_plain_class_does():
    plain, fast, stepped = rl.run(MDP, Plain, 200), rl.run(MDP, Busy, 200), rl.run(MDP, Busy, 200, loop="gym")
    assert (plain.loop, fast.loop, fast.agent) == ("gym", "compiled", "busy")
    assert np.array_equal(fast.regret, stepped.regret) and np.array_equal(fast.regret, plain.regret)
    assert vars(fast.learner).keys() == vars(plain.learner).keys()
    assert future(fast.learner) == future(stepped.learner) == future(plain.learner)
    assert isinstance(fast.learner, Plain) and fast.learner.params == "mine"


def test_what_python_assigns_is_what_compiled_code_uses():
    def meddled(agent):
        agent.c, agent.total, agent.floor = 2, 0, 0.25
        agent.Q[1] = 7
        vars(agent)["rewards"] = np.ones(500)
        agent.rng = np.random.default_rng(9)
        return future(copy.deepcopy(agent)), future(pickle.loads(pickle.dumps(agent))), future(agent)

    expected = meddled(trained(Plain))[2]
    assert meddled(trained()) == (expected,) * 3


def test_a_view_that_compiled_code_took_outlives_its_array():
    agent = trained()
    row, values = agent.row, agent.row.tolist()
    del agent
    litter = [np.full((2, 3, 3, 2), -1.0) for _ in range(50)]
    assert row.tolist() == values and litter


def through_a_file(agent):
    agent.save("agent.npz")
    return rl.load_agent("agent.npz", Busy)


def through_joblib(agent):
    joblib.dump(agent, "agent.pkl")
    return joblib.load("agent.pkl", mmap_mode="r")


@pytest.mark.parametrize("episodes", range(1, 8))
@pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent)), through_joblib, through_a_file]
)
def test_a_copy_goes_on_identically(copied, episodes, here):
    agent = trained(episodes=episodes, weights=(0.9, 0.1), note={"prior": np.arange(3)})
    agent.log.append("kept")
    twin = copied(agent)
    assert type(twin) is Busy and twin.log == ["kept"] and (twin.old is twin.new) == (agent.old is agent.new)
    assert twin.predict((1, 2))[0] == agent.predict((1, 2))[0]
    assert future(twin) == future(agent)
    assert not np.shares_memory(twin.tables, agent.tables)


def test_a_shallow_copy_shares_arrays():
    agent = trained()
    twin = copy.copy(agent)
    twin.observe(0, 0, 0, 1.0, 0)
    assert twin.Q is agent.Q and twin.steps == agent.steps + 1


def test_predict_reads_the_environments_observations(here):
    agent = rl.make_agent(Busy, rl.TabularEnv(MDP, "flat"), 10, seed=0)
    with pytest.raises(rl.RegretlabError, match="no plan yet"):
        agent.predict(0)
    assert agent.plan().ravel().tolist() == through_a_file(agent).predict(np.arange(9))[0].tolist()


def test_a_parameter_that_needs_pickle_is_not_saved(here):
    with pytest.raises(rl.RegretlabError, match="parameter 'note'.*without pickle"):
        trained(note=print).save("agent.npz")


def loop():
    return start(rl.TabularEnv(MDP), Busy, 60, 0, {})


def test_a_checkpoint_resumes_at_any_episode():
    whole, part = loop(), loop()
    whole.advance(16)
    for stop in range(1, 17):
        file = io.BytesIO()
        np.savez(file, **part.state())
        part = loop()
        part.restore(dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False)))
        part.advance(stop)
    assert np.array_equal(part.record()[1], whole.record()[1]) and future(part.agent) == future(whole.agent)


def test_a_damaged_checkpoint_is_refused():
    player = loop()
    player.advance(5)
    state = player.state()
    described = json.loads(state["agent.attributes"].tobytes())

    def saying(content):
        return state | {"agent.attributes": np.frombuffer(json.dumps(content).encode(), np.uint8)}

    names = [name for name in state if name.startswith("agent.")]
    damaged = [state | {name: state[name].ravel()[:-1]} for name in names]
    damaged += [{k: v for k, v in state.items() if k != name} for name in names if name != "agent.policy"]
    damaged += [saying(described | {"steps": value}) for value in (0.5, "x", None, {}, 2**70)]
    damaged += [saying({k: v for k, v in described.items() if k != name}) for name in ("steps", "rng", "Q", "last")]
    damaged += [saying([]), saying(described | {"rng": {"rng": "{}", "id": 99}})]
    for offset, dtype in ((10**6, "<f8"), (-8, "<f8"), (0, "|O")):
        damaged.append(saying(described | {"row": {"array": ["self.tables", offset, [2], [8], dtype, True], "id": 99}}))
    for each in damaged:
        with pytest.raises(rl.RegretlabError):
            loop().restore(each)


def test_check_agent_and_audit():
    assert rl.check_agent(Busy) == ["repeats", "loops_agree", "resumes", "ignores_numbering", "learns"]
    fast, plain = rl.audit(MDP, Busy, 30, every=3), rl.audit(MDP, Plain, 30, every=3)
    assert fast.run.loop == "compiled" and fast.checks == plain.checks and fast.checks["certificate"].episodes == 10
    assert np.array_equal(fast.surplus, plain.surplus)


def test_a_study_is_checkpointed_extended_and_sent_to_workers(here, monkeypatch):
    def study(episodes):
        return rl.Study("RiverSwim-v0", Busy, episodes, seeds=2)

    study(300).run("whole", jobs=1)
    assert results("whole").regret.iloc[-1] == rl.run("RiverSwim-v0", Busy, 300, seed=1).regret[-1]
    monkeypatch.setenv("REGRETLAB_CHECKPOINT_SECONDS", "0")
    study(20).run("parts", jobs=1)
    assert study(300).run("parts", jobs=2).episodes_played == 2 * 280
    pd.testing.assert_frame_equal(results("parts"), results("whole"), check_exact=True)


def test_a_study_on_dask(here):
    from distributed import LocalCluster

    study = rl.Study("RiverSwim-v0", Busy, 300, seeds=4)
    study.run("here", jobs=1)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        study.run("there", scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(results("there"), results("here"), check_exact=True)


SMALL = """
import numpy as np
ACTION = 0
def chosen():
    return ACTION
class Small:
    def __init__(self, problem, rng):
        self.problem, self.policy, self.episodes = problem, np.zeros(problem.shape[:2], int), 0
    def action(self):
        return chosen()
    def plan(self):
        self.episodes += 1
        self.policy[0, 0] = self.action()
        return self.policy
    def observe(self, h, s, a, r, s_next):
        pass
"""


def small(old="", new=""):
    exec(SMALL.replace(old, new), space := {})
    return rl.compiled(space["Small"]), space


def first_action(cls):
    return rl.make_agent(cls, MDP, 9).plan()[0, 0]


def program(cls):
    return machine_of(rl.make_agent(cls, MDP, 9)).program


def test_code_is_shared_only_while_it_is_the_same():
    (one, space), (same, _), (other, _) = small(), small(), small("return chosen()", "return 1")
    assert program(one) is program(same)
    assert (first_action(one), first_action(other)) == (0, 1)
    earlier = rl.make_agent(one, MDP, 9)
    earlier.plan()
    space["ACTION"] = 1
    assert (first_action(one), first_action(same), copy.deepcopy(earlier).plan()[0, 0]) == (1, 0, 0)


def test_a_large_global_array_is_frozen_too():
    cls, space = small("return ACTION", "return ACTION[0]")
    space["ACTION"] = np.zeros(2**18, int)
    assert first_action(cls) == 0
    space["ACTION"] += 1
    space["ACTION"] = np.zeros(2**18, int)
    assert first_action(cls) == 0


def test_the_fingerprint_of_a_class_follows_the_users_code():
    (one, space), (same, _), (other, _) = small(), small(), small("return chosen()", "return 1")
    assert Identity(one).digest == Identity(same).digest and not Identity(one).unseen
    same.action = lambda self: 1
    assert len({Identity(each).digest for each in (one, same, other, space["Small"])}) == 4


@pytest.mark.parametrize(
    ("old", "new", "depends"),
    [
        ("", "", False),
        ("int), 0", "int), int(problem.episodes > 10**6)", True),
        ("return chosen()", "return int(self.problem.episodes > 10**6)", True),
    ],
)
def test_a_run_can_be_extended_unless_it_reads_the_number_of_episodes(old, new, depends):
    short, long = (machine_of(rl.make_agent(small(old, new)[0], MDP, episodes)).settings() for episodes in (10, 20))
    assert (short != long) == depends


def test_subclasses_behave_as_python_has_them():
    Small, _ = small()

    class Overriding(Small):
        def action(self):
            return 1 - Small.action(self)

    @rl.compiled
    class Extending(Overriding):
        def __init__(self, problem, rng, start=5):
            super().__init__(problem, rng)
            self.plan()
            self.episodes += start

        def plan(self):
            self.episodes += 10 * (1 + Small.action(self))
            return Overriding.plan(self)

    class Logging(Small):
        def observe(self, h, s, a, r, s_next):
            self.log = [*getattr(self, "log", []), r]
            super().observe(h, s, a, r, s_next)

    runs = [rl.run(MDP, cls, 2) for cls in (Overriding, Extending, Logging)]
    found = [(run.loop, run.learner.policy[0, 0], run.learner.episodes) for run in runs]
    assert found == [("compiled", 1, 2), ("compiled", 1, 38), ("gym", 0, 2)]
    assert len(runs[2].learner.log) == 6 and rl.compiled(Small) is Small


def test_super_compiles_on_python_3_11_and_is_refused_by_name_on_later_ones():
    Small, _ = small()

    class Overriding(Small):
        def action(self):
            return 1 - super().action()

    @rl.compiled
    class Extending(Overriding):
        def plan(self):
            self.episodes += 10
            return super().plan()

    for cls, episodes in ((Overriding, 2), (Extending, 22)):
        if sys.version_info < (3, 12):
            run = rl.run(MDP, cls, 2)
            assert (run.loop, run.learner.policy[0, 0], run.learner.episodes) == ("compiled", 1, episodes)
        else:
            with pytest.raises(rl.RegretlabError, match="Write Parent.method"):
                rl.run(MDP, cls, 2)


def test_an_attribute_that_python_gives_another_type_gets_other_code():
    agent = rl.run(MDP, small()[0], 2).learner
    agent.episodes = 0.5
    agent.plan()
    assert agent.episodes == 1.5


def test_a_class_keeps_its_own_save_and_predict():
    cls, _ = small("    def action", "    save = predict = lambda self, *_: 'mine'\n    def action")
    agent = rl.make_agent(cls, MDP, 9)
    assert agent.save("x") == agent.predict(0) == "mine"
    assert "resumes" in rl.check_agent(type("Fair", (Busy,), {"save": None}), episodes=None)


class Defaults:
    def __init__(self, problem, rng, c=1.5, kind="a", rule=np.argmax, *, sizes=(1, 2)):
        self.policy = np.zeros(problem.shape[:2], int)

    def plan(self):
        return self.policy

    def observe(self, h, s, a, r, s_next):
        pass


def test_default_parameters_are_recorded_but_are_no_part_of_a_key(here, monkeypatch):
    run = rl.run(gym.make("Bandit-v0"), Defaults, 5, params={"kind": "b"})
    assert run.params == {"c": 1.5, "kind": "b", "rule": run.params["rule"], "sizes": [1, 2]}
    assert "argmax" in run.params["rule"] and rl.run(MDP, Busy, 1).params["c"] == 0.5
    study = rl.Study("Bandit-v0", [{"name": Defaults, "params": {"kind": "b"}}], 5, seeds=1)
    with monkeypatch.context() as patch:
        patch.setattr("regretlab._study.planning.default_params", lambda cls: {})
        study.run("out", jobs=1)
    assert study.run("out", jobs=1).reused == 1
    assert json.loads(results("out").params[0]) == run.params
    assert "c=1.5" in Path(rl.report("out")).read_text()
