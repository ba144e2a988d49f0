"""Where an array is not zero. The answer's length depends on the data, so these evaluate it."""

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import indexed, layout
from shoal.graph.dtypes import BOOL, INT64
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node, c_strides, index
from shoal.graph.reductions import reduce, scan
from shoal.runtime.evaluation import evaluate
from shoal.runtime.reading import read
from shoal.targets.interface import Target

_MAX_PIECE = 1 << 26  # elements of a mask, each of which takes eight bytes while it is compacted
_INSTEAD_OF_A_MASK = (
    "keep every element, as in sh.where(mask, x, 0). These can be traced too: `x[m] = scalar`, "
    "`x[m] = g(y[m])` with an element-wise g, and reductions such as `x[m].mean()`"
)


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in C order.

    >>> import shoal as sh
    >>> sh.nonzero(sh.asarray([[0, 3], [4, 0]]))
    (Array([0, 1], dtype=int64), Array([1, 0], dtype=int64))
    """
    x = operands.as_array("nonzero", x)
    if not x.ndim:
        raise ValueError("nonzero: a 0-d array has no axis to give indices along; pass x[None]")
    return tuple([wrap(node, x._target) for node in coordinates("nonzero", node_of(x), x._target)])


def flatnonzero(x: ArrayLike, /) -> Array:
    """The indices of the elements that are not zero, in the flattened array.

    >>> import shoal as sh
    >>> sh.flatnonzero(sh.asarray([[0, 3], [4, 0]]))
    Array([1, 2], dtype=int64)
    """
    x = operands.as_array("flatnonzero", x)
    return wrap(flat_positions("flatnonzero", node_of(x), x._target), x._target)


def argwhere(x: ArrayLike, /) -> Array:
    """A row of indices for each element that is not zero.

    >>> import shoal as sh
    >>> sh.argwhere(sh.asarray([[0, 3], [4, 0]])).tolist()
    [[0, 1], [1, 0]]
    """
    x = operands.as_array("argwhere", x)
    if not x.ndim:
        found = flat_positions("argwhere", node_of(x), x._target)
        return wrap(layout.full((found.size, 0), 0, INT64), x._target)
    columns = coordinates("argwhere", node_of(x), x._target)
    return wrap(operands.stacked("argwhere", columns, 1), x._target)


def coordinates(name: str, source: Node, target: Target) -> list[Node]:
    flat = flat_positions(name, source, target)
    if not flat.size:
        return [flat] * len(source.shape)
    found = []
    for axis, (extent, stride) in enumerate(zip(source.shape, c_strides(source.shape))):
        steps = flat if stride == 1 else apply("floor_divide", [flat, stride])
        found.append(apply("remainder", [steps, extent]) if axis else steps)
    return found


def flat_positions(name: str, source: Node, target: Target) -> Node:
    if not source.size:
        return layout.full((0,), 0, INT64)
    require_values(name, source, _INSTEAD_OF_A_MASK)
    mask = node_of(wrap(layout.reshape(cast(source, BOOL), (source.size,)), target))
    if mask.size <= _MAX_PIECE or target.gateway:  # a cluster cuts arrays up by itself
        return _true_positions(mask, source.buffer is None, target)
    evaluate([mask], target)
    pieces = []
    for start in range(0, mask.size, _MAX_PIECE):
        length = min(_MAX_PIECE, mask.size - start)
        piece = layout.reindex(mask, (length,), (layout.ALONG[0]._replace(offset=start),))
        found = _true_positions(piece, False, target)
        pieces.append(apply("add", [found, start]) if found.size else found)
    return layout.concat(pieces, 0)


def _true_positions(mask: Node, must_store: bool, target: Target) -> Node:
    """A running count says where each position goes. The unwanted go to one slot past the end."""
    total = node_of(wrap(reduce("sum", cast(mask, INT64), (0,)), target))
    evaluate([mask, total] if must_store else [total], target)
    count = int(read(total, target).item())
    if count in (0, mask.size):
        return index(count, INT64) if count else layout.full((0,), 0, INT64)
    earlier = apply("subtract", [scan("sum", cast(mask, INT64), 0), 1])
    slots = apply("where", [mask, earlier, count])
    table = indexed.scatter(layout.full((count + 1,), 0, INT64), [slots], index(mask.size, INT64))
    evaluate([node_of(wrap(table, target))], target)  # or a traced reader would redo it each call
    return layout.reindex(table, (count,), layout.ALONG[:1])


def require_values(name: str, source: Node, instead: str) -> None:
    if source.is_traced:
        raise TypeError(
            f"{name}: the shape of the result depends on the values of a traced array of shape "
            f"{source.shape}. Do this outside the traced function, or {instead}"
        )
