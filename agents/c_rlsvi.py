"""Clipped randomised least-squares value iteration (Agrawal, Chen, Jiang 2021)."""

import math
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class CRLSVI(Planner):
    """C-RLSVI: RLSVI, except that a pair with few visits is worth the most it could be (Agrawal, Chen, Jiang 2021).

        Q_h = r_hat + P_hat.V_{h+1} + sd z   if n > alpha,   and otherwise v, the steps left

    z is standard normal, and drawn anew for each (h, s, a) and episode.

    paper: in episode k, beta = S H^3 ln(2 H S A k) / 2, sd = sqrt(beta / (n + 1)), alpha = 8 beta ln(40 k^4 / delta).
        r_hat and P_hat are divided by n + 1, and counts are per step. The paper's regret is O~(H^2 S sqrt(A K H)).
        alpha is in the millions on small MDPs, and until then it plays at random.
    tuned: sd = width sqrt(v L / n) and alpha = burn_in L, with L = ln(1 + N / n) and N the visits to the state.

    `scale` multiplies sd, and its square multiplies alpha.

    Departures: "tuned" divides by n. The clipping already covers an unvisited pair, and narrow noise would not offset
        the pull of n + 1 towards 0.
    Checked against: Hu et al. 2023, who confirm that it clips.
    Unverified: all the rest of "paper". So there is no "theory".
    Paper: Agrawal, Chen, Jiang, "Improved Worst-Case Regret Bounds for Randomized Least-Squares Value Iteration", AAAI
        2021. https://arxiv.org/abs/2010.12163
    """

    name = "c-rlsvi"
    presets = {"paper": {"delta": 0.05}, "tuned": {"width": 0.245, "burn_in": 2.32}}
    space = {"width": (0.1, 0.7), "burn_in": (0.15, 5.0)}
    claims = ("greedy",)
    per_pair = ("root", "alpha")

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        (H, S, A), scale = problem.legal_shape, p["scale"]
        if p["preset"] != "paper":
            return {"root": scale * p["width"], "alpha": scale**2 * p["burn_in"]}
        return {"beta": scale**2 * S * H**3 / 2, "log": math.log(40 / p["delta"]), "A": A, "phantom_visit": True}

    @staticmethod
    def visit(x: Any, c: Any) -> Any:
        L = log(1 + x.state_n * x.inv_n)
        return c.root * sqrt(L * x.inv_n), c.alpha * L

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        return where(x.n > own.alpha, x.r_hat + x.next_value + sqrt(1.0 * v) * own.root * x.z, v)

    @staticmethod
    def visit_paper(x: Any, c: Any) -> Any:
        return x.inv_root_n, 0.0

    @staticmethod
    def backup_paper(x: Any, own: Any, c: Any) -> Any:
        beta = c.beta * log(2.0 * x.H * x.S * c.A * x.episode)
        alpha = 8 * beta * (c.log + 4 * log(1.0 * x.episode))
        return where(x.n > alpha, x.r_hat + x.next_value + sqrt(beta) * own.root * x.z, x.steps_left)
