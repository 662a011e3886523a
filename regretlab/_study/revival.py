"""One run of a study's folder as a `Run`, with its learner."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regretlab._base import RegretlabError, check_count, progress_bar, unknown
from regretlab._code import Identity
from regretlab._loops import Loop, Run, default_params, find_agent, is_ready_made, metrics_of, start
from regretlab._sim import GAP, REWARD
from regretlab._study.planning import agent_marks
from regretlab._study.replay import agree
from regretlab._study.results import shown
from regretlab._study.settings import plain
from regretlab._study.store import Record, Store
from regretlab._study.tidy import arguments_of
from regretlab.agents import list_agents
from regretlab.envs import TabularEnv, restore_picture
from regretlab.mdp import MDP


def load_run(
    folder: str | os.PathLike[str],
    env: str | None = None,
    agent: str | None = None,
    seed: int | None = None,
    *,
    preset: str | None = None,
    learner: bool = True,
    cls: str | type | None = None,
    params: Mapping[str, Any] | None = None,
    progress: bool | None = None,
) -> Run:
    """A finished run of a study, with its MDP, its metrics and its trained agent.

    A compiled agent is restored at once. Any other plays the run again, and must repeat the stored numbers.

    Args:
        folder: the one that `Study.run` wrote to.
        env, agent, seed, preset: as in the columns of `load_results`. Give as many as single out one run.
        learner: False leaves out the trained agent, and so never plays.
        cls: for an agent of your own, its class or import path. A folder's content is never imported.
        params: those of its parameters that a folder cannot hold, such as a class.
        progress: whether to show a bar once it has taken two seconds. By default, on a terminal and in a notebook.
    """
    if not isinstance(folder, str | os.PathLike):
        raise RegretlabError(f"load_run takes a study's folder, not a {type(folder).__name__}.")
    if not isinstance(params, Mapping | None):
        raise RegretlabError(f"params must be a dict, not {params!r}.")
    for name, label in (("env", env), ("agent", agent), ("preset", preset)):
        if not isinstance(label, str | None):
            raise RegretlabError(f"{name} must be one label, as in load_results, not {label!r}.")
    store, seed = Store(Path(folder).expanduser()), None if seed is None else check_count("seed", seed, 0)
    run = _only(store.read_manifest(), {"env": env, "label": agent, "preset": preset, "seed": seed})
    stored = store.read(run["key"], state=learner)
    if stored is None or stored.done < run["episodes"]:
        raise RegretlabError(f"{_name(run)} has not finished. Run the study again.")
    mdp, record = store.mdp(run["mdp"]), shown(run, stored)
    if run.get("built", True):
        restore_picture(mdp, run.get("family", ""), run.get("args", {}))
    player = _revived(run, stored, mdp, _class(run, cls), dict(params or {}), progress) if learner else None
    names = run["env"], run["label"], run["preset"], run["params"], run["seed"]
    loop, sums = player.name if player else record.info.get("loop", ""), (record.rows[:, GAP], record.rows[:, REWARD])
    found = Run(
        *names, loop, record.info["measure"], record.episodes, record.regret, *sums, player and player.agent, mdp
    )
    return dataclasses.replace(found, metrics=record.metrics, _arguments=arguments_of(run))


def _name(run: dict[str, Any]) -> str:
    return f"The run of {run['label']} on {run['env']} with seed {run['seed']}"


def _only(runs: list[dict[str, Any]], wanted: dict[str, Any]) -> dict[str, Any]:
    for key, value in wanted.items():
        if value is not None:
            if value not in (present := dict.fromkeys(run[key] for run in runs)):
                raise unknown(f"{_argument(key)} in this study", value, map(str, present))
            runs = [run for run in runs if run[key] == value]
    for key in wanted:
        if len(values := list(dict.fromkeys(run[key] for run in runs))) > 1:
            choices = ", ".join(map(repr, values[:10])) + ", ..." * (len(values) > 10)
            raise RegretlabError(f"{len(runs):,} runs fit. Give {_argument(key)}= as one of {choices}.")
    return runs[0]


def _argument(key: str) -> str:
    return "agent" if key == "label" else key


def _class(run: dict[str, Any], given: str | type | None) -> type:
    if given is None and run["agent"] not in list_agents(deep=True):
        raise RegretlabError(
            f"{run['label']} is an agent of your own. Give its class as cls=, or pass learner=False to do without it."
        )
    return find_agent(given or run["agent"], Path.cwd())


def _revived(
    run: dict[str, Any], stored: Record, mdp: MDP, cls: type, given: dict[str, Any], progress: bool | None
) -> Loop:
    params, metrics = run["params"] | given, tuple(run.get("metrics", ()))
    usual = default_params(cls)  # a manifest only describes these: a function is there by name, a tuple as a list
    chosen = {name: value for name, value in run["params"].items() if name not in usual or value != usual[name]}
    player = start(TabularEnv(mdp), cls, run["episodes"], run["seed"], chosen | given, metrics=metrics)
    marks = agent_marks(cls, None if is_ready_made(cls) else Identity(cls, params).digest, params)
    # A state is stored by its meaning, so it opens under a later revision, which could not replay it.
    marks.pop("revision", None)
    is_same = all(run.get(name) == mark for name, mark in marks.items()) and plain(params) == run["params"]
    if is_same and stored.state and stored.done == run["episodes"] and player.resumable:
        player.resumable.restore(stored.state)
        return player

    def check(done: int) -> None:
        if not agree(Record(*player.record(), {}, {}, metrics_of(player)), stored, 1e-9):
            raise RegretlabError(
                f"{_name(run)} does not repeat within {done:,} episodes, so its learner cannot be given back. The "
                "agent's code, its parameters, a library or the CPU has changed. learner=False gives what is stored."
            )

    with progress_bar(run["label"], run["episodes"], progress) as show:

        def tick(done: int) -> None:
            show(done)
            check(done)

        player.drive(run["episodes"], tick)
    check(run["episodes"])
    return player
