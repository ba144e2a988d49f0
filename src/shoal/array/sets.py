"""`isin`, and the distinct elements of an array. How many there are is evaluated at once."""

import math
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from shoal.array import compaction, operands
from shoal.array.arguments import one_axis
from shoal.array.differences import diff
from shoal.array.handle import Array, node_of, wrap
from shoal.array.scans import cumsum
from shoal.array.searching import bisect
from shoal.array.shaping import moveaxis
from shoal.array.sorting import argsort, sort
from shoal.array.taking import take
from shoal.graph import indexed, layout
from shoal.graph.dtypes import BOOL, INT64, UINT64
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Axis, Node, index

# Up to this many candidates, a comparison with each fuses with its neighbours and needs no sort.
_MAX_COMPARED = 16


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def isin(
    x1: ArrayLike, x2: ArrayLike, /, assume_unique: bool = False, invert: bool = False
) -> Array:
    """Whether each element of `x1` equals one of `x2`, or with `invert` none of them.

    The result is the same with and without `assume_unique`.

    >>> import shoal as sh
    >>> sh.isin(sh.arange(4), [1, 3, 8])
    Array([False,  True, False,  True], dtype=bool)
    """
    (values, candidates), target = operands.as_nodes("isin", (x1, x2))
    table, found = (
        layout.reshape(candidates, (candidates.size,)),
        layout.full(values.shape, 0, BOOL),
    )
    if table.size <= _MAX_COMPARED:
        for position in range(table.size):
            candidate = layout.reindex(table, (), (Axis((), position),))
            found = apply("logical_or", [found, apply("equal", [values, candidate])])
    else:
        dtype = operands.promoted([values, table])
        has_mixed_signs = dtype.kind == "f" and {values.dtype.kind, table.dtype.kind} == {"i", "u"}
        if has_mixed_signs:  # float64 would round them; they agree only below 2**63
            dtype = UINT64
        found = _is_among(cast(values, dtype), node_of(sort(wrap(cast(table, dtype), target))))
        if has_mixed_signs:
            found = apply("logical_and", [found, apply("greater_equal", [cast(values, INT64), 0])])
    return wrap(apply("logical_not", [found]) if invert else found, target)


def _is_among(values: Node, table: Node) -> Node:
    position = apply("minimum", [bisect(table, values, "left"), table.size - 1])
    return apply("equal", [values, indexed.gather(table, [position], values.shape)])


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements, in ascending order. Every NaN is distinct.

    >>> import shoal as sh
    >>> sh.unique_values(sh.asarray([3, 1, 3]))
    Array([1, 3], dtype=int64)
    """
    return _counted("unique_values", x, equal_nan=False).values


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """The distinct `values`, and the `counts` of each.

    >>> import shoal as sh
    >>> sh.unique_counts(sh.asarray([3, 1, 3])).counts
    Array([1, 2], dtype=int64)
    """
    return _counted("unique_counts", x, equal_nan=False)


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """The distinct `values`, and the `inverse_indices` into them that give `x` again.

    >>> import shoal as sh
    >>> sh.unique_inverse(sh.asarray([3, 1, 3])).inverse_indices
    Array([1, 0, 1], dtype=int64)
    """
    found = _distinct_elements("unique_inverse", x, equal_nan=False)
    return UniqueInverse(found.values, found.inverse_indices)


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """The distinct `values`, the `indices` of the first of each, `inverse_indices` and `counts`.

    >>> import shoal as sh
    >>> sh.unique_all(sh.asarray([3, 1, 3])).indices
    Array([1, 0], dtype=int64)
    """
    return _distinct_elements("unique_all", x, equal_nan=False)


def unique(
    x: ArrayLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct elements, or slices along `axis`, in ascending order.

    With a `return_` flag the result is a tuple, which adds those parts of `unique_all`.
    `equal_nan` makes one element of all the NaNs; slices that hold one are always distinct.

    >>> import shoal as sh
    >>> sh.unique(sh.asarray([3, 1, 3]), return_counts=True)
    (Array([1, 3], dtype=int64), Array([1, 2], dtype=int64))
    """
    x = operands.as_array("unique", x)
    if axis is not None and x.ndim == 1:
        one_axis("unique", axis, 1)
        axis = None
    if axis is not None:
        found = _distinct_slices(x, one_axis("unique", axis, x.ndim))
    elif return_index or return_inverse:
        found = _distinct_elements("unique", x, equal_nan)
    else:
        counted = _counted("unique", x, equal_nan)
        return tuple(counted) if return_counts else counted.values
    flags = return_index, return_inverse, return_counts
    extras = [part for part, is_wanted in zip(found[1:], flags) if is_wanted]
    return (found.values, *extras) if extras else found.values


def _counted(name: str, x: ArrayLike, equal_nan: bool) -> UniqueCounts:
    ordered = sort(_concrete(name, x).reshape(-1))
    starts = compaction.flatnonzero(_starts_a_run(ordered, equal_nan))
    return UniqueCounts(ordered[starts], diff(starts, append=ordered.size))


def _distinct_elements(name: str, x: ArrayLike, equal_nan: bool) -> UniqueAll:
    x = _concrete(name, x)
    flat = x.reshape(-1)
    order = argsort(flat, stable=True)
    indices, inverse, counts = _runs(order, _starts_a_run(flat[order], equal_nan))
    return UniqueAll(flat[indices], indices, inverse.reshape(x.shape), counts)


def _distinct_slices(x: Array, axis: int) -> UniqueAll:
    slices = moveaxis(_concrete("unique", x), axis, 0)
    rows = slices.reshape(len(slices), math.prod(slices.shape[1:]))
    order = wrap(index(len(rows), INT64), x._target)
    for column in reversed(range(rows.shape[1])):  # stable sorts, from the last key to the first
        order = order[argsort(rows[order, column], stable=True)]
    ordered = rows[order]
    indices, inverse, counts = _runs(order, _led(ordered, (ordered[1:] != ordered[:-1]).any(1)))
    return UniqueAll(take(x, indices, axis), indices, inverse, counts)


def _concrete(name: str, x: ArrayLike) -> Array:
    x = operands.as_array(name, x)
    compaction.require_values(name, node_of(x), "sort, and mark the elements that differ")
    return x


def _starts_a_run(ordered: Array, equal_nan: bool) -> Array:
    later, earlier = ordered[1:], ordered[:-1]
    differs = later != earlier
    if equal_nan and ordered.dtype.kind in "fc":
        differs &= earlier == earlier  # NaNs sort last
    return _led(ordered, differs)


def _led(ordered: Array, differs: Array) -> Array:
    """Adds the first element, which has none before it to differ from."""
    first = layout.full((min(1, len(ordered)),), True, BOOL)
    return wrap(layout.concat([first, node_of(differs)], 0), ordered._target)


def _runs(order: Array, is_start: Array) -> tuple[Array, Array, Array]:
    """Where each run began before sorting, the run of each element, and the runs' lengths."""
    starts = compaction.flatnonzero(is_start)
    inverse = wrap(layout.full(order.shape, 0, INT64), order._target)
    inverse[order] = cumsum(is_start) - 1
    return order[starts], inverse, diff(starts, append=order.size)
