"""EULER (Zanette, Brunskill 2019)."""

import math
from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class Euler(Planner):
    """EULER: Bernstein bonuses from upper and lower values (Zanette, Brunskill 2019).

    With upper values U, lower values W, d = sqrt(P_hat.(U - W)^2), and v steps left:

        b_r  = sqrt(2 L Var[R] / n) + 7 L / (3 (n - 1))
        b(V) = sqrt(2 L Var(P_hat, V) / n) + H L / (3 (n - 1)) + (4 H L / 3 + H sqrt(2 L)) / n + d sqrt(2 L / n)
        Q_h  = min(v, r_hat + b_r + P_hat.U + b(U))
        W_h  = max(0, r_hat - b_r + P_hat.W - b(W))    at the greedy action

    theory: L = ln(28 S A K H / delta), with pooled counts. The regret is O~(sqrt(Var* S A K H)).
    tuned: L = ln(1 + N / n), with N visits to the state, and v stands for H. The terms with a variance are
        multiplied by `width`, and the others by `burn_in`.
    narrow: L = 1. The terms in 1 / sqrt(n) are multiplied by `width`, and the others by `burn_in`.

    Departures: for n <= 1, Q is v and W is 0.
    Checked against: another implementation, for the bonuses and L. Its terms in L / n are twice these, and it has
        Var(P_hat, U) in the lower value too.
    Unverified: which of the two has the paper's terms in L / n.
    Paper: Zanette, Brunskill, "Tighter Problem-Dependent Regret Bounds in Reinforcement Learning without Domain
        Knowledge using Value Function Bounds", ICML 2019. https://arxiv.org/abs/1901.00210
    """

    name = "euler"
    presets = {
        "theory": {"delta": 0.05},
        "tuned": {"width": 0.718, "burn_in": 0.0865},
        "narrow": {"width": 0.28, "burn_in": 0.08},
    }
    space = {"width": (0.5, 2.5), "burn_in": (0.025, 0.25)}
    claims = ("optimism", "greedy", "clipped_bound", "lower_values")
    paper_pools = True
    per_pair = ("root", "rest", "rest_per_step")
    carry = ("lower",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H, S, A = problem.legal_shape
        if p["preset"] not in ("theory", "narrow"):
            return {"root": p["scale"] * p["width"], "linear": p["scale"] * p["burn_in"]}
        L = math.log(28 * S * A * problem.episodes * H / p["delta"]) if p["preset"] == "theory" else 1.0
        linear = p["scale"] * p.get("burn_in", 1.0)
        return {
            "root": p["scale"] * p.get("width", 1.0) * math.sqrt(2 * L),
            "per_n": linear * (4 * H * L / 3 + H * math.sqrt(2 * L)),
            "per_n_less_1": linear * (7 + H) * L / 3,
        }

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        root = c.root * x.inv_root_n  # sqrt(2 L / n)
        shared = root * (sqrt(x.r_variance) + sqrt(x.next_spread)) + c.per_n * x.inv_n
        shared = where(x.n > 1, shared + c.per_n_less_1 / max(x.n - 1, 1), inf)  # b_r + b, but for the term in Var
        upper = x.r_hat + x.next_value + shared + root * sqrt(x.next_variance)
        lower = x.r_hat + x.next_lower - shared - root * sqrt(x.next_lower_variance)
        return min(x.steps_left, upper), max(0, lower)

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        L, less_1 = log(1 + x.state_n * x.inv_n), 3 * max(x.n - 1, 1)
        return sqrt(2 * L * x.inv_n), 7 * L / less_1, L / less_1 + (4 * L / 3 + sqrt(2 * L)) * x.inv_n

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v, root = x.steps_left, c.root * own.root
        rest = own.rest + v * own.rest_per_step + sqrt(x.next_spread) * own.root
        shared = where(x.n > 1, root * sqrt(x.r_variance) + c.linear * rest, inf)
        upper = x.r_hat + x.next_value + shared + root * sqrt(x.next_variance)
        lower = x.r_hat + x.next_lower - shared - root * sqrt(x.next_lower_variance)
        return min(v, upper), max(0, lower)
