"""RandQL (Tiapkin et al. 2023)."""

from math import exp, log, prod, sqrt
from typing import Any

import numpy as np

from regretlab.agents import Algorithm, Problem, compiled
from regretlab.mdp import RegretlabError


@compiled
class RandQL(Algorithm):
    """RandQL: Q-learning that explores by random learning rates (Tiapkin et al. 2023). It keeps no model.

    Each (h, s, a) keeps an `ensemble` of values q_j, which start at v, the steps left. With m = n + kappa n0,

        q_j <- (1 - w) q_j + w (u (r + V_{h+1}(s')) + (1 - u) v)
        u ~ Beta(m, n0),  w ~ Beta((H + 1) / kappa, m / kappa),  drawn for each j

    If `sampled`, q_j looks ahead to V = max_a q_j, and each episode is greedy in one random q_j, which is then `Q`.
    Otherwise it is greedy in Q <- min(Q, max_j q_j), and V = max_a Q; so one unlucky draw lowers Q for good.

    paper: the defaults of the authors' code: kappa = 1, n0 = 1 / S, not sampled.
    tuned: their sampled form, with kappa = width^2 (H + 1) iota, n0 = burn_in iota and iota = ln(20 S A K H). The q_j
        then spread about width sqrt(iota) times as far as their own error, whatever H is. An action is shut out
        only while every q_j ranks it low, which a larger `width`, `burn_in` or `ensemble` makes rarer.

    `scale` multiplies sqrt(kappa) and n0. Only a third form, in stages, has a regret bound, so there is no "theory".

    Departures: ties are broken at random.
    Checked against: the authors' code.
    Paper: Tiapkin et al., "Model-free Posterior Sampling via Learning Rate Randomization", NeurIPS 2023.
        https://arxiv.org/abs/2310.18186
    """

    name = "randql"
    presets = {
        "paper": {"ensemble": 10, "kappa": 1.0, "sampled": False},
        "tuned": {"ensemble": 10, "width": 0.288, "burn_in": 0.518, "sampled": True},
    }
    limits = {"ensemble": range(1, 2**31), "kappa": (0, 1e30)}
    space = {"width": (0.12, 0.8), "burn_in": (0.05, 1.0)}
    claims = ("greedy",)

    def setup(self, problem: Problem, p: dict[str, Any]) -> None:
        (H, S, A), J = problem.shape, p["ensemble"]
        if H * S * A * J > 2**27:
            raise RegretlabError(f"randql would keep H S A x ensemble = {H * S * A * J:,} values; the limit is 2^27.")
        if p["preset"] == "paper":
            kappa, n0 = p["kappa"], 1 / S
        else:
            iota = log(20 * prod(problem.legal_shape) * problem.episodes)
            kappa, n0 = p["width"] ** 2 * (H + 1) * iota, p["burn_in"] * iota
        self.kappa, self.prior_count = max(p["scale"] ** 2 * kappa, 1e-30), max(p["scale"] * n0, 1e-30)
        self.is_sampled, self.member = p["sampled"], 0
        members, steps_left = J if self.is_sampled else 1, np.arange(H, -1.0, -1)[:, None, None]
        self.n, self.upper = np.zeros((H, S, A)), np.where(problem.legal, steps_left[:H], -np.inf)
        self.q, self.V = np.tile(self.upper[..., None], J), np.tile(steps_left, (S, J))
        self.trust, self.rate = np.zeros(J), np.zeros(J)
        self.policies = np.array([self.random_actions() for _ in range(members)])

    @property
    def Q(self) -> np.ndarray:
        return self.in_reward_units(self.q[..., self.member] if self.is_sampled else self.upper)

    def learned_tables(self) -> dict[str, np.ndarray]:
        return {"visits": self.n}

    def plan(self) -> np.ndarray:
        self.member = int(self.rng.integers(len(self.policies)))
        return self.policies[self.member]

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        self.n[h, s, a] += 1
        m, v, r = self.n[h, s, a] + self.kappa * self.prior_count, float(self.H - h), self.unit_reward(r)
        q, V, u, w = self.q, self.V, self.trust, self.rate
        _fill_beta(self.rng, m, self.prior_count, u)
        _fill_beta(self.rng, (self.H + 1) / self.kappa, m / self.kappa, w)
        for j in range(len(u)):
            q[h, s, a, j] += w[j] * (v + u[j] * (r + V[h + 1, s_next, j] - v) - q[h, s, a, j])
        if self.is_sampled:
            for j in range(len(u)):
                self.policies[j, h, s] = best = self.argmax(q[h, s, :, j])
                V[h, s, j] = q[h, s, best, j]
        else:
            Q = self.upper[h, s]
            Q[a] = min(Q[a], q[h, s, a].max())
            self.policies[0, h, s] = best = self.argmax(Q)
            V[h, s].fill(Q[best])


def _fill_beta(rng: np.random.Generator, a: float, b: float, out: np.ndarray) -> None:
    """Exact draws of Beta(a, b), as ratios of gammas (Marsaglia, Tsang 2000). One setup serves the whole row."""
    for side in range(2):
        shape = b if side else a
        d = shape + (shape < 1) - 1 / 3
        c, j = 1 / sqrt(9 * d), 0
        while j < len(out):
            z, u = rng.standard_normal(), 1 - rng.random()
            cube = (1 + c * z) ** 3
            is_sure = min(1 + c * z, 1.0) * (1 - u) > 0.75 * d * (c * z) ** 4  # a bound that spares the logarithms
            if is_sure or (cube > 0 and log(u) < z * z / 2 + d * (1 - cube + log(cube))):
                out[j] = d * cube / out[j] if side else d * cube
                j += 1
    for j in range(len(out)):  # below 1, Gamma(a) is Gamma(a + 1) exp(-exponential / a)
        tilt = (rng.standard_exponential() / a if a < 1 else 0.0) - (rng.standard_exponential() / b if b < 1 else 0.0)
        out[j] = 1 / (1 + (out[j] * exp(min(tilt, 500.0)) if tilt else out[j]))
