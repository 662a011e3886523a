"""What there is to draw: an MDP, and the tables of a run or a snapshot. Each is (1 or H, S, 1 or A)."""

import copy
import functools
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, about, real_array, require
from regretlab._loops import Run, Snapshot, as_env
from regretlab._plots import number
from regretlab.mdp import MDP, check_policy, evaluate, solve
from regretlab.wrappers import true_env

TITLES = {
    "visits": "Visits",
    "regret_paid": "Regret paid",
    "V": "The agent's largest Q",
    "Q": "The agent's Q",
    "bonus": "Bonus",
    "V_policy": "True value of its policy",
    "V*": "V*",
    "Q*": "Q*",
    "Q-Q*": "Q \N{MINUS SIGN} Q*",
}
SUMS = ("visits", "regret_paid")  # the others are shown at one step


class Missing(RegretlabError):
    """The source has no such table."""


class Moment:
    """A `Run` is seen as a snapshot at its end would be: a copy of its agent plans the next episode."""

    def __init__(self, source: Any) -> None:
        self._source, self.has_agent = source, isinstance(source, Run | Snapshot)
        if self.has_agent and source.mdp is None:
            raise RegretlabError("This run does not hold its MDP, so there is nothing to draw on.")
        mdp = source.mdp if self.has_agent else source
        self.mdp: MDP = mdp if isinstance(mdp, MDP) else true_env(as_env(mdp)).mdp
        require(40 * self.mdp.legal.size, "Drawing this MDP's tables")

    @property
    def agent(self) -> str:
        return self._source.agent

    @property
    def progress(self) -> str:
        it = self._source
        episode, regret = (it.episodes[-1], it.regret[-1]) if isinstance(it, Run) else (it.episode, it.regret)
        return f" after {episode:,} episode{'s' * int(episode != 1)}: regret {number(regret)}"

    @property
    def treats_steps_alike(self) -> bool:
        """Whether there is no agent, or one that learns about every step from any."""
        params = getattr(self._source.learner, "params", None) if self.has_agent else {"pool": True}
        return isinstance(params, dict) and params.get("pool") is True

    @functools.cached_property
    def _planned(self) -> tuple[Any, np.ndarray]:
        it = self._source
        if isinstance(it, Snapshot):
            return it.learner, it.policy
        if not self.has_agent:
            raise Missing("An environment has no agent. Give a Run or a Snapshot, or else an array.")
        if not hasattr(it.learner, "plan"):
            raise Missing("This run holds no agent that plans. For a network, draw policy_table as policy=.")
        with about(f"Planning with a copy of {it.agent}"):
            twin = copy.deepcopy(it.learner)
            return twin, check_policy(twin.plan(), self.mdp.shape)

    @property
    def policy(self) -> np.ndarray:
        return self._planned[1]

    def has(self, name: str) -> bool:
        try:
            self.table(name)
        except Missing:
            return False
        return True

    def table(self, name: str) -> np.ndarray:
        """By its name in `TITLES`."""
        mdp, it = self.mdp, self._source
        if name in ("V*", "Q*"):
            return solve(mdp).Q if name == "Q*" else solve(mdp).V[:-1, :, None]
        if name == "V_policy":
            return evaluate(mdp, self.policy)[:-1, :, None]
        if name in ("V", "Q-Q*"):
            Q = np.where(mdp.legal, self.table("Q"), np.nan)
            return np.fmax.reduce(Q, axis=2, keepdims=True) if name == "V" else Q - solve(mdp).Q
        if name not in SUMS:
            return self._of_agent(self._planned[0], name)
        if isinstance(it, Snapshot):
            return getattr(it, name)
        if isinstance(it, Run) and name in it.metrics:
            return it.metrics[name]
        if isinstance(it, Run) and name == "visits" and np.ndim(getattr(it.learner, name, 0)) in (2, 3):
            return self._of_agent(it.learner, name)
        raise Missing(f"Drawing {name} needs a Snapshot, or a run or study with metrics=[{name!r}].")

    def _of_agent(self, agent: Any, name: str) -> np.ndarray:
        H, S, A = self.mdp.shape
        try:
            table = getattr(agent, name)
        except AttributeError as error:
            reason = error if isinstance(error, RegretlabError) else f"{self.agent} has no {name}."
            raise Missing(f"{reason} 'V_policy' draws the true value of any agent's policy.") from None
        if getattr(table, "shape", None) not in ((H, S, A), (H + 1, S, A), (1, S, A), (S, A)):
            raise Missing(f"To be drawn, the {name} of {self.agent} must be an array of shape {(H, S, A)}.")
        return real_array(name, table).reshape(-1, S, A)[:H]


def as_table(values: Any, mdp: MDP) -> tuple[np.ndarray, bool]:
    """A user's numbers, and whether they are values, which have a row for the end and make no sense summed."""
    (H, S, A), array = mdp.shape, real_array("values", values)
    array = np.where(np.ma.getmaskarray(values), np.nan, array) if np.ma.isMA(values) else array
    if array.shape == (S, A) and S in (H, H + 1) and S == A > 1:
        raise RegretlabError(
            f"values of shape {array.shape} could be by step and state, or by state and action. "
            "Give values[:, :, None] for the first, or values[None] for the second."
        )
    if array.shape in ((S,), (H, S), (H + 1, S)):
        array = array.reshape(-1, S, 1)
    elif array.shape == (S, A):
        array = array[None]
    if array.ndim != 3 or len(array) not in (1, H, H + 1) or array.shape[1:] not in ((S, 1), (S, A)):
        raise RegretlabError(
            f"values has shape {array.shape}. With H, S, A = {H}, {S}, {A} it must be (S,), (H, S), (H + 1, S), "
            "(S, A) or (H, S, A)."
        )
    return array[:H], len(array) == H + 1
