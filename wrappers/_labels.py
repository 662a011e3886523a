"""What an environment is called in a frame."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from regretlab.mdp import MDP
from regretlab.wrappers._truth import true_env


def mdp_label(mdp: MDP) -> str:
    return mdp.source or f"MDP {mdp.fingerprint[:8]}"


def env_label(env: gym.Env[Any, Any]) -> str:
    """Its id and arguments. Instances share a label, since each seed may have its own; fingerprints tell them apart."""
    if label := env.metadata.get("regretlab_label"):
        return label
    base: Any = true_env(env)
    return label_of(env.unwrapped.spec, base.mdp, is_ours=base is env.unwrapped)


def label_of(spec: EnvSpec | None, mdp: MDP, is_ours: bool = False) -> str:
    """That of the environment which `spec` makes, when it is played as `mdp`."""
    is_tabulated = not is_ours and mdp.source  # its runs on the MDP itself have that label
    if spec is None or spec.kwargs.get("mdp") is not None or is_tabulated:
        return mdp_label(mdp)
    shown = {k: v for k, v in spec.kwargs.items() if k not in ("family", "observation", "render_mode", "instance_seed")}
    if not is_ours:  # what another's id stands for goes without saying
        registered = gym.registry.get(spec.id, spec)
        usual = {"horizon": registered.max_episode_steps} | (registered.kwargs if spec.id in gym.registry else {})
        shown = {k: v for k, v in (shown | {"horizon": mdp.horizon}).items() if repr(v) != repr(usual.get(k, ...))}
    models = {name: value.fingerprint[:8] for name, value in shown.items() if isinstance(value, MDP)}
    return " ".join([spec.id, *(f"{name}={value}" for name, value in (shown | models).items())])
