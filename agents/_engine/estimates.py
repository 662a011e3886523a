"""A model's estimates as plain arrays, whether its transitions are dense or packed. See `model` for the notation."""

import copy

import numpy as np

from regretlab._base import require
from regretlab._native import Struct
from regretlab.agents._engine.machine import Engine
from regretlab.agents._engine.model import by_state
from regretlab.agents._engine.state import transitions


def dense_transitions(m: Struct, as_frequencies: bool) -> np.ndarray:
    """(T, S, A, S)."""
    t, s, a, y, count = transitions(m).T
    dense = np.zeros((len(m.n), m.S, m.A, m.S), float if as_frequencies else np.int64)
    dense[t, s, a, y] = count / (by_state(m, m.n)[t, s, a] + m.phantom) if as_frequencies else count
    return dense


def next_bonus(engine: Engine) -> np.ndarray:
    """(H, S, A): Q - r_hat - P_hat.V. The latest plan may be older than the counts, so a copy plans anew."""
    require(engine.x.nbytes(), "A copy of the agent")
    (twin := copy.deepcopy(engine)).plan()
    m = twin.model
    t, s, a, y, count = transitions(m).T
    pair, starts, bonus = a * m.stride + s, np.searchsorted(t, np.arange(len(m.n) + 1)), m.Q - m.r_hat
    for h in range(m.H - 1):
        own = slice(starts[j := h * m.per_step], starts[j + 1])
        bonus[h] -= np.bincount(pair[own], count[own] * m.V[h + 1, y[own]], m.pairs) * m.inv_n[j]
    return by_state(m, bonus)
