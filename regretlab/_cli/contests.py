"""regretlab falsify and regretlab league."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from regretlab._cli import common


def falsify(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=f"The agent to break: {common.AGENT}.")],
    param: common.AgentParams = None,
    preset: common.Preset = None,
    goal: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The fault to look for: regret (far more than the reference's), stuck (runs whose regret turns "
            "linear) or claims (a failed audit). By default any of them.",
        ),
    ] = None,
    reference: Annotated[str, typer.Option(metavar="AGENT", help="The agent that it is compared with.")] = "psrl",
    reference_param: Annotated[common.Many, common.many_option("NAME=VALUE", "A parameter of the reference.")] = None,
    min_ratio: Annotated[
        float, typer.Option(metavar="NUMBER", help="How many times the reference's regret counts as a fault.")
    ] = 5,
    claim: Annotated[
        common.Many, common.many_option("CHECK", "A check of 'regretlab audit' to hold it to, such as optimism.")
    ] = None,
    episodes: Annotated[int | None, common.count_option("Episodes in each run; 10,000 by default.")] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="The time budget; 120 unless --trials is given.")
    ] = None,
    trials: Annotated[int | None, common.count_option("MDPs to try. Without --seconds, the result repeats.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the search's random choices.")] = 0,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for what it finds.")] = Path(
        "findings"
    ),
    as_json: common.AsJson = False,
) -> None:
    """Search small MDPs for one that breaks an agent.

    It saves that MDP with a figure. The exit status is 3 if it finds one, 0 if not, and 4 if its time was too short.
    """
    from regretlab._falsify import falsify as search

    params = common.assignments(param) | common.given(preset=preset)
    rival = common.given(reference=reference, reference_params=common.assignments(reference_param), min_ratio=min_ratio)
    options = common.given(goal=goal, claims=claim or None, episodes=episodes, seconds=seconds, trials=trials)
    with common.stoppable(resumes=False):
        found, path = search(agent, params, seed=seed, **options | rival), None
    try:
        path = found.save(out) if found else None
    finally:  # a folder that cannot be written loses nothing
        if as_json:
            names = [each.name for each in dataclasses.fields(found) if each.name[0] != "_" and each.name != "nearest"]
            data = {name: getattr(found, name) for name in names} | {"mdp": path and str(path)}
            common.print_json({"found": bool(found), **data, "text": str(found)})
        else:
            print(common.shown(found, keep="\n") + f"\n\nSaved, with its figure: {common.shown(path)}" * bool(path))
    raise typer.Exit(3 if found else 4 if found.nearest is None else 0)


def league(
    agent: Annotated[common.Many, common.many_option("AGENT", f"An entrant: {common.AGENT}.")] = None,
    param: Annotated[common.Many, common.many_option("NAME=VALUE", "A parameter of the entrants.")] = None,
    preset: common.Preset = None,
    opponent: Annotated[common.Many, common.many_option("NAME", "A built-in agent to meet; by default all.")] = None,
    panel: Annotated[int | None, typer.Option(metavar="N", help="Which set of problems: 1, or by default 2.")] = None,
    max_episodes: Annotated[
        int | None, common.count_option("Leave out the runs that are longer. 1e4 suits a slow agent.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="A folder for the runs and a report. Running again resumes."),
    ] = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    as_json: common.AsJson = False,
) -> None:
    """Rank your agents among the built-in ones.

    Only the entrants are run, on a fixed set of problems: the others' results ship with regretlab. Without --agent it
    prints those at once. A score is the geometric mean over the problems of the mean regret, so less is better.
    """
    from regretlab._league import league as play
    from regretlab._league import standings_tables

    if (params := common.assignments(param) | common.given(preset=preset)) and not agent:
        raise typer.BadParameter("--param and --preset need --agent.")
    entrants = [{"name": each, "params": params} for each in agent or ()]
    options = common.given(panel=panel, max_episodes=max_episodes, jobs=jobs, scheduler=scheduler)
    with common.stoppable(resumes=bool(out)):
        found = play(entrants, opponent or None, out, **options)
    page = found.report(out / "report") if out else None
    if as_json:
        common.print_json(
            {"panel": found.panel, "standings": found.standings.to_dict("records"), "page": page and str(page)}
        )
        return
    common.print_tables(standings_tables(found.standings))
    if page:
        print(f"Report: {common.shown(page)}")
