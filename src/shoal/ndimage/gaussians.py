"""Gaussian smoothing, and derivatives of the smoothed array."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import Axes, distinct_axes, integer, one_axis
from shoal.array.handle import Array
from shoal.graph.dtypes import DType
from shoal.ndimage import lines
from shoal.ndimage.filtering import (
    Integers,
    Modes,
    Output,
    converted,
    delivered,
    pad_mode,
    pad_modes,
    per_axis,
    result_dtype,
    span,
)
from shoal.signal.inputs import check_window

_NEGLIGIBLE_SIGMA = 1e-15


def gaussian_filter1d(
    input: ArrayLike,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """Convolves along an axis with a Gaussian, or with its derivative of this `order`.

    The window reaches `radius` elements each way, or else `truncate` standard deviations.

    >>> import shoal as sh
    >>> sh.ndimage.gaussian_filter1d([0, 0, 100, 0, 0], 1).tolist()
    [5, 24, 39, 24, 5]
    """
    name = "gaussian_filter1d"
    x = operands.as_array(name, input)
    weights = _weights(name, sigma, order, truncate, radius)
    window = span(name, one_axis(name, axis, x.ndim), len(weights))
    dtype = result_dtype(name, output, x.dtype)
    result = lines.correlated(x, weights, window, pad_mode(name, mode), cval, dtype)
    return delivered(name, result, output)


def gaussian_filter(
    input: ArrayLike,
    sigma: float | Sequence[float],
    order: Integers = 0,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: Integers | None = None,
    axes: Axes = None,
) -> Array:
    """`gaussian_filter1d` along each axis in turn, except those whose `sigma` is 0.

    >>> import shoal as sh
    >>> sh.ndimage.gaussian_filter([[100, 0], [0, 0]], 1).tolist()
    [[41, 22], [22, 12]]
    """
    name = "gaussian_filter"
    x = operands.as_array(name, input)
    dtype, chosen = result_dtype(name, output, x.dtype), distinct_axes(name, axes, x.ndim)
    result = _smoothed(name, x, chosen, sigma, order, mode, cval, truncate, radius, dtype)
    return delivered(name, result, output)


def gaussian_laplace(
    input: ArrayLike,
    sigma: float | Sequence[float],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    truncate: float = 4.0,
    radius: Integers | None = None,
) -> Array:
    """The sum of the second derivatives of the smoothed array.

    >>> import shoal as sh
    >>> sh.ndimage.gaussian_laplace([0, 0, 100, 0, 0], 1).tolist()
    [19, 0, -39, 0, 19]
    """
    name = "gaussian_laplace"
    x = operands.as_array(name, input)
    terms = _derivatives(name, x, 2, sigma, output, mode, cval, axes, truncate, radius)
    return delivered(name, functools.reduce(sh.add, terms or [x]), output)


def gaussian_gradient_magnitude(
    input: ArrayLike,
    sigma: float | Sequence[float],
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    truncate: float = 4.0,
    radius: Integers | None = None,
) -> Array:
    """The length of the gradient of the smoothed array.

    >>> import shoal as sh
    >>> sh.ndimage.gaussian_gradient_magnitude([0, 0, 100, 100], 1).tolist()
    [10, 36, 36, 10]
    """
    name = "gaussian_gradient_magnitude"
    x = operands.as_array(name, input)
    terms = _derivatives(name, x, 1, sigma, output, mode, cval, axes, truncate, radius)
    if not terms:
        return delivered(name, x, output)
    total = functools.reduce(sh.add, [term * term for term in terms])
    root = sh.sqrt(total.astype(np.promote_types(total.dtype, sh.float32)))
    return delivered(name, converted(root, total.dtype), output)


def _derivatives(
    name: str,
    x: Array,
    order: int,
    sigma: Any,
    output: Output,
    mode: Modes,
    cval: complex,
    axes: Axes,
    truncate: float,
    radius: Any,
) -> list[Array]:
    """One along each axis. As in SciPy, all the passes for one of them use that axis's mode."""
    dtype, chosen = result_dtype(name, output, x.dtype), distinct_axes(name, axes, x.ndim)
    # SciPy smooths the axes in ascending order. Only its Laplacian leaves the others alone.
    sigmas = sigma
    if order == 2:
        given = dict(zip(chosen, per_axis(name, "sigma", sigma, len(chosen))))
        sigmas = [given.get(axis, 0) for axis in range(x.ndim)]
    terms, every = [], range(x.ndim)
    for axis, edge in zip(chosen, per_axis(name, "mode", mode, len(chosen))):
        orders = [order * (other == axis) for other in every]
        terms.append(_smoothed(name, x, every, sigmas, orders, edge, cval, truncate, radius, dtype))
    return terms


def _smoothed(
    name: str,
    x: Array,
    axes: Sequence[int],
    sigma: Any,
    order: Any,
    mode: Modes,
    cval: complex,
    truncate: float,
    radius: Any,
    dtype: DType,
) -> Array:
    for axis, deviation, derivative, reach, edge in zip(
        axes,
        per_axis(name, "sigma", sigma, len(axes)),
        per_axis(name, "order", order, len(axes)),
        per_axis(name, "radius", radius, len(axes)),
        pad_modes(name, mode, len(axes)),
    ):
        if float(deviation) > _NEGLIGIBLE_SIGMA:
            weights = _weights(name, deviation, derivative, truncate, reach)
            x = lines.correlated(x, weights, span(name, axis, len(weights)), edge, cval, dtype)
    return converted(x, dtype)


def _weights(name: str, sigma: Any, order: Any, truncate: float, radius: Any) -> NDArray[Any]:
    """For correlation. They round as SciPy's do, since an integer result depends on that."""
    sigma, order = float(sigma), integer(name, "order", order)
    if not 0 < sigma < math.inf:
        raise ValueError(f"{name}: sigma must be positive and finite, not {sigma}")
    if order < 0:
        raise ValueError(f"{name}: order must be 0 or more, not {order}")
    radius = int(float(truncate) * sigma + 0.5) if radius is None else radius
    if not isinstance(radius, int | np.integer) or radius < 0:
        raise ValueError(f"{name}: the radius must be an integer of 0 or more, not {radius!r}")
    check_window(name, 2 * int(radius) + 1)
    variance, offsets = sigma * sigma, np.arange(-int(radius), int(radius) + 1)
    bell = np.exp(-0.5 / variance * offsets**2)
    # Each derivative of p(x) * bell(x) is (p'(x) - x * p(x) / variance) * bell(x).
    powers = np.arange(order + 1)
    polynomial = (powers == 0).astype(float)
    for _ in range(order):
        slope = np.append((powers * polynomial)[1:], 0)
        polynomial = slope + np.append(0, polynomial[:-1]) * (-1 / variance)
    weights: NDArray[Any] = (offsets[:, None] ** powers).dot(polynomial) * (bell / bell.sum())
    return weights[::-1]
