"""Upper confidence value iteration (Azar, Osband, Munos 2017)."""

import math
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class UCBVI(Planner):
    """UCBVI with Hoeffding bonuses (Azar, Osband, Munos 2017).

        Q_h = min(cap, r_hat + P_hat.V_{h+1} + b),   and Q_h = cap for an unvisited pair

    theory: b = 7 H L / sqrt(n), L = ln(5 S A K H / delta). The cap is the previous episode's Q_h,
        which starts at H. Counts are pooled. The regret is O~(H sqrt(S A K H)).
    tuned: b = (width sqrt(v / n) + burn_in v / n) L, L = ln(1 + N / n), with N visits to the state. The cap
        is v, the steps left.
    narrow: b = width sqrt(H / n) + burn_in v / n, with that cap.
    hu2023: as Hu et al. ran it. Counts are per step, every denominator is n + 1,
        b = 7 H ln(5 S A K / 0.1) / sqrt(n + 1), and there is no cap.

    Departures: the paper knows the mean rewards, and we estimate them. The same b covers that, since a reward's
        deviation is at most 1 / H of the range that b allows for. Only "theory" caps by the previous Q: with smaller
        widths one unlucky estimate would then stay for ever.
    Checked against: another implementation, not the paper.
    Paper: Azar, Osband, Munos, "Minimax Regret Bounds for Reinforcement Learning", ICML 2017.
        https://arxiv.org/abs/1703.05449
    """

    name = "ucbvi"
    presets = {
        "theory": {"delta": 0.05},
        "tuned": {"width": 0.252, "burn_in": 0.364},
        "narrow": {"width": 0.1, "burn_in": 0.8},
        "hu2023": {},
    }
    space = {"width": (0.12, 0.6), "burn_in": (0.01, 1.0)}
    claims = ("optimism", "greedy", "clipped_bound")
    paper_pools = True
    per_pair = ("L",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        (H, S, A), K, scale = problem.legal_shape, problem.episodes, p["scale"]
        if p["preset"] == "theory":
            return {"root": scale * (7 * H * math.log(5 * S * A * K * H / p["delta"])), "first_Q": H}
        if p["preset"] == "hu2023":
            return {"root": scale * (7 * H * math.log(5 * S * A * K / 0.1)), "first_Q": H, "phantom_visit": True}
        root = p["width"] * (math.sqrt(H) if p["preset"] == "narrow" else 1)
        return {"root": scale * root, "linear": scale * p["burn_in"], "first_Q": H}

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        return log(1 + x.state_n * x.inv_n)

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        b = (c.root * sqrt(v) * x.inv_root_n + c.linear * v * x.inv_n) * own.L
        return where(x.n > 0, min(x.r_hat + b + x.next_value, v), v)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        b = c.root * x.inv_root_n + c.linear * v * x.inv_n
        return where(x.n > 0, min(x.r_hat + b + x.next_value, v), v)

    @staticmethod
    def backup_theory(x: Any, own: Any, c: Any) -> Any:
        return where(x.n > 0, min(x.r_hat + c.root * x.inv_root_n + x.next_value, x.Q), x.Q)

    @staticmethod
    def backup_hu2023(x: Any, own: Any, c: Any) -> Any:
        return x.r_hat + c.root * x.inv_root_n + x.next_value
