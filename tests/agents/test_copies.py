import copy
import pickle

import gymnasium as gym
import joblib
import numpy as np
import pytest
from kit import play

import regretlab as rl
from regretlab._native import structs


def through_joblib(thing, folder, mode="r"):
    joblib.dump(thing, folder / "thing")
    return joblib.load(folder / "thing", mmap_mode=mode)


def out_of_band(thing, _):
    buffers = []
    data = pickle.dumps(thing, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(each) for each in buffers])


ROUTES = {
    "deepcopy": lambda thing, _: copy.deepcopy(thing),
    "protocol 4": lambda thing, _: pickle.loads(pickle.dumps(thing, 4)),
    "protocol 5": lambda thing, _: pickle.loads(pickle.dumps(thing, 5)),
    "read-only buffers": out_of_band,
    "mapped read-only": through_joblib,
    "mapped writeable": lambda thing, folder: through_joblib(thing, folder, "r+"),
}


def pair(n_states=6):
    env = rl.RegretTracker(gym.make("RiverSwim-v0", n_states=n_states))
    env.reset(seed=0)
    return env, rl.make_agent("ucbvi", env, 100, seed=0, pool=False)


def learn(env, agent, episodes=5):
    for _ in range(episodes):
        env.declare(policy := agent.plan())
        play(env, policy, agent=agent)
    return env.policy_regret, env.gap_regret, agent.Q.tobytes()


@pytest.mark.parametrize("route", ROUTES)
def test_a_copy_has_the_same_state_and_continues_alike(route, tmp_path):
    learn(*(original := pair()))
    env, agent = ROUTES[route](original, tmp_path)
    for theirs, ours in ((agent._machine.x, original[1]._machine.x), (env._scorer._x, original[0]._scorer._x)):
        assert theirs.arrays().keys() == ours.arrays().keys()
        assert not any(array.ctypes.data % 64 for array in theirs.arrays().values() if array.size)
    assert env._scorer._x.P.ctypes.data % 64 == 0
    agent.save(tmp_path / "agent.npz")
    np.testing.assert_equal(rl.load_agent(tmp_path / "agent.npz")._machine.state(), agent._machine.state())
    assert learn(env, agent) == learn(*original)


@pytest.mark.parametrize("route", ROUTES)
def test_an_array_in_two_structs_stays_one(route, tmp_path):
    shared = structs.table(3)
    one, other = ROUTES[route]((structs.Struct(a=shared), structs.Struct(b=shared)), tmp_path)
    one.a[0] = 1
    assert (other.b[0], shared[0]) == (1, 0)


@pytest.mark.slow
def test_a_large_agent_works_in_joblib_workers():
    """It is sent twice, and has learnt in between."""
    env, agent = pair(4000)
    assert agent._machine.model.Q.nbytes > 2**20

    def planned(agent):
        agent.plan()
        agent.observe(0, 0, 0, 1.0, 0)
        return agent.Q.sum(), agent._machine.model.n.sum()

    with joblib.Parallel(2) as parallel:
        for _ in range(2):
            assert parallel([joblib.delayed(planned)(agent)]) == [planned(copy.deepcopy(agent))]
            learn(env, agent, 2)


@pytest.mark.parametrize("mapped", [False, True])
def test_a_pickle_of_bare_fields_continues_alike(mapped, tmp_path, monkeypatch):
    learn(*(original := pair()))
    monkeypatch.setattr(structs.Struct, "__reduce__", lambda self: (structs._rebuild, (self.fields(),)))
    assert learn(*ROUTES["mapped read-only" if mapped else "protocol 4"](original, tmp_path)) == learn(*original)
