"""The bit layout of the two float dtypes, so that one definition can serve both."""

from dataclasses import dataclass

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
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def largest(self) -> float:
        return (2 - 2.0**-self.fraction_bits) * 2.0**self.bias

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
