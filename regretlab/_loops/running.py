"""`run`, and the `Run` that a loop leaves."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from regretlab._base import check_count, check_params, printable, progress_bar
from regretlab._deep import baseline_of, is_stock
from regretlab._loops.loop import Loop, TabularLoop, metrics_of
from regretlab._loops.snapshots import Snapshot, check_snapshots, take_snapshots
from regretlab._loops.starting import as_env, import_agent, start
from regretlab._plots import Style, describe, plot_regret
from regretlab._sim import COLUMNS, GAP, REWARD, TABLES, check_metrics, mdp_columns, metric_columns, setting_columns
from regretlab.agents import WithPresets, agent_name, is_built_in
from regretlab.mdp import MDP, solve, uniform_value
from regretlab.wrappers import env_arguments, env_label, true_env

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Run:
    """One agent's play on one environment, from `run` or `load_run`.

    Its arrays have an entry for each checkpoint, and are sums over the episodes up to there.

    Attributes:
        env, agent: their labels.
        preset: the agent's set of constants, or "" if it has none.
        params: the agent's parameters, with the defaults filled in.
        seed: the run's seed.
        loop: "compiled", or "gym" if the agent was called from Python.
        measure: what `regret` holds. "policy" is the exact regret of each episode's policy. "gap", for a learner whose
            policy cannot be read, is `gap_regret`.
        episodes: the checkpoints, as log-spaced counts of episodes. The last is the run's length.
        regret: the cumulative regret.
        gap_regret: the sum of `V*[h, s] - Q*[h, s, a]` over the steps played. It has the same expectation.
        reward: the sum of the rewards really received.
        learner: the trained agent.
        mdp: the model that it played on.
        metrics: those that were asked for, by name. Snapshots bring "regret_paid" and "visits" with them.
        snapshots: each `Snapshot` that was asked for, by its number of episodes.
    """

    env: str
    agent: str
    preset: str
    params: dict[str, Any]
    seed: int
    loop: str
    measure: str
    episodes: np.ndarray = field(repr=False)
    regret: np.ndarray = field(repr=False)
    gap_regret: np.ndarray = field(repr=False)
    reward: np.ndarray = field(repr=False)
    learner: Any = field(default=None, repr=False)
    mdp: MDP | None = field(default=None, repr=False)
    _: KW_ONLY
    metrics: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    snapshots: dict[int, Snapshot] = field(default_factory=dict, repr=False)
    _variant: dict[str, Any] | None = field(default=None, repr=False)
    _arguments: dict[str, Any] = field(default_factory=dict, repr=False)  # the environment's

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"metrics": {}, "snapshots": {}, "_arguments": {}} | state)
        if self.preset == "tuned" and isinstance(self.learner, WithPresets):  # release 0.1's is now "narrow"
            preset = self.learner.params["preset"]
            vars(self).update(preset=preset, params=self.params | {"preset": preset})

    def to_frame(self) -> "pd.DataFrame":
        """A frame with a row for each checkpoint, and the columns of `load_results` that one run knows.

        The column "agent_variant" holds what `params` cannot tell, if anything: your agent's class, or that you chose
        `pool`.
        """
        import pandas as pd

        # pandas cannot hold a lone surrogate, which a file's name may have, if it stores text with pyarrow.
        names = {name: printable(getattr(self, name), keep="\t\n\r") for name in ("env", "agent", "preset")}
        values = {"seed": self.seed, "episode": self.episodes, "regret": self.regret, "measure": self.measure}
        values |= {"gap_regret": self.gap_regret, "mean_return": self.reward / self.episodes}
        values |= {"params": json.dumps(describe(self.params))}
        if self.mdp:
            values |= {"optimal_value": solve(self.mdp).value, "uniform_value": uniform_value(self.mdp)}
            values |= {"mdp": self.mdp.fingerprint}
        values |= {"agent_variant": json.dumps(self._variant)} if self._variant else {}
        values |= {name: self.metrics[name] for name in metric_columns(self.metrics)}
        values |= setting_columns(mdp_columns(self.mdp) if self.mdp else {}, self._arguments, describe(self.params))
        return pd.DataFrame(names | values)

    def plot(self, ax: "Axes | None" = None, *, log: bool = False, style: Style | None = None) -> "Axes":
        """Draw the cumulative regret, and return the axes.

        Args:
            ax: the axes to draw on, which may hold other runs. By default, new ones.
            log: whether the axes are logarithmic.
            style: the figure's look.
        """
        return plot_regret(self.to_frame(), ax, log=log, style=style)


def run(
    env: str | gym.Env[Any, Any] | MDP,
    agent: str | type,
    episodes: int,
    seed: int = 0,
    params: Mapping[str, Any] | None = None,
    loop: str = "auto",
    progress: bool | None = None,
    *,
    metrics: Sequence[str] = (),
    snapshots: int | Sequence[int] = (),
) -> Run:
    """Play an agent and measure the exact regret of every episode.

    Args:
        env: a regretlab environment (wrapped or not), or whatever a study takes: an id, an MDP or its file, a function,
            or any other Gymnasium env, which is played as its MDP.
        agent: a registered name, a class, or its import path ("module:Class" or "file.py:Class"). The class may
            be an algorithm of Stable-Baselines3 or sb3-contrib.
        episodes: how many to play.
        seed: fixes the trajectories and the agent's randomness, but not the instance.
        params: for the agent, such as {"preset": "theory"}.
        loop: "compiled", "gym", or "auto", which compiles unless that would skip Python code of yours.
            All give the same numbers.
        progress: whether to show a bar once a run has taken two seconds. By default, on a terminal
            and in a notebook.
        metrics: what to record in `Run.metrics`. At each checkpoint: "switches", "mistakes" and "last_mistake" (also as
            `"mistakes@0.1"`, for episodes over 0.1 from optimal), "suboptimality", and "agent.NAME" for a number
            that the agent keeps. As (H, S, A) tables at the end: "regret_paid" and "visits".
        snapshots: the numbers of episodes after which to keep a `Snapshot`; or how many to keep, log-spaced.

    Returns:
        A `Run`, whose `regret[-1]` is the total.
    """
    episodes, seed = check_count("episodes", episodes), check_count("seed", seed, 0)
    params, env, agent = check_params("params", params), as_env(env), import_agent(agent)
    moments = check_snapshots(snapshots, episodes)
    metrics = tuple(dict.fromkeys(check_metrics(metrics) + (TABLES if moments else ())))
    player, taken = start(env, agent, episodes, seed, params, loop, metrics), {}
    with progress_bar(agent_name(agent), episodes, progress) as show:
        if moments and isinstance(player, TabularLoop):
            taken = take_snapshots(player, true_env(env).mdp, agent_name(agent), moments, episodes, show)
        player.drive(episodes, show)
    return replace(result(player, env, agent, seed, params), snapshots=taken)


def default_params(cls: type) -> dict[str, Any]:
    """The defaults of a user's plain class, as JSON can hold them. Other agents resolve their own."""
    if issubclass(cls, WithPresets) or baseline_of(cls):
        return {}
    own = list(inspect.signature(cls).parameters.values())[2:]
    return {p.name: describe(p.default) for p in own if p.default is not p.empty}


def is_ready_made(cls: type) -> bool:
    """Whether an agent is ours or Stable-Baselines3's, and so is known by its name and not by its code."""
    return is_stock(baseline.algorithm()) if (baseline := baseline_of(cls)) else is_built_in(cls)


def resolved_params(player: Loop, given: dict[str, Any]) -> dict[str, Any]:
    return given | (player.agent.params if isinstance(player.agent, WithPresets) else getattr(player, "params", {}))


def result(player: Loop, env: gym.Env[Any, Any], agent: str | type, seed: int, params: dict[str, Any]) -> Run:
    episodes, rows = player.record()
    variant = {"pool": describe(params["pool"])} if params.get("pool") is not None else {}
    params = resolved_params(player, params)
    names = env_label(env), agent_name(agent), str(params.get("preset", ""))
    if not is_ready_made(cls := type(player.agent)):
        variant["class"], params = describe(cls), default_params(cls) | params
    sums = rows[:, COLUMNS.index(player.measure)], rows[:, GAP], rows[:, REWARD]
    given = *names, params, seed, player.name, player.measure, episodes, *sums, player.agent, true_env(env).mdp
    return Run(*given, metrics=metrics_of(player), _variant=variant, _arguments=env_arguments(env))
