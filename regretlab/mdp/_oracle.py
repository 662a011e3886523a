"""Exact values by backward induction."""

import math
import weakref
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regretlab._base import frozen, require
from regretlab.mdp._compensated import optimal_steps, policy_values
from regretlab.mdp._model import MDP, check_mdp
from regretlab.mdp._policies import check_any_policy

_EPS = np.finfo(float).eps
_ACCURACY = 1e-8  # of an episode's regret: as a share of itself, plus this share of `_unit`


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal values of an MDP, from `solve`. The arrays are read-only.

    Attributes:
        V: (H + 1, S), the most that can be expected from each step and state until the end. The last row is 0.
        Q: (H, S, A), the same if an action is played first. It is -inf for an illegal action.
        policy: (H, S), the first optimal action.
        gaps: (H, S, A), V - Q, or what each action costs. It is exactly 0 where that is within its rounding error,
            and inf for an illegal action.
        value: the optimal expected return of an episode, which is `V[0]` averaged over the start.
    """

    V: np.ndarray
    Q: np.ndarray
    policy: np.ndarray
    gaps: np.ndarray
    value: float


class _Solved(NamedTuple):
    solution: Solution
    V_low: np.ndarray | None  # what float64 rounds off V, if the MDP needs compensated arithmetic
    played_gaps: np.ndarray


_solved: weakref.WeakKeyDictionary[MDP, _Solved] = weakref.WeakKeyDictionary()


def solve(mdp: MDP) -> Solution:
    """Find an MDP's optimal values and policy, exactly.

    From `V[H] = 0` backward, `Q[h] = mu[h] + P[h] @ V[h + 1]`, and `V[h]` is its maximum over the legal actions.

    Args:
        mdp: the model. Its solution is kept, so asking again costs nothing.
    """
    if check_mdp(mdp) not in _solved:
        require(bytes_to_solve(mdp), "Solving this MDP")
        _solved[mdp] = _solve(mdp)
    return _solved[mdp].solution


def played_gaps(mdp: MDP) -> np.ndarray:
    """(H, S, A): what playing each action costs. An illegal one costs what its state's first legal one does."""
    solve(mdp)
    return _solved[mdp].played_gaps


def bytes_to_solve(mdp: MDP) -> int:
    """The memory that `solve` has yet to take, at its peak."""
    if mdp in _solved:
        return 0
    (H, S, A), table, careful = mdp.shape, mdp._outcomes, not _surely_accurate(mdp)
    bounds = 8 * len(table.starts) + 8 * mdp._mu.size + (0 if table.reward is None else 16 * len(table.reward))
    triples = (16 if mdp._legal is None else 25) * H * S * A
    return triples + (16 + 8 * careful) * (H + 1) * S + bounds + (1 + 2 * careful) * table.workspace


def revision(mdp: MDP) -> int:
    """1 if plain float64 gets the MDP's gaps wrong, so that it is solved with compensated arithmetic; else 0.

    Stored runs are only valid for the revision that they were made with. Unless the horizon is long or the
    rewards are large, the answer takes one look at the rewards. Otherwise it takes `solve`.
    """
    return int(not _surely_accurate(mdp) and rounded_off(mdp) is not None)


def rounded_off(mdp: MDP) -> np.ndarray | None:
    """(H + 1, S): the true optimal values less `solve(mdp).V`, or None if that does not matter."""
    solve(mdp)
    return _solved[mdp].V_low


def _unit(mdp: MDP) -> float:
    """What an error is small against: 1, or how far apart one step's rewards lie if that is less."""
    return min(1.0, float(np.ptp(mdp._mu, axis=(1, 2)).max()))


def _surely_accurate(mdp: MDP) -> bool:
    """Whether the worst that `_plain_induction` could doubt is harmless."""
    H, table = mdp.horizon, mdp._outcomes
    require(16 * len(mdp._mu) + 8 * len(table.starts), "Solving this MDP")
    paid = mdp._mu if table.reward is None else table.reward
    worst = 2 * (np.diff(table.starts).max() + 2) * _EPS * max(-paid.min(), paid.max()) * H * H * (H + 1)
    return bool(worst <= _ACCURACY * _unit(mdp))


def _solve(mdp: MDP) -> _Solved:
    V, Q, gaps, doubt = _plain_induction(mdp)
    V_low = None
    if doubt > _ACCURACY * _unit(mdp) and _is_wrong(mdp, gaps):
        V_low = np.zeros_like(V)
        for h, *step in optimal_steps(mdp):
            V[h], V_low[h], Q[h], gaps[h] = step
    played = gaps
    if mdp._legal is not None:
        gaps = np.where(mdp._legal, played, np.inf)
        np.copyto(Q, -np.inf, where=~mdp._legal)
    policy = gaps.argmin(axis=2)  # before it is frozen: NumPy would copy a read-only array
    solution = Solution(frozen(V), frozen(Q), frozen(policy), frozen(gaps), float(mdp.p0 @ V[0]))
    return _Solved(solution, V_low, frozen(played))


def _plain_induction(mdp: MDP) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """V, Q, the gaps, and a bound on what rounding adds to an episode's regret beyond its allowed share."""
    (H, S, A), table, states = mdp.shape, mdp._outcomes, np.arange(mdp.n_states)
    V, Q, gaps = np.zeros((H + 1, S)), np.empty((H, S, A)), np.empty((H, S, A))
    # A running bound on each value's rounding error tells ties from gaps. No fixed tolerance could:
    # rewards may be 1e9 in one state and 1e-9 in another.
    rounding = (np.diff(table.starts).reshape(table.shape) + 2) * _EPS
    paid = np.abs(mdp._mu) if table.reward is None else table.average(np.abs(table.reward))
    V_error, doubt, watchful = np.zeros(S), 0.0, not _surely_accurate(mdp)
    for h in reversed(range(H)):
        Q[h] = mdp.mu[h] + table.expect(h, V[h + 1])
        best = Q[h].argmax(axis=1)
        V[h] = Q[h, states, best]
        size = paid[h % len(paid)] + table.expect(h, np.abs(V[h + 1]))
        Q_error = table.expect(h, V_error) + rounding[h % len(rounding)] * size
        gap, gap_error = V[h, :, None] - Q[h], Q_error + Q_error[states, best, None]
        tied = gap <= gap_error
        gaps[h] = np.where(tied, 0.0, gap)
        V_error = np.where(tied, Q_error, 0.0).max(axis=1)
        if watchful:
            gap_error[states, best] = 0
            doubt += (2 * gap_error - _ACCURACY * gap).max()
    return V, Q, gaps, doubt


def _is_wrong(mdp: MDP, gaps: np.ndarray) -> bool:
    """Whether these gaps could put an episode's regret out by more than `_ACCURACY` allows."""
    allowed = _ACCURACY * _unit(mdp)
    for step in optimal_steps(mdp):
        allowed -= (np.abs(gaps[step.h] - step.gaps) - _ACCURACY * step.gaps).max()
        if allowed < 0:
            return True
    return False


def evaluate(mdp: MDP, policy: ArrayLike) -> np.ndarray:
    """Find the exact values of a policy.

    Args:
        mdp: the model.
        policy: (H, S) actions or (H, S, A) probabilities. One that is the same at every step needs no step axis.

    Returns:
        An (H + 1, S) array of the expected return from each step and state until the end.
    """
    policy = check_any_policy(policy, check_mdp(mdp).shape)
    careful = revision(mdp)
    require(8 * (mdp.horizon + 1) * mdp.n_states + (1 + 2 * careful) * mdp._outcomes.workspace, "Evaluating a policy")
    if careful:
        return policy_values(mdp, policy)
    V, states = np.zeros((mdp.horizon + 1, mdp.n_states)), np.arange(mdp.n_states)
    for h in reversed(range(mdp.horizon)):
        Q = mdp.mu[h] + mdp._outcomes.expect(h, V[h + 1])
        V[h] = Q[states, policy[h]] if policy.ndim == 2 else (policy[h] * Q).sum(axis=1)
    return V


def uniform_value(mdp: MDP) -> float:
    require(mdp._outcomes.workspace, "Evaluating a policy")
    V = np.zeros(mdp.n_states)
    for h in reversed(range(mdp.horizon)):
        V = (mdp.mu[h] + mdp._outcomes.expect(h, V)).mean(axis=1, where=True if mdp._legal is None else mdp.legal[h])
    return float(mdp.p0 @ V)


def occupancy(mdp: MDP, policy: ArrayLike) -> np.ndarray:
    """Find where a policy goes, and what it plays there.

    Args:
        mdp: the model.
        policy: (H, S) actions or (H, S, A) probabilities. One that is the same at every step needs no step axis.

    Returns:
        An (H, S, A) array of the probability that an episode is in state s at step h, and plays a there.
    """
    policy = check_any_policy(policy, check_mdp(mdp).shape)
    require(8 * math.prod(mdp.shape) + mdp._outcomes.workspace, "A policy's occupancy")
    result, mass, actions = np.empty(mdp.shape), mdp.p0, np.arange(mdp.n_actions)
    for h in range(mdp.horizon):
        result[h] = mass[:, None] * (policy[h, :, None] == actions if policy.ndim == 2 else policy[h])
        mass = mdp._outcomes.advance(h, result[h])
    return result
