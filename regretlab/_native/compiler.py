"""Compilation and the cache of machine code. No other module configures Numba.

Numba's own cache looks only at the file that defines a function, so it runs stale code after a
callee is edited, and two processes can corrupt its index. Here each compiled function is one file,
written atomically and named by a hash of everything that went into it: its module's source and that
of every regretlab module it imports, the argument types, the compiler and the CPU. A cache that is
missing, damaged or read-only only costs a compilation.

The kernels that others call are stored too, in a form that can still be inlined. So a user's formula, which is never
stored, costs a new process little more than its own lines.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numba
import platformdirs
from numba import types
from numba.core import caching, cgutils, errors, registry, serialize
from numba.core.compiler import CompileResult
from numba.extending import intrinsic

from regretlab._base import RegretlabError, replacing
from regretlab._native.structs import Struct, StructType

# No fastmath: both loops, and sized and unsized code, must round alike. No runtime: kernels never allocate.
# An option that is left unsaid is inherited from whichever caller comes first, and that may be a user's function.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Mark a function as compiled. Kernels call each other, inlined; Python calls them through `bind`."""
    return _callee(function, inline=True)


def rare_kernel(function: Callable[..., Any]) -> Any:
    """A kernel for a path that is seldom taken, which need not be inlined."""
    return _callee(function, inline=False)


def _callee(function: Callable[..., Any], inline: bool) -> Any:
    source_hashes(function.__module__)  # read now: by the time it is compiled, the file may have been edited
    dispatcher = numba.njit(function, forceinline=inline, no_cpython_wrapper=True, **_OPTIONS)
    # A formula is a copy with globals of its own, and takes named tuples whose classes exist only in this process.
    is_plain = _can_be_stored(function) and function.__globals__ is vars(sys.modules[function.__module__])
    if is_plain and not numba.config.DISABLE_JIT:
        dispatcher._cache = _Cache(function, "callee")
    return dispatcher


def _can_be_stored(function: Callable[..., Any]) -> bool:
    """A closure or a user's function may depend on anything."""
    return function.__module__.startswith("regretlab.") and function.__closure__ is None


@intrinsic
def seldom(typing: Any) -> Any:
    """Keeps the rare kernel that calls it out of line, so that a hot loop around it keeps its registers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.update({"noinline", "cold"})
        return context.get_dummy_value()

    return types.none(), build


def checked_kernel(function: Callable[..., Any]) -> Any:
    """A user's formula: a kernel that may allocate, and whose indices are checked."""
    return numba.njit(
        function, boundscheck=True, forceinline=True, no_cpython_wrapper=True, **_OPTIONS | {"_nrt": True}
    )


@contextlib.contextmanager
def compile_errors(what: str) -> Iterator[None]:
    """Report a user's function that Numba cannot compile, without the story of our own kernels."""
    try:
        yield
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        lines = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).split("During:")[0].splitlines()
        reason = "\n".join(line for line in lines if line.strip() and "Failed in nopython" not in line)
        raise RegretlabError(f"{what} cannot be compiled by Numba:\n{reason}") from None


def numba_parts(thing: Any) -> tuple[Any, ...] | None:
    """What a user gave Numba to make this function, class or type. None for anything else."""
    if not type(thing).__module__.startswith("numba."):
        return None
    if isinstance(thing, type):
        return thing.__bases__, str(thing.class_type.struct)  # type: ignore[attr-defined]
    if hasattr(thing, "__wrapped__"):
        declared = [] if getattr(thing, "_can_compile", True) else thing.signatures
        options = getattr(thing, "targetoptions", {}), getattr(thing, "locals", {})
        return thing.__wrapped__, str(declared), *(sorted(each.items()) for each in options)
    return (str(thing),) if isinstance(thing, types.Type) else None


def forget_machine_code(function: Any) -> None:
    """Make a user's @njit function read its globals again, here and in any worker that has met it."""
    function.recompile()
    vars(function).pop("_MemoMixin__uuid", None)  # by which an unpickler would take it for the old one


class Bound(NamedTuple):
    """Machine code for one kernel. Both routes take a struct as its `.address`, and check nothing."""

    call: Callable[..., Any]  # from Python
    address: int  # from another kernel, through `invoke`


def bind(function: Any, *arguments: Struct | type, sized: bool = False, nogil: bool = False) -> Bound:
    """Compile a kernel, or load it, for structs like these and for `int` and `float` arguments.

    With `sized`, the structs' shapes and integers are compiled in: faster code with the same results,
    at the price of a compilation for each size. With `nogil`, other threads run during a call.
    """
    key = function, _layouts(arguments, sized)
    if key not in _bound:
        _bound[key] = _compile(getattr(function, "py_func", function), _signature(key[1]), nogil)
    return _bound[key][0]


def is_compiled_sized(function: Any, *arguments: Struct | type) -> bool:
    """Whether `bind(..., sized=True)` would find its code ready."""
    layouts = _layouts(arguments, True)
    codegen = registry.cpu_target.target_context.codegen()
    return (function, layouts) in _bound or os.path.exists(_Cache(function.py_func).path(_signature(layouts), codegen))


_bound: dict[tuple[Any, ...], tuple[Bound, Any]] = {}


def _layouts(arguments: tuple[Struct | type, ...], sized: bool) -> tuple[Any, ...]:
    return tuple(a.layout(sized) if isinstance(a, Struct) else a for a in arguments)


def _signature(layouts: tuple[Any, ...]) -> tuple[Any, ...]:
    scalars = {int: types.int64, float: types.float64}
    return tuple(StructType(a) if isinstance(a, tuple) else scalars[a] for a in layouts)


def _compile(source: Callable[..., Any], signature: tuple[Any, ...], nogil: bool) -> tuple[Bound, Any]:
    """The code, and the dispatcher that keeps it alive."""
    if numba.config.DISABLE_JIT:
        raise RegretlabError(
            "NUMBA_DISABLE_JIT is set, but regretlab's kernels exist only as machine code. Unset it. "
            "To debug an agent, write it as a plain class."
        )
    dispatcher = numba.njit(source, nogil=nogil, **_OPTIONS)
    if _can_be_stored(source):
        dispatcher._cache = _Cache(source)
    call = dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    return Bound(call, result.library.get_pointer_to_function(result.fndesc.llvm_func_name)), dispatcher


@intrinsic
def invoke(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the bound kernel at an address with a tuple of arguments. It must return nothing."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
        function = convention.get_function_type(types.none, kinds)
        pointer = builder.inttoptr(args[0], function.as_pointer())
        values = cgutils.unpack_tuple(builder, args[1])
        status, _ = convention.call_function(builder, pointer, types.none, kinds, values)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64, arguments), build


def cache_directory() -> Path:
    return Path(os.environ.get("REGRETLAB_CACHE_DIR") or platformdirs.user_cache_dir("regretlab"))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """`ast.walk` without the expressions, which hold no import and would slow the start of every process."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


@functools.cache
def _source(module: str) -> tuple[str, dict[str, str]]:
    """A hash of one of our modules; and for each name that it imports from us, the module that it is taken from."""
    spec = importlib.util.find_spec(module) if module.startswith("regretlab.") else None
    if not (spec and spec.origin):
        return "", {}
    files = [file for file in (Path(spec.origin), Path(spec.origin + "i")) if file.exists()]  # a lazy room has a stub
    text, imported = b"\n".join(file.read_bytes() for file in files), dict[str, str]()
    for node in _statements(ast.parse(text)):
        if isinstance(node, ast.Import):
            imported |= {alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parent = importlib.util.resolve_name("." * node.level + (node.module or ""), spec.parent)
            imported |= {f"{parent}.{alias.name}": parent for alias in node.names}
    return hashlib.sha256(text).hexdigest(), {k: v for k, v in imported.items() if v.startswith("regretlab.")}


@functools.cache
def _home(dotted: str, parent: str) -> str:
    """The module behind an imported name. A room only hands its names on, so the rest of the room does not count."""
    spec = importlib.util.find_spec(parent)
    if dotted == parent or not (spec and spec.submodule_search_locations):
        return parent
    for other, source in _source(parent)[1].items():
        if other != dotted and other.rpartition(".")[2] == dotted.rpartition(".")[2]:
            return _home(other, source)
    return dotted if importlib.util.find_spec(dotted) else parent


@functools.cache
def source_hashes(module: str) -> list[str]:
    """Hashes of a module and of all that it imports from us, directly or not."""
    modules = [module]
    for each in modules:
        modules += [
            name for name in dict.fromkeys(_home(*item) for item in _source(each)[1].items()) if name not in modules
        ]
    return [_source(each)[0] for each in modules]


class _Cache(caching.NullCache):
    def __init__(self, source: Callable[..., Any], role: str = "bound") -> None:
        self.name = f"{source.__module__}.{source.__qualname__}-{role}"
        self.sources = source_hashes(source.__module__)

    def path(self, signature: Any, codegen: Any) -> Path:
        compiler = (sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
        key = repr((self.sources, [str(kind) for kind in signature], compiler, codegen.magic_tuple()))
        return cache_directory() / f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self.path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        if hashlib.sha256(stored[32:]).digest() != stored[:32]:
            return None
        return CompileResult._rebuild(context, *pickle.loads(stored[32:]))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses of this process, which only the optimiser removes
            return
        path, payload = self.path(signature, result.codegen), serialize.dumps(result._reduce())
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path, durable=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
