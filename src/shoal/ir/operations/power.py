"""Real powers. The exponential magnifies the logarithm's error, so that needs a dozen more bits."""

from math import inf, nan

from shoal.graph.dtypes import FLOAT32, FLOAT64
from shoal.ir.operations.coefficients import (
    EXP2,
    LN_2,
    LOG2_E,
    LOG_RATIO,
    LOG_RATIO_LONG,
    TWO_THIRDS,
)
from shoal.ir.operations.double_word import (
    DoubleWord,
    exact_product,
    ordered_sum,
    product,
)
from shoal.ir.operations.exponential import exp_of_double_word
from shoal.ir.operations.floats import clamp, isinf, times_sign
from shoal.ir.operations.layout import DOUBLE, bits, power_of_two
from shoal.ir.operations.logarithm import split, with_special_values
from shoal.ir.operations.polynomial import polynomial
from shoal.ir.value import Value, fma, select

# Each multiplication of a repeated product can add half an ULP, and the first counts double.
LARGEST_ACCURATE_PRODUCT = 3
LARGEST_FAST_PRODUCT = 8
# Up to here, float64 multiplications cost less than a float32 logarithm and exponential.
_LARGEST_WIDENED_PRODUCT = 64


def power(x: Value, y: Value) -> Value:
    if y.literal is not None and float(y.literal).is_integer():
        if 0 <= y.literal <= LARGEST_ACCURATE_PRODUCT:
            return repeated_product(x, int(y.literal))
        if x.dtype is FLOAT32 and abs(y.literal) <= _LARGEST_WIDENED_PRODUCT:
            return repeated_product(x.to(FLOAT64), int(y.literal)).to(FLOAT32)
    return _signed((_power_single if x.dtype is FLOAT32 else _power_double)(abs(x), y), x, y)


def power_unwidened(x: Value, y: Value) -> Value:
    """In the operands' own precision."""
    return _signed(_power_double(abs(x), y), x, y)


def _signed(size: Value, x: Value, y: Value) -> Value:
    is_whole = y.trunc().eq(y)
    is_odd = is_whole & (y * 0.5).trunc().ne(y * 0.5)
    signed = times_sign(size, select(is_odd, x, 0))
    result = select((x < 0) & (x > -inf) & ~is_whole, nan, signed)
    return select(y.eq(0) | select(isinf(y), abs(x), x).eq(1), 1, result)


def power_fast(x: Value, y: Value) -> Value:
    if y.literal in range(-LARGEST_FAST_PRODUCT, LARGEST_FAST_PRODUCT + 1):
        return repeated_product(x, int(y.literal or 0))
    return power(x, y)


def repeated_product(x: Value, count: int) -> Value:
    result = x.like(1)
    for digit in f"{abs(count):b}":
        result = result * result * x if digit == "1" else result * result
    return 1 / result if count < 0 else result


def _power_single(x: Value, y: Value) -> Value:
    """Float32 polynomials, evaluated in float64."""
    exponent, significand = split(x)
    m, log2_e = significand.to(FLOAT64), LOG2_E[FLOAT64][0]
    s = (m - 1) / (m + 1)
    series = polynomial(s * s, [term * log2_e for term in (2, *LOG_RATIO[FLOAT32])])
    log2 = fma(s, series, exponent.to(FLOAT64))
    doublings = clamp(log2 * y.to(FLOAT64), -200, 200)
    rounder = DOUBLE.rounder + DOUBLE.bias
    rounded = doublings + rounder
    near_one = polynomial(doublings - (rounded - rounder), (1, *EXP2[FLOAT32]))
    return (near_one * power_of_two(bits(rounded))).to(FLOAT32)


def _power_double(x: Value, y: Value) -> Value:
    log = log_as_double_word(x)
    high, low = exact_product(with_special_values(x, log.high), y)
    return exp_of_double_word(DoubleWord(high, fma(log.low, y, low)))


def log_as_double_word(x: Value) -> DoubleWord:
    """To 11 more bits: `log(1 + f) = 2 s + 2 s**3 / 3 + s**5 P(s**2)`, where `s = f / (2 + f)`."""
    exponent, significand = split(x)
    f = significand - 1
    inverse = 1 / (significand + 1)
    s = f * inverse
    s_low = fma(-s, f, fma(s, -2, f)) * inverse
    square = exact_product(s, s)
    cube = exact_product(square.high, s)
    cube = DoubleWord(cube.high, fma(square.low, s, cube.low))
    factor = ordered_sum(
        TWO_THIRDS[x.dtype][0], square.high * polynomial(square.high, LOG_RATIO_LONG[x.dtype])
    )
    higher = product(cube, (factor.high, factor.low + TWO_THIRDS[x.dtype][1]))
    series = ordered_sum(s + s, higher.high)
    slope = fma(fma(square.high, 2, 2), square.high, 2)  # of the series, which carries `s_low`
    whole = exact_product(exponent, LN_2[x.dtype][0])
    total = ordered_sum(whole.high, series.high)
    small = fma(s_low, slope, higher.low) + series.low
    return ordered_sum(total.high, total.low + (fma(exponent, LN_2[x.dtype][1], whole.low) + small))
