"""Turns a draft's terms into a stage: statements in order, with sibling folds and guards joined."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from shoal.graph.node import Node
from shoal.schedule.stage import (
    Apply,
    Block,
    Choose,
    Fill,
    Fold,
    Load,
    Position,
    ScalarValue,
    Stage,
    Statement,
    Store,
)
from shoal.schedule.terms import Draft, Term

_NESTING = ("choose", "fold")


def build_stage(draft: Draft, numbers: Mapping[Node, int]) -> Stage:
    writer = _Writer(numbers)
    body = writer.block([term.resolved() for _, _, term in draft.stores], 0)
    stores = [
        Store((name,), numbers[node], at) for (node, at, _), name in zip(draft.stores, body.results)
    ]
    return Stage(draft.loops, Block((*body.statements, *stores)))


class _Writer:
    def __init__(self, numbers: Mapping[Node, int]) -> None:
        self.numbers = numbers
        self.names: dict[Term, int] = {}
        self.needs: dict[Term, list[Term]] = {}

    def name(self, term: Term) -> int:
        return self.names.setdefault(term.resolved(), len(self.names))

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
        return Block(tuple(statements), tuple(map(self.name, results)))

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
            args = [arg.resolved() for arg in term.args]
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
