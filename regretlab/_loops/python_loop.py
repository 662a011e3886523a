"""What the loops share that call an agent's `plan` and `observe` from Python."""

from abc import abstractmethod
from typing import Any

import numpy as np

from regretlab._base import RegretlabError
from regretlab._loops.loop import TabularLoop
from regretlab._sim import Ledger, Meter, PolicyScorer
from regretlab.mdp import MDP


class PythonLoop(TabularLoop):
    name = "gym"

    def __init__(self, mdp: MDP, agent: Any, scorer: PolicyScorer, ledger: Ledger) -> None:
        self.agent, self._mdp, self._scorer, self._ledger = agent, mdp, scorer, ledger
        self._planned: Any = None  # the next episode's policy, if `preview` has asked for it

    def watch(self, metrics: tuple[str, ...]) -> Meter:
        self.meter = Meter(self._mdp, self.agent, metrics)
        return self.meter

    @property
    def episodes(self) -> int:
        return self._ledger.episodes

    def play(self, stop: int) -> None:
        while self._ledger.episodes < stop:
            (_, declared), self._planned = self.preview(), None
            self._play_one(declared)

    def preview(self) -> tuple[Any, Any]:
        if self._planned is None:
            self._planned = self.agent.plan()
        if self._planned is None:
            raise RegretlabError(f"{type(self.agent).__name__}.plan() returned None; it must return a policy.")
        return self.agent, self._planned

    @abstractmethod
    def _play_one(self, declared: Any) -> None:
        """Play what `plan` returned, enter the episode in the ledger, and hand it to the meter if there is one."""

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        return self._ledger.record()
