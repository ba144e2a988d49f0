"""The variables that a loop carries, each as wide as any value that it has been seen to take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shoal.graph.dtypes import DType, value_range
from shoal.graph.ops import OperandType
from shoal.ir.value import Value
from shoal.kernels.compiler.context import Context
from shoal.kernels.compiler.conversions import Bounds, bounds_of, joined_type, number_of
from shoal.kernels.compiler.facts import Facts
from shoal.kernels.compiler.terms import (
    WEAK_TYPES,
    MismatchError,
    Scalar,
    Spread,
    Term,
    Unusable,
    dtype_of,
    form_of,
    from_parts,
    held_as,
    is_weak,
    map_numbers,
    part_dtypes,
    parts_of,
    spread_of,
)

_CHANGES_KIND = Unusable(
    "holds different kinds of value in different iterations; only numbers and tuples of them can "
    "change in a loop, so index one array rather than swap two"
)


@dataclass(frozen=True)
class Slot:
    dtype: DType
    is_weak: bool
    spread: Spread
    bounds: Bounds | None

    @property
    def type(self) -> OperandType:
        return WEAK_TYPES[self.dtype.kind] if self.is_weak else self.dtype


class Slots:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.terms: dict[str, Term] = {}  # with a slot in the place of each number

    def widen(self, name: str, term: Term, facts: Facts) -> None:
        old = self.terms.get(name)
        if isinstance(old, Unusable):
            return
        try:
            if name not in self.terms:
                new = map_numbers(lambda number: _slot(number, facts), term)
            else:
                new = map_numbers(lambda a, b: _joined(a, _slot(b, facts)), old, term, leaf=Slot)
        except MismatchError:
            new = term if isinstance(term, Unusable) else _CHANGES_KIND
        self.terms[name] = new

    def dtypes(self) -> list[DType]:
        return [part for slot in leaves(*self.terms.values()) for part in part_dtypes(slot.dtype)]

    def values(self, variables: dict[str, Term]) -> list[Value]:
        """One for each of `dtypes`. A variable that has no value yet gives zeros."""
        values: list[Value] = []
        for name, term in self.terms.items():
            slots = leaves(term)
            numbers = leaves(variables[name]) if name in variables else [0] * len(slots)
            for slot, number in zip(slots, numbers):
                values += parts_of(number_of(self.context, number, slot.dtype))
        return values

    def read(self, values: Sequence[Value], spread: Spread) -> dict[str, Term]:
        remaining = iter(values)

        def scalar(slot: Slot) -> Scalar:
            number = from_parts([next(remaining) for _ in part_dtypes(slot.dtype)])
            result = Scalar(number, slot.type, max(slot.spread, spread))
            if slot.bounds and slot.dtype.kind != "b":
                form = form_of(result)
                self.context.assume(form - slot.bounds[0], -form + slot.bounds[1])
            return result

        return {name: map_numbers(scalar, term, leaf=Slot) for name, term in self.terms.items()}


def leaves(*terms: Term) -> list[Term]:
    found: list[Term] = []
    for term in terms:
        map_numbers(found.append, term, leaf=Slot)
    return found


def _slot(number: Term, facts: Facts) -> Slot:
    return Slot(dtype_of(number), is_weak(number), spread_of(number), bounds_of(facts, number))


def _joined(old: Slot, new: Slot) -> Slot:
    """A bound that moves goes to zero or to the dtype's end, so that few passes are needed."""
    type_ = joined_type((old.type, old.bounds), (new.type, new.bounds))
    dtype, bounds = held_as(type_), None
    if dtype.kind in "biu" and old.bounds and new.bounds:
        low, high = bounds = value_range(dtype)
        least, most = min(old.bounds[0], new.bounds[0]), max(old.bounds[1], new.bounds[1])
        if low <= least and most <= high:
            least = least if least == old.bounds[0] else 0 if least >= 0 else low
            bounds = least, most if most == old.bounds[1] else high
    return Slot(dtype, isinstance(type_, type), max(old.spread, new.spread), bounds)
