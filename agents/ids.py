"""Information-directed sampling (Russo, Van Roy 2018)."""

from math import asinh, exp, inf, log, log1p, sinh, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.mdp import RegretlabError


@compiled
class IDS(Algorithm):
    """IDS: the least squared regret for the information gained (Russo, Van Roy 2018).

    It plays the mixture pi of two arms with the least (pi.D)^2 / pi.g, where

        D(a) = sum_b p(b) m(b|b) - m(a)        g(a) = sum_b p(b) kl(m(a|b), m(a))

    Under the posteriors Beta(1 + successes, 1 + failures), p(b) is the chance that b is best, m(a|b) is a's mean
    if so, and m(a) is its mean. It has no index: `Q` is m. `width` and `scale` divide the counts by their square.

    paper: p and m come from `samples` joint draws, of which each round renews the pulled arm's. If every g is 0 it is
        greedy. These integrals are approximate, so there is no "theory".
    tuned: p and m are integrated on 256 points, which also sees chances far below 1 / `samples`. It keeps its mixture
        until some arm's count has grown by the share `staleness`; with 0 it plans in every round.

    Departures: a reward r counts as r successes. When every g is 0, "paper" renews one whole joint draw too, so that
        old draws cannot shut an arm out for ever.
    Checked against: another implementation, not the paper.
    Paper: Russo, Van Roy, "Learning to Optimize via Information-Directed Sampling", Operations Research 2018.
        https://arxiv.org/abs/1403.5556
    """

    name, bandit_rival = "ids", "psrl"
    presets = {"paper": {"samples": 10_000}, "tuned": {"width": 1.35, "staleness": 0.01}}
    limits = {"samples": range(1, 2**31), "staleness": (0, 1)}
    space = {"width": (0.4, 3.0)}
    claims = ()

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        self.arms, self.place = np.flatnonzero(problem.legal), np.cumsum(problem.legal) - 1
        self.A = len(self.arms)  # all but the policy and Q range over the legal arms
        A, samples, points = self.A, p.get("samples", 0), 0 if "samples" in p else 256
        if A * (A + samples + 3 * points) > 2**27:
            raise RegretlabError(f"ids would need over 2^27 numbers for {A:,} arms. Use fewer arms or samples.")
        self.evidence = min(max(p["scale"] * p.get("width", 1.0), 1e-4), 1e30) ** -2
        self.growth, self.is_stale = 1 + p.get("staleness", 0.0), True
        self.n, self.planned_n, self.r_sum, self.p_best, self.shortfall, self.gain = (np.zeros(A) for _ in range(6))
        self.alpha, self.beta, self.order = np.ones(A), np.ones(A), np.arange(A)
        self.joint = np.zeros((A, A))  # p(b) m(a|b) at [b, a]
        self.draws, self.grid = self.rng.random((samples, A)), np.zeros((4, points))
        self.mass, self.below, self.mean_below = (np.zeros((A, points)) for _ in range(3))
        self.policy = np.zeros(problem.shape)

    @property
    def Q(self) -> np.ndarray:
        means = (self.alpha / (self.alpha + self.beta))[self.place]
        return self.in_reward_units(np.where(self.problem.legal, means, -inf))

    def learned_tables(self) -> dict[str, np.ndarray]:
        n, r_sum = (self.problem.legal * each[self.place] for each in (self.n, self.r_sum))
        return {"visits": n, "r_hat": r_sum / np.maximum(n, 1)}

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        a = self.place[a]
        self.n[a] += 1
        self.r_sum[a] += self.unit_reward(r)
        wins = min(max(self.r_sum[a], 0.0), self.n[a])
        self.alpha[a], self.beta[a] = 1 + self.evidence * wins, 1 + self.evidence * (self.n[a] - wins)
        self.is_stale |= self.n[a] >= self.growth * self.planned_n[a]
        for j in range(len(self.draws)):
            self.draws[j, a] = self.rng.beta(self.alpha[a], self.beta[a])

    def plan(self) -> np.ndarray:
        if self.is_stale:
            self.is_stale = False
            self.p_best.fill(0.0)
            self.joint.fill(0.0)
            if len(self.draws):
                self.tally()
            else:
                self.integrate()
            self.assess()
            self.mix()
        return self.policy

    def tally(self) -> None:
        draws, p, joint = self.draws, self.p_best, self.joint
        for j in range(len(draws)):
            best = 0
            for a in range(1, self.A):
                best = a if draws[j, a] > draws[j, best] else best
            p[best] += 1
            for a in range(self.A):
                joint[best, a] += draws[j, a]
        if p.max() == len(draws):
            j = int(self.rng.integers(len(draws)))
            for a in range(self.A):
                draws[j, a] = self.rng.beta(self.alpha[a], self.beta[a])

    def integrate(self) -> None:
        """Over the best mean x. In log odds the points spread out from the arm with the highest lower bound."""
        x, log_x, log_size, all_below = self.grid[0], self.grid[1], self.grid[2], self.grid[3]
        mass, below, mean_below, points, centre, unit = self.mass, self.below, self.mean_below, len(x), -inf, 1.0
        for a in range(self.A):
            odds, deviation = log(self.alpha[a] / self.beta[a]), sqrt(1 / self.alpha[a] + 1 / self.beta[a])
            if odds - 6 * deviation > centre - 6 * unit:
                centre, unit = odds, deviation
        reach = asinh((abs(centre) + 20) / unit)
        for i in range(points):
            away = sinh(reach * (2 * i / (points - 1) - 1))
            odds = centre + unit * away
            log_x[i], log_size[i], all_below[i] = -log1p(exp(-odds)), log1p(away * away) / 2, 1.0
            x[i] = odds
        for a in range(self.A):
            for i in range(points):
                mass[a, i] = (self.alpha[a] + self.beta[a]) * log_x[i] - self.beta[a] * x[i] + log_size[i]
        for i in range(points):
            x[i] = exp(log_x[i])
        for a in range(self.A):
            top, total, moment = mass[a].max(), 1e-300, 0.0
            for i in range(points):
                mass[a, i] = f = exp(mass[a, i] - top)
                below[a, i], mean_below[a, i] = total + f / 2, (moment + f * x[i] / 2) / (total + f / 2)
                total, moment = total + f, moment + f * x[i]
            for i in range(points):
                all_below[i] *= below[a, i] / total
        for b in range(self.A):
            for i in range(points):
                chance = mass[b, i] / below[b, i] * all_below[i]
                self.p_best[b] += chance
                for a in range(self.A):
                    self.joint[b, a] += chance * (x[i] if a == b else mean_below[a, i])

    def assess(self) -> None:
        """D and g. Neither `p_best` nor `joint` need be normalised."""
        p, joint, total = self.p_best, self.joint, self.p_best.sum()
        for a in range(self.A):
            m, D, g = min(max(joint[:, a].sum() / total, 1e-12), 1 - 1e-12), 0.0, 0.0
            for b in range(self.A):
                if p[b] > 0:
                    given = min(max(joint[b, a] / p[b], 1e-12), 1 - 1e-12)
                    D += joint[b, b] - joint[b, a]
                    g += p[b] * max(given * log(given / m) + (1 - given) * log((1 - given) / (1 - m)), 0.0)
            self.shortfall[a], self.gain[a], self.planned_n[a] = D / total, g / total, self.n[a]

    def mix(self) -> None:
        """Pairs come in random order, which breaks ties. The weight w is the costlier arm's, and may be tiny."""
        D, g, order = self.shortfall, self.gain, self.order
        for a in range(1, self.A):
            b = int(self.rng.integers(a + 1))
            order[a], order[b] = order[b], order[a]
        least, first, second, weight = inf, 0, 0, 0.0
        for i in range(self.A):
            for j in range(self.A):
                a, b, w = order[i], order[j], 0.0
                if D[a] > D[b] and g[a] > g[b]:
                    w = min(max(D[b] / (D[a] - D[b]) - 2 * g[b] / (g[a] - g[b]), 0.0), 1.0)
                ratio = (D[b] + w * (D[a] - D[b])) ** 2 / (g[b] + w * (g[a] - g[b]) + 1e-300)
                if ratio < least * (1 - 1e-9):
                    least, first, second, weight = ratio, a, b, w
        self.policy.fill(0.0)
        self.policy[0, 0, self.arms[first]] = weight
        self.policy[0, 0, self.arms[second]] += 1 - weight
