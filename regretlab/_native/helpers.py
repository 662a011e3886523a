"""Compiling a function together with the plain Python functions that it calls."""

import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import registry
from numba.extending import overload

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
_overloaded = set[Any]()


def compiled_as(function: Any) -> Callable[[Any], Any]:
    """Decorates what picks, from the types of its arguments, the code that is inlined in place of `function`."""
    _overloaded.add(function)
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return overload(function, jit_options=options, strict=False)


def code_bodies(code: types.CodeType) -> Iterator[types.CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from code_bodies(constant)


def names_in(code: types.CodeType) -> set[str]:
    """The globals and attributes that any of those bodies mentions."""
    return {name for body in code_bodies(code) for name in body.co_names}


def is_helper(thing: Any) -> bool:
    """Whether it is a plain function that Numba knows nothing of."""
    if not isinstance(thing, types.FunctionType) or str(thing.__module__).partition(".")[0] in _LIBRARIES:
        return False
    if str(thing.__module__).startswith("regretlab."):  # asking Numba would load much of it, even for cached code
        return thing not in _overloaded
    typing = registry.cpu_target.typing_context
    typing.refresh()
    return typing._get_global_type(thing) is None  # else it has an overload


def jitted(function: Any, decorate: Callable[[Any], Any], done: dict[Any, Any] | None = None) -> Any:
    """`decorate` a copy of the function, which calls such copies of its helpers and keeps today's globals."""
    done = {} if done is None else done
    if function in done:
        return done[function]
    space, cells = dict(function.__globals__), tuple(types.CellType() for _ in function.__closure__ or ())
    copy = types.FunctionType(function.__code__, space, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    done[function] = decorate(copy)  # before its helpers, which may call it back

    def compiled(value: Any) -> Any:
        return jitted(value, decorate, done) if is_helper(value) else value

    space |= {name: compiled(space[name]) for name in names_in(function.__code__) & space.keys()}
    for new, old in zip(cells, function.__closure__ or (), strict=True):
        if old != types.CellType():  # it is not empty
            new.cell_contents = compiled(old.cell_contents)
    return done[function]
