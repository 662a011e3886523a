"""The sparse table behind every MDP: for each (step, state, action), its possible outcomes."""

from dataclasses import dataclass

import numpy as np

from regretlab._base import MAX_ENTRIES, RegretlabError, amount, require


def place(index: int, shape: tuple[int, ...]) -> str:
    """Words for a flat index into a (tables, S, A) array."""
    h, s, a = np.unravel_index(index, shape)
    return (f"step {h}, " if shape[0] > 1 else "") + f"state {s}, action {a}"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Row (t, s, a) owns entries starts[row]:starts[row + 1]. There is one table t, or one per step.

    Entries have positive probability and are sorted by next state. One next state appears twice only
    if it pays two different rewards. `reward` is None where rewards do not depend on the outcome.
    """

    shape: tuple[int, int, int]
    starts: np.ndarray
    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray | None

    @property
    def rows(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def workspace(self) -> int:
        """The bytes of temporary arrays that a pass over one step may hold."""
        _, S, A = self.shape
        return 18 * int(np.diff(self.starts[:: S * A]).max()) + 56 * S * A + 32 * S

    def span(self, h: int) -> tuple[slice, np.ndarray]:
        """The entries of step h, and where each of its rows starts among them."""
        tables, S, A = self.shape
        row = h % tables * S * A
        starts = self.starts[row : row + S * A + 1]
        return slice(starts[0], starts[-1]), starts - starts[0]

    def expect(self, h: int, values: np.ndarray) -> np.ndarray:
        """(S, A): the mean of values[s_next] after step h."""
        entries, starts = self.span(h)
        terms = self.probability[entries] * values[self.next_state[entries]]
        return np.add.reduceat(terms, starts[:-1]).reshape(self.shape[1:])

    def advance(self, h: int, mass: np.ndarray) -> np.ndarray:
        """(S,): where the (S, A) mass at step h arrives."""
        entries, starts = self.span(h)
        flow = self.probability[entries] * np.repeat(mass.ravel(), np.diff(starts))
        return np.bincount(self.next_state[entries], flow, self.shape[1])

    def average(self, per_entry: np.ndarray) -> np.ndarray:
        """(tables, S, A): each row's mean of a quantity that is given for every entry."""
        return np.add.reduceat(self.probability * per_entry, self.starts[:-1]).reshape(self.shape)

    def dense(self) -> np.ndarray:
        """(tables, S, A, S)."""
        length, count = self.shape[1], len(self.starts) - 1
        if count * length > MAX_ENTRIES:
            raise RegretlabError(
                f"A dense P would have {count * length:,} entries ({amount(8 * count * length)}); "
                f"the limit is {MAX_ENTRIES:,}. Use mdp.outcomes() for the non-zero ones."
            )
        require(8 * count * length + 16 * len(self.probability) + 16 * count, "A dense P")
        flat = np.bincount(self.rows * length + self.next_state, self.probability, count * length)
        return flat.reshape(*self.shape, length)


def normalised(probability: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to 1. Those that already do, to float64 rounding, keep their exact bits."""
    lengths, sums = np.diff(starts), np.add.reduceat(probability, starts[:-1])
    exact = np.abs(sums - 1) <= 2 * lengths * np.finfo(float).eps
    return probability / np.repeat(np.where(exact, 1.0, sums), lengths)
