"""Checks what the user gives, and turns it into evaluated arrays of one target."""

import math
from typing import Any, TypeAlias

import numpy as np

import shoal as sh
from shoal.array.handle import Array

Span: TypeAlias = tuple[float, float]


def arrays(name: str, *values: Any) -> list[Array]:
    """Each value as it is now, on the device of any that has one, and else on `cpu`."""
    devices = {x.device for x in values if isinstance(x, Array) and x.device.is_remote}
    if len(devices) > 1:
        names = " and ".join(sorted(device.name for device in devices))
        raise ValueError(f"{name}: the arrays are on {names}; move them together with to_device")
    home = devices.pop() if devices else sh.target("cpu")
    found = [_real(name, value, home) for value in values]
    if found:
        sh.evaluate(*found)
    return found


def _real(name: str, value: Any, home: sh.Target) -> Array:
    x = value if isinstance(value, Array) else _on_host(name, value)
    if x.dtype.kind not in "biuf":
        advice = "plot abs(x) or x.real" if x.dtype.kind == "c" else "convert it to numbers"
        raise TypeError(f"{name}: the data must be real numbers, not {x.dtype}; {advice}")
    if isinstance(x, Array):
        return x.to_device(home).copy()
    if x.dtype.kind == "f":
        is_wide = x.itemsize > 4 and sh.float64 in home.dtypes
        x = x.astype(np.float64 if is_wide else np.float32, copy=False)
    return sh.asarray(x, device=home)


def _on_host(name: str, value: Any) -> np.ndarray[Any, Any]:
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "biuf":
        return np.where(np.ma.getmaskarray(value), np.nan, value.data)
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name}: the data is not an array ({error})") from None


def floats(x: Array) -> Array:
    """In float64 only if float32 would lose digits, and the target has it."""
    is_wide = x.itemsize > (4 if x.dtype.kind == "f" else 2) and sh.float64 in x.device.dtypes
    return x.astype(sh.float64 if is_wide else sh.float32)


def positions(length: int, like: Array) -> Array:
    """0, 1, 2 and so on, beside an array."""
    return sh.arange(length, dtype=sh.int32, device=like.device).astype(sh.float32)


def grid(name: str, given: list[Array], like: Array) -> list[Array]:
    """The x and y of each element of a matrix, from nothing, two vectors or two matrices."""
    rows, columns = like.shape
    x, y = given or (positions(columns, like), positions(rows, like))
    if x.shape not in ((columns,), (1, columns), like.shape) or y.shape not in (
        (rows,),
        (rows, 1),
        like.shape,
    ):
        raise ValueError(
            f"{name}: x of shape {x.shape} and y of shape {y.shape} do not fit data of shape "
            f"{like.shape}; give {columns} values of x and {rows} of y, or use meshgrid"
        )
    return [sh.broadcast_to(v, like.shape) for v in (x, y[:, None] if y.ndim == 1 else y)]


def same_shape(name: str, given: list[Array]) -> None:
    if len({x.shape for x in given}) > 1:
        shapes = " and ".join(str(x.shape) for x in given)
        raise ValueError(f"{name}: the arrays have shapes {shapes}; give them one shape")


def finite_ends(x: Array) -> tuple[Array, Array]:
    """The least and greatest finite elements. With none, they are inf and -inf."""
    is_finite = sh.isfinite(x)
    return sh.where(is_finite, x, math.inf).min(), sh.where(is_finite, x, -math.inf).max()


def finite_span(x: Array) -> Span | None:
    """`finite_ends`, read by the host."""
    if not x.size:
        return None
    low, high = sh.stack(finite_ends(floats(x))).tolist()
    return (low, high) if low <= high else None


def number(
    name: str, what: str, value: Any, least: float = -math.inf, most: float = math.inf
) -> float:
    if isinstance(value, str) or not hasattr(value, "__float__") or np.ndim(value):
        raise TypeError(f"{name}: {what} must be a number, not {value!r}")
    if not (math.isfinite(found := float(value)) and least <= found <= most):
        bounds = "" if least == -math.inf else f", from {least} to {most}"
        raise ValueError(f"{name}: {what} must be finite{bounds}, not {found}")
    return found


def span(name: str, what: str, value: Any) -> Span:
    if not hasattr(value, "__len__") or len(value) != 2:
        raise ValueError(f"{name}: {what} must be two numbers, not {value!r}")
    first, last = (number(name, what, end) for end in value)
    if first == last:
        raise ValueError(f"{name}: both ends of {what} are {first}; give two that differ")
    return first, last
