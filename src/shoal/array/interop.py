"""The protocols through which NumPy and other libraries handle Shoal's arrays."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shoal.array import elementwise, operands, products, reading, recording
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph.elementwise import cast
from shoal.graph.ops import OPS

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

_RECORDERS: dict[int, Callable[..., Array]] = {1: recording.unary, 2: recording.binary}
_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    **{
        ufunc: functools.partial(_RECORDERS[ufunc.nin], name)
        for name in OPS
        if isinstance(ufunc := getattr(np, name, None), np.ufunc)
    },
    np.positive: elementwise.positive,
    np.matmul: products.matmul,
    np.divmod: lambda a, b: (np.floor_divide(a, b), np.remainder(a, b)),
}


def namespace(api_version: str | None) -> ModuleType:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(
            f"__array_namespace__: version {api_version!r} is not one of {', '.join(API_VERSIONS)}"
        )
    return sys.modules["shoal"]


def to_ndarray(x: Array, dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    if dtype is None or np.dtype(dtype) == x.dtype:
        return reading.owned(x) if copy else reading.shared(x)
    if copy is False:
        raise ValueError(f"asarray: {x.dtype} cannot become {np.dtype(dtype)} with copy=False")
    return reading.shared(x).astype(dtype)


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`np.sin(x)` and `ndarray + x` stay lazy. `ndarray += x` arrives here too, with `out=`."""
    if not all(map(operands.is_array_like, inputs)):
        return NotImplemented
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    if method != "__call__" or ufunc not in _UFUNCS:
        raise TypeError(f"{name}: Shoal does not have this ufunc; call it on np.asarray(x)")
    outputs = options.pop("out", None) if ufunc.nout == 1 else None
    if options:
        raise TypeError(
            f"{name}: {next(iter(options))}= is not supported on Shoal arrays; "
            "leave it out, or call this on np.asarray(x)"
        )
    if outputs is None:
        return _UFUNCS[ufunc](*inputs)
    (out,) = outputs
    target = operands.shared_target(name, (*inputs, out))
    with target:  # `out` may be the only Shoal array
        result = node_of(_UFUNCS[ufunc](*inputs))
    if ufunc.signature is None and len(result.shape) <= out.ndim:
        result = operands.broadcast_into(name, result, out.shape)
    recording.check_output(name, result, out.shape, out.dtype)
    if isinstance(out, Array):
        assign(out, cast(result, out.dtype))
    else:
        with np.errstate(all="ignore"):
            np.copyto(out, reading.shared(wrap(result, target)))
    return out
