"""What running a study did."""

import warnings
from dataclasses import dataclass, field
from typing import Any

from regretlab._base import RegretlabError, RegretlabWarning


@dataclass
class Outcome:
    """What `Study.run` did.

    Attributes:
        computed: how many runs it finished, whether it began, resumed or extended them.
        reused: how many runs the folder already held.
        episodes_played: how many episodes it played, over all runs.
        failures: a line for each run that failed, with the file that holds its traceback.
        notes: the warnings that it gave.
    """

    computed: int = 0
    reused: int = 0
    episodes_played: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class StudyFailed(RegretlabError):
    """Some runs of a study failed, and all the others are stored.

    Args:
        outcome: what the study did, with a line for each failure. It is kept as the attribute `outcome`.
    """

    def __init__(self, outcome: Outcome) -> None:
        shown = "".join(f"\n  {line}" for line in outcome.failures[:10])
        super().__init__(f"{len(outcome.failures)} run(s) failed; the others are stored.{shown}")
        self.outcome = outcome

    def __reduce__(self) -> Any:
        return type(self), (self.outcome,), vars(self)


def note(outcome: Outcome, message: str) -> None:
    """Say something aloud, once."""
    if message not in outcome.notes:
        outcome.notes.append(message)
        warnings.warn(message, RegretlabWarning, stacklevel=5)
