"""The Python face of an agent that is given by formulas."""

import copy
import keyword
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from regretlab._base import Format, RegretlabError, RegretlabWarning, require, write_archive
from regretlab._code import Identity
from regretlab._native import compile_errors, source_hashes
from regretlab.agents._engine.estimates import dense_transitions, next_bonus
from regretlab.agents._engine.formula import DECLARED, Formula, Function, constants_of, declared_by, functions_of
from regretlab.agents._engine.kernels import DRAWN
from regretlab.agents._engine.machine import Engine
from regretlab.agents._engine.model import by_state
from regretlab.agents._machine import into_machine
from regretlab.agents._parameters import Params, Watched, is_built_in, name_of
from regretlab.agents._presets import USUAL, WithPresets, current_params, tuning_mark
from regretlab.agents._problem import Problem, to_file
from regretlab.agents._steps import as_legal, checked_step, predicted
from regretlab.agents._views import Views

AGENT_FILE = Format("agent", 2, ("name", "problem", "params", "observation"))


class Agent(WithPresets, Views):
    """What every built-in agent, `Planner` and `Learner` can do. Make one with `make_agent`.

    Args:
        problem: what it is told about the MDP.
        rng: the NumPy generator that is the source of all its randomness.
        preset: "theory" has the paper's constants, and alone carries its guarantee. "tuned" has the
            paper's terms with searched multipliers. "narrow" has no logarithm, and can lock onto a wrong
            policy for ever. A class without "tuned" defaults to its first preset.
        scale: a multiplier on the widths (the size of its bonus or noise), on top of any preset.
        pool: whether to share counts across steps, which needs a stationary MDP. By default "theory" and
            "paper" pool if `paper_pools`, "hu2023" never does, and any other preset does when it can.
        params: values in place of the preset's own parameters.

    Attributes:
        problem: what it was told.
        params: every parameter as resolved, the preset included.
        name: what results call it. By default, the name of its class.
        presets: for each preset, its parameters and their defaults.
        limits: for a parameter, the (low, high), `range` or tuple of strings that it must lie in. By default it may be
            any finite number.
        space: for each parameter that `tune` searches, a (low, high), a `range` or a list of values.
        claims: the checks of `audit` that it should pass.
        paper_pools: whether its paper shares counts across steps.
        bandit_rival: set for a bandit agent, to the name of the agent to use on an MDP.
        revision: raise it when a correction changes results, so that studies compute them anew.
    """

    _learns_Q: ClassVar[bool] = False
    _is_rule: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        source_hashes(cls.__module__)  # read now: by the time it is compiled, the file may have been edited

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
        self._machine = self._new_machine().build(rng)
        self._observation = "pair"  # how `predict` reads observations
        self._sampler = rng  # for `predict` alone; the kernels have their own stream
        if self._machine.formula.digest:
            self._machine.bind(sized=False)  # a user's mistake shows at once
        self._machine.revisit()

    @staticmethod
    def constants(problem: Problem, p: Params) -> Mapping[str, Any]:
        """Numbers and arrays, by name, for the formulas to find in `c`. It is plain Python, and is called once.

        Args:
            problem: what the agent is told about the MDP.
            p: its parameters, which the formulas find in `c` too.
        """
        return {}

    @classmethod
    def _has_model(cls) -> bool:
        return not (cls._learns_Q or cls.bandit_rival)

    @classmethod
    def _functions(cls, preset: str) -> dict[str, Function]:
        return functions_of(cls, preset)

    def _new_machine(self) -> Engine:
        cls, name, p = type(self), name_of(type(self)), Watched(self.params)
        functions, digest = cls._functions(p["preset"]), ""
        if functions.keys() - {"learn", "visit"} if cls._learns_Q else "backup" not in functions:
            raise RegretlabError(f"{name} must be a Planner with backup(x, own, c), or a Learner, which does not plan.")
        if users := [each for each in functions.values() if not is_built_in(each)]:
            identities = [Identity(each) for each in users]
            digest = "".join(each.digest for each in identities)
            with compile_errors(f"A helper of {name}"):
                for each in identities:
                    each.refresh_compiled()
        declared: dict[str, Any] = {key: _names(cls, key, p["preset"], functions) for key in DECLARED}
        formula = Formula(
            tuple(functions.items()),
            cls._learns_Q,
            **declared,
            is_bandit=bool(cls.bandit_rival),
            is_rule=cls._is_rule,
            digest=digest,
        )
        own = (constants := constants_of(cls))(self.problem, p)
        if not isinstance(own, Mapping):
            raise RegretlabError(f"{name}.constants must return a dict, not {own!r}.")
        machine = Engine(name, formula, self.params, own, self.problem, cls._has_model())
        if users or not is_built_in(constants):
            self._mind_unread(p.read | (machine.read - own.keys()))
        return machine

    def _mind_unread(self, read: set[str]) -> None:
        """A parameter that changes nothing would still label the results."""
        name, defaults = name_of(type(self)), type(self).presets[self.params["preset"]]
        if self.params["scale"] != 1 and "scale" not in read:
            raise RegretlabError(f"{name} has no parameter 'scale': neither its constants nor its formulas read it.")
        for key in (key for key in defaults if key not in read and self.params[key] != defaults[key]):
            message = f"{key}={self.params[key]!r} is read by neither the constants nor the formulas of {name}."
            warnings.warn(message, RegretlabWarning, stacklevel=4)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self)] = twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> Params:
        return vars(self) | {"_machine": self._machine.state()} | tuning_mark(type(self), self.params["preset"])

    def __setstate__(self, state: Params) -> None:
        vars(self).update({key: value for key, value in state.items() if key not in ("tuning", *_FIRST_TABLES)})
        self.params = current_params(type(self), self.params, state)
        self._machine = self._new_machine().build(np.random.default_rng(0))
        self._machine.restore(state["_x"].flatten() if "_x" in state else state["_machine"])

    @into_machine
    def plan(self) -> np.ndarray:
        """The policy for the next episode, as (H, S) actions or (H, S, A) probabilities."""
        self._machine.plan()
        policy = self._machine.policy
        require(8 * policy.size, "A copy of the policy")
        return policy.astype(np.int64 if policy.ndim == 2 else float)

    @into_machine
    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        """Learn from one step.

        Args:
            h: the step within the episode, from 0.
            s: the state.
            a: the action. An illegal one counts as its state's first legal one, which is how it acts.
            r: the reward, in the environment's own units.
            s_next: the state that followed.
        """
        self._machine.observe(as_legal(self.problem, checked_step(self.problem, h, s, a, r, s_next)))

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        """The latest plan's action for one observation or a batch, as Stable-Baselines3 models return it.

        It neither plans nor learns.

        Args:
            observation: as the environment shows it, or a batch of those.
            state, episode_start: ignored. Stable-Baselines3's tools pass them.
            deterministic: whether a stochastic policy gives its likeliest action, and not a draw.

        Returns:
            The action or actions, and None.
        """
        m = self._machine.model
        policy = self._machine.policy if m.planned[0] or m.finished[0] else None
        return predicted(policy, observation, self._observation, None if deterministic else self._sampler), None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what it has learned to an .npz file, without pickle. After `load_agent` it continues identically.

        Args:
            path: the file to write.
        """
        header, arrays = to_file(self.problem)
        header |= {"name": name_of(type(self)), "params": self.params, "observation": self._observation}
        header |= tuning_mark(type(self), self.params["preset"])
        write_archive(Path(path), AGENT_FILE, header, arrays | self._machine.state())

    @property
    def Q(self) -> np.ndarray:
        """The (H, S, A) values that the latest plan was greedy in, in reward units; -inf for an illegal action."""
        m = self._machine.model
        return self._in_reward_units(by_state(m, m.Q))

    @property
    def lower_V(self) -> np.ndarray:
        """The (H + 1, S) lower bounds on the latest plan's values, in reward units, if it carries "lower"."""
        if "lower" not in self._machine.formula.carry:
            raise AttributeError(f"{name_of(type(self))} keeps no lower values.")
        return self._in_reward_units(self._machine.x.values_lower[:, : self.problem.n_states])

    def _unit_view(self, name: str) -> np.ndarray:
        m = self._machine.model
        if name in ("visits", "r_hat"):
            return by_state(m, m.n if name == "visits" else m.r_hat)
        if self._learns_Q:
            raise self._lacks(name, "it is model-free, and learns Q straight from its steps")
        if name == "bonus":
            if drawn := self._backup_reads() & DRAWN.keys():
                raise self._lacks(name, f"it explores by drawing at random (its formula reads x.{min(drawn)})")
            return next_bonus(self._machine)
        if not self._has_model():
            raise self._lacks(name, "it is a bandit agent, and counts no transitions")
        self._make_room(name)
        return dense_transitions(m, as_frequencies=name == "P_hat")

    def _backup_reads(self) -> set[str]:
        return self._machine.kernels.fields

    def _in_reward_units(self, values: np.ndarray) -> np.ndarray:
        require(16 * values.size + 16 * len(values), "A copy of the agent's values")
        m = self._machine.model
        return (values.T * m.span + (m.H - np.arange(len(values))) * m.low).T


def engine_revision(agent: Any) -> int:
    """What `revision` is for an agent's formulas, for the engine's sums and draws on this agent's problem."""
    return agent._machine.revision if isinstance(agent, Agent) else 0


_FIRST_TABLES = ("_x", "_model", "_kernels", "_digest")  # what a pickle of release 0.1 holds in place of a state


def _names(cls: type, key: str, preset: str, functions: Mapping[str, Function]) -> tuple[str, ...]:
    """A class's names for the values that one of its formulas returns, if it has that formula under this preset."""
    names = declared_by(cls, key, preset) if DECLARED[key] in functions else ()
    is_list = isinstance(names, tuple | list) and all(isinstance(name, str) for name in names)
    if not is_list or not all(
        n.isidentifier() and n[0] != "_" and n != "value" and not keyword.iskeyword(n) for n in names
    ):
        raise RegretlabError(f"{cls.__name__}.{key} must be a tuple of names, such as ('lower',), not {names!r}.")
    derived = ("variance", "square", "spread", "propagated")  # as in x.next_variance and x.next_NAME_square
    if key in ("carry", "per_state") and (taken := [name for name in names if name.rpartition("_")[2] in derived]):
        raise RegretlabError(
            f"{cls.__name__}.{key} cannot hold {taken[0]!r}: x.next_{taken[0]} may mean something else."
        )
    return tuple(names)
