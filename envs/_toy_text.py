"""Environments that hold their own model, as Gymnasium's toy-text ones do, and such tables by themselves."""

import inspect
import numbers
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from regretlab._base import RegretlabError, check_count
from regretlab._files import Keyed, is_keyed, load_mdp, read_keyed
from regretlab.envs._keys import is_passive
from regretlab.envs._keys import layers as layers_of
from regretlab.envs._pictures import with_map
from regretlab.envs._table_check import check_table, is_playable
from regretlab.mdp import MDP

_TRANSITIONS = ("P", "transition_matrix")
_REWARDS = ("R", "reward_matrix", "rewards", "mu")
_STARTS = ("initial_state_distrib", "isd", "initial_state_dist", "initial_state_distribution", "p0")
_TERMINALS = ("terminal_states", "terminal")


def from_gymnasium(env: Any, horizon: int | None = None, start: Any = None) -> MDP:
    """The MDP of a table `P[s][a] = [(probability, next, reward, done), ...]`, or of an environment that has one.

    States keep their numbers; other keys become names. An outcome that ends the episode leads to one more state,
    the last, which absorbs and pays 0. Each outcome keeps its own reward. An action that a state lacks is illegal.

    Unless the class is one of Gymnasium's own, a copy is played for some 20,000 seeded steps, and an
    environment whose `step` or `reset` departs from the table is refused. A rare departure can escape this.

    Args:
        env: a table, which may also be keyed by (s, a); or an environment, on any layer of which there is such
            a `P`, or the arrays `P` and `R`, or `transition_matrix` and `reward_matrix`.
        horizon: H, the number of steps in an episode. By default the smallest time limit, or else the
            environment's `horizon`.
        start: where episodes begin, as a state or a distribution. By default the environment's
            `initial_state_distrib`, `isd` or `initial_state_dist`.
    """
    if isinstance(env, Mapping | list | tuple):
        if not is_keyed(env) or (isinstance(env, Mapping) and any(name in env for name in _TRANSITIONS)):
            raise RegretlabError("This is no table P[s][a] of outcomes. For arrays, use load_mdp({'P': P, 'R': R}, H).")
        table = read_keyed(env)
        return table.mdp(_horizon(None, horizon), _start(start, None, "A table"))
    layers = _layers(env)
    holder, own = layers[0], _attribute(layers, _STARTS)
    horizon, P = _horizon(env, horizon), _attribute([holder], _TRANSITIONS, _is_model)
    start = _start(start, own, type(holder).__name__)
    R = _attribute(layers, _REWARDS, _is_model)
    if as_table := not isinstance(P, np.ndarray) if R is None else is_keyed(P) and not _is_stochastic(P):
        n_states = len(own) if isinstance(own, list | tuple | np.ndarray) and np.ndim(own) == 1 else None
        n_actions = getattr(getattr(holder, "action_space", None), "n", None)
        table = read_keyed(P, R, n_states, n_actions and int(n_actions))
        mdp = table.mdp(horizon, start)
        played = mdp if own is None or own is start else table.mdp(horizon, own)
    else:
        mdp = _from_arrays(layers, P, R, horizon, start)
        played = mdp if own is None or own is start else _from_arrays(layers, P, R, horizon, own)
    # Gymnasium's own classes step by reading the table.
    is_trusted = type(holder).__module__.startswith("gymnasium.envs.toy_text.")
    if is_playable(holder) and not (is_trusted and not {"step", "reset"} & vars(holder).keys()):
        check_table(holder, table if as_table else Keyed.of(mdp), played, knows_start=own is not None)
    return with_map(mdp, layers[-1])


def _is_model(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    return (is_array or isinstance(value, Mapping | list | tuple)) and len(value) > 0


def _is_stochastic(P: Any) -> bool:
    """Whether these are rows of probabilities, and so no outcomes."""
    try:
        return isinstance(P, list | tuple) and np.allclose(np.sum(P, axis=-1), 1) and np.shape(P)[-1] in np.shape(P)[:2]
    except (TypeError, ValueError):
        return False


def _attribute(layers: list[Any], names: tuple[str, ...], fits: Any = lambda value: value is not None) -> Any:
    """The first that one of the layers has itself, and does not merely pass on from beneath."""
    for layer in layers:
        for name in names:
            is_own = not isinstance(layer, gym.Wrapper) or inspect.getattr_static(layer, name, None) is not None
            if is_own and fits(value := getattr(layer, name, None)):
                return value
    return None


def _layers(env: Any) -> list[Any]:
    """The outermost layer that holds a model, and those beneath it."""
    if isinstance(env, str) or hasattr(env, "num_envs"):
        raise RegretlabError("from_gymnasium takes one environment, such as gym.make(id), or its table.")
    layers = [*layers_of(env)]
    if isinstance(getattr(layers[-1], "mdp", None), MDP):
        raise RegretlabError("This environment has its MDP already, as env.unwrapped.mdp.")
    holders = [j for j, layer in enumerate(layers) if _attribute([layer], _TRANSITIONS, _is_model) is not None]
    if not holders:
        raise RegretlabError(
            f"{type(layers[-1]).__name__} has no toy-text table P, nor arrays such as transition_matrix. "
            "If it is deterministic, use tabulate; if not, write its model with MDP.from_function."
        )
    if getattr(layers[-1], "fickle_passenger", False):
        raise RegretlabError("fickle_passenger=True changes the destination outside the table, so P would be wrong.")
    if strangers := [type(layer).__name__ for layer in layers[: holders[0]] if not _is_harmless(layer)]:
        instead = "env.unwrapped" if holders[0] == len(layers) - 1 else f"the {type(layers[holders[0]]).__name__}"
        raise RegretlabError(f"The table knows nothing of the wrapper {strangers[0]}. Pass {instead} to ignore it.")
    return layers[holders[0] :]


def _is_harmless(wrapper: Any) -> bool:
    """A tracker only watches too, but may have another model or horizon than the table's."""
    is_tracker = type(wrapper).__module__.startswith("regretlab.")
    return type(wrapper) is gym.wrappers.TimeLimit or (is_passive(wrapper) and not is_tracker)


def _horizon(env: Any, given: int | None) -> int:
    if given is not None:
        return check_count("horizon", given)
    layers = [*layers_of(env)]
    limits: list[Any] = [layer._max_episode_steps for layer in layers if isinstance(layer, gym.wrappers.TimeLimit)]
    limits = limits or [getattr(getattr(env, "spec", None), "max_episode_steps", None)]
    if limit := min(filter(None, limits), default=None):
        return limit
    if (own := _attribute(layers, ("horizon",), lambda value: isinstance(value, numbers.Integral))) is None:
        raise RegretlabError("There is no time limit, so the MDP needs a horizon: pass horizon=H.")
    return check_count("The environment's horizon", own)


def _start(given: Any, own: Any, what: str) -> Any:
    if given is None and own is None:
        raise RegretlabError(f"{what} does not say where episodes begin. Pass start=, a state or a distribution.")
    return own if given is None else given


def _from_arrays(layers: list[Any], P: Any, R: Any, horizon: int, start: Any) -> MDP:
    name = type(layers[0]).__name__
    if R is None:
        raise RegretlabError(f"{name} has an array of transitions, but no rewards named {' or '.join(_REWARDS)}.")
    arrays, options = {"P": P, "R": R}, dict[str, Any]()
    if (terminal := _attribute(layers, _TERMINALS, lambda v: _is_model(v) or isinstance(v, set))) is not None:
        arrays["terminal"] = terminal
    # Where the shapes leave a doubt, the usual reading is taken, and playing the environment tests it.
    if is_playable(layers[0]):
        options["terminal_pays"] = False if terminal is not None else None
        if len(shape := np.shape(P)) == 3 and shape[0] == shape[2]:
            options |= {"axes": "sas", "reward_on": {1: "departure", 2: "sa", 3: "sas"}.get(np.ndim(R))}
    try:
        mdp = load_mdp(arrays, horizon, start, **options)
    except RegretlabError as error:
        raise RegretlabError(f"{name}: {error} For another layout, use load_mdp({{'P': P, 'R': R}}, H).") from None
    if not mdp.stationary:
        raise RegretlabError(f"The arrays of {name} have a step axis. Use load_mdp({{'P': P, 'R': R}}).")
    return mdp
