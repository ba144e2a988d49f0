"""Look-ups in sorted tables: `searchsorted`, and `interp`, which is built on it."""

from typing import Any

from numpy.typing import ArrayLike

from shoal.array import keys, operands
from shoal.array.elementwise import where
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array, node_of, wrap
from shoal.array.sorting import argsort
from shoal.graph import indexed, layout
from shoal.graph.dtypes import COMPLEX128, FLOAT64, INT64
from shoal.graph.elementwise import apply, as_node, cast
from shoal.graph.node import Node


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: str = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where each of `x2` would go in the ascending vector `x1`: left or right of its equals.

    `sorter` holds the indices that sort `x1`, if it is not sorted. NaN comes last.

    >>> import shoal as sh
    >>> sh.searchsorted(sh.asarray([1, 3, 3, 7]), [0, 3, 9], side="right")
    Array([0, 3, 4], dtype=int64)
    """
    name = "searchsorted"
    if side not in ("left", "right"):
        raise ValueError(f'{name}: side must be "left" or "right", not {side!r}')
    with operands.shared_target(name, (x1, x2, sorter)) as target:
        x1 = operands.as_array(name, x1)
    if x1.ndim != 1:
        raise ValueError(f"{name}: the sorted array must be a vector, not of shape {x1.shape}")
    table = node_of(x1) if sorter is None else _in_order(x1, sorter)
    (_, sought), _ = operands.as_operands(name, (x1, x2))
    try:
        values = as_node(sought, operands.promoted([table, sought]))
    except OverflowError:  # a Python integer beyond the table's dtype
        values = operands.to_node(name, x2, target)
    dtype = operands.promoted([table, values])
    return wrap(bisect(cast(table, dtype), cast(values, dtype), side), target, is_scalar=True)


def bisect(table: Node, values: Node, side: str) -> Node:
    """A binary search without branches: every value takes the same number of steps."""
    low, length = layout.full(values.shape, 0, INT64), table.size
    while length:
        half = max(1, length // 2)  # the answer lies in `low + range(length + 1)`
        entry = indexed.gather(table, [apply("add", [low, half - 1])], values.shape)
        low = apply("where", [_is_passed(entry, values, side), apply("add", [low, half]), low])
        length -= half
    return low


def _is_passed(entry: Node, value: Node, side: str) -> Node:
    is_before = apply("less" if side == "left" else "less_equal", [entry, value])
    if entry.dtype.kind not in "fc":
        return is_before
    is_last = apply("isnan", [value])
    if side == "left":
        is_last = apply("logical_and", [is_last, apply("equal", [entry, entry])])
    return apply("logical_or", [is_before, is_last])


def _in_order(x: Array, sorter: Any) -> Node:
    order = operands.to_node("searchsorted", sorter, x._target)
    if order.dtype.kind not in "iu":
        raise TypeError(f"searchsorted: sorter must hold integers, not {order.dtype}")
    if order.shape != x.shape:
        raise ValueError(f"searchsorted: sorter has shape {order.shape}, and the array {x.shape}")
    positions = keys.positions("searchsorted", order, x.size, x._target)
    return indexed.gather(node_of(x), [positions], x.shape)


@checked_as_one
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: float | None = None,
) -> Array:
    """The piecewise linear function through the points `(xp, fp)`, at `x`. `xp` must ascend.

    Outside them it is `left` and `right`, by default the first and last of `fp`. With `period`,
    the points repeat instead, and may come in any order.

    >>> import shoal as sh
    >>> sh.interp([-1.0, 0.5, 1.5], [0, 1, 2], [0, 10, 30])
    Array([ 0.,  5., 20.], dtype=float64)
    """
    with operands.shared_target("interp", (x, xp, fp, left, right)) as target:
        x, xp, fp = [operands.as_array("interp", value) for value in (x, xp, fp)]
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length above zero, not of shapes "
            f"{xp.shape} and {fp.shape}"
        )
    if "c" in (x.dtype.kind, xp.dtype.kind):
        raise TypeError(f"interp: x and xp must be real, not {x.dtype} and {xp.dtype}")
    x, xp = x.astype(target.default_dtype()), xp.astype(target.default_dtype())
    fp = fp.astype(target.default_dtype(COMPLEX128 if fp.dtype.kind == "c" else FLOAT64))
    if period is not None:
        if left is not None or right is not None:
            raise ValueError("interp: with a period nothing lies outside; leave out left and right")
        x, xp, fp = _one_period(x, xp, fp, period)
    ends = [
        default if end is None else wrap(operands.to_node("interp", end, target, fp.dtype), target)
        for end, default in ((left, fp[0]), (right, fp[-1]))
    ]
    if any(end.ndim for end in ends):
        raise TypeError("interp: left and right must each be one number")
    if xp.size == 1:
        inside = fp[0]
    elif fp.dtype.kind == "c":
        parts = [node_of(_between(x, xp, part)) for part in (fp.real, fp.imag)]
        inside = wrap(apply("complex", parts), target)
    else:
        inside = _between(x, xp, fp)
    return where(x < xp[0], ends[0], where(x > xp[-1], ends[1], inside))


def _one_period(x: Array, xp: Array, fp: Array, period: Any) -> tuple[Array, Array, Array]:
    """The points in order, with one more from the period on each side."""
    if not isinstance(period, Array) and period == 0:
        raise ValueError("interp: period must not be zero")
    period = abs(period)
    order = argsort(xp % period)
    xp, fp = (xp % period)[order], fp[order]
    extended = [(xp[-1:] - period, xp, xp[:1] + period), (fp[-1:], fp, fp[:1])]
    xp, fp = [wrap(layout.concat([*map(node_of, row)], 0), x._target) for row in extended]
    return x % period, xp, fp


def _between(x: Array, xp: Array, fp: Array) -> Array:
    # Searching the inner points alone gives a segment that exists, even for an `x` outside.
    segment = bisect(node_of(xp[1:-1]), node_of(x), "right")
    slopes = (fp[1:] - fp[:-1]) / (xp[1:] - xp[:-1])
    slope, x0, x1, f0, f1 = [
        wrap(indexed.gather(node_of(table), [segment], x.shape), x._target)
        for table in (slopes, xp[:-1], xp[1:], fp[:-1], fp[1:])
    ]
    # An infinite value at one end makes NaN of the line from that end, but not from the other.
    forwards, backwards = slope * (x - x0) + f0, slope * (x - x1) + f1
    backwards = where((backwards != backwards) & (f0 == f1) & (x == x), f0, backwards)
    line = where(forwards == forwards, forwards, backwards)
    return where(x == x1, f1, where(x == x0, f0, line))
