"""Lanes and structs beside NumPy."""

import copy
import pickle
from fractions import Fraction

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from regretlab._native import lanes
from regretlab._native.compiler import bind, invoke, kernel
from regretlab._native.lanes import block, blocks, fabs, first, flags, lane, muladd, reinterpret, sqrt, tiles, where
from regretlab._native.structs import Struct, flat, table

numbers = st.sampled_from([0.0, 1.0, -1.0, 0.1]) | st.floats(-1e6, 1e6).filter(lambda x: abs(x) > 1e-6)


def filled(array):
    made = table(*array.shape, dtype=array.dtype)
    made[...] = array
    return made


def call(function, x, *scalars, sized=False):
    return bind(function, x, *map(type, scalars), sized=sized).call(x.address, *scalars)


@kernel
def formulas(x, i):
    a, b, c, out = x.rows[0, i], x.rows[1, i], x.rows[2, i], x.out
    out[0, i], out[1, i], out[2, i] = a + b - 2 * c, 1.0 - a / (fabs(b) + 1.0), sqrt(fabs(a))
    out[3, i], out[4, i], out[5, i] = min(a, b), max(0.5, c), muladd(a, b, c)
    out[6, i] = where((a < b) & (b >= c), a, 7.0)
    out[7, i] = where((a == b) | (c > 0.1), 1.0, where(a <= 0.0, b, where(b != c, 2.0, 3.0)))


@kernel
def in_each_width(x, width):
    if width == 1:
        for j in range(32):
            formulas(x, j)
    elif width == lanes.WIDTH:
        for i in blocks(0, 32):
            formulas(x, i)
    else:
        for tile in tiles(0, 32):
            formulas(x, tile)


@pytest.mark.slow
@given(arrays(float, (3, 32), elements=numbers))
def test_a_formula_gives_numpys_bits_at_every_width(rows):
    a, b, c = rows
    fused = [float(Fraction(i) * Fraction(j) + Fraction(k)) for i, j, k in rows.T]
    expected = [a + b - 2 * c, 1 - a / (abs(b) + 1), np.sqrt(abs(a)), np.minimum(a, b), np.maximum(0.5, c), fused]
    expected += [np.where((a < b) & (b >= c), a, 7), np.select([(a == b) | (c > 0.1), a <= 0, b != c], [1, b, 2], 3)]
    for width in (1, lanes.WIDTH, lanes.TILE):
        call(in_each_width, x := Struct(rows=filled(rows), out=table(8, 32)), width)
        np.testing.assert_array_equal(x.out, expected)


@kernel
def across(x, j):
    values, words = x.row[block(8)], reinterpret(x.row[block(8)])
    x.words[block(0)] = ((words >> 7) ^ (words << 3)) + (words & x.words[0])
    return lanes.lane_sum(values), lanes.lane_max(values), lane(values, j), flags(values > 0.0)


@given(arrays(float, 16, elements=numbers), st.integers(0, 7))
def test_folds_flags_and_bits(row, j):
    x, v, mask = Struct(row=filled(row), words=table(8, dtype=np.uint64, fill=0xFF00)), row[8:], np.uint64(0xFF00)
    pairs = v[:4] + v[4:]
    total = (pairs[0] + pairs[2]) + (pairs[1] + pairs[3])  # in this order on every CPU
    assert call(across, x, j) == (total, v.max(), v[j], sum(2**k for k in range(8) if v[k] > 0))
    words = v.view(np.uint64)
    assert (x.words == ((words >> 7) ^ (words << 3)) + (words & mask)).all()


@kernel
def walk(x, start, stop):
    for i in blocks(start, stop):
        x.counts[i] = x.counts[i] * 2.0 + first(i)


@pytest.mark.parametrize(("start", "stop", "covered"), [(0, 0, 0), (0, 7, 0), (0, 8, 8), (8, 31, 24), (3, 20, 19)])
def test_blocks_are_whole_and_convert_integers(start, stop, covered):
    call(walk, x := Struct(counts=filled(np.arange(32, dtype=np.int32))), start, stop)
    j = np.arange(32)
    assert (x.counts == np.where((start <= j) & (j < covered), 2 * j + j - (j - start) % 8, j)).all()
    assert [lanes.padded(n) for n in (0, 1, 8, 9)] == [0, 8, 8, 16]


@kernel
def poke(x, i, j, k):
    inner = x.inner
    inner.cube[i, j, k] += x.count
    x.small[k] = -inner.cube[i][j, k]
    return flat(inner.cube)[(i * 3 + j) * 4 + k] * inner.rate, len(inner.cube[i]), len(flat(inner.cube)), len(x.small)


def nested():
    inner = Struct(rate=-0.25, cube=filled(np.arange(24.0).reshape(2, 3, 4)))
    return Struct(count=100, small=table(4, dtype=np.int32), inner=inner)


@pytest.mark.parametrize("sized", [False, True])
def test_a_kernel_sees_a_structs_own_memory(sized):
    x = nested()
    assert call(poke, x, 1, 2, 1, sized=sized) == (-121 / 4, 3, 24, 4)
    assert x.small.tolist() == [0, -121, 0, 0] and x.inner.cube.sum() == 276 + 100
    assert x.layout(sized) == nested().layout(sized) and x.small.ctypes.data % 64 == 0


def test_only_sized_code_is_tied_to_shapes_and_integers():
    x, other = nested(), Struct(count=7, small=table(9, dtype=np.int32), inner=nested().inner)
    assert x.layout(False) == other.layout(False) and x.layout(True) != other.layout(True)
    assert call(poke, other, 0, 0, 3) == (-2.5, 3, 24, 9)


def test_a_replaced_array_is_seen_at_the_same_address():
    x = nested()
    address = x.address
    x.replace("small", table(6, dtype=np.int32))
    assert call(poke, x, 0, 0, 0)[-1] == 6 and x.address == address and x.small[0] == -100


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_memory_of_its_own(duplicate):
    twin = duplicate(x := nested())
    call(poke, twin, 0, 0, 0)
    assert (twin.inner.cube[0, 0, 0], x.inner.cube[0, 0, 0]) == (100, 0)


def test_state_is_the_writeable_arrays():
    x = nested()
    x.small.flags.writeable = False
    assert list(x.arrays()) == ["inner.cube"] and (x.count, x.flatten()["inner.rate"]) == (100, -0.25)


@kernel
def refuse_negative(x, value):
    if value < 0.0:
        raise OverflowError("negative")
    x.row[0] = value


@kernel
def by_address(x, address, value):
    invoke(address, (x, value))


def test_a_call_by_address_passes_arguments_and_errors():
    x = Struct(row=table(1))
    address = bind(refuse_negative, x, float).address
    call(by_address, x, address, 2.5)
    with pytest.raises(OverflowError, match="negative"):
        call(by_address, x, address, -1.0)
    assert x.row[0] == 2.5


def test_a_users_fastmath_does_not_reach_a_kernel_that_it_calls_first():
    rounded = kernel(lambda x: (x + 1e16) - 1e16)
    numba.njit(lambda x: rounded(x), fastmath=True)(0.5)
    assert bind(kernel(lambda x: rounded(x)), float).call(0.5) == 0
