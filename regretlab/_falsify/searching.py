"""`falsify`: its arguments, checked."""

import math
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from regretlab._base import (
    RegretlabError,
    check_choice,
    check_count,
    check_params,
    check_real,
    parse_count,
    progress_bar,
)
from regretlab._deep import baseline_of
from regretlab._falsify.evidence import Contest, Side
from regretlab._falsify.finding import Finding, finding_of
from regretlab._falsify.hunting import Hunt
from regretlab._loops import default_params, find_agent, start
from regretlab._theory import claims_of, delta_of
from regretlab.agents import WithPresets, agent_name
from regretlab.envs import TabularEnv
from regretlab.mdp import MDP

GOALS: tuple[str, ...] = ("regret", "stuck", "claims")
_SECONDS = 120


def falsify(
    agent: str | type,
    params: Mapping[str, Any] | None = None,
    *,
    goal: str | None = None,
    reference: str | type = "psrl",
    reference_params: Mapping[str, Any] | None = None,
    min_ratio: float = 5,
    claims: Iterable[str] | None = None,
    episodes: int = 10_000,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Finding:
    """Search small MDPs for one that breaks an agent. What it finds is shrunk, and confirmed on fresh seeds.

    Finding nothing proves nothing: it searches stationary MDPs of at most 8 states, behind a corridor of up to 16.
    If the agent or the reference is a bandit agent, it searches bandits.

    Args:
        agent: a name, an import path or a class. It cannot be a deep learner.
        params: for the agent, such as {"preset": "theory"}.
        goal: what to steer for. "regret": at least `min_ratio` times the reference's regret. "stuck": more runs whose
            regret turns linear than the reference has. "claims": a claim fails in more runs than the agent's `delta`
            allows, or than 5% if it has none. By default it reports any of the three, and steers for the first,
            or for the last if `claims` are given.
        reference, reference_params: the agent that it is compared with, and that one's parameters.
        min_ratio: how many times the reference's regret counts as a fault.
        claims: as in `audit`; by default the agent's attribute `claims`. "tuned" and "narrow" guarantee none, so
            under those presets they are audited only if they are given, or are the goal.
        episodes: the length of each run. A lock onto a wrong policy stands out more in a longer one.
        seconds: the time for the whole search: two minutes, unless `trials` is given.
        trials: how many MDPs to try. Without `seconds`, the same call then gives the same result on any machine.
        seed: fixes which MDPs are tried, in which order, and on which seeds.
        progress: whether to show a bar once it has taken two seconds. By default, on a terminal and in a notebook.

    Returns:
        A result that is true if something was found, and prints as a report.
    """
    began, episodes, seed = time.monotonic(), parse_count("episodes", episodes, 20), check_count("seed", seed, 0)
    trials, ratio = None if trials is None else parse_count("trials", trials), check_real("min_ratio", min_ratio, 1)
    usual = math.inf if trials else _SECONDS
    seconds = usual if seconds is None else check_real("seconds", seconds, 0, strict=True)
    goals = (GOALS if claims is None else GOALS[::-1]) if goal is None else (check_choice("goal", goal, GOALS),)

    (own, learner), (other, _) = _side(agent, params, episodes), _side(reference, reference_params, episodes)
    claimed = claims_of(claims, learner) or []
    if not claimed and goal == "claims":
        raise RegretlabError(f"{own.name} makes no claims. Give some, such as claims=['optimism'].")
    settled = learner.params if isinstance(learner, WithPresets) else default_params(own.cls) | own.params
    if claims is None and goal != "claims" and (goal or settled.get("preset") in ("tuned", "narrow")):
        claimed = []
    goals = tuple(dict.fromkeys([*goals, "claims"] if claimed else [each for each in goals if each != "claims"]))
    contest = Contest(own, other, episodes, ratio, claimed, delta_of(settled))
    hunt = Hunt(
        contest, goals, any(getattr(side.cls, "bandit_rival", "") for side in (own, other)), seed, began, seconds
    )
    with progress_bar(f"falsify {own.name}", 1, progress) as show:
        hunt.search(trials, lambda done: show(max(done / (trials or math.inf), (time.monotonic() - began) / seconds)))
        return finding_of(hunt.verdict(), goals, episodes, len(hunt.tried))


def _side(agent: str | type, params: Any, episodes: int) -> tuple[Side, Any]:
    """It is built once on a small bandit, so that a mistake shows before the search."""
    params, cls = check_params("Parameters", params), find_agent(agent, Path.cwd())
    if baseline_of(cls):
        raise RegretlabError(f"falsify plays thousands of runs, so it takes no deep agent such as {agent_name(cls)}.")
    learner = start(TabularEnv(MDP([[[1], [1]]], [[0, 1]], 1)), cls, episodes, 0, dict(params)).agent
    settings = ", ".join(str(value) if name == "preset" else f"{name}={value}" for name, value in params.items())
    name = agent_name(agent).rpartition(":")[2] + f" ({settings})" * bool(settings)
    return Side(cls, params, name), learner
