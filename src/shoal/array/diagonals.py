"""Reads, sums and builds the diagonals of matrices. A positive offset is above the main one."""

from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import grids, operands, reductions
from shoal.array.arguments import integer, one_axis
from shoal.array.handle import Array, node_of, view_of, wrap
from shoal.array.views import Reindex
from shoal.graph import layout
from shoal.graph.constants import constant
from shoal.graph.dtypes import BOOL
from shoal.graph.elementwise import apply
from shoal.graph.node import Axis


def diagonal(
    x: ArrayLike, /, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> Array:
    """A read-only view of a diagonal of two axes, which a new last axis replaces.

    >>> import shoal as sh
    >>> sh.diagonal(sh.arange(9).reshape(3, 3), 1)
    Array([1, 5], dtype=int64)
    """
    return _diagonal("diagonal", x, offset, axis1, axis2)


def trace(
    x: ArrayLike,
    /,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
) -> Array:
    """The sum of a diagonal of two axes.

    >>> import shoal as sh
    >>> sh.trace(sh.asarray([[1, 2], [3, 4]]))
    Array(5, dtype=int64)
    """
    return reductions.sum(_diagonal("trace", x, offset, axis1, axis2), -1, dtype)


def diag(v: ArrayLike, /, k: SupportsIndex = 0) -> Array:
    """Diagonal `k` of a matrix, or the square matrix that has a vector there and zeros elsewhere.

    >>> import shoal as sh
    >>> sh.diag(sh.asarray([1, 2])).tolist()
    [[1, 0], [0, 2]]
    """
    x, offset = operands.as_array("diag", v), integer("diag", "k", k)
    if x.ndim == 2:
        return diagonal(x, offset)
    if x.ndim != 1:
        raise ValueError(f"diag: shape {x.shape} is not a vector's or a matrix's; use diagonal")
    side, zero = x.size + abs(offset), constant(0, x.dtype)
    padded = layout.concat([node_of(x), layout.broadcast(zero, (abs(offset),))], 0)
    spread = layout.reshape(padded, (side, 1) if offset > 0 else (side,))
    mask = node_of(grids.eye(side, side, offset, BOOL, device=x._target))
    return wrap(apply("where", [mask, spread, zero]), x._target)


def _diagonal(
    name: str, x: ArrayLike, offset: SupportsIndex, axis1: SupportsIndex, axis2: SupportsIndex
) -> Array:
    x, offset = operands.as_array(name, x), integer(name, "offset", offset)
    if x.ndim < 2:
        raise ValueError(f"{name}: an array of shape {x.shape} has fewer than two axes")
    down, across = one_axis(name, axis1, x.ndim), one_axis(name, axis2, x.ndim)
    if down == across:
        raise ValueError(f"{name}: axis1 and axis2 are both {down}; give two different axes")
    starts = {down: max(-offset, 0), across: max(offset, 0)}
    length = max(0, min(x.shape[axis] - start for axis, start in starts.items()))
    others = [axis for axis in range(x.ndim) if axis not in starts]
    axes = [
        Axis(((len(others), 1),), starts[axis] if length else 0)
        if axis in starts
        else layout.ALONG[others.index(axis)]
        for axis in range(x.ndim)
    ]
    shape = (*[x.shape[axis] for axis in others], length)
    return view_of(x, Reindex(shape, tuple(axes)), is_writable=False)
