"""The loop for a plain Python agent on a bare environment.

A policy holds for a whole episode, so the episode is played in machine code, and the agent then observes its steps.
"""

from typing import Any

import numpy as np

from regretlab._base import Stream, stream
from regretlab._loops.python_loop import PythonLoop
from regretlab._native import Struct, bind, generator, kernel, table
from regretlab._sim import Ledger, PolicyScorer, draw_action, draw_start, draw_step, sampler
from regretlab.mdp import MDP, check_policy, played_gaps


@kernel
def roll_out(x: Struct, stochastic: int) -> tuple[float, float]:
    """Returns the sums of the gaps and of the rewards."""
    x.states[0] = s = draw_start(x.world)
    gap, reward = 0.0, 0.0
    for h in range(len(x.actions)):
        a = draw_action(x.rng, x.policy.probabilities[h, s]) if stochastic else x.policy.actions[h, s]
        r, s_next = draw_step(x.world, h, s, a)
        x.actions[h], x.rewards[h], x.states[h + 1] = a, r, s_next
        gap, reward, s = gap + x.gaps[h, s, a], reward + r, s_next
    return gap, reward


class RolloutLoop(PythonLoop):
    def __init__(self, mdp: MDP, agent: Any, seed: int) -> None:
        super().__init__(mdp, agent, PolicyScorer(mdp), Ledger())
        self._shape = H, _, _ = mdp.shape
        self._x = Struct(
            world=sampler(mdp, np.random.default_rng(seed)),  # as reset(seed=seed) would seed it
            rng=generator(stream(seed, Stream.ACTIONS)),
            policy=self._scorer.tables,
            gaps=played_gaps(mdp),
            states=table(H + 1, dtype=np.int64),
            actions=table(H, dtype=np.int64),
            rewards=table(H),
        )
        self._roll_out = bind(roll_out, self._x, int).call

    def _play_one(self, declared: Any) -> None:
        x, agent, policy = self._x, self.agent, check_policy(declared, self._shape)
        self._scorer.hold(policy)
        gap, reward = self._roll_out(x.address, policy.ndim == 3)
        states, actions = x.states.tolist(), x.actions.tolist()
        for h, r in enumerate(x.rewards.tolist()):
            agent.observe(h, states[h], actions[h], r, states[h + 1])
        self._ledger.add(regret := self._scorer.regret(states[0]), gap, reward)
        if self.meter:
            self._measure(self.meter, regret, states, actions)
