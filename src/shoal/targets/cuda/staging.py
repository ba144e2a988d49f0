"""Copies to and from the host, through pinned chunks: one travels while the next is filled."""

import functools
import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

import cupy
import numpy as np
from cupy.cuda import runtime
from numpy.typing import NDArray

from shoal.targets.cuda.streams import Stream
from shoal.targets.forks import new_lock

CHUNK_BYTES = 4 << 20
_CHUNKS = 4


class _Chunk:
    def __init__(self) -> None:
        pinned = cupy.cuda.alloc_pinned_memory(CHUNK_BYTES)
        self.address, self.bytes = pinned.ptr, np.frombuffer(pinned, np.uint8, CHUNK_BYTES)
        self._copied = cupy.cuda.Event(disable_timing=True)

    def copy(self, destination: int, source: int, nbytes: int, stream: int) -> None:
        runtime.memcpyAsync(destination, source, nbytes, runtime.memcpyDefault, stream)
        runtime.eventRecord(self._copied.ptr, stream)

    def when_copied(self, nbytes: int) -> NDArray[Any]:
        runtime.eventSynchronize(self._copied.ptr)  # at once, if it was never recorded
        return self.bytes[:nbytes]


class Staging:
    def __init__(self, stream: Stream) -> None:
        self._stream, self._lock = stream, new_lock()

    def upload(self, address: int, source: NDArray[Any]) -> None:
        """Returns once `source` has been read, and before it has all arrived."""
        with self._lock, self._stream.on_device():
            for start, piece, chunk in self._pieces(source):
                chunk.when_copied(piece.size)[:] = piece
                chunk.copy(address + start, chunk.address, piece.size, self._stream.handle)

    def download(self, address: int, out: NDArray[Any]) -> None:
        with self._lock, self._stream.on_device():
            travelling: deque[tuple[NDArray[Any], _Chunk]] = deque()
            for start, piece, chunk in self._pieces(out):
                if len(travelling) == _CHUNKS:
                    _collect(*travelling.popleft())
                chunk.copy(chunk.address, address + start, piece.size, self._stream.handle)
                travelling.append((piece, chunk))
            for each in travelling:
                _collect(*each)

    @functools.cached_property
    def _chunks(self) -> Iterator[_Chunk]:
        return itertools.cycle([_Chunk() for _ in range(_CHUNKS)])

    def _pieces(self, host: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any], _Chunk]]:
        for start in range(0, host.size, CHUNK_BYTES):
            yield start, host[start : start + CHUNK_BYTES], next(self._chunks)


def _collect(piece: NDArray[Any], chunk: _Chunk) -> None:
    piece[:] = chunk.when_copied(piece.size)
