"""A routine as an IR function: its loops and folds, each with a scalar and a vector form.

The function takes its table, the run's slots, a box and its thread's scratch. The box holds, for
each tiled axis, where to start, where to stop, and the tile's origin.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from shoal.ir.accumulators import Accumulator, parts_of, shaped_like
from shoal.ir.builder import Builder, Values
from shoal.ir.operations import Number
from shoal.ir.program import Function
from shoal.ir.value import Value, select
from shoal.schedule.grouping import MAX_DEPTH
from shoal.schedule.plan import origin
from shoal.schedule.stage import Block, Fold, Running, Store
from shoal.targets.cpu.llvm.memory import CACHE_LINE
from shoal.targets.cpu.routine import Routine
from shoal.targets.cpu.statements import Context, StatementWriter
from shoal.targets.cpu.vectors import Vector

BOX_START, BOX_STOP, BOX_ORIGIN, BOX_FIELDS = 0, 1, 2, 3
# Terms that a lane adds up before it passes their sum on. NumPy's pairwise sum uses 16.
_TERMS_PER_CHUNK = 32
_MIN_ALIGNED_ITERATIONS = 8  # aligning a loop adds one
_LOOP_NAMES = "ijklmn"

States = list[list[Number]]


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
            self.segments(vector, *self.bounds[variable], (), lambda *s: self.segment(context, *s))
        else:
            self.serial(variable, *self.bounds[variable], body, context)

    def serial(
        self, variable: int, start: Value, stop: Value, body: Block, context: Context
    ) -> None:
        is_last = variable + 1 == len(self.bounds)
        scans = [s for s in body.statements if isinstance(s, Running)] if is_last else []
        names = [scan.name for scan in scans]
        initial = [Accumulator(scan.op, scan.dtype).neutral(self.builder) for scan in scans]

        def iteration(index: Value, *totals: Value) -> list[Value]:
            context.values.update(zip(names, shaped_like(initial, totals)))
            self.nest(variable + 1, body, context.at(variable, _named(index, variable)))
            return parts_of([context.values[name] for name in names])

        self.builder.loop(start, stop, 1, parts_of(initial), iteration)

    def segments(
        self,
        vector: Vector,
        start: Value,
        stop: Value,
        carried: Sequence[Value],
        body: Callable[..., Sequence[Value]],
    ) -> Values:
        """Calls `body(start, stop, takes_vectors, *carried)` for each segment's part in range."""
        builder, table, items = self.builder, self.statements.table, vector.lanes.items
        if vector.segments is None:
            return tuple(body(start, stop, stop - start >= items, *carried))
        first = self.statements.integer(vector.segments) + 1

        def segment(entry: Value, *state: Value) -> Sequence[Value]:
            low, high, is_vector = builder.read(table, entry, 3)
            low, high = low.max(start), high.min(stop)
            return body(low, high, is_vector.ne(0) & (high - low >= items), *state)

        return builder.loop(
            first, first + 3 * builder.read(table, first - 1)[0], 3, carried, segment
        )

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
                inside = context.at(variable, _named(first + lane.named("lane"), variable))
                self.nest(variable + 1, vector.block, replace(inside, vector_start=first))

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
        return _FoldWriter(self, fold, is_wide).write(context)


class _FoldWriter:
    def __init__(self, loops: _LoopWriter, fold: Fold, is_wide: bool) -> None:
        self.loops, self.fold = loops, fold
        self.builder, self.statements = loops.builder, loops.statements
        self.narrow = [Accumulator(op, *types) for op, types in zip(fold.ops, fold.dtypes)]
        self.totals = [each.widened() for each in self.narrow]
        self.rounds = any(each.rounds for each in self.narrow)
        self.is_wide = is_wide

    def write(self, context: Context) -> list[Number]:
        states = self.nest(0, [each.start(self.builder) for each in self.totals], context)
        return [each.converted(state[-1]) for each, state in zip(self.narrow, states)]

    def nest(self, position: int, states: States, context: Context) -> States:
        fold, integer = self.fold, self.statements.integer
        if position == len(fold.axes):
            return self.step(self.totals, states, fold.body, context)
        variable, extent, block, which = fold.axes[position]
        start = self.statements.index(which, context) * integer(block)
        stop = (start + integer(block)).min(integer(extent))

        def serial(start: Value, stop: Value, states: States) -> States:
            def iteration(index: Value, states: States) -> States:
                return self.nest(
                    position + 1, states, context.at(variable, _named(index, variable))
                )

            return self.loop(start, stop, 1, states, iteration)

        if self.rounds and not self.is_wide and position == len(fold.axes) - 1:

            def term(index: Value, states: States) -> States:
                inside = context.at(variable, _named(index, variable))
                return self.step(self.narrow, states, fold.body, inside)

            return self.in_chunks(start, stop, 1, states, term)
        if not fold.vector or variable != fold.vector.variable:
            return serial(start, stop, states)

        def segment(start: Value, stop: Value, takes_vectors: Value, *parts: Value) -> list[Value]:
            middle = select(
                takes_vectors, start + ((stop - start) & -fold.vector.lanes.items), start
            )

            def with_vectors() -> list[Value]:
                partial = self.in_lanes(start, middle, context)
                return _flat(
                    list(map(Accumulator.step, self.totals, _like(states, parts), partial))
                )

            after = self.builder.branch(takes_vectors, with_vectors, lambda: parts)
            return _flat(serial(middle, stop, _like(states, after)))

        return _like(states, self.loops.segments(fold.vector, start, stop, _flat(states), segment))

    def in_lanes(self, start: Value, stop: Value, context: Context) -> States:
        variable, lanes, block, _ = self.fold.vector
        context = replace(context, lane_variable=variable, lanes=lanes, segment_start=start)
        initial = [each.start(self.builder) for each in self.totals]
        is_repeated = variable > 0 and not self.fold.axes[-1].which.terms

        def item(lane: Value) -> list[Value]:
            def iteration(first: Value, states: States) -> States:
                self.statements.prefetch(block, context.at(variable, first), is_repeated)
                index = _named(first + lane.named("lane"), variable)
                return self.step(self.narrow, states, block, context.at(variable, index))

            loop = self.in_chunks if self.rounds else self.loop
            states = loop(start, stop, lanes.items, initial, iteration)
            return _flat(list(map(Accumulator.across_lanes, self.totals, states)))

        return _like(initial, self.builder.lanes(lanes, item))

    def in_chunks(
        self,
        start: Value,
        stop: Value,
        step: int,
        states: States,
        body: Callable[[Value, States], States],
    ) -> States:
        """A loop whose body adds to narrow sums, which pass on to the totals every few terms."""

        def chunk(first: Value, states: States) -> States:
            pairs = zip(self.narrow, states)
            fresh = [each.start(self.builder) if each.rounds else state for each, state in pairs]
            sums = self.loop(first, (first + step * _TERMS_PER_CHUNK).min(stop), step, fresh, body)
            triples = zip(self.totals, states, sums)
            return [each.step(old, new) if each.rounds else new for each, old, new in triples]

        return self.loop(start, stop, step * _TERMS_PER_CHUNK, states, chunk)

    def step(
        self, accumulators: Sequence[Accumulator], states: States, body: Block, context: Context
    ) -> States:
        items = iter(self.statements.block(body, context))
        return [each.step(s, [next(items) for _ in s]) for each, s in zip(accumulators, states)]

    def loop(
        self,
        start: Value,
        stop: Value,
        step: int,
        states: States,
        body: Callable[[Value, States], States],
    ) -> States:
        def iteration(index: Value, *parts: Value) -> list[Value]:
            return _flat(body(index, _like(states, [part.named("total") for part in parts])))

        return _like(states, self.builder.loop(start, stop, step, _flat(states), iteration))


def _flat(states: States) -> list[Value]:
    return [part for state in states for part in parts_of(state)]


def _like(models: States, parts: Sequence[Value]) -> States:
    numbers = iter(shaped_like([number for model in models for number in model], parts))
    return [[next(numbers) for _ in model] for model in models]


def _named(index: Value, variable: int) -> Value:
    return index.named(_LOOP_NAMES[variable % len(_LOOP_NAMES)])
