"""Reductions along any axes. `axis=None` means all of them; `keepdims` leaves them at length 1."""

import builtins
import math
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from shoal.array.arguments import Axes, distinct_axes, one_axis
from shoal.array.handle import Array, node_of, wrap
from shoal.array.operands import as_array, checked_dtype, converted
from shoal.graph import layout
from shoal.graph.dtypes import BOOL, FLOAT64, INT64, UINT64
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node
from shoal.graph.reductions import arg_reduce, reduce

# What a dtype's kind is accumulated in, where that is not the dtype itself.
_TOTALS = {"b": INT64, "i": INT64, "u": UINT64}
_MEANS = {"b": FLOAT64, "i": FLOAT64, "u": FLOAT64}


def sum(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The sum. Integers and booleans are added in 64 bits, unless `dtype` says otherwise.

    >>> import shoal as sh
    >>> sh.sum(sh.asarray([[1, 2], [3, 4]]), axis=0)
    Array([4, 6], dtype=int64)
    """
    return _accumulate("sum", x, axis, dtype, keepdims)


def prod(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The product. Integers and booleans are multiplied in 64 bits, unless `dtype` is given.

    >>> import shoal as sh
    >>> sh.prod(sh.asarray([2, 3, 4]))
    Array(24, dtype=int64)
    """
    return _accumulate("prod", x, axis, dtype, keepdims)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The least element, or NaN if there is one.

    >>> import shoal as sh
    >>> sh.min(sh.asarray([3, 1, 2]))
    Array(1, dtype=int64)
    """
    x, axes = _prepare("min", x, axis)
    return _finish(x, reduce("min", node_of(x), axes), axes, keepdims)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The greatest element, or NaN if there is one.

    >>> import shoal as sh
    >>> sh.max(sh.asarray([3, 1, 2]))
    Array(3, dtype=int64)
    """
    x, axes = _prepare("max", x, axis)
    return _finish(x, reduce("max", node_of(x), axes), axes, keepdims)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether some element is not zero.

    >>> import shoal as sh
    >>> sh.any(sh.asarray([0, 2]))
    Array(True, dtype=bool)
    """
    x, axes = _prepare("any", x, axis)
    return _finish(x, reduce("sum", cast(node_of(x), BOOL), axes), axes, keepdims)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether no element is zero.

    >>> import shoal as sh
    >>> sh.all(sh.asarray([0, 2]))
    Array(False, dtype=bool)
    """
    x, axes = _prepare("all", x, axis)
    return _finish(x, reduce("prod", cast(node_of(x), BOOL), axes), axes, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero.

    >>> import shoal as sh
    >>> sh.count_nonzero(sh.asarray([0.0, 0.5, 2.0]))
    Array(2, dtype=int64)
    """
    x, axes = _prepare("count_nonzero", x, axis)
    return _finish(x, reduce("sum", cast(cast(node_of(x), BOOL), INT64), axes), axes, keepdims)


def mean(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The arithmetic mean: float64 for integers, and NaN for no elements.

    >>> import shoal as sh
    >>> sh.mean(sh.asarray([1, 2]))
    Array(1.5, dtype=float64)
    """
    x, axes = _prepare("mean", x, axis)
    return _finish(x, _mean(_to_average("mean", x, dtype), axes), axes, keepdims)


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The sum of squared distances from the mean, over `n - correction`. `ddof` is a synonym.

    >>> import shoal as sh
    >>> sh.var(sh.asarray([1, 3, 5]), correction=1)
    Array(4., dtype=float64)
    """
    x, axes = _prepare("var", x, axis)
    return _finish(x, _variance("var", x, axes, dtype, correction, ddof), axes, keepdims)


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The standard deviation: the square root of `var`.

    >>> import shoal as sh
    >>> sh.std(sh.asarray([1, 3, 5]), correction=1)
    Array(2., dtype=float64)
    """
    x, axes = _prepare("std", x, axis)
    variance = _variance("std", x, axes, dtype, correction, ddof)
    return _finish(x, apply("sqrt", [variance]), axes, keepdims)


def argmin(x: ArrayLike, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first least element or NaN; with `axis=None`, in the flattened array.

    >>> import shoal as sh
    >>> sh.argmin(sh.asarray([3, 1, 1]))
    Array(1, dtype=int64)
    """
    return _position("argmin", x, axis, keepdims)


def argmax(x: ArrayLike, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first greatest element or NaN; with `axis=None`, in the flattened array.

    >>> import shoal as sh
    >>> sh.argmax(sh.asarray([[1, 9], [7, 2]]), axis=1)
    Array([1, 0], dtype=int64)
    """
    return _position("argmax", x, axis, keepdims)


def _prepare(name: str, x: ArrayLike, axis: Axes) -> tuple[Array, tuple[int, ...]]:
    x = as_array(name, x)
    return x, distinct_axes(name, axis, x.ndim)


def _finish(x: Array, reduced: Node, axes: tuple[int, ...], keepdims: bool) -> Array:
    shape = [1 if a in axes else n for a, n in enumerate(x.shape) if keepdims or a not in axes]
    return wrap(layout.reshape(reduced, tuple(shape)), x._target, is_scalar=True)


def _accumulate(
    name: str, x: ArrayLike, axis: Axes, dtype: DTypeLike | None, keepdims: bool
) -> Array:
    x, axes = _prepare(name, x, axis)
    total = _TOTALS.get(x.dtype.kind, x.dtype) if dtype is None else checked_dtype(name, dtype)
    return _finish(x, reduce(name, converted(node_of(x), total), axes), axes, keepdims)


def _to_average(name: str, x: Array, dtype: DTypeLike | None) -> Node:
    total = _MEANS.get(x.dtype.kind, x.dtype) if dtype is None else checked_dtype(name, dtype)
    return converted(node_of(x), total)


def _mean(source: Node, axes: tuple[int, ...], correction: float = 0) -> Node:
    count = builtins.max(math.prod([source.shape[axis] for axis in axes]) - correction, 0)
    return cast(apply("divide", [reduce("sum", source, axes), float(count)]), source.dtype)


def _variance(
    name: str,
    x: Array,
    axes: tuple[int, ...],
    dtype: DTypeLike | None,
    correction: float,
    ddof: float,
) -> Node:
    """In two passes: the mean of squares less the squared mean cancels far from zero."""
    if correction and ddof:
        raise ValueError(f"{name}: correction and ddof mean the same; give only one")
    source = _to_average(name, x, dtype)
    if source.dtype.kind not in "fc":
        raise TypeError(f"{name}: dtype must be a float or complex type, not {source.dtype}")
    distance = apply("subtract", [source, _mean(source, axes)])
    if distance.dtype.kind == "c":
        parts = [apply("square", [apply(part, [distance])]) for part in ("real", "imag")]
        return _mean(apply("add", parts), axes, correction or ddof)
    return _mean(apply("square", [distance]), axes, correction or ddof)


def _position(name: str, x: ArrayLike, axis: SupportsIndex | None, keepdims: bool) -> Array:
    x = as_array(name, x)
    if axis is None:
        flat = layout.reshape(node_of(x), (x.size,))
        return _finish(x, arg_reduce(name, flat, 0), tuple(range(x.ndim)), keepdims)
    number = one_axis(name, axis, x.ndim)
    return _finish(x, arg_reduce(name, node_of(x), number), (number,), keepdims)
