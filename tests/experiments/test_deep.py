import functools
import random

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.utils.env_checker import check_env as gymnasium_check
from kit import python, results, uniform_regret
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger, configure
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import regretlab as rl
from regretlab._sim.scoring import PolicyScorer

SMALL = {"n_states": 3, "horizon": 4, "instance_seed": 3, "sparsity": 0.5}
ALIGNED = {
    PPO: {"n_steps": 32, "batch_size": 32, "n_epochs": 2},
    A2C: {"n_steps": 8},
    DQN: {"train_freq": 4, "learning_starts": 22},
}


def small(**arguments):
    return gym.make("TabularEpisodic-v0", **SMALL | arguments)


def model(algorithm, env=None, **options):
    made = algorithm("MlpPolicy", env or small(), gamma=1, seed=0, device="cpu", **ALIGNED[algorithm] | options)
    made.set_logger(Logger(None, []))
    return made


@pytest.mark.parametrize("name", rl.list_envs())
def test_sb3_checker(name):
    for wrap in (lambda env: env, rl.OneHotObservation, rl.EmbeddedObservation, rl.RegretTracker):
        check_env(wrap(gym.make(name)))
    check_env(gym.make(name, observation="flat"))


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
@pytest.mark.parametrize("wrap", [rl.OneHotObservation, rl.EmbeddedObservation])
def test_encodings_tell_every_step_and_state_apart(wrap):
    gymnasium_check(env := wrap(small()), skip_render_check=True)
    vectors = env.observation_at(*np.indices((5, 3)).reshape(2, -1))
    assert len(np.unique(vectors, axis=0)) == 15 and np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert (env.reset(seed=1)[0] == vectors[0]).all() and (wrap(small()).reset(seed=2)[0] == vectors[0]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "encoding"), [("ppo", "one-hot"), ("a2c", "embedding"), ("dqn", "pair"), ("dqn", "flat")]
)
def test_every_baseline_and_every_encoding_trains(agent, encoding):
    run = rl.run(small(), agent, 71, params={"encoding": encoding})
    assert (run.episodes[-1], run.measure, run.learner.num_timesteps, run.learner.gamma) == (71, "policy", 284, 1)
    assert run.learner._n_updates > 0


@pytest.mark.slow
def test_runs_repeat_and_leave_the_global_generators_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before, (first, again, other) = states(), (rl.run(small(), "dqn", 70, seed).gap_regret[-1] for seed in (0, 0, 1))
    assert first == again != other and states() == before


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALIGNED)
def test_the_callback_changes_no_bit_of_training(algorithm):
    plain, watched = (
        model(algorithm).learn(96, callback).policy.state_dict() for callback in (None, rl.RegretCallback())
    )
    assert all(torch.equal(plain[name], watched[name]) for name in plain)


def scored(algorithm, steps, monkeypatch, others=(), **options):
    """Train, check the totals, and return the scored probabilities in each state visited and the actions played."""
    env, held, trails, hold = small().unwrapped, [], [], PolicyScorer.hold
    reset = env.reset
    env.reset = lambda **options: trails.append(env.true_trace.trail) or reset(**options)
    monkeypatch.setattr(PolicyScorer, "hold", lambda self, policy: held.append(policy) or hold(self, policy))
    model(algorithm, env, **options).learn(steps, [callback := rl.RegretCallback(greedy=False), *others])
    exact = np.array([rl.solve(env.mdp).value - rl.evaluate(env.mdp, table)[0, 0] for table in held])
    s, a = np.array(trails[1:])[..., :2].astype(int).transpose(2, 0, 1)
    gaps = rl.solve(env.mdp).gaps[np.arange(4), s, a].sum(1)
    assert (callback.policy_regret, callback.gap_regret) == pytest.approx((exact.sum(), gaps.sum()))
    assert abs(callback.gap_regret - callback.policy_regret) < 4 * np.linalg.norm(gaps - exact)
    return np.array(held)[np.arange(len(s))[:, None], np.arange(4), s], a


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_the_table_scored_gives_the_chances_that_sb3_drew_with(algorithm, monkeypatch):
    chances = []
    record = ConvertCallback(lambda local, _: chances.append(local["log_probs"].exp().item()) or True)
    rows, a = scored(algorithm, 160, monkeypatch, [record], learning_rate=0.01)
    assert np.take_along_axis(rows, a[..., None], 2).ravel() == pytest.approx(chances, abs=1e-5)
    assert np.ptp(chances) > 0.2


@pytest.mark.slow
def test_the_table_scored_is_the_policy_that_dqn_played(monkeypatch):
    options = {"learning_starts": 1002, "exploration_fraction": 0.8, "learning_rate": 0.003, "train_freq": 16}
    rows, a = scored(DQN, 4800, monkeypatch, **options)
    assert (rows[:250] == 1 / 3).all()
    for part in np.array_split(np.arange(len(a)), 4):  # warm-up, early and late decay, and after
        for chosen in (rows[part].argmax(2), 0 * a[part], 0 * a[part] + 1):
            p = np.take_along_axis(rows[part], chosen[..., None], 2)
            assert abs((a[part] == chosen).sum() - p.sum()) < 4 * np.sqrt((p * (1 - p)).sum()) + 1


@pytest.mark.slow
def test_epsilon_is_that_of_each_step():
    """On a problem of known values, with weights that never move, the regret has a closed form."""
    env = rl.TabularEnv(rl.MDP(np.ones((1, 2, 1)), [[0, 1]], 4))
    options = {"learning_starts": 6, "exploration_fraction": 1, "exploration_final_eps": 0, "learning_rate": 0}
    learner = model(DQN, env, **options).learn(40, callback := rl.RegretCallback())
    wrong, t = np.tile(rl.policy_table(learner, deterministic=True)[:, 0] == 0, 10), np.arange(40)
    epsilon = np.where(t < 6, 1, 1 - t / 40)
    assert callback.policy_regret == pytest.approx((epsilon / 2 + (1 - epsilon) * wrong).sum())
    assert callback.greedy_suboptimality == wrong[:4].sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("vector", "n"), [(DummyVecEnv, 2), (functools.partial(SubprocVecEnv, start_method="spawn"), 1)]
)
def test_vector_environments_and_the_logger(vector, n, tmp_path):
    vec = make_vec_env(
        "regretlab:TabularEpisodic-v0", n, env_kwargs=SMALL, wrapper_class=rl.RegretTracker, vec_env_cls=vector
    )
    learner = model(PPO, vec)
    learner.set_logger(configure(str(tmp_path), ["csv"]))
    learner.learn(128, callback := rl.RegretCallback())
    learner.logger.close()
    assert callback.gap_regret == pytest.approx(sum(vec.get_attr("gap_regret"))) and sum(vec.get_attr("episodes")) == 32
    assert rl.policy_table(learner).shape == (4, 3, 3)
    vec.close()
    last = pd.read_csv(tmp_path / "progress.csv").iloc[-1]
    logged = [last[f"regret/{name}"] for name in ("episodes", "gap", "policy", "greedy_suboptimality")]
    assert logged == pytest.approx([32, callback.gap_regret, callback.policy_regret, callback.greedy_suboptimality])


@pytest.mark.slow
def test_what_has_no_single_policy_falls_back_to_gap_and_says_so():
    with pytest.warns(rl.RegretlabWarning, match="'gap' regret: with n_steps=5"):
        run = rl.run(small(), "a2c", 20, params={"n_steps": 5})
    assert run.measure == "gap" and np.array_equal(run.regret, run.gap_regret)
    normalised = VecNormalize(DummyVecEnv([lambda: rl.OneHotObservation(small())]))
    for learner, cause in ((model(A2C, n_steps=5), "within an episode"), (model(A2C, normalised), "observations")):
        with pytest.warns(rl.RegretlabWarning, match=cause):
            learner.learn(40, callback := rl.RegretCallback())
        assert callback.policy_regret is None and callback.episodes == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    "env",
    [
        gym.wrappers.TimeLimit(small(), 3),
        gym.wrappers.TransformAction(small(), lambda a: (a + 1) % 3, None),
        gym.make("CartPole-v1"),
    ],
)
def test_what_would_make_regret_wrong_is_refused(env):
    with pytest.raises(rl.RegretlabError, match="regret wrong|not a regretlab"):
        model(A2C, env).learn(16, rl.RegretCallback())


@pytest.mark.parametrize("algorithm", ALIGNED)
def test_policy_table_agrees_with_predict(algorithm):
    env = gym.wrappers.TransformObservation(rl.EmbeddedObservation(small()), np.negative, None)
    learner = model(algorithm, env, policy_kwargs={"net_arch": []})
    greedy = rl.policy_table(lambda observation: learner.predict(observation, deterministic=True)[0], env)
    assert (greedy == rl.policy_table(learner, deterministic=True)).all() and len(np.unique(greedy)) > 1
    assert (rl.policy_table(lambda o: np.eye(3)[o[1]], small()) == np.eye(3)).all()


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_they_learn_an_action_that_depends_on_the_step(agent):
    mdp = rl.MDP(np.ones((3, 1, 2, 1)), [[[1, 0]], [[0, 1]], [[1, 0]]])
    run = rl.run(mdp, agent, 500)
    assert rl.policy_table(run.learner, deterministic=True).ravel().tolist() == [0, 1, 0]
    assert np.diff(run.regret)[-4:].sum() / np.diff(run.episodes)[-4:].sum() < uniform_regret(mdp) / 2


@pytest.mark.slow
def test_in_a_study(here):
    study = rl.Study([{"id": "TabularEpisodic-v0", "args": SMALL}], ["a2c", "ucbvi"], 30)
    assert (study.run("out", 1).computed, study.run("out", 1).computed) == (2, 0)
    assert results("out").query("agent == 'a2c'").regret.iloc[-1] == rl.run(small(), "a2c", 30).regret[-1]
    with pytest.raises(rl.RegretlabError, match="Did you mean 'learning_rate'"):
        rl.Study("Bandit-v0", {"name": "ppo", "params": {"learning_rat": 1}}, 5).run("other")


@pytest.mark.slow
def test_without_the_extra_the_error_says_how_to_get_it():
    script = "import sys; sys.modules['stable_baselines3'] = None; from regretlab import *; run('Bandit-v0', 'ppo', 1)"
    assert "pip install '.[sb3]'" in python("-c", script, check=False).stderr


def test_a_workers_wrapper_above_an_encoding_is_not_overlooked():
    class Remote:
        """What can be seen of environments in other processes."""

        def __init__(self, make):
            vec = DummyVecEnv([make])
            for name in ("env_method", "get_attr", "has_attr", "env_is_wrapped", "observation_space"):
                setattr(self, name, getattr(vec, name))

    def first_entry(observation):
        return int(observation[0] > 0)

    assert rl.policy_table(first_entry, Remote(lambda: rl.OneHotObservation(small()))).sum() == 1
    flipped = Remote(lambda: gym.wrappers.TransformObservation(rl.OneHotObservation(small()), np.flip, None))
    with pytest.raises(rl.RegretlabError, match="cannot be seen from here"):
        rl.policy_table(first_entry, flipped)


def test_a_masked_dqn_explores_only_among_the_legal_actions():
    mdp = rl.MDP(np.ones((1, 3, 1)), [[0, 0.5, 1]], 2, legal=[[True, False, True]])
    model = DQN("MlpPolicy", rl.OneHotObservation(rl.TabularEnv(mdp)), buffer_size=10, device="cpu")
    model.exploration_rate = 0.5
    table = rl.policy_table(model, masked=True)
    assert not table[~mdp.legal].any() and (np.sort(table) == [0, 0.25, 0.75]).all()
