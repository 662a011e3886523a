"""The league's problems, lengths and seeds. Published scores depend on them: to change one, add a panel beside it."""

import copy
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from regretlab._base import RegretlabError, check_count
from regretlab._league import problems
from regretlab._study import Study
from regretlab.envs import takes_instance_seed

NEWEST = 2
FIRST_INSTANCE = {1: 100, 2: 200}
DETERMINISTIC = ("deep sea", "lock", "minigrid")
FLOOR = 1  # a mean regret below this counts as this


class Round(NamedTuple):
    name: str  # of its study's folder
    episodes: int
    seeds: int
    problems: Collection[str]


# Each problem is a family with its arguments, or a function.
_PROBLEMS: dict[int, dict[str, Any]] = {
    1: {
        "random": ("TabularEpisodic-v0", {}),
        "gap": ("GapLowerBound-v0", {}),
        "min-gap": ("MinGapLowerBound-v0", {"width": 8}),
        "river": ("RiverSwim-v0", {}),
        "deep sea": ("DeepSea-v0", {}),
        "lock": ("CombinationLock-v0", {}),
        "grid": ("GridWorld-v0", {"layout": ["S.#..", "..#..", ".....", "#.#.G"], "horizon": 12}),
        "bandit": ("Bandit-v0", {"means": [0.3, 0.5, 0.4, 0.45, 0.2]}),
    },
    2: {
        "gap": ("GapLowerBound-v0", {"gaps": [[0, 0.2, 0.06], [0.1, 0, 0.3], [0.25, 0.04, 0]], "horizon": 4}),
        "min-gap": ("MinGapLowerBound-v0", {"width": 12, "epsilon": 0.04}),
        "hard tree": ("HardTree-v0", {"wait": 2, "horizon": 8}),
        "contextual": ("ContextualBandit-v0", {"n_states": 4, "horizon": 5}),
        "bounded": ("BoundedReward-v0", {"n_states": 5, "horizon": 6}),
        "chain": ("Chain-v1", {"size": 7}),
        "lake": problems.frozen_lake,
        "open grid": ("OpenGrid-v0", {"rows": 4, "columns": 4, "horizon": 10}),
        "six arms": ("SixArms-v0", {"horizon": 12}),
        "jackpot": problems.jackpot,
        "thin ice": problems.thin_ice,
        "bandit": ("Bandit-v0", {"means": [0.62, 0.7, 0.55, 0.66, 0.35, 0.6, 0.5, 0.67]}),
        "noisy bandit": (
            "Bandit-v0",
            {"means": [0.45, 0.4, 0.5, 0.3], "rewards": "gaussian", "spread": [0.1, 0.3, 0.5, 0.05]},
        ),
        "deep sea": ("DeepSea-v0", {"size": 12}),
        "lock": ("CombinationLock-v0", {"horizon": 12, "n_actions": 4}),
        "minigrid": problems.minigrid_room,
    },
}
ROUNDS = {
    1: (Round("short", 10**4, 20, _PROBLEMS[1].keys()),),
    2: (
        Round("short", 10**4, 20, _PROBLEMS[2].keys()),
        Round("long", 10**5, 10, _PROBLEMS[2].keys() - DETERMINISTIC),
        Round("long-deterministic", 10**5, 5, DETERMINISTIC),
        Round("longest", 10**6, 10, ("gap", "bandit", "noisy bandit")),
    ),
}


def check_panel(panel: Any) -> int:
    if (number := check_count("panel", panel)) not in ROUNDS:
        raise RegretlabError(f"There is no panel {number}. The league has {' and '.join(map(str, ROUNDS))}.")
    return number


def league_panel(panel: int = NEWEST) -> list[dict[str, Any]]:
    """The league's problems, as the `envs` of a `Study`.

    A family that draws its MDP draws one for each seed. Do not tune on a panel whose scores you report.

    Args:
        panel: 1 has eight problems, and 2 has sixteen. A panel never changes.
    """
    panel, envs = check_panel(panel), []
    for label, problem in _PROBLEMS[panel].items():
        if callable(problem):
            envs.append({"mdp": problem(), "label": label})
        else:
            family, args = problem
            args = copy.deepcopy(args) | {"instance_seed": FIRST_INSTANCE[panel]}
            envs.append(
                {"id": family, "args": args, "label": label, "instance_per_seed": takes_instance_seed(*problem)}
            )
    return envs


def study_of(panel: int, part: Round, agents: Sequence[Any]) -> Study:
    envs = [env for env in league_panel(panel) if env["label"] in part.problems]
    return Study(envs, agents, part.episodes, part.seeds)
