"""Walks a graph backwards from a task's boxes, and builds the local graph on the way back.

Each node is computed over a few **windows**. Boxes that are near each other share one, which is
how a halo grows. Distant boxes, as in `x + x[::-1]`, keep their own.
"""

import heapq
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shoal.graph import layout
from shoal.graph.node import BUFFER, Axis, Node, Shape
from shoal.targets.boxes import Box, Span
from shoal.targets.dask.planning.local import Recipe, joined, recipe, wraps
from shoal.targets.dask.planning.positions import fixed, here, is_still
from shoal.targets.dask.planning.traits import TraitTable


@dataclass(slots=True, eq=False)
class _Part:
    starts: Sequence[int]
    shape: Shape
    local: Node | None = None


class Request(NamedTuple):
    """A box. It is in several parts if it wraps round a node that does not."""

    parts: list[_Part]
    counts: list[int]

    def local(self) -> Node:
        return joined([part.local for part in self.parts if part.local], self.counts)


@dataclass(slots=True, eq=False)
class Window:
    starts: Sequence[int]
    shape: Shape
    parts: list[_Part]
    recipe: Recipe | None = None  # None for an input of the local graph
    requests: list[Request] = field(default_factory=list)

    @property
    def box(self) -> Box:
        return tuple([(start, start + n) for start, n in zip(self.starts, self.shape)])


def total_size(windows: Sequence[Window]) -> int:
    return sum(math.prod(window.shape) for window in windows)


class Walk:
    def __init__(self, traits: TraitTable, roots: Sequence[tuple[Node, Box]]) -> None:
        self._traits = traits
        self._queue: list[tuple[int, Node]] = []
        self.pending: dict[Node, list[Window]] = {}
        self.visited: dict[Node, list[Window]] = {}
        self.roots = [self._request(node, box) for node, box in roots]

    def __iter__(self) -> Iterator[Node]:
        """Each after its readers, and while it is pending. One that is not expanded is an input."""
        while self._queue:
            _, node = heapq.heappop(self._queue)
            yield node
            self.visited[node] = self.pending.pop(node)

    def expand(self, node: Node) -> None:
        for window in self.pending[node]:
            window.recipe = recipe(node, window.box, window.shape)
            window.requests = [self._request(arg, box) for arg, box in window.recipe.needs]

    def finish(self, stored: Collection[Node] = ()) -> "Walk":
        for node in self:
            if node.kind != BUFFER and node not in stored:
                self.expand(node)
        return self

    def build(self) -> tuple[list[Node], dict[Node, Node]]:
        """The roots' local nodes, and what local nodes stand for. An input's attr is its window."""
        originals: dict[Node, Node] = {}
        for node, windows in reversed(self.visited.items()):
            for window in windows:
                if window.recipe:
                    local = window.recipe.build(*(each.local() for each in window.requests))
                else:
                    local = Node(BUFFER, window, (), window.shape, node.dtype)
                originals.setdefault(local, node)
                for part in window.parts:
                    part.local = _view(local, window, part, node.shape)
        return [root.local() for root in self.roots], originals

    def _request(self, node: Node, box: Box) -> Request:
        if node not in self.pending:
            self.pending[node] = []
            heapq.heappush(self._queue, (-self._traits[node].number, node))
        along = [_spans(node, axis, span) for axis, span in enumerate(box)]
        parts = [
            _Part([start for start, _ in spans], tuple([length for _, length in spans]))
            for spans in itertools.product(*along)
        ]
        for part in parts:
            _add(_window(part.starts, part.shape, [part], node.shape), self.pending[node], node)
        return Request(parts, [len(spans) for spans in along])


def _spans(node: Node, axis: int, span: Span) -> list[tuple[int, int]]:
    """Starts and lengths."""
    start, stop = span
    length, extent = fixed(stop - start), node.shape[axis]
    if length >= extent:
        return [(fixed(start % extent), length)]
    if wraps(node, axis):
        turns = (here(start) + length // 2) // extent
        return [(start - turns * extent if turns else start, length)]
    start %= extent
    if start + length <= extent:
        return [(start, length)]
    head = fixed(extent - start)
    return [(start, head), (0, length - head)]


def _window(starts: Sequence[int], shape: Shape, parts: list[_Part], extents: Shape) -> Window:
    """An axis that is covered is held once, from its beginning."""
    starts = [0 * fixed(at) if n >= limit else at for at, n, limit in zip(starts, shape, extents)]
    return Window(starts, tuple(map(min, shape, extents)), parts)


def _add(new: Window, windows: list[Window], node: Node) -> None:
    at = 0
    while at < len(windows):
        if hull := _hull(windows[at], new, node.shape):
            del windows[at]
            new, at = hull, 0
        else:
            at += 1
    windows.append(new)


def _hull(a: Window, b: Window, extents: Shape) -> Window | None:
    """One window for both, if they move together and it holds hardly more than they do."""
    starts, shape, room_a, room_b = [], [], 1, 1
    for start, length, other, other_length, extent in zip(
        a.starts, a.shape, b.starts, b.shape, extents
    ):
        if not is_still(difference := other - start):
            return None
        gap, first = here(difference), here(start)
        if min(first, first + gap) < 0 or first + max(length, gap + other_length) > extent:
            gap -= (gap + (other_length - length + extent) // 2) // extent * extent
        low, high = min(0, gap), max(length, gap + other_length)
        starts.append(start + low if low else start)
        shape.append(min(high - low, extent))
        slack = gap != 0 or length != other_length
        room_a, room_b = room_a * (length + slack), room_b * (other_length + slack)
    if math.prod(shape) > room_a + room_b:
        return None
    return _window(starts, tuple(shape), a.parts + b.parts, extents)


def _view(local: Node, window: Window, part: _Part, extents: Shape) -> Node:
    axes = []
    for axis, extent in enumerate(extents):
        offset = fixed(part.starts[axis] - window.starts[axis]) % extent
        mode = "wrap" if offset + part.shape[axis] > extent else None
        axes.append(Axis(((axis, 1),), offset, mode))
    return layout.reindex(local, part.shape, tuple(axes))
