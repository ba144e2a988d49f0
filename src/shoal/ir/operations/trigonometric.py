"""sin, cos and tan."""

import math

from shoal.ir.operations import quadrants
from shoal.ir.operations.coefficients import COS, HALF_PI, SIN, SIN_HALF_TURN
from shoal.ir.operations.double_word import DoubleWord, division_residual, ordered_sum
from shoal.ir.operations.floats import signbit, times_sign
from shoal.ir.operations.layout import bits, layout_of
from shoal.ir.operations.polynomial import polynomial
from shoal.ir.value import Value, fma, select


def sin(x: Value) -> Value:
    quadrant, r = quadrants.reduce(abs(x))
    sign = bits(_as_sign(quadrant, 1, x)) ^ bits(x)
    return times_sign(_sine_or_cosine(quadrant, r), sign.bits_as(x.dtype))


def cos(x: Value) -> Value:
    quadrant, r = quadrants.reduce(abs(x))
    return times_sign(_sine_or_cosine(quadrant + 1, r), _as_sign(quadrant + 1, 1, x))


def tan(x: Value) -> Value:
    quadrant, (r, r_low) = quadrants.reduce_precisely(abs(x))
    square = r * r
    cosine_rest = square * polynomial(square, COS[x.dtype])
    sine_rest = fma(square * r, polynomial(square, SIN[x.dtype]), fma(r_low, cosine_rest, r_low))
    sine, cosine = ordered_sum(r, sine_rest), ordered_sum(1, fma(-r, r_low, cosine_rest))
    parity = _as_sign(quadrant, 0, x)
    above = DoubleWord(*(select(signbit(parity), c, s) for s, c in zip(sine, cosine)))
    below = DoubleWord(*(select(signbit(parity), s, c) for s, c in zip(sine, cosine)))
    inverse = 1 / below.high
    rough = above.high * inverse
    ratio = fma(division_residual(above, below, rough), inverse, rough)
    return times_sign(ratio, (bits(parity) ^ bits(x)).bits_as(x.dtype))


def sin_fast(x: Value) -> Value:
    """One polynomial over half a turn, and no path for huge angles."""
    rounder = layout_of(x).rounder
    rounded = fma(x, 1 / math.pi, rounder)
    return _sine_after(x, rounded - rounder, bits(rounded))


def cos_fast(x: Value) -> Value:
    rounder = layout_of(x).rounder
    rounded = fma(x, 1 / math.pi, 0.5) + rounder
    return _sine_after(x, (rounded - rounder) - 0.5, bits(rounded))


def _sine_after(x: Value, half_turns: Value, flips: Value) -> Value:
    """`sin(x - half_turns * pi)`, negated if `flips` is odd."""
    r = x
    for part in HALF_PI[x.dtype]:
        r = fma(half_turns, -2 * part, r)
    sine = fma(r * r * r, polynomial(r * r, SIN_HALF_TURN[x.dtype]), r)
    return (bits(sine) ^ bits(_as_sign(flips, 0, x))).bits_as(x.dtype)


def _sine_or_cosine(quadrant: Value, r: Value) -> Value:
    square = r * r
    sine = fma(square * r, polynomial(square, SIN[r.dtype]), r)
    cosine = fma(square, polynomial(square, COS[r.dtype]), 1)
    return select(signbit(_as_sign(quadrant, 0, r)), cosine, sine)


def _as_sign(count: Value, bit: int, like: Value) -> Value:
    """A float whose sign is this bit of `count`."""
    return (count << (layout_of(like).width - 1 - bit)).bits_as(like.dtype)
