"""Keeps pending graphs bounded, so that no program needs to call `evaluate`.

Recording compares each new node's depth with `watch.depth`, and calls `relieve` if it is greater.
A graph is cut when it is too deep, or when it alone keeps too much memory alive. While some thread
is `inspecting`, that depth is negative, so the same test shows it every operation.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeAlias

from shoal.errors import ShoalError
from shoal.graph.capture import Capture, capture
from shoal.graph.node import Node
from shoal.graph.site import Site
from shoal.runtime import summaries
from shoal.runtime.evaluation import evaluate
from shoal.runtime.retention import held_nodes, is_worth_storing
from shoal.targets.forks import new_lock
from shoal.targets.interface import Target

# Deep enough to fuse dozens of time steps, and shallow enough to compile in about a second.
MAX_DEPTH = 256
MAX_PINNED_BYTES = 256 << 20
# After this many new bytes, graphs are weighed again: each time the depth doubles from the first.
_BYTES_BETWEEN_WEIGHINGS = 64 << 20
_FIRST_WEIGHED_DEPTH = 4
_MAX_CUT_SITES = 1024


@dataclass(slots=True)
class _Watch:
    depth: int = MAX_DEPTH
    limit: int = MAX_DEPTH  # what `depth` is when nobody is inspecting
    inspections: int = 0
    new_bytes: int = 0

    def adjust(self, limit: int | None = None, inspections: int = 0) -> None:
        with _watch_lock:
            self.limit = limit or self.limit
            self.inspections += inspections
            self.depth = -1 if self.inspections else self.limit


Inspector: TypeAlias = Callable[[Node, Target], None]

watch = _Watch()
_watch_lock = new_lock()
inspector: ContextVar[Inspector | None] = ContextVar("inspector", default=None)
# A loop that is always cut on the same line gives the same graph each time, and so the same plan.
_cut_sites: set[Site | None] = set()


@contextmanager
def inspecting(inspect: Inspector) -> Iterator[None]:
    """Calls `inspect` with the result of each operation that this thread records."""
    token = inspector.set(inspect)
    watch.adjust(inspections=1)
    try:
        yield
    finally:
        watch.adjust(inspections=-1)
        inspector.reset(token)


def note_new_buffer(nbytes: int) -> None:
    watch.new_bytes += nbytes
    if watch.new_bytes > _BYTES_BETWEEN_WEIGHINGS:
        watch.new_bytes = 0
        watch.adjust(_FIRST_WEIGHED_DEPTH)


def note_summary(node: Node, source: Node, target: Target) -> None:
    """`node` has another shape than `source`, its first operand."""
    if summaries.note(node, source, target):
        with target.lock:
            due = summaries.pinning(target)
        _evaluate_unasked(due, target)


def _evaluate_unasked(nodes: list[Node], target: Target) -> None:
    """An error waits until the program reads the array, since it may have caught it already."""
    with suppress(ArithmeticError, IndexError, ValueError, ShoalError):
        evaluate(nodes, target)


def relieve(node: Node, target: Target) -> None:
    if inspect := inspector.get():
        inspect(node, target)
    if node.is_traced or node.depth <= watch.limit:
        return
    may_be_deep = node.depth > (MAX_DEPTH if node.site in _cut_sites else 2 * MAX_DEPTH)
    if watch.limit >= MAX_DEPTH and not may_be_deep:
        return
    watch.adjust(min(MAX_DEPTH, 2 * node.depth))
    with target.lock:
        frontier, readers = _frontier_to_store(node, target)
    if readers:
        _evaluate_unasked(frontier + readers, target)
    evaluate(frontier, target)
    _refresh_depths(capture([node]))


def _frontier_to_store(node: Node, target: Target) -> tuple[list[Node], list[Node]]:
    """What cuts the graph, and the summaries of its steps, which would keep them alive."""
    captured = capture([node])
    _refresh_depths(captured)  # they overstate, if part of the graph has been evaluated since
    if node.depth > MAX_DEPTH:
        if len(_cut_sites) >= _MAX_CUT_SITES:
            _cut_sites.clear()
        _cut_sites.add(node.site)
    elif _pinned_bytes(captured, held_nodes(captured)) <= MAX_PINNED_BYTES:
        return [], []
    if readers := summaries.reading(captured.positions, target):
        del captured  # or it would count as holding its nodes
        captured = capture([node, *readers])
    held = held_nodes(captured).difference(readers)
    # The program's variables, and not the half-finished statement that happened to be too deep.
    live = [n for n in captured.positions if n in held and 2 * n.depth >= node.depth]
    variables = [n for n in live if n is not node and is_worth_storing(n, captured)]
    return variables or [node], readers


def _pinned_bytes(captured: Capture, held: set[Node]) -> int:
    unheld = (leaf for leaf in captured.inputs if leaf not in held)
    return sum(leaf.nbytes for leaf in unheld if leaf.buffer and leaf.buffer.takes_memory)


def _refresh_depths(captured: Capture) -> None:
    for node in captured.positions:
        node.depth = 1 + max([arg.depth for arg in node.args], default=-1)
