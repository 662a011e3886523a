# %% [markdown]
# # Why optimism over-explores
#
# An optimistic agent adds a bonus to whatever it is unsure of. This tutorial builds a world in which that habit is
# costly, shows where the cost comes from, and removes it by changing one term. It needs only the idea of
# [regret](../../docs/start.md#what-regret-is), and runs in about a minute.

# %%
import math

import regretlab as rl

EPISODES, SEEDS = 50_000, 10

# %% [markdown]
# ## A hall and some rooms
#
# In the hall you may take a sure 0.5, or a door. The door leads to one of several rooms at random, and every room pays
# 1 with a chance of 0.4. So the door is worth 0.4, and each try of it adds 0.1 to the regret.
#
# The number of rooms changes nothing about the door: its reward is the same coin, whichever room tosses it.


# %%
def hall(rooms=4):
    def actions(state):
        return {"hall": ["door", "sure"], "out": []}.get(state, ["toss"])

    def outcomes(state, action):  # (probability, next state, reward)
        return {
            "sure": [(1, "out", 0.5)],
            "door": [(1 / rooms, f"room{i + 1}", 0) for i in range(rooms)],
            "toss": [(0.4, "out", 1), (0.6, "out", 0)],
        }[action]

    return rl.MDP.from_function("hall", actions, outcomes, horizon=2)


mdp = hall(8)
print("States:", *mdp.state_names)
print("Q* of the door and of the sure reward:", *rl.solve(mdp).Q[0, 0, :2].round(3))

# %% [markdown]
# ## Two agents that differ in one term
#
# Both value an action as its mean reward so far, plus the value of where it has led. After n tries such an estimate is
# off by up to about 1 / sqrt(n), and each agent adds a term of that size. The optimist always adds it. The sampler
# multiplies it by `x.z`, a fresh standard normal for each state and action, so it points down as often as up.


# %%
@rl.planning_rule
def optimist(x):
    return x.r_hat + x.next_value + 1 / math.sqrt(x.n + 1)


@rl.planning_rule
def sampler(x):
    return x.r_hat + x.next_value + 1 / math.sqrt(x.n + 1) * x.z


# %% [markdown]
# ## What the optimist believes
#
# Stop the optimist after 1,000 episodes, and compare its values Q with the true ones, Q\*. Each coloured
# patch is an action that can be taken in that state at that step.

# %%
run = rl.run(mdp, optimist, 1000)
rl.plot_Q(run).savefig("beliefs.png")

agent = run.learner  # visits is by (state, action), and bonus by (step, state, action); action 2 is the toss
print(f"The door: {agent.visits[0, 0]} tries, and a bonus of {agent.bonus[0, 0, 0]:.2f}")
print(f"A room: {agent.visits[2:, 2].mean():.0f} tries, and a bonus of {agent.bonus[1, 2:, 2].mean():.2f}, on average")

# %% [markdown]
# In the hall, the optimist rates the door as highly as the sure reward. The right panel shows why: it overrates every
# room. The door itself is well known, and its own bonus is small. But each room has had only an eighth of the tries, so
# each has a large bonus. The door's value is the average over the rooms, and an average of large bonuses is large.
#
# The rooms' real errors do not add up like that. Some rooms were lucky and some were not, and in the average their luck
# cancels. With W rooms and n tries of the door:
#
# | | In one room | Averaged over the rooms |
# |---|---|---|
# | The real error | sqrt(W / n), up or down | sqrt(1 / n) |
# | The optimist's bonus | sqrt(W / n), always up | sqrt(W / n) |
# | The sampler's noise | sqrt(W / n), up or down | sqrt(1 / n) |
#
# The optimist plans as if every room had been unlucky at once. It gives up the door only when sqrt(W / n) falls below
# the gap of 0.1, which takes about 100 W tries. The sampler's noise cancels just as the real errors do.
#
# ## The price
#
# So the optimist's regret should grow with the number of rooms, and the sampler's should not. A study tests that. It
# includes a published agent of each kind: `ucbvi-bernstein` is an optimist, and `psrl` samples.

# %%
envs = [{"env": hall, "grid": {"rooms": [1, 4, 16, 64]}}]
rl.Study(envs, [optimist, sampler, "ucbvi-bernstein", "psrl"], EPISODES, SEEDS).run("results/optimism")
frame = rl.load_results("results/optimism")
rl.plot_scaling(frame, "rooms").figure.savefig("rooms.png")

# %% [markdown]
# Read the slopes, since the levels depend on each agent's constants. A slope of 1 is regret in proportion to the rooms,
# and 0 is regret that ignores them. With one room the optimist is the better of our two agents. With 64 it takes the
# door for thousands of episodes after the sampler has mostly stopped:

# %%
rl.plot_regret(frame[frame.rooms == 64]).figure.savefig("curves.png")

# %% [markdown]
# ## What this does not show
#
# Optimism buys something. With a wide enough bonus, an optimist almost never underrates the best action, so it cannot
# overlook it. That is what most proofs of regret bounds use, and it is harder to show for a sampler.
#
# Nor is the cost a flaw of this one bonus. [Simchowitz and Jamieson](https://arxiv.org/abs/1905.03814) prove that a
# whole class of optimistic algorithms must pay for the number of states on a game like this one, which regretlab has
# as [`MinGapLowerBound-v0`](../../docs/environments.md#mingaplowerbound-v0).
#
# ## Try this
#
# 1. Make the rooms pay with a chance of 0.45. Predict the optimist's regret with 64 rooms, and then run it.
# 2. Give the sampler `x.shared_z`, one draw for all states, in place of `x.z`. Why do the rooms matter again?
# 3. Divide the optimist's bonus by ten, run 50 seeds, and read the column `stuck` of `rl.summarize(frame)`.
