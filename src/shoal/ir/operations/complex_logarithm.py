"""Complex logarithms and powers."""

import math
from math import inf, nan

from shoal.graph.dtypes import INT32
from shoal.ir.operations import complex_arithmetic as arithmetic
from shoal.ir.operations.complex_exponential import exp
from shoal.ir.operations.double_word import exact_product, exact_sum
from shoal.ir.operations.inverse_trigonometric import atan2
from shoal.ir.operations.layout import binade
from shoal.ir.operations.logarithm import corrected_log, split_normal, with_special_values
from shoal.ir.operations.number import Complex, choose
from shoal.ir.value import Operand, Value, fma, select

# As in NumPy, whole exponents below this multiply, so that (1 + 1j) ** 2 is exactly 2j.
_PRODUCT_LIMIT = 100


def log(z: Complex) -> Complex:
    return Complex(log_modulus(z), atan2(z.imag, z.real))


def log2(z: Complex) -> Complex:
    return arithmetic.scale(log(z), 1 / math.log(2))


def log10(z: Complex) -> Complex:
    return arithmetic.scale(log(z), math.log10(math.e))


def log1p(z: Complex) -> Complex:
    real, lost = exact_sum(z.real, z.real.like(1))
    return Complex(log_modulus(Complex(real, z.imag), lost), atan2(z.imag, real))


def log_modulus(z: Complex, real_low: Operand = 0) -> Value:
    """`log|z + real_low|`. The squares are summed exactly, for accuracy near the unit circle."""
    size = arithmetic.larger_part(z)
    per_unit = select((size > 0.5) & (size < 2), 1, binade(size)[1])
    x, y = arithmetic.scale(z, per_unit)
    xx, yy = exact_product(x, x), exact_product(y, y)
    total = exact_sum(xx.high, yy.high)
    error = fma(x + x, real_low * per_unit, total.low + (xx.low + yy.low))
    parts = split_normal(total.high, 2 * split_normal(per_unit).exponent)
    result = with_special_values(total.high, 0.5 * corrected_log(parts, error / total.high))
    return select(arithmetic.isinf(z), inf, result)


def power(base: Complex, exponent: Complex) -> Complex:
    n, imag = exponent
    if imag.literal == 0 and n.literal in range(1 - _PRODUCT_LIMIT, _PRODUCT_LIMIT):
        result = _unrolled_power(base, int(n.literal or 0))
    else:
        result = Complex(
            *n.builder.branch(
                imag.eq(0) & n.trunc().eq(n) & (abs(n) < _PRODUCT_LIMIT),
                lambda: _whole_power(base, n),
                lambda: exp(arithmetic.multiply(exponent, log(base))),
            )
        )
    of_zero = select(n > 0, n.like(0), nan)
    result = choose(arithmetic.is_zero(base), Complex(of_zero, of_zero), result)
    return choose(arithmetic.is_zero(exponent), arithmetic.constant(base, 1), result)


def _unrolled_power(base: Complex, n: int) -> Complex:
    """The same products as `_whole_power`, in the same order."""
    result, square = None, base
    for digit in reversed(f"{abs(n):b}"):
        if digit == "1":
            result = square if result is None else arithmetic.multiply(result, square)
        square = arithmetic.multiply(square, square)
    return arithmetic.reciprocal(result or base) if n < 0 else result or base


def _whole_power(base: Complex, n: Value) -> Complex:
    """Square and multiply. It never multiplies by 1, which would turn an infinity into a NaN."""
    count = abs(n).min(_PRODUCT_LIMIT).to(INT32)

    def step(bit: Value, *parts: Value) -> tuple[Value, ...]:
        result, square = Complex(*parts[:2]), Complex(*parts[2:])
        is_first = (count & (bit - 1)).eq(0)
        grown = choose(is_first, square, arithmetic.multiply(result, square))
        result = choose((count & bit).ne(0), grown, result)
        return (bit + bit, *result, *arithmetic.multiply(square, square))

    final = n.builder.repeat((count.like(1), *base, *base), lambda bit, *_: bit <= count, step)
    result = Complex(*final[1:3])
    return choose(n < 0, arithmetic.reciprocal(result), result)
