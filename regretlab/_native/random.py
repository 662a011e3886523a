"""Random numbers for kernels, with the whole state in one plain array.

The bits are xoshiro256++ (Blackman and Vigna): a stream for each lane of a wide block, and one more for
single draws. Every sampler is exact: none approximates its distribution. Each is one long chain of
dependent operations, so long rows are drawn in wide blocks, which keep two chains in flight.
"""

import math
from typing import Any

import numpy as np

from regretlab._native.compiler import kernel, rare_kernel
from regretlab._native.lanes import WIDE, WIDTH, block, blocks, lane, reinterpret, sqrt, where, wide_block
from regretlab._native.special import ONE, exp, log, sin_cos
from regretlab._native.structs import Struct, Table, table

ONE_AT_A_TIME = WIDE  # the column of the state that serves single draws


def generator(source: np.random.Generator) -> Struct:
    rng = Struct(state=table(4, WIDE + WIDTH, dtype=np.uint64))
    reseed(rng, source)
    return rng


def reseed(rng: Struct, source: np.random.Generator) -> None:
    rng.state[:, : WIDE + 1] = source.integers(1, 2**64, size=(4, WIDE + 1), dtype=np.uint64)


@kernel
def borrow(rng: Struct, i: Any) -> Any:
    """The state of stream i, for a loop to keep in registers: it draws with `step`, and ends with `give_back`."""
    return rng.state[0, i], rng.state[1, i], rng.state[2, i], rng.state[3, i]


@kernel
def give_back(rng: Struct, i: Any, stream: Any) -> None:
    rng.state[0, i], rng.state[1, i], rng.state[2, i], rng.state[3, i] = stream


@kernel
def step(stream: Any) -> tuple[Any, Any]:
    """64 random bits, and the stream after them."""
    s0, s1, s2, s3 = stream
    total = s0 + s3
    s2, s3 = s2 ^ s0, s3 ^ s1
    return ((total << 23) | (total >> 41)) + s0, (s0 ^ s3, s1 ^ s2, s2 ^ (s1 << 17), (s3 << 45) | (s3 >> 19))


@kernel
def bits(rng: Struct, i: Any) -> Any:
    """64 random bits from stream i: `ONE_AT_A_TIME`, a `block` or `wide_block(0)`."""
    word, stream = step(borrow(rng, i))
    give_back(rng, i, stream)
    return word


@kernel
def unit(word: Any) -> Any:
    """The top 52 bits of a word as a number in [0, 1)."""
    return reinterpret((word >> 12) | ONE) - 1.0


@kernel
def uniform(rng: Struct) -> float:
    return unit(bits(rng, ONE_AT_A_TIME))


@kernel
def uniform_lanes(rng: Struct) -> Any:
    return unit(bits(rng, block(0)))


@kernel
def log_uniform(rng: Struct, i: Any) -> Any:
    return log(1.0 - unit(bits(rng, i)))


@kernel
def normal_pair(rng: Struct, i: Any) -> tuple[Any, Any]:
    """Two independent standard normals (Box and Muller). Unlike a ziggurat, it has no branch and no look-up.

    The angle covers half a circle, as twice one that `sin_cos` accepts, and the radius gets a random sign.
    """
    radius, word = sqrt(-2.0 * log_uniform(rng, i)), bits(rng, i)
    radius = reinterpret(reinterpret(radius) ^ (word << 63))
    sine, cosine = sin_cos((unit(word) - 0.5) * (math.pi / 2))
    return radius * (2.0 * sine * cosine), radius * (1.0 - 2.0 * sine * sine)


@rare_kernel
def normal(rng: Struct) -> float:
    return normal_pair(rng, ONE_AT_A_TIME)[0]


@kernel
def fill_normal(rng: Struct, out: Table) -> None:
    """Fill a padded row with independent standard normals."""
    last, whole = len(out) - WIDTH, len(out) - len(out) % (2 * WIDE)
    for start in range(0, whole, 2 * WIDE):
        out[wide_block(start)], out[wide_block(start + WIDE)] = normal_pair(rng, wide_block(0))
    for start in range(whole, len(out), 2 * WIDTH):
        out[block(start)], out[block(min(start + WIDTH, last))] = normal_pair(rng, block(0))


@kernel
def fill_floored_normal(rng: Struct, out: Table, floor: float) -> None:
    """Fill a padded row with max(z, floor), for a floor >= 1, drawing only for the few entries above it.

    Beyond the floor f, the density phi(f + e) is phi(f) exp(-f e) times exp(-e^2 / 2). So an entry is
    proposed with probability phi(f) / f, which geometric skips reach directly; it gets an exponential
    excess e of rate f; and it keeps that with probability exp(-e^2 / 2).
    """
    for i in blocks(0, len(out)):
        out[i] = floor
    per_skip = 1.0 / log(1.0 - exp(-0.5 * floor * floor) / (math.sqrt(math.tau) * floor))
    at = -1
    while at < len(out):
        skip, excess = log_uniform(rng, block(0)) * per_skip, log_uniform(rng, block(0)) * (-1.0 / floor)
        value = where(-2.0 * log_uniform(rng, block(0)) > excess * excess, floor + excess, floor)
        for j in range(WIDTH):
            at += 1 + int(lane(skip, j))
            if at < len(out):
                out[at] = lane(value, j)
