"""UCB-Advantage (Zhang, Zhou, Ji 2020)."""

from math import log, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.mdp import RegretlabError


@compiled
class UCBAdvantage(Algorithm):
    """UCB-Advantage: Q-learning in stages, with a reference value that lowers the variance (Zhang, Zhou, Ji 2020).

    The visits to (h, s, a) fall into stages of lengths H, then floor((1 + 1/H) x the last). The reference R_h(s)
    becomes V_h(s) = max_a Q, once, at the state's N0-th visit. x and xx are the mean and variance of r + R_{h+1}(s')
    over all n visits. Over the stage's m visits, y and yy are those of V_{h+1}(s') - R_{h+1}(s'), and u is the mean
    of r + V_{h+1}(s'). With v steps left Q starts at v, and when a stage ends,

        Q <- min(cap, u + c0 sqrt(iota / m), x + y + b)
        b = c1 sqrt(xx iota / n) + c2 sqrt(yy iota / m) + c3 B (iota/n + iota/m + (iota/n)^(3/4) + (iota/m)^(3/4))

    paper: the cap is the previous Q, R starts at B = H, c0 = 2 H, iota = ln(2 / delta) and N0 = c4 S A H^6 iota.
        The regret is O~(sqrt(H^3 S A K)) for constants c1 to c4 that the paper leaves open, so there is no "theory".
    tuned: the cap is v, R starts at B = v, c0 = width sqrt(v), c1 = c2 = width, c3 = burn_in, iota = ln(20 S A K H)
        and N0 = settle A H iota. xx is raised by 1/4, which bounds a reward's variance.

    Departures: the paper knows r, and here it is averaged with the next values.
    Checked against: the paper, for the structure, and another implementation, for the terms with c1 and c2. That sets
        both to 2.
    Unverified: the terms with c3.
    Paper: Zhang, Zhou, Ji, "Almost Optimal Model-Free Reinforcement Learning via Reference-Advantage Decomposition",
        NeurIPS 2020. https://arxiv.org/abs/2004.10019
    """

    name = "ucb-advantage"
    presets = {
        "paper": {"c1": 2.0, "c2": 2.0, "c3": 1.0, "c4": 1.0, "delta": 0.05},
        "tuned": {"width": 0.455, "burn_in": 0.00386, "settle": 0.127},
    }
    limits = dict.fromkeys(("c1", "c2", "c3", "c4", "settle"), (0, 1e30))
    # Setting R costs regret in proportion to N0. A larger `settle` would only put that off until a search has ended.
    space = {"width": (0.25, 1.5), "burn_in": (0.001, 0.08), "settle": (0.03, 3.0)}
    claims = ("optimism", "greedy", "clipped_bound")

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        (H, S, A), scale, legal_A = problem.shape, p["scale"], problem.legal_shape[2]
        if 10 * H * S * A > 2**27:
            raise RegretlabError(f"ucb-advantage would keep 10 H S A = {10 * H * S * A:,} values; the limit is 2^27.")
        v, self.only_falls = np.arange(H, -1.0, -1), p["preset"] == "paper"
        if self.only_falls:
            self.iota, self.variance_floor, B = log(2 / p["delta"]), 0.0, H * np.sign(v)
            c0, c1, c2, c3, N0 = 2 * B, p["c1"], p["c2"], p["c3"], p["c4"] * S * legal_A * H**6
        else:
            self.iota, self.variance_floor, B = log(20 * S * legal_A * problem.episodes * H), 0.25, v
            c0, c1, c2, c3 = p["width"] * np.sqrt(v), p["width"], p["width"], p["burn_in"]
            N0 = p["settle"] * legal_A * H
        self.plain_width, self.reference_width, self.advantage_width = scale * c0, scale * c1, scale * c2
        self.burn_in, self.settling_visits = scale * c3 * B, max(float(np.ceil(N0 * self.iota)), 1.0)
        self.V, self.reference, self.state_n = np.tile(v[:, None], S), np.tile(B[:, None], S), np.zeros((H, S))
        self.upper, self.stage_length = np.where(problem.legal, self.V[:H, :, None], -np.inf), np.full((H, S, A), H)
        self.n, self.reference_sum, self.reference_squares = (np.zeros((H, S, A)) for _ in range(3))
        self.stage_n, self.target_sum, self.advantage_sum, self.advantage_squares = (self.n.copy() for _ in range(4))
        self.policy = self.random_actions()

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.upper)

    def learned_tables(self) -> dict[str, np.ndarray]:
        return {"visits": self.n}

    def plan(self) -> np.ndarray:
        return self.policy

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        at, r, V, R = (h, s, a), self.unit_reward(r), self.V[h + 1, s_next], self.reference[h + 1, s_next]
        self.n[at] += 1
        self.reference_sum[at] += r + R
        self.reference_squares[at] += (r + R) ** 2
        self.stage_n[at] += 1
        self.target_sum[at] += r + V
        self.advantage_sum[at] += V - R
        self.advantage_squares[at] += (V - R) ** 2
        if self.stage_n[at] == self.stage_length[at]:
            self.end_stage(h, s, a)
        self.state_n[h, s] += 1
        if self.state_n[h, s] == self.settling_visits:
            self.reference[h, s] = self.V[h, s]

    def end_stage(self, h: int, s: int, a: int) -> None:
        at = h, s, a
        n, m = self.n[at], self.stage_n[at]
        x, y, over_n, over_m = self.reference_sum[at] / n, self.advantage_sum[at] / m, self.iota / n, self.iota / m
        xx = max(self.reference_squares[at] / n - x * x, 0.0) + self.variance_floor
        yy = max(self.advantage_squares[at] / m - y * y, 0.0)
        b = self.reference_width * sqrt(xx * over_n) + self.advantage_width * sqrt(yy * over_m)
        b += self.burn_in[h] * (over_n + over_m + over_n**0.75 + over_m**0.75)
        plain = self.target_sum[at] / m + self.plain_width[h] * sqrt(over_m)
        self.upper[at] = min(self.upper[at] if self.only_falls else float(self.H - h), plain, x + y + b)
        self.policy[h, s] = best = self.argmax(self.upper[h, s])
        self.V[h, s] = self.upper[h, s, best]
        self.stage_n[at] = self.target_sum[at] = self.advantage_sum[at] = self.advantage_squares[at] = 0.0
        self.stage_length[at] += self.stage_length[at] // self.H
