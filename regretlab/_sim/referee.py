"""Whether the steps of someone else's environment could have come from an MDP."""

import itertools
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from regretlab._base import require
from regretlab.mdp import MDP, tables_of

_ODDS = 1e9  # a faithful environment fails the test of frequencies once in so many lifetimes
_DEVIATIONS = 8  # how far a Gaussian reward may stray


class Outcome(NamedTuple):
    probability: float
    state: int
    reward: float
    slack: float  # how far the reward may be off
    kind: tuple[int, float]  # outcomes that an ended episode may not tell apart are of one kind


class _Row:
    """One state and action: its outcomes, and the evidence against their probabilities.

    The evidence is the log of a Bayes factor, for a Dirichlet prior around them. If they are right, it is a
    martingale of mean 1, which by Ville's inequality ever reaches x with probability at most 1 / x.
    """

    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes, self.chances = outcomes, dict.fromkeys((each.kind for each in outcomes), 0.0)
        for each in outcomes:
            self.chances[each.kind] += each.probability
        self.counts, self.visits, self.evidence = Counter[tuple[int, float]](), 0, 0.0

    def count(self, outcome: Outcome) -> None:
        weight, p = 2 * len(self.chances), self.chances[outcome.kind]
        self.evidence += math.log((weight + self.counts[outcome.kind] / p) / (weight + self.visits))
        self.counts[outcome.kind] += 1
        self.visits += 1


class Referee:
    """Knows the outcomes that a step can have, and counts those that it had.

    Attributes:
        spent: (H + 1, S): whether nothing more can be won or lost, so that an episode may as well end.
    """

    def __init__(self, mdp: MDP) -> None:
        (H, S, _), self._mdp, table = mdp.shape, mdp, tables_of(mdp).outcomes
        require(2 * (H + 1) * S + table.workspace, "Checking steps against this MDP")
        self.spent = np.ones((H + 1, S), bool)
        for h in reversed(range(H)):
            self.spent[h] = ((mdp.mu[h] == 0) & (table.expect(h, ~self.spent[h + 1]) == 0)).all(axis=1)
        self._idle = np.asarray(self.spent.all(axis=0))
        is_new = np.any(self.spent[1:] != self.spent[:-1], axis=1) | (not mdp.stationary)
        self._eras = np.cumsum(is_new).tolist()  # steps of one era share their rows
        self._rows: dict[tuple[int, int, int], _Row] = {}
        self._most = math.log(_ODDS * math.prod(mdp.shape))

    def outcomes(self, h: int, s: int, a: int) -> list[Outcome]:
        return self._row(h, s, a).outcomes

    def match(self, h: int, s: int, a: int, r: float, y: int | None, terminated: bool, stops: bool) -> Outcome | None:
        """The outcome that pays r and leads to y. If the episode `stops`, one that leads to an end will do too."""
        found = None
        for outcome in self._row(h, s, a).outcomes:
            if abs(r - outcome.reward) <= outcome.slack:
                if outcome.state == y:
                    return outcome
                if stops and (self.spent[h + 1, outcome.state] if terminated else self._idle[outcome.state]):
                    found = outcome
        return found

    def count(self, h: int, s: int, a: int, outcome: Outcome) -> tuple[int, int, float] | None:
        """If this outcome has now come too often to believe: how often, in how many tries, and its probability."""
        if len((row := self._row(h, s, a)).chances) > 1:
            row.count(outcome)
            if row.evidence > self._most:
                return row.counts[outcome.kind], row.visits, row.chances[outcome.kind]
        return None

    def matters_after(self, steps: int) -> bool:
        """Whether an episode that is cut off after so many steps can lose anything by it."""
        table, reached = tables_of(self._mdp).outcomes, self._mdp.p0 > 0
        for h in range(steps):
            reached = table.advance(h, np.repeat(reached, self._mdp.n_actions)) > 0
        return not self.spent[steps, reached].all()

    def _row(self, h: int, s: int, a: int) -> _Row:
        if (row := self._rows.get(key := (self._eras[h], s, a))) is None:
            row = self._rows[key] = _Row(self._listed(h, s, a))
        return row

    def _listed(self, h: int, s: int, a: int) -> list[Outcome]:
        mdp, (table, _, spreads) = self._mdp, tables_of(self._mdp)
        row = int(np.ravel_multi_index((h % table.shape[0], s, a), table.shape))
        (low, high), spread, listed = mdp.reward_range, spreads.item(h % len(spreads), s, a), []
        for e in range(*table.starts[row : row + 2]):
            y, mean = table.next_state.item(e), mdp.mu.item(h, s, a) if table.reward is None else table.reward.item(e)
            paid = {
                "bernoulli": [((high - mean) / (high - low), low), ((mean - low) / (high - low), high)],
                "two-point": [(0.5, mean - spread), (0.5, mean + spread)],
            }.get(mdp.rewards, [(1.0, mean)])
            noise = _DEVIATIONS * spread * (mdp.rewards == "gaussian")
            for p, r in paid:
                slack = noise + 2**-23 * abs(r) + 1e-15 * min(1, high - low)  # an environment may pay in float32
                kind = -1 if self.spent[h + 1, y] else y, r
                listed += [Outcome(p * table.probability.item(e), y, r, slack, kind)] * (p > 0)
        # Rewards that might be taken for one another are no evidence of which outcome it was.
        ordered = sorted({(each.kind, each.slack) for each in listed})
        if any(i[0] == j[0] and j[1] - i[1] <= u + v for (i, u), (j, v) in itertools.pairwise(ordered)):
            return [each._replace(kind=(each.kind[0], 0.0)) for each in listed]
        return listed
