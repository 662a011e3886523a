"""MOTS (Jin, Xu, Shi, Xiao, Gu 2021)."""

from math import inf
from typing import Any

from regretlab.agents import Planner, Problem, log, sqrt, where


class MOTS(Planner):
    """MOTS: Thompson sampling with the upper tail cut off (Jin, Xu, Shi, Xiao, Gu 2021).

    After one pull of each arm, with z standard normal, an arm's index is

        r_hat + min(z / sqrt(rho), sqrt(alpha max(0, ln(K / (A n))))) / sqrt(n)

    theory: as above. The regret is O(sqrt(A K)) for alpha >= 4 and rho in (1/2, 1); the choice of 0.9 is ours.
    tuned, narrow: the second term is multiplied by `width`.

    Checked against: Hu et al. 2023, for the cut tail and the raised variance, and another implementation, for alpha = 4
        and rho = 0.9.
    Unverified: the form of the cut-off.
    Paper: Jin, Xu, Shi, Xiao, Gu, "MOTS: Minimax Optimal Thompson Sampling", ICML 2021.
        https://arxiv.org/abs/2003.01803
    """

    name, bandit_rival = "mots", "ts-mdp"
    presets = {
        "theory": {"alpha": 4.0, "rho": 0.9},
        "tuned": {"alpha": 4.0, "rho": 0.9, "width": 0.484},
        "narrow": {"alpha": 4.0, "rho": 0.9, "width": 0.353},
    }
    space = {"width": (0.2, 2.0)}
    limits = {"alpha": (0, 1e30), "rho": (1e-6, 1)}
    claims = ("greedy",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        own = {"spread": p["rho"] ** -0.5, "rounds_per_arm": problem.episodes / problem.legal_shape[2]}
        return own | {"width": p["scale"] * p.get("width", 1.0)}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        limit = sqrt(c.alpha * max(log(c.rounds_per_arm * x.inv_n), 0))
        return where(x.n > 0, x.r_hat + c.width * min(x.z * c.spread, limit) * x.inv_root_n, inf)
