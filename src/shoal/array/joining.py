"""Functions that build a larger array from whole arrays, or from repeats of one."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import ShapeLike, checked_shape, integer, is_sequence, one_axis
from shoal.array.handle import Array, node_of, wrap
from shoal.errors import UnsupportedError
from shoal.graph import layout
from shoal.graph.elementwise import cast
from shoal.graph.node import Node, Shape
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


def repeat(x: ArrayLike, /, repeats: int, axis: int | None = None) -> Array:
    """Repeats each element along an axis. With `axis=None`, `x` is flattened first.

    >>> import shoal as sh
    >>> sh.repeat(sh.arange(2), 3)
    Array([0, 0, 0, 1, 1, 1], dtype=int64)
    """
    x = operands.as_array("repeat", x)
    if is_sequence(repeats):
        raise UnsupportedError("repeat: a count for each element is not supported yet; give one")
    count, node = integer("repeat", "repeats", repeats), node_of(x)
    if count < 0:
        raise ValueError(f"repeat: the count {count} is negative")
    if axis is None:
        node, axis = layout.reshape(node, (node.size,)), 0
    axis = one_axis("repeat", axis, len(node.shape))
    counts = tuple([count if a == axis else 1 for a in range(len(node.shape))])
    return wrap(_repeated(node, counts, is_whole=False), x._target)


def _repeated(source: Node, counts: Shape, is_whole: bool) -> Node:
    """Broadcasts along a new axis beside each repeated one, and merges the two."""
    spread: list[int] = []
    axes = []
    for extent, count in zip(source.shape, counts):
        pair = [extent] if count == 1 else [count, extent] if is_whole else [extent, count]
        axes.append(layout.ALONG[len(spread) + (len(pair) - 1 if is_whole else 0)])
        spread += pair
    shape = tuple([extent * count for extent, count in zip(source.shape, counts)])
    return layout.reshape(layout.reindex(source, tuple(spread), tuple(axes)), shape)
