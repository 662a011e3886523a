"""regretlab audit and regretlab reproduce."""

from pathlib import Path
from typing import Annotated

import typer

from regretlab._cli import common, studies


def audit(
    env: Annotated[str, typer.Option(help="An id or an MDP file.")],
    agent: Annotated[str, typer.Option(help="A name or module:Class.")],
    episodes: Annotated[int, common.count_option("Episodes to play.")] = 1000,
    seed: Annotated[int, typer.Option(help="Of the run.")] = 0,
    every: Annotated[int, common.count_option("Test one episode in this many.")] = 1,
    claim: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CHECK", help="A check to judge by, such as optimism, in place of the agent's. Repeatable."
        ),
    ] = None,
    arg: common.EnvArguments = None,
    horizon: Annotated[int | None, common.count_option("Short for --arg horizon=H.")] = None,
    param: common.AgentParams = None,
    preset: common.Preset = None,
    figure: Annotated[
        Path | None, typer.Option(help="Draw where regret was paid.", callback=common.figure_path)
    ] = None,
    as_json: common.AsJson = False,
) -> None:
    """Test an agent's values against the true model. Exits with 1 if a claimed check fails."""
    import dataclasses

    from regretlab import experiments
    from regretlab._loops import find_agent

    mdp = common.env_or_file(env, common.assignments(arg) | common.given(horizon=horizon))
    params = common.assignments(param) | common.given(preset=preset)
    found = experiments.audit(
        mdp, find_agent(agent, Path.cwd()), episodes, seed, params, every=every, claims=claim or None
    )
    found.run = run = dataclasses.replace(found.run, env=Path(env).name)
    if figure:
        found.plot().savefig(figure, dpi=150)
    if as_json:
        checks = {name: vars(c) | {"first": c.first and c.first._asdict()} for name, c in found.checks.items()}
        names = ("passed", "optimism_frequency", "tightness", "surplus_constant", "paid")
        measures = {name: getattr(found, name) for name in names}
        common.print_json({"params": run.params, "regret": run.regret[-1], "checks": checks} | measures)
    else:
        print(f"{common.shown(run.agent)} ({run.preset or 'no preset'}): {run.measure} regret {run.regret[-1]:,.6g}\n")
        rows = []
        for name, check in found.checks.items():
            first = (
                ", ".join(f"{k} {v:.6g}" for k, v in check.first._asdict().items() if v is not None)
                if check.first
                else ""
            )
            about = {"check": name, "claim": check.claim, "claimed": "yes" if check.claimed else "no"}
            rows.append(about | {"tested": check.episodes, "failed": check.violations, "first": first})
        common.print_table(rows)
        tested = found.checks["optimism"].episodes
        print(f"\nOptimistic at the start state in {found.optimism_frequency:.1%} of the {tested:,} tested episodes.")
        if found.surplus_constant is not None:
            print(f"The surpluses meet Proposition B.4 with a constant of {found.surplus_constant:.3g}.")
    raise typer.Exit(0 if found.passed else 1)


def reproduce(
    name: Annotated[
        str,
        typer.Argument(help="hu2023, hu-horizon, bandits, log-regret, benign, min-gap, opsrl, randql, eqo or league."),
    ],
    out: studies.Out,
    quick: Annotated[bool, typer.Option("--quick", help="A small version, which takes under a minute.")] = False,
    seeds: Annotated[int | None, common.count_option("In place of its own number of seeds.")] = None,
    agent: Annotated[list[str] | None, typer.Option(help="Enter another agent: a name or module:Class.")] = None,
    jobs: studies.Jobs = None,
    scheduler: studies.Scheduler = None,
    as_json: common.AsJson = False,
) -> None:
    """Run a paper's experiment or the league as ordinary, resumable studies, and write its report."""
    from regretlab._reproduce import Reproduction

    reproduction = Reproduction(name, quick, seeds, agent or [])
    failed = [
        studies.attempt(study, out / part, jobs, scheduler).failures for part, study in reproduction.studies.items()
    ]
    page, tables = reproduction.report(out)
    rows = {title: [dict(zip(table[0], row, strict=True)) for row in table[1:]] for title, table in tables.items()}
    if as_json:
        common.print_json({"page": str(page), "tables": rows})
    else:
        for title, table in rows.items():
            print(f"{title}:")
            common.print_table(table)
            print()
        print(f"Report: {common.shown(page)}")
    raise typer.Exit(1 if any(failed) else 0)
