"""Finding the text that a loaded function or class was made from, in a file or in a notebook's cell."""

import ast
import dis
import functools
import inspect
import linecache
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from regretlab._base import RegretlabError
from regretlab._native import code_bodies

Function = ast.FunctionDef | ast.Lambda
_FILLERS = ("PUSH_NULL", "EXTENDED_ARG", "NOP", "NOT_TAKEN")


class Definition(NamedTuple):
    text: str  # of the whole file or cell
    node: ast.FunctionDef | ast.Lambda | ast.ClassDef
    functions: dict[Function, types.FunctionType]  # itself, or its methods
    globals: dict[str, Any]


def unwrapped(thing: Any) -> Any:
    """What the user wrote, under the decorators."""
    if isinstance(thing, type):
        if type(thing).__module__.startswith("numba."):
            return thing.__bases__[0]
        inner = vars(thing).get("_rule") or vars(thing).get("_plain_class")
    elif isinstance(thing, staticmethod | classmethod | property | functools.cached_property):
        inner = next(getattr(thing, name) for name in ("__func__", "fget", "func") if hasattr(thing, name))
    else:
        inner = inspect.getattr_static(thing, "__wrapped__", None)
    return thing if inner is None else unwrapped(inner)


def compiled(text: str | bytes, flags: int = 0) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Python has given them once already
        return compile(text, "", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


@functools.lru_cache(maxsize=64)
def parsed(text: str | bytes) -> ast.Module:
    return compiled(text, ast.PyCF_ONLY_AST)


@functools.lru_cache(maxsize=64)
def _index(text: str) -> tuple[list[types.CodeType], dict[int, list[Function]], dict[ast.AST, ast.ClassDef]]:
    """All the code in a text, the functions that begin on each line, and the class of each method."""
    starts: dict[int, list[Function]] = {}
    owners: dict[ast.AST, ast.ClassDef] = {}
    for node in ast.walk(parsed(text)):
        if isinstance(node, Function):
            starts.setdefault(first_line(node), []).append(node)
        elif isinstance(node, ast.ClassDef):
            owners |= dict.fromkeys(node.body, node)
    return list(code_bodies(compiled(text))), starts, owners


def first_line(node: Any) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


@functools.lru_cache(maxsize=1024)
def _shape(code: types.CodeType) -> list[Any]:
    """Its steps, in a form that is the same whether a cell is compiled whole or statement by statement."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _FILLERS]
    return [code.co_varnames, *((step.opname.replace("METHOD", "ATTR"), _operand(step)) for step in steps)]


def _operand(step: dis.Instruction) -> Any:
    if isinstance(step.argval, types.CodeType):
        return _shape(step.argval)
    return None if step.opcode in dis.hasjrel else step.argval


def locate(function: types.FunctionType) -> tuple[str, Function]:
    """The text in which it stands, and its place there. That text must compile to the code that is loaded."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    if not (text := "".join(linecache.getlines(code.co_filename))):
        raise RegretlabError(f"Python kept no source of {code.co_qualname}. Define it in a file or a notebook.")
    try:
        codes, starts, _ = _index(text)
    except SyntaxError:
        codes, starts = [], {}
    same = [each for each in codes if each.co_qualname == code.co_qualname and _shape(each) == _shape(code)]
    if not same:
        raise RegretlabError(f"{code.co_qualname} was edited after Python had loaded it. Run the study again.")
    found = min(same, key=lambda each: abs(each.co_firstlineno - code.co_firstlineno))
    nodes = [node for node in starts[found.co_firstlineno] if getattr(node, "name", "<lambda>") == code.co_name]
    return text, max(nodes, key=lambda node: _overlap(node, found))


def _overlap(node: Any, code: types.CodeType) -> tuple[int, int]:
    """Tells apart the lambdas of one line: how many of the code's steps are in this one, and then the innermost."""
    body = node.body if isinstance(node, ast.Lambda) else node
    first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return sum(first <= (line or 0, column or 0) < last for line, _, column, _ in code.co_positions()), body.col_offset


def definition_of(thing: type | types.FunctionType) -> Definition | None:
    """None for a class that no class statement made."""
    if not isinstance(thing, type):
        text, function = locate(thing)
        return Definition(text, function, {function: thing}, thing.__globals__)
    places = {method: locate(method) for method in _methods(thing)}
    for first, (text, node) in places.items():
        if owner := _index(text)[2].get(node):
            methods = dict[Function, types.FunctionType]((n, m) for m, (_, n) in places.items() if n in owner.body)
            return Definition(text, owner, methods, first.__globals__)
    return _by_name(thing)


def _methods(cls: type) -> Iterator[types.FunctionType]:
    """Those that stand in its body, also if a factory has renamed it since, and not those that a dataclass gets."""
    for member in map(unwrapped, vars(cls).values()):
        if isinstance(member, types.FunctionType) and member.__module__ == cls.__module__:
            owner = member.__code__.co_qualname.rpartition(".")[0]
            if owner == cls.__qualname__ or ("<locals>" in owner and not owner.endswith("<locals>")):
                yield member


def _by_name(cls: type) -> Definition | None:
    """No code leads to a class without methods. It is the latest of its name, in its file or in the cells so far."""
    scope = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    cells = [name for name, entry in linecache.cache.items() if len(entry) == 4 and entry[1] is None]
    has = {*vars(cls), *getattr(cls, "__dataclass_fields__", ())}
    for file in [scope["__file__"]] if "__file__" in scope else reversed(cells):
        if f"class {cls.__name__}" in (text := "".join(linecache.getlines(file))):
            nodes = [n for n in ast.walk(parsed(text)) if isinstance(n, ast.ClassDef) and n.name == cls.__name__]
            for node in sorted(nodes, key=first_line, reverse=True):
                if assignments(node.body).keys() <= has and not any(isinstance(n, ast.FunctionDef) for n in node.body):
                    return Definition(text, node, {}, scope)
    return None


def segment(found: Definition, replacements: dict[ast.expr, str]) -> str:
    """Its text at the left margin, with other text in place of some of its expressions."""
    lines, node = found.text.encode().splitlines(keepends=True), found.node

    def span(each: Any) -> tuple[int, int]:
        starts = (sum(map(len, lines[: line - 1])) for line in (each.lineno, each.end_lineno))
        return next(starts) + each.col_offset, next(starts) + each.end_col_offset

    whole_lines = sum(map(len, lines[: first_line(node) - 1])), sum(map(len, lines[: node.end_lineno]))
    data, pieces, (done, end) = b"".join(lines), [], span(node) if isinstance(node, ast.Lambda) else whole_lines
    for each in sorted(replacements, key=span):
        pieces += [data[done : span(each)[0]], replacements[each].encode()]
        done = span(each)[1]
    text = b"".join([*pieces, data[done:end]]).decode().rstrip()
    if isinstance(node, ast.Lambda):
        return f"({text})" if "\n" in text else text
    return "\n".join(line.removeprefix(text[: node.col_offset]) for line in text.split("\n"))


def defaults(node: Function, function: types.FunctionType) -> Iterator[tuple[ast.expr, Any]]:
    """Each default as it is written, with the value that it has."""
    yield from zip(node.args.defaults, function.__defaults__ or (), strict=False)
    for argument, written in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True):
        if written is not None:
            yield written, (function.__kwdefaults__ or {})[argument.arg]


def assignments(body: list[ast.stmt]) -> dict[str, ast.expr]:
    """What each name is last set to, by the plain assignments of a module or class."""
    found: dict[str, ast.expr] = {}
    for line in body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value is not None:
            targets = line.targets if isinstance(line, ast.Assign) else [line.target]
            found |= {target.id: line.value for target in targets if isinstance(target, ast.Name)}
    return found


def literal(value: Any) -> str | None:
    """Its text, if it is plain data that Python reads back as it is."""
    kind = type(value)
    if kind in (tuple, list, dict):
        items = [*value, *value.values()] if kind is dict else value
        return repr(value) if all(literal(item) is not None for item in items) else None
    is_plain = value is None or kind in (bool, int, str, bytes) or (kind is float and abs(value) < float("inf"))
    return repr(value) if is_plain else None


def written_literal(node: ast.expr) -> str | None:
    try:
        return literal(ast.literal_eval(node))
    except (ValueError, TypeError):
        return None
