"""regretlab run."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab._cli import common


def run(
    out: common.Out,
    study: Annotated[
        Path | None, typer.Argument(metavar="STUDY.toml", help="A study file, in place of --env and --agent.")
    ] = None,
    env: Annotated[common.Many, common.many_option("ENV", f"An environment: {common.ENV}.")] = None,
    agent: Annotated[common.Many, common.many_option("AGENT", f"An agent: {common.AGENT}.")] = None,
    episodes: Annotated[int | None, common.count_option("Episodes in each run, such as 1e6.")] = None,
    seeds: Annotated[int | None, common.count_option("Runs of each agent on each environment; 1 by default.")] = None,
    metric: Annotated[
        common.Many, common.many_option("NAME", "What to record beside regret, such as switches or mistakes@0.1.")
    ] = None,
    arg: common.EnvArguments = None,
    horizon: common.Horizon = None,
    param: common.AgentParams = None,
    preset: common.Preset = None,
    grid: Annotated[common.Many, common.many_option("NAME=A,B", "A parameter of the agents to sweep.")] = None,
    instance_per_seed: common.InstancePerSeed = False,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    as_json: common.AsJson = False,
) -> None:
    """Run a study: environments x agents x seeds.

    It prints each agent's final regret, and 'regretlab report' then draws it. The exit status is 1 if a run failed.
    For example:

    \b
        regretlab run --env RiverSwim-v0 --agent psrl --agent ucbvi \\
            --episodes 1e5 --seeds 10 --out results
    """
    from regretlab._study import Study

    counts: dict[str, Any] = common.given(episodes=episodes, seeds=seeds, metrics=metric or None)
    if study is not None:
        if env or agent or arg or horizon or param or preset or grid or instance_per_seed:
            raise typer.BadParameter("With a study file, only --episodes, --seeds and --metric can change the study.")
        return execute(Study.from_file(study, **counts), out, jobs, scheduler, as_json)
    if not (env and agent and episodes):
        raise typer.BadParameter("Give a study file, or --env, --agent and --episodes.")
    args, params = (
        common.assignments(arg) | common.given(horizon=horizon),
        common.assignments(param) | common.given(preset=preset),
    )
    sweep = {
        name: [common.literal(v) for v in values.split(",")] if isinstance(values, str) else values
        for name, values in common.assignments(grid).items()
    }
    envs = [{"id": each, "args": args, "instance_per_seed": instance_per_seed} for each in env]
    agents = [{"name": each, "params": params, "grid": sweep} for each in agent]
    execute(Study(envs, agents, **counts), out, jobs, scheduler, as_json)


def attempt(study: Any, out: Path, jobs: int | None, scheduler: str | None) -> Any:
    """Run a study, and report its failures without raising."""
    from regretlab._study import StudyFailed

    try:
        with common.stoppable(resumes=True):
            return study.run(out, jobs, scheduler)
    except StudyFailed as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.outcome


def execute(study: Any, out: Path, jobs: int | None, scheduler: str | None, as_json: bool) -> None:
    outcome = attempt(study, out, jobs, scheduler)
    rows = _final_regrets(out)
    if as_json:
        common.print_json(dataclasses.asdict(outcome) | {"results": rows})
    else:
        common.print_table(rows)
        counts = f"{outcome.computed} run(s) computed, {outcome.reused} already stored."
        print(f"\n{counts} Figures: regretlab report {common.shown(out)}")
    raise typer.Exit(1 if outcome.failures else 0)


def _final_regrets(out: Path) -> list[dict[str, Any]]:
    """Means, 95% intervals and stuck runs, without the second that importing pandas would add to a short study."""
    import numpy as np

    from regretlab._plots import count_stuck, regret_interval
    from regretlab._study import stored_runs

    groups: dict[tuple[str, ...], list[tuple[np.ndarray, np.ndarray, float]]] = {}
    for each, status, record in stored_runs(out):
        if status == "finished":
            key, record = (each["env"], each["label"], each["preset"]), record.up_to(each["episodes"])
            run = record.episodes, record.regret, each["optimal_value"] - each["uniform_value"]
            groups.setdefault((*key, record.info["measure"]), []).append(run)
    columns = ("env", "agent", "preset", "measure", "seeds", "regret", "low", "high", "stuck")
    rows = (
        (*key, len(runs), *map(float, regret_interval(np.array([run[1][-1] for run in runs]))), count_stuck(runs))
        for key, runs in groups.items()
    )
    return [dict(zip(columns, row, strict=True)) for row in rows]
