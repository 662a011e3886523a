import math

import numpy as np
import pytest
from scipy import stats

from regretlab._native import gammas, random, special, ziggurat
from regretlab._native.compiler import bind, kernel
from regretlab._native.lanes import blocks, wide_block
from regretlab._native.structs import Struct, table


def draw(function, count, seed=0):
    rng = random.generator(np.random.default_rng(seed))
    x = Struct(rng=rng, normals=ziggurat.normal_sampler(rng), out=table(count))
    bind(function, x).call(x.address)
    return x.out


@kernel
def normals_in_blocks(x):
    random.fill_normal(x.rng, x.out)


@kernel
def normals_one_by_one(x):
    for j in range(len(x.out)):
        x.out[j] = random.normal(x.rng)


@kernel
def normals_in_bulk(x):
    ziggurat.fill_ziggurat(x.normals, x.out, len(x.out))


@kernel
def words(x):
    for j in range(len(x.out)):
        x.out[j, wide_block(0)] = random.bits(x.rng, wide_block(0))
        x.out[j, 16] = random.bits(x.rng, random.ONE_AT_A_TIME)


def xoshiro(state):
    s, mask = [int(word) for word in state], 2**64 - 1

    def rotate(x, k):
        return (x << k | x >> 64 - k) & mask

    while True:
        yield rotate(s[0] + s[3] & mask, 23) + s[0] & mask
        shifted = s[1] << 17 & mask
        for target, source in ((2, 0), (3, 1), (1, 2), (0, 3)):
            s[target] ^= s[source]
        s[2], s[3] = s[2] ^ shifted, rotate(s[3], 45)


def test_every_stream_is_xoshiro256_plus_plus():
    x = Struct(rng=random.generator(np.random.default_rng(0)), out=table(50, 17, dtype=np.uint64))
    streams = [xoshiro(x.rng.state[:, j].copy()) for j in range(17)]
    bind(words, x).call(x.address)
    assert x.out.tolist() == [[next(stream) for stream in streams] for _ in range(50)]


@pytest.mark.slow
@pytest.mark.parametrize("function", [normals_in_blocks, normals_one_by_one, normals_in_bulk])
def test_normals_have_the_right_moments_and_tails(function):
    z = draw(function, 2**24)
    squares = z * z
    for values, mean, variance in ((z, 0, 1), (squares, 1, 2), (squares * z, 0, 15), (squares * squares, 3, 96)):
        assert abs(values.mean() - mean) < 4 * math.sqrt(variance / len(z))
    edges = np.r_[-np.inf, np.linspace(-4.6, 4.6, 93), np.inf]
    assert stats.chisquare(np.histogram(z, edges)[0], len(z) * np.diff(stats.norm.cdf(edges))).pvalue > 1e-3
    for lag in (1, 8, 16, 32):
        for values in (z, squares):
            assert abs(np.corrcoef(values[: 2**21], values[lag : 2**21 + lag])[0, 1]) < 4 / math.sqrt(2**21)


@kernel
def floored(x):
    random.fill_floored_normal(x.rng, x.out, 2.0)


def test_floored_normals_have_the_right_tail():
    z = draw(floored, 2**24)
    edges = np.r_[-np.inf, 2 + 1e-12, np.linspace(2.05, 4.6, 52), np.inf]
    assert z.min() == 2
    assert stats.chisquare(np.histogram(z, edges)[0], len(z) * np.diff(stats.norm.cdf(edges))).pvalue > 1e-3
    assert stats.binomtest(int(((z[1:] > 2) & (z[:-1] > 2)).sum()), len(z), stats.norm.sf(2) ** 2).pvalue > 1e-3


def test_the_layers_have_equal_areas_and_cover_the_bell():
    x = ziggurat.normal_sampler(random.generator(np.random.default_rng(0)))
    np.testing.assert_allclose(x.heights[1:], np.exp(-(x.edges[1:] ** 2) / 2), rtol=1e-14)
    np.testing.assert_allclose(x.edges[:-1] * np.diff(x.heights), ziggurat.AREA, rtol=1e-10)
    tail = math.sqrt(math.tau) * stats.norm.sf(ziggurat.TAIL)
    assert (x.edges[0] - x.edges[1]) * x.heights[1] == pytest.approx(tail, rel=1e-12)


@kernel
def from_the_edges(x):
    for j in range(len(x.out)):
        x.out[j] = ziggurat._decide(x.normals, x.words[j])


@pytest.mark.parametrize("layer", [0, 1, 500, 1023])
def test_a_point_beyond_the_layer_above_is_kept_as_the_bell_says(layer):
    """These are one draw in 200, so a fault here would hide among all draws."""
    normals, count = ziggurat.normal_sampler(random.generator(np.random.default_rng(0))), 20_000
    (outer, inner), (low, high) = normals.edges[layer : layer + 2], normals.heights[layer : layer + 2]
    place = int(-(0.7 * inner + 0.3 * outer) / outer * 2**52)
    x = Struct(normals=normals, words=np.full(count, place << 11 | layer).view(np.uint64), out=table(count))
    bind(from_the_edges, x).call(x.address)
    if layer == 0:
        assert stats.kstest(-x.out, stats.truncnorm(inner, np.inf).cdf).pvalue > 1e-3
    else:
        z = place * outer / 2**52
        chance = (math.exp(-z * z / 2) - low) / (high - low)
        assert stats.binomtest(int(np.isclose(x.out, z, rtol=1e-12).sum()), count, chance).pvalue > 1e-3


@kernel
def positive_parts(x):
    ziggurat.fill_positive_part(x.normals, x.out)


def test_positive_parts_are_those_of_independent_normals():
    z = draw(positive_parts, 2**22)
    edges = np.r_[-np.inf, 1e-300, np.linspace(0.1, 4.2, 42), np.inf]
    assert z.min() == 0
    assert stats.chisquare(np.histogram(z, edges)[0], len(z) * np.diff(stats.norm.cdf(edges))).pvalue > 1e-3
    assert all(abs(np.corrcoef(z[lag:], z[:-lag])[0, 1]) < 4 / math.sqrt(len(z)) for lag in (1, 64))
    short = np.array([draw(positive_parts, 88, seed) for seed in range(400)])  # a word and a part of one
    assert (np.abs((short > 0).mean(axis=0) - 0.5) < 0.1).all()


@kernel
def gamma_draws(x):
    gammas.draw_gammas(x.sampler, x.out, len(x.out))


@pytest.mark.slow
def test_gammas_have_the_right_moments_and_tails():
    shapes = [0.02, 0.3, 0.999, 1.0, 2.5, 40.0, 1e7]  # seven, so that each meets every lane
    sampler = gammas.gamma_sampler(random.generator(np.random.default_rng(0)))
    x = Struct(sampler=sampler, out=np.tile(shapes, 8 * 40_001))
    bind(gamma_draws, x).call(x.address)
    edges = np.r_[0, 1e-4, 1e-3, 1e-2, np.linspace(0.05, 0.95, 19), 0.99, 0.999, 0.9999, 1]
    for shape, draws in zip(shapes, x.out.reshape(-1, 7).T, strict=True):
        assert draws.min() > 0 and abs(draws.mean() - shape) < 4 * math.sqrt(shape / len(draws))
        counts = np.histogram(stats.gamma.cdf(draws, shape), edges)[0]
        assert stats.chisquare(counts, len(draws) * np.diff(edges)).pvalue > 1e-3


@kernel
def functions(x):
    for i in blocks(0, len(x.out[0])):
        x.out[0, i], x.out[1, i] = special.log(x.out[0, i]), special.exp(x.out[1, i])
        x.out[2, i], x.out[3, i] = special.sin_cos(x.out[2, i])


def test_the_special_functions_are_accurate():
    angles = np.linspace(-np.pi / 4, np.pi / 4, 8000)
    positive = np.r_[np.geomspace(1e-300, 1e300, 4000), np.linspace(0.5, 2, 3998), 1, 1 - 2**-52]
    x = Struct(out=np.array([positive, np.linspace(-700, 700, 8000), angles, angles]))
    expected = [f(row) for f, row in zip((np.log, np.exp, np.sin, np.cos), x.out, strict=True)]
    bind(functions, x).call(x.address)
    np.testing.assert_allclose(x.out, expected, rtol=1e-15)
