"""The files that a user's code needs: its modules, those that they import, and the data that they read."""

import ast
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from regretlab._base import RegretlabError
from regretlab._code import definitions
from regretlab._code.bytecode import Read, uses
from regretlab._code.expressions import is_importable
from regretlab._code.identity import Identity
from regretlab._code.libraries import is_own
from regretlab._native import code_bodies, names_in

_READERS = ("load", "read", "open", "fromfile", "genfromtxt")  # how the names of such functions begin
_SET_LATER = "# The values that these had when the study ran:"


class Sources:
    """Nothing is imported to find them.

    Attributes:
        files: where each of the user's modules is, by its path from where imports start.
        roots: the folders at which their imports start.
        data: the files that they read, as they name them.
        libraries: the installed packages that they import.
        notes: why the files may not do what the loaded code does.
    """

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}
        self.roots: list[Path] = []
        self.data, self.libraries, self.notes = set[str](), set[str](), list[str]()
        self._keys: dict[str, str | None] = {}  # each module's key in `files`
        self._read: set[tuple[str, str]] = set()  # the globals that count, by module and name
        self._attributes: set[str] = set()  # every name that the code reads

    def add_module(self, name: str) -> str | None:
        """With all that it imports. Returns its key in `files`, if it is the user's."""
        if name in self._keys or not (top := name.partition(".")[0]) or top == "__main__":
            return self._keys.get(name)
        self._keys[name] = None
        if not is_own(top):
            self.libraries.add(top)
            return None
        self.add_module(name.rpartition(".")[0])
        if (spec := _spec(name)) is None or not spec.has_location:
            return None
        if (file := Path(spec.origin).absolute()).suffix != ".py":
            self.notes.append(f"The module {name} is left out, because it is no Python source.")
            return None
        is_package = file.stem == "__init__"
        key = self._keys[name] = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        self.files[key] = file
        self.roots.append(file.parents[min(key.count("/"), len(file.parents) - 1)])
        tree = definitions.parsed(file.read_bytes())
        for each in _imports(tree, name if is_package else name.rpartition(".")[0]):
            self.add_module(each)
        self.data.update(_read_on_import(tree, getattr(sys.modules.get(name), "__dict__", {}), file.parent))
        return key

    def add_reached(self, code: Identity, who: str) -> None:
        """Take the data that it reads, and check that the files still say what Python has loaded."""
        self.data |= code.files
        if code.unseen:
            self.notes.append(f"{who} reaches what no bundle can hold: {'; '.join(sorted(code.unseen))}.")
        for function in code.functions:
            home = function.__globals__.get("__name__", "")
            file = function.__globals__.get("__file__")
            if not is_importable(sys.modules.get(home)) and file and os.path.isfile(file):
                self.roots.append(Path(file).absolute().parent)
            self._attributes |= names_in(function.__code__)
            for use in (use for body in code_bodies(function.__code__) for use in uses(body) if isinstance(use, Read)):
                self._read.add((home, use.name))
                if use.path and is_importable(module := function.__globals__.get(use.name)):
                    self._read.add((module.__name__, str(use.path[0])))  # type: ignore[union-attr]
            if (key := self._keys.get(home)) and function.__code__.co_filename == file:
                try:
                    definitions.locate(function)
                except RegretlabError as error:
                    self.notes.append(f"{key} is not the code that computed the results: {error}")

    def settings(self, key: str) -> str:
        """Lines to follow a module: the constants in use that a program, or an edit since the import, has changed."""
        name = next(name for name in self._keys if self._keys[name] == key)
        members = getattr(sys.modules.get(name), "__dict__", {})
        body = definitions.parsed(self.files[key].read_bytes()).body
        lines = [f"{k} = {v}" for k, v in _changed(body, members) if (name, k) in self._read]
        for node in (node for node in body if isinstance(node, ast.ClassDef)):
            held = getattr(cls := members.get(node.name), "__dict__", {})
            held = {**getattr(definitions.unwrapped(cls), "__dict__", {}), **held}
            used = held if hasattr(cls, "plan") else self._attributes  # regretlab itself reads an agent's
            lines += [f"{node.name}.{k} = {v}" for k, v in _changed(node.body, held) if k in used]
        return "\n".join(["\n", _SET_LATER, *lines, ""]) if lines else ""


def _changed(body: list[ast.stmt], members: Any) -> Iterator[tuple[str, str]]:
    for name, node in definitions.assignments(body).items():
        written = definitions.written_literal(node)
        if written and name in members and (now := definitions.literal(members[name])) and now != written:
            yield name, now


def _spec(name: str) -> Any:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not (parent := name.rpartition(".")[0]):
        return importlib.util.find_spec(name)
    folders = getattr(_spec(parent), "submodule_search_locations", None)
    return importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], list(folders)) if folders else None


def _statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """Without those that run only in a script."""
    return (line for line in tree.body if not (isinstance(line, ast.If) and "__main__" in ast.unparse(line.test)))


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in (node for line in _statements(tree) for node in ast.walk(line)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (name, *(f"{name}.{alias.name}" for alias in node.names))


def _read_on_import(tree: ast.Module, members: dict[str, Any], folder: Path) -> Iterator[str]:
    """As in `TABLE = np.load(HERE / "data" / "table.npy")`. No function reads such a file later."""
    lines = (line for line in _statements(tree) if isinstance(line, ast.Assign | ast.AnnAssign | ast.With))
    for call in (node for line in lines for node in ast.walk(line) if isinstance(node, ast.Call)):
        if getattr(call.func, "attr", getattr(call.func, "id", "")).startswith(_READERS):
            nodes = [node for node in ast.walk(call) if isinstance(node, ast.Name | ast.Constant)]
            nodes.sort(key=lambda node: (node.lineno, node.col_offset))
            values = [members.get(node.id) if isinstance(node, ast.Name) else node.value for node in nodes]
            parts = [
                os.fspath(value)
                for value in values
                if isinstance(value, str | Path) and value != str(members.get("__file__"))
            ]
            names = [os.path.join(*parts[: j + 1]) for j in range(len(parts))]
            places = (place for name in names for place in (name, os.path.join(folder, name)))
            yield from [place for place in places if os.path.isfile(place) and not place.endswith(".py")][:1]
