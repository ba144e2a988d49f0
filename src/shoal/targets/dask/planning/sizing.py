"""Chunks for a group: beside its inputs' chunks, and split until a task fits in memory."""

import functools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from shoal.graph import node as kinds
from shoal.graph.node import Node
from shoal.schedule.scheduler import schedule
from shoal.schedule.sweeps import CacheTiler
from shoal.schedule.tiling import Machine
from shoal.targets.dask.planning import cutting
from shoal.targets.dask.planning.boxes import box_of, size_of
from shoal.targets.dask.planning.chunking import asked_chunks, chunk_bytes, default_chunks, regular
from shoal.targets.dask.planning.cutting import Probe, Room
from shoal.targets.dask.planning.plan import Box, Chunks, Settings
from shoal.targets.dask.planning.programs import flatten
from shoal.targets.dask.planning.traits import TraitTable, own_work
from shoal.targets.dask.planning.windows import Walk, total_size

_TYPICAL_CORE = Machine(1, 1, 16 << 10, 512 << 10, 5.0)
_LARGE_INTERMEDIATE = 2  # times the inputs and outputs; such a one may never exist, so ask
_WORTHWHILE_SAVING = 0.8  # a split must leave at most this much


class Demand(NamedTuple):
    """Of one task."""

    nbytes: int
    seconds: float


def demand(
    roots: Sequence[tuple[Node, Box]], traits: TraitTable, stored: Collection[Node] = ()
) -> Demand:
    walk = Walk(traits, roots).finish(stored)
    read = largest = work = 0
    for node, windows in walk.visited.items():
        size = total_size(windows)
        if windows[0].recipe is None:
            read += size * node.dtype.itemsize
        elif own_work(node):
            largest = max(largest, size * node.dtype.itemsize)
            work += size * own_work(node)
    written = sum({node: size_of(box) * node.dtype.itemsize for node, box in roots}.values())
    made = written + 2 * largest
    if largest > _LARGE_INTERMEDIATE * (read + written):
        graph = flatten(walk.build()[0], {}, 0).program.graph
        made = sum(schedule(graph, CacheTiler(_TYPICAL_CORE)).allocations)
    return Demand(2 * read + made, work * cutting.OPERATION)  # inputs arrive in pieces


def typical_places(counts: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """Given the extents along each axis: the largest chunk nearest the middle, then the ends."""
    middle = tuple(
        max(range(len(own)), key=lambda n: (own[n], -abs(2 * n - len(own)))) for own in counts
    )
    first, last = (0,) * len(counts), tuple(len(own) - 1 for own in counts)
    return list(dict.fromkeys([middle, first, last]))


def group_demand(nodes: Sequence[Node], chunks: Chunks, traits: TraitTable, room: Room) -> Demand:
    """The most that a task would need, once its group had been cut."""
    boxes = [box_of(chunks, place) for place in typical_places(chunks)]
    probe = Probe([(node, boxes[0]) for node in nodes], nodes[0].size / size_of(boxes[0]))
    stored: set[Node] = set()
    while found := cutting.cuts(probe, traits, room, stored):
        stored.update(found)
    return max(demand([(node, box) for node in nodes], traits, stored) for box in boxes)


def choose_chunks(
    nodes: Sequence[Node],
    whole_axes: Collection[int],
    traits: TraitTable,
    settings: Settings,
    room: Room,
) -> Chunks:
    shape, itemsize = nodes[0].shape, max(node.dtype.itemsize for node in nodes)
    grain = max((traits[node].grain for node in nodes), key=lambda each: each.weight).chunks
    chunks = tuple((shape[n],) if n in whole_axes else own for n, own in enumerate(grain))
    is_oversized = math.prod(map(max, chunks)) * itemsize > chunk_bytes(settings)
    if (
        _count(chunks) == 1
        or asked_chunks(shape, settings)
        or (is_oversized and isinstance(settings.chunks, int))
    ):
        chunks = default_chunks(shape, itemsize, settings, None, whole_axes)
    if 0 in shape or nodes[0].kind in (kinds.CALL, kinds.SCATTER):  # which have no boxes
        return chunks
    measure = functools.partial(group_demand, nodes, traits=traits, room=room)
    need = measure(chunks)
    while True:
        parts = -(-need.nbytes // room.task)
        if is_idle := parts == 1 and settings.chunks is None:
            parts = min(settings.workers // _count(chunks), int(need.seconds / cutting.EXCHANGE))
        if parts <= 1:
            return chunks
        for axis, own in enumerate(chunks):
            if axis not in whole_axes and max(own) > 1:
                extents = regular(shape[axis], -(-max(own) // parts))
                # Two parts tell whether the axis helps. More might be all halo.
                halves = regular(shape[axis], -(-max(own) // 2))
                less = measure((*chunks[:axis], halves, *chunks[axis + 1 :]))
                if less[is_idle] <= _WORTHWHILE_SAVING * need[is_idle]:
                    chunks = (*chunks[:axis], extents, *chunks[axis + 1 :])
                    need = less if extents == halves else measure(chunks)
                    break
        else:
            return chunks


def crosses_chunks(node: Node, traits: TraitTable, settings: Settings) -> bool:
    """Whether the node needs a rule of its own. Others are computed from boxes of their args."""
    if node.kind not in (kinds.REDUCE, kinds.SCAN):
        return node.kind in (kinds.CALL, kinds.SCATTER)
    source = node.args[0]
    is_scan = node.kind == kinds.SCAN
    axes = [node.attr.axis] if is_scan else [n for n, b in enumerate(node.attr.blocks) if b > 1]
    row = math.prod(source.shape[axis] for axis in axes)
    chunks = asked_chunks(source.shape, settings) or traits[source].grain.chunks
    if _count(chunks) == 1 and row * row > source.size:  # too few rows to share out
        chunks = default_chunks(source.shape, source.dtype.itemsize, settings)
    is_long = row > 1 and row * source.dtype.itemsize > chunk_bytes(settings)
    return is_long or any(len(chunks[axis]) > 1 for axis in axes)


def _count(chunks: Chunks) -> int:
    return math.prod(map(len, chunks))
