"""Commands that show what there is."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab._cli.common import AsJson, count_option, figure_path, print_json, print_table, shown


def demo(
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The figure to write: .png, .pdf or .svg.", callback=figure_path)
    ] = Path("regretlab-demo.png"),
    episodes: Annotated[int, count_option("Episodes in each run.")] = 100_000,
    seeds: Annotated[int, count_option("Runs of each agent.")] = 8,
    as_json: AsJson = False,
) -> None:
    """Run three agents on two MDPs, and draw their regret."""
    from regretlab._reproduce import run_demo

    rows = run_demo(out, episodes, seeds)
    if as_json:
        return print_json(rows)
    print(f"Exact regret after {episodes:,} episodes: the mean over seeds and its 95% interval.\n")
    print_table(rows)
    print(f"\nFigure: {shown(out)}")


def list_names(as_json: AsJson = False) -> None:
    """List the built-in environments and agents."""
    from regretlab._deep import BASELINES
    from regretlab.agents import agent_class, list_agents
    from regretlab.envs import builder, list_envs

    envs = [{"environment": name, "about": _summary(builder(name))} for name in list_envs()]
    classes = {name: agent_class(name) for name in list_agents()} | BASELINES
    agents: list[dict[str, Any]] = [
        {"agent": name, "presets": list(getattr(cls, "presets", ())), "about": _summary(cls)}
        for name, cls in classes.items()
    ]
    if as_json:
        return print_json({"environments": envs, "agents": agents})
    print_table(envs)
    print()
    print_table([row | {"presets": ", ".join(row["presets"])} for row in agents])


def _summary(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]
