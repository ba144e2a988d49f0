"""Makes a group into a sweep: chooses its tiles, and lays out its scratch."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shoal.graph.node import Node, Shape
from shoal.schedule.binding import Layout, Side, bind, copy_of_results, memory_layout
from shoal.schedule.collapsing import collapse
from shoal.schedule.footprint import Reach, loop_axes
from shoal.schedule.grouping import MAX_DEPTH, Group, Seat, tiled_extents
from shoal.schedule.plan import Pass, Place, Sweep
from shoal.schedule.stage import Stage, work
from shoal.schedule.tiling import (
    MAX_SCRATCH_BYTES,
    WORK_PER_TASK,
    Machine,
    Member,
    Tiling,
    choose_tiling,
    ring_rows,
    sliding_axis,
)
from shoal.schedule.transposing import with_staged_transposes

_CACHE_LINE = 64
# Padding adds up to three lines to a row. On shorter rows it would outgrow the half of the scratch
# that grouping leaves spare.
_MIN_PADDED_LINES = 4


class CacheTiler(NamedTuple):
    """Tiles for cores with caches."""

    machine: Machine
    rows_per_block: int = 16  # hardware prefetchers track about this many streams
    terms_per_block: int | None = None
    row_sharing: int = 1

    def affords(
        self, seats: Sequence[Seat], depth: int, nodes: Sequence[Node], saved_bytes: int
    ) -> bool:
        machine = self.machine
        extents, tiling = _tile_seats(seats, depth, nodes, machine, machine.cores)
        tiles = math.prod(-(-whole // n) for whole, n in zip(extents, tiling.tile))
        total_work = sum(seat.unit.work * math.prod(seat.unit.loops) for seat in seats)
        is_starved = tiles < min(machine.cores, total_work / WORK_PER_TASK / 16)
        if tiling.scratch_bytes > MAX_SCRATCH_BYTES // 2 or is_starved:
            return False
        affordable = max(saved_bytes * machine.byte_cost, WORK_PER_TASK / 2)
        return tiling.overhead * math.prod(extents) <= affordable

    def together(self, group: Group, nodes: Sequence[Node], buffers: Mapping[int, int]) -> Sweep:
        return _shared_sweep(group, nodes, buffers, self.machine)

    def alone(self, stage: Stage, layouts: Mapping[int, Layout]) -> Sweep:
        return _single_sweep(stage, layouts, self.machine)


def _shared_sweep(
    group: Group, nodes: Sequence[Node], buffers: Mapping[int, int], machine: Machine
) -> Sweep:
    seats = group.seats[::-1]
    in_memory = {
        array: memory_layout(nodes[array], buffers[array])
        for seat in seats
        for array in (*seat.unit.reads, *seat.kept)
        if array in buffers
    }
    stages = [seat.unit.stage for seat in seats if seat.unit.stage]
    for seat in seats:
        for array in set(seat.passed) & set(seat.kept):
            in_memory[array] = memory_layout(
                nodes[array], buffers[array], array not in seat.in_scratch
            )
    extents, tiling = _tile_seats(seats, group.depth, nodes, machine, machine.threads)
    if tiling.scratch_bytes > MAX_SCRATCH_BYTES // 2:  # narrower tiles may have taller rings
        extents, tiling = _tile_seats(seats, group.depth, nodes, machine, machine.cores)
    depth = len(extents)
    wraps = [any(seat.halo[axis].wraps for seat in seats) for axis in range(depth)]
    periodic = tuple(
        wraps[axis] and (axis == tiling.sliding_axis or tiling.tile[axis] < extents[axis])
        for axis in range(depth)
    )
    layouts, passes, used = dict(in_memory), [], 0
    for seat, stage in zip(seats, stages):
        # An axis that wraps and is not cut is simply computed whole.
        halo = [Reach() if wraps[a] and not periodic[a] else seat.halo[a] for a in range(depth)]
        for array in seat.in_scratch:
            axes = loop_axes(stage)[array]
            sides, size = _scratch_sides(nodes[array], axes, seat, halo, tiling, periodic)
            layouts[array] = Layout(Place(nodes[array].dtype, None, used), sides)
            used += size
        passes.append(_pass(stage, layouts, layouts, halo))
        if copied := [array for array in seat.kept if array in seat.in_scratch]:
            passes.append(
                _pass(copy_of_results(stage, copied, nodes), layouts, in_memory, [Reach()] * depth)
            )
    assert used <= MAX_SCRATCH_BYTES
    total = sum(seat.unit.work * math.prod(seat.unit.loops) for seat in seats)
    return Sweep(tuple(passes), extents, *tiling[:3], periodic, used, total)


def _single_sweep(stage: Stage, layouts: Mapping[int, Layout], machine: Machine) -> Sweep:
    bound = _pass(stage, layouts, layouts, ())
    loops, depth = bound.stage.loops, min(MAX_DEPTH, bound.stage.independent_loops)
    extents, inner = loops[:depth] or (1,), math.prod(loops[depth:])
    halo, each = (Reach(),) * len(extents), work(bound.stage)
    member = Member(halo, each * inner, 0, 0)
    inner *= bound.stage.longest_fold
    tile = choose_tiling(extents, [member], machine, machine.threads, inner).tile
    only = bound._replace(extents=extents, halo=halo, scales=(1,) * depth)
    periodic = (False,) * len(extents)
    sweep = Sweep((only,), extents, tile, None, 1, periodic, 0, each * math.prod(loops))
    return with_staged_transposes(sweep) if depth == len(loops) else sweep


def _scratch_sides(
    node: Node,
    axes: list[int],
    seat: Seat,
    halo: Sequence[Reach],
    tiling: Tiling,
    periodic: Sequence[bool],
) -> tuple[list[Side], int]:
    """Unrolled axes go outermost, so that each of their planes is contiguous."""
    sides, stride = [Side(0)] * len(node.shape), 1
    line = max(1, _CACHE_LINE // node.dtype.itemsize)
    for axis in [*axes[::-1], *(axis for axis in range(len(sides)) if axis not in axes)]:
        tiled = axes.index(axis) if axis in axes[: len(halo)] else None
        if tiled is None:
            sides[axis], length = Side(stride), node.shape[axis]
        elif tiled == tiling.sliding_axis:
            length = ring_rows(seat.history[tiled], tiling.rows_per_step)
            sides[axis] = Side(stride, tiled, 0, length, periodic[tiled])
        else:
            is_long = tiling.tile[tiled] >= _MIN_PADDED_LINES * line
            first = halo[tiled].low // line * line if stride == 1 and is_long else halo[tiled].low
            length = tiling.tile[tiled] + halo[tiled].high - first
            sides[axis] = Side(stride, tiled, first, 0, periodic[tiled])
        stride *= length
        if tiled == len(halo) - 1 and tiled and stride >= _MIN_PADDED_LINES * line:
            stride = (-(-stride // line) | 1) * line  # an odd number spreads rows over cache sets
    return sides, -(-stride // line) * _CACHE_LINE


def _tile_seats(
    seats: Sequence[Seat], depth: int, nodes: Sequence[Node], machine: Machine, threads: int
) -> tuple[Shape, Tiling]:
    """The extents of the tiled axes, and their tiling."""
    extents = tiled_extents(seats, depth)
    depth = len(extents)
    sliding = sliding_axis([seat.halo for seat in seats], extents)
    members = [
        Member(
            seat.halo[:depth],
            seat.unit.work * math.prod(seat.unit.loops[depth:]),
            sum(nodes[a].nbytes for a in seat.in_scratch) // math.prod(seat.unit.loops[:depth]),
            0 if sliding is None else seat.history[sliding],
        )
        for seat in seats
    ]
    inner = max(math.prod(seat.unit.loops[depth:]) * seat.unit.longest_fold for seat in seats)
    return extents, choose_tiling(extents, members, machine, threads, inner)


def _pass(
    stage: Stage, sources: Mapping[int, Layout], sinks: Mapping[int, Layout], halo: Sequence[Reach]
) -> Pass:
    (bound, places), depth = bind(stage, sources, sinks), len(halo)
    collapsed, scale = collapse(bound, depth)
    return Pass(collapsed, places, stage.loops[:depth], tuple(halo), (*[1] * (depth - 1), scale))
