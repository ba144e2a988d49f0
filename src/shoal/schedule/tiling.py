"""Tile sizes for a sweep, and what they cost in repeated work.

A sweep cuts its leading axes into tiles. Each stage computes the tile plus its own halo. Along the
first axis that has a halo the tile is walked a few rows at a time, and each intermediate is a ring
of the rows that are still needed.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shoal.graph.node import Shape
from shoal.schedule.footprint import Reach

MAX_SCRATCH_BYTES = 2 << 20
_ROW_GRANULE = 64  # elements; keeps every tile's rows aligned for vectors
_MIN_ROW = 256  # shorter runs starve the hardware prefetcher
_MIN_SIDE = 8
_ELEMENTS_PER_STEP = 4096  # enough to hide the call into a stage
_CALL_COST = 1500  # in float32 operations: 60 cycles
_ROW_COST_IN_CALLS = 0.5  # of starting and ending a stage's loop along a row
_SHORT_CHAIN = 4  # passes; at 13,000 columns, whole rows make a blur or Harris 20% faster
_TASKS_PER_THREAD = 4
_HALOS_PER_STRIP = 32  # a strip this tall repeats 3% of its work
# Waking a thread costs a few microseconds, which is about this many float32 operations.
WORK_PER_TASK = 250_000


@dataclass(frozen=True)
class Machine:
    """The figures that a target gives the scheduler."""

    cores: int  # decides what is fused, so it is the machine's and not the thread count
    threads: int
    inner_cache_bytes: int
    cache_bytes: int  # private to one core
    byte_cost: float  # of moving one byte to or from memory, in float32 operations


class Member(NamedTuple):
    """What tiling needs to know of a stage. Amounts are per element of the tiled axes."""

    halo: tuple[Reach, ...]
    work: float
    scratch_bytes: int
    history: int  # rows behind its newest that its readers need, along the sliding axis


class Tiling(NamedTuple):
    tile: Shape
    sliding_axis: int | None
    rows_per_step: int
    scratch_bytes: int
    overhead: float  # per element: repeated work and calls


def sliding_axis(halos: Sequence[Sequence[Reach]], extents: Shape) -> int | None:
    """Never the last axis, which the lanes run along, nor one of a batch of small grids."""
    for axis in range(len(extents) - 1):
        if any(halo[axis].width for halo in halos):
            return None if axis and math.prod(extents[axis:]) <= _ELEMENTS_PER_STEP else axis
    return None


def ring_rows(history: int, rows_per_step: int) -> int:
    return 1 << (history + rows_per_step - 1).bit_length()


def choose_tiling(
    extents: Shape, members: Sequence[Member], machine: Machine, threads: int, inner: int
) -> Tiling:
    """`inner` is how many elements the untiled loops and the folds run through."""
    tiler = _Tiler(extents, members, machine, threads, inner)
    if tiler.sliding is None:
        return tiler.tiling(1)
    # More rows in a step mean fewer calls, but larger rings and so narrower tiles.
    history = max(member.history for member in members)
    most_rows = extents[tiler.sliding] + tiler.widths[tiler.sliding]
    best = tiler.tiling(ring_rows(history, 1) - history)
    while best.rows_per_step < most_rows:
        if (
            best.rows_per_step * math.prod(best.tile[tiler.sliding + 1 :]) * inner
            >= _ELEMENTS_PER_STEP
        ):
            break
        taller = tiler.tiling(ring_rows(history, best.rows_per_step + 1) - history)
        if taller.overhead > best.overhead or taller.scratch_bytes > tiler.budget:
            break
        best = taller
    return best


class _Tiler:
    def __init__(
        self, extents: Shape, members: Sequence[Member], machine: Machine, threads: int, inner: int
    ) -> None:
        self.extents, self.machine, self.inner, self.passes = extents, machine, inner, len(members)
        self.sliding = sliding_axis([member.halo for member in members], extents)
        # Stages with equal needs are costed once: their total work, and bytes of scratch.
        self.kinds: dict[tuple[Shape, int], list[float]] = {}
        for halo, work, nbytes, history in members:
            sums = self.kinds.setdefault((tuple([r.width for r in halo]), history), [0, 0])
            sums[0] += work
            sums[1] += nbytes
        self.widths = [max(widths) for widths in zip(*(halo for halo, _ in self.kinds))]
        self.work = sum(work for work, _ in self.kinds.values())
        # Scratch that spills to the shared cache costs less than cutting a short chain's rows, or
        # than the halos of small tiles in three dimensions.
        may_spill = self.passes <= _SHORT_CHAIN or sum(map(bool, self.widths)) > 2
        self.budget = min(machine.cache_bytes * (3 if may_spill else 1), MAX_SCRATCH_BYTES // 2)
        self.threads = min(threads, self.work * math.prod(extents) / WORK_PER_TASK)

    def tiling(self, rows: int) -> Tiling:
        tile, inner, widths, machine = list(self.extents), self.inner, self.widths, self.machine

        def fit(least: Sequence[int], nbytes: int) -> None:
            _shrink(tile, least, inner, lambda: self.footprint(tile, rows) > nbytes)

        if self.sliding is not None:
            tile[: self.sliding] = [1] * self.sliding
        elif self.passes > 1:  # without rings, a small tile costs nothing unless it has a halo
            least = [max(1, _HALOS_PER_STRIP * width) for width in widths]
            fit(least, machine.inner_cache_bytes)
            _shrink(tile, least, inner, lambda: math.prod(tile) * inner > 4 * _ELEMENTS_PER_STEP)
        for halos in (4, 1) if self.passes > 1 else ():
            least = [max(_MIN_SIDE, halos * width) for width in widths]
            if self.sliding is not None:
                least[self.sliding] = tile[self.sliding]
            fit(least, self.budget)
        _share_out(tile, self.extents, widths, inner, self.threads)
        nbytes, overhead = self.footprint(tile, rows), self.overhead(tile, rows)
        return Tiling(tuple(tile), self.sliding, rows, nbytes, overhead)

    def footprint(self, tile: Sequence[int], rows: int) -> int:
        total = 0.0
        for (halo, history), (_, nbytes) in self.kinds.items():
            box = [n + extra for n, extra in zip(tile, halo)]
            if self.sliding is not None:
                box[self.sliding] = ring_rows(history, rows)
            total += nbytes * math.prod(box)
        return int(total)

    def overhead(self, tile: Sequence[int], rows: int) -> float:
        total, sliding = 0.0, self.sliding
        for (halo, _), (work, _) in self.kinds.items():
            sides = zip(tile, self.extents, halo)
            total += work * math.prod([n if n >= whole else n + extra for n, whole, extra in sides])
        steps = 1 if sliding is None else -(-(tile[sliding] + self.widths[sliding]) // rows)
        total += (self.passes - 1) * steps * _CALL_COST
        if tile[-1] < self.extents[-1]:
            total += self.passes * math.prod(tile[:-1]) * _ROW_COST_IN_CALLS * _CALL_COST
        return total / math.prod(tile) - self.work


def _halve(tile: list[int], axis: int) -> None:
    granule = _ROW_GRANULE if axis == len(tile) - 1 and tile[axis] >= 2 * _ROW_GRANULE else 1
    tile[axis] = -(-tile[axis] // (2 * granule)) * granule


def _can_halve(tile: Sequence[int], axis: int, least: int, inner: int) -> bool:
    if axis == len(tile) - 1 and inner < _ROW_GRANULE:
        least = max(least, _MIN_ROW)
    return tile[axis] >= 2 * least


def _shrink(
    tile: list[int], least: Sequence[int], inner: int, is_too_big: Callable[[], bool]
) -> None:
    """Outer axes first, so that rows stay long."""
    for axis in range(len(tile)):
        while _can_halve(tile, axis, least[axis], inner) and is_too_big():
            _halve(tile, axis)


def _share_out(
    tile: list[int], extents: Shape, widths: Sequence[int], inner: int, threads: float
) -> None:
    """Gives each thread a tile, and several where that costs little, to even out their loads."""

    def count() -> int:
        return math.prod(-(-whole // n) for whole, n in zip(extents, tile))

    if threads < 2:
        return
    cheap = [max(1, _HALOS_PER_STRIP * width) for width in widths]
    # The lanes may run along the last axis, however much work each of its elements is.
    cheap[-1] = max(cheap[-1], min(_ROW_GRANULE // 2, int(extents[-1] / threads / 2)))
    _shrink(tile, cheap, inner, lambda: count() < threads * _TASKS_PER_THREAD)
    _shrink(tile, [max(1, 2 * width) for width in widths], inner, lambda: count() < threads)
