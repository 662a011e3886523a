"""From the parameters that an agent is given to all that it has."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from regretlab._base import RegretlabError, check_choice, check_count, check_flag, check_real, unknown
from regretlab.agents._problem import Problem

Params = dict[str, Any]
WIDTHS = (0, 1e30)


def name_of(cls: type) -> str:
    name = vars(cls).get("name")  # not an inherited one: a subclass is another agent
    return name if isinstance(name, str) else cls.__name__


def is_built_in(thing: type | Callable[..., Any]) -> bool:
    return str(thing.__module__).startswith("regretlab.")


def probability(name: str, value: Any) -> float:
    return check_real(name, value, 1e-250, 1, strict=True)  # sizes are divided by it, and must stay finite


def resolve(cls: Any, problem: Problem, has_model: bool, preset: str, scale: Any, pool: Any, given: Params) -> Params:
    name, presets = name_of(cls), cls.presets
    if cls.bandit_rival and problem.shape[:2] != (1, 1):
        raise RegretlabError(
            f"{name} is a bandit agent, for one state and one step, but this MDP has {problem.n_states} "
            f"states and horizon {problem.horizon}. Use {cls.bandit_rival!r}."
        )
    if preset == "theory" and preset not in presets:
        raise RegretlabError(
            f"{name} has no 'theory' preset: it has no guarantee whose constants are known. "
            f"Its presets are {', '.join(presets)}."
        )
    defaults = presets[check_choice(f"preset of {name}", preset, presets)]
    for key in given.keys() - defaults.keys():
        if owners := [other for other in presets if key in presets[other]]:
            raise RegretlabError(f"{name} has {key!r} only with preset={owners[0]!r}, not {preset!r}.")
        raise unknown(f"parameter of {name}", key, ["preset", "scale", "pool", *defaults])
    if pool is None:
        wanted = cls.paper_pools if preset in ("theory", "paper") else preset != "hu2023"
        pool = wanted and problem.stationary and has_model
    if check_flag("pool", pool) and not problem.stationary:
        raise RegretlabError("pool=True shares counts across steps, but this MDP is not stationary.")
    if pool and not has_model and problem.horizon > 1:
        raise RegretlabError(f"{name} keeps no model, so it has no counts to pool.")
    limits = {key: limit for each in reversed(cls.__mro__) for key, limit in vars(each).get("limits", {}).items()}
    own = {key: _checked(key, given.get(key, default), default, limits) for key, default in defaults.items()}
    return {"preset": preset, "scale": check_real("scale", scale, *WIDTHS), "pool": bool(pool), **own}


def _checked(name: str, value: Any, default: Any, limits: Mapping[str, Any]) -> Any:
    limit = limits.get(name, ())
    if callable(limit):
        return limit(name, value)
    if isinstance(limit, range):
        if (count := check_count(name, value, limit.start)) not in limit:
            raise RegretlabError(f"{name} must be below {limit.stop:,}, not {value!r}.")
        return count
    if isinstance(default, str):
        return check_choice(name, value, limit or [value if isinstance(value, str) else default])
    return check_flag(name, value) if isinstance(default, bool) else check_real(name, value, *limit)


class Watched(Mapping[str, Any]):
    """Parameters that remember which of them were looked up."""

    def __init__(self, params: Params) -> None:
        self._params, self.read = params, set[str]()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return self._params[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __or__(self, other: Mapping[str, Any]) -> Params:
        return {**self, **other}
