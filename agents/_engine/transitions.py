"""A model's counts of transitions. See `model` for the notation.

They begin packed. Each block of eight pairs has a run of slots, and slot j holds every pair's j-th next state and its
count, or two zeros. A run that outgrows its room moves to the top of the pool. Once the slots are many, the counts
become dense: [s_next, i] for each tile of pairs, so that a sum reads memory from end to end. In both forms a sum runs
over the next states in rising order, and a zero count adds nothing. So the two give the same bits, and the moment of
the switch changes no result.
"""

from typing import Any

import numpy as np

from regretlab._base import require
from regretlab._native import TILE, WIDTH, Growing, Struct, kernel, rare_kernel, seldom, table

_FEW_STATES = 16  # up to here they are dense from the start
SLOT_COST = 3.0  # the time of a slot, in blocks of dense counts
START, END, LIMIT = range(3)  # of a block's run, as places in the pool
_TOP, _SLOTS, _LONGEST, _ENTRIES = range(4)  # in `tally`: the pool's first free place, and what is in use
_POOL = ("states", "counts", "notes")
_MORE = "Counting more of the transitions that the agent has seen"


def transition_fields(H: int, S: int, T: int, pairs: int, form: str, draws: int) -> dict[str, Any]:
    """For a model's struct. The form is "none", "any", or "noted": always packed, with a note beside each count.

    With `draws`, a transition's note is its row in a table that has so many columns.
    """
    small = form == "any" and S <= _FEW_STATES and T * S * pairs <= 2**22
    packed = form != "none" and not small
    room = WIDTH * (1024 + _reserve(H, 0, 0)) if packed else 0
    seen = Growing(
        dense=table(T * S * pairs * small, dtype=np.int32),
        states=table(room, dtype=np.int32),
        counts=table(room, dtype=np.int32),
        notes=table(room * (form == "noted")),
        draws=table(4 * H if draws else 0, draws),
    )
    return {
        "counted": form != "none",
        "small": small,
        "seen": seen,
        "runs": table(T * packed, pairs // WIDTH, 3, dtype=np.int64),
        "latest": table(T * packed, pairs, dtype=np.int32),  # each pair's newest next state
        "tally": table(4, dtype=np.int64),
        "most_slots": T * S * (pairs // WIDTH) / SLOT_COST if form == "any" else np.inf,
        "full": table(1, dtype=np.int64),  # set when `make_room` must come before another episode
    }


def _reserve(H: int, slots: int, longest: int) -> int:
    """The slots that one episode's moves can take. Each doubles a run."""
    return min(4 * (slots + H), 2 * H * (longest + H))


_reserve_kernel = kernel(_reserve)


@kernel
def dense_row(m: Struct, t: Any, i: Any) -> tuple[Any, Any]:
    """The place of a pair's dense count for state 0, and the step to the next state's. Its `py_func` takes arrays."""
    tile = i & -TILE
    return (t * m.pairs + tile) * m.S + i - tile, np.minimum(TILE, m.pairs - tile)


@kernel
def is_dense(m: Struct) -> bool:
    return m.small != 0 or len(m.seen.dense) > 0


@kernel
def looks_deterministic(m: Struct) -> bool:
    """Of packed counts: whether no pair has led to two states."""
    return m.tally[_LONGEST] <= 1


@kernel
def count(m: Struct, t: int, i: int, y: int) -> None:
    """One more transition from pair i to state y."""
    seen = m.seen
    if is_dense(m):
        start, step = dense_row(m, t, i)
        seen.dense[start + y * step] += 1
        return
    run = m.runs[t, i >> 3]
    for e in range(run[START] + (i & 7), run[END], WIDTH):
        if seen.states[e] == y and seen.counts[e]:
            seen.counts[e] += 1
            return
    _insert(m, t, i, y)


@rare_kernel
def _insert(m: Struct, t: int, i: int, y: int) -> None:
    seldom()
    seen, run, tally, is_noted = m.seen, m.runs[t, i >> 3], m.tally, len(m.seen.notes) > 0
    length = run[END] - run[START]
    if length == 0 or seen.counts[run[END] - WIDTH + (i & 7)]:
        if run[END] == run[LIMIT]:
            top, room = tally[_TOP], max(2 * length, WIDTH)
            for j in range(length):
                _move(seen, run[START] + j, top + j, is_noted)
            run[START], run[END], run[LIMIT], tally[_TOP] = top, top + length, top + room, top + room
        run[END] += WIDTH
        tally[_SLOTS], tally[_LONGEST] = tally[_SLOTS] + 1, max(tally[_LONGEST], length // WIDTH + 1)
    e = run[END] - WIDTH + (i & 7)
    while e >= run[START] + WIDTH and (seen.counts[e - WIDTH] == 0 or seen.states[e - WIDTH] > y):
        _move(seen, e - WIDTH, e, is_noted)
        e -= WIDTH
    seen.states[e], seen.counts[e], m.latest[t, i] = y, 1, y
    if is_noted:
        seen.notes[e] = tally[_ENTRIES]
    tally[_ENTRIES] += 1
    is_tight = tally[_TOP] + WIDTH * _reserve_kernel(m.H, tally[_SLOTS], tally[_LONGEST]) > len(seen.states)
    if is_tight or tally[_SLOTS] > m.most_slots or 0 < len(seen.draws) < tally[_ENTRIES] + m.H:
        m.full[0] = 1


@kernel
def _move(seen: Struct, source: int, target: int, is_noted: bool) -> None:
    seen.states[target], seen.counts[target] = seen.states[source], seen.counts[source]
    if is_noted:
        seen.notes[target] = seen.notes[source]


def _places(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each slot in use, block by block: its block, counted over all tables, and its place among the pool's slots."""
    start, end = runs.reshape(-1, 3).T[[START, END]] // WIDTH
    owner = np.repeat(np.arange(len(start)), end - start)
    return owner, np.arange(len(owner)) + (end - np.cumsum(end - start))[owner]


def listing(m: Struct) -> tuple[np.ndarray, ...]:
    """The t, i, s_next and count of each transition seen, in the order of t. Then its note, if they have notes."""
    if len(dense := m.seen.dense):
        t, place = np.divmod(at := np.flatnonzero(dense), m.S * m.pairs)
        tile = place // (m.S * TILE) * TILE
        y, i = np.divmod(place - tile * m.S, np.minimum(TILE, m.pairs - tile))
        return t, tile + i, y, dense[at], np.zeros(0)
    owner, slots = _places(m.runs)
    row, lane = np.nonzero(m.seen.counts.reshape(-1, WIDTH)[slots])
    e, notes = slots[row] * WIDTH + lane, m.seen.notes
    t, i = np.divmod(owner[row] * WIDTH + lane, m.pairs)
    return t, i, m.seen.states[e], m.seen.counts[e], notes[e] if len(notes) else notes


def fill(m: Struct, t: np.ndarray, i: np.ndarray, y: np.ndarray, counts: np.ndarray) -> None:
    """Give a new model these distinct transitions. Each one's note is its place among them."""
    if not (m.counted and len(t)):
        return
    if not m.small:
        pair = t * m.pairs + i
        order = np.lexsort((y, pair))
        rank = np.empty_like(order)
        rank[order] = np.arange(len(pair)) - np.searchsorted(pair[order], pair[order])
        lengths = np.zeros(m.runs.size // 3, np.int64)
        np.maximum.at(lengths, pair // WIDTH, rank + 1)
        m.tally[[_SLOTS, _LONGEST, _ENTRIES]] = lengths.sum(), lengths.max(), len(t)
        if m.tally[_SLOTS] <= m.most_slots:
            _take_over(m, *_lay_out(m, lengths))
            e = m.runs.reshape(-1, 3)[pair // WIDTH, START] + rank * WIDTH + i % WIDTH
            m.seen.states[e], m.seen.counts[e], m.latest[t, i] = y, counts, y
            if len(m.seen.notes):
                m.seen.notes[e] = np.arange(len(e))
            return
    _fill_dense(m, t, i, y, counts)


def make_room(m: Struct) -> None:
    """Close the gaps that moves have left and enlarge the pool; or become dense, if that is now quicker."""
    if m.tally[_SLOTS] > m.most_slots:
        _fill_dense(m, *listing(m)[:4])
    else:
        owner, slots = _places(m.runs)
        pool, runs = _lay_out(m, np.bincount(owner, minlength=m.runs.size // 3))
        moved = _places(runs)[1]
        for name in pool.keys() & _POOL:
            pool[name].reshape(-1, WIDTH)[moved] = getattr(m.seen, name).reshape(-1, WIDTH)[slots]
        _take_over(m, pool, runs)
    m.full[0] = 0


def _fill_dense(m: Struct, t: np.ndarray, i: np.ndarray, y: np.ndarray, counts: np.ndarray) -> None:
    require(4 * m.n.size * m.S + 40 * len(t), _MORE)
    dense, (start, step) = table(m.n.size * m.S, dtype=np.int32), dense_row.py_func(m, t, i)
    dense[start + y * step] = counts
    m.seen.replace("dense", dense)
    for name in _POOL:
        m.seen.replace(name, table(0, dtype=getattr(m.seen, name).dtype))


def _lay_out(m: Struct, lengths: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """An empty pool, and runs of so many slots that lie in it in order, with a quarter to spare."""
    seen, (_, slots, longest, entries) = m.seen, m.tally.tolist()
    room, (rows, columns) = WIDTH * (4 * slots + 1024 + _reserve(m.H, slots, longest)), seen.draws.shape
    more_rows = 2 * (entries + m.H) if 0 < rows < entries + m.H else 0
    require((16 if len(seen.notes) else 8) * room + 8 * more_rows * columns + 100 * slots, _MORE)
    pool = {name: table(room, dtype=old.dtype) for name in _POOL if len(old := getattr(seen, name))}
    if more_rows:
        pool["draws"] = table(more_rows, columns)
        pool["draws"][:rows] = seen.draws
    limits = np.cumsum(rooms := lengths + lengths // 4)
    return pool, WIDTH * np.stack([limits - rooms, limits - rooms + lengths, limits], axis=1)


def _take_over(m: Struct, pool: dict[str, np.ndarray], runs: np.ndarray) -> None:
    """Only once the new pool is filled, so that a Ctrl-C or a lack of memory during the copying loses nothing."""
    for name, new in pool.items():
        m.seen.replace(name, new)
    m.runs.reshape(-1, 3)[:], m.tally[_TOP] = runs, runs[-1, LIMIT]
