"""NumPy references for the operations that NumPy lacks, or defines differently."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.dtypes import DType


def cast(x: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """`astype`, except that floats saturate in an integer dtype and NaN becomes 0."""
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        x = x.real
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    above, below = x >= float(limits.max + 1), x <= float(limits.min)
    result = np.where(above | below | np.isnan(x), 0, x).astype(dtype)
    result[above], result[below] = limits.max, limits.min
    return result


def power(base: NDArray[Any], exponent: NDArray[Any]) -> Any:
    """An integer to a negative power, which NumPy refuses, is rounded towards zero."""
    if np.result_type(base, exponent).kind != "i":
        return np.pow(base, exponent)
    is_negative = exponent < 0
    unsigned = np.where(is_negative, exponent & 1, exponent)
    return np.pow(base, unsigned) * (~is_negative | (np.abs(base) == 1))


def from_parts(real: NDArray[Any], imaginary: NDArray[Any]) -> NDArray[Any]:
    """Unlike `real + 1j * imaginary`, keeps infinities and the signs of zeros."""
    result = np.empty(np.broadcast(real, imaginary).shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imaginary
    return result


def fma(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any]) -> NDArray[Any]:
    """`a * b + c` in exact rational arithmetic, rounded once."""
    if a.dtype.kind != "f":
        return np.asarray(a * b + c)
    rounded = np.vectorize(_fma_scalar, otypes=[a.dtype], excluded={3})
    return np.asarray(rounded(a, b, c, np.finfo(a.dtype)))


def _fma_scalar(a: float, b: float, c: float, info: "np.finfo[Any]") -> float:
    a, b, c = float(a), float(b), float(c)
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if exact == 0:
        return a * b + c  # exact as well, and it has the right sign
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    spacing = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    magnitude = round(abs(exact) / spacing) * spacing
    result = math.inf if magnitude > float(info.max) else float(magnitude)
    return result if exact > 0 else -result
