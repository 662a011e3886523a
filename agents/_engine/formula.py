"""An agent's formulas, and what each of them reads. The engine computes nothing that is not read."""

import dis
import functools
import inspect
import itertools
import types
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from regretlab._base import RegretlabError, unknown
from regretlab._native import is_helper, names_in
from regretlab.agents._parameters import is_built_in

Function = Callable[..., Any]
# The parameters of each formula.
_OWN = ("x", "own", "c")
HOOKS = {"visit": ("x", "c"), "learn": _OWN, "posterior": _OWN, "backup": _OWN, "value": ("x", "c")}
# The class attributes that name what a formula returns, and that formula.
DECLARED = {"per_pair": "visit", "memory": "learn", "totals": "learn", "carry": "backup", "per_state": "value"}


@dataclass(frozen=True)
class Formula:
    """All that an agent's machine code depends on."""

    functions: tuple[tuple[str, Function], ...]  # by hook
    learns_Q: bool  # a Learner's `learn` returns Q, and it has no `backup`
    per_pair: tuple[str, ...]
    memory: tuple[str, ...]
    totals: tuple[str, ...]
    carry: tuple[str, ...]
    per_state: tuple[str, ...]
    is_bandit: bool
    constants: tuple[str, ...] = ()  # the names in `c` that it reads
    flags: tuple[str, ...] = ()  # those of them that are True or False
    floored: bool = False  # whether z has a floor
    # A planning rule's ties do not depend on what it reads: the random streams move on as if it read z and shared_z.
    # Nearly every rule branches, so lanes are not tried.
    is_rule: bool = False
    digest: str = ""  # of a user's functions and the globals that they read, which Numba freezes

    def returns(self) -> dict[str, tuple[str, ...]]:
        """The names of what each of its formulas must return."""
        returns = {
            "visit": self.per_pair,
            "learn": ("Q",) * self.learns_Q + self.memory + self.totals,
            "posterior": ("a", "b"),
            "backup": ("Q", *self.carry),
            "value": ("V", *self.per_state),
        }
        return {hook: returns[hook] for hook, _ in self.functions}


def _parameters(member: Any) -> tuple[Any, tuple[str, ...]]:
    """The function behind a class's member and its parameters, if it is one."""
    function = getattr(member, "__func__", member)
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        return None, ()
    return function, function.__code__.co_varnames[: function.__code__.co_argcount]


def _variants(cls: type, hook: str, preset: str) -> list[str]:
    is_known = preset in getattr(cls, "presets", ())
    return [f"{hook}_{preset}", *[f"{hook}_tuned"] * (not is_known), hook]


def functions_of(cls: Any, preset: str) -> dict[str, Function]:
    """The class's formulas. One named for the preset, such as `backup_theory`, takes the place of the plain one.

    A base class takes a preset that it does not know for "tuned".
    """
    for each in (each for each in cls.__mro__[:-1] if not is_built_in(each)):
        names = [
            *HOOKS,
            *(f"{hook}_{name}" for hook in HOOKS for name in (*cls.presets, *getattr(each, "presets", ()))),
        ]
        for name, member in vars(each).items():
            if _parameters(member)[1] in HOOKS.values() and name not in names:
                raise unknown(f"formula of {each.__name__}", name, dict.fromkeys(names))
    found: dict[str, Function] = {}
    for hook, wanted in HOOKS.items():
        members = (vars(each).get(name) for each in cls.__mro__ for name in _variants(each, hook, preset))
        for function, given in map(_parameters, members):
            if len(given) == len(wanted) and given[0] != "self":
                found[hook] = function
                break
            if "x" in given[:2]:  # else it is an ordinary method that happens to have this name
                raise RegretlabError(
                    f"{cls.__name__}.{hook} must be a function of ({', '.join(wanted)}), with no self."
                )
    return found


def declared_by(cls: type, key: str, preset: str) -> Any:
    """An attribute such as `carry`. As with formulas, `carry_theory` takes its place under that preset."""
    found = (vars(each)[name] for each in cls.__mro__ for name in _variants(each, key, preset) if name in vars(each))
    return next(found, ())


def constants_of(cls: type) -> Function:
    """The class's `constants`, past any ordinary method of that name."""
    for base in cls.__mro__:
        function, given = _parameters(member := vars(base).get("constants"))
        if given[:2] == ("self", "problem"):
            raise RegretlabError(f"{cls.__name__}.constants must be a function of (problem, p), with no self.")
        if function and given[:1] != ("self",):
            return member.__get__(None, cls)  # type: ignore[union-attr]
    raise AssertionError("Agent has one")


def reads(function: Function, position: int) -> tuple[set[str], bool]:
    """The attributes that a function reads of one parameter, and whether it certainly reads just those.

    If it hands the parameter on, they are all the names that it and its helpers mention.
    """
    if (found := _attributes(function.__code__, position)) is not None:
        return set(found), True
    return {name for each in _with_helpers(function, set()) for name in names_in(each.__code__)}, False


@functools.lru_cache(maxsize=512)
def _attributes(code: types.CodeType, position: int) -> frozenset[str] | None:
    parameter, found = code.co_varnames[: code.co_argcount][position], set()
    steps = (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for step, after in itertools.pairwise(steps):
        if step.opcode in (*dis.haslocal, *dis.hasfree):
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)  # one step may load two
            if parameter in names[:-1] or (names[-1] == parameter and after.opname != "LOAD_ATTR"):
                return None
            found |= {after.argval} if names[-1] == parameter else set()
    return frozenset(found)


def check_reads(function: Function, position: int, what: str, known: Collection[str]) -> set[str]:
    """Those of the known names that a function reads of one parameter. Any other is a mistake."""
    names, is_exact = reads(function, position)
    if is_exact and (wrong := sorted(names.difference(known))):
        raise unknown(what, wrong[0], known)
    return names.intersection(known)


def _with_helpers(function: Function, seen: set[Function]) -> Iterator[Function]:
    seen.add(function)
    yield function
    reached = [*map(function.__globals__.get, names_in(function.__code__))]
    reached += inspect.getclosurevars(function).nonlocals.values()
    for each in (getattr(each, "py_func", each) for each in reached if callable(each)):
        if is_helper(each) and each not in seen:
            yield from _with_helpers(each, seen)
