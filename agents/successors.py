"""Lists of the next states seen, so that an agent with dense counts need not sum their zeros.

seen[t, s, a, 0] is how many states a pair has led to. They follow it, in rising order.
"""

from typing import Any

import numpy as np

FEW_STATES = 12  # up to here, a sum over all states is quicker


def no_successors(counts: np.ndarray) -> np.ndarray:
    """For (T, S, A, S) counts. A table of them that fits has fewer than 2^15 states."""
    return np.zeros((*counts.shape[:-1], counts.shape[-1] + 1), np.int16)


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
    is_seen = np.any([stored[name] > 0 for name in tables], axis=0)
    seen, rising = no_successors(is_seen), np.argsort(~is_seen, axis=-1, kind="stable")
    seen[..., 0], seen[..., 1:] = is_seen.sum(axis=-1), rising * np.take_along_axis(is_seen, rising, -1)
    return stored | {"seen": seen}
