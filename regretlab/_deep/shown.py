"""What a model would observe at every (h, s), through all the layers between it and the true environment."""

import contextlib
import copy
import itertools
import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from regretlab._base import MAX_ENTRIES, RegretlabError, about, own_randomness
from regretlab.envs import layers
from regretlab.mdp import MDP
from regretlab.wrappers import Encoding, true_env

_TRIAL_STEPS = 50


class Shown(NamedTuple):
    """A batch of observations, which is an array or a dict or tuple of batches, in the order of h * S + s."""

    batch: Any
    steps: int  # H, or 1 if the step makes no difference
    S: int

    def at(self, h: int, s: int) -> Any:
        return rows_of(self.batch, h % self.steps * self.S + s)

    def find(self, observation: Any) -> tuple[int, int] | None:
        return next((place for place in np.ndindex(self.steps, self.S) if is_same(self.at(*place), observation)), None)

    def spread(self, answers: np.ndarray, H: int) -> np.ndarray:
        """From a row for each observation to (H, S, ...)."""
        return np.broadcast_to(answers.reshape(self.steps, self.S, *answers.shape[1:]), (H, self.S, *answers.shape[1:]))


def each_part(function: Any, *observations: Any) -> Any:
    """Apply a function to the corresponding arrays of nested observations."""
    if isinstance(first := observations[0], dict):
        return {name: each_part(function, *(each[name] for each in observations)) for name in first}
    if isinstance(first, tuple):
        return tuple(each_part(function, *parts) for parts in zip(*observations, strict=True))
    return function(*observations)


def parts_in(observation: Any) -> list[Any]:
    parts: list[Any] = []
    each_part(parts.append, observation)
    return parts


def rows_of(batch: Any, index: Any) -> Any:
    return each_part(lambda part: part[index], batch)


def is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return isinstance(other, dict) and one.keys() == other.keys() and all(is_same(one[k], other[k]) for k in one)
    if isinstance(one, tuple):
        return isinstance(other, tuple) and len(one) == len(other) and all(map(is_same, one, other))
    return np.array_equal(one, other)


def is_vector(env: Any) -> bool:
    return hasattr(env, "env_method")


def vector_mdps(vec: Any) -> list[MDP]:
    """The MDP of each copy in an SB3 VecEnv."""
    if not vec.has_attr("true_trace"):
        raise RegretlabError(
            "The model's environment is not a regretlab environment, so its true model is unknown. "
            "Wrap each copy in rl.RegretTracker, which finds the model and checks every step against it."
        )
    mdps = vec.get_attr("mdp")
    if len({mdp.shape for mdp in mdps}) > 1:
        raise RegretlabError("The copies of the environment differ in size.")
    return mdps


def shown_by(env: Any, copy_number: int = 0, *, normalised: bool = True) -> Shown:
    """For a Gymnasium env, or one copy in an SB3 VecEnv. Nothing in the environment changes."""
    if not is_vector(env):
        return _of_one(env)
    if hasattr(env, "venv"):
        shown = shown_by(env.venv, copy_number, normalised=normalised)
        if "transpose_observations" in dir(type(env)):
            return shown._replace(batch=env.transpose_observations(shown.batch))
        if _shapes(env.observation_space) != _shapes(env.venv.observation_space):
            raise _not_of_the_state(env)
        is_normalising = normalised and "normalize_obs" in dir(type(env))
        return shown._replace(batch=env.normalize_obs(shown.batch)) if is_normalising else shown
    if hasattr(env, "envs"):
        return _of_one(env.envs[copy_number])
    mdp, kind = (env.get_attr(name, indices=copy_number)[0] for name in ("mdp", "observation_kind"))
    is_encoded = any(env.env_is_wrapped(Encoding))
    if not is_encoded and env.has_attr("why_unshown") and (why := env.get_attr("why_unshown", indices=copy_number)[0]):
        raise RegretlabError(why)
    h, s = _places(mdp, kind == "original" and not is_encoded, env.observation_space)
    return Shown(env.env_method("observation_at", h, s, indices=copy_number)[0], h[-1] + 1, mdp.n_states)


def check_workers(vec: Any) -> None:
    """Refuse observation wrappers in other processes, unless the outermost is ours, which ignores the others."""
    while hasattr(vec, "venv"):
        vec = vec.venv
    if not hasattr(vec, "envs") and any(vec.env_is_wrapped(gym.ObservationWrapper)):
        own = shown_by(vec).batch
        seen = (vec.env_method("observation", rows_of(own, j), indices=0)[0] for j in (0, -1))
        if not (all(vec.env_is_wrapped(Encoding)) and np.array_equal(*seen)):
            raise RegretlabError("The workers' observation wrappers cannot be seen from here. Pass one copy as env.")


def _of_one(env: Any) -> Shown:
    base = true_env(env)
    outer = list(itertools.takewhile(lambda layer: not hasattr(type(layer), "observation_at"), layers(env)))
    source = outer[-1].env if outer else env
    is_original = not isinstance(source, Encoding) and base.observation_kind == "original"
    is_stepless = getattr(type(source), "is_stepless", is_original)
    h, s = _places(base.mdp, is_stepless, env.observation_space)
    shown = Shown(source.observation_at(h, s), h[-1] + 1, base.mdp.n_states)
    for layer in outer:
        if not isinstance(layer, gym.ObservationWrapper) and layer.observation_space != layer.env.observation_space:
            raise _not_of_the_state(layer)
    if changers := [layer for layer in outer if isinstance(layer, gym.ObservationWrapper)]:
        with own_randomness(0), about("The observation wrappers cannot be followed"):
            shown = _through(changers, shown)
            if base is not env.unwrapped:  # its wrappers may look past the observation, as MiniGrid's do
                _try_out(env, shown)
    return shown


def _through(wrappers: list[Any], shown: Shown) -> Shown:
    """Through copies of them, since one may keep statistics or draw noise."""
    each = [rows_of(shown.batch, j) for j in range(shown.steps * shown.S)]
    for wrapper in reversed(wrappers):
        each = list(map(copy.deepcopy(wrapper, {id(wrapper.env): wrapper.env}).observation, each))
    return shown._replace(batch=each_part(lambda *parts: np.array(parts), *each))


def _try_out(env: Any, shown: Shown) -> None:
    """Play a copy, which leaves out the open file of a Monitor."""
    env = copy.deepcopy(env, {id(vars(layer).get("results_writer")): None for layer in layers(env)})
    base, rng, has_ended = true_env(env), np.random.default_rng(0), True
    last_seed = max(env.np_random_seed, 0)
    for _ in range(_TRIAL_STEPS):
        if has_ended:
            observation, has_ended = _restarted(env, last_seed), False
        else:
            observation, _, terminated, truncated, _ = env.step(int(rng.integers(base.mdp.n_actions)))
            has_ended = terminated or truncated
        if not has_ended and not is_same(shown.at(base.true_trace.h, base.true_trace.s), observation):
            raise RegretlabError(
                "one outside the RegretTracker makes observations that do not follow from those it is handed. "
                "Apply it first, and tabulate and track the wrapped environment."
            )


def _restarted(env: Any, last_seed: int) -> Any:
    """Where the seed sets the layout, the tracker takes only those that were tabulated."""
    for seed in (None, last_seed):
        with contextlib.suppress(RegretlabError):
            return env.reset(seed=seed)[0]
    return env.reset(seed=0)[0]


def _places(mdp: MDP, is_stepless: bool, space: gym.Space[Any]) -> np.ndarray:
    shape = 1 if is_stepless else mdp.horizon, mdp.n_states
    if math.prod(shape) * sum(map(math.prod, _shapes(space))) > MAX_ENTRIES:
        raise RegretlabError(f"All observations together would pass the limit of {MAX_ENTRIES:,} entries.")
    return np.indices(shape).reshape(2, -1)


def _shapes(space: gym.Space[Any]) -> list[tuple[int, ...]]:
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        parts = space.values() if isinstance(space, gym.spaces.Dict) else space
        return [shape for part in parts for shape in _shapes(part)]
    return [space.shape or ()]


def _not_of_the_state(layer: Any) -> RegretlabError:
    return RegretlabError(f"{type(layer).__name__} makes observations that do not depend on (h, s) alone.")
