"""Functions that rearrange one array's axes. As in NumPy, they give views where they can."""

import math
from collections.abc import Sequence

from numpy.typing import ArrayLike

from shoal.array.arguments import (
    Axes,
    ShapeLike,
    check_rank,
    checked_shape,
    distinct_axes,
    integers,
    one_axis,
)
from shoal.array.handle import Array, node_of, view_of, wrap
from shoal.array.operands import as_array, check_broadcast, shared_target
from shoal.array.views import Reindex, Reshape
from shoal.graph import layout
from shoal.graph.layout import ALONG, FIRST
from shoal.graph.node import Axis, Shape, c_strides


def reshape(x: ArrayLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    """The same elements, in C order, in another shape. One extent may be -1.

    >>> import shoal as sh
    >>> sh.reshape(sh.arange(6), (2, -1)).tolist()
    [[0, 1, 2], [3, 4, 5]]
    """
    x = as_array("reshape", x)
    extents = _completed_shape(x.shape, integers("reshape", "each extent of a shape", shape))
    if not copy and (x._node or x._view.can_reshape(extents)):
        return _reshaped_view(x, extents)
    if copy is False:
        raise ValueError(
            f"reshape: this view of shape {x.shape} needs a copy to take shape {extents}; "
            "leave out copy=False"
        )
    return wrap(layout.reshape(node_of(x), extents), x._target)


def ravel(x: ArrayLike, /) -> Array:
    """The elements along one axis, in C order: a view if they are contiguous, and otherwise a copy.

    >>> import shoal as sh
    >>> sh.ravel([[1, 2], [3, 4]])
    Array([1, 2, 3, 4], dtype=int64)
    """
    x = as_array("ravel", x)
    if x._node or not x.size:
        return reshape(x, -1)
    spacings = zip(x.shape, x._view.strides(), c_strides(x.shape))
    is_dense = x.dtype is x._view.base.dtype and all(n == 1 or a == b for n, a, b in spacings)
    return reshape(x, -1, copy=not is_dense)


def _completed_shape(before: Shape, extents: Shape) -> Shape:
    size, known = math.prod(before), math.prod([n for n in extents if n != -1])
    if extents.count(-1) > 1:
        raise ValueError(f"reshape: shape {extents} has more than one -1; give all but one extent")
    completed = tuple([size // known if n == -1 and known else n for n in extents])
    if math.prod(completed) != size or min(completed, default=0) < 0:
        raise ValueError(
            f"reshape: an array of shape {before} has {size} elements, "
            f"so it cannot take shape {extents}"
        )
    return completed


def _reshaped_view(x: Array, shape: Shape) -> Array:
    check_rank("reshape", len(shape))
    if [n for n in shape if n != 1] != [n for n in x.shape if n != 1]:
        return view_of(x, Reshape(shape))
    long_axes = (ALONG[axis] for axis, extent in enumerate(shape) if extent != 1)
    return view_of(
        x, Reindex(shape, tuple([FIRST if n == 1 else next(long_axes) for n in x.shape]))
    )


def permute_dims(x: ArrayLike, /, axes: Axes = None) -> Array:
    """A view whose axis `n` is axis `axes[n]` of `x`. By default the axes are reversed.

    >>> import shoal as sh
    >>> sh.permute_dims(sh.zeros((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    x = as_array("permute_dims", x)
    order = distinct_axes("permute_dims", axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(
            f"permute_dims: {len(order)} axes for an array of shape {x.shape}; list each axis once"
        )
    return _transposed(x, order[::-1] if axes is None else order)


def _transposed(x: Array, order: Sequence[int]) -> Array:
    shape = x.shape
    axes = tuple([ALONG[order.index(axis)] for axis in range(len(order))])
    return view_of(x, Reindex(tuple([shape[axis] for axis in order]), axes))


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped.

    >>> import shoal as sh
    >>> sh.matrix_transpose(sh.zeros((5, 2, 3))).shape
    (5, 3, 2)
    """
    x = as_array("matrix_transpose", x)
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: an array of shape {x.shape} has fewer than two axes")
    return swapaxes(x, -1, -2)


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array:
    """A view with two axes swapped.

    >>> import shoal as sh
    >>> sh.swapaxes(sh.zeros((2, 3, 4)), 0, 2).shape
    (4, 3, 2)
    """
    x = as_array("swapaxes", x)
    first, second = one_axis("swapaxes", axis1, x.ndim), one_axis("swapaxes", axis2, x.ndim)
    order = list(range(x.ndim))
    order[first], order[second] = second, first
    return _transposed(x, order)


def moveaxis(x: ArrayLike, /, source: ShapeLike, destination: ShapeLike) -> Array:
    """A view with some axes moved. The others keep their order.

    >>> import shoal as sh
    >>> sh.moveaxis(sh.zeros((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    x = as_array("moveaxis", x)
    moved = distinct_axes("moveaxis", source, x.ndim)
    places = distinct_axes("moveaxis", destination, x.ndim)
    if len(moved) != len(places):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length"
        )
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved)):
        order.insert(place, axis)
    return _transposed(x, order)


def expand_dims(x: ArrayLike, /, axis: ShapeLike = 0) -> Array:
    """A view with new axes of length one, at these positions of the result.

    >>> import shoal as sh
    >>> sh.expand_dims(sh.zeros(3), axis=(0, -1)).shape
    (1, 3, 1)
    """
    x = as_array("expand_dims", x)
    positions = integers("expand_dims", "axis", axis)
    shape = list(x.shape)
    for position in sorted(distinct_axes("expand_dims", positions, x.ndim + len(positions))):
        shape.insert(position, 1)
    return _reshaped_view(x, tuple(shape))


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Array:
    """A view without the given axes of length one, or without all of them.

    >>> import shoal as sh
    >>> sh.squeeze(sh.zeros((1, 3, 1)), axis=0).shape
    (3, 1)
    """
    x = as_array("squeeze", x)
    shape, axes = x.shape, distinct_axes("squeeze", axis, x.ndim)
    if axis is not None and any(shape[a] != 1 for a in axes):
        raise ValueError(f"squeeze: axis {axis} of shape {shape} does not have length one")
    return _reshaped_view(x, tuple([n for a, n in enumerate(shape) if n != 1 or a not in axes]))


def flip(x: ArrayLike, /, axis: Axes = None) -> Array:
    """A view with the given axes reversed, or all of them.

    >>> import shoal as sh
    >>> sh.flip(sh.arange(3))
    Array([2, 1, 0], dtype=int64)
    """
    x = as_array("flip", x)
    flipped = distinct_axes("flip", axis, x.ndim)
    axes = [
        Axis(((a, -1),), n - 1) if a in flipped and n > 1 else ALONG[a]
        for a, n in enumerate(x.shape)
    ]
    return view_of(x, Reindex(x.shape, tuple(axes)))


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> Array:
    """A read-only view that repeats `x` along new axes and axes of length one.

    >>> import shoal as sh
    >>> sh.broadcast_to(sh.arange(2), (2, 2)).tolist()
    [[0, 1], [0, 1]]
    """
    x, extents = as_array("broadcast_to", x), checked_shape("broadcast_to", shape)
    check_broadcast("broadcast_to", x.shape, extents)
    numbered = enumerate(x.shape, len(extents) - x.ndim)
    axes = tuple([FIRST if n == 1 else ALONG[axis] for axis, n in numbered])
    return view_of(x, Reindex(extents, axes), is_writable=False)


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """The shape that arrays of these shapes broadcast to.

    >>> import shoal as sh
    >>> sh.broadcast_shapes((2, 1), (3,))
    (2, 3)
    """
    checked = [checked_shape("broadcast_shapes", shape) for shape in shapes]
    return layout.broadcast_shapes("broadcast_shapes", *checked)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Read-only views of the arrays, all of one shape.

    >>> import shoal as sh
    >>> [x.shape for x in sh.broadcast_arrays(sh.zeros((2, 1)), sh.zeros(3))]
    [(2, 3), (2, 3)]
    """
    with shared_target("broadcast_arrays", arrays):
        converted = [as_array("broadcast_arrays", x) for x in arrays]
    shape = layout.broadcast_shapes("broadcast_arrays", *[x.shape for x in converted])
    return tuple([broadcast_to(x, shape) for x in converted])


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` along an axis.

    >>> import shoal as sh
    >>> sh.unstack(sh.asarray([[1, 2], [3, 4]]), axis=1)
    (Array([1, 3], dtype=int64), Array([2, 4], dtype=int64))
    """
    x = as_array("unstack", x)
    return tuple(moveaxis(x, one_axis("unstack", axis, x.ndim), 0))
