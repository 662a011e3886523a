"""The MDPs that are searched. The optimiser chooses their traits, and chance wires up an MDP that has them."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regretlab._falsify.sketch import Action, Outcome, Sketch, rounded, whole
from regretlab.mdp import solve

if TYPE_CHECKING:
    from optuna import Trial


class Traits(NamedTuple):
    states: int
    steps: int
    corridor: int
    actions: int
    wiring: str  # "any": anywhere; "forward": to later states; "lock": one action moves on, and the others go back
    gambles: float  # the share of the actions that have more than one outcome
    chance: float  # of a gamble's rare outcome
    stake: str  # what a gamble decides: the "reward", the next "state", "both", or a "scatter" over all states
    prize: bool  # whether the rare reward is 1, or else 0
    level: float  # the size of rewards
    paying: float  # the share of the actions that pay at all
    lead: float  # how far the best gamble is above each sure action, as a share of the room below it; 0 leaves it
    noise: float


def suggest(trial: "Trial", bandit: bool, noisy: bool) -> Traits:
    def perhaps(name: str, share: float, low: float, high: float) -> float:
        """0, or in a share of its range a number from low to high, on a log scale."""
        place = trial.suggest_float(name, 1 - 1 / share, 1)
        return low * (high / low) ** place if place > 0 else 0.0

    states = 1 if bandit else trial.suggest_int("states", 1, 8, log=True)
    return Traits(
        states=states,
        steps=1 if bandit else trial.suggest_int("steps", 1, 10, log=True),
        corridor=0 if bandit else round(perhaps("corridor", 0.5, 2, 16)),
        actions=trial.suggest_int("actions", 2, 10 if bandit else 5, log=True),
        wiring=trial.suggest_categorical("wiring", ["any", "forward", "lock"]) if states > 1 else "any",
        gambles=trial.suggest_float("gambles", 0, 1),
        chance=rounded(trial.suggest_float("chance", 0.01, 0.5, log=True)),
        stake=trial.suggest_categorical("stake", ["reward", "state", "both", "scatter"]) if states > 1 else "reward",
        prize=trial.suggest_categorical("prize", [True, False]),
        level=trial.suggest_float("level", 0, 1),
        paying=trial.suggest_float("paying", 0, 1),
        lead=perhaps("lead", 0.85, 0.05, 0.9) * (1 if trial.suggest_float("leader", -1, 2) > 0 else -1),
        noise=float(f"{perhaps('noise', 0.2, 0.05, 1):.1g}") if noisy else 0.0,
    )


def wire(t: Traits, rng: np.random.Generator) -> Sketch:
    pairs = t.states * t.actions
    is_gamble = (rng.permutation(pairs) < round(t.gambles * (pairs - 0.6) + 0.4)).reshape(t.states, t.actions)
    keys = rng.integers(t.actions, size=t.states)
    states = [[_action(t, rng, s, a == keys[s], is_gamble[s, a]) for a in range(t.actions)] for s in range(t.states)]
    sketch = Sketch(tuple(map(tuple, states)), t.steps, t.corridor, t.noise).tidied()
    for s in reversed(range(len(sketch.states) if t.lead else 0)):
        sketch = _with_lead(sketch, s, t.lead)
    return sketch


def _action(t: Traits, rng: np.random.Generator, s: int, is_key: bool, is_gamble: bool) -> Action:
    last = t.states - 1
    low = min(s + 1, last) if t.wiring == "forward" else 0
    usual, other = rng.integers(low, t.states, size=2).tolist()
    reward = rounded(t.level * rng.uniform(0.5, 1.5) * (rng.random() < t.paying))
    if t.wiring == "lock":
        usual, reward = (min(s + 1, last), float(s == last)) if is_key else (0, rounded(reward / t.steps))
    if not is_gamble:
        return (Outcome(1, usual, reward),)
    if t.stake == "scatter":
        return whole(
            [Outcome(round(p, 2), y, reward) for y, p in enumerate(rng.dirichlet(np.ones(t.states - low)), low)]
        )
    chance = rounded(min(t.chance * rng.uniform(0.7, 1.3), 0.5))
    rare = Outcome(chance, usual if t.stake == "reward" else other, reward if t.stake == "state" else float(t.prize))
    return whole([Outcome(1 - chance, usual, 1 - reward if not t.prize and t.stake != "state" else reward), rare])


def _with_lead(sketch: Sketch, s: int, lead: float) -> Sketch:
    """Set the rewards of a state's sure actions, so that at the first step they are close to its best other one."""
    state, Q = sketch.states[s], solve(replace(sketch, corridor=0).mdp()).Q[0, s]
    rivals = [a for a, action in enumerate(state) if len(action) > 1] or [int(Q.argmax())]
    best, changed = Q[rivals].max(), list(state)
    for a, (outcome, *_) in enumerate(state):
        if a not in rivals:
            level = min(max(outcome.reward + best - Q[a], 0), 1)  # the reward with which it would tie
            changed[a] = (outcome._replace(reward=rounded(level - lead * max(min(level, 1 - level), 0.01))),)
    return replace(sketch, states=(*sketch.states[:s], tuple(changed), *sketch.states[s + 1 :]))
