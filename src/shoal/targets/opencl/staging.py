"""Copies through pinned memory, which a GPU reads and writes several times as fast as any other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.targets.forks import new_lock
from shoal.targets.opencl.platforms import pyopencl

CHUNK_BYTES = 4 << 20


class Staging:
    """Two chunks, so that the host copies one while the device copies the other."""

    def __init__(self, queue: Any, chunk_bytes: int = CHUNK_BYTES) -> None:
        self._cl = cl = pyopencl()
        self._queue, self._chunk_bytes, self._lock = queue, chunk_bytes, new_lock()
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        pinned = cl.Buffer(queue.context, flags, 2 * chunk_bytes)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        self._chunks, _ = cl.enqueue_map_buffer(
            queue, pinned, access, 0, (2, chunk_bytes), np.uint8
        )
        self._copies: list[Any] = [None, None]  # the latest that used each chunk
        self._turn = 0

    def upload(self, memory: Any, source: NDArray[Any], offset: int) -> None:
        """Returns once `source` has been read, which may be before the device has it."""
        with self._lock:
            for start in range(0, source.size, self._chunk_bytes):
                piece = source[start : start + self._chunk_bytes]
                chunk = self._free_chunk(piece.size)
                chunk[:] = piece
                self._start(memory, chunk, dst_offset=offset + start)

    def download(self, memory: Any, out: NDArray[Any], offset: int) -> None:
        with self._lock:
            arriving: list[tuple[NDArray[Any], NDArray[Any], Any]] = []
            for start in range(0, out.size, self._chunk_bytes):
                piece = out[start : start + self._chunk_bytes]
                chunk = self._free_chunk(piece.size)
                copy = self._start(chunk, memory, src_offset=offset + start)
                arriving.append((piece, chunk, copy))
                if len(arriving) == 2:
                    _receive(*arriving.pop(0))
            _receive(*arriving.pop())

    def _free_chunk(self, nbytes: int) -> NDArray[Any]:
        self._turn ^= 1
        if (copy := self._copies[self._turn]) is not None:
            copy.wait()
        chunk: NDArray[Any] = self._chunks[self._turn, :nbytes]
        return chunk

    def _start(self, destination: Any, source: Any, **offset: int) -> Any:
        copy = self._cl.enqueue_copy(self._queue, destination, source, is_blocking=False, **offset)
        self._copies[self._turn] = copy
        self._queue.flush()
        return copy


def _receive(piece: NDArray[Any], chunk: NDArray[Any], copy: Any) -> None:
    copy.wait()
    piece[:] = chunk
