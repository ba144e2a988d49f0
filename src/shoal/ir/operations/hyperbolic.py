"""The hyperbolic functions and their inverses."""

import math
from math import inf, nan
from typing import NamedTuple

from shoal.ir.operations.coefficients import EXP, EXPM1, TANH
from shoal.ir.operations.double_word import (
    division_residual,
    exact_product,
    exact_sum,
    ordered_sum,
)
from shoal.ir.operations.exponential import exp_near_zero, reduce
from shoal.ir.operations.floats import at_most, clamp
from shoal.ir.operations.layout import bits, layout_of, power_of_two
from shoal.ir.operations.logarithm import corrected_log, split_normal
from shoal.ir.operations.polynomial import polynomial
from shoal.ir.value import Value, fma, select

_TANH_SERIES_LIMIT = 0.625  # the interval that `TANH` is fitted on
TANH_SATURATION = 20.0  # from here on, tanh rounds to 1 in either dtype


class Hyperbolic(NamedTuple):
    """Finite values, which times `scale` give sinh and cosh. The scale is 1 until near overflow."""

    sinh: Value
    cosh: Value
    scale: Value


def sinh_and_cosh(x: Value) -> Hyperbolic:
    """By the addition formulas for `n * log(2) + r`, which need no division."""
    layout = layout_of(x)
    largest_n, offset = layout.bias - 4, layout.bias - 1
    size = at_most(abs(x), (largest_n + layout.bias + 1) * math.log(2))
    rounded, head, tail, r = reduce(size, offset)
    capped = bits(rounded.min(layout.rounder + offset + largest_n))
    rising, falling = power_of_two(capped), power_of_two(2 * offset - capped)
    sinh_n, cosh_n = rising - falling, rising + falling
    square, series = r * r, EXPM1[x.dtype]
    even = square * polynomial(square, series[::2])
    odd = fma(square * r, polynomial(square, series[1::2]), tail)
    return Hyperbolic(
        (fma(cosh_n, head, sinh_n) + fma(sinh_n, even, cosh_n * odd)).copysign(x),
        rising + fma(sinh_n, head, fma(cosh_n, even, fma(sinh_n, odd, falling))),
        power_of_two(bits(rounded) - capped + layout.bias),
    )


def sinh(x: Value) -> Value:
    both = sinh_and_cosh(x)
    return both.sinh * both.scale


def cosh(x: Value) -> Value:
    both = sinh_and_cosh(x)
    return both.cosh * both.scale


def tanh(x: Value) -> Value:
    size = at_most(abs(x), TANH_SATURATION)
    square = size * size
    near_zero = fma(square * size, polynomial(square, TANH[x.dtype]), size)
    reduced = reduce(size + size, layout_of(x).bias)
    far = 1 - 2 / fma(exp_near_zero(reduced.r), power_of_two(bits(reduced.rounded)), 1)
    return select(size < _TANH_SERIES_LIMIT, near_zero, far).copysign(x)


def tanh_fast(x: Value) -> Value:
    """`t / (t + 2)`, where `t = expm1(2 x)`."""
    reduced = reduce(clamp(x + x, -2 * TANH_SATURATION, 2 * TANH_SATURATION), layout_of(x).bias)
    r, scale = reduced.r, power_of_two(bits(reduced.rounded))
    t = fma(fma(r * r, polynomial(r, EXP[x.dtype]), r), scale, scale - 1)
    return t / (t + 2)


def asinh(x: Value) -> Value:
    size = abs(x)
    result = _log_with_root(size, 1)
    return select((size > _negligible(x)) & (size < inf), result.copysign(x), x)


def acosh(x: Value) -> Value:
    return select(x < 1, nan, select(x < inf, _log_with_root(x, -1), x))


def atanh(x: Value) -> Value:
    size = abs(x)
    above, below = ordered_sum(1, size), ordered_sum(1, -size)
    ratio = above.high / below.high
    error = division_residual(above, below, ratio) / above.high
    inside = 0.5 * corrected_log(split_normal(ratio), error)
    result = select(size < 1, inside, select(size.eq(1), x.like(inf), nan))
    return select(size < _negligible(x), x, result.copysign(x))


def _log_with_root(x: Value, addend: int) -> Value:
    """`log(x + sqrt(x**2 + addend))`, which is `log(2 x)` long before the square overflows."""
    square = exact_product(x, x)
    total = exact_sum(square.high, x.like(addend))
    radicand = ordered_sum(total.high, total.low + square.low)
    root = radicand.high.sqrt()
    excess = fma(-root, root, radicand.high) + radicand.low
    twice_root = (root + root).max(layout_of(x).smallest_normal)
    argument = ordered_sum(root, x) if addend > 0 else ordered_sum(x, root)
    error = fma(argument.low, twice_root, excess) / (twice_root * argument.high)
    is_large = x > 1 / _negligible(x)
    parts = split_normal(select(is_large, x, argument.high), select(is_large, x.like(-1), 0))
    return corrected_log(parts, select(is_large, 0, error))


def _negligible(x: Value) -> float:
    """A size whose square is lost beside 1."""
    return math.sqrt(layout_of(x).epsilon) / 4
