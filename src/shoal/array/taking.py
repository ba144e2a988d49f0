"""`take`, `take_along_axis` and `put_along_axis`: indexing along one axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import indexing, keys, operands, outputs
from shoal.array.arguments import one_axis
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.array.keys import Index, Located
from shoal.array.outputs import Output
from shoal.graph import indexed, layout
from shoal.graph.dtypes import INT64, UINT64
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node, Shape


def take(
    x: ArrayLike,
    indices: ArrayLike,
    /,
    axis: int | None = None,
    out: Output = None,
    mode: str = "raise",
) -> Array:
    """The elements at `indices` along an axis, or with `axis=None` of the flattened array.

    An index that is out of range raises `IndexError`, unless `mode` is "wrap" or "clip".

    >>> import shoal as sh
    >>> sh.take(sh.asarray([10, 20, 30]), [2, 0, -1])
    Array([30, 10, 30], dtype=int64)
    """
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"take: mode {mode!r} is not supported; use raise, wrap or clip")
    with operands.shared_target("take", (x, indices, out)):
        x, axis = _source("take", x, indices, axis)
    try:
        index = keys.as_index("take", x, indices)
    except IndexError:
        raise TypeError("take: the indices must be integers; convert them with astype") from None
    if index.dtype.kind == "b":  # as in NumPy, 0 and 1 rather than a mask
        index = cast(index, INT64) if isinstance(index, Node) else index.astype(INT64)
    if mode != "raise" and x.shape[axis]:
        node = index if isinstance(index, Node) else operands.to_node("take", index, x._target)
        index = _brought_inside(node, x.shape[axis], mode)
    found = indexing.positions(Located(x, {axis: index}, axis, True), "take")
    taken = wrap(indexed.gather(node_of(x), *found), x._target, is_scalar=True)
    return outputs.deliver("take", taken, out)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Array:
    """From each line along the axis, the elements at that line of `indices`.

    >>> import shoal as sh
    >>> sh.take_along_axis(sh.asarray([[1, 9], [7, 2]]), sh.asarray([[1], [0]]), axis=1).tolist()
    [[9], [7]]
    """
    x, axis = _source("take_along_axis", x, indices, axis)
    found = _along_axis("take_along_axis", x, indices, axis)
    return wrap(indexed.gather(node_of(x), *found), x._target)


def put_along_axis(x: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Assigns `values` to the elements that `take_along_axis` would read.

    >>> import shoal as sh
    >>> x = sh.asarray([[1, 9], [7, 2]])
    >>> sh.put_along_axis(x, sh.argmax(x, axis=1, keepdims=True), 0, axis=1)
    >>> x.tolist()
    [[1, 0], [0, 2]]
    """
    name = "put_along_axis"
    if not isinstance(x, Array):
        raise TypeError(f"{name}: cannot write to a {type(x).__name__}; convert it with sh.asarray")
    target = operands.shared_target(name, (x, values))
    source, axis = _source(name, x, indices, axis)
    found, shape = _along_axis(name, source, indices, axis)
    spread = operands.broadcast_into(name, operands.to_node(name, values, target, x.dtype), shape)
    with target.write_lock:
        before = layout.reshape(node_of(x), source.shape)  # `source` may be an older copy
        assign(x, layout.reshape(indexed.scatter(before, found, spread), x.shape))


def _source(name: str, x: Any, indices: Any, axis: int | None) -> tuple[Array, int]:
    target = operands.shared_target(name, (x, indices))
    node = operands.to_node(name, x, target)
    if axis is None:
        node, axis = layout.reshape(node, (node.size,)), 0
    return wrap(node, target), one_axis(name, axis, len(node.shape))


def _brought_inside(index: Node, extent: int, mode: str) -> Node:
    index = index if index.dtype is UINT64 else cast(index, INT64)
    if mode == "wrap":
        return apply("remainder", [index, extent])
    return apply("minimum", [apply("maximum", [index, 0]), extent - 1])


def _along_axis(name: str, x: Array, indices: Any, axis: int) -> tuple[list[Node], Shape]:
    index: Index = keys.as_index(name, x, indices)
    if index.dtype == np.bool_:
        raise IndexError(f"{name}: the indices must be integers, not bool")
    if len(index.shape) != x.ndim:
        raise ValueError(
            f"{name}: indices of shape {index.shape} and an array of shape {x.shape} "
            "must have the same number of axes"
        )
    try:
        shape = layout.broadcast_shapes(
            name, index.shape, (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        )
    except ValueError:
        raise IndexError(
            f"{name}: indices of shape {index.shape} and an array of shape {x.shape} "
            f"cannot be broadcast together, apart from axis {axis}"
        ) from None
    if 0 in shape:
        return [], shape
    found = [
        layout.full((), 0, INT64) if extent == 1 else indexed.along(shape, number)
        for number, extent in enumerate(x.shape)
    ]
    found[axis] = keys.positions(name, index, x.shape[axis], x._target)
    return found, shape
