"""Depth from a stereo pair, by block matching."""

from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.handle import Array
from shoal.signal.inputs import check_window
from shoal.vision.inputs import at_least, picture


def stereo_disparity(
    left: ArrayLike, right: ArrayLike, max_disparity: int, window: int = 9
) -> Array:
    """For each pixel of `left`, how many columns further left its match lies in `right`.

    The pictures are rectified, and grey or with channels last. The result is the int32 `d`, from
    0 to `max_disparity` inclusive, with the least sum of `abs(left[y, x] - right[y, x - d])` over
    an odd square `window`. The smallest wins a tie, and none exceeds the pixel's own column. Where
    a window leaves the picture, the differences at the edge repeat.

    >>> import shoal as sh
    >>> left, right = [[0, 0, 0, 7, 3, 9, 4]], [[0, 7, 3, 9, 4, 0, 0]]
    >>> sh.vision.stereo_disparity(left, right, 3, window=3)[0, 3:]
    Array([2, 2, 2, 2], dtype=int32)
    """
    name = "stereo_disparity"
    with operands.shared_target(name, (left, right)):
        a, b = picture(name, left, (2, 3), "left"), picture(name, right, (2, 3), "right")
    if a.shape != b.shape:
        raise ValueError(f"{name}: left has shape {a.shape} and right {b.shape}; they must agree")
    if (a.dtype.kind == "f") != (b.dtype.kind == "f"):
        raise TypeError(f"{name}: left is {a.dtype} and right {b.dtype}; give both the same scale")
    last = min(at_least(name, "max_disparity", max_disparity, 0), a.shape[1] - 1)
    window = at_least(name, "window", window, 1)
    if window % 2 == 0:
        raise ValueError(f"{name}: window must be odd, so that it has a centre, not {window}")
    check_window(name, window * window)
    dtype = sh.result_type(a, b)
    if dtype.kind != "f":
        terms = window * window * a[0, 0].size
        dtype = sh.dtype(sh.int32 if terms * 256**dtype.itemsize < 2**31 else sh.int64)
    a, b = (sh.moveaxis(sh.atleast_3d(x), 2, 0) for x in (a, b))
    column = sh.arange(a.shape[2], dtype=sh.int32, device=a.device)

    def try_next(d: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        best, least, fixed, moved = state
        first, *others = sh.unstack(sh.abs(fixed.astype(dtype) - moved.astype(dtype)))
        cost = _block_sums(sum(others, first), window)
        is_better = (cost < least) & (column >= d)
        best, least = sh.where(is_better, d, best), sh.where(is_better, cost, least)
        return best, least, fixed, sh.shift(moved, 1, axis=2)  # a shift by `d` would be a gather

    worst = sh.inf if dtype.kind == "f" else sh.iinfo(dtype).max
    start = sh.zeros_like(a[0], dtype=sh.int32), sh.full_like(a[0], worst, dtype=dtype), a, b
    disparity: Array = sh.fori_loop(0, last + 1, try_next, start)[0]
    return disparity


def _block_sums(x: Array, window: int) -> Array:
    for axis in (1, 0):
        first, *others = (sh.shift(x, n - window // 2, axis) for n in range(window))
        x = sum(others, first)
    return x
