"""Complex arithmetic, order and square roots, in terms of real operations."""

from math import inf

from shoal.ir.operations import comparisons, floats
from shoal.ir.operations.layout import binade, layout_of
from shoal.ir.operations.number import Complex, choose
from shoal.ir.operations.roots import hypot, hypot_fast
from shoal.ir.value import Operand, Value, select


def add(a: Complex, b: Complex) -> Complex:
    return Complex(a.real + b.real, a.imag + b.imag)


def subtract(a: Complex, b: Complex) -> Complex:
    return Complex(a.real - b.real, a.imag - b.imag)


def multiply(a: Complex, b: Complex) -> Complex:
    """Without `fma`, so that it commutes and `z * conj(z)` is exactly real."""
    return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def scale(z: Complex, factor: Operand) -> Complex:
    return Complex(z.real * factor, z.imag * factor)


def constant(like: Complex, real: float, imag: float = 0) -> Complex:
    return Complex(like.real.like(real), like.real.like(imag))


def divide(a: Complex, b: Complex) -> Complex:
    """`divide_fast`, on operands moved away from both ends of the range."""
    a_factor, b_factor = _into_range(a), _into_range(b)
    quotient = scale(divide_fast(scale(a, a_factor), scale(b, b_factor)), b_factor / a_factor)
    return choose(is_zero(b), scale(a, inf), quotient)


def divide_fast(a: Complex, b: Complex) -> Complex:
    """Smith's method, which cancels the divisor's larger part and so squares nothing."""
    is_flat = abs(b.real) >= abs(b.imag)
    large, small = select(is_flat, b.real, b.imag), select(is_flat, b.imag, b.real)
    ratio = small / large
    divisor = large + small * ratio
    real = select(is_flat, a.real + a.imag * ratio, a.real * ratio + a.imag)
    imag = select(is_flat, a.imag - a.real * ratio, a.imag * ratio - a.real)
    return Complex(real / divisor, imag / divisor)


def reciprocal(z: Complex) -> Complex:
    return divide(constant(z, 1), z)


def isnan(z: Complex) -> Value:
    return floats.isnan(z.real) | floats.isnan(z.imag)


def isinf(z: Complex) -> Value:
    return floats.isinf(z.real) | floats.isinf(z.imag)


def isfinite(z: Complex) -> Value:
    return floats.isfinite(z.real) & floats.isfinite(z.imag)


def is_zero(z: Complex) -> Value:
    return z.real.eq(0) & z.imag.eq(0)


def larger_part(z: Complex) -> Value:
    return abs(z.real).max(abs(z.imag))


def maximum(a: Complex, b: Complex) -> Complex:
    return choose(isnan(a) | comparisons.less_equal(b, a), a, b)


def minimum(a: Complex, b: Complex) -> Complex:
    return choose(isnan(a) | comparisons.less_equal(a, b), a, b)


def sign(z: Complex) -> Complex:
    """`z / |z|`. With one infinite part it lies along that axis, as in NumPy."""
    x, y = scale(z, binade(larger_part(z))[1])
    size = hypot_fast(x, y)
    on_axis = Complex(*(select(floats.isinf(part), floats.sign(part), 0) for part in z))
    is_on_axis = (floats.isinf(x) & floats.isfinite(y)) | (floats.isinf(y) & floats.isfinite(x))
    return choose(is_on_axis | is_zero(z), on_axis, Complex(x / size, y / size))


def sqrt(z: Complex) -> Complex:
    """Finds the larger part first, in which nothing cancels."""
    factor = _into_range(z)
    x, y = scale(z, factor)
    large = ((abs(x) + hypot(x, y)) * 0.5).sqrt() / factor.sqrt()
    small = select(is_zero(z), 0, abs(z.imag) / (large + large))
    small = select(floats.isinf(y), inf, small)
    large = select(floats.isinf(y), inf, large)
    return Complex(select(x < 0, small, large), select(x < 0, large, small).copysign(y))


def _into_range(z: Complex) -> Value:
    """A power of four that keeps sums of the parts from overflow, and from the subnormals."""
    layout, size = layout_of(z.real), larger_part(z)
    lift = 4.0**layout.fraction_bits
    raised = select(size < layout.smallest_normal / layout.epsilon, size.like(lift), 1)
    return select(size > layout.largest / 4, 0.25, raised)
