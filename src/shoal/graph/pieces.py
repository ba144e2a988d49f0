"""Cuts a graph into pieces of one operation each, from which the positions are taken out.

    t + x[17]    becomes    row = x[k], with k = 17    and then    t + row

However irregular a program is, it has few distinct pieces, so their plans repeat.
"""

import functools
import struct
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from shoal.graph import computed_shifts, dtypes, indexed, layout
from shoal.graph import node as kinds
from shoal.graph.capture import Entry, Graph, Input, capture
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.elementwise import apply
from shoal.graph.node import Axis, Node, Shape, parameter

_MAX_JOINED = 64  # arrays in one piece; a longer concatenation becomes a tree
_MAX_INLINED_VIEWS = 3  # in a row
_MAX_FORMS = 1024
# Two kinds that only forms have. Each takes a position for every axis that its attr names.
_SLICE, _WRITE = "slice", "write"
_pack_position = struct.Struct("=q").pack

# An entry with forms in place of its args, and without the values of scalars and positions.
Form = tuple[str, Any, tuple[Any, ...], Shape, str]


class Piece(NamedTuple):
    entry: int  # of the whole graph: what it computes, or helps to
    result: Hashable  # the entry, or the name of a part of it
    form: Form
    reads: list[Hashable]  # entries of inputs, and results of earlier pieces
    scalars: bytes


def pieces_of(graph: Graph, scalars: bytes) -> list[Piece]:
    """In running order."""
    entries, outputs = graph.entries, set(graph.outputs)
    pieces: list[Piece] = []
    operands: list[tuple[Form, list[Hashable], bytes, int]] = []  # the last counts inlined views

    def piece(entry: int, result: Hashable, head: Entry, args: list[Any], own: bytes) -> Any:
        kind, attr, _, shape, char = head
        form = (kind, attr, tuple([arg[0] for arg in args]), shape, char)
        reads = [read for arg in args for read in arg[1]]
        values = b"".join([arg[2] for arg in args]) + own
        if result is None:
            return form, reads, values, 1 + max([arg[3] for arg in args], default=0)
        pieces.append(Piece(entry, result, form, reads, values))
        return (kinds.BUFFER, None, (), shape, char), [result], b"", 0

    for number, entry in enumerate(entries):
        kind, attr, positions, shape, char = entry
        args, own = [operands[position] for position in positions], b""
        if kind is kinds.BUFFER:
            operands.append(((kind, attr.strides, (), shape, char), [number], b"", 0))
            continue
        if kind is kinds.CONSTANT:
            start = attr.slot * SLOT_BYTES
            attr, own = None, scalars[start : start + SLOT_BYTES * (2 if char == "D" else 1)]
        elif kind is kinds.UPDATE:
            own = b"".join([_pack_position(start) for start, _ in attr])
            kind, attr = _WRITE, tuple([step for _, step in attr])
        elif kind is kinds.REINDEX and (moved := _moved_axes(attr, args[0][0][3], shape)):
            own = b"".join([_pack_position(attr[axis].offset) for axis in moved])
            kind, attr = _SLICE, (tuple([Axis(each.terms, 0, each.mode) for each in attr]), moved)
        while kind is kinds.CONCAT and len(args) > _MAX_JOINED:
            runs = [args[at : at + _MAX_JOINED] for at in range(0, len(args), _MAX_JOINED)]
            args = []
            for run in runs:
                part = (*shape[:attr], sum([arg[0][3][attr] for arg in run]), *shape[attr + 1 :])
                head = (kind, attr, (), part, char)
                args.append(piece(number, (number, len(pieces)), head, run, b""))
        is_free = kind in (kinds.CONSTANT, kinds.INDEX) or (
            kind in (kinds.REINDEX, kinds.RESHAPE) and args[0][3] < _MAX_INLINED_VIEWS
        )
        result = None if is_free and number not in outputs else number
        operands.append(piece(number, result, (kind, attr, (), shape, char), args, own))
    return pieces


def _moved_axes(axes: tuple[Axis, ...], source: Shape, shape: Shape) -> tuple[int, ...]:
    """The axes on which a slice or a shift has a position. A broadcast or a pad has none."""
    if 0 in shape:
        return ()
    if any(axis.mode for axis in axes):
        is_shift = shape == source and len({axis.mode for axis in axes} - {None}) == 1
        is_shift &= all(axis.terms == layout.ALONG[n].terms for n, axis in enumerate(axes))
        return tuple([n for n, axis in enumerate(axes) if axis.mode and is_shift])
    return tuple([n for n, own in enumerate(axes) if own.offset or (source[n] > 1 and not own[0])])


def overwriting(graph: Graph, pieces: list[Piece]) -> Iterator[tuple[Piece, bool, list[Hashable]]]:
    """Each piece, whether it may overwrite its first operand, and what is dead after it."""
    unread = Counter([read for piece in pieces for read in piece.reads])
    unread.update(graph.outputs)
    unread.update(
        number
        for number, (kind, attr, *_) in enumerate(graph.entries)
        if kind is kinds.BUFFER and attr.number not in graph.donated
    )
    dead: list[Hashable] = []
    for piece in pieces:
        kind, _, args, _, _ = piece.form
        is_update = kind in (_WRITE, kinds.SCATTER) and args[0][0] is kinds.BUFFER
        may_overwrite = is_update and unread[piece.reads[0]] == 1
        for read in piece.reads:
            unread[read] -= 1
            if not unread[read]:
                dead.append(read)
        # An entry that is made in parts can start again from its operands, if one part fails.
        gone, dead = (dead, []) if piece.result == piece.entry else ([], dead)
        yield piece, may_overwrite, gone


@functools.lru_cache(maxsize=_MAX_FORMS)
def graph_of(form: Form, may_overwrite: bool) -> tuple[Graph, bytes]:
    """A piece's graph, and the scalars that follow the piece's own."""
    arrays: dict[Node, Shape | None] = {}  # with their strides
    scalars: list[Node] = []

    def scalar(dtype: dtypes.DType) -> Node:
        scalars.append(parameter((), dtype, "scalar"))
        return scalars[-1]

    def build(form: Form) -> Node:
        kind, attr, inner, shape, char = form
        args, dtype = tuple(map(build, inner)), dtypes.canonical(char)
        if kind is kinds.BUFFER:
            arrays[leaf := parameter(shape, dtype, "array")] = attr
            return leaf
        if kind is kinds.CONSTANT:
            return scalar(dtype)
        if kind is _SLICE:
            return _sliced(args, attr[0], {axis: scalar(dtypes.INT64) for axis in attr[1]}, shape)
        if kind is _WRITE:
            steps = [((axis, step),) for axis, step in enumerate(attr)]
            at = [_positions(terms, scalar(dtypes.INT64), args[1].shape) for terms in steps]
            return indexed.scatter(args[0], at, args[1])
        return Node(kind, attr, args, shape, dtype)

    result = build(form)
    if not result.args and result.kind is not kinds.INDEX:  # a plan's result is never its operand
        result = Node(kinds.STORE, None, (result,), result.shape, result.dtype)
    captured, strides = capture([result], [*arrays], scalars), [*arrays.values()]
    for number, (kind, attr, _, shape, char) in enumerate(captured.entries):
        if kind is kinds.BUFFER:
            attr = Input(attr.number, strides[attr.number])
            captured.entries[number] = (kind, attr, (), shape, char)
    graph = captured.graph([result], (0,) if may_overwrite else ())
    return graph, bytes(captured.scalars[captured.variable_bytes :])


def _sliced(
    args: tuple[Node, ...], axes: tuple[Axis, ...], offsets: dict[int, Node], shape: Shape
) -> Node:
    if mode := next((axis.mode for axis in axes if axis.mode), None):
        amounts = [(axis, apply("negative", [offset])) for axis, offset in offsets.items()]
        return computed_shifts.shifted(args[0], amounts, mode, *args[1:])
    at = [_positions(axis.terms, offsets.get(n), shape) for n, axis in enumerate(axes)]
    return indexed.gather(args[0], at, shape)


def _positions(terms: tuple[tuple[int, int], ...], offset: Node | None, shape: Shape) -> Node:
    """`offset + sum(step * index[axis])`, for each index into `shape`."""
    parts = [offset] if offset else []
    for axis, step in terms:
        if shape[axis] > 1:
            along = indexed.along(shape, axis)
            parts.append(along if step == 1 else apply("multiply", [along, step]))
    if not parts:
        return layout.full((), 0, dtypes.INT64)
    return functools.reduce(lambda total, part: apply("add", [total, part]), parts)
