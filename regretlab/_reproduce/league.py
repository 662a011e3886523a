"""The league, panel version 1: every tabular agent, with its defaults, on eight problems that tuning never saw.

An agent's score is the geometric mean, over the problems, of its mean regret. Each seed draws its own instances.
"""

import functools
import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from regretlab._analysis import aggregate
from regretlab._deep import baseline_of
from regretlab._league import FIRST_INSTANCE, MEMBERS, heat_map, league_panel, times_best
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
    """Unlike `league`, it ranks the agents over all eight problems, and times them."""
    by_agent: dict[tuple[str, str], list[Series]] = {}
    for series in each_series(frame):
        by_agent.setdefault((series.agent, series.preset), []).append(series)
    scores = score(frame).set_index(["agent", "preset"]).filter(like="geometric_mean")
    rows = [{series.env: series.finals().mean() for series in by_agent[agent]} for agent in scores.index]
    means = pd.DataFrame(rows, scores.index)

    page.text(
        "The interval is a bootstrap over seeds. 'Worst' is the largest ratio to the best agent on a problem. A run is "
        "stuck if its regret has turned linear."
    )
    table = [["Agent", "Preset", "Score", "95% interval", "Worst", "Stuck", "us per episode"]]
    for agent, ratios in times_best(means).iterrows():
        every, (centre, low, high) = by_agent[agent], scores.loc[agent]
        seconds = np.mean([series.rows["seconds_per_episode"].median() for series in every])
        table.append(
            [
                *(*agent, number(centre), interval(low, high)),
                f"{ratios.max():,.1f}x ({ratios.idxmax()})",
                f"{np.mean([(series.stuck() or 0) / series.seeds for series in every]):.0%}",
                number(1e6 * seconds),
            ]
        )
    page.table("league", table)
    page.figure("league", heat_map(means, f"Mean regret after {frame['episode'].max():,} episodes"))
