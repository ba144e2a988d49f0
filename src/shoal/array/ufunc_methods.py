"""`add.reduce`, `add.accumulate` and `add.outer`, and those of the other ufuncs."""

from collections.abc import Callable
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import data_types, operands, outputs, reductions
from shoal.array.arguments import Axes, checked_shape, one_axis
from shoal.array.handle import Array, node_of, wrap
from shoal.array.outputs import Output
from shoal.graph import layout
from shoal.graph.dtypes import BOOL
from shoal.graph.reductions import scan

_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "logical_and": "min",
    "logical_or": "max",
}
_LOGICAL = {"logical_and": reductions.all, "logical_or": reductions.any}


def reduce(
    name: str,
    x: ArrayLike,
    /,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Output = None,
    **options: Any,
) -> Array:
    with operands.shared_target(f"{name}.reduce", (x, out, options.get("where"))):
        x = operands.as_array(f"{name}.reduce", x)
    if not x.ndim and axis == 0:
        axis = None
    if name in _LOGICAL:
        _check_boolean(f"{name}.reduce", dtype)
        return _LOGICAL[name](x, axis, out=out, **options)
    if name in ("add", "multiply"):
        options["dtype"] = dtype
    elif dtype is not None:
        x = data_types.astype(x, dtype)
    function: Callable[..., Array] = getattr(reductions, _REDUCTIONS[name])
    return function(x, axis, out=out, **options)


def accumulate(
    name: str,
    x: ArrayLike,
    /,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: Output = None,
) -> Array:
    title = f"{name}.accumulate"
    with operands.shared_target(title, (x, out)):
        x = operands.as_array(title, x)
    if not x.ndim:
        raise TypeError(f"{title}: a 0-d array has no axis to accumulate along")
    if name in ("add", "multiply"):
        total = reductions.total_dtype(title, x.dtype, dtype, out)
    elif name in _LOGICAL:
        _check_boolean(title, dtype)
        total = BOOL
    else:
        total = x.dtype if dtype is None else operands.checked_dtype(title, dtype)
    source = operands.converted(node_of(x), total)
    node = scan(_REDUCTIONS[name], source, one_axis(title, axis, x.ndim))
    return outputs.deliver(title, wrap(node, x._target), out, "unsafe")


def _check_boolean(title: str, dtype: DTypeLike | None) -> None:
    if dtype is not None and operands.checked_dtype(title, dtype) is not BOOL:
        raise TypeError(f"{title}: the result is bool, not {dtype}; leave out dtype=")


def outer(function: Callable[..., Array], x1: ArrayLike, x2: ArrayLike, /, **options: Any) -> Array:
    name = f"{function.__name__}.outer"
    with operands.shared_target(name, (x1, x2, *options.values())):
        (a, b), target = operands.as_nodes(name, (x1, x2))
    checked_shape(name, a.shape + b.shape)
    column = layout.reshape(a, a.shape + (1,) * len(b.shape))
    return function(wrap(column, target), wrap(b, target), **options)
