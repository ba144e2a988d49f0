"""Where a group ends: which nodes are stored first, because its tasks would repeat too much.

Halos grow with each time step, and so the repeated work grows with the square of the steps. The
walk goes on until that has passed the cost of an exchange, and cuts where the cost for each unit
of useful work was least. The next group is cut in the same way, so groups repeat.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from shoal.graph import node as kinds
from shoal.graph.node import Node
from shoal.targets.boxes import Box, size_of
from shoal.targets.dask.planning.local import recipe
from shoal.targets.dask.planning.traits import ELEMENTS_PER_FETCH, TraitTable, own_work
from shoal.targets.dask.planning.windows import Walk, total_size

# In seconds. These only decide where to cut, which goes by their square root.
OPERATION = 4e-11  # on four bytes
EXCHANGE = 5e-3  # a task, and those that cut its borders
_STORED_BYTE = 5e-10  # written, assembled and read again
_WINDOW = 1e-4  # to plan and schedule one more copy of a node
_SPILLED = 1000  # times as much, for an array that the workers have no room for
# Two groups repeat half as much as one, so a cut pays once the repeats cost two exchanges.
_PATIENCE = 3
_CHEAP_WORK = 4  # operations for each element; so few are repeated rather than stored
_REPEATED = 1.5  # times a task's share of a node
_WASTEFUL_RESHAPE = 4  # elements read for each one used

_HALOS = "longer halos would repeat more work than an exchange costs"
_SUMMARY = "several tasks read it, and each would repeat its reduction"
_RESHAPED = "its readers' chunks are not contiguous in what was reshaped"


class Room(NamedTuple):
    """In bytes."""

    task: int
    stored: int  # for one intermediate


class Probe(NamedTuple):
    """A typical task."""

    roots: Sequence[tuple[Node, Box]]
    tasks: float  # how many like it would make up the group


def cuts(
    probe: Probe, traits: TraitTable, room: Room, stored: Collection[Node] = ()
) -> dict[Node, str]:
    """Nodes to store, with reasons. Once they are, there may be more."""
    walk, found = Walk(traits, probe.roots), dict[Node, str]()
    roots = {node for node, _ in probe.roots}
    useful, repeated = EXCHANGE * 1e-3, 0.0
    best: tuple[float, float, list[Node]] = (math.inf, math.inf, [])
    for node in walk:
        if node.kind == kinds.BUFFER or node in stored:
            continue
        size, share = total_size(walk.pending[node]), node.size / probe.tasks
        reason = _reason_alone(node, walk, traits, size >= _REPEATED * share, node in roots)
        if reason and node.nbytes <= room.stored:
            found[node] = reason
            continue
        cost = own_work(node) * OPERATION * max(1, node.dtype.itemsize / 4)
        more = cost * max(0, size - share) + _WINDOW * (len(walk.pending[node]) - 1)
        is_too_large = cost and size > 2 * share and size * node.dtype.itemsize > room.task / 2
        if repeated + more > EXCHANGE / 4 or is_too_large:
            frontier = _frontier(walk, traits, probe.tasks, stored)
            exchange = sum(_exchange(each, probe.tasks, room) for each in frontier) + EXCHANGE
            if frontier and (exchange + repeated) / useful < best[0]:
                best = (exchange + repeated) / useful, exchange, frontier
            if best[2] and (repeated + more > _PATIENCE * best[1] or is_too_large):
                return dict.fromkeys(best[2], _HALOS) | found
        useful, repeated = useful + cost * min(size, share), repeated + more
        walk.expand(node)
    return found


def _reason_alone(
    node: Node, walk: Walk, traits: TraitTable, is_repeated: bool, is_root: bool
) -> str | None:
    if node.kind == kinds.RESHAPE and not is_root and not traits[node].is_generated:
        windows = walk.pending[node]
        needs = (need for each in windows for need in recipe(node, each.box, each.shape).needs)
        unused = sum(size_of(box) for _, box in needs) - _WASTEFUL_RESHAPE * total_size(windows)
        if unused > ELEMENTS_PER_FETCH:
            return _RESHAPED
    is_summary = traits[node].summarises >= max(2 * node.size, ELEMENTS_PER_FETCH)
    return _SUMMARY if is_repeated and is_summary and node.kind != kinds.REINDEX else None


def _frontier(walk: Walk, traits: TraitTable, tasks: float, stored: Collection[Node]) -> list[Node]:
    """The pending nodes that tasks would repeat, or what they are views of."""
    frontier: dict[Node, None] = {}
    for node, windows in walk.pending.items():
        if total_size(windows) * tasks > node.size * (1 + 1e-12):
            while node.kind == kinds.REINDEX and node not in stored:
                node = node.args[0]
            if node not in stored and traits[node].work > _CHEAP_WORK:
                frontier[node] = None
    return list(frontier)


def _exchange(node: Node, tasks: float, room: Room) -> float:
    cost = node.nbytes / tasks * _STORED_BYTE
    return cost if node.nbytes <= room.stored else (cost + EXCHANGE) * _SPILLED
