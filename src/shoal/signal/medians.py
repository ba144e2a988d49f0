"""Median filters with zeros beyond the edges."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array.arguments import ShapeLike, integers, is_sequence
from shoal.array.handle import Array
from shoal.array.operands import as_array
from shoal.signal import ranks
from shoal.signal.inputs import check_window


def medfilt(volume: ArrayLike, kernel_size: ShapeLike | None = None) -> Array:
    """The median of a box around each element. Its sides are odd, and 3 by default.

    Zeros lie beyond the edges. A box that holds a NaN gives NaN.

    >>> import shoal as sh
    >>> sh.signal.medfilt([2, 80, 6, 3]).tolist()
    [2, 6, 6, 3]
    """
    x = sh.atleast_1d(as_array("medfilt", volume))
    window = _window("medfilt", x, kernel_size)
    if any(width > extent for width, extent in zip(window, x.shape)):
        message = f"medfilt: kernel_size exceeds volume extent {x.shape}, so zeros fill the rest"
        warnings.warn(message, stacklevel=2)
    return _median(x, window)


def medfilt2d(input: ArrayLike, kernel_size: ShapeLike | None = 3) -> Array:
    """`medfilt` for a matrix.

    >>> import shoal as sh
    >>> sh.signal.medfilt2d([[2, 80, 6, 3]], (1, 3)).tolist()
    [[2, 6, 6, 3]]
    """
    x = as_array("medfilt2d", input)
    if x.ndim != 2:
        raise ValueError(f"medfilt2d: the input must be 2-D, not of shape {x.shape}; use medfilt")
    return _median(x, _window("medfilt2d", x, kernel_size))


def _window(name: str, x: Array, kernel_size: ShapeLike | None) -> tuple[int, ...]:
    if x.dtype.kind not in "iuf":
        raise ValueError(f"{name}: dtype {x.dtype} is not supported; give integers or real floats")
    window = integers(name, "kernel_size", 3 if kernel_size is None else kernel_size)
    window = window if is_sequence(kernel_size) else window * x.ndim
    if len(window) != x.ndim or any(width < 1 or width % 2 == 0 for width in window):
        raise ValueError(
            f"{name}: kernel_size {kernel_size} does not suit shape {x.shape}; "
            "give a positive odd number, or one for each axis"
        )
    check_window(name, math.prod(window))
    return window


def _median(x: Array, window: tuple[int, ...]) -> Array:
    padded = sh.pad(x, [(width // 2, width // 2) for width in window])
    return ranks.valid(padded, np.ones(window, bool), math.prod(window) // 2)
