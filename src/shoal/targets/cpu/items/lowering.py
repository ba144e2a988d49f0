"""Wraps an item in the code that one thread runs: it claims boxes of items until none is left.

The function is a driver for the thread pool, with a task for each thread. With tiles, a box's
extents count tiles.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shoal.graph.dtypes import INT32, INT64
from shoal.ir.builder import Builder, Values
from shoal.ir.inlining import Copier
from shoal.ir.items import ItemProgram
from shoal.ir.program import Function, Lanes
from shoal.ir.value import Operand, Value
from shoal.targets.cpu.items.layout import Layout
from shoal.targets.cpu.items.phases import PhaseWriter
from shoal.targets.cpu.items.tallies import neutral
from shoal.targets.cpu.items.workspace import Workspace
from shoal.targets.cpu.lane_memory import LaneCopier

# The slots hold a failure, and on another cache line the next box to claim. The table holds these
# words; each axis's extent, box and count of boxes; each tally's place in the workspace and length;
# and then the arguments, a word each.
NEXT_SLOT, SLOT_COUNT = 16, 32
STOP, BOXES_PER_CLAIM, WORKSPACE, WORKSPACE_BYTES, _HEADER = range(5)
_PER_AXIS, _PER_TALLY = 3, 2


def words_before_arguments(rank: int, tallies: int) -> int:
    return _HEADER + _PER_AXIS * rank + _PER_TALLY * tallies


class Lowered(NamedTuple):
    function: Function
    workspace_bytes: int  # for a thread, before its tallies


def lower_items(
    program: ItemProgram, layout: Layout, tallies: dict[Value, str], name: str
) -> Lowered:
    writer = _ThreadWriter(Builder(name), program, layout, tallies)
    writer.write()
    return Lowered(writer.builder.finish(), writer.workspace.nbytes)


class _ThreadWriter:
    def __init__(
        self, builder: Builder, program: ItemProgram, layout: Layout, tallies: dict[Value, str]
    ) -> None:
        self.builder, self.program, self.layout, self.tallies = builder, program, layout, tallies
        self.region = region = program.function.region
        self.table = builder.parameter("table", INT64, is_pointer=True)
        self.slots = builder.parameter("slots", INT64, is_pointer=True)
        task = builder.parameter("task", INT64)
        builder.parameter("scratch", INT64)
        self.base = self.word(WORKSPACE) + task * self.word(WORKSPACE_BYTES)
        self.workspace = Workspace(self.base)
        self.items = layout.lanes.items if layout.lanes else 1
        self.order = [*(a for a in range(program.rank) if a != layout.axis), layout.axis]
        self.first_tally = words_before_arguments(program.rank, 0)
        first_argument = words_before_arguments(program.rank, len(tallies))
        self.common = Copier(builder, {})
        for at, param in enumerate(region.params[program.position_count :], first_argument):
            self.common.bind([param], [self.argument(param, at)])
        self.place = region.params[program.position_count - program.rank : program.position_count]
        self.padded = [*(program.tile or (1,) * program.rank)]
        self.padded[layout.axis] += -self.padded[layout.axis] % self.items
        self.locals: dict[Value, tuple[Value, int]] = {}
        self.unshared = set(tallies)
        for instruction in region.body:
            if instruction.op in ("local", "shared"):
                (pointer,), length = instruction.results, instruction.attr
                self.unshared.add(pointer)
                if instruction.op == "shared":
                    self.common.bind([pointer], [self.workspace.take(pointer.dtype, length)])
                else:
                    memory = self.workspace.take(pointer.dtype, length * math.prod(self.padded))
                    self.locals[pointer] = memory, length

    def word(self, at: int) -> Value:
        return self.builder.read(self.table, at)[0]

    def argument(self, param: Value, at: int) -> Value:
        builder = self.builder
        if param.is_pointer:
            return builder.pointer(self.word(at), param.dtype)
        word = builder.pointer(builder.address(self.table) + 8 * at, param.dtype)
        return builder.read(word, 0)[0]

    def write(self) -> None:
        builder, merges = self.builder, []
        for n, (pointer, op) in enumerate(self.tallies.items()):
            offset, length = builder.read(self.table, self.first_tally + n * _PER_TALLY, _PER_TALLY)
            copy = builder.pointer(self.base + offset, pointer.dtype)
            merges.append(self.tally(op, self.common.value(pointer), copy, length))
            self.common.bind([pointer], [copy])
        step, stop = self.word(BOXES_PER_CLAIM), self.word(STOP)

        def claim() -> Values:
            return (builder.atomic("add", self.slots, NEXT_SLOT, step),)

        def run_claim(first: Value) -> Values:
            builder.loop(first, (first + step).min(stop), 1, (), self.box)
            return claim()

        def goes_on(first: Value) -> Value:
            return (first < stop) & builder.load(self.slots, 0)[0].eq(0)

        builder.repeat(claim(), goes_on, run_claim)
        for merge in merges:
            merge()

    def tally(self, op: str, array: Value, copy: Value, length: Value) -> Callable[[], object]:
        """Clears a thread's copy. The result merges it, and touches only what the items did."""
        builder = self.builder
        nothing = builder.literal(neutral(op, array.dtype), array.dtype)
        builder.loop(0, length, 1, (), lambda at: builder.store(copy, at, nothing))

        def merge(at: Value) -> None:
            (total,) = builder.load(copy, at)
            builder.branch(total.ne(nothing), lambda: (builder.atomic(op, array, at, total),)[:0])

        return lambda: builder.loop(0, length, 1, (), merge)

    def box(self, number: Value) -> None:
        spans: list[tuple[Operand, Operand]] = []
        for axis in reversed(range(self.program.rank)):
            extent, size, count = self.builder.read(
                self.table, _HEADER + axis * _PER_AXIS, _PER_AXIS
            )
            start, number = (number % count if axis else number) * size, number / count
            spans.insert(0, (start, (start + size).min(extent)))
        if self.program.tile:
            self.nest(spans, range(self.program.rank), {}, self.tile)
        else:
            self.nest(spans, self.order[:-1], {}, lambda at: self.row(at, *spans[self.layout.axis]))

    def nest(
        self,
        spans: Sequence[tuple[Operand, Operand]],
        axes: Sequence[int],
        at: dict[int, Value],
        body: Callable[[dict[int, Value]], None],
    ) -> None:
        if not axes:
            return body(at)
        self.builder.loop(
            *spans[axes[0]], 1, (), lambda i: self.nest(spans, axes[1:], {**at, axes[0]: i}, body)
        )

    def row(self, at: dict[int, Value], start: Operand, stop: Operand) -> None:
        """Whole groups of lanes, and then what is left, a masked vector at a time."""
        builder, lanes = self.builder, self.layout.lanes

        def item(first: Value, lane: Value, items: int) -> None:
            copier = self.copier({**at, self.layout.axis: first + lane}, 0, lane, items)
            for instruction in self.region.body:
                if instruction.op not in ("local", "shared"):
                    copier.instruction(instruction)

        if lanes is None:
            return self.groups(None, start, stop, False, item)
        end = builder.operand(stop)
        whole = end - ((end - start) & (lanes.items - 1))
        self.groups(lanes, start, whole, False, item)
        self.groups(Lanes(lanes.per_vector, lanes.per_vector), whole, stop, True, item)

    def groups(
        self,
        lanes: Lanes | None,
        start: Operand,
        stop: Operand,
        is_masked: bool,
        item: Callable[[Value, Value, int], None],
    ) -> None:
        builder = self.builder
        if lanes is None:
            builder.loop(start, stop, 1, (), lambda index: item(index, builder.literal(0), 1))
            return

        def group(first: Value, lane: Value) -> None:
            if is_masked:
                is_running = lane.to(INT32) < (stop - first).to(INT32)
                builder.branch(is_running, lambda: item(first, lane, lanes.items))
            else:
                item(first, lane, lanes.items)

        def run(lane: Value) -> None:
            builder.loop(start, stop, lanes.items, (), lambda first: group(first, lane))

        builder.lanes(lanes, run)

    def copier(self, at: dict[int, Value], group: Operand, lane: Value, items: int) -> Copier:
        """`group` is the number, in its tile, of the first lane's item."""
        copier = LaneCopier(self.builder, lane, items)
        copier.copies.update(self.common.copies)
        copier.locals.update(self.locals)
        copier.unshared.update(self.unshared)
        for pointer, (memory, length) in self.locals.items():
            copier.bind([pointer], [self.builder.advance(memory, group * length)])
        copier.bind(self.place, [at[axis] for axis in range(self.program.rank)])
        return copier

    def tile(self, numbers: dict[int, Value]) -> None:
        shape, axis = self.program.tile, self.layout.axis
        assert shape
        self.common.bind(self.region.params[: len(shape)], [*numbers.values()])

        def each_item(body: Callable[[Copier, Value], None]) -> None:
            def row(at: dict[int, Value]) -> None:
                def item(first: Value, lane: Value, items: int) -> None:
                    group = self.builder.literal(0)
                    for each in self.order:
                        group = group * self.padded[each] + at.get(each, first)
                    body(self.copier({**at, axis: first + lane}, group, lane, items), group + lane)

                self.groups(self.layout.lanes, 0, shape[axis], shape[axis] % self.items > 0, item)

            self.nest([(0, length) for length in shape], self.order[:-1], {}, row)

        own, count = [*self.place, *self.locals], math.prod(self.padded)
        writer = PhaseWriter(self.region, self.common, own, each_item, self.workspace, count)
        writer.region(self.region)
