"""Resizing and warping. Modes have the names that `pad` gives them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal import ndimage
from shoal.array import operands
from shoal.array.arguments import integer, one_axis
from shoal.array.handle import Array
from shoal.ndimage.interpolation import numbers
from shoal.ndimage.resampling import Sampler
from shoal.targets.registry import resolve
from shoal.vision.inputs import real_image
from shoal.vision.ranges import img_as_float

_SCIPY_MODES = {
    "constant": "grid-constant",
    "edge": "nearest",
    "symmetric": "reflect",
    "reflect": "mirror",
    "wrap": "grid-wrap",
}


def resize(
    image: ArrayLike,
    output_shape: Sequence[int],
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: float | Sequence[float] | None = None,
) -> Array:
    """Interpolates to a new shape, which may leave out the channels. It blurs before it shrinks.

    The order is 1 by default, and 0 for bools. Above 0, integers become floats as by
    `img_as_float`, or unscaled with `preserve_range`. `clip` keeps to the picture's own range.

    >>> import shoal as sh
    >>> sh.vision.resize([[0.0, 1.0]], (1, 4), mode="edge").tolist()
    [[0.0, 0.25, 0.75, 1.0]]
    """
    x, sampler = _checked("resize", image, order, mode, cval, preserve_range)
    shape = _extents("resize", output_shape)
    if len(shape) < x.ndim - 1:
        raise ValueError(f"resize: output_shape {shape} has too few axes for shape {x.shape}")
    x = x.reshape(x.shape + (1,) * (len(shape) - x.ndim))
    shape += x.shape[len(shape) :]
    factors = np.divide(x.shape, shape)
    if anti_aliasing is None:
        anti_aliasing = x.dtype.kind == "f" and factors.max() > 1
    blurred = x
    if anti_aliasing:
        if x.dtype.kind == "b":
            raise ValueError("resize: bools cannot be blurred; pass anti_aliasing=False")
        sigmas = _sigmas(anti_aliasing_sigma, factors)
        blurred = ndimage.gaussian_filter(x, sigmas, mode=sampler.mode, cval=cval)
    zooms = (1 / factors).tolist()
    result = ndimage.zoom(blurred, zooms, None, sampler.order, sampler.mode, cval, grid_mode=True)
    return _clipped(result, x, sampler) if clip and (sampler.order or anti_aliasing) else result


def rescale(
    image: ArrayLike,
    scale: float | Sequence[float],
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: float | Sequence[float] | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    """`resize` by a factor, or by one for each axis other than `channel_axis`.

    >>> import shoal as sh
    >>> sh.vision.rescale(sh.zeros((40, 60, 3)), 0.5, channel_axis=-1).shape
    (20, 30, 3)
    """
    x = real_image("rescale", image)
    if channel_axis is not None:
        x = sh.moveaxis(x, one_axis("rescale", channel_axis, x.ndim), -1)
    spatial = x.shape if channel_axis is None else x.shape[:-1]
    scales = np.atleast_1d(np.asarray(scale, float))
    if scales.shape not in ((1,), (len(spatial),)) or not (scales > 0).all():
        raise ValueError(
            f"rescale: give one positive scale, or one for each of {len(spatial)} axes, not {scale}"
        )
    shape = np.maximum(np.round(scales * spatial), 1).tolist()
    blurring = anti_aliasing, anti_aliasing_sigma
    result = resize(x, shape, order, mode, cval, clip, preserve_range, *blurring)
    return result if channel_axis is None else sh.moveaxis(result, -1, channel_axis)


def warp(
    image: ArrayLike,
    inverse_map: Any,
    map_args: dict[str, Any] | None = None,
    output_shape: Sequence[int] | None = None,
    order: int | None = None,
    mode: str = "constant",
    cval: float = 0.0,
    clip: bool = True,
    preserve_range: bool = False,
) -> Array:
    """Reads each pixel from where `inverse_map` sends it. The other arguments are as in `resize`.

    The map is a 3 by 3 matrix that acts on (column, row, 1), a transform with one as its `params`,
    or coordinates as for `ndimage.map_coordinates`. It may also be a function, which gets a NumPy
    array of (column, row) pairs and `map_args`, and returns such pairs.

    >>> import shoal as sh
    >>> sh.vision.warp([[1.0, 2.0, 3.0]], [[1, 0, 1], [0, 1, 0], [0, 0, 1]]).tolist()
    [[2.0, 3.0, 0.0]]
    """
    with operands.shared_target("warp", (image, inverse_map)):
        x, sampler = _checked("warp", image, order, mode, cval, preserve_range)
        shape = x.shape if output_shape is None else _extents("warp", output_shape)
        if not map_args and np.shape(getattr(inverse_map, "params", 0)) == (3, 3):
            inverse_map = inverse_map.params
        if callable(inverse_map):
            shape = _planar_shape(x, shape)
            result = sampler.at_points(x, _called(inverse_map, map_args or {}, shape), shape)
        elif map_args:
            raise TypeError("warp: map_args are for an inverse_map that is a function")
        elif operands.as_array("warp", inverse_map).shape == (3, 3):
            matrix = numbers("warp", "inverse_map", inverse_map)
            result = _projected(x, matrix, _planar_shape(x, shape), sampler)
        else:
            result = ndimage.map_coordinates(
                x, inverse_map, None, sampler.order, sampler.mode, cval
            )
            if output_shape is not None and result.shape[: len(shape)] != shape:
                raise ValueError(f"warp: the coordinates give shape {result.shape}, not {shape}")
    return _clipped(result, x, sampler) if clip and sampler.order else result


def rotate(
    image: ArrayLike,
    angle: float,
    resize: bool = False,
    center: Sequence[float] | None = None,
    order: int | None = None,
    mode: str = "constant",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
) -> Array:
    """Turns a picture anticlockwise by `angle` degrees about `center`, a (column, row), by `warp`.

    With `resize` the result grows to hold all of the picture, and the angle cannot be traced.

    >>> import shoal as sh
    >>> sh.vision.rotate([[1.0, 2.0], [3.0, 4.0]], 90).round().tolist()
    [[2.0, 4.0], [1.0, 3.0]]
    """
    x = real_image("rotate", image)
    rows, columns = _planar_shape(x, x.shape)[:2]
    last = np.array([columns - 1, rows - 1])
    middle = last / 2 if center is None else numbers("rotate", "center", center)
    radians = numbers("rotate", "angle", angle) * (math.pi / 180)
    if radians.ndim or middle.shape != (2,):
        raise ValueError(f"rotate: give one angle and a center of two, not {angle} and {center}")
    cos, sin = np.cos(radians), np.sin(radians)
    turn = np.stack([np.stack([cos, -sin]), np.stack([sin, cos])])
    offset, shape = turn @ -middle + middle, None
    if resize:
        if isinstance(offset, Array):
            raise TypeError("rotate: a traced value cannot decide the shape; pass resize=False")
        corners = (np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * last - offset) @ turn
        shape = np.round(np.ptp(corners, axis=0) + 1)[::-1].tolist()
        offset = turn @ corners.min(axis=0) + offset
    matrix = [[*turn[0], offset[0]], [*turn[1], offset[1]], [0, 0, 1]]
    return warp(x, matrix, None, shape, order, mode, cval, clip, preserve_range)


def _checked(
    name: str, image: ArrayLike, order: int | None, mode: str, cval: Any, preserve_range: bool
) -> tuple[Array, Sampler]:
    x = real_image(name, image)
    if not x.size or not x.ndim:
        raise ValueError(f"{name}: a picture of shape {x.shape} has no pixels to interpolate")
    if mode not in _SCIPY_MODES:
        raise ValueError(f"{name}: mode {mode!r} is unknown; use one of {', '.join(_SCIPY_MODES)}")
    is_bool = x.dtype.kind == "b"
    order = int(not is_bool) if order is None else integer(name, "order", order)
    if not 0 <= order <= 5:
        raise ValueError(f"{name}: order {order} is not supported; give one from 0 to 5")
    if order and is_bool:
        raise ValueError(f"{name}: bools cannot be interpolated; pass order=0, or convert them")
    if order and x.dtype.kind != "f":
        x = x.astype(x.device.default_dtype()) if preserve_range else img_as_float(x)
    cval = cval if isinstance(cval, Array) else float(cval)
    return x, Sampler(order, _SCIPY_MODES[mode], cval, True, x.dtype)


def _extents(name: str, shape: Any) -> tuple[int, ...]:
    """Whole floats are taken too, as in `np.array(image.shape) / 2`."""
    given = np.asarray(shape, float)
    whole = np.round(given)
    if given.ndim != 1 or not (np.isfinite(given) & (whole >= 1) & np.isclose(given, whole)).all():
        raise ValueError(f"{name}: output_shape must be whole numbers of 1 or more, not {shape}")
    return tuple(int(extent) for extent in whole)


def _sigmas(given: Any, factors: NDArray[Any]) -> list[float]:
    sigmas = np.maximum((factors - 1) / 2, 0) if given is None else np.atleast_1d(given)
    if sigmas.shape not in ((1,), factors.shape) or sigmas.min() < 0:
        raise ValueError(
            f"resize: anti_aliasing_sigma must be one value of 0 or more, "
            f"or one for each of {len(factors)} axes, not {given}"
        )
    return [float(sigma) for sigma in np.broadcast_to(sigmas, factors.shape)]


def _planar_shape(x: Array, shape: tuple[int, ...]) -> tuple[int, ...]:
    if x.ndim not in (2, 3) or len(shape) not in (2, 3):
        raise ValueError(
            f"warp: a map of the plane needs rows, columns and perhaps channels; "
            f"it cannot take shape {x.shape} to {shape}"
        )
    return shape[:2] + x.shape[2:]


def _called(function: Any, arguments: dict[str, Any], shape: tuple[int, ...]) -> dict[int, Array]:
    pairs = np.indices(shape[1::-1], float).reshape(2, -1).T
    mapped = sh.asarray(function(pairs, **arguments), dtype=resolve(None).default_dtype())
    if mapped.shape != pairs.shape:
        raise ValueError(f"warp: inverse_map must return shape {pairs.shape}, not {mapped.shape}")
    planes = mapped.reshape(shape[1], shape[0], 2, *[1] * (len(shape) - 2)).swapaxes(0, 1)
    return {0: planes[:, :, 1], 1: planes[:, :, 0]}


def _projected(x: Array, matrix: Any, shape: tuple[int, ...], sampler: Sampler) -> Array:
    dtype = x.device.default_dtype()
    if sampler.order in (1, 3):  # for these scikit-image has its own weights, and not SciPy's
        dtype = x.dtype
        sampler = dataclasses.replace(sampler, prefilter=False, is_convolution=True)
    row, column, *_ = sh.indices(shape, dtype=dtype, sparse=True)
    across, down, depth = (a * column + b * row + c for a, b, c in matrix.astype(dtype))
    if isinstance(matrix, Array) or matrix[2].tolist() != [0, 0, 1]:
        depth = sh.where(depth == 0, np.finfo(dtype).eps, depth)
        across, down = across / depth, down / depth
    return sampler.at_points(x, {0: down, 1: across}, shape)


def _clipped(result: Array, x: Array, sampler: Sampler) -> Array:
    """To the range of `x`, widened to hold `cval` if the result reaches that."""
    low, high, cval = sh.nanmin(x), sh.nanmax(x), sampler.cval
    if sampler.mode == "grid-constant":
        result = sh.materialize(result)
        is_reached = (sh.nanmin(result) <= cval) & (cval <= sh.nanmax(result))
        low = sh.where(is_reached, sh.minimum(low, cval), low).astype(x.dtype)
        high = sh.where(is_reached, sh.maximum(high, cval), high).astype(x.dtype)
    return sh.clip(result, low, high)
