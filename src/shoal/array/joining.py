"""Functions that build a larger array from whole arrays, or from repeats of one."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from shoal.array import compaction, operands
from shoal.array.arguments import ShapeLike, checked_shape, integer, is_sequence, one_axis
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import indexed, layout
from shoal.graph.dtypes import INT64
from shoal.graph.elementwise import cast
from shoal.graph.node import Node, Shape
from shoal.graph.reductions import reduce, scan
from shoal.runtime.reading import read
from shoal.targets.interface import Target


def concat(arrays: Sequence[ArrayLike], /, axis: int | None = 0) -> Array:
    """Joins arrays along an axis that they have. With `axis=None` they are flattened first.

    >>> import shoal as sh
    >>> sh.concat([sh.arange(2), sh.arange(3)])
    Array([0, 1, 0, 1, 2], dtype=int64)
    """
    nodes, target = _pieces("concat", arrays)
    if axis is None:
        nodes, axis = [layout.reshape(node, (node.size,)) for node in nodes], 0
    first = nodes[0].shape
    if not first:
        raise ValueError("concat: 0-d arrays have no axis to be joined along; use sh.stack")
    axis = one_axis("concat", axis, len(first))
    for shape in [node.shape for node in nodes]:
        if len(shape) != len(first) or shape != (*first[:axis], shape[axis], *first[axis + 1 :]):
            raise ValueError(f"concat: shapes {first} and {shape} may differ only on axis {axis}")
    dtype = operands.promoted(nodes)
    return wrap(layout.concat([cast(node, dtype) for node in nodes], axis), target)


def stack(arrays: Sequence[ArrayLike], /, axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis.

    >>> import shoal as sh
    >>> sh.stack([sh.arange(2), sh.arange(2) + 5], axis=1).tolist()
    [[0, 5], [1, 6]]
    """
    nodes, target = _pieces("stack", arrays)
    axis = one_axis("stack", axis, len(nodes[0].shape) + 1)
    return wrap(operands.stacked("stack", nodes, axis), target)


def _pieces(name: str, arrays: Any) -> tuple[list[Node], Target]:
    if not is_sequence(arrays):
        raise TypeError(f"{name}: expected a list or tuple of arrays, not {type(arrays).__name__}")
    if not len(arrays):
        raise ValueError(f"{name}: needs at least one array")
    return operands.as_nodes(name, list(arrays))


def tile(x: ArrayLike, repetitions: ShapeLike, /) -> Array:
    """Repeats the whole of `x`, so many times along each of the last axes.

    >>> import shoal as sh
    >>> sh.tile(sh.arange(2), 3)
    Array([0, 1, 0, 1, 0, 1], dtype=int64)
    """
    x, counts = operands.as_array("tile", x), checked_shape("tile", repetitions)
    counts = (1,) * (x.ndim - len(counts)) + counts
    node = layout.reshape(node_of(x), (1,) * (len(counts) - x.ndim) + x.shape)
    return wrap(_repeated(node, counts, is_whole=True), x._target)


def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Repeats each element along an axis. With `axis=None`, `x` is flattened first.

    `repeats` is one count, or a count for each element.

    >>> import shoal as sh
    >>> sh.repeat(sh.arange(2), 3)
    Array([0, 0, 0, 1, 1, 1], dtype=int64)
    """
    target = operands.shared_target("repeat", (x, repeats))
    node = operands.to_node("repeat", x, target)
    if axis is None:
        node, axis = layout.reshape(node, (node.size,)), 0
    axis = one_axis("repeat", axis, len(node.shape))
    if is_sequence(repeats):
        each = operands.to_node("repeat", repeats, target)
        return wrap(_repeated_unevenly(node, each, axis, target), target)
    count = integer("repeat", "repeats", repeats)
    if count < 0:
        raise ValueError(f"repeat: the count {count} is negative")
    counts = tuple([count if a == axis else 1 for a in range(len(node.shape))])
    return wrap(_repeated(node, counts, is_whole=False), target)


def _repeated_unevenly(source: Node, counts: Node, axis: int, target: Target) -> Node:
    """Marks where each run ends. The marks up to a position count the elements before its own."""
    extent = source.shape[axis]
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeError(f"repeat: the counts must be integers, not {counts.dtype}")
    if counts.shape not in ((1,), (extent,)):
        raise ValueError(
            f"repeat: counts of shape {counts.shape} for axis {axis} of shape {source.shape}; "
            "give one count, or one for each element"
        )
    if not extent:
        return source
    compaction.require_values("repeat", counts, "give one count as a Python integer")
    counts = layout.broadcast(cast(counts, INT64), (extent,))
    extremes = layout.concat([reduce(op, counts, (0,)) for op in ("min", "max", "sum")], 0)
    least, most, total = read(extremes, target).tolist()
    if least < 0:
        raise ValueError(f"repeat: the count {least} is negative")
    checked_shape("repeat", (most, extent))  # so the total has not overflowed
    shape = (*source.shape[:axis], total, *source.shape[axis + 1 :])
    blank, ones = layout.full((total + 1,), 0, INT64), layout.full((extent,), 1, INT64)
    marks = indexed.scatter(blank, [scan("sum", counts, 0)], ones, "add")
    indices = [indexed.along(shape, number) for number in range(len(shape))]
    indices[axis] = layout.reindex(scan("sum", marks, 0), shape, (layout.ALONG[axis],))
    return indexed.gather(source, indices, shape)


def _repeated(source: Node, counts: Shape, is_whole: bool) -> Node:
    """Broadcasts along a new axis beside each repeated one, and merges the two."""
    spread: list[int] = []
    axes = []
    for extent, count in zip(source.shape, counts):
        if extent == 1:  # it needs no axis of its own, and there may be none to spare
            axes.append(layout.FIRST)
            spread += [count] if count != 1 else []
            continue
        pair = [extent] if count == 1 else [count, extent] if is_whole else [extent, count]
        axes.append(layout.ALONG[len(spread) + (len(pair) - 1 if is_whole else 0)])
        spread += pair
    shape = tuple([extent * count for extent, count in zip(source.shape, counts)])
    layout.check_size("tile" if is_whole else "repeat", shape)
    return layout.reshape(layout.reindex(source, tuple(spread), tuple(axes)), shape)
