"""regretlab tune."""

import dataclasses
import re
import shlex
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from regretlab._cli import common


def tune(
    agents: Annotated[list[str], typer.Argument(metavar="AGENT", help=f"Each is {common.AGENT}.")],
    env: Annotated[
        common.Many, common.many_option("ENV", f"An environment: {common.ENV}. By default a built-in set of them.")
    ] = None,
    arg: common.EnvArguments = None,
    horizon: common.Horizon = None,
    instance_per_seed: common.InstancePerSeed = False,
    space: Annotated[
        common.Many,
        common.many_option(
            "NAME=LOW,HIGH",
            "A parameter of the first agent to search, in place of those that it declares. NAME=1..8 searches whole "
            "numbers, and NAME=[A,B] choices.",
        ),
    ] = None,
    param: Annotated[common.Many, common.many_option("NAME=VALUE", "A fixed parameter of the first agent.")] = None,
    trials: Annotated[int | None, common.count_option("Settings to try; 24 by default.")] = None,
    episodes: Annotated[int | None, common.count_option("Episodes in each run; 20,000 by default.")] = None,
    seeds: Annotated[int | None, common.count_option("Runs of each setting on each environment; 2 by default.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the search's random choices.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for the runs. Running again there resumes.")
    ] = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    as_json: common.AsJson = False,
) -> None:
    """Search for the parameters that give agents the least regret.

    Each agent gets the same budget, on seeds that no reported run uses. It prints the best as --param flags.
    """
    from regretlab._tuning import searchable
    from regretlab._tuning import tune as search

    args = common.assignments(arg) | common.given(horizon=horizon)
    if not env and (args or instance_per_seed):
        raise typer.BadParameter("--arg, --horizon and --instance-per-seed need --env.")
    envs = [{"id": each, "args": args, "instance_per_seed": instance_per_seed} for each in env] if env else None
    options = common.given(trials=trials, episodes=episodes, seeds=seeds, seed=seed, jobs=jobs, scheduler=scheduler)
    first: dict[str, Any] = {"space": _space(space) or None, "params": common.assignments(param)}
    classes = [searchable(agents[0], **first)[0], *(searchable(a, None, None)[0] for a in agents[1:])]
    if not env and len({bool(getattr(cls, "bandit_rival", "")) for cls in classes}) > 1:
        raise typer.BadParameter("Bandit agents have a panel of their own. Tune them apart, or give --env.")
    found = []
    for j, agent in enumerate(agents):
        folder = out / quote(agent, safe="+") if out else None
        with common.stoppable(resumes=bool(out)):
            found.append(search(agent, envs, out=folder, **options, **({} if j else first)))
        if not as_json:
            _show(found[-1])
    if as_json:
        common.print_json([dataclasses.asdict(each) | {"trials": each.trials.to_dict("records")} for each in found])


def _space(items: list[str] | None) -> dict[str, Any]:
    space = common.assignments(items)
    for name, text in space.items():
        if isinstance(text, str):
            whole = re.fullmatch(r"(-?\d+)\.\.(-?\d+)", text)
            words = [common.literal(word.strip()) for word in text.strip("[]").split(",")]
            space[name] = range(int(whole[1]), int(whole[2]) + 1) if whole else words
    return space


def _show(best: Any) -> None:
    final = best.trials[best.trials["stage"] == "final"].drop(columns="stage").sort_values("score")
    budget = f"{best.runs:,} runs of {best.total_episodes:,} episodes in all"
    print(f"{common.shown(best.agent)}: the finalists, after {budget}")
    common.print_table(final.to_dict("records"))
    flags = shlex.join(word for name, value in best.params.items() for word in ("--param", f"{name}={value}"))
    print(f"Use: {common.shown(flags)}\n")
