"""One instance of a compiled class at work.

Between entries into machine code its `__dict__` is the whole truth. An entry first takes over what Python has
assigned since the last one, and ends by handing back what the methods have assigned. Arrays are shared, not copied.
"""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, require
from regretlab._native import Block, Program, Struct, bind, field_type, fits, padded, places, table, take_trail
from regretlab.agents._compiled.code import MISSING, attribute, native, program_for
from regretlab.agents._compiled.policies import (
    NO_PLAN,
    PLANNED,
    REJECTED,
    accept_actions,
    accept_probabilities,
    call_observe,
    call_plan,
)
from regretlab.agents._compiled.state import Decoder, Encoder, Unstorable, is_storable
from regretlab.agents._machine import Calls
from regretlab.agents._parameters import is_built_in
from regretlab.agents._problem import Problem
from regretlab.mdp import check_policy

# What Python and NumPy raise for a description that makes no sense.
NONSENSE = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@dataclasses.dataclass
class Origin:
    """What we know of an agent besides its attributes. Pickles name this class."""

    problem: Problem
    params: dict[str, Any]
    sampler: np.random.Generator  # for `predict` alone
    observation: str = "pair"
    types: dict[str, Any] = dataclasses.field(default_factory=dict)  # for `program_for`
    policy: np.ndarray | None = None  # the latest plan, for a copy that has no machine yet


def as_stored(cls: type, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """A class's `_stored_as` gives the attributes that have other names in files and pickles."""
    return _renamed(attributes, getattr(cls, "_stored_as", {}))


def from_stored(cls: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    return _renamed(stored, {theirs: name for name, theirs in getattr(cls, "_stored_as", {}).items()})


def upgraded(cls: type, values: dict[str, Any]) -> dict[str, Any]:
    """A built-in class's `_upgraded` adds the attributes that it had not yet got when it was stored."""
    found = (vars(each)["_upgraded"] for each in cls.__mro__ if is_built_in(each) and "_upgraded" in vars(each))
    return next(found, dict)(values)


def _renamed(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """A subclass may use both names, and then both stay."""
    return {(name if names.get(name, name) in values else names[name]): value for name, value in values.items()}


class ClassMachine:
    can_be_sized = False
    _plan: int  # the addresses of its two entries
    _observe: int

    def __init__(self, cls: type, attributes: dict[str, Any], origin: Origin, program: Program | None = None) -> None:
        self.cls, self.attributes, self.origin = cls, attributes, origin
        # Binding these first refuses NUMBA_DISABLE_JIT in the usual words.
        self._call_plan = bind(call_plan, int, int).call
        self._call_observe = bind(call_observe, int, int, int, int, int, float, int).call
        self.full = table(1, dtype=np.int64)
        self._rejected = table(16, dtype=np.int64)  # room for the header of an array
        self._in_loop: Struct | None = None
        self._load(program if program and self._fit(program, attributes) else None, origin.policy)
        origin.policy = None

    def _fit(self, program: Program, attributes: Mapping[str, Any]) -> bool:
        fields = program.kind.fields.items()
        return all(fits(field_type(native(attribute(self.cls, attributes, name))), field) for name, field in fields)

    def _load(self, program: Program | None, policy: np.ndarray | None) -> None:
        program = program or program_for(self.cls, self.attributes, self.origin.types)
        (H, S, A), is_stochastic = self.origin.problem.shape, program.policy_axes == 3
        require(4 * H * padded(S) + 8 * H * S * A * is_stochastic, "The agent's policy")
        self.program, self._block, self._seen = program, Block(program.kind), dict[str, Any]()
        self.actions = table(H, padded(S), dtype=np.int32)
        self.probabilities = table(H, S, A) if is_stochastic else None
        self._x = Struct(
            agent=self._block.address,
            H=H,
            S=S,
            A=A,
            actions=self.actions,
            probabilities=table(1, 1, 1) if self.probabilities is None else self.probabilities,
            status=table(1, dtype=np.int64),
            rejected=self._rejected.ctypes.data,
        )
        self._plan, self._observe = program.entries(accept_probabilities if is_stochastic else accept_actions, self._x)
        self._hold(policy)

    def _hold(self, policy: np.ndarray | None) -> None:
        is_usable = policy is not None and policy.shape == self._table.shape
        self._x.status[0] = PLANNED if is_usable else NO_PLAN
        if is_usable:
            self._table[...] = policy

    @property
    def _table(self) -> np.ndarray:
        return self.actions[:, : self._x.S] if self.probabilities is None else self.probabilities

    @property
    def policy(self) -> np.ndarray | None:
        """The latest plan; not a copy."""
        return self._table if self._x.status[0] == PLANNED else None

    def _take_over(self) -> None:
        """If Python has given an attribute another type, that needs other code."""
        changed, fields = {}, self.program.kind.fields
        for name in fields:
            value = self.attributes[name] if name in self.attributes else attribute(self.cls, {}, name)
            if name not in self._seen or value is not self._seen[name]:
                changed[name] = value
        if not changed:
            return
        if all(fits(field_type(native(value)), fields[name]) for name, value in changed.items()):
            self._block.write({name: native(value) for name, value in changed.items()})
            self._seen |= changed
        else:
            self._load(None, self.policy)
            self._take_over()

    @contextlib.contextmanager
    def _entered(self) -> Iterator[None]:
        try:
            try:
                yield
            finally:
                assigned = self._block.read()
                self._seen |= assigned
                self.attributes |= assigned
        except Exception as error:
            if explained := self._explain(error):
                raise explained from error
            raise

    def _explain(self, error: Exception) -> RegretlabError | None:
        sites = take_trail()
        if self._x.status[0] == REJECTED:
            self._x.status[0] = NO_PLAN
            try:
                check_policy(self.program.rejected(self._x.rejected), self.origin.problem.shape)
            except RegretlabError as reason:
                error = reason
            return RegretlabError(f"{self.cls.__name__}.plan(): {error}")
        if not sites:
            return None
        array = self._seen.get(sites[0].indexed)
        size = f" (self.{sites[0].indexed} has shape {array.shape})" if isinstance(array, np.ndarray) else ""
        return RegretlabError(f"{self.cls.__name__} raised {type(error).__name__}: {error}{size}{places(sites)}")

    def plan(self) -> np.ndarray:
        self._take_over()
        with self._entered():
            self._call_plan(self._plan, self._x.address)
        require(8 * self._table.size, "A copy of the policy")
        return self._table.astype(np.int64 if self.probabilities is None else float)

    def observe(self, h: int, s: int, a: int, r: float, s_next: int) -> None:
        self._take_over()
        with self._entered():
            self._call_observe(self._observe, self._x.address, h, s, a, r, s_next)

    def bind(self, sized: bool) -> Calls:
        self._in_loop = self._in_loop or self._x
        return Calls(self._plan, self._x.address, self._observe, self._x.address)

    def has_sized_code(self) -> bool:
        return False

    def running(self) -> contextlib.AbstractContextManager[None]:
        self._take_over()
        if self._in_loop not in (None, self._x):
            raise RegretlabError(f"An attribute of {self.cls.__name__} was given another type in the middle of a run.")
        return self._entered()

    def state(self) -> dict[str, np.ndarray]:
        """Every attribute that needs no pickle. The others are constants or of no use to compiled code."""
        encode, described = Encoder("self", attributes := as_stored(self.cls, self.attributes)), {}
        for name, value in attributes.items():
            with contextlib.suppress(Unstorable):
                described[name] = encode(value)
        latest = {} if self.policy is None else {"policy": self.policy.copy()}
        return {"attributes": np.frombuffer(json.dumps(described).encode(), np.uint8), **latest, **encode.memories}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        try:
            decode, described = Decoder(state), from_stored(self.cls, json.loads(state["attributes"].tobytes()))
            values = {name: decode(stored, self.attributes.get(name)) for name, stored in described.items()}
            values = upgraded(self.cls, values)
            policy = check_policy(state["policy"], self.origin.problem.shape) if "policy" in state else None
        except NONSENSE as error:
            raise RegretlabError(f"The stored agent is damaged: {type(error).__name__}: {error}") from None
        for name in self.program.kind.fields:
            if name not in values and is_storable(self.attributes.get(name, MISSING)):
                raise RegretlabError(f"The stored agent has no attribute {name!r}, which {self.cls.__name__} uses.")
        if not self._fit(self.program, self.attributes | values):
            if self._in_loop:
                raise RegretlabError(f"The stored attributes do not have the types of {self.cls.__name__}'s.")
            self._load(program_for(self.cls, self.attributes | values, self.origin.types), None)
        self.attributes |= values
        self._hold(policy)

    def settings(self) -> Any:
        """The problem, without its number of episodes if neither `__init__` nor the compiled code reads that."""
        problem, reads = self.origin.problem, set(self.program.reads)

        class Watched(Problem):
            def __getattribute__(self, name: str) -> Any:
                reads.add(name)
                return super().__getattribute__(name)

        watched = object.__new__(Watched)
        object.__setattr__(watched, "__dict__", dict(vars(problem)))
        self.cls(watched, np.random.default_rng(0), **self.origin.params)
        return problem if reads & {"episodes", "__dict__"} else dataclasses.replace(problem, episodes=1)
