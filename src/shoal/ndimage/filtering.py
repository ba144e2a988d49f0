"""What the filters share: arguments given for each axis, windows, and SciPy's casts."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

import shoal as sh
from shoal.array import operands, outputs
from shoal.array.arguments import Axes, distinct_axes, integer, is_sequence
from shoal.array.guards import is_traced
from shoal.array.handle import Array
from shoal.graph.dtypes import DType, value_range
from shoal.signal.inputs import check_window

Output: TypeAlias = Array | NDArray[Any] | DTypeLike | None
Table: TypeAlias = NDArray[Any] | Array
Modes: TypeAlias = str | Sequence[str]
Integers: TypeAlias = int | Sequence[int]

_PAD_MODES = {
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "grid-wrap": "wrap",
    "constant": "constant",
    "grid-constant": "constant",
}


class Span(NamedTuple):
    """A window along one axis. `before` of its elements precede the one that it is for."""

    axis: int
    size: int
    before: int


def span(name: str, axis: int, size: Any, origin: Any = 0, is_mirrored: bool = False) -> Span:
    """Convolution and dilation mirror their windows."""
    size, origin = integer(name, "size", size), integer(name, "origin", origin)
    if size < 1:
        raise RuntimeError(f"{name}: a window of size {size} is empty; give a size of 1 or more")
    check_window(name, size)
    before = size // 2 + origin
    if not 0 <= before < size:
        raise ValueError(
            f"{name}: origin {origin} is outside a window of size {size}; "
            f"give one from {-(size // 2)} to {(size - 1) // 2}"
        )
    return Span(axis, size, size - 1 - before if is_mirrored else before)


def window_spans(
    name: str,
    what: str,
    shape: Sequence[int],
    ndim: int,
    axes: Sequence[int],
    origin: Any,
    is_mirrored: bool,
) -> list[Span]:
    """For an array of weights or a footprint, whose axes are in the order of the input's."""
    if len(shape) != len(axes):
        raise RuntimeError(
            f"{name}: {what} of shape {tuple(shape)} cannot filter {len(axes)} axes; "
            "give it one dimension for each, or pass axes="
        )
    # As in SciPy, origins follow `axes` only if that leaves some axis out.
    origins = dict(
        zip(axes if len(axes) < ndim else range(ndim), per_axis(name, "origin", origin, len(axes)))
    )
    return [span(name, a, size, origins[a], is_mirrored) for a, size in zip(sorted(axes), shape)]


def window_shape(spans: Sequence[Span], ndim: int) -> tuple[int, ...]:
    sizes = {span.axis: span.size for span in spans}
    return tuple(sizes.get(axis, 1) for axis in range(ndim))


def box_passes(
    name: str, x: Array, size: Any, mode: Any, origin: Any, axes: Axes, is_mirrored: bool = False
) -> list[tuple[Span, str]]:
    """The window and `pad` mode of each axis along which a box has more than one element."""
    chosen = distinct_axes(name, axes, x.ndim)
    sizes = per_axis(name, "size", size, len(chosen))
    origins = per_axis(name, "origin", origin, len(chosen))
    return [
        (span(name, axis, int(extent), offset, is_mirrored), edge)
        for axis, extent, offset, edge in zip(
            chosen, sizes, origins, pad_modes(name, mode, len(chosen))
        )
        if extent > 1
    ]


def per_axis(name: str, what: str, value: Any, count: int) -> list[Any]:
    values = list(value) if is_sequence(value) else [value] * count
    if len(values) != count:
        raise RuntimeError(
            f"{name}: {what} has {len(values)} entries for {count} axes; "
            "give one value, or one for each axis"
        )
    return values


def pad_mode(name: str, mode: Any) -> str:
    """The name that `pad` has for one of SciPy's modes."""
    if is_sequence(mode):
        raise RuntimeError(f"{name}: this window takes one mode for all axes, not {mode!r}")
    if mode not in _PAD_MODES:
        raise RuntimeError(f"{name}: mode {mode!r} is unknown; use one of {', '.join(_PAD_MODES)}")
    return _PAD_MODES[mode]


def pad_modes(name: str, mode: Any, count: int) -> list[str]:
    return [pad_mode(name, each) for each in per_axis(name, "mode", mode, count)]


def extended(x: Array, spans: Sequence[Span], mode: str, cval: Any) -> Array:
    """`x` with a margin, so that every element has a whole window."""
    widths = [(0, 0)] * x.ndim
    for axis, size, before in spans:
        widths[axis] = (before, size - 1 - before)
    if not spans:
        return x
    if mode == "constant" or not x.size:
        return sh.pad(x, widths, constant_values=cval if x.size else 0)
    return sh.pad(x, widths, mode)


def part(x: Array, axis: int, start: int, length: int) -> Array:
    return x[(slice(None),) * axis + (slice(start, start + length),)]


def holds(dtype: DType, mode: str, cval: Any) -> bool:
    """Whether the margin's values are known to fit in `dtype`."""
    if mode != "constant" or dtype.kind in "fc":
        return True
    if isinstance(cval, Array):
        return cval.dtype == dtype
    low, high = value_range(dtype)
    return bool(low <= cval <= high and cval == int(cval))


def fitted(cval: Any, mode: str, x: Array) -> Any:
    """`cval` in the dtype of `x`, which is how SciPy takes it under a footprint."""
    if holds(x.dtype, mode, cval):
        return cval
    return converted(sh.asarray(cval, dtype=wide_float(x), device=x.device), x.dtype)


def wide_float(x: Array) -> DType:
    """float64. A device without it uses float32, for any dtype whose values that holds."""
    return x.device.default_dtype() if np.can_cast(x.dtype, sh.float32) else np.dtype(sh.float64)


def real_array(name: str, input: ArrayLike) -> Array:
    x = operands.as_array(name, input)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: {x.dtype} values have no order; filter abs(x) or x.real")
    return x


def table(name: str, values: ArrayLike) -> Table:
    """Weights or a footprint. Unless traced, they come to the host, so they can shape the code."""
    if is_traced(values):
        return operands.as_array(name, values)
    return operands.to_host(name, values, None)


def result_dtype(name: str, output: Output, default: DType) -> DType:
    if output is None:
        return default
    dtype = operands.checked_dtype(
        name, output.dtype if isinstance(output, Array | np.ndarray) else output
    )
    if default.kind == "c" and dtype.kind != "c":
        raise RuntimeError(f"{name}: the result is complex, so output cannot be {dtype}")
    return dtype


def converted(x: Array, dtype: DType) -> Array:
    """SciPy's cast, which drops the fraction and then wraps. Shoal's own would saturate."""
    if x.dtype == dtype:
        return x
    if x.dtype.kind == "f" and dtype.kind in "biu":
        if dtype.itemsize < 4:
            x = x.astype(sh.int32)
        elif dtype == sh.uint32:
            x = x.astype(sh.int64)
        elif dtype == sh.uint64:
            return sh.where(x < 0, x.astype(sh.int64).astype(dtype), x.astype(dtype))
    return x.astype(dtype)


def delivered(name: str, result: Array, output: Output) -> Array:
    """A new array of the dtype that `output` asks for, or `output` itself once it is filled."""
    result = converted(result, result_dtype(name, output, result.dtype))
    if not isinstance(output, Array | np.ndarray):
        return result.copy()
    if output.shape != result.shape:
        raise RuntimeError(f"{name}: output has shape {output.shape}, but input has {result.shape}")
    return outputs.deliver(name, result, output)
