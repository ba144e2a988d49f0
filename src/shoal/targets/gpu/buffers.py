"""Arrays in a device's memory, and their copies to and from the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape, c_strides
from shoal.targets import events
from shoal.targets.gpu.device import Memory
from shoal.targets.gpu.pool import DevicePool
from shoal.targets.host.memory import copy_of, empty
from shoal.targets.spans import read_spanned

# By the id of its buffer. Were it held only by a buffer in a cycle, the collector would finalize
# the two together, and the pool would be given memory that its API had freed.
_in_use: dict[int, Memory] = {}


class DeviceBuffer(Buffer):
    __slots__ = ("memory", "pool")
    memory: Memory  # it starts at the first element
    pool: DevicePool  # that of the one target that can read it
    is_remote = True

    def to_host(self, shape: Shape, dtype: DType) -> NDArray[Any]:
        return self.read(dtype, shape, 0, self.strides or c_strides(shape))

    def copy_to(self, out: NDArray[Any]) -> None:
        if self.strides is None:
            self.read_into(out, 0)
        else:
            out[...] = self.to_host(out.shape, dtypes.canonical(out.dtype))

    def read_into(self, out: NDArray[Any], byte_offset: int) -> None:
        is_direct = out.flags.c_contiguous and out.dtype.isnative
        dense = out if is_direct else empty(out.shape, dtypes.canonical(out.dtype))
        self._download(dense, byte_offset)
        if not is_direct:
            out[...] = dense

    def read(self, dtype: DType, shape: Shape, offset: int, strides: Shape) -> NDArray[Any]:
        def fetch(start: int, stop: int) -> NDArray[Any]:
            span = empty((stop - start,), dtype)
            self._download(span, start * dtype.itemsize)
            return span

        return np.empty(shape, dtype) if 0 in shape else read_spanned(fetch, shape, offset, strides)

    def write(self, array: NDArray[Any], byte_offset: int = 0) -> None:
        if not array.size:
            return
        with events.timed("copy", f"to {self.pool.name}", array.nbytes):
            if self._is_halved(array.dtype):
                array, byte_offset = _as_singles(array), byte_offset // 2
            elif not (array.flags.c_contiguous and array.dtype.isnative):
                array = copy_of(array).to_host(array.shape, dtypes.canonical(array.dtype))
            self.pool.device.upload(self.memory, _bytes_of(array), byte_offset)

    def _download(self, out: NDArray[Any], byte_offset: int) -> None:
        if self._is_halved(out.dtype):
            singles = empty(out.shape, dtypes.single(out.dtype))
            self._download(singles, byte_offset // 2)
            out[...] = singles
        elif out.size:
            with events.timed("copy", f"from {self.pool.name}", out.nbytes):
                self.pool.device.download(self.memory, _bytes_of(out), byte_offset)

    def _is_halved(self, dtype: DType) -> bool:
        """A device without float64 holds it as float32."""
        return dtypes.is_double(dtype) and not self.pool.device.limits.has_float64


class OwnedBuffer(DeviceBuffer):
    """Never empty, and readable up to the next multiple of 16 bytes."""

    __slots__ = ("_counted", "size")
    strides = None
    is_borrowed = False

    def __init__(self, pool: DevicePool, nbytes: int, size: int = 0) -> None:
        """`size` is `pool.block_size(nbytes)`, for callers that know it."""
        self.size = 0  # while it is 0, the memory does not go back to the pool
        self._counted: tuple[tuple[events.Log, ...], int] | None = None
        size = size or pool.block_size(nbytes)
        self.pool, self.memory = pool, pool.take(size)
        self.size = size
        _in_use[id(self)] = self.memory
        if events.open_logs:
            self._counted = tuple(events.open_logs), nbytes
            events.count_bytes(*self._counted)

    def give_away(self) -> Memory:
        """Its memory, which will not go back to the pool."""
        self.size = 0
        return self.memory

    # The defaults keep them alive while the interpreter shuts down.
    def __del__(self, count: Any = events.count_bytes, in_use: Any = _in_use) -> None:
        in_use.pop(id(self), None)
        if not hasattr(self, "_counted"):  # Ctrl-C came before it was set up
            return
        if self.size:
            self.pool.give(self.memory, self.size)
        if self._counted:
            count(self._counted[0], -self._counted[1])


class ForeignBuffer(DeviceBuffer):
    """Another library's memory. It needs `strides` unless it is aligned and padded as ours is."""

    __slots__ = ("strides",)
    is_borrowed = True

    def __init__(self, pool: DevicePool, memory: Memory, strides: Shape | None) -> None:
        self.pool, self.memory, self.strides = pool, memory, strides


def _as_singles(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy warns of any number that is too large for float32."""
    return array.astype(dtypes.single(array.dtype), order="C")


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(array).reshape(-1).view(np.uint8)
