"""Checks the arguments of a draw: at once if they are on the host, and else when it is computed."""

from typing import Any

import numpy as np

from shoal.array import operands
from shoal.array.arguments import checked_shape
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import layout
from shoal.graph.dtypes import FLOAT32, FLOAT64, DType, value_range
from shoal.graph.guards import guarded
from shoal.graph.node import Shape

_FLOAT32_MAX = float(np.finfo(FLOAT32).max)


def required(value: Any, is_wrong: Any, message: str) -> Any:
    """`value`, unless any of `is_wrong` is true. For a Shoal array, the error comes late."""
    if isinstance(is_wrong, Array):
        node = operands.to_node("random", value, is_wrong.device)
        return wrap(guarded(node, node_of(is_wrong), ValueError(message)), is_wrong.device)
    if is_wrong.any() if isinstance(is_wrong, np.ndarray) else is_wrong:
        raise ValueError(message)
    return value


def shown(value: Any) -> str:
    """For a message, without evaluating anything."""
    if isinstance(value, Array | np.ndarray) and (value.ndim or isinstance(value, Array)):
        return f"an array of shape {value.shape}"
    return str(value)


def float_dtype(name: str, dtype: Any, *parameters: Any) -> DType:
    if dtype is None:
        return operands.shared_target(name, parameters).default_dtype()
    checked = operands.checked_dtype(name, dtype)
    if checked is not FLOAT64 and checked is not FLOAT32:
        raise TypeError(f"{name}: cannot draw {checked}; give float32 or float64 as the dtype")
    return checked


def numbers(name: str, value: Any) -> Any:
    """A Shoal array if `value` has any in it, and otherwise a NumPy array."""
    if operands.arrays_within(value):
        return operands.as_array(name, value)
    return operands.to_host(name, value, None)


def reals(name: str, what: str, value: Any, dtype: DType) -> Any:
    if type(value) in (float, int) and abs(value) < _FLOAT32_MAX:
        return dtype.type(value)
    array = numbers(name, float(value) if type(value) is int else value)
    if array.dtype.kind == "c":
        raise TypeError(f"{name}: {what} is {array.dtype}; give real numbers")
    with np.errstate(over="ignore"):
        return array.astype(dtype)


def shape_of_draw(name: str, size: Any, *parameters: Any) -> Shape:
    shapes = [getattr(parameter, "shape", ()) for parameter in parameters]
    if size is None:
        return layout.broadcast_shapes(name, (), *shapes)
    shape = checked_shape(name, size)
    if any(shapes) and layout.broadcast_shapes(name, shape, *shapes) != shape:
        raise ValueError(
            f"{name}: parameters of shapes {' and '.join(map(str, shapes))} do not broadcast to "
            f"size={shape}; give the size of the whole result, or none"
        )
    return shape


def integer_range(low: Any, high: Any, dtype: DType, endpoint: bool) -> tuple[Any, Any]:
    """The least value and how far above it the greatest is, both modulo 2^64, as uint64."""
    low, high = _whole("low", low), _whole("high", high)
    least, most = map(int, value_range(dtype))
    bounds = f"low is {shown(low)} and high is {shown(high)}"
    outside = f"integers: {bounds}, which is out of bounds for {dtype}; give a wider dtype"
    empty = f"integers: {bounds}, so low {'>' if endpoint else '>='} high; raise high"
    low = required(low, low < least, outside)
    high = required(high, high > most + (not endpoint), outside)
    if isinstance(low, Array) or isinstance(high, Array):
        low, high = _narrowed(low), _narrowed(high)
    is_empty = low > high if endpoint else low >= high
    first, end = _wrapped(low), _wrapped(high)
    with np.errstate(over="ignore"):
        return first, required(end - first - np.uint64(not endpoint), is_empty, empty)


def _whole(what: str, bound: Any) -> Any:
    """Floats are cut to integers, as NumPy does. On the host, 2^64 needs Python's own."""
    if type(bound) is int:
        return bound
    if operands.arrays_within(bound):
        array = reals("integers", what, bound, operands.as_array("integers", bound).dtype)
        return array if array.dtype.kind in "iu" else array.astype(np.int64)
    if isinstance(bound, np.ndarray) and bound.dtype.kind in "iu" and bound.ndim:
        return bound
    try:
        return np.frompyfunc(_as_int, 1, 1)(np.asarray(bound, object))
    except TypeError:
        raise TypeError(f"integers: {what} is {bound!r}; give integers") from None


def _as_int(number: Any) -> int:
    if isinstance(number, str | bytes):
        raise TypeError
    return int(number)


def _narrowed(bound: Any) -> Any:
    is_boxed = isinstance(bound, np.ndarray) and bound.dtype == object
    return bound.astype(np.int64 if (bound < 0).any() else np.uint64) if is_boxed else bound


def _wrapped(bound: Any) -> Any:
    if isinstance(bound, int):
        return np.uint64(bound % (1 << 64))
    return (bound % (1 << 64) if bound.dtype == object else bound).astype(np.uint64)
