"""When a run's running totals are written down."""

import math
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_choice

_PER_DECADE = 40
# The grid does not depend on a run's length, so a longer run's record begins with a shorter one's.
CHECKPOINTS = np.unique(np.rint(10 ** (np.arange(18 * _PER_DECADE + 1) / _PER_DECADE)).astype(np.int64))
CHECKPOINTS.flags.writeable = False

# The columns of a record. Each is a sum over episodes.
COLUMNS = ("policy", "gap", "reward")
POLICY, GAP, REWARD = range(len(COLUMNS))


def with_latest(episodes: int, history: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The checkpoints up to `episodes` and their rows, ending in `episodes` itself and `totals`."""
    if episodes == 0:
        return np.zeros(0, np.int64), np.zeros((0, len(totals)))
    before = int(np.searchsorted(CHECKPOINTS, episodes))
    return np.append(CHECKPOINTS[:before], episodes), np.vstack([history[:before], totals])


def regret_column(rows: np.ndarray, measure: str) -> np.ndarray:
    """Of a record's rows."""
    column = rows[:, COLUMNS.index(check_choice("measure", measure, ("policy", "gap")))]
    if np.isnan(column).any():
        raise RegretlabError("Some episodes had no single known policy, so only the 'gap' measure covers them all.")
    return column


class Ledger:
    """Running totals over episodes, and their history, in constant memory."""

    def __init__(self) -> None:
        self.episodes = self._recorded = 0
        self._totals = [0.0] * len(COLUMNS)
        self._history = np.zeros((len(CHECKPOINTS), len(COLUMNS)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _history=np.array(state["_history"]))  # it may arrive read-only

    def add(self, policy: float | None, gap: float, reward: float) -> None:
        self._totals[POLICY] += math.nan if policy is None else policy
        self._totals[GAP] += gap
        self._totals[REWARD] += reward
        self.episodes += 1
        if self.episodes == CHECKPOINTS.item(self._recorded):
            self._history[self._recorded] = self._totals
            self._recorded += 1

    def total(self, column: int) -> float:
        """NaN if an episode had no such entry."""
        return self._totals[column]

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        return with_latest(self.episodes, self._history, np.array(self._totals))


class KeepsLedger:
    """How a user reads the ledger of a tracker or a callback."""

    _ledger: Ledger

    @property
    def episodes(self) -> int:
        """How many episodes have ended."""
        return self._ledger.episodes

    @property
    def gap_regret(self) -> float:
        """The gap regret, summed over all finished episodes."""
        return self._ledger.total(GAP)

    @property
    def policy_regret(self) -> float | None:
        """The policy regret, summed over all finished episodes; or None if any of them had none."""
        return None if math.isnan(total := self._ledger.total(POLICY)) else total

    def curve(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """The cumulative regret so far, to plot.

        Args:
            measure: "policy" or "gap".

        Returns:
            Two arrays, which are log-spaced counts of episodes that end in `episodes`, and the regret up to each.
        """
        episodes, rows = self._ledger.record()
        return episodes, regret_column(rows, measure)
