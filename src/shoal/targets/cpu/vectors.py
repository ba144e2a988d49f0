"""Chooses the loop that runs across lanes, and how many lanes.

Either one of the stage's loops does, with any folds running serially in each lane, or the folds
do and the stage's loops are scalar. The choice goes by the strides that each gives the loads.
"""

import math
from collections import Counter
from typing import Any, NamedTuple

from shoal.graph import dtypes
from shoal.graph.ops import UserOperation
from shoal.ir.program import Lanes
from shoal.schedule.index import Ranges, narrow, variables
from shoal.schedule.stage import (
    Apply,
    Block,
    Choose,
    Fold,
    Load,
    Stage,
    Statement,
    Store,
    fold_ranges,
    walk,
)
from shoal.targets.cpu.interior import Interior, interior_of, stride_along
from shoal.targets.cpu.llvm.memory import MAX_SHUFFLED_STRIDE

# Costs are per eight elements, in vector instructions.
_SCALAR = 6
_SHUFFLED = 3
_SCATTERED = 10
_COMBINING_LANES = 200
# A smaller stage is compiled as if its loops were long, so that its shape can change for free.
_MIN_TUNED_ITERATIONS = 32768
_NOMINAL_EXTENT = 1024
_LONG_LOOP_IN_GROUPS = 4  # of lanes; what is left over at its end no longer matters
# Vectors in flight hide latency, until there are too few registers. By operations in the body.
_VECTORS_BY_SIZE = ((160, 4), (600, 2))
_MAX_REGISTERS_PER_VALUE = 8
_MAX_STATE_REGISTERS = 8
# A longer body hides the latency of its sums by itself, and needs the registers: n-body gains 10%.
_SHORT_FOLD_BODY = 24
# A scattered access is written out lane by lane, and 3,000 of those take LLVM six seconds.
_MAX_SCATTERED_ELEMENTS = 256
# Each lane's local arrays are on the stack, and musl gives a thread only 128 KB of that.
_MAX_STACK_BYTES = 32 << 10


class Vector(NamedTuple):
    variable: int
    lanes: Lanes
    block: Block  # the interior
    segments: Any


def vectorise(stage: Stage, vector_bytes: int) -> tuple[Block, Vector | None]:
    """The stage's body, perhaps with vector folds, and the plan for its own loops if it has one."""
    ranges = stage.ranges
    chooser = _Chooser(
        vector_bytes, math.prod(stage.loops) * stage.longest_fold >= _MIN_TUNED_ITERATIONS
    )
    best_cost, body = chooser.inside_folds(stage.body, ranges)
    best = None
    for variable in reversed(range(stage.independent_loops)):
        cost, vector = chooser.along(stage.body, variable, stage.loops[variable], ranges)
        if vector and stage.independent_loops < len(stage.loops):
            vector = vector if chooser.is_ideal(vector, ranges) else None
        if vector and (cost < best_cost or (best is None and body is stage.body)):
            best_cost, best = cost, vector
        if best and variable == len(stage.loops) - 1 and chooser.is_ideal(best, ranges):
            break
    return (stage.body, best) if best else (body, None)


class _Chooser(NamedTuple):
    vector_bytes: int
    is_tuned: bool

    def along(
        self, block: Block, variable: int, extent: int, ranges: Ranges, states: int = 0
    ) -> tuple[float, Vector | None]:
        if _numbers_blocks(block, variable, ranges):
            return math.inf, None
        interior = interior_of(block, variable, ranges)
        lanes = self.lanes(interior, extent, ranges, states)
        if lanes is None:
            return math.inf, None
        statements = list(self.weighted(interior.block, ranges))
        cost = sum(trips * _vector_cost(statement, variable) for statement, trips in statements)
        accesses = (s for s, _ in statements if isinstance(s, Load | Store))
        is_narrow = self.vector_bytes < 4 * lanes.per_vector
        scattered = sum(_moved_singly(access, variable, is_narrow) for access in accesses)
        items = lanes.items
        while items > 2 and items * scattered > _MAX_SCATTERED_ELEMENTS:
            items //= 2
        return cost, Vector(variable, Lanes(items, min(items, lanes.per_vector)), *interior)

    def is_ideal(self, vector: Vector, ranges: Ranges) -> bool:
        accesses = (s for s, _, _ in walk(vector.block, ranges) if isinstance(s, Load | Store))
        return all(_vector_cost(access, vector.variable) <= _SHUFFLED for access in accesses)

    def weighted(self, block: Block, ranges: Ranges) -> list[tuple[Statement, int]]:
        return [
            (statement, trips if self.is_tuned or trips == 1 else _NOMINAL_EXTENT)
            for statement, _, trips in walk(block, ranges)
        ]

    def inside_folds(self, block: Block, ranges: Ranges) -> tuple[float, Block]:
        """The block itself if no fold in it gains from vectors."""
        total, statements = 0.0, []
        for statement in block.statements:
            cost: float = _SCALAR * (statement.cost if isinstance(statement, Apply) else 1)
            if isinstance(statement, Fold):
                cost, statement = self.fold(statement, ranges)
            elif isinstance(statement, Choose):
                (cost, then), (other_cost, otherwise) = (
                    self.inside_folds(side, narrow(ranges, statement.conditions, holds))
                    for side, holds in ((statement.then, True), (statement.otherwise, False))
                )
                cost += other_cost
                if then is not statement.then or otherwise is not statement.otherwise:
                    statement = statement._replace(then=then, otherwise=otherwise)
            total += cost
            statements.append(statement)
        is_same = all(new is old for new, old in zip(statements, block.statements))
        return total, block if is_same else Block(tuple(statements), block.results)

    def fold(self, fold: Fold, ranges: Ranges) -> tuple[float, Fold]:
        ranges, last = fold_ranges(ranges, fold.axes), fold.axes[-1]
        trips = math.prod(axis.block for axis in fold.axes) if self.is_tuned else _NOMINAL_EXTENT
        serial_cost, body = self.inside_folds(fold.body, ranges)
        if fold.is_shareable:
            states = sum(map(len, fold.dtypes))
            cost, vector = self.along(fold.body, last.variable, last.block, ranges, states)
            # Free when it is long: lanes along a fold also make a float sum more accurate.
            is_short = self.is_tuned and last.block < _COMBINING_LANES
            cost = cost + _COMBINING_LANES / last.block if is_short else cost / 2
            if vector and (cost < serial_cost or body is fold.body):
                return trips * cost, fold._replace(vector=vector)
        return trips * serial_cost, fold if body is fold.body else fold._replace(body=body)

    def lanes(self, interior: Interior, extent: int, ranges: Ranges, states: int) -> Lanes | None:
        """`states` is how many values a fold carries from one iteration to the next."""
        sizes: Counter[int] = Counter()
        local_bytes = 0
        for statement, _, _ in walk(interior.block, ranges):
            if isinstance(statement, Apply) and isinstance(statement.op, UserOperation):
                local_bytes += statement.op.local_bytes
            if isinstance(statement, Load | Apply) and statement.dtype is not dtypes.BOOL:
                cost = statement.cost if isinstance(statement, Apply) else 1
                cost *= 4 if statement.dtype.kind == "c" else 1
                sizes[dtypes.component(statement.dtype).itemsize] += cost
        commonest = max(sorted(sizes), key=sizes.__getitem__, default=4)
        per_vector = self.vector_bytes // commonest
        items = per_vector * next((n for most, n in _VECTORS_BY_SIZE if sizes.total() <= most), 1)
        items = min(items, _MAX_REGISTERS_PER_VALUE * self.vector_bytes // max(sizes, default=8))
        registers = _MAX_STATE_REGISTERS // (2 if sizes.total() > _SHORT_FOLD_BODY else 1)
        while items > per_vector and items // per_vector * states > registers:
            items //= 2
        while items * local_bytes > _MAX_STACK_BYTES:
            items //= 2
        if self.is_tuned:
            lengths = [s.stop - s.start for s in interior.segments or () if s.is_vector]
            extent = min(extent, max(lengths, default=0 if interior.segments else extent))
            # A fold finishes in scalar code, and a loop by repeating part of a vector.
            while per_vector < items and extent < _LONG_LOOP_IN_GROUPS * items:
                if (extent if states else -extent) % items <= extent // 8:
                    break
                items //= 2
            while items > extent:
                items //= 2
        return Lanes(items, min(items, per_vector)) if items > 1 else None


def _numbers_blocks(block: Block, variable: int, ranges: Ranges) -> bool:
    """Whether a fold's bounds depend on the variable. Lanes must all run the same loops."""
    folds = (statement for statement, _, _ in walk(block, ranges) if isinstance(statement, Fold))
    return any(variable in variables(axis.which) for fold in folds for axis in fold.axes)


def _moved_singly(access: Load | Store, variable: int, is_narrow: bool) -> int:
    """How many of a lane's elements LLVM moves one by one, as in long records of narrow ones."""
    if is_narrow and _fields(access) > MAX_SHUFFLED_STRIDE:
        return 1 if isinstance(access, Load) else len(access.values)  # each field is a load
    return _vector_cost(access, variable) >= _SCATTERED


def _fields(access: Load | Store) -> int:
    return access.record[1] if isinstance(access, Load) else len(access.values)


def _vector_cost(statement: Statement, variable: int) -> float:
    if isinstance(statement, Apply):
        return statement.cost
    if not isinstance(statement, Load | Store):
        return 0
    stride = stride_along(statement.at[0], variable)
    if stride in (-1, 0, 1):
        return 1
    is_near = isinstance(statement, Load) and stride and 0 < stride <= MAX_SHUFFLED_STRIDE
    return _SHUFFLED if _fields(statement) > 1 or is_near else _SCATTERED
