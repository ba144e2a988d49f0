"""One array element in the IR, which has no complex type: a value, or a pair of them."""

from typing import NamedTuple, TypeAlias, overload

from shoal.ir.value import Value, select


class Complex(NamedTuple):
    real: Value
    imag: Value


Number: TypeAlias = Value | Complex


@overload
def choose(condition: Value, a: Complex, b: Complex) -> Complex: ...
@overload
def choose(condition: Value, a: Number, b: Number) -> Number: ...
def choose(condition: Value, a: Number, b: Number) -> Number:
    """`select`, for two real or two complex numbers."""
    if isinstance(a, Complex) and isinstance(b, Complex):
        return Complex(select(condition, a.real, b.real), select(condition, a.imag, b.imag))
    assert isinstance(a, Value) and isinstance(b, Value), "cast both sides to one dtype first"
    return select(condition, a, b)
