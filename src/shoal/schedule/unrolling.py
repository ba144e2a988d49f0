"""Which axes are written out element by element, so that the lanes can run along a long one."""

import itertools
import math

from shoal.graph.node import SCAN, Node, Shape
from shoal.schedule.index import Index, of
from shoal.schedule.traits import Traits

SHORT_AXIS = 4  # colour channels, xyz, quaternions
_SHORT_REDUCTION = 8
# Rows too short to fill two vectors, when there are so many that it matters.
_SHORT_ROW = 15
_MANY_ROWS = 16384
# Along a seam each element has an expression of its own anyway, so unrolling adds little code.
_MAX_SEAM = 16
_MAX_REDUCED_SEAM = 64
_MAX_COPIES = 32
# A tiny array gains nothing, and would be compiled again for each length.
_MIN_ELEMENTS = 16


def unrolled_axes(shape: Shape, traits: Traits) -> set[int]:
    """For a stage that computes an array of this shape."""
    chosen: list[int] = []
    if traits.dense < 2 or shape[-1] == 1:
        is_many_rows = traits.has_reduction and math.prod(shape) >= _MANY_ROWS * shape[-1]
        short = _SHORT_ROW if is_many_rows else SHORT_AXIS
        chosen += itertools.takewhile(lambda axis: shape[axis] <= short, range(len(shape))[:0:-1])
    chosen += [axis for axis in sorted(traits.seams) if shape[axis] <= _MAX_SEAM]
    axes, copies = {axis for axis, extent in enumerate(shape) if extent == 1}, 1
    for axis in chosen:
        wider = copies * shape[axis]
        is_large = math.prod(shape) >= wider * _MIN_ELEMENTS or traits.has_reduction
        if axis not in axes and wider <= _MAX_COPIES and is_large:
            axes.add(axis)
            copies = wider
    return axes


def loop_nest(node: Node, traits: Traits) -> tuple[Shape, list[tuple[Index, ...]]]:
    """The loops of a stage that computes the node, and the elements that one iteration does."""
    unrolled = unrolled_axes(node.shape, traits) if node.shape else set()
    looped = [axis for axis in range(len(node.shape)) if axis not in unrolled]
    if node.kind == SCAN:
        looped = [*(axis for axis in looped if axis != node.attr.axis), node.attr.axis]
    return _nest(node.shape, looped)


def loops_in_order(shape: Shape) -> tuple[Shape, list[tuple[Index, ...]]]:
    """Like `loop_nest`, but one element at a time, in C order."""
    return _nest(shape, [axis for axis, extent in enumerate(shape) if extent > 1])


def _nest(shape: Shape, looped: list[int]) -> tuple[Shape, list[tuple[Index, ...]]]:
    choices = [
        [of(looped.index(axis))] if axis in looped else [Index((), n) for n in range(extent)]
        for axis, extent in enumerate(shape)
    ]
    return tuple(shape[axis] for axis in looped), list(itertools.product(*choices))


def is_unrolled_reduction(node: Node, source: Traits) -> bool:
    blocks, reduced, shape = node.attr.blocks, node.attr.axes, node.args[0].shape
    if any(blocks[axis] != shape[axis] for axis in reduced):
        return False
    limit = _SHORT_ROW if node.size >= _MANY_ROWS else _SHORT_REDUCTION
    limit = _MAX_REDUCED_SEAM if source.seams.issuperset(reduced) else limit
    return not reduced or (math.prod(blocks) <= limit and node.size >= _MIN_ELEMENTS)
