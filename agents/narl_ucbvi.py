"""Noise-augmented value iteration (Pacchiano et al. 2021)."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from regretlab.agents import Planner, Problem, log, sqrt, where


class NARLUCBVI(Planner):
    """NARL-UCBVI: the largest of M Gaussian draws takes the place of UCBVI's bonus (Pacchiano et al. 2021).

        Q_h = min(cap, r_hat + P_hat.V_{h+1} + sigma max(z_1..z_M)),   and Q_h = cap for an unvisited pair

    The z are standard normal, and drawn anew for each (h, s, a) and episode.

    paper: sigma = H sqrt(ln(S A n / delta) / n). The cap is the previous episode's Q_h, which starts at H. Counts
        are pooled. M = ceil(ln(S A H K / delta) / -ln Phi(1)), so with probability 1 - delta every maximum exceeds 1.
    tuned: sigma = width sqrt(v L / n) + burn_in v / n, with L = ln(1 + N / n) and N the visits to the state.
        M is `samples`, and the cap is v, the steps left.

    Departures: the K in M is ours, since the cap would keep one low draw for ever. So is the term in 1 / n of "tuned".
        The maximum is not drawn from M normals but from one, as Phi^-1(Phi(z)^(1 / M)), by a polynomial. For M up to
        10^4 its distribution function is within 0.0005 of the exact one.
    Checked against: Hu et al. 2023, who confirm the Gaussian noise on rewards.
    Unverified: all the rest of "paper", including the orders of sigma and M. So there is no "theory".
    Paper: Pacchiano, Ball, Parker-Holder, Choromanski, Roberts, "Towards Tractable Optimism in Model-Based
        Reinforcement Learning", UAI 2021. https://arxiv.org/abs/2006.11911
    """

    name = "narl-ucbvi"
    presets = {"paper": {"delta": 0.05}, "tuned": {"width": 0.107, "burn_in": 1.18, "samples": 4}}
    limits = {"samples": range(1, 10**4 + 1)}
    space = {"width": (0.08, 0.6), "burn_in": (0.02, 1.5)}
    claims = ("greedy",)
    paper_pools = True
    per_pair = ("root",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        (H, S, A), scale = problem.legal_shape, p["scale"]
        if p["preset"] != "paper":
            return {"root": scale * p["width"], "linear": scale * p["burn_in"]} | _polynomial(p["samples"])
        M = math.ceil(math.log(S * A * H * problem.episodes / p["delta"]) / -math.log(NormalDist().cdf(1)))
        return {"root": scale * H, "log": math.log(S * A / p["delta"]), "first_Q": H} | _polynomial(M)

    @staticmethod
    def visit(x: Any, c: Any) -> Any:
        return c.root * sqrt((log(1 + x.state_n * x.inv_n)) * x.inv_n)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        sigma = sqrt(1.0 * v) * own.root + c.linear * v * x.inv_n
        return where(x.n > 0, min(x.r_hat + x.next_value + sigma * _largest(x.z, c), v), v)

    @staticmethod
    def visit_paper(x: Any, c: Any) -> Any:
        return c.root * sqrt((c.log - log(x.inv_n)) * x.inv_n)

    @staticmethod
    def backup_paper(x: Any, own: Any, c: Any) -> Any:
        return where(x.n > 0, min(x.r_hat + x.next_value + own.root * _largest(x.z, c), x.Q), x.Q)


def _polynomial(M: int) -> dict[str, float]:
    """The coefficients g0..g6 of a fit to z -> Phi^-1(Phi(z)^(1 / M)), closest where z is likeliest."""
    z = np.linspace(-6, 6, 49)
    exact = [-NormalDist().inv_cdf(-math.expm1(math.log(math.erfc(-each / math.sqrt(2)) / 2) / M)) for each in z]
    fit = np.polynomial.polynomial.polyfit(z, exact, 6, w=np.exp(-z * z / 6))
    return {f"g{j}": round(float(g), 9) for j, g in enumerate(fit)}  # the last bits differ between systems


def _largest(z: Any, c: Any) -> Any:
    """The largest of M standard normals, from one."""
    z = max(min(z, 6.0), -6.0)
    return c.g0 + z * (c.g1 + z * (c.g2 + z * (c.g3 + z * (c.g4 + z * (c.g5 + z * c.g6)))))
