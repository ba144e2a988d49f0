"""`a * b + c` rounded once, for a device whose own `fma` is only sure to find a product's error.

The operands are scaled to put the product near 1, where nothing overflows or underflows. The small
terms are then rounded to odd, so that only the last sum really rounds (Boldo and Melquiond).
"""

from math import inf

from shoal.graph.dtypes import INT32
from shoal.ir.operations.double_word import exact_product, exact_sum
from shoal.ir.operations.floats import isfinite, signbit
from shoal.ir.operations.layout import Layout, bits, layout_of, power_of_two
from shoal.ir.value import Value, select


def software_fma(a: Value, b: Value, c: Value) -> Value:
    layout = layout_of(a)
    (x, x_exponent), (y, y_exponent), (z, z_exponent) = map(_apart, (a, b, c))
    exponent, lowest = x_exponent + y_exponent, 1 - layout.bias
    far = 2 * layout.fraction_bits + 8  # a term this much smaller can only break a tie
    lead = z_exponent - exponent
    product = exact_product(x, y)
    total = exact_sum(product.high, select(c.eq(0), 0, z * _two_to(lead, -far, far, layout)))
    rest = _odd_sum(total.low, product.low)
    rough = total.high + rest
    # Adding the smallest normal float makes a subnormal result round at its own last place.
    normal = _two_to(lowest - exponent, -far, far, layout)
    lift = select(abs(rough) < normal, normal.copysign(rough), 0)
    lifted = exact_sum(total.high, lift)
    result = ((lifted.high + _odd_sum(lifted.low, rest)) - lift).copysign(rough)
    for half in (exponent >> 1, exponent - (exponent >> 1)):
        result = result * _two_to(half, lowest, layout.bias, layout)
    is_only_c = ~isfinite(c) | (c.ne(0) & (lead >= layout.fraction_bits + 4))
    is_ordinary = isfinite(a) & isfinite(b) & a.ne(0) & b.ne(0)
    return select(is_ordinary, select(is_only_c, c, result), a * b + c)


def _apart(x: Value) -> tuple[Value, Value]:
    """A significand of size 1 to 2, and an exponent."""
    layout, lift = layout_of(x), layout_of(x).fraction_bits
    is_subnormal = abs(x) < layout.smallest_normal
    normal = bits(select(is_subnormal, x * 2.0**lift, x))
    field = normal & layout.bits_of(inf)
    exponent = (field >> lift).to(INT32) - layout.bias
    significand = (normal ^ field ^ layout.bits_of(1)).bits_as(x.dtype)
    return significand, select(is_subnormal, exponent - lift, exponent)


def _two_to(exponent: Value, low: int, high: int, layout: Layout) -> Value:
    return power_of_two((exponent.max(low).min(high) + layout.bias).to(layout.unsigned))


def _odd_sum(a: Value, b: Value) -> Value:
    """An inexact sum is moved to its neighbour whose last bit is set."""
    total, lost = exact_sum(a, b)
    truncated = select(signbit(total) ^ signbit(lost), bits(total) - 1, bits(total))
    return select(lost.eq(0), total, (truncated | 1).bits_as(a.dtype))
