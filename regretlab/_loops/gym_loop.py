"""The loop that goes through reset and step, for any agent and any wrappers."""

from typing import Any

import gymnasium as gym
import numpy as np

from regretlab._base import RegretlabError, Stream, stream
from regretlab._loops.python_loop import PythonLoop
from regretlab._native import Struct, bind, generator, kernel
from regretlab._sim import draw_action
from regretlab.envs import is_unchanged, layers
from regretlab.wrappers import LoopTracker, RegretTracker, true_env

_CHECKS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


@kernel
def choose(x: Struct, h: int, s: int) -> int:
    return draw_action(x.rng, x.probabilities[h, s])


class GymLoop(PythonLoop):
    def __init__(self, env: gym.Env[Any, Any], agent: Any, seed: int) -> None:
        self._seed, self._tracker, self._base = seed, LoopTracker(env), true_env(env)
        super().__init__(self._base.mdp, agent, self._tracker.scorer, self._tracker.ledger)
        self._own_trackers = [layer for layer in layers(env) if isinstance(layer, RegretTracker)]
        self._wrapped = not is_bare(env)
        self._x = Struct(rng=generator(stream(seed, Stream.ACTIONS)), probabilities=self._scorer.tables.probabilities)

    def _play_one(self, declared: Any) -> None:
        tracker, base, trace, x = self._tracker, self._base, self._base.true_trace, self._x
        observation, _ = tracker.reset(seed=self._seed if tracker.episodes == 0 else None)
        for each in (tracker, *self._own_trackers):
            each.declare(declared)
        policy: Any = tracker.policy
        sample = bind(choose, x, int, int).call if policy.ndim == 3 else None
        for h in range(len(policy)):
            s = trace.s
            if self._wrapped and not np.array_equal(observation, base.observation_at(h, s)):
                raise RegretlabError(
                    f"A wrapper changed the observation at step {h}, state {s} to {observation!r}, "
                    "but a tabular agent plays on the true (h, s). Remove that wrapper."
                )
            a = sample(x.address, h, s) if sample else policy.item(h, s)
            observation, r, _, _, info = tracker.step(a)
            self.agent.observe(h, s, a, r, trace.s)
            if self.meter and len(self.meter.visits):
                self.meter.visits[h, s, a] += 1
        if self.meter:
            self.meter.take(self._scorer, info["policy_regret"], self.episodes)


def is_bare(env: gym.Env[Any, Any]) -> bool:
    """Whether nothing but gym.make's own checks lies around an unchanged regretlab environment."""
    *wrappers, base = layers(env)
    return is_unchanged(base) and all(type(wrapper) in _CHECKS for wrapper in wrappers)
