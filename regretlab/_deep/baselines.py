"""The algorithms of Stable-Baselines3 and sb3-contrib as agents of `run` and of studies: names and parameters."""

import functools
import inspect
import math
from typing import Any, ClassVar

from regretlab._base import RegretlabError, check_choice, unknown
from regretlab._code import leaves
from regretlab._deep.families import family_of, is_algorithm, is_stock, stock_names
from regretlab._deep.tables import require_sb3

ENCODINGS = ("one-hot", "embedding", "pair", "flat", "original")


def _whole_episodes(steps: int, H: int, multiple: int = 1) -> int:
    return H * multiple * math.ceil(steps / (H * multiple))


class Baseline:
    """Parameters other than `encoding` go to the SB3 model. The defaults update only between episodes."""

    name: ClassVar[str]
    presets = ("default",)
    _algorithm: ClassVar[type | None] = None

    @classmethod
    def algorithm(cls) -> Any:
        return cls._algorithm or getattr(require_sb3(), cls.name.upper())

    @classmethod
    def libraries(cls) -> list[str]:
        """Those whose versions a study records."""
        is_contrib = any(each.__module__.startswith("sb3_contrib.") for each in cls.algorithm().__mro__)
        return ["stable-baselines3", *["sb3-contrib"] * is_contrib, "torch"]

    @classmethod
    def defaults(cls, H: int, given: dict[str, Any]) -> dict[str, Any]:
        return {}

    @classmethod
    def resolve(cls, H: int, given: dict[str, Any]) -> dict[str, Any]:
        if family_of(cls.algorithm()).acts == "continuous":
            raise RegretlabError(
                f"{cls.name} is for continuous actions, and an MDP's are discrete. Use one such as PPO, DQN or QRDQN."
            )
        known = ["preset", "encoding", *(name for name in cls.parameters() if name not in ("env", "seed"))]
        for name in given:
            if name not in known:
                raise unknown(f"parameter of {cls.name}", name, known)
        ours = {"preset": "default", "encoding": "one-hot", "gamma": 1.0, "device": "cpu"} | cls.defaults(H, given)
        open_ = set(known) - _set_by_subclasses(cls.algorithm())
        params = {name: value for name, value in ours.items() if name in open_} | given
        check_choice(f"preset of {cls.name}", params["preset"], cls.presets)
        check_choice("encoding", params["encoding"], ENCODINGS)
        return params

    @classmethod
    def revision_with(cls, params: dict[str, Any]) -> int:
        """1 for an optimiser that is fused or may write `p.data`, whose stored runs of release 0.1 do not hold."""
        options = params.get("policy_kwargs") or {}
        is_torchs = getattr(options.get("optimizer_class"), "__module__", "torch.").startswith("torch.")
        return int(not is_torchs or bool((options.get("optimizer_kwargs") or {}).get("fused")))

    @classmethod
    def parameters(cls) -> list[str]:
        """Of its constructor, and of those to which that hands on its other keywords."""
        names = []
        for init in _constructors(cls.algorithm()):
            own = list(inspect.signature(init).parameters.values())[1:]
            names += [p.name for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name[0] != "_"]
            if not any(p.kind is p.VAR_KEYWORD for p in own):
                break
        return list(dict.fromkeys(names))


def _constructors(algorithm: type) -> list[Any]:
    return [vars(each)["__init__"] for each in algorithm.__mro__[:-1] if "__init__" in vars(each)]


def _set_by_subclasses(algorithm: type) -> set[str]:
    """The names to which users' constructors give a default, or which they pass as keywords themselves."""
    names = set()
    for init in (inspect.unwrap(each) for each in _constructors(algorithm) if not is_stock(each)):
        own = inspect.signature(init).parameters
        names |= {name for name, p in own.items() if p.default is not p.empty}
        names |= set(leaves(init.__code__.co_consts, str)) - own.keys()
    return names - {"preset", "encoding"}


class PPO(Baseline):
    """Stable-Baselines3's PPO."""

    name = "ppo"

    @classmethod
    def defaults(cls, H: int, given: dict[str, Any]) -> dict[str, Any]:
        steps = given.get("n_steps", _whole_episodes(256, H, 2))
        batch = steps // 2 if isinstance(steps, int) and steps % 2 == 0 and steps > 2 else steps
        return {"n_steps": steps, "batch_size": batch, "n_epochs": 8, "learning_rate": 1e-3, "ent_coef": 0.01}


class A2C(Baseline):
    """Stable-Baselines3's A2C."""

    name = "a2c"

    @classmethod
    def defaults(cls, H: int, given: dict[str, Any]) -> dict[str, Any]:
        return {"n_steps": _whole_episodes(32, H), "learning_rate": 1e-3, "ent_coef": 0.01}


class DQN(Baseline):
    """Stable-Baselines3's DQN."""

    name = "dqn"

    @classmethod
    def defaults(cls, H: int, given: dict[str, Any]) -> dict[str, Any]:
        period = _whole_episodes(8, H)
        return {
            "train_freq": period,
            "gradient_steps": period // 8,
            "learning_starts": _whole_episodes(200, H),
            "learning_rate": 1e-3,
            "batch_size": 64,
            "buffer_size": 50_000,
            "target_update_interval": 200,
            "exploration_fraction": 0.2,
            "exploration_final_eps": 0.02,
        }


class _TRPO(Baseline):
    @classmethod
    def defaults(cls, H: int, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in PPO.defaults(H, given).items() if name in ("n_steps", "batch_size")}


BASELINES = {cls.name: cls for cls in (PPO, A2C, DQN)}
_DEFAULTS_OF = {
    "PPO": PPO,
    "MaskablePPO": PPO,
    "RecurrentPPO": PPO,
    "A2C": A2C,
    "TRPO": _TRPO,
    "DQN": DQN,
    "QRDQN": DQN,
}


@functools.lru_cache(maxsize=64)
def _baseline_for(algorithm: type) -> type[Baseline]:
    base = _DEFAULTS_OF.get(stock_names(algorithm)[0], Baseline)
    return type(algorithm.__name__, (base,), {"name": algorithm.__name__, "_algorithm": algorithm})


def baseline_of(agent: Any) -> type[Baseline] | None:
    """For one of our names or classes, or an algorithm's class."""
    if is_algorithm(agent):
        return _baseline_for(agent)
    return BASELINES.get(agent) if isinstance(agent, str) else agent if agent in BASELINES.values() else None
