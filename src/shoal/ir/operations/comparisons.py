"""Equality and order of any two numbers. Complex numbers order by real part, then imaginary."""

from shoal.graph.dtypes import UINT64
from shoal.ir.operations.floats import isnan
from shoal.ir.operations.number import Complex, Number
from shoal.ir.value import Value


def equal(a: Number, b: Number) -> Value:
    return _compare("eq", a, b)


def not_equal(a: Number, b: Number) -> Value:
    return ~equal(a, b)


def less(a: Number, b: Number) -> Value:
    return _compare("lt", a, b)


def less_equal(a: Number, b: Number) -> Value:
    return _compare("le", a, b)


def _compare(op: str, a: Number, b: Number) -> Value:
    if isinstance(a, Complex) and isinstance(b, Complex):
        tied = a.real.eq(b.real) & _compare(op, a.imag, b.imag)
        if op == "eq":
            return tied
        return tied | ((a.real < b.real) & ~(isnan(a.imag) | isnan(b.imag)))
    assert isinstance(a, Value) and isinstance(b, Value), "cast both sides to one dtype first"
    if a.dtype is b.dtype:
        return a.builder.apply(op, a, b)
    # int64 against uint64, which have no common dtype: a negative side settles it.
    as_unsigned = a.builder.apply(op, a.to(UINT64), b.to(UINT64))
    if b.dtype is not UINT64:
        return as_unsigned & (b >= 0)
    return as_unsigned & (a >= 0) if op == "eq" else as_unsigned | (a < 0)
