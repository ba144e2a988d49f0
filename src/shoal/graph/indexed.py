"""Nodes whose positions come from data: gathers, scatters, and the check of an index."""

from collections.abc import Sequence

from shoal.graph import layout
from shoal.graph.dtypes import INT64, UINT64
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import CHECK, GATHER, SCATTER, Node, Shape, index
from shoal.graph.site import current_site


def checked(indices: Node, extent: int) -> Node:
    """Integers as int64 positions in `range(extent)`, counting negative ones from the end.

    One that is out of range raises `IndexError` when it is computed.
    """
    if extent == 0 and indices.size:
        raise IndexError("indexing: no index is in bounds for an axis of length 0")
    if indices.dtype is UINT64:  # or a huge index would turn negative, and count from the end
        indices = apply("minimum", [indices, 2**63 - 1])
    node = Node(CHECK, extent, (cast(indices, INT64),), indices.shape, INT64)
    node.site = current_site()
    return node


def along(shape: Shape, axis: int) -> Node:
    """Each element's own position along an axis. As an index, it costs nothing."""
    return layout.reindex(index(shape[axis], INT64), shape, (layout.ALONG[axis],))


def gather(source: Node, indices: Sequence[Node], shape: Shape) -> Node:
    """`source[indices]`, with an int64 index for each axis that broadcasts to `shape`.

    Every index must be in range: from `checked` or `along`, or clamped. Kernels trust them.
    """
    if 0 in shape:
        return layout.full(shape, 0, source.dtype)
    if not indices:
        return layout.broadcast(source, shape)
    args = (source, *(layout.broadcast(each, shape) for each in indices))
    return Node(GATHER, None, args, shape, source.dtype)


def scatter(base: Node, indices: Sequence[Node], values: Node, op: str | None = None) -> Node:
    """`base` after `base[indices] = values`, one value at a time in C order.

    With `op`, a two-operand operation of the table, each value is combined with what is there.
    `values` has the dtype of `base`, and the indices are as in `gather`, for the shape of `values`.
    """
    if 0 in values.shape:
        return base
    args = (base, values, *(layout.broadcast(each, values.shape) for each in indices))
    return Node(SCATTER, op, args, base.shape, base.dtype)
