"""Reductions that skip NaN."""

import math
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import calls, moments, reductions
from shoal.array.arguments import Axes
from shoal.array.handle import Array, node_of
from shoal.array.outputs import Output
from shoal.array.reducing import Reducing, reducing
from shoal.graph.elementwise import apply
from shoal.graph.node import Node
from shoal.graph.reductions import reduce


def nansum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`sum` of the elements that are not NaN.

    >>> import shoal as sh
    >>> sh.nansum(sh.asarray([1.0, sh.nan, 3.0]))
    Array(4., dtype=float64)
    """
    call = reducing("nansum", x, axis, keepdims, out, where).without_nan()
    return reductions.total("sum", call, dtype, initial)


def nanprod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`prod` of the elements that are not NaN.

    >>> import shoal as sh
    >>> sh.nanprod(sh.asarray([1.0, sh.nan, 3.0]))
    Array(3., dtype=float64)
    """
    call = reducing("nanprod", x, axis, keepdims, out, where).without_nan()
    return reductions.total("prod", call, dtype, initial)


def nanmin(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`min` of the elements that are not NaN, or NaN if all are.

    >>> import shoal as sh
    >>> sh.nanmin(sh.asarray([1.0, sh.nan, 3.0]))
    Array(1., dtype=float64)
    """
    return _extreme("min", reducing("nanmin", x, axis, keepdims, out, where), initial)


def nanmax(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """`max` of the elements that are not NaN, or NaN if all are.

    >>> import shoal as sh
    >>> sh.nanmax(sh.asarray([1.0, sh.nan, 3.0]))
    Array(3., dtype=float64)
    """
    return _extreme("max", reducing("nanmax", x, axis, keepdims, out, where), initial)


def nanmean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """`mean` of the elements that are not NaN, or NaN if all are.

    >>> import shoal as sh
    >>> sh.nanmean(sh.asarray([1.0, sh.nan, 3.0]))
    Array(2., dtype=float64)
    """
    call = reducing("nanmean", x, axis, keepdims, out, where).without_nan()
    return call.finish(moments.mean_of(call, dtype))


def nanvar(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """`var` of the elements that are not NaN, or NaN if there are too few.

    >>> import shoal as sh
    >>> sh.nanvar(sh.asarray([1.0, sh.nan, 3.0]))
    Array(1., dtype=float64)
    """
    call = reducing("nanvar", x, axis, keepdims, out, where).without_nan()
    return call.finish(_variance(call, dtype, correction, ddof))


def nanstd(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    correction: float = 0,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """`std` of the elements that are not NaN, or NaN if there are too few.

    >>> import shoal as sh
    >>> sh.nanstd(sh.asarray([1.0, sh.nan, 3.0]))
    Array(1., dtype=float64)
    """
    call = reducing("nanstd", x, axis, keepdims, out, where).without_nan()
    return call.finish(apply("sqrt", [_variance(call, dtype, correction, ddof)]))


def nanargmin(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
) -> Array:
    """`argmin`, skipping NaN. If all are NaN, evaluating the result raises `ValueError`.

    >>> import shoal as sh
    >>> sh.nanargmin(sh.asarray([1.0, sh.nan, 3.0]))
    Array(0, dtype=int64)
    """
    return _position("min", reductions.searching("nanargmin", x, axis, keepdims, out))


def nanargmax(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
) -> Array:
    """`argmax`, skipping NaN. If all are NaN, evaluating the result raises `ValueError`.

    >>> import shoal as sh
    >>> sh.nanargmax(sh.asarray([1.0, sh.nan, 3.0]))
    Array(2, dtype=int64)
    """
    return _position("max", reductions.searching("nanargmax", x, axis, keepdims, out))


def _extreme(op: str, call: Reducing, initial: ArrayLike | None) -> Array:
    if initial is not None or call.selected is not None or call.x.dtype.kind not in "fc":
        return call.finish(reductions.extreme(op, call.without_nan(), initial))
    source, has_number = _with_nan_last(op, call)
    return call.finish(apply("where", [has_number, reduce(op, source, call.axes), math.nan]))


def _position(op: str, call: Reducing) -> Array:
    if call.x.dtype.kind not in "fc":
        return call.finish(reductions.position(f"arg{op}", node_of(call.x), call.axes))
    source, has_number = _with_nan_last(op, call)
    found = apply("where", [has_number, reductions.position(f"arg{op}", source, call.axes), -1])
    return call.finish(calls.call("require_found", [found], found.shape, found.dtype))


def _with_nan_last(op: str, call: Reducing) -> tuple[Node, Node]:
    """The array with NaN replaced by what `op` picks last, and which slices have a number."""
    is_number, last = call.without_nan().selected, math.inf if op == "min" else -math.inf
    assert is_number is not None
    filler = complex(last, last) if call.x.dtype.kind == "c" else last
    return apply("where", [is_number, node_of(call.x), filler]), reduce("sum", is_number, call.axes)


def _variance(call: Reducing, dtype: DTypeLike | None, correction: float, ddof: float) -> Node:
    variance = moments.variance_of(call, dtype, correction, ddof)
    if call.x.dtype.kind not in "fc":
        return variance
    has_enough = apply("greater", [call.population(), float(correction or ddof)])
    return apply("where", [has_enough, variance, math.nan])
