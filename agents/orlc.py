"""ORLC, which certifies each policy that it plays (Dann, Li, Wei, Brunskill 2019)."""

import math
import warnings
from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where
from regretlab.mdp import RegretlabError, RegretlabWarning


class ORLC(Planner):
    """ORLC: optimism with a certificate for each policy (Dann, Li, Wei, Brunskill 2019).

        psi = (1 + sqrt(12 Var(P_hat, U))) phi + 45 S H^2 phi^2 + P_hat.(U - W) / H
        upper Q = r_hat + P_hat.U + psi,   lower Q = r_hat + P_hat.W - psi,   both kept in [0, v]

    U and W are the upper and lower Q at the greedy action, and v is the number of steps left.
    `certificate(s)` gives an interval for both the plan's value and the optimal value.

    theory: phi = min(1, sqrt(0.52 / n (1.4 ln ln max(e, n) + ln(26 S A (H + 1 + S) / delta)))), with
        pooled counts. The certificates all hold with probability 1 - delta, and the regret is O~(sqrt(A S H^2 K)).
    tuned: phi = width sqrt(L / n), and the second term of psi is burn_in H L / n. L = ln(1 + N / n), with N
        visits to the state.
    narrow: the same with L = 1.

    Departures: an unvisited pair takes both caps at any scale.
    Checked against: the paper, for the structure.
    Unverified: the constants in phi and psi.
    Paper: Dann, Li, Wei, Brunskill, "Policy Certificates: Towards Accountable Reinforcement Learning", ICML 2019.
        https://arxiv.org/abs/1811.03056
    """

    name = "orlc"
    presets = {
        "theory": {"delta": 0.05},
        "tuned": {"width": 0.357, "burn_in": 0.234},
        "narrow": {"width": 0.08, "burn_in": 0.4},
    }
    space = {"width": (0.15, 1.0), "burn_in": (0.02, 1.0)}
    claims = ("optimism", "greedy", "clipped_bound", "lower_values", "certificate")
    paper_pools = True
    per_pair = ("phi", "second_order")
    carry = ("lower",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H, S, A = problem.legal_shape
        if p["preset"] == "theory":
            return {"log": math.log(26 * S * A * (H + 1 + S) / p["delta"]), "linear": 45.0 * S * H**2}
        return {"linear": p["burn_in"] * H}

    @staticmethod
    def visit(x: Any, c: Any) -> Any:
        return c.width * x.inv_root_n, c.linear * x.inv_n

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        L = log(1 + x.state_n * x.inv_n)
        return c.width * sqrt(L * x.inv_n), c.linear * L * x.inv_n

    @staticmethod
    def visit_theory(x: Any, c: Any) -> Any:
        squared = min(1.0, 0.52 * x.inv_n * (1.4 * log(log(max(x.n, math.e))) + c.log))
        return sqrt(squared), c.linear * squared

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        psi = (1 + sqrt(12 * x.next_variance)) * own.phi + own.second_order
        psi = where(x.n > 0, c.scale * (psi + (x.next_value - x.next_lower) * (1 / x.H)), inf)
        v = x.steps_left
        return max(0, min(v, x.r_hat + x.next_value + psi)), min(v, max(0, x.r_hat + x.next_lower - psi))

    def certificate(self, s: int) -> tuple[float, float]:
        """An interval for both the latest plan's value and the optimal value, from start state s.

        Only "theory", with a scale of at least 1, guarantees it. Otherwise it is an estimate, and a warning says so.
        """
        if isinstance(s, bool) or s not in range(self.problem.n_states):
            raise RegretlabError(f"There is no state {s!r}; they run from 0 to {self.problem.n_states - 1}.")
        if (preset := self.params["preset"]) != "theory" or self.params["scale"] < 1:
            warnings.warn(
                f"This certificate has no guarantee, and may be false: that needs preset='theory' and scale >= 1, "
                f"not {preset!r} and {self.params['scale']:g}.",
                RegretlabWarning,
                stacklevel=2,
            )
        return float(self.lower_V[0, s]), float(self.Q[0, s].max())
