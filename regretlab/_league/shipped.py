"""The built-in agents' results: panel-N.json, which benchmarks/league.py writes.

values    for each problem and seed, V* and the uniform policy's value
agents    for each agent: its preset; its `mark`; and by length and problem, each seed's regret and the stuck seeds
"""

import json
from importlib import resources
from typing import Any

from regretlab._league.standings import Result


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
