"""The steps of backward induction that all compiled agents share. See `model` for the notation."""

import math
from typing import Any

from regretlab._base import RegretlabError
from regretlab._native import (
    WIDTH,
    Struct,
    Table,
    block,
    blocks,
    fabs,
    first,
    flags,
    kernel,
    lane_max,
    lane_sum,
    uniform,
    uniform_lanes,
    where,
    zeros,
)

LARGEST = 1e150  # of a value, so that its square is finite
NOT_FINITE = "The agent's formula returned NaN or infinity. Does it divide by n = 0?"


@kernel
def over_states(m: Struct, values: Table) -> tuple[float, float, float]:
    """The largest of the values, their mean and their variance."""
    total, squares = zeros(block(0)), zeros(block(0))
    highest = total - math.inf
    for i in blocks(0, len(values)):
        is_state = m.is_state[i] > 0.0
        value = where(is_state, values[i], 0.0)
        total, squares, highest = total + value, squares + value * value, max(highest, where(is_state, value, highest))
    mean = lane_sum(total) / m.S
    return lane_max(highest), mean, max(lane_sum(squares) / m.S - mean * mean, 0.0)


@kernel
def reward_variance(m: Struct, t: int, i: Any) -> Any:
    """The plain (divisor n) variance of the rewards seen."""
    return max(m.r_squares[t, i] * m.inv_n[t, i] - m.r_hat[t, i] * m.r_hat[t, i], 0.0)


@kernel
def fill_illegal(m: Struct, h: int, value: float) -> None:
    """Q[h] = value for the illegal actions. The mask is data, so MDPs with and without one share their machine code."""
    if m.masked:
        is_illegal = m.is_illegal[h * (len(m.is_illegal) > 1)]
        for i in blocks(0, m.pairs):
            m.Q[h, i] = where(is_illegal[i] > 0.0, value, m.Q[h, i])


@kernel
def _same_states(m: Struct, i: Any, a: int) -> Any:
    return block(first(i) + a * m.stride)


@kernel
def greedy(m: Struct, h: int) -> None:
    """V[h] = max_a Q[h], and actions[h] attains it. Ties are broken uniformly at random."""
    Q = m.Q[h]
    if m.S == 1:
        _greedy_arm(m, h)
        return
    for i in blocks(0, m.stride):
        best, action, count = Q[i], zeros(i), zeros(i)
        for a in range(1, m.A):
            best = max(Q[_same_states(m, i, a)], best)
        for a in range(m.A):
            m.best_so_far[a, block(0)] = count = count + where(Q[_same_states(m, i, a)] == best, 1.0, 0.0)
        skip = uniform_lanes(m.rng) * count if flags(count * m.is_state[i] > 1.0) else zeros(i)
        for a in range(m.A - 1):
            action += where(m.best_so_far[a, block(0)] <= skip, 1.0, 0.0)
        m.V[h, i], m.actions[h, i] = best, action


@kernel
def _greedy_arm(m: Struct, h: int) -> None:
    """With one state the actions lie side by side, not in separate blocks."""
    Q = m.Q[h]
    highest, last, count = zeros(block(0)) - math.inf, zeros(block(0)), zeros(block(0))
    for i in blocks(0, m.pairs):
        highest = max(highest, where(m.arm[i] >= 0.0, Q[i], -math.inf))
    best = lane_max(highest)
    for i in blocks(0, m.pairs):
        is_best = (Q[i] == best) & (m.arm[i] >= 0.0)
        last, count = where(is_best, m.arm[i], last), count + where(is_best, 1.0, 0.0)
    action, tied = int(lane_max(last)), lane_sum(count)
    if tied > 1:
        skip = int(uniform(m.rng) * tied)
        for a in range(m.A):
            if Q[a] == best:
                action = a if skip >= 0 else action
                skip -= 1
    m.V[h, 0], m.actions[h, 0] = best, action


@kernel
def chosen(m: Struct, h: int, row: Table, out: Table) -> None:
    """out[s] = row[s, the action that `greedy` chose]."""
    if m.S == 1:
        out[0] = row[m.actions[h, 0]]
        return
    for i in blocks(0, m.stride):
        value = row[i]
        for a in range(1, m.A):
            value = where(m.actions[h, i] == a, row[_same_states(m, i, a)], value)
        out[i] = value


@kernel
def highest(m: Struct, h: int, row: Table, out: Table) -> None:
    """out[s] = the largest row[s, a] of a legal action. It must follow `greedy`, and spoils the illegal entries."""
    for i in blocks(0, m.pairs):
        row[i] = where(m.Q[h, i] > -math.inf, row[i], -math.inf)
    if m.S == 1:
        best = zeros(block(0)) - math.inf
        for i in blocks(0, m.pairs):
            best = max(best, where(m.arm[i] >= 0.0, row[i], -math.inf))
        out[0] = lane_max(best)
        return
    for i in blocks(0, m.stride):
        value = row[i]
        for a in range(1, m.A):
            value = max(row[_same_states(m, i, a)], value)
        out[i] = value


@kernel
def best_value(m: Struct, h: int, s: int) -> float:
    """max_a Q_h(s, a), which is 0 after the last step."""
    if h == m.H:
        return 0.0
    best = m.Q[h, s]
    for a in range(1, m.A):
        best = max(best, m.Q[h, a * m.stride + s])
    return best


@kernel
def act_greedily(m: Struct) -> None:
    """The plan of an agent that has learned its Q already."""
    for h in range(m.H):
        greedy(m, h)


@kernel
def _spread(x: Struct, h: int, s: int) -> None:
    m = x.model
    is_illegal, count = m.is_illegal[h * (len(m.is_illegal) > 1)], m.A
    for a in range(m.A):
        count -= is_illegal[a * m.stride + s]
    for a in range(m.A):
        x.probabilities[h, s, a] = 0.0 if is_illegal[a * m.stride + s] else x.share / count


@kernel
def act_with_noise(x: Struct) -> None:
    """`act_greedily`, but with a `share` of each state's probability spread over its legal actions."""
    m = x.model
    for h in range(m.H if x.share < 1.0 else 0):  # the probabilities begin uniform
        greedy(m, h)
        for s in range(m.S):
            if m.masked:
                _spread(x, h, s)
            else:
                for a in range(m.A):
                    x.probabilities[h, s, a] = x.share / m.A
            x.probabilities[h, s, m.actions[h, s]] += 1.0 - x.share


@kernel
def check_row(m: Struct, h: int) -> None:
    """Of a user's formula. Only at the first step can an infinite Q do no harm."""
    fill_illegal(m, h, 0.0)
    for i in blocks(0, m.pairs):
        Q = where(m.is_pair[i] > 0.0, m.Q[h, i], 0.0)
        if flags(fabs(min(Q, 0.0) if h == 0 else Q) < LARGEST) != 2**WIDTH - 1:
            raise RegretlabError(NOT_FINITE)


@kernel
def check_states(m: Struct, values: Table) -> None:
    """Of the other values that a user's formulas carry backward."""
    for i in blocks(0, len(values)):
        if flags(where(fabs(values[i]) < LARGEST, 0.0, m.is_state[i]) > 0.0):
            raise RegretlabError(NOT_FINITE)
