"""What a kernel is compiled for. Sizes are symbols, so a new size compiles nothing.

    describer = Describer(extent, tile)
    arguments = (describer.array(id(a), a.dtype, a.shape), describer.scalar(2.0))
    compiled = compile_kernel(kernel, describer.signature(arguments, is_bare, fast), target)

The program's pointers are the buffers of `describer.memories`, in order, and then the log if
`compiled.prints`. Its scalars are `describer.scalars`. `compiled.py` describes the result.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from shoal.graph import dtypes
from shoal.graph.dtypes import BOOL, COMPLEX128, FLOAT64, INT64, DType
from shoal.graph.node import Shape, c_strides

SHORT_AXIS = 4  # a last axis up to this long (xyz, rgba) of a 2-D or larger array is compiled in


class Symbol(NamedTuple):
    """A size that is known at run time. Equal sizes share one."""

    slot: int  # among the scalars
    multiple: int  # the longest side of the tile that divides it, else 1


Size: TypeAlias = Symbol | int


class Layout(NamedTuple):
    """The slots of an offset and of strides, in elements. A stride of one has no slot."""

    offset: int
    strides: tuple[int | None, ...]


class ArrayType(NamedTuple):
    pointer: int  # parameters in the same memory share one
    dtype: DType
    shape: tuple[Size, ...]
    is_read_only: bool
    layout: Layout | None  # None: dense in C order, from the start of the memory


class ScalarType(NamedTuple):
    """A weak scalar promotes as a Python number does."""

    dtype: DType
    is_weak: bool
    slot: int | None  # passed by value; a complex number takes two slots
    pointer: int | None  # or the only element of a buffer


@dataclass(frozen=True, slots=True)
class TupleType:
    kind: type  # `tuple`, or a named tuple's class
    items: tuple[ArgumentType, ...]


@dataclass(frozen=True, slots=True)
class Constant:
    """None, a dtype, a string or a kernel function. Anything hashable will do."""

    value: Hashable


ArgumentType: TypeAlias = ArrayType | ScalarType | TupleType | Constant


class Signature(NamedTuple):
    extent: tuple[Size, ...]
    is_bare: bool  # the index is an int, not a tuple of one
    tile: Shape | None
    fast_math: bool
    arguments: tuple[ArgumentType, ...]  # those after the index
    pointers: tuple[DType, ...]  # the IR sees complex memory as pairs of reals
    scalars: tuple[DType, ...]


class Describer:
    """Describes one launch's arguments in turn, and collects what its run needs.

    A `memory` is anything that identifies a buffer. One that is given with two dtypes is listed
    twice in `memories`, so the launch must not write it.
    """

    def __init__(self, extent: Shape, tile: Shape | None = None) -> None:
        self.extent, self.tile = extent, tile
        self.memories: list[Hashable] = []
        self.scalars: list[Any] = []
        self._pointers: dict[tuple[Hashable, DType], int] = {}
        self._dtypes: list[DType] = []
        self._sizes: dict[int, Size] = {}

    def array(
        self,
        memory: Hashable,
        dtype: DType,
        shape: Shape,
        is_read_only: bool = False,
        offset: int = 0,
        strides: Sequence[int] | None = None,
    ) -> ArrayType:
        """`offset` and `strides` count elements. With no strides, the array is in C order."""
        layout = None
        if offset or strides is not None:
            steps = c_strides(shape) if strides is None else strides
            slots = tuple([None if step == 1 else self._slot(step, INT64) for step in steps])
            layout = Layout(self._slot(offset, INT64), slots)
        sizes = [self._size(length) for length in shape[:-1]]
        if len(shape) > 1 and 0 < shape[-1] <= SHORT_AXIS:
            self._sizes.setdefault(shape[-1], shape[-1])
            sizes.append(shape[-1])
        elif shape:
            sizes.append(self._size(shape[-1]))
        return ArrayType(self._pointer(memory, dtype), dtype, tuple(sizes), is_read_only, layout)

    def scalar(self, value: complex | np.generic) -> ScalarType:
        """A Python or NumPy number, passed by value."""
        if isinstance(value, np.generic):
            dtype, is_weak, value = dtypes.canonical(value.dtype), False, value.item()
        elif isinstance(value, bool):
            dtype, is_weak = BOOL, True
        elif isinstance(value, int):
            if not -(1 << 63) <= value < 1 << 63:
                raise OverflowError(
                    f"parallel_for_each: the argument {value} does not fit in int64; "
                    "pass it as np.uint64 or as a float"
                )
            dtype, is_weak = INT64, True
        else:
            dtype, is_weak = FLOAT64 if isinstance(value, float) else COMPLEX128, True
        if not isinstance(value, complex):
            return ScalarType(dtype, is_weak, self._slot(value, dtype), None)
        slots = [self._slot(part, dtypes.component(dtype)) for part in (value.real, value.imag)]
        return ScalarType(dtype, is_weak, slots[0], None)

    def scalar_in(self, memory: Hashable, dtype: DType, is_weak: bool) -> ScalarType:
        """A number that is read from a 0-d buffer."""
        return ScalarType(dtype, is_weak, None, self._pointer(memory, dtype))

    def signature(
        self, arguments: Sequence[ArgumentType], is_bare: bool, fast_math: bool
    ) -> Signature:
        """Call it last: it may add to `scalars`."""
        extent = tuple([self._size(length) for length in self.extent])
        pointers = tuple([dtype for _, dtype in self._pointers])
        return Signature(
            extent, is_bare, self.tile, fast_math, tuple(arguments), pointers, tuple(self._dtypes)
        )

    def _pointer(self, memory: Hashable, dtype: DType) -> int:
        number = self._pointers.setdefault((memory, dtype), len(self.memories))
        if number == len(self.memories):
            self.memories.append(memory)
        return number

    def _slot(self, value: object, dtype: DType) -> int:
        self.scalars.append(value)
        self._dtypes.append(dtype)
        return len(self.scalars) - 1

    def _size(self, length: int) -> Size:
        if length not in self._sizes:
            multiple = max([side for side in (1, *(self.tile or ())) if length % side == 0])
            self._sizes[length] = Symbol(self._slot(length, INT64), multiple)
        return self._sizes[length]
