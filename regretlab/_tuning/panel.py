"""The problems that our own presets are tuned on. No report uses these instances or sizes.

A lock onto a wrong policy is rare, so the smallest problems, which invite it, get many more seeds.
"""

from typing import Any

import numpy as np

from regretlab.mdp import MDP


def _family(label: str, name: str, drawn: bool = False, **args: Any) -> dict[str, Any]:
    return {"id": f"{name}-v0", "label": label, "args": args, "instance_per_seed": drawn}


def _arms(label: str, *means: float) -> dict[str, Any]:
    return _family(label, "Bandit", means=list(means)) | {"repeats": 8}


def _lottery(sure: float, chance: float) -> MDP:
    """The first step chooses between a state that pays `sure`, and a chance of one that pays 1."""
    P = np.tile(np.eye(4)[:, None], (1, 2, 1))
    P[0] = [0, 1, 0, 0], [0, 0, chance, 1 - chance]
    return MDP(P, np.tile([[0], [sure], [1], [0]], 2), 2)


def _high_rewards() -> MDP:
    """Every reward is far above the bottom of its range, which punishes pessimism about unseen pairs."""
    rng = np.random.default_rng(10**6)
    return MDP(rng.dirichlet(np.ones(4), (4, 3)), rng.uniform(0.8, 1, (4, 3)), 6, rewards="bernoulli")


def tuning_panel(bandit: bool = False) -> list[dict[str, Any]]:
    """The environments that `tune` uses by default, as a new list that you may add to.

    Args:
        bandit: whether to give the five bandits that bandit agents get, in place of eleven small MDPs.
    """
    six_arms = _arms("six arms", 0.52, 0.6, 0.45, 0.54, 0.4, 0.48)
    if bandit:
        return [
            six_arms,
            _arms("two arms", 0.42, 0.5),
            _arms("high arms", 0.87, 0.8, 0.95, 0.9),
            _arms("rare wins", 0.05, 0.1, 0.02, 0.15, 0.08, 0.1, 0.04, 0.06),
            _arms("many arms", 0.8, *np.linspace(0.5, 0.72, 14).round(3).tolist()),
        ]
    return [
        _family("random", "TabularEpisodic", True, n_states=4, horizon=8),
        _family("stationary", "TabularEpisodic", True, n_states=8, horizon=6, stationary=True, sparsity=0.5),
        _family("min-gap", "MinGapLowerBound", width=3, epsilon=0.08),
        _family("river", "RiverSwim", n_states=5, horizon=14),
        _family("deep sea", "DeepSea", True, size=7),
        _family("lock", "CombinationLock", True, horizon=7, n_actions=2),
        _family("grid", "GridWorld", layout=["S..#", ".#..", "...G"], slip=0.2, horizon=10),
        {"mdp": _high_rewards(), "label": "high rewards"},
        {"mdp": _lottery(0.1, 0.2), "label": "lottery", "repeats": 4},
        _family("gaps", "GapLowerBound", gaps=[[0.12, 0], [0, 0.1], [0.15, 0]], horizon=6) | {"repeats": 16},
        six_arms | {"repeats": 16},
    ]
