"""Geometric transforms. Coordinates are float64, and summed in SciPy's order, so edges agree."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import checked_shape, distinct_axes
from shoal.array.guards import is_traced
from shoal.array.handle import Array
from shoal.ndimage.filtering import Output, delivered, pad_mode, per_axis, result_dtype
from shoal.ndimage.resampling import Sampler
from shoal.ndimage.splines import checked_order


def map_coordinates(
    input: ArrayLike,
    coordinates: ArrayLike,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Interpolates with a spline of `order` 0 to 5. `coordinates[k]` holds positions on axis k.

    The modes "constant" and "wrap" end at the centres of the outer elements, and "grid-constant"
    and "grid-wrap" interpolate beyond them. The rest are "nearest", "reflect" and "mirror".

    >>> import shoal as sh
    >>> sh.ndimage.map_coordinates([[0.0, 1.0], [2.0, 3.0]], [[0.5, 1], [0.5, 0.25]], order=1)
    Array([1.5 , 2.25], dtype=float64)
    """
    name = "map_coordinates"
    with operands.shared_target(name, (input, coordinates)):
        x, sampler = _checked(name, input, output, order, mode, cval, prefilter)
        given: Any = coordinates
        is_listed = isinstance(given, list | tuple)  # then no stack of them need be stored
        planes = [operands.as_array(name, c) for c in given] if is_listed else _rows(name, given)
    shapes = [plane.shape for plane in planes]
    if len(planes) != x.ndim or len(set(shapes)) > 1 or not shapes[0]:
        raise RuntimeError(
            f"{name}: an input of shape {x.shape} needs {x.ndim} arrays of coordinates, "
            f"of one shape with at least one axis; got {len(shapes)} of {sorted(set(shapes))}"
        )
    if any(plane.dtype.kind == "c" for plane in planes):
        raise TypeError(f"{name}: coordinates cannot be complex; pass [z.imag, z.real]")
    points = {axis: plane.astype(x.device.default_dtype()) for axis, plane in enumerate(planes)}
    return delivered(name, sampler.at_points(x, points, shapes[0]), output)


def affine_transform(
    input: ArrayLike,
    matrix: ArrayLike,
    offset: ArrayLike = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """The element at `p` is the input at `matrix @ p + offset`, as by `map_coordinates`.

    A 1-D matrix is a diagonal. One with an extra column, or a homogeneous one, holds the offset.

    >>> import shoal as sh
    >>> sh.ndimage.affine_transform([[1, 2], [3, 4]], [[0, 1], [1, 0]]).tolist()
    [[1, 3], [2, 4]]
    """
    name = "affine_transform"
    with operands.shared_target(name, (input, matrix, offset)):
        x, sampler = _checked(name, input, output, order, mode, cval, prefilter)
        linear, rank = numbers(name, "matrix", matrix), x.ndim
        offsets = per_axis(name, "offset", numbers(name, "offset", offset), rank)
        if output_shape is None:
            output_shape = output.shape if isinstance(output, Array | np.ndarray) else x.shape
        shape = checked_shape(name, output_shape)
        if linear.shape in ((rank, rank + 1), (rank + 1, rank + 1)):
            last = [0] * rank + [1]
            if isinstance(linear, np.ndarray) and len(linear) > rank and any(linear[-1] != last):
                raise ValueError(f"{name}: the matrix's last row must be {last}, not {linear[-1]}")
            linear, offsets = linear[:rank, :rank], list(linear[:rank, rank])
        if linear.shape == (rank,) and len(shape) == rank:
            lines = [_scaled_line(*each) for each in zip(shape, linear, offsets)]
            return delivered(name, sampler.on_grid(x, lines), output)
        if linear.shape != (rank, len(shape)) or not shape:
            raise RuntimeError(
                f"{name}: a matrix of shape {linear.shape} cannot map an output of shape {shape} "
                f"to an input of shape {x.shape}; give it shape {(rank, len(shape))}"
            )
        grid = sh.indices(shape, dtype=x.device.default_dtype(), sparse=True)
        points = {axis: _affine(linear[axis], grid, offsets[axis]) for axis in range(rank)}
    return delivered(name, sampler.at_points(x, points, shape), output)


def shift(
    input: ArrayLike,
    shift: ArrayLike,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Moves the contents towards higher indices, by any fraction, as by `map_coordinates`.

    >>> import shoal as sh
    >>> sh.ndimage.shift([2.0, 4.0, 8.0], 0.5, order=1).tolist()
    [0.0, 3.0, 6.0]
    """
    with operands.shared_target("shift", (input, shift)):
        x, sampler = _checked("shift", input, output, order, mode, cval, prefilter)
        amounts = per_axis("shift", "shift", numbers("shift", "shift", shift), x.ndim)
        lines = [
            _scaled_line(n, 1.0, -amount) if isinstance(amount, Array) or amount else None
            for n, amount in zip(x.shape, amounts)
        ]
    return delivered("shift", sampler.on_grid(x, lines), output)


def zoom(
    input: ArrayLike,
    zoom: float | Sequence[float],
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """Multiplies each axis's length by a factor, and interpolates as by `map_coordinates`.

    The centres of the outer elements stay in place, or with `grid_mode` their outer edges.

    >>> import shoal as sh
    >>> sh.ndimage.zoom([0, 30], 2, order=1).tolist()
    [0, 10, 20, 30]
    """
    x, sampler = _checked("zoom", input, output, order, mode, cval, prefilter)
    factors = [float(factor) for factor in per_axis("zoom", "zoom", zoom, x.ndim)]
    if not all(0 <= factor < math.inf for factor in factors):
        raise ValueError(f"zoom: each factor must be finite and not negative, unlike {zoom}")
    if prefilter and set(factors) == {1}:
        return delivered("zoom", x, output)
    shape = checked_shape("zoom", [round(n * factor) for n, factor in zip(x.shape, factors)])
    with x.device:
        lines = [_zoomed_line(old, new, grid_mode) for old, new in zip(x.shape, shape)]
    return delivered("zoom", sampler.on_grid(x, lines), output)


def rotate(
    input: ArrayLike,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Output = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Turns the plane of two axes anticlockwise by `angle` degrees, as by `map_coordinates`.

    With `reshape` the result grows to hold all of the input, and the angle cannot be traced.

    >>> import shoal as sh
    >>> sh.ndimage.rotate([[1, 2, 3], [4, 5, 6]], 90).tolist()
    [[3, 6], [2, 5], [1, 4]]
    """
    x, sampler = _checked("rotate", input, output, order, mode, cval, prefilter)
    if x.ndim < 2 or len(axes) != 2:
        raise ValueError(f"rotate: axes {axes} are not a plane of an array of shape {x.shape}")
    plane = sorted(distinct_axes("rotate", axes, x.ndim))
    turn = _rotation(numbers("rotate", "angle", angle))
    old = new = np.array([x.shape[axis] for axis in plane])
    if reshape:
        if isinstance(turn, Array):
            raise TypeError("rotate: a traced angle cannot decide the shape; pass reshape=False")
        new = (abs(turn) @ old + 0.5).astype(int)
    offsets = (old - 1) / 2 - turn @ ((new - 1) / 2)
    shape = [int(new[plane.index(k)]) if k in plane else n for k, n in enumerate(x.shape)]
    with x.device:
        grid = [
            sh.indices(shape, dtype=x.device.default_dtype(), sparse=True)[axis] for axis in plane
        ]
    points = {axis: _affine(turn[k], grid, offsets[k]) for k, axis in enumerate(plane)}
    return delivered("rotate", sampler.at_points(x, points, shape), output)


def numbers(name: str, what: str, value: Any) -> Any:
    """A small argument as float64: on the host, unless it is traced."""
    if is_traced(value):
        x = operands.as_array(name, value)
        return x.astype(x.device.default_dtype())
    host = np.asarray(value)
    if host.dtype.kind not in "biuf":
        raise TypeError(f"{name}: {what} must hold real numbers, not {value!r}")
    return host.astype(np.float64)


def _checked(
    name: str, input: ArrayLike, output: Output, order: int, mode: str, cval: Any, prefilter: bool
) -> tuple[Array, Sampler]:
    x = operands.as_array(name, input)
    if not x.ndim:
        raise RuntimeError(f"{name}: the input has no axes; pass an array and not a number")
    pad_mode(name, mode)
    if not isinstance(cval, Array):
        cval = complex(cval) if x.dtype.kind == "c" else float(cval)
    dtype = result_dtype(name, output, x.dtype)
    return x, Sampler(checked_order(name, order), mode, cval, bool(prefilter), dtype)


def _rows(name: str, coordinates: ArrayLike) -> list[Array]:
    return list(sh.unstack(sh.atleast_1d(operands.as_array(name, coordinates))))


def _affine(row: Any, grid: Iterable[Array], offset: Any) -> Array:
    total: Array = sum((position * _weak(f) for position, f in zip(grid, row)), _weak(offset))
    return total


def _weak(number: Any) -> Any:
    """A NumPy float64 would promote the float32 coordinates of a device without float64."""
    return number if isinstance(number, Array) else float(number)


def _scaled_line(length: int, scale: Any, offset: Any) -> Array:
    steps, scale, offset = sh.arange(float(length)), _weak(scale), _weak(offset)
    if isinstance(scale, Array) or scale == 0:
        line: Array = steps * scale + offset
    else:
        line = (steps + offset / scale) * scale
    return line


def _zoomed_line(old: int, new: int, grid_mode: bool) -> Array | None:
    if old == new:
        return None
    steps = sh.arange(float(new))
    if grid_mode:
        return (steps + 0.5) * (old / max(new, 1)) - 0.5
    return steps * ((old - 1) / max(new - 1, 1))


def _rotation(degrees: Any) -> Any:
    """The matrix, which is exact at right angles."""
    if degrees.ndim or not (isinstance(degrees, Array) or np.isfinite(degrees)):
        raise ValueError(f"rotate: the angle must be one finite number, not {degrees}")
    xp = degrees.__array_namespace__()
    quarters = xp.floor(abs(degrees) / 90 + 0.5)
    rest = (abs(degrees) - 90 * quarters) * (math.pi / 180)
    is_odd, sign = quarters % 2 == 1, xp.where(quarters % 4 >= 2, -1.0, 1.0)
    cos = sign * xp.where(is_odd, -xp.sin(rest), xp.cos(rest))
    sin = sign * xp.where(is_odd, xp.cos(rest), xp.sin(rest)) * xp.sign(degrees)
    return xp.stack([xp.stack([cos, sin]), xp.stack([-sin, cos])])
