"""The steps of one episode in machine code, as the compiled and rollout loops both play them."""

from typing import Any

import numpy as np

from regretlab._base import Stream, stream
from regretlab._native import Struct, generator, invoke, kernel, table
from regretlab._sim import draw_action, draw_step, sampler
from regretlab.mdp import MDP, played_gaps


def episode_fields(mdp: MDP, seed: int) -> dict[str, Any]:
    """What `play_out` needs of a struct, beside its `policy`."""
    return {
        "world": sampler(mdp, np.random.default_rng(seed)),  # as reset(seed=seed) would seed it
        "rng": generator(stream(seed, Stream.ACTIONS)),
        "gaps": played_gaps(mdp),
        "visits": table(0, 0, 0, dtype=np.int64),  # a meter's may take its place
    }


@kernel
def play_out(x: Struct, stochastic: int, s: int, observe: int, observer: int) -> tuple[float, float]:
    """The sums of the gaps and of the rewards from a start state. The kernel at `observe` is handed each step."""
    gap, reward = 0.0, 0.0
    for h in range(len(x.gaps)):
        a = draw_action(x.rng, x.policy.probabilities[h, s]) if stochastic else x.policy.actions[h, s]
        r, s_next = draw_step(x.world, h, s, a)
        invoke(observe, (observer, h, s, a, r, s_next))
        if len(x.visits):
            x.visits[h, s, a] += 1
        gap, reward, s = gap + x.gaps[h, s, a], reward + r, s_next
    return gap, reward
