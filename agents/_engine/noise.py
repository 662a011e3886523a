"""The standard normals that a formula reads as x.z or x.pooled_z."""

from regretlab._native import (
    WIDTH,
    Struct,
    Table,
    bits,
    block,
    fill_floored_normal,
    fill_normal,
    fill_positive_part,
    fill_ziggurat,
    flat,
    kernel,
    normal_sampler,
)
from regretlab.agents._engine.parts import Part, part


def is_large(m: Struct) -> bool:
    """Whether it draws from the ziggurat. A smaller model would gain little, so its stored results stay valid."""
    return m.S > 64 or m.H * m.pairs > 4096


def noise(m: Struct, out: Table, floor: float) -> Part:
    """Fills `out`. Only the draws above the floor need to be exact."""
    if floor > 1.0:
        return part(_above_floor, rng=m.rng, out=out, floor=floor)
    if is_large(m):
        return part(_positive if floor >= 0.0 else _many, normals=normal_sampler(m.rng), out=out)
    return part(_few, rng=m.rng, out=out)


@kernel
def _above_floor(x: Struct) -> None:
    fill_floored_normal(x.rng, flat(x.out), x.floor)


@kernel
def _positive(x: Struct) -> None:
    fill_positive_part(x.normals, flat(x.out))


@kernel
def _many(x: Struct) -> None:
    fill_ziggurat(x.normals, flat(x.out), len(flat(x.out)))


@kernel
def _few(x: Struct) -> None:
    fill_normal(x.rng, flat(x.out))


@kernel
def pass_over(rng: Struct, count: int) -> None:
    """Leave the streams that break ties where `fill_normal` would have left them. The ziggurat does not touch them."""
    for _ in range(2 * (count // (4 * WIDTH) + (count % (4 * WIDTH) + WIDTH) // (2 * WIDTH))):
        bits(rng, block(0))
