"""What the league's few seeds hide: rare runs that stay stuck, and the price of avoiding them.

python benchmarks/long_runs.py DIR [stuck] [longer] [price]      all are resumable studies in DIR
"""

import sys
from pathlib import Path

import numpy as np

import regretlab as rl
from regretlab.agents import agent_class, tuning_mark

STUCK = 0.01  # regret per episode, in a run's last half
RISKY = {"bandit": {"id": "Bandit-v0", "args": {"means": [0.3, 0.5, 0.4, 0.45, 0.2]}}, "gap": "GapLowerBound-v0"}
CONTROLS = ("uniform", "greedy", "epsilon-greedy")


def count_stuck(out: Path, agents: list, episodes: int, seeds: int) -> None:
    for name, env in RISKY.items():
        players = [each for each in agents if name == "bandit" or not agent_class(each["name"]).bandit_rival]
        rl.Study([env], players, episodes, seeds).run(out / name)
        for (agent, preset), rows in rl.load_results(out / name).groupby(["agent", "preset"], sort=False):
            ends = [np.interp([episodes / 2, episodes], run.episode, run.regret) for _, run in rows.groupby("seed")]
            count = sum(end - middle > STUCK * episodes / 2 for middle, end in ends)
            print(f"{name}, {agent} ({preset}): {count} of {seeds} stuck, regret {np.mean(ends, axis=0)[1]:.0f}")


def stuck(out: Path) -> None:
    count_stuck(out, [{"name": name} for name in rl.list_agents() if name not in CONTROLS], 10**5, 100)


def longer(out: Path) -> None:
    names, presets = ["o-ts-mdp", "o-ts-mdp+", "ts-mdp", "strong-euler"], {"preset": ["tuned", "narrow"]}
    count_stuck(out, [{"name": name, "grid": presets} for name in names], 10**6, 40)


def price(out: Path) -> None:
    """The score on panel 1 with "tuned" and with "narrow". A bandit agent plays the league's bandit alone."""
    retuned = [name for name in rl.list_agents() if tuning_mark(agent_class(name), "tuned")]
    for part, envs in (("mdps", rl.league_panel(1)), ("bandit", rl.league_panel(1)[-1:])):
        names = [name for name in retuned if bool(agent_class(name).bandit_rival) == (part == "bandit")]
        agents = [{"name": name, "grid": {"preset": ["tuned", "narrow"]}} for name in names]
        rl.Study(envs, agents, 10**4, 20).run(out / part)
        means = rl.summarize(rl.load_results(out / part)).set_index(["agent", "preset"])["regret"]
        scores = np.exp(np.log(means.clip(lower=1)).groupby(["agent", "preset"]).mean()).unstack()
        print(scores.assign(ratio=scores["tuned"] / scores["narrow"]).round(2))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (stuck, longer, price)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1], name))
