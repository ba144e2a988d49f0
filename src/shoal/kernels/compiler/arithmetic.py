"""Operators and element-wise operations on numbers, with NumPy 2's types."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shoal.errors import KernelError
from shoal.graph.dtypes import BOOL, INT64, UINT64, DType, value_range
from shoal.graph.elementwise import POWER_SHORTCUTS
from shoal.graph.ops import OPS, OperandType
from shoal.ir.operations import Number
from shoal.ir.value import Value, fma
from shoal.kernels.compiler import integers
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import (
    bounds_of,
    convert,
    fits,
    joined_type,
    need_numbers,
    number_of,
    value_of,
)
from shoal.kernels.compiler.terms import (
    WEAK_TYPES,
    Scalar,
    Term,
    dtype_of,
    form_of,
    from_parts,
    held_as,
    is_integer,
    is_weak,
    parts_of,
    spread_of,
    type_name,
    type_of,
)

_OPERATORS: list[tuple[type[ast.AST], str, Callable[..., Any]]] = [
    (ast.Add, "add", operator.add),
    (ast.Sub, "subtract", operator.sub),
    (ast.Mult, "multiply", operator.mul),
    (ast.Div, "divide", operator.truediv),
    (ast.FloorDiv, "floor_divide", operator.floordiv),
    (ast.Mod, "remainder", operator.mod),
    (ast.Pow, "pow", operator.pow),
    (ast.BitAnd, "bitwise_and", operator.and_),
    (ast.BitOr, "bitwise_or", operator.or_),
    (ast.BitXor, "bitwise_xor", operator.xor),
    (ast.LShift, "bitwise_left_shift", operator.lshift),
    (ast.RShift, "bitwise_right_shift", operator.rshift),
    (ast.USub, "negative", operator.neg),
    (ast.UAdd, "positive", operator.pos),
    (ast.Invert, "bitwise_invert", operator.invert),
    (ast.Eq, "equal", operator.eq),
    (ast.NotEq, "not_equal", operator.ne),
    (ast.Lt, "less", operator.lt),
    (ast.LtE, "less_equal", operator.le),
    (ast.Gt, "greater", operator.gt),
    (ast.GtE, "greater_equal", operator.ge),
]
OPERATOR_NAMES = {node: name for node, name, _ in _OPERATORS}
_IN_PYTHON: dict[str, Callable[..., Any]] = {
    "abs": abs,
    **{name: function for _, name, function in _OPERATORS},
}
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
_LARGEST_FOLDED_EXPONENT = 4096


def operate(context: Context, name: str, *terms: Term) -> Term:
    """As Python's operator does it: the result of weak operands is weak."""
    need_numbers(name, *terms)
    if not any(isinstance(term, Scalar) for term in terms) and _may_fold(name, terms[-1]):
        try:
            with np.errstate(all="ignore"):
                return _IN_PYTHON[name](*terms)
        except (ArithmeticError, TypeError, ValueError):
            pass  # it gives what it would at run time
    if not all(map(is_weak, terms)):
        return apply(context, name, *terms)
    if name not in _BITWISE:
        terms = tuple([convert(context, t, int) if type_of(t) is bool else t for t in terms])
    if name == "pow" and all(type_of(term) is int for term in terms):
        exponent = form_of(terms[1])
        if context.facts.proves(-exponent) and not context.facts.proves(exponent):
            terms = (convert(context, terms[0], float), terms[1])  # as in `2 ** -k`
    return weakened(context, apply(context, name, *terms))


def _may_fold(name: str, last: Term) -> bool:
    return name not in ("pow", "bitwise_left_shift") or abs(last) <= _LARGEST_FOLDED_EXPONENT


def weakened(context: Context, term: Term) -> Term:
    return convert(context, term, WEAK_TYPES[dtype_of(term).kind.replace("u", "i")])


def apply(context: Context, name: str, *terms: Term) -> Term:
    """An operation of the table, as its ufunc does it."""
    need_numbers(name, *terms)
    if name == "positive":
        return convert(context, terms[0], dtype_of(terms[0]))
    if name in integers.COMPARISONS and all(dtype_of(t).kind in "biu" for t in terms):
        return _compare_integers(context, name, *terms)
    wanted, dtype = _signature(name, [type_of(term) for term in terms])
    if name == "pow" and (simpler := _power(context, terms[0], terms[1], dtype)) is not None:
        return simpler
    terms = tuple([_operand(context, term, each) for term, each in zip(terms, wanted)])
    numbers = [number_of(context, term, each) for term, each in zip(terms, wanted)]
    if not is_integer(terms[0]) or dtype.kind not in "iu":
        return Scalar(_compute(context, name, numbers, dtype), dtype, spread_of(*terms))
    forms = [form_of(term) for term in terms]
    if name in ("floor_divide", "remainder") and dtype is INT64 and context.facts.proves(*forms):
        unsigned = [value_of(context, term, UINT64) for term in terms]  # with no signs to mend
        number: Number = parts_of(context.compute(name, unsigned, UINT64, False))[0].to(INT64)
    else:
        number = context.compute(name, numbers, dtype, False)
    return integers.described(context, name, forms, Scalar(number, dtype, spread_of(*terms)))


def _signature(name: str, types: Sequence[OperandType]) -> tuple[tuple[DType, ...], DType]:
    are_weak = all(isinstance(type_, type) for type_ in types)
    try:
        return OPS[name].signature(
            tuple([held_as(t) if are_weak or t is bool else t for t in types])
        )
    except TypeError:
        names = " and ".join(map(type_name, types))
        raise KernelError(
            f"{name} is not defined for {names}; convert with int(x), float(x) or a dtype"
        ) from None


def _operand(context: Context, term: Term, dtype: DType) -> Term:
    """NumPy refuses a Python int that does not fit. Only 8 and 16 bits are worth a check."""
    is_narrowed = type_of(term) is int and dtype.kind in "iu" and dtype.itemsize < 4
    if is_narrowed and isinstance(term, Scalar) and not fits(context.facts, form_of(term), dtype):
        text = f"Python integer {{}} is out of bounds for {dtype}; convert the {dtype} with int(x)"
        is_whole = term.value.to(dtype).to(INT64).eq(term.value)
        context.require(is_whole, OverflowError, text, term.value)
    return convert(context, term, dtype)


def _compute(context: Context, name: str, numbers: list[Number], dtype: DType) -> Number:
    a, b = numbers[0], numbers[-1]
    if not (
        context.is_fast and dtype.kind == "f" and isinstance(a, Value) and isinstance(b, Value)
    ):
        return context.compute(name, numbers, dtype, context.is_fast)
    if name in ("add", "subtract"):
        if factors := context.products.get(b):
            return fma(factors[0] if name == "add" else -factors[0], factors[1], a)
        if factors := context.products.get(a):
            return fma(*factors, b if name == "add" else -b)
    result = context.compute(name, numbers, dtype, True)
    if name == "multiply" and isinstance(result, Value) and result not in (a, b):
        context.products[result] = (a, b)
    return result


def _compare_integers(context: Context, name: str, a: Term, b: Term) -> Scalar:
    """Exactly, whatever their types."""
    forms = form_of(a), form_of(b)
    shared = [dtype_of(term) for term in (a, b) if isinstance(term, Scalar)] + [INT64, UINT64]
    dtype = next((d for d in shared if all(fits(context.facts, f, d) for f in forms)), None)
    constants = [term for term in (a, b) if type(term) is int]
    if any(not value_range(INT64)[0] <= term <= value_range(UINT64)[1] for term in constants):
        sides = [term if type(term) is int else 0 for term in (a, b)]
        number: Number = context.builder.literal(_IN_PYTHON[name](*sides), BOOL)
    else:
        numbers = [
            number_of(context, term, _widest(term) if dtype in (None, BOOL) else dtype or INT64)
            for term in (a, b)
        ]
        number = context.compute(name, numbers, BOOL, False)
    return integers.compared(context, name, *forms, Scalar(number, BOOL, spread_of(a, b)))


def _widest(term: Term) -> DType:
    is_huge = type(term) is int and term > value_range(INT64)[1]
    return UINT64 if is_huge or dtype_of(term) is UINT64 else INT64


def _power(context: Context, base: Term, exponent: Term, dtype: DType) -> Term | None:
    if dtype.kind == "i" and not context.facts.proves(form_of(exponent)):
        text = "an integer to the negative power {}; convert the base with float(x)"
        if not isinstance(exponent, Scalar):
            raise KernelError(text.format(exponent))
        value = value_of(context, exponent)
        context.require(value >= 0, ValueError, text, value)
    if type(exponent) not in (int, float):
        return None
    base = convert(context, base, dtype)
    if exponent == 1 and dtype.kind != "c":
        return base
    return apply(context, POWER_SHORTCUTS[exponent], base) if exponent in POWER_SHORTCUTS else None


def promoted(context: Context, *terms: Term) -> list[Term]:
    """The terms in the one type that a variable holding any of them has."""
    type_ = joined_type(*[(type_of(term), bounds_of(context.facts, term)) for term in terms])
    return [convert(context, term, type_) for term in terms]


def choose(context: Context, condition: Scalar, yes: Term, no: Term) -> Term:
    """One of two numbers that are both computed already."""
    if yes is no:
        return yes
    yes, no = promoted(context, yes, no)
    sides = [parts_of(number_of(context, term, dtype_of(term))) for term in (yes, no)]
    parts = [context.builder.choose(condition.value, a, b) for a, b in zip(*sides)]
    result = Scalar(from_parts(parts), type_of(yes), spread_of(condition, yes, no))
    if is_integer(result):
        context.assume(*integers.either(context, form_of(result), form_of(yes), form_of(no)))
    return result


def extreme(context: Context, name: str, a: Term, b: Term) -> Term:
    """Python's `min` or `max`, which keeps the first unless the second is beyond it."""
    need_numbers(name, a, b)
    a, b = promoted(context, a, b)
    if dtype_of(a).kind == "c":
        raise KernelError(f"{name} cannot order complex numbers; compare their abs or .real")
    if not isinstance(a, Scalar) and not isinstance(b, Scalar):
        return min(a, b) if name == "min" else max(a, b)
    if dtype_of(a).kind != "f":
        return replace(apply(context, f"{name}imum", a, b), type=type_of(a))
    values = [value_of(context, term, dtype_of(a)) for term in (b, a)]
    return Scalar(context.builder.apply(name, *values), type_of(a), spread_of(a, b))
