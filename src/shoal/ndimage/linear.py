"""Correlation, convolution and means."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import Axes, distinct_axes, one_axis
from shoal.array.handle import Array
from shoal.graph.dtypes import DType
from shoal.ndimage import lines
from shoal.ndimage.filtering import (
    Integers,
    Modes,
    Output,
    Table,
    box_passes,
    converted,
    delivered,
    extended,
    pad_mode,
    result_dtype,
    span,
    table,
    window_shape,
    window_spans,
)
from shoal.signal import correlation
from shoal.signal.inputs import flipped


def correlate(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The weighted sum of each element's neighbours. Zero or NaN weights hide what is under them.

    >>> import shoal as sh
    >>> sh.ndimage.correlate([[1, 2], [3, 4]], [[1, 0], [0, 10]]).tolist()
    [[11, 21], [31, 41]]
    """
    return _over_axes("correlate", input, weights, output, mode, cval, origin, axes, False)


def convolve(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """Like `correlate`, with the weights reversed along every axis.

    >>> import shoal as sh
    >>> sh.ndimage.convolve([[1, 2], [3, 4]], [[1, 0], [0, 10]]).tolist()
    [[14, 24], [34, 44]]
    """
    return _over_axes("convolve", input, weights, output, mode, cval, origin, axes, True)


def correlate1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """The weighted sum of each element's neighbours along an axis.

    >>> import shoal as sh
    >>> sh.ndimage.correlate1d([1, 2, 4, 8], [1, 0, 10]).tolist()
    [21, 41, 82, 84]
    """
    return _along_axis("correlate1d", input, weights, axis, output, mode, cval, origin, False)


def convolve1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """Like `correlate1d`, with the weights reversed.

    >>> import shoal as sh
    >>> sh.ndimage.convolve1d([1, 2, 4, 8], [1, 0, 10]).tolist()
    [12, 14, 28, 48]
    """
    return _along_axis("convolve1d", input, weights, axis, output, mode, cval, origin, True)


def uniform_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """The mean of `size` neighbours along an axis.

    >>> import shoal as sh
    >>> sh.ndimage.uniform_filter1d([0.0, 3.0, 6.0, 0.0], 3).tolist()
    [1.0, 3.0, 3.0, 2.0]
    """
    name = "uniform_filter1d"
    x = operands.as_array(name, input)
    window = span(name, one_axis(name, axis, x.ndim), size, origin)
    dtype = result_dtype(name, output, x.dtype)
    return delivered(name, lines.averaged(x, window, pad_mode(name, mode), cval, dtype), output)


def uniform_filter(
    input: ArrayLike,
    size: Integers = 3,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The mean of a box around each element. The work grows as the logarithm of its size.

    >>> import shoal as sh
    >>> sh.ndimage.uniform_filter([[9.0, 0.0], [0.0, 0.0]]).tolist()
    [[4.0, 2.0], [2.0, 1.0]]
    """
    name = "uniform_filter"
    x = operands.as_array(name, input)
    dtype = result_dtype(name, output, x.dtype)
    for window, edge in box_passes(name, x, size, mode, origin, axes):
        x = lines.averaged(x, window, edge, cval, dtype)
    return delivered(name, x, output)


def _over_axes(
    name: str,
    input: ArrayLike,
    weights: ArrayLike,
    output: Output,
    mode: str,
    cval: complex,
    origin: Integers,
    axes: Axes,
    is_mirrored: bool,
) -> Array:
    x, factors, dtype = _operands(name, input, weights, output, is_mirrored)
    chosen, edge = distinct_axes(name, axes, x.ndim), pad_mode(name, mode)
    spans = window_spans(name, "weights", factors.shape, x.ndim, chosen, origin, is_mirrored)
    factors = factors.reshape(window_shape(spans, x.ndim))
    factors = _without_negligible(factors)
    work = lines.sum_dtype(x, dtype, factors, edge, cval)
    padded = extended(x.astype(work), spans, edge, cval)
    if work.kind == "f" and dtype.kind != "f":
        total = _summed_in_order(padded, factors.astype(work))
    else:
        total = correlation.valid(padded, factors.astype(work))
    return delivered(name, converted(total, dtype), output)


def _without_negligible(weights: Any) -> Any:
    """SciPy keeps the weights that are above epsilon, which a NaN is not, and each part apart."""
    if weights.dtype.kind == "c":
        return _without_negligible(weights.real) + 1j * _without_negligible(weights.imag)
    where: Any = sh.where if isinstance(weights, Array) else np.where
    return where(abs(weights) > lines.EPSILON, weights, 0)


def _summed_in_order(padded: Array, weights: Table) -> Array:
    """In SciPy's order, since the last bit decides what a sum is truncated to."""
    per_kernel = 0
    if weights.size > lines.MAX_FUSED_TAPS:
        row = next(width for width in weights.shape[::-1] if width > 1)
        padded, per_kernel = sh.materialize(padded), min(row, lines.MAX_FUSED_TAPS)
    terms = [
        correlation.shifted(padded, weights.shape, tap) * weights[tap]
        for tap in np.ndindex(weights.shape)
        if per_kernel or isinstance(weights, Array) or weights[tap] or not weights.any()
    ]
    return lines.sum_in_order(terms, per_kernel)


def _along_axis(
    name: str,
    input: ArrayLike,
    weights: ArrayLike,
    axis: int,
    output: Output,
    mode: str,
    cval: complex,
    origin: int,
    is_mirrored: bool,
) -> Array:
    x, factors, dtype = _operands(name, input, weights, output, is_mirrored)
    if factors.ndim != 1:
        raise RuntimeError(f"{name}: weights must have one axis, not shape {factors.shape}")
    window = span(name, one_axis(name, axis, x.ndim), len(factors), origin, is_mirrored)
    result = lines.correlated(x, factors, window, pad_mode(name, mode), cval, dtype)
    return delivered(name, result, output)


def _operands(
    name: str, input: ArrayLike, weights: ArrayLike, output: Output, is_mirrored: bool
) -> tuple[Array, Table, DType]:
    """The input, the weights to correlate it with, and the result's dtype."""
    with operands.shared_target(name, (input, weights)):
        x = operands.as_array(name, input)
    factors: Any = table(name, weights)
    is_complex = factors.dtype.kind == "c"
    wide = np.dtype(sh.complex128 if is_complex else sh.float64)
    factors = factors.astype(x.device.default_dtype(wide) if isinstance(factors, Array) else wide)
    if is_mirrored:
        factors = flipped(factors)
    elif is_complex:
        factors = factors.conj()
    default = np.promote_types(x.dtype, sh.complex64) if is_complex else x.dtype
    return x, factors, result_dtype(name, output, default)
