"""One verdict from many environments, after Agarwal et al. 2021 (the rliable library)."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from regretlab._analysis import drawing
from regretlab._analysis.bootstrap import BOOTSTRAPS, Panel
from regretlab._analysis.field import check_fair, chosen, complete, find_agent, uniform_costs
from regretlab._analysis.reading import Results, listed, read, voice
from regretlab._base import RegretlabError, check_choice, check_count, check_real, real_array

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from regretlab._plots import Series, Style

STATISTICS = {"geometric_mean": "Geometric mean", "iqm": "Interquartile mean"}
_UNITS = {"uniform": "regret / uniform policy's", "best": "regret / best agent's", "none": "regret"}
_MOST_DRAWS = 5 * 10**7  # of runs, for one agent or environment; and of pairs of agents


@dataclass(frozen=True, eq=False, repr=False)
class Aggregate:
    """Each agent's regret over many environments, as `aggregate` returns it.

    Less is better, and every environment weighs the same.

    Attributes:
        scores: a frame with a row for each `agent` and `preset`, from the best. It has `geometric_mean` and `iqm` (the
            interquartile mean), each with its interval, as `iqm_low` and `iqm_high`. `envs`, `runs` and `unfinished`
            are counts, and so is `floored`, of the environments where its mean was raised to the floor. An agent
            with one seed on some environment has no intervals.
        runs: a frame with a row for each run, of `env`, `agent`, `preset`, `seed`, `episodes`, `regret` and
            `normalized` (its regret, divided as `normalize` says).
        normalize: what regret was divided by, which is "uniform", "best", "none" or an agent's name.
        level: the confidence level of the intervals.
        notes: what was left out, floored or is doubtful.
    """

    scores: "pd.DataFrame"
    runs: "pd.DataFrame"
    normalize: str
    level: float
    notes: tuple[str, ...]
    _panel: Panel = field(kw_only=True)
    _agents: list["Series"] = field(kw_only=True)  # one series of each, in the panel's order
    _known: Sequence[tuple[str, str]] = field(kw_only=True)  # the order of the colours

    def __repr__(self) -> str:
        table = self.scores.to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([f"Aggregates of {self.unit}, with {100 * self.level:g}% intervals", table, *self.notes])

    @property
    def unit(self) -> str:
        """Normalised regret in words, such as "regret / uniform policy's"."""
        return _UNITS.get(self.normalize, f"regret / mean of {self.normalize}")

    def profile(self, thresholds: Any = None) -> "pd.DataFrame":
        """The performance profiles, or the share of each agent's runs whose normalised regret is at most a threshold.

        Args:
            thresholds: values of normalised regret. By default 200 that span the runs.

        Returns:
            A frame of `agent`, `preset`, `threshold`, and `share` with its interval from `low` to `high`.
        """
        if thresholds is None:
            positive = self.runs["normalized"][self.runs["normalized"] > 0].tolist() or [1]
            thresholds = np.geomspace(min(positive) / 1.2, max(positive) * 1.2, 200)
        thresholds, panel = np.unique(real_array("thresholds", thresholds)), self._panel
        if not 0 < len(thresholds) <= _MOST_DRAWS // panel.resamples or np.isnan(thresholds).any():
            raise RegretlabError(f"thresholds must be from 1 to {_MOST_DRAWS // panel.resamples:,} numbers.")
        found = panel.estimate(functools.partial(panel.profiles, thresholds), panel.seeds[:, None], share=True)
        columns = dict(zip(("share", "low", "high"), map(np.ravel, found), strict=True))
        agents = _names(self._agents).loc[np.arange(len(self._agents)).repeat(len(thresholds))]
        return agents.reset_index(drop=True).assign(threshold=np.tile(thresholds, len(self._agents)), **columns)

    def improvement(self, baseline: str | None = None) -> "pd.DataFrame":
        """The probability that an agent's run has less regret than a baseline's run on the same environment.

        Args:
            baseline: an agent's label, as in `compare`. By default every agent is the baseline in turn.

        Returns:
            A frame of `agent`, `preset`, `baseline`, and `probability` with its interval from `low` to `high`.
            A tie counts half.
        """
        panel, count = self._panel, len(self._agents)
        rivals = list(range(count)) if baseline is None else [find_agent("baseline", baseline, self._agents)]
        if len(rivals) * count * panel.resamples > _MOST_DRAWS:
            raise RegretlabError(f"{count:,} agents make too many pairs. Name a baseline, or lower resamples.")
        seeds = np.minimum(panel.seeds[rivals, None], panel.seeds)
        found = panel.estimate(functools.partial(panel.improvements, rivals), seeds, share=True)
        b, a = np.nonzero(np.array(rivals)[:, None] != np.arange(count))
        columns = {name: each[b, a] for name, each in zip(("probability", "low", "high"), found, strict=True)}
        names = [self._agents[rivals[j]].name for j in b]
        return _names(self._agents).loc[a].reset_index(drop=True).assign(baseline=names, **columns)

    def plot(
        self, statistic: str = "geometric_mean", ax: "Axes | None" = None, *, style: "Style | None" = None
    ) -> "Axes":
        """Draw each agent's score with its interval, the best at the top, and return the axes.

        Args:
            statistic: "geometric_mean" or "iqm".
            ax: the Matplotlib axes to draw on; by default those of a new figure.
            style: a `Style`, for the size, fonts, colours and names.
        """
        check_choice("statistic", statistic, STATISTICS)
        rows = self.scores.sort_values(statistic, kind="stable")
        rows = rows[["agent", "preset", statistic, f"{statistic}_low", f"{statistic}_high"]]
        return drawing.scores(rows, statistic, f"{STATISTICS[statistic]} of {self.unit}", self._known, ax, style)

    def plot_profile(self, ax: "Axes | None" = None, *, thresholds: Any = None, style: "Style | None" = None) -> "Axes":
        """Draw the performance profiles with their bands, and return the axes. Higher and further left is better.

        Args:
            ax: the Matplotlib axes to draw on; by default those of a new figure.
            thresholds: as in `profile`.
            style: a `Style`, for the size, fonts, colours and names.
        """
        return drawing.profiles(self.profile(thresholds), self.unit, self._known, ax, style)

    def plot_improvement(
        self, baseline: str | None = None, ax: "Axes | None" = None, *, style: "Style | None" = None
    ) -> "Axes":
        """Draw each agent's probability of less regret than a baseline, and return the axes.

        Args:
            baseline: an agent's label, as in `compare`. By default the first agent.
            ax: the Matplotlib axes to draw on; by default those of a new figure.
            style: a `Style`, for the size, fonts, colours and names.
        """
        if len(self._agents) < 2:
            raise RegretlabError("The probability of improvement needs two agents.")
        rival = self._agents[0 if baseline is None else find_agent("baseline", baseline, self._agents)]
        rows = self.improvement(rival.name).drop(columns="baseline")
        rows = rows.sort_values("probability", ascending=False, kind="stable")
        return drawing.chances(rows, (rival.agent, rival.preset), self._known, ax, style)


def aggregate(
    results: Results,
    *,
    normalize: str | None = None,
    envs: Sequence[str] | None = None,
    floor: float | None = None,
    level: float = 0.95,
    bootstrap: str = "cautious",
    resamples: int = 2000,
    seed: int = 0,
) -> Aggregate:
    """Sum up each agent's final regret over all the environments of a study.

    The geometric mean is over the environments, of the mean over seeds, so a stuck run counts in full. The
    interquartile mean is over all runs, without the best and the worst quarter. An agent that lacks an environment
    is left out with a warning, and so are unfinished runs.

    Args:
        results: a study's folder, or a frame like that of `load_results`.
        normalize: what regret is divided by. "uniform" is the uniform policy's regret on the same MDP in as many
            episodes; "best" the least mean of any agent on the environment; an agent's label that agent's mean; and
            "none" is 1. By default "uniform", or "best" if the frame lacks optimal_value and uniform_value.
        envs: the labels of the environments to use; by default all.
        floor: a mean regret below this counts as this, so that one environment cannot take a geometric mean to 0.
            By default what the uniform policy pays in one episode, or else the environment's least positive mean.
        level: the confidence level of the intervals.
        bootstrap: "stratified" is rliable's percentile interval, which draws runs on each environment apart. "seeds"
            draws whole seeds. Both are too narrow with few or skewed runs: "cautious" spans both, widened for that.
        resamples: how many the bootstrap draws.
        seed: fixes the bootstrap's draws.
    """
    import pandas as pd

    from regretlab._plots import each_series

    settings = check_choice("bootstrap", bootstrap, BOOTSTRAPS), check_count("resamples", resamples, 100)
    level, seed = check_real("level", level, 0, 1, strict=True), check_count("seed", seed, 0)
    floor = None if floor is None else check_real("floor", floor, 0, strict=True)
    frame, notes = read(results), list[str]()
    every = chosen(list(each_series(frame)), envs)
    known = frame.attrs.get("series") or [(series.agent, series.preset) for series in every]
    costs = uniform_costs(every)
    unknown = [env for (env, _, _), cost in costs.items() if np.isnan(cost)]
    if normalize is None:
        normalize = "best" if unknown else "uniform"
        if 0 < len(unknown) < len(costs):
            notes.append(f"Regret is divided by the best agent's, since {listed(unknown)} lacks uniform_value.")
    if normalize == "uniform":
        if unknown:
            raise RegretlabError(
                f"normalize='uniform' needs the columns optimal_value and uniform_value, which {listed(unknown)} lacks."
            )
        if trivial := [env for (env, _, _), cost in costs.items() if cost <= 0]:
            if not (every := [series for series in every if series.env not in trivial]):
                raise RegretlabError(f"The uniform policy has no regret on {listed(trivial)}. Use normalize='none'.")
            notes.append(f"Left out, since the uniform policy has no regret there: {listed(trivial)}.")
    table = complete(every, notes)
    agents, references = [row[0] for row in table], list(range(len(table))) * (normalize == "best")
    if not isinstance(normalize, str) or normalize not in _UNITS:
        references = [find_agent("normalize", normalize, agents, list(_UNITS))]
        normalize = agents[references[0]].name

    finals = [[series.finals().astype(float) for series in row] for row in table]
    values, floors = [list[np.ndarray]() for _ in table], []
    for column, ends in zip(zip(*table, strict=True), zip(*finals, strict=True), strict=True):
        check_fair(column, ends, notes)
        paid = [np.array([costs[s.env, s.name, j] for j in end.index]) for s, end in zip(column, ends, strict=True)]
        once, length = np.concatenate(paid).mean(), ends[0].name
        for own, end, cost in zip(values, ends, paid, strict=True):
            own.append(end.to_numpy() / (length * cost if normalize == "uniform" else 1))
        least = floor or (once if once > 0 else min((end.mean() for end in ends if end.mean() > 0), default=1))
        floors.append(least / (length * once if normalize == "uniform" else 1))
    names = [[f"{series.name} on {series.env}" for series in row] for row in table]
    panel = Panel(values, names, np.array(floors), references, *settings, level, seed)
    if (most := max(panel.seeds.sum(axis=0).max(), panel.seeds.sum(axis=1).max())) * panel.resamples > _MOST_DRAWS:
        raise RegretlabError(
            f"With {most:,} runs of one agent or environment, resamples is at most {_MOST_DRAWS // most}."
        )

    scores, found = _names(agents), panel.estimate_scores()
    for j, name in enumerate(STATISTICS):
        scores[[name, f"{name}_low", f"{name}_high"]] = np.array(found)[:, :, j].T
    floored = (np.array([[each.mean() for each in own] for own in values]) < floors).sum(axis=1)
    unfinished = [sum(series.planned - series.seeds for series in row) for row in table]
    scores = scores.assign(envs=len(floors), runs=panel.seeds.sum(axis=1), unfinished=unfinished, floored=floored)
    runs = [
        (series.env, series.agent, series.preset, each, end.name, regret, value)
        for row, ends, (own, _) in zip(table, finals, panel.normalised(panel.everything), strict=True)
        for series, end, normalised in zip(row, ends, own, strict=True)
        for (each, regret), value in zip(end.items(), normalised[0], strict=True)
    ]
    voice(notes)
    if raised := [each.name for each, count in zip(agents, floored, strict=True) if count]:
        notes.append(f"The geometric mean counts a mean regret near 0 as the floor, for {listed(raised)}.")
    return Aggregate(
        scores.sort_values("geometric_mean", kind="stable", ignore_index=True),
        pd.DataFrame(runs, columns=["env", "agent", "preset", "seed", "episodes", "regret", "normalized"]),
        *(normalize, level, tuple(notes)),
        _panel=panel,
        _agents=agents,
        _known=known,
    )


def _names(agents: list["Series"]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame([(each.agent, each.preset) for each in agents], columns=["agent", "preset"])
