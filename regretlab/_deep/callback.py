"""Exact regret for a Stable-Baselines3 model while it learns."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, CallbackList

from regretlab._base import RegretlabError, RegretlabWarning, check_choice
from regretlab._deep.families import acting_network, takes_masks, why_unreadable
from regretlab._deep.shown import rows_of, shown_by, vector_mdps
from regretlab._deep.watching import NoPolicy, Reader, Step, Unreadable, as_cause, epsilon_of
from regretlab._deep.weights import Weights
from regretlab._sim import KeepsLedger, Ledger, PolicyScorer, Trace, Trail, record_frame
from regretlab.mdp import MDP, played_gaps
from regretlab.wrappers import env_arguments, env_label, mdp_label

if TYPE_CHECKING:
    import pandas as pd

_Step = Step  # pickles hold this name


class RegretCallback(KeepsLedger, BaseCallback):
    """Measures the regret of a model of Stable-Baselines3 or sb3-contrib while it learns.

    Pass it to `model.learn`. It changes nothing in the training. Our environments need no wrapper. Put each copy of any
    other in a `RegretTracker`, which checks its steps. It logs, over the finished episodes of all copies:

        regret/gap                   cumulative gap regret
        regret/policy                cumulative regret of the stochastic policies really played
        regret/greedy_suboptimality  V* minus the value of the greedy policy now. This is not regret.
        regret/episodes              how many have ended

    Policy regret lasts for as long as each episode has one policy, so no update may fall within an episode.

    Args:
        greedy: whether to compute that suboptimality.
        measure: "policy" keeps both kinds of regret, and warns if policy regret stops. "gap" keeps gap regret alone.

    Attributes:
        greedy_suboptimality: the latest such value, or None.
    """

    _labels: tuple[str, str, int] = "agent", "environment", 0
    _arguments: dict[str, Any] | None = None  # the environment's
    _mdps: list[MDP] = []

    def __init__(self, *, greedy: bool = True, measure: str = "policy") -> None:
        super().__init__()
        self._ledger, self._greedy = Ledger(), greedy
        self.greedy_suboptimality: float | None = None
        self._steps: list[list[Step]] = []
        self._weights, self._last_timestep = Weights(), 0
        check_choice("measure", measure, ("policy", "gap"))
        self._warned = measure == "gap"  # once this is set, no policy regret is looked for

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({"_weights": Weights(), "_last_timestep": -1} | state)  # release 0.1 had neither

    def to_frame(
        self, agent: str | None = None, env: str | None = None, seed: int | None = None, *, measure: str | None = None
    ) -> "pd.DataFrame":
        """The regret so far, as a frame with the columns of `load_results`, for plots and reports.

        Args:
            agent: the label of the learner. By default, the model's class.
            env: the label of the environment. By default, the one that `run` gives.
            seed: the label of the run. By default, the model's seed.
            measure: of the column "regret". By default "policy" if every episode had one, and else "gap".
        """
        given = zip(("agent", "env", "seed"), (agent, env, seed), self._labels, strict=True)
        labels: dict[str, Any] = {name: default if label is None else label for name, label, default in given}
        return record_frame(self._ledger.record(), self._mdps, measure=measure, arguments=self._arguments, **labels)

    def _on_training_start(self) -> None:
        model, vec = self.model, self.training_env
        distinct: dict[str, MDP] = {}  # copies in other processes send equal ones
        self._mdps = [distinct.setdefault(mdp.fingerprint, mdp) for mdp in vector_mdps(vec)]
        self._scorers = {mdp: PolicyScorer(mdp) for mdp in distinct.values()}
        label = env_label(vec.unwrapped.envs[0]) if hasattr(vec.unwrapped, "envs") else mdp_label(self._mdps[0])
        self._labels = type(model).__name__, label, model.seed or 0
        self._arguments = env_arguments(vec.unwrapped.envs[0]) if hasattr(vec.unwrapped, "envs") else None
        self._prepare_reading()
        self._resumed = not self.locals.get("reset_num_timesteps", True)
        if not self._resumed or model.num_timesteps != self._last_timestep or len(self._steps) != len(self._mdps):
            self._steps = [[] for _ in self._mdps]
        traces: list[Trace] = vec.get_attr("true_trace")
        self._finished = [trace.finished for trace in traces]  # an episode that ended before now is not ours
        for steps, trace in zip(self._steps, traces, strict=True):
            if trace.h == 0:  # as after set_env
                steps.clear()
        callbacks = _in_order(self.locals.get("callback", self))
        self._first, self._alone = callbacks[0] is self, callbacks == [self]

    def _prepare_reading(self) -> None:
        self._readers: dict[MDP, Reader] = {}
        self._obstacle, self._judged = why_unreadable(self.model), -1
        is_masked = takes_masks(self.model) and self.locals.get("use_masking", True)
        try:
            for mdp in () if self._obstacle else self._scorers:
                if self._readers and mdp.observations is None and not is_masked:  # instances that look alike
                    self._readers[mdp] = self._readers[self._mdps[0]]
                else:
                    shown = shown_by(self.training_env, self._mdps.index(mdp), normalised=False)
                    self._readers[mdp] = Reader(shown, mdp.horizon, mdp.legal if is_masked else None)
        except RegretlabError as error:
            self._obstacle = as_cause(error)

    def _on_rollout_start(self) -> None:
        self._seen: Any = self.model._last_obs
        self._look()

    def _look(self) -> None:
        if not self._obstacle:
            self._weights.look(acting_network(self.model))

    def _on_step(self) -> bool:
        """Called after the step counter rises, and before epsilon moves or anything is trained."""
        if "dones" not in self.locals:  # the algorithm shows nothing of its steps
            self._obstacle = self._obstacle or f"{type(self.model).__name__} shows callbacks nothing of its steps"
            for j, trace in enumerate(self.training_env.get_attr("true_trace")):
                if trace.finished != self._finished[j]:
                    self._enter(j, trace, [])
            return True
        weights = self._weights.version
        # Within a rollout it is other callbacks that set weights. With none, a look at each end of an episode will do.
        if not self._alone or self.locals["dones"].any() or not all(self._steps):
            self._look()
        if self._first:  # else an earlier callback may have made the change, after this action was drawn
            weights = self._weights.version
        seen, self._seen = self._seen, self.locals["new_obs"]
        epsilon, log_probs, masks = epsilon_of(self.model), *map(self.locals.get, ("log_probs", "action_masks"))
        for j, (action, done) in enumerate(zip(self.locals["actions"], self.locals["dones"], strict=True)):
            drawn = None if log_probs is None else log_probs[j].exp().item(), None if masks is None else masks[j]
            self._steps[j].append(Step(rows_of(seen, j), action.item(), epsilon, weights, self._resumed, *drawn))
            if done:
                self._finish(j)
        self._resumed, self._last_timestep = False, self.model.num_timesteps
        return True

    def _finish(self, j: int) -> None:
        steps, self._steps[j] = self._steps[j], []
        trace: Trace = self.training_env.get_attr("true_trace", indices=j)[0]
        if trace.finished == self._finished[j]:
            raise RegretlabError(
                f"A wrapper ended an episode short of its horizon, {self._mdps[j].horizon}, which would make the "
                "regret wrong."
            )
        actions = [a for _, a, _ in trace.ended]
        if [step.action for step in steps[-len(actions) :]] != actions[-len(steps) :]:
            raise RegretlabError("A wrapper changes or repeats the model's actions, which would make the regret wrong.")
        self._enter(j, trace, steps)

    def _enter(self, j: int, trace: Trace, steps: list[Step]) -> None:
        mdp, regret, self._finished[j] = self._mdps[j], None, trace.finished
        states, actions, rewards = map(list, zip(*trace.ended, strict=True))
        try:
            played = self._played(mdp, steps, trace.ended)
        except NoPolicy as cause:
            self._fall_back(cause)
        else:
            self._scorers[mdp].hold(played)
            regret = self._scorers[mdp].regret(states[0])
        self._ledger.add(regret, sum(played_gaps(mdp)[range(len(states)), states, actions].tolist()), sum(rewards))
        self._log()

    def _played(self, mdp: MDP, steps: list[Step], trail: Trail) -> np.ndarray:
        if self._obstacle:
            raise Unreadable(self._obstacle)
        reader, version = self._readers[mdp], self._weights.version
        stale = reader.check_seen(steps, trail)
        if self._greedy and self._judged != version:
            greedy = {m: each.table(self.model, version).argmax(axis=2) for m, each in self._readers.items()}
            shortfalls = {m: self._scorers[m].suboptimality(actions) for m, actions in greedy.items()}
            self._judged, self.greedy_suboptimality = version, float(np.mean([shortfalls[m] for m in self._mdps]))
        if self._warned:
            raise NoPolicy
        reader.table(self.model, version)
        return reader.played(self.model, steps, trail, stale)

    def _fall_back(self, cause: NoPolicy) -> None:
        if isinstance(cause, Unreadable):
            self._obstacle, self.greedy_suboptimality = str(cause), None
        if not self._warned:
            self._warned = True
            warnings.warn(f"Only 'gap' regret is measured: {cause}.", RegretlabWarning, stacklevel=2)

    def _log(self) -> None:
        values = {"episodes": self.episodes, "gap": self.gap_regret, "policy": self.policy_regret}
        for name, value in (values | {"greedy_suboptimality": self.greedy_suboptimality}).items():
            if value is not None:
                self.logger.record(f"regret/{name}", value)
            else:
                self.logger.name_to_value.pop(f"regret/{name}", None)
                self.logger.name_to_excluded.pop(f"regret/{name}", None)


def _in_order(callback: Any) -> list[Any]:
    if isinstance(callback, CallbackList):
        return [each for inner in callback.callbacks for each in _in_order(inner)]
    return [callback]
