"""Splits the loop that runs across lanes into segments, inside which every index is linear.

    for j in 0..n: y[j] = x[edge(j - 1)] + x[edge(j + 1)]

becomes a scalar segment at each end, and between them a vector one that reads `x[j - 1]` and
`x[j + 1]`. Segments are run-time data, so the code does not depend on the array's length.
"""

from collections import defaultdict
from typing import Any, NamedTuple

from shoal.schedule.index import (
    BOUNDARIES,
    Atom,
    Index,
    Interval,
    Ranges,
    Within,
    combine,
    narrow,
    of,
    rewrite,
    solve,
    span,
    variables,
)
from shoal.schedule.stage import (
    Block,
    Choose,
    Fill,
    Fold,
    Load,
    Statement,
    Store,
    fold_ranges,
    with_indices,
)

# An atom's kind: its inner index where the segment starts, which is the same for every lane.
AT_START = "start"
# Past this many wrapped elements, the wrapped part deserves vectors too.
_MAX_SCALAR_BORDER = 64
_MAX_PERIODS = 64
_MAX_RECORD = 16


class Segment(NamedTuple):
    start: int
    stop: int
    is_vector: bool


class Interior(NamedTuple):
    block: Block
    segments: list[Segment] | None  # None when nothing depends on the position


def interior_of(block: Block, variable: int, ranges: Ranges) -> Interior:
    splitter = _Splitter(variable)
    simplified = splitter.block(block, ranges)
    return Interior(simplified, splitter.segments(ranges[variable]) if splitter.cuts else None)


def stride_along(index: Index, variable: int) -> int | None:
    """None unless the index is linear in the variable, within a segment."""
    for term, _ in index.terms:
        if isinstance(term, Atom) and term.kind != AT_START and variable in variables(term.inner):
            return None
    return index.coefficient(variable)


class _Splitter:
    def __init__(self, variable: int) -> None:
        self.variable = variable
        self.cuts: set[int] = set()
        self.borders: set[Interval] = set()

    def segments(self, whole: Interval) -> list[Segment]:
        first, stop = whole[0], whole[1] + 1
        cuts = sorted({first, stop, *(cut for cut in self.cuts if first < cut < stop)})
        found: list[Segment] = []
        for start, end in zip(cuts, cuts[1:]):  # noqa: RUF007
            is_vector = not any(low <= start <= high for low, high in self.borders)
            if found and not is_vector and not found[-1].is_vector:
                start = found.pop().start
            found.append(Segment(start, end, is_vector))
        return found

    def block(self, block: Block, ranges: Ranges) -> Block:
        statements = [self.statement(statement, ranges) for statement in block.statements]
        return Block(_with_records(statements, self.variable), block.results)

    def statement(self, original: Statement, ranges: Ranges) -> Statement:
        statement = with_indices(original, lambda index: self.linear(index, ranges))
        match statement:
            case Fill(conditions=conditions):
                open_ = tuple(c for c in conditions if not self.stays_inside(c, ranges))
                return statement._replace(conditions=open_)
            case Choose(names, conditions, then, otherwise):
                assert isinstance(original, Choose)
                return Choose(
                    names,
                    tuple(self.settled(condition, ranges) for condition in conditions),
                    self.block(then, narrow(ranges, original.conditions, True)),
                    self.block(otherwise, narrow(ranges, original.conditions, False)),
                )
            case Fold(axes=axes, body=body):
                return statement._replace(body=self.block(body, fold_ranges(ranges, axes)))
        return statement

    def linear(self, index: Index, ranges: Ranges) -> Index:
        def replace(term: Any) -> Index:
            if not isinstance(term, Atom) or term.kind not in BOUNDARIES:
                return of(term)
            if self.variable not in variables(term.inner):
                return of(term)
            low, high = span(term.inner, ranges)
            if term.kind != "wrap" or max(-low, high - term.n) <= _MAX_SCALAR_BORDER:
                inside = Within(term.inner, 0, term.n - 1)
                return term.inner if self.stays_inside(inside, ranges) else of(term)
            starts = range(low // term.n * term.n, high + 1, term.n)
            periods = (Within(term.inner, start, start + term.n - 1) for start in starts)
            if len(starts) > _MAX_PERIODS or not all(self.split(p, ranges) for p in periods):
                return of(term)
            turns = Atom(AT_START, combine([(of(term), 1), (term.inner, -1)]), 1)
            return combine([(term.inner, 1), (of(turns), 1)])

        has_atoms = any(isinstance(term, Atom) for term, _ in index.terms)
        return rewrite(index, replace) if has_atoms else index

    def stays_inside(self, condition: Within, ranges: Ranges) -> bool:
        """Leaves to scalar code wherever the condition may fail."""
        solved = solve(condition, self.variable, ranges)
        if solved:
            (first, last), (low, high) = solved[0], ranges[self.variable]
            self.leave_scalar(low, min(high, first - 1))
            self.leave_scalar(max(low, last + 1), high)
        return solved is not None

    def settled(self, condition: Within, ranges: Ranges) -> Within:
        if not self.split(condition, ranges):
            return condition
        return condition._replace(subject=of(Atom(AT_START, condition.subject, 1)))

    def split(self, condition: Within, ranges: Ranges) -> bool:
        """Cuts wherever the condition changes."""
        solved = solve(condition, self.variable, ranges)
        if solved:
            sure, possible = solved
            self.leave_scalar(possible[0], min(possible[1], sure[0] - 1))
            self.leave_scalar(max(possible[0], sure[1] + 1), possible[1])
            self.cuts |= {sure[0], sure[1] + 1}
        return solved is not None

    def leave_scalar(self, low: int, high: int) -> None:
        self.cuts.add(0)
        if low <= high:
            self.borders.add((low, high))
            self.cuts |= {low, high + 1}


def _with_records(statements: list[Statement], variable: int) -> tuple[Statement, ...]:
    """Finds accesses that together cover whole records, such as a pixel's three channels."""
    families: dict[tuple[Any, ...], dict[int, int]] = defaultdict(dict)
    for position, access in enumerate(statements):
        if isinstance(access, Load | Store):
            size = abs(stride_along(access.at[0], variable) or 0)
            if 1 < size <= _MAX_RECORD:
                families[access.array, access.at[0].terms, size][access.at[0].offset] = position
    result: list[Any] = list(statements)
    for (_, _, size), members in families.items():
        for first in sorted(members):
            if all(first + field in members for field in range(size)):
                record = [members.pop(first + field) for field in range(size)]
                if isinstance(result[record[0]], Load):
                    for field, position in enumerate(record):
                        at = (result[position].at[0].plus(-field),)
                        result[position] = result[position]._replace(at=at, record=(field, size))
                else:
                    values = tuple(result[position].values[0] for position in record)
                    whole = result[record[0]]._replace(values=values)
                    for position in record:
                        result[position] = whole if position == max(record) else None
    return tuple(statement for statement in result if statement is not None)
