"""Boxes of an array's elements, and the chunks that they cross."""

import bisect
import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from shoal.graph.node import Shape

Span: TypeAlias = tuple[int, int]  # start and stop
Box: TypeAlias = tuple[Span, ...]
Chunks: TypeAlias = tuple[tuple[int, ...], ...]  # the extents along each axis, as in dask.array
Place: TypeAlias = tuple[int, ...]  # of a chunk in its grid


class Piece(NamedTuple):
    """The part of a box that one chunk holds."""

    place: Place
    in_chunk: Box
    in_box: Box


def whole(shape: Shape) -> Box:
    return tuple((0, extent) for extent in shape)


def shape_of(box: Box) -> Shape:
    return tuple([stop - start for start, stop in box])


def size_of(box: Box) -> int:
    return math.prod([stop - start for start, stop in box])


def slices_of(box: Box) -> tuple[slice, ...]:
    return tuple([slice(start, stop) for start, stop in box])


def view_of(array: NDArray[Any], box: Box) -> NDArray[Any]:
    """An array even if it is 0-d, where an empty index would give a scalar."""
    return array[slices_of(box)] if box else array[...]


def one_chunk(shape: Shape) -> Chunks:
    return tuple((extent,) for extent in shape)


def places(chunks: Chunks) -> Iterator[Place]:
    """In C order."""
    return itertools.product(*(range(len(extents)) for extents in chunks))


@functools.lru_cache(maxsize=256)
def edges_of(extents: tuple[int, ...]) -> tuple[int, ...]:
    return (0, *itertools.accumulate(extents))


def box_of(chunks: Chunks, place: Place) -> Box:
    return tuple((edges[n], edges[n + 1]) for edges, n in zip(map(edges_of, chunks), place))


def pieces(box: Box, chunks: Chunks) -> Iterator[Piece]:
    """A box that wraps round may meet a chunk more than once. For a file, pass `one_chunk`."""
    along = [list(_crossings(span, edges_of(extents))) for span, extents in zip(box, chunks)]
    for parts in itertools.product(*along):
        yield Piece(*zip(*parts)) if parts else Piece((), (), ())


def _crossings(span: Span, edges: tuple[int, ...]) -> Iterator[tuple[int, Span, Span]]:
    start, stop = span
    at = start
    while at < stop:
        position = at % edges[-1]
        chunk = bisect.bisect_right(edges, position) - 1
        length = min(stop - at, edges[chunk + 1] - position)
        first = position - edges[chunk]
        yield chunk, (first, first + length), (at - start, at - start + length)
        at += length
