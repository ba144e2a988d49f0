"""One pass of a separable filter: weighted sums, means and extremes along an axis.

SciPy sums in float64 and then truncates to an integer result, where the last bit of a sum can
decide the answer. So those sums take their terms in its order, unless integers hold them exactly.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

import shoal as sh
from shoal.array.handle import Array
from shoal.graph.dtypes import DType, value_range
from shoal.ndimage.filtering import (
    Span,
    Table,
    converted,
    extended,
    holds,
    part,
    wide_float,
    window_shape,
)
from shoal.signal import correlation

Combine: TypeAlias = Callable[[Array, Array], Array]

EPSILON = float(np.finfo(np.float64).eps)  # SciPy takes smaller weights and differences for zero
MAX_FUSED_TAPS = 125  # two passes of this many take about a second to compile


def sum_dtype(x: Array, dtype: DType, weights: Table, mode: str, cval: Any) -> DType:
    """What to add up weighted elements of `x` in, for a result of `dtype`."""
    if dtype.kind in "fc":
        is_complex = "c" in (x.dtype.kind, weights.dtype.kind)
        work = np.result_type(x.dtype, dtype if is_complex else np.finfo(dtype).dtype)
        return x.device.default_dtype(work)
    is_integer = x.dtype.kind in "biu" and holds(x.dtype, mode, cval)
    if is_integer and isinstance(weights, np.ndarray) and (weights == np.trunc(weights)).all():
        largest = max(map(abs, value_range(x.dtype))) * max(2.0, float(abs(weights).sum()))
        for narrow in (sh.int16, sh.int32):
            if largest <= np.iinfo(narrow).max:
                return np.dtype(narrow)
    return wide_float(x)


def correlated(x: Array, weights: Table, span: Span, mode: str, cval: Any, dtype: DType) -> Array:
    work = sum_dtype(x, dtype, weights, mode, cval)
    padded = extended(x.astype(work), [span], mode, cval)
    weights_dtype = work if weights.dtype.kind == "c" else _real_dtype(work)
    if span.size > MAX_FUSED_TAPS:
        if work.kind == "i" or dtype.kind in "fc":
            line = weights.astype(weights_dtype).reshape(window_shape([span], x.ndim))
            return converted(correlation.valid(padded, line, skip_zeros=False), dtype)
        padded = sh.materialize(padded)
    taps = [part(padded, span.axis, start, x.shape[span.axis]) for start in range(span.size)]
    factors = list(weights.astype(weights_dtype))
    if isinstance(weights, np.ndarray):
        signs = [sign for sign in (1, -1) if _is_mirrored(weights, sign)]
        return converted(_weighted_sum(taps, factors, signs[0] if signs else 0), dtype)
    total = _weighted_sum(taps, factors, 0)
    if dtype.kind not in "fc" and span.size % 2:
        for sign in (-1, 1):
            total = sh.where(_is_mirrored(weights, sign), _weighted_sum(taps, factors, sign), total)
    return converted(total, dtype)


def _real_dtype(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def _is_mirrored(weights: Any, sign: int) -> Any:
    half = len(weights) // 2
    return len(weights) % 2 and (abs(weights[:half] - sign * weights[:half:-1]) <= EPSILON).all()


def _weighted_sum(taps: Sequence[Array], weights: Sequence[Any], sign: int) -> Array:
    """With a sign, the weights of the second half are those of the first, mirrored, times it."""
    if sign:
        half, pair = len(taps) // 2, sh.add if sign > 0 else sh.subtract
        terms = [(taps[half], weights[half])]
        terms += [(pair(taps[n], taps[-1 - n]), weights[n]) for n in range(half)]
    else:
        terms = [(taps[n - 1], weights[n - 1]) for n in range(len(taps))]
    return sum_in_order([_scaled(*term) for term in terms], 16 * (len(taps) > MAX_FUSED_TAPS))


def sum_in_order(terms: Sequence[Array], per_kernel: int) -> Array:
    """Unless `per_kernel` is 0, the sum is stored after that many terms, so code is used again."""
    total = terms[0]
    for count, term in enumerate(terms[1:], 2):
        total = total + term
        if per_kernel and count % per_kernel == 0:
            total = sh.materialize(total)
    return total


def _scaled(tap: Array, weight: Any) -> Array:
    return tap if not isinstance(weight, Array) and weight == 1 else tap * weight


def averaged(x: Array, span: Span, mode: str, cval: Any, dtype: DType) -> Array:
    work = sum_dtype(x, dtype, np.asarray([span.size], float), mode, cval)
    runs = Runs(extended(x.astype(work), [span], mode, cval), span.axis, sh.add)
    terms, start = [], 0
    for level in range(span.size.bit_length())[::-1]:
        if span.size >> level & 1:
            terms.append(part(runs.of_length(1 << level), span.axis, start, x.shape[span.axis]))
            start += 1 << level
    total = functools.reduce(sh.add, terms)
    if work.kind == "i":  # a float32 quotient of numbers this small is never rounded up to a whole
        is_small = span.size * max(map(abs, value_range(x.dtype))) < 1 << 24
        total = total.astype(sh.float32 if is_small else sh.float64)
    return converted(total / span.size, dtype)


def extreme(x: Array, span: Span, mode: str, cval: Any, dtype: DType, choose: Combine) -> Array:
    x = x if holds(x.dtype, mode, cval) else x.astype(wide_float(x))
    runs = Runs(extended(x, [span], mode, cval), span.axis, choose)
    return converted(runs.of_length(span.size), dtype)


class Runs:
    """Combines every run of neighbours along an axis, in steps that double the length."""

    def __init__(self, x: Array, axis: int, combine: Combine) -> None:
        self._axis, self._combine, self._known = axis, combine, {1: x}

    def of_length(self, length: int) -> Array:
        """Unless `length` is a power of two, some elements count twice."""
        if length not in self._known:
            half = 1 << (length - 1).bit_length() - 1
            shorter, step = self.of_length(half), length - half
            count = max(0, shorter.shape[self._axis] - step)
            first, second = (part(shorter, self._axis, start, count) for start in (0, step))
            self._known[length] = self._combine(first, second)
        return self._known[length]
