"""Observations as a Box, for loops that want one."""

from typing import Any

import gymnasium as gym
import numpy as np

from regretlab._base import MAX_ENTRIES, RegretlabError, Stream, amount, check_count, require, stream
from regretlab.wrappers._truth import true_env


class Encoding(gym.ObservationWrapper[Any, Any, Any]):
    """Shows a function of the true step and state, whatever the layers beneath it show."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._base = true_env(env)
        super().__init__(env)
        self._S = self._base.mdp.n_states
        self._count = (self._base.mdp.horizon + 1) * self._S  # the last observation has h = H

    def observation(self, observation: Any) -> np.ndarray:
        """The encoding of the true step and state.

        Args:
            observation: what the layer beneath shows, which is not used.
        """
        trace = self._base.true_trace
        return self.observation_at(trace.h, trace.s)

    def observation_at(self, h: Any, s: Any) -> np.ndarray:
        """What it shows at a step and state. Nothing is played.

        Args:
            h, s: the step and the state. Two arrays of one length give a batch.
        """
        raise NotImplementedError


class OneHotObservation(Encoding, gym.utils.RecordConstructorArgs):
    """Shows the step h and the state s as a one-hot vector, for a network.

    The vector is float32, has `(H + 1) * S` entries, and has its 1 at `h * S + s`.

    Args:
        env: a regretlab environment, or any other inside a `RegretTracker`.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        Encoding.__init__(self, env)
        require(28 * self._count, "A one-hot observation and its space")
        self.observation_space = gym.spaces.Box(0, 1, (self._count,), np.float32)

    def observation_at(self, h: Any, s: Any) -> np.ndarray:
        """What it shows at a step and state. Nothing is played.

        Args:
            h, s: the step and the state. Two arrays of one length give a batch.
        """
        return np.equal.outer(h * self._S + s, np.arange(self._count)).astype(np.float32)


class EmbeddedObservation(Encoding, gym.utils.RecordConstructorArgs):
    """Shows each step and state as a fixed random unit vector, for a network.

    Args:
        env: a regretlab environment, or any other inside a `RegretTracker`.
        dim: the length of the vectors.
        seed: fixes the vectors. `reset` never changes them.
    """

    def __init__(self, env: gym.Env[Any, Any], dim: int = 32, seed: int = 0) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, dim=dim, seed=seed)
        Encoding.__init__(self, env)
        entries = self._count * (dim := check_count("dim", dim, 2))
        if entries > MAX_ENTRIES:
            raise RegretlabError(
                f"The embedding is too large: it has {entries:,} entries ({amount(4 * entries)}), "
                f"and the limit is {MAX_ENTRIES:,}."
            )
        require(20 * entries + 16 * self._count + 16 * dim, "The embedding")
        rng = stream(check_count("seed", seed, 0), Stream.EMBEDDING)
        vectors = rng.standard_normal((self._count, dim))
        self._vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        self.observation_space = gym.spaces.Box(-1, 1, (dim,), np.float32)

    def observation_at(self, h: Any, s: Any) -> np.ndarray:
        """What it shows at a step and state. Nothing is played.

        Args:
            h, s: the step and the state. Two arrays of one length give a batch.
        """
        return self._vectors[h * self._S + s].copy()
