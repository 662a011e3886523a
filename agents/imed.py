"""IMED (Honda, Takemura 2015)."""

from math import inf, log
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled


@compiled
class IMED(Algorithm):
    """IMED: pull the arm that is least surely worse than the leader (Honda, Takemura 2015).

    After one pull of each arm, it pulls the one with the least

        n kl(r_hat, max r_hat) + ln n

    theory: as above. For Bernoulli arms it is asymptotically optimal.
    tuned: the first term is divided by `width` squared.

    `scale` divides the first term by its square.

    Departures: kl is the Bernoulli divergence for all rewards. The paper's is over all distributions in a range, which
        is the same for Bernoulli arms and otherwise larger.
    Checked against: second-hand accounts only.
    Paper: Honda, Takemura, "Non-Asymptotic Analysis of a New Bandit Algorithm for Semi-Bounded Rewards", JMLR 2015.
        https://jmlr.org/papers/v16/honda15a.html
    """

    name, bandit_rival = "imed", "ucbvi-bernstein"
    presets = {"theory": {}, "tuned": {"width": 0.85}}
    space = {"width": (0.4, 3.0)}
    claims = ("greedy",)
    _stored_as = {"mean_r": "r_hat"}

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        self.evidence = max(p["scale"] * p.get("width", 1.0), 1e-30) ** -2
        self.n, self.r_sum, self.mean_r, self.index = (np.zeros(self.A) for _ in range(4))
        self.policy = np.zeros((1, 1), int)

    @property
    def Q(self) -> np.ndarray:
        """The latest plan's `index`, mapped as a reward would be. It ranks the arms, and estimates nothing."""
        return self.in_reward_units(self.index[None, None])

    def learned_tables(self) -> dict[str, np.ndarray]:
        return {"visits": self.n[None, None], "r_hat": self.mean_r[None, None]}

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        self.n[a] += 1
        self.r_sum[a] += self.unit_reward(r)
        self.mean_r[a] = min(max(self.r_sum[a] / self.n[a], 1e-12), 1 - 1e-12)

    def plan(self) -> np.ndarray:
        """`index` is the paper's, negated."""
        best = self.mean_r.max()
        for a in range(self.A):
            n, p = self.n[a], self.mean_r[a]
            if n == 0:
                self.index[a] = inf if self.is_legal(0, 0, a) else -inf
            else:
                kl = p * log(p / best) + (1 - p) * log((1 - p) / (1 - best))
                self.index[a] = -(self.evidence * n * kl + log(n))
        self.policy[0, 0] = self.argmax(self.index)
        return self.policy
