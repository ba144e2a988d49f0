"""A routine's statements and index expressions, in IR. `loops.py` wraps the loops around them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shoal.graph import dtypes
from shoal.graph.dtypes import INT64
from shoal.graph.ops import REDUCERS
from shoal.ir.accumulators import beats, literal, parts_of, shaped_like
from shoal.ir.builder import Builder
from shoal.ir.indices import atom_value
from shoal.ir.operations import Complex, Number, apply, choose
from shoal.ir.program import Lanes
from shoal.ir.value import Value, fma, select
from shoal.schedule.index import Atom, Index, Within
from shoal.schedule.stage import (
    Apply,
    Block,
    Choose,
    Fill,
    Fold,
    Load,
    Position,
    Running,
    ScalarValue,
    Store,
)
from shoal.targets.cpu.interior import AT_START
from shoal.targets.cpu.llvm.memory import CACHE_LINE
from shoal.targets.cpu.routine import Parameter, Routine

_OUTSIDE_ALL_LOOPS, _INSIDE_ALL_LOOPS = -1, 1000
# One or two streams do not fill a Zen 3 core's memory bandwidth unaided: this gains up to 20%.
_PREFETCH_BYTES = 2048
_MAX_PREFETCHED_ROWS = 4


@dataclass(frozen=True)
class Context:
    """The loop variables and statement results that are in scope."""

    variables: dict[int, Value]
    values: dict[int, Number]
    lane_variable: int | None = None
    lanes: Lanes | None = None
    segment_start: Value | None = None
    vector_start: Value | None = None

    def at(self, variable: int, value: Value) -> Context:
        return replace(self, variables={**self.variables, variable: value})


class StatementWriter:
    def __init__(
        self,
        builder: Builder,
        routine: Routine,
        fold: Callable[[Fold, Context], Sequence[Number]],
    ) -> None:
        self.builder, self.routine, self.fold = builder, routine, fold
        self.table = builder.parameter("table", INT64, is_pointer=True)
        self.slots = builder.parameter("slots", INT64, is_pointer=True)
        self.box = builder.parameter("box", INT64, is_pointer=True)
        scratch = builder.parameter("scratch", INT64)
        for number in range(routine.parameter_count):  # here, outside every branch
            self.integer(Parameter(number))
        self.products: dict[int, tuple[int, int]] = {}  # those that fast_math may contract
        self.pointers = []
        for number, (dtype, in_scratch, where, _) in enumerate(routine.pointers):
            found = self.integer(where)
            address = scratch + found if in_scratch else builder.read(self.slots, found)[0]
            name = f"{'scratch' if in_scratch else 'array'}{number}"
            self.pointers.append(builder.pointer(address, dtypes.component(dtype)).named(name))
        self.scalars = {scalar: self.scalar(*scalar) for scalar in routine.scalars}

    def integer(self, amount: Parameter | int) -> Value:
        if isinstance(amount, Parameter):
            return self.builder.read(self.table, amount.number)[0].named(f"p{amount.number}")
        return self.builder.literal(amount)

    def scalar(self, slot: Parameter, dtype: dtypes.DType) -> Number:
        address = self.builder.address(self.builder.advance(self.slots, self.integer(slot)))
        pointer = self.builder.pointer(address, dtypes.component(dtype))
        parts = self.builder.read(pointer, 0, 2 if dtype.kind == "c" else 1)
        return Complex(*parts) if dtype.kind == "c" else parts[0].named("scalar")

    def block(self, block: Block, context: Context) -> list[Number]:
        values = context.values
        for statement in block.statements:
            match statement:
                case Apply():
                    values[statement.name] = self.apply(statement, context)
                case Load(name, dtype, place, (at,), (field, fields)):
                    size = 2 if dtype.kind == "c" else 1
                    parts = self.builder.read(*self.address(place, at, context), fields * size)
                    values[name] = parts[field] if size == 1 else Complex(*parts[2 * field :][:2])
                case ScalarValue(name, dtype, slot, hint):
                    is_literal = slot is None
                    values[name] = (
                        literal(self.builder, dtype, hint)
                        if is_literal
                        else self.scalars[slot, dtype]
                    )
                case Position(name, dtype, at):
                    values[name] = self.index(at, context).to(dtype)
                case Fill(name, conditions, value, fill):
                    values[name] = choose(
                        self.test(conditions, context), values[value], values[fill]
                    )
                case Running(name, dtype, op, at, value):  # the loop has put the total in `name`
                    total = apply(REDUCERS[op], (values[name], values[value]), dtype)
                    is_first = self.index(at, context).eq(0)  # 1 * inf has a NaN part
                    values[name] = (
                        choose(is_first, values[value], total) if dtype.kind == "c" else total
                    )
                case Choose():
                    values.update(zip(statement.names, self.choice(statement, context)))
                case Fold():
                    values.update(zip(statement.names, self.fold(statement, context)))
                case Store():
                    self.store(statement, context)
        return [values[name] for name in block.results]

    def prefetch(self, block: Block, context: Context, is_repeated: bool) -> None:
        """Asks early for each row of memory that a vector loop walks. `context` is at lane 0.

        `is_repeated` says that the loop covers the same range again and again.
        """
        assert context.lanes and context.lane_variable is not None
        rows = {
            (load.array, load.at[0].terms[1:]): load
            for load in block.statements
            if isinstance(load, Load) and not self.routine.pointers[load.array].in_scratch
            if load.at[0].coefficient(context.lane_variable) == load.record[1]
            if _INSIDE_ALL_LOOPS not in (_depth(term) for term, _ in load.at[0].terms)
        }
        items, above = context.lanes.items, context.lane_variable - 1
        is_tiled = 0 <= above < len(self.routine.scales) - 1
        if is_tiled := is_tiled and any(pointer.in_scratch for pointer in self.routine.pointers):
            context = context.at(above, context.variables[above] + 1)  # the tile's next row
        for load in rows.values() if len(rows) <= _MAX_PREFETCHED_ROWS else ():
            if is_repeated and len(load.at[0].terms) == 2:
                continue  # every row reads the same elements, so they are in the cache
            pointer, index = self.address(load.array, load.at[0], context)
            first = 0 if is_tiled else _PREFETCH_BYTES
            nbytes = items * load.record[1] * load.dtype.itemsize
            for ahead in range(first, first + nbytes, CACHE_LINE):
                self.builder.effect("prefetch", pointer, index + ahead // pointer.dtype.itemsize)

    def apply(self, statement: Apply, context: Context) -> Number:
        (name, dtype, op, is_fast, args), values = statement, context.values
        operands = [values[arg] for arg in args]
        if op in ("argmin", "argmax"):
            return beats(op, *operands)
        if op == "after":
            return operands[0]
        if op == "check":
            return self.checked(context, *parts_of(operands))
        if is_fast and dtype.kind == "f":
            if op in ("multiply", "square"):
                self.products[name] = (args[0], args[-1])
            elif op in ("add", "subtract") and not self.products.keys().isdisjoint(args):
                return self.contracted(op, args, values)
        return apply(op, operands, dtype, is_fast)

    def checked(self, context: Context, index: Value, extent: Value, status: Value) -> Value:
        """A bad index goes to its status slot, and 0, which never is one, takes its place."""
        position = select(index < 0, index + extent, index)
        is_bad = (position < 0) | (position >= extent)

        def report() -> None:
            worst = select(is_bad, index, np.iinfo(INT64).min)
            self.builder.store(
                self.slots, status, self.builder.across("max", worst) if context.lanes else index
            )

        self.builder.branch(is_bad, report)
        return select(is_bad, 0, position)

    def contracted(self, op: str, args: tuple[int, ...], values: dict[int, Number]) -> Value:
        side = 0 if args[0] in self.products else 1
        a, b, c = parts_of([values[n] for n in (*self.products[args[side]], args[1 - side])])
        if op == "subtract":
            a, c = (-a, c) if side else (a, -c)
        return fma(a, b, c)

    def choice(self, choice: Choose, context: Context) -> list[Number]:
        results: list[Number] = []

        def side(block: Block) -> list[Value]:
            results[:] = self.block(block, context)
            return parts_of(results)

        condition = self.test(choice.conditions, context)
        parts = self.builder.branch(
            condition, lambda: side(choice.then), lambda: side(choice.otherwise)
        )
        return shaped_like(results, parts)

    def store(self, store: Store, context: Context) -> None:
        builder, parts = self.builder, parts_of([context.values[name] for name in store.values])
        pointer, index = self.address(store.array, store.at[0], context)
        if store.scatter and store.scatter != "set":
            new = context.values[store.values[0]]
            (old,) = shaped_like([new], builder.load(pointer, index, len(parts)))
            dtype = self.routine.pointers[store.array].dtype
            parts = parts_of([apply(store.scatter, (old, new), dtype)])
        is_cached = self.routine.pointers[store.array].is_cached
        if not is_cached or not self.fills_lines(store, context):
            return builder.store(pointer, index, *parts)
        assert context.lane_variable is not None and context.vector_start is not None
        first = self.byte_address(store, context.at(context.lane_variable, context.vector_start))
        builder.branch(
            ((first & (CACHE_LINE - 1)) | self.integer(is_cached)).eq(0),
            lambda: builder.store(pointer, index, *parts, stream=True),
            lambda: builder.store(pointer, index, *parts),
        )

    def fills_lines(self, store: Store, context: Context) -> bool:
        """A streaming store of less than a cache line is slower than an ordinary one."""
        if not context.lanes or store.at[0].coefficient(context.lane_variable or 0) != len(
            store.values
        ):
            return False
        size = self.routine.pointers[store.array].dtype.itemsize * len(store.values)
        return (
            context.lanes.items * size % CACHE_LINE == 0
            and context.lanes.per_vector * size % 16 == 0
        )

    def byte_address(self, store: Store, context: Context) -> Value:
        pointer, index = self.address(store.array, store.at[0], context)
        return self.builder.address(self.builder.advance(pointer, index))

    def address(self, place: int, at: Index, context: Context) -> tuple[Value, Value]:
        """A pointer that the innermost loop leaves alone, and an index from it."""
        depths = [_depth(term) for term, _ in at.terms]
        limit = max(0, *depths)
        limit = limit if context.lane_variable is None else min(limit, context.lane_variable)
        outer = Index(tuple(item for item, depth in zip(at.terms, depths) if depth < limit))
        inner = Index(
            tuple(item for item, depth in zip(at.terms, depths) if depth >= limit), at.offset
        )
        size = 2 if self.routine.pointers[place].dtype.kind == "c" else 1
        row = self.builder.advance(self.pointers[place], self.index(outer, context) * size)
        return row.named("row"), self.index(inner, context) * size

    def index(self, index: Index, context: Context) -> Value:
        total = self.builder.literal(0)
        for term, factor in sorted(index.terms, key=lambda item: _depth(item[0])):
            value = self.term(term, context)
            total = total - value if factor == -1 else total + value * self.integer(factor)
        return total + index.offset

    def term(self, term: Any, context: Context) -> Value:
        if isinstance(term, Parameter):
            return self.integer(term)
        if not isinstance(term, Atom):
            return context.variables[term]
        if term.kind == "value":
            return parts_of([context.values[term.source]])[0]
        if term.kind == AT_START:
            assert context.lane_variable is not None and context.segment_start is not None
            return self.index(term.inner, context.at(context.lane_variable, context.segment_start))
        return atom_value(term.kind, self.index(term.inner, context), self.integer(term.n))

    def test(self, conditions: Sequence[Within], context: Context) -> Value:
        tests = []
        for subject, low, high in conditions:
            position = self.index(subject, context)
            tests.append((position >= self.integer(low)) & (position <= self.integer(high)))
        return functools.reduce(operator.and_, tests, self.builder.literal(True, dtypes.BOOL))


def _depth(term: Any) -> int:
    """The innermost loop that the term varies in."""
    if isinstance(term, Atom) and term.kind == "value":
        return _INSIDE_ALL_LOOPS
    if isinstance(term, Atom):
        return max(_depth(inner) for inner, _ in term.inner.terms)
    return _OUTSIDE_ALL_LOOPS if isinstance(term, Parameter) else max(term, _OUTSIDE_ALL_LOOPS)
