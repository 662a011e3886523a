# %% [markdown]
# # Exact regret for a deep agent in your own environment
#
# A learning curve says how much an agent earns. It does not say how much more it could have earned, or where it goes
# wrong. If your environment is small, regretlab can find its true model and tell you both, exactly. This tutorial needs
# [the extra `sb3`](../../docs/start.md#install), and runs in about a minute.

# %%
import gymnasium as gym
import numpy as np
import pandas as pd
import torch
from stable_baselines3 import PPO

import regretlab as rl

EPISODES, SEEDS = 1000, 3
torch.set_num_threads(1)  # more threads only slow so small a network

# %% [markdown]
# ## Your environment
#
# This is an ordinary Gymnasium environment, which knows nothing of regretlab. A coin next to the start pays 0.2 for
# each step spent on it, and a treasure behind the wall pays 1. An episode lasts 16 steps. The agent sees only
# where it is, which is enough here: the best route does not depend on the time.

# %%
MAP = [
    "S.#.T",
    "c.#..",
    ".....",
]


class Cave(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (15,))
    action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.column = 0, 0
        return self.observe(), {}

    def step(self, action):
        down, right = [(-1, 0), (0, 1), (1, 0), (0, -1)][action]
        row, column = self.row + down, self.column + right
        if 0 <= row < 3 and 0 <= column < 5 and MAP[row][column] != "#":
            self.row, self.column = row, column
        return self.observe(), {"c": 0.2, "T": 1.0}.get(MAP[self.row][self.column], 0.0), False, False, {}

    def observe(self):
        return np.eye(15, dtype=np.float32)[5 * self.row + self.column]


def make():
    return gym.wrappers.TimeLimit(Cave(), 16)


# %% [markdown]
# ## Find its model
#
# `tabulate` tries every action in every state that it can reach. `state` tells it what a state is: a key that holds all
# that the future depends on. It refuses a key that leaves something out, and an environment that is random. For a
# random one, [write the model as a function](../../docs/own-environments.md#a-model-written-as-code).
#
# With the model, `solve` gives the optimal policy, and `occupancy` where any policy spends its time. Keys of the form
# (row, column) are drawn as a grid.


# %%
def position(env):
    return env.unwrapped.row, env.unwrapped.column


mdp = rl.tabulate(make(), state=position)
best = rl.solve(mdp)
print(f"{mdp.n_states} states; the best return is {best.value:.1f}")


def draw(policy, title):
    return rl.plot_states(mdp, rl.occupancy(mdp, policy), policy=policy, title=title).figure


draw(best.policy, "Where the optimal policy spends its steps").savefig("optimal.png")

# %% [markdown]
# ## Train, and measure
#
# Two additions to your training code do it. `RegretTracker` checks each real step against the model, and raises an
# error if they ever disagree. `RegretCallback` reads the network's action probabilities in every state, and
# computes what that policy is worth. Neither changes the training.
#
# Regret is undiscounted, so use `gamma=1`. With `n_steps` a multiple of 16, updates fall between episodes, so that each
# episode has one policy to score.


# %%
def train(seed):
    env, callback = rl.RegretTracker(make(), mdp, state=position), rl.RegretCallback()
    model = PPO("MlpPolicy", env, gamma=1, n_steps=16 * 20, seed=seed, device="cpu").learn(16 * EPISODES, callback)
    print(f"seed {seed}: regret {callback.policy_regret:,.0f} in {callback.episodes:,} episodes")
    return model, callback.to_frame("PPO", "Cave")


models, frames = zip(*map(train, range(SEEDS)), strict=True)

# %% [markdown]
# ## Put it beside tabular agents
#
# The built-in MDP agents can play the model, in a fraction of a second. Their regret is in the same units, so it shows
# what careful exploration costs here. A flat curve has found the optimal policy; a straight, rising one has not.

# %%
rl.Study([{"env": mdp, "label": "Cave"}], ["recommended", "psrl"], EPISODES, SEEDS).run("results/cave")
frame = pd.concat([*frames, rl.load_results("results/cave")])
rl.plot_regret(frame, cut=False).figure.savefig("regret.png")

# %% [markdown]
# PPO's settings were not searched, so this is the cost of a first try, and not the best that PPO can do.
#
# ## See what it learned
#
# `policy_table` reads the network at every step and state. From that table come its exact value and its
# whereabouts, with no rollouts and no noise.

# %%
policy = rl.policy_table(models[0])
print(f"PPO's policy is worth {rl.evaluate(mdp, policy)[0] @ mdp.p0:.2f}, of {best.value:.1f}")
draw(policy, "Where PPO spends its steps").savefig("ppo.png")

# %% [markdown]
# PPO has settled on the coin. Its learning curve would have risen and levelled off, and looked like a success.
#
# ## Next
#
# - [Deep learners](../../docs/deep.md): other algorithms, vector environments, episodes that end early, and a network
#   of your own without Stable-Baselines3.
# - [Your own environment](../../docs/own-environments.md): MiniGrid, toy-text, and what `tabulate` refuses.
