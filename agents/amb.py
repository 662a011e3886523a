"""Adaptive multi-step bootstrap (Xu, Ma, Du 2021)."""

from math import inf, log, prod, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.mdp import RegretlabError


@compiled
class AMB(Algorithm):
    """AMB: Q-learning that eliminates actions, and looks past the states that it has decided (Xu, Ma, Du 2021).

    A state is decided at a step when one action is left. It plays the live action with the widest Q_up - Q_low.
    After an episode it goes backward over the undecided steps h. With j the next of them, G = r_h + ... + r_{j-1}:

        Q_up  <- (1 - alpha) Q_up  + alpha (G + U_j + b)        U_h = min(cap, max Q_up), over the live actions
        Q_low <- (1 - alpha) Q_low + alpha (G + W_j - b)        W_h = max(0, max Q_low), likewise

    Here alpha = (H + 1) / (H + n). Every action with Q_up < W_h is then dropped for good. `Q` is Q_up, which starts at
    the cap; Q_low starts at 0. Its regret is logarithmic in K, with no term S / gap_min if best actions are unique.

    paper: b = c sqrt(H^3 iota / n), iota = ln(S A K H / delta), and the cap is H. The constant c is left open, so
        there is no "theory".
    tuned: b = width sqrt((H + 1) w iota / n) + burn_in iota / n, with iota = ln(20 S A K H). The cap is the number
        of steps left. In place of the range's H^2 stands w, the variance of the pair's targets G + (U_j + W_j) / 2.

    Departures: the paper clips Q and not U and W, which breaks its proof; this is the later, corrected form. The action
        with the largest Q_up is never dropped, which matters only once a bound has failed.
    Checked against: second-hand accounts only, for the choice of action and the elimination.
    Unverified: the multi-step target.
    Paper: Xu, Ma, Du, "Fine-Grained Gap-Dependent Bounds for Tabular MDPs via Adaptive Multi-Step Bootstrap", COLT
        2021. https://arxiv.org/abs/2102.04692
    """

    name = "amb"
    presets = {"paper": {"c": 1.0, "delta": 0.05}, "tuned": {"width": 0.351, "burn_in": 0.38}}
    limits = {"c": (0, 1e30)}
    space = {"width": (0.07, 0.7), "burn_in": (0.03, 1.5)}
    claims = ("optimism",)

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        H, S, A = problem.shape
        if 6 * H * S * A > 2**27:
            raise RegretlabError(f"amb would keep 6 H S A = {6 * H * S * A:,} values; the limit is 2^27.")
        iota = log(prod(problem.legal_shape) * problem.episodes / p.get("delta", 0.05))
        self.uses_variance = p["preset"] != "paper"
        if self.uses_variance:
            self.cap, root, linear = np.arange(H, 0.0, -1), p["width"] * sqrt((H + 1) * iota), p["burn_in"] * iota
        else:
            self.cap, root, linear = np.full(H, float(H)), p["c"] * sqrt(H**3 * iota), 0.0
        self.root, self.linear = p["scale"] * root, p["scale"] * linear
        self.n, self.target_sum, self.target_squares = (np.zeros((H, S, A)) for _ in range(3))
        self.upper = np.where(problem.legal, self.cap[:, None, None], -inf)
        self.interval = self.upper.copy()  # Q_up - Q_low, kept as such so that equal ones tie exactly; -inf if dropped
        self.live_count = problem.legal.sum(axis=2)
        self.states, self.actions, self.rewards = np.zeros(H, int), np.zeros(H, int), np.zeros(H)
        self.policy = self.random_actions()

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.upper)

    def plan(self) -> np.ndarray:
        return self.policy

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        self.states[h], self.actions[h], self.rewards[h] = s, a, self.unit_reward(r)
        if h == self.H - 1:
            self.learn()

    def learn(self) -> None:
        G, U, W = 0.0, 0.0, 0.0
        for h in range(self.H - 1, -1, -1):
            s, G = self.states[h], G + self.rewards[h]
            at = h, s, self.actions[h]
            if self.live_count[h, s] > 1 and self.interval[at] > -inf:
                self.n[at] += 1
                n, w, target = self.n[at], 1.0, G + (U + W) / 2
                if self.uses_variance:
                    self.target_sum[at] += target
                    self.target_squares[at] += target * target
                    w = max(self.target_squares[at] / n - (self.target_sum[at] / n) ** 2, 0.0)
                alpha, b = (self.H + 1) / (self.H + n), self.root * sqrt(w / n) + self.linear / n
                self.upper[at] += alpha * (G + U + b - self.upper[at])
                self.interval[at] += alpha * (U - W + 2 * b - self.interval[at])
                G, (U, W) = 0.0, self.eliminate(h, s)

    def eliminate(self, h: int, s: int) -> tuple[float, float]:
        """Drop what is beaten and choose the next action. Returns U and W."""
        upper, interval, top, W = self.upper, self.interval, -inf, 0.0
        for a in range(self.A):
            if interval[h, s, a] > -inf:
                top, W = max(top, upper[h, s, a]), max(W, upper[h, s, a] - interval[h, s, a])
        for a in range(self.A):
            if interval[h, s, a] > -inf and upper[h, s, a] < min(W, top):
                interval[h, s, a] = -inf
                self.live_count[h, s] -= 1
        self.policy[h, s] = self.argmax(interval[h, s])
        return min(self.cap[h], top), W
