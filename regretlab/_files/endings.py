"""Terminal states, and the state that stands for an episode's early end."""

from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_count, real_array, unknown
from regretlab._files.assemble import Listing
from regretlab._files.numbers import is_number
from regretlab._files.request import Request, some
from regretlab.mdp import END


def terminal_states(value: Any, names: list[str] | None, S: int, request: Request) -> np.ndarray:
    listed: Any = [value] if isinstance(value, str) else value if isinstance(value, list | tuple | np.ndarray) else []
    if len(listed) and all(isinstance(each, str) for each in listed):
        if not (strangers := [each for each in listed if each not in (names or ())]):
            return np.flatnonzero(np.isin(names or [], list(listed)))
        if strangers := [each for each in strangers if not is_number(each)]:
            raise unknown("terminal state", str(strangers[0]), names or ())
    given = real_array("terminal", value)
    if given.shape == (S,) and np.isin(given, (0, 1)).all():
        return np.flatnonzero(given)
    if given.ndim > 1 or np.asarray(value).dtype == bool or len(np.unique(given)) < given.size or (given >= S).any():
        raise RegretlabError(f"terminal must be a mask of {S} states or a list of different states.")
    states = np.array([check_count("A terminal state", s, 0) for s in given.ravel().tolist()], np.int64)
    if names and set(map(str, states)) <= set(names) and set(map(str, states)) != {names[s] for s in states}:
        request.warn(
            f"The terminal states are read as positions from 0, so they are {some([repr(names[s]) for s in states])}, "
            "but they may be names. Give terminal as a mask of true and false."
        )
    return states


def keep_in_place(listing: Listing, states: np.ndarray) -> None:
    """Give these states loops where they have no outcomes, so that their rewards are read."""
    T, S, A = listing.shape
    places = (np.arange(T)[:, None] * S + states).ravel()
    if len(places := places[np.bincount(listing.row // A, minlength=T * S)[places] == 0]):
        listing.add_loops(places)


def end_at(listing: Listing, states: np.ndarray, by_state: bool, request: Request) -> bool:
    """Make the terminal states pay once or never. Returns whether that choice changes what is paid."""
    _, S, A = listing.shape
    state = listing.row // A % S
    inside = np.isin(state, states)
    paying = np.unique(state[inside & np.isfinite(listing.reward) & (listing.reward != 0)])
    if request.terminal_pays:
        if request.reward_on == "arrival":
            raise RegretlabError("With reward_on='arrival' a terminal state has paid already. Drop terminal_pays=True.")
        if listing.final_reward is not None and listing.final_reward[states].any():
            raise RegretlabError(
                "With terminal_pays=True a terminal state is left before the last step, so it cannot have a final "
                "reward. Drop one of the two."
            )
        listing.next_state = np.where(inside, -1, listing.next_state)
    else:
        _absorb(listing, states)
    if len(paying) and request.terminal_pays is None and request.reward_on != "arrival":
        arrival = ", reward_on='arrival' to pay on entering any state" * (by_state and request.reward_on is None)
        request.warn(
            f"The rewards of these terminal states are dropped: {some([listing.state(s) for s in paying])}. "
            f"Pass terminal_pays=True to pay them once{arrival}, or terminal_pays=False to confirm."
        )
    return len(paying) > 0


def add_end_state(listing: Listing) -> None:
    """Lead the outcomes whose next state is -1 to one more state, which absorbs."""
    T, S, A = listing.shape
    listing.shape, listing.row = (T, S + 1, A), listing.row + listing.row // (S * A) * A
    listing.next_state = np.where(listing.next_state < 0, S, listing.next_state)
    if listing.state_names:
        listing.state_names.append(END)
    if listing.final_reward is not None:
        listing.final_reward = np.append(listing.final_reward, 0)
    _absorb(listing, np.array([S]))


def _absorb(listing: Listing, states: np.ndarray) -> None:
    """Make these states keep the agent and pay 0, whatever the file says happens in them."""
    T, S, A = listing.shape
    listing.keep(~np.isin(listing.row // A % S, states))
    listing.add_loops((np.arange(T)[:, None] * S + states).ravel())
