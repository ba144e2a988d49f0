"""Sorts by key, and scans and reductions over runs of equal keys, as in Thrust and ArrayFire."""

from typing import Any

from numpy.typing import ArrayLike

from shoal.array import compaction, operands
from shoal.array.arguments import one_axis
from shoal.array.boundaries import pad, shift
from shoal.array.elementwise import where
from shoal.array.handle import Array, node_of
from shoal.array.reductions import total_dtype
from shoal.array.shaping import moveaxis
from shoal.array.sorting import argsort
from shoal.array.taking import take, take_along_axis
from shoal.array.ufuncs import add, maximum, minimum, multiply
from shoal.graph.dtypes import DType, value_range
from shoal.statistics.checks import real_array
from shoal.statistics.segments import Combine, segmented_scan

_COMBINERS: dict[str, Combine] = {"sum": add, "prod": multiply, "min": minimum, "max": maximum}
_SYNONYMS = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}


def sort_by_key(
    keys: ArrayLike, values: ArrayLike, axis: int = -1, *, descending: bool = False
) -> tuple[Array, Array]:
    """The sorted keys, and the values in their order. Equal keys keep their order.

    `keys` has the shape of `values`, or is a vector as long as its `axis`.

    >>> import shoal as sh
    >>> sh.sort_by_key(sh.asarray([2, 0, 1]), [0.2, 0.0, 0.1])
    (Array([0, 1, 2], dtype=int64), Array([0. , 0.1, 0.2], dtype=float64))
    """
    keys, values, axis = _paired("sort_by_key", keys, values, axis)
    if keys.ndim == 1:
        order = argsort(keys, descending=descending)
        return keys[order], take(values, order, axis)
    order = argsort(keys, axis, descending=descending)
    return take_along_axis(keys, order, axis), take_along_axis(values, order, axis)


def scan_by_key(
    keys: ArrayLike, values: ArrayLike, op: Any = "sum", *, inclusive: bool = True, axis: int = -1
) -> Array:
    """A running "sum", "prod", "min" or "max", which starts again wherever the key changes.

    Without `inclusive`, each element's own value is left out, so a run starts with the identity of
    `op`. `keys` has the shape of `values`, or is a vector as long as its `axis`. Dtypes are those
    of the reduction, and no run loses accuracy to another. Use `axis` for batches, not `vmap`.

    >>> import shoal as sh
    >>> sh.scan_by_key(sh.asarray([7, 7, 2, 2, 7]), [1, 2, 3, 4, 5])
    Array([1, 3, 3, 7, 5], dtype=int64)
    """
    name = "scan_by_key"
    keys, values, axis = _paired(name, keys, values, axis)
    op, rows = _operation(name, op, moveaxis(values, axis, -1))
    if rows.size:
        starts = _starts(keys if keys.ndim == 1 else moveaxis(keys, axis, -1))
        rows = segmented_scan(_COMBINERS[op], starts, rows)
        if not inclusive:
            rows = where(starts, _identity(op, rows.dtype), shift(rows, 1, axis=-1))
    return moveaxis(rows, -1, axis).copy()


def reduce_by_key(
    keys: ArrayLike, values: ArrayLike, op: Any = "sum", *, axis: int = -1
) -> tuple[Array, Array]:
    """The key of each run of equal keys, and the "sum", "prod", "min" or "max" of its values.

    `keys` is a vector as long as the `axis` of `values`, and is evaluated at once. To have each
    key only once, call `sort_by_key` first.

    >>> import shoal as sh
    >>> sh.reduce_by_key(sh.asarray([7, 7, 2, 2, 7]), [1, 2, 3, 4, 5], "max")
    (Array([7, 2, 7], dtype=int64), Array([2, 4, 5], dtype=int64))
    """
    name = "reduce_by_key"
    keys, values, axis = _paired(name, keys, values, axis)
    if keys.ndim != 1:
        raise ValueError(f"{name}: the keys must be a vector, not of shape {keys.shape}")
    compaction.require_values(name, node_of(keys), "use sh.scan_by_key or sh.add.at")
    op, rows = _operation(name, op, moveaxis(values, axis, -1))
    if not keys.size:
        return keys.copy(), moveaxis(rows, -1, axis).copy()
    starts = _starts(keys)
    ends = compaction.flatnonzero(shift(starts, -1, mode="constant", fill=True))
    totals = segmented_scan(_COMBINERS[op], starts, rows)
    return keys[ends], moveaxis(totals[..., ends], -1, axis)


def _paired(name: str, keys: ArrayLike, values: ArrayLike, axis: int) -> tuple[Array, Array, int]:
    with operands.shared_target(name, (keys, values)):
        keys, values = operands.as_array(name, keys), operands.as_array(name, values)
    axis = one_axis(name, axis, values.ndim)
    if keys.shape not in (values.shape, (values.shape[axis],)):
        raise ValueError(
            f"{name}: keys of shape {keys.shape} do not match values of shape {values.shape} along "
            f"axis {axis}; give a key for each value, or a vector of keys and its axis="
        )
    return keys, values, axis


def _operation(name: str, op: Any, values: Array) -> tuple[str, Array]:
    """The operation's name, and the values in the dtype of its result."""
    given = op if isinstance(op, str) else getattr(op, "__name__", "")
    if (found := _SYNONYMS.get(given, given)) not in _COMBINERS:
        raise ValueError(f"{name}: op must be one of {', '.join(_COMBINERS)}, not {op!r}")
    if found in ("sum", "prod"):
        return found, values.astype(total_dtype(name, values.dtype, None, None))
    return found, real_array(name, f"the values of a {found}", values)


def _identity(op: str, dtype: DType) -> Any:
    if op in ("sum", "prod"):
        return int(op == "prod")
    least, greatest = value_range(dtype)
    return greatest if op == "min" else least


def _starts(keys: Array) -> Array:
    widths = [(0, 0)] * (keys.ndim - 1) + [(1, 0)]
    return pad(keys[..., 1:] != keys[..., :-1], widths, constant_values=True)
