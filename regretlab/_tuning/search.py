"""`tune`: Optuna proposes settings, studies run them, and the best meet again on fresh seeds."""

import contextlib
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regretlab._base import RegretlabError, RegretlabWarning, check_count, check_params, parse_count
from regretlab._loops import find_agent
from regretlab._study import workspace
from regretlab._tuning.panel import tuning_panel
from regretlab._tuning.space import Space
from regretlab._tuning.trials import STUCK_PENALTY, Score, Trials
from regretlab.agents import agent_name, declared_by, usual_preset

if TYPE_CHECKING:
    import pandas as pd

FIRST_SEED = 10**9  # reported runs count from 0
_SEEDS_EACH = 10**6  # for each stage of each search: more than a study may have
_ROUND = 8  # settings that are proposed together
# The share of the trials that reach each later stage, and how many times the seeds it has.
_STAGES = {"semifinal": (1 / 3, 2), "final": (1 / 8, 8)}


@dataclass(frozen=True, eq=False)
class Tuning:
    """The result of `tune`.

    Attributes:
        agent: its name.
        params: the winning parameters with the fixed ones, to pass to `run` or a study.
        score: the winner's, in the final. Less is better.
        edges: the parameters that won at an end of their range, which should be widened.
        runs: how many the search took, whether they were computed now or were stored already.
        total_episodes: the episodes of all those runs.
        trials: a frame with a row for each setting in each `stage` ("search", "semifinal" or "final"). It has the
            number of the `trial`, each `param_NAME`, its `score`, its `regret` (the score without the penalty), and
            how many of its `runs` were `stuck`.
    """

    agent: str
    params: dict[str, Any]
    score: float
    edges: list[str]
    runs: int
    total_episodes: int
    trials: "pd.DataFrame" = field(repr=False)


def tune(
    agent: str | type,
    envs: Sequence[Any] | None = None,
    space: Mapping[str, Any] | None = None,
    trials: int = 24,
    out: str | os.PathLike[str] | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    episodes: int = 20_000,
    seeds: int = 2,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Tuning:
    """Search for the one setting of an agent that does best over some environments.

    A setting's score is the geometric mean of its mean regrets, plus 100% for each 1% of its runs that are stuck,
    which means that their regret has turned linear.
    Luck is then weeded out on fresh seeds: the best third play twice as many, and the best eighth eight times as
    many. Calls with the same `envs`, `trials`, `episodes` and `seeds` have the same budget, whatever the agent.

    Args:
        agent: a name, an import path or a class, as in a study.
        envs: as in a study; by default `tuning_panel()`. A dict may also have "repeats", which multiplies its seeds.
        space: for each parameter, (low, high), a `range` of whole numbers, or a list of choices. (low, high) is on a
            log scale if low > 0. By default the agent's attribute `space`.
        trials: how many settings to try.
        out: a folder for its studies. The same call resumes there. By default nothing is kept.
        params: the agent's parameters that stay fixed.
        episodes: the length of each run.
        seeds: runs of each setting on each environment. They begin at 10^9, apart from any that you report.
        seed: fixes the search, and which seeds it plays.
        jobs, scheduler, progress: as in `Study.run`.

    Returns:
        The winner as `params`, and a frame of all the `trials`.
    """
    import pandas as pd

    trials, seeds, seed = parse_count("trials", trials), parse_count("seeds", seeds), check_count("seed", seed, 0)
    cls, axes, fixed = searchable(agent, space, params)
    envs = tuning_panel(bool(getattr(cls, "bandit_rival", ""))) if envs is None else envs
    first_seed = FIRST_SEED + (1 + len(_STAGES)) * seed * _SEEDS_EACH

    with workspace(out, "tune-") as folder:
        how = {"jobs": jobs, "scheduler": scheduler, "progress": progress}
        played = Trials(agent, envs, episodes, folder, how)
        settings, scores = _search(played, axes, fixed, trials, seed, first_seed, seeds)
        stages = {"search": scores}
        for number, (stage, (share, times)) in enumerate(_STAGES.items(), 1):
            left = {j: settings[j] for j in _best(scores, settings)[: max(2, math.ceil(share * trials))]}
            stages[stage] = scores = played.play(stage, left, first_seed + number * _SEEDS_EACH, times * seeds)

    winner, name = _best(scores, settings)[0], agent_name(cls)
    best, edges = settings[winner], axes.edges(settings[winner])
    for key in edges:
        message = f"{name} does best with {key}={best[key]}, at an edge of {axes.axes[key]}. Widen that range."
        warnings.warn(message, RegretlabWarning, stacklevel=2)
    if (found := scores[winner]).stuck > found.runs / STUCK_PENALTY:
        message = f"Even the best setting of {name} is stuck in {found.stuck} of {found.runs} runs."
        warnings.warn(f"{message} Try a wider space, or more episodes.", RegretlabWarning, stacklevel=2)
    frame = pd.DataFrame(
        {"stage": stage, "trial": j, **{f"param_{key}": settings[j][key] for key in axes.axes}, **score._asdict()}
        for stage, each in stages.items()
        for j, score in each.items()
    )
    return Tuning(name, best, scores[winner].score, edges, played.runs, played.episodes_played, frame)


def searchable(agent: str | type, space: Any, params: Any) -> tuple[type, Space, dict[str, Any]]:
    """The agent's class, what is to be searched and what is fixed, all checked."""
    fixed, cls = check_params("params", params or None), find_agent(agent, Path.cwd())
    presets = found if isinstance(found := getattr(cls, "presets", None), Mapping) else {}
    preset = str(fixed.get("preset", usual_preset(presets)))
    axes = Space(_own_space(cls, preset, fixed) if space is None else space)
    if both := sorted(fixed.keys() & axes.axes.keys()):
        raise RegretlabError(f"{both[0]} is both fixed and searched. Give it in params or in space.")
    offered = presets.get(preset, axes.axes) if "preset" in fixed else axes.axes
    if space is None and axes.axes.keys() - {"scale", "pool", *offered}:
        raise RegretlabError(f"The space of {agent_name(cls)} is not for that preset. Give one, such as for 'scale'.")
    return cls, axes, fixed


def _best(scores: dict[int, Score], settings: dict[int, dict[str, Any]]) -> list[int]:
    """The trials in order of score, without those that failed or repeat another."""
    ranked = sorted((j for j in scores if scores[j].score < math.inf), key=scores.__getitem__)
    return [j for at, j in enumerate(ranked) if all(settings[i] != settings[j] for i in ranked[:at])]


def _own_space(cls: type, preset: str, fixed: Mapping[str, Any]) -> Any:
    """What it declares, less what the caller has fixed."""
    declared = declared_by(cls, "space", preset)
    if left := {k: v for k, v in declared.items() if k not in fixed} if isinstance(declared, Mapping) else declared:
        return left
    raise RegretlabError(
        f"{agent_name(cls)} has nothing to search. Give its class the attribute space = {{'NAME': (low, high)}}, "
        "or give tune a space."
    )


def _search(
    played: Trials, axes: Space, fixed: dict[str, Any], trials: int, seed: int, first_seed: int, seeds: int
) -> tuple[dict[int, dict[str, Any]], dict[int, Score]]:
    """Optuna stores nothing. Given the same scores it proposes the same settings, so the studies alone resume it."""
    import optuna

    settings, scores = dict[int, dict[str, Any]](), dict[int, Score]()
    with quiet_optuna():
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=min(2 * _ROUND, (trials + 1) // 2))
        search = optuna.create_study(sampler=sampler)
    for number, begin in enumerate(range(0, trials, _ROUND), 1):
        asked = {j: search.ask() for j in range(begin, min(begin + _ROUND, trials))}
        batch = {j: fixed | axes.suggest(trial) for j, trial in asked.items()}
        settings |= batch
        scores |= played.play(f"round-{number}", batch, first_seed, seeds)
        with quiet_optuna():
            for j, trial in asked.items():
                search.tell(trial, scores[j].score)
    return settings, scores


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    from optuna import logging

    before = logging.get_verbosity()
    logging.set_verbosity(logging.WARNING)
    try:
        yield
    finally:
        logging.set_verbosity(before)
