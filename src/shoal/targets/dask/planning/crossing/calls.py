"""Sorts, FFTs and factorisations. A task holds a routine's own axes whole, and some of a batch."""

import copy
import math

from shoal.graph.node import CALL, Node
from shoal.targets import boxes
from shoal.targets.dask.planning.crossing import grids
from shoal.targets.dask.planning.local import batch_rank
from shoal.targets.dask.planning.seam import Blocks, Passes, in_order


def distribute(node: Node, passes: Passes) -> Node:
    name, first, rank = node.attr.name, node.args[0], batch_rank(node)
    each = sum(math.prod(n.shape[rank:]) * n.dtype.itemsize for n in (*node.args, node))
    if each > grids.room(passes):
        what = f"an operand of shape {first.shape[rank:]} and its result"
        raise grids.too_large(name, what, each, passes)
    if not passes.fits(node.nbytes) and math.prod(node.shape[:rank]) > 1:
        return copy.copy(node)  # its readers compute it
    batch = passes.chunks_for([first], whole_axes=range(rank, len(first.shape)))[:rank]
    while each * math.prod(grids.largest(batch)) > grids.room(passes):
        axis = next(axis for axis, extents in enumerate(batch) if max(extents) > 1)
        batch = grids.with_axis(batch, axis, grids.halved(batch[axis]))

    def blocks(array: Node) -> Blocks:
        return in_order(batch + boxes.one_chunk(array.shape[rank:]))

    def call(*args: Node) -> list[Node]:
        return [Node(CALL, node.attr, args, args[0].shape[:rank] + node.shape[rank:], node.dtype)]

    operands = [(arg, blocks(arg)) for arg in node.args]
    return passes.blockwise(operands, call, blocks(node), f"the result of {name}")[0]
