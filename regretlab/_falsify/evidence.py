"""Playing an agent and its reference on one MDP, and what the runs show."""

import math
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regretlab._falsify.sketch import Sketch
from regretlab._loops import metrics_of, start
from regretlab._plots import is_stuck, regret_interval
from regretlab._sim import COLUMNS
from regretlab._theory import audit
from regretlab.envs import TabularEnv
from regretlab.mdp import solve, uniform_value

LEVEL = 0.99  # of every interval and test
FLOOR = 1.0  # the reference's regret counts as at least this, or any agent would be infinitely worse somewhere
LONGER = 10  # a run that looks stuck may be exploring still, so it is played again for this many times as long
_AUDITED = 20  # episodes of a run
_SHORTEST = 500  # episodes of a part of a run
_MANY_STUCK = 0.15  # a share that the final test can tell from none


class OutOfTime(Exception):
    pass


class Side(NamedTuple):
    cls: type
    params: dict[str, Any]
    name: str


class Played(NamedTuple):
    episodes: np.ndarray
    regret: np.ndarray
    final: float  # its regret; or for a part of a run, what that would be at its latest rate
    stuck: bool
    paid: np.ndarray | None  # (H, S, A)


@dataclass
class Contest:
    """What is the same for every MDP."""

    agent: Side
    reference: Side
    episodes: int
    ratio: float  # the least that counts as far worse
    claims: list[str]
    delta: float  # the share of runs in which a claim may fail
    deadline: float = math.inf
    runs: float = 0

    def is_late(self, done: int = 0) -> bool:
        return time.monotonic() > self.deadline

    def mind_the_time(self) -> None:
        if self.is_late():
            raise OutOfTime


@dataclass
class Evidence:
    """The runs on one MDP, on consecutive seeds. A run that the deadline cuts off raises OutOfTime, and is dropped."""

    contest: Contest
    sketch: Sketch
    first_seed: int
    part: float = 1.0  # of each run that is played
    patient: bool = False  # whether a run counts as stuck only if a longer one is too
    metrics: tuple[str, ...] = ()
    own: list[Played] = field(default_factory=list)
    others: list[Played] = field(default_factory=list)
    broken: list[list[str]] = field(default_factory=list)  # the claims that failed in each audited run

    def __post_init__(self) -> None:
        self.mdp = self.sketch.mdp()
        self.uniform = solve(self.mdp).value - uniform_value(self.mdp)
        self.has_a_choice = self.uniform > 1e-9

    def gather(self, own: int = 0, others: int = 0, audits: int = 0) -> "Evidence":
        """Play until there are as many of each. Claims rest on bounded rewards, so noisy ones are not audited."""
        c = self.contest
        try:
            while len(self.own) < own:
                self.own.append(self._play(c.agent, len(self.own), self.metrics))
            while len(self.others) < others:
                self.others.append(self._play(c.reference, len(self.others), ()))
            while len(self.broken) < audits and not self.sketch.noise:
                self.broken.append(self._audit(len(self.broken)))
        except Exception as error:
            error.add_note(f"It happened on this MDP. {self.sketch}")
            raise
        return self

    def _play(self, side: Side, j: int, metrics: tuple[str, ...]) -> Played:
        K = self.contest.episodes
        run = self._run(side, j, K, max(round(self.part * K), min(K, _SHORTEST)), metrics)
        if run.stuck and self.patient:
            return run._replace(stuck=self._run(side, j, LONGER * K, LONGER * K, ()).stuck)
        return run

    def _run(self, side: Side, j: int, K: int, length: int, metrics: tuple[str, ...]) -> Played:
        """The first `length` of K episodes."""
        c = self.contest
        c.mind_the_time()
        player = start(TabularEnv(self.mdp), side.cls, K, self.first_seed + j, dict(side.params), metrics=metrics)
        player.drive(length, c.is_late)
        episodes, rows = player.record()
        if episodes[-1] < length:
            raise OutOfTime
        c.runs += length / c.episodes
        regret = rows[:, COLUMNS.index(player.measure)]
        late = (regret[-1] - np.interp(length / 2, episodes, regret)) / (length / 2)
        final, stuck = regret[-1] + late * (K - length), is_stuck(episodes, regret, max(self.uniform, 1e-6))
        return Played(episodes, regret, final, stuck, metrics_of(player).get("regret_paid"))

    def _audit(self, j: int) -> list[str]:
        c = self.contest
        c.mind_the_time()
        options: dict[str, Any] = {"every": max(1, c.episodes // _AUDITED), "claims": c.claims, "progress": False}
        found = audit(self.mdp, c.agent.cls, c.episodes, self.first_seed + j, c.agent.params, **options)
        c.runs += 1
        return [name for name in c.claims if found.checks[name].violations]

    def severity(self, goal: str) -> float:
        """A guide for the search, which luck can raise. From 1 up it looks like a fault."""
        if goal == "claims":
            return sum(map(bool, self.broken)) / max(len(self.broken), 1) / min(3 * self.contest.delta + 0.1, 1)
        if not self.others:
            return 0.0
        ratio = max(finals(self.own).mean(), 0) / max(finals(self.others).mean(), FLOOR)
        if goal == "stuck":
            return max(stuck_share(self.own) - stuck_share(self.others), 0) / _MANY_STUCK * min(ratio / 2, 1)
        return ratio / self.contest.ratio

    def ratio(self) -> tuple[float, float, float]:
        """Of the mean regrets, with an interval that holds whenever both means are within their own."""
        own, others = (regret_interval(finals(runs), (1 + LEVEL) / 2) for runs in (self.own, self.others))
        mean, low, high = np.array(own) / np.maximum(np.array(others)[[0, 2, 1]], FLOOR)
        return float(mean), float(low), float(high)

    def faults(self) -> tuple[str, ...]:
        """The goals that are met beyond doubt. This is a fair test only on seeds that have chosen nothing."""
        from scipy.stats import fisher_exact

        table = [np.bincount([not run.stuck for run in runs], minlength=2) for runs in (self.own, self.others)]
        is_met = {
            "regret": self.ratio()[1] >= self.contest.ratio,
            "stuck": fisher_exact(table, "greater").pvalue < (1 - LEVEL) / 2 and self.ratio()[0] > 1,
            "claims": bool(self.broken) and share_interval(list(map(bool, self.broken)))[0] > self.contest.delta,
        }
        return tuple(goal for goal in is_met if is_met[goal])


def finals(runs: list[Played]) -> np.ndarray:
    return np.array([run.final for run in runs])


def stuck_share(runs: list[Played]) -> float:
    return sum(run.stuck for run in runs) / len(runs)


def share_interval(flags: list[bool]) -> tuple[float, float]:
    """Clopper and Pearson's, for the share that is true."""
    from scipy.stats import binomtest

    low, high = binomtest(sum(flags), len(flags)).proportion_ci(LEVEL)
    return float(low), float(high)
