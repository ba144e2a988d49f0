"""Running sums and products. Integers and booleans run in 64 bits, unless `dtype` is given."""

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import outputs, reductions
from shoal.array.arguments import one_axis
from shoal.array.handle import Array, node_of, wrap
from shoal.array.operands import as_array, converted, shared_target
from shoal.array.outputs import Output
from shoal.graph import layout
from shoal.graph.reductions import scan


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along an axis, which a vector need not name. It may start with its 0.

    >>> import shoal as sh
    >>> sh.cumulative_sum(sh.asarray([1, 2, 3]), include_initial=True)
    Array([0, 1, 3, 6], dtype=int64)
    """
    return _running("cumulative_sum", "sum", x, axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    include_initial: bool = False,
) -> Array:
    """The running product along an axis, which a vector need not name. It may start with its 1.

    >>> import shoal as sh
    >>> sh.cumulative_prod(sh.asarray([2, 3, 4]))
    Array([ 2,  6, 24], dtype=int64)
    """
    return _running("cumulative_prod", "prod", x, axis, dtype, out, include_initial)


def cumsum(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Output = None
) -> Array:
    """The running sum along an axis, or with `axis=None` of the flattened array.

    >>> import shoal as sh
    >>> sh.cumsum(sh.asarray([[1, 2], [3, 4]]))
    Array([ 1,  3,  6, 10], dtype=int64)
    """
    return _running("cumsum", "sum", x, axis, dtype, out, flattens=True)


def cumprod(
    x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None, out: Output = None
) -> Array:
    """The running product along an axis, or with `axis=None` of the flattened array.

    >>> import shoal as sh
    >>> sh.cumprod(sh.asarray([[1, 2], [3, 4]]), axis=0).tolist()
    [[1, 2], [3, 8]]
    """
    return _running("cumprod", "prod", x, axis, dtype, out, flattens=True)


def _running(
    name: str,
    op: str,
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    out: Output,
    include_initial: bool = False,
    flattens: bool = False,
) -> Array:
    with shared_target(name, (x, out)):
        x = as_array(name, x)
    if axis is None and x.ndim > 1 and not flattens:
        raise ValueError(f"{name}: an array of shape {x.shape} has several axes; pass axis=")
    total = reductions.total_dtype(name, x.dtype, dtype, out)
    node = converted(node_of(x), total)
    if axis is None or not node.shape:
        node = layout.reshape(node, (node.size,))
    axis = one_axis(name, 0 if axis is None else axis, len(node.shape))
    if node.size:
        node = scan(op, node, axis)
    if include_initial:
        slab = (*node.shape[:axis], 1, *node.shape[axis + 1 :])
        node = layout.concat([layout.full(slab, int(op == "prod"), total), node], axis)
    return outputs.deliver(name, wrap(node, x._target), out, "unsafe")
