"""Rewrites a function's float64 as float32, in its memory as in its arithmetic.

Math functions cannot be rewritten so, as their bit tricks and coefficients belong to one width.
They must have been written by `in_single_precision`.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from shoal.graph.dtypes import FLOAT32, FLOAT64, INT64, UINT32, DType, is_double, single
from shoal.ir.builder import Builder, Values
from shoal.ir.inlining import Copier
from shoal.ir.operations import Complex, Number
from shoal.ir.operations.layout import DOUBLE, SINGLE
from shoal.ir.program import Function, Instruction, Table
from shoal.ir.value import Value, select

_LIMITS = {
    sys.float_info.max: float(np.finfo(FLOAT32).max),
    sys.float_info.min: float(np.finfo(FLOAT32).smallest_normal),
}


def rounded(number: float) -> float:
    """The nearest float32, except that float64's own limits become those of float32."""
    if limit := _LIMITS.get(abs(number)):
        return math.copysign(limit, number)
    with np.errstate(over="ignore"):
        return float(np.float32(number))


def in_single_precision(
    compute: Callable[..., Number], name: str, args: Sequence[Number], dtype: DType, fast: bool
) -> Number:
    """An operation on operands of any dtype. `narrowed` later removes the conversions."""
    result = compute(name, [_converted(arg, FLOAT64, FLOAT32) for arg in args], single(dtype), fast)
    return _converted(result, FLOAT32, FLOAT64) if is_double(dtype) else result


def _converted(number: Number, old: DType, new: DType) -> Number:
    if isinstance(number, Complex):
        return Complex(*(cast(Value, _converted(part, old, new)) for part in number))
    if number.dtype is not old:
        return number
    if number.literal is None:
        return number.to(new)
    return number.builder.literal(rounded(number.literal), new)


def narrowed(function: Function) -> Function:
    builder = Builder(function.name)
    params = [
        builder.parameter(each.name, single(each.dtype), is_pointer=each.is_pointer)
        for each in function.region.params
    ]
    return builder.finish(_Narrower(builder, {}).region(function.region, params))


class _Narrower(Copier):
    def value(self, value: Value) -> Value:
        if value.literal is not None and value.dtype is FLOAT64:
            return self.builder.literal(rounded(value.literal), FLOAT32)
        return super().value(value)

    def unchanged(self, instruction: Instruction, args: Values) -> Values:
        if instruction.op == "bitcast" and instruction.args[0].dtype is FLOAT64:
            return (_double_bits(args[0], instruction.results[0].dtype),)
        attr = instruction.attr
        if isinstance(attr, Table) and attr.dtype is FLOAT64:
            attr = Table(FLOAT32, tuple(map(rounded, attr.entries)))
        results = tuple(
            Value(self.builder, each.scope, single(each.dtype), None, each.is_pointer)
            for each in instruction.results
        )
        return super().unchanged(replace(instruction, results=results, attr=attr), args)


def _double_bits(x: Value, dtype: DType) -> Value:
    """Those of the same number as a float64, for `print`. A subnormal one becomes zero."""
    bits = x.bits_as(UINT32).to(INT64)
    magnitude = bits & 0x7FFFFFFF
    exponent, rebias = magnitude >> SINGLE.fraction_bits, DOUBLE.bias - SINGLE.bias
    offset = select(exponent.eq(2 * SINGLE.bias + 1), bits.like(2 * rebias), rebias)
    wide = (magnitude + (offset << SINGLE.fraction_bits)) << (
        DOUBLE.fraction_bits - SINGLE.fraction_bits
    )
    return (select(exponent.eq(0), 0, wide) | bits >> 31 << 63).to(dtype)
