"""Whether an environment's `reset` and `step` do what its toy-text table says, by playing a copy of it."""

import copy
import inspect
import math
import reprlib
import warnings
from collections import Counter, defaultdict
from typing import Any

import gymnasium as gym
import numpy as np

from regretlab._base import RegretlabError, RegretlabWarning, own_randomness
from regretlab._files import Keyed
from regretlab.mdp import MDP, tables_of

_RESETS, _LEAST_STEPS, _MOST_STEPS = 2000, 20_000, 200_000
_LOG_ODDS = math.log(2e9)  # two tests at these odds refuse a faithful environment at most once in 10^9
Outcome = tuple[int | None, float]  # the next state, or None if nothing follows it, and the reward


def is_playable(env: Any) -> bool:
    """A table with no step has nothing to disagree with."""
    return getattr(type(env), "step", gym.Env.step) is not gym.Env.step


def check_table(base: Any, table: Keyed, mdp: MDP, knows_start: bool) -> None:
    """Refuse an environment that departs from its table, which gave `mdp`. Warn if it cannot be played."""
    try:
        with own_randomness(0):  # some environments draw from the global generators
            departure = _Trial(_twin(base), table, mdp, knows_start).departure()
    except Exception as error:  # the user's code may raise anything
        message = f"The table of {type(base).__name__} is used unchecked, as a copy cannot be played: {error!r}."
        warnings.warn(message, RegretlabWarning, stacklevel=3)
        return
    if departure:
        raise RegretlabError(
            f"{type(base).__name__} departs from its table, so the MDP would be wrong: {departure}. Make P and "
            "initial_state_distrib say what step and reset do, or build the model with load_mdp or MDP.from_outcomes."
        )


def _twin(base: Any) -> Any:
    """A copy that draws nothing. `deepcopy` would fail on a window, and build an EzPickle environment afresh."""
    while isinstance(base, gym.wrappers.TimeLimit):  # the horizon takes its place
        base = base.env
    if any(inspect.isfunction(vars(base).get(name)) for name in ("step", "reset")):
        raise TypeError("its step or reset was replaced by a function, which would act on the original")
    twin = object.__new__(type(base))
    copies = {id(base): twin} | ({id(base.env): _twin(base.env)} if isinstance(base, gym.Wrapper) else {})
    for name, value in vars(base).items():
        try:
            vars(twin)[name] = copy.deepcopy(value, copies)
        except TypeError:  # a window, an image or an open file
            vars(twin)[name] = None
    vars(twin)["render_mode"] = None
    return twin


class _Trial:
    """Whole episodes, steered to the pairs tried least. No state is ever set, since `s` may not be all of it."""

    def __init__(self, env: Any, table: Keyed, mdp: MDP, knows_start: bool) -> None:
        self.env, self.mdp, self.rng = env, mdp, np.random.default_rng(0)
        S, A, self.knows_start = len(table.states), mdp.n_actions, knows_start
        self.keyed, self.states, self.actions = table, list(table.states), list(table.actions)
        self.table = [
            [
                [(p, table.states.get(y, y), r, done) for p, y, r, done in table.rows.get((s, a), ()) if p > 0]
                for a in self.actions
            ]
            for s in self.states
        ]
        self.legal = [np.flatnonzero(row) for row in mdp.legal[0]]
        self.chances: dict[tuple[int, int, bool], dict[Outcome, float]] = {}
        self.idle = {
            s for s in range(S) if all((y, r) == (s, 0) for a in self.legal[s] for _, y, r, _ in self.table[s][a])
        }
        space = getattr(env, "observation_space", None)
        self.observes_state = isinstance(space, gym.spaces.Discrete) and space.n == S
        self.tried, self.ahead = np.zeros((2, mdp.n_states, A))
        self.starts = Counter[int]()
        self.seen = defaultdict[tuple[int, int, bool], Counter[Outcome]](Counter)

    def departure(self) -> str | None:
        """The first one found, in words."""
        self.env.reset(seed=0)
        H, h, s = self.mdp.horizon, 0, None
        for t in range(min(max(_LEAST_STEPS, 10 * self.tried.size), _MOST_STEPS)):
            if t % max(200, self.tried.size // 20) == 0:
                self.plan()
            if s is None:
                h, s = 0, self.reset()
                if not self.may_start(s):
                    break
            a, h = self.choose(s), h + 1
            if not self.table[s][a]:
                s = None
                continue
            observation, r, terminated, truncated, _ = self.env.step(self.actions[a])
            r, ended = float(r), terminated or truncated
            y = self.state(observation, ended)
            # An environment may end its own episodes at the horizon, so the last step is judged by its reward alone.
            row = s, a, h == H
            after = None if ended or h == H or y in self.idle else y
            same = [each for each in self.outcomes(*row) if each[0] == after and _same_reward(r, each[1])]
            if not same:
                end = f" and ended the episode after {h} of {H} steps" if ended and h < H else ""
                there, here, action = self.shown, self.states[s], self.actions[a]
                return (
                    f"action {action!r} in state {here!r} led to state {there}, paid {r!r}{end}, "
                    f"but P[{here!r}][{action!r}] is {reprlib.repr(self.keyed.rows[here, action])}"
                )
            self.seen[row][min(same, key=lambda each: abs(each[1] - r))] += 1
            # If the environment goes on in a state where the table is idle, so do we, for a step or two.
            s = None if ended or h == H or (y in self.idle and self.rng.random() < 0.5) else y
        for _ in range(_RESETS):
            self.reset()
        if wrong := [s for s in self.starts if not self.may_start(s)]:
            where = f"state {self.states[wrong[0]]!r}" if wrong[0] >= 0 else "a state outside the table"
            return f"reset began in {where}, which initial_state_distrib rules out"
        return self.wrong_frequency()

    def state(self, observation: Any, ended: bool = False) -> int:
        """Its number, or -1 if the table lacks it."""
        if not self.observes_state:
            base = getattr(self.env, "unwrapped", self.env)
            guesses = getattr(base, "s", None), observation, getattr(base, "state", None)
            observation = next((each for each in guesses if self.keyed.has(each)), getattr(base, "s", observation))
        self.shown = observation
        if self.keyed.has(observation):
            return self.keyed.number(observation, "state")
        if not (ended or isinstance(observation, int | np.integer)):
            raise TypeError(f"it shows {reprlib.repr(observation)}, which is no state of the table")
        return -1

    def reset(self) -> int:
        self.starts[s := self.state(self.env.reset()[0])] += 1
        return s

    def may_start(self, s: int) -> bool:
        return 0 <= s < len(self.table) and (self.mdp.p0[s] > 0 or not self.knows_start)

    def outcomes(self, s: int, a: int, last: bool) -> dict[Outcome, float]:
        if (s, a, last) not in self.chances:
            chances = self.chances[s, a, last] = defaultdict[Outcome, float](float)
            for p, y, r, done in self.table[s][a]:
                chances[None if done or last or y in self.idle else y, r] += p
        return self.chances[s, a, last]

    def plan(self) -> None:
        """Discounted value iteration, in which a pair pays less the more it was tried and an end starts again."""
        for _ in range(20):
            V = ((1 / (1 + self.tried) + self.ahead) * self.mdp.legal[0]).max(axis=1)
            V[[*self.idle, *range(len(self.table), len(V))]] = self.mdp.p0 @ V
            self.ahead = 0.95 * tables_of(self.mdp).outcomes.expect(0, V)

    def choose(self, s: int) -> int:
        legal = self.legal[s]
        best = (1 / (1 + self.tried[s]) + self.ahead[s])[legal].argmax()
        a = int(legal[self.rng.integers(len(legal)) if self.rng.random() < 0.1 else best])
        self.tried[s, a] += 1
        return a

    def wrong_frequency(self) -> str | None:
        p0 = {s: p for s, p in enumerate(self.mdp.p0.tolist()) if p > 0}
        words = "reset does not draw its states as often as initial_state_distrib says"
        odds = {words: _log_odds(self.starts, p0) if self.knows_start else 0.0}
        for (s, a, last), counts in self.seen.items():
            here, action = repr(self.states[s]), repr(self.actions[a])
            words = f"the outcomes of action {action} in state {here} do not come as often as P[{here}][{action}] says"
            odds[words] = odds.get(words, 0.0) + _log_odds(counts, self.outcomes(s, a, last))
        worst = max(odds, key=odds.__getitem__)
        return worst if max(sum(odds.values()), odds[worst] - math.log(len(odds))) > _LOG_ODDS else None


def _same_reward(paid: float, listed: float) -> bool:
    in_float32 = paid == float(np.float32(listed)) or listed == float(np.float32(paid))
    return in_float32 or math.isclose(paid, listed, rel_tol=1e-12, abs_tol=1e-15)


def _log_odds(counts: Counter[Any], chances: dict[Any, float]) -> float:
    """The log of a Bayes factor against these chances, for a Dirichlet prior around them.

    If they are right the factor has mean 1, however the number of draws was chosen. So by Markov's
    inequality it, or a product or mean of several, exceeds x with probability at most 1 / x.
    """
    weight = 10 * len(chances)
    total = math.lgamma(weight) - math.lgamma(weight + counts.total())
    for outcome, n in counts.items():
        p = chances[outcome]
        total += math.lgamma(weight * p + n) - math.lgamma(weight * p) - n * math.log(p)
    return total
