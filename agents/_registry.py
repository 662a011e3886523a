"""Agents by name."""

import dataclasses
import inspect
import os
from pathlib import Path
from typing import Any

from regretlab._base import RegretlabError, Stream, check_choice, read_archive, stream, unknown
from regretlab.agents._agent import AGENT_FILE, Agent
from regretlab.agents._compiled import Compiled, set_observation, stored_params
from regretlab.agents._parameters import name_of
from regretlab.agents._presets import WithPresets, current_params
from regretlab.agents._problem import Problem, from_file
from regretlab.agents.amb import AMB
from regretlab.agents.c_rlsvi import CRLSVI
from regretlab.agents.controls import EpsilonGreedy, Greedy, Uniform
from regretlab.agents.eqo import EQO
from regretlab.agents.euler import Euler
from regretlab.agents.ids import IDS
from regretlab.agents.imed import IMED
from regretlab.agents.k_learning import KLearning
from regretlab.agents.kl_ucb import KLUCB
from regretlab.agents.moss import MOSS
from regretlab.agents.mots import MOTS
from regretlab.agents.mvp import MVP
from regretlab.agents.narl_ucbvi import NARLUCBVI
from regretlab.agents.o_ts import OTS, OTSBanditPlus
from regretlab.agents.opsrl import OPSRL, BayesUCBVI
from regretlab.agents.orlc import ORLC
from regretlab.agents.psrl import PSRL
from regretlab.agents.randql import RandQL
from regretlab.agents.recommended import Recommended
from regretlab.agents.rlsvi import RLSVI
from regretlab.agents.sos_ops_rl import SOSOPSRL
from regretlab.agents.ssr import SSRBernstein, SSRHoeffding
from regretlab.agents.strong_euler import StrongEuler
from regretlab.agents.ts_bandit import BetaTS, GaussianTS
from regretlab.agents.ts_mdp import OTSMDP, TSMDP, OTSMDPPlus
from regretlab.agents.ubev import UBEV
from regretlab.agents.ucb1 import UCB1
from regretlab.agents.ucb_advantage import UCBAdvantage
from regretlab.agents.ucb_q import UCBQ, UCBQBernstein
from regretlab.agents.ucbmq import UCBMQ, OptQL
from regretlab.agents.ucbvi import UCBVI
from regretlab.agents.ucbvi_bernstein import UCBVIBernstein
from regretlab.agents.ucrl2 import UCRL2

BUILT_IN: tuple[type[WithPresets], ...] = (
    Recommended,
    *(OTSMDP, OTSMDPPlus, TSMDP, StrongEuler),
    *(UCBVI, UCBVIBernstein, Euler, UBEV, ORLC, UCBQ, UCBQBernstein),
    *(UCRL2, MVP, EQO, OptQL, UCBMQ, UCBAdvantage, AMB),
    *(SSRHoeffding, SSRBernstein, RLSVI, CRLSVI, NARLUCBVI, RandQL),
    *(PSRL, OPSRL, BayesUCBVI, SOSOPSRL, KLearning),
    *(OTS, OTSBanditPlus, UCB1, GaussianTS, BetaTS, KLUCB, MOTS, IMED, MOSS, IDS),
    *(Uniform, Greedy, EpsilonGreedy),
)
_agents: dict[str, type] = {cls.name: cls for cls in BUILT_IN}
_DEEP = ("ppo", "a2c", "dqn")  # they bring their own loop, so only `run` and studies know them


def list_agents(*, deep: bool = False) -> list[str]:
    """The names of the built-in agents, and of those that you have registered.

    Args:
        deep: whether to add those of the Stable-Baselines3 baselines.
    """
    return [*_agents, *(_DEEP if deep else ())]


def register_agent(name: str, agent: type) -> None:
    """Let an agent of your own go by a name.

    Args:
        name: text without a colon. Your own names may be registered again, and built-in ones may not.
        agent: a class, or the result of `planning_rule`.
    """
    if not isinstance(name, str) or not name or ":" in name:
        raise RegretlabError(f"An agent's name must be text without a colon, not {name!r}.")
    if name in _DEEP or any(cls.name == name for cls in BUILT_IN):
        raise RegretlabError(f"{name!r} is a built-in agent. Choose another name.")
    _agents[name] = agent_class(agent)


def agent_class(agent: str | type) -> type:
    if isinstance(agent, str):
        if check_choice("agent", agent, list_agents(deep=True)) in _DEEP:
            raise RegretlabError(
                f"{agent} has no plan and observe, only Stable-Baselines3's own loop. Use it in run or a study."
            )
        return _agents[agent]
    if not isinstance(agent, type):
        raise RegretlabError(f"An agent is given by its name or its class, not as {agent!r}.")
    for method in ("plan", "observe"):
        if not callable(getattr(agent, method, None)):
            raise RegretlabError(f"{agent.__name__} is not an agent: it has no method {method}().")
    return agent


def agent_name(agent: str | type) -> str:
    return agent if isinstance(agent, str) else name_of(agent)


def make_agent(agent: str | type, env: Any, episodes: int, seed: int | None = None, **params: Any) -> Any:
    """Build an agent that has learned nothing yet, for use in your own loop.

    Args:
        agent: a registered name, or a class with `__init__(problem, rng, **params)`, `plan` and `observe`.
        env: a regretlab environment, an MDP or a `Problem`.
        episodes: how many will be played. Some agents' constants depend on it.
        seed: fixes the agent's randomness, which is independent of an environment's with the same seed.
        params: `preset`, `scale`, `pool`, and the agent's own.
    """
    problem = dataclasses.replace(env, episodes=episodes) if isinstance(env, Problem) else Problem.of(env, episodes)
    return build_agent(agent, problem, seed, params, env)


def load_agent(path: str | os.PathLike[str], agent: str | type | None = None) -> Any:
    """Read an agent that `save` wrote. It continues just as the saved one would have.

    Args:
        path: the .npz file.
        agent: its class or name. Only an agent of your own that is not registered needs this.
    """
    header, arrays = read_archive(Path(path), AGENT_FILE)
    if agent is None:
        own = (
            cls for cls in _agents.values() if issubclass(cls, Agent | Compiled) and agent_name(cls) == header["name"]
        )
        agent = next(own, header["name"])
    if issubclass(cls := agent_class(agent), Compiled):
        params = stored_params(header["params"], arrays)
    else:
        params = current_params(cls, header["params"], header)
    loaded = build_agent(agent, from_file(header, arrays), 0, params)
    if not isinstance(loaded, Agent | Compiled) or agent_name(type(loaded)) != header["name"]:
        raise RegretlabError(f"{path} holds a {header['name']} agent, not {agent_name(agent)}.")
    loaded._machine.restore(arrays)
    _set_observation(loaded, header["observation"])
    return loaded


def _set_observation(agent: Any, observation: str) -> None:
    if isinstance(agent, Agent):
        agent._observation = observation
    elif isinstance(agent, Compiled):
        set_observation(agent, observation)


def build_agent(agent: str | type, problem: Problem, seed: int | None, params: dict[str, Any], env: Any = None) -> Any:
    cls, rng = agent_class(agent), stream(seed, Stream.AGENT)
    signature = inspect.signature(cls)
    try:
        signature.bind(problem, rng, **params)
    except TypeError as error:
        names = list(signature.parameters)[2:]
        if len(signature.parameters) >= 2 and (wrong := [name for name in params if name not in names]):
            raise unknown(f"parameter of {agent_name(agent)}", wrong[0], names) from None
        raise RegretlabError(f"{cls.__name__}(problem, rng, **params) cannot be called: {error}.") from None
    built = cls(problem, rng, **params)
    _set_observation(built, getattr(getattr(env, "unwrapped", None), "observation_kind", "pair"))
    return built
