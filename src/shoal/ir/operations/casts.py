"""`astype` between any two dtypes. Floats saturate in an integer dtype, and NaN becomes 0."""

import numpy as np

from shoal.graph.dtypes import BOOL, INT32, DType, component
from shoal.ir.operations.floats import isnan
from shoal.ir.operations.layout import layout_of
from shoal.ir.operations.number import Complex, Number
from shoal.ir.value import Value, select


def cast(x: Number, dtype: DType) -> Number:
    part = component(dtype)
    if isinstance(x, Complex):
        if dtype.kind == "c":
            return Complex(x.real.to(part), x.imag.to(part))
        return x.real.ne(0) | x.imag.ne(0) if dtype is BOOL else cast(x.real, dtype)
    if dtype.kind == "c":
        return Complex(x.to(part), x.builder.literal(0, part))
    if x.dtype.kind == "f" and dtype.kind in "iu":
        return _saturate(x, dtype)
    return x.to(dtype)


def _saturate(x: Value, dtype: DType) -> Value:
    limits = np.iinfo(dtype)
    raised = x.max(limits.min)  # `max` turns a NaN into its second operand
    if limits.min < 0:
        raised = select(isnan(x), 0, raised)
    if limits.max.bit_length() > layout_of(x).fraction_bits:  # the float cannot hold the limit
        return select(raised >= limits.max + 1, limits.max, raised.to(dtype))
    # Vector units convert only to int32.
    return raised.min(limits.max).to(INT32 if dtype.itemsize < 4 else dtype).to(dtype)
