"""`from_gymnasium` gives the MDP that the environment really plays, or refuses."""

import json
import pickle
import random
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from gymnasium.wrappers import TimeLimit

import regretlab as rl


def test_the_smallest_time_limit_is_the_horizon():
    lake = rl.from_gymnasium(TimeLimit(gym.make("FrozenLake-v1"), 500))
    assert lake.horizon == 100 and rl.solve(lake).value == pytest.approx(0.744190, abs=1e-6)
    assert rl.from_gymnasium(TimeLimit(gym.make("FrozenLake-v1"), 7)).horizon == 7
    assert rl.from_gymnasium(TimeLimit(TimeLimit(FrozenLakeEnv(), 9), 30)).horizon == 9


def changed(parent=FrozenLakeEnv, after=lambda env, *result: result, action=lambda env, a: a, start=None, **options):
    """An instance of a subclass that alters its actions, the results of its steps, or its start."""

    class Changed(parent):
        def reset(self, **arguments):
            s, info = super().reset(**arguments)
            self.t, self.s = 0, start(self) if start else s
            return after(self, self.s, 0, False, False)[0], info

        def step(self, a):
            self.t += 1
            return *after(self, *super().step(action(self, a))[:4]), {}

    return Changed(**options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": lambda env, s, r, *ends: (s, r - 0.01, *ends)}, r"state 0 .* paid -0.01, but P\[0\]"),
        ({"after": lambda env, s, r, *ends: (s, 2 * r, *ends), "map_name": "8x8"}, "state 63, paid 2.0"),
        ({"after": lambda env, s, r, *ends: (s, min(r, 10), *ends), "parent": TaxiEnv}, "paid 10.0"),
        ({"after": lambda env, s, r, done, _: (s, r, done or s == 10, False)}, "state 10, paid 0.0 and ended"),
        ({"after": lambda env, s, r, done, _: (s, r, done, env.t == 20)}, "after 20 of 100 steps"),
        ({"action": lambda env, a: a if env.np_random.random() < 0.99 else 0}, "led to state"),
        ({"start": lambda env: 4}, "reset began in state 4"),
        ({"start": lambda env: 0, "desc": ["SS", "FG"]}, "as often as initial_state_distrib"),
    ],
)
def test_a_step_or_reset_that_departs_from_the_table_is_refused(options, message):
    with pytest.raises(rl.RegretlabError, match=f"Changed departs from its table.*{message}"):
        rl.from_gymnasium(changed(**options), 100)


def test_the_right_outcomes_at_the_wrong_rates_are_refused():
    class Stickier(FrozenLakeEnv):
        def step(self, a):
            outcomes = self.P[self.s][a]
            _, self.s, r, done = outcomes[
                0 if self.np_random.random() < 0.15 else self.np_random.integers(len(outcomes))
            ]
            return self.s, r, done, False, {}

    with pytest.raises(rl.RegretlabError, match=r"do not come as often as P\["):
        rl.from_gymnasium(Stickier(), 100)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parent", "options", "H"),
    [
        (FrozenLakeEnv, {"map_name": "8x8", "render_mode": "human"}, 200),
        (FrozenLakeEnv, {"is_slippery": False}, 1),
        (CliffWalkingEnv, {"is_slippery": True}, 50),
        (TaxiEnv, {}, 200),
    ],
)
def test_a_faithful_subclass_gives_its_parents_mdp(parent, options, H):
    assert (
        rl.from_gymnasium(changed(parent, **options), H).fingerprint
        == rl.from_gymnasium(parent(**options), H).fingerprint
    )


def test_other_observations_and_an_end_at_the_horizon_are_no_departure():
    env = changed(after=lambda env, s, r, done, _: (divmod(s, 4), np.float32(r), done or env.t == 8, False))
    env.observation_space, env.window = gym.spaces.MultiDiscrete([4, 4]), threading.Lock()
    assert rl.from_gymnasium(env, 8).fingerprint == rl.from_gymnasium(FrozenLakeEnv(), 8).fingerprint


def test_the_check_disturbs_nothing():
    def action(env, a):
        env.log.append(random.random() + np.random.random())  # noqa: NPY002
        return a

    def state():
        return pickle.dumps((vars(env), random.getstate(), np.random.get_state()))  # noqa: NPY002

    env = changed(action=action)
    env.log = []
    env.reset(seed=1)
    before = state()
    rl.from_gymnasium(env, 100)
    assert state() == before


def test_what_cannot_be_played_is_said_to_be_unchecked():
    env = FrozenLakeEnv()
    env.step = lambda a: FrozenLakeEnv.step(env, a)
    with pytest.warns(rl.RegretlabWarning, match="unchecked.*replaced by a function"):
        rl.from_gymnasium(env, 5)

    class OnlyATable(gym.Env):
        P, initial_state_distrib, action_space = [[[(1.0, 0, 0.5, False)]]], [1.0], gym.spaces.Discrete(1)

    assert rl.solve(rl.from_gymnasium(OnlyATable(), 4)).value == 2


LAKE = rl.from_gymnasium(FrozenLakeEnv(), 30)


def test_a_bare_table_in_any_container():
    P = FrozenLakeEnv().P
    by_pair = {(s, a): P[s][a] for s in reversed(P) for a in P[s]}
    as_lists = [[P[s][a] for a in range(4)] for s in range(16)]
    for table in (P, by_pair, as_lists, json.loads(json.dumps(P)), json.loads(json.dumps(as_lists))):
        for start in (0, np.eye(16)[0], {0: 1}):
            assert rl.from_gymnasium(table, 30, start).fingerprint == LAKE.fingerprint


def test_taxi_keeps_all_its_actions_and_short_messages():
    env = TaxiEnv()
    mdp = rl.from_gymnasium(env.P, 20, start=env.initial_state_distrib)
    assert mdp.legal.all() and mdp.fingerprint == rl.from_gymnasium(env, 20).fingerprint
    for arguments, message in (
        ((env.P, 20), "Pass start="),
        ((env.P,), "pass horizon="),
        ((env.P, 20, 500), "Unknown start state 500"),
        ((env.P, 20, [0.5, 0.5]), "500 probabilities"),
        (({0: {0: list(range(9999))}}, 20, 0), r"P\[0\]\[0\] must be a list"),
        (({"P": np.ones((9, 9, 9))}, 20, 0), "use load_mdp"),
        ((np.ones((9, 9, 9)), 20, 0), "no toy-text table"),
        ((gym.make("CartPole-v1"),), "use tabulate"),
        ((gym.make("RiverSwim-v0"),), "env.unwrapped.mdp"),
        (("Taxi-v4", 20), "gym.make"),
    ):
        with pytest.raises(rl.RegretlabError, match=message) as caught:
            rl.from_gymnasium(*arguments)
        assert len(str(caught.value)) < 400


class Old(FrozenLakeEnv):
    """Its start has another name, or none."""

    def __init__(self, name):
        super().__init__()
        setattr(self, name, vars(self).pop("initial_state_distrib"))

    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        self.s = 0
        return 0, {}


@pytest.mark.slow
def test_a_start_under_another_name_or_none_or_another():
    assert rl.from_gymnasium(Old("isd"), 30).fingerprint == LAKE.fingerprint
    with pytest.raises(rl.RegretlabError, match="Old does not say where episodes begin"):
        rl.from_gymnasium(Old("secret"), 30)
    for env in (Old("secret"), Old("isd"), FrozenLakeEnv()):
        assert rl.solve(rl.from_gymnasium(env, 30, start=14)).value == rl.solve(LAKE).V[0, 14]


class Costly(gym.RewardWrapper):
    def __init__(self, env, listed):
        super().__init__(env)
        P = env.unwrapped.P
        self.P = {s: {a: [(p, y, r - listed, done) for p, y, r, done in P[s][a]] for a in P[s]} for s in P}

    def reward(self, reward):
        return reward - 0.25


def test_a_table_on_a_wrapper_is_read_and_checked():
    env = gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=9, render_mode="human")
    mdp = rl.from_gymnasium(gym.wrappers.RecordEpisodeStatistics(Costly(env, 0.25)))
    assert mdp.horizon == 9 and rl.solve(mdp).value == 1 - 6 * 0.25
    with pytest.raises(rl.RegretlabError, match="Costly departs"):
        rl.from_gymnasium(Costly(env, 0.5))
    with pytest.raises(rl.RegretlabError, match="nothing of the wrapper ClipReward. Pass the Costly"):
        rl.from_gymnasium(gym.wrappers.ClipReward(Costly(env, 0.25), 0, 1))


class Matrices(gym.Env):
    """It shows a noisy view of its state, and may pay by another rule than its matrix suggests."""

    def __init__(self, S, A, ndim, pays=None):
        rng, self.horizon = np.random.default_rng(0), 4
        self.transition_matrix, self.reward_matrix = rng.dirichlet(np.ones(S), (S, A)), rng.random((S, A, S)[:ndim])
        self.initial_state_dist, self.pays = rng.dirichlet(np.ones(S)), pays or slice(ndim)
        self.action_space, self.observation_space = gym.spaces.Discrete(A), gym.spaces.Box(0, 1, (2,))

    def draw(self, p):
        self.state = int(np.searchsorted(p.cumsum(), self.np_random.random()))
        return self.np_random.random(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.draw(self.initial_state_dist), {}

    def step(self, a):
        s, self.t = self.state, self.t + 1
        seen = self.draw(self.transition_matrix[s, a])
        return seen, self.reward_matrix[(s, a, self.state)[self.pays]], self.t == self.horizon, False, {}


@pytest.mark.slow
@pytest.mark.parametrize(("S", "A", "ndim"), [(4, 2, 1), (3, 3, 2), (3, 3, 3)])
def test_an_environment_that_holds_arrays(S, A, ndim):
    env = Matrices(S, A, ndim)
    P, R, V = env.transition_matrix, env.reward_matrix.reshape((S, A, S)[:ndim] + (1,) * (3 - ndim)), np.zeros(S)
    for _ in range(4):
        V = (P * (R + V)).sum(2).max(1)
    assert rl.solve(rl.from_gymnasium(env)).value == pytest.approx(env.initial_state_dist @ V)


def test_arrays_that_are_meant_otherwise_are_refused():
    with pytest.raises(rl.RegretlabError, match="Matrices departs"):
        rl.from_gymnasium(Matrices(4, 2, 1, pays=slice(2, 3)))


class Rooms(gym.Env):
    """Its states are pairs, its actions words, and it fails on one that the state lacks."""

    P = {
        (0, 0): {"stay": [(1, (0, 0), 0.25, False)], "go": [(1, (0, 1), 0, False)]},
        (0, 1): {"leave": [(1, (9, 9), 3, True)], "go": [(1, (0, 0), -np.inf, False)], "stay": []},
    }

    def reset(self, *, seed=None, options=None):
        self.at = 0, 0
        return np.array(self.at), {}

    def step(self, action):
        [(_, self.at, r, done)] = self.P[self.at][action]
        assert r > -np.inf
        return np.array(self.at), r, done, False, {}


def test_names_and_missing_actions():
    mdp = rl.from_gymnasium(Rooms(), 4, start=(0, 0))
    assert mdp.state_names == ("(0, 0)", "(0, 1)", "(end)") and mdp.action_names == ("stay", "go", "leave")
    assert mdp.legal[0].tolist() == [[1, 1, 0], [0, 0, 1], [1, 1, 1]] and mdp.reward_range == (0, 3)
    assert rl.solve(mdp).value == 3.5
    by_pair = {(s, a): row for s in Rooms.P for a, row in Rooms.P[s].items()}
    assert rl.from_gymnasium(by_pair, 4, (0, 0)).fingerprint == mdp.fingerprint


def test_numbers_from_one_and_a_state_with_no_outcomes():
    class FromOne(gym.Env):
        P, isd, action_space = {1: {1: [(1, 2, 1)]}, 2: {2: [(1, 3, 5)]}}, [1, 0, 0], gym.spaces.Discrete(2, start=1)

    with pytest.warns(rl.RegretlabWarning, match="absorb and pay 0: '3'"):
        assert rl.solve(rl.from_gymnasium(FromOne(), 9)).value == 6


def test_a_wrapper_that_only_records_is_passed_over():
    from stable_baselines3.common.monitor import Monitor

    lake = gym.make("FrozenLake-v1")
    assert rl.from_gymnasium(Monitor(lake)).fingerprint == rl.from_gymnasium(lake).fingerprint
    with pytest.raises(rl.RegretlabError, match="wrapper RegretTracker"):
        rl.from_gymnasium(rl.RegretTracker(lake, horizon=5))
