"""The inverse circular and hyperbolic functions of a complex number.

asin and acos follow Kahan: `sqrt(1 - z)` and `sqrt(1 + z)` put the branch cuts in place, on the
side that the sign of a zero selects, and their parts combine without cancellation.
"""

import math

from shoal.ir.operations import complex_arithmetic as arithmetic
from shoal.ir.operations import hyperbolic, logarithm
from shoal.ir.operations.complex_exponential import rotated
from shoal.ir.operations.complex_logarithm import log_modulus
from shoal.ir.operations.floats import isnan
from shoal.ir.operations.inverse_trigonometric import atan2
from shoal.ir.operations.layout import binade, layout_of
from shoal.ir.operations.number import Complex
from shoal.ir.value import Value, fma, select


def asin(z: Complex) -> Complex:
    (x, y), (below, above) = z, _roots(z)
    adjacent = below.real * above.real - below.imag * above.imag
    angle = atan2(x, select(_is_far(z), abs(y), adjacent))
    return Complex(select(x.eq(0), x, angle), _height(z).copysign(y))


def acos(z: Complex) -> Complex:
    (x, y), (below, above), is_far = z, _roots(z), _is_far(z)
    angle = atan2(select(is_far, abs(y), below.real), select(is_far, x, above.real))
    angle = select(x.eq(0), math.pi / 2, select(is_far, angle, angle + angle))
    return Complex(angle, -_height(z).copysign(y))


def asinh(z: Complex) -> Complex:
    return rotated(asin, z)


def acosh(z: Complex) -> Complex:
    return Complex(_height(z), acos(z).real.copysign(z.imag))


def atanh(z: Complex) -> Complex:
    x, y, is_far = abs(z.real), abs(z.imag), _is_far(z)
    gap = 1 - x
    real = 0.25 * logarithm.log1p(4 * x / fma(gap, gap, y * y))
    is_near_pole = gap.eq(0) & (y < layout_of(y).epsilon)  # where y**2 may underflow
    real = select(is_near_pole, 0.5 * (math.log(2) - logarithm.log(y)), real)
    per_unit = binade(arithmetic.larger_part(z))[1]
    u, v = x * per_unit, y * per_unit
    real = select(is_far, u / fma(u, u, v * v) * per_unit, real)
    real = select(arithmetic.isinf(z) | x.eq(0), 0, real)
    imag = 0.5 * atan2(y + y, fma(gap, 1 + x, -(y * y)))
    imag = select(is_far & ~isnan(y) & (~isnan(x) | arithmetic.isinf(z)), math.pi / 2, imag)
    return Complex(real.copysign(z.real), imag.copysign(z.imag))


def atan(z: Complex) -> Complex:
    return rotated(atanh, z)


def _roots(z: Complex) -> tuple[Complex, Complex]:
    x, y = z
    return arithmetic.sqrt(Complex(1 - x, -y)), arithmetic.sqrt(Complex(1 + x, y))


def _height(z: Complex) -> Value:
    """The size of the imaginary part that asin and acos share."""
    below, above = _roots(z)
    near = hyperbolic.asinh(abs(below.real * above.imag - below.imag * above.real))
    return select(_is_far(z), log_modulus(z) + math.log(2), near)


def _is_far(z: Complex) -> Value:
    """Whether 1 is negligible beside `z`."""
    limit = 1 / layout_of(z.real).epsilon
    return (abs(z.real) > limit) | (abs(z.imag) > limit)
