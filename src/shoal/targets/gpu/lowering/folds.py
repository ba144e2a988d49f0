"""Folds on a GPU. A team's threads take turns along one axis, a vector each, and then combine."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from shoal.ir.accumulators import Accumulator, States, carry, flat, states_like
from shoal.ir.operations import Number
from shoal.ir.value import Value
from shoal.schedule import cells
from shoal.schedule.stage import Fold, FoldAxis, Load, fold_ranges, nested
from shoal.schedule.unrolling import SHORT_AXIS
from shoal.targets.gpu.lowering.addressing import Context, Coordinate

if TYPE_CHECKING:
    from shoal.targets.gpu.lowering.statements import StatementWriter

_STEPS_PER_CHUNK = 32  # that a thread adds up before it passes their sum on
_MAX_VECTOR = 8


class FoldWriter:
    def __init__(self, statements: StatementWriter, fold: Fold) -> None:
        self.statements, self.fold, self.frame = statements, fold, statements.frame
        self.builder = statements.builder
        self.accumulators = [Accumulator(op, *types) for op, types in zip(fold.ops, fold.dtypes)]
        self.lane, self.team = self.frame.literal(0), 1

    def write(self, context: Context) -> list[Number]:
        if context.lane is not None and self.fold.is_shareable:
            self.lane, self.team = context.lane, self.statements.phase.team
        states = [each.start(self.builder) for each in self.accumulators]
        outside = replace(context, lane=None, ranges=fold_ranges(context.ranges, self.fold.axes))
        parts = self.statements.if_live(outside, lambda live: [*flat(self.nest(0, states, live))])
        states = states_like(states, parts)  # type: ignore[arg-type]
        if self.team > 1:
            states = list(map(Accumulator.across_lanes, self.accumulators, states))
        return [state[-1] for state in states]

    def nest(self, position: int, states: States, context: Context) -> States:
        fold, frame = self.fold, self.frame
        if position == len(fold.axes):
            items = iter(self.statements.block(fold.body, context))
            pairs = zip(self.accumulators, states)
            return [each.step(state, [next(items) for _ in state]) for each, state in pairs]
        axis = fold.axes[position]
        start, stop = frame.literal(0), frame.small(axis.extent, "extent", axis.variable)
        if axis.block < axis.extent:
            block = frame.small(axis.block, "block", axis.variable)
            start = self.statements.index(axis.which, context) * block
            stop = (start + block).min(stop)

        def term(at: Coordinate, states: States) -> States:
            def inner(states: States) -> States:
                return self.nest(position + 1, states, context.at(axis.variable, at))

            return inner(states) if axis is fold.axes[-1] else self.apart(states, inner)

        if axis is not self.shared_axis():
            return self.loop(
                start, stop, 1, axis.block, states, lambda i, s: term(Coordinate(i), s)
            )
        width = self.vector_width(axis)
        multiple = math.gcd(width, axis.block) if axis.block < axis.extent else width

        def vector(first: Value, states: States) -> States:
            def terms(states: States) -> States:
                for offset in range(width):
                    states = term(Coordinate(first, offset, multiple), states)
                return states

            return self.apart(states, terms)

        if width > 1:
            last, step = start + ((stop - start) & -width), self.team * width
            states = self.loop(start + self.lane * width, last, step, axis.block, states, vector)
            start = last
        length = axis.block if width == 1 else width
        return self.loop(
            start + self.lane, stop, self.team, length, states, lambda i, s: term(Coordinate(i), s)
        )

    def shared_axis(self) -> FoldAxis:
        """The last that has work for the whole team, or else the longest."""
        return max(self.fold.axes[::-1], key=lambda axis: min(axis.block, self.team))

    def vector_width(self, axis: FoldAxis) -> int:
        statements = list(nested(self.fold.body))
        sizes = [
            load.dtype.itemsize
            for load in statements
            if isinstance(load, Load) and 0 < load.at[0].coefficient(axis.variable) <= SHORT_AXIS
        ]
        width = min(_MAX_VECTOR, cells.VECTOR_BYTES // max(sizes, default=cells.VECTOR_BYTES))
        is_worth_it = (
            self.frame.job.grid.is_tuned
            and axis is self.fold.axes[-1]
            and axis.block >= max(self.team, SHORT_AXIS) * width
            and cells.code_size(self.fold.body) * width <= cells.MAX_CELL_CODE // 2
            and (self.frame.job.limits.has_fma or not cells.has_math_function(self.fold.body))
            and not any(isinstance(statement, Fold) for statement in statements)
        )
        return width if is_worth_it else 1

    def loop(
        self,
        start: Value,
        stop: Value,
        step: int,
        length: int,
        states: States,
        body: Callable[[Value, States], States],
    ) -> States:
        """`length` is the most that `stop - start` can be."""
        chunk = step * _STEPS_PER_CHUNK
        if length <= chunk or not any(each.rounds for each in self.accumulators):
            return carry(self.builder, (start, stop, step), states, body)

        def in_chunk(first: Value, states: States) -> States:
            bounds = (first, (first + chunk).min(stop), step)
            return self.apart(states, lambda fresh: carry(self.builder, bounds, fresh, body))

        return carry(self.builder, (start, stop, chunk), states, in_chunk)

    def apart(self, states: States, add_terms: Callable[[States], States]) -> States:
        """Float sums take the terms apart from their totals, which keeps the rounding error low."""
        pairs = list(zip(self.accumulators, states))
        sums = add_terms([[a.neutral(self.builder)] if a.rounds else state for a, state in pairs])
        return [a.step(state, new) if a.rounds else new for (a, state), new in zip(pairs, sums)]
