"""Sorts along one axis, by the target's library."""

from typing import SupportsIndex

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import one_axis
from shoal.array.calls import call, from_last, to_last
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph import layout
from shoal.graph.dtypes import INT64
from shoal.graph.elementwise import apply
from shoal.graph.node import Axis, Node

_IS_STABLE = {"quicksort": False, "heapsort": False, "mergesort": True, "stable": True}


def sort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """A sorted copy; with `axis=None`, of the flattened array. NaN counts as the greatest value.

    It is stable whatever `kind` and `stable` allow, since that costs nothing here.

    >>> import shoal as sh
    >>> sh.sort(sh.asarray([3, 1, 2]), descending=True)
    Array([3, 2, 1], dtype=int64)
    """
    x = operands.as_array("sort", x)
    _must_be_stable("sort", kind, stable)
    rows, axes = _as_rows("sort", node_of(x), axis)
    if rows.shape[-1] > 1:
        rows = call("sort", [_reversed_if(descending, rows)], rows.shape, rows.dtype)
        rows = _reversed_if(descending, rows)
    return wrap(from_last(rows, axes), x._target)


def argsort(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The positions that would sort `x`. By default equal elements keep their order.

    >>> import shoal as sh
    >>> sh.argsort(sh.asarray([30, 10, 30, 20]))
    Array([1, 3, 0, 2], dtype=int64)
    """
    x = operands.as_array("argsort", x)
    stable = _must_be_stable("argsort", kind, stable)
    # As in NumPy, and unlike `sort`, this takes a 0-d array for a vector.
    rows, axes = _as_rows("argsort", layout.reshape(node_of(x), x.shape or (1,)), axis)
    order = call("argsort", [_reversed_if(descending, rows)], rows.shape, INT64, stable=stable)
    if descending:  # reversed twice, so that equal elements are in their first order again
        order = apply("subtract", [rows.shape[-1] - 1, _reversed_if(True, order)])
    return wrap(from_last(order, axes), x._target)


def sort_in_place(x: Array, axis: SupportsIndex, kind: str | None, stable: bool) -> None:
    with x._target.write_lock:
        assign(x, node_of(sort(x, one_axis("sort", axis, x.ndim), kind, stable=stable)))


def _must_be_stable(name: str, kind: str | None, stable: bool) -> bool:
    if kind is None:
        return bool(stable)
    if kind not in _IS_STABLE:
        raise ValueError(f"{name}: kind must be one of {', '.join(_IS_STABLE)}, not {kind!r}")
    return _IS_STABLE[kind]


def _as_rows(name: str, node: Node, axis: SupportsIndex | None) -> tuple[Node, list[int]]:
    if axis is None:
        return layout.reshape(node, (node.size,)), [0]
    axes = [one_axis(name, axis, len(node.shape))]
    return to_last(node, axes), axes


def _reversed_if(is_wanted: bool, rows: Node) -> Node:
    last = len(rows.shape) - 1
    if not is_wanted or rows.shape[last] < 2:
        return rows
    backwards = Axis(((last, -1),), rows.shape[last] - 1)
    return layout.reindex(rows, rows.shape, (*layout.ALONG[:last], backwards))
