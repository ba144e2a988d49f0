"""Functions about dtypes: conversion, promotion and limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from shoal.array import evaluation, operands
from shoal.array.arguments import Device
from shoal.array.handle import Array, node_of, wrap
from shoal.array.selection import deferring
from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import type_of
from shoal.graph.ops import OperandType, common_type


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float  # NumPy's older name for `smallest_normal`
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


@deferring
def astype(x: ArrayLike, /, dtype: DTypeLike, *, copy: bool = True, device: Device = None) -> Array:
    """`x` converted. A float beyond an integer dtype's range saturates, and NaN becomes 0.

    >>> import shoal as sh
    >>> sh.astype(sh.asarray([1.9, -5.0, 300.0]), sh.uint8)
    Array([  1,   0, 255], dtype=uint8)
    """
    x, wanted = operands.as_array("astype", x), operands.checked_dtype("astype", dtype)
    if copy or wanted is not x.dtype:
        x = wrap(operands.converted(node_of(x), wanted), x._target, x._is_scalar)
    return x if device is None else evaluation.to_device(x, device)


def result_type(*arrays_and_dtypes: ArrayLike | DTypeLike) -> DType:
    """The dtype that NumPy 2's promotion gives these arrays, dtypes and Python scalars.

    >>> import shoal as sh
    >>> sh.result_type(sh.int8, sh.uint8), sh.result_type(sh.float32, 1.0)
    (dtype('int16'), dtype('float32'))
    """
    if not arrays_and_dtypes:
        raise ValueError("result_type: needs at least one array or dtype")
    return common_type(*map(_operand_type, arrays_and_dtypes))


def can_cast(from_: ArrayLike | DTypeLike, to: DTypeLike, /, casting: Any = "safe") -> bool:
    """Whether the conversion keeps every value, or passes another of NumPy's `casting` rules.

    >>> import shoal as sh
    >>> sh.can_cast(sh.int16, sh.float32), sh.can_cast(sh.int32, sh.float32)
    (True, False)
    """
    return np.can_cast(_dtype_of("can_cast", from_), _dtype_of("can_cast", to), casting)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether `dtype` is `kind`: a dtype, one of the Array API's names of kinds, or a tuple.

    >>> import shoal as sh
    >>> sh.isdtype(sh.uint8, "integral"), sh.isdtype(sh.uint8, ("bool", "real floating"))
    (True, False)
    """
    return np.isdtype(operands.checked_dtype("isdtype", dtype), kind)


def finfo(type: ArrayLike | DTypeLike, /) -> FloatInfo:
    """The limits of a float dtype, or of a complex dtype's parts, as Python numbers.

    >>> import shoal as sh
    >>> sh.finfo(sh.float32).eps == 2**-23
    True
    """
    dtype = dtypes.component(_dtype_of("finfo", type))
    if dtype.kind != "f":
        raise ValueError(f"finfo: {dtype} is not a float or complex dtype; use iinfo for integers")
    info = np.finfo(dtype)
    limits = info.eps, info.max, info.min, info.smallest_normal, info.smallest_subnormal
    eps, largest, lowest, normal, subnormal = map(float, limits)
    return FloatInfo(info.bits, eps, largest, lowest, normal, subnormal, normal, dtype)


def iinfo(type: ArrayLike | DTypeLike, /) -> IntegerInfo:
    """The limits of an integer dtype.

    >>> import shoal as sh
    >>> sh.iinfo(sh.int8).min
    -128
    """
    dtype = _dtype_of("iinfo", type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo: {dtype} is not an integer dtype; use finfo for floats")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def _dtype_of(name: str, value: Any) -> DType:
    has_dtype = isinstance(value, Array | np.ndarray | np.generic)
    return operands.checked_dtype(name, value.dtype if has_dtype else value)


def _operand_type(value: Any) -> OperandType:
    if isinstance(value, Array):
        return type_of(value._operand())
    is_weak = type(value) in operands.PYTHON_SCALARS
    return type_of(value) if is_weak else _dtype_of("result_type", value)
