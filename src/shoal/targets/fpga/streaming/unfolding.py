"""From a prepared graph to terms, working back from the outputs.

A node that only moves elements changes the view that its source is read through. A node that
computes is computed once, in its own order, and any other view of it is a tap on its delay line.
Where a node repeats elements, as sliding windows do, each fixed position of it is a stream of its
own, and the whole is never computed.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from shoal.graph import node as kinds
from shoal.graph.node import Node
from shoal.ir.builder import Values
from shoal.ir.value import Value, select
from shoal.targets.fpga.streaming import accumulators, arithmetic
from shoal.targets.fpga.streaming.elements import Elements
from shoal.targets.fpga.streaming.pieces import Piece, pieces_of
from shoal.targets.fpga.streaming.preparation import Prepared
from shoal.targets.fpga.streaming.recursion import Recursive, each, result_of
from shoal.targets.fpga.streaming.refusals import refusal
from shoal.targets.fpga.streaming.terms import Computed, Known, Running, Source, Tap, Term
from shoal.targets.fpga.streaming.views import Index, Masks, View

Reading: TypeAlias = Recursive[Term]
_MOVES = (kinds.REINDEX, kinds.RESHAPE, kinds.CONCAT, kinds.UPDATE)
# An element that is read more times running than this is held, and not tapped at each delay.
_MOST_TAPPED_REPEATS = 8


class Unfolding:
    def __init__(self, prepared: Prepared) -> None:
        self._prepared, self._traits = prepared, prepared.traits
        self.terms: list[Term] = []  # each after those that it reads
        self.checks: dict[Computed, int] = {}  # each index check, and its extent
        self._known: dict[Hashable, Term] = {}

    def output(self, node: Node) -> Term:
        while node.kind == kinds.RESHAPE:  # a port carries the same elements in the same order
            node = node.args[0]
        term = result_of(self._read(node, View.whole(node.shape)))
        return self._stream(term)

    def _add(self, term: Term) -> Term:
        self.terms.append(term)
        return term

    def _stream(self, term: Term) -> Term:
        """The term as one that a stage puts out."""
        if not isinstance(term, Known | Tap):
            return term
        if term not in self._known:
            self._known[term] = self._add(Computed(term.shape, term.entry, (term,), _copied))
        return self._known[term]

    def _read(self, node: Node, view: View) -> Reading:
        key = ("read", node, view.key)
        if key not in self._known:
            self._known[key] = yield from self._viewed(node, view)
        return self._known[key]

    def _viewed(self, node: Node, view: View) -> Reading:
        entry = self._traits[node].entry
        if self._traits[node].is_known:
            return self._add(Known(view.shape, entry, lambda e: (e.viewed(node, view),)))
        # A chain of updates, seen through a stencil, would be written out again for each tap.
        is_chained = node.kind == kinds.UPDATE and not self._traits[node.args[0]].is_known
        if node.kind in _MOVES and not is_chained and (pieces := pieces_of(node, view, entry)):
            return (yield from self._joined(pieces, entry))
        is_split = self._prepared.is_inflated(node) and node.kind != kinds.SCAN
        own = View.whole(node.shape, view.fixed if is_split else None)
        key = ("own", node, own.key)
        if key not in self._known:
            self._known[key] = yield self._computed(node, own, entry)
        term = self._known[key]
        if view.reads_as(own) and not isinstance(term, Source):
            return term
        free = [index for index, mine in zip(view.indices, own.indices) if mine.courses]
        return self._tapped(self._stream(term), view.at(free))

    def _joined(self, pieces: Sequence[Piece], entry: int) -> Reading:
        *others, result = yield each([self._read(piece.node, piece.view) for piece in pieces])
        for piece, term in zip(pieces[-2::-1], others[::-1]):
            result = self._add(Computed(term.shape, entry, (term, result), _choice(piece.masks)))
        return result  # type: ignore[no-any-return]

    def _computed(self, node: Node, view: View, entry: int) -> Reading:
        """The view is of the node's own elements, in order."""

        def computed(args: Sequence[Term], write: Callable[..., Values]) -> Term:
            return self._add(Computed(view.shape, entry, tuple(args), write))

        if node.kind == kinds.BUFFER:
            return self._add(Source(view.shape, entry, node))
        if node.kind in _MOVES:
            pieces = pieces_of(node, view, entry)
            assert pieces, "an index that follows one axis passes through any of them"
            return (yield from self._joined(pieces, entry))
        if node.kind == kinds.REDUCE and self._traits[node].is_unrolled:
            op, dtype, size = node.attr.op, node.args[0].dtype, len(node.args)
            views = [
                view.at(Index(n) if b > 1 else i for i, n, b in zip(view.indices, at, node.attr[1]))
                for at in itertools.product(*map(range, node.attr.blocks))
            ]
            return computed(
                (yield each([self._read(arg, at) for at in views for arg in node.args])),
                lambda _, *x: (arithmetic.reduced(op, dtype, _grouped(x, size)),),
            )
        if node.kind in (kinds.REDUCE, kinds.SCAN):
            totals, step = yield from self._accumulated(node, view, entry)
            return computed([totals], lambda _, *x: (accumulators.result(step, node.dtype, x),))
        operands = node.args[1:] if node.kind == kinds.GATHER else node.args
        args = yield each([self._read(arg, view if arg.shape else view.at(())) for arg in operands])
        if node.kind == kinds.GATHER:
            return computed(args, lambda e, *at: (e.element(node.args[0], at),))
        if node.kind == kinds.CHECK:
            check = computed(args, lambda _, index: arithmetic.checked(index, node.attr))
            assert isinstance(check, Computed)
            self.checks[check] = node.attr
            return computed([check], lambda _, *parts: parts[:1])
        if not (definition := node.attr.definition):
            return computed(args, lambda e, *x: arithmetic.mapped(e.builder, node, x))
        key = (definition.digest, node.attr.is_fast, *args)  # its results share their arithmetic
        if key not in self._known:
            self._known[key] = computed(args, lambda e, *x: arithmetic.mapped(e.builder, node, x))
        return computed([self._known[key]], lambda _, *x: (arithmetic.own_result(node, x),))

    def _accumulated(self, node: Node, view: View, entry: int) -> Recursive[tuple[Term, str]]:
        source, is_scan = node.args[0], node.kind == kinds.SCAN
        if source.dtype.kind == "f" and node.attr.op == "prod":
            reason = f"cannot multiply up {source.dtype} elements, since each takes several clocks"
            raise refusal(entry, "cumprod" if is_scan else "prod", reason)
        axes = [node.attr.axis] if is_scan else node.attr.axes
        inner = View.whole(source.shape, {a: n for a, n in view.fixed.items() if a not in axes})
        args = yield each([self._read(arg, inner) for arg in node.args])
        firsts = {
            a: np.arange(source.shape[n]) == 0 for n in axes for a in inner.indices[n].courses
        }
        step = accumulators.step_of(node.attr.op, source.dtype)
        running = self._running(step, args, firsts, entry)
        at = [
            Index(source.shape[axis] - 1) if axis in axes and not is_scan else index
            for axis, index in enumerate(view.indices)
            if inner.indices[axis].courses
        ]
        return self._tapped(running, view.at(at)), step

    def _running(self, step: str, args: Sequence[Term], restarts: Masks, entry: int) -> Term:
        """`restarts` are of adjacent axes."""
        shape = args[0].shape
        distance = math.prod(shape[max(restarts) + 1 :])
        count = math.prod(shape[axis] for axis in restarts)

        def write(elements: Elements, *parts: Value) -> Values:
            return (elements.is_inside(restarts), *accumulators.operands(step, *parts))

        return self._add(Running(shape, entry, tuple(args), write, step, distance, count))

    def _tapped(self, source: Term, view: View) -> Term:
        entry = source.entry if view.entry is None else view.entry
        key = ("tap", source, view.key)
        if key in self._known:
            return self._known[key]
        if fresh := _fresh_positions(view):
            firsts = self._tapped(source, replace(view, cares={**view.cares, **fresh}))
            source = self._running(accumulators.HOLD, [firsts], fresh, entry)
            view = View.whole(view.shape)
        self._known[key] = self._add(Tap(view.shape, entry, source, view))
        return self._known[key]


def _fresh_positions(view: View) -> Masks:
    """Along the first run of axes that repeat elements, the positions that bring new ones."""
    fresh: dict[int, Any] = {}
    for axis, extent in enumerate(view.shape):
        cared = view.cared(axis)
        courses = [index.courses[axis].values for index in view.indices if axis in index.courses]
        is_new = np.arange(len(cared)) == 0
        for values in courses:
            is_new[1:] |= np.diff(values[cared]) != 0
        if fresh and courses:
            break
        repeats = len(cared) - int(is_new.sum())
        if fresh or repeats > (_MOST_TAPPED_REPEATS if courses else 0):
            fresh[axis] = np.zeros(extent, bool)
            fresh[axis][cared[is_new]] = True
    return fresh


def _grouped(values: Values, size: int) -> list[Values]:
    return [values[n : n + size] for n in range(0, len(values), size)]


def _copied(_: Elements, *parts: Value) -> Values:
    return parts


def _choice(masks: Masks) -> Callable[..., Values]:
    return lambda elements, inside, outside: (select(elements.is_inside(masks), inside, outside),)
