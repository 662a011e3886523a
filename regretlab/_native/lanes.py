"""Explicit SIMD for kernels.

`for i in blocks(0, n)` walks a table eight entries at a time: `table[i]` is then a vector of lanes,
and arithmetic, comparisons, `min`, `max`, `sqrt` and `where` act on each lane. The same expressions
work on plain numbers, so a formula is written once.

LLVM's own vectoriser is not relied on because rows are short (often 8 to 24 entries), and its alias
checks and scalar remainders then cost more than the work. LLVM splits these vectors into whatever
registers the CPU has, and no sum is ever reordered, so results do not depend on the register width.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_builtin
from numba.extending import intrinsic, models, register_model, type_callable

WIDTH = 8
I32, I64, F64 = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_ELEMENTS = {types.float64: F64, types.uint64: I64, types.boolean: ir.IntType(1)}


def padded(n: int) -> int:
    """The length of a row of n entries, rounded up to whole blocks."""
    return -(-n // WIDTH) * WIDTH


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


class Block(types.Type):
    """An index that stands for `width` consecutive entries."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Block({width})")


class _Blocks(types.SimpleIteratorType):
    def __init__(self, width: int) -> None:
        super().__init__(f"Blocks({width})", Block(width))


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_ELEMENTS[kind.dtype], kind.width))


@register_model(Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Block) -> None:
        super().__init__(manager, kind, I64)


@register_model(_Blocks)
class _BlocksModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Blocks) -> None:
        super().__init__(manager, kind, [("at", types.EphemeralPointer(types.intp)), ("stop", types.intp)])


def _block_range(width: int) -> Any:
    def whole_blocks(typing: Any, start: Any, stop: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            blocks = cgutils.create_struct_proxy(signature.return_type)(context, builder)
            blocks.at, blocks.stop = cgutils.alloca_once_value(builder, args[0]), args[1]
            return blocks._getvalue()

        return _Blocks(width)(types.intp, types.intp), build

    return intrinsic(whole_blocks)


blocks = _block_range(WIDTH)
# Four blocks at once keep four sums in flight, which hides the latency of a multiply-add. Widths must be
# powers of two: LLVM carries any other vector round a loop as separate numbers, ten times slower.
TILE = 4 * WIDTH
tiles = _block_range(TILE)


@lower_builtin("iternext", _Blocks)
@iternext_impl(RefType.UNTRACKED)
def _next_block(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    state = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=args[0])
    at = builder.load(state.at)
    after = builder.add(at, I64(signature.args[0].yield_type.width), flags=["nsw"])
    result.set_valid(builder.icmp_signed("<=", after, state.stop))
    result.yield_(at)
    builder.store(after, state.at)


def splat(builder: Any, value: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    one = builder.insert_element(empty, value, I32(0))
    return builder.shuffle_vector(one, empty, ir.Constant(ir.VectorType(I32, width), None))


def coerce(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """`value` as the `target` type, repeated in every lane if need be."""
    if isinstance(source, Lanes):
        return value
    if isinstance(target, Lanes):
        return splat(builder, context.cast(builder, value, source, target.dtype), target.width)
    return context.cast(builder, value, source, target)


def _common(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), types.float64)


def _llvm(builder: Any, name: str, *args: Any) -> Any:
    kind = args[0].type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
    signature = ir.FunctionType(kind, [kind] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), args)


def _binary(function: Any, emitters: dict[Any, Callable[..., Any]], compares: bool = False) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        def result(a: Any, b: Any) -> Any:
            kind = _common(a, b)
            fits = all(k == kind or isinstance(k, types.Number | types.Boolean) for k in (a, b))
            if isinstance(kind, Lanes) and kind.dtype in emitters and fits:
                return Lanes(types.boolean, kind.width) if compares else kind
            return None

        return result

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = _common(*signature.args)
        values = [coerce(context, builder, v, k, kind) for v, k in zip(args, signature.args, strict=True)]
        return emitters[kind.dtype](builder, *values)

    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *pair)(lower)


def _register_operators() -> None:
    real, word, flag, emit = types.float64, types.uint64, types.boolean, ir.IRBuilder
    arithmetic = {
        "add": {real: emit.fadd, word: emit.add},
        "sub": {real: emit.fsub},
        "mul": {real: emit.fmul},
        "truediv": {real: emit.fdiv},
        "and": {word: emit.and_, flag: emit.and_},
        "or": {word: emit.or_, flag: emit.or_},
        "xor": {word: emit.xor},
        "lshift": {word: emit.shl},
        "rshift": {word: emit.lshr},
    }
    for name, emitters in arithmetic.items():
        _binary(getattr(operator, f"__{name}__"), emitters)
        _binary(getattr(operator, f"__i{name}__"), emitters)
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
        _binary(getattr(operator, name), {real: lambda b, x, y, s=sign: b.fcmp_ordered(s, x, y)}, True)
    # NaN is treated as Python treats it: it differs from everything, and min and max then keep their first argument.
    _binary(operator.ne, {real: lambda b, x, y: b.fcmp_unordered("!=", x, y)}, True)
    for pick, sign in ((min, "<"), (max, ">")):
        _binary(pick, {real: lambda b, x, y, s=sign: b.select(b.fcmp_ordered(s, y, x), y, x)})


_register_operators()


def _real_function(name: str) -> Any:
    def apply(typing: Any, x: Any) -> Any:
        kind = _common(x)
        return kind(kind), lambda context, builder, signature, args: _llvm(builder, name, *args)

    return intrinsic(apply)


sqrt, fabs = _real_function("sqrt"), _real_function("fabs")


@intrinsic
def muladd(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the CPU has one."""
    kind = _common(a, b, c)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [coerce(context, builder, v, k, kind) for v, k in zip(args, signature.args, strict=True)]
        return _llvm(builder, "fmuladd", *values)

    return kind(a, b, c), build


@intrinsic
def where(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """a where the condition holds, else b; without a branch."""
    kind = Lanes(types.float64, condition.width) if isinstance(condition, Lanes) else _common(a, b)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        yes, no = (coerce(context, builder, args[j], signature.args[j], kind) for j in (1, 2))
        return builder.select(args[0], yes, no)

    return kind(condition, a, b), build


@intrinsic
def zeros(typing: Any, i: Any) -> Any:
    """0.0 in as many lanes as the block i has."""
    kind = Lanes(types.float64, i.width)
    return kind(i), lambda context, *_: ir.Constant(context.get_value_type(kind), None)


def _block_at(width: int) -> Any:
    def begin(typing: Any, start: Any) -> Any:
        return Block(width)(types.intp), lambda context, builder, signature, args: args[0]

    return intrinsic(begin)


WIDE = 2 * WIDTH
block, wide_block = _block_at(WIDTH), _block_at(WIDE)  # the block that begins at an entry


@intrinsic
def first(typing: Any, i: Any) -> Any:
    """The entry at which a block begins."""
    return types.intp(i), lambda context, builder, signature, args: args[0]


@intrinsic
def shifted(typing: Any, i: Any, by: Any) -> Any:
    """The block of the same width that begins so many entries later."""
    return i(i, types.intp), lambda context, builder, signature, args: builder.add(*args, flags=["nsw"])


@intrinsic
def lane(typing: Any, x: Any, j: Any) -> Any:
    return x.dtype(x, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


@intrinsic
def flags(typing: Any, condition: Any) -> Any:
    """An integer whose bit j says whether the condition holds in lane j."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(condition.width)), I64)

    return types.intp(condition), build


@intrinsic
def reinterpret(typing: Any, x: Any) -> Any:
    """The same bits as the other of float64 and uint64."""
    other = types.uint64 if getattr(x, "dtype", x) == types.float64 else types.float64
    kind = Lanes(other, x.width) if isinstance(x, Lanes) else other
    return kind(x), lambda context, builder, signature, args: builder.bitcast(args[0], context.get_value_type(kind))


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def fold(typing: Any, x: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, reach = args[0], WIDTH // 2
            while reach:
                partners = ir.Constant(ir.VectorType(I32, WIDTH), [j ^ reach for j in range(WIDTH)])
                value, reach = combine(builder, value, builder.shuffle_vector(value, value, partners)), reach // 2
            return builder.extract_element(value, I32(0))

        return types.float64(x), build

    return intrinsic(fold)


lane_sum = _across_lanes(ir.IRBuilder.fadd)
lane_max = _across_lanes(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
