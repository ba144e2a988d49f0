"""Which bin each element falls in, and how many fall in each."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import compaction, operands
from shoal.array.arguments import integer, is_sequence
from shoal.array.creation import zeros
from shoal.array.elementwise import clip, where
from shoal.array.evaluation import evaluate
from shoal.array.guards import checked_as_one, is_traced, unless
from shoal.array.handle import Array, node_of, wrap
from shoal.array.hints import materialize
from shoal.array.searching import searchsorted
from shoal.graph import indexed, layout
from shoal.graph.dtypes import COMPLEX128, FLOAT64, INT32, INT64
from shoal.graph.elementwise import cast
from shoal.statistics.checks import real_array
from shoal.statistics.edges import Bins, Range, bin_edges, samples


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`.

    The greatest element decides the length, and is evaluated at once. Under `jit` the length is
    `minlength`, and an element that does not fit raises `ValueError`.

    >>> import shoal as sh
    >>> sh.bincount(sh.asarray([0, 3, 1, 3]))
    Array([1, 1, 0, 2], dtype=int64)
    """
    name = "bincount"
    with operands.shared_target(name, (x, weights)):
        is_empty_list = isinstance(x, list | tuple) and not x
        x = zeros(0, INT64) if is_empty_list else operands.as_array(name, x)
        if x.ndim != 1:
            raise ValueError(f"{name}: x must be a vector, not of shape {x.shape}; pass x.ravel()")
        if x.dtype.kind not in "biu":
            raise TypeError(f"{name}: x must hold integers, not {x.dtype}; convert it with astype")
        if weights is not None:
            weights = real_array(name, "the weights", weights).astype(x.device.default_dtype())
        x, given = samples(name, x, weights)
    if (length := integer(name, "minlength", minlength)) < 0:
        raise ValueError(f"{name}: minlength must not be negative, but is {length}")
    if not x.size or (x.dtype.kind == "u" and np.iinfo(x.dtype).max < length):
        return _tally(x, length, given)
    if is_traced(x) and length:
        error = ValueError(
            f"{name}: an element is negative, or is not below minlength={length}, which is the "
            "length in a traced function; raise minlength"
        )
        is_outside = (x < 0) | (x >= length)
        return unless(is_outside, error, _tally(where(is_outside, 0, x), length, given))
    compaction.require_values(name, node_of(x), "pass a minlength above every element")
    least, greatest = map(int, evaluate(x.min(), x.max()))
    if least < 0:
        raise ValueError(f"{name}: x must not be negative, but holds {least}; subtract x.min()")
    if greatest >= 2**60:
        raise ValueError(f"{name}: x holds {greatest}, which needs too many bins; use sh.unique")
    return _tally(x, max(length, greatest + 1), given)


@checked_as_one
def histogram(
    a: ArrayLike,
    bins: Bins = 10,
    range: Range = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """How many elements fall in each bin, or the sum of their `weights`; and the bins' edges.

    `bins` is a number of equal bins over `range` (by default the data's), a vector of edges, or
    the name of one of NumPy's rules, such as "auto". A bin includes its left edge, and the last
    its right edge too. With `density`, the result integrates to 1. Only a rule cannot be traced.
    As in NumPy, given edges take the place of `range`.

    >>> import shoal as sh
    >>> sh.histogram(sh.asarray([0.5, 1.0, 2.0, 7.0]), 2, range=(0, 2))
    (Array([1, 2], dtype=int64), Array([0., 1., 2.], dtype=float64))
    """
    name = "histogram"
    with operands.shared_target(name, (a, bins, range, weights)):
        x, given = samples(name, a, weights)
        edges = bin_edges(name, x, bins, range, given is not None)
    count, is_inside = edges.size - 1, _is_within(x, edges[0], edges[-1])
    if is_sequence(bins):
        slots = searchsorted(edges[1:-1], x, "right")
    else:
        slots = _equal_bin(x, edges)
        if x.dtype.kind != "f" and x.itemsize == 8 and range is not None:
            is_inside &= _is_within(x, *range) | (range[0] == range[1])  # the edges are rounded
    # Stored, since a scatter would find them one at a time and on one thread.
    slots = materialize(where(is_inside, slots, count).astype(np.min_scalar_type(count)))
    totals = _tally(slots, count + 1, given)[:count]
    if density:
        wide = edges.device.default_dtype()
        widths, whole = (edges[1:] - edges[:-1]).astype(wide), totals.sum().astype(wide)
        return totals.astype(wide) / widths / whole, edges
    return totals.copy(), edges


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """For each element, the `i` with `bins[i - 1] <= x < bins[i]`. `right` closes the other side.

    The edges may also descend, and then `bins[i - 1] > x >= bins[i]`.

    >>> import shoal as sh
    >>> sh.digitize(sh.asarray([-1.0, 0.0, 2.5, 9.0]), [0, 1, 5])
    Array([0, 1, 2, 3], dtype=int64)
    """
    name = "digitize"
    with operands.shared_target(name, (x, bins)):
        x, edges = real_array(name, "x", x), real_array(name, "bins", bins)
    if edges.ndim != 1:
        raise ValueError(f"{name}: bins must be a vector, not of shape {edges.shape}")
    rises, falls = (edges[:-1] < edges[1:]).any(), (edges[:-1] > edges[1:]).any()
    error = ValueError(f"{name}: bins must increase or decrease monotonically; sort them")
    ascending = unless(rises & falls, error, where(falls, edges[::-1], edges))
    found = searchsorted(materialize(ascending), x, "left" if right else "right")
    return where(falls, edges.size - found, found)


def _is_within(x: Array, first: Any, last: Any) -> Array:
    is_within: Array = (x >= first) & (x <= last)
    return is_within


def _equal_bin(x: Array, edges: Array) -> Array:
    """Arithmetic may miss by one beside an edge, so the edges themselves have the last word."""
    x, count = x.astype(edges.dtype), edges.size - 1
    estimate = (x - edges[0]) / (edges[-1] - edges[0]) * count
    slots = clip(estimate.astype(INT32 if count < 2**31 else INT64), 0, count - 1)
    at = cast(node_of(slots), INT64)
    left, right = [
        wrap(indexed.gather(node_of(side), [at], x.shape), x._target)
        for side in (edges[:-1], edges[1:])
    ]
    return clip(slots - (x < left) + (x >= right), 0, count - 1)


def _tally(slots: Array, length: int, weights: Array | None) -> Array:
    """Every slot must be in `range(length)`. Weights are summed in double precision."""
    if weights is None:
        amounts = layout.full(slots.shape, 1, INT64)
    else:
        wide = {"f": FLOAT64, "c": COMPLEX128}.get(weights.dtype.kind, INT64)
        amounts = cast(node_of(weights), weights.device.default_dtype(wide))
    empty = layout.full((length,), 0, amounts.dtype)
    totals = indexed.scatter(empty, [cast(node_of(slots), INT64)], amounts, "add")
    return wrap(totals if weights is None else cast(totals, weights.dtype), slots._target)
