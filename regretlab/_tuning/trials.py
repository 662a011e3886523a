"""Running settings of one agent as studies, and scoring them."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regretlab._base import RegretlabError, RegretlabWarning, check_count
from regretlab._report import summarize
from regretlab._study import Study, StudyFailed, as_list, design_of, load_results
from regretlab.agents import agent_name

STUCK_PENALTY = 100  # each 1% of runs that are stuck adds 100% to a score


class Score(NamedTuple):
    score: float
    regret: float
    stuck: int
    runs: int


@dataclass
class Trials:
    agent: str | type
    envs: Sequence[Any]
    episodes: int
    out: Path
    how: Mapping[str, Any]  # the options of `Study.run`
    runs: int = field(default=0, init=False)
    episodes_played: int = field(default=0, init=False)  # stored ones too

    def __post_init__(self) -> None:
        """A study has one list of seeds, so environments are grouped by their repeats."""
        self._groups: dict[int, list[Any]] = {}
        for env in as_list(self.envs):
            env = dict(env) if isinstance(env, Mapping) else env
            repeats = check_count("repeats", env.pop("repeats", 1)) if isinstance(env, dict) else 1
            self._groups.setdefault(repeats, []).append(env)
        Study([env for group in self._groups.values() for env in group], [self.agent], self.episodes)  # checks them

    def play(self, name: str, settings: Mapping[int, dict[str, Any]], first_seed: int, seeds: int) -> dict[int, Score]:
        """All settings meet the same seeds. One with a failed run scores infinity."""
        import pandas as pd

        agents = [{"name": self.agent, "params": each, "label": f"trial {j}"} for j, each in settings.items()]
        parts, failure = [], None
        for repeats, envs in self._groups.items():
            study = Study(envs, agents, self.episodes, range(first_seed, first_seed + repeats * seeds))
            try:
                study.run(folder := self.out / (name if repeats == 1 else f"{name}-x{repeats}"), **self.how)
            except StudyFailed as error:
                failure = error
            except RegretlabError as error:  # a setting was refused, and the study knows it only by its label
                for j, each in settings.items():
                    if f"'trial {j}'" in str(error):
                        named = f"{agent_name(self.agent)} with {each}"
                        raise RegretlabError(str(error).replace(f"'trial {j}'", named)) from error
                raise
            frame = load_results(folder, unfinished=True)
            uniform = (frame["optimal_value"] - frame["uniform_value"]).groupby(frame["env"]).mean()
            parts.append(summarize(frame).join(uniform.rename("uniform"), on="env"))
            count = repeats * seeds * len(settings)
            self.runs += count * len(design_of(study).envs)
            self.episodes_played += count * sum(env.episodes for env in design_of(study).envs)
        summary = pd.concat(parts)
        scores = {j: _score(summary[summary["agent"] == f"trial {j}"]) for j in settings}
        if failure:
            if all(each.score == math.inf for each in scores.values()):
                raise failure
            message = f"Settings with a failed run cannot win. One of them: {failure.outcome.failures[0]}"
            warnings.warn(message, RegretlabWarning, stacklevel=4)
        return scores


def _score(rows: Any) -> Score:
    """One episode of the uniform policy is added to each mean, so that a regret of 0 does not decide everything."""
    runs, stuck = int(rows["seeds"].sum()), int(rows["stuck"].sum())
    if rows["unfinished"].any():
        return Score(math.inf, math.nan, stuck, runs)
    regret = float(np.exp(np.log(np.maximum(rows["regret"] + rows["uniform"], 1e-300)).mean()))
    return Score(regret * (1 + STUCK_PENALTY * stuck / runs), regret, stuck, runs)
