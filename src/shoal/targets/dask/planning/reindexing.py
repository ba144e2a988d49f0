"""The part of its source that a box of a reindex or a reshape reads, and how it reads that part."""

import math

from shoal.graph.node import Axis, Shape
from shoal.targets.boxes import Box, Span
from shoal.targets.dask.planning.positions import fixed


def local_axis(axis: Axis, extent: int, box: Box, shape: Shape) -> tuple[Span, Axis] | None:
    """A span of the source's axis, and the index into that span. None if all of it is fill.

    `shape` is the box's. A span that leaves the axis wraps round.
    """
    terms, offset, mode = axis
    first, below, above = offset, 0, 0
    for along, step in terms:
        first += step * box[along][0]
        below += max(0, -step * (shape[along] - 1))
        above += max(0, step * (shape[along] - 1))
    low, high = first - below, first + above
    if mode in (None, "wrap") or (low >= 0 and high < extent):
        return (low, high + 1), Axis(terms, below)
    if mode in ("edge", "constant"):
        if high < 0 or low >= extent:
            nearest = 0 if high < 0 else extent - 1
            return ((nearest, nearest + 1), Axis(())) if mode == "edge" else None
        start, stop = max(low, 0), min(high + 1, extent)
    elif extent == 1:
        return (0, 1), Axis(())
    else:
        # Mirrors repeat, so take the copy that `low` lies in, and turn it the right way round.
        gap = int(mode == "symmetric")
        half = extent - 1 + gap
        copy = fixed(low // half)
        if copy % 2:
            turn = (copy + 1) * half - gap
            first, low, high, below = turn - first, turn - high, turn - low, above
            terms = tuple((along, -step) for along, step in terms)
        else:
            first, low, high = first - copy * half, low - copy * half, high - copy * half
        if low >= 0 and high < extent:
            return (low, high + 1), Axis(terms, below)
        start = max(0, min(low, 2 * half - gap - high))
        stop = min(extent, max(high, -low - gap) + 1)
    if fixed(high - low) + 1 >= extent:
        start, stop = 0, extent  # as the whole graph has it, which its kernels fuse best
    return (start, stop), Axis(terms, fixed(first - start), mode)


def covering_boxes(low: int, high: int, shape: Shape) -> list[Box]:
    """Boxes that are consecutive in C order, and hold these flat positions and not many more."""
    if not shape:
        return [()]
    row = math.prod(shape[1:])
    first = low // row
    rows = fixed(high // row - first) + 1
    low, high = low - first * row, high - first * row
    if rows == 1:
        parts = [(first, low, high)]
    elif high - low < row // 2:
        parts = [(first, low, row - 1), (first + 1, 0, high - row)]
    else:
        return [((first, first + rows), *((0, extent) for extent in shape[1:]))]
    return [
        ((at, at + 1), *rest)
        for at, least, most in parts
        for rest in covering_boxes(least, most, shape[1:])
    ]
