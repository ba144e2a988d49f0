"""Reductions: a partial result from each chunk, and a tree that combines them.

    sum(x)   ->   sum(stored(sums of 32 of stored(sum of each chunk of x)))

The tree depends on the chunks alone, so the same chunks give the same bits.
"""

import copy
import functools
import math
from collections.abc import Sequence

from shoal.graph.node import REDUCE, Node, Reduction
from shoal.targets.boxes import Chunks
from shoal.targets.dask.planning.crossing import grids
from shoal.targets.dask.planning.seam import Passes, in_order

_FAN_IN = 32  # two levels then serve a thousand chunks, and add 3% to the tasks
_MAX_FUSED = 8  # so few partial results are combined by each reader, which saves a round of tasks


def distribute(node: Node, passes: Passes) -> Node:
    op, axes = node.attr.op, node.attr.axes
    itemsize = sum(arg.dtype.itemsize for arg in node.args)
    chunks = grids.with_small_summaries(passes.chunks_for(node.args), axes, itemsize, passes)
    if _count(chunks, axes) == 1:
        return copy.copy(node)  # which is local as it stands
    partials = _partials(op, node.args, chunks, axes, passes)
    return combined(op, partials, grids.summarised(chunks, axes), axes, passes)


def combined(
    op: str, partials: Sequence[Node], chunks: Chunks, axes: Sequence[int], passes: Passes
) -> Node:
    """The reduction of stored partial results, whose chunks are one element thick on the axes."""
    nbytes = math.prod(grids.largest(chunks)) * sum(each.dtype.itemsize for each in partials)
    fan_in = min(_FAN_IN, max(2, grids.room(passes) // nbytes))
    if _count(chunks, axes) > min(_MAX_FUSED, fan_in):
        while _count(chunks, axes) > 1:
            left = fan_in
            for axis in reversed(axes):
                count = min(left, len(chunks[axis]))
                chunks = grids.with_axis(chunks, axis, grids.joined(chunks[axis], count))
                left //= count
            partials = _partials(op, partials, chunks, axes, passes)
            chunks = grids.summarised(chunks, axes)
    return reduced(op, axes, *partials)[-1]


def reduced(op: str, axes: Sequence[int], values: Node, *positions: Node) -> list[Node]:
    """For argmin and argmax, the extreme and its position."""
    blocks = tuple(n if axis in axes else 1 for axis, n in enumerate(values.shape))
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(values.shape))
    is_sum_of_floats = op == "sum" and values.dtype.kind in "fc"  # which turns -0.0 into 0.0
    if shape == values.shape and not is_sum_of_floats:
        return [values, *positions]
    result = Node(REDUCE, Reduction(op.removeprefix("arg"), blocks), (values,), shape, values.dtype)
    found = [Node(REDUCE, Reduction(op, blocks), (values, at), shape, at.dtype) for at in positions]
    return [result, *found]


def _partials(
    op: str, args: Sequence[Node], chunks: Chunks, axes: Sequence[int], passes: Passes
) -> list[Node]:
    return passes.blockwise(
        [(arg, in_order(chunks)) for arg in args],
        functools.partial(reduced, op, axes),
        in_order(grids.summarised(chunks, axes)),
        "partial results of a reduction across chunks",
    )


def _count(chunks: Chunks, axes: Sequence[int]) -> int:
    return math.prod(len(chunks[axis]) for axis in axes)
