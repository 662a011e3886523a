"""Writes docs/environments.md and its pictures from the environments themselves."""

import inspect
import re
from pathlib import Path

import gymnasium as gym
from matplotlib.image import imsave

import regretlab as rl
from regretlab.envs._families import builder

DOCS = Path(__file__).parents[1]
INTRODUCTION = """\
# Environments

<!-- Written by docs/tools/gallery.py. -->

Every id works with no arguments, and takes `observation` and `render_mode` (`"ansi"` or `"rgb_array"`).
All accept `horizon`, `n_states`, `n_actions` and `instance_seed`; a size that the family fixes must agree
with it, and the seed changes nothing where nothing is drawn. The figures are for the defaults, from
`regretlab inspect ID`, over every step, state and action / over those that can be reached.
[Hardness](mdps.md#hardness) defines them: Var\\* is `variance`, and G is `reward_bound`.
"""
PAPERS = {
    "Hu, Zhang, Hegde and Schmidt 2023": "https://proceedings.mlr.press/v216/hu23a.html",
    "Simchowitz and Jamieson 2019": "https://arxiv.org/abs/1905.03814",
    "Osband, Russo and Van Roy 2013": "https://arxiv.org/abs/1306.0940",
    "Osband et al. 2020": "https://arxiv.org/abs/1908.03568",
    "Osband and Van Roy 2017": "https://arxiv.org/abs/1607.00215",
    "Domingues, Menard, Kaufmann and Valko 2021": "https://arxiv.org/abs/2010.03531",
    "OPSRL": "agents/opsrl.md",
    "RandQL": "agents/randql.md",
    "UCBMQ": "agents/ucbmq.md",
}


def section(name: str) -> str:
    build, mdp = builder(name), gym.make(name).unwrapped.mdp
    summary, description, source = inspect.getdoc(build).split("\n\n")
    source = re.sub("|".join(map(re.escape, PAPERS)), lambda paper: f"[{paper[0]}]({PAPERS[paper[0]]})", source)
    arguments = ", ".join(f"`{p.name}={p.default!r}`" for p in inspect.signature(build).parameters.values())
    every, reachable = rl.analyze(mdp).summary(), rl.analyze(mdp).reachable.summary()
    cells = [f"{mdp.n_states}, {mdp.n_actions}, {mdp.horizon}", f"{rl.solve(mdp).value:.6g}"]
    cells += [f"{every[k]:.4g} / {reachable[k]:.4g}" for k in ("gap_min", "inverse_gap_sum", "variance_max")]
    cells.append(f"{every['reward_bound']:.4g}")
    table = "| S, A, H | V* | gap_min | Sum of 1/gap | Largest Var* | G |\n|---|---|---|---|---|---|\n"
    text = "\n\n".join([summary, description.removeprefix("Description: ").replace("\n", " "), source])
    text = text.replace(f"\n\n{description[13]}", f"\n\n{description[13].upper()}", 1).replace("*", r"\*")
    picture = f'<img src="figures/envs/{name}.png" alt="{name}" width="480">'
    return f"\n## {name}\n\n{picture}\n\n{text}\n\nArguments: {arguments}\n\n{table}| {' | '.join(cells)} |\n"


def page() -> str:
    return INTRODUCTION + "".join(map(section, rl.list_envs()))


if __name__ == "__main__":
    (DOCS / "environments.md").write_text(page())
    for name in rl.list_envs():
        env = gym.make(name, render_mode="rgb_array")
        (h, s), _ = env.reset(seed=0)
        for _ in range(min(3, env.unwrapped.mdp.horizon - 1)):
            (h, s), *_ = env.step(rl.solve(env.unwrapped.mdp).policy[h, s])
        imsave(DOCS / f"figures/envs/{name}.png", env.render())
