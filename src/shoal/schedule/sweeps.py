"""Makes a group into a sweep: lays out its scratch, and binds each load and store to an address."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shoal.graph.node import Node, Shape
from shoal.schedule.collapsing import collapse
from shoal.schedule.footprint import Reach, loop_axes
from shoal.schedule.grouping import MAX_DEPTH, Group, Seat, tile_seats
from shoal.schedule.index import Atom, Index, combine, of
from shoal.schedule.plan import Pass, Place, Sweep, origin
from shoal.schedule.stage import Block, Load, Stage, Statement, Store, transform, work
from shoal.schedule.tiling import (
    MAX_SCRATCH_BYTES,
    Machine,
    Member,
    Tiling,
    choose_tiling,
    ring_rows,
)
from shoal.schedule.transposing import with_staged_transposes
from shoal.schedule.views import strides_of

_CACHE_LINE = 64
# Padding adds up to three lines to a row. On shorter rows it would outgrow the half of the scratch
# that grouping leaves spare.
_MIN_PADDED_LINES = 4


class _Side(NamedTuple):
    """One axis of an array's layout."""

    stride: int
    tiled_axis: int | None = None
    first: int = 0  # the position stored first, relative to the tile
    ring: int = 0
    is_periodic: bool = False


class _Layout(NamedTuple):
    place: Place
    sides: Sequence[_Side]

    def address(self, at: tuple[Index, ...]) -> Index:
        parts = []
        for index, side in zip(at, self.sides):
            if side.tiled_axis is not None:
                atom = index.lone_atom
                if side.is_periodic and atom and atom.kind == "wrap":
                    index = atom.inner  # the halo holds the other end's values
                index = combine([(index, 1), (of(origin(side.tiled_axis)), -1)])
                index = of(Atom("ring", index, side.ring)) if side.ring else index.plus(-side.first)
            parts.append((index, side.stride))
        return combine(parts)


def build_sweep(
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
    if len(seats) == 1:
        return single_sweep(stages[0], in_memory, machine)
    for seat in seats:
        for array in set(seat.passed) & set(seat.kept):
            in_memory[array] = memory_layout(
                nodes[array], buffers[array], array not in seat.in_scratch
            )
    extents, tiling = tile_seats(seats, group.depth, nodes, machine, machine.threads)
    if tiling.scratch_bytes > MAX_SCRATCH_BYTES // 2:  # narrower tiles may have taller rings
        extents, tiling = tile_seats(seats, group.depth, nodes, machine, machine.cores)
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
            layouts[array] = _Layout(Place(nodes[array].dtype, None, used), sides)
            used += size
        passes.append(_bind(stage, layouts, layouts, halo))
        if copied := [array for array in seat.kept if array in seat.in_scratch]:
            passes.append(_bind(_copy(stage, copied, nodes), layouts, in_memory, [Reach()] * depth))
    assert used <= MAX_SCRATCH_BYTES
    total = sum(seat.unit.work * math.prod(seat.unit.loops) for seat in seats)
    return Sweep(tuple(passes), extents, *tiling[:3], periodic, used, total)


def memory_layout(node: Node, buffer: int, is_reread: bool = False) -> _Layout:
    sides = [_Side(stride) for stride in strides_of(node)]
    return _Layout(Place(node.dtype, buffer, 0, is_reread), sides)


def single_sweep(stage: Stage, layouts: Mapping[int, _Layout], machine: Machine) -> Sweep:
    bound = _bind(stage, layouts, layouts, ())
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
) -> tuple[list[_Side], int]:
    """Unrolled axes go outermost, so that each of their planes is contiguous."""
    sides, stride = [_Side(0)] * len(node.shape), 1
    line = max(1, _CACHE_LINE // node.dtype.itemsize)
    for axis in [*axes[::-1], *(axis for axis in range(len(sides)) if axis not in axes)]:
        tiled = axes.index(axis) if axis in axes[: len(halo)] else None
        if tiled is None:
            sides[axis], length = _Side(stride), node.shape[axis]
        elif tiled == tiling.sliding_axis:
            length = ring_rows(seat.history[tiled], tiling.rows_per_step)
            sides[axis] = _Side(stride, tiled, 0, length, periodic[tiled])
        else:
            is_long = tiling.tile[tiled] >= _MIN_PADDED_LINES * line
            first = halo[tiled].low // line * line if stride == 1 and is_long else halo[tiled].low
            length = tiling.tile[tiled] + halo[tiled].high - first
            sides[axis] = _Side(stride, tiled, first, 0, periodic[tiled])
        stride *= length
        if tiled == len(halo) - 1 and tiled and stride >= _MIN_PADDED_LINES * line:
            stride = (-(-stride // line) | 1) * line  # an odd number spreads rows over cache sets
    return sides, -(-stride // line) * _CACHE_LINE


def _copy(stage: Stage, arrays: Sequence[int], nodes: Sequence[Node]) -> Stage:
    """A stage that reads what `stage` wrote of these arrays, and writes it again."""
    stores = [store for store in stage.stores if store.array in arrays]
    loads = [Load(n, nodes[s.array].dtype, s.array, s.at) for n, s in enumerate(stores)]
    copies = [store._replace(values=(n,)) for n, store in enumerate(stores)]
    return Stage(stage.loops, Block((*loads, *copies)))


def copy_stage(array: int, source: int, shape: Shape, nodes: Sequence[Node]) -> Stage:
    at = tuple(map(of, range(len(shape))))
    return Stage(shape, Block((Load(0, nodes[array].dtype, source, at), Store((0,), array, at))))


def _bind(
    stage: Stage,
    sources: Mapping[int, _Layout],
    sinks: Mapping[int, _Layout],
    halo: Sequence[Reach],
) -> Pass:
    places: dict[tuple[Place, bool], int] = {}

    def bind(statement: Statement) -> Statement:
        if not isinstance(statement, Load | Store):
            return statement
        is_store = isinstance(statement, Store)
        layout = (sinks if is_store else sources)[statement.array]
        number = places.setdefault((layout.place, is_store), len(places))
        return statement._replace(array=number, at=(layout.address(statement.at),))

    depth = len(halo)
    collapsed, scale = collapse(Stage(stage.loops, transform(stage.body, bind)), depth)
    scales = (*[1] * (depth - 1), scale)
    return Pass(
        collapsed, tuple(place for place, _ in places), stage.loops[:depth], tuple(halo), scales
    )
