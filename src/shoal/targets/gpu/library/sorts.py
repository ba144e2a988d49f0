"""Stable merge sorts along the last axis.

A block sorts a piece of a long row, or many short rows, in shared memory. Then each launch merges
pairs of sorted runs, until a run is the whole row.
"""

import math
from collections.abc import Callable, Sequence

from shoal.graph.dtypes import BOOL, INT32, UINT8
from shoal.ir.builder import Builder, Values
from shoal.ir.operations.floats import isnan
from shoal.ir.value import Value, select
from shoal.schedule.plan import Operand
from shoal.targets.gpu.library.launcher import Launcher, Stack, ceiling, digits_upward

_HELD = 2  # elements for each thread of a block: at most 8 KB in all
_MERGED = 8  # elements that a thread merges, after one search for where they start


def sort(launcher: Launcher, x: Operand, out: Operand) -> None:
    _merge_sort(launcher, _as_keys(x), [_as_keys(out)])


def argsort(launcher: Launcher, x: Operand, out: Operand, stable: bool) -> None:
    """It is stable whether or not it has to be."""
    x = _as_keys(x)
    _merge_sort(launcher, x, [launcher.scratch(x.shape, x.dtype), out])


def _as_keys(x: Operand) -> Operand:
    return x._replace(dtype=UINT8) if x.dtype is BOOL else x


def _merge_sort(launcher: Launcher, x: Operand, outs: Sequence[Operand]) -> None:
    """`outs` are the sorted keys and, if they are wanted, their first positions."""
    rows, length, threads = math.prod(x.shape[:-1]), x.shape[-1], launcher.threads
    span = min(threads * _HELD, 1 << (length - 1).bit_length())
    merges = (ceiling(length, span) - 1).bit_length()
    spares: list[Operand] = []
    for out in outs if merges else ():
        spares.append(launcher.scratch(out.shape, out.dtype, *outs, *spares))
    runs, merged = (spares, outs) if merges % 2 else (outs, spares)
    blocks = ceiling(rows * ceiling(length, span) * span, threads * _HELD)
    levels = span.bit_length() - 1
    launcher.launch(_sort_runs, blocks, [x, *runs], threads, team=threads, rows=rows, levels=levels)
    for width in (span << n for n in range(merges)):
        chunk = min(_MERGED, 2 * width)
        count = rows * ceiling(length, chunk)
        launcher.launch(_merge_runs, count, [*runs, *merged], width=width, chunk=chunk)
        runs, merged = merged, runs


def _sort_runs(
    b: Builder, block: Value, threads: int, x: Stack, *outs: Stack, rows: Value, levels: Value
) -> None:
    """Sorts runs of `2**levels`. A key stays with its thread, which tracks its rank in its run."""
    (length,), span = x.shape, 1 << levels
    shared = b.shared(x.pointer.dtype, threads * _HELD * x.fields)
    slots = [b.thread().to(block.dtype) + n * threads for n in range(_HELD)]
    padded = ceiling(length, span) * span
    places = [digits_upward(block * (threads * _HELD) + slot, padded) for slot in slots]
    # A slot past the end holds a copy of the last key. It stays there, and no search reaches it.
    keys = [x.item(row.min(rows - 1)).read(column.min(length - 1)) for column, row in places]

    def merged_rank(width: Value, slot: Value, column: Value, key: Values, rank: Value) -> Value:
        other = (slot & -width) ^ width
        size = (length - (column - slot + other)).min(width)

        def goes_first(n: Value) -> Value:
            rival = b.load(shared, (other + n) * x.fields, x.fields)
            return _before(rival, key) | ((other < slot) & ~_before(key, rival))

        passed = _search(size.like(0), size, goes_first)
        return select(column < length, rank + passed, slot & (2 * width - 1))

    def merge(level: Value, *ranks: Value) -> list[Value]:
        width = 1 << level
        for slot, key, rank in zip(slots, keys, ranks):
            b.store(shared, ((slot & -width) + rank) * x.fields, *key)
        b.barrier()
        held = zip(slots, (column for column, _ in places), keys, ranks)
        merged = [merged_rank(width, *element) for element in held]
        b.barrier()
        return merged

    def write(column: Value, row: Value, key: Values, rank: Value) -> None:
        def write_each() -> None:
            for out, element in zip(outs, (key, [column.to(outs[-1].pointer.dtype)])):
                out.item(row).write(element, (column & -span) + rank)

        b.branch((row < rows) & (column < length), write_each)

    ranks = b.loop(0, levels, 1, [block.like(0)] * _HELD, merge)
    for (column, row), key, rank in zip(places, keys, ranks):
        write(column, row, key, rank)


def _merge_runs(b: Builder, number: Value, *stacks: Stack, width: Value, chunk: Value) -> None:
    """Writes `chunk` elements of the merger of two runs. The stacks are the runs', then its."""
    (length,), half = stacks[0].shape, len(stacks) // 2
    piece, row = digits_upward(number, ceiling(length, chunk))
    runs, merged = ([stack.item(row) for stack in side] for side in (stacks[:half], stacks[half:]))
    first, keys = piece * chunk, runs[0]
    start = first & -(2 * width)
    middle = (start + width).min(length)
    end = (middle + width).min(length)

    def take(position: Value, left: Value) -> Values:
        right = middle + (position - left)
        is_less = _before(keys.read(right.min(end - 1)), keys.read(left.min(end - 1)))
        is_right = (left >= middle) | ((right < end) & is_less)
        for source, out in zip(runs, merged):
            out.write(source.read(select(is_right, right, left)), position)
        return (select(is_right, left, left + 1),)

    def is_taken(left: Value) -> Value:
        return ~_before(keys.read(middle + (first - left) - 1), keys.read(left))

    left = _search(start.max(first - (end - middle)), first.min(middle), is_taken)
    b.loop(first, (first + chunk).min(end), 1, [left], take)


def _search(low: Value, high: Value, holds: Callable[[Value], Value]) -> Value:
    """The first position from `low` at which `holds` fails, or `high`."""

    def halve(low: Value, high: Value) -> Values:
        middle = (low + high) >> 1
        is_above = holds(middle)
        return select(is_above, middle + 1, low), select(is_above, high, middle)

    return low.builder.repeat([low, high], lambda low, high: low < high, halve)[0]


def _before(x: Values, y: Values) -> Value:
    """NumPy's order. NaNs come last; complex ones by which parts are NaN, then by the rest."""
    if x[0].dtype.kind != "f":
        return x[0] < y[0]
    if len(x) == 1:
        return (x[0] < y[0]) | (isnan(y[0]) & ~isnan(x[0]))
    x_nans, y_nans = (isnan(real).to(INT32) * 2 + isnan(imag).to(INT32) for real, imag in (x, y))
    is_less = (x[0] < y[0]) | (~(y[0] < x[0]) & (x[1] < y[1]))
    return (x_nans < y_nans) | (x_nans.eq(y_nans) & is_less)
