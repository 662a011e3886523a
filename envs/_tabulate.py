"""The exact MDP of a deterministic environment that has no table."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from regretlab._base import RegretlabError, RegretlabWarning, check_count, progress_bar, require
from regretlab.envs._exploring import Exploration, Row
from regretlab.envs._keys import State, count_actions, env_name, is_passive, key_function, layers, time_limit
from regretlab.envs._subject import Move, Path, Subject, borrowed
from regretlab.mdp import END, MAX_STATES, MDP, as_partial, checked_observations, covering_range, parts_of, solve

_PROBES, _STEPS_PER_RESET = 200, 4
_LEAST_EPISODES, _ROLLOUT_STEPS, _ROLLOUT_STEPS_IF_DRAWING = 20, 2000, 10_000


def tabulate(
    env: gym.Env[Any, Any],
    horizon: int | None = None,
    state: State | None = None,
    seeds: Iterable[int] = (0,),
    *,
    max_states: int = MAX_STATES,
    progress: bool | None = None,
) -> MDP:
    """Explore a deterministic environment, with its wrappers, into an exact MDP.

    Every action is tried in every state at every step at which it can be reached, so rewards and moves may depend
    on the step. An episode that ends early goes to one more state, the last, which absorbs and pays 0. The result
    is checked against fresh episodes. A random environment, or a key that is not Markov, is refused with the
    evidence. The environment is really played, so reset it afterwards.

    Args:
        env: a Gymnasium environment with `Discrete` actions.
        horizon: H, the number of steps in an episode. By default, the environment's time limit.
        state: a function from `env` to a key that holds all that the future depends on, apart from the step. By
            default the observation; for MiniGrid, the grid, the agent and the mission. Keys are numbered in sorted
            order, and become `state_names`. Discrete observations keep their numbers, if at least half are reached.
        seeds: an episode begins as after `reset(seed=...)` with one of these, each as likely as the others.
        max_states: the limit on states, 100,000 by default.
        progress: whether to show a bar. By default, in a terminal or a notebook.
    """
    count_actions(env)
    if horizon is None and (horizon := time_limit(env)) is None:
        raise RegretlabError("This environment has no time limit, so it needs a horizon: pass horizon=H.")
    horizon, state = check_count("horizon", horizon), key_function(env, state)
    if not np.iterable(seeds) or not (seeds := [check_count("A seed", seed, 0) for seed in seeds]):
        raise RegretlabError("seeds must list at least one seed, as in seeds=[0] or seeds=range(10).")
    with borrowed(env, horizon, state) as subject, progress_bar(f"Exploring {subject.name}", horizon, progress) as show:
        found = Exploration(subject, check_count("max_states", max_states))
        if state is None:
            _refuse_a_continuum(subject)
        subject.try_out(seeds[0])
        found.run(seeds, show)
        if state is None:
            _keep_numbers(found.shown, getattr(env, "observation_space", None))
        names = sorted(found.shown, key=_by_value)
        table = _table(found, names, seeds, subject.n_actions)
        _roll_out(subject, found, MDP.from_outcomes(**table))
    if found.sampled:
        _warn(
            f"{', '.join(sorted(found.sampled)[:5])} of {subject.name} took too many values within one state for all "
            "to be tried. Those that were made no difference. If others could, add it to the key with state=."
        )
    origin = {"source": _source(env, horizon, seeds), **_observations(env, found, names)}
    return as_partial(MDP.from_outcomes(**table, **origin))


def _by_value(name: str) -> tuple[bool, list[Any]]:
    """Names sort as their keys would, and the end comes last."""
    parts = re.split(r"(?<![\w.])(-?\d+(?:\.\d+)?)(?![\w.])", name)
    return name == END, [float(part) if j % 2 else part for j, part in enumerate(parts)]


def _keep_numbers(shown: dict[str, Any], space: Any) -> None:
    """Add the Discrete observations that were not reached, so that a state's number is its observation.

    If they are the majority they stay out. An array with a row for each observation then fits no policy's shape.
    """
    if isinstance(space, gym.spaces.Discrete) and space.start == 0 and space.n <= 2 * len(shown.keys() - {END}):
        for observation in range(space.n):
            shown.setdefault(str(observation), observation)


def _refuse_a_continuum(subject: Subject) -> None:
    """From one seed, a short horizon would give a table of states that no other episode ever visits."""
    seen: list[np.ndarray] = []
    for seed in range(_PROBES):
        subject.reset(seed)
        parts = [np.ravel(part) for part in parts_of(subject.observation).values()]
        numbers = np.concatenate([[], *(part for part in parts if part.dtype.kind == "f")])
        if not seen:
            fresh = np.ones(len(numbers), bool)  # the entries that have not repeated a value
        if len(numbers) != len(fresh):
            return
        for earlier in seen:
            fresh &= numbers != earlier
        if not fresh.any():
            return
        seen.append(numbers)
    entry = int(fresh.argmax())
    raise RegretlabError(
        f"{subject.name} has continuous states, so no table holds them: its start is random, and {_PROBES} seeds gave "
        f"entry {entry} of the observation {_PROBES} different values ({seen[0][entry]:g}, {seen[1][entry]:g}, ...). "
        "If a finite state lies behind the observation, pass it as state=."
    )


def _table(found: Exploration, names: list[str], seeds: list[int], A: int) -> dict[str, Any]:
    """Arguments of `MDP.from_outcomes`. At a step at which it cannot be reached, a state has its earliest row."""
    index = {name: s for s, name in enumerate(names)}
    earliest: dict[str, Row] = {name: (Move(name),) * A for name in names}
    for rows in reversed(found.steps):
        earliest |= {name: row for name, (row, _) in rows.items()}
    changes = []
    for h, rows in enumerate(found.steps):
        for name, (row, _) in rows.items():
            if h + 1 == len(found.steps):  # every episode ends here, whether or not the environment says so
                pairs = zip(row, earliest[name], strict=True)
                row = tuple(Move(b.state, a.reward) if a and b and a.state == END else a for a, b in pairs)
            if row != earliest[name]:
                changes.append((h, index[name], row))

    def numbers(row: Row) -> list[tuple[float, float]]:
        return [(index[move.state], move.reward) if move else (0, -np.inf) for move in row]

    columns: dict[str, Any] = {"state": np.arange(len(names))[:, None], "action": np.arange(A), "probability": 1.0}
    entries = np.array([numbers(earliest[name]) for name in names], float)
    if changes:
        require(len(found.steps) * entries.nbytes, "Building this MDP")
        entries = np.repeat(entries[None], len(found.steps), axis=0)
        columns["step"] = np.arange(len(entries))[:, None, None]
        for h, s, row in changes:
            entries[h, s] = numbers(row)
    y, r = entries[..., 0], entries[..., 1]
    p0 = np.bincount([index[found.starts[seed]] for seed in seeds], minlength=len(names)) / len(seeds)
    columns |= {"next_state": y, "reward": r, "reward_range": covering_range(r[r > -np.inf])}
    return columns | {"horizon": len(found.steps), "p0": p0, "state_names": names}


def _roll_out(subject: Subject, found: Exploration, mdp: MDP) -> None:
    """Whole episodes without snapshots: optimal ones, random ones, and ones that stray from a path of the search."""
    rng, best, seeds = np.random.default_rng(1), solve(mdp).policy, list(found.starts)
    index = {name: s for s, name in enumerate(mdp.state_names or ())}
    ways = [way for rows in found.steps for _, way in rows.values()]
    left = max(_ROLLOUT_STEPS_IF_DRAWING if found.draws else _ROLLOUT_STEPS, found.played // 20)
    episode = 0
    while left > 0 or episode < len(seeds) + _LEAST_EPISODES:
        seed, *lead = ways[rng.integers(len(ways))].listed()
        lead, chance = lead[: rng.integers(2 * len(lead) + 1)], rng.choice([0.0, 0.1, 0.5, 1.0])
        if episode < len(seeds):
            seed, lead, chance = seeds[episode], [], 0.0
        elif episode % 2:  # if another seed begins in the same state, it must go on in the same way
            other = int(rng.integers(2**31))
            seed = other if subject.reset(other).state == found.starts[seed] else seed
        path, move, episode = Path(None, seed), subject.reset(seed), episode + 1
        if move.state != found.starts.get(seed, move.state) or move.state not in found.steps[0]:
            raise found.random(path, "one start", f"state {move.state}")
        subject.dice.shake()
        left -= _STEPS_PER_RESET
        while move.state != END and path.h < mdp.horizon:
            h, name = path.h, move.state
            found.look(name, path)
            row, way = found.steps[h][name]
            if h < len(lead):
                a = lead[h]
            elif rng.random() >= chance or not row[a := int(rng.integers(len(row)))]:
                a = best.item(h, index[name])
            result = subject.step(path := path.then(a))
            found.compare(name, row, way, path, result)
            move, left = result or Move(END), left - 1


def _observations(env: gym.Env[Any, Any], found: Exploration, names: list[str]) -> dict[str, Any]:
    if found.varying:
        _warn(
            f"The MDP is exact, but keeps no observations, as the key does not determine them: {found.varying}. "
            "To train on them, add what they depend on to the key."
        )
        return {}
    space = getattr(env, "observation_space", None)
    is_nested = space is None or isinstance(space, gym.spaces.Dict | gym.spaces.Tuple)
    each = [parts_of(found.shown[name]) if is_nested else {"": found.shown[name]} for name in names]
    try:
        parts = {part: [one.get(part) for one in each] for part in each[0]}
        kept = checked_observations(parts, space, len(names))
    except RegretlabError as error:
        _warn(f"The MDP is exact, but keeps no observations, as they do not fit in arrays: {error}")
        return {}
    return {"observations": kept.parts, "observation_space": kept.text}


def _source(env: gym.Env[Any, Any], horizon: int, seeds: list[int]) -> str:
    spec = env.unwrapped.spec
    registered = gym.registry[spec.id].kwargs if spec and spec.id in gym.registry else {}
    given = {k: v for k, v in (spec.kwargs if spec else {}).items() if isinstance(v, int | float | str)}
    arguments = [f"{k}={v}" for k, v in given.items() if k != "render_mode" and registered.get(k) != v]
    wrappers = [x for x in layers(env) if isinstance(x, gym.Wrapper) and type(x) is not gym.wrappers.TimeLimit]
    around = [f"+{type(layer).__name__}" for layer in reversed(wrappers) if not is_passive(layer)]
    listed = ",".join(map(str, seeds if len(seeds) <= 4 else [*seeds[:2], "...", seeds[-1]]))
    return " ".join([env_name(env), *arguments, *around, f"horizon={horizon}", f"seeds={listed}"])


def _warn(message: str) -> None:
    warnings.warn(message, RegretlabWarning, stacklevel=3)
