"""The least or greatest element of each window."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import shoal as sh
from shoal.array.arguments import Axes, distinct_axes, one_axis
from shoal.array.handle import Array
from shoal.ndimage import footprints, lines
from shoal.ndimage.filtering import (
    Integers,
    Modes,
    Output,
    box_passes,
    converted,
    delivered,
    extended,
    fitted,
    pad_mode,
    real_array,
    result_dtype,
    span,
    table,
    wide_float,
    window_spans,
)
from shoal.signal.inputs import flipped


def minimum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """The least of `size` neighbours along an axis.

    >>> import shoal as sh
    >>> sh.ndimage.minimum_filter1d([3, 1, 4, 1, 5], 3).tolist()
    [1, 1, 1, 1, 1]
    """
    return _along_axis(
        "minimum_filter1d", sh.minimum, input, size, axis, output, mode, cval, origin
    )


def minimum_filter(
    input: ArrayLike,
    size: Integers | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The least element in a box of `size`, or where `footprint` is true.

    >>> import shoal as sh
    >>> sh.ndimage.minimum_filter([[1, 2, 3], [4, 5, 6]], 3).tolist()
    [[1, 1, 2], [1, 1, 2]]
    """
    name = "minimum_filter"
    x, window = real_array(name, input), Window(name, size, footprint, mode, cval, origin, axes)
    return delivered(name, window.extreme(x, sh.minimum, output), output)


def maximum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Array:
    """The greatest of `size` neighbours along an axis.

    >>> import shoal as sh
    >>> sh.ndimage.maximum_filter1d([3, 1, 4, 1, 5], 3).tolist()
    [3, 4, 4, 5, 5]
    """
    return _along_axis(
        "maximum_filter1d", sh.maximum, input, size, axis, output, mode, cval, origin
    )


def maximum_filter(
    input: ArrayLike,
    size: Integers | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Array:
    """The greatest element in a box of `size`, or where `footprint` is true.

    >>> import shoal as sh
    >>> sh.ndimage.maximum_filter([[1, 2, 3], [4, 5, 6]], 3).tolist()
    [[5, 6, 6], [5, 6, 6]]
    """
    name = "maximum_filter"
    x, window = real_array(name, input), Window(name, size, footprint, mode, cval, origin, axes)
    return delivered(name, window.extreme(x, sh.maximum, output), output)


class Window:
    """A box or a footprint, and how it meets the edges. `heights` are added to its elements."""

    def __init__(
        self,
        name: str,
        size: Any,
        footprint: Any,
        mode: Modes,
        cval: Any,
        origin: Any,
        axes: Axes,
        heights: ArrayLike | None = None,
    ) -> None:
        self.name, self.mode, self.cval, self.origin, self.axes = name, mode, cval, origin, axes
        self.heights = None if heights is None else table(name, heights).astype(sh.float64)
        if self.heights is not None and footprint is None:
            size, footprint = None, np.ones(self.heights.shape, bool)
        self.size, self.footprint = size, footprints.given_footprint(name, size, footprint)
        if self.footprint is None:
            return
        is_known = isinstance(self.footprint, np.ndarray)
        if is_known and not self.footprint.any():
            raise ValueError(f"{name}: the footprint has no true element, so windows are empty")
        if is_known and self.heights is None and self.footprint.all():
            self.size, self.footprint = self.footprint.shape, None
        elif self.heights is not None and self.heights.shape != self.footprint.shape:
            raise RuntimeError(
                f"{name}: structure has shape {self.heights.shape}, but footprint has "
                f"{self.footprint.shape}; give them one shape"
            )

    def extreme(
        self, x: Array, choose: lines.Combine, output: Output = None, is_mirrored: bool = False
    ) -> Array:
        name, cval = self.name, self.cval
        dtype = result_dtype(name, output, x.dtype)
        if self.footprint is None:
            passes = box_passes(name, x, self.size, self.mode, self.origin, self.axes, is_mirrored)
            for window, edge in passes:
                x = lines.extreme(x, window, edge, cval, dtype, choose)
            return converted(x, dtype)
        footprint = flipped(self.footprint) if is_mirrored else self.footprint
        axes, edge = distinct_axes(name, self.axes, x.ndim), pad_mode(name, self.mode)
        spans = window_spans(
            name, "a footprint", footprint.shape, x.ndim, axes, self.origin, is_mirrored
        )
        cval = fitted(cval, edge, x)
        if self.heights is None:
            found = footprints.extreme_within(x, footprint, spans, edge, cval, choose)
            return converted(found, dtype)
        heights = flipped(self.heights) if is_mirrored else self.heights
        places = footprint if isinstance(footprint, np.ndarray) else np.ones(heights.shape, bool)
        padded, terms = extended(x, spans, edge, cval), list[Array]()
        for at in map(tuple, np.argwhere(places).tolist()):
            height = -heights[at] if choose is sh.minimum else heights[at]
            term = _raised(footprints.neighbour(padded, x.shape, spans, at), height, not terms)
            if places is not footprint:
                term = footprints.ignored_unless(footprint[at], term, choose)
            terms.append(term)
        return converted(footprints.combined(terms, choose), dtype)


def _raised(x: Array, height: Any, is_first: bool) -> Array:
    """SciPy adds a window's first height in float64, and the others in the dtype of `x`."""
    if x.dtype.kind == "f":
        return sh.add(x, height.astype(x.dtype))
    if is_first:
        return sh.add(x.astype(wide_float(x)), height.astype(wide_float(x)))
    x = x.astype(sh.uint8) if x.dtype == sh.bool else x
    return sh.add(x, height.astype(sh.int64).astype(x.dtype))


def _along_axis(
    name: str,
    choose: lines.Combine,
    input: ArrayLike,
    size: int,
    axis: int,
    output: Output,
    mode: str,
    cval: float,
    origin: int,
) -> Array:
    x = real_array(name, input)
    window = span(name, one_axis(name, axis, x.ndim), size, origin)
    dtype = result_dtype(name, output, x.dtype)
    return delivered(
        name, lines.extreme(x, window, pad_mode(name, mode), cval, dtype, choose), output
    )
