"""The main table: agents down, environments across, and the best in bold."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from regretlab._plots import (
    Name,
    Style,
    agent_names,
    extent,
    inches,
    number,
    rank,
    series_name,
    shown,
    wrapped,
)
from regretlab._report.latex import latex_cell, tabular
from regretlab._report.tables import markdown_cell, markdown_rows

if TYPE_CHECKING:
    import pandas as pd

_TYPE, _SIZE, _SMALL, _GAP = Style(font="serif"), 8, 7, 8  # LaTeX's \footnotesize, \scriptsize and two \tabcolsep
_LINES = 55  # that a page holds


class Cell(NamedTuple):
    mean: str = "-"
    interval: str = ""
    note: str = ""
    best: bool = False
    nearness: float = 0  # 1 for the least mean, and 0 from ten times that


@dataclass
class MainTable:
    envs: list[Name]
    rows: list[tuple[Name, list[Cell]]]
    caption: str


def rivals(summary: "pd.DataFrame", uneven: set[str]) -> dict[str, "pd.DataFrame"]:
    """The agents from the least regret, on each environment where several played equally long on the same MDPs."""
    return {
        str(env): rows.sort_values("regret", kind="stable")
        for env, rows in summary[summary["seeds"] > 0].groupby("env", sort=False)
        if len(rows) > 1 and rows["episodes"].nunique() == 1 and env not in uneven
    }


def main_table(summary: "pd.DataFrame", uneven: set[str], level: float, style: Style) -> MainTable:
    """`uneven` holds the environments on which the agents met different MDPs."""
    envs = sorted(summary["env"].unique(), key=lambda env: rank(style, env))
    pairs = sorted(zip(summary["agent"], summary["preset"], strict=True), key=lambda p: rank(style, series_name(*p)))
    least = {env: rows["regret"].iloc[0] for env, rows in rivals(summary, uneven).items()}
    done = summary[summary["seeds"] > 0]
    lengths = done.groupby("env")["episodes"].unique()
    cells = {
        (row.env, row.agent, row.preset): _cell(row, least.get(row.env), len(lengths.get(row.env, ())) > 1)
        for row in summary.itertuples()
    }
    rows = [
        (name, [cells.get((env, *pair), Cell()) for env in envs]) for pair, name in agent_names(style, pairs).items()
    ]
    one_length, heads = done["episodes"].nunique() == 1, [shown(style, env) for env in envs]
    for j, env in enumerate(envs):
        if not one_length and len(own := lengths.get(env, ())) == 1:
            heads[j] += f" ({own[0]:,} episodes)"
    fewest, most = done["seeds"].min(), done["seeds"].max()
    caption = f"Regret after {done['episodes'].iloc[0]:,} episodes" if one_length else "Final regret"
    seeds = f"{fewest} to {most}" if fewest < most else most
    caption += f": the mean of {seeds} seeds, with its {100 * level:g}% interval." if most > 1 else ", from one seed."
    caption += " The least mean on each environment is in bold." * bool(least)
    if any(env not in least and (done["env"] == env).sum() > 1 for env in envs):
        caption += " Nothing is in bold where the agents' episodes or MDPs differ."
    return MainTable(heads, rows, caption)


def _cell(row: Any, least: float | None, say_length: bool) -> Cell:
    notes = [f"{row.seeds} of {row.seeds + row.unfinished} seeds"] * bool(row.unfinished)
    notes += [f"{row.episodes:,} episodes"] * (say_length and row.seeds > 0)
    cell = Cell(_digits(row.regret), _interval(row.low, row.high), ", ".join(notes))
    if least is None or not row.seeds:
        return cell
    best = cell.mean == _digits(least)
    return cell._replace(
        best=best, nearness=1 if best else max(0, 1 - math.log10(row.regret / least)) if least > 0 else 0
    )


def _digits(value: float) -> str:
    """Three significant digits, with their zeros: 96.0 stands under 98.6."""
    return f"{value:#.3g}".rstrip(".") if 0 < abs(value) < 100 else number(value)


def _interval(low: float, high: float) -> str:
    if math.isnan(low):
        return ""
    return "± 0" if math.isclose(low, high) else f"[{_digits(low)}, {_digits(high)}]"


def as_markdown(table: MainTable) -> str:
    def text(cell: Cell) -> str:
        return f"{f'**{cell.mean}**' if cell.best else cell.mean} {markdown_cell(_after(cell))}".strip()

    rows = [[markdown_cell(name), *map(text, cells)] for name, cells in table.rows]
    return markdown_rows([["Agent", *map(markdown_cell, table.envs)], *rows], [False] + [True] * len(table.envs))


def as_latex(table: MainTable, style: Style) -> str:
    """As many environments side by side as the style's width holds, by default a page's; then the next ones below."""
    names = max(extent(name, _TYPE, _SIZE) for name in ["Agent", *(name for name, _ in table.rows)])
    room, widths, heads = 72 * (inches(style) or 6.75) - names, [], []
    for j, env in enumerate(table.envs):
        cells = [cells[j] for _, cells in table.rows]
        mean, after = max((c.mean for c in cells), key=len), max(map(_after, cells), key=len)
        width = extent(mean, _TYPE, _SIZE) + extent(after, _TYPE, _SMALL)
        lines = _lines(wrapped(env, _TYPE, _SIZE, max(width, 9 * _SIZE)))
        widths.append(max(width + 3, *(extent(line, _TYPE, _SIZE) for line in lines)) + _GAP)
        heads.append(
            r"\multicolumn{2}{c}{\begin{tabular}[b]{@{}c@{}}" + r"\\".join(map(latex_cell, lines)) + r"\end{tabular}}"
        )
    count = len(widths)
    fits = (n for n in range(count, 0, -1) if all(sum(widths[j : j + n]) <= 1.05 * room for j in range(0, count, n)))
    across = math.ceil(count / math.ceil(count / next(fits, 1)))
    blocks = [
        [["Agent", *heads[j : j + across]]]
        + [[latex_cell(name), *map(_latex, cells[j : j + across])] for name, cells in table.rows]
        for j in range(0, count, across)
    ]
    together = max(1, _LINES // (len(table.rows) + 3))  # these share their columns, and a page may end after them
    columns = "@{}l" + r"r@{\,}l" * across
    boxes = [
        r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        + f"\n{tabular(blocks[j : j + together], columns)}}}\\par"
        for j in range(0, len(blocks), together)
    ]
    start = "% It needs the packages booktabs and graphicx.\n" + r"{\centering\footnotesize\setlength{\tabcolsep}{4pt}"
    return start + "\n" + "\n\\medskip\n".join(boxes) + "}\n"


def _after(cell: Cell) -> str:
    return f"{cell.interval} ({cell.note})".strip() if cell.note else cell.interval


def _latex(cell: Cell) -> str:
    mean = "--" if cell.mean == "-" else rf"\textbf{{{cell.mean}}}" if cell.best else cell.mean
    after = _after(cell).replace("±", r"$\pm$")
    return rf"{mean} & {{\scriptsize {after}}}" if after else f"{mean} &"


def _lines(name: Name) -> list[Name]:
    lines = [Name("")]
    for part, is_tex in name.parts:
        first, *more = [Name.typeset(part, part)] if is_tex else map(Name, part.split("\n"))
        lines[-1:] = [lines[-1] + first, *more]
    return lines
