"""The finite-horizon MDP."""

import functools
import hashlib
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from gymnasium import Space
from numpy.typing import ArrayLike

from regretlab._base import (
    ROW_TOLERANCE,
    RegretlabError,
    check_choice,
    check_count,
    check_real,
    check_size,
    frozen,
    real_array,
    require,
    unknown,
)
from regretlab.mdp._building import from_columns, from_dense
from regretlab.mdp._function import MAX_STATES, Actions, OutcomesOf, explored
from regretlab.mdp._legal import as_played, combined, stated
from regretlab.mdp._observations import Observations, checked_observations
from regretlab.mdp._outcomes import Outcomes, normalised, place

REWARD_KINDS = ("deterministic", "bernoulli", "two-point", "gaussian")
# Rewards are squared and summed, as they are and as multiples of reward_range's width. Up to here that stays finite.
LARGEST_REWARD = 1e100
_NARROWEST_RANGE = 1e-290  # a fraction of less would lose digits to underflow
MODEL_DIGITS = 32  # of a fingerprint: regrets can be compared where these agree
_Model = TypeVar("_Model", bound="MDP")
_HASHED_AT_ONCE = 2**14
_fingerprints: "weakref.WeakKeyDictionary[MDP, str]" = weakref.WeakKeyDictionary()  # a large MDP is slow to hash


class MDP:
    """A tabular MDP with H steps, S states and A actions. It is immutable.

    Args:
        P: transition probabilities, (S, A, S) with a `horizon`, or (H, S, A, S). The last axis is the next state.
        mu: mean rewards, (S, A) or (H, S, A). For rewards that depend on the next state, and for
            sparse MDPs, see `MDP.from_outcomes`.
        horizon: H, the number of steps in an episode, unless the arrays give it.
        p0: the start distribution (S,), or one state's index or name. State 0 by default.
        rewards: how a reward is drawn around its mean. "deterministic" pays the mean; "bernoulli" pays
            one end of `reward_range`; "two-point" pays mean +- `spread`; "gaussian" has standard
            deviation `spread`.
        spread: the size of the noise in "two-point" and "gaussian" rewards: a number, or an array shaped like mu.
        reward_range: the bounds that agents are told. They hold every reward, or for Gaussian rewards
            every mean. They are never inferred from the means, which would leak the answer.
        state_names, action_names: labels for files, summaries and figures.
        legal: which actions each state has, as booleans (S, A) or (H, S, A). A mean reward of -inf marks
            an illegal action too. What P and mu hold for one is ignored: if it is played all the same,
            it acts as its state's first legal action.
        source: a line that says where the MDP came from. It labels its runs.
        observations: what each state looks like: an array with a first axis of S, or a dict of such
            arrays, of numbers or strings. An environment made with `observation="original"` shows them.
        observation_space: their Gymnasium space. By default, one that just holds them.
    """

    _legal: np.ndarray | None = None  # (1 or H, S, A), unless every action is legal
    _source: str | None = None
    _observations: Observations | None = None
    _is_partial = False

    def __init__(
        self,
        P: ArrayLike,
        mu: ArrayLike,
        horizon: int | None = None,
        p0: ArrayLike | None = None,
        *,
        rewards: str = "deterministic",
        spread: ArrayLike | None = None,
        reward_range: tuple[float, float] = (0.0, 1.0),
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        legal: ArrayLike | None = None,
        source: str | None = None,
        observations: ArrayLike | Mapping[str, ArrayLike] | None = None,
        observation_space: Space[Any] | str | None = None,
    ) -> None:
        P, mu = real_array("P", P), real_array("mu", mu)
        if P.ndim not in (3, 4) or P.shape[-1] != P.shape[-3] or P.size == 0:
            raise RegretlabError(f"P must have shape (S, A, S) or (H, S, A, S), not {P.shape}.")
        if horizon is None and P.ndim == 3 and (mu.ndim != 3 or mu.shape == P.shape):
            raise RegretlabError("P has no step axis, so the MDP needs a horizon: pass horizon=H.")
        if P.ndim == 3 and mu.shape == P.shape and (mu.shape[:2] != mu.shape[1:] or horizon == len(mu) > 1):
            raise RegretlabError(
                f"mu has P's shape {mu.shape}. For rewards that depend on the next state use MDP.from_outcomes; "
                "for rewards that depend on the step, give P a step axis too."
            )
        horizon = check_count("horizon", len(P if P.ndim == 4 else mu) if horizon is None else horizon)
        if P.ndim == 4 and len(P) != horizon:
            raise RegretlabError(f"horizon is {horizon}, but P has {len(P)} steps.")
        P = P[None] if P.ndim == 3 else P[:1] if P.strides[0] == 0 else P
        _, S, A, _ = P.shape
        check_size(horizon, S, A, P.size)
        mask = combined(stated(legal, mu), (horizon, S, A))
        self._set(from_dense(P, mask), mask, mu, horizon, p0, rewards, spread, reward_range, state_names, action_names)
        self._set_origin(source, observations, observation_space)

    @classmethod
    def from_outcomes(
        cls,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        probability: ArrayLike,
        reward: ArrayLike | None = None,
        *,
        horizon: int,
        step: ArrayLike | None = None,
        mu: ArrayLike | None = None,
        p0: ArrayLike | None = None,
        rewards: str = "deterministic",
        spread: ArrayLike | None = None,
        reward_range: tuple[float, float] = (0.0, 1.0),
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        legal: ArrayLike | None = None,
        source: str | None = None,
        observations: ArrayLike | Mapping[str, ArrayLike] | None = None,
        observation_space: Space[Any] | str | None = None,
    ) -> Self:
        """Build an MDP from its non-zero transitions, without any dense table.

        The columns broadcast against each other, and each entry is one outcome. Repeated ones are added up. An action
        is illegal in a state where it has no outcomes, or can pay -inf.

        Args:
            state, action: where each outcome comes from, as numbers from 0.
            next_state: where it leads.
            probability: its chance. Those of one state and action sum to 1.
            reward: its mean reward. Give this or `mu`.
            horizon: H, the number of steps in an episode.
            step: the step at which it holds, from 0. Without this, all hold at every step.
            mu: mean rewards that do not depend on the outcome, (S, A) or (H, S, A).
            p0: the start distribution (S,), or one state's index or name. State 0 by default.
            rewards, spread: how a reward is drawn around its mean, as for `MDP`.
            reward_range: the bounds on rewards that agents are told.
            state_names, action_names: labels for files, summaries and figures.
            legal: which actions each state has, as booleans (S, A) or (H, S, A). Each of them needs outcomes.
            source: a line that says where the MDP came from. It labels its runs.
            observations, observation_space: what each state looks like, as for `MDP`.
        """
        horizon = check_count("horizon", horizon)
        if (reward is None) == (mu is None):
            raise RegretlabError("Give either reward (one per outcome) or mu (one per state and action).")
        columns = {"step": step, "state": state, "action": action, "next_state": next_state}
        mu = None if mu is None else real_array("mu", mu)
        columns |= {"probability": probability, "reward": reward}
        outcomes, mask = from_columns(columns, horizon, stated(legal, mu))
        mdp = cls.__new__(cls)
        mdp._set(outcomes, mask, mu, horizon, p0, rewards, spread, reward_range, state_names, action_names)
        mdp._set_origin(source, observations, observation_space)
        return mdp

    @classmethod
    def from_function(
        cls,
        start: Any,
        actions: Actions,
        outcomes: OutcomesOf,
        horizon: int,
        *,
        reward_range: tuple[float, float] | None = None,
        source: str | None = None,
        max_states: int = MAX_STATES,
    ) -> Self:
        """Build an MDP from code, over the states that can be reached within the horizon.

        States and actions are any hashable values. They are numbered in sorted order, and become `state_names` and
        `action_names`. A state with no actions, or with no outcomes, ends the episode: it absorbs and pays 0.

        Args:
            start: a state, or a dict from states to probabilities.
            actions: a function from a state to its actions; the others are illegal there. If all states have the
                same ones, their list, which keeps its order, or their count.
            outcomes: a function from a state and an action to all its `(probability, next state, reward)`. A fourth
                entry that is true ends the episode. With no outcomes, the action is illegal.
            horizon: H, the number of steps in an episode.
            reward_range: the bounds that agents are told. By default the smallest that hold 0, 1 and every reward.
            source: a line that says where the MDP came from. It labels its runs.
            max_states: the limit on states, 100,000 by default.
        """
        table, is_whole = explored(start, actions, outcomes, horizon, max_states)
        if reward_range is None:
            reward_range = covering_range(table["reward"])
        mdp = cls.from_outcomes(**table, reward_range=reward_range, source=source)
        return mdp if is_whole else as_partial(mdp)

    def _set(
        self,
        outcomes: Outcomes,
        legal: np.ndarray | None,
        mu: ArrayLike | None,
        horizon: int,
        p0: ArrayLike | None,
        rewards: str,
        spread: ArrayLike | None,
        reward_range: Any,
        state_names: Sequence[str] | None,
        action_names: Sequence[str] | None,
    ) -> None:
        self._outcomes, self._horizon = outcomes, horizon
        if legal is not None:
            self._legal = legal
        self._state_names = _names("state_names", state_names, self.n_states)
        self._action_names = _names("action_names", action_names, self.n_actions)
        self._p0 = _start_distribution(p0, self.n_states, self._state_names)
        self._rewards = check_choice("kind of rewards", rewards, REWARD_KINDS)
        if (spread is None) == (rewards in ("two-point", "gaussian")):
            raise RegretlabError(f"rewards={rewards!r} {'needs a' if spread is None else 'takes no'} spread.")
        self._spread = self._per_pair("spread", 0.0 if spread is None else spread, scalar=True)
        if (self._spread < 0).any():
            raise RegretlabError(f"spread must not be negative, but it holds {self._spread.min()}.")
        paid = outcomes.reward
        self._mu = self._per_pair("mu", mu) if paid is None else frozen(outcomes.average(paid))
        self._range = check_reward_range(reward_range)
        self._check_range()

    def _set_origin(self, source: str | None, observations: Any, space: Any) -> None:
        if source is not None:
            if not isinstance(source, str):
                raise RegretlabError(f"source must be text, not {source!r}.")
            self._source = str(source)
        if observations is not None:
            self._observations = checked_observations(observations, space, self.n_states)
        elif space is not None:
            raise RegretlabError("observation_space needs observations.")

    def _per_pair(self, name: str, value: Any, scalar: bool = False) -> np.ndarray:
        """A frozen (1 or H, S, A) copy."""
        array, pair = real_array(name, value), (self.n_states, self.n_actions)
        if array.shape not in (pair, (self.horizon, *pair)) and not (scalar and array.ndim == 0):
            raise RegretlabError(f"{name} must have shape {pair} or {(self.horizon, *pair)}, not {array.shape}.")
        array = array if array.ndim == 3 else np.broadcast_to(array, (1, *pair))
        array = as_played(array, self._legal)
        require(10 * array.size, f"Copying {name}")
        if (bad := ~np.isfinite(array)).any():
            raise RegretlabError(f"{name} at {place(int(bad.argmax()), array.shape)} is {array[bad][0]}.")
        return frozen(np.array(array[:1] if (array == array[0]).all() else array, order="C"))

    def _check_range(self) -> None:
        (low, high), outcomes = self._range, self._outcomes
        if self._spread.max() > (widest := LARGEST_REWARD * min(1, high - low)):
            raise RegretlabError(
                f"spread reaches {self._spread.max():g}, and sums of such rewards would overflow. With "
                f"reward_range=({low:g}, {high:g}) it may be at most {widest:g}."
            )
        reach = self._spread if self._rewards == "two-point" else 0.0
        slack = min(4 * np.finfo(float).eps * max(abs(low), abs(high)), 1e-3 * (high - low))
        copies = 1 + (outcomes.reward is not None) + (self._rewards == "two-point")
        require((8 * copies + 3) * max(self._mu.size, np.size(reach)), "Building this MDP")
        for extreme, sign in ((np.minimum, -1), (np.maximum, 1)):
            means = self._mu
            if outcomes.reward is not None:
                means = extreme.reduceat(outcomes.reward, outcomes.starts[:-1]).reshape(outcomes.shape)
            paid = means + sign * reach
            if (bad := (paid < low - slack) | (paid > high + slack)).any():
                raise RegretlabError(
                    f"The reward at {place(int(bad.argmax()), paid.shape)} reaches {paid[bad][0]:g}, outside "
                    f"reward_range=({low:g}, {high:g}). Declare the bounds with reward_range=(low, high)."
                )
            del means, paid, bad

    @property
    def horizon(self) -> int:
        """H, the number of steps in an episode."""
        return self._horizon

    @property
    def n_states(self) -> int:
        """S, the number of states."""
        return self._outcomes.shape[1]

    @property
    def n_actions(self) -> int:
        """A, the number of actions, legal or not."""
        return self._outcomes.shape[2]

    @property
    def shape(self) -> tuple[int, int, int]:
        """The sizes (H, S, A)."""
        return self.horizon, self.n_states, self.n_actions

    @property
    def stationary(self) -> bool:
        """Whether transitions, rewards and legal actions are the same at every step."""
        return self._outcomes.shape[0] == len(self._mu) == len(self._spread) == 1

    @functools.cached_property
    def _dense(self) -> np.ndarray:
        return frozen(self._outcomes.dense())

    @property
    def P(self) -> np.ndarray:
        """The (H, S, A, S) transition probabilities, read-only. Built on first use; equal steps share their memory."""
        return np.broadcast_to(self._dense, (*self.shape, self.n_states))

    @property
    def mu(self) -> np.ndarray:
        """The (H, S, A) mean rewards, read-only."""
        return np.broadcast_to(self._mu, self.shape)

    @property
    def legal(self) -> np.ndarray:
        """Whether each state has each action at each step, as read-only (H, S, A) booleans."""
        return np.broadcast_to(True if self._legal is None else self._legal, self.shape)

    @property
    def p0(self) -> np.ndarray:
        """The (S,) start distribution, read-only."""
        return np.broadcast_to(self._p0, self.n_states)

    @property
    def rewards(self) -> str:
        """How rewards are drawn, which is "deterministic", "bernoulli", "two-point" or "gaussian"."""
        return self._rewards

    @property
    def reward_range(self) -> tuple[float, float]:
        """The bounds (low, high) on rewards that agents are told."""
        return self._range

    @property
    def state_names(self) -> tuple[str, ...] | None:
        """A label for each state, or None."""
        return self._state_names

    @property
    def action_names(self) -> tuple[str, ...] | None:
        """A label for each action, or None."""
        return self._action_names

    @property
    def source(self) -> str | None:
        """The line that says where the MDP came from, or None."""
        return self._source

    @property
    def observations(self) -> np.ndarray | dict[str, np.ndarray] | None:
        """Each state's original observation, read-only, or None. Nested parts have names such as "goal.0"."""
        kept = self._observations
        return None if kept is None else kept.parts.get("", dict(kept.parts))

    @property
    def observation_space(self) -> Space[Any] | None:
        """The Gymnasium space of `observations`, or None."""
        return None if self._observations is None else self._observations.space()

    def outcomes(self) -> dict[str, np.ndarray]:
        """The legal actions' non-zero transitions, as `from_outcomes` takes them.

        Returns:
            A dict of the columns "state", "action", "next_state" and "probability". It has "step" too if the
            outcomes depend on the step, and "reward" if each outcome has its own.
        """
        table = self._outcomes
        require((48 + 8 * (table.reward is not None)) * len(table.probability), "Listing this MDP's outcomes")
        step, state, action = np.unravel_index(table.rows, table.shape)
        columns = {"step": step} if table.shape[0] > 1 else {}
        columns |= {"state": state, "action": action, "next_state": table.next_state.astype(np.int64)}
        columns["probability"] = table.probability.copy()
        columns |= {} if table.reward is None else {"reward": table.reward.copy()}
        if self._legal is not None:
            keep = self.legal[step, state, action]
            require(8 * len(columns) * int(keep.sum()), "Listing this MDP's outcomes")
            columns = {name: column[keep] for name, column in columns.items()}
        return columns

    @property
    def fingerprint(self) -> str:
        """A hash of all that affects a run, but not names or the source. Its first half leaves out observations."""
        if self not in _fingerprints:
            _fingerprints[self] = self._hashed()
        return _fingerprints[self]

    def _hashed(self) -> str:
        table = self._outcomes
        digest = hashlib.sha256(repr((self.shape, self._rewards, self._range)).encode())
        means = self._mu if table.reward is None else table.reward
        for array in (table.starts, table.next_state, table.probability, means, self._spread, self._p0):
            digest.update(repr(array.shape).encode())
            for start in range(0, array.size, _HASHED_AT_ONCE):
                digest.update((array.ravel()[start : start + _HASHED_AT_ONCE] + 0.0).astype("<f8").tobytes())
        if self._legal is not None:
            digest.update(self._legal.data)
        model = digest.hexdigest()[:MODEL_DIGITS]
        if self._observations is not None:
            digest.update(self._observations.text.encode())
            for name, array in self._observations.parts.items():
                digest.update(ascii((name, array.dtype.str, array.shape)).encode())
                digest.update(array.data)
        return model + digest.hexdigest()[MODEL_DIGITS:]

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_dense"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for value in (*state.values(), *vars(self._outcomes).values()):
            if isinstance(value, np.ndarray):
                frozen(value)

    def __repr__(self) -> str:
        return (
            f"MDP(n_states={self.n_states}, n_actions={self.n_actions}, horizon={self.horizon}, "
            f"stationary={self.stationary}, rewards={self._rewards!r}, reward_range={self._range})"
        )


def as_partial(mdp: _Model) -> _Model:
    """Mark a new MDP as explored from its start up to its horizon. Its other entries are fillers."""
    mdp._is_partial = True
    return mdp


def is_partial(mdp: MDP) -> bool:
    return mdp._is_partial


def check_mdp(mdp: Any) -> MDP:
    if not isinstance(mdp, MDP):
        hint = " Use env.unwrapped.mdp." if hasattr(mdp, "unwrapped") else ""
        raise RegretlabError(f"Expected an MDP, not {type(mdp).__name__}.{hint}")
    return mdp


def check_reward_range(reward_range: Any) -> tuple[float, float]:
    if real_array("reward_range", reward_range).shape != (2,):
        raise RegretlabError(f"reward_range must be a pair (low, high), not {reward_range!r}.")
    low = check_real("The low end of reward_range", reward_range[0], -LARGEST_REWARD, LARGEST_REWARD)
    high = check_real("The high end of reward_range", reward_range[1], low, LARGEST_REWARD, strict=True)
    if high - low < _NARROWEST_RANGE:
        raise RegretlabError(f"reward_range=({low:g}, {high:g}) must be at least {_NARROWEST_RANGE:g} wide.")
    return low, high


def covering_range(rewards: np.ndarray) -> tuple[float, float]:
    """The range for rewards that come with none: it holds all that can be paid, and 0 and 1."""
    return float(rewards.min(initial=0)), float(rewards.max(initial=1))


def _names(what: str, names: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    require(200 * count, f"Keeping {what}")
    result = tuple(map(str, names)) if np.iterable(names) and not isinstance(names, str) else ()
    if not len(result) == len(set(result)) == count:
        raise RegretlabError(f"{what} must be a list of {count} different names.")
    return result


def _start_distribution(p0: Any, n_states: int, names: tuple[str, ...] | None) -> np.ndarray:
    if isinstance(p0, str):
        if p0 not in (names or ()):
            raise unknown("start state", p0, names or ())
        p0 = (names or ()).index(p0)
    if p0 is None or np.isscalar(p0):
        state = check_count("The start state", 0 if p0 is None else p0, 0)
        if state >= n_states:
            raise RegretlabError(f"The start state is {state}, but the states run from 0 to {n_states - 1}.")
        p0 = np.arange(n_states) == state
    p0 = real_array("p0", p0)
    if p0.shape != (n_states,):
        raise RegretlabError(f"p0 must have shape ({n_states},), not {p0.shape}.")
    if (bad := ~(p0 >= 0)).any():
        raise RegretlabError(f"p0[{bad.argmax()}] is {p0[bad][0]}; it must be between 0 and 1.")
    if abs(p0.sum() - 1) > ROW_TOLERANCE:
        raise RegretlabError(f"p0 sums to {p0.sum():.10g}, not 1.")
    return frozen(normalised(p0, np.array([0, n_states])))
