import json

import numpy as np
import pandas as pd
import pytest
from kit import command
from reference import SHAPES, Data, noise

import regretlab as rl
from regretlab._plots.statistics import is_stuck
from regretlab._reproduce.league import score, solves_deep_sea
from regretlab._tuning import searchable


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_formula(shape):
    d = Data(**shape, visits=2000)
    agent, V, M = d.agent("recommended", width=0.7, burn_in=0.2, scale=0.9), np.zeros(d.S), np.zeros(d.S)
    for h in reversed(range(d.H)):
        n, P = d.n1[h], d.P[h]
        N = np.maximum(d.n[h].sum(1, keepdims=True), n)
        x = np.log(1 + N / n)
        u = 1 - np.exp(-np.max([0.49 * x, np.log(N / (d.A * n)), np.log(d.k / n) - 5], axis=0) / n)
        m, s2 = d.r[h] + P @ M, d.r_var[h] + d.variance(h, M)
        above = np.maximum(np.minimum(V.max(), V.mean() + x * V.std() / 5) - P @ M, 0)
        D = 1 - d.r[h] + np.minimum(1, 0.2 * np.maximum(x, np.log(d.k / n))) * above
        slopes, levels = u * (D - np.minimum(s2 / D, m)), 2 * u * s2
        doubt = np.vectorize(lambda b, c: np.roots([1, -b, -c]).max())(slopes, levels)
        Q = m + np.hypot(0.9 * doubt, P @ (V - M))
        Q = np.where(d.n[h] > 0, np.minimum(Q, 1 + V.max()), d.H - h)
        np.testing.assert_allclose(agent.Q[h], Q, atol=1e-5)
        V, M = Q.max(1), m.max(1)


def corridor(sure, chance):
    """Twelve steps with no choice, then a sure reward or a chance of 1."""

    def outcomes(s, a):
        if s < 12:
            return [(1, s + 1, 0)]
        return [(1, s, sure, True)] if a == 0 else [(chance, s, 1, True), (1 - chance, s, 0, True)]

    return rl.MDP.from_function(0, 2, outcomes, 13)


def test_a_few_equal_rewards_are_not_trusted():
    mdp = corridor(0.1, 0.2)

    def worst(preset):
        runs = (rl.run(mdp, "recommended", 5000, seed, {"preset": preset}) for seed in range(20))
        return max(run.regret[-1] for run in runs)

    assert worst("tuned") < 100 and worst("narrow") > 400  # staying on the sure reward costs 500


def test_the_width_reaches_the_rate_of_lai_and_robbins():
    """An arm with the mean 0.3, beside one of 0.5, is played n times, where n kl(0.3, 0.5) is about ln(k / 2n)."""
    agent, episodes = rl.make_agent("recommended", rl.Problem(1, 2, 1, 10**5), 10**5), 20_000
    pulls, pattern = [0, 0], ([1, 0], [1, 0, 0, 1, 0, 0, 1, 0, 0, 0])
    for _ in range(episodes):
        arm = int(agent.plan().ravel()[0])
        agent.observe(0, 0, arm, pattern[arm][pulls[arm] % len(pattern[arm])], 0)
        pulls[arm] += 1
    kl = 0.3 * np.log(0.3 / 0.5) + 0.7 * np.log(0.7 / 0.5)
    assert pulls[1] * kl == pytest.approx(np.log(episodes / (2 * pulls[1])), rel=0.2)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_narrow_formula(shape):
    d = Data(**shape, visits=2000)
    agent = d.agent("recommended", preset="narrow", width=0.9, burn_in=1.5)
    z, average = np.broadcast_to(noise(agent), d.n.shape), (sum(step[3] for step in d.steps) + 1) / (len(d.steps) + 2)
    twice = ((d.n[0] if d.pool else d.n) >= 2).sum()

    def posterior(n, mean, variance, kappa, mean0, variance0):
        """A Dirichlet process's mean has the variance of its base measure, over its weight plus 1."""
        first = (n * mean + kappa * mean0) / (n + kappa)
        second = (n * (variance + mean**2) + kappa * (variance0 + mean0**2)) / (n + kappa)
        return first, (second - first**2) / (n + kappa + 1)

    def q(h, V):
        r, r_error = posterior(d.n[h], d.r[h], d.r_var[h], 1.5, max(average, 0.5), 0.25)
        kappa = 1.5 if d.S > 1 else 1.5 / (1 + twice)
        PV, PV_error = posterior(d.n[h], d.P[h] @ V, d.variance(h, V), kappa, V.mean() + V.std(), V.var())
        return r + PV + 0.9 * np.sqrt(np.maximum(r_error + PV_error, 0)) * z[h]

    np.testing.assert_allclose(agent.Q, d.induct(q, lambda h, V: np.clip(V, 0, d.H - h)), atol=1e-6)


def test_each_algorithm_is_tuned_in_its_own_space():
    for preset, (low, high) in {"tuned": (0.04, 0.3), "narrow": (0.05, 8.0)}.items():
        axes = searchable("recommended", None, {"preset": preset})[1].axes
        assert axes["burn_in"] == (low, high)


def test_the_league_measures():
    runs = pd.DataFrame({"env": list("aaabbb"), "seed": [0, 1, 2] * 2, "episode": 9, "regret": [1, 3, 2, 50, 50, 50]})
    assert list(score(runs).filter(like="geometric_mean").iloc[0]) == pytest.approx([10, 50**0.5, 150**0.5])
    episodes = np.arange(1, 1001)
    assert is_stuck(episodes, 0.1 * episodes, uniform=1) and is_stuck(episodes, 30 + 0.1 * episodes, uniform=1)
    burst, recovered = 20 * np.log(episodes) + np.clip(episodes - 600, 0, 150), 0.1 * np.minimum(episodes, 850)
    assert not any(is_stuck(episodes, each, uniform=1) for each in (10 * np.sqrt(episodes), burst, recovered))
    assert solves_deep_sea("recommended", 12, 2000) and not solves_deep_sea("uniform", 12, 2000)


@pytest.mark.slow
def test_a_user_enters_the_league_with_one_flag(here):
    (here / "entrant.py").write_text("from regretlab.agents._thompson import OTSMDP\nclass Entrant(OTSMDP): pass")
    options = "--quick", "--seeds", 2, "--out", "o", "--agent", "entrant.py:Entrant", "--jobs", 1, "--json"
    tables = json.loads(command("reproduce", "league", *options).stdout)["tables"]
    ranking = [row["Agent"] for row in tables["league"]]
    assert "Entrant" in ranking and ranking[-1] == "uniform" and len(tables["deep-sea"]) == 5
    assert rl.load_results("o").groupby("env").mdp.nunique()["random"] == 2
