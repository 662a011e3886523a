"""Discounts and final rewards. An MDP has neither, so they are folded into each step's rewards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_real, real_array, unknown
from regretlab._files.size import check_outcomes
from regretlab.mdp import LARGEST_REWARD


def final_rewards(given: Any, names: list[str] | None, S: int) -> np.ndarray | None:
    """(S,) rewards from a list, or from a dict by state. None if nothing is paid."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        position, final = {name: s for s, name in enumerate(names or map(str, range(S)))}, np.zeros(S)
        for name, value in given.items():
            if str(name) not in position:
                raise unknown("state of final_reward", name, position)
            final[position[str(name)]] = check_real(f"The final reward of {name!r}", value)
    else:
        final = real_array("final_reward", given)
        if final.shape != (S,) and (final.ndim or final != 0):
            raise RegretlabError(
                f"final_reward must be a list of {S} rewards, a dict from states to rewards, or 0 for none, "
                + (f"but it has shape {final.shape}." if final.ndim else f"not {given!r}.")
            )
    if (bad := ~(np.abs(final) < LARGEST_REWARD)).any():
        raise RegretlabError(f"{final[bad][0]} is not a valid final reward.")
    return final if final.any() else None


def fold_in(
    columns: dict[str, np.ndarray], shape: tuple[int, int, int], discount: float, final: np.ndarray | None
) -> dict[str, np.ndarray]:
    """The arguments of `MDP.from_outcomes` in which step h pays discount^h r, and the last adds discount^H final."""
    H, S, A = shape
    reward, weight = columns["reward"], discount ** np.arange(H + 1.0)
    if "step" not in columns and final is None:
        pair, mu = (columns["state"].astype(np.int64), columns["action"].astype(np.int64)), np.zeros((S, A))
        mu[pair] = reward
        if (mu[pair] == reward).all():  # no reward depends on the outcome, so one table of transitions will do
            rest = {name: column for name, column in columns.items() if name != "reward"}
            return rest | {"mu": weight[:H, None, None] * mu + 0.0}
    if "step" not in columns:
        check_outcomes(H, S, A, H * len(reward))
    step = columns.get("step", np.arange(H)[:, None]).astype(np.int64)
    reward = weight[step] * reward
    if final is not None:
        reward += (step == H - 1) * (weight[H] * final[columns["next_state"].astype(np.int64)])
    return columns | {"step": step, "reward": reward}
