"""Named arrays, as .npz, .mat and JSON files, pymdptoolbox and QuantEcon hold them."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, booleans, parse_count, real_array, unknown
from regretlab._files.assemble import Listing
from regretlab._files.endings import add_end_state, end_at, keep_in_place, terminal_states
from regretlab._files.ignored import DISCOUNTS, FINAL_REWARDS, matters, warn_discount, warn_ignored
from regretlab._files.keyed import read_keyed
from regretlab._files.matlab import Workspace, count_from_zero
from regretlab._files.request import Request, fold
from regretlab._files.rewards import add_rewards, add_sparse_rewards, dense_rewards, forbid, warn_layouts
from regretlab._files.timing import final_rewards
from regretlab._files.transitions import is_sparse, read_pairs, read_transitions
from regretlab.mdp import LARGEST_REWARD

_ROLES = {
    "P": ("p", "t", "transition", "transitions", "transitionmatrix", "probabilities", "nextstate", "nextstates"),
    "mu": ("mu", "r", "reward", "rewards", "rewardmatrix"),
    "p0": (
        "p0",
        "d0",
        "start",
        "startstate",
        "initial",
        "initialstate",
        "initialdistribution",
        "s0",
        "mu0",
        "rho",
        "rho0",
        "init",
        "startdistribution",
        "initialstatedistribution",
        "initialstatedistrib",
    ),
    "reward_range": ("rewardrange",),
    "terminal": ("terminal", "terminals", "isterminal", "terminalmask", "terminalstates", "done"),
    "horizon": ("horizon", "h"),
    "s_indices": ("sindices",),
    "a_indices": ("aindices",),
    # These three are found among the keys that are left, since their usual names have other uses.
    "discount": (),
    "final_reward": (),
    "legal": (),
    "state_names": ("statenames", "states"),
    "action_names": ("actionnames", "actions"),
}
# Names that count only where no other plays the role.
_FALLBACKS = {"P": ("q",), "p0": ("isd", "initialstatedist")}
_VECTORS = ("p0", "terminal", "reward_range", "final_reward")
_LEGAL = ("legal", "legalactions", "actionmask", "feasible", "available", "availableactions", "validactions")
_TIME_LIMITS = ("maxsteps", "maxepisodesteps", "episodelength", "timelimit")
_KNOWN = {name for names in _ROLES.values() for name in names}


def from_arrays(content: Mapping[str, Any], request: Request) -> Listing:
    request.refuse("arrays", "model", "sheet", "decimal")
    found, rest = _find(content, request)
    horizon = request.horizon
    if horizon is None and "horizon" in found:
        horizon = parse_count("The file's horizon", _scalar(found["horizon"]))
    if is_matlab := isinstance(content, Workspace):
        count_from_zero(found, request)
    axes, is_successors, keyed = None, False, None
    if isinstance(found["P"], Mapping):
        request.refuse("a dict of outcomes", "axes", "reward_on")
        keyed = read_keyed(found.pop("P"), found.get("mu")).ordered(found.get("state_names"), found.get("action_names"))
        if found.pop("mu", None) is not None and not keyed.used_rewards:
            raise RegretlabError("The outcomes in P bring their rewards, and there is a table of them too. Drop one.")
        listing = keyed.listing()
    elif "s_indices" in found and "a_indices" in found:
        request.refuse("pairs listed by s_indices and a_indices", "axes", "reward_on")
        pairs = (real_array(name, found[name]).ravel() for name in ("s_indices", "a_indices"))
        listing = read_pairs(found.pop("P"), found.pop("mu"), *pairs)
    else:
        listing, axes, is_successors = read_transitions(found["P"], request.axes)
        axes = "ssa" if is_sparse(found.pop("P")) and is_matlab else axes
    _, S, A = listing.shape
    listing.horizon, listing.reward_range = horizon or listing.horizon, found.get("reward_range")
    listing.state_names = listing.state_names or _names(found, "state_names", S)
    listing.action_names = listing.action_names or _names(found, "action_names", A)
    final = _final_reward(content, rest, S) if "final_reward" not in found else found["final_reward"]
    final = final if request.final_reward is None else request.final_reward
    listing.final_reward = final_rewards(final, listing.state_names, S)
    if "terminal" not in found:
        request.refuse("arrays with no terminal states", "terminal_pays")
    elif keyed:
        keep_in_place(listing, terminal := keyed.terminal(found["terminal"]))
    else:
        keep_in_place(listing, terminal := terminal_states(found["terminal"], listing.state_names, S, request))

    R, layouts = found.pop("mu", None), ["ass"]
    if is_sparse(R):
        add_sparse_rewards(listing, R, request)
    elif R is not None:
        layouts = add_rewards(listing, R := dense_rewards(R), axes, listing.horizon, request)
    if (legal := found["legal"] if "legal" in found else _legal(content, rest, S, A)) is not None:
        forbid(listing, booleans("legal", legal))
    by_state = layouts[0] == "departure"
    # What terminal states pay decides when states pay, and rewards beside a table of next states share its axes.
    is_settled = "terminal" in found and end_at(listing, terminal, by_state, request) and by_state
    if len(layouts) > 1 and not is_settled and not (is_successors and layouts[0] == "sa" and axes != "ass"):
        warn_layouts(layouts, R.shape, request)
    if keyed:
        listing.p0 = keyed.start(found.get("p0") if request.start is None else request.start)
    if (listing.next_state < 0).any():
        add_end_state(listing)
    if not keyed:
        listing.p0 = _start(found.get("p0"), listing.state_names, request)
    if listing.shape[1] > S and isinstance(listing.p0, list | tuple | np.ndarray):
        p0 = real_array("p0", listing.p0)
        listing.p0 = np.append(p0, 0) if p0.size == S else p0
    if listing.horizon is None and listing.shape[0] == 1:
        listing.horizon = _time_limit(content, rest)
    _warn_unread(content, rest, found, S, request)
    return listing


def _find(content: Mapping[str, Any], request: Request) -> tuple[dict[str, Any], list[str]]:
    """Each role's value, and the keys that neither have a role nor have been passed over by `keys`."""
    names, found = list(content), dict[str, Any]()
    request.check_ignore("key", names)
    free = [names[j] for j in request.unnamed(names)]
    # An h that is no single number is not the horizon.
    arrays = [name for name in free if fold(name) == "h" and _size(_peek(content, name)) > 1]
    names = [name for name in names if name not in arrays]
    for role, at in request.match(names, _ROLES).items():
        if role in request.keys and not at:
            raise unknown("array", request.keys[role], names)
        if not at and (
            at := [j for j, name in enumerate(names) if name in free and fold(name) in _FALLBACKS.get(role, ())]
        ):
            free.remove(names[at[0]])
        if not at and role == "mu" and isinstance(found["P"], Mapping):
            continue  # its outcomes may bring their rewards
        if len(at) > 1 or (not at and role in ("P", "mu")):
            candidates = [names[j] for j in at] or names[:20]
            raise RegretlabError(
                f"Which of {candidates} is {role}? Pass keys={{{role!r}: 'its name'}} (--key {role}=NAME)."
            )
        if at and (value := content[names[at[0]]]) is not None:
            found[role] = _flattened(value) if role in _VECTORS else value
        elif role in ("P", "mu"):
            raise RegretlabError(f"{role} is null.")
    return found, [name for name in free if fold(name) not in _KNOWN or name in arrays]


def _flattened(value: Any) -> Any:
    """A matrix of one row or one column is a list."""
    if isinstance(value, np.ndarray):
        return value.ravel() if value.ndim == 2 and 1 in value.shape else _scalar(value)
    if isinstance(value, list) and value and all(isinstance(each, list) for each in value):
        return [item for each in value for item in each] if len(value) == 1 or {*map(len, value)} == {1} else value
    return list(value) if isinstance(value, set | frozenset) else value


def _legal(content: Mapping[str, Any], rest: list[str], S: int, A: int) -> np.ndarray | None:
    """The key that has a mask's name, shape and values. It is taken out of `rest`."""
    for name in [name for name in rest if fold(name) in _LEGAL]:
        with contextlib.suppress(RegretlabError):
            mask = booleans(name, content[name])
            lists_actions = A == 2 and np.asarray(content[name]).dtype != bool and mask.shape[-1:] == (2,)
            if mask.ndim in (2, 3) and mask.shape[-2:] == (S, A) and not (lists_actions and (mask == [0, 1]).all()):
                rest.remove(name)
                return mask
    return None


def _time_limit(content: Mapping[str, Any], rest: list[str]) -> int | None:
    """The one key that has a time limit's name. It is taken out of `rest`."""
    if len(names := [name for name in rest if fold(name) in _TIME_LIMITS]) != 1:
        return None
    rest.remove(names[0])
    return parse_count(f"The file's {names[0]}", _scalar(content[names[0]]))


def _final_reward(content: Mapping[str, Any], rest: list[str], S: int) -> np.ndarray | None:
    """The one key that has a final reward's name and shape. It is taken out of `rest`."""
    vectors = {name: _vector(content, name, S) for name in rest if fold(name) in FINAL_REWARDS}
    if len(names := [name for name, vector in vectors.items() if vector is not None]) != 1:
        return None
    rest.remove(names[0])
    return vectors[names[0]]


def _start(p0: Any, names: list[str] | None, request: Request) -> Any:
    if request.start is not None:
        return request.start_among(names)
    if type(p0 := _scalar(p0)) is int and names and str(p0) in names and 0 <= p0 < len(names) and names[p0] != str(p0):
        request.warn(
            f"The start {p0} is read as a position from 0, so it is the state {names[p0]!r}, but it may be a name. "
            f"Pass start={names[p0]!r} or start='{p0}'."
        )
    return p0


def _warn_unread(content: Mapping[str, Any], rest: list[str], found: dict[str, Any], S: int, request: Request) -> None:
    discounts = {name: _scalar(_peek(content, name)) for name in rest if fold(name) in DISCOUNTS}
    if "discount" in found:
        discounts = {request.keys["discount"]: _scalar(found["discount"])}
    discounts = {name: value for name, value in discounts.items() if isinstance(value, int | float)}
    for name, value in discounts.items():
        warn_discount(f"The discount of {value} in {name!r}", value, request)
    rest = [name for name in rest if name not in discounts]
    if "p0" not in found or request.start is not None:
        vectors = {name: vector for name in rest if (vector := _vector(content, name, S)) is not None}
        starts = [name for name, v in vectors.items() if ((v >= 0) & (v <= 1)).all() and abs(v.sum() - 1) < 0.01]
        if starts and request.start is None:
            request.warn(
                f"The start is state 0, but {starts[0]!r} could be a start distribution. "
                f"If so, pass keys={{'p0': {starts[0]!r}}}; if not, start=0."
            )
        rest = [name for name in rest if name not in starts[:1]]
    warn_ignored("key", [name for name in rest if matters(name, _peek(content, name), request)], request)


def _peek(content: Mapping[str, Any], name: str) -> Any:
    """The value of a key that is not needed, so that it does no harm if it is unreadable."""
    try:
        return content[name]
    except RegretlabError:
        return "unreadable"


def _size(value: Any) -> int:
    return len(value) if isinstance(value, list | tuple | Mapping) else getattr(value, "size", 1)


def _vector(content: Mapping[str, Any], name: str, S: int) -> np.ndarray | None:
    """A key's value, if that is a finite number for each state, in a row or a column."""
    try:
        array = real_array(name, content[name])
    except RegretlabError:
        return None
    return array.ravel() if array.shape in ((S,), (S, 1), (1, S)) and (np.abs(array) < LARGEST_REWARD).all() else None


def _scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value


def _names(found: dict[str, Any], role: str, count: int) -> list[str] | None:
    names = _scalar(found.get(role))
    if not isinstance(names, list | tuple | np.ndarray):  # "states": 5 is a count
        return None
    if len(flat := _flattened(names)) == count:
        names = flat
    if any(isinstance(name, list | tuple | np.ndarray) for name in names):  # features, or a map
        return list(map(str, names)) if len(names) == len({*map(str, names)}) == count else None
    if len(names) != count:
        raise RegretlabError(f"There are {len(names)} {role}, but P has {count}.")
    return [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names]
