"""Thompson sampling for bandits (Agrawal, Goyal 2012 and 2017)."""

from typing import Any

from regretlab.agents import Planner, Problem
from regretlab.agents.psrl import evidence


class GaussianTS(Planner):
    """Thompson sampling with a Gaussian posterior (Agrawal, Goyal 2017).

    There are no forced pulls. With the sum of an arm's rewards, its index is a draw from

        N(sum / (n + 1), 1 / (n + 1))

    theory: as above. The regret is O(sum of ln K / gap).
    tuned, narrow: the standard deviation is multiplied by `width`.

    Checked against: another implementation, not the paper.
    Paper: Agrawal, Goyal, "Near-Optimal Regret Bounds for Thompson Sampling", JACM 2017.
        https://doi.org/10.1145/3088510
    """

    name, bandit_rival = "ts-gaussian", "ts-mdp"
    presets = {"theory": {}, "tuned": {"width": 0.377}, "narrow": {"width": 0.353}}
    space = {"width": (0.2, 2.0)}
    claims = ("greedy",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"width": p["scale"] * p.get("width", 1.0), "phantom_visit": True}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return x.r_hat + c.width * x.z * x.inv_root_n


class BetaTS(Planner):
    """Thompson sampling with a Beta posterior (Agrawal, Goyal 2012).

    An arm's index is a draw from

        Beta(1 + successes, 1 + failures)

    A reward r is a success with probability r, so Gaussian rewards are in effect cut off at the declared range.

    theory: as above. For Bernoulli arms it is asymptotically optimal.
    tuned, narrow: both counts are divided by `width` squared.

    Checked against: the textbook formula.
    Paper: Agrawal, Goyal, "Analysis of Thompson Sampling for the Multi-armed Bandit Problem", COLT 2012.
        https://arxiv.org/abs/1111.1797
    """

    name, bandit_rival = "ts-beta", "psrl"
    presets = {"theory": {}, "tuned": {"width": 0.701}, "narrow": {"width": 0.933}}
    space = {"width": (0.2, 2.0)}
    claims = ("greedy",)
    memory = ("wins",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"evidence": evidence(p)}

    @staticmethod
    def learn(x: Any, own: Any, c: Any) -> Any:
        return own.wins + (x.u < x.r)

    @staticmethod
    def posterior(x: Any, own: Any, c: Any) -> Any:
        return 1 + c.evidence * own.wins, 1 + c.evidence * (x.n - own.wins)

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return x.sampled_r
