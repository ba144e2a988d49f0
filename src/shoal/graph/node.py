"""Nodes: the values of a lazy program. Every array operation is composed from these few kinds.

| kind      | args                     | attr                                                    |
|-----------|--------------------------|---------------------------------------------------------|
| BUFFER    |                          | (the contents are in `buffer`)                          |
| PARAMETER |                          | its name                                                |
| CONSTANT  |                          | the bytes of a 0-d value, padded to a multiple of 8     |
| INDEX     |                          | (the integers 0, 1, ..., n - 1)                         |
| MAP       | same-shape or 0-d arrays | the `Op`                                                |
| REINDEX   | source, perhaps 0-d fill | an `Axis` for each axis of the source                   |
| RESHAPE   | source                   |                                                         |
| CONCAT    | pieces                   | the axis                                                |
| UPDATE    | base, value              | (start, step) of the value's region, for each axis      |
| REDUCE    | source, perhaps indices  | a `Reduction`                                           |
| SCAN      | source                   | a `Scan`                                                |
| CHECK     | int64 indices            | the length of the axis that they must lie in            |
| GATHER    | source, indices          |                                                         |
| SCATTER   | base, values, indices    | the name of the combining operation, or None            |
| STORE     | source                   | (the source, which must not be fused with its readers)  |
| CALL      | operands                 | a `Call` to a target's library                          |
| LOOP      | what the loop reads      | a `Loop`; targets never see this kind or those below    |
| LAUNCH    | a kernel's arrays        | a `Launch` of an explicit kernel                        |
| CUSTOM    | operands                 | a `CustomCall` of the user's own operation              |
| RESULT    | one of the last three    | which of its final states or arrays this is             |
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any, Final, NamedTuple, TypeAlias

from numpy.typing import NDArray

from shoal.graph.dtypes import DType
from shoal.graph.site import Site

Shape: TypeAlias = tuple[int, ...]

BUFFER: Final = "buffer"
PARAMETER: Final = "parameter"
CONSTANT: Final = "constant"
INDEX: Final = "index"
MAP: Final = "map"
REINDEX: Final = "reindex"
RESHAPE: Final = "reshape"
CONCAT: Final = "concat"
UPDATE: Final = "update"
REDUCE: Final = "reduce"
SCAN: Final = "scan"
CHECK: Final = "check"
GATHER: Final = "gather"
SCATTER: Final = "scatter"
STORE: Final = "store"
CALL: Final = "call"
LOOP: Final = "loop"
LAUNCH: Final = "launch"
CUSTOM: Final = "custom"
RESULT: Final = "result"
CUTS: Final = (LOOP, LAUNCH, CUSTOM)  # the host runs these, between the graphs that a target gets

# A parameter's depth. Whatever depends on one is deeper still, and so is known to be traced.
TRACED: Final = 1 << 28


class Axis(NamedTuple):
    """One index of a reindex's source: `offset + sum(step * result_index[axis])`.

    `mode` says what lies outside the source, in the words of `np.pad`. It is None when the index
    is always inside.
    """

    terms: tuple[tuple[int, int], ...]  # (axis, step)
    offset: int = 0
    mode: str | None = None


class Reduction(NamedTuple):
    """Reduces each block of the source to one element. A block of 1 keeps its axis.

    `argmin` and `argmax` have a second argument, and give its element at the first extreme.
    """

    op: str
    blocks: Shape

    @property
    def axes(self) -> tuple[int, ...]:
        """Those that it reduces."""
        return tuple([axis for axis, block in enumerate(self.blocks) if block > 1])


class Scan(NamedTuple):
    """Each element is the reduction of those up to it along the axis."""

    op: str
    axis: int


class Call(NamedTuple):
    name: str
    options: tuple[tuple[str, Any], ...] = ()


class Buffer(ABC):
    """An array's elements in some target's memory."""

    __slots__ = ()
    strides: Shape | None  # in elements; None for C order
    is_borrowed: bool  # the user's memory, which Shoal must not write
    is_remote = False  # whether `to_host` makes a copy, which is then the caller's own
    takes_memory = True  # or else it is a file, which is read as it is needed

    @abstractmethod
    def to_host(self, shape: Shape, dtype: DType) -> NDArray[Any]:
        """The elements as a NumPy array, which may share memory with this buffer."""

    def copy_to(self, out: NDArray[Any]) -> None:
        """Fills an array of the elements' own shape and dtype."""
        out[...] = self.to_host(out.shape, out.dtype.newbyteorder("="))

    def read(self, dtype: DType, shape: Shape, offset: int, strides: Shape) -> NDArray[Any]:
        """A copy of some of a remote buffer's elements. Offset and strides are in elements."""
        raise NotImplementedError

    def read_into(self, out: NDArray[Any], byte_offset: int) -> None:
        """Fills `out`, in C order, from consecutive bytes of a remote buffer."""
        raise NotImplementedError

    def write(self, array: NDArray[Any], byte_offset: int = 0) -> None:
        """Overwrites consecutive bytes of a remote buffer, in C order and native byte order."""
        raise NotImplementedError


class Node:
    """What a node means never changes. Once computed, it keeps `buffer` and lets go of `args`."""

    __slots__ = (
        "__weakref__", "args", "attr", "buffer", "depth", "dtype", "history", "kind", "shape",
        "site", "was_needed",
    )  # fmt: skip
    # Hashes of the latest large graphs that led to a stored node. Unset on most, to save time.
    history: tuple[int, ...]

    def __init__(
        self, kind: str, attr: Any, args: tuple[Node, ...], shape: Shape, dtype: DType
    ) -> None:
        self.kind = kind
        self.attr = attr
        self.args = args
        self.shape = shape
        self.dtype = dtype
        self.buffer: Buffer | None = None
        self.site: Site | None = None
        # While pending: an evaluation has computed it without storing it.
        # Once stored: it was stored for that reason, so it is probably the state of a loop.
        self.was_needed = False
        depth = -1
        for arg in args:
            if arg.depth > depth:
                depth = arg.depth
        self.depth: int = depth + 1  # of the pending graph; an upper bound

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_traced(self) -> bool:
        return self.depth >= TRACED

    @property
    def operation(self) -> str | None:
        """Its name in the table of operations. A vectorized function has none, whatever its own."""
        return self.attr.name if self.kind == MAP and not self.attr.definition else None

    def settle(self, buffer: Buffer) -> None:
        self.buffer = buffer  # first, since other threads take empty `args` to mean a leaf
        self.args = ()
        self.depth = 0


def stored(buffer: Buffer, shape: Shape, dtype: DType) -> Node:
    node = Node(BUFFER, None, (), shape, dtype)
    node.buffer = buffer
    return node


def parameter(shape: Shape, dtype: DType, name: str) -> Node:
    node = Node(PARAMETER, name, (), shape, dtype)
    node.depth = TRACED
    return node


def index(length: int, dtype: DType) -> Node:
    return Node(INDEX, None, (), (length,), dtype)


def reindexed_strides(source: Shape, axes: tuple[Axis, ...], rank: int) -> Shape:
    """The strides of a reindex without boundary modes, given those of its source."""
    strides = [0] * rank
    for (terms, _, _), stride in zip(axes, source):
        for axis, step in terms:
            strides[axis] += step * stride
    return tuple(strides)


def c_strides(shape: Shape) -> Shape:
    """In elements."""
    strides, stride = [], 1
    for extent in reversed(shape):
        strides.append(stride)
        stride *= extent
    return tuple(reversed(strides))
