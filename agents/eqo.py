"""Exploration via quasi-optimism (Lee, Oh 2025)."""

import math
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class EQO(Planner):
    """EQO: a bonus in 1 / n alone, with no variance and no square root of n (Lee, Oh 2025).

        Q_h = min(cap, r_hat + P_hat.V_{h+1} + c / n),   and Q_h = cap for an unvisited pair

    It is not optimistic: V may fall short of V* by an amount that shrinks as c grows.

    paper: c = max(7 H l1, 1.4 H sqrt(K l1 / (S A l2))), l1 = ln(24 H S A / delta), l2 = ln(1 + K H / (S A)).
        The cap is H, and counts are pooled. The paper's regret is O~(H sqrt(S A K) + H S^2 A).
    tuned: c = max(burn_in v L, width sqrt(v k / (S A))) in episode k, and the cap is v, the steps left.
        L = ln(1 + N / n), with N visits to the state. As in the paper's anytime form, both parts grow.

    Departures: the paper's MDP is stationary. Where counts are per step, "paper" has S H for S. "tuned" leaves l1 / l2
        to `width`, and lets k grow by episodes, where the anytime form doubles it.
    Checked against: second-hand accounts only, for the rule and c.
    Unverified: l1, l2 and the anytime form. So there is no "theory".
    Paper: Lee, Oh, "Minimax Optimal Reinforcement Learning with Quasi-Optimism", ICLR 2025.
        https://arxiv.org/abs/2503.00810
    """

    name = "eqo"
    presets = {"paper": {"delta": 0.05}, "tuned": {"width": 0.371, "burn_in": 0.664}}
    space = {"width": (0.02, 0.8), "burn_in": (0.15, 2.5)}
    claims = ("greedy",)
    paper_pools = True
    per_pair = ("L",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        (H, S, A), K, scale = problem.legal_shape, problem.episodes, p["scale"]
        if p["preset"] != "paper":
            return {"early": scale * p["burn_in"], "late": scale * p["width"] / math.sqrt(S * A)}
        pairs = S * A * (1 if p["pool"] else H)
        l1, l2 = math.log(24 * H * pairs / p["delta"]), math.log(1 + K * H / pairs)
        return {"c": scale * H * max(7 * l1, 1.4 * math.sqrt(K * l1 / (pairs * l2)))}

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        return log(1 + x.state_n * x.inv_n)

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        b = max(c.early * v * own.L, c.late * sqrt(1.0 * v * x.episode)) * x.inv_n
        return where(x.n > 0, min(x.r_hat + b + x.next_value, v), v)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return where(x.n > 0, min(x.r_hat + c.c * x.inv_n + x.next_value, x.H), x.H)
