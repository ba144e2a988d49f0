"""The bit layout of the two float dtypes, so that one definition can serve both."""

from dataclasses import dataclass
from math import inf

from shoal.graph.dtypes import FLOAT32, FLOAT64, INT32, INT64, UINT32, UINT64, DType
from shoal.ir.value import Value


@dataclass(frozen=True)
class Layout:
    dtype: DType
    signed: DType
    unsigned: DType
    fraction_bits: int
    bias: int

    @property
    def width(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def epsilon(self) -> float:
        return 2.0**-self.fraction_bits

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def largest(self) -> float:
        return (2 - self.epsilon) * 2.0**self.bias

    @property
    def rounder(self) -> float:
        """Adding this rounds a small float to an integer, and leaves that in the sum's low bits."""
        return 1.5 * 2.0**self.fraction_bits

    def bits_of(self, number: float) -> int:
        return int(self.dtype.type(number).view(self.unsigned))


SINGLE = Layout(FLOAT32, INT32, UINT32, fraction_bits=23, bias=127)
DOUBLE = Layout(FLOAT64, INT64, UINT64, fraction_bits=52, bias=1023)


def layout_of(x: Value) -> Layout:
    return SINGLE if x.dtype is FLOAT32 else DOUBLE


def bits(x: Value) -> Value:
    """A float's bits, unsigned: AVX2 cannot shift signed 64-bit lanes to the right."""
    return x.bits_as(layout_of(x).unsigned)


def power_of_two(biased_exponent: Value) -> Value:
    """The float with these low bits as its exponent field. The bit above them becomes its sign."""
    layout = SINGLE if biased_exponent.dtype is UINT32 else DOUBLE
    return (biased_exponent << layout.fraction_bits).bits_as(layout.dtype)


def binade(x: Value) -> tuple[Value, Value]:
    """A power of two near the positive `x`, and its reciprocal. Both are always normal floats."""
    layout = layout_of(x)
    inside = x.max(layout.smallest_normal).min(1 / layout.smallest_normal)
    field = bits(inside) & layout.bits_of(inf)
    return field.bits_as(x.dtype), (2 * layout.bits_of(1) - field).bits_as(x.dtype)
