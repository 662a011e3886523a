"""StrongEuler (Simchowitz, Jamieson 2019, appendix E)."""

import math
from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class StrongEuler(Planner):
    """StrongEuler: Bernstein bonuses that make every single backup optimistic (Simchowitz, Jamieson 2019).

    With upper values U, lower values W, d = sqrt(P_hat.(U - W)^2), and v steps left:

        b_rw   = min(1, sqrt(2 Var[R] L / n) + 8 L / (3 (n - 1)))
        b_prob = min(H, sqrt(2 Var(P_hat, U) L / n) + 8 H L / (3 (n - 1)) + d sqrt(2 L / n))
        b_str  = d sqrt(S L / n) + 8 S H L / (3 n)
        Q_h    = min(v, r_hat + P_hat.U + b_rw + b_prob + b_str)
        W_h    = max(0, r_hat + P_hat.W - b_rw - b_prob - b_str)    at the greedy action

    theory: L = 2 ln(10 M^2 n / delta), M = S A H, with pooled counts. The regret is logarithmic in K
        (Corollary 2.1).
    tuned: L = ln(1 + N / n), with N visits to the state, and v stands for H. The terms with a variance are
        multiplied by `width`, and the rest of b_rw and b_prob by `burn_in`. b_str has burn_in^2 L for L.
    narrow: L = 1 and S = 1. The square-root terms are multiplied by `width`, and the others by `burn_in`.

    Departures: equation (16) prints L under a square root, but the proof of Proposition F.9 needs it without;
        `log_term="printed"` gives the printed form. For n <= 1 the bonuses are undefined, so Q is v and W is 0. Where
        counts are per step, M = S A H^2.
    Checked against: the paper.
    Paper: Simchowitz, Jamieson, "Non-Asymptotic Gap-Dependent Regret Bounds for Tabular MDPs", NeurIPS 2019.
        https://arxiv.org/abs/1905.03814
    """

    name = "strong-euler"
    presets = {
        "theory": {"delta": 0.05, "log_term": "proof"},
        "tuned": {"width": 0.861, "burn_in": 0.0633},
        "narrow": {"width": 0.28, "burn_in": 0.08},
    }
    space = {"width": (0.5, 2.5), "burn_in": (0.025, 0.25)}
    limits = {"log_term": ("proof", "printed")}
    claims = ("optimism", "greedy", "clipped_bound", "strong_optimism", "clipped_bound_strong", "lower_values")
    paper_pools = True
    per_pair = ("root", "linear", "b_rw", "b_str_rest")
    carry = ("lower",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H, S, A = problem.legal_shape
        if p["preset"] not in ("theory", "narrow"):
            return {}
        if p["preset"] != "theory":
            return {"states": 1.0, "logarithmic": False, "log": 0.0, "printed": False}
        M = S * A * H * (1 if p["pool"] else H)
        L = {"logarithmic": True, "log": math.log(10 * M**2 / p["delta"]), "printed": p["log_term"] == "printed"}
        return L | {"states": float(S), "width": 1.0, "burn_in": 1.0}

    @staticmethod
    def visit(x: Any, c: Any) -> Any:
        """The parts of Algorithm 3 that do not depend on the values."""
        L = 2 * (c.log + math.log(x.n)) if c.logarithmic else 1.0  # (16)
        L = sqrt(L) if c.printed else L
        root, k = c.width * sqrt(L * x.inv_n), c.burn_in * 8 / 3 * L  # sqrt(L / n), and 8 L / 3
        linear = k / max(x.n - 1, 1.0)  # 8 L / (3 (n - 1))
        b_rw = min(1.0, sqrt(2 * x.r_variance) * root + linear)  # (17)
        return root, linear, b_rw, c.states * x.H * k * x.inv_n

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        """The rest of Algorithm 3, and lines 9 and 14 of Algorithm 1."""
        d = sqrt(x.next_spread)
        b_prob = min(x.H, (sqrt(x.next_variance) + d) * (sqrt(2) * own.root) + x.H * own.linear)  # (18)
        b_str = d * (sqrt(c.states) * own.root) + own.b_str_rest  # (19)
        b = where(x.n > 1, c.scale * (own.b_rw + b_prob + b_str), inf)
        return min(x.steps_left, x.r_hat + x.next_value + b), max(0, x.r_hat + x.next_lower - b)

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        L = log(1 + x.state_n * x.inv_n)
        root, k = sqrt(L * x.inv_n), c.burn_in * 8 / 3 * L
        linear = k / max(x.n - 1, 1.0)
        b_rw = min(1.0, c.width * sqrt(2 * x.r_variance) * root + linear)
        return root, linear, b_rw, c.burn_in * x.S * k * x.inv_n

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v, d = x.steps_left, c.burn_in * sqrt(x.next_spread)
        b_prob = min(v, (c.width * sqrt(x.next_variance) + d) * (sqrt(2) * own.root) + v * own.linear)
        b_str = d * (sqrt(x.S) * own.root) + v * own.b_str_rest
        b = where(x.n > 1, c.scale * (own.b_rw + b_prob + b_str), inf)
        return min(v, x.r_hat + x.next_value + b), max(0, x.r_hat + x.next_lower - b)
