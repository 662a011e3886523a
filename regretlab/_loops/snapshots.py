"""An agent as it was at moments of its run."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_count, require
from regretlab._loops.loop import TabularLoop
from regretlab._sim import POLICY, TABLES
from regretlab.mdp import MDP, check_policy

_MOST = 1000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A moment of a run, from `run(..., snapshots=...)`. Taking it does not change the run.

    Attributes:
        episode: how many episodes had been played.
        agent: the agent's name.
        regret: the cumulative regret so far.
        mdp: the model that it plays on.
        learner: a copy of the agent, which has planned the next episode.
        policy: that plan, as (H, S) actions or (H, S, A) probabilities.
        regret_paid: (H, S, A), how much of the regret each step, state and action has cost.
        visits: (H, S, A), how often each action had been taken.
    """

    episode: int
    agent: str
    regret: float
    mdp: MDP = field(repr=False)
    learner: Any = field(repr=False)
    policy: np.ndarray = field(repr=False)
    regret_paid: np.ndarray = field(repr=False)
    visits: np.ndarray = field(repr=False)


def check_snapshots(snapshots: Any, episodes: int) -> list[int]:
    """The moments, in order."""
    is_list = isinstance(snapshots, list | tuple | range) or getattr(snapshots, "ndim", 0) == 1
    if (count := len(snapshots) if is_list else check_count("snapshots, unless it is a list,", snapshots, 0)) > _MOST:
        raise RegretlabError(f"That is {count:,} snapshots; the limit is {_MOST:,}.")
    if not is_list:
        moments = [0]
        for left in reversed(range(min(count, episodes))):  # the first steps are one episode long, so none repeats
            factor = (episodes / moments[-1]) ** (1 / (left + 1)) if moments[-1] else 0
            moments.append(max(moments[-1] + 1, round(moments[-1] * factor)) if left else episodes)
        return moments[1:]
    moments = sorted({check_count("A snapshot's episode", each, 0) for each in snapshots})
    if moments and moments[-1] > episodes:
        raise RegretlabError(f"There can be no snapshot after {moments[-1]:,} episodes: the run has {episodes:,}.")
    return moments


def take_snapshots(
    player: TabularLoop, mdp: MDP, name: str, moments: list[int], episodes: int, tick: Callable[[int], Any]
) -> dict[int, Snapshot]:
    """Play up to the last of the moments. The loop must be watching both tables."""
    assert player.meter
    require(40 * math.prod(mdp.shape) * len(moments), f"Keeping {len(moments):,} snapshots")
    _copied(player.agent)  # if that fails, it should not be at the end of a long run
    taken = {}
    for moment in moments:
        player.drive(moment, tick)
        if moment < episodes:  # the plan is the loop's own, since a copy may share a generator through a closure
            planner, plan = player.preview()
            learner = _copied(planner) if planner is player.agent else planner
        else:
            plan = (learner := _copied(player.agent)).plan()
        policy, regret = np.array(check_policy(plan, mdp.shape)), player.record()[1][-1:, POLICY].sum()
        paid, visits = map(player.meter.read(moment).__getitem__, TABLES)
        taken[moment] = Snapshot(moment, name, float(regret), mdp, learner, policy, paid, visits)
    return taken


def _copied(agent: Any) -> Any:
    try:
        return copy.deepcopy(agent)
    except TypeError as error:
        raise RegretlabError(f"A snapshot needs a copy of {type(agent).__name__}, but that fails: {error}") from error
