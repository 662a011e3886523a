"""Standard normals in bulk, by Marsaglia and Tsang's ziggurat. It is exact, and needs one word and no logarithm.

The bell is covered by layers of equal area. A point in a random layer nearly always lies beneath the layer above,
and so under the bell. It draws from streams of its own, so it does not disturb those that break ties.
"""

import functools
from typing import Any

import numpy as np

from regretlab._base import frozen
from regretlab._native.compiler import bind, kernel, rare_kernel, seldom
from regretlab._native.lanes import WIDTH, block, blocks, fabs, sqrt
from regretlab._native.random import bits, borrow, give_back, log_uniform, step, unit
from regretlab._native.special import exp, log
from regretlab._native.structs import Struct, Table
from regretlab._native.words import lowest_flag, without_lowest

LAYERS = 1024
# Where the tail begins, and the area of a layer: the pair for which the last layer ends at the top of exp(-x^2 / 2).
TAIL, AREA = 4.0388498461095045, 0.0012263246463530881
_LAYER_BITS = np.uint64(LAYERS - 1)
STREAM, _SPARE = WIDTH, WIDTH + 1


@kernel
def _stack(x: Struct) -> None:
    x.heights[1], x.heights[LAYERS] = exp(-0.5 * TAIL * TAIL), 1.0
    x.edges[0], x.edges[1] = AREA / x.heights[1], TAIL
    for k in range(2, LAYERS):
        x.heights[k] = x.heights[k - 1] + AREA / x.edges[k - 1]
        x.edges[k] = sqrt(-2.0 * log(x.heights[k]))


@functools.cache
def _layers() -> dict[str, np.ndarray]:
    """Layer k is edges[k] wide, and lies between heights[k] and heights[k + 1]. Our own log makes them portable."""
    x = Struct(edges=np.zeros(LAYERS + 1), heights=np.zeros(LAYERS + 1))  # a `table` may be a mere stand-in
    bind(_stack, x).call(x.address)
    return {name: frozen(array) for name, array in (x.fields() | {"steps": x.edges * 2.0**-52}).items()}


def normal_sampler(rng: Struct) -> Struct:
    return Struct(rng=rng, **_layers())


@kernel
def _propose(x: Struct, word: Any) -> tuple[Any, float]:
    """A layer from the low bits, and a point across it from the top 53."""
    k = np.int64(word & _LAYER_BITS)
    return k, (np.int64(word) >> 11) * x.steps[k]


@rare_kernel
def _decide(x: Struct, word: Any) -> float:
    """The whole method for one draw, from its first word on."""
    seldom()
    while True:
        k, z = _propose(x, word)
        if fabs(z) < x.edges[k + 1]:
            return z
        while k == 0:
            excess = -log_uniform(x.rng, _SPARE) / TAIL
            if -2.0 * log_uniform(x.rng, _SPARE) > excess * excess:
                return TAIL + excess if z > 0.0 else -TAIL - excess
        if x.heights[k] + unit(bits(x.rng, _SPARE)) * (x.heights[k + 1] - x.heights[k]) < exp(-0.5 * z * z):
            return z
        word = bits(x.rng, _SPARE)


@kernel
def _normal(x: Struct, word: Any) -> float:
    k, z = _propose(x, word)
    return z if fabs(z) < x.edges[k + 1] else _decide(x, word)


@rare_kernel
def fill_ziggurat(x: Struct, out: Table, count: int) -> None:
    """Fill the first `count` entries of a row. Lanes would not help: each draw looks up its own layer."""
    stream = borrow(x.rng, STREAM)
    for j in range(count):
        word, stream = step(stream)
        out[j] = _normal(x, word)
    give_back(x.rng, STREAM, stream)


@kernel
def fill_positive_part(x: Struct, out: Table) -> None:
    """Fill a padded row with max(z, 0). One word says which of 64 entries are positive, and only those are drawn."""
    stream = borrow(x.rng, STREAM)
    for start in range(0, len(out), 64):
        if start + 64 <= len(out):
            for j in range(0, 64, WIDTH):
                out[block(start + j)] = 0.0
        else:
            for i in blocks(start, len(out)):
                out[i] = 0.0
        word, stream = step(stream)
        positive = np.int64(word >> np.uint64(max(start + 64 - len(out), 0)))
        while positive:
            word, stream = step(stream)
            out[start + lowest_flag(positive)] = fabs(_normal(x, word))
            positive = without_lowest(positive)
    give_back(x.rng, STREAM, stream)
