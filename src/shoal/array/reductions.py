"""Reductions along any axes. `axis=None` means all of them; `keepdims` leaves them at length 1."""

from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import operands, outputs
from shoal.array.arguments import Axes, integer
from shoal.array.handle import Array, node_of
from shoal.array.operands import checked_dtype, converted
from shoal.array.outputs import Output
from shoal.array.reducing import Reducing, reducing
from shoal.array.selection_reductions import masking
from shoal.graph import layout
from shoal.graph.dtypes import BOOL, INT64, UINT64, DType
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node
from shoal.graph.ops import REDUCERS, common_type
from shoal.graph.reductions import arg_reduce, reduce

# What a dtype's kind is accumulated in, where that is not the dtype itself.
_TOTALS = {"b": INT64, "i": INT64, "u": UINT64}


@masking
def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The sum. Integers and booleans are added in 64 bits, unless `dtype` says otherwise.

    >>> import shoal as sh
    >>> sh.sum(sh.asarray([[1, 2], [3, 4]]), axis=0)
    Array([4, 6], dtype=int64)
    """
    return total("sum", reducing("sum", x, axis, keepdims, out, where), dtype, initial)


@masking
def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The product. Integers and booleans are multiplied in 64 bits, unless `dtype` is given.

    >>> import shoal as sh
    >>> sh.prod(sh.asarray([2, 3, 4]))
    Array(24, dtype=int64)
    """
    return total("prod", reducing("prod", x, axis, keepdims, out, where), dtype, initial)


@masking
def min(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The least element, or NaN if there is one.

    >>> import shoal as sh
    >>> sh.min(sh.asarray([3, 1, 2]))
    Array(1, dtype=int64)
    """
    call = reducing("min", x, axis, keepdims, out, where)
    return call.finish(extreme("min", call, initial))


@masking
def max(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The greatest element, or NaN if there is one.

    >>> import shoal as sh
    >>> sh.max(sh.asarray([3, 1, 2]))
    Array(3, dtype=int64)
    """
    call = reducing("max", x, axis, keepdims, out, where)
    return call.finish(extreme("max", call, initial))


def ptp(x: ArrayLike, /, axis: Axes = None, out: Output = None, *, keepdims: bool = False) -> Array:
    """The greatest element less the least: "peak to peak".

    >>> import shoal as sh
    >>> sh.ptp(sh.asarray([3, 1, 7]))
    Array(6, dtype=int64)
    """
    call = reducing("ptp", x, axis, keepdims, out)
    return call.finish(apply("subtract", [extreme(op, call, None) for op in ("max", "min")]))


@masking
def any(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """Whether some element is not zero.

    >>> import shoal as sh
    >>> sh.any(sh.asarray([0, 2]))
    Array(True, dtype=bool)
    """
    call = reducing("any", x, axis, keepdims, out, where)
    return call.finish(call.fold("sum", cast(node_of(call.x), BOOL), False))


@masking
def all(
    x: ArrayLike,
    /,
    axis: Axes = None,
    out: Output = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
) -> Array:
    """Whether no element is zero.

    >>> import shoal as sh
    >>> sh.all(sh.asarray([0, 2]))
    Array(False, dtype=bool)
    """
    call = reducing("all", x, axis, keepdims, out, where)
    return call.finish(call.fold("prod", cast(node_of(call.x), BOOL), True))


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero.

    >>> import shoal as sh
    >>> sh.count_nonzero(sh.asarray([0.0, 0.5, 2.0]))
    Array(2, dtype=int64)
    """
    call = reducing("count_nonzero", x, axis, keepdims, None)
    return call.finish(reduce("sum", cast(cast(node_of(call.x), BOOL), INT64), call.axes))


def argmin(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The position of the first least element or NaN; with `axis=None`, in the flattened array.

    >>> import shoal as sh
    >>> sh.argmin(sh.asarray([3, 1, 1]))
    Array(1, dtype=int64)
    """
    call = searching("argmin", x, axis, keepdims, out)
    return call.finish(position("argmin", node_of(call.x), call.axes))


def argmax(
    x: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    out: Output = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The position of the first greatest element or NaN; with `axis=None`, in the flattened array.

    >>> import shoal as sh
    >>> sh.argmax(sh.asarray([[1, 9], [7, 2]]), axis=1)
    Array([1, 0], dtype=int64)
    """
    call = searching("argmax", x, axis, keepdims, out)
    return call.finish(position("argmax", node_of(call.x), call.axes))


def total_dtype(name: str, source: DType, dtype: DTypeLike | None, out: Output) -> DType:
    if dtype is not None:
        return checked_dtype(name, dtype)
    if out is not None and (into := outputs.destination(name, out)) is not None:
        return common_type(source, into.dtype)
    return _TOTALS.get(source.kind, source)


def total(op: str, call: Reducing, dtype: DTypeLike | None, initial: ArrayLike | None) -> Array:
    source = converted(node_of(call.x), total_dtype(call.name, call.x.dtype, dtype, call.out))
    node = call.fold(op, source, op == "prod")
    if initial is not None:
        node = apply(REDUCERS[op], [_initial(call, initial, node.dtype), node])
    return call.finish(node)


def extreme(op: str, call: Reducing, initial: ArrayLike | None) -> Node:
    source = node_of(call.x)
    if initial is None:
        if call.selected is not None:
            raise ValueError(f"{call.name}: where= may select nothing; give initial= as well")
        return reduce(op, source, call.axes)
    start = _initial(call, initial, source.dtype)
    if not source.size:
        return layout.broadcast(start, reduce("sum", source, call.axes).shape)
    return apply(REDUCERS[op], [start, call.fold(op, source, start)])


def _initial(call: Reducing, initial: ArrayLike, dtype: DType) -> Node:
    target = operands.shared_target(call.name, (call.x, initial))
    node = operands.to_node(call.name, initial, target, dtype)
    if node.shape:
        raise ValueError(f"{call.name}: initial must be one number, not of shape {node.shape}")
    return node


def searching(
    name: str, x: ArrayLike, axis: SupportsIndex | None, keepdims: bool, out: Output
) -> Reducing:
    """A call that looks along one axis, or through the flattened array."""
    return reducing(name, x, None if axis is None else integer(name, "axis", axis), keepdims, out)


def position(op: str, source: Node, axes: tuple[int, ...]) -> Node:
    if len(axes) == 1:
        return arg_reduce(op, source, axes[0])
    flat = layout.reshape(source, (source.size,))
    return layout.reshape(arg_reduce(op, flat, 0), (1,) * len(axes))
