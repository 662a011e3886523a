"""The league's problems that no family makes."""

from typing import Any

import gymnasium as gym
import numpy as np

from regretlab.envs import from_gymnasium
from regretlab.mdp import MDP

_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def frozen_lake() -> MDP:
    return from_gymnasium(gym.make("FrozenLake-v1"), 16)


def jackpot() -> MDP:
    """A corridor of six steps, then a sure 0.02 or a 1-in-25 chance of 1. All else is deterministic."""

    def outcomes(s: int, a: int) -> list[tuple[Any, ...]]:
        if s < 6:
            return [(1, s + 1, 0)]
        return [(1, s, 0.02, True)] if a == 0 else [(0.04, s, 1, True), (0.96, s, 0, True)]

    return MDP.from_function(0, 2, outcomes, 7)


def thin_ice() -> MDP:
    """The shore pays 0.55 a step. The ice pays 0.6, but one step in 40 breaks it, and nothing is paid after that."""
    P = np.array([[[1, 0], [39 / 40, 1 / 40]], [[0, 1], [0, 1]]])
    return MDP(P, [[0.55, 0.6], [0.0, 0.0]], 10, state_names=["dry", "wet"], action_names=["shore", "ice"])


def minigrid_room() -> MDP:
    """MiniGrid-Empty-5x5-v0 for eight steps, with the three actions that do anything there."""

    def outcomes(s: tuple[int, int, int], a: str) -> list[tuple[Any, ...]]:
        x, y, heading = s
        if a != "forward":
            return [(1, (x, y, (heading + (1 if a == "right" else -1)) % 4), 0)]
        x, y = np.clip(np.add((x, y), _HEADINGS[heading]), 1, 3).tolist()
        return [(1, s, 1, True)] if (x, y) == (3, 3) else [(1, (x, y, heading), 0)]

    room = MDP.from_function((1, 1, 0), ["left", "right", "forward"], outcomes, 8)
    prize = 1 - 0.9 * np.arange(1, 9) / 100
    names: dict[str, Any] = {"state_names": room.state_names, "action_names": room.action_names}
    return MDP(room.P, room.mu * prize[:, None, None], p0=room.p0, **names)
