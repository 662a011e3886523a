"""Numbers on an environment's picture, Q beside Q*, and the dashboard of one moment."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from regretlab._base import RegretlabError, RegretlabWarning, check_choice, check_flag, check_real
from regretlab._loops import Run, Snapshot
from regretlab._plots import Style, dress, font_size, lettering, shown, style_on, styled_axes, wrapped
from regretlab._watch.moments import SUMS, Moment
from regretlab._watch.panels import Panel, figure_for
from regretlab._watch.sheets import Sheet, sheet_of


def plot_states(
    source: Any,
    values: Any,
    ax: Axes | None = None,
    *,
    policy: Any = None,
    step: int | None = None,
    reduce: str | None = None,
    by_action: bool | None = None,
    by_step: bool | None = None,
    unreachable: bool = False,
    title: str | None = None,
    cmap: Any = None,
    log: bool | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    style: Style | None = None,
) -> Axes:
    """Draw numbers on an environment's own picture, and return the axes.

    A maze is drawn as a maze, and a chain as a chain.
    The colour bar says how steps and actions were reduced. Grey is unreachable, illegal or NaN.

    Args:
        source: a `Run`, a `Snapshot`, an MDP, or an environment as `run` takes it.
        values: an array of shape (S,), (H, S), (S, A) or (H, S, A), which is summed over steps and actions; or of
            values, (H + 1, S), which are shown at one step. Or a name: "V*" or "Q*", and for a run or a snapshot
            "visits", "regret_paid", "V", "Q", "Q-Q*", "bonus" or "V_policy" (the true value of its policy).
        ax: the Matplotlib axes to draw on; by default those of a new figure.
        policy: one to draw on top, as `evaluate` takes it; or True for that of the run or snapshot.
        step: show only this one.
        reduce: "sum", "mean", "max" or "min", over the steps and actions that are not shown apart.
        by_action: whether to divide each state among its actions. By default, for Q and the bonus.
        by_step: whether to draw steps against states in place of the picture. By default, if there is none.
        unreachable: whether to colour the states that no policy reaches.
        title: by default that of the named table.
        cmap: a Matplotlib colour map, or its name.
        log: whether the colour scale is logarithmic. It can show 0 too. By default, for visits that differ widely.
        vmin, vmax: the ends of the colour scale.
        style: a `Style`, for the size, fonts, colours and names.
    """
    if not isinstance(ax, Axes | None):
        raise RegretlabError(f"ax must be Matplotlib's Axes, not {type(ax).__name__}. Give a policy as policy=.")
    options: dict[str, Any] = {"reduce": reduce, "by_action": by_action, "by_step": by_step, "unreachable": unreachable}
    sheet = sheet_of([Moment(source)], values, policy=policy, step=step, **options)
    restyle(sheet, title, cmap, log, vmin, vmax)
    ax = styled_axes(ax or figure_for([sheet], style, pyplot=True, heading=False)[1][0], style)
    Panel(ax, sheet)
    return ax


def restyle(
    sheet: Sheet, title: Any = None, cmap: Any = None, log: Any = None, vmin: Any = None, vmax: Any = None
) -> None:
    """What is None stays as it is."""
    if cmap is not None:
        sheet.cmap = cmap if isinstance(cmap, Colormap) else check_choice("cmap", cmap, colormaps)
    sheet.title = sheet.title if title is None else str(title)
    sheet.log = sheet.log if log is None else check_flag("log", log)
    sheet.low = sheet.low if vmin is None else check_real("vmin", vmin)
    if vmax is not None:
        sheet.high = check_real("vmax", vmax, -math.inf if sheet.low is None else sheet.low, strict=True)


def plot_Q(
    source: Run | Snapshot, *, step: int | None = None, by_step: bool | None = None, style: Style | None = None
) -> Figure:
    """Draw an agent's Q beside the optimal Q* on one scale, with their difference, and return the figure.

    The difference is red where the agent is optimistic. With no room for each action, a state shows their maximum.

    Args:
        source: a `Run`, or one of its snapshots.
        step: show only this one.
        by_step: whether to draw steps against states in place of the environment's picture.
        style: a `Style`, for the size, fonts, colours and names.
    """
    moments = moments_of(source, "plot_Q")
    return board(moments, Q_sheets(moments, step, by_step), style, pyplot=True)[0]


def plot_snapshot(
    source: Run | Snapshot, *, step: int | None = None, by_step: bool | None = None, style: Style | None = None
) -> Figure:
    """Draw an agent's visits, its values with its policy, and where it has paid its regret, and return the figure.

    For an agent without Q, the values are the true ones of its policy.

    Args:
        source: a `Run`, or one of its snapshots.
        step: show only this one.
        by_step: whether to draw steps against states in place of the environment's picture.
        style: a `Style`, for the size, fonts, colours and names.
    """
    moments = moments_of(source, "plot_snapshot")
    return board(moments, dashboard_sheets(moments, step, by_step), style, pyplot=True)[0]


def moments_of(source: Any, caller: str) -> list[Moment]:
    if not isinstance(source, Run | Snapshot):
        raise RegretlabError(f"{caller} takes a Run or one of its snapshots, not {type(source).__name__}.")
    return [Moment(source)]


def Q_sheets(moments: Sequence[Moment], step: int | None = None, by_step: bool | None = None) -> list[Sheet]:
    own, best, apart = (sheet_of(moments, name, step=step, by_step=by_step) for name in ("Q", "Q*", "Q-Q*"))
    ends = (*own.extremes(), *best.extremes())
    own.low = best.low = min(ends)
    own.high = best.high = max(ends) if max(ends) > min(ends) else None
    return [own, best, apart]


def dashboard_sheets(moments: Sequence[Moment], step: int | None = None, by_step: bool | None = None) -> list[Sheet]:
    last = moments[-1]
    values = "V_policy" if not last.has("Q") else "V" if last.mdp.horizon > 1 else "Q"
    wanted = ["visits", values, "regret_paid"]
    names = [name for name in wanted if last.has(name)] or wanted  # with none at all, the first says what is needed
    sheets = [sheet_of(moments, name, policy=name not in SUMS, step=step, by_step=by_step) for name in names]
    if lacking := [name for name in SUMS if name not in names]:
        message = f"There is no panel for {' or '.join(lacking)}. That needs snapshots, or metrics={lacking}."
        warnings.warn(message, RegretlabWarning, stacklevel=3)
    return sheets


def board(
    moments: Sequence[Moment], sheets: Sequence[Sheet], style: Style | None, pyplot: bool
) -> tuple[Figure, Callable[[int], None]]:
    """The figure of the last moment, and a function that makes it show another."""
    figure, axes = figure_for(sheets, style, pyplot, heading=True)
    panels, heading = [Panel(ax, sheet) for ax, sheet in zip(axes, sheets, strict=True)], figure.suptitle("")
    style = style_on(figure)

    def caption(j: int) -> None:
        words = shown(style, moments[j].agent) + moments[j].progress
        heading.set(**lettering(wrapped(words, style, font_size(style), 70 * figure.get_figwidth())))

    def show(j: int) -> None:
        for panel in panels:
            panel.show(j)
        caption(j)

    heading.set_fontsize(font_size(style))
    caption(-1)
    dress(figure)
    return figure, show
