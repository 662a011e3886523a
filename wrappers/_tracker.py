"""Exact regret for any agent in any loop."""

import operator
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from regretlab._base import RegretlabError, check_count
from regretlab._sim import KeepsLedger, Ledger, PolicyScorer, record_frame
from regretlab.envs import State, count_actions, model_of
from regretlab.mdp import MDP, check_any_policy, check_mdp, check_policy, played_gaps
from regretlab.wrappers._arguments import env_arguments
from regretlab.wrappers._checked import CheckedEnv
from regretlab.wrappers._labels import env_label
from regretlab.wrappers._truth import find_true_env, true_env

if TYPE_CHECKING:
    import pandas as pd


class RegretTracker(KeepsLedger, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Measures each episode's regret, in constant memory.

    The last step's info holds "gap_regret", the sum of `V*[h, s] - Q*[h, s, a]` along the trajectory. If one
    declared policy held for the whole episode, it also holds "policy_regret", the optimal value of the start state
    less that policy's. The two have the same expectation. An episode counts when it ends; one that a reset cuts short
    is only counted in `abandoned`.

    Around a regretlab environment, wrappers that change actions or rewards, or end episodes early, are refused
    beneath the tracker. Any other environment keeps its observations, and may end its episodes early; one that
    reaches the horizon is truncated. Each step is checked against the MDP, and a departure is refused.

    Args:
        env: a regretlab environment, or any with `Discrete` actions.
        mdp: the model of one that is not ours. By default its own table, or else that from `tabulate`.
        state: a function from `env` to its state's key or number in the MDP. The default is that of `tabulate`.
        horizon: H, if there is no `mdp`. By default, the environment's time limit.

    Attributes:
        abandoned: how many episodes were begun and not finished.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        mdp: MDP | None = None,
        state: State | None = None,
        *,
        horizon: int | None = None,
    ) -> None:
        given: dict[str, Any] = {"mdp": mdp, "state": state, "horizon": horizon}
        given = {name: value for name, value in given.items() if value is not None}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **given)
        env = _with_truth(env, mdp, state, horizon)
        self._base = true_env(env)
        gym.Wrapper.__init__(self, env)
        H, _, _ = self._shape = self._base.mdp.shape
        layer: Any = env
        while isinstance(layer, gym.Wrapper) and layer is not self._base:
            if isinstance(layer, gym.wrappers.TimeLimit) and layer._max_episode_steps < H:
                raise _interference(f"A TimeLimit of {layer._max_episode_steps} steps, short of the horizon {H},")
            if isinstance(layer, gym.ActionWrapper | gym.RewardWrapper):
                raise _interference(f"{type(layer).__name__}, which changes actions or rewards,")
            layer = layer.env
        self._scorer, self._ledger = PolicyScorer(self._base.mdp), Ledger()
        self._gaps = played_gaps(self._base.mdp)
        self._policy: np.ndarray | None = None
        self._h, self._s, self._s0 = H, 0, 0
        self._one_policy, self._gap, self._reward = True, 0.0, 0.0  # of the current episode
        self.abandoned = 0

    _checked = staticmethod(check_any_policy)

    @property
    def mdp(self) -> MDP:
        """The model on which regret is measured."""
        return self._base.mdp

    def declare(self, policy: ArrayLike | None) -> None:
        """State the policy being played, so that episodes have a policy regret.

        It holds until it is replaced, and may be declared before or after `reset`. An episode in the middle of which it
        changes has no policy regret. An action that it cannot play is refused.

        Args:
            policy: (H, S) actions or (H, S, A) probabilities, whose step axis may be left out. None clears it.
        """
        if policy is not None and isinstance(self._base, CheckedEnv):
            policy = self._base.with_end(policy)
        new, old = None if policy is None else self._checked(policy, self._shape), self._policy
        if 0 < self._h < self._shape[0] and (new is None or old is None or not np.array_equal(new, old)):
            self._one_policy = False
        self._policy = new
        if new is not None:
            self._scorer.hold(new)

    def to_frame(
        self, agent: str = "agent", env: str | None = None, seed: int = 0, *, measure: str | None = None
    ) -> "pd.DataFrame":
        """The regret so far, as a frame with the columns of `load_results`, for plots and reports.

        Args:
            agent: the label of the learner.
            env: the label of the environment. By default, the one that `run` gives.
            seed: the label of the run. It seeds nothing.
            measure: of the column "regret". By default "policy" if every episode had a declared policy, and else "gap".
        """
        label = env_label(self.env) if env is None else env
        about: dict[str, Any] = {"agent": agent, "env": label, "seed": seed, "arguments": env_arguments(self.env)}
        return record_frame(self._ledger.record(), [self._base.mdp], measure=measure, **about)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, and return what the environment does.

        Args:
            seed, options: handed to the environment.
        """
        result = self.env.reset(seed=seed, options=options)
        trace = self._base.true_trace
        if trace.h != 0:
            raise _interference("A wrapper that takes steps during reset")
        self.abandoned += 0 < self._h < self._shape[0]
        self._h, self._s, self._s0 = 0, trace.s, trace.s
        self._one_policy, self._gap, self._reward = True, 0.0, 0.0
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Play one action, and return what the environment does. The last step's info gains the episode's regret.

        Args:
            action: an integer from 0 to A - 1.
        """
        trace, h, s, policy = self._base.true_trace, self._h, self._s, self._policy
        if policy is not None and h < self._shape[0]:
            self._check_action(policy, h, s, action)
        finished = trace.finished
        result = self.env.step(action)
        a = trace.a
        if trace.h != h + 1 or result[1] != trace.r or a != action:
            raise _interference("A wrapper that changes actions or rewards, repeats steps or resets by itself")
        self._h, self._s = h + 1, trace.s
        self._gap += self._gaps.item(h, s, a)
        self._reward += trace.r
        if h + 1 == self._shape[0] or trace.finished != finished:
            self._h = self._shape[0]
            return (*result[:4], result[4] | self._finish_episode())
        if result[2] or result[3]:
            raise _interference(f"A wrapper that ended the episode after {h + 1} of {self._shape[0]} steps")
        return result

    def _check_action(self, policy: np.ndarray, h: int, s: int, action: Any) -> None:
        try:
            a = operator.index(action)
        except TypeError:
            return  # the environment says what is wrong with it
        if 0 <= a < self._shape[2] and not (policy.item(h, s) == a if policy.ndim == 2 else policy.item(h, s, a)):
            raise RegretlabError(
                f"Action {a} at step {h}, state {s} has probability zero under the declared policy. "
                "Declare the policy that is really played, or call declare(None)."
            )

    def _finish_episode(self) -> dict[str, float]:
        info = {"gap_regret": self._gap}
        if self._policy is not None and self._one_policy:
            info["policy_regret"] = self._scorer.regret(self._s0)
        self._ledger.add(info.get("policy_regret"), self._gap, self._reward)
        return info


class LoopTracker(RegretTracker):
    """The tracker of a loop that plays the declared policy itself, and so needs to see the books."""

    _checked = staticmethod(check_policy)  # as in the compiled loop, a plan needs its step axis

    @property
    def policy(self) -> np.ndarray | None:
        """The one declared: checked, and beyond the agent's reach."""
        return self._policy

    @property
    def scorer(self) -> PolicyScorer:
        """It holds that policy."""
        return self._scorer

    @property
    def ledger(self) -> Ledger:
        return self._ledger


def _with_truth(env: Any, mdp: MDP | None, state: State | None, horizon: int | None) -> gym.Env[Any, Any]:
    """The environment, with a layer that knows the truth."""
    if (base := find_true_env(env)) is None:
        count_actions(env)
        base = env = CheckedEnv(env, model_of(env, horizon, state) if mdp is None else check_mdp(mdp), state)
    elif state is not None or (mdp is not None and check_mdp(mdp).fingerprint != base.mdp.fingerprint):
        raise RegretlabError("This environment knows its own MDP and state, so RegretTracker takes no others.")
    if horizon is not None and check_count("horizon", horizon) != base.mdp.horizon:
        raise RegretlabError(f"horizon is {horizon}, but that of the MDP is {base.mdp.horizon}.")
    return env


def _interference(culprit: str) -> RegretlabError:
    return RegretlabError(
        f"{culprit} lies between the RegretTracker and the environment, which would make the regret wrong. "
        "Apply RegretTracker first, and that wrapper outside it."
    )
