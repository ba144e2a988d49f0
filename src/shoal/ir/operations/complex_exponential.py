"""Complex exponentials and the circular and hyperbolic functions, with C99's special values."""

import math
from collections.abc import Callable
from math import inf

from shoal.ir.operations import exponential, trigonometric
from shoal.ir.operations.floats import isfinite, isinf, times_sign
from shoal.ir.operations.hyperbolic import TANH_SATURATION, sinh_and_cosh
from shoal.ir.operations.layout import layout_of
from shoal.ir.operations.number import Complex, choose
from shoal.ir.value import Value, fma, select


def exp(z: Complex) -> Complex:
    return _from_polar(exponential.exp, z.real, z.imag)


def exp2(z: Complex) -> Complex:
    return _from_polar(exponential.exp2, z.real, z.imag * math.log(2))


def expm1(z: Complex) -> Complex:
    whole, (cosine, sine) = exp(z), _direction(z.real, z.imag)
    versine = select(cosine > 0, sine * sine / (1 + cosine), 1 - cosine)
    near_zero = fma(exponential.expm1(z.real), cosine, 0 - versine)
    return Complex(select(abs(z.real) < 1, near_zero, whole.real - 1), whole.imag)


def sinh(z: Complex) -> Complex:
    (sinh, cosh, scale), (cosine, sine) = sinh_and_cosh(z.real), _direction(z.real, z.imag)
    return Complex(_product(sinh, cosine, scale), _product(cosh, sine, scale))


def cosh(z: Complex) -> Complex:
    (sinh, cosh, scale), (cosine, sine) = sinh_and_cosh(z.real), _direction(z.real, z.imag)
    return Complex(_product(cosh, cosine, scale), _product(sinh, sine, scale))


def tanh(z: Complex) -> Complex:
    x, y = z
    (sinh, cosh, _), (cosine, sine) = sinh_and_cosh(x), _direction(x, y)
    divisor = fma(sinh, sinh, cosine * cosine)
    real = select(abs(x) > TANH_SATURATION, x.like(1).copysign(x), sinh * cosh / divisor)
    imag = select(isinf(x) | y.eq(0), y.like(0).copysign(y), sine * cosine / divisor)
    is_defined = isinf(x) | isfinite(y)
    return Complex(select(x.eq(0), x, select(is_defined, real, sine)), imag)


def sin(z: Complex) -> Complex:
    return rotated(sinh, z)


def cos(z: Complex) -> Complex:
    return cosh(Complex(-z.imag, z.real))


def tan(z: Complex) -> Complex:
    return rotated(tanh, z)


def rotated(function: Callable[[Complex], Complex], z: Complex) -> Complex:
    """`function(i z) / i`, which swaps an odd circular function and its hyperbolic twin."""
    real, imag = function(Complex(-z.imag, z.real))
    return Complex(imag, -real)


def _from_polar(grow: Callable[[Value], Value], x: Value, angle: Value) -> Complex:
    # The modulus can overflow while a part does not, so a large one is applied in two halves.
    is_large = x > layout_of(x).bias * math.log(2)
    size = grow(select(is_large, x * 0.5, x))
    again = select(is_large, size, 1)
    cosine, sine = _direction(x, angle)
    result = Complex(cosine * size * again, select(angle.eq(0), angle, sine * size * again))
    vanishes = x.eq(-inf) & ~isfinite(angle)
    return choose(vanishes, Complex(x.like(0), x.like(0).copysign(angle)), result)


def _direction(x: Value, angle: Value) -> Complex:
    """The cosine and sine. An infinite `x` keeps the real part infinite, even with no angle."""
    cosine = select(isinf(x) & ~isfinite(angle), 1, trigonometric.cos(angle))
    return Complex(cosine, trigonometric.sin(angle))


def _product(a: Value, b: Value, scale: Value) -> Value:
    """A zero factor wins over an infinity or a NaN."""
    return select(a.eq(0) | b.eq(0), times_sign(a.like(0).copysign(a), b), a * b * scale)
