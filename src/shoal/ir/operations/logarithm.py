"""Logarithms: `x = 2**exponent * (1 + f)`, with `1 + f` between `sqrt(1/2)` and `sqrt(2)`."""

import math
from math import inf, nan
from typing import NamedTuple

from shoal.graph.dtypes import FLOAT32
from shoal.ir.operations.coefficients import LN_2, LOG1P, LOG2_E, LOG10_2, LOG10_E, LOG_RATIO
from shoal.ir.operations.double_word import exact_sum
from shoal.ir.operations.exponential import clamp_exponent, exp
from shoal.ir.operations.floats import maximum
from shoal.ir.operations.layout import bits, layout_of
from shoal.ir.operations.polynomial import polynomial
from shoal.ir.value import Operand, Value, fma, select


class Split(NamedTuple):
    exponent: Value
    significand: Value


def split_normal(x: Value, lifted_by: Operand = 0) -> Split:
    """For a positive, normal `x` that is `2**lifted_by` times the number of interest."""
    layout = layout_of(x)
    lowest = layout.bits_of(math.sqrt(0.5))
    if x.dtype is FLOAT32:
        moved = bits(x) - lowest
        exponent = (moved.bits_as(layout.signed) >> layout.fraction_bits).to(x.dtype)
    else:  # AVX2 cannot convert int64, so the exponent is written into a float's low bits
        moved = bits(x) + (layout.bits_of(1) - lowest)
        marked = (moved >> layout.fraction_bits) | layout.bits_of(layout.rounder)
        exponent = marked.bits_as(x.dtype) - (layout.rounder + layout.bias)
    significand = (moved & ((1 << layout.fraction_bits) - 1)) + lowest
    return Split(exponent - lifted_by, significand.bits_as(x.dtype))


def split(x: Value) -> Split:
    """For any `x`. Unless it is positive and finite, the exponent is its logarithm."""
    layout = layout_of(x)

    def unusual() -> Split:
        lift = layout.fraction_bits
        exponent, significand = split_normal(x * 2.0**lift, lift)
        return Split(with_special_values(x, exponent), significand)

    # Handling the rare cases without a branch makes a float32 logarithm 40% slower.
    lowest, usual = layout.bits_of(layout.smallest_normal), split_normal(x)
    is_unusual = bits(x) - lowest >= layout.bits_of(inf) - lowest
    return Split(*x.builder.branch(is_unusual, unusual, lambda: usual))


def log(x: Value) -> Value:
    return _natural(split(x))


def log_fast(x: Value) -> Value:
    """For positive, normal floats only."""
    return _natural(split_normal(x))


def log2(x: Value) -> Value:
    exponent, significand = split(x)
    f, (high, low, _) = significand - 1, LOG2_E[x.dtype]
    small = fma(_curvature(f), f * high, f * low)
    return fma(f, high, small) + exponent


def log10(x: Value) -> Value:
    exponent, significand = split(x)
    f, (high, low, _), (step, step_low, _) = significand - 1, LOG10_E[x.dtype], LOG10_2[x.dtype]
    finite = clamp_exponent(exponent, 1)  # `step_low` is negative, so infinities would cancel
    small = fma(_curvature(f), f * high, fma(f, low, finite * step_low))
    return fma(exponent, step, fma(f, high, small))


def log1p(x: Value) -> Value:
    total = exact_sum(x, x.like(1))
    result = corrected_log(split_normal(total.high), total.low / total.high)
    return select(abs(x) < layout_of(x).epsilon / 2, x, with_special_values(total.high, result))


def logaddexp(a: Value, b: Value) -> Value:
    gap = select(a.eq(b), 0, abs(a - b))  # equal infinities have no difference
    total = exact_sum(exp(-gap), a.like(1))
    return maximum(a, b) + corrected_log(split_normal(total.high), total.low / total.high)


def corrected_log(x: Split, relative_error: Value) -> Value:
    """`log(x * (1 + relative_error))`, for an error of a few ULP."""
    f, (ln2, ln2_low, _) = x.significand - 1, LN_2[relative_error.dtype]
    small = fma(_curvature(f), f, fma(x.exponent, ln2_low, relative_error))
    return fma(x.exponent, ln2, f + small)


def with_special_values(x: Value, result: Value) -> Value:
    """`result` where `x` is positive and finite; elsewhere, the logarithm of `x`."""
    special = select(x.eq(0), -inf, select(x < 0, nan, x))
    return select((x > 0) & (x < inf), result, special)


def _natural(x: Split) -> Value:
    f = x.significand - 1
    ln2, ln2_low, _ = LN_2[f.dtype]
    if f.dtype is FLOAT32:  # log(2) happens to lie within 0.04 ULP of a float32
        return fma(x.exponent, ln2, fma(_curvature(f), f, f))
    return fma(x.exponent, ln2, f + fma(_curvature(f), f, x.exponent * ln2_low))


def _curvature(f: Value) -> Value:
    """`log(1 + f) / f - 1`."""
    if f.dtype is FLOAT32:
        return f * polynomial(f, LOG1P[f.dtype])
    # In s = f / (2 + f) the series is a third as long, and its first term 2 s is f - f s.
    inverse = 1 / (2 + f)
    s = f * inverse
    return fma(s * s, polynomial(s * s, LOG_RATIO[f.dtype]), -f) * inverse
