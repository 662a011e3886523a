"""A vector environment whose copies are stepped, and measured, in one compiled call."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from regretlab._base import RegretlabError, check_choice, check_count, unknown
from regretlab._sim import DISABLED, GAP, NEXT_STEP, POLICY, SAME_STEP, Copies, Trace, record_frame
from regretlab.envs import FAMILIES, TabularEnv, is_unchanged
from regretlab.mdp import MDP, check_any_policy, legal_of
from regretlab.wrappers._arguments import env_arguments
from regretlab.wrappers._encodings import EmbeddedObservation, OneHotObservation
from regretlab.wrappers._labels import env_label
from regretlab.wrappers._tracker import RegretTracker

if TYPE_CHECKING:
    import pandas as pd

_MODES = {AutoresetMode.NEXT_STEP: NEXT_STEP, AutoresetMode.SAME_STEP: SAME_STEP, AutoresetMode.DISABLED: DISABLED}
_ENCODINGS = (OneHotObservation, EmbeddedObservation)
_IDLE = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker, RegretTracker)


def make_vec(
    env: str | MDP | gym.Env[Any, Any],
    num_envs: int,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **arguments: Any,
) -> "TabularVectorEnv":
    """Make a vector environment that steps all its copies, and measures their regret, in one compiled call.

    Args:
        env: an id, an MDP, or a regretlab environment, which may be inside `OneHotObservation` or
            `EmbeddedObservation`. It is only a pattern, and is never stepped.
        num_envs: how many copies.
        autoreset_mode: when a copy that has ended begins again. An `AutoresetMode`, or "next_step", "same_step" or
            "disabled".
        **arguments: for an id, those of `gym.make`; for an MDP, `observation` and `render_mode`.
    """
    if isinstance(env, str):
        name = env.removeprefix("regretlab:")
        env = gym.make(name if name in gym.registry else check_choice("environment", name, FAMILIES), **arguments)
    elif isinstance(env, MDP):
        for name in arguments.keys() - {"observation", "render_mode"}:
            raise unknown("argument for an MDP", name, ("observation", "render_mode"))
        env = TabularEnv(env, **arguments)
    elif arguments:
        raise RegretlabError(f"This environment is made already, so it cannot take {min(arguments)}.")
    return TabularVectorEnv(env, num_envs, autoreset_mode=autoreset_mode)


class TabularVectorEnv(gym.vector.VectorEnv[Any, Any, Any]):
    """Many copies of one MDP, each with its regret. `make_vec` makes one.

    Seed for seed, it gives what a `SyncVectorEnv` would whose copies each have a `RegretTracker`. When a copy's episode
    ends, the info holds its "gap_regret" and, if one declared policy held throughout, its "policy_regret". In the
    same-step mode they are in "final_info". A step that is refused moves no copy.

    Args:
        env: the regretlab environment to copy, which may be inside `OneHotObservation` or `EmbeddedObservation`.
        num_envs: how many copies.
        autoreset_mode: when a copy that has ended begins again. An `AutoresetMode`, or "next_step", "same_step" or
            "disabled".
    """

    def __init__(
        self, env: gym.Env[Any, Any], num_envs: int, *, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP
    ) -> None:
        self._base, self._shown, self._truncates = _take_apart(env)
        self._label, self.num_envs = env_label(env), check_count("num_envs", num_envs)
        self._arguments = env_arguments(env)
        names = {name: mode for mode in _MODES for name in (mode.name.lower(), mode.value)}
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = names[check_choice("autoreset_mode", autoreset_mode, names)]
        self._copies = Copies(self.mdp, self.num_envs, _MODES[autoreset_mode])
        self._masks = None if (legal := legal_of(self.mdp)) is None else legal.astype(np.int8)
        self.metadata = {**env.metadata, "autoreset_mode": autoreset_mode}
        self.render_mode = env.render_mode
        self.single_observation_space, self.single_action_space = copy.deepcopy(
            (env.observation_space, env.action_space)
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def mdp(self) -> MDP:
        """The model that all copies share."""
        return self._base.mdp

    @property
    def episodes(self) -> np.ndarray:
        """For each copy, how many episodes have ended."""
        return self._copies.x.episodes[:-1].copy()

    @property
    def abandoned(self) -> np.ndarray:
        """For each copy, how many episodes a reset cut short. They count for nothing else."""
        return self._copies.x.abandoned.copy()

    @property
    def gap_regret(self) -> np.ndarray:
        """For each copy, the gap regret summed over its finished episodes."""
        return self._copies.x.totals[:-1, GAP].copy()

    @property
    def policy_regret(self) -> np.ndarray:
        """For each copy, the policy regret summed over its finished episodes; or NaN if any of them had none."""
        return self._copies.x.totals[:-1, POLICY].copy()

    def declare(self, policy: ArrayLike | None, copies: ArrayLike | None = None) -> None:
        """State the policy being played, as `RegretTracker.declare` does.

        Args:
            policy: (H, S) actions or (H, S, A) probabilities, whose step axis may be left out. None clears it.
            copies: those that play it, as an index, a list of them or a mask. By default, all.
        """
        chosen = np.full(self.num_envs, copies is None)
        if copies is not None and np.size(copies):
            try:
                chosen[np.asarray(copies)] = True
            except IndexError as error:
                raise RegretlabError(f"copies must pick among the {self.num_envs} copies: {error}.") from None
        self._copies.declare(None if policy is None else check_any_policy(policy, self.mdp.shape), chosen)

    def to_frame(
        self,
        agent: str = "agent",
        env: str | None = None,
        seed: int = 0,
        *,
        measure: str | None = None,
        per_copy: bool = False,
    ) -> "pd.DataFrame":
        """The regret so far, as a frame with the columns of `load_results`, for plots and reports.

        Args:
            agent: the label of the learner.
            env: the label of the environment. By default, the one that `run` gives.
            seed: the label of the run. It seeds nothing.
            measure: of the column "regret". By default "policy" if every episode had a declared policy, and else "gap".
            per_copy: False gives one run, with all copies' episodes in the order in which they ended, as suits one
                learner that sees them all. True makes copy i a run of its own, with the seed `seed + i`.
        """
        records = [self._copies.record(row) for row in (range(self.num_envs) if per_copy else [-1])]
        episodes, rows = zip(*records, strict=True)
        record, label = (np.concatenate(episodes), np.concatenate(rows)), self._label if env is None else env
        frame = record_frame(
            record, [self.mdp], agent=agent, env=label, seed=seed, measure=measure, arguments=self._arguments
        )
        frame["seed"] += np.repeat(np.arange(len(records)), [*map(len, episodes)])
        return frame

    def action_masks(self) -> np.ndarray:
        """The legal actions where each copy stands, as (num_envs, A) booleans."""
        x = self._started()
        return self.mdp.legal[np.minimum(x.h, self.mdp.horizon - 1), x.s]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode in every copy, and return the observations and an info.

        Args:
            seed: one, which gives copy i the seed `seed + i`; or a list with one for each copy.
            options: `{"reset_mask": booleans}` resets only some copies.
        """
        n, x, options = self.num_envs, self._copies.x, dict(options or {})
        chosen = np.array(options.pop("reset_mask", np.ones(n, bool)))
        if options:
            raise RegretlabError(f"reset takes no option but reset_mask, and was given {options!r}.")
        if chosen.shape != (n,) or chosen.dtype != bool:
            raise RegretlabError(f"reset_mask must be {n} booleans, not {chosen.dtype} of shape {chosen.shape}.")
        if not chosen.all():
            self._started()
        seeds = [] if seed is None else _seeds(seed, n)
        if seeds and not np.iterable(seed):
            super().reset(seed=seeds[0])
        seeded = (i for i, each in enumerate(seeds) if chosen[i] and each is not None)
        self._copies.reset(chosen, ((i, seeding.np_random(seeds[i])[0]) for i in seeded))
        return self._observe(x.h, x.s), self._mask_info(x.h, x.s, chosen)

    def step(self, actions: ArrayLike) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each copy.

        Args:
            actions: `num_envs` integers.

        Returns:
            Gymnasium's `(observations, rewards, terminated, truncated, info)`, with an entry for each copy.
        """
        actions, x = np.asarray(actions), self._copies.x
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise RegretlabError(
                f"actions must be {self.num_envs} integers, not {actions.dtype} of shape {actions.shape}."
            )
        any_ended = self._copies.step(actions)
        ended, info = x.ended.astype(bool), self._mask_info(x.h, x.s)
        if any_ended:
            info |= self._endings(ended)
        return self._observe(x.h, x.s), x.r.copy(), ended, ended & self._truncates, info

    def render(self) -> tuple[Any, ...]:
        """For each copy, its state as text or as a picture."""
        x, frames = self._copies.x, []
        for place in zip(x.h.tolist(), x.s.tolist(), x.played.tolist(), x.r.tolist(), strict=True):
            self._base.true_trace = Trace(*place)
            frames.append(self._base.render())
        return tuple(frames)

    def _started(self) -> Any:
        if self._copies.x.s[0] < 0:
            raise gym.error.ResetNeeded("The copies have not been reset yet. Call reset first, for all of them.")
        return self._copies.x

    def _observe(self, h: np.ndarray, s: np.ndarray) -> Any:
        return _as_batch(self.single_observation_space, self._shown.observation_at(h, s.copy()))

    def _mask_info(self, h: Any, s: np.ndarray, among: np.ndarray | None = None) -> dict[str, Any]:
        if self._masks is None:
            return {}
        masks = self._masks[np.minimum(h, len(self._masks) - 1), s]
        if among is None:
            return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, bool)}
        return {"action_mask": masks * among[:, None], "_action_mask": among.copy()}

    def _endings(self, ended: np.ndarray) -> dict[str, Any]:
        x, H = self._copies.x, self.mdp.horizon
        info: dict[str, Any] = {"gap_regret": np.where(ended, x.last[:, GAP], 0.0), "_gap_regret": ended.copy()}
        if (scored := ended & ~np.isnan(x.last[:, POLICY])).any():
            info |= {"policy_regret": np.where(scored, x.last[:, POLICY], 0.0), "_policy_regret": scored}
        if x.mode != SAME_STEP:
            return info
        states, final = x.final[ended], np.full(self.num_envs, None)
        batch = self._shown.observation_at(np.full(len(states), H), states)
        if not isinstance(batch, np.ndarray):
            batch = [self._shown.observation_at(H, s) for s in states.tolist()]
        elif batch.ndim == 1 and not isinstance(self.single_observation_space, gym.spaces.Box):
            batch = batch.tolist()
        final[ended] = np.fromiter(batch, object, len(states))
        info |= self._mask_info(H, x.final, ended)
        return {"final_obs": final, "_final_obs": ended.copy(), "final_info": info, "_final_info": ended.copy()}


def _take_apart(env: Any) -> tuple[TabularEnv, Any, bool]:
    """A copy of the innermost layer; the layer that makes the observations; and whether a time limit is H."""
    base: Any = getattr(env, "unwrapped", None)
    if not isinstance(base, TabularEnv):
        raise RegretlabError(
            f"make_vec needs an MDP, or one of regretlab's own ids or environments, not {type(base or env).__name__}. "
            "Convert another environment with from_gymnasium or tabulate."
        )
    if not is_unchanged(base):
        raise RegretlabError(f"The code of {type(base).__name__} would be skipped. Pass its mdp, or use gym.make_vec.")
    base, encodings, truncates = copy.copy(base), [], False
    while isinstance(env, gym.Wrapper):
        if type(env) in _ENCODINGS:
            encodings.append(env)
        elif type(env) is gym.wrappers.TimeLimit and env._max_episode_steps >= base.mdp.horizon:
            truncates |= env._max_episode_steps == base.mdp.horizon
        elif type(env) not in _IDLE:
            raise RegretlabError(
                f"The wrapper {type(env).__name__} would be skipped. Put its counterpart from "
                "gymnasium.wrappers.vector around the result, or use gym.make_vec."
            )
        env = env.env
    return base, (*encodings, base)[0], truncates


def _seeds(seed: Any, n: int) -> list[int | None]:
    if not np.iterable(seed):
        return [*range(first := check_count("seed", seed, 0), first + n)]
    if len(seeds := [None if each is None else check_count("A seed", each, 0) for each in seed]) != n:
        raise RegretlabError(f"There are {len(seeds)} seeds for {n} copies.")
    return seeds


def _as_batch(space: gym.Space[Any], batch: Any) -> Any:
    """With the types that Gymnasium gives a batch."""
    if isinstance(batch, dict):
        return {key: _as_batch(space[key], part) for key, part in batch.items()}  # type: ignore[index]
    if isinstance(batch, tuple):
        return tuple(map(_as_batch, space, batch))  # type: ignore[call-overload]
    return tuple(batch.tolist()) if batch.dtype.kind == "U" else np.ascontiguousarray(batch, space.dtype)
