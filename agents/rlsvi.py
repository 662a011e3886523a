"""Randomised least-squares value iteration, in its tabular form (Russo 2019)."""

import math
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt


class RLSVI(Planner):
    """RLSVI: independent Gaussian noise on every reward (Russo 2019).

        Q_h = r_hat + P_hat.V_{h+1} + sd z,   with r_hat and P_hat divided by m = n + 1

    theory: sd = sqrt(beta / m), beta = S H^3 ln(2 H S A k) / 2 in episode k, with counts per step. The
        expected regret is O~(H^3 S^1.5 sqrt(A K)).
    tuned: sd = width sqrt(v L / m) + burn_in v / m, with v steps left. L = ln(1 + (N + 1) / m), with N visits
        to the state. The second term offsets the pull of m towards 0.
    narrow: sd = width sqrt(H / m) + burn_in H / m.

    Checked against: another implementation, for beta. Two others start their counts at 1 too, but their extra visit
        moves uniformly, where ours leads nowhere.
    Unverified: the denominator m in Russo's own form.
    Paper: Russo, "Worst-Case Regret Bounds for Exploration via Randomized Value Functions", NeurIPS 2019.
        https://arxiv.org/abs/1906.02870
    """

    name = "rlsvi"
    presets = {"theory": {}, "tuned": {"width": 0.136, "burn_in": 1.39}, "narrow": {"width": 0.084, "burn_in": 0.4}}
    space = {"width": (0.08, 0.6), "burn_in": (0.1, 3.0)}
    claims = ("greedy",)
    per_pair = ("root",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H, S, A = problem.legal_shape
        if p["preset"] not in ("theory", "narrow"):
            return {"root": p["scale"] * p["width"], "linear": p["scale"] * p["burn_in"], "phantom_visit": True}
        root = math.sqrt(S * H**3 / 2) if p["preset"] == "theory" else p["width"] * math.sqrt(H)
        widths = {"root": p["scale"] * root, "linear": p["scale"] * p.get("burn_in", 0.0) * H}
        return widths | {"A": A, "phantom_visit": True}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return x.r_hat + x.next_value + (c.root * x.inv_root_n + c.linear * x.inv_n) * x.z

    @staticmethod
    def backup_theory(x: Any, own: Any, c: Any) -> Any:
        return x.r_hat + x.next_value + c.root * sqrt(log(2.0 * x.H * x.S * c.A * x.episode)) * x.inv_root_n * x.z

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        return sqrt(log(1 + (x.state_n + 1) * x.inv_n) * x.inv_n)

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        return x.r_hat + x.next_value + (c.root * sqrt(v) * own.root + c.linear * v * x.inv_n) * x.z
