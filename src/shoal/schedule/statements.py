"""Turns a draft's terms into a stage: statements in order, with sibling folds and guards joined."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from shoal.graph.node import Node
from shoal.schedule.index import Atom, Index, atoms, of, rewrite
from shoal.schedule.stage import (
    Apply,
    Block,
    Choose,
    Fill,
    Fold,
    Load,
    Position,
    Running,
    ScalarValue,
    Stage,
    Statement,
    Store,
    indices_of,
    with_indices,
)
from shoal.schedule.terms import Draft, Term

_NESTING = ("choose", "fold")


def build_stage(draft: Draft, numbers: Mapping[Node, int]) -> Stage:
    writer = _Writer(numbers)
    values = [term.resolved() for _, _, term in draft.stores]
    body = writer.block([*values, *(t for _, at, _ in draft.stores for t in _sources(at))], 0)
    stores = [
        writer.named(Store((name,), numbers[node], at, draft.scatter))
        for (node, at, _), name in zip(draft.stores, body.results)
    ]
    return Stage(draft.loops, Block((*body.statements, *stores)))


def _sources(indices: Iterable[Index]) -> list[Term]:
    """The terms that computed indices take their values from."""
    return [atom.source.resolved() for index in indices for atom in atoms(index) if atom.source]


def _indices(term: Term) -> Sequence[Index]:
    if term.op in ("fill", "choose"):
        return [condition.subject for condition in term.attr]
    return term.at if term.op == "load" else (term.attr,) if term.op == "position" else ()


class _Writer:
    def __init__(self, numbers: Mapping[Node, int]) -> None:
        self.numbers = numbers
        self.names: dict[Term, int] = {}
        self.needs: dict[Term, list[Term]] = {}

    def name(self, term: Term) -> int:
        return self.names.setdefault(term.resolved(), len(self.names))

    def named(self, statement: Statement) -> Statement:
        """With names in place of the terms in its computed indices."""

        def rename(term: Any) -> Index:
            is_computed = isinstance(term, Atom) and term.source
            return of(term._replace(source=self.name(term.source)) if is_computed else term)

        if not _sources(indices_of(statement)):
            return statement
        return with_indices(statement, lambda index: rewrite(index, rename))

    def block(self, results: Sequence[Term], depth: int) -> Block:
        """Computes those of the results, and of what they need, that belong at this depth."""
        # A nested term waits for as many rounds as there are nested terms in a row beneath it.
        rounds: dict[Term, int] = {}
        for term in self.in_order(results, depth):
            earlier = [t for t in self.needs[term] if t in rounds]
            rounds[term] = max([rounds[t] + (t.op in _NESTING) for t in earlier], default=0)
        statements: list[Statement] = []
        ordered = sorted(rounds, key=rounds.__getitem__)
        for _, terms in itertools.groupby(ordered, rounds.__getitem__):
            siblings: dict[object, list[Term]] = {}
            for term in terms:
                if term.op in _NESTING:
                    frame = term.attr[1] if term.op == "fold" else term.attr
                    siblings.setdefault((term.op, frame), []).append(term)
                else:
                    statements.append(self.simple(term))
            statements += map(self.nested, siblings.values())
        return Block(tuple(map(self.named, statements)), tuple(map(self.name, results)))

    def in_order(self, results: Sequence[Term], depth: int) -> Iterator[Term]:
        """Depth first, which keeps few values live. Leaves out the terms of enclosing blocks."""
        visited: set[Term] = set()
        stack = [(term, False) for term in reversed(results)]
        while stack:
            term, is_ready = stack.pop()
            if is_ready:
                yield term
            elif term not in visited and len(term.path) >= depth:
                visited.add(term)
                stack.append((term, True))
                stack += [(needed, False) for needed in reversed(self.needed_by(term))]

    def needed_by(self, term: Term) -> list[Term]:
        """What must be computed before the term, in its own block or an enclosing one."""
        if term not in self.needs:
            args = [arg.resolved() for arg in term.args] + _sources(_indices(term))
            if term.op in _NESTING:
                depth = len(term.path) + 1
                inner = [need for t in self.in_order(args, depth) for need in self.needs[t]]
                args = [t for t in dict.fromkeys(args + inner) if len(t.path) < depth]
            elif term.op == "apply" and term.attr[0] == "where":
                args.reverse()  # so that a chain of choices is finished link by link
            self.needs[term] = args
        return self.needs[term]

    def simple(self, term: Term) -> Statement:
        args, name = tuple(map(self.name, term.args)), self.name(term)
        match term.op:
            case "load":
                return Load(name, term.dtype, self.numbers[term.attr], term.at)
            case "scalar":
                return ScalarValue(name, term.dtype, *term.attr)
            case "position":
                return Position(name, term.dtype, term.attr)
            case "running":
                return Running(name, term.dtype, term.attr[0], term.attr[1], args[0])
            case "fill":
                return Fill(name, term.attr, *args)
        return Apply(name, term.dtype, term.attr[0], term.attr[1], args)

    def nested(self, terms: list[Term]) -> Statement:
        first = terms[0]
        depth = len(first.path) + 1
        if first.op == "choose":
            then, otherwise = (
                self.block([term.args[side].resolved() for term in terms], depth) for side in (0, 1)
            )
            return Choose(tuple(map(self.name, terms)), first.attr, then, otherwise)
        body = self.block([arg.resolved() for term in terms for arg in term.args], depth)
        ops, dtypes = zip(
            *((term.attr[0], tuple(arg.dtype for arg in term.args)) for term in terms)
        )
        return Fold(tuple(map(self.name, terms)), ops, dtypes, first.attr[1].axes, body)
