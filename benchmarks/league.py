"""Plays the built-in agents whose shipped league results are stale, and writes them into the package.

python benchmarks/league.py DIR [AGENT ...]      it resumes in DIR. All agents take about two and a half CPU-hours.
"""

import json
import sys
from pathlib import Path

import regretlab as rl
from regretlab._league import panels, shipped


def renew(panel: int, name: str, mark: str, out: Path) -> None:
    runs = rl.league([name], [], out / name, panel=panel).runs.sort_values(["episode", "seed"], kind="stable")
    content, rounds = shipped.stored(panel), {}
    for (length, env), rows in runs.groupby(["episode", "env"], sort=False):
        regrets = [float(f"{regret:.6g}") for regret in rows["regret"]]
        rounds.setdefault(str(length), {})[env] = [regrets, rows["seed"][rows["stuck"]].tolist()]
        if length == runs["episode"].min():
            content["values"][env] = rows[["optimal_value", "uniform_value"]].round(12).to_numpy().tolist()
    content["agents"][name] = {"preset": runs["preset"].iloc[0], "mark": mark, "runs": rounds}
    content["agents"] = {each: content["agents"][each] for each in shipped.MEMBERS if each in content["agents"]}

    def lines(part: dict) -> str:
        return ",\n".join(f"{json.dumps(key)}: {json.dumps(x, separators=(',', ':'))}" for key, x in part.items())

    text = ",\n".join(f'"{key}": {{\n{lines(part)}\n}}' for key, part in content.items())
    Path(shipped.__file__).with_name(f"panel-{panel}.json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    for panel in panels.ROUNDS:
        for name, mark in shipped.marks(panel, sys.argv[2:] or shipped.MEMBERS).items():
            if shipped.stored(panel)["agents"].get(name, {}).get("mark") != mark:
                renew(panel, name, mark, Path(sys.argv[1]))
                print(f"panel {panel}: {name}", flush=True)
