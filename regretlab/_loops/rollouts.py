"""The loop for a plain Python agent on a bare environment.

A policy holds for a whole episode, so the episode is played in machine code, and the agent then observes its steps.
"""

from typing import Any

import numpy as np

from regretlab._loops.episode import episode_fields, play_out
from regretlab._loops.python_loop import PythonLoop
from regretlab._native import Struct, bind, kernel, table
from regretlab._sim import Ledger, Meter, PolicyScorer, draw_start
from regretlab.mdp import MDP, check_policy


@kernel
def note(x: Struct, h: int, s: int, a: int, r: float, s_next: int) -> None:
    """Observes in the agent's place."""
    x.actions[h], x.rewards[h], x.states[h + 1] = a, r, s_next


@kernel
def roll_out(x: Struct, stochastic: int, observe: int, observer: int) -> tuple[float, float]:
    x.states[0] = s = draw_start(x.world)
    return play_out(x, stochastic, s, observe, observer)


class RolloutLoop(PythonLoop):
    def __init__(self, mdp: MDP, agent: Any, seed: int) -> None:
        super().__init__(mdp, agent, PolicyScorer(mdp), Ledger())
        self._shape = H, _, _ = mdp.shape
        self._x = Struct(
            **episode_fields(mdp, seed),
            policy=self._scorer.tables,
            states=table(H + 1, dtype=np.int64),
            actions=table(H, dtype=np.int64),
            rewards=table(H),
        )
        self._roll_out = bind(roll_out, self._x, int, int, int).call
        self._note = bind(note, self._x, int, int, int, float, int).address

    def watch(self, metrics: tuple[str, ...]) -> Meter:
        meter = super().watch(metrics)
        self._x.replace("visits", meter.visits)
        return meter

    def _play_one(self, declared: Any) -> None:
        x, agent, policy = self._x, self.agent, check_policy(declared, self._shape)
        self._scorer.hold(policy)
        gap, reward = self._roll_out(x.address, policy.ndim == 3, self._note, x.address)
        states, actions = x.states.tolist(), x.actions.tolist()
        for h, r in enumerate(x.rewards.tolist()):
            agent.observe(h, states[h], actions[h], r, states[h + 1])
        self._ledger.add(regret := self._scorer.regret(states[0]), gap, reward)
        if self.meter:
            self.meter.take(self._scorer, regret, self.episodes)
