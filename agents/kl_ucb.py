"""kl-UCB (Garivier, Cappé 2011)."""

from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, anywhere, exp, log, sqrt, where


class KLUCB(Planner):
    """kl-UCB: upper confidence bounds from the Bernoulli divergence kl (Garivier, Cappé 2011).

    After one pull of each arm, an arm's index in round t is the largest q with

        n kl(r_hat, q) <= ln t + c ln ln t

    theory: c = 3. For Bernoulli arms it is asymptotically optimal.
    tuned, narrow: c = 0, and the right side is multiplied by `width` squared.

    Departures: ln ln t counts as 0 while it is negative.
    Checked against: another implementation, not the paper.
    Paper: Garivier, Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond", COLT 2011.
        https://arxiv.org/abs/1102.2490
    """

    name, bandit_rival = "kl-ucb", "ucbvi-bernstein"
    presets = {"theory": {"c": 3.0}, "tuned": {"c": 0.0, "width": 0.708}, "narrow": {"c": 0.0, "width": 0.622}}
    space = {"width": (0.2, 2.0)}
    limits = {"c": (0, 1e30)}
    claims = ("greedy",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"width": p["scale"] * p.get("width", 1.0)}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        log_t = log(x.episode)
        level = c.width * c.width * (log_t + c.c * log(max(log_t, 1.0)))
        p = max(min(x.r_hat, 1 - 1e-12), 1e-300)
        return where(x.n > 0, _kl_inverse(p, max(level * x.inv_n, 1e-14)), inf)


def _kl_inverse(p: Any, budget: Any) -> Any:
    """Newton's method in u = -ln(1 - q). There kl is convex, so from above it descends straight to the root."""
    target = budget - p * log(p) - (1 - p) * log(1 - p)
    start = p + budget + sqrt(budget * (budget + 2 * p))  # from kl >= (q - p)^2 / (2 q)
    u = min(target / (1 - p), where(start < 1, -log(max(1 - start, 1e-300)), inf))
    for _ in range(50):
        q = max(1 - exp(-u), 1e-300)
        step = max(((1 - p) * u - p * log(q) - target) / max(1 - p / q, 1e-300), 0)
        u -= min(step, 0.5 * u)
        if not anywhere(step * (1 - q) > 1e-9):
            break
    return max(1 - exp(-u), p)
