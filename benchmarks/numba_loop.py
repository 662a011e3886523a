"""The second yardstick: the NumPy loop's work as an expert would write it in stock Numba, with fast-math."""

import numba
import numpy as np

import regretlab as rl


@numba.njit(fastmath=True, error_model="numpy")
def _play(episodes, P, mu, cdf, n, r_hat, width, counts, P_hat, rng):
    H, S, A = mu.shape
    policy, total = np.zeros((H, S), np.int64), 0.0
    V_plan, V_true = np.zeros((H + 1, S)), np.zeros((H + 1, S))
    for _ in range(episodes):
        for h in range(H - 1, -1, -1):
            later = S if h < H - 1 else 0
            for s in range(S):
                best, action = -1.0, 0
                for a in range(A):
                    q = r_hat[h, s, a] + max(rng.standard_normal(), 0.0) * width[h, s, a]
                    for y in range(later):
                        q += P_hat[h, s, a, y] * V_plan[h + 1, y]
                    if q > best:
                        best, action = q, a
                value = mu[h, s, action]
                for y in range(later):
                    value += P[h, s, action, y] * V_true[h + 1, y]
                V_plan[h, s], V_true[h, s], policy[h, s] = best, value, action
        total += V_true[0, 0]
        s = 0
        for h in range(H):
            a = policy[h, s]
            r, s_next = rng.random() < mu[h, s, a], min(np.searchsorted(cdf[h, s, a], rng.random()), S - 1)
            n[h, s, a] += 1
            counts[h, s, a, s_next] += 1
            inv_n = 1 / n[h, s, a]
            for y in range(S):
                P_hat[h, s, a, y] = counts[h, s, a, y] * inv_n
            r_hat[h, s, a] += (r - r_hat[h, s, a]) * inv_n
            width[h, s, a], s = np.sqrt(inv_n), s_next
    return total


class NumbaLoop:
    def __init__(self, mdp: rl.MDP) -> None:
        P, (n, r_hat), width = np.array(mdp.P), np.zeros((2, *mdp.shape)), np.full(mdp.shape, 1e4)
        self.tables = P, np.array(mdp.mu), P.cumsum(axis=3), n, r_hat, width, *np.zeros((2, *P.shape))
        self.rng = np.random.default_rng(0)
        self.play(200)

    def play(self, episodes: int) -> None:
        _play(episodes, *self.tables, self.rng)
