"""Conversions between the types of numbers, and the type that two paths meet in."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from shoal.errors import KernelError
from shoal.graph import dtypes
from shoal.graph.dtypes import BOOL, INT64, DType, value_range
from shoal.graph.ops import OperandType, common_type
from shoal.ir.operations import Complex, Number
from shoal.ir.value import Value
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.facts import Facts, Linear
from shoal.kernels.compiler.terms import (
    WEAK_DTYPES,
    Scalar,
    Term,
    describe,
    dtype_of,
    form_of,
    held_as,
    is_integer,
    is_number,
    is_weak,
    spread_of,
    type_name,
    type_of,
)

Bounds = tuple[int, int]


def need_numbers(what: str, *terms: Term) -> None:
    for term in terms:
        if not is_number(term):
            raise KernelError(
                f"{what} needs a number here, not {describe(term)}; "
                "a kernel works on one element at a time, so index it or loop over it"
            )


def number_of(context: Context, term: Term, dtype: DType) -> Number:
    if isinstance(term, Scalar):
        if dtype_of(term) is dtype:
            return term.number
        return context.compute("cast", [term.number], dtype, False)
    constant = _constant(term, dtype)
    if dtype.kind != "c":
        return context.builder.literal(constant.item(), dtype)
    part = dtypes.component(dtype)
    return Complex(*(context.builder.literal(x, part) for x in (constant.real, constant.imag)))


def value_of(context: Context, term: Term, dtype: DType = INT64) -> Value:
    number = number_of(context, term, dtype)
    assert isinstance(number, Value), "a complex number has two values"
    return number


def _constant(term: Term, dtype: DType) -> Any:
    if dtype.kind in "iu":
        low, high = value_range(dtype)
        if type(term) is int and not low <= term <= high:
            raise KernelError(
                f"{term} does not fit in {dtype}; convert to a type that holds it, "
                "such as sh.int64, sh.uint64 or float"
            )
        if dtype_of(term).kind in "fc":  # saturates, as `astype` does
            real = float(term.real)
            term = int(min(max(real, low), high)) if real == real else 0
    with np.errstate(all="ignore"):
        try:
            return dtype.type(term) if is_weak(term) else np.array(term).astype(dtype)[()]
        except OverflowError:
            raise KernelError(f"the constant does not fit in {dtype}; write math.inf") from None


def convert(context: Context, term: Term, type_: OperandType) -> Term:
    need_numbers(type_name(type_), term)
    dtype = held_as(type_)
    if type_of(term) is type_:
        return term
    if dtype_of(term).kind == "c" and dtype.kind not in "cb":
        raise KernelError(f"{describe(term)} cannot become {dtype}; take its .real or its abs")
    if not isinstance(term, Scalar):
        if type_ is int and is_integer(term):
            return int(term)
        constant = _constant(term, dtype)
        return constant.item() if isinstance(type_, type) else constant
    if dtype is dtype_of(term):
        return replace(term, type=type_)
    is_exact = dtype.kind in "iu" and dtype_of(term).kind in "biu"
    form = form_of(term) if is_exact and fits(context.facts, form_of(term), dtype) else None
    return Scalar(number_of(context, term, dtype), type_, term.spread, form)


def as_scalar(context: Context, term: Term) -> Scalar:
    if isinstance(term, Scalar):
        return term
    return Scalar(number_of(context, term, dtype_of(term)), type_of(term), spread_of())


def fits(facts: Facts, form: Linear, dtype: DType) -> bool:
    low, high = value_range(dtype)
    return facts.proves(form - low, -form + high)


def bounds_of(facts: Facts, term: Term) -> Bounds | None:
    if dtype_of(term).kind not in "biu":
        return None
    low, high = facts.bounds(form_of(term))
    if not isinstance(term, Scalar):
        return low, high
    return max(low, value_range(dtype_of(term))[0]), min(high, value_range(dtype_of(term))[1])


def joined_type(*sides: tuple[OperandType, Bounds | None]) -> OperandType:
    """NumPy's promotion, but int64 where that would cut a Python int short, as uint8 does -1."""
    types = [type_ for type_, _ in sides]
    if all(isinstance(type_, type) for type_ in types):
        return max(types, key=list(WEAK_DTYPES).index)  # type: ignore[arg-type]
    dtype = common_type(*types)
    for type_, bounds in sides:
        if type_ is int and bounds and dtype.kind in "iu":
            low, high = value_range(dtype)
            is_constant = bounds[0] == bounds[1]
            if (bounds[0] < low or bounds[1] > high) and (is_constant or dtype.itemsize < 4):
                return INT64
    return dtype


def truth(context: Context, term: Term) -> Term:
    """A Python bool, or a scalar that is held as one."""
    if isinstance(term, Scalar):
        if dtype_of(term) is BOOL:
            return term
        result = Scalar(number_of(context, term, BOOL), bool, term.spread)
        if is_integer(term) and context.facts.proves(form := form_of(term)):
            return replace(result, implies=((-form,), (form - 1,)))
        return result
    if is_number(term) or term is None or isinstance(term, tuple | str):
        return bool(term)
    raise KernelError(f"{describe(term)} is neither true nor false; compare one of its numbers")


def negation(context: Context, term: Term) -> Term:
    term = truth(context, term)
    if not isinstance(term, Scalar):
        return not term
    when_false, when_true = term.implies
    opposite = context.builder.opposite(term.value)
    return Scalar(opposite, bool, term.spread, implies=(when_true, when_false))
