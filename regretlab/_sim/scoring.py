"""The exact regret of one episode's policy.

V*(s0) - V^pi(s0) is the sum over (h, s, a) of occupancy times gap, which is computed going forward.
Unlike a difference of two values this is never negative, is exactly 0 for an optimal policy, and
skips the states that the policy cannot reach.
"""

import math
from typing import Any

import numpy as np

from regretlab._base import frozen, require
from regretlab._native import (
    TILE,
    Struct,
    Table,
    bind,
    blocks,
    first,
    flags,
    kernel,
    lowest_flag,
    muladd,
    padded,
    rare_kernel,
    table,
    tiles,
    without_lowest,
    zeros,
)
from regretlab.mdp import MDP, bytes_to_solve, played_gaps, tables_of

_DENSE_STATES = 128
_DENSE_ENTRIES = 2**22
_STREAMED_ENTRIES = 2**25
_GIVEN = -2  # in place of a start state, if x.mass[0] holds a distribution already


def scorer(mdp: MDP, besides: int = 0) -> Struct:
    """What `score_actions` and `score_probabilities` need. Its arrays are only scratch space.

    Transitions are read in one of three ways. If `dense`, the rows of `P` are short, and are mixed in registers. Else
    if `len(P) > 1` they are long, and are streamed. Otherwise `P` is one unused row, and the sparse outcomes are read.
    Streaming has no flag of its own, since a pickled scorer must keep the fields that it had in release 0.1.

    `besides` is how many more bytes the caller is about to take, so that a refusal comes before the solving.
    """
    (H, S, A), outcomes = mdp.shape, tables_of(mdp).outcomes
    rows = len(outcomes.starts) - 1
    # A padded row costs about as much as one sparse entry for each block of lanes.
    dense = S <= _DENSE_STATES and rows * padded(S) <= min(_DENSE_ENTRIES, 16 * len(outcomes.probability))
    streamed = not dense and rows * padded(S) <= min(_STREAMED_ENTRIES, 3 * len(outcomes.probability))
    streamed = streamed and outcomes.reward is None  # else a row may list one state twice
    scratch = (H + 1) * (12 * padded(S) + 8) + 16 * S * A + 8 * padded(S) * (rows if dense or streamed else 1)
    require(bytes_to_solve(mdp) + scratch + besides, "Scoring policies on this MDP")
    P = table(rows if dense or streamed else 1, padded(S))
    if dense or streamed:
        work = Struct(P=P, starts=outcomes.starts, next_state=outcomes.next_state, probability=outcomes.probability)
        bind(_write_out, work).call(work.address)
    return Struct(
        H=H,
        S=S,
        A=A,
        per_step=outcomes.shape[0] > 1,
        dense=dense,
        P=frozen(P),
        starts=outcomes.starts,
        next_state=outcomes.next_state,
        probability=outcomes.probability,
        gaps=played_gaps(mdp),
        mass=table(H + 1, padded(S)),  # the distribution of the state at each step
        paid=table(H + 1),  # the regret before each step
        actions=table(H, padded(S), dtype=np.int32),  # the policy behind `mass` and `paid`, where it leads
        start=table(1, dtype=np.int64, fill=-1),  # and its start state, or -1
        rows=table(S * A, dtype=np.int64),
        weights=table(S * A),
    )


@kernel
def _write_out(x: Struct) -> None:
    """Fill the dense P in place: NumPy would need three times its memory."""
    for row in range(len(x.P)):
        for e in range(x.starts[row], x.starts[row + 1]):
            x.P[row, x.next_state[e]] += x.probability[e]


@kernel
def _mix(x: Struct, count: int, i: Table) -> Table:
    total = zeros(i)
    for j in range(count):
        total = muladd(x.weights[j], x.P[x.rows[j], i], total)
    return total


@kernel
def _stream(x: Struct, count: int, out: Table) -> None:
    """Long dense rows are read from end to end, four at a time. It rounds as the sum over sparse rows does."""
    for j in range(0, count - 3, 4):
        w0, w1, w2, w3 = x.weights[j], x.weights[j + 1], x.weights[j + 2], x.weights[j + 3]
        p0, p1, p2, p3 = x.P[x.rows[j]], x.P[x.rows[j + 1]], x.P[x.rows[j + 2]], x.P[x.rows[j + 3]]
        for i in blocks(0, len(out)):
            out[i] = out[i] + w0 * p0[i] + w1 * p1[i] + w2 * p2[i] + w3 * p3[i]
    for j in range(count - count % 4, count):
        for i in blocks(0, len(out)):
            out[i] = out[i] + x.weights[j] * x.P[x.rows[j], i]


@kernel
def _take(x: Struct, h: int, row: int, mass: float, count: int) -> int:
    """Send some mass along a row of P: at once if rows are sparse, or else by listing it for `_advance`."""
    if x.dense or len(x.P) > 1:  # dense or streamed: see `scorer`
        x.rows[count], x.weights[count] = row, mass
    elif h + 1 < x.H:
        out = x.mass[h + 1]
        for e in range(x.starts[row], x.starts[row + 1]):
            out[x.next_state[e]] += mass * x.probability[e]
    return count + 1


@kernel
def _clear(x: Struct, h: int) -> None:
    for i in blocks(0, 0 if x.dense else len(x.mass[h])):
        x.mass[h, i] = 0.0


@kernel
def _advance(x: Struct, count: int, out: Table) -> None:
    """With dense rows, out = the sum of weights[j] * P[rows[j]] over j < count."""
    if x.dense:
        for tile in tiles(0, len(out)):
            out[tile] = _mix(x, count, tile)
        for i in blocks(len(out) - len(out) % TILE, len(out)):
            out[i] = _mix(x, count, i)
    elif len(x.P) > 1:  # streamed
        _stream(x, count, out)


@kernel
def _begin(x: Struct, s0: int) -> None:
    if s0 != _GIVEN:
        for i in blocks(0, len(x.mass[0])):
            x.mass[0, i] = 0.0
        x.mass[0, s0] = 1.0


@kernel
def _first_change(x: Struct, actions: Table) -> int:
    """The first step at which the policy differs from the last one in a state that it can reach."""
    for h in range(x.H):
        for i in blocks(0, len(x.mass[h])):
            if flags((actions[h, i] != x.actions[h, i]) & (x.mass[h, i] > 0.0)):
                return h
    return x.H


@kernel
def score_actions(x: Struct, actions: Table, s0: int) -> float:
    """The regret of (H, padded S) actions. Steps before the first change keep their earlier result."""
    changed = 0
    if s0 == x.start[0]:
        changed = _first_change(x, actions)
    else:
        _begin(x, s0)
        x.start[0] = s0
    for h in range(changed, x.H):
        count, paid = 0, 0.0
        _clear(x, h + 1)
        for i in blocks(0, len(x.mass[h])):
            reached = flags(x.mass[h, i] > 0.0)
            while reached:
                s, reached = first(i) + lowest_flag(reached), without_lowest(reached)
                x.actions[h, s] = a = actions[h, s]
                paid += x.mass[h, s] * x.gaps[h, s, a]
                count = _take(x, h, (h * x.per_step * x.S + s) * x.A + a, x.mass[h, s], count)
        x.paid[h + 1] = x.paid[h] + paid
        if h + 1 < x.H:
            _advance(x, count, x.mass[h + 1])
    return x.paid[x.H]


@kernel
def score_probabilities(x: Struct, probabilities: Table, s0: int) -> float:
    """The regret of (H, S, A) probabilities."""
    _begin(x, s0)
    x.start[0] = -1
    paid = 0.0
    for h in range(x.H):
        count = 0
        _clear(x, h + 1)
        for s in range(x.S):
            if x.mass[h, s] > 0.0:
                for a in range(x.A):
                    mass = x.mass[h, s] * probabilities[h, s, a]
                    paid += mass * x.gaps[h, s, a]
                    if mass > 0.0:
                        count = _take(x, h, (h * x.per_step * x.S + s) * x.A + a, mass, count)
        if h + 1 < x.H:
            _advance(x, count, x.mass[h + 1])
    return paid


@kernel
def score_declared(x: Struct, policy: Struct, stochastic: int, s0: int) -> float:
    """The regret of the `actions` or the `probabilities` of a struct."""
    if stochastic:
        return score_probabilities(x, policy.probabilities, s0)
    return score_actions(x, policy.actions, s0)


@rare_kernel
def score_distribution(x: Struct, policy: Struct, stochastic: int, p0: Table) -> float:
    """`score_declared`, averaged over the start in one pass."""
    for s in range(x.S):
        x.mass[0, s] = p0[s]
    x.start[0] = -1
    return score_declared(x, policy, stochastic, _GIVEN)


class PolicyScorer:
    """The kernels above, for Python. A policy must have passed `check_policy`."""

    _call: Any = None  # one compiled function serves all MDPs

    def __init__(self, mdp: MDP) -> None:
        H, S, _ = mdp.shape
        self._x = scorer(mdp, besides=4 * H * padded(S) + 8 * math.prod(mdp.shape))
        self._p0, self._stochastic = mdp.p0, False
        self.tables = Struct(actions=table(H, padded(S), dtype=np.int32), probabilities=table(*mdp.shape))

    def hold(self, policy: np.ndarray) -> None:
        self._stochastic = policy.ndim == 3
        if self._stochastic:
            self.tables.probabilities[:] = policy
        else:
            self.tables.actions[:, : len(self._p0)] = policy

    def regret(self, s0: int) -> float:
        """Of the policy held, from a start state."""
        if PolicyScorer._call is None:
            PolicyScorer._call = bind(score_declared, self._x, self.tables, int, int).call
        return PolicyScorer._call(self._x.address, self.tables.address, self._stochastic, s0)

    def suboptimality(self, policy: np.ndarray) -> float:
        """A policy's regret, averaged over the start."""
        self.hold(policy)
        return sum(self._p0.item(s) * self.regret(s) for s in np.flatnonzero(self._p0).tolist())
