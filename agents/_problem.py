"""What a learner is told before it starts."""

from dataclasses import InitVar, asdict, astuple, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from regretlab._base import RegretlabError, booleans, check_count, check_flag, check_mask, check_size
from regretlab.mdp import MDP, check_reward_range


class _Legal:
    """`Problem.legal`: None as an argument's default, and else a view of the mask. It is no field of the dataclass."""

    def __get__(self, problem: "Problem | None", cls: Any = None) -> np.ndarray | None:
        if problem is None:
            return None
        mask = mask_of(problem)
        return np.broadcast_to(True if mask is None else mask, problem.shape)


@dataclass(frozen=True, eq=False)
class Problem:
    """The sizes, declared bounds and legal actions of an MDP, and the number of episodes to be played. Never P or mu.

    Each argument is also an attribute.

    Args:
        n_states: S, the number of states.
        n_actions: A, the number of actions.
        horizon: H, the number of steps in an episode.
        episodes: how many will be played.
        stationary: whether the transitions and rewards are the same at every step.
        reward_range: the declared (low, high) of the rewards.
        legal: booleans (S, A) or (H, S, A), or None if all actions are legal. It always reads as (H, S, A).
    """

    n_states: int
    n_actions: int
    horizon: int
    episodes: int
    stationary: bool = False
    reward_range: tuple[float, float] = (0.0, 1.0)
    if TYPE_CHECKING:
        legal: Any = None
    else:
        legal: InitVar[Any] = _Legal()
    _mask = b""  # as bytes, which compare, hash and cannot change; empty if all actions are legal

    def __post_init__(self, legal: Any = None) -> None:  # noqa: RUF033
        for name in ("n_states", "n_actions", "horizon", "episodes"):
            object.__setattr__(self, name, check_count(name, getattr(self, name)))
        check_size(*self.shape)
        object.__setattr__(self, "reward_range", check_reward_range(self.reward_range))
        object.__setattr__(self, "stationary", check_flag("stationary", self.stationary))
        if (mask := check_mask(_without_repeats(legal), self.shape)) is not None:
            object.__setattr__(self, "_mask", mask.tobytes())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and (astuple(self), self._mask) == (astuple(other), other._mask)

    def __hash__(self) -> int:
        return hash((astuple(self), self._mask))

    @property
    def shape(self) -> tuple[int, int, int]:
        """(H, S, A), the horizon and the numbers of states and actions."""
        return self.horizon, self.n_states, self.n_actions

    @property
    def legal_shape(self) -> tuple[int, int, int]:
        """H, S, and the most legal actions that a state has. These are the sizes to put into a paper's formula."""
        mask = mask_of(self)
        return self.shape if mask is None else (self.horizon, self.n_states, int(mask.sum(axis=2).max()))

    @classmethod
    def of(cls, env: Any, episodes: int) -> Self:
        """The problem that an MDP or a regretlab environment poses.

        Args:
            env: the MDP or the environment.
            episodes: how many will be played.
        """
        mdp = getattr(getattr(env, "unwrapped", None), "mdp", env)
        if not isinstance(mdp, MDP):
            raise RegretlabError(f"Expected a regretlab environment or an MDP, not {env!r}.")
        return cls(mdp.n_states, mdp.n_actions, mdp.horizon, episodes, mdp.stationary, mdp.reward_range, mdp.legal)


def _without_repeats(legal: Any) -> np.ndarray | None:
    """Drop the axes that `Problem.legal` only broadcasts, so that `dataclasses.replace` can change their lengths."""
    if legal is None or (legal := booleans("legal", legal)).ndim != 3 or not legal.size or legal.strides[0]:
        return legal
    return None if not any(legal.strides) and legal.flat[0] else legal[0]


def mask_of(problem: Problem) -> np.ndarray | None:
    """Its legal actions as a read-only (1 or H, S, A) array, or None if all are legal."""
    return np.frombuffer(problem._mask, bool).reshape(-1, *problem.shape[1:]) if problem._mask else None


def to_file(problem: Problem) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Its part of an agent file's header, and of the arrays."""
    mask = mask_of(problem)
    return {"problem": asdict(problem)}, {} if mask is None else {"problem.legal": mask if len(mask) > 1 else mask[0]}


def from_file(header: dict[str, Any], arrays: Any) -> Problem:
    return Problem(**header["problem"], legal=arrays.get("problem.legal"))
