"""`league`: the entrants play a panel as studies, and meet the built-in agents' shipped results."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from regretlab._base import RegretlabError, check_choice, parse_count, printable
from regretlab._league import shipped
from regretlab._league.panels import NEWEST, ROUNDS, Round, check_panel, study_of
from regretlab._league.standings import League, Result, league_of
from regretlab._plots import is_stuck
from regretlab._study import AgentEntry, as_list, design_of, stored_runs, workspace


def league(
    agents: Sequence[Any] = (),
    opponents: Sequence[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    panel: int = NEWEST,
    max_episodes: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> League:
    """Rank agents among the built-in ones, whose results ship with regretlab. Only `agents` are run.

    Panel 2 takes 18 million episodes of an agent, and 30 million more on its three smallest problems.

    Args:
        agents: the entrants, as in a study: names, import paths, classes, or dicts with "name", "params" and "label".
            With none, the result is the built-in agents' table.
        opponents: the names of built-in agents; by default all. The bandit agents are not in the league.
        out: a folder for the entrants' studies. The same call resumes there. By default nothing is kept.
        panel: which set of problems, 1 or 2, as in `league_panel`.
        max_episodes: leave out the rounds that are longer than this, as 10_000 does for a slow agent.
        jobs, scheduler, progress: as in `Study.run`.
    """
    rounds = _rounds(panel := check_panel(panel), max_episodes)
    agents, known = [] if agents is None else as_list(agents), shipped.results(panel)
    opponents = [check_choice("opponent", name, known) for name in (known if opponents is None else as_list(opponents))]
    if not agents and not opponents:
        raise RegretlabError("A league needs an agent or an opponent.")

    entered = list[Result]()
    with workspace(out, "league-") as folder:
        for each in rounds if agents else ():
            study = study_of(panel, each, agents)
            _check_labels(design_of(study).agents, opponents)
            study.run(part := folder / f"{each.name}-{panel}", jobs, scheduler, progress)
            entered += _results(part)
    replaced, lengths = {(run.agent, run.preset) for run in entered}, [each.episodes for each in rounds]
    met = [run for name in dict.fromkeys(opponents) for run in known[name] if run.episode in lengths]
    return league_of(panel, entered, [run for run in met if (run.agent, run.preset) not in replaced])


def _rounds(panel: int, longest: int | None) -> list[Round]:
    rounds = ROUNDS[panel]
    if longest is not None and (longest := parse_count("max_episodes", longest)) < rounds[0].episodes:
        raise RegretlabError(
            f"The shortest round has {rounds[0].episodes:,} episodes, so max_episodes cannot be {longest}."
        )
    return [each for each in rounds if longest is None or each.episodes <= longest]


def _check_labels(entries: list[AgentEntry], opponents: list[str]) -> None:
    for entry in entries:
        if entry.label in opponents and (entry.source != entry.label or entry.params.keys() - {"preset"}):
            raise RegretlabError(
                f"An entrant is labelled {entry.label!r}, as an opponent is. "
                "Give it another label or class name, or choose other opponents."
            )


def _results(folder: Path) -> Iterator[Result]:
    for run, _, record in stored_runs(folder):
        record, values = record.up_to(run["episodes"]), (run["optimal_value"], run["uniform_value"])
        names = run["env"], printable(run["label"], keep="\t\n\r"), run["preset"]
        stuck = is_stuck(record.episodes, record.regret, values[0] - values[1])
        yield Result(*names, run["seed"], run["episodes"], record.regret[-1], stuck, record.info["measure"], *values)
