"""The coefficients of the B-spline that passes through an array's elements.

For each pole z, the usual pair of recursions applies 1 / ((1 - zS)(1 - z/S)), where S is a shift.
That is the product of the stencils (1 + z^m S^m)(1 + z^m / S^m) for m = 1, 2, 4 and so on, and
z^m is soon below the rounding error. A few three-point stencils fuse, and need no kernel.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import integer, one_axis
from shoal.array.handle import Array
from shoal.graph.dtypes import DType
from shoal.ndimage.filtering import Output, delivered, pad_mode, part, result_dtype

_POLES = {
    0: (),
    1: (),
    2: (math.sqrt(8) - 3,),
    3: (math.sqrt(3) - 2,),
    4: (-0.3613412259002202, -0.013725429297339121),
    5: (-0.4305753470999738, -0.04309628820326465),
}
_SHORT_AXIS = 12  # see `is_inexact`; beyond it, the difference is under 1e-9


def spline_filter1d(
    input: ArrayLike,
    order: int = 3,
    axis: int = -1,
    output: Output = np.float64,
    mode: str = "mirror",
) -> Array:
    """`spline_filter` along one axis.

    >>> import shoal as sh
    >>> sh.ndimage.spline_filter1d([0, 1, 0]).round(6).tolist()
    [-1.0, 2.0, -1.0]
    """
    x = operands.as_array("spline_filter1d", input)
    axes = [one_axis("spline_filter1d", axis, x.ndim)]
    return _filtered("spline_filter1d", x, order, axes, output, mode)


def spline_filter(
    input: ArrayLike, order: int = 3, output: Output = np.float64, mode: str = "mirror"
) -> Array:
    """What an interpolation of order 2 to 5 computes first, unless it has `prefilter=False`.

    >>> import shoal as sh
    >>> coefficients = sh.ndimage.spline_filter([0, 1, 0])
    >>> sh.ndimage.map_coordinates(coefficients, [[0.5, 1]], prefilter=False).round(6).tolist()
    [0.5, 1.0]
    """
    x = operands.as_array("spline_filter", input)
    if checked_order("spline_filter", order) < 2:
        raise RuntimeError(f"spline_filter: order {order} needs no filter; give one from 2 to 5")
    return _filtered("spline_filter", x, order, list(range(x.ndim)), output, mode)


def checked_order(name: str, order: Any) -> int:
    number = integer(name, "order", order)
    if number not in _POLES:
        raise RuntimeError(f"{name}: order {order} is not supported; give one from 0 to 5")
    return number


def working_dtype(x: Array, result: DType) -> DType:
    real = sh.float32 if result in (sh.float32, sh.complex64) else x.device.default_dtype()
    return np.result_type(real, sh.complex64 if x.dtype.kind == "c" else real)


def is_inexact(length: int, mode: str) -> bool:
    """Whether SciPy's spline misses the elements slightly, as it does on a short reflected axis."""
    return _extension(mode) == "symmetric" and 1 < length <= _SHORT_AXIS


def coefficients(x: Array, order: int, axis: int, mode: str) -> Array:
    length = x.shape[axis]
    if length < 2 or order < 2:
        return x
    if is_inexact(length, mode):
        shape = [length if each == axis else 1 for each in range(x.ndim)]
        columns = _reflected_recursions(length, order).T.reshape(length, *shape).astype(x.dtype)
        terms: list[Array] = [column * part(x, axis, j, 1) for j, column in enumerate(columns)]
        return sum(terms[1:], terms[0])
    gain, edge = 1.0, _extension(mode)
    for pole in _POLES[order]:
        step = 1
        while abs(power := pole**step) > np.finfo(x.dtype).eps:
            weight = power / (1 + power * power)
            sides = sh.shift(x, step, axis, mode=edge) + sh.shift(x, -step, axis, mode=edge)
            x = x + weight * sides
            gain /= 1 + 2 * weight
            step *= 2
    return x * gain


def _filtered(name: str, x: Array, order: int, axes: list[int], output: Output, mode: str) -> Array:
    order = checked_order(name, order)
    pad_mode(name, mode)
    if output is np.float64:
        output = x.device.default_dtype(np.dtype(np.complex128 if x.dtype.kind == "c" else output))
    dtype = result_dtype(name, output, x.dtype)
    for axis in axes:
        x = coefficients(x.astype(working_dtype(x, dtype)), order, axis, mode)
        x = delivered(name, x, dtype)  # integers are cut short after each axis, as in SciPy
    return delivered(name, x, output)


def _extension(mode: str) -> str:
    if mode in ("reflect", "grid-mirror", "nearest"):
        return "symmetric"
    return "wrap" if mode == "grid-wrap" else "reflect"


def _reflected_recursions(length: int, order: int) -> NDArray[Any]:
    """The filter as a matrix. As in SciPy, the first sum's last term is that sum, not row 0."""
    rows = np.eye(length)
    for z in _POLES[order]:
        rows *= (1 - z) * (1 - 1 / z)
        powers = z ** np.arange(2 * length)
        start = powers[:-1] @ np.concatenate([rows, rows[:0:-1]])
        start += powers[-1] * (start - powers[length - 1] * rows[-1])
        rows[0] += z * start / (1 - z * powers[-1])
        for i in range(1, length):
            rows[i] += z * rows[i - 1]
        rows[-1] *= z / (z - 1)
        for i in reversed(range(length - 1)):
            rows[i] = z * (rows[i + 1] - rows[i])
    return rows
