"""The empirical model that all compiled agents share: counts, means, and room for a plan.

Notation, here and in the rest of the engine. Steps h count from 0, so v = H - h steps are left. A pair (s, a)
is entry i = a * stride + s of a row of `pairs` entries: with states innermost, one block of lanes
holds eight states, and the best action is found for all eight at once. Statistics live in table
t = h * per_step, which is one table if counts are pooled. Rewards are mapped to [0, 1].

Transitions are kept as counts, not frequencies, so a visit changes one number. `transitions` has their forms.

An illegal action's Q is held at -inf, so no maximum sees it, and it is never counted.
"""

import numpy as np

from regretlab._base import MAX_ENTRIES, RegretlabError, amount, frozen
from regretlab._native import WIDTH, Struct, generator, kernel, padded, sqrt, table
from regretlab.agents._engine import transitions
from regretlab.agents._problem import Problem, mask_of

MAX_COUNT = 2**31 - 1


def empirical_model(
    problem: Problem, source: np.random.Generator, pool: bool, phantom: bool, form: str, draws: int = 0
) -> Struct:
    """A model with no data yet.

    Args:
        phantom: every mean divides by n + 1, as if one more visit had paid 0 and led nowhere.
        form, draws: how transitions are counted, as in `transition_fields`.
    """
    (H, S, A), (low, high) = problem.shape, problem.reward_range
    if problem.episodes * (H if pool else 1) > MAX_COUNT:
        raise RegretlabError(
            f"{problem.episodes:,} episodes are too many: a count could pass the limit of {MAX_COUNT:,} visits."
        )
    stride = padded(S) if S > 1 else 1
    T, pairs = 1 if pool else H, padded(A * stride)
    if (largest := max(H, T * draws) * pairs) > MAX_ENTRIES:
        raise RegretlabError(
            f"The MDP is too large for this agent: one of its tables would need {amount(8 * largest)} of memory, "
            f"for {largest:,} entries, and the limit is {MAX_ENTRIES:,}."
        )
    legal = mask_of(problem)
    return Struct(
        H=H,
        S=S,
        A=A,
        stride=stride,
        pairs=pairs,
        per_step=not pool,
        phantom=float(phantom),
        low=low,
        span=high - low,
        rng=generator(source),
        is_state=frozen((np.arange(padded(S)) < S).astype(float)),
        is_pair=frozen(((np.arange(pairs) < A * stride) & (np.arange(pairs) % stride < S)).astype(float)),
        arm=frozen(np.where(np.arange(padded(A)) < A, np.arange(padded(A)), -1.0)),  # -1 in the padding
        masked=legal is not None,
        is_illegal=table(*((1, 1) if legal is None else (len(legal), pairs)), dtype=np.int8),  # `forbid` fills it
        finished=table(1, dtype=np.int64),  # episodes so far
        planned=table(1, dtype=np.int64),  # whether Python has asked for a plan
        n=table(T, pairs),
        inv_n=table(T, pairs, fill=1),  # 1 / max(n + phantom, 1)
        inv_root_n=table(T, pairs, fill=1),
        r_sum=table(T, pairs),
        r_squares=table(T, pairs),
        r_hat=table(T, pairs),
        **transitions.transition_fields(H, S, T, pairs, form, draws),
        best_so_far=table(A if S > 1 else 0, WIDTH),  # for `greedy`: how many of the actions up to each are best
        Q=table(H, pairs),
        V=table(H + 1, padded(S)),
        actions=table(H, padded(S), dtype=np.int32),
    )


def forbid(m: Struct, problem: Problem) -> None:
    """Mark the illegal actions, and take them out of Q and of the latest plan."""
    if (legal := mask_of(problem)) is None:
        return
    by_state(m, m.is_illegal)[:] = ~legal
    np.copyto(by_state(m, m.Q), -np.inf, where=~legal)
    actions = m.actions[:, : m.S]
    np.copyto(actions, legal.argmax(axis=2), where=~np.take_along_axis(legal, actions[..., None], 2)[..., 0])


def by_state(m: Struct, rows: np.ndarray) -> np.ndarray:
    """A view of (..., pairs) as (..., S, A)."""
    return rows[..., : m.A * m.stride].reshape(*rows.shape[:-1], m.A, m.stride)[..., : m.S].swapaxes(-1, -2)


@kernel
def locate(m: Struct, h: int, s: int, a: int) -> tuple[int, int]:
    """The table t and entry i of a triple."""
    return h * m.per_step, a * m.stride + s


@kernel
def state_visits(m: Struct, t: int, s: int) -> float:
    total = 0.0
    for a in range(m.A):
        total += m.n[t, a * m.stride + s]
    return total


@kernel
def record(m: Struct, h: int, s: int, a: int, r: float, s_next: int) -> None:
    """Count one step, with its reward in the environment's units."""
    t, i = locate(m, h, s, a)
    r = (r - m.low) / m.span
    n, r_sum = m.n[t, i] + 1.0, m.r_sum[t, i] + r
    inv_n = 1.0 / (n + m.phantom)
    m.n[t, i], m.inv_n[t, i], m.inv_root_n[t, i] = n, inv_n, sqrt(inv_n)
    m.r_sum[t, i], m.r_hat[t, i] = r_sum, r_sum / (n + m.phantom)
    m.r_squares[t, i] += r * r
    if n > MAX_COUNT:
        raise OverflowError("A count has passed the limit of 2,147,483,647 visits.")
    if m.counted:
        transitions.count(m, t, i, s_next)
    m.finished[0] += h == m.H - 1
