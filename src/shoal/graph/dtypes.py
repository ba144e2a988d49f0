"""The dtypes that arrays can have. They are NumPy's own objects, one instance of each."""

import functools
import math
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL: DType = np.dtype(np.bool_)
INT8: DType = np.dtype(np.int8)
INT16: DType = np.dtype(np.int16)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
UINT8: DType = np.dtype(np.uint8)
UINT16: DType = np.dtype(np.uint16)
UINT32: DType = np.dtype(np.uint32)
UINT64: DType = np.dtype(np.uint64)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)

SIGNED = (INT8, INT16, INT32, INT64)
UNSIGNED = (UINT8, UINT16, UINT32, UINT64)
ALL = (BOOL, *SIGNED, *UNSIGNED, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)

_BY_LAYOUT: dict[tuple[str, int], DType] = {(dtype.kind, dtype.itemsize): dtype for dtype in ALL}


def canonical(spec: Any) -> DType:
    """The one instance of the dtype that `spec` names, so that `is` can compare dtypes."""
    dtype = np.dtype(spec)
    try:
        return _BY_LAYOUT[dtype.kind, dtype.itemsize]
    except KeyError:
        raise TypeError(
            f"dtype {dtype} is not supported; convert to bool, an integer type, "
            "float32, float64, complex64 or complex128"
        ) from None


def of_kind(kind: str, itemsize: int) -> DType:
    """The dtype with NumPy's kind letter and this size in bytes."""
    return _BY_LAYOUT[kind, itemsize]


def is_double(dtype: DType) -> bool:
    return dtype.char in "dD"


def single(dtype: DType) -> DType:
    """float32 for float64, complex64 for complex128, and any other dtype as it is."""
    return of_kind(dtype.kind, dtype.itemsize // 2) if is_double(dtype) else dtype


def component(dtype: DType) -> DType:
    """The dtype of a complex number's parts; any other dtype is its own component."""
    return of_kind("f", dtype.itemsize // 2) if dtype.kind == "c" else dtype


@functools.cache
def value_range(dtype: DType) -> tuple[Any, Any]:
    """The least and the greatest value of a real dtype, as Python numbers."""
    if dtype.kind == "f":
        return -math.inf, math.inf
    return (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
