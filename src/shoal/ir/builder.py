"""Builds IR, and optimises as it goes, so that no target needs an optimisation pipeline.

Literals are folded, equal computations are shared, and each pure instruction is placed outside
every loop that it does not depend on:

    for i: for j: y[i*n + j] = x[j] * (a + b)      t = a + b
                                              ->   for i: row = i*n
                                                          for j: y[row + j] = x[j] * t
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from shoal.graph.dtypes import BOOL, INT32, INT64, DType
from shoal.ir.program import COMPARISONS, Function, Instruction, Lanes, Region, Table
from shoal.ir.value import Operand, Value

Values: TypeAlias = tuple[Value, ...]
Body: TypeAlias = Callable[..., Sequence[Value] | None]

_FOLDED_INTEGERS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "min": min, "max": max,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor,
    "eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le,
}  # fmt: skip
_COMMUTATIVE = frozenset(("add", "mul", "and", "or", "xor"))
_EFFECTS = frozenset(
    (
        "store",
        "call_address",
        "prefetch",
        "barrier",
        "fence",
        "atomic",
        "update",
        "bounded",
        "require",
        "exit",
    )
)


@dataclass(eq=False, slots=True)
class Scope:
    """A region under construction."""

    region: Region
    depth: int
    repeats: bool
    is_open: bool = True


class Builder:
    """Builds one function. Control flow takes its regions as Python callbacks."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.numbers: Iterator[int] = itertools.count()
        self._scopes = [Scope(Region(), 0, repeats=False)]
        self._known: dict[Hashable, Values] = {}

    def parameter(self, name: str, dtype: DType, *, is_pointer: bool = False) -> Value:
        top = self._scopes[0]
        value = Value(self, top, dtype, is_pointer=is_pointer).named(name)
        top.region.params += (value,)
        return value

    def finish(self, results: Sequence[Value] = ()) -> Function:
        region = self._scopes[0].region
        region.results = tuple(results)
        _drop_dead(region, set())
        return Function(self.name, region)

    def literal(self, number: float, dtype: DType = INT64) -> Value:
        number = _representable(number, dtype)
        key = (dtype.char, repr(number))
        if key not in self._known:
            self._known[key] = (Value(self, self._scopes[0], dtype, number),)
        return self._known[key][0]

    def operand(self, operand: Operand, dtype: DType = INT64) -> Value:
        return operand if isinstance(operand, Value) else self.literal(operand, dtype)

    def apply(self, op: str, *operands: Operand) -> Value:
        """An arithmetic operation or a comparison."""
        dtype = next(operand.dtype for operand in operands if isinstance(operand, Value))
        args = tuple([self.operand(operand, dtype) for operand in operands])
        if op in _COMMUTATIVE and args[0].literal is not None:
            args = args[::-1]
        result = BOOL if op in COMPARISONS else dtype
        if len(args) == 2 and args[1].literal is not None:
            simpler = self._with_literal(op, args[0], args[1].literal, result)
            if simpler is not None:
                return simpler
        return self.pure(op, args, result)

    def _with_literal(self, op: str, left: Value, right: float, result: DType) -> Value | None:
        if right == 1 and op in ("mul", "div"):
            return left
        if left.dtype.kind == "f":
            return None
        if left.literal is not None and op in _FOLDED_INTEGERS:
            return self.literal(_FOLDED_INTEGERS[op](left.literal, right), result)
        if right == 0 and op in ("add", "sub", "or", "xor", "shl", "shr"):
            return left
        if right == 0 and op in ("mul", "and"):
            return left.like(0)
        if right is True and op in ("and", "or"):
            return left if op == "and" else left.like(True)
        return None

    def convert(self, value: Value, dtype: DType) -> Value:
        if dtype is value.dtype:
            return value
        if dtype is BOOL:
            return value.ne(0)
        if value.literal is not None and value.dtype.kind != "f" and dtype.kind != "f":
            return self.literal(value.literal, dtype)
        return self.pure("convert", (value,), dtype)

    def lookup(self, entries: Sequence[float], dtype: DType, index: Value) -> Value:
        """An entry of a constant table. An index outside it reads the nearest end."""
        table = Table(dtype, tuple(_representable(entry, dtype) for entry in entries))
        return self.pure("lookup", (index.max(0).min(len(entries) - 1).to(INT64),), dtype, table)

    def pure(self, op: str, args: Values, dtype: DType, attr: Hashable = None) -> Value:
        return self._common(op, args, (dtype,), attr)[0]

    def call(self, function: Function, *args: Value) -> Values:
        """Runs a pure function for every lane, idle ones too: it must accept any operands."""
        dtypes = [result.dtype for result in function.region.results]
        return self._append(self._scopes[-1], "call", args, dtypes, function)

    def pointer(self, address: Value, dtype: DType) -> Value:
        return self._common("pointer", (address,), (dtype,), is_pointer=True)[0]

    def address(self, pointer: Value) -> Value:
        return self.pure("address", (pointer,), INT64)

    def advance(self, pointer: Value, elements: Operand) -> Value:
        """A pointer further on, by an amount that all lanes share."""
        elements = self.operand(elements)
        if elements.literal == 0:
            return pointer
        return self._common("advance", (pointer, elements), (pointer.dtype,), is_pointer=True)[0]

    def local(self, dtype: DType, length: int) -> Value:
        """Memory that lasts until the function returns."""
        return self._append(self._scopes[0], "local", (), (dtype,), length, is_pointer=True)[0]

    def shared(self, dtype: DType, length: int) -> Value:
        """Memory that the threads of a block share, aligned to 16 bytes."""
        return self._append(self._scopes[0], "shared", (), (dtype,), length, is_pointer=True)[0]

    def thread(self) -> Value:
        return self._common("thread", (), (INT32,), home=self._scopes[0])[0].named("thread")

    def block(self) -> Value:
        return self._common("block", (), (INT32,), home=self._scopes[0])[0].named("block")

    def read(self, pointer: Value, index: Operand, fields: int = 1, how: str = "") -> Values:
        """Consecutive elements of memory that does not change while the function runs."""
        args = (pointer, self.operand(index))
        return self._common("load", args, (pointer.dtype,) * fields, how, speculate=False)

    def load(self, pointer: Value, index: Operand, fields: int = 1, how: str = "") -> Values:
        """Consecutive elements of memory that may change."""
        args = (pointer, self.operand(index))
        return self._append(self._scopes[-1], "load", args, (pointer.dtype,) * fields, how)

    def store(self, pointer: Value, index: Operand, *fields: Value, how: str = "") -> None:
        """Writes consecutive elements."""
        self.effect("store", pointer, self.operand(index), *fields, attr=how)

    def atomic(self, op: str, pointer: Value, index: Operand, *operands: Value) -> Value:
        args = (pointer, self.operand(index), *operands)
        return self._append(self._scopes[-1], "atomic", args, (pointer.dtype,), op)[0]

    def barrier(self) -> None:
        self.effect("barrier")

    def bounded(self, index: Value, length: Value, site: int) -> Value:
        return self._append(self._scopes[-1], "bounded", (index, length), (INT64,), site)[0]

    def require(self, condition: Value, site: int, *details: Value) -> None:
        if condition.literal is not True:
            self.effect("require", condition, *details, attr=site)

    def like(self, instruction: Instruction, args: Values) -> Values:
        """An instruction without regions, from any function, on other operands."""
        op, attr, results = instruction.op, instruction.attr, instruction.results
        dtypes, is_pointer = [v.dtype for v in results], any(v.is_pointer for v in results)
        home = None if args else self._scopes[0]
        if instruction.is_pure:
            return self._common(op, args, dtypes, attr, is_pointer, op != "load", home)
        scope = self._scopes[0 if op in ("local", "shared") else -1]
        return self._append(scope, op, args, dtypes, attr, (), is_pointer)

    def effect(self, op: str, *args: Value, attr: Hashable = None) -> None:
        self._append(self._scopes[-1], op, args, (), attr)

    def across(self, op: str, value: Value) -> Value:
        """Combines the lanes' values, in a fixed order, with a two-operand arithmetic operation."""
        return self._append(self._scopes[-1], "across", (value,), (value.dtype,), op)[0]

    def loop(
        self, start: Operand, stop: Operand, step: Operand, carried: Sequence[Value], body: Body
    ) -> Values:
        """`for i in range(start, stop, step): carried = body(i, *carried)`; `step` is positive."""
        dtypes = [value.dtype for value in carried]
        counter = next((n.dtype for n in (start, stop, step) if isinstance(n, Value)), INT64)
        region = self._region([counter, *dtypes], body, repeats=True)
        args = (*(self.operand(n, counter) for n in (start, stop, step)), *carried)
        return self._append(self._scopes[-1], "loop", args, dtypes, regions=(region,))

    def repeat(self, carried: Sequence[Value], test: Callable[..., Value], body: Body) -> Values:
        """`while test(*carried): carried = body(*carried)`."""
        dtypes = [value.dtype for value in carried]
        regions = (
            self._region(dtypes, lambda *values: (test(*values),), repeats=True),
            self._region(dtypes, body, repeats=True),
        )
        return self._append(self._scopes[-1], "while", tuple(carried), dtypes, regions=regions)

    def branch(self, condition: Value, then: Body, otherwise: Body = lambda: ()) -> Values:
        """The results of one side. A side that no lane takes is skipped."""
        if condition.literal is not None:
            return tuple((then if condition.literal else otherwise)() or ())
        regions = (self._region((), then), self._region((), otherwise))
        dtypes = [value.dtype for value in regions[0].results]
        return self._append(self._scopes[-1], "branch", (condition,), dtypes, regions=regions)

    def lanes(self, lanes: Lanes, body: Body) -> Values:
        """Runs `body(lane)` for each lane in lockstep."""
        region = self._region([INT64], body, repeats=True)
        dtypes = [value.dtype for value in region.results]
        return self._append(self._scopes[-1], "lanes", (), dtypes, lanes, (region,))

    def _region(self, dtypes: Sequence[DType], body: Body, repeats: bool = False) -> Region:
        scope = Scope(Region(), len(self._scopes), repeats)
        scope.region.params = tuple(Value(self, scope, dtype) for dtype in dtypes)
        self._scopes.append(scope)
        scope.region.results = tuple(body(*scope.region.params) or ())
        self._scopes.pop().is_open = False
        return scope.region

    def _common(
        self,
        op: str,
        args: Values,
        dtypes: Sequence[DType],
        attr: Hashable = None,
        is_pointer: bool = False,
        speculate: bool = True,
        home: Scope | None = None,
    ) -> Values:
        key = (op, args, dtypes[0].char, len(dtypes), attr)
        known = self._known.get(key)
        if known is None or not known[0].scope.is_open:
            home = home or self._home(max([arg.scope.depth for arg in args]), speculate)
            known = self._known[key] = self._append(home, op, args, dtypes, attr, (), is_pointer)
            home.region.body[-1].is_pure = True
        return known

    def _home(self, operand_depth: int, speculate: bool) -> Scope:
        """Just outside the outermost loop that the operands do not vary in."""
        home = self._scopes[-1]
        for scope in self._scopes[:operand_depth:-1]:
            if scope.repeats:
                home = self._scopes[scope.depth - 1]
            elif not speculate:  # the branch may be what keeps this load in bounds
                break
        return home

    def _append(
        self,
        scope: Scope,
        op: str,
        args: Values,
        dtypes: Sequence[DType],
        attr: Any = None,
        regions: tuple[Region, ...] = (),
        is_pointer: bool = False,
    ) -> Values:
        results = tuple([Value(self, scope, dtype, None, is_pointer) for dtype in dtypes])
        scope.region.body.append(Instruction(op, args, results, attr, regions))
        return results


def outlined(define: Callable[..., Sequence[Value]]) -> Callable[..., Values]:
    """Compiles `define` once as a scalar function, instead of inline at each use and lane.

    For long paths that are rarely taken, under a `branch`.
    """

    @functools.cache
    def function(dtypes: tuple[DType, ...]) -> Function:
        builder = Builder("_".join([define.__name__.strip("_"), *(d.name for d in dtypes)]))
        params = [builder.parameter(f"a{n}", dtype) for n, dtype in enumerate(dtypes)]
        return builder.finish(define(*params))

    @functools.wraps(define)
    def call(*args: Value) -> Values:
        return args[0].builder.call(function(tuple(arg.dtype for arg in args)), *args)

    return call


def _representable(number: float, dtype: DType) -> float:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(number))
    if dtype is BOOL:
        return bool(number)
    bits = 8 * dtype.itemsize
    lowest = -(1 << (bits - 1)) if dtype.kind == "i" else 0
    return (operator.index(number) - lowest) % (1 << bits) + lowest  # type: ignore[arg-type]


def _drop_dead(region: Region, live: set[Value]) -> None:
    live.update(region.results)
    kept = []
    for instruction in reversed(region.body):
        needed = instruction.op in _EFFECTS or not live.isdisjoint(instruction.results)
        if needed or any(i.op in _EFFECTS for r in instruction.regions for i in r.walk()):
            for inner in instruction.regions:
                _drop_dead(inner, live)
            live.update(instruction.args)
            kept.append(instruction)
    region.body = kept[::-1]
