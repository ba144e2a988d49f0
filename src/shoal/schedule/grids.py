"""Makes a group into a grid: a tile for each block of GPU threads, passed on through shared memory.

Each phase computes the tile plus its own halo. A halo is padded at its high end to whole cells, and
so are those of the phases that feed it: then no phase reads what another left unwritten.

The figures are reasoned from an H100's specification, not measured.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shoal.graph.dtypes import DType
from shoal.graph.node import Node, Shape
from shoal.schedule import cells
from shoal.schedule.binding import Layout, Side, bind, copy_of_results, memory_layout
from shoal.schedule.cells import WARP, Cell, choose_cell
from shoal.schedule.collapsing import collapse
from shoal.schedule.crowding import Bindings
from shoal.schedule.footprint import Reach, loop_axes
from shoal.schedule.grouping import Group, Seat, Unit, tiled_extents
from shoal.schedule.plan import Grid, Phase, Place
from shoal.schedule.stage import Apply, Stage, nested

_BYTE_COST = 6.0  # in operations, at the rate that a stencil issues them
_LAUNCH_COST = 1 << 24  # in operations: about a microsecond
_SHARED_COST = 4  # in operations, of passing an element on through shared memory
_MAX_CODE = 6 * cells.MAX_CELL_CODE
_MAX_DEPTH = 8  # phases that wait for each other; a deeper chain mostly waits
_MIN_ROW = 32  # elements, to fill cache lines
_LONG_AXIS = 64
_MAX_ROUNDS = 256  # of a block through its tile, unless there are blocks to spare
_SERIAL_FOLDS = 32  # that one thread can do side by side, where teams are slow
_TEAM_BYTES = 44  # of shared memory, that a thread in a team needs: a value of each real dtype


class _Member(NamedTuple):
    seat: Seat
    stage: Stage
    cell: Shape
    team: int
    halo: tuple[Reach, ...]
    waits: bool


class _Tiling(NamedTuple):
    members: list[_Member]  # producers first
    extents: Shape
    tile: Shape
    homes: dict[int, int]  # each passed array's shared array
    shared: list[tuple[DType, int]]


class BlockTiler:
    """Tiles for blocks of threads."""

    rows_per_block = 64
    row_sharing = 4

    def __init__(
        self,
        threads: int,
        shared_bytes: int,
        bindings: Bindings | None = None,
        repeats_math: bool = True,
        serial_terms: int = 0,
    ) -> None:
        self._repeats_math, self._serial_terms = repeats_math, serial_terms
        self.terms_per_block = serial_terms // _SERIAL_FOLDS or None
        self._threads, self._shared_bytes, self._bindings = threads, shared_bytes, bindings
        self._cells: dict[Unit, tuple[Cell, int]] = {}

    def alone(self, stage: Stage, layouts: Mapping[int, Layout]) -> Grid:
        bound, places = bind(stage, layouts, layouts)
        is_scan = 0 < len(stage.loops) == stage.independent_loops + 1
        bound = collapse(bound, len(stage.loops) if is_scan else 0)[0]
        cell = choose_cell(bound, places, self._threads, True, self._repeats_math)
        if cells.folded_terms(bound) <= self._serial_terms:
            cell = cell._replace(team=1)
        phase = Phase(bound, places, cell.shape, cell.team)
        flat = Grid((phase,), self._threads, cells.is_tuned(bound))
        along = max((a for a, n in enumerate(bound.loops) if n > cell.shape[a]), default=0)
        columns = min(self._threads, WARP // 2 if cell.is_transposing else WARP)
        if cell.row_axis is None or bound.loops[along] < columns * cell.shape[along]:
            return flat
        tile = list(cell.shape[: along + 1])
        tile[along] *= columns
        tile[cell.row_axis] *= self._threads // columns
        if bound.loops[cell.row_axis] < tile[cell.row_axis]:
            return flat
        phase, extents = phase._replace(halo=(Reach(),) * len(tile)), bound.loops[: along + 1]
        return Grid((phase,), self._threads, True, extents, tuple(tile), (False,) * len(tile))

    def affords(
        self, seats: Sequence[Seat], depth: int, nodes: Sequence[Node], saved_bytes: int
    ) -> bool:
        if self._bindings and self._bindings.needed(_buffers(seats, nodes)) > self._bindings.most:
            return False
        tiling = self._tiling(seats, depth, nodes)
        if tiling is None:
            return False
        tiles = math.prod(-(-whole // n) for whole, n in zip(tiling.extents, tiling.tile))
        rounds = repeated = 0.0
        for member in tiling.members:
            unit, box = member.seat.unit, _box(member, tiling.tile)
            cell_count = math.prod(box) / math.prod(member.cell)
            rounds = max(rounds, cell_count * member.team / self._threads)
            each = unit.work + _SHARED_COST * len(member.seat.passed)
            repeated += each * math.prod(box) * tiles - unit.work * math.prod(unit.loops)
        if rounds > _MAX_ROUNDS and tiles * self._threads < cells.BUSY_THREADS:
            return False
        return repeated <= saved_bytes * _BYTE_COST + _LAUNCH_COST

    def together(self, group: Group, nodes: Sequence[Node], buffers: Mapping[int, int]) -> Grid:
        tiling = self._tiling(group.seats, group.depth, nodes)
        assert tiling is not None
        members, extents, tile, homes, shared = tiling
        periodic = tuple(any(m.halo[a].wraps for m in members) for a in range(len(tile)))
        in_memory = {
            array: memory_layout(nodes[array], buffers[array])
            for seat in group.seats
            for array in (*seat.unit.reads, *seat.kept)
            if array in buffers
        }
        layouts, phases, copies = dict(in_memory), [], list[Phase]()

        def phase(member: _Member, stage: Stage, sinks: Mapping[int, Layout]) -> Phase:
            bound, places = bind(stage, layouts, sinks)
            bound = collapse(bound, len(stage.loops))[0]
            return Phase(bound, places, member.cell, member.team, member.halo, member.waits)

        for member in members:
            for array in _in_scratch(member.seat):
                sides = _sides(member, array, nodes[array], tile, periodic)[0]
                layouts[array] = Layout(Place(nodes[array].dtype, None, homes[array]), sides)
            phases.append(phase(member, member.stage, layouts))
            if kept := [array for array in member.seat.kept if array in homes]:
                copier = member._replace(team=1, halo=(Reach(),) * len(tile), waits=not copies)
                copies.append(phase(copier, copy_of_results(member.stage, kept, nodes), in_memory))
        is_tuned = any(cells.is_tuned(member.stage) for member in members)
        threads = self._threads
        if all(member.team == 1 for member in members):  # idle threads would hold registers
            most = max(math.prod(_box(m, tile)) // math.prod(m.cell) for m in members)
            threads = min(threads, -(-most // WARP) * WARP)
        return Grid((*phases, *copies), threads, is_tuned, extents, tile, periodic, tuple(shared))

    def _tiling(self, seats: Sequence[Seat], depth: int, nodes: Sequence[Node]) -> _Tiling | None:
        if any(s.unit.stage and s.unit.stage.independent_loops < len(s.unit.loops) for s in seats):
            return None
        extents = tiled_extents(seats, depth)
        members, granule = self._members(seats, len(extents), nodes)
        code = sum(self._cell(m.seat.unit, nodes)[1] * math.prod(m.cell) for m in members)
        if code > _MAX_CODE or sum(member.waits for member in members) >= _MAX_DEPTH:
            return None
        homes, room = _homes(members, nodes), self._shared_bytes
        room -= self._threads * _TEAM_BYTES * any(member.team > 1 for member in members)
        for tile in self._tiles(members, extents, granule):
            lengths: dict[int, tuple[DType, int]] = {}
            for member in members:
                for array in _in_scratch(member.seat):
                    length = _sides(member, array, nodes[array], tile, (False,) * len(tile))[1]
                    longest = max(length, lengths.get(homes[array], (None, 0))[1])
                    lengths[homes[array]] = (nodes[array].dtype, longest)
            shared = [lengths[number] for number in range(len(lengths))]
            if sum(t.itemsize * n + cells.VECTOR_BYTES for t, n in shared) <= room:
                return _Tiling(members, extents, tile, homes, shared)
        return None

    def _cell(self, unit: Unit, nodes: Sequence[Node]) -> tuple[Cell, int]:
        """The cell that the stage would like, and the size of its code."""
        if unit not in self._cells:
            assert unit.stage is not None
            layouts = {n: memory_layout(nodes[n], n) for n in (*unit.reads, *unit.writes)}
            bound, places = bind(unit.stage, layouts, layouts)
            cell = choose_cell(bound, places, self._threads, False, self._repeats_math)
            if cells.folded_terms(bound) <= self._serial_terms // _SERIAL_FOLDS:
                cell = cell._replace(team=1)
            self._cells[unit] = cell, cells.code_size(unit.stage.body)
        return self._cells[unit]

    def _members(
        self, seats: Sequence[Seat], depth: int, nodes: Sequence[Node]
    ) -> tuple[list[_Member], Shape]:
        """Also the cell that they share along the tiled axes."""
        liked = [self._cell(seat.unit, nodes) for seat in seats]
        plain = [(cell.shape, size) for cell, size in liked if math.prod(cell.shape) > 1]
        # A short axis that one stage writes out whole may be a tiled axis of the group.
        widest = [max([1, *(shape[axis] for shape, _ in plain)]) for axis in range(depth)]
        granule = tuple(1 << n.bit_length() - 1 for n in widest)
        for shape, size in plain:
            granule = cells.fitted((*granule, *shape[depth:]), depth, size)[:depth]
        members: list[_Member] = []
        padding: dict[int, list[int]] = {}  # that each array's readers add to their halos
        for seat, (cell, _) in zip(seats, liked):
            assert seat.unit.stage is not None
            needs = [padding[array] for array in seat.passed]
            extra = [max([0, *(need[axis] for need in needs)]) for axis in range(depth)]
            extra = [n + -(own.width + n) % g for n, own, g in zip(extra, seat.halo, granule)]
            for array in seat.unit.reads:
                padding[array] = list(map(max, extra, padding.get(array, extra)))
            halo = tuple(own._replace(high=own.high + n) for own, n in zip(seat.halo, extra))
            shape = (*granule, *cell.shape[depth:]) if math.prod(cell.shape) > 1 else cell.shape
            members.insert(0, _Member(seat, seat.unit.stage, shape, cell.team, halo, False))
        unfinished: set[int] = set()
        for number, member in enumerate(members):
            if not unfinished.isdisjoint(member.seat.unit.reads):
                members[number], unfinished = member._replace(waits=True), set()
            unfinished.update(member.seat.unit.writes)
        return members, granule

    def _tiles(self, members: Sequence[_Member], extents: Shape, granule: Shape) -> list[Shape]:
        """From the one that gives every thread a cell, to the smallest that is worth a block."""
        widths = [max(m.halo[axis].width for m in members) for axis in range(len(extents))]
        threads_each = max(
            m.team * math.prod(m.stage.loops[len(extents) :]) / math.prod(m.cell)
            for m in members
            if m.team > 1 or all(other.team == 1 for other in members)
        )
        widths[-1] = max(widths[-1], granule[-1])  # as rows are read in whole vectors
        tile, found = list(granule), []
        inner = max(math.prod(m.stage.loops[len(extents) :]) for m in members)
        while True:
            busy = math.prod(tile) * threads_each
            growing = [axis for axis, n in enumerate(extents) if tile[axis] < n]
            has_large_cells = math.prod(tile) >= 4 * self._threads
            if busy >= self._threads // (4 if has_large_cells else 2) or not growing:
                found.append(tuple(tile))
            if busy >= self._threads or not growing:
                return found[::-1]
            is_narrow = growing[-1] == len(tile) - 1 and tile[-1] * inner < _MIN_ROW
            thinnest = max(growing, key=lambda axis: (widths[axis] / tile[axis], axis))
            tile[-1 if is_narrow else thinnest] *= 2


def _buffers(seats: Sequence[Seat], nodes: Sequence[Node]) -> list[int]:
    """The sizes of those that the seats read and write in memory, and of the statuses."""
    arrays = {array for seat in seats for array in seat.unit.reads}
    arrays.difference_update(*(seat.unit.writes for seat in seats))
    arrays.update(*(seat.kept for seat in seats))
    statements = (each for s in seats if s.unit.stage for each in nested(s.unit.stage.body))
    has_check = any(isinstance(each, Apply) and each.op == "check" for each in statements)
    return [nodes[array].nbytes for array in arrays] + [1] * has_check


def _in_scratch(seat: Seat) -> list[int]:
    """A stage that others read covers their halos too, so it cannot write straight to memory."""
    return seat.unit.writes if seat.passed else []


def _box(member: _Member, tile: Shape) -> Shape:
    return (*(n + own.width for n, own in zip(tile, member.halo)), *member.stage.loops[len(tile) :])


def _homes(members: Sequence[_Member], nodes: Sequence[Node]) -> dict[int, int]:
    """A shared array is used again once a barrier has followed its last reader."""
    last_readers = {array: n for n, m in enumerate(members) for array in m.seat.unit.reads}
    last_readers.update({array: len(members) for m in members for array in m.seat.kept})
    homes: dict[int, int] = {}
    tenants: list[int] = []
    finished = 0
    for number, member in enumerate(members):
        finished = number if member.waits else finished
        for array in _in_scratch(member.seat):
            vacant = (
                home
                for home, tenant in enumerate(tenants)
                if last_readers.get(tenant, len(members)) < finished
                and nodes[tenant].dtype is nodes[array].dtype
            )
            homes[array] = home = next(vacant, len(tenants))
            tenants[home : home + 1] = [array]
    return homes


def _sides(
    member: _Member, array: int, node: Node, tile: Shape, periodic: Sequence[bool]
) -> tuple[list[Side], int]:
    """Unrolled axes go outermost. Also gives the array's length."""
    axes, box = loop_axes(member.stage)[array], _box(member, tile)
    sides, stride = [Side(0)] * len(node.shape), 1
    for axis in [*axes[::-1], *(axis for axis in range(len(sides)) if axis not in axes)]:
        loop = axes.index(axis) if axis in axes else len(tile)
        if loop < len(tile):
            sides[axis] = Side(stride, loop, member.halo[loop].low, 0, periodic[loop])
            stride *= box[loop]
        else:
            sides[axis] = Side(stride)
            stride *= _size_class(node.shape[axis])
    return sides, stride


def _size_class(length: int) -> int:
    """Four to an octave, so that few lengths of row need code of their own."""
    step = 1 << length.bit_length() - 3 if length > _LONG_AXIS else 1
    return -(-length // step) * step
