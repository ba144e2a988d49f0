"""Turns a routine's definition and its operands into launches.

Offsets, lengths and strides are all arguments, so a function serves every size and layout.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from shoal.graph.dtypes import INT32, INT64, DType, component
from shoal.graph.node import Shape, c_strides
from shoal.ir.builder import Builder, Values
from shoal.ir.program import Function
from shoal.ir.value import Value
from shoal.schedule.plan import Operand
from shoal.targets.gpu.launch import Launch, Launches, Limits, temporary

Definition: TypeAlias = Callable[..., None]

_MAX_THREADS = 256  # the routines' shared memory is sized for this many
_MAX_NARROW = 1 << 30  # leaves room for the sum of two int32 indices
_MIN_BATCH_RANK = 2  # fewer axes are padded to this, so that most layouts share one function


class Stack(NamedTuple):
    """A batch of vectors or matrices, in the IR. An element is one value, or two if complex."""

    pointer: Value
    fields: int
    offset: Value
    batch: tuple[tuple[Value, Value], ...]  # each axis's length and stride, innermost first
    shape: Values
    strides: Values

    def item(self, number: Value) -> "Stack":
        """One of the batch, which is counted in C order."""
        offset = self.offset
        for length, stride in self.batch[:-1]:
            offset, number = offset + number % length * stride, number / length
        return self._replace(offset=offset + number * self.batch[-1][1], batch=())

    def read(self, *index: Value) -> Values:
        return self.pointer.builder.read(self.pointer, self._address(index), self.fields)

    def write(self, element: Sequence[Value], *index: Value) -> None:
        self.pointer.builder.store(self.pointer, self._address(index), *element)

    def _address(self, index: Values) -> Value:
        steps = (position * stride for position, stride in zip(index, self.strides, strict=True))
        return sum(steps, self.offset) * self.fields


class Launcher:
    """Collects the launches of one call."""

    def __init__(self, limits: Limits) -> None:
        self.threads = min(limits.threads, _MAX_THREADS)
        self._launches: list[Launch] = []
        self._bytes: dict[int, int] = {}

    def scratch(self, shape: Shape, dtype: DType, *live: Operand) -> Operand:
        """A temporary array. It may overwrite any earlier one that is not among `live`."""
        taken = {operand.buffer for operand in live}
        buffer = next(temporary(n) for n in range(len(live) + 1) if temporary(n) not in taken)
        self._bytes[buffer] = max(self._bytes.get(buffer, 0), math.prod(shape) * dtype.itemsize)
        return Operand(buffer, dtype, shape, 0, c_strides(shape))

    def launch(
        self,
        define: Definition,
        count: int,
        operands: Sequence[Operand],
        *constants: int,
        rank: int = 1,
        team: int | None = None,
        **arguments: int,
    ) -> None:
        """Runs `define(builder, number, *constants, *stacks, **arguments)` for `count` numbers.

        Each number gets a thread, or a block of `team` threads. All but the last `rank` axes of an
        operand are its batch.
        """
        threads = team or self.threads
        numbers, forms = [count, *arguments.values()], []
        for operand in operands:
            batch = _batch_axes(operand, rank)
            forms.append((operand.dtype, len(batch), rank))
            numbers += [operand.offset, *(number for axis in batch for number in axis)]
            numbers += [*operand.shape[-rank:], *operand.strides[-rank:]]
        largest = max(*map(abs, numbers), *map(_reach, operands))
        index = INT32 if largest < _MAX_NARROW else INT64
        function = _function(
            define, constants, tuple(forms), tuple(arguments), index, None if team else threads
        )
        blocks = count if team else ceiling(count, threads)
        buffers = tuple(operand.buffer for operand in operands)
        self._launches.append(Launch(function, blocks, threads, buffers, tuple(numbers)))

    def finish(self) -> Launches:
        return Launches(tuple(self._launches), tuple(self._bytes.values()))


def ceiling(dividend: Any, divisor: Any) -> Any:
    """The quotient rounded up, of Python's integers or the IR's."""
    padded = dividend + (divisor - 1)
    return padded / divisor if isinstance(padded, Value) else padded // divisor


def digits_upward(number: Value, *bases: Value) -> Values:
    """The least significant first, and then what is left."""
    found = []
    for base in bases:
        found.append(number % base)
        number = number / base
    return (*found, number)


def moved_last(operand: Operand, axis: int) -> Operand:
    shape, strides = list(operand.shape), list(operand.strides)
    shape.append(shape.pop(axis))
    strides.append(strides.pop(axis))
    return operand._replace(shape=tuple(shape), strides=tuple(strides))


def _batch_axes(operand: Operand, rank: int) -> list[tuple[int, int]]:
    """As in `Stack.batch`, with those joined that can be."""
    axes: list[tuple[int, int]] = []
    for length, stride in reversed(list(zip(operand.shape, operand.strides))[:-rank]):
        if axes and stride == math.prod(axes[-1]):
            axes[-1] = (axes[-1][0] * length, axes[-1][1])
        elif length > 1:
            axes.append((length, stride))
    return axes + [(1, 0)] * (_MIN_BATCH_RANK - len(axes))


def _reach(operand: Operand) -> int:
    """A bound on the operand's addresses, and on the number of its elements."""
    span = sum(length * abs(stride) for length, stride in zip(operand.shape, operand.strides))
    fields = 2 if operand.dtype.kind == "c" else 1
    return fields * max(abs(operand.offset) + span, math.prod(operand.shape))


@functools.lru_cache(maxsize=1024)
def _function(
    define: Definition,
    constants: tuple[int, ...],
    forms: tuple[tuple[DType, int, int], ...],
    names: tuple[str, ...],
    index: DType,
    numbers_per_block: int | None,
) -> Function:
    b = Builder("_".join([define.__name__.strip("_"), *map(str, constants), forms[0][0].name]))
    pointers = [
        b.parameter(f"x{n}", component(dtype), is_pointer=True)
        for n, (dtype, _, _) in enumerate(forms)
    ]
    count = b.parameter("count", index)
    arguments = {name: b.parameter(name, index) for name in names}
    stacks = [_stack(pointer, *form, index) for pointer, form in zip(pointers, forms)]
    if numbers_per_block is None:
        define(b, b.block().to(index), *constants, *stacks, **arguments)
    else:
        number = b.block().to(index) * numbers_per_block + b.thread().to(index)
        b.branch(number < count, lambda: define(b, number, *constants, *stacks, **arguments))
    return b.finish()


def _stack(pointer: Value, dtype: DType, batch_rank: int, rank: int, index: DType) -> Stack:
    def parameter(name: str) -> Value:
        return pointer.builder.parameter(f"{pointer.name}_{name}", index)

    return Stack(
        pointer,
        2 if dtype.kind == "c" else 1,
        parameter("offset"),
        tuple((parameter(f"items{n}"), parameter(f"step{n}")) for n in range(batch_rank)),
        tuple(parameter(f"length{n}") for n in range(rank)),
        tuple(parameter(f"stride{n}") for n in range(rank)),
    )
