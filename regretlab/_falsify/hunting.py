"""The stages of a search: try many MDPs, play the best again, shrink the winner, and confirm it on fresh seeds."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretlab._falsify.evidence import Contest, Evidence, OutOfTime
from regretlab._falsify.shrinking import shrink
from regretlab._falsify.sketch import Sketch
from regretlab._falsify.space import suggest, wire
from regretlab._tuning import quiet_optuna

FIRST_SEED = 2 * 10**9  # apart from reported runs, and from those of `tune`
_SEEDS_EACH = 10**7  # of one search
# How much of a run is played, and how many runs. An MDP goes on to the next rung if it is among the best quarter.
_RUNGS = ((0.08, 4), (0.25, 12), (1.0, 16))
_SEMIFINAL, _SHRINKING, _FINAL = 32, 24, 100  # the agent's runs on one MDP
_SEMIFINALISTS = 6
_LATER_RUNS = 2000  # about what the stages after the first take
_SIZE_PENALTY = 0.004  # of log severity, for each outcome and step


@dataclass
class Hunt:
    contest: Contest
    goals: tuple[str, ...]  # the first steers the search
    bandit: bool
    seed: int
    began: float
    seconds: float
    tried: list[Evidence] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._seeds = itertools.count(FIRST_SEED + self.seed * _SEEDS_EACH, _FINAL)

    def search(self, trials: int | None, show: Callable[[int], object]) -> None:
        import optuna

        with quiet_optuna():
            sampler = optuna.samplers.TPESampler(seed=self.seed % 2**32, n_startup_trials=40)
            study = optuna.create_study(sampler=sampler, direction="maximize")
        goal, rungs = self.goals[0], [list[float]() for _ in _RUNGS]
        with self._share(0.97):
            while len(self.tried) != trials and not self._must_move_on():
                trial = study.ask()
                sketch = wire(
                    suggest(trial, self.bandit, goal != "claims"), np.random.default_rng([self.seed, trial.number])
                )
                for (part, count), earlier in zip(_RUNGS, rungs, strict=True):
                    evidence = self._fresh(sketch, part=part)
                    severity = self._gather(evidence, goal, count).severity(goal) if evidence.has_a_choice else 0
                    earlier.append(severity)
                    if severity <= np.quantile(earlier, 0.75):
                        break
                if "claims" in self.goals and not trial.number % 16:
                    evidence.gather(audits=1)
                with quiet_optuna():
                    study.tell(trial, math.log(severity + 0.01) - _SIZE_PENALTY * sketch.size)
                self.tried.append(evidence)
                show(len(self.tried))

    def verdict(self) -> Evidence | None:
        """Runs on fresh seeds: of the first MDP that is confirmed to meet a goal, or else of the nearest miss."""
        nearest = None
        for goal in self.goals if self.tried else ():
            best = self._semifinal(goal)
            is_suspect = best.severity(goal) >= 1
            sketches = [self._shrunk(best, goal), best.sketch] if is_suspect else [best.sketch] * (nearest is None)
            for sketch in dict.fromkeys(sketches):
                if final := self._final(sketch, goal):
                    if {*final.faults()} & {*self.goals}:
                        return final
                    nearest = nearest or final
        return nearest

    def _semifinal(self, goal: str) -> Evidence:
        """A few runs can be lucky, so the MDPs that reached the last rung come first."""
        suspects = [each for each in self.tried if each.severity(goal) >= (goal != self.goals[0])] or self.tried[:1]
        ranked = sorted(suspects, key=lambda e: (e.has_a_choice, e.part, _merit(e, goal)), reverse=True)
        again = []
        with self._share(0.25):
            for each in ranked[: _SEMIFINALISTS if goal == self.goals[0] else 2]:
                again.append(self._gather(self._fresh(each.sketch, patient=goal == "stuck"), goal, _SEMIFINAL))
        return max(again, key=lambda each: (each.has_a_choice, _merit(each, goal)), default=ranked[0])

    def _shrunk(self, best: Evidence, goal: str) -> Sketch:
        """A simpler MDP must keep a choice and a third of the severity, and stay well clear of 1."""
        severity, sketch = best.severity(goal), best.sketch
        least = min(severity, max(severity / 3, 2))

        def shows_fault(simpler: Sketch) -> bool:
            return (
                (evidence := self._fresh(simpler, patient=goal == "stuck")).has_a_choice
                and self._gather(evidence, goal, _SHRINKING // 2).severity(goal) >= least / 2
                and self._gather(evidence, goal, _SHRINKING).severity(goal) >= least
            )

        with self._share(0.65):
            for sketch in shrink(best.sketch, shows_fault):  # noqa: B007
                pass
        return sketch

    def _final(self, sketch: Sketch, goal: str) -> Evidence | None:
        evidence = self._fresh(sketch, patient=True, metrics=("regret_paid",))
        with self._share(0.8):
            for count in range(1, _FINAL + 1):
                evidence.gather(count, count, (count if goal == "claims" else count // 8) * bool(self.contest.claims))
        del evidence.own[len(evidence.others) :]
        return evidence if len(evidence.own) > 2 else None

    def _fresh(self, sketch: Sketch, **options: Any) -> Evidence:
        return Evidence(self.contest, sketch, next(self._seeds), **options)

    def _gather(self, evidence: Evidence, goal: str, count: int) -> Evidence:
        """A sound reference varies far less than a broken agent, and so plays fewer runs."""
        return evidence.gather(audits=count // 2) if goal == "claims" else evidence.gather(count, count // 4)

    def _must_move_on(self) -> bool:
        spent = time.monotonic() - self.began
        return spent + min(0.45 * self.seconds, _LATER_RUNS * spent / max(self.contest.runs, 1)) > self.seconds

    @contextlib.contextmanager
    def _share(self, share: float) -> Iterator[None]:
        """Stop the block when it has used this share of the time that is left."""
        now = time.monotonic()
        self.contest.deadline = now + share * (self.began + self.seconds - now)
        with contextlib.suppress(OutOfTime):
            yield


def _merit(evidence: Evidence, goal: str) -> float:
    return evidence.severity(goal) * math.exp(-_SIZE_PENALTY * evidence.sketch.size)
