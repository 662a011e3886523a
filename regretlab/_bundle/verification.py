"""What verifying a bundle found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regretlab._base import printable

_SHOWN = 20  # lines under one heading


class Difference(NamedTuple):
    """One thing in a bundle that is not as it should be.

    Attributes:
        where: the run or the file.
        quantity: what differs.
        episode: the first checkpoint that differs, or None.
        stored: the value in the bundle.
        found: the value that it should have.
        by: where `found` comes from, in words.
    """

    where: str
    quantity: str
    episode: int | None
    stored: Any
    found: Any
    by: str = "recomputing gives"

    def __str__(self) -> str:
        at = "" if self.episode is None else f" at episode {self.episode:,}"
        return f"{self.where}: {self.quantity}{at} is {self.stored!r}, but {self.by} {self.found!r}."


@dataclass
class Verification:
    """What `verify` found. It is true if `ok` is, and prints as a report.

    Attributes:
        runs: how many finished runs the bundle holds.
        skipped: how many of those no sample could include, because their code is missing or needs `trust`.
        seed: with which `verify` chooses the same sample again.
        recomputed: the runs that were played again, by name.
        differences: named tuples of `where` (a run or a file), `quantity`, `episode` (the first checkpoint that
            differs, or None), `stored`, `found`, and `by`, which says where `found` comes from.
        failures: the runs that were chosen but could not be played, and why.
        causes: how this machine or release differs from the authors', if a recomputed number does.
        unchecked: what was not checked, and why.
        notes: the bundle's own caveats.
    """

    runs: int = 0
    skipped: int = 0
    seed: int = 0
    recomputed: list[str] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether runs were recomputed, none was skipped, and nothing differed or failed."""
        return bool(self.recomputed) and not (self.skipped or self.differences or self.failures)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        count = f"{len(self.recomputed):,} of {self.runs:,} run(s)"
        if self.ok:
            yield f"Verified {count}: recomputed, they are the same to the bit. All checksums and the CSV agree."
        elif self.differences or self.failures:
            faults = f"{len(self.differences):,} difference(s) and {len(self.failures):,} error(s)"
            yield f"FAILED with {faults}. Recomputed {count}."
        else:
            yield f"INCOMPLETE: found no difference, but had to skip {self.skipped:,} run(s). Recomputed {count}."
        if 0 < len(self.recomputed) + len(self.failures) < self.runs - self.skipped:
            yield f"The sample's seed is {self.seed}."
        parts: dict[str, list[Any]] = {"Differences": self.differences, "Errors": self.failures}
        parts |= {"Possible causes": self.causes, "Not checked": self.unchecked, "The bundle says": self.notes}
        for heading, lines in parts.items():
            yield from ("", f"{heading}:", *(f"  {line}" for line in lines[:_SHOWN])) if lines else ()
            yield from [f"  ... and {len(lines) - _SHOWN:,} more."] * (len(lines) > _SHOWN)


def run_name(run: dict[str, Any]) -> str:
    preset = f" ({run['preset']})" if run["preset"] not in ("", "tuned", "custom", "default") else ""
    return f"{run['label']}{preset} on {run['env']}, seed {run['seed']}"


def left_out(statuses: Counter[str]) -> list[str]:
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items() if status != "finished")
    return [f"Of the study's {statuses.total():,} runs, the bundle has no results for: {counts}."] if counts else []
