"""Gamma draws in bulk, by Marsaglia and Tsang's method. It is exact.

For a shape a >= 1, let d = a - 1/3 and t = z / sqrt(9 d). The draw d (1 + t)^3 is kept with probability
exp(3 d R), where R = ln(1 + t) - t + t^2 / 2 - t^3 / 3 >= -t^4 / (4 min(1, 1 + t)). That bound settles nearly all
that are kept, with no logarithm. The rest are packed into blocks of their own, so that no other waits for them.
"""

from typing import Any

import numpy as np

from regretlab._native.compiler import kernel, rare_kernel
from regretlab._native.gathers import gather
from regretlab._native.lanes import WIDTH, block, blocks, first, flags, lane, shifted, sqrt, where
from regretlab._native.random import uniform_lanes
from regretlab._native.special import exp, log
from regretlab._native.structs import Struct, Table, table
from regretlab._native.words import lowest_flag, without_lowest
from regretlab._native.ziggurat import fill_ziggurat, normal_sampler

_CHUNK = 512  # entries whose work stays in the nearest cache
_FLAGS = 64  # whose flags fit in one integer


def gamma_sampler(rng: Struct) -> Struct:
    work = {name: table(_CHUNK) for name in ("d", "z", "u", "shapes")}
    return Struct(
        rng=rng, normals=normal_sampler(rng), waiting=table(_CHUNK + WIDTH, dtype=np.int32), next_z=table(WIDTH), **work
    )


@kernel
def _propose(d: Any, z: Any, u: Any) -> tuple[Any, int]:
    """A draw, and the flags of the lanes in which the bound does not show that it is kept."""
    t = z / sqrt(9.0 * d)
    v = 1.0 + t
    return d * v * (v * v), flags(min(v, 1.0) * u <= 0.75 * d * (t * t) * (t * t))


@kernel
def _settle(x: Struct, row: Table, start: int, waiting: int) -> int:
    """Test the last block of those that wait, and draw anew for any that fail. Returns how many still wait."""
    oldest = kept = max(waiting - WIDTH, 0)
    i = block(oldest)
    d, z, u = gather(x.d, x.waiting, i), gather(x.z, x.waiting, i), gather(x.u, x.waiting, i)
    v = 1.0 + z / sqrt(9.0 * d)
    v = max(v * v * v, 1e-300)
    failed = flags(log(1.0 - u) >= 0.5 * z * z + d * (1.0 - v + log(v))) & ((1 << (waiting - oldest)) - 1)
    fill_ziggurat(x.normals, x.next_z, WIDTH)
    z, u = x.next_z[block(0)], uniform_lanes(x.rng)
    draw, doubtful = _propose(d, z, u)
    while failed:
        j, failed = lowest_flag(failed), without_lowest(failed)
        x.waiting[kept] = at = x.waiting[oldest + j]
        row[start + at], x.z[at], x.u[at] = lane(draw, j), lane(z, j), lane(u, j)
        kept += (doubtful >> j) & 1
    return kept


@rare_kernel
def draw_gammas(x: Struct, row: Table, count: int) -> None:
    """Replace the first `count` of a padded row of positive shapes by gamma draws, none of them 0."""
    whole = (count + WIDTH - 1) // WIDTH * WIDTH
    for j in range(count, whole):
        row[j] = 1e9  # as good as never rejected
    for start in range(0, whole, _CHUNK):
        size, waiting, small = min(whole - start, _CHUNK), 0, 0
        fill_ziggurat(x.normals, x.z, size)
        for group in range(0, size, _FLAGS):
            doubtful = 0
            for i in blocks(group, min(group + _FLAGS, size)):
                x.shapes[i] = shape = row[shifted(i, start)]
                x.u[i] = u = uniform_lanes(x.rng)
                x.d[i] = d = shape + where(shape < 1.0, 2.0 / 3.0, -1.0 / 3.0)
                row[shifted(i, start)], found = _propose(d, x.z[i], u)
                doubtful, small = doubtful | found << (first(i) - group), small | flags(shape < 1.0)
            while doubtful:
                x.waiting[waiting], doubtful = group + lowest_flag(doubtful), without_lowest(doubtful)
                waiting += 1
        while waiting:
            waiting = _settle(x, row, start, waiting)
        for i in blocks(0, size if small else 0):  # Gamma(a) = Gamma(a + 1) U^(1 / a)
            if flags(x.shapes[i] < 1.0):
                at, power = shifted(i, start), log(1.0 - uniform_lanes(x.rng)) / x.shapes[i]
                row[at] = where(x.shapes[i] < 1.0, max(row[at] * exp(power), 1e-300), row[at])
