"""Indexing, loads, stores, atomics, and the memory that a kernel makes for itself."""

from __future__ import annotations

import functools
import math
from dataclasses import replace

from shoal.errors import KernelError
from shoal.graph import dtypes
from shoal.graph.dtypes import INT64, UINT64, DType, value_range
from shoal.graph.node import c_strides
from shoal.ir.program import ATOMICS
from shoal.ir.value import Value, select
from shoal.kernels.compiler.arithmetic import choose, extreme, operate
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import convert, number_of, value_of
from shoal.kernels.compiler.terms import (
    Array,
    Memory,
    MismatchError,
    Scalar,
    Spread,
    Term,
    describe,
    dtype_of,
    form_of,
    from_parts,
    is_integer,
    map_numbers,
    part_dtypes,
    parts_of,
    spread_of,
)


def position(context: Context, index: Term, length: Term, what: str) -> Term:
    """The index counted from the start, and checked unless it is known to be in bounds."""
    if not is_integer(index):
        raise KernelError(
            f"an index must be an integer, not {describe(index)}; use // or convert it with int(x)"
        )
    if dtype_of(index) is UINT64:
        index = extreme(context, "min", index, value_range(INT64)[1])
    index = convert(context, index, int)
    form, size, proves = form_of(index), form_of(length), context.facts.proves
    is_safe = proves(form + size, size - 1 - form)
    if is_safe or not (context.checks_bounds or context.is_pure):
        if proves(form):
            return index
        if proves(-form - 1):
            return operate(context, "add", index, length)
        value = value_of(context, index)
        value = select(value < 0, value + value_of(context, length), value)
    elif context.is_pure:
        raise KernelError(
            f"a @sh.vectorize function cannot raise IndexError, and this index may be outside "
            f"{what}; write min(max(i, 0), n - 1) or i % n"
        )
    else:
        message = f"index {{}} is out of bounds for {what} with size {{}}"
        site = context.site(IndexError, message.format)
        value = context.builder.bounded(value_of(context, index), value_of(context, length), site)
    return Scalar(value, int, spread_of(index, length))


def part(context: Context, array: Array, key: Term) -> Array:
    """The row or the element at some leading indices."""
    indices = key if isinstance(key, tuple) else (key,)
    while indices and indices[-1] == slice(None) and len(indices) <= len(array.shape):
        indices = indices[:-1]
    if any(isinstance(index, slice) or index is None or index is ... for index in indices):
        raise KernelError(
            f"a kernel cannot slice {array.name}; index it with integers, or slice it before the "
            "launch and pass the slice"
        )
    if len(indices) > len(array.shape):
        raise KernelError(f"{len(indices)} indices for {describe(array)}; give one for each axis")
    terms, total = [array.offset], value_of(context, array.offset)
    for axis, (index, length, stride) in enumerate(zip(indices, array.shape, array.strides)):
        terms.append(position(context, index, length, f"axis {axis} of {array.name}"))
        total += value_of(context, terms[-1]) * value_of(context, stride)
    offset = Scalar(total, int, spread_of(*terms)) if total.literal is None else total.literal
    rest = slice(len(indices), None)
    return replace(array, shape=array.shape[rest], strides=array.strides[rest], offset=offset)


def load(context: Context, array: Array, key: Term) -> Term:
    array = part(context, array, key)
    if array.shape:
        return array
    memory, builder, parts = array.memory, context.builder, part_dtypes(array.dtype)
    spread = spread_of(array.offset)
    if (table := memory.table) is not None:
        if not isinstance(array.offset, Scalar) or not table.size:
            return table[array.offset] if table.size else array.dtype.type(0)
        columns = [table.real, table.imag][: len(parts)]
        values = [builder.lookup(c.tolist(), parts[0], array.offset.value) for c in columns]
        result = Scalar(from_parts(values), array.dtype, spread)
        if is_integer(result):
            context.assume(form_of(result) - int(table.min()), -form_of(result) + int(table.max()))
        return result
    if memory.number is not None:
        context.reads.add(memory.number)
    spread = Spread.VARYING if memory.is_private else max(spread, Spread.LOADED)
    loaded = builder.load(*_address(context, array), len(parts))
    return Scalar(from_parts(loaded), array.dtype, spread)


def store(context: Context, array: Array, key: Term, term: Term) -> None:
    array = part(context, array, key)
    if array.shape:
        _store_row(context, array, term)
        return
    _mark_written(context, array)
    number = number_of(context, convert(context, term, array.dtype), array.dtype)
    context.builder.store(*_address(context, array), *parts_of(number))


def _store_row(context: Context, row: Array, term: Term) -> None:
    if not isinstance(term, tuple):
        raise KernelError(
            f"this assigns {describe(term)} to a whole row of {row.name}; give an index for each "
            "axis, or assign a tuple or a vector"
        )
    need_length(context, row, len(term))
    for index, item in enumerate(term):
        store(context, row, index, item)


def need_length(context: Context, row: Array, count: int) -> None:
    text = f"{count} values for a row of {row.name} that has {{}}; make the two the same length"
    if not isinstance(length := row.shape[0], Scalar):
        if length != count:
            raise KernelError(text.format(length))
    else:
        context.require(length.value.eq(count), ValueError, text, length.value)


def atomic(context: Context, op: str, array: Term, key: Term, *operands: Term) -> Scalar:
    name = f"atomic_{op}"
    context.need_kernel(name)
    if not isinstance(array, Array):
        raise KernelError(
            f"{name} needs an array, not {describe(array)}; write sh.{name}(array, index, value)"
        )
    if array.memory.is_private:
        raise KernelError(f"{name}: no other item can see a local array; assign to it instead")
    element, dtype = part(context, array, key), array.dtype
    if element.shape:
        raise KernelError(f"{name}: too few indices for {describe(array)}; give one for each axis")
    primitive = "add" if op == "sub" else op
    if dtype.kind not in ATOMICS[primitive]:
        kinds = "an integer" if "f" not in ATOMICS[primitive] else "an integer or a float"
        raise KernelError(f"{name} is not defined for {dtype}; use an array of {kinds} dtype")
    _mark_written(context, element)
    if array.memory.number is not None:
        context.reads.add(array.memory.number)
    values = [value_of(context, convert(context, each, dtype), dtype) for each in operands]
    values = [-values[0]] if op == "sub" else values
    old = context.builder.atomic(primitive, *_address(context, element), *values)
    return Scalar(old, dtype, Spread.VARYING)


def _mark_written(context: Context, array: Array) -> None:
    if array.memory.table is not None:
        raise KernelError(f"{array.name} is captured, so it is a constant; pass it as an argument")
    if array.is_read_only:
        raise KernelError(f"{array.name} is read-only; pass an array that can be written")
    if array.memory.number is not None:
        context.writes.add(array.memory.number)


def _address(context: Context, element: Array) -> tuple[Value, Value]:
    assert element.memory.pointer is not None, "a table has no address"
    index = value_of(context, element.offset) * len(part_dtypes(element.dtype))
    return element.memory.pointer, index


def allocate(context: Context, name: str, shape: Term, dtype: DType) -> Array:
    """`name` is that of the intrinsic."""
    is_shared = name == "tile_static"
    if is_shared and not context.is_tiled:
        raise KernelError("tile_static needs tiles; pass tile= to sh.parallel_for_each")
    lengths = shape if isinstance(shape, tuple) else (shape,)
    if not all(is_integer(n) and not isinstance(n, Scalar) and n > 0 for n in lengths):
        raise KernelError(
            f"the shape of a {name} must be positive integers that are known at compile time; "
            "write literals or captured constants, not arguments or array sizes"
        )
    lengths = tuple(map(int, lengths))
    make = context.builder.shared if is_shared else context.builder.local
    pointer = make(dtypes.component(dtype), math.prod(lengths) * len(part_dtypes(dtype)))
    context.allocations[pointer] = context.line
    memory = Memory(pointer, is_private=not is_shared)
    return Array(name, memory, dtype, lengths, c_strides(lengths))


def item_of(context: Context, items: tuple[Term, ...], index: Term) -> Term:
    if isinstance(index, slice):
        if any(isinstance(bound, Scalar) for bound in (index.start, index.stop, index.step)):
            raise KernelError("a tuple's slice must have constant bounds; index it instead")
        return tuple(items)[index]
    if not items:
        raise KernelError("an empty tuple has no items; test its len first")
    index = position(context, index, len(items), "a tuple")
    if not isinstance(index, Scalar):
        return items[min(max(index, 0), len(items) - 1)]
    result = items[-1]
    for place in reversed(range(len(items) - 1)):
        is_here = Scalar(index.value.eq(place), bool, index.spread)
        try:
            result = map_numbers(functools.partial(choose, context, is_here), items[place], result)
        except MismatchError as error:
            raise KernelError(f"the tuple's item {error.as_term().reason}") from None
    return result
