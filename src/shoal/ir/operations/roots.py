"""cbrt and hypot."""

from math import inf

from shoal.ir.operations.coefficients import CBRT
from shoal.ir.operations.double_word import exact_product
from shoal.ir.operations.floats import isinf
from shoal.ir.operations.layout import binade, bits, layout_of, power_of_two
from shoal.ir.operations.logarithm import split
from shoal.ir.operations.polynomial import polynomial
from shoal.ir.value import Value, fma, select

# The parabola through 2**(n / 3) at n = -1, 0 and 1.
_ROOT_OF_POWER = (1, (2 ** (1 / 3) - 2 ** (-1 / 3)) / 2, (2 ** (1 / 3) + 2 ** (-1 / 3)) / 2 - 1)


def cbrt(x: Value) -> Value:
    layout, size = layout_of(x), abs(x)
    exponent, significand = split(size)
    rounder = layout.rounder + layout.bias
    third = fma(exponent, 1 / 3, rounder)
    leftover = fma(third - rounder, -3, exponent)
    cube = significand * power_of_two(bits(leftover + rounder))
    guess = polynomial(significand, CBRT[x.dtype]) * polynomial(leftover, _ROOT_OF_POWER)
    # One step of Halley's method triples the number of correct digits.
    square = exact_product(guess, guess)
    excess = fma(square.low, guess, fma(square.high, guess, -cube))
    root = fma(-guess, excess / fma(cube, 3, excess + excess), guess)
    return select((size > 0) & (size < inf), (root * power_of_two(bits(third))).copysign(x), x)


def hypot(a: Value, b: Value) -> Value:
    unit, per_unit = binade(abs(a).max(abs(b)))
    return select(isinf(a) | isinf(b), inf, hypot_fast(a * per_unit, b * per_unit) * unit)


def hypot_fast(a: Value, b: Value) -> Value:
    """For operands whose squares neither overflow nor underflow."""
    return fma(a, a, b * b).sqrt()
