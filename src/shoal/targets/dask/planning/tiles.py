"""Tiles in place of slabs that would be mostly halo, or that would cross a file's rows."""

import math
from collections.abc import Collection, Sequence

from shoal.graph.node import Node, Shape
from shoal.targets.boxes import Chunks
from shoal.targets.dask.planning.chunking import regular
from shoal.targets.dask.planning.traits import TraitTable
from shoal.targets.dask.planning.windows import Walk

_FILE_RUN_BYTES = 1024  # what each separate run of a file costs, beyond its own bytes
_SHORT_RUN_BYTES = 256  # a shorter row in memory costs as much as this one
_MIN_ELEMENTS = 1 << 16  # a smaller chunk costs its task, whatever it reads
_TOLERATED = 1.15  # times the bytes of the arrays, or of better tiles
_WORTH_MOVING = 1.5  # the same, where new chunks would first take stored ones apart


def tiled(
    nodes: Sequence[Node],
    chunks: Chunks,
    axes: Sequence[int],
    traits: TraitTable,
    stored: Collection[Node],
) -> Chunks:
    """Chunks of about the same size, cut along `axes`, if their tasks would move far less."""
    shape, extents = nodes[0].shape, tuple(map(max, chunks))
    volume = math.prod(extents)
    if volume < _MIN_ELEMENTS:
        return chunks

    def traffic(tile: Shape) -> tuple[float, list[Node]]:
        """What all tasks read and write, and the arrays that they read."""
        box = tuple(((n - own) // 2, (n + own) // 2) for n, own in zip(shape, tile))
        visited = Walk(traits, [(node, box) for node in nodes]).finish(stored).visited
        read = [node for node, windows in visited.items() if windows[0].recipe is None]
        moved = sum(
            _bytes(node, window.shape, traits.is_in_file(node))
            for node in read
            for window in visited[node]
        )
        # What comes from a file probably goes to one.
        moved += sum(_bytes(node, tile, any(map(traits.is_in_file, read))) for node in nodes)
        return moved * nodes[0].size / math.prod(tile), read

    before, read = traffic(extents)
    tolerated = _TOLERATED if any(map(traits.is_in_file, read)) or stored else _WORTH_MOVING
    if before <= tolerated * sum(node.nbytes for node in (*read, *nodes)):
        return chunks
    tile = shape
    while math.prod(tile) > volume:
        halves = [(*tile[:a], -(-tile[a] // 2), *tile[a + 1 :]) for a in axes if tile[a] > 1]
        tile = min(halves, key=lambda half: traffic(half)[0])
    return tuple(map(regular, shape, tile)) if tolerated * traffic(tile)[0] < before else chunks


def _bytes(node: Node, part: Shape, is_file: bool) -> int:
    cut = [axis for axis, (own, extent) in enumerate(zip(part, node.shape)) if own < extent]
    nbytes = math.prod(part) * node.dtype.itemsize
    runs = math.prod(part[: cut[-1]]) if cut else 0
    return nbytes + runs * _FILE_RUN_BYTES if is_file else max(nbytes, runs * _SHORT_RUN_BYTES)
