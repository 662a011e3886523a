"""Optimistic Thompson sampling for bandits (Hu, Zhang, Hegde, Schmidt 2023)."""

from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class OTS(Planner):
    """O-TS: Thompson sampling for bandits whose noise is never negative (Hu et al. 2023, Algorithm 3).

    After one pull of each arm, with z standard normal, an arm's index is

        r_hat + max(z, 0) / sqrt(n)

    theory: as above. The regret is O(sum of ln K / gap), by Theorem 9.
    tuned, narrow: the second term is multiplied by `width`.

    Checked against: the paper.
    Paper: Hu, Zhang, Hegde, Schmidt, "Optimistic Thompson Sampling-based Algorithms for Episodic Reinforcement
        Learning", UAI 2023. https://proceedings.mlr.press/v216/hu23a.html
    """

    name, bandit_rival = "o-ts", "o-ts-mdp"
    presets = {"theory": {}, "tuned": {"width": 0.415}, "narrow": {"width": 0.383}}
    space = {"width": (0.2, 2.0)}
    claims = ("greedy",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"width": p["scale"] * p.get("width", 1.0)}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return where(x.n > 0, x.r_hat + c.width * max(x.z, 0) * x.inv_root_n, inf)


class OTSBanditPlus(OTS):
    """O-TS-Bandit+: a draw is raised to an upper confidence bound (Hu et al. 2023, Algorithm 4).

    After one pull of each arm, with z standard normal, an arm's index in round t is

        r_hat + max(z, sqrt(1.5 ln t)) / sqrt(n)

    theory: as above. The regret is O(sum of ln K / gap), by Theorem 11.
    tuned, narrow: the second term is multiplied by `width`.

    Checked against: the paper.
    Paper: Hu, Zhang, Hegde, Schmidt, "Optimistic Thompson Sampling-based Algorithms for Episodic Reinforcement
        Learning", UAI 2023. https://proceedings.mlr.press/v216/hu23a.html
    """

    name, bandit_rival = "o-ts-bandit+", "o-ts-mdp+"
    presets = {"theory": {}, "tuned": {"width": 0.433}, "narrow": {"width": 0.3}}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return where(x.n > 0, x.r_hat + c.width * max(x.z, sqrt(1.5 * log(x.episode))) * x.inv_root_n, inf)
