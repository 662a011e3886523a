"""What all agents with presets share: how they declare their parameters, and how those are resolved."""

from collections.abc import Mapping
from typing import Any, ClassVar

from regretlab.agents._parameters import WIDTHS, Params, name_of, probability, resolve
from regretlab.agents._problem import Problem

USUAL = type("Default", (str,), {})("tuned")  # equal to "tuned", but known not to have been asked for


class WithPresets:
    """The base of `Agent`, whose docstring explains these attributes, and of `Algorithm`."""

    name: ClassVar[str]
    presets: ClassVar[Mapping[str, Params]] = {"custom": {}}
    limits: ClassVar[Mapping[str, Any]] = {"delta": probability, "width": WIDTHS, "burn_in": WIDTHS}
    space: ClassVar[Mapping[str, Any]]
    claims: ClassVar[tuple[str, ...]]
    paper_pools: ClassVar[bool] = False
    bandit_rival: ClassVar[str] = ""
    revision: ClassVar[int] = 0

    def __init__(self, problem: Problem, preset: str, scale: float, pool: bool | None, params: Params) -> None:
        if preset is USUAL:
            preset = usual_preset(type(self).presets)
        self.problem = problem
        self.params = resolve(type(self), problem, self._has_model(), preset, scale, pool, params)

    @classmethod
    def _has_model(cls) -> bool:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{name_of(type(self))} {', '.join(f'{name}={value!r}' for name, value in self.params.items())}>"


def usual_preset(presets: Mapping[str, Params]) -> str:
    """The one that an agent has unless another is asked for."""
    return "tuned" if "tuned" in presets else next(iter(presets), "tuned")


def tuning_mark(cls: type, preset: Any) -> dict[str, int]:
    """What tells a stored "tuned" agent or run from one of release 0.1, whose "tuned" is today's "narrow"."""
    presets = cls.presets if issubclass(cls, WithPresets) else {}
    return {"tuning": 2} if preset == "tuned" and presets.get("narrow") not in (None, presets.get("tuned")) else {}


def current_params(cls: type, params: Params, stored: Mapping[str, Any]) -> Params:
    """Stored parameters with their preset's present name. `stored` holds their `tuning_mark`, if they had one."""
    is_old = tuning_mark(cls, params.get("preset")).keys() - stored.keys()
    return params | {"preset": "narrow"} if is_old else params
