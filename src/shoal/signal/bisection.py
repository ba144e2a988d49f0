"""Ranks in windows too large for a network, by a loop whose code does not grow with them.

Each window keeps a range of values that holds its answer. A round halves the range a few times, by
counting the elements in its lower half, and then draws both ends in to the nearest elements. So
every round rules out at least one value, and an outlier or a run of equal values costs only one.
"""

import math

import numpy as np
from numpy.typing import NDArray

import shoal as sh
from shoal.array.handle import Array
from shoal.graph.dtypes import value_range

_HALVINGS_PER_ROUND = 4


def select(padded: Array, footprint: NDArray[np.bool_], rank: int) -> Array:
    """The element of this rank under `footprint`, wherever that fits."""
    dtype = padded.dtype
    if dtype.kind == "b":
        return select(padded.astype(sh.uint8), footprint, rank).astype(sh.bool)
    axes = tuple(axis for axis, width in enumerate(footprint.shape) if width > 1)
    inner, mask = tuple(range(-len(axes), 0)), footprint.squeeze()
    windows = sh.sliding_window_view(sh.materialize(padded[...]), mask.shape, axes)
    bottom, top = value_range(dtype)
    # Counts as narrow as the elements stay in the same lanes.
    counter = np.promote_types(f"u{dtype.itemsize}", np.min_scalar_type(mask.sum()))
    is_under = None if mask.all() else sh.asarray(mask, device=padded.device)

    def under(is_wanted: Array) -> Array:
        return is_wanted if is_under is None else is_wanted & is_under

    def drawn_in(is_below: Array, is_above: Array) -> tuple[Array, Array]:
        """Stored apart, since PoCL can take minutes over a kernel with several reductions."""
        return (
            sh.materialize(sh.where(under(~is_below), windows, top).min(axis=inner)),
            sh.materialize(sh.where(under(~is_above), windows, bottom).max(axis=inner)),
        )

    def narrowed(ends: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = ends
        is_first = is_last = sh.zeros_like(low, dtype=sh.bool)
        for _ in range(_HALVINGS_PER_ROUND):
            middle, after = _cut(low, high)
            count = under(windows <= sh.expand_dims(middle, inner)).sum(inner, dtype=counter)
            count = sh.materialize(count)  # so that the halvings share their code
            is_lower = count > rank
            high, is_last = (
                sh.where(is_lower, middle, high),
                sh.where(is_lower, count == rank + 1, is_last),
            )
            low, is_first = (
                sh.where(is_lower, low, after),
                sh.where(is_lower, is_first, count == rank),
            )
        least, most = drawn_in(
            windows < sh.expand_dims(low, inner), windows > sh.expand_dims(high, inner)
        )
        is_open = ends[0] < ends[1]  # a NaN closes the range at once
        return (
            sh.where(is_open, sh.where(is_last, most, least), ends[0]),
            sh.where(is_open, sh.where(is_first, least, most), ends[1]),
        )

    nowhere = sh.zeros((), sh.bool, device=padded.device)
    start = drawn_in(nowhere, nowhere)
    found: Array = sh.while_loop(lambda ends: sh.any(ends[0] < ends[1]), narrowed, start)[0]
    return found


def _cut(low: Array, high: Array) -> tuple[Array, Array]:
    """Two consecutive values near the middle of a range."""
    if low.dtype.kind != "f":
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        return middle, middle + 1
    largest = np.finfo(low.dtype).max
    middle = sh.maximum(low, -largest) * 0.5 + sh.minimum(high, largest) * 0.5
    middle = sh.where((low <= middle) & (middle < high), middle, low)
    return middle, sh.nextafter(middle, math.inf)
