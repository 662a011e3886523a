"""Single-seed randomisation (Xiong, Shen, Cui, Fazel, Du 2022)."""

import math
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class _SSR(Planner):
    """What both kinds of width share."""

    presets = {"theory": {}, "tuned": {}, "narrow": {}, "hu2023": {}}
    claims = ("greedy",)
    per_pair = ("root",)

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        return sqrt(log(1 + (x.state_n + 1) * x.inv_n) * x.inv_n)

    @staticmethod
    def value(x: Any, c: Any) -> Any:
        return max(min(x.V, 2 * x.steps_left), -2 * x.steps_left)


class SSRHoeffding(_SSR):
    """SSR with Hoeffding widths: one normal z per episode moves every estimate (Xiong et al. 2022).

        Q_h = r_hat + P_hat.V_{h+1} + sigma z,   V_h = max_a Q_h clipped to +-2 v, with v steps left

    r_hat and P_hat divide by m = n + 1.

    theory: sigma = H sqrt(L / m) + H / m, L = ln(2 H S A k^2) in episode k, with counts per step. The
        expected regret is O~(H^1.5 sqrt(S A K H)).
    tuned: sigma = width sqrt(v L / m) + burn_in v / m, L = ln(1 + (N + 1) / m), with N visits to the state.
    narrow: sigma = width sqrt(H / m) + burn_in H / m.

    Checked against: another implementation, for the widths.
    Unverified: the denominator m, and the clipping, which Hu et al. 2023 describe as to [0, H].
    Paper: Xiong, Shen, Cui, Fazel, Du, "Near-Optimal Randomized Exploration for Tabular Markov Decision Processes",
        NeurIPS 2022. https://arxiv.org/abs/2102.09703
    """

    name = "ssr-hoeffding"
    presets = {"theory": {}, "tuned": {"width": 0.266, "burn_in": 0.76}, "narrow": {"width": 0.14, "burn_in": 0.8}}
    space = {"width": (0.08, 0.8), "burn_in": (0.2, 5.0)}

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H = _range(problem, p)
        return _scaled(problem, p, p["width"] * math.sqrt(H) if "width" in p else H, p.get("burn_in", 1.0) * H)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        z, L = x.shared_z, _log_term(x, c)
        return x.r_hat + x.next_value + z * c.root * sqrt(L) * x.inv_root_n + z * c.linear * x.inv_n

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        return x.r_hat + x.next_value + (c.root * sqrt(v) * own.root + c.linear * v * x.inv_n) * x.shared_z


class SSRBernstein(_SSR):
    """SSR with Bernstein widths (Xiong et al. 2022).

        Q_h = r_hat + P_hat.V_{h+1} + sigma z,   V_h = max_a Q_h clipped to +-2 v, with v steps left

    It is `ssr-hoeffding` with another sigma, and has that agent's z, m and L. Var is the variance of V_{h+1} under the
    normalised row.

    theory, hu2023: sigma = sqrt(16 Var L / m) + 65 H L / m + sqrt(L / m). The expected regret is
        O~(H sqrt(S A K H)).
    tuned: sigma = width (sqrt(16 Var L / m) + sqrt(L / m)) + burn_in v L / m, with the L of `ssr-hoeffding`.
    narrow: sigma = width (sqrt(16 Var / m) + sqrt(1 / m)) + burn_in H / m.

    Departures: Hu et al.'s code clips other entries than V's, which "hu2023" does not copy.
    Checked against: another implementation, for the widths.
    Unverified: the clipping and the denominator m.
    Paper: Xiong, Shen, Cui, Fazel, Du, "Near-Optimal Randomized Exploration for Tabular Markov Decision Processes",
        NeurIPS 2022. https://arxiv.org/abs/2102.09703
    """

    name = "ssr-bernstein"
    presets = {
        "theory": {},
        "tuned": {"width": 0.0981, "burn_in": 0.425},
        "narrow": {"width": 0.04, "burn_in": 0.4},
        "hu2023": {},
    }
    space = {"width": (0.03, 0.4), "burn_in": (0.05, 1.5)}

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return _scaled(problem, p, p.get("width", 1.0), p.get("burn_in", 65.0) * _range(problem, p))

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        z, L, variance = x.shared_z, _log_term(x, c), _variance(x.n, x.next_value, x.next_square)
        noise = z * c.root * sqrt(L) * x.inv_root_n * (1 + 4 * sqrt(variance))
        return x.r_hat + x.next_value + noise + z * c.linear * L * x.inv_n

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        spread = 1 + 4 * sqrt(_variance(x.n, x.next_value, x.next_square))
        return x.r_hat + x.next_value + (c.root * spread + c.linear * x.steps_left * own.root) * own.root * x.shared_z


def _variance(n: Any, mean: Any, square: Any) -> Any:
    whole = (n + 1) / max(n, 1)  # makes the row sum to 1
    return max(whole * (square - whole * mean * mean), 0)


def _range(problem: Problem, p: dict[str, Any]) -> int:
    """H, or 1 where the formula itself has the steps left."""
    return problem.horizon if p["preset"] in ("theory", "hu2023", "narrow") else 1


def _scaled(problem: Problem, p: dict[str, Any], root: float, linear: float) -> dict[str, Any]:
    widths = {"root": p["scale"] * root, "linear": p["scale"] * linear}
    return widths | {"logarithmic": "width" not in p, "A": problem.legal_shape[2], "phantom_visit": True}


def _log_term(x: Any, c: Any) -> Any:
    return where(c.logarithmic, log(2.0 * x.H * x.S * c.A * float(x.episode) ** 2), 1.0)
