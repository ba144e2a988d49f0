"""The few greatest or least elements of each row."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from shoal.array.arguments import integer, one_axis
from shoal.array.creation import zeros
from shoal.array.elementwise import where
from shoal.array.handle import Array
from shoal.array.joining import concat
from shoal.array.nan_reductions import nanmin
from shoal.array.progressions import arange
from shoal.array.scans import cumsum
from shoal.array.shaping import broadcast_to, moveaxis
from shoal.array.sorting import argsort, sort
from shoal.array.taking import put_along_axis, take_along_axis
from shoal.graph.dtypes import INT64
from shoal.statistics.checks import real_array
from shoal.statistics.ranks import MIN_PARTITIONED_LENGTH, partitioned

_MIN_BLOCK = 4  # with shorter blocks, the two sorts are as long as one of the whole row
_MIN_LONG_BLOCK = 6  # with shorter blocks, partitioning a long row is quicker


class TopK(NamedTuple):
    values: Array
    indices: Array


def top_k(x: ArrayLike, k: int, axis: int | None = -1, largest: bool = True) -> TopK:
    """The `values` and `indices` of the `k` largest elements along an axis, or of the smallest.

    The most extreme comes first, and of equal elements the earliest. NaN counts as the greatest
    value, as in `sort`. With `axis=None`, the array is flattened.

    >>> import shoal as sh
    >>> sh.top_k(sh.asarray([3, 9, 1, 7]), 2)
    TopK(values=Array([9, 7], dtype=int64), indices=Array([1, 3], dtype=int64))
    """
    x = real_array("top_k", "x", x)
    if axis is None:
        x, axis = x.reshape(-1), 0
    axis, k = one_axis("top_k", axis, x.ndim), integer("top_k", "k", k)
    if not 0 <= k <= x.shape[axis]:
        raise ValueError(
            f"top_k: k must be from 0 to {x.shape[axis]}, the length of axis {axis}, not {k}"
        )
    rows = moveaxis(x, axis, -1)
    with x._target:
        indices = _leading(rows, k, bool(largest))
    return TopK(*[moveaxis(a, -1, axis) for a in (take_along_axis(rows, indices), indices)])


def _leading(rows: Array, k: int, largest: bool) -> Array:
    """Sorts only some candidates, which stay in their order so that the earliest wins a tie."""
    length = rows.shape[-1]
    block = math.isqrt(length // k) if k and rows.size else 0
    if block and block < _MIN_LONG_BLOCK and length >= max(MIN_PARTITIONED_LENGTH, 2 * k):
        candidates = _up_to_threshold(rows, k, largest)
    elif block >= _MIN_BLOCK:
        candidates = _in_best_blocks(rows, k, largest, block)
    else:
        return argsort(rows, descending=largest)[..., :k].copy()
    order = argsort(take_along_axis(rows, candidates), descending=largest)
    return take_along_axis(candidates, order[..., :k])


def _in_best_blocks(rows: Array, k: int, largest: bool, block: int) -> Array:
    """The best `k` elements lie in the `k` blocks whose own best are best, or in the remainder."""
    *batch, length = rows.shape
    whole = length - length % block
    blocks = rows[..., :whole].reshape(*batch, -1, block)
    best = blocks.max(-1) if largest else nanmin(blocks, -1)
    chosen = sort(argsort(best, descending=largest)[..., :k])
    inside = (chosen[..., None] * block + arange(block)).reshape(*batch, -1)
    return concat([inside, broadcast_to(arange(whole, length), (*batch, length - whole))], axis=-1)


def _up_to_threshold(rows: Array, k: int, largest: bool) -> Array:
    """Those that beat the `k`th best element, and then as many as fit of those that equal it."""
    *batch, length = rows.shape
    rank = length - k if largest else k - 1
    threshold = partitioned(rows, (rank,))[..., rank : rank + 1]
    high, low = (rows, threshold) if largest else (threshold, rows)
    beats = (high > low) | ((high != high) & (low == low))
    ties = (high == low) | ((high != high) & (low != low))
    after_winners = beats.sum(-1, keepdims=True) + cumsum(ties, -1)
    places = where(beats, cumsum(beats, -1), where(ties, after_winners, k + 1)).clip(1, k + 1)
    found = zeros((*batch, k + 2), INT64)
    put_along_axis(found, places, arange(length), -1)
    return found[..., 1:-1]
