"""Finds a small picture in a large one."""

import math
from collections.abc import Sequence

from numpy.typing import ArrayLike

import shoal as sh
from shoal import signal
from shoal.array import operands
from shoal.array.boundaries import MODES
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array
from shoal.errors import UnsupportedError
from shoal.vision.inputs import picture

_OTHER_PAD_MODES = ("linear_ramp", "maximum", "mean", "median", "minimum", "empty")
# An FFT's error is some 1e-16 of the picture's range, so it would swamp a window that varies by
# less than this share of the range.
_FLAT = 1e-12
_FLAT_IN_FLOAT32 = 1e-5  # for direct sums; an FFT's error would be too large


@checked_as_one
def match_template(
    image: ArrayLike,
    template: ArrayLike,
    pad_input: bool = False,
    mode: str = "constant",
    constant_values: float = 0,
) -> Array:
    """The correlation of `template` with each window of `image`, as in `skimage.feature`.

    It is from -1 to 1, and 0 where either is flat. An element stands for the window's first
    corner, or with `pad_input` for its centre.

    >>> import shoal as sh
    >>> sh.round(sh.vision.match_template([[5, 5, 7, 2]], [[0, 1]]), 6)
    Array([[ 0.,  1., -1.]], dtype=float64)
    """
    name = "match_template"
    with operands.shared_target(name, (image, template)):
        given = picture(name, image, (2, 3))
        wide = given.device.default_dtype()
        pattern = picture(name, template, (given.ndim,), "template").astype(wide)
    if any(small > large for small, large in zip(pattern.shape, given.shape)):
        raise ValueError(
            f"{name}: a template of shape {pattern.shape} does not fit in an image of shape "
            f"{given.shape}; the image comes first"
        )
    if mode not in MODES:
        error = UnsupportedError if mode in _OTHER_PAD_MODES else ValueError
        raise error(f"{name}: mode {mode!r} is not supported; use one of {', '.join(MODES)}")
    x = given.astype(wide)
    if pad_input:
        widths = [(extent // 2, (extent - 1) // 2) for extent in pattern.shape]
        x = sh.pad(x, widths, mode, constant_values=constant_values if mode == "constant" else 0)
    pattern = pattern - pattern.min()  # exactly zero if it is flat, which its mean may not leave it
    pattern = pattern - pattern.mean()
    x = sh.materialize(x - x.min())  # so that errors scale with the range, and not with the level
    method, flat = ("auto", _FLAT) if x.device.has_float64 else ("direct", _FLAT_IN_FLOAT32)
    products = signal.correlate(x, pattern, mode="valid", method=method)
    spread = sh.sqrt(_squared_deviations(x, pattern.shape))
    norm = sh.sqrt(sh.square(pattern).sum())
    is_flat = (spread <= flat * math.sqrt(pattern.size) * x.max()) | (norm == 0)
    response = sh.where(is_flat, 0, sh.clip(products / (spread * norm), -1, 1))
    return response.astype(given.dtype if given.dtype.kind == "f" else wide)


def _squared_deviations(x: Array, shape: Sequence[int]) -> Array:
    """Each window's sum of squares about its own mean.

    Along each axis in turn, groups of pixels merge into larger ones. Their means are measured from
    the first group's, so nothing large cancels and a flat window gives exactly zero.
    """
    means, squares, group = x, None, 1
    for axis, length in enumerate(shape):
        windows = sh.sliding_window_view(means, length, axis)
        offsets = windows - windows[..., :1]
        total = offsets.sum(axis=-1)
        between = group * (sh.square(offsets).sum(axis=-1) - total * total / length)
        if squares is not None:
            between = between + sh.sliding_window_view(squares, length, axis).sum(axis=-1)
        means, squares, group = windows[..., 0] + total / length, between, group * length
    assert squares is not None
    return sh.maximum(squares, 0)
