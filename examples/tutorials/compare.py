# %% [markdown]
# # Compare a new algorithm with the baselines
#
# You have an idea for a bonus. This tutorial takes it to a paper's figure and table: write it, check it, tune it and
# its rivals with one budget, and compare them on problems that the tuning never saw. It runs in about two minutes on
# two cores. If you stop it, running it again resumes it.

# %%
import math

import regretlab as rl

EPISODES, SEEDS, TRIALS = 10_000, 20, 24

# %% [markdown]
# ## Write the agent
#
# Most model-based agents differ only in how they compute Q for one step, state and action. Write that rule, and
# regretlab does the counting, the backward induction and the compiling. From `x` we read the visits `n`, the mean
# reward `r_hat`, the expected value of the next state, and their variances; `help(rl.Entry)` lists the rest. The other
# arguments become the agent's parameters.
#
# Our idea is noise that is always optimistic, and as wide as the estimate's standard error. `x.z` is a fresh
# standard normal draw.


# %%
@rl.planning_rule
def mine(x, width=1.0, burn_in=1.0):
    if x.n == 0:
        return x.steps_left  # the most that an untried action could be worth
    error = width * math.sqrt((x.r_variance + x.next_variance) / x.n) + burn_in * x.steps_left / x.n
    return min(x.steps_left, x.r_hat + x.next_value + error * abs(x.z))


# %% [markdown]
# An algorithm that does not fit such a rule can be [any class](../../docs/own-agents.md). The rest of this tutorial is
# the same for it.
#
# ## Check it
#
# `check_agent` raises an error unless the agent learns, repeats for a seed, and survives being saved. Then try one run.

# %%
rl.check_agent(mine)
run = rl.run("RiverSwim-v0", mine, EPISODES)
print(f"regret {run.regret[-1]:.1f} after {EPISODES:,} episodes")

# %% [markdown]
# ## Tune everyone alike
#
# Constants matter as much as ideas, so a tuned agent against untuned rivals shows nothing. Give each the same search,
# on problems like those that you will report, but not the same ones. Here that is a shorter river, and other random
# MDPs: with `instance_per_seed` each seed draws its own, and `tune` uses seeds that no study does.
#
# All three agents have a `width` and a `burn_in`, so they get the same ranges. Without `space`, a built-in agent uses
# ranges of its own.

# %%
random_mdps = {"id": "TabularEpisodic-v0", "label": "Random MDPs", "instance_per_seed": True}
training = [{"id": "RiverSwim-v0", "args": {"n_states": 5, "horizon": 15}}, random_mdps]
space = {"width": (0.03, 3), "burn_in": (0.003, 3)}

agents = []
for label, agent in {"mine": mine, "ucbvi": "ucbvi", "euler": "euler"}.items():
    best = rl.tune(agent, training, space, trials=TRIALS, episodes=EPISODES, out=f"results/tuning/{label}")
    agents.append({"name": agent, "label": label, "params": best.params})
    print(f"{label}: {best.params}, from {best.runs} runs")

# %% [markdown]
# `tune` warns if a winner lies at the edge of its range, or if some of its runs got stuck on a wrong policy, as one
# of ours did. Remember that warning: we come back to it.
#
# ## Run the study
#
# A study plays every agent on every environment, once for each seed, on all your cores. A `grid` makes one environment
# for each value.

# %%
envs = [{"id": "RiverSwim-v0", "label": "RiverSwim", "grid": {"n_states": [4, 6, 8]}}, random_mdps]
rl.Study(envs, agents, EPISODES, SEEDS).run("results/compare")

frame = rl.load_results("results/compare")
print(rl.summarize(frame)[["env", "agent", "regret", "low", "high", "stuck"]].round(1).to_string(index=False))

# %% [markdown]
# `low` and `high` are a 95% interval for the mean over seeds. One `stuck` run can outweigh all the others, so always
# look at that column.
#
# To tell whether a difference is real, compare runs that share a seed. An interval that holds 0 decides nothing.

# %%
print(rl.compare(frame, baseline="mine").round(1).to_string(index=False))

# %% [markdown]
# ## Draw the figure
#
# A `Style` sets the size and type for a two-column paper, and the names to print. Include the PDF at its own size.

# %%
names = {"mine": "Ours", "ucbvi": "UCBVI", "euler": "EULER", "n_states": "States, $S$"}
style = rl.Style("column", font="serif", colors={"mine": "crimson"}, order=["mine"], tex=names)
rl.plot_regret(frame[frame.env == "Random MDPs"], style=style).figure.savefig("regret.pdf")

# %%
rl.plot_scaling(frame[frame.env_id == "RiverSwim-v0"], "n_states", style=style).figure.savefig("scaling.pdf")

# %% [markdown]
# `report` writes the rest: a page with every figure, and the main table as `table.tex`. `bundle` packs the study with
# your source, so that a reviewer can recompute it with `regretlab verify paper.zip --all --trust`.

# %%
print(rl.report("results/compare", formats=["pdf"], style=style))
rl.bundle("results/compare", "paper.zip")

# %% [markdown]
# ## Before you publish
#
# Ours wins here, but constants fit the problems they were tuned on, and `tune` warned us. On the stochastic problems
# of [the league](../../docs/league.md), about a quarter of its runs get stuck, and it falls behind both rivals. So try
# to break your agent before a reviewer does:
#
# - `rl.league([agents[0]], max_episodes=10**4).standings` ranks it among all the built-in agents, in about a minute.
# - `print(rl.falsify(mine, agents[0]["params"]))` [searches](../../docs/falsify.md) for a small MDP on which it fails.
# - Run longer. A width that does not grow with time, like ours, can lock onto a wrong policy for ever.
# - Read each baseline's [page](../../docs/agents/index.md) for its departures from its paper. Its `tuned` preset, which
#   we searched here, is the paper's formula with practical constants, and has no guarantee.
