"""The papers' regret bounds as curves. K counts episodes, and T = K H steps."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from regretlab._base import RegretlabError, check_choice, check_real, real_array
from regretlab._plots import Style, dress, name_line, styled_axes
from regretlab.agents import Problem
from regretlab.mdp import MDP, analyze

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curves = dict[str, np.ndarray]
_OPEN = "up to constants"


class NotApplicable(RegretlabError):
    """A bound was asked of an MDP that its theorem does not cover."""


class _Terms:
    """What the bounds are made of, for rewards mapped to [0, 1]."""

    def __init__(self, mdp: MDP, K: np.ndarray, delta: float) -> None:
        self.mdp, self.K, hardness = mdp, K, analyze(mdp)
        H, S, A = self.shape = Problem.of(mdp, 1).legal_shape
        self.span = mdp.reward_range[1] - mdp.reward_range[0]
        self.hardness, self.delta = hardness, delta
        self.H, self.T, self.M = H, K * H, (S * A * H) ** 2
        self.L = np.log(self.M * self.T / delta)
        self.gaps, self.gap_min = np.sort(hardness.gap[hardness.z_sub]) / self.span, hardness.gap_min / self.span
        self.first_gaps, self.optimal = hardness.gaps[0][hardness.gaps[0] > 0] / self.span, hardness.z_opt.sum()
        self.burn_in = H**4 * S * A * max(S, H) * self.L
        self.gap_log = np.log(self.M * H / min(self.gap_min, H))

    def stationary(self) -> None:
        if not self.mdp.stationary:
            raise NotApplicable("it is stated for stationary MDPs")

    def bandit(self) -> None:
        if self.mdp.shape[:2] != (1, 1):
            raise NotApplicable("it is stated for bandits")


def _corollary_2_1(x: _Terms) -> Curves:
    x.stationary()
    return {
        f"Corollary 2.1, suboptimal pairs ({_OPEN})": x.H**3 * (1 / x.gaps).sum() * x.L,
        f"Corollary 2.1, optimal pairs ({_OPEN})": x.H**3 * x.optimal / x.gap_min * x.L,
        f"Corollary 2.1, burn-in ({_OPEN})": x.burn_in * x.gap_log,
    }


def _theorem_2_4(x: _Terms) -> Curves:
    x.stationary()
    root = np.sqrt(x.H * x.T * np.log(x.T) * x.L)
    larger = np.r_[np.cumsum(1 / x.gaps[::-1])[::-1], 0]  # epsilon leaves the j smallest gaps to the square root
    suboptimal = [
        (np.sqrt(np.arange(len(larger))) * r + x.H**3 * larger * L).min() for r, L in zip(root, x.L, strict=True)
    ]
    optimal = np.minimum(np.sqrt(x.optimal) * root, x.optimal * x.H**3 / x.gap_min * x.L)
    return {f"Theorem 2.4 ({_OPEN})": suboptimal + optimal + x.burn_in * np.minimum(x.L, x.gap_log)}


def _by_variance(x: _Terms) -> tuple[np.ndarray, np.ndarray]:
    """Corollary B.1's gap terms over episodes: a row for each suboptimal pair, by gap; and the optimal pairs'."""
    x.stationary()
    hardness = x.hardness
    variance, alpha = np.fmax.reduce(hardness.variance) / x.span**2, np.nanmax(hardness.transition_suboptimality)
    variances = variance[hardness.z_sub][np.argsort(hardness.gap[hardness.z_sub], kind="stable")]

    def per_unit(gap: np.ndarray) -> np.ndarray:
        return np.log(x.M / x.delta * np.minimum(x.H / gap, x.T)) / gap

    suboptimal = max(1, alpha * x.H) * variances[:, None] * per_unit(x.gaps[:, None])
    if math.isinf(x.gap_min):  # every action is optimal
        return suboptimal, np.zeros_like(x.T)
    return suboptimal, x.optimal * np.nanmax(variance) * x.H * per_unit(np.array(x.gap_min))


def _corollary_b_1(x: _Terms) -> Curves:
    suboptimal, optimal = _by_variance(x)
    return {
        f"Corollary B.1, suboptimal pairs ({_OPEN})": suboptimal.sum(axis=0),
        f"Corollary B.1, optimal pairs ({_OPEN})": optimal,
        f"Corollary B.1, burn-in ({_OPEN})": x.burn_in * np.minimum(x.L, x.gap_log),
    }


def _theorem_b_2(x: _Terms) -> Curves:
    """Epsilon leaves the smallest gaps to a square root. The others keep their terms of Corollary B.1."""
    suboptimal, optimal = _by_variance(x)
    G = (x.hardness.reward_bound - x.H * x.mdp.reward_range[0]) / x.span
    by_total = G**2 * np.log(x.T) / x.H if math.isfinite(G) else math.inf
    root = np.sqrt(np.minimum(x.hardness.variance_max / x.span**2, by_total) * x.T * x.L)
    larger = np.cumsum(np.vstack([suboptimal, np.zeros_like(x.T)])[::-1], axis=0)[::-1]
    cuts = np.flatnonzero(np.diff(x.gaps, prepend=0, append=math.inf))  # epsilon cannot part equal gaps
    mixed = (np.sqrt(cuts)[:, None] * root + larger[cuts]).min(axis=0)
    optimal = np.minimum(np.sqrt(x.optimal) * root, optimal)
    return {f"Theorem B.2 ({_OPEN})": mixed + optimal + x.burn_in * np.minimum(x.L, x.gap_log)}


def _theorem_2_3(x: _Terms) -> Curves:
    """As Theorem G.1 states it, where the MDP has 2 width + 1 states."""
    H, S, A = x.shape
    if (H, A) != (2, 2) or S % 2 == 0 or S == 1:
        raise NotApplicable("it is stated for MinGapLowerBound-v0")
    label = f"Theorem 2.3, lower bound for optimists on its own instance (asymptotic, {_OPEN})"
    return {label: np.full_like(x.T, S // 2 / x.gap_min * math.log(1 / x.delta))}


def _minimax(x: _Terms) -> Curves:
    """Osband and Van Roy 2016; Domingues et al. 2021 for the further H when P may depend on the step."""
    H, S, A = x.shape
    size = H * S * A * (1 if x.mdp.stationary else H)
    return {f"Minimax lower bound, on the worst MDP of this size ({_OPEN})": np.minimum(np.sqrt(size * x.T), x.T)}


def _proposition_2_2(x: _Terms) -> Curves:
    label = f"Proposition 2.2, lower bound for its own instance (asymptotic, {_OPEN})"
    return {label: x.H**2 * (1 / x.first_gaps).sum() * np.log(x.T)}


def _hu_mdp(number: int, S_power: int, H_power: int) -> Callable[[_Terms], Curves]:
    """The paper's T counts episodes, but its proofs hold only if T counts steps: see docs/theory.md."""

    def bound(x: _Terms) -> Curves:
        H, S, A = x.shape
        size = A * S**S_power * H**H_power
        return {f"Hu et al., Theorem {number}, corrected by sqrt(H) ({_OPEN} and logarithms)": np.sqrt(size * x.T)}

    return bound


def _hu_bandit(number: int) -> Callable[[_Terms], Curves]:
    def bound(x: _Terms) -> Curves:
        x.bandit()
        A, by_gaps = x.shape[2], (1 / x.gaps).sum() * np.log(x.K)
        values = {9: by_gaps, 10: np.sqrt(A * x.K * np.log(A)), 11: by_gaps, 12: np.sqrt(A * x.K * np.log(x.K))}
        return {f"Hu et al., Theorem {number} ({_OPEN})": values[number]}

    return bound


def _lai_robbins(x: _Terms) -> Curves:
    from scipy.special import rel_entr

    x.bandit()
    if x.mdp.rewards != "bernoulli":
        raise NotApplicable("it is computed for Bernoulli rewards only")
    best = (x.mdp.mu.max() - x.mdp.reward_range[0]) / x.span
    means = np.maximum(best - x.gaps, 0)
    constant = (x.gaps / (rel_entr(means, best) + rel_entr(1 - means, 1 - best))).sum()
    return {"Lai-Robbins lower bound (asymptotic)": constant * np.log(x.K)}


BOUNDS = {
    "corollary-2.1": _corollary_2_1,
    "theorem-2.4": _theorem_2_4,
    "proposition-2.2": _proposition_2_2,
    "hu-1": _hu_mdp(1, 2, 4),
    "hu-5": _hu_mdp(5, 1, 3),
    **{f"hu-{number}": _hu_bandit(number) for number in (9, 10, 11, 12)},
    "lai-robbins": _lai_robbins,
    "theorem-2.3": _theorem_2_3,
    "minimax": _minimax,
    "theorem-b.2": _theorem_b_2,
    "corollary-b.1": _corollary_b_1,
}


def regret_bound(name: str, mdp: MDP, episodes: ArrayLike, delta: float = 0.05) -> Curves:
    """A published bound on regret, for one MDP at some numbers of episodes.

    Constants that a paper leaves open are taken as 1, and the label says so: such a curve shows a shape, and guarantees
    nothing. The number of actions counts as the most legal ones that a state has. The names are:

    - "corollary-2.1", "theorem-2.4", "corollary-b.1" and "theorem-b.2", Simchowitz and Jamieson's for StrongEuler.
    - "proposition-2.2" and "theorem-2.3", their lower bounds on GapLowerBound-v0 and MinGapLowerBound-v0.
    - "hu-1" and "hu-5", Hu et al.'s for O-TS-MDP and O-TS-MDP+. They are sqrt(H) above the printed ones, as the
      proofs need.
    - "hu-9" to "hu-12", theirs for bandits, and "lai-robbins", the lower bound for Bernoulli bandits.
    - "minimax", the lower bound on the worst MDP of this size.

    Args:
        name: one of those. A bound that does not cover the MDP is refused.
        mdp: whose sizes, gaps and variances go into the bound.
        episodes: a number of episodes, or an array of them.
        delta: the probability with which the bound may fail.

    Returns:
        A dict from the label of each of its terms to an array like `episodes`, in the MDP's reward units.
    """
    if not ((K := real_array("episodes", episodes).ravel()) >= 1).all():
        raise RegretlabError("A bound needs episode counts of at least 1.")
    terms = _Terms(mdp, K, check_real("delta", delta, 0, 1, strict=True))
    try:
        return {
            label: terms.span * values for label, values in BOUNDS[check_choice("bound", name, BOUNDS)](terms).items()
        }
    except NotApplicable as error:
        raise NotApplicable(f"{name} does not apply to this MDP: {error}.") from None


def plot_bound(
    name: str, mdp: MDP | Sequence[MDP], episodes: int, ax: "Axes", delta: float = 0.05, *, style: Style | None = None
) -> "Axes":
    """Add a bound to a plot of regret, and return the axes.

    Args:
        name: as in `regret_bound`.
        mdp: the MDP, or several for the mean of their bounds.
        episodes: how far to draw it.
        ax: the plot's axes, such as `plot_regret` returns.
        delta: the probability with which the bound may fail.
        style: a `Style`; by default that of the plot.
    """
    ax = styled_axes(ax, style)
    K = np.geomspace(2, max(episodes, 3), 200)
    curves = [regret_bound(name, each, K, delta) for each in ([mdp] if isinstance(mdp, MDP) else mdp)]
    position = list(BOUNDS).index(name)  # gives each curve its own style; the first bound and the last have three
    for j, label in enumerate(curves[0], position and position + 2):
        values = np.mean([each[label] for each in curves], axis=0)
        ax.plot(K, values, color=f"{0.25 * (j % 3):g}", linewidth=1, dashes=[2 + 2 * (j % 4), 2, *[1, 2] * (j // 4)])
        name_line(ax, label)
        ax.set_ylim(top=max(ax.get_ylim()[1], values.max() * (2 if ax.get_yscale() == "log" else 1.05)))
    dress(ax)
    return ax
