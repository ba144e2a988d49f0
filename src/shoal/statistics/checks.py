"""Refuses complex numbers, which have no order."""

from typing import Any

from shoal.array import operands
from shoal.array.handle import Array


def real_array(name: str, what: str, value: Any) -> Array:
    x = operands.as_array(name, value)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: {what} must be real, not {x.dtype}; take .real or abs() first")
    return x
