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


def sliding_axis(halos: Sequence[Sequence[Reach]], depth: int) -> int | None:
    """Never the last axis: the lanes run along that one."""
    return next((axis for axis in range(depth - 1) if any(h[axis].width for h in halos)), None)


def ring_rows(history: int, rows_per_step: int) -> int:
    return 1 << (history + rows_per_step - 1).bit_length()


def choose_tiling(
    extents: Shape, members: Sequence[Member], machine: Machine, threads: int, inner: int
) -> Tiling:
    """`inner` is how many elements the untiled axes hold."""
    depth = len(extents)
    widths = [max(member.halo[axis].width for member in members) for axis in range(depth)]
    sliding = sliding_axis([member.halo for member in members], depth)
    # Stages with equal needs are costed once.
    kinds: dict[tuple[Shape, int], list[float]] = {}
    for member in members:
        sums = kinds.setdefault((tuple(r.width for r in member.halo), member.history), [0, 0])
        sums[0] += member.work
        sums[1] += member.scratch_bytes

    def rows_for(tile: Sequence[int]) -> int:
        if sliding is None:
            return 1
        history = max(member.history for member in members)
        wanted = -(-_ELEMENTS_PER_STEP // (math.prod(tile[sliding + 1 :]) * inner))
        return ring_rows(history, min(wanted, tile[sliding] + widths[sliding])) - history

    def sides(tile: Sequence[int], halo: Shape) -> list[int]:
        return [n if n >= whole else n + extra for n, whole, extra in zip(tile, extents, halo)]

    def footprint(tile: Sequence[int]) -> int:
        rows, total = rows_for(tile), 0.0
        for (halo, history), (_, nbytes) in kinds.items():
            box = [n + extra for n, extra in zip(tile, halo)]
            if sliding is not None:
                box[sliding] = ring_rows(history, rows)
            total += nbytes * math.prod(box)
        return int(total)

    tile = list(extents)
    if sliding is None:
        # Without rings, a small tile costs nothing unless it has a halo.
        least = [max(1, _HALOS_PER_STRIP * width) for width in widths]
        _shrink(tile, least, inner, lambda: footprint(tile) > machine.inner_cache_bytes)
        if len(members) > 1:
            _shrink(tile, least, inner, lambda: math.prod(tile) * inner > 4 * _ELEMENTS_PER_STEP)
    else:
        tile[:sliding] = [1] * sliding
    least = [n if axis == sliding else max(_MIN_SIDE, widths[axis]) for axis, n in enumerate(tile)]
    for floor in ([max(n, 4 * w) for n, w in zip(least, widths)], least):
        _shrink(tile, floor, inner, lambda: footprint(tile) > machine.cache_bytes)
    work = sum(member.work for member in members)
    _share_out(
        tile, extents, widths, inner, min(threads, work * math.prod(extents) / WORK_PER_TASK)
    )

    rows = rows_for(tile)
    done = sum(amount * math.prod(sides(tile, halo)) for (halo, _), (amount, _) in kinds.items())
    steps = 1 if sliding is None else -(-(tile[sliding] + widths[sliding]) // rows)
    overhead = (done + (len(members) - 1) * steps * _CALL_COST) / math.prod(tile) - work
    return Tiling(tuple(tile), sliding, rows, footprint(tile), overhead)


def _halve(tile: list[int], axis: int, inner: int) -> None:
    granule = _ROW_GRANULE if axis == len(tile) - 1 and inner < _ROW_GRANULE else 1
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
            _halve(tile, axis, inner)


def _share_out(
    tile: list[int], extents: Shape, widths: Sequence[int], inner: int, threads: float
) -> None:
    """Gives each thread a tile, and several where that costs little, to even out their loads."""

    def count() -> int:
        return math.prod(-(-whole // n) for whole, n in zip(extents, tile))

    if threads < 2:
        return
    cheap = [max(1, _HALOS_PER_STRIP * width) for width in widths]
    _shrink(tile, cheap, inner, lambda: count() < threads * _TASKS_PER_THREAD)
    _shrink(tile, [max(1, 2 * width) for width in widths], inner, lambda: count() < threads)
