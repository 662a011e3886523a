"""Finding what `plan` and `observe` use, and compiling that once in a process."""

import dis
import functools
import inspect
import types
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from regretlab._code import Identity
from regretlab._native import (
    Program,
    code_bodies,
    compiler_lock,
    example_of,
    field_type,
    is_assignable,
    is_helper,
    names_in,
    widened,
)
from regretlab.agents._problem import Problem

MISSING: Any = object()
_programs: dict[Any, Program] = {}
_ADVICE = {
    list: "Make it an array, with a count of the entries in use if it grows.",
    dict: "Keep its entries as attributes, or in an array.",
    int: "It does not fit in 64 bits; make it a float.",
    types.FunctionType: "Call the function by its name, or make it a method.",
}


class Sizes(NamedTuple):
    """A `Problem` in compiled code."""

    n_states: int
    n_actions: int
    horizon: int
    episodes: int
    stationary: bool
    reward_range: tuple[float, float]
    shape: tuple[int, int, int]
    legal_shape: tuple[int, int, int]
    legal: np.ndarray


def native(value: Any) -> Any:
    return Sizes._make(getattr(value, name) for name in Sizes._fields) if isinstance(value, Problem) else value


def attribute(cls: type, attributes: Mapping[str, Any], name: str) -> Any:
    """The instance's value, else the class's. Methods and properties are not values."""
    shared = inspect.getattr_static(cls, name, MISSING) if hasattr(cls, name) else MISSING
    if name in attributes and not isinstance(shared, property):
        return attributes[name]
    return MISSING if hasattr(shared, "__get__") else shared


@functools.lru_cache(maxsize=1024)
def _names(code: types.CodeType) -> tuple[set[str], set[str]]:
    """The names that a function uses, and the attributes that it assigns."""
    steps = (step for body in code_bodies(code) for step in dis.get_instructions(body))
    return names_in(code), {step.argval for step in steps if step.opname == "STORE_ATTR"}


def _function(member: Any) -> Any:
    member = member.fget if isinstance(member, property) else member
    member = member.__func__ if isinstance(member, staticmethod) else member
    return getattr(member, "py_func", member) if callable(member) else member


def _helpers(function: types.FunctionType) -> Iterator[Any]:
    names = sorted(_names(function.__code__)[0])
    things = [function.__globals__.get(name) for name in names]
    things += [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]  # not empty
    for thing in things:
        if isinstance(thing, types.ModuleType):
            inner = [vars(thing)[name] for name in names if name in vars(thing)]
            things += [each for each in inner if not any(each is other for other in things)]
        elif is_helper(_function(thing)):
            yield _function(thing)


def _reach(cls: type) -> tuple[list[Any], list[str], set[str]]:
    """All that tells this class's code from another's; the names in that code; and those that it assigns.

    It goes by names alone, whatever they are attributes of, so it may find too much but never too little.
    """
    names, assigned, key, functions = ["plan", "observe"], set[str](), list[Any](), list[Any]()
    for name in names:
        for depth, base in enumerate(cls.__mro__):
            if not isinstance(method := _function(vars(base).get(name)), types.FunctionType):
                continue
            identity, reached = Identity(method), [method]
            identity.refresh_compiled()
            key.append((name, depth, type(vars(base)[name]), identity.digest))
            for function in reached:
                used, stored = _names(function.__code__)
                names += sorted(used.difference(names))
                assigned |= stored
                reached += [each for each in dict.fromkeys(_helpers(function)) if each not in reached]
            functions += reached
    # Errors name files and lines, so code that has only moved is other code.
    key += [(f.__qualname__, f.__code__.co_filename, tuple(f.__code__.co_lines())) for f in functions]
    return key, names, assigned


@compiler_lock
def program_for(cls: type, attributes: Mapping[str, Any], earlier: dict[str, Any]) -> Program:
    """The code for an instance. `earlier` remembers its attributes' types, which never narrow."""
    key, names, assigned = _reach(cls)
    fields, rebound, unusable = {}, [], {}
    for name in names:
        if (value := attribute(cls, attributes, name)) is MISSING:
            continue
        if (kind := field_type(native(value))) is None:
            advice = _ADVICE.get(
                type(value), "It takes numbers, text, arrays of numbers, tuples, the rng and the problem."
            )
            unusable[name] = f"self.{name} is of type {type(value).__name__}, which compiled code cannot use. {advice}"
            continue
        if name in assigned and is_assignable(kind) and not isinstance(value, Problem):
            rebound.append(name)
            kind = widened(kind, earlier.get(name, example_of(kind)))
            earlier[name] = example_of(kind)
        fields[name] = kind
    whole = cls.__name__, tuple(key), tuple(fields.items()), tuple(unusable.items())
    if whole not in _programs:
        _programs[whole] = Program(list(cls.__mro__), fields, rebound, unusable)
    return _programs[whole]
