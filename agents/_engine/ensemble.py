"""Several posterior samples of each pair's value, and a quantile of them (Tiapkin et al. 2022)."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

from regretlab._base import frozen
from regretlab._native import (
    WIDTH,
    Struct,
    Table,
    block,
    blocks,
    draw_gammas,
    first,
    flags,
    flat,
    gamma_sampler,
    kernel,
    lane_max,
    lane_sum,
    lowest_flag,
    muladd,
    sqrt,
    table,
    uniform_lanes,
    where,
    zeros,
)
from regretlab.agents._engine.parts import Part, part
from regretlab.agents._engine.transitions import END, START

_BATCH = 1024  # gammas that are drawn together, at least


def ensemble(m: Struct, settings: Mapping[str, Any]) -> Part:
    """Q[i] = the quantile of r_j + p_j.V over each pair's samples j. Here the lanes hold samples, not states.

    The model's `draws` hold p_j of each transition seen. The rest of p_j leads to a state that pays 1 per step.
    """
    J, width = settings["samples"], m.seen.draws.shape[1]
    rank = J - max(1, math.ceil(settings["quantile"] * J - 1e-9))
    return part(
        _rank_samples,
        model=m,
        gammas=gamma_sampler(m.rng),
        evidence=settings["evidence"],
        prior=settings["pseudo_count"],
        afresh=settings["fresh_samples"],
        samples=float(J),
        rank=rank,
        z_score=statistics.NormalDist().inv_cdf(1 - (rank + 0.5) / J),
        padding=frozen(np.where(np.arange(width) < J, 0.0, -math.inf)),
        values=table(width),
        batch=table(_BATCH // width + 4 + m.S, width),
        batch_pairs=table(_BATCH // width + 1, dtype=np.int64),
        drawn_at=table(*m.n.shape, fill=-1),  # each pair's count when its samples were drawn
        means=table(*m.n.shape, width),
        untried=table(*m.n.shape, fill=math.nan),  # the quantile of an untried pair's means, once it is known
        hints=table(m.H, m.pairs * (rank > 0), dtype=np.int32),  # the sample that was the quantile last time
        Q=table(m.pairs),
    )


@kernel
def _row(m: Struct, t: int, i: int) -> tuple[int, int]:
    """The places of a pair's transitions in the model's pool, WIDTH apart."""
    start, end = m.runs[t, i >> 3, START] + (i & 7), m.runs[t, i >> 3, END] + (i & 7)
    while end > start and m.seen.counts[end - WIDTH] == 0:
        end -= WIDTH
    return start, end


@kernel
def _add_shapes(x: Struct, t: int, i: int, rows: int) -> int:
    """Add a pair's rows to the batch: two for its mean reward, one for the prior, and one for each transition."""
    m, batch, (start, end) = x.model, x.batch, _row(x.model, t, i)
    successes = max(min(m.r_sum[t, i], m.n[t, i]), 0.0)  # Gaussian rewards can leave [0, 1]
    a, b = 1.0 + x.evidence * successes, 1.0 + x.evidence * (m.n[t, i] - successes)
    for j in blocks(0, len(x.values)):
        batch[rows, j], batch[rows + 1, j], batch[rows + 2, j] = a, b, x.prior
    rows += 3
    for e in range(start, end, WIDTH):
        for j in blocks(0, len(x.values)):
            batch[rows, j] = x.evidence * m.seen.counts[e]
        rows += 1
    return rows


@kernel
def _draw_batch(x: Struct, t: int, pairs: int, rows: int) -> None:
    m, batch, row = x.model, x.batch, 0
    draw_gammas(x.gammas, flat(batch), rows * len(x.values))
    for k in range(pairs):
        i = x.batch_pairs[k]
        start, end = _row(m, t, i)
        count = (end - start) >> 3
        for j in blocks(0, len(x.values)):
            x.means[t, i, j], total = batch[row, j] / (batch[row, j] + batch[row + 1, j]), batch[row + 2, j]
            for n in range(count):
                total += batch[row + 3 + n, j]
            inverse = 1.0 / total
            for n in range(count):
                m.seen.draws[int(m.seen.notes[start + WIDTH * n]), j] = batch[row + 3 + n, j] * inverse
        row += 3 + count


@kernel
def _renew(x: Struct, t: int) -> None:
    m, pairs, rows = x.model, 0, 0
    for i in range(m.pairs):
        if m.is_pair[i] > 0.0 and (x.afresh or x.drawn_at[t, i] != m.n[t, i]):
            x.drawn_at[t, i], x.untried[t, i] = m.n[t, i], math.nan
            if m.n[t, i] > 0.0:
                x.batch_pairs[pairs], pairs, rows = i, pairs + 1, _add_shapes(x, t, i, rows)
            else:
                for j in blocks(0, len(x.values)):
                    x.means[t, i, j] = uniform_lanes(m.rng)
        if rows * len(x.values) >= _BATCH or (rows and i == m.pairs - 1):
            _draw_batch(x, t, pairs, rows)
            pairs, rows = 0, 0


@kernel
def _sampled_values(x: Struct, h: int, t: int, i: int) -> None:
    """values[j] = r_j + p_j.V_{h+1}, less the steps that follow; and -inf in the padding."""
    m, (start, end) = x.model, _row(x.model, t, i)
    for j in blocks(0, len(x.values)):
        x.values[j] = x.means[t, i, j] + x.padding[j]
    for e in range(start, end, WIDTH):
        draws, loss = m.seen.draws[int(m.seen.notes[e])], m.V[h + 1, m.seen.states[e]] - (m.H - h - 1)
        for j in blocks(0, len(x.values)):
            x.values[j] = muladd(draws[j], loss, x.values[j])


@kernel
def _normal_quantile(x: Struct) -> float:
    """Where the quantile would be if the values were normal: seldom more than two values away."""
    total, squares = zeros(block(0)), zeros(block(0))
    for j in blocks(0, len(x.values)):
        value = where(x.padding[j] == 0.0, x.values[j] - x.values[0], 0.0)
        total, squares = total + value, muladd(value, value, squares)
    mean = lane_sum(total) / x.samples
    return x.values[0] + mean + x.z_score * sqrt(max(lane_sum(squares) / x.samples - mean * mean, 0.0))


@kernel
def _ranked(values: Table, rank: int, guess: float) -> float:
    """The value that `rank` others exceed. It walks there from a guess, one value at a time."""
    q = guess
    while True:
        above, level = zeros(block(0)), zeros(block(0))
        next_up, next_down = above - math.inf, above - math.inf
        for j in blocks(0, len(values)):
            value = values[j]
            above, level = above + where(value > q, 1.0, 0.0), level + where(value >= q, 1.0, 0.0)
            next_up = max(next_up, where(value > q, 0.0 - value, -math.inf))
            next_down = max(next_down, where(value < q, value, -math.inf))
        if lane_sum(above) > rank:
            q = -lane_max(next_up)
        elif lane_sum(level) <= rank:
            q = lane_max(next_down)
        else:
            return q


@kernel
def _quantile(x: Struct, h: int, i: int) -> float:
    """Of the `values`. While samples are kept it is nearly always the same one's, which one pass can confirm."""
    values = x.values
    if not x.rank:
        highest = values[block(0)]
        for j in blocks(WIDTH, len(values)):
            highest = max(highest, values[j])
        return lane_max(highest)
    q, above = values[x.hints[h, i]], zeros(block(0))
    for j in blocks(0, len(values)):
        above += where(values[j] > q, 1.0, 0.0)
    if lane_sum(above) != x.rank:
        q = _ranked(values, x.rank, _normal_quantile(x))
        for j in blocks(0, len(values)):
            if flags(values[j] == q):
                x.hints[h, i] = first(j) + lowest_flag(flags(values[j] == q))
    return q


@kernel
def _rank_samples(x: Struct, h: int) -> None:
    m, t = x.model, h * x.model.per_step
    if m.per_step or h == m.H - 1:
        _renew(x, t)
    for a in range(m.A):
        for i in range(a * m.stride, a * m.stride + m.S):
            q = x.untried[t, i]
            if math.isnan(q):
                _sampled_values(x, h, t, i)
                q = _quantile(x, h, i)
                x.untried[t, i] = math.nan if m.n[t, i] > 0.0 else q
            x.Q[i] = q + (m.H - h - 1)
