"""UCBMQ (Ménard, Domingues, Shang, Valko 2021), and the baseline of its experiments."""

import math
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Learner, Problem, compiled
from regretlab.mdp import RegretlabError


@compiled
class UCBMQ(Algorithm):
    """UCBMQ: Q-learning with a momentum term that corrects old targets (Ménard, Domingues, Shang, Valko 2021).

    With v steps left, Q and V start at v. So does M, which each (h, s, a) keeps for every next state.

        q <- (1 - alpha) q + alpha (r + V_{h+1}(s')) + gamma (V_{h+1}(s') - M(s'))
        M <- M + (alpha + gamma) (V_{h+1} - M)        alpha = 1 / n,  gamma = H (n - 1) / ((H + n) n)
        Q = q + min(v, b)                             V_h = max_a Q, kept in [0, v]

    paper: the authors' code. b = 1 / sqrt(n) + v / n, and V never rises. The bonus behind the regret
        O~(sqrt(H^3 S A K) + H^4 S A) is not in that code, so there is no "theory".
    tuned: b = width sqrt((w + 1/4) iota / n) + burn_in v iota / n, with iota = ln(20 S A K H). w is the variance of
        the next values seen so far, and 1/4 bounds a reward's. V may rise again.

    It keeps dense tables, and refuses an MDP for which one would pass 2^27 entries.

    Departures: ties are broken at random.
    Checked against: the authors' code.
    Paper: Ménard, Domingues, Shang, Valko, "UCB Momentum Q-learning: Correcting the bias without forgetting", ICML
        2021. https://arxiv.org/abs/2103.01312
    """

    name = "ucbmq"
    presets = {"paper": {}, "tuned": {"width": 0.674, "burn_in": 0.0852}}
    space = {"width": (0.15, 1.0), "burn_in": (0.015, 0.4)}
    claims = ("greedy",)

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        H, S, A = problem.shape
        if H * S * A * S > 2**27:
            raise RegretlabError(f"ucbmq would keep H S^2 A = {H * S * A * S:,} values; the limit is 2^27.")
        self.root, self.linear = _widths(problem, p)
        self.only_falls = p["preset"] == "paper"
        self.uses_variance = not self.only_falls
        self.n, self.q, self.next_sum, self.next_squares = (np.zeros((H, S, A)) for _ in range(4))
        self.V = np.tile(np.arange(H, -1.0, -1)[:, None], S)
        self.upper = np.where(problem.legal, self.V[:H, :, None], -np.inf)
        self.past_next_V = np.tile(self.V[:H, :, None, None], (A, S))
        self.policy = self.random_actions()

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.upper)

    def learned_tables(self) -> dict[str, np.ndarray]:
        return {"visits": self.n}

    def plan(self) -> np.ndarray:
        return self.policy

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        at, V, M = (h, s, a), self.V, self.past_next_V
        self.n[at] += 1
        n, v, ahead, variance = self.n[at], float(self.H - h), V[h + 1, s_next], 1.0
        alpha = 1 / n
        gamma = self.H * (1 - alpha) / (self.H + n)
        self.q[at] += alpha * (self.unit_reward(r) + ahead - self.q[at]) + gamma * (ahead - M[h, s, a, s_next])
        for y in range(self.S):
            M[h, s, a, y] += (alpha + gamma) * (V[h + 1, y] - M[h, s, a, y])
        if self.uses_variance:
            self.next_sum[at] += ahead
            self.next_squares[at] += ahead * ahead
            variance = 0.25 + max(alpha * self.next_squares[at] - (alpha * self.next_sum[at]) ** 2, 0.0)
        self.upper[at] = self.q[at] + min(v, self.root * math.sqrt(variance * alpha) + self.linear * v * alpha)
        self.policy[h, s] = best = self.argmax(self.upper[h, s])
        V[h, s] = max(0.0, min(V[h, s] if self.only_falls else v, self.upper[h, s, best]))


class OptQL(Learner):
    """OptQL: `ucb-q` with a practical bonus, the baseline in the experiments on UCBMQ and RandQL.

    With v steps left, Q starts at v, V_h = min(v, max_a Q) and alpha = (H + 1) / (H + n). `bonus` says where b goes:

        "inside", as in the RandQL code:   Q <- (1 - alpha) Q + alpha (r + V_{h+1}(s') + b)
        "outside", as in the UCBMQ code:   q <- (1 - alpha) q + alpha (r + V_{h+1}(s')),  Q = q + b

    paper: b = min(v, 1 / sqrt(n) + v / n), inside by default. It has no guarantee.
    tuned: b = min(v, width sqrt((H + 1) iota / n) + burn_in v iota / n), with iota = ln(20 S A K H).

    Departures: ties are broken at random.
    Checked against: the code of the UCBMQ and RandQL papers.
    Paper: Ménard, Domingues, Shang, Valko, "UCB Momentum Q-learning: Correcting the bias without forgetting", ICML
        2021. https://arxiv.org/abs/2103.01312
    """

    name = "optql"
    presets = {"paper": {"bonus": "inside"}, "tuned": {"bonus": "inside", "width": 0.137, "burn_in": 0.268}}
    limits = {"bonus": ("inside", "outside")}
    space = {"width": (0.05, 0.5), "burn_in": (0.01, 0.4)}
    claims = ("greedy",)
    memory = ("average",)

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H, (root, linear) = problem.horizon, _widths(problem, p)
        own = {"root": root * (1 if p["preset"] == "paper" else math.sqrt(H + 1)), "linear": linear}
        return own | {"inside": float(p["bonus"] == "inside"), "first_Q": np.arange(H, 0.0, -1)}

    @staticmethod
    def learn(x: Any, own: Any, c: Any) -> Any:
        alpha, V = (x.H + 1) / (x.H + x.n), min(x.next_value, x.steps_left - 1)
        b = min(x.steps_left, c.root * x.inv_root_n + c.linear * x.steps_left * x.inv_n)
        average = (1 - alpha) * own.average + alpha * (x.r + V + c.inside * b)
        return average + (1 - c.inside) * b, average


def _widths(problem: Problem, p: dict[str, Any]) -> tuple[float, float]:
    """The multipliers of the terms in 1 / sqrt(n) and in v / n."""
    if p["preset"] == "paper":
        return p["scale"], p["scale"]
    iota = math.log(20 * math.prod(problem.legal_shape) * problem.episodes)
    return p["scale"] * p["width"] * math.sqrt(iota), p["scale"] * p["burn_in"] * iota
