"""regretlab falsify and regretlab league."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated

import typer

from regretlab._cli import common, studies


def falsify(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A name or file.py:Class.")],
    param: common.AgentParams = None,
    preset: common.Preset = None,
    goal: Annotated[str | None, typer.Option(help="regret, stuck or claims. By default any of them.")] = None,
    reference: Annotated[str, typer.Option(help="The agent that it is compared with.")] = "psrl",
    reference_param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A parameter of the reference.")
    ] = None,
    min_ratio: Annotated[float, typer.Option(help="How many times the reference's regret counts as far worse.")] = 5,
    claim: Annotated[
        list[str] | None, typer.Option(metavar="CHECK", help="A claim of audit, in place of the agent's. Repeatable.")
    ] = None,
    episodes: Annotated[int | None, common.count_option("Episodes in each run; 10,000 by default.")] = None,
    seconds: Annotated[float | None, typer.Option(help="The time budget; 120 unless --trials is given.")] = None,
    trials: Annotated[int | None, common.count_option("MDPs to try. It makes the result repeatable.")] = None,
    seed: Annotated[int, typer.Option(help="Fixes the search.")] = 0,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for what it finds.")] = Path("findings"),
    as_json: common.AsJson = False,
) -> None:
    """Search small MDPs for one that breaks an agent. Exits with 3 if it finds one, and 4 if its time was too short."""
    from regretlab._falsify import falsify as search

    params = common.assignments(param) | common.given(preset=preset)
    rival = common.given(reference=reference, reference_params=common.assignments(reference_param), min_ratio=min_ratio)
    options = common.given(goal=goal, claims=claim or None, episodes=episodes, seconds=seconds, trials=trials)
    try:
        found, path = search(agent, params, seed=seed, **options | rival), None
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        raise typer.Exit(130) from None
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
    agent: Annotated[
        list[str] | None, typer.Option(help="An entrant: a name or file.py:Class. Repeat it for more.")
    ] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A parameter of the entrants.")] = None,
    preset: common.Preset = None,
    opponent: Annotated[
        list[str] | None, typer.Option(help="A built-in agent to meet. Repeat it for more. By default all.")
    ] = None,
    panel: Annotated[int | None, typer.Option(help="1 or 2; by default 2.")] = None,
    max_episodes: Annotated[
        int | None, common.count_option("Leave out longer rounds, as 1e4 does for a slow agent.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for the runs and a report. Running again resumes.")
    ] = None,
    jobs: studies.Jobs = None,
    scheduler: studies.Scheduler = None,
    as_json: common.AsJson = False,
) -> None:
    """Rank agents among the built-in ones, whose results ship with regretlab. Only the entrants are run."""
    from regretlab._league import league as play
    from regretlab._league import standings_tables

    if (params := common.assignments(param) | common.given(preset=preset)) and not agent:
        raise typer.BadParameter("--param and --preset need --agent.")
    entrants = [{"name": each, "params": params} for each in agent or ()]
    options = common.given(panel=panel, max_episodes=max_episodes, jobs=jobs, scheduler=scheduler)
    try:
        found = play(entrants, opponent or None, out, **options)
    except KeyboardInterrupt:
        print("Stopped." + " The same command resumes the league." * bool(out), file=sys.stderr)
        raise typer.Exit(130) from None
    page = found.report(out / "report") if out else None
    if as_json:
        common.print_json(
            {"panel": found.panel, "standings": found.standings.to_dict("records"), "page": page and str(page)}
        )
        return
    for title, (head, *rows) in standings_tables(found.standings).items():
        print(f"{title}:")
        common.print_table([dict(zip(head, row, strict=True)) for row in rows])
        print()
    if page:
        print(f"Report: {common.shown(page)}")
