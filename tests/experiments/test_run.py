import signal

import gymnasium as gym
import numpy as np
import pytest
from kit import is_bandit, play, random_mdp, running, uniform_regret

import regretlab as rl
from regretlab._loops import start


class Fixed:
    def __init__(self, problem, rng, policy=0):
        self.policy = np.broadcast_to(policy, problem.shape[:2]) if np.isscalar(policy) else policy

    def plan(self):
        return self.policy

    def observe(self, h, s, a, r, s_next):
        pass


@pytest.mark.slow
@pytest.mark.parametrize("agent", rl.list_agents())
@pytest.mark.parametrize("S", [5, 80])
def test_the_two_loops_agree(agent, S):
    mdp = random_mdp(
        0, *((1, 1, S) if is_bandit(agent) else (4, S, 3)), S > 5, rewards="gaussian", spread=0.5, reward_range=(-1, 2)
    )
    compiled, gym_loop = (rl.run(mdp, agent, 150, seed=7, loop=loop) for loop in ("compiled", "gym"))
    assert (compiled.loop, gym_loop.loop) == ("compiled", "gym")
    for name in ("episodes", "regret", "gap_regret", "reward"):
        assert np.array_equal(getattr(compiled, name), getattr(gym_loop, name))


def test_run_is_the_standard_loop():
    env = rl.RegretTracker(gym.make("TabularEpisodic-v0"))
    agent = rl.make_agent("o-ts-mdp", env, episodes=123, seed=4)
    for k in range(123):
        env.declare(policy := agent.plan())
        play(env, policy, 4 if k == 0 else None, agent)
    run = rl.run("regretlab:TabularEpisodic-v0", "o-ts-mdp", 123, seed=4)
    assert np.array_equal(env.curve("policy"), (run.episodes, run.regret))
    assert run.episodes[0] == 1 and run.episodes[-1] == 123 and (np.diff(run.episodes) > 0).all()
    assert (run.measure, run.preset, run.params["scale"]) == ("policy", "tuned", 1)
    assert run.to_frame().iloc[-1][["agent", "preset", "regret"]].tolist() == ["o-ts-mdp", "tuned", run.regret[-1]]
    assert "tuned" in run.plot().get_legend().get_texts()[0].get_text()


def test_the_uniform_agent_has_its_closed_form_regret():
    mdp = gym.make("RiverSwim-v0").unwrapped.mdp
    run = rl.run(mdp, "uniform", 1e5)
    np.testing.assert_allclose(run.regret, run.episodes * uniform_regret(mdp), rtol=1e-10)
    assert run.gap_regret[-1] == pytest.approx(run.regret[-1], rel=0.005)
    assert run.reward[-1] == pytest.approx(1e5 * rl.solve(mdp).value - run.regret[-1], rel=0.1)


def test_a_plain_python_agent():
    run = rl.run("Bandit-v0", Fixed, 100, params={"policy": 2})
    assert (run.loop, run.agent, run.preset) == ("gym", "Fixed", "") and run.regret[-1] == pytest.approx(7)


class Fickle:
    """It gives actions and probabilities in turn, and scribbles on its policy while that is being played."""

    def __init__(self, problem, rng):
        self.shape, self.rng, self.steps = problem.shape, rng, []

    def plan(self):
        self.policy = self.rng.dirichlet(np.ones(self.shape[2]), self.shape[:2])
        self.policy = self.policy if self.rng.random() < 0.5 else self.policy.argmax(2)
        return self.policy

    def observe(self, *step):
        self.steps.append(step)
        self.policy[:] = 0


@pytest.mark.parametrize("rewards", ["bernoulli", "gaussian"])
def test_a_plain_agent_is_rolled_out_as_reset_and_step_would_do_it(rewards, monkeypatch):
    mdp = random_mdp(0, 4, 9, 3, rewards=rewards, **({"spread": 0.5} if rewards == "gaussian" else {}))
    options = {"seed": 5, "metrics": ["switches", "suboptimality", "visits", "regret_paid"]}
    stepped = rl.run(mdp, Fickle, 200, loop="gym", **options)
    monkeypatch.delattr(rl.TabularEnv, "step")
    rolled = rl.run(mdp, Fickle, 200, **options)
    assert repr(rolled.learner.steps) == repr(stepped.learner.steps)
    for name in ("regret", "gap_regret", "reward", "metrics"):
        np.testing.assert_equal(getattr(rolled, name), getattr(stepped, name))


@pytest.mark.parametrize("density", [0.02, 0.9])
def test_regret_on_many_states_is_the_oracles(density):
    """Sparse rows are scattered, and long dense ones are streamed."""
    mdp = random_mdp(1, 4, 141, 2, density=density)
    mdp = rl.MDP(mdp.P, mdp.mu, 4)
    policy = np.random.default_rng(0).integers(2, size=(4, 141))
    expected = rl.solve(mdp).value - rl.evaluate(mdp, policy)[0, 0]
    assert rl.run(mdp, Fixed, 1, params={"policy": policy}).regret[-1] == pytest.approx(expected, rel=1e-12)


def test_auto_never_skips_a_users_code():
    env = gym.wrappers.RecordEpisodeStatistics(tracker := rl.RegretTracker(gym.make("RiverSwim-v0")))
    run = rl.run(env, "ucbvi", 20)
    assert run.loop == "gym" and env.episode_count == 20 and tracker.policy_regret == run.regret[-1]
    with pytest.raises(rl.RegretlabError, match="would skip the wrappers"):
        rl.run(env, "ucbvi", 20, loop="compiled")

    class Stubborn(type(run.learner)):
        def plan(self):
            return np.zeros((20, 6), int)

    assert rl.run("RiverSwim-v0", Stubborn, 10).reward[-1] == pytest.approx(1.0)
    blind = gym.wrappers.TransformObservation(gym.make("RiverSwim-v0"), lambda o: 0 * o, None)
    with pytest.raises(rl.RegretlabError, match="changed the observation"):
        rl.run(blind, "ucbvi", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env": "Riverswim-v0"}, "Did you mean 'RiverSwim-v0'"),
        ({"env": "CartPole-v1"}, "continuous states"),
        ({"agent": "ots-mdp"}, "Did you mean 'o-ts-mdp'"),
        ({"agent": dict}, "no method plan"),
        ({"params": {"scal": 2}}, "Did you mean 'scale'"),
        ({"params": {"preset": "theroy"}}, "Did you mean 'theory'"),
        ({"params": {"scale": float("nan")}}, "scale must be"),
        ({"params": {"delta": 0.1}}, "only with preset='theory'"),
        ({"params": {"pool": True}}, "not stationary"),
        ({"episodes": 0}, "episodes must be"),
        ({"episodes": 1e12}, "too many"),
        ({"seed": -1}, "seed must be"),
        ({"loop": "fast"}, "Unknown loop"),
        ({"agent": Fixed, "loop": "compiled"}, "plain Python"),
        ({"agent": Fixed, "params": {"polcy": 1}}, "Did you mean 'policy'"),
        ({"agent": Fixed, "params": {"policy": 3}}, "plays 3"),
        ({"agent": Fixed, "params": {"policy": -1}}, "plays -1"),
        ({"agent": Fixed, "params": {"policy": np.zeros((2, 2), int)}}, "has shape"),
        ({"agent": Fixed, "params": {"policy": None}}, "returned None"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(rl.RegretlabError, match=message):
        rl.run(**{"env": "TabularEpisodic-v0", "agent": "ucbvi", "episodes": 5} | arguments)


@pytest.mark.parametrize(
    "step",
    [(10, 0, 0, 0, 0), (0, -1, 0, 0, 0), (0, 0, 3, 0, 0), (0, 0, 0, np.nan, 0), (0, 0, 0, 0, 5), (0, 0.5, 0, 0, 0)],
)
def test_observe_checks_before_compiled_code_runs(step):
    with pytest.raises(rl.RegretlabError, match="out of range"):
        rl.make_agent("ucbvi", gym.make("TabularEpisodic-v0"), 10).observe(*step)


@pytest.mark.slow
def test_ctrl_c_stops_a_long_run_that_shows_progress():
    script = "import regretlab as rl; rl.run('TabularEpisodic-v0', 'ucbvi', 2e9, progress=True)"
    with running("-c", script, FORCE_COLOR="1", TERM="xterm") as child:
        shown = b""
        while b"ucbvi" not in shown and child.poll() is None:
            shown += child.stderr.read1()
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]


@pytest.mark.slow
def test_a_long_run_switches_to_sized_code_with_the_same_bits():
    env = gym.make("TabularEpisodic-v0", n_states=37)
    player = start(env, "strong-euler", 600, 0, {})
    player.advance(200)
    player.speed_up(seconds_left=1e6)
    player.advance(600)
    assert player._sized and np.array_equal(player.record()[1][:, 0], rl.run(env, "strong-euler", 600).regret)
