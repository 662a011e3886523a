"""A study's report: figures, tables, a CSV file, and one page that holds them all."""

import contextlib
import functools
import gc
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regretlab._base import RegretlabError, RegretlabWarning, check_choice
from regretlab._plots import BANDS, CROWD, Style, describe_band, key_for, plot_regret, remembering, shares
from regretlab._report import main_table, sections, sources, tables
from regretlab._report.answer import answer
from regretlab._report.latex import latex_cell
from regretlab._report.page import FORMATS, Page

if TYPE_CHECKING:
    import pandas as pd

    from regretlab._plots import Series


def report(
    folder: "str | os.PathLike[str] | pd.DataFrame | Sequence[str | os.PathLike[str] | pd.DataFrame]",
    out: str | os.PathLike[str] | None = None,
    *,
    band: str = "interval",
    level: float = 0.95,
    baseline: str | None = None,
    formats: Sequence[str] = FORMATS,
    bounds: Sequence[str] = (),
    style: Style | None = None,
) -> Path:
    """Write a study's figures, tables, results.csv and report.html, and return that page's path.

    It replaces an earlier report as a whole, or not at all. No file that you added or edited is lost.

    Args:
        folder: the study's. Or a frame, such as that of a tracker or a callback, or a list of folders and frames.
        out: the folder to write to; by default the subfolder "report" of the first study.
        band: what to draw around each curve, as in `plot_regret`.
        level: the confidence level of all bands and intervals.
        baseline: the agent that the others are compared with, as in `compare`.
        formats: the figures' file types, among "png", "pdf" and "svg".
        bounds: names for `regret_bound`, to draw on the logarithmic figure.
        style: a `Style` for the figures, the main table and the aggregates.
    """
    with quickly():
        return write_report(folder, out, band, level, baseline, formats, bounds, style)[0]


@contextlib.contextmanager
def quickly() -> Iterator[None]:
    """For `write_report`. Figures hold so many objects that the usual search for garbage among them takes seconds."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        with remembering():
            yield
    finally:
        gc.set_threshold(*usual)


def write_report(
    results: Any,
    out: str | os.PathLike[str] | None,
    band: str,
    level: float,
    baseline: str | None,
    formats: Sequence[str],
    bounds: Sequence[str],
    style: Style | None,
) -> tuple[Path, "pd.DataFrame", "pd.DataFrame"]:
    """The page, and what `summarize` and `compare` give."""
    from regretlab._analysis import aggregate
    from regretlab._plots import each_series, labelled

    options: dict[str, Any] = {"band": check_choice("band", band, BANDS), "level": level}
    (frame, stored), folders = sources.joined(results), sources.folders_of(results)
    if out is None and not folders:
        raise RegretlabError("A report of frames needs a folder to write to: pass out=.")
    out = folders[0] / "report" if out is None else Path(out).expanduser()
    page = Page(out, f"Regret: {', '.join(each.resolve().name for each in folders or [out])}", formats, style)
    draw_log = sources.with_bounds(functools.partial(plot_regret, log=True, **options), results, bounds)
    named, every = labelled(frame)[0], list(each_series(frame))
    summary, comparison = tables.summary_of(every, level), tables.comparison_of(every, baseline, level)
    if not summary["seeds"].any():
        where = ", ".join(map(str, folders)) or "the frame"
        raise RegretlabError(f"No run in {where} has finished yet. Run the study again to resume it.")
    _check_style(page.style, every, frame)
    met = {(series.env, shares(series.mdps)) for series in every if series.mdps}
    uneven = {env for env, _ in met if sum(env == other for other, _ in met) > 1}
    overall, notes, ends = None, list[str](), _last_rows(frame, every)
    if summary["env"].nunique() > 1:
        with sections.noting(notes, "aggregates"):
            overall = aggregate(ends, level=level)

    def curves(heading: str) -> None:
        page.facets("regret", named, functools.partial(plot_regret, **options))
        page.text(f"{heading}{describe_band(band, level)} One seed gets no band.", look="note")

    page.text(answer(summary, every, uneven, overall, level, page.style), look="answer")
    if overall is not None and (len(overall.scores) > CROWD or summary["env"].nunique() > 6):
        sections.ranking(page, overall)
        ranked = True
    else:
        curves("Cumulative regret. ")
        ranked = False
    _warn(page, summary)
    _finals(page, summary, uneven, level)
    rival = comparison["baseline"].iloc[0] if len(comparison) else every[0].name
    sections.aggregates(page, overall, notes, rival, ranked)
    sections.scaling(page, ends, level)
    page.text(f"On {'linear, and then on ' * ranked}logarithmic axes.", "Cumulative regret")
    if ranked:
        curves("")
    page.facets("regret-log", named, draw_log)
    sections.metrics(page, named, options)
    sections.returns(page, named, options)
    if len(comparison):
        page.text(
            "Differences of final regret, paired by seed. Below 0 is better than the baseline. "
            "The intervals are not adjusted for their number.",
            "Paired comparisons",
        )
        page.table("comparisons", tables.comparison_table(comparison, level), fold="The table of comparisons")
    page.text(
        "'policy' regret is V* minus the value of the policy played. "
        "'gap' regret sums the gaps of the actions taken; it has the same expectation.",
        "Final regret in detail",
    )
    page.table("summary", tables.summary_table(summary, level), fold="Medians, worst seeds and stuck runs")
    if folders:
        sources.provenance(page, stored)
    page.results(frame)
    return page.close(), summary, comparison


def _last_rows(frame: "pd.DataFrame", every: list["Series"]) -> "pd.DataFrame":
    """All that aggregates and grids need: a finished run's last row, and the rows of the other runs."""
    kept, episodes = np.ones(len(frame), bool), frame["episode"].to_numpy()
    for series in every:
        kept[series.at] = episodes[series.at] == series.finals().name
    return frame[kept]


def _check_style(style: Style, every: list["Series"], frame: "pd.DataFrame") -> None:
    """A report holds the whole study, so a label that fits nothing in it is likely a slip."""
    labels = {*(s.name for s in every), *(s.env for s in every), *map(str, frame.columns), "geometric_mean", "iqm"}
    unused = [key for key in (*style.order, *style.tex) if not any(key_for(label, [key]) for label in labels)]
    agents = {name for series in every for name in (series.name, series.agent)}
    unused += [key for key in style.colors if key not in agents] if isinstance(style.colors, Mapping) else []
    if unused:
        names = ", ".join(map(repr, dict.fromkeys(unused)))
        warnings.warn(f"The style names {names}, which these results lack.", RegretlabWarning, stacklevel=4)


def _warn(page: Page, summary: "pd.DataFrame") -> None:
    if missing := summary["unfinished"].sum():
        page.text(
            f"{missing} run(s) have not finished, and are in no mean. The legends and tables mark them.", look="warning"
        )
    if stuck := int(summary["stuck"].sum()):
        agents = summary["agent"][summary["stuck"] > 0].unique()
        whose = ", ".join(agents) if len(agents) <= 4 else f"{len(agents)} agents"
        page.text(
            f"{stuck} run(s) are stuck, of {whose}: their regret has turned linear. They are in the means, which may "
            "therefore grow linearly. The detailed table counts them for each agent.",
            look="warning",
        )


def _finals(page: Page, summary: "pd.DataFrame", uneven: set[str], level: float) -> None:
    table = main_table.main_table(summary, uneven, level, page.style)
    is_shaded = any(cell.best for _, cells in table.rows for cell in cells)
    page.text(table.caption + " The bluer a cell, the nearer it is to the least." * is_shaded, "Final regret")
    page.parts.append({"kind": "main", "table": table})
    page.write("table.md", main_table.as_markdown(table))
    page.write("table.tex", main_table.as_latex(table, page.style))
    page.write("table-caption.tex", latex_cell(table.caption) + "%\n")
