"""Noticing that a user's agent has changed.

Code is followed through its bytecode, and any other object through the pickle protocol, by which a type
states all that it holds. What yields to neither is listed in `unseen`, and is never passed over in silence.
"""

import builtins
import copy
import copyreg
import functools
import hashlib
import importlib
import importlib.util
import inspect
import operator
import os
import sys
import threading
import types
import weakref
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from regretlab._code.bytecode import BOOKKEEPING, Import, Item, behaviour, uses
from regretlab._code.libraries import file_digest, is_foundation, is_own, package_digest
from regretlab._native import code_bodies, forget_machine_code, numba_parts

CACHED: Any = type(functools.cache(len))
_HEAP_TYPE = 1 << 9  # the flag of a class that was made at run time
_STATELESS = (type(threading.Lock()), type(threading.RLock()))
_NESTED_SETS = 2  # each item of a set is described alone, so objects that link through sets take exponential time


class Identity:
    """`digest` hashes a class or function, its parameters, and the user's code, data and files that they reach.

    Comments, docstrings, and code and settings that it does not use, are left out: editing those recomputes nothing.

    Attributes:
        modules: the user's modules that it reaches, which another machine may not have.
        functions: the user's functions that it reaches.
        files: the data files whose content is part of it.
        unseen: what it reaches, but could not hash.
    """

    def __init__(self, thing: Any, params: Mapping[str, Any] | None = None) -> None:
        self.modules, self.files, self.unseen = set[types.ModuleType](), set[str](), set[str]()
        self.functions: list[types.FunctionType] = []
        self._home = _package(getattr(thing, "__module__", None))
        self._marks: dict[str, str | None] = {}
        self._numbers = ChainMap[int, tuple[int, Any]]()  # holding each object keeps its id from being reused
        self._count = 0
        self._helpers: list[Any] = []  # compiled or cached; callees first
        self._holders: list[Any] = []  # objects of which only a part is read
        self._read: set[tuple[str, str]] = set()  # each file's name as written, and its digest
        for path in leaves(params or {}, str | os.PathLike):
            self._file(path)
        self._where = getattr(thing, "__name__", "")
        self.digest = _hash([self._describe(thing), sorted(self._read)])
        rest = copy.copy(self)  # a holder travels to workers whole, so it adds to `modules` and to nothing else
        rest.files, rest.unseen, rest._helpers, rest.functions = set(), set(), [], []
        for holder in self._holders:
            rest._describe(holder)

    def refresh_compiled(self) -> None:
        """Numba freezes the globals that a function reads, and a cache its answers. Drop any that may be old."""
        for helper in self._helpers:
            if _compiled_as.get(helper) != (digest := Identity(helper.__wrapped__).digest):
                helper.cache_clear() if type(helper) is CACHED else forget_machine_code(helper)
                _compiled_as[helper] = digest

    def _library(self, module: Any) -> str | None:
        """What a library is known by, or None for the user's code. The agent's own package is that, even installed."""
        if (package := _package(module)) not in self._marks:
            if is_foundation(package):
                self._marks[package] = package
            else:
                self._marks[package] = None if package == self._home or is_own(package) else package_digest(package)
        if self._marks[package] is None and module in sys.modules and is_own(package):
            self.modules.add(sys.modules[module])
        return self._marks[package]

    def _describe(self, thing: Any) -> Any:
        kind = type(thing)
        if thing is None or kind in (bool, float, complex):
            return thing
        if kind in (int, bytes):
            return kind.__name__, hex(thing) if kind is int else hashlib.sha256(thing).hexdigest()
        if kind is str:
            self._constant(thing)
            return thing
        if kind is tuple:
            return [self._describe(item) for item in thing]
        if kind in (set, frozenset):  # their order differs between processes, and must not decide any number
            return kind.__name__, sorted(_hash(self._fork()._describe(item)) for item in thing)
        if id(thing) in self._numbers:
            return "again", self._numbers[id(thing)][0]
        self._numbers[id(thing)] = self._count, thing
        self._count += 1
        if len(self._numbers.maps) > 1 + _NESTED_SETS:
            self.unseen.add(f"objects that link through sets in {self._where}")
            return "unseen", kind.__name__
        where = self._where
        try:
            return self._name_in_library(thing) or self._contents(thing)
        except Exception:  # a user's object may raise anything
            self.unseen.add(f"a {kind.__name__} in {where}")
            return "unseen", kind.__name__
        finally:
            self._where = where

    def _fork(self) -> "Identity":
        fork = copy.copy(self)
        fork._numbers = self._numbers.new_child()
        return fork

    def _named(self, pairs: Mapping[str, Any]) -> Any:
        return [(name, self._describe(pairs[name])) for name in sorted(pairs)]

    def _name_in_library(self, thing: Any) -> Any:
        if dynamic := _dynamic(thing):
            self.unseen.add(f"{dynamic} in {self._where}")
            return "dynamic", dynamic
        if isinstance(thing, types.ModuleType):
            return (library := self._library(thing.__name__)) and (library, thing.__name__)
        home, name = getattr(thing, "__module__", type(thing).__module__), getattr(thing, "__qualname__", None)
        if not isinstance(home, str) or home not in sys.modules or not (library := self._library(home)):
            return None
        is_static = isinstance(thing, type) and not thing.__flags__ & _HEAP_TYPE
        if not is_static and _lookup(sys.modules[home], name) is not thing:  # an object such as scipy.stats.norm
            name = next((key for key, value in vars(sys.modules[home]).items() if value is thing), None)
        return name and (library, name)

    def _contents(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in (list, dict, types.MappingProxyType):
            return kind.__name__, self._describe(tuple(thing if kind is list else thing.items()))
        if (kind is np.ndarray or isinstance(thing, np.generic)) and not thing.dtype.hasobject:
            return str(thing.dtype), thing.shape, self._describe(thing.tobytes())
        if _package(kind.__module__) == "torch" and hasattr(kind, "numpy"):  # its pickle holds an address
            return self._describe((kind, thing.numpy(force=True)))
        if isinstance(thing, os.PathLike):
            self._file(thing)
            return "path", os.fspath(thing)
        if (parts := numba_parts(thing)) is not None:
            described = self._describe(parts)
            self._helpers += [thing] * hasattr(thing, "recompile")
            return "numba", described
        if kind is CACHED:
            described = self._describe((thing.__wrapped__, thing.cache_parameters()))
            self._helpers.append(thing)
            return "cached", described
        if kind is types.FunctionType:
            return self._function(thing)
        if kind is types.CodeType:
            steps, constants = behaviour(thing)
            return steps, self._describe(constants)
        if isinstance(thing, type):
            return self._class(thing)
        if isinstance(thing, types.ModuleType):
            members = {name: value for name, value in vars(thing).items() if not name.startswith("__")}
            return self._machine_code(thing.__name__), self._named(members)
        if isinstance(thing, weakref.ref):
            return self._describe((kind, thing()))
        if isinstance(thing, property | staticmethod | classmethod):
            functions = [getattr(thing, name, None) for name in ("fget", "fset", "fdel", "__func__")]
            return self._describe((kind, functions))
        return None if kind in _STATELESS else self._pickled(thing)

    def _pickled(self, thing: Any) -> Any:
        reduce = copyreg.dispatch_table.get(type(thing))
        parts = reduce(thing) if reduce else thing.__reduce_ex__(4)
        if isinstance(parts, str):  # it would be stored by name
            wrapped = getattr(thing, "__wrapped__", None)
            return parts, self._machine_code(getattr(thing, "__module__", None)), self._describe(wrapped)
        parts = [tuple(part) if isinstance(part, Iterator) else part for part in parts]
        is_users = self._library(type(thing).__module__) is None  # its own __getstate__ may leave things out
        return self._describe((parts, dict(getattr(thing, "__dict__", {})) if is_users else None))

    def _class(self, cls: type) -> Any:
        self._library(cls.__module__)
        self._where, members = cls.__name__, {k: v for k, v in vars(cls).items() if k not in BOOKKEEPING}
        if "_plain_class" in members:  # we made it with @compiled, and only what the user wrote counts
            added = {k: v for k, v in members.items() if k != "name" and not hasattr(type(v), "stands_in")}
            return "compiled", self._describe(added.pop("_plain_class")), self._named(added)
        if "_rule" in members and any(_package(base.__module__) == "regretlab" for base in cls.__bases__):
            # The private members of a class that we made from a function are ours, and may change in a release.
            return self._named({k: v for k, v in members.items() if k == "_rule" or not k.startswith("_")})
        return self._machine_code(cls.__module__), self._describe((type(cls), cls.__bases__)), self._named(members)

    def _function(self, function: types.FunctionType) -> Any:
        code, home = function.__code__, function.__globals__.get("__name__")
        cells = [_lookup(cell, "cell_contents") for cell in function.__closure__ or ()]
        held = (function.__defaults__, function.__kwdefaults__, cells, dict(vars(function)))
        if library := home and self._library(home):  # what a library's decorator made of the user's function
            return library, code.co_qualname, self._describe(held)
        self._where = function.__qualname__
        self.functions.append(function)
        return self._describe((code, held)), [self._reached(function, each) for each in code_bodies(code)]

    def _reached(self, function: types.FunctionType, code: types.CodeType) -> Any:
        """The globals that a body reads, and the modules that it imports."""
        names, reached = {**vars(builtins), **function.__globals__}, []
        for use in uses(code):
            if isinstance(use, Import):
                reached.append(self._import(*use, names.get("__package__")))
            elif use.name == "__file__":  # moving a script changes nothing, but it looks for files beside itself
                for text in leaves(code.co_consts, str):
                    self._constant(text, os.path.dirname(names.get("__file__", "")))
            elif use.name in names and use.name != "__name__":
                reached.append(self._describe(self._part(names[use.name], use.path)))
        return reached

    def _part(self, thing: Any, path: list[str | Item]) -> Any:
        """Of a user's module or settings, only the part that is used."""
        for step in path:
            if _dynamic(thing) or (inner := _stored(thing, step)) is _ABSENT:
                break
            if not isinstance(thing, types.ModuleType):
                self._holders.append(thing)
            elif self._library(thing.__name__) and not _dynamic(inner):
                break
            thing = inner
        return thing

    def _import(self, name: str, wanted: tuple[str, ...], package: str | None) -> Any:
        """A worker reads such a module from its file, and this process may hold an older one. So both count."""
        try:
            name = importlib.util.resolve_name(name, package)
            if library := self._library(name):
                return library
            top = __import__(name, fromlist=wanted)
        except Exception as error:  # the import may be optional, and a module may raise anything
            return type(error).__name__
        things = [getattr(top, each, None) for each in wanted] or [top]
        modules = [sys.modules[name], *(each for each in things if isinstance(each, types.ModuleType))]
        files = [file_digest(file) for each in modules if os.path.isfile(file := _lookup(each, "__file__") or "")]
        return files, self._describe(tuple(things))

    def _machine_code(self, module: Any) -> str | None:
        """The file of an extension module that the user has built."""
        file = _lookup(sys.modules.get(module), "__file__") or ""
        is_built = file.endswith((".so", ".pyd")) and self._library(module) is None
        return file_digest(file) if is_built else None

    def _constant(self, text: str, folder: str = "") -> None:
        if os.path.isfile(os.path.join(folder, text)) and not text.endswith(".py"):
            self._file(text, folder)

    def _file(self, name: str | os.PathLike[str], folder: str = "") -> None:
        path = os.path.join(folder, name)
        if os.path.isdir(path) or (os.path.exists(path) and not os.access(path, os.R_OK)):
            self.unseen.add(f"what is in {path}")
        elif os.path.isfile(path):
            self.files.add(path)
            self._read.add((os.fspath(name), file_digest(path)))


_compiled_as: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
_ABSENT = object()


def _hash(description: Any) -> str:
    return hashlib.sha256(ascii(description).encode()).hexdigest()


def _package(module: Any) -> str:
    return str(module).partition(".")[0]


def _lookup(thing: Any, dotted: Any) -> Any:
    try:
        return operator.attrgetter(dotted)(thing)
    except (AttributeError, TypeError, ValueError):
        return None


def _dynamic(thing: Any) -> str | None:
    """Its name, if it reaches code or settings that are only known at run time."""
    if any(thing is each for each in (globals, eval, exec, __import__, importlib.import_module, os.getenv)):
        return thing.__name__
    return {id(os.environ): "os.environ", id(sys.modules): "sys.modules", id(sys.argv): "sys.argv"}.get(id(thing))


def _stored(thing: Any, step: str | Item) -> Any:
    """An attribute or item that is merely looked up, so that nothing else in `thing` can bear on it."""
    if isinstance(step, Item):
        return thing.get(step.key, _ABSENT) if type(thing) is dict and isinstance(step.key, str | int) else _ABSENT
    if isinstance(thing, types.ModuleType):
        return vars(thing).get(step, _ABSENT)
    value = inspect.getattr_static(thing, step, _ABSENT)
    is_plain = isinstance(type(thing).__getattribute__, types.WrapperDescriptorType)
    return value if is_plain and not hasattr(type(value), "__get__") else _ABSENT


def leaves(value: Any, kind: Any) -> list[Any]:
    """What nested parameters hold of one kind."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item, kind)]
    return [value] if isinstance(value, kind) else []
