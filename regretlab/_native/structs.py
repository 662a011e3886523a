"""`Struct`: named arrays and constants that kernels reach through a single pointer.

Numba's own containers copy every array's header at each call and count references to it, which
costs more than a small MDP's whole episode. A struct is one block of addresses, shapes and constants.
In a kernel its arrays appear as tables: C-ordered, indexed by integers or by a block of lanes, with
no negative indices and no bounds checks (set NUMBA_BOUNDSCHECK=1 to add them).

All that changes during a run lives in the arrays.
"""

import copy
import functools
import hashlib
import operator
import pickle
import weakref
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, models, register_model, type_callable, unbox

from regretlab._native.lanes import F64, I64, Block, Lanes, coerce
from regretlab._native.storage import is_table, only_counting, table_of
from regretlab._native.storage import table as table

Table = Any  # what an array field is inside a kernel
# One (name, kind, detail, known) per field. `known` holds the integers that are compiled in.
Layout = tuple[tuple[str, str, Any, Any], ...]


class Struct:
    """Fields are C-ordered arrays, ints, floats or other structs. Only array contents may change."""

    def __init__(self, **fields: Any) -> None:
        self._names = tuple(fields)
        self.__dict__.update(fields)
        self._words = np.array(self._describe(), np.int64)
        self.address: int = self._words.ctypes.data

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)

    # A copy needs addresses of its own, so each is built anew from its fields.
    def __reduce__(self) -> Any:
        arrays = {name: value for name, value in self.fields().items() if isinstance(value, np.ndarray)}
        parcels = {name: _Parcel.of(a) for name, a in arrays.items() if a.flags.writeable or is_table(a)}
        return _rebuild, (self.fields() | parcels, [name for name, a in arrays.items() if not a.flags.writeable])

    def __copy__(self) -> "Struct":
        return type(self)(**self.fields())

    def __deepcopy__(self, memo: dict[int, Any]) -> "Struct":
        def copied(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return copy.deepcopy(value, memo)
            if value.flags.writeable and id(value) not in memo:
                memo[id(value)] = table_of(value)
            return memo[id(value)] if value.flags.writeable else value

        return type(self)(**{name: copied(value) for name, value in self.fields().items()})

    def fields(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in self._names}

    def replace(self, name: str, array: np.ndarray) -> None:
        """Swap in an array of another size. The struct keeps its address."""
        old = self.__dict__[name]
        assert (old.dtype, old.ndim) == (array.dtype, array.ndim)
        self.__dict__[name] = array
        self._words[:] = self._describe()

    def flatten(self, prefix: str = "") -> dict[str, Any]:
        """Every array and constant by dotted name, those of inner structs included."""
        flat = {}
        for name, value in self.fields().items():
            flat.update(value.flatten(f"{prefix}{name}.") if isinstance(value, Struct) else {prefix + name: value})
        return flat

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays that can change."""
        return {k: v for k, v in self.flatten().items() if isinstance(v, np.ndarray) and v.flags.writeable}

    def nbytes(self) -> int:
        """Of all its arrays."""
        return sum({id(v): v.nbytes for v in self.flatten().values() if isinstance(v, np.ndarray)}.values())

    def layout(self, sized: bool) -> Layout:
        """The struct's type. If `sized`, its shapes and integers are part of it."""
        entries: list[tuple[str, str, Any, Any]] = []
        for name, value in self.fields().items():
            if isinstance(value, Struct):
                entries.append((name, "struct", value.layout(sized), None))
            elif isinstance(value, np.ndarray):
                entries.append((name, "table", (value.dtype.char, value.ndim), value.shape if sized else None))
            elif isinstance(value, float):
                entries.append((name, "float", None, None))
            else:
                entries.append((name, "int", None, int(value) if sized else None))
        return tuple(entries)

    def _describe(self) -> list[int]:
        words = []
        for name, value in self.fields().items():
            if isinstance(value, Struct):
                words.append(value.address)
            elif isinstance(value, np.ndarray):
                assert value.ndim and (value.flags.c_contiguous or only_counting()), name
                words += [value.ctypes.data, *value.shape]
            else:
                words.append(int(np.float64(value).view(np.int64)) if isinstance(value, float) else int(value))
        return words


class Growing(Struct):
    """A struct whose arrays are replaced as a run goes on, so that not even sized code knows their shapes."""

    def layout(self, sized: bool) -> Layout:
        return super().layout(False)

    def __reduce__(self) -> Any:
        raise TypeError("A growing struct is stored by its meaning, not pickled.")


class _Parcel:
    """An array that is pickled as bytes, and arrives as a table of the receiver's own.

    Picklers treat arrays in ways that state cannot bear. joblib maps a large one read-only, or shares it among
    workers, and sends its old contents if it has seen it before.
    """

    # One parcel for an array while a pickler holds it, so what two structs share stays shared.
    _open: "weakref.WeakValueDictionary[int, _Parcel]" = weakref.WeakValueDictionary()

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    @classmethod
    def of(cls, array: np.ndarray) -> "_Parcel":
        return cls._open.setdefault(id(array), cls(array))

    def __reduce_ex__(self, protocol: Any) -> Any:
        data = pickle.PickleBuffer(self.array.data) if protocol >= 5 else self.array.tobytes()
        return _unpack, (data, self.array.dtype.str, self.array.shape)


# Pickles name the next two functions.
def _unpack(data: Any, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.frombuffer(data, dtype).reshape(shape)
    return table_of(array.astype(array.dtype.newbyteorder("="), copy=False))


def _rebuild(fields: dict[str, Any], constant: list[str] | None = None) -> Struct:
    """`constant` names the read-only arrays. In a pickle that lacks it, any array mapped from a file may be state."""
    if constant is None:
        fields = {name: table_of(v) if isinstance(v, np.memmap) else v for name, v in fields.items()}
    for name in constant or ():
        fields[name].flags.writeable = False
    return Struct(**fields)


class StructType(types.Type):
    def __init__(self, layout: Layout) -> None:
        self.members: dict[str, tuple[int, Any, Any]] = {}
        offset = 0
        for name, kind, detail, known in layout:
            member: Any = {"int": types.int64, "float": types.float64}.get(kind)
            if kind == "struct":
                member = StructType(detail)
            elif kind == "table":
                member = TableType(from_dtype(np.dtype(detail[0])), detail[1])
            self.members[name] = (offset, member, known)
            offset += 1 + getattr(member, "ndim", 0)
        super().__init__("Struct" + hashlib.sha256(repr(layout).encode()).hexdigest()[:16])


class TableType(types.Type):
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"Table({dtype}, {ndim})")

    @property
    def value(self) -> Any:
        """Entries are read as float64, uint64 or int64, whatever their size in memory."""
        return self.dtype if self.dtype in (types.float64, types.uint64) else types.int64


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, I64)


@register_model(TableType)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, kind: TableType) -> None:
        members = [("data", types.CPointer(kind.dtype)), ("shape", types.UniTuple(types.intp, kind.ndim))]
        super().__init__(manager, kind, members)


@unbox(StructType)
def _from_address(kind: Any, obj: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_longlong(obj))


@infer_getattr
class _Members(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return kind.members[name][1] if name in kind.members else None


def _make_table(context: Any, builder: Any, kind: TableType, data: Any, shape: list[Any]) -> Any:
    made = cgutils.create_struct_proxy(kind)(context, builder)
    made.data, made.shape = data, cgutils.pack_array(builder, shape)
    return made._getvalue()


@lower_getattr_generic(StructType)
def _member(context: Any, builder: Any, kind: StructType, address: Any, name: str) -> Any:
    offset, member, known = kind.members[name]

    def word(j: int) -> Any:
        value = builder.load(builder.gep(builder.inttoptr(address, I64.as_pointer()), [I64(offset + j)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # lets LLVM hoist it
        return value

    if isinstance(member, TableType):
        shape = [I64(n) for n in known] if known else [word(1 + j) for j in range(member.ndim)]
        data = builder.inttoptr(word(0), context.get_data_type(member.dtype).as_pointer())
        return _make_table(context, builder, member, data, shape)
    if known is not None:
        return I64(known)
    return builder.bitcast(word(0), F64) if member == types.float64 else word(0)


def _indices(index: Any) -> tuple[Any, ...]:
    return tuple(index) if isinstance(index, types.BaseTuple) else (index,)


def _entry_type(kind: Any, index: Any) -> Any:
    """What kind[index] is: a smaller table, a number, or lanes (of float64, unless they hold raw bits)."""
    if not isinstance(kind, TableType) or len(parts := _indices(index)) > kind.ndim:
        return None
    if not all(isinstance(part, types.Integer) for part in parts[:-1]):
        return None
    if isinstance(parts[-1], Block) and len(parts) == kind.ndim:
        return Lanes(types.uint64 if kind.dtype == types.uint64 else types.float64, parts[-1].width)
    if isinstance(parts[-1], types.Integer):
        return kind.value if len(parts) == kind.ndim else TableType(kind.dtype, kind.ndim - len(parts))
    return None


def _locate(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, list[Any]]:
    """The address of an entry or sub-table, and the shape that is left."""
    source = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=args[0])
    shape, kinds = cgutils.unpack_tuple(builder, source.shape), _indices(signature.args[1])
    values = cgutils.unpack_tuple(builder, args[1]) if len(kinds) > 1 else [args[1]]
    offset = I64(0)
    for axis, length in enumerate(shape):
        offset = builder.mul(offset, length, flags=["nsw"])
        if axis < len(kinds):
            kind, at = kinds[axis], values[axis]
            at = at if isinstance(kind, Block) else context.cast(builder, at, kind, types.intp)
            if context.enable_boundscheck:
                for edge in (at, builder.add(at, I64(kind.width - 1 if isinstance(kind, Block) else 0))):
                    with builder.if_then(builder.icmp_unsigned(">=", edge, length), likely=False):
                        context.call_conv.return_user_exc(builder, IndexError, ("table index out of bounds",))
            offset = builder.add(offset, at, flags=["nsw"])
    return builder.gep(source.data, [offset], inbounds=True), shape[len(kinds) :]


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return lambda kind, index: _entry_type(kind, index)


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    def result(kind: Any, index: Any, value: Any) -> Any:
        entry = _entry_type(kind, index)
        fits = value == entry or isinstance(value, types.Number | types.Boolean)
        return types.none if isinstance(entry, Lanes | types.Number) and fits else None

    return result


@type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda kind: types.intp if isinstance(kind, TableType) else None


@lower_builtin(len, TableType)
def _len(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], [1, 0])


@lower_builtin(operator.getitem, TableType, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    stored, result = signature.args[0].dtype, signature.return_type
    pointer, shape = _locate(context, builder, signature, args)
    if isinstance(result, TableType):
        return _make_table(context, builder, result, pointer, shape)
    if not isinstance(result, Lanes):
        return context.cast(builder, builder.load(pointer), stored, result)
    vector = ir.VectorType(context.get_data_type(stored), result.width)
    value = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=stored.bitwidth // 8)
    return value if stored == result.dtype else builder.sitofp(value, context.get_value_type(result))


@lower_builtin(operator.setitem, TableType, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    stored, entry = signature.args[0].dtype, _entry_type(*signature.args[:2])
    pointer, _ = _locate(context, builder, signature, args)
    lanes = isinstance(entry, Lanes)
    value = coerce(context, builder, args[2], signature.args[2], entry if lanes else stored)
    if lanes and stored != entry.dtype:
        value = builder.fptosi(value, ir.VectorType(context.get_data_type(stored), entry.width))
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=stored.bitwidth // 8)
    return context.get_dummy_value()


@intrinsic
def flat(typing: Any, source: Any) -> Any:
    """A table as one long row."""
    kind = TableType(source.dtype, 1)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = cgutils.create_struct_proxy(source)(context, builder, value=args[0])
        size = functools.reduce(builder.mul, cgutils.unpack_tuple(builder, whole.shape))
        return _make_table(context, builder, kind, whole.data, [size])

    return kind(source), build
