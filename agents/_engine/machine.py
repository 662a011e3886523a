"""One agent's tables and machine code."""

import contextlib
import dataclasses
import difflib
import functools
import math
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_count, check_flag, check_real, frozen, real_array, unknown
from regretlab._native import Bound, Struct, bind, compile_errors, is_compiled_sized, padded, table, within_memory
from regretlab.agents._engine import state
from regretlab.agents._engine.ensemble import ensemble
from regretlab.agents._engine.formula import Formula, check_reads
from regretlab.agents._engine.induction import act_greedily, act_with_noise
from regretlab.agents._engine.kernels import Kernels, kernels_of
from regretlab.agents._engine.model import empirical_model, forbid, record
from regretlab.agents._engine.noise import is_large, noise
from regretlab.agents._engine.parts import arguments
from regretlab.agents._engine.posterior import sampled_means, sampled_rows
from regretlab.agents._engine.transitions import make_room
from regretlab.agents._machine import Calls
from regretlab.agents._parameters import Params
from regretlab.agents._problem import Problem, mask_of

# The constants that the engine itself reads: their defaults and checks.
_SETTINGS: dict[str, tuple[Any, Any]] = {
    "first_Q": (0.0, real_array),
    "phantom_visit": (False, check_flag),
    "random_share": (None, functools.partial(check_real, low=0, high=1)),
    "z_floor": (-math.inf, lambda name, value: value if value == -math.inf else check_real(name, value, high=8)),
    "evidence": (1.0, functools.partial(check_real, low=1e-9, high=1e9)),
    "pseudo_count": (1.0, functools.partial(check_real, low=1e-6, high=1e6)),
    "samples": (1, check_count),
    "quantile": (1.0, functools.partial(check_real, low=0, high=1)),
    "fresh_samples": (True, check_flag),
}
_STEP = (int, int, int, float, int)


class Engine:
    """The `Machine` of a Planner or a Learner."""

    can_be_sized = True

    def __init__(
        self, name: str, formula: Formula, params: Params, constants: Mapping[str, Any], problem: Problem, counts: bool
    ) -> None:
        """`counts` says whether it counts transitions. It has no tables until `build`."""
        self.name, self.problem, self._pool, self._counts = name, problem, params["pool"], counts
        for names in (formula.per_pair + formula.memory + formula.totals, formula.carry + formula.per_state):
            if len(set(names)) < len(names):
                raise RegretlabError(f"{name} gives one name to two values: {', '.join(names)}.")
        if idle := [hook for hook, names in formula.returns().items() if not names]:
            raise RegretlabError(f"{name}.{idle[0]} needs names for what it returns: per_pair, memory or totals.")
        given = {**params, **constants}
        self.constants = _constants_read(formula, given)
        _refuse_near_misses(given.keys() - self.constants.keys())
        flags = tuple(key for key, value in self.constants.items() if isinstance(value, bool))
        self.formula = dataclasses.replace(
            formula, constants=(*self.constants,), flags=flags, floored="z_floor" in given
        )
        self.kernels: Kernels = kernels_of(self.formula)
        self.read = {*self.constants, "first_Q", "phantom_visit", "z_floor", "random_share"}  # of all that is given
        self.read |= _SETTINGS.keys() if self.kernels.fields & {"sampled_next_value", "sampled_Q"} else set()
        self.options = {
            key: check(key, given[key]) if key in self.read and key in given else default
            for key, (default, check) in _SETTINGS.items()
        }
        if self.options["random_share"] is not None and not formula.learns_Q:
            raise RegretlabError(f"{name} is a Planner, and only a Learner takes random_share.")
        if np.shape(self.options["first_Q"]) not in ((), (problem.horizon,)):
            raise RegretlabError("first_Q must be one number, or one for each step.")
        self._calls: tuple[Any, ...] = ()  # from Python: plan, its argument, observe and its argument

    def build(self, rng: np.random.Generator) -> "Engine":
        within_memory(functools.partial(self._make_tables, rng, rng.bit_generator.state), f"The agent {self.name}")
        if self.model.masked:
            self._keep_to_legal()
        return self

    def _keep_to_legal(self) -> None:
        """Bring Q and the policy, new or restored, in line with the mask and with each other."""
        m, legal, probabilities = self.model, mask_of(self.problem), self.probabilities
        forbid(m, self.problem)
        if probabilities is not None:
            share, is_greedy = self.x.share, m.actions[:, : m.S, None] == np.arange(m.A)
            spread = share / m.A if legal is None else legal * (share / legal.sum(axis=2, keepdims=True))
            probabilities[:] = spread + (1 - share) * is_greedy

    def _make_tables(self, rng: np.random.Generator, seeded: Any) -> int:
        """Draws from `rng` as it was when `seeded`. Returns the tables' bytes."""
        rng.bit_generator.state, f, k, options = seeded, self.formula, self.kernels, self.options
        draws = padded(options["samples"]) if "sampled_Q" in k.fields else 0
        if draws and "sampled_next_value" in k.fields:
            raise RegretlabError("A formula may read x.sampled_Q or x.sampled_next_value, but not both.")
        form = "noted" if draws or "sampled_next_value" in k.fields else "any" if self._counts else "none"
        m = empirical_model(self.problem, rng, self._pool, options["phantom_visit"], form, draws)
        if np.any(options["first_Q"]):
            m.Q[:] = np.reshape(options["first_Q"], (-1, 1))
        shapes = {"z": m.Q.shape, "pooled_z": m.n.shape, "arrivals": m.V.shape}
        shapes = {name: shape for name, shape in shapes.items() if name in k.fields} | {"shared_z": (1,)}
        for kind, names, shape in [
            ("per_pair", f.per_pair, m.n.shape),
            ("memory", f.memory, m.n.shape),
            ("total", f.totals, (1,)),
            ("values", f.carry + f.per_state, m.V.shape),
            ("by_pair", f.carry, (m.pairs,)),
            ("sum", k.sums, (m.pairs,)),
            ("term", k.terms, m.is_state.shape),
            ("highest", k.maxima, m.is_state.shape),
        ]:
            shapes |= {f"{kind}_{name}": shape for name in names}
        fields: dict[str, Any] = {name: table(*shape) for name, shape in shapes.items()}
        fields |= {f"c_{name}": value for name, value in self.constants.items()}
        parts = {f"draw_{z}": noise(m, fields[z], options["z_floor"]) for z in ("z", "pooled_z") if z in k.fields}
        parts |= {"means": sampled_means(m)} if "sampled_r" in k.fields else {}
        parts |= {"rows": sampled_rows(m, options)} if "sampled_next_value" in k.fields else {}
        parts |= {"ensemble": ensemble(m, options)} if draws else {}
        self._parts = {name: each.kernel for name, each in parts.items()}
        fields |= {name: each.x for name, each in parts.items()}
        fields |= {"unread_z": 0 if is_large(m) else m.Q.size} if f.is_rule else {}
        if options["random_share"] is not None:
            fields |= {"share": options["random_share"], "probabilities": table(*self.problem.shape, fill=1 / m.A)}
        self.x = Struct(model=m, pairs=float(m.pairs), z_floor=options["z_floor"], **fields)
        return self.x.nbytes()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Engine":
        twin = object.__new__(Engine)
        vars(twin).update(vars(self), x=self.x.__deepcopy__(memo), _calls=())
        return twin

    @property
    def model(self) -> Struct:
        return self.x.model

    @property
    def actions(self) -> np.ndarray:
        return self.model.actions

    @property
    def probabilities(self) -> np.ndarray | None:
        return getattr(self.x, "probabilities", None)

    @property
    def policy(self) -> np.ndarray:
        return vars(self.x).get("probabilities", self.actions[:, : self.model.S])

    @property
    def full(self) -> np.ndarray:
        return self.model.full

    @property
    def revision(self) -> int:
        """1 if its results differ from release 0.1's in their bits, though not in distribution."""
        m, fields = self.model, self.kernels.fields
        was_listed = m.S > 64 or m.n.size * m.S > 2**22
        draws_noise = self.options["z_floor"] <= 1 if fields & {"z", "pooled_z"} else self.formula.is_rule
        samples = self._parts.keys() & {"means", "rows", "ensemble"}
        return int(bool(samples or (self.kernels.sums and m.counted and was_listed) or (draws_noise and is_large(m))))

    def _planner(self) -> tuple[Any, Struct]:
        """The kernel that plans, and its argument."""
        if self.formula.learns_Q:
            return (act_greedily, self.model) if self.probabilities is None else (act_with_noise, self.x)
        plans = self.kernels.plans
        if self.formula.digest and len(plans) > 1:
            try:
                bind(plans[0], self.x)
            except Exception:  # it branches, or calls what only takes numbers; entry by entry, any real fault shows
                del plans[0]
        return plans[0], self.x

    def _learner(self) -> tuple[Any, Struct]:
        return (self.kernels.observe, self.x) if self.kernels.observe else (record, self.model)

    def _bind(self, sized: bool) -> tuple[Bound, Bound]:
        """Both loops run exactly this code."""
        duties = "; ".join(f"{hook} must return {', '.join(names)}" for hook, names in self.formula.returns().items())
        for name, kernel in self._parts.items():
            x = getattr(self.x, name)
            x.call[0] = bind(kernel, *arguments(kernel, x), sized=sized).address
        with compile_errors(f"The agent {self.name} ({duties})"):
            return bind(*self._planner(), sized=sized), bind(*self._learner(), *_STEP, sized=sized)

    def bind(self, sized: bool) -> Calls:
        plan, observe = self._bind(sized)
        return Calls(plan.address, self._planner()[1].address, observe.address, self._learner()[1].address)

    def has_sized_code(self) -> bool:
        parts = [(kernel, *arguments(kernel, getattr(self.x, name))) for name, kernel in self._parts.items()]
        return all(is_compiled_sized(*each) for each in (self._planner(), *parts))

    def running(self) -> contextlib.AbstractContextManager[None]:
        if self.full[0]:
            make_room(self.model)
        return contextlib.nullcontext()

    def _load(self) -> tuple[Any, ...]:
        plan, observe = self._bind(False)
        self._calls = plan.call, self._planner()[1].address, observe.call, self._learner()[1].address
        return self._calls

    def plan(self) -> None:
        plan, planner, _, _ = self._calls or self._load()
        plan(planner)
        self.x.model.planned[0] = 1

    def observe(self, step: tuple[Any, ...]) -> None:
        """The step must have been checked."""
        if self.x.model.full[0]:
            make_room(self.x.model)
        _, _, observe, learner = self._calls or self._load()
        observe(learner, *step)

    def state(self) -> dict[str, np.ndarray]:
        return state.read(self.x, self.formula)

    def restore(self, stored: Mapping[str, np.ndarray]) -> None:
        state.write(self.x, self.formula, state.upgraded(self.x, stored))
        self._keep_to_legal()
        self.revisit()

    def revisit(self) -> None:
        """Fill the `per_pair` tables from the counts."""
        if self.kernels.revisit:
            bind(self.kernels.revisit, self.x).call(self.x.address)

    def settings(self) -> Any:
        return {
            name: np.asarray(value).tobytes()
            for name, value in (self.constants | self.options).items()
            if value is not None
        }


def _refuse_near_misses(unread: Set[str]) -> None:
    for name in sorted(unread - _SETTINGS.keys()):
        if difflib.get_close_matches(name, ("first_Q", "phantom_visit", "random_share", "z_floor"), cutoff=0.85):
            raise unknown("setting of the engine", name, _SETTINGS)


def _constants_read(formula: Formula, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a formula reads of its `c`, as a struct holds them."""
    known = ["H", "S", "A", *given]
    names = {name for hook, each in formula.functions for name in check_reads(each, -1, f"constant in {hook}", known)}
    return {name: _as_field(name, given[name]) for name in sorted(names & given.keys())}


def _as_field(name: str, value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise RegretlabError(f"A formula's constants are numbers and arrays of them, but c.{name} is {value!r}.")
    if array.dtype.kind == "b":
        if array.ndim:
            raise RegretlabError(f"A formula's arrays hold numbers, so give c.{name} as 0 and 1: .astype(int).")
        return bool(array)
    array = np.array(array, float if array.dtype.kind == "f" else np.int64, order="C")
    return frozen(array) if array.ndim else array.item()
