"""Model-based agents beside plain transcriptions of their formulas, under every preset."""

import numpy as np
import pytest
from reference import SHAPES, Data, noise
from scipy import optimize, special, stats

import regretlab as rl
from regretlab.agents import agent_class

shapes = pytest.mark.parametrize("shape", [SHAPES[0], SHAPES[1], SHAPES[3], SHAPES[5]], ids=str)


def presets(paper, small):
    """At scale 1, most values of a paper's preset sit at their caps."""
    return pytest.mark.parametrize(("preset", "scale"), [(paper, 1), (paper, small), ("tuned", 1), ("tuned", 0.6)])


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def growing_log(d):
    return np.log(1 + d.n.sum(-1, keepdims=True) / d.n1)


@shapes
@presets("paper", 0.003)
@pytest.mark.parametrize(("K", "visits"), [(1000, 40), (10**7, 6000)])  # for each side of the maximum
def test_eqo(shape, preset, scale, K, visits):
    d = Data(**shape, visits=visits, K=K)
    agent, H, SA = d.agent("eqo", preset=preset, scale=scale), d.H, d.S * d.A

    def q(h, V):
        if preset == "paper":
            pairs = SA if d.pool else SA * H
            l1, l2 = np.log(24 * H * pairs / 0.05), np.log(1 + K * H / pairs)
            cap, c = H, max(7 * H * l1, 1.4 * H * np.sqrt(K * l1 / (pairs * l2)))
        else:
            cap = v = H - h
            c = np.maximum(
                agent.params["burn_in"] * v * growing_log(d)[h], agent.params["width"] * np.sqrt(v * d.k / SA)
            )
        return np.where(d.n[h] > 0, np.minimum(cap, d.r[h] + d.P[h] @ V + scale * c / d.n1[h]), cap)

    close(agent.Q, d.induct(q))


@shapes
@presets("paper", 0.01)
def test_c_rlsvi(shape, preset, scale):
    d = Data(**shape, visits=3000)
    agent, H, L = d.agent("c-rlsvi", preset=preset, scale=scale), d.H, growing_log(d)
    p, z, log = agent.params, noise(agent), np.log(2 * H * d.S * d.A * d.k)

    def q(h, V):
        if preset == "paper":
            m, alpha = d.n[h] + 1, 4 * H**3 * d.S * log * np.log(40 * d.k**4 / 0.05)
            sd = np.sqrt(d.S * H**3 * log / 2 / m)
        else:
            m, alpha, sd = d.n1[h], p["burn_in"] * L[h], p["width"] * np.sqrt((H - h) * L[h] / d.n1[h])
        return np.where(d.n[h] <= scale**2 * alpha, H - h, (d.r_sum[h] + d.counts[h] @ V) / m + scale * sd * z[h])

    close(agent.Q, d.induct(q))


@shapes
@presets("paper", 0.02)
def test_narl_ucbvi(shape, preset, scale):
    d = Data(**shape, visits=3000)
    agent, H, L = d.agent("narl-ucbvi", preset=preset, scale=scale), d.H, growing_log(d)
    p, v = agent.params, np.arange(H, 0, -1)[:, None, None]
    if preset == "paper":
        M = np.ceil(np.log(d.S * d.A * H * d.K / 0.05) / -stats.norm.logcdf(1))
        sigma, cap = H * np.sqrt(np.log(d.S * d.A * d.n1 / 0.05) / d.n1), np.full(d.n.shape, H)
    else:
        M, sigma, cap = p["samples"], p["width"] * np.sqrt(v * L / d.n1) + p["burn_in"] * v / d.n1, v
    for _ in range(3):
        w = np.where(d.n > 0, scale * sigma * stats.norm.ppf(stats.norm.cdf(noise(agent)) ** (1 / M)), np.inf)
        Q = d.induct(lambda h, V, w=w, cap=cap: np.minimum(cap[h], d.r[h] + d.P[h] @ V + w[h]))
        np.testing.assert_allclose(agent.Q, Q, atol=0.003 * min(scale * sigma.max(), 1))
        cap = Q if preset == "paper" else cap
        agent.plan()


@pytest.mark.parametrize("M", [1, 2, 4, 30, 500, 10**4])
def test_narl_ucbvi_draws_the_largest_of_M_normals(M):
    A, params = 4000, {"samples": M, "width": 0.0, "burn_in": 0.1}
    agent, draws = rl.make_agent("narl-ucbvi", rl.Problem(1, A, 1, 1), 10, 0, **params), []
    for a in range(A):
        agent.observe(0, 0, a, 0.0, 0)
    for _ in range(5):
        agent.plan()
        draws.append(10 * agent.Q.ravel())
        assert np.abs(stats.norm.cdf(draws[-1]) ** M - stats.norm.cdf(noise(agent).ravel())).max() < 5e-4
    assert stats.kstest(np.ravel(draws), lambda x: stats.norm.cdf(x) ** M).pvalue > 1e-3


@pytest.mark.slow
@shapes
@presets("theory", 0.0005)
def test_mvp(shape, preset, scale):
    d = Data(**shape, visits=3000)
    agent, H, seen = d.agent("mvp", preset=preset, scale=scale), d.H, {}
    for h, s, a, r, y in d.steps:
        seen.setdefault((0 if d.pool else h, s, a), []).append((r, y))

    def entry(h, s, a, V):
        cap = H if preset == "theory" else H - h
        if not (samples := seen.get((0 if d.pool else h, s, a))):
            return cap
        last = 2 ** int(np.log2(len(samples)))
        r, y = np.array(samples[last // 2 if preset == "theory" else 0 : last]).T
        m, values = len(r), V[y.astype(int)]
        if preset == "theory":
            L = np.log(200 * d.S * d.A * H**2 * d.K**2 / 0.05)
            b = 460 / 9 * np.sqrt(values.var() * L / m) + np.sqrt(8 * r.var() * L / m) + 544 / 9 * H * L / m
        else:
            L, p = np.log(1 + 2 ** int(np.log2(d.n[h, s].sum())) / m), agent.params
            b = p["width"] * (values.std() + r.std()) * np.sqrt(L / m) + p["burn_in"] * (H - h) * L / m
        return min(cap, r.mean() + values.mean() + scale * b)

    close(agent.Q, d.induct(lambda h, V: [[entry(h, s, a, V) for a in range(d.A)] for s in range(d.S)]))


def test_mvp_returns_to_a_neglected_action():
    agent = rl.make_agent("mvp", rl.Problem(1, 2, 1, 1), 10, 0, width=0.0, burn_in=0.1)
    agent.observe(0, 0, 0, 0.0, 0)
    for _ in range(300):  # 0.1 ln(1 + N) passes 0.5 + 0.1 ln(2) / N at N = 256
        if agent.plan().item() == 0:
            return
        agent.observe(0, 0, 1, 0.5, 0)
    pytest.fail("its bonus did not grow")


def best_in_ball(p, V, radius):
    """Figure 2 of Jaksch et al."""
    p, order = p.copy(), list(np.argsort(V))
    p[order[-1]] = min(1, p[order[-1]] + radius / 2)
    for y in order[:-1]:
        p[y] = max(0, min(p[y], 1 - (p.sum() - p[y])))
    return p @ V


def test_the_transcribed_inner_maximum_solves_its_linear_program():
    rng = np.random.default_rng(0)
    for radius in (0.1, 0.9, 3):
        p, V, ones = rng.dirichlet(np.ones(5)), rng.random(5), np.ones(5)
        bounds = [(0, None)] * 5 + [(0, each) for each in p]
        moved = optimize.linprog(np.r_[-V, V], [np.ones(10)], [radius], [np.r_[ones, -ones]], [0], bounds)
        close(best_in_ball(p, V, radius), p @ V - moved.fun)


@pytest.mark.slow
@shapes
@presets("paper", 0.02)
def test_ucrl2(shape, preset, scale):
    d = Data(**shape, visits=3000)
    agent, P = d.agent("ucrl2", preset=preset, scale=scale), np.where(d.n[..., None] > 0, d.P, 1 / d.S)
    if preset == "paper":
        L = np.log(2 * d.S * d.A * (d.k + 1) / 0.05)
        b, radius = np.sqrt(4 * L / d.n1), np.sqrt(4 * d.S * L / d.n1)
    else:
        b, radius = (agent.params[name] * np.sqrt(growing_log(d) / d.n1) for name in ("width", "radius"))

    def q(h, V):
        inner = [best_in_ball(P[h, s, a], V, scale * radius[h, s, a]) for s, a in np.ndindex(d.S, d.A)]
        Q = d.r[h] + scale * b[h] + np.reshape(inner, (d.S, d.A))
        return Q if preset == "paper" else np.where(d.n[h] > 0, np.minimum(Q, d.H - h), d.H - h)

    close(agent.Q, d.induct(q))


def test_ucrl2_on_river_swim_is_near_a_plain_implementation():
    regret = np.mean([rl.run("RiverSwim-v0", "ucrl2", 500, seed, {"preset": "paper"}).regret[-1] for seed in range(10)])
    assert regret == pytest.approx(1030, rel=0.1)


@pytest.mark.slow
@shapes
@presets("paper", 0.05)
def test_k_learning(shape, preset, scale):
    d = Data(**shape, visits=3000)
    agent = d.agent("k-learning", preset=preset, scale=scale, **({"sigma": 0.7} if preset == "paper" else {}))
    p, V, g = agent.params, np.zeros(d.S), np.sqrt(d.S * d.A * (1 + np.log(d.k)) / (4 * d.k * np.log(d.A)))
    for h in reversed(range(d.H)):
        v = d.H - h
        if preset == "paper":
            tau, cap = g * np.sqrt(0.49 + d.H**2), np.inf
            Q = (d.r_sum[h] + (d.counts[h] + 1 / d.S) @ V) / (d.n[h] + 1)
            Q += scale * (0.49 + (v - 1) ** 2) / (2 * tau * d.n1[h])
        else:
            tau, cap = p["temperature"] * g, v
            Q = (d.r_sum[h] + d.counts[h] @ V + p["burn_in"] * v) / (d.n[h] + p["burn_in"])
            Q = np.minimum(v, Q + scale * p["width"] * np.sqrt(v) / (g * d.n1[h]))
        V = np.minimum(cap, scale * tau * special.logsumexp(Q / (scale * tau), 1))
        close(agent.Q[h], Q)
        close(d.policy[h], special.softmax(Q / (scale * tau), 1))


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize(
    ("S", "preset", "params"),
    [
        *((2, "paper", params) for params in ({"delta": 0.9, "scale": 0.1}, {"delta": 0.9})),
        *((S, "tuned", params) for S, params in ((2, {}), (2, {"scale": 0.7}), (10, {}))),
    ],
    ids=str,
)
def test_sos_ops_rl(pool, S, preset, params):
    d, rng, runs = Data(H=2, S=S, A=3, pool=pool, visits=150), np.random.default_rng(1), 1000
    agent = d.agent("sos-ops-rl", preset=preset, **params)
    p, T, ones = agent.params, d.K * d.H, np.ones(d.n.shape)
    if preset == "paper":
        psi, kappa = int(np.ceil(d.S * np.log(d.S * d.A / p["delta"]))), np.log(T / p["delta"]) * ones
        ell, eta = np.log(4 * d.S) * ones, np.sqrt(T * d.S / d.A) + 12 * kappa * d.S**4
    else:
        psi, L = p["samples"], growing_log(d)
        kappa = ell = p["width"] ** 2 * L
        eta = p["burn_in"] * (L + np.sqrt(d.n.sum(-1, keepdims=True) / d.A))
    kappa, ell, eta = (p["scale"] ** 2 * each[..., None] for each in (kappa, ell, eta))

    def rows(counts):
        size, n, P = counts.shape[-1], d.n1[..., None], counts / d.n1[..., None]
        omega = kappa if preset == "paper" else kappa / size
        gammas = rng.gamma((counts + omega) / kappa, size=(runs, psi, *counts.shape))
        kept = P - np.minimum(P, np.sqrt(3 * P * ell / n) + 3 * ell / n)
        simple = kept + (1 - kept.sum(-1, keepdims=True)) * np.eye(size)[rng.integers(size, size=gammas.shape[:-1])]
        return np.where(d.n[..., None] >= eta, gammas / gammas.sum(-1, keepdims=True), simple)

    P, r = rows(d.counts), rows(np.stack([d.n - d.r_sum, d.r_sum], -1))[..., 1].max(1)
    (ours, theirs), V = np.zeros((2, runs, *d.n.shape)), np.zeros((runs, d.S))
    for h in reversed(range(d.H)):
        t = 0 if pool else h
        Q = r[:, t] + np.einsum("kjsay,ky->kjsa", P[:, :, t], V).max(1)
        theirs[:, h] = np.where((d.n[h] == 0) & (preset == "tuned"), d.H - h, Q)
        V = theirs[:, h].max(-1)
    for Q in ours:
        agent.is_stale = True
        agent.plan()
        Q[:] = agent.Q
    columns = np.c_[np.eye(d.n.size), rng.normal(size=(d.n.size, 10))]
    ours, theirs = ((each.reshape(runs, -1) @ columns).round(8) for each in (ours, theirs))
    assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-3 / columns.shape[1]


def test_tuned_sos_ops_rl_draws_anew_when_a_count_has_grown_by_a_hundredth():
    agent, values = rl.make_agent("sos-ops-rl", rl.Problem(1, 1, 1, 1), 10, 0), []
    for visits in (450, 4, 1):
        for _ in range(visits):
            agent.observe(0, 0, 0, 0.5, 0)
        agent.plan()
        values.append(agent.Q.item())
    assert values[0] == values[1] != values[2]


@pytest.mark.parametrize("name", ["mvp", "ucrl2", "k-learning", "sos-ops-rl"])
def test_dense_tables_that_would_not_fit_are_refused(name):
    with pytest.raises(rl.RegretlabError, match="do not fit"):
        rl.make_agent(name, rl.Problem(20_000, 2, 2, 1), 10, 0)


@pytest.mark.parametrize("name", ["mvp", "ucrl2", "k-learning", "sos-ops-rl"])
def test_a_subclass_that_adds_a_prior_to_the_counts_is_heard(name):
    """The built-in classes sum only over the states that they have seen."""

    def setup(self, problem, p):
        parent.setup(self, problem, p)
        self.counts[..., 19] += 5

    parent, values = agent_class(name), []
    for cls in (parent, type("WithPrior", (parent,), {"setup": setup})):
        agent = rl.make_agent(cls, rl.Problem(20, 1, 2, 10), 10, 0, scale=1e-3)
        for step in [(0, 0, 0, 0.0, 1), (1, 1, 0, 0.0, 1), (1, 19, 0, 1.0, 1)] * 64:
            agent.observe(*step)
        agent.plan()
        values.append(agent.Q[0, 0, 0])
    assert values[1] - values[0] > 0.03
