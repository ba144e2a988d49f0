"""Copies between the client and the workers, a batch of chunks at a time."""

import math
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from shoal.graph import dtypes
from shoal.graph.node import Shape
from shoal.targets import boxes, events
from shoal.targets.boxes import Box, Chunks, Piece, shape_of, size_of, slices_of
from shoal.targets.dask import worker
from shoal.targets.dask.buffers import ChunkedBuffer, DaskBuffer, SourceBuffer
from shoal.targets.dask.planning.chunking import default_chunks
from shoal.targets.host.limits import check_fits
from shoal.targets.host.memory import empty

if TYPE_CHECKING:
    from shoal.targets.dask.target import DaskTarget

_BATCH_BYTES = 128 << 20
_Item = TypeVar("_Item")


def upload(
    target: "DaskTarget", array: NDArray[Any], chunks: Chunks | None = None
) -> ChunkedBuffer:
    """Each chunk is part of a task, and not scattered, so that it outlives its worker."""
    from dask.task_spec import Task

    from shoal.targets.dask.routing import spread
    from shoal.targets.dask.running import wait

    dtype, name = dtypes.canonical(array.dtype), f"shoal-upload-{uuid.uuid4().hex}"
    slots = target.cluster.slots()
    chunks = chunks or default_chunks(array.shape, dtype.itemsize, target.settings)
    places = list(boxes.places(chunks))
    parts = [boxes.view_of(array, boxes.box_of(chunks, place)) for place in places]
    futures = []
    with events.timed("copy", "to dask", array.nbytes):
        for batch in _batches((n, part.nbytes) for n, part in enumerate(parts)):
            copies = {(name, n): np.array(parts[n], dtype, order="C") for n in batch}
            tasks = {key: Task(key, worker.hold, values) for key, values in copies.items()}
            homes = {(name, n): spread(n, len(parts), slots) for n in batch}
            futures += target.cluster.submit(tasks, homes, list(tasks))
            wait(futures[-len(batch) :], set(tasks))
    buffer = ChunkedBuffer(target, array.shape, dtype, chunks, dict(zip(places, futures)))
    buffer.history.unclaimed_bytes = array.nbytes
    return buffer


def download(buffer: DaskBuffer, out: NDArray[Any] | None = None) -> NDArray[Any]:
    shape, char, _, _ = buffer.layout
    if out is None:
        check_fits(buffer.layout.nbytes)
        out = empty(shape, np.dtype(char))
    _fill(buffer, [(boxes.whole(shape), out)])
    return out


def download_span(buffer: DaskBuffer, start: int, stop: int) -> NDArray[Any]:
    """A range of its elements, in C order."""
    dtype = np.dtype(buffer.layout.dtype)
    check_fits((stop - start) * dtype.itemsize)
    span, at, wanted = empty((stop - start,), dtype), 0, []
    for box in _boxes_between(start, stop, buffer.layout.shape):
        wanted.append((box, span[at : at + size_of(box)].reshape(shape_of(box))))
        at += size_of(box)
    _fill(buffer, wanted)
    return span


def _boxes_between(start: int, stop: int, shape: Shape) -> Iterator[Box]:
    """Those that make up a range of elements in C order, in that order."""
    if not shape:
        yield ()
        return
    row = math.prod(shape[1:])
    while start < stop:
        first, within = divmod(start, row)
        if rows := 0 if within else (stop - start) // row:
            yield ((first, first + rows), *boxes.whole(shape[1:]))
            start += rows * row
        else:
            end = min(row, within + stop - start)
            yield from (((first, first + 1), *b) for b in _boxes_between(within, end, shape[1:]))
            start += end - within


def _fill(buffer: DaskBuffer, wanted: Sequence[tuple[Box, NDArray[Any]]]) -> None:
    shape, char, chunks, _ = buffer.layout
    itemsize = np.dtype(char).itemsize
    if chunks is None:
        chunks = default_chunks(shape, itemsize, buffer.target.settings)
    found = [(piece, out) for box, out in wanted if out.size for piece in boxes.pieces(box, chunks)]
    with events.timed("copy", "from dask", sum(out.nbytes for _, out in wanted)):
        if isinstance(buffer, SourceBuffer):
            for (place, in_chunk, in_box), out in found:
                corner = (start for start, _ in boxes.box_of(chunks, place))
                box = tuple((at + low, at + high) for at, (low, high) in zip(corner, in_chunk))
                out[slices_of(in_box)] = buffer.source.read(box)
            return
        assert isinstance(buffer, ChunkedBuffer)
        for batch in _batches((each, size_of(each[0].in_box) * itemsize) for each in found):
            for (piece, out), values in zip(batch, _gathered(buffer, [p for p, _ in batch])):
                out[slices_of(piece.in_box)] = values


def _gathered(buffer: ChunkedBuffer, pieces: Sequence[Piece]) -> list[NDArray[Any]]:
    from dask.task_spec import Task, TaskRef

    from shoal.targets.dask.running import explained

    cluster, name = buffer.target.cluster, f"shoal-window-{uuid.uuid4().hex}"
    held = buffer.live_futures()
    futures, tasks = [held[piece.place] for piece in pieces], {}
    for n, (place, box, _) in enumerate(pieces):
        if size_of(box) < size_of(boxes.box_of(buffer.chunks, place)):
            parts = (worker.Part(None, box),)
            tasks[name, n] = Task((name, n), worker.cut, parts, TaskRef(held[place].key))
    for (_, n), future in zip(tasks, cluster.submit(tasks, {}, list(tasks)) if tasks else ()):
        futures[n] = future
    with explained():
        results = cluster.client.gather(futures)
    return [values[0] if (name, n) in tasks else values for n, values in enumerate(results)]


def _batches(sized: Iterable[tuple[_Item, int]]) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    total = 0
    for item, nbytes in sized:
        if batch and total + nbytes > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += nbytes
    if batch:
        yield batch
