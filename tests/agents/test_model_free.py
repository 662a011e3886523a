"""The model-free agents beside plain transcriptions of their formulas, on the same steps."""

from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from kit import random_mdp
from reference import Data
from scipy import stats

import regretlab as rl
from regretlab.agents.randql import _fill_beta

shapes = pytest.mark.parametrize("shape", [{}, {"H": 1, "S": 1, "A": 5}, {"H": 5, "S": 2, "A": 2}], ids=str)
NAMES = ["optql", "ucbmq", "ucb-advantage", "amb", "randql"]


def steps_left(H, *sizes):
    return np.multiply.outer(np.arange(H, -1.0, -1), np.ones(sizes))


def log_term(d):
    return np.log(d.S * d.A * d.K * d.H / 0.05)


def assert_greedy_in(Q, agent):
    np.testing.assert_allclose(agent.Q, Q, atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(Q, agent.plan()[..., None], 2)[..., 0], Q.max(2), atol=1e-6)


@shapes
@pytest.mark.parametrize("scale", [1, 0.3])
@pytest.mark.parametrize("params", [{"preset": "paper"}, {"preset": "paper", "bonus": "outside"}, {}], ids=str)
def test_optql(shape, scale, params):
    d = Data(**shape, visits=1000)
    agent, H, iota = d.agent("optql", scale=scale, **params), d.H, log_term(d)
    p, Q, (n, q) = agent.params, steps_left(H, d.S, d.A), np.zeros((2, *d.n.shape))
    for h, s, a, r, y in d.steps:
        n[h, s, a] += 1
        t, v = n[h, s, a], H - h
        b = p["width"] * np.sqrt((H + 1) * iota / t) + p["burn_in"] * v * iota / t if "width" in p else t**-0.5 + v / t
        alpha, b, target = (H + 1) / (H + t), min(v, scale * b), r + min(v - 1, Q[h + 1, y].max())
        if params.get("bonus") == "outside":
            q[h, s, a] = (1 - alpha) * q[h, s, a] + alpha * target
            Q[h, s, a] = q[h, s, a] + b
        else:
            Q[h, s, a] = (1 - alpha) * Q[h, s, a] + alpha * (target + b)
    assert_greedy_in(Q[:H], agent)


@shapes
@pytest.mark.parametrize("scale", [1, 0.3])
@pytest.mark.parametrize("preset", ["paper", "tuned"])
def test_ucbmq(shape, scale, preset):
    d = Data(**shape, visits=1000)
    agent, H, iota, seen = d.agent("ucbmq", preset=preset, scale=scale), d.H, log_term(d), defaultdict(list)
    V, Q, M = steps_left(H, d.S), steps_left(H, d.S, d.A), steps_left(H, d.S, d.A, d.S)
    p, q = agent.params, np.zeros(d.n.shape)
    for h, s, a, r, y in d.steps:
        seen[h, s, a].append(V[h + 1, y])
        n, v = len(seen[h, s, a]), H - h
        alpha, gamma, b = 1 / n, H * (n - 1) / ((H + n) * n), 1 / np.sqrt(n) + v / n
        if preset == "tuned":
            b = p["width"] * np.sqrt((np.var(seen[h, s, a]) + 1 / 4) * iota / n) + p["burn_in"] * v * iota / n
        q[h, s, a] = (1 - alpha) * q[h, s, a] + alpha * (r + V[h + 1, y]) + gamma * (V[h + 1, y] - M[h, s, a, y])
        Q[h, s, a] = q[h, s, a] + min(v, scale * b)
        V[h, s] = np.clip(Q[h, s].max(), 0, V[h, s] if preset == "paper" else v)
        M[h, s, a] += (alpha + gamma) * (V[h + 1] - M[h, s, a])
    assert_greedy_in(Q[:H], agent)


@shapes
@pytest.mark.parametrize(
    "params",
    [{"preset": "paper"}, {"preset": "paper", "scale": 0.05, "c2": 1.5, "c4": 2e-4}, {}, {"settle": 0.1, "scale": 0.5}],
    ids=str,
)
def test_ucb_advantage(shape, params):
    d = Data(**shape, visits=3000)
    agent, H, every, stage = d.agent("ucb-advantage", **params), d.H, defaultdict(list), defaultdict(list)
    p, Q, R = agent.params, steps_left(H, d.S, d.A), steps_left(H, d.S)
    length, visits, is_set = np.full(d.n.shape, H), np.zeros((H, d.S)), np.zeros((H, d.S), bool)
    if paper := p["preset"] == "paper":
        iota, R[:H], (c1, c2, c3) = np.log(2 / 0.05), H, (p["c1"], p["c2"], p["c3"])
    else:
        iota, (c1, c2, c3) = log_term(d), (p["width"], p["width"], p["burn_in"])
    N0 = iota * (p["c4"] * d.S * d.A * H**6 if paper else p["settle"] * d.A * H)
    for h, s, a, r, y in d.steps:
        at, v, V = (h, s, a), H - h, Q[h + 1, y].max()
        every[at].append(r + R[h + 1, y])
        stage[at].append((r + V, V - R[h + 1, y]))
        if len(stage[at]) == length[at]:
            targets, advantages = np.transpose(stage.pop(at))
            shares = iota / np.array([len(every[at]), len(targets)])
            b = np.sqrt([np.var(every[at]) + (0 if paper else 1 / 4), advantages.var()] * shares) @ [c1, c2]
            b += c3 * (H if paper else v) * (shares + shares**0.75).sum()
            plain = targets.mean() + p["scale"] * (2 * H if paper else c1 * np.sqrt(v)) * np.sqrt(shares[1])
            Q[at] = min(Q[at] if paper else v, plain, np.mean(every[at]) + advantages.mean() + p["scale"] * b)
            length[at] = (H + 1) * length[at] // H
        visits[h, s] += 1
        if visits[h, s] >= N0 and not is_set[h, s]:
            R[h, s], is_set[h, s] = Q[h, s].max(), True
    assert_greedy_in(Q[:H], agent)


@pytest.mark.parametrize("shape", [(3, 3, 3), (1, 1, 4)], ids=str)
@pytest.mark.parametrize("params", [{"preset": "paper", "c": 0.04, "scale": 0.5}, {}], ids=str)
def test_amb(shape, params):
    (H, S, A), K, rng = shape, 1200, np.random.default_rng(0)
    agent, mu = rl.make_agent("amb", rl.Problem(S, A, H, K), K, 0, **params), rng.random(shape)
    p, iota, seen = agent.params, np.log(S * A * K * H / 0.05), defaultdict(list)
    cap = np.full(H, float(H)) if "c" in p else np.arange(H, 0.0, -1)
    up, low, live = cap[:, None, None] * np.ones(shape), np.zeros(shape), np.ones(shape, bool)
    (U, W), skipped = np.zeros((2, H + 1, S)), 0
    for _ in range(K):
        policy, widths, states = agent.plan(), np.where(live, up - low, -np.inf), rng.integers(S, size=H + 1)
        assert (np.take_along_axis(widths, policy[..., None], 2)[..., 0] >= widths.max(2) - 1e-6).all()
        actions = policy[np.arange(H), states[:H]]
        rewards = mu[np.arange(H), states[:H], actions] * rng.uniform(0.5, 1, H)
        for h in range(H):
            agent.observe(h, states[h], actions[h], rewards[h], states[h + 1])
        undecided = [h for h in range(H) if live[h, states[h]].sum() > 1]
        for h, j in reversed(list(zip(undecided, [*undecided[1:], H], strict=False))):
            s, at, G, skipped = states[h], (h, states[h], actions[h]), rewards[h:j].sum(), skipped + j - h - 1
            seen[at].append(G + (U[j, states[j]] + W[j, states[j]]) / 2)
            n = len(seen[at])
            if "c" in p:
                b = p["scale"] * p["c"] * np.sqrt(H**3 * iota / n)
            else:
                b = p["width"] * np.sqrt((H + 1) * np.var(seen[at]) * iota / n) + p["burn_in"] * iota / n
            alpha = (H + 1) / (H + n)
            up[at] = (1 - alpha) * up[at] + alpha * (G + U[j, states[j]] + b)
            low[at] = (1 - alpha) * low[at] + alpha * (G + W[j, states[j]] - b)
            U[h, s], W[h, s] = min(cap[h], up[h, s, live[h, s]].max()), max(0, low[h, s, live[h, s]].max())
            live[h, s] &= up[h, s] >= W[h, s]
    np.testing.assert_allclose(agent.Q, up, atol=1e-6)
    assert not live.all() and (skipped or H == 1)


def test_amb_keeps_an_action_when_every_reward_is_below_its_range():
    agent = rl.make_agent("amb", rl.Problem(1, 3, 1, 10), 10, 0)
    for _ in range(10):
        agent.observe(0, 0, agent.plan().item(), -50.0, 0)
    assert agent.live_count.item() == 1 and np.isfinite(agent.interval[0, 0, agent.plan().item()])


def test_amb_stops_paying_on_the_min_gap_instance():
    env = gym.make("MinGapLowerBound-v0", width=3, epsilon=0.08)
    run = rl.run(env, "amb", 50_000, seed=10**6)
    assert run.regret[-1] == pytest.approx(run.regret[run.episodes > 25_000][0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "params", [{"preset": "paper"}, {"preset": "paper", "sampled": True, "kappa": 2, "scale": 0.7}, {}], ids=str
)
def test_randql(params):
    H, S, A, K, runs, rng = 2, 2, 2, 100, 500, np.random.default_rng(0)
    steps = [(k % H, *rng.integers(2, size=2), rng.random() / 2, rng.integers(S)) for k in range(50)]
    ours = []
    for seed in range(runs):
        agent = rl.make_agent("randql", rl.Problem(S, A, H, K), K, seed, **params)
        for step in steps:
            agent.observe(*step)
        policy, Q = agent.plan(), agent.Q
        assert np.array_equal(np.take_along_axis(Q, policy[..., None], 2)[..., 0], Q.max(2))
        ours.append(Q.ravel())
    p, iota = agent.params, np.log(S * A * K * H / 0.05)
    kappa, n0 = (p["kappa"], 1 / S) if "kappa" in p else (p["width"] ** 2 * (H + 1) * iota, p["burn_in"] * iota)
    kappa, n0, size = p["scale"] ** 2 * kappa, p["scale"] * n0, (10 * runs, p["ensemble"])
    q, Q, n = steps_left(H, S, A, *size), steps_left(H, S, A, size[0]), np.zeros((H, S, A))
    for h, s, a, r, y in steps:
        n[h, s, a] += 1
        m, V = n[h, s, a] + kappa * n0, q[h + 1, y].max(0) if p["sampled"] else Q[h + 1, y].max(0)[:, None]
        u, w = rng.beta(m, n0, size), rng.beta((H + 1) / kappa, m / kappa, size)
        q[h, s, a] = (1 - w) * q[h, s, a] + w * (u * (r + V) + (1 - u) * (H - h))
        Q[h, s, a] = np.minimum(Q[h, s, a], q[h, s, a].max(1))
    theirs, mixes = (q[..., 0] if p["sampled"] else Q)[:H].reshape(8, -1).T, np.c_[np.eye(8), rng.normal(size=(8, 8))]
    assert stats.ks_2samp(ours @ mixes, theirs @ mixes, method="asymp").pvalue.min() > 1e-4
    assert len({(agent.plan(), agent.Q.tobytes())[1] for _ in range(300)}) == (p["ensemble"] if p["sampled"] else 1)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (3, 0.4), (0.3, 0.6), (0.2, 50), (21, 1e6)])
def test_randqls_beta_draws(a, b):
    _fill_beta(np.random.default_rng(0), a, b, draws := np.zeros(10_000))
    assert stats.kstest(draws, stats.beta(a, b).cdf).pvalue > 1e-3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scale", [0, 1, 1e30])
def test_the_smallest_problems_and_rewards_out_of_range(name, scale):
    for sizes in [(1, 1, 1), (3, 2, 1), (2, 1, 3)]:
        mdp = random_mdp(0, *sizes, rewards="gaussian", spread=3.0, reward_range=(0, 1))
        assert np.isfinite(rl.run(mdp, name, 200, params={"scale": scale}).learner.Q).all()


@pytest.mark.parametrize("name", NAMES)
def test_the_papers_constants_meet_the_claims(name):
    assert rl.audit(random_mdp(0, 2, 2, 2), name, 20_000, params={"preset": "paper"}, every=500).passed


@pytest.mark.parametrize("name", NAMES[1:])
def test_tables_that_would_not_fit_are_refused(name):
    with pytest.raises(rl.RegretlabError, match="the limit is 2"):
        rl.make_agent(name, rl.Problem(10**5, 10, 50, 1), 1)
