"""The tests that every built-in agent passes, for anyone's agent."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from regretlab._base import RegretlabError
from regretlab._loops.running import Run, run
from regretlab._loops.starting import import_agent
from regretlab.agents import Agent, Unstorable, agent_class, agent_name, load_agent, machine_of, save_compiled
from regretlab.envs import build_mdp
from regretlab.mdp import MDP, solve, uniform_value


def _is_real(table: Any) -> bool:
    return isinstance(table, np.ndarray) and table.dtype.kind == "f"


class _Checks:
    """Each check returns what went wrong, "" if nothing did, or None if it does not apply."""

    def __init__(self, agent: str | type, params: Mapping[str, Any] | None, episodes: int, bandit: bool) -> None:
        self.agent, self.params, self.episodes = agent, params, episodes
        P = np.array([[[0.9, 0.1], [0.2, 0.8], [0.6, 0.4]], [[0.1, 0.9], [0.8, 0.2], [0.5, 0.5]]])
        self.mdp = MDP(P, [[0.2, 0.1, 0.0], [0.9, 0.4, 0.1]], 3, rewards="bernoulli")
        if bandit:
            self.mdp = build_mdp("Bandit-v0", {"means": [0.4, 0.8, 0.2]})

    def run(self, episodes: int, seed: int = 0, loop: str = "auto", mdp: MDP | None = None) -> Run:
        return run(mdp or self.mdp, self.agent, episodes, seed, self.params, loop, progress=False)

    def repeats(self) -> str:
        same = np.array_equal(self.run(100).regret, self.run(100).regret)
        return "" if same else "two runs with one seed differ. Draw only from the rng that it is given."

    def loops_agree(self) -> str | None:
        if (auto := self.run(100)).loop == "gym":
            return None
        return "" if np.array_equal(auto.regret, self.run(100, loop="gym").regret) else "their regrets differ."

    def resumes(self) -> str | None:
        if not isinstance(original := self.run(50).learner, Agent) and machine_of(original) is None:
            return None
        # A plain class may have a `save` of its own.
        save: Any = type(original).save if isinstance(original, Agent) else save_compiled
        with tempfile.TemporaryDirectory() as folder:
            try:
                save(original, Path(folder, "agent.npz"))
            except Unstorable:  # a parameter is a function, say
                return None
            loaded = load_agent(Path(folder, "agent.npz"), self.agent)
        rng, (H, S, A) = np.random.default_rng(0), self.mdp.shape
        for k in range(60):
            (policy, Q), (other, other_Q) = ((each.plan(), getattr(each, "Q", 0)) for each in (original, loaded))
            if not np.array_equal(policy, other) or not np.array_equal(Q, other_Q, equal_nan=_is_real(Q)):
                return "after save and load it plans differently."
            step = k % H, int(rng.integers(S)), int(rng.integers(A)), rng.random(), int(rng.integers(S))
            original.observe(*step)
            loaded.observe(*step)
        return ""

    def ignores_numbering(self) -> str:
        """Where only one action pays, early regret must not depend on which number it has."""
        (H, S, A), seeds = self.mdp.shape, 80
        regrets = np.zeros((A, seeds, 2))
        for best in range(A):
            mdp = MDP(np.full((S, A, S), 1 / S), np.tile(np.arange(A) == best, (S, 1)), H)
            regrets[best] = [self.run(6, best * seeds + j, mdp=mdp).regret[[0, -1]] for j in range(seeds)]
        means, error = regrets.mean(axis=1), np.sqrt(2 * regrets.var(axis=1, ddof=1).mean(axis=0) / seeds)
        if (np.ptp(means, axis=0) <= 4.5 * error + 1e-9).all():
            return ""
        return f"it does best when action {means.sum(axis=1).argmin()} is the good one. Break ties at random."

    def learns(self) -> str:
        uniform = solve(self.mdp).value - uniform_value(self.mdp)
        share = np.mean([self.run(self.episodes, seed).regret[-1] for seed in range(3)]) / (uniform * self.episodes)
        return (
            "" if share < 0.5 else f"over {self.episodes:,} episodes it has {share:.0%} of the uniform policy's regret."
        )


def check_agent(
    agent: str | type,
    params: Mapping[str, Any] | None = None,
    *,
    episodes: int | None = 3000,
    bandit: bool | None = None,
) -> list[str]:
    """Test an agent as the built-in ones are tested. Any failure raises a `RegretlabError`.

    The agent must return valid policies, repeat for a seed, agree across the loops, continue identically
    after save and load, gain nothing from how actions are numbered, and learn.

    Args:
        agent: a registered name, a class, "module:Class" or "file.py:Class".
        params: for the agent, as in `run`.
        episodes: within these it must halve the uniform policy's regret on a tiny MDP. None skips that.
        bandit: whether to test on a bandit instead; by default, only for built-in bandit agents.

    Returns:
        The names of the tests that applied.
    """
    agent = import_agent(agent)
    if bandit is None:
        bandit = bool(getattr(agent_class(agent), "bandit_rival", ""))
    checks = _Checks(agent, params, episodes or 0, bandit)
    names = ["repeats", "loops_agree", "resumes", "ignores_numbering"] + ["learns"] * (episodes is not None)
    results = {name: getattr(checks, name)() for name in names}
    if failures := [f"\n  {name}: {problem}" for name, problem in results.items() if problem]:
        raise RegretlabError(f"{agent_name(agent)} fails:{''.join(failures)}")
    return [name for name, problem in results.items() if problem is not None]
