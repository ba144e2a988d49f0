"""For each kind of node: the boxes of its args that a box of it needs, and the node over those."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shoal.graph import layout
from shoal.graph import node as kinds
from shoal.graph.dtypes import INT64
from shoal.graph.elementwise import cast
from shoal.graph.node import Axis, Node, Shape, c_strides, index
from shoal.graph.ops import OPS
from shoal.schedule.inlining import axis_groups
from shoal.targets.boxes import Box, shape_of, whole
from shoal.targets.dask.planning.positions import fixed
from shoal.targets.dask.planning.reindexing import covering_boxes, local_axis

PRODUCTS = ("matmul", "matvec")
# How many axes of its first operand a routine acts on. An FFT says so itself; the rest take two.
_ROUTINE_RANKS = {"require_found": 0, "sort": 1, "argsort": 1, "partition": 1}


class Recipe(NamedTuple):
    needs: Sequence[tuple[Node, Box]]
    build: Callable[..., Node]  # from a local node for each need


class Start(NamedTuple):
    """The attr of a local constant that differs from task to task."""

    position: int


def recipe(node: Node, box: Box, shape: Shape) -> Recipe:
    """`shape` is the box's. The box leaves the node only along axes for which `wraps` holds."""
    match node.kind:
        case kinds.CONSTANT:
            return Recipe((), lambda: node)
        case kinds.INDEX:
            return Recipe((), lambda: _index(node, box[0][0], shape))
        case kinds.MAP | kinds.CHECK | kinds.STORE:
            return Recipe(
                [(arg, box if arg.shape else ()) for arg in node.args], _like(node, shape)
            )
        case kinds.REINDEX:
            return _reindex(node, box, shape)
        case kinds.RESHAPE:
            return _reshape(node, box, shape)
        case kinds.CONCAT:
            return _concat(node, box)
        case kinds.UPDATE:
            return _update(node, box)
        case kinds.REDUCE:
            spans = zip(box, node.attr.blocks)
            rows = tuple((0, block) if block > 1 else span for span, block in spans)
            return Recipe([(arg, rows) for arg in node.args], _like(node, shape))
        case kinds.SCAN:
            return _scan(node, box, shape)
        case kinds.GATHER:
            return _gather(node, box, shape)
        case kinds.CALL:
            return _call(node, box, shape)
    raise AssertionError(f"a {node.kind} node is not local")


def wraps(node: Node, axis: int) -> bool:
    """Whether its recipe holds for positions beyond the ends of the axis, taken as periodic."""
    extent = node.shape[axis]
    match node.kind:
        case kinds.REINDEX:
            return all(
                (own.mode == "wrap" and step * extent % length == 0)
                or (length == extent and own == layout.ALONG[axis])
                for own, length in zip(node.attr, node.args[0].shape)
                for along, step in own.terms
                if along == axis
            )
        case kinds.CONCAT:
            return bool(axis != node.attr)
        case kinds.SCAN:
            return bool(axis != node.attr.axis)
        case kinds.UPDATE:
            return node.args[1].shape[axis] == extent
    return node.kind not in (kinds.INDEX, kinds.RESHAPE, kinds.GATHER, kinds.CALL)


def joined(parts: Sequence[Node], counts: Sequence[int]) -> Node:
    """One node from a grid of them, in C order."""
    for axis, count in reversed(list(enumerate(counts))):
        if count > 1:
            parts = [layout.concat(parts[n : n + count], axis) for n in range(0, len(parts), count)]
    return parts[0]


def _like(node: Node, shape: Shape) -> Callable[..., Node]:
    return lambda *args: Node(node.kind, node.attr, args, shape, node.dtype)


def _index(node: Node, start: int, shape: Shape) -> Node:
    if shape == node.shape:
        return index(shape[0], node.dtype)
    dtype = node.dtype if node.dtype.kind in "iu" and node.dtype.itemsize >= 4 else INT64
    args = index(shape[0], dtype), Node(kinds.CONSTANT, Start(start), (), (), dtype)
    return cast(Node(kinds.MAP, OPS["add"], args, shape, dtype), node.dtype)


def _reindex(node: Node, box: Box, shape: Shape) -> Recipe:
    source, *fill = node.args
    spans, axes = [], []
    for axis, extent in zip(node.attr, source.shape):
        found = local_axis(axis, extent, box, shape)
        if found is None:
            return Recipe([(fill[0], ())], lambda value: layout.broadcast(value, shape))
        spans.append(found[0])
        axes.append(found[1])
    needs: list[tuple[Node, Box]] = [(source, tuple(spans))]
    if any(axis.mode == "constant" for axis in axes):
        needs.append((fill[0], ()))
    return Recipe(needs, lambda part, *value: layout.reindex(part, shape, tuple(axes), *value))


def _reshape(node: Node, box: Box, shape: Shape) -> Recipe:
    """Each run of the source's axes is flattened, and the box is strides into the runs."""
    source = node.args[0]
    covers, axes, runs = [], [], []
    for own, theirs in axis_groups(node.shape, source.shape):
        strides = list(zip(own, c_strides(node.shape[own.start : own.stop])))
        low = sum(stride * box[axis][0] for axis, stride in strides)
        high = low + sum(stride * (shape[axis] - 1) for axis, stride in strides)
        run = slice(theirs.start, theirs.stop)
        covers.append(covering_boxes(low, high, source.shape[run]))
        corner = zip(covers[-1][0], c_strides(source.shape[run]))
        offset = fixed(low - sum(start * stride for (start, _), stride in corner))
        axes.append(Axis(tuple(term for term in strides if shape[term[0]] > 1), offset))
        runs.append(run)

    def build(*parts: Node) -> Node:
        flat = [layout.reshape(p, tuple(math.prod(p.shape[run]) for run in runs)) for p in parts]
        covered = joined(flat, [len(cover) for cover in covers])
        if covered.size == math.prod(shape):
            return layout.reshape(covered if parts[1:] else parts[0], shape)
        return layout.reindex(covered, shape, tuple(axes))

    return Recipe([(source, sum(spans, ())) for spans in itertools.product(*covers)], build)


def _concat(node: Node, box: Box) -> Recipe:
    axis, needs = node.attr, []
    start, stop = box[axis]
    for piece in node.args:
        length = piece.shape[axis]
        if start < length:
            span = max(start, 0), min(stop, length)
            needs.append((piece, (*box[:axis], span, *box[axis + 1 :])))
        if stop <= length:
            break
        start, stop = start - length, stop - length
    return Recipe(needs, lambda *parts: layout.concat(parts, axis))


def _update(node: Node, box: Box) -> Recipe:
    base, value = node.args
    spans, region = [], []
    for (start, stop), (at, step), count, extent in zip(box, node.attr, value.shape, node.shape):
        if count == extent:
            first, end = start, stop
        elif stop <= at or start > at + (count - 1) * step:
            return Recipe([(base, box)], lambda part: part)
        else:
            first, end = max(-((at - start) // step), 0), min(-((at - stop) // step), count)
            if end <= first:
                return Recipe([(base, box)], lambda part: part)
        spans.append((first, end))
        region.append((fixed(at + first * step - start), step))
    written = tuple(spans)
    if [*map(fixed, shape_of(written))] == [*map(fixed, shape_of(box))]:
        return Recipe([(value, written)], lambda part: part)
    return Recipe(
        [(base, box), (value, written)], lambda old, new: layout.update(old, new, tuple(region))
    )


def _scan(node: Node, box: Box, shape: Shape) -> Recipe:
    axis = node.attr.axis
    rows = (*box[:axis], (0, node.shape[axis]), *box[axis + 1 :])
    axes = list(layout.ALONG[: len(shape)])
    axes[axis] = axes[axis]._replace(offset=fixed(box[axis][0]))

    def build(source: Node) -> Node:
        return layout.reindex(_like(node, source.shape)(source), shape, tuple(axes))

    return Recipe([(node.args[0], rows)], build)


def batch_rank(call: Node) -> int:
    """How many leading axes a CALL's routine does not act on."""
    name, options = call.attr
    return len(call.args[0].shape) - int(dict(options).get("rank", _ROUTINE_RANKS.get(name, 2)))


def _call(node: Node, box: Box, shape: Shape) -> Recipe:
    """A product takes whole rows and columns. Any other routine takes its own axes whole."""
    rank = batch_rank(node)
    needs = [(arg, box[:rank] + whole(arg.shape[rank:])) for arg in node.args]
    if node.attr.name in PRODUCTS:
        a, b = node.args
        terms = (0, a.shape[-1])
        needs = [(a, (*box[: rank + 1], terms)), (b, (*box[:rank], terms, *box[rank + 1 :]))]
        return Recipe(needs, _like(node, shape))
    own = (Axis(((axis, 1),), fixed(box[axis][0])) for axis in range(rank, len(shape)))
    axes, call = (*layout.ALONG[:rank], *own), _like(node, shape[:rank] + node.shape[rank:])
    return Recipe(needs, lambda *args: layout.reindex(call(*args), shape, axes))


def _gather(node: Node, box: Box, shape: Shape) -> Recipe:
    """An axis is read whole, unless its index is just a position."""
    source, *indices = node.args
    spans, known = [], list[Node | None]()
    for each, extent in zip(indices, source.shape):
        axis = as_position(each)
        found = local_axis(axis, extent, box, shape) if axis else None
        spans.append(found[0] if found else (0, extent))
        positions = index(fixed(spans[-1][1] - spans[-1][0]), INT64)
        known.append(layout.reindex(positions, shape, (found[1],)) if found else None)

    def build(table: Node, *computed: Node) -> Node:
        rest = iter(computed)
        return _like(node, shape)(table, *(each or next(rest) for each in known))

    needs = [(each, box) for each, own in zip(indices, known) if own is None]
    return Recipe([(source, tuple(spans)), *needs], build)


def as_position(indices: Node) -> Axis | None:
    """The indices as a linear function of their own position, if they are one."""
    if indices.kind == kinds.INDEX:
        return layout.ALONG[0]
    is_view = indices.kind == kinds.REINDEX and indices.args[0].kind == kinds.INDEX
    return indices.attr[0] if is_view and not indices.attr[0].mode else None
