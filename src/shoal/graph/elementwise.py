"""Element-wise nodes: promotion, broadcasting, and Python scalars among the operands."""

import operator
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from shoal.graph import layout
from shoal.graph.constants import constant
from shoal.graph.dtypes import BOOL, INT64, DType
from shoal.graph.guards import guarded
from shoal.graph.node import MAP, Node
from shoal.graph.ops import OPS, Op, OperandType


class Weak(NamedTuple):
    """A 0-d float64 or int64 node that promotes as a Python float or int does."""

    node: Node


Operand: TypeAlias = Node | Weak | bool | int | float | complex

# `fast_math` swaps the table.
op_table: ContextVar[dict[str, Op]] = ContextVar("op_table", default=OPS)

_COMPARISONS = {
    "equal": operator.eq, "not_equal": operator.ne, "less": operator.lt,
    "less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge,
}  # fmt: skip
_WEAK_TYPES: dict[str, type] = {"i": int, "f": float, "c": complex}
# NumPy's own shortcuts for `**`, which differ from `pow` in the last bit and at -0.0 and -inf.
POWER_SHORTCUTS = {2: "square", 0.5: "sqrt", -1: "reciprocal"}


def apply(name: str, operands: Sequence[Operand]) -> Node:
    """The operation `name` of the table. Scalars are exactly Python's types, not NumPy's."""
    op = op_table.get()[name]
    if name in _COMPARISONS and Weak in map(type, operands) and all(map(_is_integer, operands)):
        # A weak integer may be beyond the other operand's range.
        operands = [each.node if isinstance(each, Weak) else each for each in operands]
    wanted, result = op.signature(tuple([type_of(operand) for operand in operands]))
    if name == "pow" and (simpler := _power(operands[0], operands[1], result)):
        return simpler
    shapes = [operand.shape for operand in operands if isinstance(operand, Node)]
    shape = shapes[0] if shapes else ()
    if shapes.count(shape) != len(shapes):
        shape = layout.broadcast_shapes(name, *shapes)
    try:
        args = [as_node(operand, dtype) for operand, dtype in zip(operands, wanted)]
    except OverflowError:
        if name not in _COMPARISONS:
            raise
        # Every element compares with an integer beyond its dtype's range just as zero does.
        stand_ins: list[Any] = [0 if isinstance(operand, Node) else operand for operand in operands]
        return layout.full(shape, _COMPARISONS[name](*stand_ins), BOOL)
    spread = [layout.broadcast(arg, shape) if arg.shape else arg for arg in args]
    return Node(MAP, op, tuple(spread), shape, result)


def type_of(operand: Operand) -> OperandType:
    if isinstance(operand, Node):
        return operand.dtype
    if isinstance(operand, Weak):
        return _WEAK_TYPES[operand.node.dtype.kind]
    return BOOL if isinstance(operand, bool) else type(operand)


def _is_integer(operand: Operand) -> bool:
    return np.dtype(type_of(operand)).kind in "biu"


def as_node(operand: Operand, dtype: DType) -> Node:
    if isinstance(operand, Node):
        return cast(operand, dtype)
    return _narrowed(operand.node, dtype) if isinstance(operand, Weak) else constant(operand, dtype)


def _narrowed(number: Node, dtype: DType) -> Node:
    """An integer that does not fit raises `OverflowError` when it is computed."""
    if number.dtype is not INT64 or dtype is INT64 or dtype.kind not in "iu":
        return cast(number, dtype)
    if dtype.itemsize == INT64.itemsize:
        is_outside = apply("less", [number, 0])
    else:
        is_outside = apply("not_equal", [cast(number, dtype), number])
    error = OverflowError(f"a loop's integer is out of bounds for {dtype}; convert with astype")
    return guarded(cast(number, dtype), is_outside, error)


def cast(source: Node, dtype: DType) -> Node:
    return (
        source if source.dtype is dtype else Node(MAP, OPS["cast"], (source,), source.shape, dtype)
    )


def copied(source: Node) -> Node:
    """The same value, which gets memory of its own when it is evaluated."""
    return Node(MAP, OPS["cast"], (source,), source.shape, source.dtype)


def _power(base: Operand, exponent: Operand, result: DType) -> Node | None:
    if not isinstance(exponent, int | float) or not isinstance(base, Node):
        return None
    if result.kind in "iu" and exponent < 0:
        raise ValueError(
            f"pow: {base.dtype} to the negative integer power {exponent}; convert to a float dtype"
        )
    if exponent == 1 and result.kind != "c":
        return cast(base, result)
    return (
        apply(POWER_SHORTCUTS[exponent], [cast(base, result)])
        if exponent in POWER_SHORTCUTS
        else None
    )
