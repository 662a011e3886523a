"""What a function's bytecode does and reads, in one form for every version of Python."""

import dis
import inspect
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

# Members of a class that only describe it, or that Python fills in by itself as the program runs.
BOOKKEEPING = {
    *("__dict__", "__weakref__", "__module__", "__qualname__", "__doc__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__classdictcell__", "_abc_impl"),
    *("__dataclass_fields__", "__dataclass_params__", "__static_attributes__"),
}
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")
_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS  # the others show in the steps, or change no result


class Item(NamedTuple):
    """A constant subscript."""

    key: Any


class Read(NamedTuple):
    """A global, and the attributes and items that are at once taken from it, as in `CONFIG["agent"].scale`."""

    name: str
    path: list[str | Item]
    got: Item | None = None  # the key, if the path ends in a call of `get` with constants


class Import(NamedTuple):
    module: str  # with the dots of a relative one
    wanted: tuple[str, ...]


def _steps(code: types.CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def behaviour(code: types.CodeType) -> tuple[Any, tuple[Any, ...]]:
    """The signature and steps, and the constants that those use. Docstrings and line numbers are left out."""
    steps, listed, constants = _steps(code), [], []
    for step, after in zip(steps, [*steps[1:], steps[-1]], strict=True):
        if step.opname in _CONSTANTS and after.opname == "STORE_NAME" and after.argval in BOOKKEEPING:
            continue
        listed.append((step.opname, None if step.opcode in dis.hasconst else step.arg))
        if step.opcode in dis.hasconst:
            constants.append(code.co_consts[step.arg or 0])
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & _FLAGS
    return (names, counts, listed, code.co_exceptiontable), tuple(constants)


def uses(code: types.CodeType) -> Iterator[Read | Import]:
    steps = _steps(code)
    for j, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            path = list(_path(steps, j + 1))
            end = j + 1 + sum(1 + isinstance(each, Item) for each in path)
            yield Read(step.argval, path, _first_argument(steps, end) if path[-1:] == ["get"] else None)
        elif step.opname == "IMPORT_NAME":
            yield Import("." * steps[j - 2].argval + step.argval, steps[j - 1].argval or ())


def _path(steps: list[dis.Instruction], j: int) -> Iterator[str | Item]:
    while True:
        if steps[j].opname in ("LOAD_ATTR", "LOAD_METHOD"):
            yield steps[j].argval
            j += 1
        elif steps[j].opname in _CONSTANTS and _is_subscript(steps[j + 1]):
            yield Item(steps[j].argval)
            j += 2
        else:
            return


def _first_argument(steps: list[dis.Instruction], j: int) -> Item | None:
    given = [step for step in steps[j : j + 4] if step.opname != "PUSH_NULL"]
    after = next((step.opname for step in given if step.opname not in _CONSTANTS), "")
    return Item(given[0].argval) if given[0].opname in _CONSTANTS and after in ("PRECALL", "CALL") else None


def _is_subscript(step: dis.Instruction) -> bool:
    return step.opname == "BINARY_SUBSCR" or (step.opname, step.argrepr) == ("BINARY_OP", "[]")
