"""Lanes that are filled from scattered entries of a row.

Each lane is an ordinary load. That needs no special instruction, and many processors' own gather is slower.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from regretlab._native.lanes import F64, I32, I64, WIDTH, Lanes


def _pointer(context: Any, builder: Any, row: Any, at: Any, last: Any = None) -> Any:
    """The address of row[at]. Bounds checks, if they are on, reach to row[last]."""
    if context.enable_boundscheck:
        for edge in (at, last or at):
            with builder.if_then(builder.icmp_unsigned(">=", edge, builder.extract_value(row, [1, 0])), likely=False):
                context.call_conv.return_user_exc(builder, IndexError, ("table index out of bounds",))
    return builder.gep(builder.extract_value(row, 0), [at], inbounds=True)


@intrinsic
def gather(typing: Any, row: Any, places: Any, i: Any) -> Any:
    """row[places[j]] for each entry j of the block i. The places are int32, and are read two at a time."""
    assert places.dtype == types.int32 and row.dtype == types.float64 and i.width == WIDTH

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = _pointer(context, builder, args[1], args[2], builder.add(args[2], I64(WIDTH - 1)))
        words, found = builder.bitcast(start, I64.as_pointer()), ir.Constant(ir.VectorType(F64, WIDTH), ir.Undefined)
        for j in range(0, WIDTH, 2):
            word = builder.load(builder.gep(words, [I64(j // 2)]), align=4)
            for k, at in enumerate((builder.and_(word, I64(2**32 - 1)), builder.lshr(word, I64(32)))):
                value = builder.load(_pointer(context, builder, args[0], at))
                found = builder.insert_element(found, value, I32(j + k))
        return found

    return Lanes(types.float64, WIDTH)(row, places, i), build
