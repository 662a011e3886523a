"""Final regret against one column: power laws and ablations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from regretlab._analysis.line_plot import draw_lines, settings_name
from regretlab._analysis.lines import find_lines
from regretlab._analysis.power_law import Fit
from regretlab._analysis.reading import Results, read, voice
from regretlab._base import check_flag, check_real, printable
from regretlab._plots import Style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def fit_scaling(
    results: Results, x: str, *, y: str = "regret", by: Sequence[str] | None = None, level: float = 0.95
) -> "pd.DataFrame":
    """Fit a power law to each agent's mean final regret, against a size or any other column.

    The law is `regret = coefficient * x^exponent`, by least squares on the logarithms. See docs/statistics.md.

    Args:
        results: a study's folder, or a frame like that of `load_results`.
        x: any column, such as "n_states", "gap_min" or "param_scale". "episodes" is the length of each run, and
            "episode" follows the same runs through their checkpoints.
        y: the column to fit, such as "switches".
        by: the columns whose values get a line each. By default these are the kinds of environment, and each setting
            that varies at a fixed x. With [], an agent has one line through all the environments.
        level: the confidence level of the intervals.

    Returns:
        A frame with a row for each line of `plot_scaling`, and these columns.

        - `env`, `agent` and `preset`.
        - `fixed`, the settings that set the line apart, and `tied`, those that change along it with x.
        - `points`, `seeds` (the fewest at a point) and `unfinished`, which are counts.
        - `exponent`, with an interval from `low` to `high` that allows for the seeds' noise and not for a misfit.
        - `coefficient`, and `misfit`, the largest factor between a point and the law.
        - `note`, which says why a line has no fit or no interval.
    """
    import pandas as pd

    check_real("level", level, 0, 1, strict=True)
    lines = find_lines(read(results), x, y, by, notes := list[str]())
    voice(notes)
    rows = []
    for line in lines:
        names = [line.env, line.agent, line.preset, str(settings_name(Style(), line.fixed)), ", ".join(line.tied)]
        counts = Counter(line.x).values()
        rows.append([*names, len(counts), min(counts), line.unfinished, *line.fit(x, level)])
    columns = ["env", "agent", "preset", "fixed", "tied", "points", "seeds", "unfinished", *Fit._fields]
    return pd.DataFrame(rows, columns=columns)


def plot_scaling(
    results: Results,
    x: str,
    ax: "Axes | None" = None,
    *,
    y: str = "regret",
    by: Sequence[str] | None = None,
    fit: bool = True,
    level: float = 0.95,
    style: Style | None = None,
) -> "Axes":
    """Draw each agent's mean final regret against a column, and return the axes.

    Where x is a positive number, a pale line shows the power law of `fit_scaling`, and the legend gives its exponent as
    the slope. An axis is logarithmic if all its values are positive. Settings that change together with x are named
    after "with".

    Args:
        results: a study's folder, or a frame like that of `load_results`.
        x: any column, such as "n_states", "param_scale" or "preset".
        ax: the Matplotlib axes to draw on; by default those of a new figure.
        y, by: as in `fit_scaling`.
        fit: whether to fit the power law. An ablation needs none.
        level: the confidence level of the means' intervals, which are those of `summarize`, and of the slopes'.
        style: a `Style`, for the size, fonts, colours and names.
    """
    check_real("level", level, 0, 1, strict=True)
    fit, frame = check_flag("fit", fit), read(results)
    lines = find_lines(frame, x, y, by, notes := list[str]())
    voice(notes)
    return draw_lines(lines, frame.attrs.get("series", ()), x, y, fit, level, ax, style)


def grid_panels(frame: "pd.DataFrame") -> Iterator[tuple[str, "pd.DataFrame", str]]:
    """For `plot_scaling`, each axis of each grid of a study: a title, the rows and the column.

    An axis has no panel until two points along it have finished.
    """
    frame = read(frame)
    for kind, other in (("env", ["agent", "preset"]), ("agent", ["env"])):
        if f"{kind}_grid" not in frame or f"{kind}_group" not in frame:
            continue
        for (group, grid), rows in frame.groupby([f"{kind}_group", f"{kind}_grid"], sort=False):
            for x in (axes := [name for name in str(grid).split(",") if name in frame]):
                apart = [name for name in (*other, *axes) if name != x]
                if (rows[rows["status"] == "finished"].groupby(apart, dropna=False)[x].nunique() > 1).any():
                    yield printable(group), rows, x
