"""UBEV (Dann, Lattimore, Brunskill 2017)."""

import math
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class UBEV(Planner):
    """UBEV: widths from the law of the iterated logarithm (Dann, Lattimore, Brunskill 2017).

        Q_h = min(1, r_hat + phi) + min(max V_{h+1}, P_hat.V_{h+1} + (v - 1) phi),   with v steps left

    Both minima take their cap for an unvisited pair.

    theory: phi = sqrt((2 ln ln max(n, e) + ln(27 S A H / delta)) / n), with counts per step. It is
        uniform-PAC, with regret O~(H^2 sqrt(S A K)).
    tuned: phi = (width / sqrt(v n) + burn_in / n) L, L = ln(1 + N / n), with N visits to the state.
    narrow: phi = width / sqrt(n) + burn_in / n.

    Departures: none from the paper's formula. The constant 27 is that of the authors' code, which multiplies phi by
        max V_{h+1} - min V_{h+1} where the paper has v - 1.
    Checked against: the paper and the authors' code.
    Paper: Dann, Lattimore, Brunskill, "Unifying PAC and Regret: Uniform PAC Bounds for Episodic Reinforcement
        Learning", NeurIPS 2017. https://arxiv.org/abs/1703.07710
    """

    name = "ubev"
    presets = {
        "theory": {"delta": 0.05},
        "tuned": {"width": 0.278, "burn_in": 0.0675},
        "narrow": {"width": 0.04, "burn_in": 0.8},
    }
    space = {"width": (0.12, 0.6), "burn_in": (0.01, 1.0)}
    claims = ("optimism", "greedy", "clipped_bound")
    per_pair = ("phi",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        if p["preset"] == "theory":
            return {"log": math.log(27 * math.prod(problem.legal_shape) / p["delta"])}
        return {"root": p["scale"] * p["width"], "linear": p["scale"] * p["burn_in"]}

    @staticmethod
    def visit(x: Any, c: Any) -> Any:
        return c.root * x.inv_root_n + c.linear * x.inv_n

    @staticmethod
    def visit_theory(x: Any, c: Any) -> Any:
        return c.scale * sqrt((2 * log(log(max(x.n, math.e))) + c.log) * x.inv_n)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return _Q(x.n, x.r_hat, x.next_value, x.all_max, x.steps_left, own.phi)

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        """Only L, since the rest of phi depends on the step."""
        return log(1 + x.state_n * x.inv_n)

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        phi = (c.root / sqrt(x.steps_left) * x.inv_root_n + c.linear * x.inv_n) * own.phi
        return _Q(x.n, x.r_hat, x.next_value, x.all_max, x.steps_left, phi)


def _Q(n: Any, r_hat: Any, next_value: Any, largest: float, v: int, phi: Any) -> Any:
    top = max(largest, 0.0)
    return where(n > 0, min(r_hat + phi, 1) + min(next_value + (v - 1) * phi, top), 1 + top)
