"""A signature as the parameters of an IR function, and as the terms that the kernel is given."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from shoal.graph import dtypes
from shoal.graph.dtypes import INT32, INT64, UINT64
from shoal.kernels.compiler import memory
from shoal.kernels.compiler.arithmetic import operate
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import value_of
from shoal.kernels.compiler.facts import Atom, Linear
from shoal.kernels.compiler.flow import short_circuit
from shoal.kernels.compiler.terms import (
    WEAK_TYPES,
    Array,
    Memory,
    Scalar,
    Spread,
    Term,
    form_of,
    from_parts,
    part_dtypes,
    tuple_like,
)
from shoal.kernels.intrinsics import ItemStream, TiledIndex, as_tuple
from shoal.kernels.signature import (
    ArgumentType,
    ArrayType,
    Constant,
    ScalarType,
    Signature,
    Size,
    TupleType,
)

_LARGEST_SIZE = 1 << 48  # more elements than any memory holds, or any launch could get through


class Parameters:
    def __init__(self, context: Context, signature: Signature) -> None:
        self.context, self.signature = context, signature
        parameter, rank = context.builder.parameter, len(signature.extent)
        prefixes = ("tile", "local") if signature.tile else ("index",)
        context.position = [
            parameter(f"{p}{axis}", INT64) for p in prefixes for axis in range(rank)
        ]
        self.pointers = [
            parameter("", dtypes.component(dtype), is_pointer=True) for dtype in signature.pointers
        ]
        context.log = parameter("log", INT32, is_pointer=True)
        self.scalars = [parameter("", dtype) for dtype in signature.scalars]
        self._memories = [Memory(pointer, number) for number, pointer in enumerate(self.pointers)]
        self._sizes: dict[Size, Scalar] = {}

    def terms(self, names: Sequence[str]) -> list[Term]:
        """`names` are those of the kernel's parameters after the index."""
        arguments = self.signature.arguments
        names = [*names, *(f"argument {n + 1}" for n in range(len(names), len(arguments)))]
        self._own_index = self._index()
        return [self._own_index, *map(self._argument, arguments, names)]

    def _index(self) -> Term:
        context, tile = self.context, self.signature.tile
        extent = [self._size(size) for size in self.signature.extent]
        if not tile:
            index = tuple([Scalar(value, int, Spread.VARYING) for value in context.position])
            for each, length in zip(index, extent):
                context.assume(form_of(each), form_of(length) - 1 - form_of(each))
            return index[0] if self.signature.is_bare else index
        axes, inside = [], True
        for axis, (side, length) in enumerate(zip(tile, extent)):
            number = Scalar(context.position[axis], int, Spread.UNIFORM)
            local = Scalar(context.position[len(tile) + axis], int, Spread.VARYING)
            context.assume(form_of(number), form_of(length) - 1 - form_of(number) * side)
            context.assume(form_of(local), -form_of(local) + (side - 1))
            origin = operate(context, "multiply", number, side)
            place = operate(context, "add", origin, local)
            is_within = functools.partial(operate, context, "less", place, length)
            inside = short_circuit(context, True, inside, is_within)
            axes.append((place, local, number, origin))
        places, locals_, numbers, origins = zip(*axes)
        return TiledIndex(places, locals_, numbers, origins, inside)

    def _argument(self, type_: ArgumentType, name: str) -> Term:
        match type_:
            case Constant():
                return self.context.captures.term(name, type_.value)
            case TupleType():
                items = [self._argument(item, f"{name}[{n}]") for n, item in enumerate(type_.items)]
                if issubclass(type_.kind, ItemStream):
                    items[2:] = self._item_number(), self._new_count()
                return tuple_like(type_.kind, items)
            case ScalarType():
                return self._scalar(type_, name)
        return self._array(type_, name)

    def _item_number(self) -> Term:
        context, index, extent = self.context, self._own_index, self.signature.extent
        places = index.index if isinstance(index, TiledIndex) else as_tuple(index)
        number = context.builder.literal(0)
        for place, size, side in zip(places, extent, self.signature.tile or (1,) * len(extent)):
            length = operate(context, "add", self._size(size), side - 1)
            tiles = operate(context, "floor_divide", length, side)
            number = number * (value_of(context, tiles) * side) + value_of(context, place)
        return Scalar(number, int, Spread.VARYING)

    def _new_count(self) -> Array:
        count = memory.allocate(self.context, "local_array", 1, UINT64)
        memory.store(self.context, count, 0, 0)
        return count

    def _scalar(self, scalar: ScalarType, name: str) -> Scalar:
        count = len(part_dtypes(scalar.dtype))
        if scalar.pointer is not None:
            self.context.reads.add(scalar.pointer)
            parts = list(self.context.builder.read(self.pointers[scalar.pointer], 0, count))
        else:
            parts = self.scalars[scalar.slot :][:count]
        type_ = WEAK_TYPES[scalar.dtype.kind] if scalar.is_weak else scalar.dtype
        return Scalar(
            from_parts([part.named(_plain(name)) for part in parts]), type_, Spread.UNIFORM
        )

    def _array(self, array: ArrayType, name: str) -> Array:
        self.pointers[array.pointer].named(_plain(name))
        shape = tuple([self._size(size) for size in array.shape])
        offset: Term = 0
        if array.layout is None:
            steps = [self.context.builder.literal(1)] if shape else []
            for length in shape[:0:-1]:
                steps.insert(0, steps[0] * value_of(self.context, length))
        else:
            one = self.context.builder.literal(1)
            steps = [one if slot is None else self.scalars[slot] for slot in array.layout.strides]
            offset = Scalar(self.scalars[array.layout.offset], int, Spread.UNIFORM)
        strides = tuple([Scalar(step, int, Spread.UNIFORM) for step in steps])
        held_in = self._memories[array.pointer]
        return Array(name, held_in, array.dtype, shape, strides, offset, array.is_read_only)

    def _size(self, size: Size) -> Term:
        if isinstance(size, int):
            return size
        if size not in self._sizes:
            least = size.multiple if size in self.signature.extent else 0
            form = Linear.of(Atom(-1 - size.slot, least, _LARGEST_SIZE, size.multiple))
            value = self.scalars[size.slot].named("size")
            self._sizes[size] = Scalar(value, int, Spread.UNIFORM, form)
            self.context.sizes.append(form)
        return self._sizes[size]


def _plain(name: str) -> str:
    return name.partition("[")[0].partition(" ")[0]
