"""Finds pending summaries, such as the sums that a loop appends to a list.

Each keeps a whole array alive, or the steps that lead to one, until it is computed. Nodes do not
know their readers, so recording notes those that change their operand's shape.
"""

import weakref
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import prod

from shoal.graph.capture import capture
from shoal.graph.node import TRACED, UPDATE, Node
from shoal.runtime.retention import held_nodes
from shoal.targets.interface import Target

MAX_NOTED = 4096
MAX_SUMMARISED_BYTES = 32 << 20
_MIN_WEIGHED = 8
# A summary is this many times smaller than its operand, and small enough to store unasked.
_SHRINKAGE = 4
_MAX_ELEMENTS = 1 << 16


@dataclass(slots=True)
class _Tally:
    """Since summaries were last weighed. A race between threads only moves the next weighing."""

    count: int = 0
    nbytes: int = 0


_tally = _Tally()
_noted: deque[tuple[weakref.ref[Node], int]] = deque()  # each with its target's id
_counted_sources: set[int] = set()  # by id


def note(node: Node, source: Node, target: Target) -> bool:
    """Whether it is time to call `pinning`."""
    own, size = prod(node.shape), prod(source.shape)
    if own * _SHRINKAGE > size or own > _MAX_ELEMENTS or node.depth >= TRACED:
        return False
    _noted.append((weakref.ref(node), id(target)))
    if source.kind is not UPDATE and id(source) not in _counted_sources:
        _counted_sources.add(id(source))
        _tally.count += 1
        _tally.nbytes += size * source.dtype.itemsize
    is_heavy = _tally.nbytes >= MAX_SUMMARISED_BYTES and _tally.count >= _MIN_WEIGHED
    return is_heavy or len(_noted) >= MAX_NOTED


def reading(nodes: Collection[Node], target: Target) -> list[Node]:
    """The summaries that depend on `nodes`, and are not among them. The caller holds the lock."""
    summaries = [node for node in _pending(target) if node not in nodes]
    return _dependent(summaries, capture(summaries).positions, nodes) if summaries else []


def pinning(target: Target) -> list[Node]:
    """The summaries that are due, since they alone keep memory alive. The caller holds the lock."""
    summaries = _pending(target)
    is_full = len(_noted) >= MAX_NOTED // 2
    _tally.count = _tally.nbytes = 0
    _counted_sources.clear()
    if is_full:
        _noted.clear()
    if len(summaries) < _MIN_WEIGHED:
        return []
    captured = capture(summaries)
    needed_anyway = held_nodes(captured).difference(summaries)
    for node in reversed(captured.positions):
        if node in needed_anyway:
            needed_anyway.update(node.args)
    freed = [n for n in captured.inputs if n not in needed_anyway]
    freed = [n for n in freed if n.buffer and n.buffer.takes_memory]
    if not is_full and 2 * sum(leaf.nbytes for leaf in freed) < MAX_SUMMARISED_BYTES:
        return []
    return _dependent(summaries, captured.positions, freed)


def _pending(target: Target) -> list[Node]:
    """Also forgets the summaries that have been computed or dropped."""
    found = []
    for _ in range(len(_noted)):
        try:
            entry = _noted.popleft()
        except IndexError:  # another thread is doing the same
            break
        if (node := entry[0]()) and node.args:
            _noted.append(entry)
            if entry[1] == id(target):
                found.append(node)
    return found


def _dependent(roots: list[Node], ordered: Iterable[Node], sources: Iterable[Node]) -> list[Node]:
    reached = set(sources)
    for node in ordered:
        if not reached.isdisjoint(node.args):
            reached.add(node)
    return [node for node in roots if node in reached]
