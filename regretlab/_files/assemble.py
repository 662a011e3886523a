"""From the outcomes that a user's file lists to an MDP: the repairs that all formats share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regretlab._base import ROW_TOLERANCE, RegretlabError, check_size, real_array
from regretlab._files.request import Request, some
from regretlab._files.size import check_outcomes
from regretlab._files.timing import fold_in
from regretlab.mdp import LARGEST_REWARD, MDP, analyze, covering_range


@dataclass
class Listing:
    """Outcomes as a file gives them. `row` is a flat index into `shape`: (1 or H, S, A)."""

    shape: tuple[int, int, int]
    row: np.ndarray
    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    state_names: list[str] | None = None
    action_names: list[str] | None = None
    p0: Any = None
    horizon: int | None = None
    reward_range: Any = None
    final_reward: np.ndarray | None = None
    lines: np.ndarray | None = None
    precision: float = 1e-9  # a row's sum may be off by this much without a warning

    def state(self, s: int | np.integer) -> str:
        return repr(self.state_names[s]) if self.state_names else str(s)

    def action(self, a: int) -> str:
        return repr(self.action_names[a]) if self.action_names else str(a)

    def add_loops(self, places: np.ndarray) -> None:
        """At these flat indices into (1 or H, S), list every action as staying in place and paying 0."""
        _, S, A = self.shape
        rows = (places[:, None] * A + np.arange(A)).ravel()
        self.row, self.next_state = np.r_[self.row, rows], np.r_[self.next_state, rows // A % S]
        self.probability = np.r_[self.probability, np.ones(len(rows))]
        self.reward = np.r_[self.reward, np.zeros(len(rows))]

    def keep(self, entries: np.ndarray) -> None:
        self.row, self.next_state = self.row[entries], self.next_state[entries]
        self.probability, self.reward = self.probability[entries], self.reward[entries]
        self.lines = None if self.lines is None else self.lines[entries]

    def describe(self, row: int) -> str:
        h, s, a = map(int, np.unravel_index(row, self.shape))
        words = (f"step {h}, " if self.shape[0] > 1 else "") + f"state {self.state(s)}, action {self.action(a)}"
        if self.lines is None:
            return words
        lines = self.lines[self.row == row]
        return f"{words} (line{'s' * (len(lines) > 1)} {some(lines)})"


def assemble(listing: Listing, request: Request) -> MDP:
    """The MDP. The listing's entries are used up, so that a large file's are not held twice."""
    (tables, S, A), horizon = listing.shape, listing.horizon
    if tables > 1 and horizon not in (None, tables):
        raise RegretlabError(f"horizon is {horizon}, but the file has {tables} steps.")
    if (horizon := tables if tables > 1 else horizon) is None:
        raise RegretlabError("The file gives no horizon. Pass horizon=H (--horizon H on the command line).")
    check_size(horizon, S, A)
    drop_forbidden(listing)
    _check_entries(listing)
    _renormalise(listing, request)
    acts = np.bincount(listing.row // A, minlength=tables * S).reshape(tables, S) > 0
    if len(silent := np.flatnonzero(~acts.any(axis=0))):
        request.warn(f"These states have no outcomes, so they absorb and pay 0: {some([*map(listing.state, silent)])}.")
    _fill(listing, acts, horizon)
    legal = np.bincount(listing.row, minlength=tables * S * A).reshape(tables, S, A) > 0
    columns: dict[str, Any] = _take_columns(listing)
    reward_range = listing.reward_range if request.reward_range is None else request.reward_range
    paid = _extremes(columns)
    if request.discount not in (None, 1) or listing.final_reward is not None:
        discount = 1.0 if request.discount is None else request.discount
        columns = fold_in(columns, (horizon, S, A), discount, listing.final_reward)
        before, paid = paid, _extremes(columns)
        reward_range = None if reward_range is None else _widen(reward_range, before, paid, request)
    mdp = MDP.from_outcomes(
        **columns,
        horizon=horizon,
        p0=listing.p0,
        reward_range=covering_range(paid) if reward_range is None else reward_range,
        state_names=listing.state_names,
        action_names=listing.action_names,
        legal=None if legal.all() else legal if tables > 1 else legal[0],
    )
    holes = ~acts & acts.any(axis=0)
    if holes.any() and len(met := np.argwhere(holes & analyze(mdp).reachable.included)):
        step, state = met[0]
        request.warn(
            f"State {listing.state(state)} has no outcomes at step {step}, where it can be reached, "
            "so it stays and pays 0."
        )
    return mdp


def _check_entries(listing: Listing) -> None:
    p, r = listing.probability, listing.reward
    for bad, what, values in (
        (~((p >= 0) & (p <= 1 + ROW_TOLERANCE)), "probability", p),
        (~(np.abs(r) < LARGEST_REWARD), "reward", r),
    ):
        if bad.any():
            line = "" if listing.lines is None else f"Line {listing.lines[bad][0]}: "
            place = listing.describe(listing.row[bad][0])
            raise RegretlabError(f"{line}{values[bad][0]} is not a valid {what}, at {place}.")


def drop_forbidden(listing: Listing) -> None:
    """An action that can pay -inf is illegal, whatever else is listed for it."""
    if not (marked := listing.reward == -np.inf).any():
        return
    _, _, A = listing.shape
    forbidden = np.isin(listing.row, listing.row[marked & (listing.probability != 0)])
    keep = ~forbidden & ~marked
    if len(stuck := np.setdiff1d(listing.row[forbidden] // A, listing.row[keep] // A)):
        raise RegretlabError(
            f"Every action of state {listing.state(stuck[0] % listing.shape[1])} is illegal. If the episode ends "
            "there, make it terminal, or give it one action that stays in place and pays 0."
        )
    listing.keep(keep)


def _fill(listing: Listing, acts: np.ndarray, horizon: int) -> None:
    """Where a state has no outcomes, every action stays in place and pays 0."""
    if len(places := np.flatnonzero(~acts)):
        check_outcomes(horizon, *listing.shape[1:], len(listing.row) + len(places) * listing.shape[2])
        listing.add_loops(places)


def _take_columns(listing: Listing) -> dict[str, np.ndarray]:
    """The arguments of `MDP.from_outcomes`, as floats, which it does not copy."""
    (tables, S, A), row = listing.shape, listing.row
    columns = {"step": (row // (S * A)).astype(float)} if tables > 1 else {}
    columns |= {"state": (row // A % S).astype(float), "action": (row % A).astype(float)}
    columns |= {"next_state": listing.next_state.astype(float)}
    columns |= {"probability": listing.probability, "reward": listing.reward}
    listing.row = listing.next_state = listing.probability = listing.reward = np.empty(0)
    listing.lines = None
    return columns


def _extremes(columns: dict[str, np.ndarray]) -> np.ndarray:
    """The least and the greatest reward that can be paid."""
    paid = columns["mu"] if "mu" in columns else columns["reward"][..., columns["probability"] > 0]
    return np.array([paid.min(), paid.max()])


def _widen(reward_range: Any, before: np.ndarray, after: np.ndarray, request: Request) -> Any:
    """A range that holds the file's rewards is stretched to hold them with a discount or final reward folded in."""
    given = real_array("reward_range", reward_range)
    if given.shape != (2,) or not given[0] <= before[0] <= before[1] <= given[1]:
        return reward_range
    wider = float(min(given[0], after[0])), float(max(given[1], after[1]))
    if wider != tuple(given):
        request.warn(
            f"With the discount or final reward folded in, rewards leave the range ({given[0]:g}, {given[1]:g}), "
            f"so agents are told a wider one. Pass reward_range={wider} to confirm."
        )
    return wider


def _renormalise(listing: Listing, request: Request) -> None:
    """A row may be off by 0.002, or by less than rounding to its two or three decimals can explain, up to 0.02."""
    row, p = listing.row, listing.probability
    sums, counts = np.bincount(row, p), np.bincount(row)
    allowed = np.full(len(sums), 0.002)
    for decimals in (3, 2):
        short = np.bincount(row, np.abs(np.round(p, decimals) - p) > 1e-7) == 0
        explained = np.bincount(row, p > 0) * 0.5 * 10.0**-decimals - 1e-6
        allowed = np.maximum(allowed, short * np.minimum(explained, 0.02))
    error = np.where(counts > 0, np.abs(sums - 1), 0)
    if len(wrong := np.flatnonzero(error > allowed + 1e-9)):
        raise RegretlabError(f"The probabilities of {listing.describe(wrong[0])} sum to {sums[wrong[0]]:.6g}, not 1.")
    if len(rounded := np.flatnonzero(error > listing.precision)):
        others = f", and so were those of {len(rounded) - 1:,} more" if len(rounded) > 1 else ""
        request.warn(
            f"The probabilities of {listing.describe(rounded[0])} sum to {sums[rounded[0]]:.10g}. "
            f"They were renormalised{others}."
        )
    listing.probability = p / np.where(error > 1e-12, sums, 1.0)[row]
