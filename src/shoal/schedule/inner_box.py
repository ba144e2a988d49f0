"""The box of a stage's iterations in which no boundary applies, and the simpler code for it.

y[i] = x[edge(i - 1)] + (z[i] if i < 98 else 0)  ->  y[i] = x[i - 1] + z[i], for 1 <= i <= 97

A GPU thread tests once whether its cell is inside. `targets/cpu/interior.py` cannot use this box:
it cuts one loop wherever a condition changes, so that every piece of a join gets vectors.
"""

from collections.abc import Iterator
from typing import Any

from shoal.graph.dtypes import BOOL
from shoal.schedule.index import (
    BOUNDARIES,
    Atom,
    Index,
    Interval,
    Ranges,
    Within,
    atoms,
    narrow,
    of,
    rewrite,
    solve,
    span,
    undecided,
    variables,
)
from shoal.schedule.stage import (
    Apply,
    Block,
    Choose,
    Fill,
    Fold,
    Stage,
    Statement,
    fold_ranges,
    indices_of,
    walk,
    with_indices,
)

_MIN_SHARE = 0.75  # of a loop; a boundary that would leave less stays in the code


def inner_box(stage: Stage) -> tuple[list[Interval], Block]:
    box, body = dict(stage.ranges), stage.body
    while True:
        before = dict(box)
        for condition, may_fail, ranges in _conditions(body, before):
            for variable in sorted(variables(condition.subject) & box.keys()):
                least = _MIN_SHARE * stage.loops[variable]
                sides = _decided(condition, may_fail, variable, ranges, box[variable])
                if found := next((s for s in sides if s[1] - s[0] + 1 >= least), None):
                    box[variable] = found
                    break
        if box == before:
            return list(box.values()), body
        body = _simplified(body, box)


def _conditions(body: Block, box: Ranges) -> Iterator[tuple[Within, bool, Ranges]]:
    """Each with whether it would also help to know that it fails."""
    for statement, ranges, _ in walk(body, box):
        if isinstance(statement, Choose | Fill):
            for condition in statement.conditions:
                yield condition, True, ranges
        for atom in (atom for index in indices_of(statement) for atom in atoms(index)):
            if atom.kind in BOUNDARIES:
                yield Within(atom.inner, 0, atom.n - 1), False, ranges


def _decided(
    condition: Within, may_fail: bool, variable: int, ranges: Ranges, box: Interval
) -> list[Interval]:
    """The parts of `box` in which the condition surely holds, or surely fails."""
    solved = solve(condition, variable, ranges)
    if solved is None:
        return []
    (sure, possible), (low, high) = solved, box
    holds = (max(low, sure[0]), min(high, sure[1]))
    fails = [(low, min(high, possible[0] - 1)), (max(low, possible[1] + 1), high)]
    return [holds, *fails] if may_fail else [holds]


def _simplified(block: Block, ranges: Ranges) -> Block:
    def without_boundary(term: Any) -> Index:
        if isinstance(term, Atom) and term.kind in BOUNDARIES:
            low, high = span(term.inner, ranges)
            if low >= 0 and high < term.n:
                return Index(*term.inner)
        return of(term)

    statements: list[Statement] = []
    for general in block.statements:
        statement = with_indices(general, lambda index: rewrite(index, without_boundary))
        match statement:
            case Fill(name, conditions, value, fill):
                open_ = undecided(conditions, ranges)
                statements.append(
                    statement if open_ else _same(name, fill if open_ is None else value)
                )
            case Choose(names, conditions, then, otherwise):
                if open_ := undecided(conditions, ranges):
                    then = _simplified(then, narrow(ranges, conditions, True))
                    otherwise = _simplified(otherwise, narrow(ranges, conditions, False))
                    statements.append(Choose(names, conditions, then, otherwise))
                else:
                    side = _simplified(otherwise if open_ is None else then, ranges)
                    statements += [*side.statements, *map(_same, names, side.results)]
            case Fold(axes=axes, body=body):
                body = _simplified(body, fold_ranges(ranges, axes))
                statements.append(statement._replace(body=body))
            case _:
                statements.append(statement)
    return Block(tuple(statements), block.results)


def _same(name: int, value: int) -> Apply:
    return Apply(name, BOOL, "after", False, (value,))
