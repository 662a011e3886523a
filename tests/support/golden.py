"""Short runs whose results are pinned to the bit. To add the missing ones: python tests/support/golden.py

An entry is never changed. Its key holds the agent's revision and the engine's, so a change of either gets new entries.
"""

import functools
import hashlib
import json

import gymnasium as gym
import numpy as np
from kit import ROOT, is_bandit, play
from surface import agents_by_preset

import regretlab as rl
from regretlab.agents import engine_revision, tuning_mark

FOLDER = ROOT / "tests/stored/golden"
# The listed ones have over 64 states. Counts are pooled where the MDP is stationary.
MODELS = ("dense", "dense-stationary", "listed", "listed-stationary", "one-state")
BANDITS = ("arms", "gaussian-arms")
EPISODES = 400
BRIEF = {("sos-ops-rl", "paper", on): 20 for on in ("listed", "listed-stationary")}  # it draws 556 rows for each pair
# An entry pins a formula. These agents keep the constants that their entries were recorded with.
CONSTANTS = {
    "randql": {"width": 0.137, "burn_in": 0.839},
    "opsrl": {"width": 0.826, "burn_in": 0.23},
    "bayes-ucbvi": {"width": 1.43, "burn_in": 0.287},
}
DEEP = {"ppo": {"n_steps": 32}, "a2c": {}, "dqn": {"learning_starts": 40}}


@functools.cache
def model(name):
    return rl.load_mdp(FOLDER / f"{name}.npz")


@functools.cache
def stored():
    return json.loads((FOLDER / "results.json").read_text())


def digest(*arrays):
    return hashlib.sha256(b"".join((np.asarray(each, "<f8") + 0.0).tobytes() for each in arrays)).hexdigest()[:16]


def recorded_as(agent):
    """The first release's entries for "tuned" hold today's "narrow"."""
    preset = agent.params["preset"]
    return "tuned" if preset == "narrow" else "retuned" if tuning_mark(type(agent), preset) else preset


def engine_mark(agent, on, **params):
    engine = engine_revision(rl.make_agent(agent, rl.Problem.of(model(on), EPISODES), EPISODES, **params))
    return f", engine {engine}" if engine else ""


def cases(name):
    """Keys and (model, params). With a paper's constants most values sit at their caps, so they are also narrowed."""
    found = {}
    for preset, agent in agents_by_preset(name).items():
        for on in BANDITS if is_bandit(name) else MODELS:
            for scale in (1, 0.5 if preset in ("tuned", "narrow") else 0.004):
                key = f"{name}, revision {agent.revision}, {recorded_as(agent)}, scale {scale}, {on}"
                key += engine_mark(name, on, preset=preset)
                key += f", {BRIEF[name, preset, on]} episodes" if (name, preset, on) in BRIEF else ""
                found[key] = (
                    on,
                    {"preset": preset, "scale": scale} | (CONSTANTS.get(name, {}) if preset == "tuned" else {}),
                )
    return found


def summary(regret, gap_regret, reward, agent):
    """The final regret, for a person to read; then every bit of the curves, and of the next plan."""
    policy = agent.plan()
    return [regret[-1], digest(regret, gap_regret, reward), digest(policy, agent.Q, getattr(agent, "lower_V", 0))]


def agent_result(name, on, params):
    run = rl.run(model(on), name, BRIEF.get((name, params.get("preset"), on), EPISODES), 3, params)
    return summary(run.regret, run.gap_regret, run.reward, run.learner)


def deep_result(name):
    """The defaults, and a regret whose last digits depend on torch's build."""
    params = rl.run(model("dense"), name, 1).params
    return [params, rl.run(model("dense"), name, 30, 3, DEEP[name]).regret[-1]]


def env_result(name):
    env = gym.make(name)
    mdp = env.unwrapped.mdp
    policy = np.indices(mdp.shape[:2]).sum(0) % mdp.n_actions
    steps = [play(env, each, seed)[0] for each, seed in ((policy, 3), (rl.solve(mdp).policy, None))]
    return [mdp.fingerprint, digest(rl.solve(mdp).gaps), digest(steps)]


if __name__ == "__main__":
    wanted = {name: functools.partial(env_result, name) for name in rl.list_envs()}
    wanted |= {name: functools.partial(deep_result, name) for name in DEEP}
    for name in rl.list_agents():
        wanted |= {key: functools.partial(agent_result, name, *case) for key, case in cases(name).items()}
    entries = stored() | {key: compute() for key, compute in wanted.items() if key not in stored()}
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (FOLDER / "results.json").write_text(f"{{\n{lines}\n}}\n")
    print(f"{len(entries) - len(stored())} added")
