"""Reductions and scans. Reductions keep their reduced axes, at length one."""

import functools
from collections.abc import Collection

from shoal.graph import layout
from shoal.graph.dtypes import INT32, INT64
from shoal.graph.elementwise import cast
from shoal.graph.node import REDUCE, REINDEX, SCAN, Axis, Node, Reduction, Scan, Shape, index

_EMPTY_RESULTS = {"sum": 0, "prod": 1}


@functools.lru_cache(maxsize=1024)
def _geometry(op: str, source: Shape, axes: tuple[int, ...]) -> tuple[Reduction, Shape]:
    blocks = tuple(n if axis in axes else 1 for axis, n in enumerate(source))
    return Reduction(op, blocks), tuple(1 if axis in axes else n for axis, n in enumerate(source))


@functools.lru_cache(maxsize=1024)
def _order(axes: tuple[Axis, ...], source: Shape, shape: Shape) -> tuple[int, ...] | None:
    """The source axis of each result axis, if the reindex is only a transposition."""
    straight = layout.ALONG[: len(shape)]
    if len(axes) != len(shape) or set(axes) != set(straight):
        return None
    order = tuple(map(axes.index, straight))
    return order if shape == tuple(source[axis] for axis in order) else None


def reduce(op: str, source: Node, axes: Collection[int]) -> Node:
    """sum, prod, min or max, in the source's dtype. On bool, sum is `any` and prod is `all`."""
    reduction, shape = _geometry(op, source.shape, tuple(axes))
    if 0 in reduction.blocks:
        if op not in _EMPTY_RESULTS:
            raise ValueError(_no_identity(op, source))
        return layout.full(shape, _EMPTY_RESULTS[op], source.dtype)
    if shape == source.shape and (op != "sum" or source.dtype.kind not in "fc"):
        return source  # but a float sum starts from 0.0, which turns -0.0 into 0.0
    inner = source.args
    if (
        inner
        and source.kind is REINDEX
        and (order := _order(source.attr, inner[0].shape, source.shape))
    ):
        # Blocks and lanes are chosen for axes that lie in memory in the order they are listed.
        return layout.transpose(reduce(op, inner[0], [order[axis] for axis in axes]), order)
    return Node(REDUCE, reduction, (source,), shape, source.dtype)


def arg_reduce(op: str, source: Node, axis: int) -> Node:
    """argmin or argmax: the int64 position of the first extreme, or of the first NaN."""
    length = source.shape[axis]
    if length == 0:
        raise ValueError(_no_identity(op, source))
    reduction, shape = _geometry(op, source.shape, (axis,))
    narrowest = INT32 if length < 2**31 else INT64  # twice the lanes
    positions = layout.reindex(index(length, narrowest), source.shape, (layout.ALONG[axis],))
    return cast(Node(REDUCE, reduction, (source, positions), shape, narrowest), INT64)


def scan(op: str, source: Node, axis: int) -> Node:
    """A running sum, prod, min or max, in the source's dtype."""
    if source.shape[axis] < 2:
        return source
    return Node(SCAN, Scan(op, axis), (source,), source.shape, source.dtype)


def _no_identity(op: str, source: Node) -> str:
    return f"{op}: an array of shape {source.shape} has no elements along the reduced axes"
