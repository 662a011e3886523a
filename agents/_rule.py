"""A user's compiled agent, from its planning rule alone."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from regretlab._base import RegretlabError, check_real
from regretlab.agents._agent import Agent
from regretlab.agents._bases import Planner
from regretlab.agents._engine.formula import Function, reads


class Entry(NamedTuple):
    """What a planning rule knows about one (h, s, a). Rewards are mapped to [0, 1].

    Attributes:
        h: the step within the episode, from 0.
        s: the state.
        a: the action.
        n: how often this action was taken in this state; at any step, if counts are pooled. While it is 0, so are the
            four estimates below.
        r_hat: the mean of its rewards so far.
        r_variance: their variance.
        next_value: the mean of V at the next step, over the next states seen so far. It is 0 at the last step.
        next_variance: the variance of that V over those states.
        z: a standard normal draw, new for each entry and episode.
        shared_z: a standard normal draw that all entries of an episode share.
        episode: the number of the episode that is being planned, from 1.
        steps_left: H - h, which is also the most that can still be earned.
        n_states: S, the number of states.
        n_actions: A, the number of actions.
        horizon: H, the number of steps in an episode.
    """

    h: int
    s: int
    a: int
    n: float
    r_hat: float
    r_variance: float
    next_value: float
    next_variance: float
    z: float
    shared_z: float
    episode: int
    steps_left: int
    n_states: int
    n_actions: int
    horizon: int


@functools.cache
def _as_backup(rule: Function) -> Function:
    """A `backup` that fills in only what the rule reads."""
    read, is_exact = reads(rule, 0)
    unread = {"s", "a", "next_value", "next_variance", "z", "shared_z"} - (read if is_exact else {*Entry._fields})
    sizes = {"n_states": "S", "n_actions": "A", "horizon": "H"}
    entry = ", ".join("0" if name in unread else f"x.{sizes.get(name, name)}" for name in Entry._fields)
    params = "".join(f", c.p{j}" for j in range(rule.__code__.co_argcount - 1))
    space: dict[str, Any] = {"__name__": rule.__module__, "rule": rule, "Entry": Entry}
    exec(f"def backup(x, own, c): return rule(Entry({entry}){params})", space)
    return space["backup"]


class RuleAgent(Planner):
    _rule: ClassVar[Any]
    _is_rule = True

    @classmethod
    def _functions(cls, preset: str) -> dict[str, Function]:
        return {"backup": _as_backup(cls._rule)}

    def _backup_reads(self) -> set[str]:
        return reads(type(self)._rule, 0)[0]

    @classmethod
    def constants(cls, problem: Any, p: dict[str, Any]) -> dict[str, Any]:
        """By position, since a rule's parameters may have any names."""
        return {f"p{j}": p[name] for j, name in enumerate(list(inspect.signature(cls._rule).parameters)[1:])}


def planning_rule(rule: Callable[..., float]) -> type[Agent]:
    """Turn a function from an `Entry` to Q_h(s, a) into an agent class that runs in the compiled loop.

    regretlab does the counting, the backward induction with V_h = max_a Q_h, and the tie-breaking. Numba compiles
    the function once in each process, with bounds checks, and again if a global that it reads changes.

    Args:
        rule: the function. Its arguments after the `Entry` need numbers as defaults, and become the agent's parameters.
    """
    rule = getattr(rule, "py_func", rule)
    if not inspect.isfunction(rule) or not (parameters := list(inspect.signature(rule).parameters.values())):
        raise RegretlabError("A planning rule must be a function whose first argument is the Entry.")
    defaults = {}
    for p in parameters[1:]:
        if (
            p.kind is not p.POSITIONAL_OR_KEYWORD
            or p.default is p.empty
            or p.name in ("preset", "pool", "problem", "rng")
        ):
            raise RegretlabError(f"The rule's parameter {p.name!r} must be an ordinary one, with a number as default.")
        defaults[p.name] = check_real(f"The default of {p.name}", p.default)
    if defaults.pop("scale", 1) != 1:
        raise RegretlabError("scale is a multiplier on top of the other parameters, so its default must be 1.")
    members = {"name": rule.__name__, "_rule": rule, "presets": {"custom": defaults}}
    members |= {"limits": dict.fromkeys(defaults, (-math.inf, math.inf)), "__doc__": rule.__doc__}
    return type(
        rule.__name__, (RuleAgent,), members | {"__module__": rule.__module__, "__qualname__": rule.__qualname__}
    )
