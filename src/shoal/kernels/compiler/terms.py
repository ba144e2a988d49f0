"""What an expression stands for while a kernel is compiled.

A constant is the Python object itself, and a tuple is a tuple of terms. The rest are here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shoal.graph import dtypes
from shoal.graph.dtypes import BOOL, COMPLEX128, FLOAT64, INT64, DType, value_range
from shoal.graph.ops import OperandType
from shoal.ir.operations import Complex, Number
from shoal.ir.value import Value
from shoal.kernels.compiler.facts import Atom, Linear

Term: TypeAlias = Any

WEAK_DTYPES: dict[type, DType] = {bool: BOOL, int: INT64, float: FLOAT64, complex: COMPLEX128}
WEAK_TYPES: dict[str, type] = {dtype.kind: weak for weak, dtype in WEAK_DTYPES.items()}


class Spread(IntEnum):
    """How far the items of a tile agree on a value."""

    UNIFORM = 0
    LOADED = 1  # read from one address, so they agree unless there is a race
    VARYING = 2


@dataclass(frozen=True, eq=False, slots=True)
class Scalar:
    """A number that is known at run time. A weak one has a Python type."""

    number: Number
    type: OperandType
    spread: Spread
    form: Linear | None = None  # of an integer that is more than an atom
    implies: tuple[tuple[Linear, ...], tuple[Linear, ...]] = ((), ())  # when false, when true

    @property
    def value(self) -> Value:
        assert isinstance(self.number, Value), "a complex number has two values"
        return self.number


@dataclass(frozen=True, eq=False)
class Memory:
    pointer: Value | None = None
    number: int | None = None  # in the signature
    table: NDArray[Any] | None = None  # a captured array, flat
    is_private: bool = False


@dataclass(frozen=True)
class Array:
    name: str
    memory: Memory
    dtype: DType
    shape: tuple[Term, ...]
    strides: tuple[Term, ...]
    offset: Term = 0
    is_read_only: bool = False


@dataclass(frozen=True, eq=False)
class Range:
    start: Term
    stop: Term
    step: Term


@dataclass(frozen=True, eq=False)
class Series:
    """Anything that can be iterated over, as a length and a way to get each item."""

    length: Term
    item: Callable[[Term], Term]
    has_tuple: bool = False  # whose items may differ in type, so a loop over it is written out


@dataclass(frozen=True, eq=False)
class Method:
    function: Any
    owner: Term


@dataclass(frozen=True)
class Field:
    """The part of an f-string in braces."""

    term: Term
    conversion: int
    spec: str
    source: str


@dataclass(frozen=True)
class Text:
    """An f-string."""

    pieces: tuple[str | Field, ...]


@dataclass(frozen=True)
class Unusable:
    """In the place of a variable that it is an error to read."""

    reason: str


UNASSIGNED = Unusable("may not have been assigned here; give it a value before the branch or loop")


class MismatchError(Exception):
    """Two terms that no one variable can hold."""

    def as_term(self) -> Unusable:
        if unusable := [term for term in self.args if isinstance(term, Unusable)]:
            return unusable[0]
        first, second = map(describe, self.args)
        return Unusable(
            f"is {first} on one path and {second} on another; only numbers and tuples of them can "
            "depend on a run-time condition, so give every path the same kind of value"
        )


def is_number(term: Term) -> bool:
    return isinstance(term, Scalar | int | float | complex | np.number | np.bool_)


def is_integer(term: Term) -> bool:
    return is_number(term) and dtype_of(term).kind in "iu"


def type_of(term: Term) -> OperandType:
    if isinstance(term, Scalar):
        return term.type
    return dtypes.canonical(term.dtype) if isinstance(term, np.generic) else type(term)


def held_as(type_: OperandType) -> DType:
    return WEAK_DTYPES[type_] if isinstance(type_, type) else type_


def dtype_of(term: Term) -> DType:
    return held_as(type_of(term))


def is_weak(term: Term) -> bool:
    return isinstance(type_of(term), type)


def spread_of(*terms: Term) -> Spread:
    return max([t.spread for t in terms if isinstance(t, Scalar)], default=Spread.UNIFORM)


def form_of(term: Term) -> Linear:
    """Of an integer or a bool."""
    if not isinstance(term, Scalar):
        return Linear((), int(term))
    if term.form is not None:
        return term.form
    if term.value.literal is not None:
        return Linear((), int(term.value.literal))
    return Linear.of(Atom(term.value.number, *value_range(term.value.dtype)))


def parts_of(number: Number) -> tuple[Value, ...]:
    return tuple(number) if isinstance(number, Complex) else (number,)


def part_dtypes(dtype: DType) -> list[DType]:
    return [dtypes.component(dtype)] * (2 if dtype.kind == "c" else 1)


def from_parts(parts: Iterable[Value]) -> Number:
    first, *rest = parts
    return Complex(first, *rest) if rest else first


def tuple_like(kind: type, items: Iterable[Term]) -> tuple[Term, ...]:
    return tuple.__new__(kind, items)


def map_numbers(function: Callable[..., Term], *terms: Term, leaf: type = Scalar) -> Term:
    """Calls `function` on the numbers in the same place of terms that are otherwise equal."""
    first = terms[0]
    if all(is_number(term) or isinstance(term, leaf) for term in terms):
        return function(*terms)
    if isinstance(first, tuple):
        if all(type(term) is type(first) and len(term) == len(first) for term in terms):
            items = [map_numbers(function, *each, leaf=leaf) for each in zip(*terms)]
            return tuple_like(type(first), items)
    elif isinstance(first, Array):
        if all(isinstance(t, Array) and replace(t, offset=first.offset) == first for t in terms):
            return replace(first, offset=function(*(term.offset for term in terms)))
    elif all(term is first or (isinstance(term, str) and term == first) for term in terms):
        return first
    raise MismatchError(first, terms[-1])


def type_name(type_: OperandType) -> str:
    return type_.__name__ if isinstance(type_, type) else type_.name


def describe(term: Term) -> str:
    """For a message."""
    if is_number(term):
        name = type_name(type_of(term))
        return f"{'an' if name[0] == 'i' else 'a'} {name}"
    if isinstance(term, tuple):
        return f"a {type(term).__name__} of {len(term)}"
    if isinstance(term, Array):
        return f"the {len(term.shape)}-D array {term.name}"
    if term is None or isinstance(term, str | np.dtype):
        return repr(term)
    return getattr(term, "__name__", None) or f"a {type(term).__name__}"
