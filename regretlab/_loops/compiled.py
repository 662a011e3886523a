"""The loop that keeps planning, rollout, learning and exact evaluation in machine code."""

import copy
from typing import Any, Self

import numpy as np

from regretlab._base import restore
from regretlab._loops.episode import episode_fields, play_out
from regretlab._loops.loop import TabularLoop
from regretlab._native import Struct, bind, invoke, is_compiled_sized, kernel, table
from regretlab._sim import (
    CHECKPOINTS,
    COLUMNS,
    GAP,
    POLICY,
    REWARD,
    Meter,
    draw_start,
    score_declared,
    scorer,
    with_latest,
)
from regretlab.agents import Machine
from regretlab.mdp import MDP

_PLAN, _AGENT, _OBSERVE, _LEARNER, _MEASURE, _METER = range(6)  # the addresses in x.calls
_WORTH_LOADING, _WORTH_COMPILING = 0.3, 12.0  # seconds; sized code saves about half


@kernel
def play(x: Struct, stop: int) -> None:
    """Play until `stop` episodes are done, or the agent needs more memory.

    The agent is reached by address, so this compiles once for all agents, and none can see the truth.
    """
    done, recorded = x.clock[0], x.clock[1]
    while done < stop and not x.full[0]:
        invoke(x.calls[_PLAN], (x.calls[_AGENT],))
        s = draw_start(x.world)
        regret = score_declared(x.scorer, x.policy, x.stochastic, s)
        x.totals[POLICY] += regret
        if x.calls[_MEASURE]:
            invoke(x.calls[_MEASURE], (x.calls[_METER], x.scorer, x.policy, x.stochastic, regret, done + 1))
        gap, reward = play_out(x, x.stochastic, s, x.calls[_OBSERVE], x.calls[_LEARNER])
        x.totals[GAP] += gap
        x.totals[REWARD] += reward
        done += 1
        if done == x.checkpoints[recorded]:
            for column in range(len(x.totals)):
                x.history[recorded, column] = x.totals[column]
            recorded += 1
    x.clock[0], x.clock[1] = done, recorded


class CompiledLoop(TabularLoop):
    name = "compiled"

    def __init__(self, mdp: MDP, agent: Any, machine: Machine, seed: int) -> None:
        self.agent, self._mdp, self._machine, probabilities = agent, mdp, machine, machine.probabilities
        self._x = Struct(
            scorer=scorer(mdp),
            **episode_fields(mdp, seed),
            stochastic=probabilities is not None,
            policy=Struct(
                actions=machine.actions,
                probabilities=table(1, 1, 1) if probabilities is None else probabilities,
            ),
            full=machine.full,
            calls=table(6, dtype=np.int64),
            clock=table(2, dtype=np.int64),  # episodes done, checkpoints recorded
            checkpoints=CHECKPOINTS,
            totals=table(len(COLUMNS)),
            history=table(len(CHECKPOINTS), len(COLUMNS)),
        )
        self.compile(sized=False)

    def compile(self, sized: bool) -> None:
        sized = sized and self._machine.can_be_sized  # else the code would not see a table grow
        self._x.calls[:_MEASURE] = self._machine.bind(sized)
        if self.meter:
            self._x.calls[_MEASURE:] = self.meter.attach(self._x.scorer, self._x.policy, self._x.stochastic, sized)
        self._play = bind(play, self._x, int, sized=sized, nogil=True).call
        self._sized = sized

    def speed_up(self, seconds_left: float) -> None:
        """Switch to code compiled for these very sizes, if the rest of the run is long enough to repay it."""
        if self._sized or not self._machine.can_be_sized or seconds_left < _WORTH_LOADING:
            return
        if seconds_left > _WORTH_COMPILING or self._has_sized_code():
            self.compile(sized=True)

    def _has_sized_code(self) -> bool:
        x, meter = self._x, self.meter
        has_own = is_compiled_sized(play, x, int) and self._machine.has_sized_code()
        return has_own and (not meter or meter.has_sized_code(x.scorer, x.policy))

    def watch(self, metrics: tuple[str, ...]) -> Meter:
        self.meter = Meter(self._mdp, self.agent, metrics)
        if len(self.meter.visits):
            self._x.replace("visits", self.meter.visits)
        self.compile(self._sized)
        return self.meter

    @property
    def episodes(self) -> int:
        return int(self._x.clock[0])

    def play(self, stop: int) -> None:
        while self.episodes < stop:
            with self._machine.running():
                self._play(self._x.address, stop)

    def preview(self) -> tuple[Any, Any]:
        twin = copy.deepcopy(self.agent)  # it makes the very plan that `play` is about to make
        return twin, twin.plan()

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        return with_latest(self.episodes, self._x.history, self._x.totals)

    @property
    def resumable(self) -> Self:
        return self

    def _own_arrays(self) -> dict[str, np.ndarray]:
        x = self._x  # the scorer only remembers work, so it need not be stored
        return {
            "world": x.world.rng.state,
            "actions": x.rng.state,
            "clock": x.clock,
            "totals": x.totals,
            "history": x.history,
        }

    def _parts(self) -> dict[str, Machine | Meter]:
        return {"agent": self._machine, "meter": self.meter} if self.meter else {"agent": self._machine}

    def state(self) -> dict[str, np.ndarray]:
        parts = {
            f"{part}.{name}": array for part, each in self._parts().items() for name, array in each.state().items()
        }
        return self._own_arrays() | parts

    def restore(self, state: dict[str, np.ndarray]) -> None:
        restore(self._own_arrays(), state)
        self._x.clock[1] = np.searchsorted(CHECKPOINTS[:-1], self.episodes, side="right")
        for part, each in self._parts().items():
            each.restore({k.removeprefix(f"{part}."): v for k, v in state.items() if k.startswith(f"{part}.")})
