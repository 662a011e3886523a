"""Draws from Beta and Dirichlet posteriors. Each is a set of independent gammas, divided by their sum."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, frozen
from regretlab._native import (
    ONE_AT_A_TIME,
    TILE,
    WIDTH,
    Struct,
    Table,
    block,
    blocks,
    borrow,
    draw_gammas,
    first,
    flags,
    flat,
    gamma_sampler,
    gather,
    give_back,
    kernel,
    lane_max,
    log,
    muladd,
    padded,
    step,
    table,
    tiles,
    uniform_lanes,
    where,
    wide_product,
    zeros,
)
from regretlab.agents._engine.parts import Part, part
from regretlab.agents._engine.transitions import END, START

# A Dirichlet with weight 1 / S on each state is a Dirichlet process over a uniform base: break a stick at uniform
# points, and give each piece to a random state. Once only this share of the row is left, the rest is dropped. So the
# row is within this total variation of an exact draw, unless it runs out of pieces: a chance below 1e-12.
TOLERANCE = 1e-9
_PIECES = 64
_BATCH = 512  # gammas that are drawn together
_MATRIX_STATES = 80  # up to here, a row that serves every step is quicker as a dense one


@kernel
def check_shapes(m: Struct, shapes: Table) -> None:
    """Of a user's formula. A gamma draw with any other shape would never be accepted."""
    for k in range(2):
        for i in blocks(0, m.pairs):
            is_sound = (shapes[k, i] > 0.0) & (shapes[k, i] < 1e150)
            if flags(where(is_sound, 0.0, m.is_pair[i]) > 0.0):
                raise RegretlabError("The agent's posterior must return two positive, finite numbers.")


def sampled_means(m: Struct) -> Part:
    """out[i] ~ Beta(shapes[0, i], shapes[1, i])."""
    places, draws = frozen(np.flatnonzero(m.is_pair)), table(padded(2 * m.S * m.A))
    shapes, out = table(2, m.pairs), table(m.pairs)
    return part(_draw_betas, gammas=gamma_sampler(m.rng), places=places, draws=draws, shapes=shapes, out=out)


@kernel
def _draw_betas(x: Struct) -> None:
    for k in range(len(x.places)):
        x.draws[2 * k], x.draws[2 * k + 1] = x.shapes[0, x.places[k]], x.shapes[1, x.places[k]]
    draw_gammas(x.gammas, x.draws, 2 * len(x.places))
    for k in range(len(x.places)):
        x.out[x.places[k]] = x.draws[2 * k] / (x.draws[2 * k] + x.draws[2 * k + 1])


def sampled_rows(m: Struct, settings: Mapping[str, Any]) -> Part:
    """PV = V at the next step, averaged over one draw of every row from Dirichlet(1 / S + evidence x counts).

    A row of one step is used as it is drawn. With pooled counts one sampled MDP serves every step, so its rows are
    kept: as a matrix; or the weights of the states seen in the model's notes, and the pieces in slots like the model's.
    """
    as_matrix, as_slots = (not m.per_step and (m.S <= _MATRIX_STATES) == wanted for wanted in (True, False))
    return part(
        _expect_sampled,
        model=m,
        gammas=gamma_sampler(m.rng),
        evidence=settings["evidence"],
        matrix=table(m.S * as_matrix, m.pairs),
        pieces=table(_PIECES * m.pairs * as_slots),
        owners=table(_PIECES * m.pairs * as_slots, dtype=np.int32),
        ends=table(m.pairs // WIDTH + 1, dtype=np.int64),
        lengths=table(WIDTH),
        batch=table(_BATCH),
        batch_places=table(2, _BATCH, dtype=np.int64),  # each one's entry in the model's pool, and its pair
        **{name: table(m.pairs) for name in ("prior", "total", "PV")},
    )


@kernel
def _draw_batch(x: Struct, count: int, V: Table) -> None:
    seen = x.model.seen
    draw_gammas(x.gammas, x.batch, count)
    for k in range(count):
        e, i, weight = x.batch_places[0, k], x.batch_places[1, k], x.batch[k]
        x.total[i] += weight
        if x.model.per_step:
            x.PV[i] += weight * V[seen.states[e]]
        elif len(x.matrix):
            x.matrix[seen.states[e], i] = weight
        else:
            seen.notes[e] = weight


@kernel
def _draw_seen(x: Struct, t: int, V: Table) -> None:
    """Gamma(evidence x count) for each state seen. Its 1 / S of the prior is in the stick, like every other's."""
    m, k = x.model, 0
    for i in blocks(0, m.pairs):
        for e in range(m.runs[t, first(i) >> 3, START], m.runs[t, first(i) >> 3, END]):
            x.batch[k], x.batch_places[0, k], x.batch_places[1, k] = (
                x.evidence * m.seen.counts[e],
                e,
                first(i) + (e & 7),
            )
            k += m.seen.counts[e] > 0
            if k == _BATCH:
                _draw_batch(x, k, V)
                k = 0
    _draw_batch(x, k, V)


@kernel
def _break_stick(x: Struct, i: int, stream: Any, V: Table) -> tuple[int, Any]:
    """Share out the prior's part of one row. Returns the number of pieces, and the random stream after them."""
    m, left, pieces, value = x.model, x.prior[i], 0, 0.0
    enough, e = TOLERANCE * x.total[i], x.ends[i >> 3] + (i & 7)
    while left > enough and pieces < _PIECES:
        word, stream = step(stream)
        y, word = wide_product(word, m.S)
        rest = left * (np.int64(word >> np.uint64(11)) * 2.0**-53)
        if m.per_step:
            value = muladd(left - rest, V[y], value)
        elif len(x.matrix):
            x.matrix[y, i] += left - rest
        else:
            x.pieces[e + WIDTH * pieces], x.owners[e + WIDTH * pieces] = left - rest, y
        left, pieces = rest, pieces + 1
    x.PV[i], x.total[i] = x.PV[i] + value, x.total[i] - left
    return pieces, stream


@kernel
def _draw_rows(x: Struct, t: int, V: Table) -> None:
    m, matrix = x.model, flat(x.matrix)
    for i in blocks(0, len(matrix)):
        matrix[i] = 0.0
    for i in blocks(0, m.pairs):
        x.prior[i] = x.total[i] = max(0.0 - log(1.0 - uniform_lanes(m.rng)), 1e-290)
        x.PV[i] = 0.0
    _draw_seen(x, t, V)
    stream = borrow(m.rng, ONE_AT_A_TIME)
    for b in range(m.pairs >> 3):
        for j in range(WIDTH):
            pieces = 0
            if m.is_pair[WIDTH * b + j] > 0.0:
                pieces, stream = _break_stick(x, WIDTH * b + j, stream, V)
            x.lengths[j] = pieces
        if len(x.pieces):
            lengths = x.lengths[block(0)]
            x.ends[b + 1] = x.ends[b] + WIDTH * int(lane_max(lengths))
            for e in blocks(x.ends[b], x.ends[b + 1]):
                x.pieces[e], lengths = where(lengths > 0.0, x.pieces[e], 0.0), lengths - 1.0
    give_back(m.rng, ONE_AT_A_TIME, stream)


@kernel
def _from_matrix(x: Struct, i: Any, V: Table) -> None:
    total = zeros(i)
    for y in range(len(x.matrix)):
        total = muladd(x.matrix[y, i], V[y], total)
    x.PV[i] = total


@kernel
def _from_slots(x: Struct, i: Any, V: Table) -> None:
    m, b, total = x.model, first(i) >> 3, zeros(i)
    for e in blocks(x.ends[b], x.ends[b + 1]):
        total = muladd(x.pieces[e], gather(V, x.owners, e), total)
    for e in blocks(m.runs[0, b, START], m.runs[0, b, END]):
        total = muladd(m.seen.notes[e], gather(V, m.seen.states, e), total)
    x.PV[i] = total


@kernel
def _expect_sampled(x: Struct, h: int) -> None:
    m, V = x.model, x.model.V[h + 1]
    if h == m.H - 1:
        for i in blocks(0, m.pairs):
            x.PV[i] = 0.0
        return
    if m.per_step or h == m.H - 2:
        _draw_rows(x, h * m.per_step, V)
    if len(x.matrix):
        for tile in tiles(0, m.pairs):
            _from_matrix(x, tile, V)
        for i in blocks(m.pairs - m.pairs % TILE, m.pairs):
            _from_matrix(x, i, V)
    for i in blocks(0, m.pairs):
        if len(x.pieces):
            _from_slots(x, i, V)
        x.PV[i] = x.PV[i] / x.total[i]
