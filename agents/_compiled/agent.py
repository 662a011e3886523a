"""The decorator, and what it adds to a class."""

import copy
import dataclasses
import inspect
import os
import sys
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np

from regretlab._base import RegretlabError, write_archive
from regretlab.agents._agent import AGENT_FILE, Agent
from regretlab.agents._compiled.machine import NONSENSE, ClassMachine, Origin, as_stored, from_stored, upgraded
from regretlab.agents._compiled.state import Decoder, Encoder, Unstorable, array_copies, for_pickle
from regretlab.agents._machine import into_machine
from regretlab.agents._parameters import is_built_in, name_of
from regretlab.agents._problem import Problem, to_file
from regretlab.agents._steps import as_legal, checked_step, predicted

Plain = TypeVar("Plain")


@dataclasses.dataclass
class _Ours:
    """All that we keep on an instance. It lies in a slot, so the instance's `__dict__` is the user's alone."""

    origin: Origin
    machine: ClassMachine | None = None
    program: Any = None  # of the agent that this one is a copy of
    is_starting: bool = False

    def snapshot(self) -> Origin:
        policy = self.machine.policy if self.machine else self.origin.policy
        policy, sampler = copy.deepcopy((policy, self.origin.sampler))
        return dataclasses.replace(self.origin, types=dict(self.origin.types), policy=policy, sampler=sampler)


@into_machine
def plan(self: "Compiled") -> np.ndarray:
    """The policy for the next episode, as (H, S) actions or (H, S, A) probabilities."""
    return self._machine.plan()


@into_machine
def observe(self: "Compiled", h: int, s: int, a: int, r: float, s_next: int) -> None:
    """Learn from one step, as in `Agent.observe`."""
    step = checked_step(problem := self._regretlab.origin.problem, h, s, a, r, s_next)
    self._machine.observe(*(as_legal(problem, step) if is_built_in(type(self)) else step))


class StandIn:
    """`__init__`, `plan` or `observe` of a decorated class. Where nothing is compiled, it is the user's own method."""

    stands_in = True  # so compiled code looks past it

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, agent: Any, cls: Any = None) -> Any:
        own = getattr(super(self.owner, cls if agent is None else agent), self.name)
        if agent is None or agent._regretlab.is_starting:
            return own
        if self.name == "__init__":
            return lambda *args, **kwargs: _start(agent._regretlab, own, args, kwargs)
        if _is_compiled(type(agent)) and _first(type(agent), self.name) is self:
            return types.MethodType(plan if self.name == "plan" else observe, agent)
        return own


def _start(ours: _Ours, init: Any, args: Any, kwargs: Any) -> None:
    ours.is_starting = True
    try:
        init(*args, **kwargs)
    finally:
        ours.is_starting = False


def _first(cls: type, name: str) -> Any:
    for base in cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return None


def _is_compiled(cls: type) -> bool:
    """A subclass that overrides `plan` or `observe` needs the decorator again."""
    return isinstance(_first(cls, "plan"), StandIn) and isinstance(_first(cls, "observe"), StandIn)


class _Signature:
    """That of `__init__`, where `inspect` might take that of `__new__`."""

    def __get__(self, agent: Any, cls: Any) -> inspect.Signature | None:
        return inspect.signature(types.MethodType(cls.__init__, cls)) if agent is None else None


class Compiled:
    """The last base of a decorated class, so that the user's own members go first."""

    __slots__ = ("_regretlab",)
    __signature__ = _Signature()
    _regretlab: _Ours

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        signature = inspect.signature(cls)
        given = signature.bind(*args, **kwargs).arguments
        values = [
            item for name, value in given.items() for item in _spread(name, value, signature.parameters[name].kind)
        ]
        problem, rng = ([value for _, value in values] + [None, None])[:2]
        if not (isinstance(problem, Problem) and isinstance(rng, np.random.Generator)):
            raise RegretlabError(f"{cls.__name__} takes a Problem and a NumPy Generator first. Use make_agent.")
        sampler = np.random.default_rng(copy.deepcopy(rng).integers(2**63))
        return _blank(cls, _Ours(Origin(problem, dict(values[2:]), sampler)))

    @property
    def _machine(self) -> ClassMachine:
        ours, cls = self._regretlab, type(self)
        if not _is_compiled(cls):
            raise RegretlabError(f"{cls.__name__} overrides plan or observe, so it needs @compiled of its own.")
        ours.machine = ours.machine or ClassMachine(cls, vars(self), ours.origin, ours.program)
        ours.machine.attributes = vars(self)
        return ours.machine

    @_machine.setter
    def _machine(self, value: Any) -> None:
        raise RegretlabError("@compiled needs the name _machine for itself. Rename that attribute.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write its state to an .npz file, without pickle. After `load_agent(path, Class)` it continues identically.

        Args:
            path: the file to write.
        """
        save_compiled(self, path)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        """The latest plan's action for one observation or a batch, as in `Agent.predict`.

        Args:
            observation: as the environment shows it, or a batch of those.
            state, episode_start: ignored. Stable-Baselines3's tools pass them.
            deterministic: whether a stochastic policy gives its likeliest action, and not a draw.
        """
        origin, policy = self._regretlab.origin, self._machine.policy
        return predicted(policy, observation, origin.observation, None if deterministic else origin.sampler), None

    def __getstate__(self) -> Any:
        return as_stored(type(self), vars(self))

    def __setstate__(self, state: Any) -> None:
        vars(self).update(upgraded(type(self), from_stored(type(self), state)))

    def __copy__(self) -> Self:
        twin = _twin(self)
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin, state = memo.setdefault(id(self), _twin(self)), self.__getstate__()
        for key, array in array_copies(state).items():
            memo.setdefault(key, array)
        memo.setdefault(id(memo), []).append(state)  # ids stay good only while their objects live
        twin.__setstate__(copy.deepcopy(state, memo))
        return twin

    def __reduce_ex__(self, protocol: Any) -> Any:
        if type(self).__reduce__ is not object.__reduce__:
            return self.__reduce__()
        cls, plain = type(self), vars(type(self)).get("_plain_class")
        # After `Fast = compiled(Mine)` the name Mine, which both classes have, leads to the plain one.
        by_plain = plain is not None and getattr(sys.modules.get(cls.__module__), cls.__qualname__, None) is plain
        arguments = plain if by_plain else cls, by_plain, self._regretlab.snapshot()
        return unpickled, arguments, for_pickle(self.__getstate__())


def _spread(name: str, value: Any, kind: Any) -> list[tuple[str, Any]]:
    if kind is inspect.Parameter.VAR_KEYWORD:
        return list(value.items())
    return [(name, item) for item in value] if kind is inspect.Parameter.VAR_POSITIONAL else [(name, value)]


def _blank(cls: Any, ours: _Ours) -> Any:
    agent = object.__new__(cls)
    object.__setattr__(agent, "_regretlab", ours)
    return agent


def _twin(agent: Compiled) -> Any:
    """It runs the very same code, whatever has become of the globals."""
    ours = agent._regretlab
    return _blank(type(agent), _Ours(ours.snapshot(), program=ours.machine.program if ours.machine else ours.program))


def unpickled(cls: type, decorate: bool, origin: Origin) -> Any:
    """Pickles name this function."""
    return _blank(compiled(cls) if decorate else cls, _Ours(origin))


def save_compiled(agent: Compiled, path: str | os.PathLike[str]) -> None:
    origin, cls = agent._regretlab.origin, type(agent)
    encode, params = Encoder("params", origin.params), {}
    for name, value in origin.params.items():
        try:
            params[name] = encode(value)
        except Unstorable as error:
            raise Unstorable(f"{cls.__name__} cannot be saved: in its parameter {name!r}, {error}.") from None
    header, arrays = to_file(origin.problem)
    header |= {"name": name_of(cls), "params": params, "observation": origin.observation}
    write_archive(Path(path), AGENT_FILE, header, arrays | agent._machine.state() | encode.memories)


def set_observation(agent: Compiled, observation: str) -> None:
    """How `predict` reads observations."""
    agent._regretlab.origin.observation = observation


def stored_params(params: Any, arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The parameters in the header of a file from `save_compiled`."""
    try:
        return Decoder(arrays)({"dict": params})
    except NONSENSE as error:
        raise RegretlabError(f"The stored parameters are damaged: {type(error).__name__}: {error}") from None


def compiled(cls: type[Plain]) -> type[Plain]:
    """Compile a plain agent class, so that it runs in the compiled loop. Remove the decorator to debug it.

    `__init__(problem, rng, **params)` is ordinary Python. `plan`, `observe`, and the methods and functions
    that they call are compiled by Numba, with bounds checks, once in each process. The attributes that they
    use are numbers, arrays, tuples, text, the rng or the problem; each is set in `__init__` and keeps its type.

    The class gains `save` and `predict`, unless it has its own. Studies checkpoint and resume it.

    Args:
        cls: a class with `plan()` and `observe(h, s, a, r, s_next)`, which may derive from `Algorithm`.

    Returns:
        A subclass of the same name.
    """
    if not isinstance(cls, type):
        raise RegretlabError(f"@compiled takes a class, not {cls!r}. For a function, see planning_rule.")
    if issubclass(cls, Agent):
        raise RegretlabError(
            f"@compiled takes a plain class, but {cls.__name__} is an Agent, which has its own kernels."
        )
    for method in ("plan", "observe"):
        if not callable(getattr(cls, method, None)):
            raise RegretlabError(f"{cls.__name__} is not an agent: it has no method {method}().")
    for base in cls.__mro__:
        taken = [name for name in ("__slots__", "__new__", "_machine") if vars(base).get(name)]
        if taken and base not in (Compiled, object):
            raise RegretlabError(f"@compiled cannot take {cls.__name__}, since {base.__name__} defines {taken[0]}.")
    for each in (cls, *type.__subclasses__(cls)):
        if "_plain_class" in vars(each) and cls in (each, vars(each)["_plain_class"]):
            return each
    members = {name: vars(cls)[name] for name in ("__module__", "__doc__", "name") if name in vars(cls)}
    members |= {name: StandIn() for name in ("__init__", "plan", "observe")}
    members |= {"__qualname__": cls.__qualname__, "_plain_class": cls}
    bases = (cls,) if issubclass(cls, Compiled) else (cls, Compiled)
    return cast(type[Plain], types.new_class(cls.__name__, bases, exec_body=lambda space: space.update(members)))
