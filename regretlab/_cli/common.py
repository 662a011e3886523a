"""Options and printing that several commands share."""

import ast
import contextlib
import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

Many = list[str] | None


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def count(text: str | int) -> int:
    """A whole number, also when written as 1e6 or 1_000_000."""
    from regretlab._base import RegretlabError, parse_count

    try:
        return parse_count("The value", text)
    except RegretlabError as error:
        raise typer.BadParameter(str(error)) from None


def count_option(help: str) -> Any:
    return typer.Option(parser=count, metavar="COUNT", help=help)


def many_option(metavar: str, help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{help} Repeat it for more.")


AGENT = "a name from 'regretlab list', file.py:Class or module:Class"
ENV = "an id from 'regretlab list', an MDP file or file.py:function"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
StudyFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of 'regretlab run'.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for results. Running again there resumes.")]
Jobs = Annotated[int | None, count_option("Worker processes; by default one for each core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
EnvArguments = Annotated[Many, many_option("NAME=VALUE", "An argument of the environment, or of load_mdp for a file.")]
Horizon = Annotated[int | None, count_option("Steps in an episode. Short for --arg horizon=H.")]
InstancePerSeed = Annotated[bool, typer.Option("--instance-per-seed", help="Draw a new MDP for each seed.")]
AgentParams = Annotated[Many, many_option("NAME=VALUE", "A parameter of the agent.")]
Preset = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The agent's constants, such as theory or tuned. Short for --param preset=NAME."),
]


@contextlib.contextmanager
def stoppable(resumes: bool) -> Iterator[None]:
    """Ctrl-C ends the command with a line, and the shell's usual status."""
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped." + " The same command resumes it." * resumes, file=sys.stderr)
        raise typer.Exit(130) from None


def assignments(items: Sequence[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is read as JSON or as a Python literal if it is one, else as text."""
    result = {}
    for item in items or ():
        name, equals, text = item.partition("=")
        if not equals or name.strip() in result:
            raise typer.BadParameter(f"{item!r} must have the form NAME=VALUE, with each name given once.")
        result[name.strip()] = literal(text.strip())
    return result


def literal(text: str) -> Any:
    for read in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError):
            return read(text)
    return text


def env_or_file(source: str, arguments: dict[str, Any]) -> Any:
    """The MDP of an id, a file or a function."""
    from regretlab._base import about
    from regretlab.envs import Foreign, build_mdp, is_foreign, resolve_source

    if is_foreign(source):
        with about(source):
            return Foreign(source, Path.cwd()).build(arguments)
    return build_mdp(*resolve_source(source, arguments))


def figure_path(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise typer.BadParameter(f"{shown(path)} must end in .png, .pdf or .svg.")
    if path is not None and not path.parent.is_dir():
        raise typer.BadParameter(f"The folder {shown(path.parent)} does not exist.")
    return path


def print_json(data: Any) -> None:
    print(json.dumps(_jsonable(data), indent=2, allow_nan=False))


def _jsonable(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Aligned columns that are never wrapped or cut, whatever the terminal's width."""
    if not rows:
        return
    from rich.console import Console, Group
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name, value in rows[0].items():
        header = Group(Text(shown(name)), Rule(characters="-"))
        table.add_column(header, justify="right" if isinstance(value, int | float) else "left")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row.values()))
    console = Console()
    for line in console.render_lines(table, console.options.update_width(sys.maxsize), pad=False):
        print("".join(piece.text for piece in line).rstrip())


def as_records(table: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """The rows under a header."""
    return [dict(zip(table[0], row, strict=True)) for row in table[1:]]


def print_tables(tables: Mapping[str, Sequence[Sequence[str]]]) -> None:
    for title, table in tables.items():
        print(f"{title}:")
        print_table(as_records(table))
        print()


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else shown(value)


def shown(text: object, keep: str = "") -> str:
    """A user's text as this terminal will show it, so that its length is known."""
    from regretlab._base import printable

    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text, keep).encode(encoding, "backslashreplace").decode(encoding)
