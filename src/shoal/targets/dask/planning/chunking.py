"""Chunks for an array by itself. `sizing.py` adapts them to the work that computes it."""

import math
from collections.abc import Collection

from shoal.graph.node import Shape
from shoal.targets.boxes import Chunks, one_chunk
from shoal.targets.dask.planning.plan import Settings

# A stencil's task holds about five chunks, and the rest of the memory is for stored ones.
_CHUNKS_IN_MEMORY = 24
_MAX_CHUNK_BYTES = 64 << 20
_MIN_SHARED_BYTES = 1 << 20  # less is not worth a task of its own


def chunk_bytes(settings: Settings) -> int:
    if isinstance(settings.chunks, int):
        return settings.chunks
    return max(1, min(_MAX_CHUNK_BYTES, settings.memory // _CHUNKS_IN_MEMORY))


def asked_chunks(shape: Shape, settings: Settings) -> Chunks | None:
    """The user's extents, if they are for this rank. As in dask.array, -1 is a whole axis."""
    asked = settings.chunks
    if not isinstance(asked, tuple) or len(asked) != len(shape):
        return None
    return tuple(regular(extent, own if own > 0 else extent) for extent, own in zip(shape, asked))


def default_chunks(
    shape: Shape,
    itemsize: int,
    settings: Settings,
    multiples_of: Chunks | None = None,
    whole_axes: Collection[int] = (),
) -> Chunks:
    """Slabs of the leading axes, enough for every worker. `multiples_of` are a file's chunks."""
    if 0 in shape:
        return one_chunk(shape)
    if asked := asked_chunks(shape, settings):
        return tuple((shape[n],) if n in whole_axes else own for n, own in enumerate(asked))
    nbytes, limit = math.prod(shape) * itemsize, chunk_bytes(settings)
    if not isinstance(settings.chunks, int):
        rounds = -(-nbytes // (limit * settings.workers))
        shares = min(settings.workers, max(1, nbytes // _MIN_SHARED_BYTES))
        count = max(-(-nbytes // limit), shares) if rounds == 1 else rounds * settings.workers
        limit = -(-nbytes // count)
    extents = list(shape)
    for axis, extent in enumerate(shape):
        size = math.prod(extents) * itemsize
        if size <= limit:
            break
        if axis not in whole_axes:
            unit = max(multiples_of[axis]) if multiples_of else 1
            units = limit * extent // (size * unit)
            # Rounding up keeps the count, but the user's bytes are a limit.
            if units and not isinstance(settings.chunks, int):
                extents[axis] = min(extent, -(-limit * extent // (size * unit)) * unit)
                break
            extents[axis] = min(extent, max(1, units) * unit)
    return tuple(map(regular, shape, extents))


def regular(length: int, extent: int) -> tuple[int, ...]:
    """Equal chunks, and what is left over."""
    if extent >= length:
        return (length,)
    count, rest = divmod(length, extent)
    return (extent,) * count + ((rest,) if rest else ())
