"""Groups stages into sweeps, so that a chain of them passes its data on without memory.

Stages are taken consumers first. One joins the group of its first reader if their leading loops
line up, and if the work that the group then repeats costs less than a trip through memory.
"""

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from shoal.graph.node import STORE, Node, Shape
from shoal.schedule.binding import Layout
from shoal.schedule.footprint import Reach, loop_axes, reach, reads
from shoal.schedule.index import Index, Ranges
from shoal.schedule.plan import Grid, Sweep
from shoal.schedule.stage import Stage, work
from shoal.schedule.transposing import reads_transposed

MAX_DEPTH = 4
_MAX_MEMBERS = 128
# Trailing axes this small, with no halo, are never tiled, so that their loops can collapse.
_SMALL_TAIL = 64
_SIBLINGS_SEARCHED = 8


@dataclass(eq=False)
class Unit:
    """A stage or a library call, with the arrays that it reads and writes."""

    stage: Stage | None
    writes: list[int]
    reads: dict[int, list[tuple[tuple[Index, ...], Ranges]]]
    level: int
    is_piece: bool = False
    entries: Collection[int] = ()
    work: float = 0.0
    longest_fold: int = 1
    ends_kernel: bool = False

    @staticmethod
    def of_stage(stage: Stage, level: int, is_piece: bool, entries: Collection[int]) -> "Unit":
        writes = list(dict.fromkeys(store.array for store in stage.stores))
        unit = Unit(stage, writes, {}, level, is_piece, entries, work(stage), stage.longest_fold)
        for load, ranges in reads(stage):
            unit.reads.setdefault(load.array, []).append((load.at, ranges))
        return unit

    @functools.cached_property
    def loops(self) -> Shape:
        """Those that it can share with other stages."""
        if not self.stage or self.is_piece or reads_transposed(self.stage):
            return ()
        return self.stage.loops

    @functools.cached_property
    def depth(self) -> int:
        """How many of those can be tiled."""
        return min(MAX_DEPTH, len(self.loops), self.stage.independent_loops if self.stage else 0)


class Seat(NamedTuple):
    """A unit's place in a group."""

    unit: Unit
    halo: tuple[Reach, ...]
    history: Shape  # along each axis, how far its readers lag behind its newest element
    passed: list[int]  # arrays that the group reads
    kept: list[int]  # arrays that must reach memory

    @property
    def in_scratch(self) -> list[int]:
        """Tiles overlap in their halos, so only a stage without one writes straight to memory."""
        if any(own.low or own.high for own in self.halo):
            return self.unit.writes
        return [array for array in self.passed if array not in self.kept]


@dataclass(eq=False)
class Group:
    number: int
    depth: int
    seats: list[Seat] = field(default_factory=list)  # consumers first
    reads: set[int] = field(default_factory=set)
    widest_cut: int = 0  # in bytes


class Tiler(Protocol):
    """How one kind of machine runs stages: `sweeps.CacheTiler` or `grids.BlockTiler`."""

    @property
    def terms_per_block(self) -> int | None:
        """The most in a block of a reduction, if that is fewer than usual."""

    @property
    def rows_per_block(self) -> int:
        """The fewest that a column sum adds up before it stores a partial result."""

    @property
    def row_sharing(self) -> int:
        """How many neighbours along a row compute what they have in common only once."""

    def affords(
        self, seats: Sequence[Seat], depth: int, nodes: Sequence[Node], saved_bytes: int
    ) -> bool:
        """Whether the seats fit in one tile, and repeat less work than the saved traffic costs."""

    def together(
        self, group: Group, nodes: Sequence[Node], buffers: Mapping[int, int]
    ) -> Sweep | Grid: ...

    def alone(self, stage: Stage, layouts: Mapping[int, Layout]) -> Sweep | Grid: ...


def group_units(
    units: Sequence[Unit], nodes: Sequence[Node], in_memory: Collection[int], tiler: Tiler
) -> list[Group]:
    """Every group comes before those whose results it reads."""
    groups: list[Group] = []
    readers: dict[int, list[tuple[Group, Seat]]] = {}
    for unit in sorted(units, key=lambda unit: unit.level):
        own = {array: readers.get(array, []) for array in unit.writes}
        first = max((group.number for found in own.values() for group, _ in found), default=-1)
        related = [
            group
            for group in groups[max(first + 1, len(groups) - _SIBLINGS_SEARCHED) :]
            if not group.reads.isdisjoint(unit.reads)
        ]
        may_join = unit.loops and not unit.ends_kernel
        for group in [*groups[first : first + 1], *related] if may_join else ():
            if seat := _try_to_join(group, unit, own, nodes, in_memory, tiler):
                break
        else:
            group = Group(len(groups), unit.depth)
            groups.append(group)
            seat = Seat(unit, (Reach(),) * group.depth, (0,) * group.depth, [], unit.writes)
        group.seats.append(seat)
        group.reads.update(unit.reads)
        for array in unit.reads:
            readers.setdefault(array, []).append((group, seat))
    return groups


def _try_to_join(
    group: Group,
    unit: Unit,
    readers: Mapping[int, list[tuple[Group, Seat]]],
    nodes: Sequence[Node],
    in_memory: Collection[int],
    tiler: Tiler,
) -> Seat | None:
    if len(group.seats) >= _MAX_MEMBERS or any(nodes[a].kind == STORE for a in unit.writes):
        return None
    inside = {array: [s for g, s in found if g is group] for array, found in readers.items()}
    passed = [array for array in unit.writes if inside[array]]
    private = [a for a in passed if a not in in_memory and len(inside[a]) == len(readers[a])]
    kept = [array for array in unit.writes if array not in private]
    halo, history = [], []
    for variable in range(min(group.depth, unit.depth)):
        needs = _needs(unit, inside, variable)
        if needs is None:
            break
        needs += [(Reach(), Reach())] if kept else []
        needed = functools.reduce(Reach.union, (reader.then(own) for reader, own in needs))
        if not _extents_agree(group, unit, variable, needed, bool(kept)):
            break
        halo.append(needed)
        history.append(needed.high - min(reader.high + own.low for reader, own in needs))
    if not halo:
        return None
    seat = Seat(unit, tuple(halo), tuple(history), passed, kept)
    # Ending the group would send all that it reads from other stages through memory, and
    # read again what it shares with this one.
    computed = {array for other in group.seats for array in other.unit.writes}
    crossing = [a for a in group.reads.union(unit.writes) - computed if nodes[a].args]
    group.widest_cut = max(group.widest_cut, sum(nodes[array].nbytes for array in crossing))
    reread = sum(nodes[array].nbytes for array in group.reads.intersection(unit.reads))
    if not tiler.affords([*group.seats, seat], len(halo), nodes, 2 * group.widest_cut + reread):
        return None
    group.depth = len(halo)
    return seat


def _needs(
    unit: Unit, readers: Mapping[int, list[Seat]], variable: int
) -> list[tuple[Reach, Reach]] | None:
    """Each reader's halo, with the reach of each of its loads."""
    assert unit.stage is not None
    needs = []
    for array, axes in loop_axes(unit.stage).items():
        for reader in readers[array]:
            for at, ranges in reader.unit.reads[array]:
                own = reach(at[axes[variable]], variable, unit.loops[variable], ranges)
                if own is None:
                    return None
                needs.append((reader.halo[variable], own))
    return needs


def _extents_agree(group: Group, unit: Unit, variable: int, needed: Reach, is_kept: bool) -> bool:
    extent = unit.loops[variable]
    others = [seat.unit.loops[variable] for seat in group.seats]
    halos = [needed, *(seat.halo[variable] for seat in group.seats)]
    if any(halo.wraps for halo in halos):  # positions past an end then stand for the other end
        is_near = all(-extent <= halo.low and halo.high <= extent for halo in halos)
        return is_near and all(other == extent for other in others)
    return not is_kept or abs(extent - others[0]) <= _SMALL_TAIL + extent // 8


def tiled_extents(seats: Sequence[Seat], depth: int) -> Shape:
    """Of the leading axes that are worth cutting into tiles."""
    while depth > 1 and not any(seat.halo[depth - 1] != Reach() for seat in seats):
        if max(math.prod(seat.unit.loops[depth - 1 :]) for seat in seats) > _SMALL_TAIL:
            break
        depth -= 1
    return tuple(max(s.unit.loops[axis] for s in seats if s.kept) for axis in range(depth))
