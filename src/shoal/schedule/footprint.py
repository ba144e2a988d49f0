"""Footprints: which part of a producer one tile of its consumer needs."""

from collections.abc import Iterator
from typing import NamedTuple

from shoal.schedule.index import BOUNDARIES, Index, Ranges, of, span
from shoal.schedule.stage import Load, Stage, walk

# Under a guard this narrow, a fixed index is as good as a neighbour's: `u[0] = u[1]`.
_NARROW_GUARD = 4


class Reach(NamedTuple):
    """At position `i`, a consumer reads within `i + low ... i + high`."""

    low: int = 0
    high: int = 0
    wraps: bool = False  # and those positions are taken modulo the extent

    @property
    def width(self) -> int:
        return self.high - self.low

    def union(self, other: "Reach") -> "Reach":
        return Reach(
            min(self.low, other.low), max(self.high, other.high), self.wraps or other.wraps
        )

    def then(self, other: "Reach") -> "Reach":
        return Reach(self.low + other.low, self.high + other.high, self.wraps or other.wraps)


def loop_axes(stage: Stage) -> dict[int, list[int]]:
    """For each array that the stage writes, the axis that each of its loops runs along."""
    return {
        store.array: [store.at.index(of(variable)) for variable in range(len(stage.loops))]
        for store in stage.stores
    }


def reads(stage: Stage) -> Iterator[tuple[Load, Ranges]]:
    for statement, ranges, _ in walk(stage.body, stage.ranges):
        if isinstance(statement, Load):
            yield statement, ranges


def reach(index: Index, variable: int, extent: int, ranges: Ranges) -> Reach | None:
    """How far an index into `range(extent)` strays from a loop variable. None if without limit."""
    atom = index.lone_atom
    if atom and atom.kind == "wrap":
        inner = _reach(atom.inner, variable, ranges)
        is_whole_axis = atom.n == extent and index.offset == 0
        return inner._replace(wraps=True) if inner and is_whole_axis else None
    return _reach(index, variable, ranges)


def _reach(index: Index, variable: int, ranges: Ranges) -> Reach | None:
    if index.terms == ((variable, 1),):
        return Reach(index.offset, index.offset)
    first, last = ranges[variable]
    if not index.terms and last - first < _NARROW_GUARD:
        return Reach(index.offset - last, index.offset - first)
    atom = index.lone_atom
    if not atom or atom.kind not in BOUNDARIES or atom.kind == "wrap":
        return None
    inner = _reach(atom.inner, variable, ranges)
    low, high = span(atom.inner, ranges)
    under, over = max(0, -low), max(0, high - atom.n + 1)
    if inner is None or (atom.kind != "edge" and max(under, over) >= atom.n):
        return None
    bounce = 1 if atom.kind == "edge" else 2
    return Reach(
        inner.low - bounce * over + index.offset, inner.high + bounce * under + index.offset
    )
