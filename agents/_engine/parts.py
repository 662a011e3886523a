"""Kernels that a plan reaches by address. So each is compiled once, and not again inside every formula's loop."""

from typing import Any, NamedTuple

import numpy as np

from regretlab._native import Struct, table


class Part(NamedTuple):
    kernel: Any  # takes `x`; and the step, if it has a second parameter
    x: Struct  # x.call[0] is the kernel's address, once it is bound


def part(kernel: Any, **fields: Any) -> Part:
    return Part(kernel, Struct(call=table(1, dtype=np.int64), **fields))


def arguments(kernel: Any, x: Struct) -> tuple[Any, ...]:
    return (x, int)[: kernel.py_func.__code__.co_argcount]
