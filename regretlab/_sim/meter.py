"""A run's metrics. Both loops hand each scored policy to the same kernel, so they agree to the bit."""

import math
import numbers
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, about, frozen, require, restore
from regretlab._native import Struct, bind, blocks, flags, is_compiled_sized, kernel, padded, table, where
from regretlab._sim.ledger import CHECKPOINTS, with_latest
from regretlab._sim.metrics import LOGGED, TABLES, WITH_EPSILON, can_give, epsilon_of, metric_columns
from regretlab._sim.scoring import PolicyScorer, score_distribution
from regretlab._sim.switching import has_switched, last_policy, make_stochastic
from regretlab.mdp import MDP, played_gaps

_ROUNDING = 1e-9  # a gap of 0.8 - 0.7 is not over 0.1
_FEW_ACTIONS = 8  # up to here, a masked sum for each action is quicker than one for each state
_SWITCHES, _SUBOPTIMALITY, _MISTAKES = range(3)  # in x.values. Each epsilon has its count, then its last episode


@kernel
def _occupy(x: Struct, scorer: Struct, policy: Struct, stochastic: int) -> None:
    """Add the policy's occupancy. Scoring has left its state distributions in the scorer."""
    for h in range(scorer.H):
        if stochastic:
            for s in range(scorer.S):
                mass = scorer.mass[h, s]
                for a in range(scorer.A):
                    x.played[h, a, s] += mass * policy.probabilities[h, s, a]
        elif min(scorer.S, _FEW_ACTIONS) >= scorer.A:
            for i in blocks(0, len(scorer.mass[h])):
                masses, actions = scorer.mass[h, i], policy.actions[h, i]
                if flags(masses > 0.0):
                    for a in range(scorer.A):
                        x.played[h, a, i] = x.played[h, a, i] + where(actions == a, masses, 0.0)
        else:
            for s in range(scorer.S):
                x.played[h, policy.actions[h, s], s] += scorer.mass[h, s]


@kernel
def _measure(x: Struct, scorer: Struct, policy: Struct, stochastic: int, regret: float, episode: int) -> None:
    """Take in the policy that `score_declared` has just scored. Episodes count from 1."""
    if len(x.played) and regret > 0.0:
        _occupy(x, scorer, policy, stochastic)
    if len(x.last.actions) and has_switched(x.last, scorer, policy) and episode > 1:
        x.values[_SWITCHES] += 1.0
    for j in range(len(x.epsilons) if regret > 0.0 else 0):
        if regret > x.epsilons[j]:
            x.values[_MISTAKES + 2 * j] += 1.0
            x.values[_MISTAKES + 2 * j + 1] = episode
    if episode == x.due[0]:
        x.values[_SUBOPTIMALITY] = score_distribution(scorer, policy, stochastic, x.p0)


class Meter:
    """Keeps the metrics of one run.

    Attributes:
        series: the names of the metrics that are written down at each checkpoint.
        visits: (H, S, A), to which a loop adds by itself. It is empty unless it is asked for.
    """

    def __init__(self, mdp: MDP, agent: Any, names: tuple[str, ...]) -> None:
        if lacking := [name.removeprefix(LOGGED) for name in names if not can_give(agent, name)]:
            raise RegretlabError(
                f"The metric '{LOGGED}{lacking[0]}' needs an attribute, property or method {lacking[0]!r}, "
                f"which a new {type(agent).__name__} does not have."
            )
        H, S, A = mdp.shape
        self._mdp, self._agent, self._names, self._A, self.series = mdp, agent, names, A, metric_columns(names)
        require(16 * H * padded(S) * A * len({*names} & {*TABLES}), "The tables of these metrics")
        self.visits = table(H * ("visits" in names), S, A, dtype=np.int64)
        self._places, epsilons = {"switches": _SWITCHES, "suboptimality": _SUBOPTIMALITY}, dict[float, int]()
        for name in sorted(names):  # a state does not depend on their order
            if (kind := name.partition("@")[0]) in WITH_EPSILON:
                j = epsilons.setdefault(epsilon_of(name), len(epsilons))
                self._places[name] = _MISTAKES + 2 * j + WITH_EPSILON.index(kind)
        self._columns, self._history = sorted(self.series), np.zeros((len(CHECKPOINTS), len(self.series)))
        self._x = Struct(
            played=table(H * ("regret_paid" in names), A, padded(S)),  # the occupancy of the episodes with regret
            last=last_policy(mdp if "switches" in names else None),
            epsilons=frozen(np.array([*epsilons], float) * (1 + _ROUNDING)),
            values=table(_MISTAKES + 2 * len(epsilons)),
            due=table(1, dtype=np.int64),  # the episode whose suboptimality is wanted
            p0=np.ascontiguousarray(mdp.p0),
        )

    def attach(self, scorer: Struct, policy: Struct, stochastic: bool, sized: bool) -> tuple[int, int]:
        """For a compiled loop: the addresses of the kernel to call after scoring, and of its first argument."""
        if stochastic and "switches" in self._names and not len(self._x.last.probabilities):
            make_stochastic(self._x.last, self._A)
        return bind(_measure, self._x, scorer, policy, int, float, int, sized=sized).address, self._x.address

    def has_sized_code(self, scorer: Struct, policy: Struct) -> bool:
        return is_compiled_sized(_measure, self._x, scorer, policy, int, float, int)

    def take(self, scorer: PolicyScorer, regret: float, episode: int) -> None:
        """For Python, after `scorer.regret`. An agent may give actions in one episode and probabilities in the next."""
        last, policy = self._x.last, scorer.tables
        if len(last.actions) and scorer._stochastic and not len(last.probabilities):
            make_stochastic(last, self._A)
        elif len(last.probabilities) and not scorer._stochastic:
            policy.probabilities[:] = policy.actions[:, : self._mdp.n_states, None] == np.arange(self._A)
        if "_call" not in vars(self):
            self._call = bind(_measure, self._x, scorer._x, policy, int, float, int).call
        self._call(self._x.address, scorer._x.address, policy.address, scorer._stochastic, regret, episode)

    def next_pause(self, done: int, stop: int) -> int:
        """Where a loop on its way to `stop` must next call `write_down`."""
        if self.series:
            stop = min(stop, CHECKPOINTS.item(CHECKPOINTS.searchsorted(done + 1)))
        self._x.due[0] = stop * ("suboptimality" in self._names)
        return stop

    def write_down(self, done: int) -> None:
        if self.series and CHECKPOINTS.item(j := CHECKPOINTS.searchsorted(done)) == done:
            self._history[j] = self._row()

    def _row(self) -> list[float]:
        values, places = self._x.values, self._places
        return [values.item(places[name]) if name in places else self._logged(name) for name in self._columns]

    def _logged(self, name: str) -> float:
        value = getattr(self._agent, name.removeprefix(LOGGED))
        if callable(value):
            with about(f"The metric {name!r}, which is called without arguments"):
                value = value()
        value = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
        if not isinstance(value, numbers.Real | None):
            raise RegretlabError(f"The metric {name!r} must be one number, but is of type {type(value).__name__}.")
        return math.nan if value is None else float(value)

    def read(self, done: int) -> dict[str, np.ndarray]:
        """Each metric. The series have an entry for each row of the loop's `record`."""
        rows = with_latest(done, self._history, np.array(self._row()))[1]
        found = dict(zip(self._columns, rows.T, strict=True)) | {"visits": self.visits}
        if len(played := self._x.played):
            found["regret_paid"] = played_gaps(self._mdp) * played[:, :, : self._mdp.n_states].swapaxes(1, 2)
        counts = self._places.keys() - {"suboptimality"}
        return {name: found[name].astype(np.int64 if name in counts else found[name].dtype) for name in self._names}

    def state(self) -> dict[str, np.ndarray]:
        """Its own arrays. The last policy's reach is found again when it is needed."""
        x = self._x
        last = x.last.probabilities if len(x.last.probabilities) else x.last.actions
        return {"values": x.values, "history": self._history, "last": last, "played": x.played, "visits": self.visits}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        restore(self.state(), state)
        if not ((self._x.last.actions < self._A).all() and (self._x.last.actions >= -1).all()):
            raise RegretlabError("The stored policy has an action that does not exist.")
