"""What the planner knows of each node, from those beneath it."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shoal.graph import node as kinds
from shoal.graph.node import Axis, Node, Shape
from shoal.schedule.inlining import axis_groups
from shoal.targets.boxes import Chunks, edges_of
from shoal.targets.dask.planning.chunking import default_chunks
from shoal.targets.dask.planning.local import as_position
from shoal.targets.dask.planning.plan import Layout, Settings

VIEWS = (kinds.REINDEX, kinds.RESHAPE)
_FREE = (*VIEWS, kinds.BUFFER, kinds.CONSTANT, kinds.INDEX, kinds.STORE)
ELEMENTS_PER_FETCH = 4096  # what a reduction is charged for each further chunk that it reads


class Grain(NamedTuple):
    """The chunks that would keep a node beside the stored chunks that it is computed from."""

    chunks: Chunks
    weight: int  # the bytes of that stored array; 0 if there is only one chunk


class Traits(NamedTuple):
    number: int  # greater than its args'
    grain: Grain
    work: int  # operations for one element, along the longest path from stored arrays
    summarises: int  # the most elements that a reduction beneath it reads
    is_generated: bool  # it reads no stored array


def own_work(node: Node) -> int:
    """Operations for one element."""
    if node.kind == kinds.MAP:
        return max(1, int(node.attr.cost))
    if node.kind == kinds.REDUCE:
        return math.prod(node.attr.blocks)
    return 0 if node.kind in _FREE else 1


class TraitTable(dict[Node, Traits]):
    """Filled on demand. A BUFFER's attr has its number in `arrays`."""

    def __init__(self, arrays: Sequence[Layout], settings: Settings) -> None:
        self._arrays, self._settings = arrays, settings

    def __missing__(self, root: Node) -> Traits:
        stack = [root]
        while stack:
            if unknown := [arg for arg in stack[-1].args if arg not in self]:
                stack += reversed(unknown)
            elif (node := stack.pop()) not in self:
                self[node] = self._traits(node, len(self))
        return self[root]

    def is_in_file(self, node: Node) -> bool:
        return node.kind == kinds.BUFFER and self._arrays[node.attr.number].is_lazy

    def refresh(self, node: Node) -> None:
        """For a node that is now stored."""
        self[node] = self._traits(node, self[node].number)

    def _traits(self, node: Node, number: int) -> Traits:
        args = [self[arg] for arg in node.args]
        work = max((arg.work for arg in args), default=0)
        summarises = max((arg.summarises for arg in args), default=0)
        if node.kind == kinds.REDUCE:
            fetches = math.prod(map(len, args[0].grain.chunks)) - 1
            summarises = max(summarises, node.args[0].size + ELEMENTS_PER_FETCH * fetches)
            work *= own_work(node)
        is_generated = node.kind != kinds.BUFFER and all(arg.is_generated for arg in args)
        grains = (
            Grain(chunks, weight if any(own[1:] for own in chunks) else 0)
            for chunks, weight in self._grains(node)
        )
        grain = max(grains, key=lambda each: each.weight, default=None)
        grain = grain or Grain(tuple((extent,) for extent in node.shape), 0)
        return Traits(number, grain, work + own_work(node), summarises, is_generated)

    def _grains(self, node: Node) -> Iterable[tuple[Chunks, int]]:
        if 0 in node.shape:
            return
        if node.kind == kinds.BUFFER:
            array = self._arrays[node.attr.number]
            chunks = array.chunks
            if array.is_lazy or chunks is None:
                chunks = default_chunks(node.shape, node.dtype.itemsize, self._settings, chunks)
            yield tuple(tuple(filter(None, own)) for own in chunks), node.nbytes
        elif node.kind == kinds.CALL:
            yield default_chunks(node.shape, node.dtype.itemsize, self._settings), node.nbytes
        elif node.kind == kinds.CONCAT:
            yield self._concatenated(node)
        else:
            for position, arg in enumerate(node.args[: 1 if node.kind == kinds.SCATTER else None]):
                chunks, weight = self[arg].grain
                if weight:
                    yield _through(node, position, chunks), weight

    def _concatenated(self, node: Node) -> tuple[Chunks, int]:
        axis, grains = node.attr, [self[arg].grain for arg in node.args]
        chunks, weight = max(grains, key=lambda grain: grain.weight)
        extents = [node.shape[axis]]
        if len(chunks[axis]) > 1:
            extents, least = [0], max(chunks[axis]) // 2
            for extent in itertools.chain(*(grain.chunks[axis] for grain in grains)):
                if min(extent, extents[-1]) <= least and extents[-1] + extent <= 3 * least + 1:
                    extents[-1] += extent
                else:
                    extents.append(extent)
        return (*chunks[:axis], tuple(filter(None, extents)), *chunks[axis + 1 :]), weight


def _through(node: Node, position: int, chunks: Chunks) -> Chunks:
    """The node's chunks that match those of the arg at this position."""
    source = node.args[position].shape
    match node.kind:
        case kinds.REINDEX:
            return _reindexed(chunks, node.attr, node.shape)
        case kinds.GATHER if position == 0:
            axes = [as_position(each) or Axis(()) for each in node.args[1:]]
            return _reindexed(chunks, axes, node.shape)
        case kinds.UPDATE if position == 1:
            return tuple(
                _with_edges((start + step * edge for edge in edges_of(own)[1:-1]), extent)
                for own, (start, step), extent in zip(chunks, node.attr, node.shape)
            )
        case kinds.RESHAPE:
            return _reshaped(chunks, source, node.shape)
    return tuple(own if n == m else (n,) for own, n, m in zip(chunks, node.shape, source))


def _reindexed(chunks: Chunks, axes: Sequence[Axis], shape: Shape) -> Chunks:
    result: list[tuple[int, ...]] = [(extent,) for extent in shape]
    for own, (terms, offset, mode) in zip(chunks, axes):
        if terms and len(own) > 1:
            axis, step = max(terms, key=lambda term: shape[term[0]] * abs(term[1]))
            if step:
                result[axis] = _stepped(own, 0 if mode == "wrap" else offset, step, shape[axis])
    return tuple(result)


@functools.lru_cache(maxsize=256)
def _stepped(extents: tuple[int, ...], offset: int, step: int, length: int) -> tuple[int, ...]:
    # A stencil leaves the edges where they are, or they would drift with each time step.
    if step == 1 and (length == sum(extents) or 2 * abs(offset) <= max(extents)):
        offset = 0
    edges = edges_of(extents)[1:-1]
    if step < 0:
        return _with_edges(((offset - edge) // -step + 1 for edge in edges), length)
    return _with_edges((-((offset - edge) // step) for edge in edges), length)


def _reshaped(chunks: Chunks, source: Shape, shape: Shape) -> Chunks:
    result: list[tuple[int, ...]] = [(extent,) for extent in shape]
    for own, theirs in axis_groups(shape, source):
        cut = next((axis for axis in theirs if source[axis] > 1), None)
        if cut is not None:
            axis = next(axis for axis in own if shape[axis] > 1)
            edges = (edge * shape[axis] // source[cut] for edge in edges_of(chunks[cut]))
            result[axis] = _with_edges(edges, shape[axis])
    return tuple(result)


def _with_edges(edges: Iterable[int], length: int) -> tuple[int, ...]:
    kept = sorted({0, length, *(edge for edge in edges if 0 < edge < length)})
    return tuple(stop - start for start, stop in itertools.pairwise(kept))
