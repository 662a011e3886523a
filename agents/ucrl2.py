"""UCRL2 (Jaksch, Ortner, Auer 2010), in its episodic form."""

from math import log, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.agents.successors import add_successor, first_successors, with_successors
from regretlab.mdp import RegretlabError


@compiled
class UCRL2(Algorithm):
    """UCRL2: the best model within an L1 ball around each estimated row (Jaksch, Ortner, Auer 2010).

        Q_h = r_hat + b + max {p.V_{h+1} : |p - P_hat|_1 <= d}

    paper: the widths of Osband's TabulaRL. b = sqrt(4 L / m) and d = sqrt(4 S L / m), with m = max(n, 1) and
        L = ln(2 S A (k + 1) / delta) in episode k. Counts are pooled, an unvisited row is uniform, and there is no cap.
    tuned: b = width sqrt(L / n) and d = radius sqrt(L / n), with L = ln(1 + N / n) and N the visits to the state.
        Q is at most v, the steps left, and is v for an unvisited pair.

    It keeps dense tables, and refuses an MDP for which one would pass 2^27 entries.

    Departures: the paper is about average reward, and plans when a count doubles. As in TabulaRL, we plan by backward
        induction in every episode. The paper's own widths are larger than TabulaRL's, so there is no "theory".
    Checked against: TabulaRL, not the paper.
    Paper: Jaksch, Ortner, Auer, "Near-optimal Regret Bounds for Reinforcement Learning", JMLR 2010.
        https://jmlr.org/papers/v11/jaksch10a.html
    """

    name, keeps_model, paper_pools = "ucrl2", True, True
    presets = {"paper": {"delta": 0.05}, "tuned": {"width": 0.647, "radius": 1.09}}
    limits = {"radius": (0, 1e30)}
    space = {"width": (0.3, 2.0), "radius": (0.15, 1.5)}
    claims = ("optimism", "greedy", "clipped_bound")
    revision = 1
    _stored_as = {"mean_r": "r_hat"}

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        H, S, A = problem.shape
        pairs = (1 if p["pool"] else H, S, A)
        if pairs[0] * S * A * S > 2**27:
            raise RegretlabError(f"ucrl2 keeps dense transition tables, which do not fit for {S:,} states. Use 'eqo'.")
        self.pool, self.is_tuned = p["pool"], p["preset"] != "paper"
        self.width, self.radius = p["scale"] * p.get("width", 2.0), p["scale"] * p.get("radius", 2 * sqrt(S))
        self.log, self.episode = 0.0 if self.is_tuned else log(2 * S * problem.legal_shape[2] / p["delta"]), 1
        self.n, self.r_sum, self.mean_r = (np.zeros(pairs) for _ in range(3))
        self.state_n, self.counts = np.zeros(pairs[:2]), np.zeros((*pairs, S))
        self.seen = first_successors(self)
        self.inv_n, self.root = np.ones(pairs), np.ones(pairs)  # root is sqrt(L / n), less what all pairs share
        self.unit_Q, self.V, self.policy = np.zeros((H, S, A)), np.zeros((H + 1, S)), np.zeros((H, S), np.int64)
        self.order = np.tile(np.arange(S), (H + 1, 1))  # of the states, by falling V

    @staticmethod
    def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
        return with_successors(stored, "counts")

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.unit_Q)

    def learned_tables(self) -> dict[str, np.ndarray]:
        return {"visits": self.n, "r_hat": self.mean_r, "transition_counts": self.counts, "Q": self.unit_Q, "V": self.V}

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        t = 0 if self.pool else h
        self.n[t, s, a] += 1
        self.state_n[t, s] += 1
        self.counts[t, s, a, s_next] += 1
        if self.counts[t, s, a, s_next] == 1:
            add_successor(self.seen[t, s, a], s_next)
        self.r_sum[t, s, a] += self.unit_reward(r)
        self.inv_n[t, s, a], self.mean_r[t, s, a] = 1 / self.n[t, s, a], self.r_sum[t, s, a] / self.n[t, s, a]
        self.episode += h == self.H - 1
        if self.is_tuned:
            for b in range(self.A):
                self.root[t, s, b] = sqrt((log(1 + self.state_n[t, s] * self.inv_n[t, s, b])) * self.inv_n[t, s, b])
        else:
            self.root[t, s, a] = sqrt(self.inv_n[t, s, a])

    def plan(self) -> np.ndarray:
        shared = 1.0 if self.is_tuned else sqrt(self.log + log(self.episode + 1))
        width, half_radius, S, A = shared * self.width, shared * self.radius / 2, self.S, self.A
        n, inv_n, root, r_hat, counts, seen = self.n, self.inv_n, self.root, self.mean_r, self.counts, self.seen
        Q, V, order, is_tuned = self.unit_Q, self.V, self.order, self.is_tuned
        for h in range(self.H - 1, -1, -1):
            t, v, best = 0 if self.pool else h, float(self.H - h), V[h + 1, order[h + 1, 0]]
            untried = v if is_tuned else width + self.best_for_uniform(h, half_radius)
            for s in range(S):
                for a in range(A):
                    # The best state gains d / 2. The others then fill the rest, from the better ones down.
                    moved, weight, count = min(half_radius * root[t, s, a], 1.0), inv_n[t, s, a], int(seen[t, s, a, 0])
                    q, left = r_hat[t, s, a] + width * root[t, s, a] + moved * best, 1.0 - moved
                    if count * count + 6 > S:
                        for j in range(S):
                            mass = counts[t, s, a, order[h + 1, j]] * weight
                            q, left = q + max(min(mass, left), 0.0) * V[h + 1, order[h + 1, j]], left - mass
                    else:  # a short row needs no order: add up what comes before each state
                        for j in range(1, count + 1):
                            value, before = V[h + 1, seen[t, s, a, j]], 0.0
                            for i in range(1, count + 1):
                                y = seen[t, s, a, i]
                                before += counts[t, s, a, y] * (V[h + 1, y] >= value if i < j else V[h + 1, y] > value)
                            mass = counts[t, s, a, seen[t, s, a, j]] * weight
                            q += max(min(mass, left - before * weight), 0.0) * value
                    Q[h, s, a] = untried if n[t, s, a] == 0 else min(q, v) if is_tuned else q
            self.rule_out(h, Q)
            for s in range(S):
                self.policy[h, s] = best = self.argmax(Q[h, s])
                V[h, s] = Q[h, s, best]
            for j in range(1, S):  # by insertion, since the last episode's order is nearly right
                y, i = order[h, j], j
                while i > 0 and V[h, order[h, i - 1]] < V[h, y]:
                    order[h, i], i = order[h, i - 1], i - 1
                order[h, i] = y
        return self.policy

    def best_for_uniform(self, h: int, moved: float) -> float:
        total = min(moved, 1.0) * self.V[h + 1, self.order[h + 1, 0]]
        for j in range(self.S):
            total += max(min(1 / self.S, 1 - moved - j / self.S), 0.0) * self.V[h + 1, self.order[h + 1, j]]
        return total
