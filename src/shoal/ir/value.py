"""IR values, with the operators that make IR code read like the formula it computes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from shoal.graph.dtypes import BOOL, DType
from shoal.ir.program import LOOSE

if TYPE_CHECKING:
    from shoal.ir.builder import Builder, Scope

Operand: TypeAlias = "Value | float"


def _forward(op: str) -> Callable[[Value, Operand], Value]:
    return lambda self, other: self.builder.apply(op, self, other)


def _backward(op: str) -> Callable[[Value, Operand], Value]:
    return lambda self, other: self.builder.apply(op, other, self)


class Value:
    """One scalar of a real, integer or bool dtype, or a pointer to such scalars.

    A Python number beside a value takes that value's dtype; two values must have the same one.
    Integers wrap. On them `/` and `%` truncate, and `>>` follows the dtype's sign.
    `==` is identity: compare with `eq` and `ne`.
    """

    __slots__ = ("builder", "dtype", "is_pointer", "literal", "name", "number", "scope")

    def __init__(
        self,
        builder: Builder,
        scope: Scope,
        dtype: DType,
        literal: float | None = None,
        is_pointer: bool = False,
    ) -> None:
        self.builder = builder
        self.scope = scope
        self.dtype = dtype
        self.literal = literal
        self.is_pointer = is_pointer
        self.number = next(builder.numbers)
        self.name = ""

    __add__, __radd__ = _forward("add"), _backward("add")
    __sub__, __rsub__ = _forward("sub"), _backward("sub")
    __mul__, __rmul__ = _forward("mul"), _backward("mul")
    __truediv__, __rtruediv__ = _forward("div"), _backward("div")
    __mod__, __rmod__ = _forward("rem"), _backward("rem")
    __and__, __rand__ = _forward("and"), _backward("and")
    __or__, __ror__ = _forward("or"), _backward("or")
    __xor__, __rxor__ = _forward("xor"), _backward("xor")
    __lshift__, __rlshift__ = _forward("shl"), _backward("shl")
    __rshift__, __rrshift__ = _forward("shr"), _backward("shr")
    __lt__, __gt__ = _forward("lt"), _backward("lt")
    __le__, __ge__ = _forward("le"), _backward("le")
    eq, ne = _forward("eq"), _forward("ne")
    min, max = _forward("min"), _forward("max")
    copysign, mulhi = _forward("copysign"), _forward("mulhi")

    def __neg__(self) -> Value:
        return self.builder.apply("neg", self) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> Value:
        return self ^ (True if self.dtype is BOOL else -1)

    def __abs__(self) -> Value:
        return self.builder.apply("abs", self) if self.dtype.kind == "f" else self.max(-self)

    def __bool__(self) -> bool:
        raise TypeError("an IR value has no truth in Python; use select or Builder.branch")

    def sqrt(self) -> Value:
        return self.builder.apply("sqrt", self)

    def floor(self) -> Value:
        return self.builder.apply("floor", self)

    def ceil(self) -> Value:
        return self.builder.apply("ceil", self)

    def trunc(self) -> Value:
        return self.builder.apply("trunc", self)

    def rint(self) -> Value:
        return self.builder.apply("rint", self)

    def to(self, dtype: DType) -> Value:
        """The C conversion. A float outside an integer dtype's range gives an arbitrary value."""
        return self.builder.convert(self, dtype)

    def bits_as(self, dtype: DType) -> Value:
        """The same bits, read as another dtype of the same size."""
        return self if dtype is self.dtype else self.builder.pure("bitcast", (self,), dtype)

    def like(self, number: float) -> Value:
        """A literal of this value's dtype."""
        return self.builder.literal(number, self.dtype)

    def named(self, name: str) -> Value:
        """Gives the value a name in printed code, unless it has one."""
        self.name = self.name or name
        return self


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """`a * b + c`, rounded once."""
    return _first_value((a, b, c)).builder.apply("fma", a, b, c)


def multiply_add(a: Value, b: Value, c: Operand) -> Value:
    """`fma`, for where a second rounding would do no harm."""
    return a.builder.pure("fma", (a, b, a.builder.operand(c, a.dtype)), a.dtype, LOOSE)


def select(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    """One of two values, both already computed. At least one must be a `Value`."""
    builder, dtype = condition.builder, _first_value((chosen, otherwise)).dtype
    yes, no = builder.operand(chosen, dtype), builder.operand(otherwise, dtype)
    if condition.literal is not None or yes is no:
        return yes if condition.literal else no
    return builder.pure("select", (condition, yes, no), dtype)


def _first_value(operands: Sequence[Operand]) -> Value:
    return next(operand for operand in operands if isinstance(operand, Value))
