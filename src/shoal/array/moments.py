"""Means and variances."""

from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from shoal.array import operands
from shoal.array.arguments import Axes
from shoal.array.handle import Array, node_of, wrap
from shoal.array.outputs import Output
from shoal.array.reducing import Reducing, reducing
from shoal.array.selection_reductions import masking
from shoal.graph import layout
from shoal.graph.dtypes import FLOAT64
from shoal.graph.elementwise import Operand, apply, cast
from shoal.graph.guards import guarded
from shoal.graph.node import Node
from shoal.graph.ops import common_type
from shoal.graph.reductions import reduce


@masking
def mean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """The arithmetic mean: float64 for integers, and NaN for no elements.

    >>> import shoal as sh
    >>> sh.mean(sh.asarray([1, 2]))
    Array(1.5, dtype=float64)
    """
    call = reducing("mean", x, axis, keepdims, out, where)
    return call.finish(mean_of(call, dtype))


@masking
def var(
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
    """The sum of squared distances from the mean, over `n - correction`. `ddof` is a synonym.

    >>> import shoal as sh
    >>> sh.var(sh.asarray([1, 3, 5]), correction=1)
    Array(4., dtype=float64)
    """
    call = reducing("var", x, axis, keepdims, out, where)
    return call.finish(variance_of(call, dtype, correction, ddof))


@masking
def std(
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
    """The standard deviation: the square root of `var`.

    >>> import shoal as sh
    >>> sh.std(sh.asarray([1, 3, 5]), correction=1)
    Array(2., dtype=float64)
    """
    call = reducing("std", x, axis, keepdims, out, where)
    return call.finish(apply("sqrt", [variance_of(call, dtype, correction, ddof)]))


@overload
def average(
    x: ArrayLike,
    /,
    axis: Axes = ...,
    weights: ArrayLike | None = ...,
    returned: Literal[False] = ...,
    *,
    keepdims: bool = ...,
) -> Array: ...
@overload
def average(
    x: ArrayLike,
    /,
    axis: Axes = ...,
    weights: ArrayLike | None = ...,
    *,
    returned: Literal[True],
    keepdims: bool = ...,
) -> tuple[Array, Array]: ...
def average(
    x: ArrayLike,
    /,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array | tuple[Array, Array]:
    """The weighted mean, and with `returned` the sum of the weights too.

    `weights` has the shape of `x`, or of the axes that are averaged.

    >>> import shoal as sh
    >>> sh.average(sh.asarray([1, 5]), weights=[3, 1])
    Array(2., dtype=float64)
    """
    with operands.shared_target("average", (x, weights)) as target:
        call = reducing("average", x, axis, keepdims, None)
    if weights is None:
        node = mean_of(call, None)
        scale = layout.full(node.shape, call.population(), node.dtype)
    else:
        source, given = _averaged(call, None), operands.to_node("average", weights, target)
        given = cast(aligned_weights(given, call, axis), common_type(source.dtype, given.dtype))
        weighted = reduce("sum", apply("multiply", [source, given]), call.axes)
        scale = layout.broadcast(_total_weight(given, call, weights), weighted.shape)
        node = apply("divide", [weighted, scale])
    return (call.finish(node), call.finish(scale)) if returned else call.finish(node)


def _total_weight(aligned: Node, call: Reducing, weights: ArrayLike) -> Node:
    """Weights on the host are checked at once, and others when the result is computed."""
    total = reduce("sum", aligned, call.axes)
    error = ZeroDivisionError("average: the weights sum to zero, so they cannot be normalised")
    if operands.arrays_within(weights):
        return guarded(total, node_of((wrap(total, call.x._target) == 0).any()), error)
    host = operands.to_host("average", weights, aligned.dtype)
    with np.errstate(all="ignore"):
        if not host.sum(call.axes if host.shape == call.x.shape else None).all():
            raise error
    return total


def aligned_weights(weights: Node, call: Reducing, axis: Axes) -> Node:
    shape = call.x.shape
    if weights.shape == shape:
        return weights
    problem = (
        f"{call.name}: weights of shape {weights.shape} do not match an array of shape {shape}"
    )
    if axis is None:
        raise TypeError(f"{problem}; pass axis=")
    if weights.shape != tuple([shape[a] for a in call.axes]):
        raise ValueError(f"{problem} along axis {axis}")
    extents = tuple([n if a in call.axes else 1 for a, n in enumerate(shape)])
    return layout.reindex(weights, extents, tuple([layout.ALONG[a] for a in call.axes]))


def mean_of(call: Reducing, dtype: DTypeLike | None) -> Node:
    return _over_count(call, _averaged(call, dtype))


def variance_of(call: Reducing, dtype: DTypeLike | None, correction: float, ddof: float) -> Node:
    """In two passes: the mean of squares less the squared mean cancels far from zero."""
    if correction and ddof:
        raise ValueError(f"{call.name}: correction and ddof mean the same; give only one")
    source = _averaged(call, dtype)
    if source.dtype.kind not in "fc":
        raise TypeError(f"{call.name}: dtype must be a float or complex type, not {source.dtype}")
    distance = apply("subtract", [source, _over_count(call, source)])
    if distance.dtype.kind == "c":
        parts = [apply("square", [apply(part, [distance])]) for part in ("real", "imag")]
        return _over_count(call, apply("add", parts), correction or ddof)
    return _over_count(call, apply("square", [distance]), correction or ddof)


def _averaged(call: Reducing, dtype: DTypeLike | None) -> Node:
    source = node_of(call.x)
    if dtype is not None:
        return operands.converted(source, operands.checked_dtype(call.name, dtype))
    return source if source.dtype.kind in "fc" else cast(source, FLOAT64)


def _over_count(call: Reducing, source: Node, correction: float = 0) -> Node:
    population = call.population()
    if isinstance(population, int):
        count: Operand = float(max(population - correction, 0))
    else:
        count = cast(population, call.x._target.default_dtype())
        if correction:
            count = apply("maximum", [apply("subtract", [count, float(correction)]), 0.0])
    return cast(apply("divide", [call.fold("sum", source, False), count]), source.dtype)
