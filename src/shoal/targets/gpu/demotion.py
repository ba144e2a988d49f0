"""Runs a graph on a device without float64, by computing and storing it as float32.

Each entry keeps its number, so errors and `explain` keep their lines. Unless the user asked for
`float64="demote"`, only the float64 that a float32 program has by accident is let through:

    x * (dt / 2)     arithmetic among Python floats that were passed to `jit`
    frame > 127.5    a comparison. Each side becomes a float32 and its rounding error, held as a
                     complex64, whose order is that of its parts in turn; so it stays exact
"""

import functools
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from shoal.graph import dtypes
from shoal.graph.capture import Entry, Graph
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.dtypes import COMPLEX64, COMPLEX128, FLOAT64, DType
from shoal.graph.node import BUFFER, CONSTANT, GATHER, MAP, REINDEX, RESHAPE, Buffer, Node
from shoal.graph.ops import OPS, Op
from shoal.ir.narrowing import in_single_precision, narrowed, rounded
from shoal.targets.failures import name_in_errors
from shoal.targets.gpu.functions import COMPARISONS, SPLIT
from shoal.targets.interface import Executable

_SPLIT = replace(OPS["cast"], name=SPLIT)
_DOUBLE, _TWO_DOUBLES, _TWO_SINGLES = map(struct.Struct, ("=d", "=2d", "=2f"))
_narrowed_once = functools.lru_cache(maxsize=256)(narrowed)
_LEAST_ERROR = 2.0**-126  # a device may take a smaller one for zero


class Offence(NamedTuple):
    """An entry that needs float64 itself."""

    entry: int
    operation: str
    dtype: DType
    source: DType | None  # what it is promoted from
    place: str | None  # inside a vectorized function


def first_offence(graph: Graph) -> Offence | None:
    nodes = graph.nodes()
    pairs, numbers = _compared(nodes, graph.outputs), set[Node]()
    for entry, node in enumerate(nodes):
        own = node.attr.definition if node.kind == MAP else None
        if _is_number(node, numbers) and not (node.shape and entry in graph.outputs):
            numbers.add(node)
        elif (own and own.float64_at) or (
            dtypes.is_double(node.dtype) and node not in pairs and not (own and own.is_weak)
        ):
            source = node.args[0].dtype if node.operation == "cast" else None
            dtype = COMPLEX128 if node.dtype is COMPLEX128 else FLOAT64
            place = own.float64_at if own else None
            return Offence(entry, name_in_errors(nodes, entry), dtype, source, place)
    return None


def _is_number(node: Node, numbers: set[Node]) -> bool:
    """Whether it may be a traced Python number, arithmetic on such, or a broadcast of one."""
    if node.kind in (CONSTANT, BUFFER):
        return not node.shape and (node.kind == CONSTANT or node.dtype.itemsize >= 8)
    if node.kind == MAP and node.attr.definition and node.attr.definition.float64_at:
        return False
    is_plain = node.kind in (REINDEX, RESHAPE) or not node.shape
    return is_plain and bool(node.args) and numbers.issuperset(node.args)


def _compared(nodes: Sequence[Node], outputs: Sequence[int]) -> set[Node]:
    """The constants and conversions to float64 that only comparisons read, and their views."""
    needed = {nodes[entry] for entry in outputs}  # by something else than a comparison
    for node in reversed(nodes):
        is_compared = node.operation in (*COMPARISONS, "isnan")
        if not is_compared and (node in needed or not _is_view(node)):
            needed.update(node.args)
    pairs: set[Node] = set()
    for node in (node for node in nodes if node.dtype is FLOAT64 and node not in needed):
        is_cast = node.operation == "cast"
        is_exact = node.kind == CONSTANT or (is_cast and node.args[0].dtype.kind != "c")
        if is_exact or (_is_view(node) and node.args[0] in pairs):
            pairs.add(node)
    return pairs


def _is_view(node: Node) -> bool:
    """Whether all its elements are those of its first argument."""
    return node.kind in (RESHAPE, GATHER) or (node.kind == REINDEX and len(node.args) == 1)


def demoted(graph: Graph) -> Graph:
    nodes = graph.nodes()
    pairs = _compared(nodes, graph.outputs)
    entries: list[Entry] = []
    for node, (kind, attr, args, shape, _) in zip(nodes, graph.entries):
        if kind == MAP and node in pairs:
            attr = _SPLIT
        elif kind == MAP and attr.definition:
            attr = _in_single_precision(attr)
        dtype = COMPLEX64 if node in pairs else dtypes.single(node.dtype)
        entries.append((kind, attr, args, shape, dtype.char))
    return graph._replace(entries=tuple(entries))


def _in_single_precision(op: Op) -> Op:
    assert op.definition is not None
    original = op.definition.compile

    def compile(kinds: tuple[str, ...], compute: Callable[..., Any]) -> tuple[Any, list[slice]]:
        # The code is kept by kinds, and another device of these kinds may have float64.
        function, parts = original(
            (*kinds, "single precision"), functools.partial(in_single_precision, compute)
        )
        return _narrowed_once(function), parts

    return replace(op, definition=replace(op.definition, compile=compile))


class DemotedExecutable(Executable):
    """Rounds the float64 among a run's scalars, each within its own slot."""

    def __init__(self, graph: Graph, inner: Executable) -> None:
        self._inner = inner
        self._doubles = [
            (attr.slot * SLOT_BYTES, char == COMPLEX128.char)
            for kind, attr, _, _, char in graph.entries
            if kind == CONSTANT and char in (FLOAT64.char, COMPLEX128.char)
        ]

    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        singles = bytearray(scalars)
        for offset, is_complex in self._doubles:
            if is_complex:
                first, second = map(rounded, _TWO_DOUBLES.unpack_from(scalars, offset))
            else:
                first, second = _with_error(*_DOUBLE.unpack_from(scalars, offset))
            _TWO_SINGLES.pack_into(singles, offset, first, second)
        return self._inner.run(inputs, bytes(singles), before_kernel)


def _with_error(number: float) -> tuple[float, float]:
    near = rounded(number)
    if near == number:
        return near, 0.0
    return near, math.copysign(max(abs(rounded(number - near)), _LEAST_ERROR), number - near)
