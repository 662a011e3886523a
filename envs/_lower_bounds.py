"""The instances behind lower bounds on regret."""

import numpy as np
from numpy.typing import ArrayLike

from regretlab._base import RegretlabError, check_count, check_real, real_array
from regretlab.envs._families import instance_rng
from regretlab.envs._scenes import Graph, drawn_as, in_layers
from regretlab.mdp import MDP, check_family


def gap_lower_bound(gaps: ArrayLike = ((0, 0.1, 0.2), (0.3, 0, 0.05)), horizon: int = 5) -> MDP:
    """An MDP whose first-step gaps are the ones you give.

    Description: `gaps` is an (n, A) table with a 0 in every row. The start is uniform over n states.
    Action a in state x leads to the absorbing good state (index n) with probability
    3/4 - 2 gaps[x, a] / (H - 1), else to the bad one. There action 0 pays 1 or 1/2, and others 0, so
    V* = 7 (H - 1) / 8. For H = 1 the n states pay Bernoulli(3/4 - gap).

    Source: Simchowitz and Jamieson 2019, appendix H.1 and Proposition 2.2, which covers gaps below H/8.
    """
    gaps, H = real_array("gaps", gaps), check_count("horizon", horizon)
    if gaps.ndim != 2 or gaps.size == 0:
        raise RegretlabError(f"gaps must be a table of shape (states, actions), not {gaps.shape}.")
    largest = 3 * (H - 1) / 8 if H > 1 else 3 / 4
    if (bad := ~((gaps >= 0) & (gaps <= largest))).any():
        x, a = np.argwhere(bad)[0]
        raise RegretlabError(f"gaps[{x}, {a}] is {gaps[x, a]}; at horizon {H} a gap must be in [0, {largest:g}].")
    if (bad := gaps.min(axis=1) > 0).any():
        raise RegretlabError(f"Row {bad.argmax()} of gaps holds no 0, but some action must be the best one.")
    n, A = gaps.shape
    check_family(H, n + 2 * (H > 1), A, (1 + (H > 1)) * gaps.size, 100 + 200 // A)
    x, a = np.indices((n + 2, A))
    if H == 1:
        p0 = np.full(n, 1 / n)
        return MDP.from_outcomes(x[:n], a[:n], x[:n], 1.0, mu=0.75 - gaps, horizon=1, p0=p0, rewards="bernoulli")
    good = np.vstack([np.maximum(0.75 - 2 * gaps / (H - 1), 0), np.ones(A), np.zeros(A)])
    mu = np.zeros((n + 2, A))
    mu[n:, 0] = 1, 0.5
    mdp = MDP.from_outcomes(
        x[..., None],
        a[..., None],
        [n, n + 1],
        np.stack([good, 1 - good], axis=-1),
        mu=mu,
        horizon=H,
        p0=np.r_[np.full(n, 1 / n), 0, 0],
        state_names=[*(f"start {i}" for i in range(n)), "good", "bad"],
    )
    return drawn_as(mdp, in_layers([n, 2]))


def min_gap_lower_bound(width: int = 4, epsilon: float = 0.05) -> MDP:
    """A two-step game with one small gap, which optimistic agents over-explore.

    Description: from the centre (index `width`), action 0 leads uniformly to one of the `width` states
    on its left, and action 1 to the right. There action 1 pays 1/2 +- 1/4, plus `epsilon` on the
    right, and action 0 pays 0. V* = 1/2 + epsilon; every other positive gap is at least 1/2.

    Source: Simchowitz and Jamieson 2019, appendix G.3 and Theorem 2.3.
    """
    w, epsilon = check_count("width", width), check_real("epsilon", epsilon, 0, 1 / 8, strict=True)
    check_family(2, 2 * w + 1, 2, 6 * w, 180)
    sides = np.delete(np.arange(2 * w + 1), w)
    mu, spread = np.zeros((2, 2 * w + 1, 2))
    mu[sides, 1], spread[sides, 1] = 0.5 + epsilon * (sides > w), 0.25
    mdp = MDP.from_outcomes(
        np.r_[np.full(2 * w, w), sides, sides],
        np.r_[sides > w, np.zeros(2 * w), np.ones(2 * w)],
        np.tile(sides, 3),
        np.r_[np.full(2 * w, 1 / w), np.ones(4 * w)],
        mu=mu,
        horizon=2,
        p0=w,
        rewards="two-point",
        spread=spread,
        state_names=[f"{x:+d}" if x else "centre" for x in range(-w, w + 1)],
    )
    return drawn_as(mdp, Graph([(x, 2.5 * (x == 0)) for x in range(-w, w + 1)]))


def hard_tree(
    n_actions: int = 2, depth: int = 3, wait: int = 3, horizon: int = 10, epsilon: float = 0.1, instance_seed: int = 0
) -> MDP:
    """A tree that hides one slightly better (step, leaf, action): the minimax lower bound.

    Description: from the waiting state, action 0 waits, for at most `wait` steps in all, and the others
    enter a full A-ary tree of `depth` levels. A leaf's action leads to the good state with probability
    1/2, or 1/2 + `epsilon` for the hidden one, else to the bad state. The good state pays 1 in each of
    the last H - wait - depth steps, so V* = (H - wait - depth)(1/2 + epsilon).

    Source: Domingues, Menard, Kaufmann and Valko 2021. The step indices are not verified against it.
    """
    A, d, wait = check_count("n_actions", n_actions, 2), check_count("depth", depth), check_count("wait", wait)
    H = check_count("horizon, which must exceed wait + depth,", horizon, wait + d + 1)
    levels = [A**level for level in range(min(d, 64))]
    check_family(H, S := sum(levels) + 3, A, 2 * H * S * A, 90)
    good, bad, first_leaf, rng = S - 2, S - 1, S - 2 - levels[-1], instance_rng(instance_seed)
    h, s, a = np.indices((H, S, A))
    y = np.select([s == 0, s < first_leaf, s < good], [(a > 0) | (h >= wait - 1), (s - 1) * A + a + 2, good], s)
    p = np.where((first_leaf <= s) & (s < good), 0.5, 1.0)
    p[d + rng.integers(wait), rng.integers(first_leaf, good), rng.integers(A)] += check_real("epsilon", epsilon, 0, 0.5)
    mu, names = (s == good) & (h >= wait + d), ["wait", *map(str, range(1, good)), "good", "bad"]
    mdp = MDP.from_outcomes(s, a, [y, np.full_like(y, bad)], [p, 1 - p], step=h, mu=mu, horizon=H, state_names=names)
    return drawn_as(mdp, in_layers([1, *levels, 2]))
