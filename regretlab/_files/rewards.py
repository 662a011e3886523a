"""From an array of rewards, in any of its layouts, to the reward of each outcome."""

from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_size, real_array, require
from regretlab._files.assemble import Listing
from regretlab._files.request import Request
from regretlab._files.size import check_outcomes
from regretlab._files.transitions import sparse_entries

# The choices of reward_on and their axes, where y is the next state.
LAYOUTS = {"departure": "s", "arrival": "y", "sa": "sa", "as": "as", "ss": "sy"}
LAYOUTS |= {"sas": "say", "ass": "asy", "ssa": "sya", "hsa": "hsa"}
_MEANINGS = {
    "departure": "paid in the state where a step begins",
    "arrival": "paid on arriving in a state",
    "sa": "(state, action)",
    "as": "(action, state)",
    "ss": "(state, next state)",
    "sas": "(state, action, next state)",
    "ass": "(action, state, next state)",
    "ssa": "(state, next state, action)",
    "hsa": "(step, state, action)",
}


def add_rewards(listing: Listing, R: np.ndarray, axes: str | None, horizon: int | None, request: Request) -> list[str]:
    """Set the listing's rewards. Returns the layout that was read, then any that fit too and pay otherwise."""
    T, S, A = listing.shape
    like_P = axes or "sas"
    if R.shape in ((S, 1), (1, S)) and R.shape not in ((S, A), (A, S)):
        R = R.ravel()
    layouts = LAYOUTS | {"by step like P": "h" + LAYOUTS[like_P]}
    sizes = {"h": T, "s": S, "a": A, "y": S}
    if T == 1 and R.ndim == 3 and len(R):  # the same transitions, and rewards for each step
        sizes["h"] = len(R)
    fits = [name for name, letters in layouts.items() if R.shape == tuple(sizes[letter] for letter in letters)]
    if (listing.next_state < 0).any():  # the end has no place on an axis of next states
        fits = [name for name in fits if name == "arrival" or "y" not in layouts[name]]
    usual = ["hsa"] * (T > 1) + ["by step like P", like_P, "sa", *["as"] * (axes == "ass"), "departure", "hsa"]
    layout = next((name for name in ([request.reward_on] if request.reward_on else usual) if name in fits), None)
    if layout is None:
        by_outcome = tuple(sizes[letter] for letter in LAYOUTS[like_P])
        problem = f"does not fit reward_on={request.reward_on!r}" if request.reward_on else "is not a usual one"
        hint = f" It would fit reward_on={fits[0]!r}: {_MEANINGS[fits[0]]}." if fits and fits[0] in LAYOUTS else ""
        raise RegretlabError(
            f"The rewards have shape {R.shape}, which {problem}: {S} states and {A} actions need {(S,)}, {(S, A)} "
            f"or {by_outcome}.{hint}"
        )
    rivals = [] if request.reward_on else [name for name in fits if name != layout]
    if R.ndim == 3:
        rivals = [name for name in rivals if name == like_P or (name == "hsa" and horizon == len(R))]
    if layout == "hsa" and T == 1:
        _repeat(listing, len(R))
    listing.reward = _paid(listing, R, layouts[layout])
    return [layout, *(name for name in rivals if _differs(listing, R, layouts[name]))]


def dense_rewards(R: Any) -> np.ndarray:
    if hasattr(R, "toarray"):
        check_size(1, 1, 1, size := int(np.prod(R.shape, dtype=float)))
        require(8 * size, "Reading the rewards")
        R = R.toarray()
    return real_array("The rewards", R)


def forbid(listing: Listing, legal: np.ndarray) -> None:
    """Make the outcomes of the actions that this (S, A) or (H, S, A) mask rules out pay -inf."""
    T, S, A = listing.shape
    if (
        legal.shape[-2:] != (S, A)
        or legal.ndim > 3
        or not legal.size
        or (T > 1 and legal.size not in (S * A, T * S * A))
    ):
        raise RegretlabError(f"legal must have shape {(S, A)}, or that with a step axis, not {legal.shape}.")
    if T == 1 and legal.size > S * A:
        _repeat(listing, len(legal))
        listing.reward = np.tile(listing.reward, len(legal))
    listing.reward = np.where(legal.ravel()[listing.row % legal.size], listing.reward, -np.inf)


def warn_layouts(layouts: list[str], shape: tuple[int, ...], request: Request) -> None:
    read, *rivals = layouts
    request.warn(
        f"The rewards, of shape {shape}, are read as {_MEANINGS[read]}, but may be "
        f"{' or '.join(_MEANINGS[name] for name in rivals)}. Pass reward_on={' or '.join(map(repr, layouts))}."
    )


def _differs(listing: Listing, R: np.ndarray, letters: str) -> bool:
    if letters == "hsa" and listing.shape[0] == 1:
        return any(not np.array_equal(_paid(listing, table, "sa"), listing.reward, equal_nan=True) for table in R)
    return not np.array_equal(_paid(listing, R, letters), listing.reward, equal_nan=True)


def _paid(listing: Listing, R: np.ndarray, letters: str) -> np.ndarray:
    (_, S, A), row, y = listing.shape, listing.row, listing.next_state
    strides = {"h": (S * A, listing.shape[0]), "s": (A, S), "a": (1, A)}
    at: Any = tuple(y if letter == "y" else row // strides[letter][0] % strides[letter][1] for letter in letters)
    return np.where(y < 0, 0.0, R[at]) if "y" in letters else R[at]


def _repeat(listing: Listing, steps: int) -> None:
    _, S, A = listing.shape
    check_outcomes(steps, S, A, steps * len(listing.row))
    listing.shape, listing.row = (steps, S, A), (np.arange(steps)[:, None] * S * A + listing.row).ravel()
    listing.next_state, listing.probability = np.tile(listing.next_state, steps), np.tile(listing.probability, steps)


def add_sparse_rewards(listing: Listing, R: Any, request: Request) -> None:
    if request.reward_on != "ass":
        request.refuse("sparse rewards, which are (action, state, next state)", "reward_on")
    (_, S, A), y = listing.shape, listing.next_state
    if (y < 0).any():
        raise RegretlabError(
            "Sparse rewards have no column for the end, to which P leads with -1. Give them as (S, A)."
        )
    s, a = listing.row // A % S, listing.row % A
    if sparse_entries(R)[0] != (1, S, A):
        raise RegretlabError(f"Sparse rewards must be {A} matrices of shape {(S, S)}.")
    listing.reward = np.zeros(len(y))
    for action in np.unique(a):
        listing.reward[a == action] = np.ravel(R[action].tocsr()[s[a == action], y[a == action]])
