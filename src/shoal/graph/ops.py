"""The element-wise operations: one record each, with its type rule, NumPy reference and cost.

Their definitions in terms of IR primitives are in `shoal.ir.operations`, under the same names.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from shoal.graph import dtypes, oracles
from shoal.graph.dtypes import BOOL, DType
from shoal.graph.special_oracles import SPECIAL_FUNCTIONS, on_arrays

# A Python int, float or complex is "weak": its type stands in for a dtype, as in NumPy 2.
OperandType: TypeAlias = "DType | type"
# The dtypes that the operands are cast to, and the result's.
Signature: TypeAlias = tuple[tuple[DType, ...], DType]


@dataclass(frozen=True)
class UserOperation:
    """One result of a function that the user vectorized. Equal ones have equal code on `cpu`."""

    name: str
    digest: str
    result: int
    cost: int
    # From a target's kinds and its way to compute, to the IR function and each result's parts.
    compile: Callable[..., tuple[Any, list[slice]]] = field(compare=False, repr=False)
    is_weak: bool = False  # its result is a Python number
    float64_at: str | None = None  # its first line that has float64, other than a Python float
    local_bytes: int = 0  # of its local arrays, for one element
    has_loops: bool = False  # so `cost` is only a guess


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    reference: Callable[..., Any]
    rule: Callable[..., tuple[DType, ...]]
    cost: int  # roughly, vector instructions for float32
    is_fast: bool = False  # written under `fast_math`
    signatures: dict[tuple[str | type, ...], Signature] = field(default_factory=dict, repr=False)
    definition: UserOperation | None = None

    def signature(self, types: tuple[OperandType, ...]) -> Signature:
        # Not keyed by dtypes, since `np.dtype(float) == float` and the two promote differently.
        key = tuple([t.char if isinstance(t, np.dtype) else t for t in types])
        if key not in self.signatures:
            try:
                *operands, result = map(_supported, self.rule(*types))
            except TypeError:
                names = " and ".join(getattr(t, "__name__", str(t)) for t in types)
                raise TypeError(
                    f"{self.name}: not defined for {names}; convert with astype"
                ) from None
            self.signatures[key] = (tuple(operands), result)
        return self.signatures[key]

    def __reduce__(self) -> tuple[Any, ...]:
        """One of the table's is the same object again, so a pickled graph still equals itself."""
        if self.definition is None:
            return _from_table, (self.name, self.is_fast)
        fields = self.name, self.reference, self.rule, self.cost, self.is_fast
        return Op, (*fields, {}, self.definition)


def _from_table(name: str, is_fast: bool) -> Op:
    return (FAST_OPS if is_fast else OPS)[name]


def _supported(dtype: DType) -> DType:
    """NumPy answers `sin(int8)` in float16, which Shoal does not have."""
    return dtypes.FLOAT32 if dtype == np.float16 else dtypes.canonical(dtype)


def common_type(*types: OperandType) -> DType:
    """NumPy 2's promotion."""
    return dtypes.canonical(np.result_type(*(t() if isinstance(t, type) else t for t in types)))


def _rule_of(ufunc: np.ufunc) -> Callable[..., tuple[DType, ...]]:
    return lambda *types: ufunc.resolve_dtypes((*types, None))


def _ufunc(name: str, cost: int, reference: Callable[..., Any] | None = None) -> Op:
    ufunc = getattr(np, name)
    return Op(name, reference or ufunc, _rule_of(ufunc), cost)


def _where_rule(_: OperandType, *sides: OperandType) -> tuple[DType, ...]:
    return (BOOL, *[common_type(*sides)] * 3)


def _fma_rule(*types: OperandType) -> tuple[DType, ...]:
    if common_type(*types).kind in "bc":
        raise TypeError
    return (common_type(*types),) * 4


def _logical(name: str) -> Op:
    ufunc = getattr(np, name)
    return Op(name, ufunc, lambda *types: (BOOL,) * (len(types) + 1), 1)


def _same_type(dtype: DType) -> tuple[DType, ...]:
    return dtype, dtype


def _part_rule(dtype: DType) -> tuple[DType, ...]:
    return dtype, dtypes.component(dtype)


def _complex_rule(*parts: OperandType) -> tuple[DType, ...]:
    result = common_type(*parts, dtypes.COMPLEX64)
    return dtypes.component(result), dtypes.component(result), result


def _special_rule(operand: OperandType) -> tuple[DType, ...]:
    dtype = common_type(operand)
    if dtype.kind == "c":
        raise TypeError
    return (dtype if dtype.kind == "f" else dtypes.FLOAT64,) * 2


_UFUNCS_BY_COST = {
    1: "add subtract multiply negative abs square conj floor ceil trunc copysign signbit "
    "equal not_equal less less_equal greater greater_equal isnan isinf isfinite "
    "bitwise_and bitwise_or bitwise_xor bitwise_invert",
    3: "maximum minimum sign bitwise_left_shift bitwise_right_shift",
    6: "divide reciprocal sqrt nextafter",
    20: "floor_divide remainder fmod hypot exp exp2 expm1 log log2 log10 log1p",
    40: "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh logaddexp cbrt",
}

OPS: dict[str, Op] = {
    op.name: op
    for op in (
        *(_ufunc(name, cost) for cost, names in _UFUNCS_BY_COST.items() for name in names.split()),
        *map(_logical, ("logical_and", "logical_or", "logical_xor", "logical_not")),
        *(Op(n, on_arrays(f), _special_rule, cost) for n, (f, cost) in SPECIAL_FUNCTIONS.items()),
        _ufunc("pow", 60, oracles.power),
        Op("round", np.round, _same_type, 1),
        Op("real", np.real, _part_rule, 0),
        Op("imag", np.imag, _part_rule, 0),
        Op("complex", oracles.from_parts, _complex_rule, 0),
        Op("where", np.where, _where_rule, 1),
        Op("fma", oracles.fma, _fma_rule, 1),
        # Its result dtype is the node's, so its reference takes that too.
        Op("cast", oracles.cast, _same_type, 1),
    )
}

FAST_OPS = {name: replace(op, is_fast=True) for name, op in OPS.items()}

# Each reduction or scan repeats one of the operations above.
REDUCERS = {
    "sum": "add",
    "prod": "multiply",
    "min": "minimum",
    "max": "maximum",
    "argmin": "minimum",
    "argmax": "maximum",
}
