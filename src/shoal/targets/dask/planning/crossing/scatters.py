"""Scatters, where either the array or the values are small enough for every task to hold."""

import functools

from shoal.graph import indexed, layout
from shoal.graph.dtypes import INT64
from shoal.graph.elementwise import apply
from shoal.graph.node import Node, index
from shoal.targets import boxes
from shoal.targets.boxes import Chunks
from shoal.targets.dask.planning.crossing import grids
from shoal.targets.dask.planning.crossing.reductions import combined
from shoal.targets.dask.planning.seam import Blocks, Passes, in_order

# The reduction that joins two chunks' tallies, for each operation whose order is free.
_REDUCTIONS = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}


def distribute(node: Node, passes: Passes) -> Node:
    base, *placed = node.args  # the values, and an index for each axis
    chunks = passes.chunks_for(placed)
    tasks = len(list(boxes.places(chunks)))
    nbytes = sum(each.nbytes for each in placed)
    can_be_routed = nbytes <= grids.room(passes)
    can_be_tallied = (
        node.attr in _REDUCTIONS
        and (node.dtype.kind != "c" or node.attr == "add")
        and 2 * base.nbytes <= grids.room(passes)
        and passes.fits(tasks * base.nbytes)
    )
    if can_be_tallied and (not can_be_routed or 1 < tasks <= nbytes // base.nbytes):
        return _tallied(node, chunks, passes)
    if can_be_routed:
        return _routed(node, passes)
    name = f"{node.attr}.at" if node.attr else "assignment at indices, or selection by a mask"
    raise grids.too_large(name, f"{placed[0].size:,} values and their indices", nbytes, passes)


def _tallied(node: Node, chunks: Chunks, passes: Passes) -> Node:
    """Each chunk of the values is accumulated in an array of its own, and those are reduced."""
    base, *placed = node.args
    op, rank = _REDUCTIONS[node.attr], len(chunks)
    is_selection = op in ("min", "max")  # which may meet the base any number of times

    def tally(values: Node, *rest: Node) -> list[Node]:
        start = rest[-1] if is_selection else layout.full(base.shape, op == "prod", base.dtype)
        filled = indexed.scatter(start, rest[: len(base.shape)], values, node.attr)
        return [layout.reshape(filled, (1,) * rank + base.shape)]

    operands = [(each, in_order(chunks)) for each in placed]
    operands += [(base, in_order(boxes.one_chunk(base.shape)))] * is_selection
    results = in_order(grids.summarised(chunks, range(rank)) + boxes.one_chunk(base.shape))
    tallies = passes.blockwise(operands, tally, results, "each chunk's share of a scatter")
    total = layout.reshape(combined(op, tallies, results.chunks, range(rank), passes), base.shape)
    if is_selection:
        return total
    result = apply(node.attr, [base, total])
    if op == "sum" and base.dtype.kind == "f":  # a -0.0 that no value reached stays as it is
        return apply("where", [apply("equal", [total, 0]), base, result])
    return result


def _routed(node: Node, passes: Passes) -> Node:
    """Each chunk of the array sees all the values, in order, and keeps those that fall in it."""
    base, *placed = node.args
    blocks = in_order(passes.chunks_for([base]))
    cut = [axis for axis in blocks.axes if axis is not None]

    def write(block: Node, values: Node, *rest: Node) -> list[Node]:
        at, positions = list(rest[: len(block.shape)]), rest[len(block.shape) :]
        if not cut:
            return [indexed.scatter(block, at, values, node.attr)]
        tests = []
        for axis, own in zip(cut, positions):
            at[axis] = apply("subtract", [at[axis], layout.reindex(own, (), (layout.FIRST,))])
            tests += [apply("greater", [at[axis], -1]), apply("less", [at[axis], own.size])]
        is_inside = functools.reduce(_both, tests)
        # The others go to a spare element, past the end of the flattened chunk.
        offset = at[0]
        for extent, each in zip(block.shape[1:], at[1:]):
            offset = apply("add", [apply("multiply", [offset, extent]), each])
        slots = apply("where", [is_inside, offset, block.size])
        flat = layout.reshape(block, (block.size,))
        padded = layout.concat([flat, layout.full((1,), 0, block.dtype)], 0)
        written = indexed.scatter(padded, [slots], values, node.attr)
        return [layout.reshape(layout.reindex(written, flat.shape, layout.ALONG[:1]), block.shape)]

    operands = [(base, blocks)]
    operands += [(each, in_order(boxes.one_chunk(each.shape))) for each in placed]
    operands += [(index(base.shape[n], INT64), Blocks((blocks.chunks[n],), (n,))) for n in cut]
    return passes.blockwise(operands, write, blocks, "a scatter")[0]


def _both(first: Node, second: Node) -> Node:
    return apply("logical_and", [first, second])
