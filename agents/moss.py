"""MOSS (Audibert, Bubeck 2009)."""

from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class MOSS(Planner):
    """MOSS: a confidence bound that vanishes once an arm has had its share of the rounds (Audibert, Bubeck 2009).

    After one pull of each arm, an arm's index in a run of K rounds is

        r_hat + sqrt(max(0, ln(K / (A n))) / n)

    theory: as above. The regret is O(sqrt(A K)), with no logarithm.
    tuned: the second term is multiplied by `width`.

    Checked against: another implementation, not the paper.
    Paper: Audibert, Bubeck, "Minimax Policies for Adversarial and Stochastic Bandits", COLT 2009.
        https://hal-enpc.archives-ouvertes.fr/hal-00834882
    """

    name, bandit_rival = "moss", "ucbvi"
    presets = {"theory": {}, "tuned": {"width": 0.567}}
    space = {"width": (0.3, 2.0)}
    claims = ("greedy",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"width": p["scale"] * p.get("width", 1.0), "rounds_per_arm": problem.episodes / problem.legal_shape[2]}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        bonus = c.width * sqrt(max(log(c.rounds_per_arm * x.inv_n), 0)) * x.inv_root_n
        return where(x.n > 0, x.r_hat + bonus, inf)
