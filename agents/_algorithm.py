"""A plain class that has presets, as the built-in agents have."""

import copy
from typing import Any, ClassVar, cast

import numpy as np

from regretlab._base import RegretlabError
from regretlab.agents._parameters import Params, Watched, name_of
from regretlab.agents._presets import USUAL, WithPresets
from regretlab.agents._problem import Problem, mask_of
from regretlab.agents._views import Views


class Algorithm(WithPresets, Views):
    """A base for a plain or `@compiled` class that has presets. It checks the parameters, and results record them all.

        @rl.compiled
        class Mine(rl.Algorithm):
            presets = {"theory": {"delta": 0.05}, "tuned": {"width": 0.5}}

            def setup(self, problem, p): ...         # plain Python, in place of __init__
            def plan(self): ...
            def observe(self, h, s, a, r, s_next): ...

    It declares `presets`, `limits` and the other class attributes as an `Agent` does. It keeps to the legal actions by
    `is_legal` and the methods like it.

    Args:
        problem: what it is told about the MDP.
        rng: the NumPy generator that is the source of all its randomness.
        preset: one of its `presets`. By default "tuned", or else the first.
        scale: a multiplier on its widths. Only 1 is allowed unless `setup` reads `p["scale"]`.
        pool: whether to share counts across steps, as for an `Agent`. A class that keeps a model reads `p["pool"]`.
        params: values in place of the preset's own parameters.

    Attributes:
        keeps_model: whether the class counts transitions, and so can pool them.
        problem: what it was told.
        params: every parameter as resolved, the preset included.
        rng: the source of all its randomness.
        H: the horizon.
        S: the number of states.
        A: the number of actions.
    """

    keeps_model: ClassVar[bool] = False
    _masked, _legal = False, np.ones((1, 1, 1), bool)  # an instance has its own only if some action is illegal

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        preset: str = USUAL,
        scale: float = 1.0,
        pool: bool | None = None,
        **params: Any,
    ) -> None:
        super().__init__(problem, preset, scale, pool, params)
        (self.H, self.S, self.A), (low, high) = problem.shape, problem.reward_range
        self.rng, self._low, self._span = rng, low, high - low
        if (legal := mask_of(problem)) is not None:
            self._masked, self._legal = True, legal.copy()
        self.setup(problem, cast(Params, p := Watched(self.params)))
        if self.params["scale"] != 1 and "scale" not in p.read:  # it would change nothing, but label the results
            raise RegretlabError(f"{name_of(type(self))} has no parameter 'scale': its setup does not read it.")

    @classmethod
    def _has_model(cls) -> bool:
        return cls.keeps_model

    def setup(self, problem: Problem, p: Params) -> None:
        """Make the agent's tables. Write it in place of `__init__`; it is plain Python.

        Args:
            problem: what the agent is told about the MDP.
            p: its parameters, with "preset", "scale" and "pool".
        """

    def learned_tables(self) -> dict[str, np.ndarray]:
        """Its own tables, from which it gets `visits`, `transition_counts`, `P_hat`, `r_hat` and `bonus`.

        Return those that it has of "visits", "r_hat", "transition_counts" and "P_hat" (by default, the frequencies of
        those counts), with a first axis of 1 if they are pooled, or else H. With "Q" and "V", (H, S, A) and (H + 1, S)
        as `plan` leaves them, it has a bonus. Rewards and values are those of `unit_reward`.
        """
        return {}

    def _unit_view(self, name: str) -> np.ndarray:
        own = self.learned_tables()
        if name == "bonus" and {"Q", "V", "r_hat"} <= own.keys() and own.keys() & {"P_hat", "transition_counts"}:
            (twin := cast(Any, copy.deepcopy(self))).plan()  # the latest plan may be older than the counts
            own, P_hat = twin.learned_tables(), twin._unit_view("P_hat")
            return own["Q"] - own["r_hat"] - (P_hat @ own["V"][1:, None, :, None])[..., 0]
        if name in own:
            if is_dense := name in ("transition_counts", "P_hat"):
                self._make_room(name)
            return own[name].astype(float if name == "P_hat" else np.int64) if is_dense else own[name]
        if name == "P_hat" and (counts := own.get("transition_counts")) is not None:
            self._make_room(name)
            return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
        what = "adds none to an empirical backup" if name == "bonus" else "keeps no such table"
        raise self._lacks(name, f"it {what} (learned_tables() gives {', '.join(own) or 'nothing'})")

    def unit_reward(self, r: float) -> float:
        """A reward with the declared range mapped to [0, 1].

        Args:
            r: the reward, in the environment's units.
        """
        return (r - self._low) / self._span

    def in_reward_units(self, values: np.ndarray) -> np.ndarray:
        """Values in the environment's units, from those learned with `unit_reward`.

        Args:
            values: a table such as Q or V, with the step as its first axis.
        """
        return (values.T * self._span + (self.H - np.arange(len(values))) * self._low).T

    def is_legal(self, h: int, s: int, a: int) -> bool:
        """Whether an action is legal, as `problem.legal[h, s, a]` says.

        Args:
            h, s, a: the step, the state and the action.
        """
        return not self._masked or self._legal[h if len(self._legal) > 1 else 0, s, a]

    def rule_out(self, h: int, Q: np.ndarray) -> None:
        """Set the illegal actions' entries of a table to -inf, at one step.

        Args:
            h: the step.
            Q: an (H, S, A) table, which is changed in place.
        """
        for s in range(self.S if self._masked else 0):
            for a in range(self.A):
                if not self.is_legal(h, s, a):
                    Q[h, s, a] = -np.inf

    def random_actions(self) -> np.ndarray:
        """(H, S) actions, each uniform over the legal ones. For `setup`."""
        if not self._masked:
            return self.rng.integers(self.A, size=(self.H, self.S))
        ranks = self._legal.cumsum(axis=2)
        return (ranks > self.rng.integers(ranks[..., -1], size=(self.H, self.S))[..., None]).argmax(axis=2)

    def argmax(self, values: np.ndarray) -> int:
        """Where a row is largest. Ties are broken uniformly at random.

        Args:
            values: the row. To keep to the legal actions, use `rule_out` first, or `best_action`.
        """
        best, ties = 0, 1
        for a in range(1, len(values)):
            if values[a] > values[best]:
                best, ties = a, 1
            elif values[a] == values[best]:
                ties += 1
                if self.rng.random() * ties < 1:
                    best = a
        return best

    def best_action(self, h: int, s: int, values: np.ndarray) -> int:
        """The legal action with the largest value. Ties are broken uniformly at random.

        Args:
            h, s: the step and the state.
            values: one for each action. Those of illegal actions are ignored.
        """
        best, ties = -1, 0
        for a in range(len(values)):
            if not self.is_legal(h, s, a):
                continue
            if best < 0 or values[a] > values[best]:
                best, ties = a, 1
            elif values[a] == values[best]:
                ties += 1
                if self.rng.random() * ties < 1:
                    best = a
        return best
