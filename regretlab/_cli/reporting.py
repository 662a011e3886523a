"""regretlab report."""

import re
from pathlib import Path
from typing import Annotated

import typer

from regretlab._cli import common


def report(
    folder: common.StudyFolder,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write; by default DIR/report.")] = None,
    band: Annotated[
        str,
        typer.Option(
            metavar="KIND", help="Around each curve: interval (of the mean), quantiles (of the seeds) or none."
        ),
    ] = "interval",
    level: Annotated[float, typer.Option(metavar="NUMBER", help="The confidence level of bands and intervals.")] = 0.95,
    baseline: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The agent to compare the others with; by default the first.")
    ] = None,
    bound: Annotated[common.Many, common.many_option("NAME", "A bound on regret to draw, such as minimax.")] = None,
    formats: Annotated[
        common.Many, common.many_option("TYPE", "The figures' file type: png, pdf or svg; by default all.", "--format")
    ] = None,
    width: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="The width of figures and the main table: column, page, or in inches."),
    ] = None,
    height: Annotated[float | None, typer.Option(metavar="INCHES", help="The height of one panel.")] = None,
    font: Annotated[str | None, typer.Option(metavar="NAME", help="serif, sans-serif or an installed font.")] = None,
    font_size: Annotated[float | None, typer.Option(metavar="POINTS", help="The size of the figures' text.")] = None,
    color: Annotated[common.Many, common.many_option("LABEL=COLOR", "An agent's colour.")] = None,
    order: Annotated[common.Many, common.many_option("LABEL", "An agent or environment to put first.")] = None,
    tex: Annotated[common.Many, common.many_option("LABEL=TEX", "What to print for a label, as TeX.")] = None,
    as_json: common.AsJson = False,
) -> None:
    """Write a study's figures, tables, CSV file and HTML page."""
    from regretlab._plots import Style
    from regretlab._report import FORMATS, quickly, write_report

    style = Style(
        width and common.literal(width),
        height=height,
        font=font,
        font_size=font_size,
        colors=_by_label(color),
        order=order or (),
        tex=_by_label(tex),
    )
    with quickly():
        page, summary, comparisons = write_report(
            folder, out, band, level, baseline, formats or FORMATS, bound or (), style
        )
    rows = summary.to_dict("records")
    if as_json:
        return common.print_json({"page": str(page), "summary": rows, "comparisons": comparisons.to_dict("records")})
    common.print_table(rows)
    print(f"\nReport: {common.shown(page)}")


def _by_label(items: common.Many) -> dict[str, str]:
    """A label such as "ucbvi scale=2" has its own "=", and so may a formula: the last one outside dollars counts."""
    pairs = {}
    for item in items or ():
        if (at := re.sub(r"\$.*?\$", lambda found: " " * len(found[0]), item).rfind("=")) < 1:
            raise typer.BadParameter(f"{item!r} must have the form LABEL=VALUE.")
        pairs[item[:at]] = item[at + 1 :]
    return pairs
