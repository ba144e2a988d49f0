"""A stage while it is being drafted: terms, and the folds and guards that they sit inside.

A term is one element of one node. Its readers create it as a request; it is filled in when the
scheduler reaches the node, or forwarded to an equal term.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from shoal.graph.dtypes import DType
from shoal.graph.node import Node, Shape
from shoal.schedule.index import Index, Ranges, Within, narrow, variables
from shoal.schedule.stage import FoldAxis, fold_ranges


class InFold(NamedTuple):
    axes: tuple[FoldAxis, ...]


class InGuard(NamedTuple):
    conditions: tuple[Within, ...]
    holds: bool


Path: TypeAlias = tuple[InFold | InGuard, ...]


@dataclass(eq=False)
class Draft:
    """A stage. Every stage that reads it has a lower `level`, so equal levels can merge."""

    loops: Shape
    level: int
    stores: list[tuple[Node, tuple[Index, ...], Term]] = field(default_factory=list)
    nodes: set[Node] = field(default_factory=set)
    loads: set[Node] = field(default_factory=set)
    size: int = 0  # of its code, in operations
    is_piece: bool = False  # it writes part of an array that is assembled in place
    is_alone: bool = False  # it takes no other result
    scatter: str | None = None  # as in `Store`
    merged_into: Draft | None = None

    def current(self) -> Draft:
        draft = self
        while draft.merged_into:
            draft = draft.merged_into
        return draft

    def absorb(self, other: Draft) -> None:
        self.stores += other.stores
        self.nodes |= other.nodes
        self.loads |= other.loads
        self.size += other.size
        other.merged_into = self


@dataclass(eq=False, slots=True)
class Term:
    draft: Draft
    path: Path
    at: tuple[Index, ...]
    dtype: DType
    op: str = ""  # load, scalar, position, apply, running, fill, choose or fold
    attr: Any = None
    args: tuple[Term, ...] = ()
    same_as: Term | None = None

    def define(self, op: str, attr: Any, *args: Term) -> Term:
        self.op, self.attr, self.args = op, attr, args
        return self

    def resolved(self) -> Term:
        term = self
        while term.same_as:
            term = term.same_as
        return term

    @property
    def scope(self) -> Scope:
        return scope_of(self.draft.loops, self.path)


class Scope(NamedTuple):
    ranges: Ranges
    runs: float  # how often a term here is computed


@functools.lru_cache(maxsize=4096)
def scope_of(loops: Shape, path: Path) -> Scope:
    if not path:
        return Scope({n: (0, extent - 1) for n, extent in enumerate(loops)}, math.prod(loops))
    (ranges, runs), frame = scope_of(loops, path[:-1]), path[-1]
    if isinstance(frame, InFold):
        # The last block may be short, so count the average.
        trips = math.prod(axis.extent / -(-axis.extent // axis.block) for axis in frame.axes)
        return Scope(fold_ranges(ranges, frame.axes), runs * trips)
    share = _volume(narrow(ranges, frame.conditions, True)) / _volume(ranges)
    narrowed = narrow(ranges, frame.conditions, frame.holds)
    return Scope(narrowed, runs * (share if frame.holds or share == 1 else 1 - share))


def _volume(ranges: Ranges) -> int:
    return math.prod(high - low + 1 for low, high in ranges.values())


def lift(term: Term) -> None:
    """Moves a term out of the folds that it does not vary in."""
    while term.path and isinstance(frame := term.path[-1], InFold):
        used = set().union(*map(variables, term.at))
        if any(axis.variable in used for axis in frame.axes):
            return
        term.path = term.path[:-1]


def share(terms: list[Term]) -> list[Term]:
    """The distinct ones among one node's terms. The others are forwarded to them.

    A term serves those in scopes nested inside its own. Two on both sides of a guard become one
    outside it; one side alone must stay there, as the guard may be what keeps it in bounds.
    """
    if len(terms) == 1:
        terms[0].draft = terms[0].draft.current()
        return terms
    groups: dict[tuple[Draft, tuple[Index, ...]], list[Term]] = {}
    for term in terms:
        term.draft = term.draft.current()
        groups.setdefault((term.draft, term.at), []).append(term)
    distinct: list[Term] = []
    for group in groups.values():
        paths = _with_sides_joined({term.path for term in group})
        leaders: dict[Path, Term] = {}
        for term in group:
            prefixes = (term.path[:length] for length in range(len(term.path) + 1))
            term.path = next(prefix for prefix in prefixes if prefix in paths)
            if leaders.setdefault(term.path, term) is not term:
                term.same_as = leaders[term.path]
        distinct += leaders.values()
    return distinct


def _with_sides_joined(paths: set[Path]) -> set[Path]:
    unvisited = list(paths)
    while unvisited:
        path = unvisited.pop()
        if path and isinstance(guard := path[-1], InGuard) and path[:-1] not in paths:
            other_side = (*path[:-1], InGuard(guard.conditions, not guard.holds))
            if other_side in paths:
                paths.add(path[:-1])
                unvisited.append(path[:-1])
    return paths
