"""Records calls to a target's library routines.

Every call keeps two conventions, so that `vmap` can add an axis to any of them:

- It acts on the last axes of its operands. The leading ones are a batch, the same on every operand
  and on the result, and no option holds an axis's number.
- It has one result. Several are flattened and packed along one last axis, in their common dtype.
"""

import math
from collections.abc import Sequence
from typing import Any

from shoal.graph import layout
from shoal.graph.dtypes import DType
from shoal.graph.node import CALL, Axis, Call, Node, Shape, c_strides


def call(name: str, args: Sequence[Node], shape: Shape, dtype: DType, **options: Any) -> Node:
    """The caller deals with empty operands that have a result which is not empty."""
    if 0 in shape:
        return layout.full(shape, 0, dtype)
    return Node(CALL, Call(name, tuple(options.items())), tuple(args), shape, dtype)


def call_with_results(
    name: str, matrices: Node, shapes: Sequence[Shape], dtype: DType, **options: Any
) -> list[Node]:
    """`shapes` are those of one matrix's results."""
    batch = matrices.shape[:-2]
    packed = call(name, [matrices], (*batch, sum(map(math.prod, shapes))), dtype, **options)
    results, start = [], 0
    for shape in shapes:
        if 0 in batch + shape:
            results.append(layout.full(batch + shape, 0, dtype))
            continue
        unpacked = Axis(tuple(enumerate(c_strides(shape), len(batch))), start)
        axes = (*layout.ALONG[: len(batch)], unpacked)
        results.append(layout.reindex(packed, batch + shape, axes))
        start += math.prod(shape)
    return results


def to_last(node: Node, axes: Sequence[int]) -> Node:
    """With these axes moved to the end, in this order."""
    return layout.transpose(node, _order(len(node.shape), axes))


def from_last(node: Node, axes: Sequence[int]) -> Node:
    """Undoes `to_last`."""
    order = _order(len(node.shape), axes)
    return layout.transpose(node, [order.index(axis) for axis in range(len(order))])


def _order(ndim: int, last: Sequence[int]) -> list[int]:
    return [*(axis for axis in range(ndim) if axis not in last), *last]
