"""What makes an MDP hard, in the terms of Simchowitz and Jamieson 2019."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretlab._base import check_choice, check_count, frozen, require
from regretlab.mdp._model import MDP, check_mdp
from regretlab.mdp._oracle import bytes_to_solve, occupancy, rounded_off, solve

_SAME = 1e-12  # probabilities whose ratio is this close to 1 differ only by rounding


class Hardness:
    """The measures of how hard an MDP is to learn, from `analyze`.

    Each is computed when first read, in the MDP's reward units. A triple is a step, a state and a legal action, and its
    gap is what playing it costs against optimal play. Arrays hold NaN outside the scope, and for illegal actions.
    The numbers of definitions and theorems are those of Simchowitz and Jamieson 2019.

    Attributes:
        mdp: the model.
        scope: "all" if the measures range over every triple, as in the paper, or "reachable" if over those that
            some policy can reach.
    """

    def __init__(self, mdp: MDP, scope: str = "all") -> None:
        self.mdp, self.scope = check_mdp(mdp), check_choice("scope", scope, ("all", "reachable"))

    def _require(self, triple: int = 0, outcome: int = 0, passes: int = 0, solution: bool = True) -> None:
        """Bytes for each (h, s, a) and each outcome, and the room for some passes over a step."""
        mdp, table = self.mdp, self.mdp._outcomes
        need = triple * math.prod(mdp.shape) + outcome * len(table.probability) + passes * table.workspace
        require(need + (bytes_to_solve(mdp) if solution else 0), "Analysing this MDP")

    @cached_property
    def reachable(self) -> "Hardness":
        """The same measures, over only the triples that some policy can reach."""
        return Hardness(self.mdp, "reachable")

    @cached_property
    def included(self) -> np.ndarray:
        """The steps and states that the measures range over, as (H, S) booleans."""
        self._require(triple=1, passes=self.scope == "reachable", solution=False)
        mask = np.ones(self.mdp.shape[:2], bool)
        if self.scope == "reachable":
            mask[0] = self.mdp.p0 > 0
            for h in range(self.mdp.horizon - 1):
                mask[h + 1] = self.mdp._outcomes.advance(h, np.repeat(mask[h], self.mdp.n_actions)) > 0
        return frozen(mask)

    def _scoped(self, array: np.ndarray) -> np.ndarray:
        if self.scope == "all" and self.mdp._legal is None:
            return frozen(array)
        self._require(triple=10)
        return frozen(np.where(self.included[..., None] & self.mdp.legal, array, np.nan))

    @cached_property
    def gaps(self) -> np.ndarray:
        """The (H, S, A) gaps `V*[h, s] - Q*[h, s, a]` (Definition 2.1). Rounding noise is exactly 0."""
        return self._scoped(solve(self.mdp).gaps)

    @cached_property
    def gap(self) -> np.ndarray:
        """The least gap of each state and action over the steps, as (S, A)."""
        gaps = self.gaps
        require(10 * gaps[0].size, "Analysing this MDP")
        return frozen(np.fmin.reduce(gaps))

    @cached_property
    def gap_min(self) -> float:
        """The least positive gap; infinite if every action is optimal."""
        self._require(triple=1)
        return float(self.gaps.min(initial=math.inf, where=self.gaps > 0))

    @property
    def z_opt(self) -> np.ndarray:
        """Whether each action is optimal in each state at some step, as (S, A) booleans."""
        return self.gap == 0

    @property
    def z_sub(self) -> np.ndarray:
        """Whether each action is optimal in each state at no step, as (S, A) booleans."""
        return self.gap > 0

    @cached_property
    def inverse_gap_sum(self) -> float:
        """The sum of 1 / `gaps` over the triples with a positive gap (as in Theorem 2.3)."""
        return _inverse_sum(self.gaps)

    @property
    def inverse_gap_sum_sub(self) -> float:
        """The sum of 1 / `gap` over the pairs in `z_sub` (as in Corollary 2.1)."""
        return _inverse_sum(self.gap)

    @cached_property
    def variance(self) -> np.ndarray:
        """The (H, S, A) variance of the reward plus that of the next state's optimal value (Definition B.1).

        It leaves out any covariance of the two.
        """
        mdp, table = self.mdp, self.mdp._outcomes
        self._require(triple=8 if mdp.stationary else 16, outcome=0 if table.reward is None else 24, passes=2)
        V, V_low = solve(mdp).V, rounded_off(mdp)
        low, high = mdp.reward_range
        noise = (high - mdp._mu) * (mdp._mu - low) if mdp.rewards == "bernoulli" else mdp._spread**2
        if table.reward is not None and mdp.rewards != "bernoulli":
            noise = noise + table.average((table.reward - mdp._mu.ravel()[table.rows]) ** 2)
        result = np.maximum(np.broadcast_to(noise, mdp.shape), 0)
        for h in range(mdp.horizon):
            entries, starts = table.span(h)
            lengths, p, y = np.diff(starts), table.probability[entries], table.next_state[entries]
            apart = V[h + 1, y] - np.repeat(table.expect(h, V[h + 1]), lengths)
            if V_low is not None:
                apart += V_low[h + 1, y]
                apart -= np.repeat(np.add.reduceat(p * apart, starts[:-1]), lengths)
            result[h] += np.add.reduceat(p * apart**2, starts[:-1]).reshape(mdp.shape[1:])
        return self._scoped(result)

    @property
    def variance_max(self) -> float:
        """The largest `variance`."""
        return float(np.nanmax(self.variance))

    @cached_property
    def reward_bound(self) -> float:
        """G, the most that an episode can pay (Definition 2.2). It is about real episodes, so both scopes agree."""
        mdp, table, (low, high) = self.mdp, self.mdp._outcomes, self.mdp.reward_range
        self._require(passes=2, solution=False)
        best = np.zeros(mdp.n_states)
        for h in reversed(range(mdp.horizon)):
            entries, starts = table.span(h)
            mean, spread = (np.repeat(x[h % len(x)].ravel(), np.diff(starts)) for x in (mdp._mu, mdp._spread))
            paid = mean if table.reward is None else table.reward[entries]
            if mdp.rewards == "bernoulli":
                paid = np.where(paid > low, high, low)
            else:
                paid = paid + (np.where(spread > 0, math.inf, 0) if mdp.rewards == "gaussian" else spread)
            best = np.maximum.reduceat(paid + best[table.next_state[entries]], starts[: -1 : mdp.n_actions])
        return float(best[mdp.p0 > 0].max())

    def effective_horizon(self, episodes: int) -> float:
        """What takes the place of H in the bounds for benign MDPs (Definition B.2).

        It is `min(variance_max, reward_bound**2 * log(T) / H)`, for a run of T steps.

        Args:
            episodes: the run's length, so that T is episodes x H.
        """
        H = self.mdp.horizon
        return min(self.variance_max, self.reward_bound**2 * math.log(check_count("episodes", episodes) * H) / H)

    @cached_property
    def _merged(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Transitions without rewards: each one's row, next state and probability, and where rows start."""
        self._require(outcome=64, solution=False)
        table = self.mdp._outcomes
        keys, inverse = np.unique(table.rows * self.mdp.n_states + table.next_state, return_inverse=True)
        row, y = np.divmod(keys, self.mdp.n_states)
        return row, y, np.bincount(inverse, table.probability), np.searchsorted(row, np.arange(row[-1] + 1))

    @property
    def _comparing(self) -> int:
        """The bytes for each outcome that comparing rows has yet to take."""
        return 72 if "_merged" in vars(self) else 104

    def _shortfall(self, other: np.ndarray) -> np.ndarray:
        """For each row, the largest 1 - P[other[row], s'] / P[row, s'], or 0."""
        (row, y, p, starts), S = self._merged, self.mdp.n_states
        self._require(outcome=56, solution=False)
        keys, wanted = row * S + y, other.ravel()[row] * S + y
        at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        worst = np.maximum.reduceat(1 - np.minimum(np.where(keys[at] == wanted, p[at], 0), p) / p, starts)
        return np.where(worst > _SAME, worst, 0).reshape(self.mdp._outcomes.shape)

    @cached_property
    def transition_suboptimality(self) -> np.ndarray:
        """How far each triple's transitions are from an optimal action's, as (H, S, A) numbers from 0 to 1.

        It is the least alpha with `p(y|a) - p(y|a*) <= alpha * p(y|a)` for all next states y, for some optimal
        action `a*` (Definition B.3).
        """
        self._require(triple=9, outcome=self._comparing)
        shape, optimal = self.mdp._outcomes.shape, solve(self.mdp).gaps == 0
        rows, alpha = np.arange(math.prod(shape)).reshape(shape), np.ones(self.mdp.shape)
        for best in np.flatnonzero(optimal.any(axis=(0, 1))):
            against = self._shortfall(np.broadcast_to(rows[..., best, None], shape))
            np.minimum(alpha, against, out=alpha, where=optimal[..., best, None])
        return self._scoped(alpha)

    @cached_property
    def is_contextual_bandit(self) -> bool:
        """Whether the next state depends on neither state nor action (Definition 2.2).

        The reachable scope also leaves out the last step, whose next state never matters.
        """
        shape = T, S, A = self.mdp._outcomes.shape
        self._require(triple=3, outcome=self._comparing, solution=False)
        require(32 * self.mdp.horizon, "Analysing this MDP")
        mask = self.included.copy()
        mask[-1] &= self.scope == "all"
        if T == 1:  # steps that share a table and a first state share the comparison
            firsts = mask.argmax(axis=1)
            return not any(
                self._shortfall(np.full(shape, s * A))[0, mask[firsts == s].any(axis=0)].any()
                for s in np.unique(firsts)
            )
        reference = (np.arange(T) * S + mask.argmax(axis=1)) * A
        return not self._shortfall(np.broadcast_to(reference[:, None, None], shape))[mask].any()

    def occupancy(self, policy: ArrayLike) -> np.ndarray:
        """How likely a policy is to play each triple, as (H, S, A). A legal one's regret is `nansum(this * gaps)`.

        Args:
            policy: (H, S) actions or (H, S, A) probabilities, as for `evaluate`.
        """
        return occupancy(self.mdp, policy)

    def summary(self, episodes: int = 10**6) -> dict[str, Any]:
        """The measures that are single numbers, by name.

        "triples", "z_opt" and "z_sub" are counts, and "transition_suboptimality_max" is the largest entry.

        Args:
            episodes: the run's length, for `effective_horizon`.
        """
        if "transition_suboptimality" not in vars(self):  # the whole need, before the first measure takes its time
            self._require(triple=18 if self.scope == "all" and self.mdp._legal is None else 34, outcome=self._comparing)
        return {
            "triples": int(self.mdp.legal.sum(where=self.included[..., None])),
            "gap_min": self.gap_min,
            "z_opt": int(self.z_opt.sum()),
            "z_sub": int(self.z_sub.sum()),
            "inverse_gap_sum": self.inverse_gap_sum,
            "inverse_gap_sum_sub": self.inverse_gap_sum_sub,
            "variance_max": self.variance_max,
            "reward_bound": self.reward_bound,
            "effective_horizon": self.effective_horizon(episodes),
            "transition_suboptimality_max": float(np.nanmax(self.transition_suboptimality)),
            "is_contextual_bandit": self.is_contextual_bandit,
        }

    def __repr__(self) -> str:
        return f"Hardness(scope={self.scope!r}, gap_min={self.gap_min:g})"


def _inverse_sum(gaps: np.ndarray) -> float:
    require(9 * gaps.size, "Analysing this MDP")
    positive = gaps[gaps > 0]
    return float(np.reciprocal(positive, out=positive).sum())


def analyze(mdp: MDP) -> Hardness:
    """An MDP's gaps, variances and other measures of hardness.

    Args:
        mdp: the model.
    """
    return Hardness(mdp)
