"""The element of a given rank in each window. A window that holds a NaN gives NaN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array.arguments import Axes, distinct_axes, integer
from shoal.array.handle import Array
from shoal.ndimage.extremes import Window
from shoal.ndimage.filtering import (
    Integers,
    Output,
    delivered,
    extended,
    fitted,
    pad_mode,
    per_axis,
    real_array,
    window_shape,
    window_spans,
)
from shoal.ndimage.footprints import given_footprint
from shoal.signal import ranks
from shoal.signal.inputs import check_window


def median_filter(
    input: ArrayLike,
    size: Integers | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The median in a box of `size`, or where `footprint` is true. Of two, it is the greater.

    >>> import shoal as sh
    >>> sh.ndimage.median_filter([3, 1, 4, 1, 5], 3).tolist()
    [3, 3, 1, 4, 5]
    """
    name = "median_filter"

    def rank_among(count: int) -> int:
        return count // 2

    return _ranked(name, input, rank_among, size, footprint, output, mode, cval, origin, axes)


def rank_filter(
    input: ArrayLike,
    rank: int,
    size: Integers | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The element of this rank in each window, from 0 for the least or -1 for the greatest.

    >>> import shoal as sh
    >>> sh.ndimage.rank_filter([3, 1, 4, 1, 5], -2, 4).tolist()
    [3, 3, 3, 4, 5]
    """
    name = "rank_filter"

    def rank_among(count: int) -> int:
        if not -count <= integer(name, "rank", rank) < count:
            raise RuntimeError(f"{name}: a window of {count} elements has no rank {rank}")
        return int(rank) % count

    return _ranked(name, input, rank_among, size, footprint, output, mode, cval, origin, axes)


def percentile_filter(
    input: ArrayLike,
    percentile: float,
    size: Integers | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The element at this percentile of each window. A negative one counts down from 100.

    >>> import shoal as sh
    >>> sh.ndimage.percentile_filter([3, 1, 4, 1, 5], 25, 4).tolist()
    [1, 3, 1, 1, 4]
    """
    name = "percentile_filter"
    share = float(percentile)
    if not -100 <= share <= 100:
        raise RuntimeError(f"{name}: percentile must be from -100 to 100, not {percentile}")

    def rank_among(count: int) -> int:
        return min(count - 1, int(count * (share + 100 if share < 0 else share) / 100))

    return _ranked(name, input, rank_among, size, footprint, output, mode, cval, origin, axes)


def _ranked(
    name: str,
    input: ArrayLike,
    rank_among: Callable[[int], int],
    size: Any,
    footprint: Any,
    output: Output,
    mode: str,
    cval: float,
    origin: Integers,
    axes: Axes,
) -> Array:
    x = real_array(name, input)
    chosen, marks = distinct_axes(name, axes, x.ndim), given_footprint(name, size, footprint)
    if marks is None:
        sizes = [integer(name, "size", n) for n in per_axis(name, "size", size, len(chosen))]
        check_window(name, math.prod(sizes))
        marks = np.ones([max(0, extent) for extent in sizes], bool)
    if isinstance(marks, Array):
        raise sh.UnsupportedError(
            f"{name}: a traced footprint has no known count; capture a NumPy array instead"
        )
    spans = window_spans(name, "a footprint", marks.shape, x.ndim, chosen, origin, False)
    if not (count := int(marks.sum())):
        raise RuntimeError(f"{name}: the footprint has no true element, so windows are empty")
    rank = rank_among(count)
    if rank in (0, count - 1):
        origins = [span.before - span.size // 2 for span in spans]
        window = Window(name, None, marks, mode, cval, origins, sorted(chosen))
        return delivered(
            name, window.extreme(x, sh.maximum if rank else sh.minimum, output), output
        )
    edge = pad_mode(name, mode)
    padded = extended(x, spans, edge, fitted(cval, edge, x))
    found = ranks.valid(padded, marks.reshape(window_shape(spans, x.ndim)), rank)
    return delivered(name, found, output)
