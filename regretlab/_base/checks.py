"""The checks of arguments that every room shares."""

import contextlib
import math
import numbers
import operator
from collections.abc import Iterable, Mapping
from typing import Any

from regretlab._base.errors import RegretlabError, unknown


def check_choice(what: str, value: Any, known: Iterable[str]) -> str:
    known = list(known)
    if not isinstance(value, str) or value not in known:
        raise unknown(what, value, known)
    return value


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """A whole number. Floats such as 1e6 are welcome; booleans and fractions are not."""
    try:
        count = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    except TypeError:
        count = None
    if count is None or isinstance(value, bool) or count < minimum:
        raise RegretlabError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    if count >= 2**63:
        raise RegretlabError(f"{name} must be below 2^63, not {value!r}.")
    return count


def parse_count(name: str, value: Any, minimum: int = 1) -> int:
    """`check_count` for what may be text, such as "1e6" or "1_000_000"."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = int(value) if value.replace("_", "").isdigit() else float(value)
    return check_count(name, value, minimum)


def check_real(name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, strict: bool = False) -> float:
    """A finite number in [low, high], or in (low, high) if `strict`."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    with contextlib.suppress(OverflowError):  # an integer beyond float64
        if is_number and math.isfinite(value) and (low < value < high if strict else low <= value <= high):
            return float(value)
    bounds = f"({low:g}, {high:g})" if strict else f"[{low:g}, {high:g}]"
    raise RegretlabError(f"{name} must be a finite number in {bounds}, not {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    if isinstance(value, str) or value not in (True, False):
        raise RegretlabError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_params(name: str, value: Any) -> dict[str, Any]:
    """An agent's parameters, as a new dict. None gives an empty one."""
    if not isinstance(value, Mapping | None):
        raise RegretlabError(f"{name} must be a dict such as {{'preset': 'theory'}}, not {value!r}.")
    return dict(value or {})


def check_version(what: str, found: Any, current: int) -> None:
    """A stored format's version must be one that this release knows."""
    if check_count(f"{what}'s format version", found) > current:
        raise RegretlabError(
            f"{what} has format version {found}; this release reads up to {current}. Upgrade regretlab."
        )
