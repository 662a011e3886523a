"""Importing what a user names as "module:name" or "file.py:name"."""

import contextlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from regretlab._base import RegretlabError
from regretlab._code.libraries import file_digest, is_own

# The user's modules that were imported on their behalf, with the hash of each one's file at that time.
_imported: dict[str, tuple[ModuleType, str]] = {}


def _forget_edited() -> None:
    """Code that is named by its file is what that file says now, also in a notebook that has run it before."""
    files = {name: Path(module.__file__ or "") for name, (module, _) in _imported.items()}
    if any(not file.is_file() or file_digest(file) != _imported[name][1] for name, file in files.items()):
        for name, (module, _) in _imported.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
            with contextlib.suppress(OSError):  # Python's own check misses an edit within the same second
                Path(importlib.util.cache_from_source(files[name])).unlink()
        _imported.clear()


def _import(name: str) -> ModuleType:
    _forget_edited()
    importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        return importlib.import_module(name)
    finally:
        for new in set(sys.modules) - before:
            file = getattr(sys.modules[new], "__file__", None) if is_own(new.partition(".")[0]) else None
            if file and file.endswith(".py") and Path(file).is_file():
                _imported[new] = sys.modules[new], file_digest(file)


def import_from(where: str, folder: Path) -> ModuleType:
    """A module by its name or its file, either of which may be in `folder`."""
    file = folder / where
    places = [str(file.parent)] if where.endswith(".py") else [str(folder), str(Path.cwd())]
    sys.path[:0] = places
    try:
        module = _import(file.stem if where.endswith(".py") else where)
    except Exception as error:
        raise RegretlabError(f"{where} cannot be imported: {type(error).__name__}: {error}") from error
    finally:
        sys.path[:] = [*sys.path[len(places) :], *(place for place in places if place not in sys.path[len(places) :])]
    if where.endswith(".py") and Path(module.__file__ or "").resolve() != file.resolve():
        raise RegretlabError(f"{where} cannot be imported: another module is called {file.stem!r}. Rename the file.")
    return module
