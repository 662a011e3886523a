"""Final regrets and paired comparisons, and their text forms. Users' labels stay text in each."""

import math
import re
import warnings
from typing import TYPE_CHECKING

from regretlab._base import RegretlabError, RegretlabWarning, printable, unknown
from regretlab._plots import mean_interval, number, pieces, regret_interval, shares
from regretlab._report.latex import latex_cell, tabular

if TYPE_CHECKING:
    import pandas as pd

    from regretlab._plots import Series

Table = list[list[str]]  # the header, then the rows


def summarize(frame: "pd.DataFrame", level: float = 0.95) -> "pd.DataFrame":
    """The final regret of each agent on each environment, over its seeds.

    Runs of one label whose parameters or classes differ are different agents, such as "ucbvi" and
    "ucbvi scale=50". Agents that met different MDPs under one environment's label get a warning.

    Args:
        frame: results, as `load_results` or `Run.to_frame` gives them.
        level: the confidence level of the intervals.

    Returns:
        A frame with a row for each `env`, `agent` and `preset`, and these columns.

        - `measure` and `episodes`, the kind of regret and the length of the runs.
        - `seeds` and `unfinished`, how many runs finished and how many did not. Only the first count.
        - `regret`, their mean, with an interval from `low` to `high` that allows for skew and never goes below 0.
        - `median` and `worst`, the middle and the largest regret.
        - `stuck`, how many have a regret that has turned linear. It is NaN if the frame holds too little to tell.
    """
    from regretlab._plots import each_series

    return summary_of(list(each_series(frame)), level)


def summary_of(every: list["Series"], level: float) -> "pd.DataFrame":
    import pandas as pd

    rows = []
    _warn_of_other_mdps(every)
    for series in every:
        finals = series.finals()
        mean, low, high = regret_interval(finals.to_numpy(), level) if series.seeds else [math.nan] * 3
        names = {"env": series.env, "agent": series.agent, "preset": series.preset, "measure": series.measure}
        counts = {"episodes": finals.name or 0, "seeds": series.seeds, "unfinished": series.planned - series.seeds}
        rows.append(
            names
            | counts
            | {"regret": mean, "low": low, "high": high, "median": finals.median(), "worst": finals.max()}
            | {"stuck": series.stuck()}
        )
    return pd.DataFrame(rows).astype({"stuck": float})


def _warn_of_other_mdps(every: list["Series"]) -> None:
    first: dict[str, Series] = {}
    for series in every:
        if series.mdps and shares(series.mdps) != shares(first.setdefault(series.env, series).mdps):
            warnings.warn(
                f"On {series.env}, {series.name} is averaged over other MDPs than {first[series.env].name}, so their "
                "regrets cannot be compared. Run them on the same instances, or label those apart in the column env.",
                RegretlabWarning,
                stacklevel=4,
            )


def compare(frame: "pd.DataFrame", baseline: str | None = None, level: float = 0.95) -> "pd.DataFrame":
    """Each agent's final regret minus a baseline's, paired by seed.

    The intervals are Student's, and are not adjusted for their number. A pair on two different MDPs is refused.

    Args:
        frame: results, as `load_results` or `Run.to_frame` gives them.
        baseline: an agent's label, followed by " (preset)" if it has several. By default the first agent.
        level: the confidence level of the intervals.

    Returns:
        A frame with a row for each `env`, `agent` and `preset`. Its other columns are `baseline`, `measure`, `pairs`
        (how many seeds), and the mean `difference` with its interval from `low` to `high`. Below 0 is better.
    """
    from regretlab._plots import each_series

    return comparison_of(list(each_series(frame)), baseline, level)


def comparison_of(every: list["Series"], baseline: str | None, level: float) -> "pd.DataFrame":
    import pandas as pd

    named = {s.name for s in every if printable(baseline) in (printable(s.name), printable(s.agent))}
    chosen = named if baseline else {every[0].name}
    if len(chosen) != 1:
        raise unknown("baseline", baseline, dict.fromkeys(series.name for series in every))
    references, rows = {series.env: series for series in every if series.name in chosen}, []
    for series in every:
        if (reference := references.get(series.env)) is series:
            continue
        ours, theirs = series.finals(), (reference or series).finals()
        if reference is None or ours.name != theirs.name or not len(differences := (ours - theirs).dropna()):
            reason = "the baseline has no finished run there with the same seed and length"
            warnings.warn(f"{series.name} is not compared on {series.env}: {reason}.", RegretlabWarning, stacklevel=3)
            continue
        for seed in differences.index:
            if len({each.mdp_of[seed] for each in (series, reference) if seed in each.mdp_of}) > 1:
                raise RegretlabError(
                    f"On {series.env}, {series.name} and {reference.name} played different MDPs with seed {seed}, so "
                    "they cannot be paired. Give both the same instance_seed for each seed."
                )
        measure = " - ".join(dict.fromkeys([series.measure, reference.measure]))
        values = map(float, mean_interval(differences.to_numpy(), level))
        rows.append([series.env, series.agent, series.preset, reference.name, measure, len(differences), *values])
    columns = ["env", "agent", "preset", "baseline", "measure", "pairs", "difference", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def interval(low: float, high: float) -> str:
    return "-" if math.isnan(low) else f"{number(low)} to {number(high)}"


def summary_table(summary: "pd.DataFrame", level: float) -> Table:
    header = ["Environment", "Agent", "Preset", "Measure", "Episodes", "Seeds", "Regret", f"{100 * level:g}% interval"]
    return [[*header, "Median", "Worst", "Stuck"]] + [
        [
            *(r.env, r.agent, r.preset, r.measure, f"{r.episodes:,}" if r.seeds else "-"),
            f"{r.seeds} ({r.unfinished} unfinished)" if r.unfinished else str(r.seeds),
            *(number(r.regret), interval(r.low, r.high), number(r.median), number(r.worst), number(r.stuck)),
        ]
        for r in summary.itertuples()
    ]


def comparison_table(comparison: "pd.DataFrame", level: float) -> Table:
    header = ["Environment", "Agent", "Preset", "Minus", "Measure", "Pairs", "Difference", f"{100 * level:g}% interval"]
    return [header] + [
        [r.env, r.agent, r.preset, r.baseline, r.measure, str(r.pairs), number(r.difference), interval(r.low, r.high)]
        for r in comparison.itertuples()
    ]


def numeric(table: Table) -> list[bool]:
    return [
        all(re.fullmatch(r"-|-?\d[\d,.e+%x-]*( to .*| \(.*)?", cell) for cell in column[1:])
        for column in zip(*table, strict=True)
    ]


def _one_line(cell: str) -> str:
    return printable(re.sub(r"\s+", " ", cell))


def markdown_cell(cell: str) -> str:
    """Only the formulas of a `Name` are not escaped."""
    return "".join(
        piece.replace("|", r"\vert ") if is_math else re.sub(r"([\\`*_\[\]|$~<>&])", r"\\\1", _one_line(piece))
        for piece, is_math in pieces(cell)
    ).strip()


def markdown_rows(rows: Table, right: list[bool]) -> str:
    lines = ["| " + " | ".join(row) + " |\n" for row in rows]
    return "".join([lines[0], "|", *("--:|" if each else "---|" for each in right), "\n", *lines[1:]])


def as_markdown(table: Table) -> str:
    return markdown_rows([list(map(markdown_cell, row)) for row in table], numeric(table))


def as_latex(table: Table) -> str:
    rows = [list(map(latex_cell, row)) for row in table]
    return tabular([rows], "".join("r" if each else "l" for each in numeric(table))) + "\n"
