import itertools
import random
import threading

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minigrid.wrappers import ActionBonus, ImgObsWrapper
from own_envs import Corridor, Hurried, Machine, Pictured, episode

import regretlab as rl


def value(*arguments, **options):
    return rl.solve(rl.tabulate(*arguments, **options)).value


def refused(match):
    return pytest.raises(rl.RegretlabError, match=match)


@pytest.mark.slow
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans())
def test_every_sequence_of_actions_earns_in_the_table_what_it_earns_in_the_env(seed, H, timed):
    env = Machine(seed, H, timed=timed)
    mdp = rl.tabulate(env, H, seeds=[0, 1, 2])
    assert timed or mdp.stationary
    for actions in itertools.product(range(2), repeat=H):
        values = rl.evaluate(mdp, np.repeat(np.array(actions)[:, None], mdp.n_states, 1))[0]
        assert mdp.p0 @ values == pytest.approx(np.mean([episode(env, actions, s)[0] for s in range(3)]))


def test_the_leagues_room_is_minigrids():
    ours = next(env["mdp"] for env in rl.league_panel(2) if env["label"] == "minigrid")
    env = gym.make("MiniGrid-Empty-5x5-v0")
    assert rl.solve(ours).value == pytest.approx(rl.solve(rl.tabulate(ImgObsWrapper(env), 8)).value)
    twin, paid = rl.TabularEnv(ours), 0
    for actions in np.random.default_rng(0).choice(3, (400, 8), p=[0.1, 0.25, 0.65]):
        twin.reset(seed=0), env.reset(seed=0)
        for action in actions:
            _, reward, ended, *_ = env.step(action)
            assert twin.step(action)[1] == pytest.approx(reward)
            if ended:
                paid += 1
                break
    assert paid > 20


def test_minigrid_empty():
    env = ImgObsWrapper(gym.make("MiniGrid-Empty-5x5-v0"))
    mdp = rl.tabulate(env, 9)
    assert rl.solve(mdp).value == pytest.approx(0.955) and mdp.n_states == 8 * 4 + 1
    assert mdp.source == "MiniGrid-Empty-5x5-v0 +ImgObsWrapper horizon=9 seeds=0"
    twin = rl.TabularEnv(mdp, "original")
    assert twin.observation_space == env.observation_space
    assert np.array_equal(twin.reset()[0], env.reset()[0])
    for action in (0, 1, 2, 2, 1, 2, 2):
        ours, theirs = twin.step(action), env.step(action)
        assert ours[1] == theirs[1] and (theirs[2] or np.array_equal(ours[0], theirs[0]))
    assert ours[1] == pytest.approx(1 - 0.9 * 7 / 100)


@pytest.mark.slow
def test_minigrid_door_key():
    mdp = rl.tabulate(gym.make("MiniGrid-DoorKey-5x5-v0"), 30)
    assert rl.solve(mdp).value == pytest.approx(0.9604)
    assert len(mdp.state_names[:-1]) == 260 and mdp.state_names[-1] == "(end)"
    assert set(mdp.observations) == {"image", "direction", "mission"}


def test_seeds_with_their_own_layouts_and_missions():
    env = gym.make("BabyAI-GoToObjS4-v0")
    best = [max(episode(env, actions, seed)[0] for actions in np.ndindex(3, 3)) for seed in (0, 2, 2, 3)]
    assert len(set(best)) > 1 and value(env, 2, seeds=[0, 2, 2, 3]) == pytest.approx(np.mean(best))


@pytest.mark.parametrize(
    ("name", "options"), [("CliffWalking-v1", {}), ("FrozenLake-v1", {"is_slippery": False}), ("DeepSea-v0", {})]
)
def test_it_agrees_with_a_known_table(name, options):
    """The first two draw a random number at every step, to no effect."""
    env = gym.make(name, **options)
    known = env.unwrapped.mdp if name == "DeepSea-v0" else rl.from_gymnasium(env, 15)
    found = rl.tabulate(env, known.horizon)
    assert found.stationary and rl.solve(found).value == pytest.approx(rl.solve(known).value)
    uniform = [m.p0 @ rl.evaluate(m, np.full(m.shape, 1 / m.n_actions))[0] for m in (found, known)]
    assert uniform[0] == pytest.approx(uniform[1])


def test_time_limits():
    limited = gym.wrappers.TimeLimit(Corridor(), 5)
    assert rl.tabulate(limited).horizon == 5 and rl.tabulate(limited).stationary
    assert rl.solve(rl.tabulate(limited, 9)).V[:5, 0].tolist() == [1, 1, 1, 0, 0]

    class Late(gym.Wrapper):
        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward + 7 * (truncated and not terminated), terminated, truncated, info

    assert value(Late(limited)) == 7


CLOCK = {}


class Forgetful(gym.utils.EzPickle):
    t = 0


@pytest.mark.parametrize("home", ["attribute", "global", "closure", "class", "EzPickle"])
def test_a_reward_at_one_late_step_is_found_wherever_the_clock_is_kept(home):
    closure = {}

    class Jackpot(Corridor):
        shared = {}

        def clock(self):
            homes = {"attribute": vars(self), "global": CLOCK, "closure": closure, "class": self.shared}
            return homes.get(home, vars(self.part))

        def begin(self):
            self.part = Forgetful()
            self.clock()["t"] = 0

        def turn(self, action):
            self.clock()["t"] += 1
            return action

        def prize(self):
            return 5.0 if self.clock()["t"] == 28 else 1.0

    assert value(Jackpot(), 30) == 5


class Slippery(Corridor):
    def __init__(self, slips):
        super().__init__()
        self.slips, self.inner = slips, {"rng": np.random.RandomState(0)}

    def turn(self, action):
        return 0 if self.slips(self) else action


@pytest.mark.parametrize(
    "slips",
    [
        lambda env: env.np_random.random() < 0.2,
        lambda env: env.np_random.random() < 1e-9,
        lambda env: env.np_random.uniform() > 1 - 1e-9,
        lambda env: env.np_random.integers(10**6) == 0,
        lambda env: env.np_random.choice(2, p=[1 - 1e-9, 1e-9]),
        lambda env: random.random() < 1e-9,
        lambda env: np.random.rand() > 1 - 1e-9,  # noqa: NPY002
        lambda env: env.inner["rng"].rand() < 1e-9,
        lambda env: np.random.default_rng().random() < 0.05,
    ],
)
def test_randomness_is_refused_however_rare(slips):
    with refused(r"Slippery is random.*reset\(seed=\d+\) and the actions \[.*once, and .* another time"):
        rl.tabulate(Slippery(slips), 6)


class Windy(Corridor):
    """Its luck is drawn in advance, so one seed alone looks deterministic."""

    def begin(self):
        self.gusts = (self.np_random.random(9) < 0.2).tolist()

    def turn(self, action):
        return 0 if self.gusts.pop() else action


@pytest.mark.parametrize(
    ("make", "match"),
    [
        (lambda: gym.make("CartPole-v1"), "continuous states"),
        (lambda: gym.make("FrozenLake-v1"), "is random"),
        (lambda: gym.make("RiverSwim-v0"), "is random"),
        (lambda: gym.make("MiniGrid-Dynamic-Obstacles-5x5-v0"), "is random"),
        (lambda: ActionBonus(gym.make("MiniGrid-Empty-5x5-v0")), "remembers earlier episodes"),
        (Windy, "is random"),
        (lambda: gym.make("Pendulum-v1"), "needs Discrete"),
        (lambda: gym.make_vec("FrozenLake-v1", 2), "one copy"),
        (lambda: "FrozenLake-v1", "gym.make"),
    ],
)
def test_what_has_no_table_is_refused_with_the_reason(make, match):
    with refused(match):
        rl.tabulate(make(), 4)


class Vault(Corridor):
    """A step back at cell 9 opens it, unseen. Random play gets there once in thousands of episodes."""

    def __init__(self, logs=False):
        super().__init__(20)
        self.logs = logs

    def begin(self):
        self.open, self.log = False, []

    def turn(self, action):
        self.open |= self.x == 9 and action == 0
        self.log += [action] * self.logs
        return action

    def prize(self):
        return float(self.open)


@pytest.fixture
def thrifty(monkeypatch):
    monkeypatch.setattr("regretlab.envs._exploring._SPARE_STEPS", 200)


@pytest.mark.parametrize("logs", [False, True])
def test_hidden_state_is_found_far_from_where_it_was_set(logs, thrifty):
    with refused(r"The key is not Markov.* step 20, in state 18, action 1 gives the end with reward 0.0 after"):
        rl.tabulate(Vault(logs), 21)


def test_a_key_that_holds_it_is_accepted(thrifty):
    assert value(Vault(), 21, lambda env: (env.x, env.open)) == 1
    with pytest.warns(rl.RegretlabWarning, match="log of Vault took too many values"):
        assert value(Vault(logs=True), 16, lambda env: (env.x, env.open)) == 0


def test_a_layout_that_the_key_leaves_out():
    class Lottery(Corridor):
        def begin(self):
            self.won = int(self.np_random.integers(2))

        def prize(self):
            return self.won

    with refused("not Markov"):
        rl.tabulate(Lottery(), 4, seeds=range(4))
    won = [episode(Lottery(), [1] * 3, seed)[0] for seed in range(5)]
    assert 0 < value(Lottery(), 4, lambda env: (env.x, env.won), range(5)) == pytest.approx(np.mean(won))


def locked():
    env = Hurried()
    env.lock = threading.Lock()
    return env


def with_a_closure():
    t = [0]
    env = Corridor()
    env.begin, env.prize = lambda: t.__setitem__(0, 0), lambda: 1 / t[0]
    env.turn = lambda action: t.__setitem__(0, t[0] + 1) or action
    return env


def with_a_wrapper_that_holds_the_env():
    env = Hurried()
    env.prize = lambda: 1.0
    return gym.wrappers.TransformReward(env, lambda reward: reward / env.t)


class Rebuilt(Hurried, gym.utils.EzPickle):
    def __init__(self):
        super().__init__()
        gym.utils.EzPickle.__init__(self)
        self.episodes = 0

    def begin(self):
        self.t, self.episodes = 0, self.episodes + 1


@pytest.mark.parametrize("make", [locked, with_a_closure, with_a_wrapper_that_holds_the_env, Rebuilt])
def test_environments_that_cannot_simply_be_copied(make):
    assert rl.tabulate(make(), 7).fingerprint == rl.tabulate(Hurried(), 7).fingerprint


def test_observations_are_kept_only_if_the_key_determines_them():
    mdp = rl.tabulate(Pictured(), 5)
    assert mdp.observations[:, 0, :, 0].argmax(axis=1).tolist() == [0, 1, 2, 3]
    with pytest.warns(rl.RegretlabWarning, match="keeps no observations.*state 0 shows"):
        mdp = rl.tabulate(gym.wrappers.FrameStackObservation(Corridor(), 2), 5, lambda env: env.unwrapped.x)
    assert mdp.observations is None and rl.solve(mdp).value == 1


def test_an_action_that_the_mask_forbids_and_the_env_rejects_is_illegal():
    class Strict(Corridor):
        def reset(self, **options):
            return super().reset(**options)[0], {"action_mask": [0, 1]}

        def step(self, action):
            assert self.x or action
            return *super().step(action)[:4], {"action_mask": [self.x > 0, 1]}

    assert rl.tabulate(Strict(), 5).legal[0, :, 0].tolist() == [False, True, True, True, True]


def test_generators_and_watchers_are_left_alone():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1", is_slippery=False))
    env.reset(seed=3)

    def seen():
        generators = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
        return generators, env.np_random.bit_generator.state, env.np_random_seed, env.episode_count, str(env)

    before = seen()
    rl.tabulate(env, 6)
    assert seen() == before


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"horizon": 60, "max_states": 20}, "more than 20 states within 20 steps"),
        ({}, "needs a horizon"),
        ({"horizon": 10**9}, "too large"),
        ({"horizon": 3, "seeds": 0}, "seeds must list"),
        ({"horizon": 3, "state": "x"}, "state must be a function"),
    ],
)
def test_limits_and_mistakes(options, match):
    with refused(match):
        rl.tabulate(Corridor(50), **options)
