"""Three ideas from the papers' open questions, as agents. docs/theory.md has their scores.

python benchmarks/open_questions.py DIR      tunes them
regretlab reproduce league --out DIR --agent benchmarks/open_questions.py:shared_gaussian ...
"""

import math
import sys
from pathlib import Path

import regretlab as rl
from regretlab.agents import OPSRL, sqrt, where


@rl.planning_rule
def shared_gaussian(x, width=0.59, burn_in=0.49):
    """O-TS-MDP with one normal for the whole episode (Hu et al., section 6)."""
    sd = width * math.sqrt(x.horizon / x.n) + burn_in * x.horizon / x.n if x.n else x.horizon
    return x.r_hat + x.next_value + sd * max(x.shared_z, 0.0)


class ClippedDirichlet(OPSRL):
    """OPSRL with a single sample, raised to the posterior mean if it falls below (the same section)."""

    name = "clipped_dirichlet"
    presets = {"tuned": {"samples": 1, "width": 0.887, "burn_in": 0.109}}

    def backup(x, own, c):
        n, prior = c.evidence * x.n, c.pseudo_count
        mean = (n * x.r_hat + 1) / (n + 2) + (n * x.next_value + prior * (x.steps_left - 1)) / (n + prior)
        return max(x.sampled_Q, mean)


class VarianceBackup(rl.Planner):
    """Optimism by standard errors that are carried backward as variances (against Theorem 2.3).

    `mean` is an estimate without any bonus, and `error` its variance: the pair's own, plus that of the next states.
    """

    name = "variance_backup"
    presets = {"tuned": {"width": 3.88, "burn_in": 0.81}}
    carry = ("mean", "error")

    def backup(x, own, c):
        v = x.steps_left
        here = (x.next_mean_variance + x.r_variance) * x.inv_n + (c.burn_in * v) ** 2 * x.inv_n * x.inv_n
        error = where(x.n > 0, here + x.next_error_propagated, v * v / 4)
        mean = where(x.n > 0, x.r_hat + x.next_mean, v / 2)
        return mean + c.width * sqrt(error), mean, error


SPACES = {
    shared_gaussian: {"width": (0.08, 1.0), "burn_in": (0.02, 1.5)},
    VarianceBackup: {"width": (1.2, 6.0), "burn_in": (0.1, 2.5)},
    ClippedDirichlet: OPSRL.space,
}

if __name__ == "__main__":
    for agent, space in SPACES.items():
        budget = {"trials": 16, "seeds": 1} if agent is ClippedDirichlet else {}  # it is slow
        print(rl.tune(agent, space=space, out=Path(sys.argv[1], agent.__name__), **budget), flush=True)
