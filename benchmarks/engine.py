"""The engine on sparse and on large problems, beside a bare C loop. Agents have their defaults. Run `make bench`."""

import ctypes
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
from speed import race

import regretlab as rl
from regretlab._loops import start
from regretlab.agents import agent_class
from regretlab.agents._engine import transitions

HERE = Path(__file__).parent
SPARSE = {"lake": 3, "rooms": 3, "Taxi": 1, "DeepSea": 1}  # and the successors of a row


def problem(name: str) -> gym.Env:
    if name in ("lake", "Taxi"):
        source, horizon = ("FrozenLake8x8-v1", 100) if name == "lake" else ("Taxi-v4", 50)
        return rl.TabularEnv(rl.from_gymnasium(gym.make(source), horizon=horizon))
    if name in SPARSE:
        return gym.make("GridWorld-v0") if name == "rooms" else gym.make("DeepSea-v0", size=50)
    return gym.make("TabularEpisodic-v0", n_states=int(name))


class Idle:
    def __init__(self, problem, rng):
        self.policy = np.zeros((problem.horizon, problem.n_states), int)

    def plan(self):
        return self.policy

    def observe(self, h, s, a, r, s_next):
        pass


def warmed_up(name: str, agent: str | type, episodes: int, sized: bool = True):
    """A function that plays more episodes, with sized code if that is wanted and there is any."""
    player = start(problem(name), agent, 10**7, 0, {})
    if sized:
        player.speed_up(1e6)
    player.advance(episodes)
    return lambda more: player.advance(player.episodes + more)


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
        agents = {agent: warmed_up(name, agent, 2000) for agent in ("ucbvi", "o-ts-mdp")}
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
        times = race({agent: warmed_up(name, agent, 300, sized=False) for agent in agents}, seconds=0.03)
        dear = [agent for agent in agents if np.median(times[agent] / times["ucbvi"]) > 5]
        print(f"  {name:8}" + ", ".join(f"{agent} {ratio(times, agent, 'ucbvi').strip()}" for agent in dear))


def samplers() -> None:
    print("\nAfter 500 episodes: microseconds")
    agents = ("ucbvi", "psrl", "opsrl", "bayes-ucbvi")
    for name in (*SPARSE, "20", "50"):
        times = race({agent: warmed_up(name, agent, 500) for agent in agents})
        print(f"  {name:8}" + "".join(f"{agent:>12} {np.median(each):7.1f}" for agent, each in times.items()))
    (idle,) = race({"idle": warmed_up("5", Idle, 1000, sized=False)}).values()
    print(f"  a plain Python agent that does nothing, at S = 5: {np.median(idle):.1f}")


def steps() -> None:
    print("\nucbvi: the time just after a switch against that just before")
    for sizes in (("16", "17"), ("64", "65"), ("128", "129")):
        times = race({name: warmed_up(name, "ucbvi", 20_000) for name in sizes})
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
    samplers()
