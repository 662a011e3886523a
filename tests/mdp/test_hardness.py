import json

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import cli, command, random_mdp

import regretlab as rl


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 4), st.integers(2, 3), st.booleans())
def test_every_measure_against_its_definition(seed, H, S, A, stationary):
    drawn = random_mdp(seed, H, S, A, stationary, density=seed % 3 * 0.45)
    mdp = rl.MDP(drawn.P, drawn.mu * (drawn.mu > 0.5), rewards="bernoulli")
    P, mu, V, Q = mdp.P, mdp.mu, rl.solve(mdp).V, rl.solve(mdp).Q
    reachable = rl.occupancy(mdp, np.full(mdp.shape, 1 / A)) > 0

    def most(h, s):
        return h < H and max((mu[h, s, a] > 0) + most(h + 1, y) for a, y in np.argwhere(P[h, s]).tolist()) + 0

    for found, mask in ((rl.analyze(mdp), np.ones(mdp.shape, bool)), (rl.analyze(mdp).reachable, reachable)):
        gaps, variance, alpha = np.full((3, H, S, A), np.nan)
        for h, s, a in np.argwhere(mask):
            p = P[h, s, a]
            gaps[h, s, a] = round(V[h, s] - Q[h, s, a], 13)
            variance[h, s, a] = mu[h, s, a] * (1 - mu[h, s, a]) + p @ V[h + 1] ** 2 - (p @ V[h + 1]) ** 2
            best = [b for b in range(A) if V[h, s] - Q[h, s, b] < 1e-13]
            alpha[h, s, a] = min(max(0, *((p - P[h, s, b])[p > 0] / p[p > 0])) for b in best)
        for ours, theirs in ((found.gaps, gaps), (found.variance, variance), (found.transition_suboptimality, alpha)):
            np.testing.assert_allclose(ours, theirs, atol=1e-11)
        z_opt = (gaps == 0).any(0)
        z_sub = mask.any(0) & ~z_opt
        assert (found.z_opt == z_opt).all() and (found.z_sub == z_sub).all()
        assert found.gap_min == pytest.approx(min(gaps[gaps > 0], default=np.inf))
        assert found.inverse_gap_sum == pytest.approx(sum(1 / gaps[gaps > 0]))
        assert found.inverse_gap_sum_sub == pytest.approx(sum(1 / np.nanmin(gaps[:, z_sub], 0)))
        assert found.reward_bound == most(0, 0)
        expected = min(np.nanmax(variance), most(0, 0) ** 2 * np.log(7 * H) / H)
        assert found.effective_horizon(7) == pytest.approx(expected, abs=1e-11)
        steps = range(H if found.scope == "all" else H - 1)
        assert found.is_contextual_bandit == all(np.ptp(P[h][mask[h]], axis=0).max() < 1e-13 for h in steps)


def test_the_gap_instance_differs_between_the_scopes():
    found = rl.analyze(gym.make("GapLowerBound-v0").unwrapped.mdp)
    assert (found.gap_min, found.reachable.gap_min) == pytest.approx((0.0125, 0.05))
    assert (found.scope, found.reachable.scope) == ("all", "reachable")


def test_variance_and_bound_of_each_kind_of_reward():
    def measures(**options):
        found = rl.analyze(rl.MDP.from_outcomes(0, 0, 0, [0.5, 0.5], [0.2, 0.6], horizon=3, **options))
        return found.variance_max, found.reward_bound

    assert measures() == pytest.approx((0.04, 1.8))
    assert measures(rewards="bernoulli") == pytest.approx((0.24, 3))
    assert measures(rewards="two-point", spread=0.1) == pytest.approx((0.05, 2.1))
    assert measures(rewards="gaussian", spread=2) == pytest.approx((4.04, np.inf))


def test_a_large_sparse_mdp_is_never_made_dense():
    S = 30_000
    s, a = np.indices((S, 2))
    mdp = rl.MDP.from_outcomes(s, a, (s + a) % S, 1.0, mu=1.0 * (s == 3), horizon=6)
    assert rl.solve(mdp).value == 3 and rl.analyze(mdp).reachable.summary()["triples"] == 42
    assert np.diff(rl.run(mdp, "ucbvi", 200).regret)[-1] < 3
    with pytest.raises(rl.RegretlabError, match="dense P"):
        _ = mdp.P


@pytest.mark.slow
def test_inspect(here):
    rl.save_mdp(rl.MDP(np.ones((1, 2, 1)), [[0.2, 0.7]], 2, action_names=["$a", r"$\bad$"]), "$x$.json")
    found = json.loads(command("inspect", "$x$.json", "--horizon", 4, "--json", "--figure", "f.png").stdout)
    assert found["value"] == pytest.approx(2.8) and found["hardness"]["reachable"]["gap_min"] == pytest.approx(0.5)
    assert (here / "f.png").exists()
    assert "Optimal value: 0.99" in command("inspect", "DeepSea-v0", "--arg", "size=4").stdout
    for wrong, message in (("DeepSee-v0", "Did you mean 'DeepSea-v0'"), ("none.csv", "No such file")):
        done = cli("inspect", wrong, check=False)
        assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_a_misspelt_scope_is_refused():
    with pytest.raises(rl.RegretlabError, match="Did you mean 'reachable'"):
        rl.Hardness(random_mdp(0, 2, 2, 2), "reached")
