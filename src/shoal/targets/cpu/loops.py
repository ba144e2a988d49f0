"""A routine as an IR function: its loops, each with a scalar and a vector form.

The function takes its table, the run's slots, a box and its thread's scratch. The box holds, for
each tiled axis, where to start, where to stop, and the tile's origin.
"""

import functools
import operator
from dataclasses import replace

from shoal.ir.accumulators import Accumulator, parts_of, shaped_like
from shoal.ir.builder import Builder, Values
from shoal.ir.operations import Number
from shoal.ir.program import Function
from shoal.ir.value import Value, select
from shoal.schedule.grouping import MAX_DEPTH
from shoal.schedule.plan import origin
from shoal.schedule.stage import Block, Fold, Running, Store
from shoal.targets.cpu.addressing import Context
from shoal.targets.cpu.folds import FoldWriter
from shoal.targets.cpu.llvm.memory import CACHE_LINE
from shoal.targets.cpu.routine import Routine
from shoal.targets.cpu.statements import StatementWriter
from shoal.targets.cpu.vectors import Vector

BOX_START, BOX_STOP, BOX_ORIGIN, BOX_FIELDS = 0, 1, 2, 3
_MIN_ALIGNED_ITERATIONS = 8  # aligning a loop adds one
# LLVM's time grows exponentially with depth: 14 loops took it 4.6 s. Deeper nests are joined.
_MAX_NESTED_LOOPS = 6
_INNER_LOOPS = 2  # which stay apart, so that dividing the joint counter costs little


def lower(routine: Routine, name: str) -> Function:
    builder = Builder(name)
    _LoopWriter(builder, routine).write()
    return builder.finish()


class _LoopWriter:
    def __init__(self, builder: Builder, routine: Routine) -> None:
        self.builder, self.routine = builder, routine
        self.statements = StatementWriter(builder, routine, self.fold)
        integer = self.statements.integer
        self.bounds = [
            (self.box(axis, BOX_START) * integer(scale), self.box(axis, BOX_STOP) * integer(scale))
            for axis, scale in enumerate(routine.scales)
        ] + [(builder.literal(0), integer(extent)) for extent in routine.extents]

    def box(self, axis: int, field: int) -> Value:
        value = self.builder.read(self.statements.box, axis * BOX_FIELDS + field)[0]
        return value.named(("start", "stop", "origin")[field])

    def write(self) -> None:
        origins = {origin(axis): self.box(axis, BOX_ORIGIN) for axis in range(MAX_DEPTH)}
        self.nest(0, self.routine.body, Context(origins, {}))

    def nest(self, variable: int, body: Block, context: Context) -> None:
        vector = self.routine.vector
        if variable == len(self.bounds):
            self.statements.block(body, context)
        elif vector and variable == vector.variable:
            self.statements.segments(
                vector, *self.bounds[variable], (), lambda *s: self.segment(context, *s)
            )
        elif len(self.bounds) > _MAX_NESTED_LOOPS and len(run := self.outer_run(variable)) > 1:
            self.joined(run, body, context)
        else:
            self.serial(variable, *self.bounds[variable], body, context)

    def outer_run(self, variable: int) -> range:
        """The serial loops from this one on that may be joined."""
        vector, stop = self.routine.vector, len(self.bounds) - _INNER_LOOPS
        if vector and vector.variable > variable:
            stop = min(stop, vector.variable)
        return range(variable, stop)

    def joined(self, run: range, body: Block, context: Context) -> None:
        lengths = [self.bounds[variable][1] - self.bounds[variable][0] for variable in run]

        def iteration(number: Value) -> None:
            inside = context
            for variable, length in zip(run[::-1], lengths[::-1]):
                inside = inside.at(variable, self.bounds[variable][0] + number % length)
                number = number / length
            self.nest(run.stop, body, inside)

        self.builder.loop(0, functools.reduce(operator.mul, lengths), 1, (), iteration)

    def serial(
        self, variable: int, start: Value, stop: Value, body: Block, context: Context
    ) -> None:
        is_last = variable + 1 == len(self.bounds)
        scans = [s for s in body.statements if isinstance(s, Running)] if is_last else []
        names = [scan.name for scan in scans]
        initial = [Accumulator(scan.op, scan.dtype).neutral(self.builder) for scan in scans]

        def iteration(index: Value, *totals: Value) -> list[Value]:
            context.values.update(zip(names, shaped_like(initial, totals)))
            self.nest(variable + 1, body, context.at(variable, index))
            return parts_of([context.values[name] for name in names])

        self.builder.loop(start, stop, 1, parts_of(initial), iteration)

    def segment(self, context: Context, start: Value, stop: Value, takes_vectors: Value) -> Values:
        vector = self.routine.vector
        assert vector is not None
        return self.builder.branch(
            takes_vectors,
            lambda: self.vector_loop(vector, start, stop, context),
            lambda: self.serial(vector.variable, start, stop, self.routine.body, context),
        )

    def vector_loop(self, vector: Vector, start: Value, stop: Value, context: Context) -> None:
        """The first and last vectors overlap their neighbours, so those between are aligned."""
        variable, items = vector.variable, vector.lanes.items
        context = replace(context, lane_variable=variable, lanes=vector.lanes, segment_start=start)
        is_long = stop - start > items * _MIN_ALIGNED_ITERATIONS
        early = start - self.misalignment(vector, context.at(variable, start))
        aligned_start = select(is_long, early, start)

        def item(lane: Value) -> None:
            def iteration(aligned: Value) -> None:
                first = aligned.max(start).min(stop - items)
                if variable + 1 == len(self.bounds):
                    self.statements.prefetch(
                        vector.block, context.at(variable, first), variable > 0
                    )
                inside = context.at(variable, first + lane.named("lane"))
                self.nest(
                    variable + 1, vector.block, replace(inside, lane=lane, vector_start=first)
                )

            self.builder.loop(aligned_start, stop, items, (), iteration)

        self.builder.lanes(vector.lanes, item)

    def misalignment(self, vector: Vector, context: Context) -> Value | int:
        """How many elements past a cache line's start the first store falls."""
        store = next(s for s in vector.block.statements if isinstance(s, Store))
        if vector.variable + 1 < len(self.bounds) or store.at[0].coefficient(vector.variable) != 1:
            return 0
        size = self.routine.pointers[store.array].dtype.itemsize
        line = min(CACHE_LINE, size * vector.lanes.items)
        return (self.statements.byte_address(store, context) & (line - 1)) >> size.bit_length() - 1

    def fold(self, fold: Fold, context: Context) -> list[Number]:
        # Under a vector loop, scalar code must round as the lanes do: tiles decide which runs.
        is_wide = self.routine.vector is None and context.lanes is None
        return FoldWriter(self.statements, fold, is_wide).write(context)
