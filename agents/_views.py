"""What an agent has counted and estimated, in the MDP's own numbering. All is computed when it is read."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from regretlab._base import MAX_ENTRIES, RegretlabError, require
from regretlab.agents._parameters import Params, name_of
from regretlab.agents._problem import Problem


class Lacking(RegretlabError, AttributeError):
    """An agent has no such table. It is an AttributeError too, so that `hasattr` says so."""


class _Overridable:
    """A property that gives way to an attribute of the same name, which a subclass may well have."""

    def __init__(self, get: Callable[[Any], np.ndarray]) -> None:
        self._get, self.__doc__ = get, get.__doc__

    def __get__(self, agent: Any, cls: Any = None) -> Any:
        return self if agent is None else self._get(agent)


class Views:
    """The base of `Agent` and `Algorithm`. T is 1 if counts are pooled, or else H."""

    problem: Problem
    params: Params

    def __init_subclass__(cls, **options: Any) -> None:
        """A user's member of a view's name stays in force, even if it comes from a base class after this one."""
        super().__init_subclass__(**options)
        for base in cls.__mro__[cls.__mro__.index(Views) + 1 :]:
            for name, member in vars(base).items():
                if isinstance(inspect.getattr_static(cls, name), _Overridable):
                    setattr(cls, name, member)

    def _unit_view(self, name: str) -> np.ndarray:
        """The view of that name, with T or H as its first axis, and for rewards mapped to [0, 1]."""
        raise NotImplementedError

    def _lacks(self, name: str, why: str) -> Lacking:
        return Lacking(f"{name_of(type(self))} has no {name}: {why}.")

    def _make_room(self, name: str) -> None:
        """For a dense table of transitions."""
        H, S, A = self.problem.shape
        if (size := (1 if self.params["pool"] else H) * S * A * S) > MAX_ENTRIES:
            raise RegretlabError(f"{name} would be a dense table of {size:,} entries; the limit is {MAX_ENTRIES:,}.")
        require(9 * size, f"The agent's {name}")

    def _at_each_step(self, table: np.ndarray) -> np.ndarray:
        return np.broadcast_to(table, (self.problem.horizon, *table.shape[1:]))

    @_Overridable
    def visits(self) -> np.ndarray:
        """How often it has taken each action in each state, as (S, A) if counts are pooled, or else (H, S, A)."""
        n = self._unit_view("visits")
        require(8 * n.size, "A copy of the agent's counts")
        return (n[0] if self.params["pool"] else n).astype(np.int64)

    @_Overridable
    def transition_counts(self) -> np.ndarray:
        """How often each action has led to each state, as (H, S, A, S). Pooled counts stand whole at every step."""
        return self._at_each_step(self._unit_view("transition_counts"))

    @_Overridable
    def P_hat(self) -> np.ndarray:
        """Its (H, S, A, S) estimate of the transition probabilities. An untried action has a row of zeros."""
        return self._at_each_step(self._unit_view("P_hat"))

    @_Overridable
    def r_hat(self) -> np.ndarray:
        """Its (H, S, A) estimate of the mean rewards, in reward units. An untried action has the lowest reward."""
        (low, high), r_hat = self.problem.reward_range, self._unit_view("r_hat")
        require(16 * r_hat.size, "The agent's r_hat")
        return self._at_each_step(low + (high - low) * r_hat)

    @_Overridable
    def bonus(self) -> np.ndarray:
        """The (H, S, A) table of `Q - r_hat - P_hat @ V` in the plan that it would make now, in reward units.

        That is what the plan really adds: the formula's bonus, less whatever a cap on Q cuts off. It is NaN for an
        illegal action.
        """
        require(32 * math.prod(self.problem.shape), "The agent's bonus")
        (low, high), bonus = self.problem.reward_range, self._unit_view("bonus")
        return self._at_each_step(np.where(self.problem.legal, (high - low) * bonus, np.nan))
