"""UCB1 (Auer, Cesa-Bianchi, Fischer 2002)."""

from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class UCB1(Planner):
    """UCB1: the classic upper confidence bound for bandits (Auer, Cesa-Bianchi, Fischer 2002).

    After one pull of each arm, an arm's index in round t is

        r_hat + sqrt(2 ln t / n)

    theory: as above. The regret is O(sum of ln K / gap).
    tuned, narrow: the second term is multiplied by `width`.

    Checked against: the textbook formula.
    Paper: Auer, Cesa-Bianchi, Fischer, "Finite-time Analysis of the Multiarmed Bandit Problem", Machine Learning 2002.
        https://doi.org/10.1023/A:1013689704352
    """

    name, bandit_rival = "ucb1", "ucbvi"
    presets = {"theory": {}, "tuned": {"width": 0.304}, "narrow": {"width": 0.277}}
    space = {"width": (0.2, 2.0)}
    claims = ("greedy",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"width": p["scale"] * p.get("width", 1.0)}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return where(x.n > 0, x.r_hat + c.width * sqrt(2 * log(x.episode)) * x.inv_root_n, inf)
