"""The problems and players of engine.py. Run by itself, it plays for engine.py with whichever regretlab it imports."""

import sys
import time

import gymnasium as gym
import numpy as np

import regretlab as rl

SPARSE = {"lake": 3, "rooms": 3, "Taxi": 1, "DeepSea": 1}  # and the successors of a row


def problem(name: str) -> gym.Env:
    if name in ("lake", "Taxi"):
        source, horizon = ("FrozenLake8x8-v1", 100) if name == "lake" else ("Taxi-v4", 50)
        return rl.TabularEnv(rl.from_gymnasium(gym.make(source), horizon=horizon))
    if name in SPARSE:
        return gym.make("GridWorld-v0") if name == "rooms" else gym.make("DeepSea-v0", size=50)
    return gym.make("TabularEpisodic-v0", n_states=int(name))


class Empty:
    def __init__(self, problem, rng):
        self.policy = np.zeros((problem.horizon, problem.n_states), int)

    def plan(self):
        return self.policy

    def observe(self, h, s, a, r, s_next):
        pass


def warmed_up(start, name: str, agent: str, episodes: int, preset: str, sized: bool = True):
    """A function that plays more episodes, with sized code if that is wanted and there is any."""
    player = start(problem(name), Empty if agent == "empty" else agent, 10**7, 0, {"preset": preset} if preset else {})
    if sized and agent != "empty":
        player.speed_up(1e6)
    player.advance(episodes)
    return lambda more: player.advance(player.episodes + more)


if __name__ == "__main__":
    from regretlab.experiments._run import start  # where release 0.1 has it

    for line in sys.stdin:
        if len(words := line.split()) > 1:
            play, episodes = warmed_up(start, words[0], words[1], int(words[2]), "".join(words[3:])), 0
        else:
            episodes = int(line)
        began = time.process_time()
        play(episodes)
        print(time.process_time() - began, flush=True)
