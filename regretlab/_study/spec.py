"""What a study is, from Python or from a TOML file."""

import inspect
import itertools
import os
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from regretlab._base import RegretlabError, check_flag, check_version, parse_count, unknown
from regretlab._files import read_text
from regretlab._sim import check_metrics
from regretlab.agents import agent_name
from regretlab.envs import foreign_name, is_foreign, resolve_source
from regretlab.mdp import MDP

VERSION = 1
MAX_RUNS = 10**5


@dataclass(frozen=True)
class EnvEntry:
    label: str
    family: str
    args: dict[str, Any]
    instance_per_seed: bool
    episodes: int
    source: Any = None  # as `Foreign` takes it, if it is none of our families
    group: str = ""  # the label without the values of its grid
    grid: tuple[str, ...] = ()  # the names that its grid varies


@dataclass(frozen=True)
class AgentEntry:
    label: str
    source: str | type
    params: dict[str, Any]
    group: str = ""
    grid: tuple[str, ...] = ()


class Design(NamedTuple):
    """A study's entries, with every grid spread out."""

    envs: list[EnvEntry]
    agents: list[AgentEntry]
    seeds: list[int]
    folder: Path  # where relative paths start
    metrics: tuple[str, ...] = ()


def design(envs: Sequence[Any], agents: Sequence[Any], episodes: int, seeds: Any, folder: Path, metrics: Any) -> Design:
    """Check the arguments of `Study`."""
    episodes = parse_count("episodes", episodes)
    envs = [entry for item in as_list(envs) for entry in _env_entries(item, episodes, folder)]
    agents = [entry for item in as_list(agents) for entry in _agent_entries(item)]
    listed = isinstance(seeds, list | tuple | range) or getattr(seeds, "ndim", 0) == 1
    given = seeds if listed else range(parse_count("seeds", seeds))
    if not 0 < (runs := len(given) * len(envs) * len(agents)) <= MAX_RUNS:
        raise RegretlabError(f"The study has {runs:,} runs; it needs at least one, and the limit is {MAX_RUNS:,}.")
    seeds = [parse_count("A seed", seed, 0) for seed in given]
    check_distinct("seed", seeds)
    check_distinct("environment label", [entry.label for entry in envs])
    return Design(envs, agents, seeds, folder, check_metrics(metrics))


def read_arguments(path: Path, overrides: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Study` that a TOML file gives."""
    content = tomllib.loads(read_text(path, limit=2**24)) | overrides
    check_version("The study", content.pop("version", VERSION), VERSION)
    if "episodes" in overrides and "envs" in content:  # it also replaces an environment's own number
        length = {"episodes": overrides["episodes"]}
        content["envs"] = [env | length if isinstance(env, dict) else env for env in as_list(content["envs"])]
    _check_keys("the study", content, ["envs", "agents", "episodes", "seeds", "metrics"])
    if missing := [key for key in ("envs", "agents", "episodes") if key not in content]:
        raise RegretlabError(f"The study has no {missing[0]!r}.")
    return content


def check_distinct(what: str, values: Sequence[Any]) -> None:
    value, count = Counter(values).most_common(1)[0]
    if count > 1:
        raise RegretlabError(f"The {what} {value!r} appears {count} times. Each must be different.")


def as_list(value: Any) -> list[Any]:
    """Of an argument that takes one thing or several. A set is sorted, so that every process sees one order."""
    if isinstance(value, set):
        return sorted(value, key=str)
    return list(value) if isinstance(value, list | tuple) else [value]


def _check_keys(what: str, table: Mapping[str, Any], known: list[str], home: str = "") -> None:
    for key in table:
        if key not in known:
            hint = f" Its own settings go under {home!r}, and the study's before the first [[table]]." if home else ""
            raise RegretlabError(f"{unknown(f'key of {what}', key, known)}{hint}")


def _table(item: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := item.get(key, {}), Mapping):
        raise RegretlabError(f"{key} must be a table of names and values, not {value!r}.")
    return dict(value)


def _sweep(item: Mapping[str, Any], key: str, name: str) -> Iterator[tuple[str, dict[str, Any], str, tuple[str, ...]]]:
    """A label and the settings for each point of an entry's grid; then the entry's own label, and the grid's names."""
    fixed, grid, size = _table(item, key), _table(item, "grid"), 1
    for axis, values in grid.items():
        if not isinstance(values, list | tuple | range) or not values or axis in fixed:
            raise RegretlabError(f"grid.{axis} must be a list of values, and {axis} must not be in {key} as well.")
        if (size := size * len(values)) > MAX_RUNS:
            raise RegretlabError(f"The grid has more than {MAX_RUNS:,} points, which is the limit.")
    if not isinstance(label := item.get("label", name), str) or not label.strip():
        raise RegretlabError(f"A label must be text, not {label!r}.")
    group = label if "label" in item else _labelled(label, fixed)
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        yield _labelled(group, point), fixed | point, group, tuple(map(str, grid))


def _labelled(label: str, settings: dict[str, Any]) -> str:
    return " ".join([label, *(f"{k}={_shown(v)}" for k, v in settings.items() if k != "preset")])


def _shown(value: Any) -> Any:
    """A function's repr holds its address, which differs from one process to the next."""
    return value.__name__ if inspect.isfunction(value) else value


def _env_entries(item: Any, episodes: int, folder: Path) -> Iterator[EnvEntry]:
    item = item if isinstance(item, Mapping) else {"env": item}
    known = ["env", "id", "path", "mdp", "args", "grid", "label", "instance_per_seed", "episodes"]
    _check_keys("an environment", item, known, "args")
    if len(kinds := [kind for kind in known[:4] if kind in item]) != 1:
        raise RegretlabError(f"An environment needs exactly one of 'env', 'id', 'path' and 'mdp', but has {kinds}.")
    kind, source = kinds[0], item[kinds[0]]
    if kind == "env":
        kind = "mdp" if isinstance(source, MDP) else "path" if isinstance(source, os.PathLike) else "id"
    per_seed = check_flag("instance_per_seed", item.get("instance_per_seed", False))
    episodes = parse_count("episodes", item.get("episodes", episodes))
    if kind == "id" and is_foreign(source):
        for label, args, group, grid in _sweep(item, "args", name := foreign_name(source)):
            yield EnvEntry(label, name, args, per_seed, episodes, source, group, grid)
        return
    if not isinstance(source, MDP if kind == "mdp" else str | os.PathLike):
        raise RegretlabError(
            "An environment of a study is an id, a file or an MDP, or under 'env' also a function or a Gymnasium env, "
            f"not {source!r}."
        )
    family, given = resolve_source(str(source), {}) if kind == "id" else ("TabularEpisodic-v0", {kind: source})
    name = Path(str(given["path"])).name if "path" in given else family
    name = source.source or "MDP" if isinstance(source, MDP) else name
    for label, args, group, grid in _sweep(item, "args", name):
        args |= given
        if isinstance(args.get("path"), str | os.PathLike):
            args["path"] = str(folder / Path(args["path"]).expanduser())
        yield EnvEntry(label, family, args, per_seed, episodes, None, group, grid)


def _agent_entries(item: Any) -> Iterator[AgentEntry]:
    item = item if isinstance(item, Mapping) else {"name": item}
    _check_keys("an agent", item, ["name", "params", "grid", "label"], "params")
    if not isinstance(source := item.get("name"), str | type):
        raise RegretlabError(f"An agent needs a 'name': a registered one, an import path or a class, not {source!r}.")
    for label, params, group, grid in _sweep(item, "params", agent_name(source).rpartition(":")[2]):
        yield AgentEntry(label, source, params, group, grid)
