"""asin, acos, atan and atan2: each is a multiple of `pi / 4` plus a short odd series."""

from collections.abc import Sequence

from shoal.ir.operations.coefficients import ASIN, ATAN, HALF_PI
from shoal.ir.operations.floats import at_most, signbit
from shoal.ir.operations.polynomial import polynomial
from shoal.ir.value import Value, fma, select


def asin(x: Value) -> Value:
    is_steep, root, square = _half_angle(x)
    eighths = select(is_steep, x.like(2), 0)
    return _angle(eighths, select(is_steep, -2 * root, abs(x)), square, ASIN[x.dtype]).copysign(x)


def acos(x: Value) -> Value:
    is_steep, root, square = _half_angle(x)
    eighths = select(is_steep, select(x < 0, x.like(4), 0), 2)
    return _angle(eighths, select(is_steep, (root + root).copysign(x), -x), square, ASIN[x.dtype])


def atan(x: Value) -> Value:
    size = abs(x)
    small, large = at_most(size, 1), size.max(1)
    is_diagonal = small + small > large
    t = select(is_diagonal, small - large, small) / select(is_diagonal, small + large, large)
    eighths, t = _mirror(size > 1, 2, select(is_diagonal, x.like(1), 0), t)
    return _angle(eighths, t, t * t, ATAN[x.dtype]).copysign(x)


def atan2(y: Value, x: Value) -> Value:
    is_steep = abs(y) > abs(x)
    small, large = select(is_steep, abs(x), abs(y)), select(is_steep, abs(y), abs(x))
    is_diagonal = (small >= large * 0.5) & (small > 0)
    shrink = select(large > 1, x.like(0.5), 1)  # so that the sum cannot overflow
    difference, total = (small - large) * shrink, fma(small, shrink, large * shrink)
    t = select(is_diagonal, difference, small) / select(is_diagonal, total, large)
    t = select(small.eq(large), 0, t)  # two zeros, or two infinities
    eighths, t = _mirror(is_steep, 2, select(is_diagonal, x.like(1), 0), t)
    eighths, t = _mirror(signbit(x), 4, eighths, t)
    return _angle(eighths, t, t * t, ATAN[x.dtype]).copysign(y)


def _half_angle(x: Value) -> tuple[Value, Value, Value]:
    """Beyond one half, `acos(|x|) = 2 asin(root)`. The last result is the series' variable."""
    is_steep = abs(x) > 0.5
    square = select(is_steep, fma(abs(x), -0.5, 0.5), x * x)
    return is_steep, square.sqrt(), square


def _mirror(condition: Value, total: int, eighths: Value, t: Value) -> tuple[Value, Value]:
    """Where `condition` holds, subtracts the angle from `total` eighths of a turn."""
    return select(condition, total - eighths, eighths), select(condition, -t, t)


def _angle(eighths: Value, t: Value, square: Value, series: Sequence[float]) -> Value:
    """`eighths * pi / 4 + t + t * square * series(square)`."""
    high, low, _ = HALF_PI[t.dtype]
    head = fma(eighths, high / 2, t)
    lost = fma(eighths, high / 2, -head) + t
    return head + fma(t * square, polynomial(square, series), fma(eighths, low / 2, lost))
