"""Optimistic posterior sampling (Agrawal, Jia 2017), in an episodic form."""

from math import ceil, inf, log, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.agents.successors import add_successor, first_successors, with_successors
from regretlab.mdp import RegretlabError

_PIECES, _TOLERANCE = 64, 1e-9  # as for the rows of `psrl`


@compiled
class SOSOPSRL(Algorithm):
    """SOS-OPS-RL: the best of psi sampled rows for each pair (Agrawal, Jia 2017).

        Q_h = max_j r_j + max_j p_j.V_{h+1}
        n >= eta:  p ~ Dirichlet((counts + omega) / kappa)
        n <  eta:  p = P_hat - min(P_hat, sqrt(3 P_hat l / n) + 3 l / n), and the rest goes to one uniformly drawn state

    paper: psi = ceil(S ln(S A / delta)), omega = kappa = ln(T / delta), l = ln(4 S), eta = sqrt(T S / A) + 12 omega S^4
        and T = K H. Counts are pooled, and every episode draws anew. The paper leaves the factors in front open,
        so there is no "theory".
    tuned: psi = `samples`, kappa = l = width^2 L, omega = kappa / (a row's length), eta = burn_in (L + sqrt(N / A)),
        with L = ln(1 + N / n) and N the visits to the state. An unvisited pair is worth the steps left. It draws
        and plans anew once some count has grown by more than 1%.

    The square of `scale` multiplies kappa, omega, l and eta.
    It keeps dense tables, and refuses an MDP for which one would pass 2^27 entries.

    Departures: the paper is about average reward, and the episodic form is ours. It knows the rewards; we draw r_j by
        the same rule, as a row over the outcomes 0 and 1, with r_hat kept in [0, 1]. Beyond 8 states, "tuned" draws a
        Dirichlet row as `psrl` does, to within 1e-9 in total variation.
    Checked against: another implementation, which has a next state's count for n.
    Unverified: whether the paper has that count or ours.
    Paper: Agrawal, Jia, "Posterior sampling for reinforcement learning: worst-case regret bounds", NeurIPS 2017.
        https://arxiv.org/abs/1705.07041
    """

    name, keeps_model, paper_pools = "sos-ops-rl", True, True
    presets = {"paper": {"delta": 0.05}, "tuned": {"width": 0.8, "burn_in": 0.256, "samples": 2}}
    limits = {"samples": range(1, 2**31)}
    space = {"width": (0.25, 1.5), "burn_in": (0.03, 3.0)}
    claims = ("greedy",)
    revision = 1

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        (H, S, A), T, variance = problem.legal_shape, problem.episodes * problem.horizon, p["scale"] ** 2
        self.pool, self.is_tuned, self.is_stale = p["pool"], p["preset"] != "paper", True
        if self.is_tuned:
            self.psi, self.kappa, self.eta = p["samples"], variance * p["width"] ** 2, variance * p["burn_in"]
        else:
            self.psi, self.kappa = ceil(S * log(S * A / p["delta"])), variance * log(T / p["delta"])
            self.eta = variance * sqrt(T * S / A) + 12 * self.kappa * S**4
        self.log, self.legal_A, pairs = variance * log(4 * S), A, (1 if self.pool else H, S, self.A)
        if S * self.A * max(pairs[0] * S, self.psi * (S + _PIECES)) > 2**27:
            raise RegretlabError(f"sos-ops-rl's dense counts and {self.psi:,} rows a pair do not fit for {S:,} states.")
        self.n, self.drawn_n, self.r_sum, self.sampled_r = (np.zeros(pairs) for _ in range(4))
        self.counts = np.zeros((*pairs, S))
        self.seen = first_successors(self)
        self.unit_Q, self.V, self.policy = np.zeros(problem.shape), np.zeros((H + 1, S)), np.zeros((H, S), int)

    @staticmethod
    def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
        unused = ("rows", "r_rows", "r_counts")
        return with_successors({name: value for name, value in stored.items() if name not in unused}, "counts")

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.unit_Q)

    def learned_tables(self) -> dict[str, np.ndarray]:
        return {"visits": self.n, "r_hat": self.r_sum / np.maximum(self.n, 1), "transition_counts": self.counts}

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        t = 0 if self.pool else h
        self.n[t, s, a] += 1
        self.r_sum[t, s, a] += self.unit_reward(r)
        self.counts[t, s, a, s_next] += 1
        if self.counts[t, s, a, s_next] == 1:
            add_successor(self.seen[t, s, a], s_next)
        if self.n[t, s, a] > 1.01 * self.drawn_n[t, s, a]:
            self.is_stale = True

    def plan(self) -> np.ndarray:
        if self.is_tuned and not self.is_stale:
            return self.policy
        self.is_stale, V, S, A, psi = False, self.V, self.S, self.A, self.psi
        # The sampled rows of one table, end to end: row j of pair i has the entries from ends[i psi + j] on.
        owners, weights, ends = np.empty(0, np.int16), np.empty(0), np.zeros(S * A * psi + 1, np.int64)
        for h in range(self.H - 1, -1, -1):
            t = 0 if self.pool else h
            if h == self.H - 1 or not self.pool:
                room = psi * (self.seen[t, :, :, 0].sum() + S * A * self.most_unseen())
                if room > len(weights):
                    owners, weights = np.empty(room, np.int16), np.empty(room)
                self.draw_table(t, owners, weights, ends)
            for s in range(S):
                for a in range(A):
                    top = -inf
                    for row in range((s * A + a) * psi, (s * A + a + 1) * psi):
                        value = 0.0
                        for e in range(ends[row], ends[row + 1]):
                            value += weights[e] * V[h + 1, owners[e]]
                        top = max(top, value)
                    is_untried = self.is_tuned and self.n[t, s, a] == 0
                    self.unit_Q[h, s, a] = self.H - h if is_untried else self.sampled_r[t, s, a] + top
            self.rule_out(h, self.unit_Q)
            for s in range(S):
                self.policy[h, s] = best = self.argmax(self.unit_Q[h, s])
                V[h, s] = self.unit_Q[h, s, best]
        return self.policy

    def breaks_sticks(self) -> bool:
        return self.is_tuned and self.S > 8

    def most_unseen(self) -> int:
        """How many entries a sampled row may have beside those of the states seen."""
        return _PIECES if self.breaks_sticks() else self.S

    def draw_table(self, t: int, owners: np.ndarray, weights: np.ndarray, ends: np.ndarray) -> None:
        row, e = 0, 0
        for s in range(self.S):
            N = self.n[t, s].sum()
            for a in range(self.A):
                self.drawn_n[t, s, a] = n = self.n[t, s, a]
                kappa, ell, eta, successes = self.kappa, self.log, self.eta, max(min(self.r_sum[t, s, a], n), 0.0)
                if self.is_tuned:
                    L = log(1 + N / max(n, 1.0))
                    kappa, ell, eta = kappa * L, kappa * L, eta * (L + sqrt(N / self.legal_A))
                kappa, is_posterior, top = max(kappa, 1e-30), n > 0 and n >= eta, 0.0
                for _ in range(self.psi):
                    if is_posterior:
                        prior = 0.5 if self.is_tuned else 1.0
                        top = max(top, self.rng.beta(successes / kappa + prior, (n - successes) / kappa + prior))
                        e = self.draw_dirichlet(t, s, a, kappa, owners, weights, e)
                    elif n > 0 or not self.is_tuned:
                        to_1 = self.rng.random() < 0.5
                        top = max(top, 1 - _kept(n - successes, n, ell) if to_1 else _kept(successes, n, ell))
                        e = self.draw_simple(t, s, a, ell, owners, weights, e)
                    row += 1
                    ends[row] = e
                self.sampled_r[t, s, a] = top

    def draw_dirichlet(self, t: int, s: int, a: int, kappa: float, owners: Any, weights: Any, start: int) -> int:
        """Add a row from `start` on, and return its end."""
        sticks, e, total = self.breaks_sticks(), start, 0.0
        prior = 0.0 if sticks else 1 / self.S if self.is_tuned else 1.0
        for j in range(self.seen[t, s, a, 0] if sticks else self.S):
            owners[e] = y = self.seen[t, s, a, 1 + j] if sticks else j
            weights[e] = self.rng.standard_gamma(self.counts[t, s, a, y] / kappa + prior)
            e, total = e + 1, total + weights[e]
        left = self.rng.standard_exponential() if sticks else 0.0
        total, last = total + left, e + _PIECES
        while left > _TOLERANCE * total and e < last:
            place = self.rng.random() * self.S  # its whole part is a state, and the rest is uniform
            owners[e], weights[e] = int(place), left * (place - int(place))
            e, left = e + 1, left - weights[e]
        for j in range(start, e):
            weights[j] /= total - left
        return e

    def draw_simple(self, t: int, s: int, a: int, ell: float, owners: Any, weights: Any, e: int) -> int:
        rest = 1.0
        for j in range(self.seen[t, s, a, 0]):
            owners[e] = y = self.seen[t, s, a, 1 + j]
            weights[e] = _kept(self.counts[t, s, a, y], self.n[t, s, a], ell)
            e, rest = e + 1, rest - weights[e]
        owners[e], weights[e] = int(self.rng.random() * self.S), rest
        return e + 1


def _kept(count: float, n: float, ell: float) -> float:
    """The part of an outcome's frequency that stays in a simple row."""
    return max(count - sqrt(3 * count * ell) - 3 * ell, 0.0) / max(n, 1.0)
