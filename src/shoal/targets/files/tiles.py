"""A regular grid of tiles from the origin, as Zarr's chunks are."""

import itertools
from collections.abc import Iterator

from shoal.graph.node import Shape
from shoal.targets.boxes import Box, Chunks


def tiles(box: Box, tile: Shape) -> Iterator[Box]:
    """The part of `box` in each tile that it meets."""
    along = [
        [(max(at, start), min(at + n, stop)) for at in range(start - start % n, stop, n)]
        for (start, stop), n in zip(box, tile)
    ]
    return itertools.product(*along)


def place_of(part: Box, tile: Shape) -> Shape:
    return tuple(start // n for (start, _), n in zip(part, tile))


def within(part: Box, box: Box) -> tuple[slice, ...]:
    return tuple(slice(start - at, stop - at) for (start, stop), (at, _) in zip(part, box))


def chunks_of(shape: Shape, tile: Shape) -> Chunks:
    return tuple(
        tuple(min(n, extent - at) for at in range(0, extent, n)) or (0,)
        for extent, n in zip(shape, tile)
    )
