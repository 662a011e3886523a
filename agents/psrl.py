"""Posterior sampling (Osband, Russo, Van Roy 2013)."""

from typing import Any

from regretlab.agents import Planner, Problem


class PSRL(Planner):
    """PSRL: draw one MDP from the posterior, and play its optimal policy (Osband, Russo, Van Roy 2013).

        row ~ Dirichlet(1 / S + w counts),   mean reward ~ Beta(burn_in + w sum, 1 + w (n - sum))

    theory: w = 1 and burn_in = 1, with pooled counts. For MDPs drawn from this prior, with Bernoulli
        rewards, the expected regret is O~(H S sqrt(A K H)).
    tuned, narrow: w = 1 / width^2, and burn_in is searched. `scale` divides w by its square. It needs no
        logarithm, since every episode draws anew.

    Departures: the paper's experiments use a normal-gamma prior on rewards. A reward r counts as r of a success. The
        prior's part of a row is shared out by breaking a stick, so that the cost does not grow with S^2. The last 1e-9
        of the row is dropped, so it is within that total variation of an exact draw.
    Checked against: the paper, and its figure for RiverSwim.
    Paper: Osband, Russo, Van Roy, "(More) Efficient Reinforcement Learning via Posterior Sampling", NeurIPS 2013.
        https://arxiv.org/abs/1306.0940
    """

    name = "psrl"
    presets = {"theory": {}, "tuned": {"width": 0.92, "burn_in": 1.75}, "narrow": {"width": 0.85, "burn_in": 2.0}}
    space = {"width": (0.6, 1.8), "burn_in": (0.4, 10.0)}
    limits = {"burn_in": (1e-6, 1e6)}
    claims = ("greedy",)
    paper_pools = True

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"evidence": evidence(p), "burn_in": p.get("burn_in", 1.0)}

    @staticmethod
    def posterior(x: Any, own: Any, c: Any) -> Any:
        successes = max(min(x.r_sum, x.n), 0)  # Gaussian rewards can leave [0, 1]
        return c.burn_in + c.evidence * successes, 1 + c.evidence * (x.n - successes)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return x.sampled_r + x.sampled_next_value


def evidence(p: dict[str, Any]) -> float:
    """The weight w of one observation. A posterior's spread grows with scale and width as 1 / sqrt(w)."""
    return min(max(p["scale"] * p.get("width", 1.0), 1e-4), 1e4) ** -2
