"""The protocols through which other libraries find Shoal's namespace, and read or pickle arrays."""

import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shoal.array import operands, reading
from shoal.array.handle import Array, wrap
from shoal.targets import registry

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def namespace(api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(
            f"__array_namespace__: version {api_version!r} is not one of {', '.join(API_VERSIONS)}"
        )
    return sys.modules["shoal"]


def to_ndarray(x: Array, dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    if copy is False and x._target.is_remote:
        raise ValueError(
            f"asarray: NumPy cannot share the memory of {x._target.name}; leave out copy=False"
        )
    if dtype is None or np.dtype(dtype) == x.dtype:
        return reading.owned(x) if copy else reading.shared(x)
    if copy is False:
        raise ValueError(f"asarray: {x.dtype} cannot become {np.dtype(dtype)} with copy=False")
    return reading.shared(x).astype(dtype)


def pickled(x: Array) -> tuple[Any, ...]:
    name = gateway.name_in_pickles() if (gateway := x._target.gateway) else x._target.name
    return unpickled, (reading.shared(x), name, x._is_scalar)


def unpickled(values: NDArray[Any], target_name: str, is_scalar: bool) -> Array:
    """Stored pickles name this function, so it must keep its place and its arguments."""
    target = registry.target(target_name)
    return wrap(operands.to_node("pickle", values, target), target, is_scalar)
