"""Finds the constants of each agent's "tuned" preset, with the public `rl.tune` on its default panel.

python benchmarks/tune.py DIR [AGENT ...]      it resumes in DIR, and prints what stands in each class's `presets`
"""

import sys
from pathlib import Path

import regretlab as rl

UNTUNED = ("uniform", "greedy")
# AMB pays at a steady rate until it eliminates an action, so in a short run it cannot be told from a stuck agent.
BUDGETS = {"amb": {"episodes": 10**5, "seeds": 1}}

if __name__ == "__main__":
    for name in sys.argv[2:] or [name for name in rl.list_agents() if name not in UNTUNED]:
        best = rl.tune(name, out=Path(sys.argv[1], name), **BUDGETS.get(name, {}))
        print(best, best.trials.query("stage != 'search'").to_string(index=False), sep="\n", flush=True)
