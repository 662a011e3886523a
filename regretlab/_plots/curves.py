"""Figures from tidy results."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from regretlab._base import RegretlabError, unknown
from regretlab._plots import canvas, legend
from regretlab._plots.limits import BAND_TOP, cut_runaways
from regretlab._plots.names import lettering
from regretlab._plots.placing import figure_legend
from regretlab._plots.statistics import centre_and_band
from regretlab._plots.style import Style, as_style, rank, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CROWD = 12  # more agents than this have no colour of their own
_METRICS = {
    "switches": "Policy switches",
    "mistakes": "Mistakes",
    "last_mistake": "Last mistake's episode",
    "suboptimality": "Suboptimality of the policy",
}


def is_nonnegative(column: str) -> bool:
    """Regret and our own metrics are, and so get `regret_interval`."""
    return column.partition("@")[0] in _METRICS or column in ("regret", "gap_regret")


def plot_regret(
    frame: "pd.DataFrame",
    ax: "Axes | None" = None,
    *,
    log: bool = False,
    band: str = "interval",
    level: float = 0.95,
    cut: bool = True,
    style: Style | None = None,
) -> "Axes":
    """Draw each agent's cumulative regret on one environment, and return the axes.

    Agents are told apart as in `summarize`, also from those that earlier calls drew on `ax`. Unfinished runs are left
    out, and the legend says so.

    Args:
        frame: results on one environment, as `load_results` or `Run.to_frame` gives them.
        ax: the Matplotlib axes to draw on; by default those of a new figure.
        log: whether both axes are logarithmic.
        band: "interval" is the mean over seeds with the interval of `summarize`; "quantiles" is the median with
            the range that holds `level` of the seeds; or "none". One seed gets no band.
        level: the interval's confidence level, or the share of the seeds in the range.
        cut: whether an agent with over 8 times the median agent's regret may leave a linear plot through the top.
            A note above the plot then says how high it gets.
        style: a `Style`, for the size, fonts, colours and names.
    """
    ax, measures = _draw(frame, ax, "regret", band, level, style)
    usual = "Cumulative regret" + (f" ({measures[0]})" if len(measures) == 1 else "")
    return _finish(ax, shown(canvas.style_on(ax), "regret", usual), log, cut)


def plot_return(
    frame: "pd.DataFrame",
    ax: "Axes | None" = None,
    *,
    band: str = "interval",
    level: float = 0.95,
    style: Style | None = None,
) -> "Axes":
    """Draw each agent's mean return so far on one environment, and return the axes.

    Dotted lines mark the values of the optimal and the uniform policy.

    Args:
        frame: results on one environment, as `load_results` or `Run.to_frame` gives them.
        ax: the Matplotlib axes to draw on; by default those of a new figure.
        band, level: as in `plot_regret`, but the interval is Student's.
        style: a `Style`, for the size, fonts, colours and names.
    """
    from regretlab._plots.series import completed

    ax, _ = _draw(frame, ax, "mean_return", band, level, style)
    frame = completed(frame)
    ax.set_xscale("log")
    levels, size = [], 0.8 * canvas.font_size(canvas.style_on(ax))
    places = {"optimal": ((0.01, 2), "left", "baseline"), "uniform": ((0.99, -3), "right", "top")}  # clear of learners
    for text, ((x, lift), ha, va) in places.items():
        if (column := f"{text}_value") in frame and frame[column].notna().any():
            levels.append(value := frame.groupby("seed")[column].first().mean())
            ax.axhline(value, color="0.4", linestyle=(0, (1, 2)), linewidth=1)
            label = ax.annotate(text, (x, value), (0, lift), ax.get_yaxis_transform(), "offset points", ha=ha, va=va)
            label.set(color="0.3", size=size, in_layout=False)
    if len(levels) == 2 and (span := levels[0] - levels[1]) > 0:  # the first few episodes' noise may leave the frame
        ends = [np.asarray(line.get_ydata())[-1] for line in ax.get_lines() if len(np.asarray(line.get_ydata()))]
        ax.set_ylim(min(ends) - 0.2 * span, max(ends) + 0.12 * span)
    return _finish(ax, shown(canvas.style_on(ax), "mean_return", "Mean return so far"), log=False, cut=False)


def plot_metric(
    frame: "pd.DataFrame",
    name: str,
    ax: "Axes | None" = None,
    *,
    log: bool = False,
    band: str = "interval",
    level: float = 0.95,
    cut: bool = True,
    style: Style | None = None,
) -> "Axes":
    """Draw a metric against the episode on one environment, and return the axes.

    An agent that has no values for it is left out, and the legend says so.

    Args:
        frame: results on one environment, from a run or a study with `metrics=`.
        name: the column, such as `"switches"`, `"mistakes@0.1"` or `"agent.bonus"`.
        ax: the Matplotlib axes to draw on; by default those of a new figure.
        log, band, level, cut: as in `plot_regret`.
        style: a `Style`, for the size, fonts, colours and names.
    """
    from regretlab._plots.series import completed

    numbers = (frame := completed(frame)).infer_objects().select_dtypes("number")
    if not isinstance(name, str) or name not in numbers:
        raise unknown("metric", name, [column for column in map(str, numbers) if column not in ("episode", "seed")])
    if not np.isfinite(values := numbers[name].to_numpy(float, na_value=np.nan)).any():
        raise RegretlabError(f"No agent in the frame has values for {name!r}.")
    kind, _, epsilon = name.partition("@")
    ax, _ = _draw(frame.assign(**{name: values}), ax, name, band, level, style, optional=True)
    usual = _METRICS[kind] + f" (over {epsilon})" * bool(epsilon) if kind in _METRICS else name.removeprefix("agent.")
    if log and (values < 0).any():
        raise RegretlabError(f"{name!r} has values below 0, which a logarithmic axis cannot show.")
    return _finish(ax, shown(canvas.style_on(ax), name, usual), log, cut and not (values < 0).any())


def _draw(
    frame: "pd.DataFrame",
    ax: "Axes | None",
    column: str,
    band: str,
    level: float,
    style: Style | None,
    optional: bool = False,
) -> tuple["Axes", list[str]]:
    from regretlab._plots.series import each_series

    every = list(each_series(frame))
    if len(envs := list(dict.fromkeys(series.env for series in every))) > 1:
        raise RegretlabError(
            f"The frame has {len(envs)} environments. Choose one: frame[frame.env == {envs[0]!r}]. "
            f"If others, such as {envs[1]!r}, are names for the same one, use frame.assign(env={envs[0]!r})."
        )
    style = canvas.style_on(ax := canvas.styled_axes(ax, style))
    every.sort(key=lambda series: rank(style, series.name))
    lacking = [optional and s.seeds > 0 and not s.has(column) for s in every]
    curves = [
        legend.Curve(s.origins, s.mdps, s.measure * (column == "regret"), "no values" if lacks else s.caveat)
        for s, lacks in zip(every, lacking, strict=True)
    ]
    drawn, known, shade = {}, frame.attrs.get("series", ()), 0.18 * min(1, 6 / len(every))
    bands = []
    for series, curve, key, lacks in zip(every, curves, legend.choose_styles(ax, curves), lacking, strict=True):
        look = legend.style_of(ax, known, *key)
        if len(every) > CROWD:
            look |= {"linewidth": 1, "markersize": 0.8 * look["markersize"]}
        if series.seeds and not lacks:
            table = series.curves(column, gaps=optional)
            x = table.columns.to_numpy()
            centre, low, high = centre_and_band(table.to_numpy(float), band, level, nonnegative=is_nonnegative(column))
            (line,) = ax.plot(x, centre, markeredgecolor="w", **look)
            if np.isfinite(high).any():
                bands.append((x, low, high, look["color"]))
                vars(line)[BAND_TOP] = high[np.isfinite(high)].max()
        else:
            (line,) = ax.plot([], [], **look)
        drawn[line] = curve, key
    for some in [bands] if len(bands) > CROWD else [[each] for each in bands]:  # one artist is quicker than many
        canvas.draw_bands(ax, some, shade)
    envs, measures = legend.name_curves(ax, drawn)
    ax.xaxis.label.set(**lettering(shown(style, "episode", "Episode")))
    canvas.set_title(ax, shown(style, envs[0]) if len(envs) == 1 else "")
    ax.spines[["top", "right"]].set_visible(False)
    return ax, measures


def _finish(ax: "Axes", label: str, log: bool, cut: bool) -> "Axes":
    from matplotlib.ticker import EngFormatter

    ax.yaxis.label.set(**lettering(label))
    canvas.dress(ax)
    if log:
        ax.set_xscale("log")
        lines = [y[np.isfinite(y)] for y in (np.asarray(line.get_ydata(), float) for line in ax.get_lines())]
        if lowest := min((y[y > 0].min() for y in lines if (y > 0).any()), default=0):
            ax.set_yscale("log")
            ax.set_ylim(lowest / 1.5, 2 * max(y.max(initial=0) for y in lines))
    elif cut and ax.get_yscale() == "linear":
        cut_runaways(ax)
    if ax.get_xscale() == "linear" and ax.dataLim.x1 >= 10_000:
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))  # 20k and 1M
    legend.show_legend(ax)
    return ax


def facets(
    frame: "pd.DataFrame", draw: Callable[["pd.DataFrame", "Axes"], Any], style: Style | None = None
) -> "Figure":
    """A panel for each environment, over one legend. `draw` need not pass the style on: its axes have it."""
    from matplotlib.ticker import NullLocator

    from regretlab._plots.ends import numbered
    from regretlab._plots.series import by_env, labelled

    style = as_style(style)
    panels = sorted(by_env(frame).items(), key=lambda panel: rank(style, panel[0]))
    is_crowded = len({key[1:] for key in labelled(frame)[1]}) > CROWD
    size = (6 if len(panels) == 1 else 4.2, 4 if is_crowded else 3.3)
    figure, axes = canvas.styled_figure(style, len(panels), size=size, shared_legend=True)
    for (_, panel), ax in zip(panels, axes, strict=True):
        draw(panel, ax)
        for axis in (ax.xaxis, ax.yaxis) if len(panels) > 3 else ():
            if axis.get_scale() == "log" and (ends := axis.get_view_interval())[1] > 30 * ends[0]:
                axis.set_minor_locator(NullLocator())  # they clutter small panels, and take longer than the curves
    lines = legend.shared_lines({env: ax for (env, _), ax in zip(panels, axes, strict=True)})
    figure_legend(figure, numbered(lines, axes) if is_crowded else lines)
    return figure
