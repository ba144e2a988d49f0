"""Exact operations on real floats."""

from math import inf

from shoal.ir.operations.layout import bits, layout_of
from shoal.ir.value import Value, select


def isnan(x: Value) -> Value:
    return x.ne(x)


def isinf(x: Value) -> Value:
    return abs(x).eq(inf)


def isfinite(x: Value) -> Value:
    return abs(x) < inf


def signbit(x: Value) -> Value:
    return x.bits_as(layout_of(x).signed) < 0


def sign(x: Value) -> Value:
    return select(abs(x) > 0, x.like(1).copysign(x), abs(x))


def maximum(a: Value, b: Value) -> Value:
    return select(isnan(a), a, a.max(b))  # `max` itself passes on a NaN in `b`


def minimum(a: Value, b: Value) -> Value:
    return select(isnan(a), a, a.min(b))


def at_most(x: Value, limit: float) -> Value:
    """Caps `x` in one instruction, and keeps a NaN."""
    return x.like(limit).min(x)


def clamp(x: Value, low: float, high: float) -> Value:
    """Keeps a NaN."""
    return at_most(x.like(low).max(x), high)


def times_sign(x: Value, source: Value) -> Value:
    """`x`, negated if the sign bit of `source` is set."""
    return (bits(x) ^ (bits(source) & (1 << (layout_of(x).width - 1)))).bits_as(x.dtype)


def nextafter(x: Value, toward: Value) -> Value:
    grows = (x < toward) ^ (x < 0)
    stepped = select(grows, bits(x) + 1, bits(x) - 1).bits_as(x.dtype)
    smallest = bits(x).like(1).bits_as(x.dtype)
    moved = select(x.eq(0), smallest.copysign(toward), stepped)
    return select(isnan(x) | isnan(toward), x + toward, select(x.eq(toward), toward, moved))
