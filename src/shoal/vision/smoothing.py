"""Gaussian blurs, and the difference of two."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from shoal import ndimage
from shoal.array.handle import Array
from shoal.vision.inputs import real_array, spatial_axes
from shoal.vision.ranges import img_as_float


def gaussian(
    image: ArrayLike,
    sigma: float | Sequence[float] = 1.0,
    *,
    mode: str = "nearest",
    cval: float = 0,
    preserve_range: bool = False,
    truncate: float = 4.0,
    channel_axis: int | None = None,
    out: Array | None = None,
) -> Array:
    """Blurs with a Gaussian, as `skimage.filters.gaussian` does. The result is always float.

    Integers are scaled as by `img_as_float`, unless `preserve_range` is set.

    >>> import shoal as sh
    >>> sh.round(sh.vision.gaussian([0.0, 0.0, 1.0, 0.0, 0.0]), 2)
    Array([0.05, 0.24, 0.4 , 0.24, 0.05], dtype=float64)
    """
    x = real_array("gaussian", "image", image)
    x = (
        x.astype(x.device.default_dtype())
        if preserve_range and x.dtype.kind != "f"
        else img_as_float(x)
    )
    if out is not None and out.dtype.kind != "f":
        raise ValueError(f"gaussian: out must hold floats, not {out.dtype}")
    sigmas = sigma_per_axis("gaussian", "sigma", sigma, x, channel_axis)
    return ndimage.gaussian_filter(x, sigmas, output=out, mode=mode, cval=cval, truncate=truncate)


def difference_of_gaussians(
    image: ArrayLike,
    low_sigma: float | Sequence[float],
    high_sigma: float | Sequence[float] | None = None,
    *,
    mode: str = "nearest",
    cval: float = 0,
    channel_axis: int | None = None,
    truncate: float = 4.0,
) -> Array:
    """A band-pass filter: a narrow blur less a wide one, by default 1.6 times as wide.

    >>> import shoal as sh
    >>> sh.round(sh.vision.difference_of_gaussians([0.0, 0.0, 1.0, 0.0, 0.0], 0.5), 2)
    Array([-0.02, -0.12,  0.29, -0.12, -0.02], dtype=float64)
    """
    name = "difference_of_gaussians"
    x = img_as_float(real_array(name, "image", image))
    low = sigma_per_axis(name, "low_sigma", low_sigma, x, channel_axis)
    if high_sigma is None:
        high = [1.6 * sigma for sigma in low]
    else:
        high = sigma_per_axis(name, "high_sigma", high_sigma, x, channel_axis)
    if any(wide < narrow for narrow, wide in zip(low, high)):
        raise ValueError(f"{name}: high_sigma {high_sigma} is below low_sigma {low_sigma}")
    narrow, wide = (
        ndimage.gaussian_filter(x, sigmas, mode=mode, cval=cval, truncate=truncate)
        for sigmas in (low, high)
    )
    return narrow - wide


def sigma_per_axis(
    name: str, what: str, sigma: ArrayLike, image: Array, channel_axis: int | None = None
) -> list[float]:
    """From one value, one for each spatial axis, or one for every axis."""
    axes, given = spatial_axes(name, image, channel_axis), np.asarray(sigma, float)
    if given.ndim > 1 or given.size not in (1, len(axes), image.ndim):
        raise ValueError(f"{name}: {what} is {sigma!r}; give one number, or {len(axes)}")
    if not (np.isfinite(given) & (given >= 0)).all():
        raise ValueError(f"{name}: {what} must be finite and not negative, but is {sigma!r}")
    sigmas = np.zeros(image.ndim)
    sigmas[axes if given.size in (1, len(axes)) else slice(None)] = given
    return [float(each) for each in sigmas]
