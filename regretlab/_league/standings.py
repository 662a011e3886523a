"""What a league's runs add up to."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from regretlab._analysis import Aggregate, aggregate
from regretlab._base import RegretlabError, check_choice, parse_count
from regretlab._league.pages import round_figure, times_best, write_page
from regretlab._league.panels import DETERMINISTIC, FLOOR

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from regretlab._plots import Style

KINDS = ("stochastic", "deterministic")
_AGENT = ["agent", "preset"]


class Result(NamedTuple):
    env: str
    agent: str
    preset: str
    seed: int
    episode: int
    regret: float
    stuck: bool
    measure: str
    optimal_value: float
    uniform_value: float


@dataclass(frozen=True, eq=False, repr=False)
class League:
    """The result of `league`. Its table is `standings`.

    A round is all the runs of one length.

    Attributes:
        panel: the number of its set of problems.
        runs: a frame with a row for each run, of `env`, `agent`, `preset`, `seed`, `episode` (its length), `regret`,
            `stuck`, `measure`, `optimal_value`, `uniform_value`, `problems` ("stochastic" or "deterministic") and
            `entrant` (False for a shipped result).
    """

    panel: int
    runs: "pd.DataFrame"

    def __repr__(self) -> str:
        return (
            f"<League on panel {self.panel}: {len(self.runs.drop_duplicates(_AGENT))} agents, {len(self.runs):,} runs>"
        )

    @functools.cached_property
    def standings(self) -> "pd.DataFrame":
        """A frame with a row for each `agent` and `preset`, kind of `problems` and number of `episodes`, from the best.

        - `score` is the geometric mean over the problems of its mean regret, with a 95% interval from `low` to `high`.
        - `iqm` is the interquartile mean of its runs' regrets, each divided by the best agent's mean on that problem.
        - `worst` is the largest ratio of its mean to the best agent's, and `worst_env` is where.
        - `stuck` is the share of its runs whose regret has turned linear.
        - `measure` is "gap" if any of its runs has only that, which has the same mean as "policy" but is noisier.
        - `envs` and `runs` count its problems and runs, and `entrant` says whether they were played for this call.
        """
        import pandas as pd

        parts = [(kind, K) for kind in KINDS for K in sorted(set(self.runs["episode"][self.runs["problems"] == kind]))]
        return pd.concat([self._table(*part) for part in parts], ignore_index=True)

    def aggregate(self, episodes: int, problems: str = "stochastic", **options: Any) -> Aggregate:
        """`regretlab.aggregate` of one round, with its profiles and probabilities of improvement.

        Args:
            episodes: the round's length, such as 100_000.
            problems: "stochastic", "deterministic" or "all".
            options: for `regretlab.aggregate`. By default those of the score, `normalize="none"` and `floor=1`.
        """
        options = {"normalize": "none", "floor": FLOOR, **options}
        return aggregate(self._round(episodes, problems), **options)

    def plot(self, episodes: int, *, style: "Style | None" = None) -> "Figure":
        """Draw each agent's mean regret on each problem of one round, and return the figure.

        Args:
            episodes: the round's length, such as 100_000.
            style: a `Style`, for the size, fonts, colours and names.
        """
        return round_figure(self._round(episodes, "all"), style)

    def report(self, out: str | os.PathLike[str]) -> Path:
        """Write the tables, the figures and report.html, and return that page's path.

        Args:
            out: the folder to write to.
        """
        figures = {episodes: self.plot(episodes) for episodes in sorted(set(self.runs["episode"]))}
        return write_page(Path(out).expanduser(), self.panel, self.standings, figures)

    def _round(self, episodes: int, problems: str) -> "pd.DataFrame":
        runs, episodes = self.runs, parse_count("episodes", episodes)
        if check_choice("problems", problems, (*KINDS, "all")) != "all":
            runs = runs[runs["problems"] == problems]
        if episodes not in (lengths := sorted(set(runs["episode"]))):
            played = ", ".join(f"{length:,}" for length in lengths)
            raise RegretlabError(f"These problems were played for {played} episodes, and not for {episodes:,}.")
        return runs[runs["episode"] == episodes]

    def _table(self, problems: str, episodes: int) -> "pd.DataFrame":
        runs, scores = self._round(episodes, problems), self.aggregate(episodes, problems).scores.set_index(_AGENT)
        ratios, own = times_best(runs.pivot_table("regret", _AGENT, "env", sort=False)), runs.groupby(_AGENT)
        names = {"geometric_mean": "score", "geometric_mean_low": "low", "geometric_mean_high": "high"}
        table = scores[list(names)].rename(columns=names)
        table = table.assign(
            iqm=self.aggregate(episodes, problems, normalize="best", resamples=100).scores.set_index(_AGENT)["iqm"],
            worst=ratios.max(axis=1),
            worst_env=ratios.idxmax(axis=1),
            stuck=own["stuck"].mean(),
            measure=own["measure"].min(),
            envs=ratios.shape[1],
            runs=own.size(),
            entrant=own["entrant"].any(),
        ).reset_index()
        return table.assign(problems=problems, episodes=episodes)[["problems", "episodes", *table.columns]]


def league_of(panel: int, entered: list[Result], shipped: list[Result]) -> League:
    import pandas as pd

    runs = pd.DataFrame(entered + shipped)
    kinds = [KINDS[env in DETERMINISTIC] for env in runs["env"]]
    return League(panel, runs.assign(problems=kinds, entrant=runs.index < len(entered)))
