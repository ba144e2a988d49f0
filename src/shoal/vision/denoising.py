"""Smoothing that keeps edges."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

import shoal as sh
from shoal.array.boundaries import MODES
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array
from shoal.signal.inputs import check_window
from shoal.vision.inputs import at_least, picture, spatial_axes
from shoal.vision.ranges import img_as_float


@checked_as_one
def denoise_bilateral(
    image: ArrayLike,
    win_size: int | None = None,
    sigma_color: float | Array | None = None,
    sigma_spatial: float = 1,
    bins: int = 10000,
    mode: str = "constant",
    cval: float = 0,
    *,
    channel_axis: int | None = None,
) -> Array:
    """A mean weighted by nearness in place and in colour, as in `skimage.restoration`.

    `sigma_color` is the picture's standard deviation by default. The modes are those of `sh.pad`.

    >>> import shoal as sh
    >>> noisy = [[0.1, 0.12, 0.9, 0.92]] * 2
    >>> sh.round(sh.vision.denoise_bilateral(noisy, sigma_color=0.1, mode="edge")[0], 1)
    Array([0.1, 0.1, 0.9, 0.9], dtype=float64)
    """
    name = "denoise_bilateral"
    given = picture(name, image)
    if len(spatial_axes(name, given, channel_axis)) != 2:
        raise ValueError(
            f"{name}: shape {given.shape} does not suit channel_axis={channel_axis}; pass a 2-D "
            "picture with None, or a 3-D one with the axis of its channels"
        )
    if mode not in MODES:
        raise ValueError(f"{name}: mode must be one of {', '.join(MODES)}, not {mode!r}")
    if not sigma_spatial > 0:
        raise ValueError(f"{name}: sigma_spatial must be positive, not {sigma_spatial}")
    default_size = max(5, 2 * math.ceil(3 * sigma_spatial) + 1)
    size = default_size if win_size is None else at_least(name, "win_size", win_size, 1)
    check_window(name, size * size)
    bins = at_least(name, "bins", bins, 1)
    x = img_as_float(given)
    planes = (x,) if channel_axis is None else sh.unstack(x, axis=channel_axis)

    # As in scikit-image, distances in colour fall into bins that span the unscaled picture.
    darkest, brightest = given.min().astype(x.dtype), given.max().astype(x.dtype)
    base = sh.minimum(darkest, 0)
    bins_per_unit = bins // len(planes) / (brightest - base)
    chosen = sigma_color if isinstance(sigma_color, Array) else sigma_color or x.std()
    spread = sh.asarray(chosen, dtype=x.dtype, device=x.device)
    falloff = -0.5 * sh.square(brightest / bins / spread)

    nearness = _spatial_weights(size, sigma_spatial).astype(x.dtype)
    fill = cval if mode == "constant" else 0
    padded = [
        sh.pad(plane - base, len(nearness) // 2, mode, constant_values=fill) for plane in planes
    ]
    windows = [sh.sliding_window_view(sh.materialize(p), nearness.shape) for p in padded]
    steps = [window - (plane - base)[..., None, None] for window, plane in zip(windows, planes)]
    first, *others = (step * step for step in steps)
    distance = sh.sqrt(sum(others, first)) if others else sh.abs(steps[0])
    level = sh.minimum(sh.floor(distance * bins_per_unit), bins - 1)
    weights = sh.exp(level * level * falloff) * nearness
    total = weights.sum(axis=(2, 3))
    means = [(window * weights).sum(axis=(2, 3)) / total + base for window in windows]
    result = means[0] if channel_axis is None else sh.stack(means, axis=channel_axis)
    return sh.where(darkest == brightest, x, result)


def _spatial_weights(size: int, sigma: float) -> NDArray[np.float64]:
    """Those of scikit-image, which reads rows of `size` from a Gaussian table that is wider."""
    offsets = np.arange(-size // 2, size // 2 + 1)
    table = np.exp(-0.5 * (offsets[:, None] ** 2 + offsets**2) / sigma**2)
    used = size - 1 + size % 2
    return table.ravel()[: size * size].reshape(size, size)[:used, :used]


def anisotropic_diffusion(
    image: ArrayLike,
    iterations: int = 10,
    kappa: float | Array = 0.1,
    step: float | Array = 0.125,
    conductance: str = "exponential",
    *,
    channel_axis: int | None = None,
) -> Array:
    """Perona and Malik's diffusion, which flows little across differences above `kappa`.

    In each iteration a pixel gains `step * c * d` from each of its two neighbours on each axis,
    where `d` is their difference. The conductance `c` is `exp(-(d / kappa)**2)` if "exponential",
    and `1 / (1 + (d / kappa)**2)` if "quadratic". Nothing crosses the border, so the mean is kept.
    Integers are first scaled as by `img_as_float`, and `kappa` is on that scale.

    >>> import shoal as sh
    >>> sh.round(sh.vision.anisotropic_diffusion([0.0, 0.04, 1.0, 0.96], 50), 2)
    Array([0.02, 0.02, 0.98, 0.98], dtype=float64)
    """
    name = "anisotropic_diffusion"
    x = img_as_float(picture(name, image))
    axes = spatial_axes(name, x, channel_axis)
    iterations = at_least(name, "iterations", iterations, 0)
    if conductance not in ("exponential", "quadratic"):
        raise ValueError(
            f'{name}: conductance must be "exponential" or "quadratic", not {conductance!r}'
        )
    if not axes:
        raise ValueError(f"{name}: an image of shape {x.shape} has no axis to diffuse along")
    # Traced values cannot be checked.
    if not isinstance(kappa, Array) and not kappa > 0:
        raise ValueError(f"{name}: kappa must be positive, not {kappa}")
    if not isinstance(step, Array) and not 0 < step <= 0.5 / len(axes):
        raise ValueError(
            f"{name}: step must be positive, and is stable up to {0.5 / len(axes):.3g}; "
            f"got {step}, so take more iterations of a smaller one"
        )
    rate, per_kappa = (sh.asarray(v, dtype=x.dtype, device=x.device) for v in (step, 1 / kappa))

    def gain(u: Array, axis: int) -> Array:
        difference = sh.shift(u, -1, axis) - u
        ratio = sh.square(difference * per_kappa)
        is_exponential = conductance == "exponential"
        flow = difference * sh.exp(-ratio) if is_exponential else difference / (1 + ratio)
        return flow - sh.shift(flow, 1, axis, mode="constant")

    def diffuse(_: Array, u: Array) -> Array:
        first, *others = (gain(u, axis) for axis in axes)
        return u + rate * sum(others, first)

    result: Array = sh.fori_loop(0, iterations, diffuse, x)
    return result
