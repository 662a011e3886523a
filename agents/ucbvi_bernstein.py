"""Upper confidence value iteration with variances (Azar, Osband, Munos 2017)."""

import math
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class UCBVIBernstein(Planner):
    """UCBVI with Bernstein bonuses (Azar, Osband, Munos 2017).

        Q_h = min(cap, r_hat + P_hat.V_{h+1} + b),   and Q_h = cap for an unvisited pair

    theory: b = sqrt(8 L Var(P_hat, V) / n) + sqrt(8 L Var[R] / n) + 14 H L / (3 n) + sqrt(8 P_hat.g / n),
        L = ln(5 S A K H / delta), g(y) = min(100^2 H^3 S^2 A L^2 / N(y), H^2), where N counts visits to y at
        the next step. The cap is the previous episode's Q_h, which starts at H. Counts are pooled. The
        regret is O~(sqrt(H S A K H)).
    tuned: b = width sqrt(L (Var(P_hat, V) + Var[R]) / n) + burn_in L (v / n + sqrt(P_hat.g / n)), g(y) = 1 / N(y),
        L = ln(1 + N / n), with N visits to the state. The cap is v, the steps left.
    narrow: b = width sqrt((Var(P_hat, V) + Var[R]) / n) + burn_in v / n, with that cap.

    Departures: the paper knows the mean rewards; the term in Var[R] covers estimating them. At the last step g is 0,
        since no value follows. Only "theory" caps by the previous Q, as for `ucbvi`.
    Checked against: another implementation, not the paper.
    Paper: Azar, Osband, Munos, "Minimax Regret Bounds for Reinforcement Learning", ICML 2017.
        https://arxiv.org/abs/1703.05449
    """

    name = "ucbvi-bernstein"
    presets = {
        "theory": {"delta": 0.05},
        "tuned": {"width": 1.14, "burn_in": 0.559},
        "narrow": {"width": 0.7, "burn_in": 0.8},
    }
    space = {"width": (0.7, 3.5), "burn_in": (0.15, 1.2)}
    claims = ("optimism", "greedy", "clipped_bound")
    paper_pools = True
    per_pair = ("L",)
    per_state = ("g",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        (H, S, A), scale = problem.legal_shape, p["scale"]
        if p["preset"] != "theory":
            return {"root": scale * p["width"], "linear": scale * p["burn_in"], "first_Q": H}
        L = math.log(5 * S * A * problem.episodes * H / p["delta"])
        widths = {"root": scale * math.sqrt(8 * L), "linear": scale * (14 * L / 3)}
        return widths | {"g": 100**2 * H**3 * S**2 * A * L**2, "first_Q": H}

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        return log(1 + x.state_n * x.inv_n)

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        b = c.root * sqrt(own.L * (x.next_variance + x.r_variance) * x.inv_n)
        b += c.linear * own.L * (v * x.inv_n + sqrt(x.next_g * x.inv_n))
        return where(x.n > 0, min(x.r_hat + x.next_value + b, v), v)

    @staticmethod
    def value_tuned(x: Any, c: Any) -> Any:
        return x.V, 1 / max(x.arrivals, 1)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        b = c.root * sqrt(x.next_variance + x.r_variance) * x.inv_root_n + c.linear * v * x.inv_n
        return where(x.n > 0, min(x.r_hat + x.next_value + b, v), v)

    @staticmethod
    def backup_theory(x: Any, own: Any, c: Any) -> Any:
        spread = c.root * (sqrt(x.next_variance) + sqrt(x.r_variance)) + c.scale * sqrt(8 * x.next_g)
        b = spread * x.inv_root_n + c.linear * x.H * x.inv_n
        return where(x.n > 0, min(x.r_hat + x.next_value + b, x.Q), x.Q)

    @staticmethod
    def value_theory(x: Any, c: Any) -> Any:
        return x.V, min(c.g / x.arrivals, x.H**2)
