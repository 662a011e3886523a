"""K-learning (O'Donoghue 2021)."""

from math import exp, log, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.agents.successors import FEW_STATES, add_successor, first_successors, with_successors
from regretlab.mdp import RegretlabError


@compiled
class KLearning(Algorithm):
    """K-learning: a bonus in 1 / n, a soft Bellman equation, and its Boltzmann policy (O'Donoghue 2021).

    With posterior means E r and E P, v steps left, and g = sqrt(S A (1 + ln k) / (4 k ln A)) in episode k:

        Q_h = E r + E P.V_{h+1} + c / max(n, 1)
        V_h = tau ln sum_a exp(Q_h / tau)        pi_h = exp((Q_h - V_h) / tau)

    paper: tau = g sqrt(sigma^2 + H^2) and c = (sigma^2 + (v - 1)^2) / (2 tau), with counts per step. The prior is one
        visit that pays 0 and moves uniformly. The paper's Bayesian regret is O~(H^2 sqrt(S A K H)).
    tuned: tau = temperature g and c = width sqrt(v) / g. The prior is `burn_in` visits that are worth v.
        Q and V are at most v.

    `scale` multiplies tau and c. It keeps dense tables, and refuses an MDP for which one would pass 2^27 entries.

    Departures: the priors are ours, and ln A is at least ln 2. The paper also has a variant that optimises tau in each
        episode; this is the one with a schedule.
    Checked against: second-hand accounts only, for the recursion, the policy and the order of tau.
    Unverified: the constants of tau and c. So there is no "theory".
    Paper: O'Donoghue, "Variational Bayesian Reinforcement Learning with Regret Bounds", NeurIPS 2021.
        https://arxiv.org/abs/1807.09647
    """

    name, keeps_model = "k-learning", True
    presets = {"paper": {"sigma": 1.0}, "tuned": {"width": 0.262, "burn_in": 2.44, "temperature": 0.103}}
    limits = {"sigma": (0, 1e30), "temperature": (0, 1e30), "burn_in": (1e-6, 1e6)}
    space = {"width": (0.03, 0.4), "burn_in": (0.08, 4.0), "temperature": (0.003, 0.15)}
    claims = ()
    _stored_as = {"c_times_g": "bonus"}

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        (H, S, A), scale, v = problem.shape, p["scale"], np.arange(self.H, 0, -1.0)
        pairs = (1 if p["pool"] else H, S, A)
        if pairs[0] * S * A * S > 2**27:
            raise RegretlabError(f"k-learning keeps dense transition tables, which do not fit for {S:,} states.")
        self.pool, self.is_tuned, self.episode = p["pool"], p["preset"] != "paper", 1
        self.legal_A = problem.legal_shape[2]
        if self.is_tuned:
            self.temperature, self.c_times_g = scale * p["temperature"], scale * p["width"] * np.sqrt(v)
        else:
            spread = sqrt(p["sigma"] ** 2 + H**2)
            self.temperature, self.c_times_g = scale * spread, scale * (p["sigma"] ** 2 + (v - 1) ** 2) / (2 * spread)
        self.prior_n, self.cap = p.get("burn_in", 1.0), v if self.is_tuned else np.full(H, np.inf)
        self.n, self.r_sum, self.counts = np.zeros(pairs), np.zeros(pairs), np.zeros((*pairs, S))
        self.seen = first_successors(self)
        self.inv_n, self.inv_weight = np.ones(pairs), np.full(pairs, 1 / self.prior_n)
        self.unit_Q, self.V, self.policy = np.zeros((H, S, A)), np.zeros((H + 1, S)), np.zeros((H, S, A))

    @staticmethod
    def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
        return with_successors(stored, "counts")

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.unit_Q)

    def learned_tables(self) -> dict[str, np.ndarray]:
        """Without the prior, whose pull is thus a part of `bonus`."""
        own = {"visits": self.n, "r_hat": self.r_sum * self.inv_n, "transition_counts": self.counts}
        return own | {"Q": self.unit_Q, "V": self.V}

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        t = 0 if self.pool else h
        self.n[t, s, a] += 1
        self.r_sum[t, s, a] += self.unit_reward(r)
        self.counts[t, s, a, s_next] += 1
        if self.counts[t, s, a, s_next] == 1:
            add_successor(self.seen[t, s, a], s_next)
        self.inv_n[t, s, a], self.inv_weight[t, s, a] = 1 / self.n[t, s, a], 1 / (self.n[t, s, a] + self.prior_n)
        self.episode += h == self.H - 1

    def plan(self) -> np.ndarray:
        S, A, Q, V, pi = self.S, self.A, self.unit_Q, self.V, self.policy
        r_sum, counts, seen, inv_n, inv_weight = self.r_sum, self.counts, self.seen, self.inv_n, self.inv_weight
        g = sqrt(S * self.legal_A * (1 + log(self.episode)) / (4 * self.episode * log(max(self.legal_A, 2))))
        tau = max(self.temperature * g, 1e-100)
        for h in range(self.H - 1, -1, -1):
            t, c, cap = 0 if self.pool else h, self.c_times_g[h] / g, self.cap[h]
            prior = self.prior_n * (cap if self.is_tuned else V[h + 1].mean())
            for s in range(S):
                for a in range(A):
                    total = prior + r_sum[t, s, a]
                    for j in range(seen[t, s, a, 0] if S > FEW_STATES else S):
                        y = seen[t, s, a, 1 + j] if S > FEW_STATES else j
                        total += counts[t, s, a, y] * V[h + 1, y]
                    Q[h, s, a] = min(total * inv_weight[t, s, a] + c * inv_n[t, s, a], cap)
            self.rule_out(h, Q)
            for s in range(S):
                top, mass = -np.inf, 0.0
                for a in range(A):
                    top = max(top, Q[h, s, a])
                for a in range(A):
                    behind = top - Q[h, s, a]
                    pi[h, s, a] = weight = 1.0 if behind == 0 else exp(-behind / tau) if behind < 40 * tau else 0.0
                    mass += weight
                if mass > 1:
                    top += tau * log(mass)
                    for a in range(A):
                        pi[h, s, a] /= mass
                V[h, s] = min(top, cap)
        return pi
