"""Tables held in dicts and lists: `P[s][a]` or `P[s, a]` gives the outcomes, as in Gymnasium's toy-text."""

import contextlib
import functools
import numbers
import re
import reprlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, RegretlabWarning, check_real, check_size, real_array, unknown
from regretlab._files.assemble import Listing, drop_forbidden
from regretlab._files.endings import add_end_state
from regretlab._files.request import some
from regretlab._files.size import check_outcomes
from regretlab.mdp import MDP, covering_range

Entry = tuple[float, Any, float, bool]  # probability, next state, reward, done
_FORMS = (
    "a list of (probability, next, reward, done) or (probability, next, reward), "
    "or, beside rewards of its own, a dict from next states to probabilities"
)


@dataclass(frozen=True)
class Keyed:
    """`rows` lacks the pairs that have no outcomes. `states` and `actions` give each of the user's keys a number."""

    rows: dict[tuple[Any, Any], list[Entry]]
    states: dict[Any, int]
    actions: dict[Any, int]
    used_rewards: bool = False  # those given beside the table

    @classmethod
    def of(cls, mdp: MDP) -> "Keyed":
        """Of a stationary MDP."""
        columns, rows = mdp.outcomes(), dict[tuple[Any, Any], list[Entry]]()
        columns.setdefault("reward", mdp.mu[0, columns["state"], columns["action"]])
        names = ("state", "action", "next_state", "probability", "reward")
        for s, a, y, p, r in zip(*(columns[name].tolist() for name in names), strict=True):
            rows.setdefault((s, a), []).append((p, y, r, False))
        return cls(rows, _numbered(range(mdp.n_states), None), _numbered(range(mdp.n_actions), None))

    def mdp(self, horizon: int, start: Any) -> MDP:
        """The table as it stands, with none of a file's repairs."""
        listing, p0, (S, A) = self.listing(), self.start(start), (len(self.states), len(self.actions))
        drop_forbidden(listing)
        silent = np.setdiff1d(np.arange(S), listing.row // A)
        if len(met := np.intersect1d(silent, listing.next_state)):
            message = f"These states have no outcomes, so they absorb and pay 0: {some([*map(listing.state, met)])}."
            warnings.warn(message, RegretlabWarning, stacklevel=3)
        listing.add_loops(silent)
        if not isinstance(p0, int) and (p0 := real_array("The start", p0)).shape != (S,):
            raise RegretlabError(f"The start must be a state or {S} probabilities, but it has shape {p0.shape}.")
        if (listing.next_state < 0).any():
            add_end_state(listing)
            p0 = p0 if isinstance(p0, int) else np.append(p0, 0)
        p, r = listing.probability, listing.reward
        legal = np.bincount(listing.row, minlength=listing.shape[1] * A).reshape(-1, A) > 0
        return MDP.from_outcomes(
            listing.row // A,
            listing.row % A,
            listing.next_state,
            p,
            r,
            horizon=horizon,
            p0=p0,
            reward_range=covering_range(r[(p > 0) & np.isfinite(r)]),
            state_names=listing.state_names,
            action_names=listing.action_names,
            legal=legal,
        )

    def listing(self) -> Listing:
        """An outcome that is done leads to -1."""
        S, A, number = len(self.states), len(self.actions), self.states
        check_outcomes(1, S, A, sum(map(len, self.rows.values())))
        entries = [
            (number[s] * A + self.actions[a], -1 if done else number[y], p, r)
            for (s, a), row in self.rows.items()
            for p, y, r, done in row
        ]
        row, y, p, r = map(np.array, zip(*entries, strict=True))
        return Listing((1, S, A), row, y, p, r, _names(self.states), _names(self.actions))

    def start(self, start: Any) -> Any:
        """As `MDP` takes it, from a state's key, a dict of probabilities by key, or a list of them."""
        if isinstance(start, Mapping):
            p0 = np.zeros(len(self.states))
            for state, p in start.items():
                p0[self.number(state, "start state")] = check_real(f"The start probability of {state!r}", p, 0, 1)
            return p0
        is_list = isinstance(start, list | np.ndarray) or (isinstance(start, tuple) and len(start) == len(self.states))
        if start is None or (is_list and not (isinstance(start, tuple) and start in self.states)):
            return start
        return self.number(start, "start state")

    def terminal(self, states: Any) -> np.ndarray:
        """From a state's key, a list of them, or a mask."""
        is_one = not isinstance(states, list | tuple | np.ndarray) or (isinstance(states, tuple) and self.has(states))
        listed = [states] if is_one else list(states)
        if len(listed) == len(self.states) and all(
            isinstance(s, numbers.Real | np.bool_) and s in (0, 1) for s in listed
        ):
            return np.flatnonzero(listed)
        if any(isinstance(state, bool | np.bool_) for state in listed):
            raise RegretlabError(f"terminal must be a mask of {len(self.states)} states or a list of states.")
        return np.unique([self.number(state, "terminal state") for state in listed]).astype(np.int64)

    def ordered(self, states: Any, actions: Any) -> "Keyed":
        """Numbered as in these lists of keys, where they are such lists."""

        def renumbered(numbering: dict[Any, int], keys: Any) -> dict[Any, int]:
            with contextlib.suppress(TypeError):
                if numbering.keys() <= (listed := dict.fromkeys(map(_key, keys))).keys():
                    return {key: number for number, key in enumerate(listed)}
            return numbering

        return replace(self, states=renumbered(self.states, states), actions=renumbered(self.actions, actions))

    def has(self, state: Any) -> bool:
        try:
            return _key(state) in self.states
        except TypeError:
            return False

    def number(self, state: Any, what: str) -> int:
        if not self.has(state):
            raise unknown(what, state, self.states)
        return self.states[_key(state)]


def is_keyed(table: Any) -> bool:
    """Whether this could be such a table. So could an array of three or four states that is written as lists."""
    while isinstance(table, list | tuple) and (inner := [each for each in table if _is_filled(each)]):
        table = inner[0]
        if isinstance(table, list | tuple) and len(table) in (3, 4) and isinstance(table[0], numbers.Real):
            return True
    return isinstance(table, Mapping)


def read_keyed(P: Any, R: Any = None, n_states: int | None = None, n_actions: int | None = None) -> Keyed:
    """`R` is for outcomes that bring no reward. A count, where it is known, says which numbers are in play."""
    rows: dict[tuple[Any, Any], list[Entry]] = {}
    states, actions = dict[Any, None](), dict[Any, None]()
    rewards, listed = functools.cache(lambda: {} if R is None else dict(_rewards(R))), list(_choices(P))
    n_states = n_states if any(s == 0 for s, _ in listed) else None
    n_actions = n_actions if any(a == 0 for _, choices in listed for a, _ in choices) else None
    for s, choices in listed:
        if _is_beyond(s, n_states):
            continue
        states[s] = None
        for a, outcomes in choices:
            if not _is_beyond(a, n_actions):
                actions[a] = None
                if entries := _entries(s, a, outcomes, rewards):
                    rows.setdefault((s, a), []).extend(entries)
    if not rows:
        raise RegretlabError("The table has no outcomes.")
    for row in rows.values():
        # One past the last state is a way to say that the episode ends.
        row[:] = [(p, y, r, done or (y is not None and y == n_states)) for p, y, r, done in row]
        states |= {y: None for _, y, _, done in row if not done}
    check_size(1, n_states or len(states), n_actions or len(actions))
    return Keyed(rows, _numbered(states, n_states), _numbered(actions, n_actions), rewards.cache_info().currsize > 0)


def _is_filled(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple) and len(value) > 0


def _is_beyond(key: Any, count: int | None) -> bool:
    return count is not None and type(key) is int and key >= count


def _key(key: Any) -> Any:
    """NumPy's numbers, and those that JSON turned into text, are plain numbers."""
    if type(key) is int:
        return key
    key = key.tolist() if isinstance(key, np.generic | np.ndarray) else key
    if isinstance(key, tuple | list):
        return tuple(map(_key, key))
    is_whole = isinstance(key, int) or (isinstance(key, float) and key.is_integer())
    return int(key) if is_whole or (isinstance(key, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key)) else key


def _items(table: Any, where: str) -> list[tuple[Any, Any]]:
    if isinstance(table, Mapping):
        return [(_key(key), value) for key, value in table.items()]
    if isinstance(table, list | tuple) or (isinstance(table, np.ndarray) and table.ndim):
        return list(enumerate(table))
    raise RegretlabError(f"{where} must be a dict or a list, not {reprlib.repr(table)}.")


def _holds_outcomes(value: Any) -> bool:
    """Outcomes begin with a number one level sooner than a state's actions do."""
    if isinstance(value, Mapping):
        return isinstance(next(iter(value.values())), numbers.Real)
    return isinstance(value[0], list | tuple) and len(value[0]) > 0 and isinstance(value[0][0], numbers.Real)


def _choices(P: Any) -> Iterator[tuple[Any, Iterable[tuple[Any, Any]]]]:
    """States with some of their actions and outcomes."""
    items = _items(P, "The table")
    lengths = {len(key) if isinstance(key, tuple) else 0 for key, _ in items}
    if lengths == {3} and all(isinstance(value, numbers.Real) for _, value in items):
        yield from ((s, [(a, {y: p})]) for (s, a, y), p in items)
    elif lengths == {2} and any(_is_filled(value) and _holds_outcomes(value) for _, value in items):
        yield from ((s, [(a, outcomes)]) for (s, a), outcomes in items)
    else:
        yield from ((s, () if choices is None else _items(choices, f"P[{s!r}]")) for s, choices in items)


def _rewards(R: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each reward under the keys that lead to it."""
    for key, value in _items(R, "The rewards"):
        if isinstance(value, Mapping | list | tuple | np.ndarray):
            yield from _rewards(value, (*path, key))
        else:
            yield (*path, key), value


def _entries(s: Any, a: Any, outcomes: Any, rewards: Callable[[], dict[tuple[Any, ...], Any]]) -> list[Entry]:
    entries = []
    try:
        listed = [(p, y) for y, p in outcomes.items()] if isinstance(outcomes, Mapping) else outcomes
        for p, y, *rest in () if listed is None else listed:
            hash(y := _key(y))
            rest = rest or [_reward(s, a, y, p, rewards())]
            r, done = rest if len(rest) > 1 else (*rest, False)
            entries.append((float(p), y, float(r), bool(done)))
    except RegretlabError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise RegretlabError(f"P[{s!r}][{a!r}] must be {_FORMS}, not {reprlib.repr(outcomes)}.") from None
    return entries


def _reward(s: Any, a: Any, y: Any, p: float, rewards: dict[tuple[Any, ...], Any]) -> Any:
    for path in ((s, a, y), ((s, a, y),), ((s, a), y), (s, a), ((s, a),)):
        if path in rewards:
            return rewards[path]
    if rewards and p == 0:
        return 0.0
    raise RegretlabError(
        f"State {s!r}, action {a!r} has no reward for its outcome {y!r}. List outcomes as (probability, next, "
        "reward), or give rewards by state and action beside them: load_mdp({'P': P, 'R': R}, horizon)."
    )


def _numbered(keys: Iterable[Any], count: int | None) -> dict[Any, int]:
    """Numbers are sorted, and names keep the table's order."""
    keys = list(keys)
    if all(type(key) is int for key in keys):
        keys = list(range(count)) if count and 0 <= min(keys) <= max(keys) < count else sorted(keys)
    return {key: number for number, key in enumerate(keys)}


def _names(keys: dict[Any, int]) -> list[str] | None:
    return None if list(keys) == list(keys.values()) else list(map(str, keys))
