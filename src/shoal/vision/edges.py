"""The strength of edges, and Canny's thin lines along them.

Beside a clean step two pixels are equally strong, and the last bit decides which is the edge. So
`canny` rounds where scikit-image does: each pass sums in float64, and gives the picture's dtype.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal import ndimage
from shoal.array import operands
from shoal.array.arguments import distinct_axes
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array
from shoal.vision.borders import away_from_border, surrounded
from shoal.vision.inputs import mask_for, picture, real_array
from shoal.vision.ranges import img_as_float
from shoal.vision.smoothing import sigma_per_axis

# Stands for a low threshold of zero, so that rounding on flat ground makes no edges.
_FAINTEST_EDGE = 1e-14


def sobel(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    axis: int | Sequence[int] | None = None,
    mode: str = "reflect",
    cval: float = 0.0,
) -> Array:
    """The size of the gradient, or its signed part along one `axis`, as in `skimage.filters`.

    >>> import shoal as sh
    >>> sh.vision.sobel([[0.0, 0.0, 1.0, 1.0]], axis=1)
    Array([[0., 1., 1., 0.]], dtype=float64)
    """
    with operands.shared_target("sobel", (image, mask)):
        x = img_as_float(real_array("sobel", "image", image))
    axes = distinct_axes("sobel", axis, x.ndim)
    if not axes:
        raise ValueError(f"sobel: no axis to follow, with axis={axis} and shape {x.shape}")
    # The filter's weights sum to zero, so taking `cval` away moves the outside to zero, where
    # one pass for each axis equals one pass with the whole window.
    level = x - float(cval) if mode == "constant" and cval else x
    slopes = [ndimage.sobel(level, a, mode=mode) * 0.25 ** (x.ndim - 1) for a in axes]
    result = slopes[0] if len(axes) == 1 else _length(slopes) * (1 / math.sqrt(x.ndim))
    return result if mask is None else result * surrounded(mask_for("sobel", x, mask))


@checked_as_one
def canny(
    image: ArrayLike,
    sigma: float = 1.0,
    low_threshold: float | None = None,
    high_threshold: float | None = None,
    mask: ArrayLike | None = None,
    use_quantiles: bool = False,
    *,
    mode: str = "constant",
    cval: float = 0.0,
) -> Array:
    """True along the edges of a grey picture, as in `skimage.feature.canny`.

    An edge is a ridge of the gradient that stays above `low_threshold` and somewhere reaches
    `high_threshold`. They are in the picture's units, by default a tenth and a fifth of its dtype's
    range, or else quantiles of the gradient.

    >>> import shoal as sh
    >>> ramp = sh.asarray([[0.0, 0.0, 0.0, 0.5, 1.0, 1.0, 1.0]] * 3)
    >>> sh.vision.canny(ramp).astype(sh.uint8)
    Array([[0, 0, 0, 0, 0, 0, 0],
           [0, 0, 0, 1, 0, 0, 0],
           [0, 0, 0, 0, 0, 0, 0]], dtype=uint8)
    """
    with operands.shared_target("canny", (image, mask)):
        x = picture("canny", image, (2,))
    if x.dtype in (sh.int64, sh.uint64):
        raise ValueError(f"canny: {x.dtype} has no useful range; convert to uint8 or to floats")
    white = np.iinfo(x.dtype).max if x.dtype.kind in "iu" else 1
    low = _threshold("low_threshold", low_threshold, 0.1, white, use_quantiles)
    high = _threshold("high_threshold", high_threshold, 0.2, white, use_quantiles)
    if not isinstance(high - low, Array) and high < low:  # a traced value cannot be checked
        raise ValueError(
            f"canny: low_threshold is above high_threshold ({low:g} and {high:g} of the range)"
        )
    valid = None if mask is None else mask_for("canny", x, mask)
    smooth = _blurred(img_as_float(x), valid, sigma, mode, cval)
    down, across = _slope(smooth, 0), _slope(smooth, 1)
    strength = _length([down, across])
    limits = sh.quantile(strength, [low, high]) if use_quantiles else (low, high)
    inside = away_from_border(x, (1, 1)) if valid is None else surrounded(valid)
    floor = sh.asarray(limits[0], dtype=sh.float32, device=x.device)  # scikit-image's precision
    is_enough = (strength >= sh.where(floor == 0, _FAINTEST_EDGE, floor)) & (strength > 0)
    weak = inside & is_enough & _is_ridge(strength, down, across)
    return _joined_to(weak, weak & (strength >= limits[1]))


def _length(parts: Sequence[Array]) -> Array:
    first, *others = (part * part for part in parts)
    return sh.sqrt(sum(others, first))


def _threshold(what: str, value: Any, default: float, white: int, is_rank: bool) -> Any:
    if value is None:
        return default
    if not is_rank:
        return value / white if isinstance(value, Array) else float(value) / white
    if not 0 <= value <= 1:
        raise ValueError(f"canny: with use_quantiles, {what} must be from 0 to 1, not {value}")
    return float(value)


def _blurred(x: Array, valid: Array | None, sigma: float, mode: str, cval: float) -> Array:
    """A mean over the pixels that exist and are valid, so that their limits are not edges."""
    sigmas = sigma_per_axis("canny", "sigma", sigma, x)

    def blur(values: Array) -> Array:
        for axis, width in enumerate(sigmas):
            wide = values.astype(x.device.default_dtype())
            values = ndimage.gaussian_filter(wide, width, 0, x.dtype, mode, cval, axes=axis)
        return values

    if valid is None and mode != "constant":
        return blur(x)
    weights = sh.ones_like(x) if valid is None else valid.astype(x.dtype)
    values = x if valid is None else sh.where(valid, x, 0)
    return blur(values) / (blur(weights) + float(np.finfo(x.dtype).eps))


def _slope(x: Array, axis: int) -> Array:
    difference = sh.shift(x, -1, axis) - sh.shift(x, 1, axis)
    return ndimage.correlate1d(
        difference.astype(x.device.default_dtype()), [1, 2, 1], 1 - axis, x.dtype
    )


def _is_ridge(strength: Array, down: Array, across: Array) -> Array:
    """Whether `strength` is no greater one pixel along the gradient, in either direction."""
    rise, run = sh.abs(down), sh.abs(across)
    is_steep, is_diagonal = rise > run, (down > 0) == (across > 0)
    lean = sh.minimum(rise, run) / sh.maximum(rise, run)

    def beside(step: int) -> Array:
        def at(rows: int, columns: int) -> Array:
            return sh.shift(strength, (-step * rows, -step * columns))

        straight = sh.where(is_steep, sh.where(is_diagonal, at(1, 0), at(-1, 0)), at(0, 1))
        slanted = sh.where(is_diagonal, at(1, 1), at(-1, 1))
        return slanted * lean + straight * (1 - lean.astype(lean.device.default_dtype()))

    return (beside(1) <= strength) & (beside(-1) <= strength)


def _joined_to(weak: Array, strong: Array) -> Array:
    """The connected parts of `weak` that have a `strong` pixel."""
    grade = sh.materialize(weak.astype(sh.uint8) + strong)  # so that one pass finds both
    labels, count = ndimage.label(grade, np.ones((3, 3), bool))
    most = weak.size if isinstance(count, Array) else count  # under jit the count is not known
    is_kept = sh.zeros(most + 1, dtype=sh.bool, device=weak.device)
    is_kept[sh.where(grade == 2, labels, 0)] = True
    return sh.logical_and(is_kept[labels], labels != 0)
