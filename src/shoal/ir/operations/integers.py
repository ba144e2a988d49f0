"""Integer operations with NumPy's answers where C has none.

Pure instructions may be hoisted past any branch, so operands are made safe with `select`.
"""

from collections.abc import Callable

from shoal.graph.dtypes import FLOAT32, FLOAT64, INT32, INT64, of_kind
from shoal.ir.operations.layout import DOUBLE
from shoal.ir.operations.power import repeated_product
from shoal.ir.value import Value, select


def absolute(x: Value) -> Value:
    return abs(x) if x.dtype.kind == "i" else x


def sign(x: Value) -> Value:
    return x.min(1).max(-1) if x.dtype.kind == "i" else x.min(1)


def reciprocal(x: Value) -> Value:
    """Truncated, and 0 for 0 like any integer division."""
    return select(x.eq(sign(x)), x, 0)


def shift_left(x: Value, count: Value) -> Value:
    if count.literal is not None:
        return x << count if 0 <= count.literal < _width(x) else x.like(0)
    return select(_unsigned(count) < _width(x), x << (count & (_width(x) - 1)), 0)


def shift_right(x: Value, count: Value) -> Value:
    if x.dtype.kind == "i":
        return x >> _unsigned(count).min(_width(x) - 1).to(x.dtype)
    if count.literal is not None:
        return x >> count if count.literal < _width(x) else x.like(0)
    return select(count < _width(x), x >> (count & (_width(x) - 1)), 0)


def floor_divide(a: Value, b: Value, in_floats: bool = True) -> Value:
    return _unless_zero(b, _quotient(a, b, floored=True, in_floats=in_floats))


def remainder(a: Value, b: Value, in_floats: bool = True) -> Value:
    if _is_power_of_two(b):
        return a & (b - 1)
    return _unless_zero(b, a - _quotient(a, b, floored=True, in_floats=in_floats) * b)


def fmod(a: Value, b: Value, in_floats: bool = True) -> Value:
    return _unless_zero(b, a - _quotient(a, b, floored=False, in_floats=in_floats) * b)


# A target without fast floats calls these with `in_floats=False`.
DIVISIONS: dict[str, Callable[..., Value]] = {
    "floor_divide": floor_divide,
    "remainder": remainder,
    "fmod": fmod,
}


def power(base: Value, exponent: Value) -> Value:
    """Square and multiply. A negative power is rounded towards zero."""
    base, remaining = vanishing_base(base, exponent), _unsigned(exponent)
    if remaining.literal is not None:
        return repeated_product(base, int(remaining.literal))

    def step(result: Value, square: Value, rest: Value) -> tuple[Value, ...]:
        return select((rest & 1).ne(0), result * square, result), square * square, rest >> 1

    start = (base.like(1), base, remaining)
    return base.builder.repeat(start, lambda result, square, rest: rest.ne(0), step)[0]


def vanishing_base(base: Value, exponent: Value) -> Value:
    """The base that gives the same power when the exponent is read as unsigned."""
    if exponent.dtype.kind != "i" or (exponent.literal is not None and exponent.literal >= 0):
        return base
    return select((exponent < 0) & base.ne(1) & base.ne(-1), 0, base)


def _quotient(a: Value, b: Value, floored: bool, in_floats: bool) -> Value:
    """Arbitrary where `b` is zero."""
    is_signed = a.dtype.kind == "i"
    if in_floats and b.literal is None and _width(a) <= 32:
        return _quotient_in_floats(a, b, floored)
    if not is_signed:
        return a / b.max(1)
    if floored and _is_power_of_two(b):
        return a >> (int(b.literal or 0).bit_length() - 1)
    if floored and b.literal is not None and b.literal > 0:
        flip = a >> (_width(a) - 1)  # for a negative `a`, a // b == ~(~a // b)
        return (_unsigned(a ^ flip) / _unsigned(b)).to(a.dtype) ^ flip
    quotient = select(b.eq(-1), -a, a / select(b.eq(0) | b.eq(-1), 1, b))
    if not floored:
        return quotient
    rest = a - quotient * b
    return select(rest.ne(0) & ((rest ^ b) < 0), quotient - 1, quotient)


def _quotient_in_floats(a: Value, b: Value, floored: bool) -> Value:
    """Vector units divide only floats. With bits to spare, rounding never reaches an integer."""
    wide = FLOAT64 if _width(a) == 32 else FLOAT32
    ratio = a.to(wide) / b.to(wide)
    whole = ratio.floor() if floored else ratio.trunc()
    if wide is FLOAT32:
        return whole.to(INT32).to(a.dtype)
    return (whole + DOUBLE.rounder).bits_as(INT64).to(a.dtype)  # wraps 2**31, unlike a conversion


def _unless_zero(divisor: Value, result: Value) -> Value:
    return select(divisor.eq(0), 0, result)


def _is_power_of_two(x: Value) -> bool:
    return x.literal is not None and x.literal > 0 and int(x.literal).bit_count() == 1


def _width(x: Value) -> int:
    return 8 * x.dtype.itemsize


def _unsigned(x: Value) -> Value:
    return x.to(of_kind("u", x.dtype.itemsize))
