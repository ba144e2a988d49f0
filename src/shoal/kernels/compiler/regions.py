"""Branches and loops whose results are decided after their regions have been written."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from shoal.errors import KernelError
from shoal.graph.dtypes import BOOL, DType
from shoal.ir.builder import Builder, Scope, Values
from shoal.ir.items import MAX_OPERATIONS
from shoal.ir.program import Instruction, Region
from shoal.ir.value import Value, select

_SPECULATED = 16  # up to this many pure instructions run on both paths, with no branch


def _refuse_more() -> int:
    raise KernelError(
        f"with its calls inlined it has over {MAX_OPERATIONS:,} operations, which is the limit; "
        "write repeated code as a loop, or split the kernel"
    )


class RegionBuilder(Builder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.numbers = itertools.chain(range(MAX_OPERATIONS), iter(_refuse_more, None))
        self._opposites: dict[Value, Value] = {}

    @property
    def scope(self) -> Scope:
        return self._scopes[-1]

    @contextmanager
    def draft(self, dtypes: Sequence[DType] = (), repeats: bool = False) -> Iterator[Region]:
        """A region that is no part of the function until it is attached."""
        scope = Scope(Region(), len(self._scopes), repeats)
        scope.region.params = tuple(Value(self, scope, dtype) for dtype in dtypes)
        self._scopes.append(scope)
        yield scope.region
        self._scopes.pop().is_open = False

    def attach(self, op: str, args: Sequence[Value], *regions: Region) -> Values:
        dtypes = [value.dtype for value in regions[-1].results]
        return self._append(self.scope, op, tuple(args), dtypes, regions=regions)

    def splice(self, region: Region) -> None:
        for instruction in region.body:
            for value in instruction.results:
                value.scope = self.scope
        self.scope.region.body += region.body

    def opposite(self, condition: Value) -> Value:
        known = self._opposites.get(condition)
        if known is None or not known.scope.is_open:
            known = self._opposites[condition] = ~condition
            self._opposites[known] = condition
        return known

    def choose(self, condition: Value, yes: Value, no: Value) -> Value:
        if yes.dtype is BOOL and yes is not no and condition.literal is None:
            if no.literal is not None:
                return self.opposite(condition) | yes if no.literal else condition & yes
            if yes.literal is not None:
                return condition | no if yes.literal else self.opposite(condition) & no
        return select(condition, yes, no)


class Junction:
    """Where the two sides of a branch meet."""

    def __init__(self, builder: RegionBuilder, condition: Value, *sides: Region) -> None:
        self.builder, self.condition = builder, condition
        self.branch: Instruction | None = None
        self._results: dict[tuple[Value, Value], Value] = {}
        body = [instruction for side in sides for instruction in side.body]
        if condition.literal is not None and sides:
            builder.splice(sides[0 if condition.literal else 1])
        elif len(body) <= _SPECULATED and all(i.is_pure and i.op != "load" for i in body):
            for side in sides:
                builder.splice(side)
        else:
            self.branch = Instruction("branch", (condition,), (), regions=sides)
            builder.scope.region.body.append(self.branch)

    def pick(self, yes: Value, no: Value) -> Value:
        if self.branch is None or (yes.scope.is_open and no.scope.is_open):
            return self.builder.choose(self.condition, yes, no)
        if (yes, no) not in self._results:
            result = self._results[yes, no] = Value(self.builder, self.builder.scope, yes.dtype)
            self.branch.results += (result,)
            for side, value in zip(self.branch.regions, (yes, no)):
                side.results += (value,)
        return self._results[yes, no]

    def export(self, value: Value, is_yes: bool) -> Value:
        """A value of one side, which is arbitrary where the other was taken."""
        if value.scope.is_open:
            return value
        if self.branch is None:  # the side is never taken
            return value.like(0)
        return self.pick(value, value.like(0)) if is_yes else self.pick(value.like(0), value)
