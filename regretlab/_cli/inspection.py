"""regretlab inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab._cli import common

_MEASURES = {
    "triples": "triples (h, s, a)",
    "gap_min": "gap_min: the least positive gap",
    "z_opt": "|Z_opt|: pairs optimal at some step",
    "z_sub": "|Z_sub|: pairs never optimal",
    "inverse_gap_sum": "sum of 1/gap_h over triples",
    "inverse_gap_sum_sub": "sum of 1/gap over Z_sub",
    "variance_max": "largest Var*",
    "reward_bound": "G: the most an episode can pay",
    "effective_horizon": "effective horizon",
    "transition_suboptimality_max": "largest transition suboptimality",
    "is_contextual_bandit": "contextual bandit",
}


def inspect(
    source: Annotated[str, typer.Argument(metavar="ENV_OR_FILE", help=f"The MDP: {common.ENV}.")],
    horizon: common.Horizon = None,
    start: Annotated[str | None, typer.Option(metavar="STATE", help="A file's start state, by name or id.")] = None,
    axes: Annotated[
        str | None,
        typer.Option(metavar="ORDER", help="How a file's P is laid out: sas (state, action, next state), ass or ssa."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Which model to read from a table with several, by its idoutcome.")
    ] = None,
    key: Annotated[
        common.Many, common.many_option("OURS=THEIRS", "A file's own name for P, mu and so on; or ignore=NAME,NAME.")
    ] = None,
    arg: common.EnvArguments = None,
    episodes: Annotated[int, common.count_option("The run's length, on which the effective horizon depends.")] = 10**6,
    figure: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Draw values, gaps and the optimal policy here.", callback=common.figure_path
        ),
    ] = None,
    as_json: common.AsJson = False,
) -> None:
    """Show an MDP's optimal value and what makes it hard.

    For example: regretlab inspect RiverSwim-v0 --arg n_states=8
    """
    import numpy as np

    from regretlab.mdp import analyze, solve, uniform_value

    keys: dict[str, Any] = {name: str(value) for name, value in common.assignments(key).items()}
    if "ignore" in keys:
        keys["ignore"] = [name.strip() for name in keys["ignore"].split(",")]
    options = common.given(horizon=horizon, start=start, axes=axes, model=model, keys=keys or None)
    mdp = common.env_or_file(source, common.assignments(arg) | options)
    hardness, value, starts = analyze(mdp), solve(mdp).value, np.flatnonzero(mdp.p0)
    uniform, choices = uniform_value(mdp), mdp.legal.sum(axis=2)
    fewest, most = int(choices.min()), int(choices.max())
    scopes = {each.scope: each.summary(episodes) for each in (hardness, hardness.reachable)}
    if figure:
        from regretlab._plots import solution_figure

        solution_figure(mdp, Path(source).name).savefig(figure, dpi=150)
    if as_json:
        facts = (
            "n_states",
            "n_actions",
            "horizon",
            "stationary",
            "rewards",
            "reward_range",
            "state_names",
            "action_names",
        )
        values = {
            "p0": mdp.p0,
            "value": value,
            "uniform_value": uniform,
            "V0": solve(mdp).V[0],
            "gap_min": hardness.gap_min,
            "legal_actions": {"fewest": fewest, "most": most},
        }
        return common.print_json({name: getattr(mdp, name) for name in facts} | values | {"hardness": scopes})
    first = repr(mdp.state_names[starts[0]]) if mdp.state_names else starts[0]
    print(f"{mdp.n_states:,} states, {mdp.n_actions:,} actions, horizon {mdp.horizon:,}", end="; ")
    print("stationary" if mdp.stationary else "step-dependent")
    if fewest < mdp.n_actions:
        print(f"Legal actions in a state: {fewest:,}" + f" to {most:,}" * (most > fewest))
    print(f"Rewards: {mdp.rewards}, declared in [{mdp.reward_range[0]:g}, {mdp.reward_range[1]:g}]")
    print(f"Start: state {first}" if len(starts) == 1 else f"Start: one of {len(starts):,} states")
    print(f"Optimal value: {value:.10g}\nUniform policy: {uniform:.10g}\n")
    common.print_table(
        [
            {"measure": label, "all (the paper's)": scopes["all"][name], "reachable": scopes["reachable"][name]}
            for name, label in _MEASURES.items()
        ]
    )
