"""Choosing the loop for an agent and an environment."""

import os
from pathlib import Path
from typing import Any

import gymnasium as gym

from regretlab._base import RegretlabError, check_choice, unknown
from regretlab._code import import_from
from regretlab._deep import baseline_of
from regretlab._loops.compiled import CompiledLoop
from regretlab._loops.gym_loop import GymLoop, is_bare
from regretlab._loops.loop import Loop, TabularLoop
from regretlab._loops.rollouts import RolloutLoop
from regretlab.agents import Problem, agent_class, agent_name, build_agent, machine_of
from regretlab.envs import FAMILIES, Foreign, TabularEnv, is_foreign
from regretlab.mdp import MDP
from regretlab.wrappers import label_of, spec_arguments, true_env


def as_env(env: Any) -> gym.Env[Any, Any]:
    """One of ours is played with its wrappers. Any other is played as its MDP."""
    if isinstance(env, MDP):
        return TabularEnv(env)
    if isinstance(env, str) and (name := env.removeprefix("regretlab:")) in FAMILIES:
        return gym.make(name)
    if isinstance(env, str | os.PathLike) and not is_foreign(env):
        return gym.make("TabularEpisodic-v0", path=env)
    if is_foreign(env) and not _is_ours(env):
        source = Foreign(env, Path.cwd())
        if not _is_ours(env := source.make({})):
            spec = None if source.is_function or isinstance(env, MDP) else env.unwrapped.spec
            env = TabularEnv(mdp := source.convert(env, {}))
            label = label_of(spec, mdp) if spec else mdp.source or source.name
            env.metadata = env.metadata | {"regretlab_label": label, "regretlab_arguments": spec_arguments(spec)}
    true_env(env)
    return env


def _is_ours(env: Any) -> bool:
    return isinstance(env, gym.Env) and hasattr(env.unwrapped, "true_trace")


def find_agent(source: Any, folder: Path) -> type:
    """The class behind a name, a class, "module:Class" or "file.py:Class"."""
    if isinstance(source, str) and ":" in source:
        where, _, name = source.rpartition(":")
        if not hasattr(module := import_from(where, folder), name):
            raise unknown(f"name in {where}", name, (key for key, v in vars(module).items() if isinstance(v, type)))
        source = getattr(module, name)
    if baseline := baseline_of(source):
        return baseline if isinstance(source, str) else source
    return agent_class(source)


def import_agent(agent: Any) -> Any:
    """The class behind "module:Class" or "file.py:Class". A name or a class stays as it is."""
    return find_agent(agent, Path.cwd()) if isinstance(agent, str) and ":" in agent else agent


def start(
    env: gym.Env[Any, Any],
    agent: str | type,
    episodes: int,
    seed: int,
    params: dict[str, Any],
    loop: str = "auto",
    metrics: tuple[str, ...] = (),
) -> Loop:
    check_choice("loop", loop, ("auto", "compiled", "gym"))
    if not (baseline := baseline_of(agent)):
        player = start_tabular(env, agent, episodes, seed, params, loop)
        if metrics:
            player.watch(metrics)
        return player
    if metrics:
        raise RegretlabError(
            f"Metrics and snapshots need an agent that plans each episode as a table, and {baseline.name} does not. "
            "RegretCallback and policy_table show how a deep learner's policy changes."
        )
    if loop == "compiled":
        raise RegretlabError(f"loop='compiled' is not possible: {baseline.name} runs in Stable-Baselines3's loop.")
    baseline.algorithm()  # says how to install it
    from regretlab._deep import DeepLoop

    if params.get("encoding") == "flat" and is_bare(env):
        env = TabularEnv(true_env(env).mdp, "flat")
    if true_env(env).observation_kind == "original":
        params = {"encoding": "original"} | params
    return DeepLoop(env, baseline, seed, params)


def start_tabular(
    env: gym.Env[Any, Any], agent: str | type, episodes: int, seed: int, params: dict[str, Any], loop: str = "auto"
) -> TabularLoop:
    """For an agent with `plan` and `observe`."""
    learner = build_agent(agent, Problem.of(env, episodes), seed, params, env)
    if (machine := machine_of(learner)) and is_bare(env) and loop != "gym":
        return CompiledLoop(true_env(env).mdp, learner, machine, seed)
    if loop == "compiled":
        obstacle = f"it would skip the wrappers or overridden methods of {env}"
        obstacle = f"{agent_name(agent)} plans or observes in plain Python" if is_bare(env) else obstacle
        raise RegretlabError(f"loop='compiled' is not possible: {obstacle}. Use loop='auto'.")
    if loop == "auto" and is_bare(env):
        return RolloutLoop(true_env(env).mdp, learner, seed)
    return GymLoop(env, learner, seed)
