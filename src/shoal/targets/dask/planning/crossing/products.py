"""Matrix products, in blocks: a grid of tasks over the batch, the terms, the rows and the columns.

The larger operand's chunks are kept where they fit, so that it stays where it is. The terms are
split only where the result is small beside the operands, as in `x.T @ x` of a tall `x`.
"""

import copy
import math
from collections.abc import Sequence

from shoal.graph import layout
from shoal.graph.node import CALL, Node, Shape
from shoal.targets.boxes import Chunks
from shoal.targets.dask.planning.chunking import default_chunks
from shoal.targets.dask.planning.crossing import grids
from shoal.targets.dask.planning.crossing.reductions import combined
from shoal.targets.dask.planning.seam import Blocks, Passes

_DEEP = 4  # terms for each row or column, from which partial products are cheap to add


def distribute(node: Node, passes: Passes) -> Node:
    a, b = node.args
    terms = len(a.shape) - 2  # the grid's axis; those of the batch come first
    batch, columns = list(range(terms)), [terms + 2] * (node.attr.name == "matmul")
    labels = [[*batch, terms + 1, terms], [*batch, terms, *columns], [*batch, terms + 1, *columns]]
    grid = _within_room(node, _first_choice(node, labels, passes), labels, passes)
    is_split = len(grid[terms]) > 1
    is_one_small = (
        min(math.prod(arg.shape[terms:]) for arg in node.args) * node.dtype.itemsize
        <= grids.room(passes) // 2
    )
    if is_one_small and not is_split and not passes.fits(node.nbytes):
        return copy.copy(node)  # its readers compute it

    def multiply(left: Node, right: Node) -> list[Node]:
        shape = (*left.shape[:-1], *right.shape[terms + 1 :])
        product = Node(CALL, node.attr, (left, right), shape, node.dtype)
        return [
            layout.reshape(product, (*shape[:terms], 1, *shape[terms:])) if is_split else product
        ]

    operands = [(a, _blocks(grid, labels[0])), (b, _blocks(grid, labels[1]))]
    if not is_split:
        return passes.blockwise(operands, multiply, _blocks(grid, labels[2]), "a matrix product")[0]
    results = _blocks(grids.summarised(grid, [terms]), range(len(grid)))
    partials = passes.blockwise(operands, multiply, results, "partial matrix products")
    return layout.reshape(combined("sum", partials, results.chunks, [terms], passes), node.shape)


def _first_choice(node: Node, labels: list[list[int]], passes: Passes) -> Chunks:
    terms = len(node.args[0].shape) - 2
    lengths = {axis: n for arg, own in zip(node.args, labels) for axis, n in zip(own, arg.shape)}
    grid: list[Shape] = [(lengths[axis],) for axis in range(len(lengths))]
    is_deep = lengths[terms] >= _DEEP * max(node.shape[terms:])
    larger = int(node.args[1].size > node.args[0].size)
    operand, own = node.args[larger], labels[larger]
    # Of a deep product, only the batch and the terms are cut; of any other, all but the terms.
    whole = [n for n, axis in enumerate(own) if (axis > terms if is_deep else axis == terms)]
    for axis, extents in zip(own, passes.chunks_for([operand], whole_axes=whole)):
        grid[axis] = extents
    if not is_deep and all(len(extents) == 1 for extents in grid):  # the result may be the largest
        chunks = default_chunks(node.shape, node.dtype.itemsize, passes.settings)
        for axis, extents in zip(labels[2], chunks):
            grid[axis] = extents
    return tuple(grid)


def _within_room(node: Node, grid: Chunks, labels: list[list[int]], passes: Passes) -> Chunks:
    terms = len(node.args[0].shape) - 2
    while True:
        extents = grids.largest(grid)
        size = sum(math.prod(extents[axis] for axis in own) for own in labels)
        axes = [axis for axis, extent in enumerate(extents) if extent > 1]
        if size * node.dtype.itemsize <= grids.room(passes) or not axes:
            return grid
        axis = axes[0]
        if axis >= terms:
            side = max(range(terms + 1, len(grid)), key=extents.__getitem__)
            has_room = passes.fits(_DEEP * len(grid[terms]) * node.nbytes)
            is_deep = has_room and extents[terms] >= _DEEP * extents[side]
            axis = terms if is_deep or extents[side] == 1 else side
        grid = grids.with_axis(grid, axis, grids.halved(grid[axis]))


def _blocks(grid: Chunks, axes: Sequence[int]) -> Blocks:
    chunks = tuple(grid[axis] for axis in axes)
    return Blocks(chunks, tuple(axis if len(grid[axis]) > 1 else None for axis in axes))
