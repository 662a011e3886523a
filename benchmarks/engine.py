"""The engine on sparse and on large problems, beside a bare C loop and release 0.1. Run `make bench`.

Against the release an agent has the preset "narrow", which is that release's "tuned". Otherwise it has its defaults.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from players import SPARSE, problem, warmed_up
from speed import race

import regretlab as rl
from regretlab._loops import start
from regretlab.agents import agent_class
from regretlab.agents._engine import transitions

HERE = Path(__file__).parent
ALL = (*SPARSE, "5", "20", "50")


def floor_of(library: ctypes.CDLL, name: str):
    (H, S, A), B, rng = problem(name).unwrapped.mdp.shape, SPARSE[name], np.random.default_rng(0)
    to, p = rng.integers(S, size=B * S * A, dtype=np.int32), np.full(B * S * A, 1 / B)
    arrays = to, p, rng.random(S * A), np.zeros((H + 1, S)), np.zeros((H, S), np.int32)
    return lambda episodes: library.plan(ctypes.c_long(episodes), S, A, H, B, *(each.ctypes for each in arrays))


def ratio(times: dict, name: str, other: str) -> str:
    return f"{np.median(times[name] / times[other]):5.2f}x"


def sparse(library: ctypes.CDLL) -> None:
    print("After 2,000 episodes: microseconds, and the time against the column before")
    for name in SPARSE:
        agents = {agent: warmed_up(start, name, agent, 2000, "") for agent in ("ucbvi", "o-ts-mdp")}
        times = race({"floor": floor_of(library, name)} | agents)
        floor, ucbvi, o_ts = map(np.median, times.values())
        print(
            f"  {name:8} floor {floor:6.1f}   ucbvi {ucbvi:6.1f} {ratio(times, 'ucbvi', 'floor')}"
            f"   o-ts-mdp {o_ts:6.1f} {ratio(times, 'o-ts-mdp', 'ucbvi')}"
        )


def dearest() -> None:
    print("\nEvery agent that takes over 5x ucbvi's time, after 300 episodes")
    agents = [name for name in rl.list_agents() if not agent_class(name).bandit_rival]
    for name in ("5", "lake", "Taxi"):
        times = race({agent: warmed_up(start, name, agent, 300, "", sized=False) for agent in agents}, seconds=0.03)
        dear = [agent for agent in agents if np.median(times[agent] / times["ucbvi"]) > 5]
        print(f"  {name:8}" + ", ".join(f"{agent} {ratio(times, agent, 'ucbvi').strip()}" for agent in dear))


def against_release(worker: subprocess.Popen, agent: str, names: tuple[str, ...], episodes: int) -> None:
    def ask(line: object) -> float:
        print(line, file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    print(f"\n{agent} after {episodes:,} episodes: microseconds in release 0.1 and now, and the gain")
    for name in names:
        ask(f"{name} {agent} {episodes}")
        times = race({"then": ask, "now": warmed_up(start, name, agent, episodes, "narrow" * (agent != "empty"))})
        print(
            f"  {name:8}{np.median(times['then']):10.2f}{np.median(times['now']):10.2f} {ratio(times, 'then', 'now')}"
        )


def steps() -> None:
    print("\nucbvi: the time just after a switch against that just before")
    for sizes in (("16", "17"), ("64", "65"), ("128", "129")):
        times = race({name: warmed_up(start, name, "ucbvi", 20_000, "") for name in sizes})
        padded = [-(-int(name) // 8) * 8 for name in sizes]
        work = padded[1] * int(sizes[1]) / (padded[0] * int(sizes[0]))
        print(f"  S = {sizes[0]} to {sizes[1]}: {ratio(times, *sizes[::-1])}, for {work:.2f}x the padded entries")
    for S in ("64", "65", "200", "500"):
        print(f"  S = {S}, packed to dense counts: {both_forms(problem(S))}")


def both_forms(env) -> str:
    """With the counts that random steps have left at the moment of the switch."""
    agent, rng, players = rl.make_agent("ucbvi", env, 10**7), np.random.default_rng(0), {}
    H, S, A = agent.problem.shape
    while not len(agent._machine.model.seen.dense):
        for h, s, a, s_next in rng.integers([H, S, A, S], size=(1000, 4)).tolist():
            agent.observe(h, s, a, 0.0, s_next)
    for form, cost in (("packed", 1e-9), ("dense", 1e9)):
        with mock.patch.object(transitions, "SLOT_COST", cost):
            twin = start(env, "ucbvi", 10**7, 0, {})
        twin.agent._machine.restore(agent._machine.state())
        twin.speed_up(1e6)
        players[form] = lambda more, twin=twin: twin.advance(twin.episodes + more)
    return ratio(race(players, seconds=0.02), "dense", "packed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        flags = "-O3", "-march=native", "-ffast-math", "-fPIC", "-c"  # linked without fast-math, which would be global
        subprocess.run(["cc", *flags, HERE / "floor.c", "-o", f"{folder}/floor.o"], check=True)
        subprocess.run(["cc", "-shared", f"{folder}/floor.o", "-o", f"{folder}/floor.so"], check=True)
        sparse(ctypes.CDLL(f"{folder}/floor.so"))
    steps()
    dearest()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    released = os.environ | {"PYTHONPATH": str(HERE.parent / "build/release-0.1")}
    with subprocess.Popen([sys.executable, HERE / "players.py"], env=released, **pipes) as worker:
        for agent in ("ucbvi", "o-ts-mdp"):
            against_release(worker, agent, (*SPARSE,), 2000)
            against_release(worker, agent, ("5", "20", "50", *("64", "65", "200", "500") * (agent == "ucbvi")), 20_000)
        for agent in ("psrl", "opsrl", "bayes-ucbvi"):
            against_release(worker, agent, ALL, 500)
        against_release(worker, "empty", ("5",), 1000)
