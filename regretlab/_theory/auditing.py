"""Checking an agent's values against the true model. Numbers refer to Simchowitz and Jamieson 2019."""

import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import numpy as np

from regretlab._base import (
    RegretlabError,
    RegretlabWarning,
    check_choice,
    check_count,
    check_params,
    progress_bar,
    real_array,
    require,
)
from regretlab._loops import Run, as_env, import_agent, result, start_tabular
from regretlab._plots import Style, agent_names, as_style, shown
from regretlab._theory.surplus import SurplusBound
from regretlab.agents import WithPresets, agent_class, agent_name
from regretlab.mdp import MDP, analyze, check_policy, evaluate, occupancy, played_gaps, solve, tables_of
from regretlab.wrappers import true_env

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLAIMS = {
    "optimism": "Q >= Q* (Definition 1.1)",
    "greedy": "the policy is greedy in Q (Definition 1.1)",
    "strong_optimism": "every surplus is >= 0 (Definition 3.1)",
    "decomposition": "V - V^pi = sum of occupancy x surplus",
    "clipped_bound": "regret <= 2e x clipped surpluses (Proposition 3.1)",
    "clipped_bound_strong": "the same, clipped by transition suboptimality (Theorem B.3)",
    "lower_values": "the lower values are <= V^pi",
    "certificate": "the certificate holds V^pi and V*",
}


class Violation(NamedTuple):
    """Where a claim failed, and by how much.

    Among an episode's failures it is the worst at the latest step, where backward induction first went wrong.

    Attributes:
        episode: counted from 1.
        h: the step, or None if the claim is not about one.
        s: the state, or None.
        a: the action, or None.
        size: by how much it failed.
    """

    episode: int
    h: int | None
    s: int | None
    a: int | None
    size: float


@dataclass
class Check:
    """One claim over a run.

    Attributes:
        claim: in words.
        episodes: in how many it was tested, which needs its premises to hold.
        violations: in how many of those it failed.
        first: the earliest failure, or None.
        claimed: whether it can fail the audit. If not, it is tested and reported all the same.
    """

    claim: str
    episodes: int = 0
    violations: int = 0
    first: Violation | None = None
    claimed: bool = True


@dataclass(eq=False)
class Audit:
    """The result of `audit`, in the environment's reward units.

    Attributes:
        mdp: the true model.
        checks: each check by name, such as "optimism". It has its `claim` in words, whether that was `claimed`, the
            numbers of tested `episodes` and of `violations`, and the `first` of those (`episode`, `h`, `s`, `a` and
            `size`) or None.
        paid: the regret paid at each (h, s, a) over all episodes. It sums to the run's regret.
        surplus: how far Q exceeds the true reward plus the agent's own expected next value, at each (h, s, a) in the
            last tested episode. It is 0 for an illegal action.
        run: the run that was audited.
        optimism_frequency: the share of tested episodes in which the agent's value of the start state was at least
            the optimal one, which is Hu et al.'s weak optimism.
        tightness: the largest ratio of an episode's regret to a clipped bound on it. Over 1 breaks the bound.
        surplus_constant: the least constant with which the surpluses shrank with the visits as Simchowitz and
            Jamieson's Proposition B.4 says, or None if that was not measured.
    """

    mdp: MDP
    checks: dict[str, Check]
    paid: np.ndarray = field(repr=False)
    surplus: np.ndarray = field(repr=False)
    run: Run = field(init=False, repr=False)
    optimism_frequency: float = 0.0
    tightness: float = 0.0
    surplus_constant: float | None = None

    @property
    def passed(self) -> bool:
        """Whether no claimed check was violated."""
        return not any(check.claimed and check.violations for check in self.checks.values())

    def plot(self, *, style: Style | None = None) -> "Figure":
        """Draw where the regret was paid, by step and state and by state and action, and return the figure.

        Args:
            style: a `Style`, for the size, fonts, colours and names.
        """
        from regretlab._plots import payment_figure

        look, pair = as_style(style), (self.run.agent, self.run.preset or "no preset")
        title = agent_names(look, [pair])[pair] + " on " + shown(look, self.run.env)
        return payment_figure(self.mdp, self.paid, title, style=look)


class _Auditor:
    def __init__(self, mdp: MDP, claims: list[str] | None, delta: float) -> None:
        self.mdp, self.best, hardness, H = mdp, solve(mdp), analyze(mdp), mdp.horizon
        checks = {name: Check(claim, claimed=claims is None or name in claims) for name, claim in CLAIMS.items()}
        self.report, self.claims = Audit(mdp, checks, np.zeros(mdp.shape), np.zeros(mdp.shape)), claims or []
        (low, high), steps_left = mdp.reward_range, np.arange(H, 0, -1.0)[:, None, None]
        self.least, self.span = steps_left * low, high - low
        # (H, 1, 1). An offset in the rewards excuses only what float64 loses to it: a few last bits at each step left.
        self.tolerance = 1e-10 * H * self.span + 4 * np.finfo(float).eps * steps_left**2 * max(-low, high)
        floor, alpha = hardness.gap_min / (2 * H), hardness.transition_suboptimality
        self.clips = {
            "clipped_bound": np.fmax(floor, hardness.gaps / (4 * H)),
            "clipped_bound_strong": np.fmax(floor, hardness.gaps / (4 * np.maximum(H * alpha, 1))),
        }
        self.best_Q = np.where(mdp.legal, self.best.Q, self.best.V[:H, :, None] - played_gaps(mdp))
        self.tested, self.optimistic = 0, 0.0
        self.shrinking = SurplusBound(mdp, delta) if mdp.stationary and checks["strong_optimism"].claimed else None

    def test(self, name: str, episode: int, excess: Any, tolerance: float = 0.0) -> bool:
        """`excess` is a number, or an (H, S) or (H, S, A) array, that should not be positive."""
        check, excess = self.report.checks[name], np.asarray(excess)
        by_step = (
            self.tolerance[: len(excess)].reshape(-1, *[1] * (excess.ndim - 1)) if excess.ndim else self.tolerance[0]
        )
        wrong = ~(excess <= by_step + tolerance)
        check.episodes += 1
        check.violations += bool(wrong.any())
        if wrong.any() and check.first is None:
            at: list[Any] = []
            if excess.ndim:
                h = int(np.argwhere(wrong)[-1, 0])
                at = [h, *map(int, np.unravel_index(excess[h].argmax(), excess.shape[1:]))]
            step, s, a = [*at, None, None, None][:3]
            check.first = Violation(episode, step, s, a, float(excess[tuple(at)]))
        return not wrong.any()

    def inspect(self, episode: int, agent: Any, declared: Any) -> None:
        mdp, report, policy = self.mdp, self.report, check_policy(declared, self.mdp.shape)
        Q, (H, S, A) = _table(agent, "Q", mdp.shape), mdp.shape
        Q = np.where(np.isposinf(Q), self.least + 1e3 * H * self.span, Q)  # an arm that must be pulled
        plays = (policy[..., None] == np.arange(A)).astype(float) if policy.ndim == 2 else policy
        counted = mdp.legal | (plays > 0)
        Q = np.where(counted, Q, self.least)
        V, V_pi, omega = (
            np.vstack([(plays * Q).sum(axis=2), np.zeros(S)]),
            evaluate(mdp, policy),
            occupancy(mdp, policy),
        )
        outcomes = tables_of(mdp).outcomes
        report.surplus = surplus = Q - mdp.mu - np.array([outcomes.expect(h, V[h + 1]) for h in range(H)])
        surplus[~counted] = 0
        regret = (omega * played_gaps(mdp)).sum()
        self.tested += 1
        self.optimistic += float(mdp.p0 @ (V[0] >= self.best.V[0] - self.tolerance.item(0)))
        report.optimism_frequency = self.optimistic / self.tested

        rounding = 1e-13 * H * np.abs(Q - self.least).max()
        highest = Q.max(axis=2, keepdims=True, where=counted, initial=-np.inf)
        greedy = self.test("greedy", episode, (plays > 0) * (highest - Q))
        premises = {
            "clipped_bound": self.test("optimism", episode, np.where(counted, self.best_Q - Q, 0)),
            "clipped_bound_strong": self.test("strong_optimism", episode, -surplus, rounding),
        }
        self.test("decomposition", episode, abs(mdp.p0 @ (V[0] - V_pi[0]) - (omega * surplus).sum()), rounding)
        for name, clip in self.clips.items():
            if greedy and premises[name]:
                bound = 2 * math.e * (omega * surplus * (surplus >= clip - self.tolerance)).sum()
                self.test(name, episode, regret - bound)
                report.tightness = max(report.tightness, regret / bound if bound > 0 else 0.0)
        visits = self.shrinking and getattr(agent, "visits", None)
        if self.shrinking and isinstance(visits, np.ndarray) and visits.shape in (mdp.shape, (S, A)):
            least = self.shrinking.least_constant(surplus, np.broadcast_to(visits, mdp.shape), plays, V_pi)
            report.surplus_constant = max(report.surplus_constant or 0.0, least)
        if hasattr(agent, "lower_V") or "lower_values" in self.claims:
            self.test("lower_values", episode, (_table(agent, "lower_V", (H + 1, S)) - V_pi)[:H])
        if hasattr(agent, "certificate"):
            excess = np.zeros((1, S))
            for s in np.flatnonzero(mdp.p0):
                with warnings.catch_warnings(action="ignore", category=RegretlabWarning):  # of what is tested here
                    low, high = agent.certificate(s)
                excess[0, s] = max(low - V_pi[0, s], self.best.V[0, s] - high)
            self.test("certificate", episode, excess)
        elif "certificate" in self.claims:
            raise RegretlabError("The claim 'certificate' needs the agent's method certificate(s), giving (low, high).")


def claims_of(given: Any, agent: Any) -> list[str] | None:
    """The user's claims, else the agent's, else None."""
    what = "claims" if given is not None else f"{type(agent).__name__}.claims"
    if (claims := getattr(agent, "claims", None) if given is None else given) is None:
        return None
    if isinstance(claims, str) or not isinstance(claims, Iterable):
        raise RegretlabError(f"{what} must be a list of names, such as ['optimism', 'greedy'], not {claims!r}.")
    return [check_choice(f"name in {what}", name, CLAIMS) for name in claims]


def delta_of(params: Mapping[str, Any]) -> float:
    """The share of runs in which a claim may fail. A user's parameter of that name may be anything."""
    delta = params.get("delta")
    return delta if isinstance(delta, float) and 0 < delta < 1 else 0.05


def _table(agent: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    if not hasattr(agent, name):
        raise RegretlabError(
            f"An audit needs the agent's {name}, an attribute of shape {shape} that plan() keeps current."
        )
    if (array := real_array(name, getattr(agent, name))).shape != shape:
        raise RegretlabError(f"The agent's {name} has shape {array.shape}, not {shape}.")
    return array


def audit(
    env: str | gym.Env[Any, Any] | MDP,
    agent: str | type,
    episodes: int,
    seed: int = 0,
    params: Mapping[str, Any] | None = None,
    *,
    every: int = 1,
    claims: Iterable[str] | None = None,
    progress: bool | None = None,
) -> Audit:
    """Play as `run` does, and test each plan against the true model.

    The agent must have `Q`, (H, S, A), after `plan`. If it has `lower_V`, (H + 1, S), or
    `certificate(s)`, those are tested too. All are in the environment's reward units.
    What `Q` holds for an illegal action is ignored, unless the plan plays it.
    `surplus_constant` is measured on a stationary MDP if strong optimism is claimed and the agent has `visits`,
    an (H, S, A) or (S, A) array of the counts behind Q.

    Args:
        env: an environment, an id or an MDP, as in `run`.
        agent: a name, an import path or a class.
        episodes: how many to play.
        seed: fixes the trajectories and the agent's randomness.
        params: for the agent, such as {"preset": "theory"}.
        every: test episodes 1, 1 + every, ... only. A test takes far longer than a compiled episode.
            `paid` and `run` still cover every episode; all else describes the tested ones.
        claims: the names of the checks that decide `passed`, such as ["optimism", "greedy"]. By default
            the agent's attribute `claims`, or all checks if it has none. The others are still reported.
            docs/theory.md lists them.
        progress: whether to show a bar once it has taken two seconds. By default, on a terminal and in a notebook.
    """
    episodes, every, seed = check_count("episodes", episodes), check_count("every", every), check_count("seed", seed, 0)
    params, env, agent = check_params("params", params), as_env(env), import_agent(agent)
    require(150 * math.prod(true_env(env).mdp.shape), "An audit of this MDP")  # its tables, beside the run's
    player = start_tabular(env, agent_class(agent), episodes, seed, params)
    delta = delta_of(player.agent.params if isinstance(player.agent, WithPresets) else {})
    player.watch(("regret_paid",))
    auditor = _Auditor(true_env(env).mdp, claims_of(claims, player.agent), delta)
    with progress_bar(agent_name(agent), episodes, progress) as show:
        for done in range(0, episodes, every):
            auditor.inspect(done + 1, *player.preview())
            player.drive(min(done + every, episodes), show)
    auditor.report.run = result(player, env, agent, seed, params)
    auditor.report.paid = auditor.report.run.metrics["regret_paid"]
    return auditor.report
