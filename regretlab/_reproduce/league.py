"""The league, panel version 1: every tabular agent, with its defaults, on eight problems that tuning never saw.

An agent's score is the geometric mean, over the problems, of its mean regret. Each seed draws its own instances.
"""

import functools
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from regretlab._analysis import aggregate
from regretlab._base import printable
from regretlab._deep import baseline_of
from regretlab._league import FIRST_INSTANCE, MEMBERS, league_panel
from regretlab._loops import find_agent, start
from regretlab._plots import Series, each_series
from regretlab._report import Page, interval, number
from regretlab._sim import GAP
from regretlab._study import Study, design_of
from regretlab.envs import TabularEnv, build_mdp

SEA_SIZES = (10, 20, 30, 40, 50)


def studies(quick: bool, seeds: int | None, extra: list[str]) -> dict[str, Study]:
    agents = dict.fromkeys([*(["recommended", "o-ts-mdp", "ucbvi", "uniform"] if quick else MEMBERS), *extra])
    return {"": Study(league_panel(1), list(agents), 300 if quick else 10**4, seeds or (3 if quick else 20))}


def solves_deep_sea(agent: type, size: int, episodes: int) -> bool:
    """bsuite's measure: at some point, under 90% of the episodes so far have left the diagonal.

    Such an episode costs between 0.99 and 1, so regret / 0.99 counts them, erring high by at most 1%.
    """
    sea = build_mdp("DeepSea-v0", {"size": size, "instance_seed": FIRST_INSTANCE[1]})
    player = start(TabularEnv(sea), agent, episodes, 0, {})

    def solved(done: int = 0) -> bool:
        played, rows = player.record()
        return bool((rows[:, GAP] / 0.99 < 0.9 * played).any())

    player.drive(episodes, solved)
    return solved()


def epilogue(page: Page, study: Study) -> None:
    """These runs stop as soon as a size is solved or not, so they are made here and not stored."""
    design = design_of(study)
    table, episodes = [["Agent", "Largest DeepSea solved"]], design.envs[0].episodes
    for entry in design.agents:
        if not baseline_of(cls := find_agent(entry.source, design.folder)):
            solves = functools.partial(solves_deep_sea, cls, episodes=episodes)
            table.append([entry.label, str(max(itertools.takewhile(solves, SEA_SIZES), default="-"))])
    page.text(f"bsuite's measure, on the sizes {SEA_SIZES}, within {episodes:,} episodes, with one seed.", "DeepSea")
    page.table("deep-sea", table)


def score(frame: pd.DataFrame) -> pd.DataFrame:
    """Published scores depend on these settings, as on the panel."""
    return aggregate(frame, normalize="none", floor=1, bootstrap="seeds", resamples=4000).scores


def findings(page: Page, frame: pd.DataFrame, out: Path) -> None:
    by_agent: dict[str, list[Series]] = {}
    for series in each_series(frame):
        by_agent.setdefault(series.agent, []).append(series)
    finals = {agent: np.array([series.finals() for series in every]) for agent, every in by_agent.items()}
    scores = score(frame).set_index("agent")[["geometric_mean", "geometric_mean_low", "geometric_mean_high"]]
    ranking = list(scores.index)
    envs = [series.env for series in by_agent[ranking[0]]]
    means = pd.DataFrame([finals[agent].mean(axis=1) for agent in ranking], ranking, envs)
    ratios = means.clip(lower=1) / means.clip(lower=1).min()
    episodes = int(frame["episode"].max())

    page.text(
        "The interval is a bootstrap over seeds. 'Worst' is the largest ratio to the best agent on a problem. A run is "
        "stuck if its regret has turned linear."
    )
    table = [["Agent", "Preset", "Score", "95% interval", "Worst", "Stuck", "us per episode"]]
    for agent in ranking:
        every, (centre, low, high), worst = by_agent[agent], scores.loc[agent], ratios.loc[agent].idxmax()
        seconds = np.mean([series.rows["seconds_per_episode"].median() for series in every])
        table.append(
            [
                *(agent, every[0].preset, number(centre), interval(low, high)),
                f"{ratios.loc[agent, worst]:,.1f}x ({worst})",
                f"{np.mean([(series.stuck() or 0) / series.seeds for series in every]):.0%}",
                number(1e6 * seconds),
            ]
        )
    page.table("league", table)

    figure = Figure(figsize=(9, 1 + 0.3 * len(ranking)), layout="constrained")
    options = {"cmap": "rocket_r", "norm": LogNorm(1, 100, clip=True), "cbar_kws": {"label": "Times the best agent's"}}
    labels = [printable(by_agent[agent][0].name) for agent in ranking]
    ax = sns.heatmap(ratios, annot=means.map(number), fmt="", yticklabels=False, ax=figure.subplots(), **options)
    ax.set_yticks(np.arange(len(labels)) + 0.5, labels, parse_math=False)
    ax.set_title(f"Mean regret after {episodes:,} episodes")
    page.figure("league", figure)
