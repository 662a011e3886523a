"""The functions of a formula. Each takes numbers, NumPy arrays, or the lanes that compiled formulas work on."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from regretlab._native import WIDTH, Lanes, compiled_as, fabs, flags
from regretlab._native import exp as lane_exp
from regretlab._native import log as lane_log
from regretlab._native import sqrt as lane_sqrt
from regretlab._native import where as lane_where


def sqrt(x: Any) -> Any:
    """The square root, for use in a formula.

    Args:
        x: a number or an array.
    """
    return np.sqrt(x)


def log(x: Any) -> Any:
    """The natural logarithm, for use in a formula.

    Compiled, it is good to a few units in the last place, and the same on every system.

    Args:
        x: a number or an array.
    """
    return np.log(x)


def exp(x: Any) -> Any:
    """The exponential, for use in a formula. Compiled, it is infinite above 700, and exp(-700) below -700.

    Args:
        x: a number or an array.
    """
    return np.exp(x)


def where(condition: Any, a: Any, b: Any) -> Any:
    """A choice of two values, for use in a formula. Both are computed, so no `if` holds up the other entries.

    Args:
        condition: a comparison, or several joined by `&` and `|`.
        a: the result where it holds.
        b: the result elsewhere.
    """
    return np.where(condition, a, b)[()]


def anywhere(condition: Any) -> bool:
    """Whether a condition holds for any of the entries that a formula computes together. Use it to end an iteration.

    Args:
        condition: a comparison, such as `abs(change) > 1e-9`. An entry for which it fails may go through more rounds.
    """
    return bool(np.any(condition))


def _is_entry(kind: Any) -> bool:
    return isinstance(kind, Lanes | types.Number | types.Boolean)


@compiled_as(sqrt)
def _sqrt(x: Any) -> Any:
    return (lambda x: lane_sqrt(x)) if _is_entry(x) else lambda x: np.sqrt(x)


@compiled_as(log)
def _log(x: Any) -> Any:
    def of_entry(x: Any) -> Any:
        ordinary = (x > 0.0) & (x < math.inf)
        return lane_where(ordinary, lane_log(x * 1.0), lane_where(x >= 0.0, (x - 1.0) * math.inf, math.nan))

    return of_entry if _is_entry(x) else lambda x: np.log(x)


@compiled_as(exp)
def _exp(x: Any) -> Any:
    return (lambda x: lane_where(x <= 700.0, lane_exp(x * 1.0), x * math.inf)) if _is_entry(x) else lambda x: np.exp(x)


@compiled_as(where)
def _where(condition: Any, a: Any, b: Any) -> Any:
    if not all(map(_is_entry, (condition, a, b))):
        return lambda condition, a, b: np.where(condition, a, b)
    if getattr(condition, "dtype", condition) == types.boolean:
        return lambda condition, a, b: lane_where(condition, a, b)
    return lambda condition, a, b: lane_where(condition != 0, a, b)


@compiled_as(anywhere)
def _anywhere(condition: Any) -> Any:
    if isinstance(condition, Lanes):
        return (lambda condition: flags(condition) != 0) if condition.dtype == types.boolean else None
    return lambda condition: np.any(condition)


def _on_lanes(function: Any, implementation: Callable[[Any], Any]) -> None:
    compiled_as(function)(lambda x: implementation if x == Lanes(types.float64, WIDTH) else None)


# What people write by habit, so that it need not slow their formula down.
_on_lanes(math.sqrt, lambda x: lane_sqrt(x))
_on_lanes(abs, lambda x: fabs(x))
_on_lanes(operator.neg, lambda x: x * -1.0)
