"""Python's operators on any terms: numbers, vectors, tuples and constants."""

from __future__ import annotations

import ast
import functools

from shoal.errors import KernelError
from shoal.ir.items import MAX_OPERATIONS
from shoal.kernels.compiler import iteration
from shoal.kernels.compiler.arithmetic import OPERATOR_NAMES, operate
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import negation
from shoal.kernels.compiler.terms import Array, Scalar, Term, is_number, tuple_like
from shoal.kernels.vectors import Vector


def unary(context: Context, name: str, term: Term) -> Term:
    if isinstance(term, Vector):
        return tuple_like(type(term), [operate(context, name, item) for item in term])
    return operate(context, name, term)


def binary(context: Context, name: str, a: Term, b: Term) -> Term:
    if vector := next((term for term in (a, b) if isinstance(term, Vector)), None):
        sides = [term if isinstance(term, tuple) else (term,) * len(vector) for term in (a, b)]
        if len(sides[0]) != len(sides[1]):
            raise KernelError(
                f"{name}: vectors of {len(sides[0])} and {len(sides[1])} components; "
                "make them the same size, for example with a swizzle"
            )
        return tuple_like(type(vector), [operate(context, name, x, y) for x, y in zip(*sides)])
    if name == "add" and isinstance(a, tuple) and isinstance(b, tuple):
        _check_length(len(a) + len(b))
        return (*a, *b)
    for items, count in ((a, b), (b, a)):
        if name == "multiply" and isinstance(items, tuple) and type(count) is int:
            _check_length(len(items) * count)
            return tuple(items) * count
    return operate(context, name, a, b)


def _check_length(length: int) -> None:
    if length > MAX_OPERATIONS:
        raise KernelError(
            f"a tuple of {length:,} items is over the limit of {MAX_OPERATIONS:,}; pass an array"
        )


def compare(context: Context, op: ast.cmpop, a: Term, b: Term) -> Term:
    match op:
        case ast.IsNot() | ast.NotIn():
            positive = ast.Is() if isinstance(op, ast.IsNot) else ast.In()
            return negation(context, compare(context, positive, a, b))
        case ast.Is():
            if a is not None and b is not None and any(map(_is_run_time, (a, b))):
                raise KernelError("`is` compares with None or a constant here; write == instead")
            return a is b
        case ast.In():
            tests = [_equal(context, a, item) for item in iteration.items(context, b)]
            return functools.reduce(functools.partial(operate, context, "bitwise_or"), tests, False)
        case ast.Eq() | ast.NotEq() if not (is_number(a) and is_number(b)):
            equal = _equal(context, a, b)
            return equal if isinstance(op, ast.Eq) else negation(context, equal)
    return operate(context, OPERATOR_NAMES[type(op)], a, b)


def _is_run_time(term: Term) -> bool:
    return isinstance(term, Scalar | Array | tuple)


def _equal(context: Context, a: Term, b: Term) -> Term:
    if isinstance(a, tuple) and isinstance(b, tuple):
        tests = [_equal(context, x, y) for x, y in zip(a, b)]
        both = functools.partial(operate, context, "bitwise_and")
        return functools.reduce(both, tests, len(a) == len(b))
    if not any(map(_is_run_time, (a, b))):
        return bool(a == b)
    if any(term is None or isinstance(term, str) for term in (a, b)):
        return False
    return operate(context, "equal", a, b)
