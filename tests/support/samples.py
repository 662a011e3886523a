"""How stored samples are continued, both when they are recorded and when they are tested."""

import numpy as np
from golden import digest
from kit import play

import regretlab as rl


def continuation(agent, mdp):
    """Every bit of an agent's next 30 episodes."""
    env = rl.TabularEnv(mdp)
    steps = [play(env, agent.plan(), seed, agent)[0] for seed in range(30)]
    return digest(steps, agent.plan(), agent.Q)


def knowledge(agent):
    """All that an agent has learned, and its random state, however it holds them."""
    if isinstance(agent, rl.Algorithm):
        return digest(
            *agent.learned_tables().values(), agent.Q, agent.rng.bit_generator.state["state"]["state"] % 2**50
        )
    state = agent._machine.state()
    order = np.lexsort(state["transitions"].T)
    if "samples.transitions" in state:
        (t, s, a), inv_total = state["transitions"].T[:3], state.pop("samples.inv_total")
        state["samples.transitions"] = (state["samples.transitions"] * inv_total[t, :, s, a])[order]
        del state["samples.pseudo"]  # it is the rest of a row
    state["transitions"] = state["transitions"][order]
    return digest(*(state[name] for name in sorted(state)))


def rest_of_episode_and_next(env):
    """Of an environment that has taken one step."""
    horizon = env.unwrapped.mdp.horizon
    steps = [env.step(1) for _ in range(horizon - 1)]
    first = env.reset()[0]
    steps += [env.step(0) for _ in range(horizon)]
    return digest(first, np.array([step[0] for step in steps]), [step[1] for step in steps])
