"""Makes chunks larger or smaller, to suit a task's memory."""

import math
from collections.abc import Sequence

from shoal.errors import UnsupportedError
from shoal.graph.node import Shape
from shoal.targets.boxes import Chunks
from shoal.targets.dask.planning.seam import Passes

# A task's operands and results get this part of its memory. The rest is for the pieces that they
# are assembled from, for temporaries and for stored chunks.
_SHARES = 4


def room(passes: Passes) -> int:
    """In bytes."""
    return passes.settings.memory // _SHARES


def largest(chunks: Chunks) -> Shape:
    return tuple(map(max, chunks))


def halved(extents: Shape) -> Shape:
    return tuple(half for n in extents for half in (n - n // 2, n // 2) if half)


def joined(extents: Shape, count: int) -> Shape:
    return tuple(sum(extents[at : at + count]) for at in range(0, len(extents), count))


def with_axis(chunks: Chunks, axis: int, extents: Shape) -> Chunks:
    return (*chunks[:axis], extents, *chunks[axis + 1 :])


def summarised(chunks: Chunks, axes: Sequence[int]) -> Chunks:
    """With one element for each chunk along the axes."""
    return tuple((1,) * len(own) if axis in axes else own for axis, own in enumerate(chunks))


def with_small_summaries(
    chunks: Chunks, axes: Sequence[int], itemsize: int, passes: Passes
) -> Chunks:
    """Chunks of the same size, but deep enough along the axes that their summaries can be stored.

    The sum of a film whose chunks are frames would otherwise have partial sums as large as itself.
    """
    while not passes.fits(_SHARES * itemsize * math.prod(map(sum, summarised(chunks, axes)))):
        deeper = [axis for axis in axes if len(chunks[axis]) > 1]
        thinner = [axis for axis, own in enumerate(chunks) if axis not in axes and max(own) > 1]
        if not deeper or not thinner:
            break
        chunks = with_axis(chunks, deeper[-1], joined(chunks[deeper[-1]], 2))
        chunks = with_axis(chunks, thinner[0], halved(chunks[thinner[0]]))
    return chunks


def too_large(operation: str, what: str, nbytes: int, passes: Passes) -> UnsupportedError:
    return UnsupportedError(
        f"{operation}: the dask target does not distribute this, so one task would hold {what} "
        f"({nbytes:,} bytes), and a task has room for {room(passes):,}; give the workers more "
        'memory, or move the operands with to_device("cpu") first'
    )
