"""Evenly spaced numbers, rounded as NumPy's are. They take no memory until they are stored."""

import math
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from shoal.array import operands, recording
from shoal.array.arguments import Device, checked_shape, integer
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import layout
from shoal.graph.dtypes import INT32, INT64, DType
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node, index
from shoal.targets.registry import resolve


def arange(
    start: ArrayLike,
    /,
    stop: ArrayLike | None = None,
    step: ArrayLike = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """`start`, `start + step` and so on, up to but not including `stop`. `arange(n)` starts at 0.

    >>> import shoal as sh
    >>> sh.arange(1, 10, 3)
    Array([1, 4, 7], dtype=int64)
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, stride = numbers = [_number("arange", value) for value in given]
    target = resolve(device)
    natural = target.default_dtype(np.result_type(INT64, *map(np.asarray, numbers)))
    wanted = operands.checked_dtype("arange", natural if dtype is None else dtype)
    if natural.kind == "c" or wanted.kind == "b":
        raise TypeError(f"arange: needs real numbers and a numeric dtype, not {given} and {wanted}")
    if stride == 0:
        raise ZeroDivisionError("arange: step must not be zero")
    with np.errstate(all="ignore"):
        steps = (end - first) / stride
        if not math.isfinite(steps):
            raise ValueError(f"arange: the range from {first} to {end} has no finite length")
        is_below_one_step = steps == 0 and end != first and math.copysign(1, steps) > 0
        (length,) = checked_shape("arange", max(int(is_below_one_step), math.ceil(steps)))
        # As in NumPy: the first two elements are rounded to the dtype, and set the step.
        leading = np.array([first, first + stride][:length], wanted)
        return wrap(_progression(leading, length), target)


def _progression(leading: np.ndarray[Any, Any], length: int) -> Node:
    dtype = operands.checked_dtype("arange", leading.dtype)
    if length < 2:
        return layout.full((length,), leading.item() if length else 0, dtype)
    node, delta = positions(length, dtype), leading[1] - leading[0]
    if delta != 1:
        node = apply("multiply", [node, delta.item()])
    if leading[0] != 0:
        node = apply("add", [node, leading[0].item()])
    for position in (0, 1):
        computed = dtype.type(position) * delta
        computed = computed + leading[0] if leading[0] != 0 else computed
        if computed.tobytes() != leading[position].tobytes():
            node = _with_element(node, position, leading[position].item())
    return node


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[False] = ...,
    dtype: DTypeLike | None = ...,
    device: Device = ...,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = ...,
    device: Device = ...,
) -> tuple[Array, Any]: ...
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    device: Device = None,
) -> Array | tuple[Array, Any]:
    """`num` evenly spaced numbers from `start` to `stop`, which `endpoint` includes.

    With `retstep`, it also gives the spacing.

    >>> import shoal as sh
    >>> sh.linspace(0, 1, 5)
    Array([0.  , 0.25, 0.5 , 0.75, 1.  ], dtype=float64)
    """
    target = (
        operands.shared_target("linspace", (start, stop)) if device is None else resolve(device)
    )
    count = integer("linspace", "num", num)
    if count < 0:
        raise ValueError(f"linspace: num must not be negative, but is {count}")
    layout.check_size("linspace", (count,))
    ends = _number("linspace", start), _number("linspace", stop)
    working = operands.checked_dtype("linspace", np.result_type(*ends, 1.0))
    working = target.default_dtype(working)
    wanted = working if dtype is None else operands.checked_dtype("linspace", dtype)
    if wanted.kind in "iu" and not target.has_float64:  # float32 would round to other integers
        points, step = np.linspace(*ends, count, endpoint, retstep=True, dtype=wanted)
        result = wrap(operands.upload(points, target), target)
        return (result, step) if retstep else result
    node, intervals = positions(count, working), count - 1 if endpoint else count
    with np.errstate(all="ignore"):  # NumPy's own sequence of roundings
        first, last = np.array(ends, working)
        scale = last - first
        spacing = scale / intervals if intervals > 0 else math.nan
        if intervals > 0 and scale / intervals == 0:
            node = apply("divide", [node, intervals])
        elif intervals > 0:
            scale /= intervals
    node = apply("add", [apply("multiply", [node, scale.item()]), first.item()])
    if endpoint and count > 1:
        node = _with_element(node, count - 1, last.item())
    if wanted.kind in "iu":
        node = apply("floor", [node])
    result = wrap(operands.converted(node, wanted), target)
    return (result, spacing) if retstep else result


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    *,
    dtype: DTypeLike | None = None,
    device: Device = None,
) -> Array:
    """`base ** linspace(start, stop, num, endpoint)`.

    >>> import shoal as sh
    >>> print(sh.logspace(0, 3, 4, base=2))
    [1. 2. 4. 8.]
    """
    exponents = linspace(start, stop, num, endpoint, device=device)
    powers = recording.binary("pow", _number("logspace", base), exponents)
    if dtype is None:
        return powers
    wanted = operands.checked_dtype("logspace", dtype)
    return wrap(operands.converted(node_of(powers), wanted), powers._target)


def _number(name: str, value: Any) -> Any:
    """A Python or NumPy scalar."""
    if type(value) in operands.PYTHON_SCALARS:
        return value
    host = operands.to_host(name, value, None)
    if host.ndim:
        raise TypeError(f"{name}: expected a number, not an array of shape {host.shape}")
    return host[()]


def _with_element(vector: Node, position: int, value: Any) -> Node:
    return apply("where", [apply("equal", [positions(vector.size), position]), value, vector])


def positions(length: int, dtype: DType | None = None) -> Node:
    """0, 1, ..., in `dtype`. Counting in 32 bits where it can gives twice the lanes."""
    counter = INT64 if dtype is INT64 or length >= 2**31 else INT32
    return cast(index(length, counter), dtype or counter)
