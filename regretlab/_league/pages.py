"""A league's tables and figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from regretlab._base import printable
from regretlab._league.panels import FLOOR
from regretlab._plots import Style, dress, series_name, set_title, styled_figure
from regretlab._report import Page, Table, interval, number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_KEY = (
    "Score is the geometric mean over the problems of the mean regret. IQM is the interquartile mean of the runs' "
    "regrets, each divided by the best agent's mean on its problem. Worst is the largest ratio to that mean. A run is "
    "stuck if its regret has turned linear. An arrow marks an entrant."
)


def _name(agent: str, preset: str) -> str:
    return printable(series_name(agent, preset * (preset != "tuned")))


def times_best(means: "pd.DataFrame") -> "pd.DataFrame":
    """Each mean regret as a multiple of the least in its column."""
    return (floored := means.clip(lower=FLOOR)) / floored.min()


def standings_tables(standings: "pd.DataFrame") -> dict[str, Table]:
    """One for each kind of problem and length, by title."""
    tables = {}
    for (problems, episodes), rows in standings.groupby(["problems", "episodes"], sort=False):
        count = rows["envs"].iloc[0]
        tables[f"{count} {problems} problems, {episodes:,} episodes"] = [
            ["Rank", "Agent", "Score", "95% interval", "IQM", "Worst", "Stuck"],
            *(
                [
                    "-> " * row.entrant + str(rank),
                    _name(row.agent, row.preset) + ", by gap regret" * (row.measure == "gap"),
                    *(number(row.score), interval(row.low, row.high), f"{row.iqm:,.2f}"),
                    *(f"{row.worst:,.1f}x ({row.worst_env})", f"{row.stuck:.1%}"),
                ]
                for rank, row in enumerate(rows.itertuples(), 1)
            ),
        ]
    return tables


def heat_map(means: "pd.DataFrame", title: str, style: Style | None = None, gap: int | None = None) -> "Figure":
    """Mean regrets, with (agent, preset) down and the problems across. A gap may follow that many problems."""
    import seaborn as sns
    from matplotlib.colors import LogNorm

    agents, envs = means.shape
    figure, (ax,) = styled_figure(style, size=(3.6 + 0.58 * envs, 1.5 + 0.26 * max(agents, 6)))
    bar = {"label": "Times the best agent's", "format": "%g", "aspect": 40, "pad": 0.02}
    look = {"cmap": "rocket_r", "norm": LogNorm(1, 100, clip=True), "cbar_kws": bar, "annot_kws": {"size": "small"}}
    sns.heatmap(times_best(means), annot=means.map(number), fmt="", xticklabels=False, yticklabels=False, ax=ax, **look)
    ax.set_yticks(np.arange(agents) + 0.5, [_name(*each) for each in means.index], parse_math=False)
    ax.set_xticks(np.arange(envs) + 0.5, means.columns.get_level_values(-1), rotation=40, ha="right")
    ax.set(xlabel="", ylabel="")
    if gap is not None:
        ax.axvline(gap, color="white", linewidth=5)
    set_title(ax, title)
    dress(figure)
    return figure


def round_figure(runs: "pd.DataFrame", style: Style | None) -> "Figure":
    """The agents stand in the order of their scores on the stochastic problems."""
    means = runs.pivot_table("regret", ["agent", "preset"], ["problems", "env"], sort=False)
    means = means.sort_index(axis=1, level=0, ascending=False, sort_remaining=False, kind="stable")
    means = means.loc[np.log(means["stochastic"].clip(lower=FLOOR)).mean(axis=1).sort_values(kind="stable").index]
    title = f"Mean regret after {runs['episode'].iloc[0]:,} episodes"
    if (stochastic := means["stochastic"].shape[1]) == means.shape[1]:
        return heat_map(means, title, style)
    return heat_map(means, f"{title}. Right of the gap: deterministic problems", style, stochastic)


def write_page(out: Path, panel: int, standings: "pd.DataFrame", figures: Mapping[int, "Figure"]) -> Path:
    page = Page(out, f"The league, panel {panel}")
    page.text(_KEY)
    for title, table in standings_tables(standings).items():
        page.text("", title)
        page.table("-".join(title.replace(",", "").split()[1::2]), table)
    for episodes, figure in figures.items():
        page.text("", f"Each problem, after {episodes:,} episodes")
        page.figure(f"league-{episodes}", figure)
    page.results(standings)
    return page.close()
