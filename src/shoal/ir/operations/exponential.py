"""exp, exp2 and expm1: `e**x = 2**n * e**r`, with `n` an integer and `|r| <= log(2) / 2`."""

import math
from typing import NamedTuple

from shoal.ir.operations.coefficients import EXP, EXP2, EXP_FAST, EXPM1, LN_2, LOG2_E
from shoal.ir.operations.double_word import DoubleWord, ordered_sum
from shoal.ir.operations.floats import clamp
from shoal.ir.operations.layout import bits, layout_of, power_of_two
from shoal.ir.operations.polynomial import polynomial
from shoal.ir.value import Value, fma, select


class Reduced(NamedTuple):
    """`x = n * log(2) + r`."""

    rounded: Value  # a float whose low bits hold `n` plus an offset
    head: Value  # exact; `r` is this plus `tail`
    tail: Value
    r: Value


def reduce(x: Value, offset: int) -> Reduced:
    rounder, (ln2, ln2_low, _) = layout_of(x).rounder + offset, LN_2[x.dtype]
    rounded = fma(x, LOG2_E[x.dtype][0], rounder)
    n = rounded - rounder
    head = fma(n, -ln2, x)
    return Reduced(rounded, head, n * -ln2_low, fma(n, -ln2_low, head))


def exp(x: Value) -> Value:
    reduced = reduce(clamp_exponent(x, math.log(2)), 2 * layout_of(x).bias)
    return _scale(exp_near_zero(reduced.r), reduced.rounded)


def exp_near_zero(r: Value) -> Value:
    return fma(fma(polynomial(r, EXP[r.dtype]), r, 1), r, 1)


def exp_fast(x: Value) -> Value:
    """Flushes subnormal results to zero, and overflows half a binade early."""
    bias = layout_of(x).bias
    reduced = reduce(clamp(x, -bias * math.log(2), (bias + 1) * math.log(2)), bias)
    near_one = fma(polynomial(reduced.r, EXP_FAST[x.dtype]), reduced.r, 1)
    return near_one * power_of_two(bits(reduced.rounded))


def exp_of_double_word(x: DoubleWord) -> Value:
    """Accurate enough to return a result exactly when a float can hold it."""
    inside = clamp_exponent(x.high, math.log(2))
    reduced = reduce(inside, 2 * layout_of(inside).bias)
    tail = reduced.tail + select(inside.eq(x.high), x.low, 0)
    r, leading = reduced.head + tail, ordered_sum(1, reduced.head)
    rest = fma(r * r, polynomial(r, EXPM1[r.dtype]), tail + leading.low)
    return _scale(leading.high + rest, reduced.rounded)


def exp2(x: Value) -> Value:
    layout, inside = layout_of(x), clamp_exponent(x, 1)
    rounder = layout.rounder + 2 * layout.bias
    rounded = inside + rounder
    r = inside - (rounded - rounder)
    return _scale(fma(polynomial(r, EXP2[x.dtype]), r, 1), rounded)


def expm1(x: Value) -> Value:
    layout = layout_of(x)
    inside = clamp(x, -(layout.fraction_bits + 4) * math.log(2), (layout.bias + 1.25) * math.log(2))
    rounded, head, tail, r = reduce(inside, layout.bias - 1)
    half = power_of_two(bits(rounded))  # of 2**n, which may overflow when the result does not
    rest = fma(r * r, polynomial(r, EXPM1[x.dtype]), tail)
    halved = fma(half, rest, fma(half, head, half - 0.5))
    return select(abs(x) < layout.epsilon / 4, x, halved + halved)


def clamp_exponent(x: Value, per_doubling: float) -> Value:
    """Limits the argument of an exponential to where its result just reaches zero and infinity."""
    layout = layout_of(x)
    lowest, highest = -(layout.bias + layout.fraction_bits + 1), layout.bias + 2
    return clamp(x, lowest * per_doubling, highest * per_doubling)


def _scale(x: Value, rounded: Value) -> Value:
    """`x * 2**n`, given `n` plus twice the bias. Two factors reach both subnormals and infinity."""
    half = bits(rounded) >> 1
    return x * power_of_two(half) * power_of_two(bits(rounded) - half)
