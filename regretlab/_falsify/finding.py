"""What a search returns, in numbers, in words and as files."""

import itertools
import math
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regretlab._base import RegretlabError, printable
from regretlab._falsify.evidence import FLOOR, LEVEL, LONGER, Evidence, finals, share_interval, stuck_share
from regretlab._files import save_mdp
from regretlab._plots import Style, number
from regretlab.mdp import MDP

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_TRIALS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """The result of `falsify`. It is true if something was found, and `print` tells the whole story.

    The numbers come from fresh seeds on `nearest`. They are NaN if there was no time to play any.

    Attributes:
        mdp: the MDP that breaks the agent, or None if nothing was found.
        faults: the goals that it is confirmed to meet, among "regret", "stuck" and "claims".
        episodes: the length of a run.
        trials: how many MDPs were tried.
        nearest: `mdp` if there is one, or else the nearest miss. None if there was no time to play any.
        regret: the agent's mean regret.
        reference: the mean regret of the agent that it was compared with.
        ratio: `regret / max(reference, 1)`.
        low: the lower end of a 99% interval for the ratio.
        high: its upper end.
        stuck: the share of the agent's runs whose regret has turned linear, and is so too in a run ten times as long.
        reference_stuck: that share for the reference.
        broken: for each claim that failed, the share of the audited runs in which it did.
        paid: the agent's mean regret, by the (h, s, a) at which it was paid.
        seeds: those that each agent played on `nearest`.
    """

    mdp: MDP | None
    faults: tuple[str, ...]
    episodes: int
    trials: int
    nearest: MDP | None = None
    regret: float = math.nan
    reference: float = math.nan
    ratio: float = math.nan
    low: float = math.nan
    high: float = math.nan
    stuck: float = math.nan
    reference_stuck: float = math.nan
    broken: dict[str, float] = field(default_factory=dict)
    paid: np.ndarray | None = None
    seeds: tuple[int, ...] = ()
    _evidence: Evidence | None = None
    _story: str = ""

    def __bool__(self) -> bool:
        return self.mdp is not None

    def __repr__(self) -> str:
        return printable(self._story, keep="\n")

    def plot(self, *, style: Style | None = None) -> "Figure":
        """Draw the runs on `nearest` and the actions for which the agent paid, and return the figure.

        Args:
            style: a `Style`, for the size, fonts, colours and names.
        """
        from regretlab._falsify.drawing import finding_figure

        if self._evidence is None or self.paid is None:
            raise RegretlabError("The search ended before it had played any MDP, so there is nothing to draw.")
        return finding_figure(self._evidence, self.paid, style)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the MDP (.json, for `load_mdp`), the figure (.png) and the story (.txt), and return the MDP's path.

        Args:
            folder: where to write. Their name is new there, so no earlier finding is lost.
        """
        if self.mdp is None:
            raise RegretlabError("Nothing was found, so there is nothing to save. The nearest miss is in `nearest`.")
        (folder := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
        stems = (f"finding-{j}" for j in itertools.count(1))
        path = folder / f"{next(stem for stem in stems if not any(folder.glob(f'{stem}.*')))}.json"
        save_mdp(self.mdp, path)
        path.with_suffix(".txt").write_text(f"{self}\n", encoding="utf-8")
        self.plot().savefig(path.with_suffix(".png"), dpi=150)
        return path


def finding_of(evidence: Evidence | None, goals: tuple[str, ...], episodes: int, trials: int) -> Finding:
    nothing = f"Nothing found among {trials:,} MDPs."
    few = " That is few: allow more seconds, or fewer episodes." * (trials < _FEW_TRIALS)
    if evidence is None:
        return Finding(None, (), episodes, trials, _story=f"{nothing} There was no time to confirm any.{few}")
    is_found = bool({*(faults := evidence.faults())} & {*goals})
    counts = Counter(name for names in evidence.broken for name in names)
    numbers: dict[str, Any] = dict(zip(("ratio", "low", "high"), evidence.ratio(), strict=True)) | {
        "regret": float(finals(evidence.own).mean()),
        "reference": float(finals(evidence.others).mean()),
        "stuck": stuck_share(evidence.own),
        "reference_stuck": stuck_share(evidence.others),
        "broken": {name: count / len(evidence.broken) for name, count in counts.items()},
        "paid": np.mean([run.paid for run in evidence.own], axis=0),  # type: ignore[arg-type]
        "seeds": tuple(range(evidence.first_seed, evidence.first_seed + len(evidence.own))),
    }
    head = f"{nothing}{few} The nearest miss:"
    head = f"Found, among {trials:,} MDPs: {_verdict(evidence, faults)}." if is_found else head
    story = f"{head}\n\n{evidence.sketch}\n\n{_measures(evidence, list(counts))}"
    mdp, faults = (evidence.mdp, faults) if is_found else (None, ())
    return Finding(mdp, faults, episodes, trials, evidence.mdp, **numbers, _evidence=evidence, _story=story)


def _verdict(evidence: Evidence, faults: tuple[str, ...]) -> str:
    c = evidence.contest
    words = {"regret": f"does far worse than {c.reference.name}", "stuck": "keeps paying", "claims": "breaks a claim"}
    return f"{c.agent.name} {', and '.join(words[fault] for fault in faults)}"


def _measures(evidence: Evidence, broken: list[str]) -> str:
    c, (ratio, low, high) = evidence.contest, evidence.ratio()
    own, others = (number(finals(runs).mean()) for runs in (evidence.own, evidence.others))
    floor = f", counted as {FLOOR:g}" * bool(finals(evidence.others).mean() < FLOOR)
    stuck = [_share([run.stuck for run in runs]) for runs in (evidence.own, evidence.others)]
    allowed = f", where {100 * c.delta:g}% may"
    lines = [
        f"On {len(evidence.own)} fresh seeds from {evidence.first_seed}, of {c.episodes:,} episodes, "
        f"with {LEVEL:.0%} intervals:",
        f"  regret: {own}, against {others}{floor} for {c.reference.name}: "
        f"{number(ratio)} times as much ({number(low)} to {number(high)})",
        f"  stuck, also after {LONGER * c.episodes:,}: {stuck[0]}, against {stuck[1]}",
        *(f"  {name} fails: {_share([name in each for each in evidence.broken])}{allowed}" for name in broken),
    ]
    return "\n".join(lines)


def _share(flags: list[bool]) -> str:
    low, high = share_interval(flags)
    return f"{sum(flags)} of {len(flags)} runs ({low:.0%} to {high:.0%})"
