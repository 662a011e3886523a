"""Lists of the next states seen, so that an agent with dense counts need not sum their zeros.

seen[t, s, a, 0] is how many states a pair has led to. They follow it, in rising order.
"""

from typing import Any

import numpy as np

FEW_STATES = 12  # up to here, a sum over all states is quicker


def first_successors(agent: Any) -> np.ndarray:
    """For an agent's (T, S, A, S) `counts`. A subclass may change those, to add a prior say, so it lists all states."""
    return _listed(np.broadcast_to(not type(agent).__module__.startswith("regretlab."), agent.counts.shape))


def _listed(is_seen: np.ndarray) -> np.ndarray:
    seen = np.zeros((*is_seen.shape[:-1], is_seen.shape[-1] + 1), np.int16)  # counts that fit have under 2^15 states
    if is_seen.any():
        rising = np.argsort(~is_seen, axis=-1, kind="stable")
        seen[..., 0], seen[..., 1:] = is_seen.sum(axis=-1), rising * np.take_along_axis(is_seen, rising, -1)
    return seen


def add_successor(row: np.ndarray, y: int) -> None:
    """Put y in a pair's list, unless it is there."""
    place = 1
    while place <= row[0] and row[place] < y:
        place += 1
    if place > row[0] or row[place] != y:
        row[0] += 1
        for j in range(row[0], place, -1):
            row[j] = row[j - 1]
        row[place] = y


def with_successors(stored: dict[str, Any], *tables: str) -> dict[str, Any]:
    """An agent's stored attributes, with the lists made from these tables if it was stored without them."""
    if "seen" in stored or not stored.keys() >= {*tables}:
        return stored
    return stored | {"seen": _listed(np.any([stored[name] > 0 for name in tables], axis=0))}
