"""What Numba lacks for 64-bit integers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from regretlab._native.lanes import I64


@intrinsic
def lowest_flag(typing: Any, flags: Any) -> Any:
    """The place of the lowest bit that is set. There must be one."""
    return types.intp(types.intp), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(1))


@intrinsic
def without_lowest(typing: Any, flags: Any) -> Any:
    """The flags without that bit. Numba's own subtraction may assume that the top bit is not the only one."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], I64(1)))

    return types.intp(types.intp), build


@intrinsic
def wide_product(typing: Any, word: Any, n: Any) -> Any:
    """The upper and the lower 64 bits of word x n. Of a random word: an integer below n, and the word that is left."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(each, wide) for each in args))
        halves = builder.trunc(builder.lshr(product, wide(64)), I64), builder.trunc(product, I64)
        return context.make_tuple(builder, signature.return_type, halves)

    return types.Tuple((types.intp, types.uint64))(types.uint64, types.intp), build
