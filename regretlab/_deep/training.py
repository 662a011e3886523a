"""The loop of a deep baseline, which is SB3's own."""

import contextlib
import copy
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import TrainFrequencyUnit

from regretlab._base import RegretlabError, RegretlabWarning, Stream, own_randomness, stream
from regretlab._deep.baselines import Baseline
from regretlab._deep.callback import RegretCallback
from regretlab._deep.families import family_of, stock_names, why_unreadable
from regretlab._deep.original import OriginalObservation
from regretlab.wrappers import EmbeddedObservation, OneHotObservation, true_env

_one_at_a_time = threading.Lock()


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """SB3 draws from the global generators, so lend them to it. One thread keeps torch's sums repeatable."""
    with _one_at_a_time, own_randomness(seed), torch.random.fork_rng(devices=[]):
        threads = torch.get_num_threads()
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


class _Enough(Exception):
    """Ends the training. PPO would go on to the end of its rollout, and ARS heeds no callback's answer."""


class _Counter(RegretCallback):
    def __init__(self, tick: Callable[[int], Any], episodes: int, measure: str) -> None:
        super().__init__(greedy=False, measure=measure)
        self._tick, self._stop = tick, episodes

    def _log(self) -> None:
        super()._log()
        if self._tick(self.episodes) or self.episodes >= self._stop:
            raise _Enough


def _why_not_policy(model: Any, H: int) -> str:
    if obstacle := why_unreadable(model):
        return obstacle.replace(f"{type(model).__name__} ", "it ", 1)
    name = family_of(type(model)).period
    count, unit = period if isinstance(period := getattr(model, name), tuple) else (period, None)
    if unit is TrainFrequencyUnit.EPISODE or count % H == 0:
        return ""
    return f"with {name}={count} it updates within episodes. A multiple of the horizon, {H}, gives 'policy' regret"


def _encoded(env: gym.Env[Any, Any], encoding: str) -> gym.Env[Any, Any]:
    base = true_env(env)
    if env.observation_space != base.observation_space:  # the user has chosen one
        return env
    if encoding in ("pair", "flat"):
        if base.observation_kind != encoding:
            raise RegretlabError(f"encoding={encoding!r} needs an environment made with observation={encoding!r}.")
        return env
    if encoding == "original":
        return OriginalObservation(env)
    return (OneHotObservation if encoding == "one-hot" else EmbeddedObservation)(env)


class DeepLoop:
    """A `Loop` that is driven once, since SB3's schedules depend on the whole length."""

    name, resumable = "gym", None

    def __init__(self, env: gym.Env[Any, Any], baseline: type[Baseline], seed: int, params: dict[str, Any]) -> None:
        mdp = true_env(env).mdp
        self._H, (low, high) = mdp.horizon, mdp.reward_range
        self.params = baseline.resolve(self._H, params)
        options = copy.deepcopy({k: v for k, v in self.params.items() if k not in ("preset", "encoding")})
        if isinstance(options.get("train_freq"), list):
            options["train_freq"] = tuple(options["train_freq"])
        env = _encoded(env, self.params["encoding"])
        memory = "Lstm" * ("RecurrentPPO" in stock_names(baseline.algorithm()))
        policy = options.pop(
            "policy", f"{env.network if isinstance(env, OriginalObservation) else 'Mlp'}{memory}Policy"
        )
        # Networks learn badly from rewards in the thousands. Regret is still in the environment's units.
        env = gym.wrappers.TransformReward(env, _Scaled(max(-low, high)))
        building, self._training = map(int, stream(seed, Stream.NETWORK).integers(2**31, size=2))
        try:
            with _seeded(building):
                self.agent = baseline.algorithm()(policy, env, seed=building, **options)
            cause = _why_not_policy(self.agent, self._H)
        except (AssertionError, ArithmeticError, TypeError, ValueError) as error:
            raise RegretlabError(f"Stable-Baselines3 refuses the parameters of {baseline.name}: {error}") from error
        self.agent.get_env().seed(seed)
        if not (options.get("verbose") or options.get("tensorboard_log")):
            self.agent.set_logger(Logger(None, []))  # the default one leaves a temporary folder behind
        self.measure = "gap" if cause else "policy"
        if cause:
            warnings.warn(f"{baseline.name} is measured by 'gap' regret: {cause}.", RegretlabWarning, stacklevel=4)

    def drive(self, episodes: int, tick: Callable[[int], Any], pauses: Iterable[int] | None = None) -> None:
        """`tick` hears of every episode, and so of all `pauses`."""
        self._counter = _Counter(tick, episodes, self.measure)
        with _seeded(self._training), contextlib.suppress(_Enough):
            self.agent.learn(episodes * self._H, self._counter)
        if self._counter.policy_regret is None:
            self.measure = "gap"

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        return self._counter._ledger.record()


class _Scaled:
    def __init__(self, size: float) -> None:
        self.size = size

    def __call__(self, reward: Any) -> float:
        return reward / self.size
