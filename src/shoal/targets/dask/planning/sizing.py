"""Chunks for a group: beside its inputs' chunks, and split until a task fits in memory."""

import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from shoal.graph import node as kinds
from shoal.graph.node import Node
from shoal.schedule.scheduler import schedule
from shoal.schedule.sweeps import CacheTiler
from shoal.schedule.tiling import Machine
from shoal.targets.boxes import Box, Chunks, box_of, size_of
from shoal.targets.dask.planning import cutting
from shoal.targets.dask.planning.chunking import asked_chunks, chunk_bytes, default_chunks, regular
from shoal.targets.dask.planning.cutting import Probe, Room
from shoal.targets.dask.planning.plan import Settings
from shoal.targets.dask.planning.programs import flatten
from shoal.targets.dask.planning.tiles import tiled
from shoal.targets.dask.planning.traits import TraitTable, own_work
from shoal.targets.dask.planning.windows import Walk, total_size

_TYPICAL_CORE = Machine(1, 1, 16 << 10, 512 << 10, 5.0)
_LARGE_INTERMEDIATE = 2  # times the inputs and outputs; such a one may never exist, so ask
_CLEAN_SPLIT = 1.2  # times a part's share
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
    stored = _stored_first(nodes, chunks, traits, room)
    boxes = (box_of(chunks, place) for place in typical_places(chunks))
    return max(demand([(node, box) for node in nodes], traits, stored) for box in boxes)


def _stored_first(
    nodes: Sequence[Node], chunks: Chunks, traits: TraitTable, room: Room
) -> set[Node]:
    box = box_of(chunks, typical_places(chunks)[0])
    probe = Probe([(node, box) for node in nodes], nodes[0].size / size_of(box))
    stored: set[Node] = set()
    while found := cutting.cuts(probe, traits, room, stored):
        stored.update(found)
    return stored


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
    axes = [axis for axis in range(len(shape)) if axis not in whole_axes]
    if len(axes) > 1 and _count(chunks) > 1 and not asked_chunks(shape, settings):
        stored = _stored_first(nodes, chunks, traits, room)
        tiles = tiled(nodes, chunks, axes, traits, stored)
        if stored and tiles != chunks:  # they allow a longer group, which may have other halos
            tiles = tiled(nodes, tiles, axes, traits, _stored_first(nodes, tiles, traits, room))
        chunks = tiles
    measure = functools.cache(functools.partial(group_demand, nodes, traits=traits, room=room))
    while True:
        need = measure(chunks)
        parts = -(-need.nbytes // room.task)
        if is_for_speed := parts == 1 and settings.chunks is None:
            parts = min(settings.workers // _count(chunks), int(need.seconds / cutting.EXCHANGE))
        if parts <= 1 or not (finer := _split(chunks, parts, axes, measure, is_for_speed)):
            return chunks
        chunks = finer


def _split(
    chunks: Chunks,
    parts: int,
    axes: Sequence[int],
    measure: Callable[[Chunks], Demand],
    is_for_speed: bool,
) -> Chunks | None:
    """Along the first axis that divides the demand well, or else in two along the best one."""

    def finer(axis: int, parts: int) -> Chunks:
        extents = regular(sum(chunks[axis]), -(-max(chunks[axis]) // parts))
        return (*chunks[:axis], extents, *chunks[axis + 1 :])

    def left(split: Chunks) -> float:
        before, after = measure(chunks), measure(split)
        return after.seconds / before.seconds if is_for_speed else after.nbytes / before.nbytes

    axes = [axis for axis in axes if max(chunks[axis]) > 1]
    for axis in axes:
        if left(split := finer(axis, parts)) <= _CLEAN_SPLIT / min(parts, max(chunks[axis])):
            return split
    best = min((finer(axis, 2) for axis in axes), key=left, default=None)
    return best if best and left(best) <= _WORTHWHILE_SAVING else None


def crosses_chunks(node: Node, traits: TraitTable, settings: Settings) -> bool:
    """Whether the node needs a rule of its own. Others are computed from boxes of their args."""
    if node.kind not in (kinds.REDUCE, kinds.SCAN):
        return node.kind in (kinds.CALL, kinds.SCATTER)
    source = node.args[0]
    axes = [node.attr.axis] if node.kind == kinds.SCAN else node.attr.axes
    row = math.prod(source.shape[axis] for axis in axes)
    chunks = asked_chunks(source.shape, settings) or traits[source].grain.chunks
    if _count(chunks) == 1 and row * row > source.size:  # too few rows to share out
        chunks = default_chunks(source.shape, source.dtype.itemsize, settings)
    is_long = row > 1 and row * source.dtype.itemsize > chunk_bytes(settings)
    return is_long or any(len(chunks[axis]) > 1 for axis in axes)


def _count(chunks: Chunks) -> int:
    return math.prod(map(len, chunks))
