"""Ranks in long windows along one axis, by keeping the window sorted as it slides.

Each item takes a stretch of a signal. A step drops one element and inserts another in a single pass
without branches, so the lanes stay together.
"""

import math
from typing import Any

import shoal as sh
from shoal.array.handle import Array
from shoal.graph.dtypes import value_range

# In windows. An item spends one more on filling its first.
_STRETCH = 8
# Items in a group keep their windows side by side, and so in cache.
_GROUP = 32


def select(padded: Array, axis: int, width: int, rank: int) -> Array:
    """The element of this rank among each `width` neighbours along an axis."""
    lines = sh.moveaxis(padded, axis, -1)
    values = lines.reshape(-1)
    top = values.dtype.type(value_range(values.dtype)[1])
    if values.dtype.kind == "f":
        values = sh.where(sh.isnan(values), top, values)
    length = min(_STRETCH * width, math.ceil(values.size / _GROUP))
    groups = math.ceil(values.size / (length * _GROUP))
    values = sh.pad(values, (0, groups * _GROUP * length + width - 1 - values.size))
    stretches = sh.sliding_window_view(values, length + width - 1)[::length]
    steps = stretches.reshape(groups, _GROUP, -1).mT.copy()
    kept = sh.full_like(steps, top, shape=(groups, width + 1, _GROUP))
    found = sh.empty_like(steps, shape=(groups, length, _GROUP))
    sh.parallel_for_each((groups, _GROUP), _slide, steps, kept, top, rank, found)
    result = found.mT.reshape(-1)[: lines.size].reshape(lines.shape)[..., : 1 - width]
    if values.dtype.kind == "f":
        nans = sh.cumulative_sum(sh.isnan(lines), axis=-1, include_initial=True)
        result = sh.where(nans[..., width:] > nans[..., :-width], math.nan, result)
    return sh.moveaxis(result, -1, axis)


@sh.kernel(check_bounds=False)  # `select` makes every array to fit
def _slide(index: Any, steps: Any, kept: Any, top: Any, rank: int, found: Any) -> None:
    group, item = index
    width = kept.shape[1] - 1
    for time in range(steps.shape[1]):
        new, old = steps[group, time, item], top
        if time >= width:
            old = steps[group, time - width, item]
        here, carried = kept[group, 0, item], new
        for k in range(width):
            following = kept[group, k + 1, item]
            staying = here if here < old else following
            kept[group, k, item] = min(staying, carried)
            here, carried = following, max(staying, new)
        if time >= width - 1:
            found[group, time - width + 1, item] = kept[group, rank, item]
