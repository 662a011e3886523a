"""The built-in agents' results: panel-N.json, which benchmarks/league.py writes.

values    for each problem and seed, V* and the uniform policy's value
agents    for each agent: its preset; its `mark`; and by length and problem, each seed's regret and the stuck seeds
"""

import hashlib
import json
from collections.abc import Sequence
from importlib import resources
from typing import Any

from regretlab._league.panels import ROUNDS, study_of
from regretlab._league.standings import Result
from regretlab._study import Outcome, design_of, plan_tasks
from regretlab.agents import BUILT_IN

MEMBERS = tuple(cls.name for cls in BUILT_IN if not cls.bandit_rival)


def stored(panel: int) -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath(f"panel-{panel}.json").read_bytes())


def results(panel: int) -> dict[str, list[Result]]:
    values = (content := stored(panel))["values"]
    return {
        name: [
            Result(env, name, agent["preset"], seed, int(length), regret, seed in stuck, "policy", *values[env][seed])
            for length, envs in agent["runs"].items()
            for env, (regrets, stuck) in envs.items()
            for seed, regret in enumerate(regrets)
        ]
        for name, agent in content["agents"].items()
    }


def marks(panel: int, names: Sequence[str] = MEMBERS) -> dict[str, str]:
    """For each agent, a digest of its first runs' keys. It changes whenever a stored study would start again."""
    digests = {name: hashlib.sha256() for name in names}
    for part in ROUNDS[panel]:
        for task in plan_tasks(design_of(study_of(panel, part, names))._replace(seeds=[0]), Outcome()):
            digests[task.player.entry.label].update(task.key(pinned=True).encode())
    return {name: digest.hexdigest()[:16] for name, digest in digests.items()}
