"""Medians and quantiles, with and without NaNs."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import operands, outputs
from shoal.array.arguments import Axes, distinct_axes
from shoal.array.calls import to_last
from shoal.array.creation import asarray, full
from shoal.array.elementwise import where
from shoal.array.guards import checked_as_one, is_traced, unless
from shoal.array.handle import Array, node_of, wrap
from shoal.array.moments import aligned_weights
from shoal.array.outputs import Output
from shoal.array.reducing import reducing
from shoal.array.scans import cumsum
from shoal.array.shaping import broadcast_to, moveaxis
from shoal.array.sorting import argsort, sort
from shoal.array.taking import take_along_axis
from shoal.graph.dtypes import FLOAT64
from shoal.graph.node import Node, Shape
from shoal.statistics.checks import real_array
from shoal.statistics.interpolation import METHODS, interpolate, neighbours
from shoal.statistics.ranks import ordered_at


@checked_as_one
def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Output = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle element, or the mean of the middle two. It is NaN if any element is.

    The input is never overwritten, though `overwrite_input` allows it.

    >>> import shoal as sh
    >>> sh.median(sh.asarray([[7, 1, 4], [2, 9, 3]]), axis=1)
    Array([4., 3.], dtype=float64)
    """
    return _median("median", a, axis, out, keepdims)


@checked_as_one
def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Output = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The `median` of the elements that are not NaN.

    >>> import shoal as sh
    >>> sh.nanmedian(sh.asarray([1.0, sh.nan, 4.0]))
    Array(2.5, dtype=float64)
    """
    return _median("nanmedian", a, axis, out, keepdims)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Output = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The values below which the fractions `q` of the elements lie. The axes of `q` come first.

    `method` is any of NumPy's thirteen; only "inverted_cdf" takes `weights`. A NaN gives NaN.

    >>> import shoal as sh
    >>> sh.quantile(sh.asarray([1, 2, 3, 5]), [0.5, 1.0])
    Array([2.5, 5. ], dtype=float64)
    """
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Output = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """`quantile`, with `q` from 0 to 100.

    >>> import shoal as sh
    >>> sh.percentile(sh.asarray([1, 2, 3, 5]), 50)
    Array(2.5, dtype=float64)
    """
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Output = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The `quantile` of the elements that are not NaN.

    >>> import shoal as sh
    >>> sh.nanquantile(sh.asarray([1.0, sh.nan, 5.0]), 0.25)
    Array(2., dtype=float64)
    """
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Output = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The `percentile` of the elements that are not NaN.

    >>> import shoal as sh
    >>> sh.nanpercentile(sh.asarray([1.0, sh.nan, 5.0]), 25)
    Array(2., dtype=float64)
    """
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)


def _median(name: str, a: ArrayLike, axis: Axes, out: Output, keepdims: bool) -> Array:
    with operands.shared_target(name, (a, out)):
        rows, shape = _as_rows(name, operands.as_array(name, a), axis, keepdims)
        dtype = rows.dtype if rows.dtype.kind in "fc" else FLOAT64
        if not rows.size:
            return _deliver(name, full(shape, math.nan, dtype), shape, out)
        count = _population(name, rows)
        low, high = [x.astype(dtype) for x in _pick(rows, (count - 1) // 2, count // 2)]
        middle = where(count % 2 == 1, low, (low + high) / 2)
        return _deliver(name, _with_nans(middle, rows, count), shape, out)


def _quantile(
    name: str,
    a: ArrayLike,
    q: Any,
    axis: Axes,
    out: Output,
    method: str,
    keepdims: bool,
    weights: ArrayLike | None,
) -> Array:
    if method not in METHODS:
        raise ValueError(f"{name}: method must be one of {', '.join(METHODS)}, not {method!r}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{name}: method={method!r} takes no weights; use 'inverted_cdf'")
    with operands.shared_target(name, (a, q, out, weights)):
        x = real_array(name, "the data", a)
        rows, shape = _as_rows(name, x, axis, keepdims)
        is_weak = not isinstance(operands.as_operands(name, (rows, q))[0][1], Node)
        fractions = _fractions(name, q)
        shape = (*fractions.shape, *shape)
        if not rows.shape[-1]:
            if not name.startswith("nan"):
                raise IndexError(f"{name}: there are no elements along axis {axis}")
            dtype = rows.dtype if rows.dtype.kind == "f" else FLOAT64
            return _deliver(name, full(shape, math.nan, dtype), shape, out)
        count = _population(name, rows)
        if weights is None:
            if isinstance(count, Array):
                fractions = _on_device(fractions, x)
            below, above, share = neighbours(method, count, fractions.reshape(-1))
            found, high = _pick(rows, below, above)
            if share is not None:
                found = interpolate(found, high, _on_device(share, x), is_weak)
        else:
            found = _weighted(
                name, rows, _weight_rows(name, x, axis, weights), _on_device(fractions, x)
            )
        return _deliver(name, moveaxis(_with_nans(found, rows, count), -1, 0), shape, out)


def _on_device(numbers: Any, beside: Array) -> Array:
    return asarray(numbers, beside.device.default_dtype(numbers.dtype))


def _weight_rows(name: str, x: Array, axis: Axes, weights: ArrayLike) -> Array:
    given = real_array(name, "the weights", weights).astype(x.device.default_dtype())
    given = unless(given < 0, ValueError(f"{name}: the weights cannot be negative"), given)
    aligned = aligned_weights(node_of(given), reducing(name, x, axis, False, None), axis)
    return _as_rows(name, broadcast_to(wrap(aligned, x._target), x.shape), axis, False)[0]


def _weighted(name: str, rows: Array, weights: Array, fractions: Any) -> Array:
    """The first element at which the running weight reaches each fraction of the whole."""
    counts = rows == rows if name.startswith("nan") else asarray(True)
    order = argsort(rows)
    running = cumsum(take_along_axis(where(counts, weights, 0), order), -1)
    total = running[..., -1:]
    is_bad = ~((total > 0) & (total < math.inf)) & (rows == rows).any(-1, keepdims=True)
    error = ValueError(f"{name}: the weights must be finite, and not all zero")
    shares = running / unless(is_bad, error, total)
    if fractions.dtype.kind == "f":
        shares = shares.astype(fractions.dtype)
    is_short = (shares[..., None, :] < fractions.reshape(-1, 1)) | (shares[..., None, :] == 0)
    ranks = is_short.sum(-1).clip(0, rows.shape[-1] - 1)
    return take_along_axis(rows, take_along_axis(order, ranks))


def _fractions(name: str, q: Any) -> Any:
    """A NumPy array, unless `q` is traced."""
    whole = 100 if name.endswith("percentile") else 1
    problem = f"{name}: q must be in the range [0, {whole}]"
    if is_traced(q):
        q = real_array(name, "q", q)
        q = unless(~((q >= 0) & (q <= whole)), ValueError(problem), q)
    else:
        q = operands.to_host(name, q, None)
        if q.dtype.kind == "c" or not ((q >= 0) & (q <= whole)).all():
            raise ValueError(f"{problem}, not {q}")
    return q / whole if whole > 1 else q.astype(np.int64) if q.dtype.kind != "f" else q


def _as_rows(name: str, x: Array, axis: Axes, keepdims: bool) -> tuple[Array, Shape]:
    """The axes to reduce as one last axis, and the shape of the result."""
    axes = sorted(distinct_axes(name, axis, x.ndim))
    kept = tuple([n for a, n in enumerate(x.shape) if a not in axes])
    length = math.prod([x.shape[a] for a in axes])
    rows = wrap(to_last(node_of(x), axes), x._target).reshape(*kept, length)
    return rows, tuple([1 if a in axes else n for a, n in enumerate(x.shape)]) if keepdims else kept


def _population(name: str, rows: Array) -> Any:
    """How many elements count: an int, or a column if that depends on the data."""
    if name.startswith("nan") and rows.dtype.kind in "fc":
        return (rows == rows).sum(-1, keepdims=True)
    return rows.shape[-1]


def _pick(rows: Array, *ranks: Any) -> list[Array]:
    """The elements of these ranks, along the last axis. NaNs come last."""
    if isinstance(ranks[0], Array):
        ordered, leading = sort(rows), (None,) * (rows.ndim - ranks[0].ndim)
        return [take_along_axis(ordered, each[leading].clip(0, None)) for each in ranks]
    table = np.reshape(ranks, (len(ranks), -1))
    ordered = ordered_at(rows, table)
    if table.shape[1] == 1:  # a slice lets what is not read be dropped
        return [ordered[..., at : at + 1] for (at,) in table.tolist()]
    return [ordered[..., each] for each in table]


def _with_nans(found: Array, rows: Array, count: Any) -> Array:
    if isinstance(count, Array) or rows.dtype.kind not in "fc":
        return found
    return where((rows != rows).any(-1, keepdims=True), math.nan, found)


def _deliver(name: str, found: Array, shape: Shape, out: Output) -> Array:
    result = wrap(node_of(found.reshape(shape)), found._target, is_scalar=True)
    return outputs.deliver(name, result, out, "unsafe")
