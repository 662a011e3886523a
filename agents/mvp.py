"""Monotonic value propagation (Zhang, Chen, Lee, Du 2024)."""

from math import log, prod, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.agents.successors import FEW_STATES, add_successor, first_successors, with_successors
from regretlab.mdp import RegretlabError


@compiled
class MVP(Algorithm):
    """MVP: Bernstein bonuses on a model that changes only when a count doubles (Zhang, Chen, Lee, Du 2024).

    A pair's model is rebuilt, from m samples, when its count reaches 1, 2, 4, ... Only then does it plan again.

        b   = c1 sqrt(Var(P_hat, V_{h+1}) L / m) + c2 sqrt(Var[R] L / m) + c3 L / m
        Q_h = min(cap, r_hat + P_hat.V_{h+1} + b),   and Q_h = cap for an unvisited pair

    theory: Algorithm 1. c1 = 460 / 9, c2 = sqrt(8), c3 = 544 H / 9, L = ln(200 S A H^2 K^2 / delta), and the cap
        is H. Counts are per step, and the samples are those since the last rebuild. The regret is
        O~(sqrt(H^3 S A K)) for every K.
    tuned: c1 = c2 = width, c3 = burn_in v, and the cap is v, the steps left. A rebuild uses all samples,
        as in Zhang, Ji and Du 2021. L = ln(1 + N / m), N the visits to the state rounded down to a power of 2.
        It also plans when N doubles, so the bonus of a neglected action grows.

    It keeps dense tables, and refuses an MDP for which one would pass 2^27 entries.

    Departures: an unvisited pair stays at the cap at any `scale`; in the paper its bonus puts it there.
    Checked against: the paper.
    Paper: Zhang, Chen, Lee, Du, "Settling the Sample Complexity of Online Reinforcement Learning", COLT 2024.
        https://arxiv.org/abs/2307.13586
    """

    name, keeps_model = "mvp", True
    presets = {"theory": {"delta": 0.05}, "tuned": {"width": 1.27, "burn_in": 0.39}}
    space = {"width": (0.5, 3.0), "burn_in": (0.15, 1.5)}
    claims = ("optimism", "greedy", "clipped_bound")
    _stored_as = {"rebuilt_P": "P_hat", "mean_r": "r_hat"}

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        (H, S, A), scale, v = problem.shape, p["scale"], np.arange(self.H, 0, -1.0)
        pairs = (1 if p["pool"] else H, S, A)
        if pairs[0] * S * A * S > 2**27:
            raise RegretlabError(f"mvp keeps dense transition tables, which do not fit for {S:,} states. Use 'eqo'.")
        self.pool, self.is_tuned = p["pool"], p["preset"] != "theory"
        if self.is_tuned:
            self.c1 = self.c2 = scale * p["width"]
            self.c3, self.cap, self.L = scale * p["burn_in"] * v, v, 0.0
        else:
            self.c1, self.c2, self.c3 = scale * 460 / 9, scale * sqrt(8), np.full(H, scale * 544 / 9 * H)
            self.cap = np.full(H, float(H))
            self.L = log(200 * prod(problem.legal_shape) * H * problem.episodes**2 / p["delta"])
        self.n, self.state_n = np.zeros(pairs, np.int64), np.zeros(pairs[:2], np.int64)
        self.counts, self.rebuilt_P = np.zeros((*pairs, S)), np.zeros((*pairs, S))
        self.seen = first_successors(self)
        self.r_sum, self.r_squares, self.mean_r, self.r_sd, self.m, self.L_over_m = (np.zeros(pairs) for _ in range(6))
        self.rounded_state_n = np.zeros(pairs[:2])
        self.unit_Q, self.V, self.policy = np.zeros((H, S, A)), np.zeros((H + 1, S)), np.zeros((H, S), np.int64)
        self.is_stale = True

    @staticmethod
    def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
        return with_successors(stored, "counts", "rebuilt_P")

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.unit_Q)

    def learned_tables(self) -> dict[str, np.ndarray]:
        """The model is that of the latest rebuilds. Under "theory" each rebuild clears the counts of transitions."""
        own = {"visits": self.n, "r_hat": self.mean_r, "P_hat": self.rebuilt_P, "Q": self.unit_Q, "V": self.V}
        return own | ({"transition_counts": self.counts} if self.is_tuned else {})

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        t, r = 0 if self.pool else h, self.unit_reward(r)
        n, N = self.n[t, s, a] + 1, self.state_n[t, s] + 1
        self.n[t, s, a], self.state_n[t, s] = n, N
        self.counts[t, s, a, s_next] += 1
        if self.counts[t, s, a, s_next] == 1:
            add_successor(self.seen[t, s, a], s_next)
        self.r_sum[t, s, a] += r
        self.r_squares[t, s, a] += r * r
        if self.is_tuned and N & (N - 1) == 0:
            self.rounded_state_n[t, s] = N
            self.widen(t, s)
        if n & (n - 1) == 0:
            self.rebuild(t, s, a, n if self.is_tuned else (n + 1) // 2)
            self.widen(t, s)

    def rebuild(self, t: int, s: int, a: int, m: int) -> None:
        self.m[t, s, a], self.mean_r[t, s, a] = m, self.r_sum[t, s, a] / m
        self.r_sd[t, s, a] = sqrt(max(self.r_squares[t, s, a] / m - self.mean_r[t, s, a] ** 2, 0.0))
        for y in range(self.S):
            self.rebuilt_P[t, s, a, y] = self.counts[t, s, a, y] / m
        if not self.is_tuned:
            self.counts[t, s, a], self.r_sum[t, s, a], self.r_squares[t, s, a] = 0.0, 0.0, 0.0

    def widen(self, t: int, s: int) -> None:
        for a in range(self.A):
            m = max(self.m[t, s, a], 1.0)
            self.L_over_m[t, s, a] = (log(1 + self.rounded_state_n[t, s] / m) if self.is_tuned else self.L) / m
        self.is_stale = True

    def plan(self) -> np.ndarray:
        if self.is_stale:
            for h in range(self.H - 1, -1, -1):
                self.back_up(h)
                self.rule_out(h, self.unit_Q)
                for s in range(self.S):
                    self.policy[h, s] = best = self.argmax(self.unit_Q[h, s])
                    self.V[h, s] = self.unit_Q[h, s, best]
            self.is_stale = False
        return self.policy

    def back_up(self, h: int) -> None:
        t, S, V, Q, cap, c3 = 0 if self.pool else h, self.S, self.V[h + 1], self.unit_Q[h], self.cap[h], self.c3[h]
        P, seen, m, L_over_m, listed = self.rebuilt_P[t], self.seen[t], self.m[t], self.L_over_m[t], S > FEW_STATES
        mean_r, r_sd, c1, c2 = self.mean_r[t], self.r_sd[t], self.c1, self.c2
        for s in range(S):
            for a in range(self.A):
                if m[s, a] == 0:
                    Q[s, a] = cap
                    continue
                mean, variance, count, k = 0.0, 0.0, seen[s, a, 0] if listed else S, L_over_m[s, a]
                for j in range(count):
                    y = seen[s, a, 1 + j] if listed else j
                    mean += P[s, a, y] * V[y]
                for j in range(count):
                    y = seen[s, a, 1 + j] if listed else j
                    variance += P[s, a, y] * (V[y] - mean) ** 2
                b = (c1 * sqrt(variance) + c2 * r_sd[s, a]) * sqrt(k) + c3 * k
                Q[s, a] = min(cap, mean_r[s, a] + mean + b)
