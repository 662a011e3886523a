"""The one Gymnasium environment behind every id."""

import copy
import dataclasses
import functools
import operator
import os
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from regretlab._base import RegretlabError, check_choice
from regretlab._native import bind, reseed
from regretlab._sim import OBSERVATIONS, Trace, draw_start, draw_step, sampler
from regretlab.envs._families import build_mdp
from regretlab.envs._scenes import scene_of
from regretlab.mdp import MDP, check_mdp, legal_of, observations_of


class TabularEnv(gym.Env[Any, Any]):
    """An MDP as a Gymnasium environment. An episode lasts exactly H steps and then terminates.

    If the MDP has an illegal action, `reset` and `step` give `info["action_mask"]`: an int8 array that is 1 for each
    legal action of the new state, by the last step's mask once the episode is over. Otherwise `info` is empty.

    A new `np_random` takes effect at the next `reset` or `step`, so copies can be given their own futures.
    It only seeds the environment's own generator: changing its state in place has no effect.

    Args:
        mdp: the model. `env.mdp`, `env.P`, `env.mu` and `env.p0` expose it, read-only.
        observation: what it shows of the step h and the state s. "pair" is (h, s), in `MultiDiscrete([H + 1, S])`;
            "flat" is `h * S + s`; "state" is s alone, which hides the step that the best action may depend on;
            "original" is `mdp.observations`, which hide it too.
        render_mode: "ansi" for text, "rgb_array" for a picture.

    Attributes:
        true_trace: the real step `h` and state `s`, and the action `a` and reward `r` that led there, whatever
            wrappers show. Trackers and callbacks read it; do not change it.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}
    _masked = False  # for a pickle of release 0.1

    def __init__(self, mdp: MDP, observation: str = "pair", render_mode: str | None = None) -> None:
        self._mdp = check_mdp(mdp)
        self._H, self._S, self._A = mdp.shape
        self._masked = legal_of(mdp) is not None
        self._observation = check_choice("observation", observation, OBSERVATIONS)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode, self._scene = render_mode, scene_of(mdp)
        self.action_space = gym.spaces.Discrete(self._A)
        self.observation_space = _observation_space(mdp, observation)
        self._spec: EnvSpec | None = None
        self._world = sampler(mdp, np.random.default_rng())
        self._seeded_by: np.random.Generator | None = None
        self.true_trace = Trace(self._H)

    # Loaded on first use, since the compiled loop needs neither.
    @functools.cached_property
    def _draw_start(self) -> Any:
        return bind(draw_start, self._world).call

    @functools.cached_property
    def _draw_step(self) -> Any:
        return bind(draw_step, self._world, int, int, int).call

    @functools.cached_property
    def _masks(self) -> np.ndarray:
        return self._mdp.legal.view(np.int8)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith(("_draw", "_masks"))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "true_trace" not in state:  # pickled by release 0.1
            h, s, a, r, trail, ended = map(vars(self).pop, ("_h", "_s", "_a", "_r", "_trail", "_ended"))
            self.true_trace = Trace(h, s, a, r, trail, int(ended is not None), ended or [])
        self.true_trace = copy.copy(self.true_trace)  # a shallow copy, too, has a position of its own

    @property
    def spec(self) -> EnvSpec | None:
        """How `gym.make` made it, with a plain copy of the arguments; or None."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # gym.make keeps the caller's own arguments, which may change later and need not be JSON.
        self._spec = spec and dataclasses.replace(spec, kwargs={k: _plain(v) for k, v in spec.kwargs.items()})

    @property
    def mdp(self) -> MDP:
        """The true model."""
        return self._mdp

    @property
    def P(self) -> np.ndarray:
        """The true (H, S, A, S) transition probabilities, read-only."""
        return self._mdp.P

    @property
    def mu(self) -> np.ndarray:
        """The true (H, S, A) mean rewards, read-only."""
        return self._mdp.mu

    @property
    def p0(self) -> np.ndarray:
        """The true (S,) start distribution, read-only."""
        return self._mdp.p0

    @property
    def observation_kind(self) -> str:
        """The `observation` that it was made with."""
        return self._observation

    def observation_at(self, h: Any, s: Any) -> Any:
        """What it shows at a step and state. Nothing is played.

        Args:
            h, s: the step and the state. Two arrays of one length give a batch.
        """
        shown = self._observe(h, s)
        return shown.T if self._observation == "pair" else shown

    def action_masks(self) -> np.ndarray:
        """The current state's legal actions, as booleans. sb3-contrib's MaskablePPO calls this."""
        trace = self.true_trace
        if trace.s < 0:
            raise gym.error.ResetNeeded("action_masks was called before the first reset. Call reset first.")
        return self._mdp.legal[min(trace.h, self._H - 1), trace.s].copy()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, and return its first observation and an info.

        Args:
            seed: fixes the draws of this episode and of those after it. It never changes the MDP.
            options: there are none, so any is refused.
        """
        if options:
            raise RegretlabError(f"reset takes no options, but was given {options!r}.")
        super().reset(seed=seed)
        if self.np_random is not self._seeded_by:
            self._follow_np_random()
        trace = self.true_trace
        trace.h, trace.s, trace.trail = 0, self._draw_start(self._world.address), []
        return self._observe(0, trace.s), self._info(0, trace.s) if self._masked else {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one action. Step H terminates the episode, and none truncates it.

        Args:
            action: an integer from 0 to A - 1. An illegal one acts as its state's first legal action.

        Returns:
            Gymnasium's `(observation, reward, terminated, truncated, info)`.
        """
        trace = self.true_trace
        h = trace.h
        if h >= self._H:
            why = "before the first reset" if trace.s < 0 else f"after the episode ended (its horizon is {h})"
            raise gym.error.ResetNeeded(f"step was called {why}. Call reset first.")
        try:
            a = operator.index(action)
        except TypeError:
            a = -1
        if not 0 <= a < self._A:
            raise RegretlabError(
                f"The action at step {h}, state {trace.s} is {action!r}; actions are integers from 0 to {self._A - 1}."
            )
        if self._np_random is not self._seeded_by:
            self._follow_np_random()
        r, s = self._draw_step(self._world.address, h, trace.s, a)
        trace.trail.append((trace.s, a, r))
        h += 1
        if h == self._H:
            trace.finished, trace.ended = trace.finished + 1, trace.trail
        trace.h, trace.s, trace.a, trace.r = h, s, a, r
        return self._observe(h, s), r, h == self._H, False, self._info(h, s) if self._masked else {}

    def _info(self, h: int, s: int) -> dict[str, Any]:
        return {"action_mask": self._masks[min(h, self._H - 1), s].copy()}

    def _follow_np_random(self) -> None:
        """Draws come from a compiled generator, which each new `np_random` seeds when it is first needed."""
        self._seeded_by = self.np_random
        reseed(self._world.rng, self.np_random)

    def render(self) -> Any:
        """The current state, as text or as an RGB array according to `render_mode`. None if there is no mode."""
        if self.render_mode is None:
            return None
        from regretlab.envs import _render

        trace = self.true_trace
        h, s = (trace.h, trace.s) if trace.s >= 0 else (0, int(self.p0.argmax()))
        draw = _render.as_text if self.render_mode == "ansi" else _render.as_picture
        return draw(self._mdp, self._scene, h, s, (trace.a, trace.r) if h else None)

    def _observe(self, h: Any, s: Any) -> Any:
        if self._observation == "pair":
            return np.array((h, s), np.int64)
        if self._observation == "original":
            return cast(Any, observations_of(self._mdp)).at(s)
        return h * self._S + s if self._observation == "flat" else s


class FamilyEnv(TabularEnv):
    """The entry point of every registered id: it builds a family's MDP from the arguments."""

    def __init__(
        self, family: str, observation: str = "pair", render_mode: str | None = None, **arguments: Any
    ) -> None:
        super().__init__(build_mdp(family, arguments), observation, render_mode)


def is_unchanged(base: Any) -> bool:
    """Whether it plays by our own `step` and `reset`, so that compiled code may stand in for them."""
    return type(base) in (TabularEnv, FamilyEnv) and not {"step", "reset"} & vars(base).keys()


def _observation_space(mdp: MDP, observation: str) -> gym.Space[Any]:
    H, S, _ = mdp.shape
    if observation == "pair":
        return gym.spaces.MultiDiscrete([H + 1, S])
    if observation != "original":
        return gym.spaces.Discrete(S * (H + 1 if observation == "flat" else 1))
    if (space := mdp.observation_space) is None:
        raise RegretlabError("observation='original' needs an MDP that has observations, such as one from tabulate.")
    return space


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
