"""CPU time per episode, exact regret included, beside NumPy, Numba and rlberry-scool. Run `make bench`.

Everything that is compared is timed in turn within each of several rounds. A ratio is the median of
the rounds' ratios. Agents run the code compiled for their sizes, as long runs do.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from numba_loop import NumbaLoop
from numpy_loop import NumpyLoop
from studies import command, study

import regretlab as rl
from regretlab._loops.running import start
from regretlab.agents._registry import agent_class

ROUNDS, SECONDS = 5, 0.1
PEER = Path(__file__).parents[1] / ".venv-peer/bin/python"
HEADLINE = {"o-ts-mdp": "hu2023", "o-ts-mdp+": "hu2023", "ucbvi": "hu2023", "ssr-bernstein": "hu2023"}
HEADLINE |= {"strong-euler": "theory"}


def race(players: dict, seconds: float = SECONDS) -> dict[str, np.ndarray]:
    """Microseconds per unit of each play(units), in every round. One that plays elsewhere returns its time."""

    def timed(play, units):
        began = time.process_time()
        elsewhere = play(units)
        return max(elsewhere if isinstance(elsewhere, float) else time.process_time() - began, 1e-7) / units

    sizes = {name: max(1, int(seconds / timed(play, 50))) for name, play in players.items()}
    rounds = [[1e6 * timed(play, sizes[name]) for name, play in players.items()] for _ in range(ROUNDS)]
    return dict(zip(players, np.array(rounds).T, strict=True))


def compiled(env, agent, preset="tuned", sized=True):
    player = start(env, agent, 10**7, 0, {"preset": preset})
    player.compile(sized)
    player.advance(20_000 if preset != "tuned" else 200)
    return lambda episodes: player.advance(player.episodes + episodes)


def stepper(env):
    def play(steps):
        env.reset(seed=0)
        for j in range(steps):
            if any(env.step(j & 1)[2:4]):
                env.reset()

    return play


def headline(S: int) -> None:
    env = gym.make("TabularEpisodic-v0", n_states=S)
    players = {name: compiled(env, name, preset) for name, preset in HEADLINE.items()}
    mdp = env.unwrapped.mdp
    times = race({"NumPy loop": NumpyLoop(mdp).play, "Numba loop": NumbaLoop(mdp).play} | players)
    print(f"\nS = {S}")
    for name, each in times.items():
        numpy, numba = (np.median(times[f"{library} loop"] / each) for library in ("NumPy", "Numba"))
        print(f"  {name:16}{np.median(each):9.2f} us {numpy:7.1f}x the NumPy loop {numba:7.2f}x the Numba loop")
    if PEER.exists():
        output = subprocess.check_output([PEER, Path(__file__).with_name("peer.py"), str(S), str(2000 // S)], text=True)
        print(f"  {'rlberry UCBVI':16}{1e6 * float(output.split()[-1]):9.0f} us")


def ours(S: int) -> None:
    env = gym.make("TabularEpisodic-v0", n_states=S)
    times = race({name: compiled(env, name) for name in ("o-ts-mdp", "recommended", "euler", "psrl")})
    print(f"\nS = {S}, tuned, as multiples of o-ts-mdp's time")
    for name, each in times.items():
        print(f"  {name:16}{np.median(each / times['o-ts-mdp']):9.2f}")


def others() -> None:
    env, arms = gym.make("TabularEpisodic-v0"), gym.make("Bandit-v0", means=np.linspace(0.1, 0.9, 10))
    print("\nThe others, tuned: at S = 5 without sized code, or on 10 arms")
    bandits = [name for name in rl.list_agents() if agent_class(name).bandit_rival]
    rest = [name for name in rl.list_agents() if name not in bandits]
    for name, each in race({name: compiled(env, name, sized=False) for name in rest}).items():
        print(f"  {name:16}{np.median(each):9.2f} us")
    for name, each in race({name: compiled(arms, name) for name in bandits}).items():
        print(f"  {name:16}{1 / np.median(each):9.1f} million rounds/s")


def gymnasium_and_start_up() -> None:
    ours = "TabularEpisodic-v0"
    envs = {"lake": gym.make("FrozenLake-v1"), "ours": gym.make(ours), "tracked": rl.RegretTracker(gym.make(ours))}
    times = race({name: stepper(env) for name, env in envs.items()})
    print(
        f"\nenv.step: {np.median(times['ours']):.2f} us, {np.median(times['lake'] / times['ours']):.1f}x FrozenLake-v1"
    )
    print(f"the tracker adds {np.median(times['tracked'] / times['ours']) - 1:.0%}")
    print(f"a study of 1,000 episodes: {statistics.median(study(1000)[0] for _ in range(3)):.2f} s")
    print(f"--help: {statistics.median(command('--help')[0] for _ in range(3)):.2f} s")
    with tempfile.TemporaryDirectory() as empty:
        script = f"import os; os.environ['REGRETLAB_CACHE_DIR'] = {empty!r}; import regretlab as rl; "
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", script + "rl.run('RiverSwim-v0', 'o-ts-mdp', 9)"], check=True)
        print(f"first run with an empty compile cache: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    for S in (5, 20, 50):
        headline(S)
        ours(S)
    others()
    gymnasium_and_start_up()
