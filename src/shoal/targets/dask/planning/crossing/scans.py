"""Scans: each chunk's total, a scan of the totals, and a second pass that starts from them."""

import copy
import functools

from shoal.graph import indexed, layout
from shoal.graph.elementwise import apply
from shoal.graph.node import RESHAPE, Axis, Node, Scan
from shoal.graph.ops import REDUCERS
from shoal.graph.reductions import scan
from shoal.targets.dask.planning.chunking import regular
from shoal.targets.dask.planning.crossing import grids
from shoal.targets.dask.planning.crossing.reductions import reduced
from shoal.targets.dask.planning.seam import Passes, in_order


def distribute(node: Node, passes: Passes) -> Node:
    (op, axis), (source,) = node.attr, node.args
    chunks = passes.chunks_for([source])
    chunks = grids.with_small_summaries(chunks, [axis], node.dtype.itemsize, passes)
    if len(chunks[axis]) == 1:
        return copy.copy(node)  # which is local as it stands
    is_stored = passes.fits(node.nbytes)
    if not is_stored:
        chunks = grids.with_axis(chunks, axis, regular(node.shape[axis], max(chunks[axis])))
    blocks, summaries = in_order(chunks), in_order(grids.summarised(chunks, [axis]))
    (totals,) = passes.blockwise(
        [(source, blocks)], functools.partial(_total, node.attr), summaries, "each chunk's total"
    )
    running = passes.store(
        scan(op, totals, axis),
        "what a scan carries into each chunk",
        passes.chunks_for([totals], whole_axes=[axis]),
    )
    carries = _moved(running, axis, Axis(((axis, 1),), -1, "edge"), totals.shape[axis])
    numbers = indexed.along(totals.shape, axis)
    if not is_stored:
        return _in_rows(node, carries, numbers, chunks[axis][0])
    operands = [(source, blocks), (carries, summaries), (numbers, summaries)]
    finish = functools.partial(_continued, node.attr)
    return passes.blockwise(operands, finish, blocks, "a scan across chunks")[0]


def _total(how: Scan, block: Node) -> list[Node]:
    if block.dtype.kind not in "fc":
        return reduced(how.op, [how.axis], block)
    # Rounded just as the second pass will round it, so a sum of positive terms never steps back.
    last = Axis((), block.shape[how.axis] - 1)
    return [_moved(scan(how.op, block, how.axis), how.axis, last, 1)]


def _continued(how: Scan, block: Node, carry: Node, number: Node) -> list[Node]:
    """The first chunk takes no carry: no neutral value would keep every complex product."""
    own = scan(how.op, block, how.axis)
    return [
        apply("where", [apply("equal", [number, 0]), own, apply(REDUCERS[how.op], [carry, own])])
    ]


def _in_rows(node: Node, carries: Node, numbers: Node, extent: int) -> Node:
    """The second pass as ordinary nodes, which its readers compute: each chunk becomes a row."""
    (op, axis), count = node.attr, carries.shape[node.attr.axis]
    before, after = node.shape[:axis], node.shape[axis + 1 :]
    mode = "edge" if count * extent > node.shape[axis] else None
    split = Axis(((axis, extent), (axis + 1, 1)), 0, mode)
    axes = (*layout.ALONG[:axis], split, *layout.ALONG[axis + 2 : len(node.shape) + 1])
    rows = layout.reindex(node.args[0], (*before, count, extent, *after), axes)
    beside = [layout.reshape(each, (*before, count, 1, *after)) for each in (carries, numbers)]
    (scanned,) = _continued(Scan(op, axis + 1), rows, *beside)
    flat = Node(RESHAPE, None, (scanned,), (*before, count * extent, *after), node.dtype)
    return _moved(flat, axis, layout.ALONG[axis], node.shape[axis])


def _moved(source: Node, axis: int, index: Axis, length: int) -> Node:
    """A reindex along one axis."""
    shape = (*source.shape[:axis], length, *source.shape[axis + 1 :])
    axes = (*layout.ALONG[:axis], index, *layout.ALONG[axis + 1 : len(shape)])
    return layout.reindex(source, shape, axes)
