"""Several posterior samples for each pair, with an optimistic prior (Tiapkin et al. 2022)."""

from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where
from regretlab.agents.psrl import evidence


class OPSRL(Planner):
    """OPSRL: the best of a few posterior samples for each pair (Tiapkin et al. 2022).

        Q_h = max_j (r_j + p_j.V_{h+1})   over `samples` draws, renewed in every episode
        p_j ~ Dirichlet(w counts, and burn_in on an absorbing state that pays 1 per step)
        r_j ~ Beta(1 + w sum, 1 + w (n - sum))

    paper: w = 1, burn_in = 1 and 8 samples, as in the authors' code, with pooled counts. The constants
        behind its O~(sqrt(H^3 S A K)) regret are not in that code, so there is no "theory".
    tuned, narrow: w = 1 / width^2, and burn_in is searched. `scale` divides w by its square.

    Departures: a reward r counts as r of a success, where that code tosses a coin with bias r. Q never exceeds the
        steps left, so the code's cap of V at H is never reached.
    Checked against: the authors' code.
    Paper: Tiapkin et al., "Optimistic Posterior Sampling for Reinforcement Learning with Few Samples and Tight
        Guarantees", NeurIPS 2022. https://arxiv.org/abs/2209.14414
    """

    name = "opsrl"
    presets = {
        "paper": {"samples": 8},
        "tuned": {"samples": 8, "width": 0.847, "burn_in": 0.577},
        "narrow": {"samples": 8, "width": 0.6, "burn_in": 0.5},
    }
    space = {"width": (0.4, 1.5), "burn_in": (0.01, 0.8)}
    limits = {"burn_in": (1e-6, 1e6), "samples": range(1, 2**31), "quantile": (0, 1)}
    claims = ("greedy",)
    paper_pools = True

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"samples": p["samples"], "evidence": evidence(p), "pseudo_count": p.get("burn_in", 1.0)}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return x.sampled_Q


class BayesUCBVI(OPSRL):
    """Bayes-UCBVI: an upper quantile of each pair's posterior value (Tiapkin et al. 2022).

        Q_h = the `quantile` of r_j + p_j.V_{h+1} over `samples` draws from the posteriors of `opsrl`

    paper: the 0.85 quantile of 64 draws, w = 1 and burn_in = 1. There is no "theory", as for `opsrl`.
    tuned: w and burn_in as for `opsrl`. The paper's level tends to 1, which no fixed number of draws can follow.
        So the quantile's distance above m = r_hat + P_hat.V is stretched by sqrt(L), as in a normal tail. The
        paper's pseudo-count grows with the level too, which adds burn_in L (v - m) / (w n). Q is at most v, the
        steps left. L = ln(1 + (N + 1) / max(n, 1)), with N visits to the state.
    narrow: w and burn_in as for `opsrl`, and the quantile as it is.

    Departures: the paper knows the rewards; we sample them. The draws only stand in for an exact quantile, so a pair's
        are renewed when its counts change, not in every episode. The quantile is an order statistic, with no
        interpolation.
    Checked against: nothing beyond the posteriors, which are those of `opsrl`.
    Unverified: the quantile 0.85 and the 64 draws.
    Paper: Tiapkin et al., "From Dirichlet to Rubin: Optimistic Exploration in RL without Bonuses", ICML 2022.
        https://arxiv.org/abs/2205.07704
    """

    name = "bayes-ucbvi"
    presets = {
        "paper": {"samples": 64, "quantile": 0.85},
        "tuned": {"samples": 64, "quantile": 0.85, "width": 1.26, "burn_in": 0.327},
        "narrow": {"samples": 64, "quantile": 0.85, "width": 1.2, "burn_in": 0.25},
    }
    # With less of either, about 1% of runs get stuck: too few for the early stages of a search to see.
    space = {"width": (1.0, 2.5), "burn_in": (0.25, 1.5)}
    per_pair = ("stretch",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return OPSRL.constants(problem, p) | {"quantile": p["quantile"], "fresh_samples": False}

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        return sqrt(log(1 + (x.state_n + 1) * x.inv_n))

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        mean, v = x.r_hat + x.next_value, x.steps_left
        prior = c.pseudo_count / c.evidence * own.stretch * own.stretch * x.inv_n * (v - mean)
        return where(x.n > 0, min(mean + own.stretch * max(x.sampled_Q - mean, 0) + prior, v), v)
