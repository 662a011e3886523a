"""regretlab audit and regretlab reproduce."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from regretlab._cli import common, studies


def audit(
    env: Annotated[str, typer.Option(metavar="ENV", help=f"The environment: {common.ENV}.")],
    agent: Annotated[str, typer.Option(metavar="AGENT", help=f"The agent: {common.AGENT}.")],
    episodes: Annotated[int, common.count_option("Episodes to play.")] = 1000,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the run's randomness.")] = 0,
    every: Annotated[int, common.count_option("Test one episode in this many.")] = 1,
    claim: Annotated[
        common.Many, common.many_option("CHECK", "A check to judge by, such as optimism, in place of the agent's own.")
    ] = None,
    arg: common.EnvArguments = None,
    horizon: common.Horizon = None,
    param: common.AgentParams = None,
    preset: common.Preset = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw here where regret was paid.", callback=common.figure_path)
    ] = None,
    as_json: common.AsJson = False,
) -> None:
    """Test an agent's values against the true model.

    It checks what proofs rest on, such as that the agent's Q never falls below the optimal one. The exit status is 1
    if a check that the agent claims fails. Only --preset theory guarantees those.
    """
    from regretlab import _theory

    mdp = common.env_or_file(env, common.assignments(arg) | common.given(horizon=horizon))
    params = common.assignments(param) | common.given(preset=preset)
    found = _theory.audit(mdp, agent, episodes, seed, params, every=every, claims=claim or None)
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
    name: Annotated[str, typer.Argument(metavar="NAME", help="One of the experiments above.")],
    out: common.Out,
    quick: Annotated[bool, typer.Option("--quick", help="A small version, which takes under a minute.")] = False,
    seeds: Annotated[int | None, common.count_option("Runs of each agent, in place of the experiment's own.")] = None,
    agent: Annotated[common.Many, common.many_option("AGENT", f"Another agent to enter: {common.AGENT}.")] = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    as_json: common.AsJson = False,
) -> None:
    """Repeat a paper's experiment, and write its report.

    Each is an ordinary, resumable study.

    \b
        hu2023      Hu et al.'s five agents on random MDPs
        hu-horizon  how the regret of O-TS-MDP grows with the horizon
        bandits     optimistic Thompson sampling on Bernoulli bandits
        log-regret  StrongEuler's regret turns logarithmic
        benign      its better bounds on MDPs with little variance
        min-gap     what optimism pays for one small gap
        opsrl       OPSRL against PSRL and UCBVI on a grid
        randql      RandQL against optimistic Q-learning on a grid
        eqo         EQO against five optimists on RiverSwim
        league      the league's first panel, played anew with timings
    """
    from regretlab._reproduce import Reproduction

    reproduction = Reproduction(name, quick, seeds, agent or [])
    failed = [
        studies.attempt(study, out / part, jobs, scheduler).failures for part, study in reproduction.studies.items()
    ]
    page, tables = reproduction.report(out)
    if as_json:
        rows = {title: common.as_records(table) for title, table in tables.items()}
        common.print_json({"page": str(page), "tables": rows})
    else:
        common.print_tables(tables)
        print(f"Report: {common.shown(page)}")
    raise typer.Exit(1 if any(failed) else 0)
