"""The command line. Commands import what they need when they run, so that --help is quick."""

import io
import sys
import warnings
from typing import Annotated, NoReturn

import typer

from regretlab import __version__
from regretlab._cli import browse, bundles, common, contests, inspection, reporting, studies, theory, tuning

app = typer.Typer(
    help="The exact regret of learners on finite-horizon tabular MDPs.\n\n"
    "Start with: regretlab demo. Each command explains itself with --help.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("demo")(browse.demo)
app.command("list")(browse.list_names)
app.command("inspect")(inspection.inspect)
app.command("run")(studies.run)
app.command("report")(reporting.report)
app.command("bundle")(bundles.bundle)
app.command("verify")(bundles.verify)
app.command("tune")(tuning.tune)
app.command("audit")(theory.audit)
app.command("falsify")(contests.falsify)
app.command("league")(contests.league)
app.command("reproduce")(theory.reproduce)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: common.shown(f"Warning: {message}\n", keep="\t\n")
    try:
        app(prog_name="regretlab")
    except MemoryError as error:
        detail = f" ({' '.join(str(error).split())})" if str(error) else ""
        _fail(f"There is not enough memory{detail}. Use a smaller problem, or fewer jobs.", 1)
    except (ValueError, OSError) as error:
        from regretlab._base import RegretlabError

        if isinstance(error, OSError):
            _fail(str(error).split("] ", 1)[-1], 1)
        if isinstance(error, RegretlabError):
            _fail("\n".join([str(error), *getattr(error, "__notes__", ())]), 2)
        raise


def _fail(message: str, status: int) -> NoReturn:
    print(common.shown(f"Error: {message}", keep="\t\n"), file=sys.stderr)
    sys.exit(status)
