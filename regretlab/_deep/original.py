"""An MDP's original observations, in a form that Stable-Baselines3's own networks take."""

from typing import Any

import gymnasium as gym
import numpy as np

from regretlab._base import RegretlabError
from regretlab._deep.shown import each_part, rows_of
from regretlab.mdp import observations_of
from regretlab.wrappers import Encoding, true_env

_SMALLEST_IMAGE = 36  # that SB3's convolutions can take


class OriginalObservation(Encoding):
    """Nested parts become one dict, text becomes its number among the texts, and a small image is scaled to [0, 1].

    Attributes:
        network: the kind of SB3 policy that suits them: "Mlp", "Cnn" or "MultiInput".
    """

    is_stepless = True  # unlike the other encodings, it shows the same at every step

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        if (original := observations_of(true_env(env).mdp)) is None:
            raise RegretlabError("encoding='original' needs an MDP that has observations, such as one from tabulate.")
        parts = {name.replace(".", "_"): _suited(array) for name, array in original.parts.items()}
        if len(parts) == 1:
            self._batch, self.observation_space = parts.popitem()[1]
            self.network = "Cnn" if self._batch.dtype == np.uint8 else "Mlp"
        else:
            self._batch = {name: array for name, (array, _) in parts.items()}
            self.observation_space = gym.spaces.Dict({name: space for name, (_, space) in parts.items()})
            self.network = "MultiInput"

    def observation_at(self, h: Any, s: Any) -> Any:
        return each_part(np.copy, rows_of(self._batch, s))


def _suited(array: np.ndarray) -> tuple[Any, gym.Space[Any]]:
    if array.ndim == 1 and array.dtype.kind != "f":
        values, numbers = np.unique(array, return_inverse=True)
        return numbers, gym.spaces.Discrete(len(values))
    if array.dtype == np.uint8 and array.ndim == 4 and sorted(array.shape[1:])[1] >= _SMALLEST_IMAGE:
        return array, gym.spaces.Box(0, 255, array.shape[1:], np.uint8)
    scale = max(1, array.max()) if array.dtype == np.uint8 else 1
    array = (array.reshape(len(array), -1) / scale).astype(np.float32)
    return array, gym.spaces.Box(-np.inf, np.inf, array.shape[1:], np.float32)
