"""Expectations under the counted transitions, in either of the forms of `transitions`."""

from typing import Any

from regretlab._native import (
    TILE,
    WIDTH,
    Struct,
    Table,
    block,
    blocks,
    first,
    gather,
    kernel,
    muladd,
    shifted,
    tiles,
    zeros,
)
from regretlab.agents._engine.transitions import END, START, dense_row, is_dense, looks_deterministic


@kernel
def _add(weight: Any, values: Any, sums: Any) -> Any:
    """One pass over the counts serves up to four sums. Those that are not asked for are compiled away."""
    (v0, v1, v2, v3), (s0, s1, s2, s3) = values, sums
    return muladd(weight, v0, s0), muladd(weight, v1, s1), muladd(weight, v2, s2), muladd(weight, v3, s3)


@kernel
def _four(rows: Any) -> Any:
    last = len(rows) - 1
    return rows[0], rows[min(1, last)], rows[min(2, last)], rows[min(3, last)]


@kernel
def _store_means(sums: Any, inv_n: Any, i: Any, out: Any) -> None:
    for k in range(len(out)):
        out[k][i] = sums[k] * inv_n


@kernel
def _dense_means(m: Struct, t: int, i: Any, rows: Any, out: Any) -> None:
    (r0, r1, r2, r3), sums = _four(rows), (zeros(i), zeros(i), zeros(i), zeros(i))
    start, step = dense_row(m, t, first(i))
    for y in range(m.S):
        sums = _add(m.seen.dense[shifted(i, start - first(i) + y * step)], (r0[y], r1[y], r2[y], r3[y]), sums)
    _store_means(sums, m.inv_n[t, i], i, out)


@kernel
def _packed_means(runs: Table, y: Table, counts: Table, inv_n: Table, rows: Any, out: Any) -> None:
    r0, r1, r2, r3 = _four(rows)
    for b in range(len(runs)):
        i = block(WIDTH * b)
        sums = zeros(i), zeros(i), zeros(i), zeros(i)
        for e in blocks(runs[b, START], runs[b, END]):
            sums = _add(counts[e], (gather(r0, y, e), gather(r1, y, e), gather(r2, y, e), gather(r3, y, e)), sums)
        _store_means(sums, inv_n[i], i, out)


@kernel
def expect(m: Struct, h: int, rows: Any, out: Any) -> None:
    """out[k][i] = P_hat[i] . rows[k] at step h, for up to four rows. It is 0 if unvisited, and at the last step."""
    t = h * m.per_step
    if h == m.H - 1 or not m.counted:
        for i in blocks(0, m.pairs):
            for k in range(len(rows)):
                out[k][i] = 0.0
    elif is_dense(m):
        tiled = m.pairs - m.pairs % TILE if len(rows) < 3 else 0  # three sums already keep enough in flight
        for tile in tiles(0, tiled):
            _dense_means(m, t, tile, rows, out)
        for i in blocks(tiled, m.pairs):
            _dense_means(m, t, i, rows, out)
    elif looks_deterministic(m):
        for i in blocks(0, m.pairs):
            for k in range(len(rows)):
                out[k][i] = muladd(m.n[t, i], gather(rows[k], m.latest[t], i), 0.0) * m.inv_n[t, i]
    else:
        _packed_means(m.runs[t], m.seen.states, m.seen.counts, m.inv_n[t], rows, out)


@kernel
def propagate(m: Struct, h: int, variances: Table, out: Table) -> None:
    """out[i] = the sum of P_hat[i, y]^2 variances[y]: the variance of P_hat[i] . V, if V's errors are independent."""
    t, seen = h * m.per_step, m.seen
    for i in blocks(0, m.pairs):
        total = zeros(i)
        if is_dense(m):
            start, step = dense_row(m, t, first(i))
            for y in range(m.S):
                n = seen.dense[block(start + y * step)]
                total = muladd(n * n, variances[y], total)
        elif m.counted:
            for e in blocks(m.runs[t, first(i) >> 3, START], m.runs[t, first(i) >> 3, END]):
                total = muladd(seen.counts[e] * seen.counts[e], gather(variances, seen.states, e), total)
        out[i] = total * m.inv_n[t, i] * m.inv_n[t, i]
