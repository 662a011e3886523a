"""Innocent reasons for which a recomputed number may differ."""

import math
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from regretlab._bundle.verification import Difference
from regretlab._sim import LOGGED
from regretlab._study import ARITHMETIC, Record, this_platform

_MARKS = {"revision": "revision", "tuning": "tuning", "oracle": "revision of the solver"}
_MARKS |= {"engine": "revision of the engine"}


def causes(
    run: dict[str, Any], stored: Record, listing: dict[str, Any], found: Record, differences: list[Difference]
) -> Iterator[str]:
    """`run` and `listing` are the manifest's entries for the stored run and for the recomputed one."""
    here = found.info["versions"][-1]
    for used in stored.info["versions"]:
        for name in here:
            if (there := used.get(name, "not recorded")) != here[name]:
                what = "The CPU's multiply-add" if name == ARITHMETIC else name
                yield f"{what} was {there} for the authors, and is {here[name]} here."
    for key, what in _MARKS.items():
        if (there := run.get(key, 0)) != listing.get(key, 0):
            yield f"The {what} for {run['label']} was {there}, and is {listing.get(key, 0)} in this release."
    if all(each.quantity.startswith(LOGGED) for each in differences):
        yield f"Only numbers that {run['label']} logs itself differ. A time, for one, never repeats."
    if all(_is_rounding(each.stored, each.found) for each in differences):
        yield f"The first differences of {run['label']} are as small as rounding errors."


def machine_causes(index: dict[str, Any]) -> Iterator[str]:
    if index["platform"] not in ("", this_platform()):
        yield f"The platform was {index['platform']} for the authors, and is {this_platform()} here."
    installed = {str(each.name).lower().replace("_", "-"): each.version for each in metadata.distributions()}
    for name, there in index["packages"].items():
        if (here := installed.get(name.lower().replace("_", "-"), "not installed")) != there:
            yield f"{name} was {there} for the authors, and is {here} here."


def _is_rounding(x: Any, y: Any) -> bool:
    return isinstance(x, float) and isinstance(y, float) and math.isclose(x, y, rel_tol=1e-9)
