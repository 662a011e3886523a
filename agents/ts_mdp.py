"""Gaussian Thompson sampling for MDPs and its two optimistic forms (Hu, Zhang, Hegde, Schmidt 2023)."""

import math
from math import inf
from typing import Any, ClassVar

from regretlab.agents import Planner, Problem, log, sqrt, where


class TSMDP(Planner):
    """TS-MDP: Thompson sampling with Gaussian noise on the rewards (Hu et al. 2023, section 5).

        Q_h = r_hat + sd z + P_hat.V_{h+1},   V_h = max_a Q_h,   with no cap on either

    z is standard normal, drawn anew for each (h, s, a) in each episode.

    theory: sd = sqrt(S H) sigma, sigma = 5 H ln(K / delta) / sqrt(n), delta = 1 / (A S H^2 K^2), with
        counts per step. The paper proves no bound for this agent.
    tuned: sd = (width sqrt(v / n) + burn_in v / n) L, with v steps left. L = ln(1 + N / n), with N visits to
        the state.
    narrow: sd = width sqrt(H / n) + burn_in H / n.
    hu2023: the constants of the paper's experiments. Every denominator is n + 1, and
        sd = min(H, sqrt(S H^3 ln(1 / delta) / (n + 1))).

    Departures: section 3 prints ln(H / delta); we follow section 3.1 and Lemma 17, which have ln(K / delta). The "large
        constant" for an unvisited pair is max(H, sd at n = 1), at any scale; "tuned" takes v = L = 1 there.
    Checked against: the paper.
    Paper: Hu, Zhang, Hegde, Schmidt, "Optimistic Thompson Sampling-based Algorithms for Episodic Reinforcement
        Learning", UAI 2023. https://proceedings.mlr.press/v216/hu23a.html
    """

    name = "ts-mdp"
    presets = {
        "theory": {},
        "tuned": {"width": 0.114, "burn_in": 0.0338},
        "narrow": {"width": 0.14, "burn_in": 0.05},
        "hu2023": {},
    }
    space = {"width": (0.04, 0.3), "burn_in": (0.005, 0.5)}
    claims: ClassVar[tuple[str, ...]] = ("greedy",)
    per_pair = ("L",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return _widths(problem, p, inflated=True, floor=-inf)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        sd = where(x.n > 0, min(c.root * x.inv_root_n + c.linear * x.inv_n, c.largest), c.unvisited)
        return x.r_hat + sd * x.z + x.next_value  # x.z is max(z, z_floor)

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        return log(1 + x.state_n * x.inv_n)

    @staticmethod
    def backup_tuned(x: Any, own: Any, c: Any) -> Any:
        v = x.steps_left
        sd = where(x.n > 0, (c.root * sqrt(v) * x.inv_root_n + c.linear * v * x.inv_n) * own.L, c.unvisited)
        return x.r_hat + sd * x.z + x.next_value


class OTSMDP(TSMDP):
    """O-TS-MDP: Thompson sampling whose noise is never negative (Hu et al. 2023, Algorithm 1).

        Q_h = r_hat + sd max(z, 0) + P_hat.V_{h+1},   V_h = max_a Q_h,   with no cap on either

    z is standard normal, drawn anew for each (h, s, a) in each episode. sd and the departures are those of `ts-mdp`.

    theory: sd = sqrt(S H) sigma, sigma = 5 H ln(K / delta) / sqrt(n), delta = 1 / (A S H^2 K^2), with counts per step.
        The expected regret is O~(sqrt(A S^2 H^5 K)). Theorem 1 prints H^4, which holds only if K counts steps.

    Checked against: the paper.
    Paper: Hu, Zhang, Hegde, Schmidt, "Optimistic Thompson Sampling-based Algorithms for Episodic Reinforcement
        Learning", UAI 2023. https://proceedings.mlr.press/v216/hu23a.html
    """

    name = "o-ts-mdp"
    presets = {
        "theory": {},
        "tuned": {"width": 0.0633, "burn_in": 0.196},
        "narrow": {"width": 0.084, "burn_in": 0.05},
        "hu2023": {},
    }

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return _widths(problem, p, inflated=True, floor=0.0)


class OTSMDPPlus(TSMDP):
    """O-TS-MDP+: a draw is raised to the upper confidence bound (Hu et al. 2023, Algorithm 2).

        Q_h = r_hat + sd max(z, 2) + P_hat.V_{h+1},   V_h = max_a Q_h,   with no cap on either

    z is standard normal, drawn anew for each (h, s, a) in each episode. The departures, and sd in the presets other
    than "theory", are those of `ts-mdp`.

    theory: sd = 5 H ln(K / delta) / sqrt(n), delta = 1 / (A S H^2 K^2), with counts per step. The expected regret is
        O~(sqrt(A S H^4 K)). Theorem 5 prints H^3, which holds only if K counts steps.

    Checked against: the paper.
    Paper: Hu, Zhang, Hegde, Schmidt, "Optimistic Thompson Sampling-based Algorithms for Episodic Reinforcement
        Learning", UAI 2023. https://proceedings.mlr.press/v216/hu23a.html
    """

    name = "o-ts-mdp+"
    presets = {
        "theory": {},
        "tuned": {"width": 0.0682, "burn_in": 0.177},
        "narrow": {"width": 0.066, "burn_in": 0.25},
        "hu2023": {},
    }
    claims = ("optimism", "greedy", "clipped_bound")

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return _widths(problem, p, inflated=False, floor=2.0)


def _widths(problem: Problem, p: dict[str, Any], inflated: bool, floor: float) -> dict[str, Any]:
    """sd = min(root / sqrt(n) + linear / n, largest), but for the v and L of "tuned"."""
    (H, S, A), K, scale = problem.legal_shape, problem.episodes, p["scale"]
    delta, linear, largest = 1 / (A * S * H**2 * K**2), 0.0, inf
    if p["preset"] == "theory":
        root = 5 * H * math.log(K / delta) * (math.sqrt(S * H) if inflated else 1)
    elif p["preset"] == "hu2023":
        root, largest = math.sqrt(S * H**3 * math.log(1 / delta)), scale * H
    elif p["preset"] == "narrow":
        root, linear = p["width"] * math.sqrt(H), p["burn_in"] * H
    else:
        root, linear = p["width"], p["burn_in"]
    widths = {"root": scale * root, "linear": scale * linear, "largest": largest}
    unvisited = max(float(H), min(scale * (root + linear), largest))
    return widths | {"unvisited": unvisited, "z_floor": floor, "phantom_visit": p["preset"] == "hu2023"}
