"""What one GPU thread does of a stage: a cell of several elements, or its share of a fold.

A cell is as wide as a vector load. It is several rows tall where rows share their loads, as in a
stencil, or where an operand is transposed, and then the cell turns in registers.

The figures are reasoned from an H100's specification, not measured.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shoal.graph.node import Shape
from shoal.schedule.index import Index, atoms, variables
from shoal.schedule.inner_box import inner_box
from shoal.schedule.plan import Place
from shoal.schedule.stage import Apply, Block, Fold, Load, Running, Stage, Store, nested, work
from shoal.schedule.unrolling import SHORT_AXIS

VECTOR_BYTES = 16  # a GPU's buffer without strides is aligned and padded to this too
WARP = 32
BUSY_THREADS = 1 << 17  # half of what an H100 runs at once
MIN_TUNED_WORK = 1 << 18  # in float32 operations: less takes no longer than a launch
MAX_CELL_CODE = 2400  # operations, once a cell is written out
MAX_NEIGHBOUR = 64  # steps along a loop, between two loads that are worth sharing
_MAX_CELL = 32  # elements; more would spill registers
_MATH_COST = 20  # that of the cheapest operation that is a polynomial
_CELL_ROWS = 4
_WIDE_STENCIL = 8  # neighbours along a row, from which a cell is two vectors wide
_TERMS_PER_THREAD = 16
_MIN_TERMS_PER_THREAD = 4
_MAX_TERMS_PER_THREAD = 1024  # bounds the rounding error of a sum


class Cell(NamedTuple):
    shape: Shape
    team: int = 1
    row_axis: int | None = None  # along which neighbouring cells share loads or cache lines
    is_transposing: bool = False


def is_tuned(stage: Stage) -> bool:
    return work(stage) * math.prod(stage.loops) >= MIN_TUNED_WORK


def code_size(block: Block) -> int:
    return sum(1 + getattr(statement, "cost", 0) // 2 for statement in nested(block))


def has_math_function(block: Block) -> bool:
    applied = (each for each in nested(block) if isinstance(each, Apply))
    return any(each.cost >= _MATH_COST and each.dtype.kind in "fc" for each in applied)


def folded_terms(stage: Stage) -> float:
    """In all of an element's folds; infinite if it has loops of another kind, or nested ones."""
    folds = [each for each in nested(stage.body) if isinstance(each, Fold)]
    has_nested = any(isinstance(each, Fold) for fold in folds for each in nested(fold.body))
    if has_nested or stage.independent_loops < len(stage.loops):
        return math.inf
    return sum(math.prod(axis.block for axis in fold.axes) for fold in folds)


def is_plain(stage: Stage) -> bool:
    """Whether its elements are independent, and have no loops of their own."""
    has_loops = any(isinstance(statement, Fold) for statement in nested(stage.body))
    return not has_loops and stage.independent_loops == len(stage.loops)


def choose_cell(
    stage: Stage, places: Sequence[Place], threads: int, is_alone: bool, repeats_math: bool
) -> Cell:
    """For a bound stage. Unless it `repeats_math`, no math function is written out twice."""
    loops, ones = stage.loops, (1,) * len(stage.loops)
    if not is_plain(stage):
        return Cell(ones, _team(stage, threads))
    if not loops or not is_tuned(stage) or (not repeats_math and has_math_function(stage.body)):
        return Cell(ones)
    along, shape = len(loops) - 1, list(ones)
    if along and loops[along] <= SHORT_AXIS:
        shape[along], along = loops[along], along - 1
    body = inner_box(stage)[1]
    accesses = [s for s in nested(body) if isinstance(s, Load | Store)]
    streams = [s for s in accesses if along in variables(s.at[0])] or accesses
    width = VECTOR_BYTES // max(places[s.array].dtype.itemsize for s in streams)
    if is_alone and not all(_is_aligned(s.at[0], along, width) for s in stage.stores):
        width = 1  # adjacent threads then store adjacent elements
    reaches = _reaches(body, len(loops))
    turned = next(_transposed_axes(body, along), None)
    row_axis = (
        next((a for a in range(along)[::-1] if reaches[a]), None) if turned is None else turned
    )
    is_wide = is_alone and width > 1 and row_axis is None and reaches[along] >= _WIDE_STENCIL
    shape[along] = width * (2 if is_wide else 1)
    if row_axis is not None or (along and width == 1):
        rows = along - 1 if row_axis is None else row_axis
        shape[rows] = _CELL_ROWS if loops[rows] >= _CELL_ROWS * SHORT_AXIS else 1
    return Cell(fitted(shape, along + 1, code_size(body)), 1, row_axis, turned is not None)


def fitted(cell: Sequence[int], free: int, size: int) -> Shape:
    """The cell, halved along its first `free` axes until code of this size can be written out."""
    shape = list(cell)
    while math.prod(shape) > min(_MAX_CELL, MAX_CELL_CODE // size) and max(shape[:free]) > 1:
        # Rows go first, unless the cell is much wider than tall.
        weights = [n if axis == free - 1 else (n - 1) * _CELL_ROWS for axis, n in enumerate(shape)]
        shape[weights.index(max(weights[:free]))] //= 2
    return tuple(shape)


def neighbour(index: Index, offset: int) -> tuple[list[int], int] | None:
    """How many steps along each term lead from `offset` to the index, and what is then left over.

    None if the two are far apart.
    """
    rest, steps = index.offset - offset, [0] * len(index.terms)
    for n in sorted(range(len(steps)), key=lambda n: -abs(index.terms[n][1])):
        factor = index.terms[n][1]
        steps[n] = (2 * rest + factor) // (2 * factor)
        rest -= steps[n] * factor
    return (steps, rest) if max(map(abs, [*steps, rest])) <= MAX_NEIGHBOUR else None


def _reaches(body: Block, loops: int) -> list[int]:
    """Along each loop, how far apart the loads of one array lie."""
    firsts: dict[object, int] = {}
    reaches = [0] * loops
    for load in (statement for statement in nested(body) if isinstance(statement, Load)):
        (at,) = load.at
        near = neighbour(at, firsts.setdefault((load.array, at.terms), at.offset))
        for (term, _), steps in zip(at.terms, near[0] if near else ()):
            if isinstance(term, int):
                reaches[term] = max(reaches[term], abs(steps))
    return reaches


def _transposed_axes(body: Block, along: int) -> Iterator[int]:
    for access in nested(body):
        if isinstance(access, Load | Store) and abs(access.at[0].coefficient(along)) > WARP:
            yield from (axis for axis in range(along) if abs(access.at[0].coefficient(axis)) == 1)


def _is_aligned(address: Index, along: int, width: int) -> bool:
    factors = [f for term, f in address.terms if not isinstance(term, int) or term < along]
    is_dense = abs(address.coefficient(along)) <= SHORT_AXIS
    is_first_field = address.offset % width < max(1, address.coefficient(along))
    return is_dense and is_first_field and all(factor % width == 0 for factor in factors)


def _team(stage: Stage, threads: int) -> int:
    """Enough threads to coalesce their loads, to fill the device, and to keep each sum short."""
    rows, statements = stage.independent_loops, stage.body.statements
    if any(store.scatter for store in stage.stores):
        return 1
    if scans := [s for s in statements if isinstance(s, Running)]:
        if any(scan.dtype.kind == "c" and scan.op == "prod" for scan in scans):
            return 1  # 1 * inf has a NaN part, so such a product has no neutral element
        length, is_contiguous = stage.loops[-1], _streams_along(stage.body, {rows}, rows)
        if not is_contiguous and math.prod(stage.loops[:-1]) >= WARP:
            return 1
    elif folds := [s for s in statements if isinstance(s, Fold) and s.is_shareable]:
        length = max(math.prod(axis.block for axis in fold.axes) for fold in folds)
        is_contiguous = any(
            _streams_along(fold.body, {axis.variable for axis in fold.axes}, rows) for fold in folds
        )
    else:
        return 1
    wanted = max(
        length // _TERMS_PER_THREAD if is_contiguous else 1,
        min(BUSY_THREADS // math.prod(stage.loops[:rows]), length // _MIN_TERMS_PER_THREAD)
        if is_contiguous or math.prod(stage.loops[:rows]) < BUSY_THREADS // 8
        else 1,
        2 * length // _MAX_TERMS_PER_THREAD,
    )
    if not is_tuned(stage):  # two variants of the code are enough
        return threads if wanted >= WARP else 1
    return min(threads, 1 << max(wanted, 1).bit_length() - 1)


def _streams_along(body: Block, inner: set[int], rows: int) -> bool:
    """Whether some load runs through memory along an inner loop, and far apart for each row."""
    for load in (statement for statement in nested(body) if isinstance(statement, Load | Store)):
        (at,) = load.at
        is_dense = any(0 < abs(at.coefficient(variable)) <= SHORT_AXIS for variable in inner)
        is_dense |= any(
            variables(a.inner) & inner and abs(at.coefficient(a)) == 1 for a in atoms(at)
        )
        strides = [
            abs(f) for t, f in at.terms if any(v < rows for v in variables(Index(((t, 1),))))
        ]
        if is_dense and strides and min(strides) > SHORT_AXIS:
            return True
    return False
