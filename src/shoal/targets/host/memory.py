"""Buffers in this process's memory, from a pool: a fresh page costs more than the work on it."""

from __future__ import annotations

import ctypes
import gc
import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape
from shoal.targets import events
from shoal.targets.host.headroom import headroom
from shoal.targets.host.limits import usable_memory

ALIGNMENT = 128
_from_buffer: Any = ctypes.c_char.from_buffer
_PAGE = 4096
# Large blocks start at different offsets in a page, or the arrays of one loop would all compete
# for the same cache sets.
_STAGGERS = itertools.cycle(n * 3 * ALIGNMENT % _PAGE for n in range(_PAGE // ALIGNMENT))
_IDLE_SHARE_OF_MEMORY = 1 / 8
_MAX_SLACK = 16 << 20
UNCHECKED_BYTES = 16 << 20  # between two looks at the headroom, which take 0.2 ms each
# What arrays leave free, for those bytes and for LLVM and BLAS, which abort if they get no memory.
_SPARE_BYTES = 48 << 20
_SMALL_BYTES = 64 << 10
_MAX_RESIDENT_BYTES = 256 << 20


# An address, a size, and the array that owns the memory.
Block: TypeAlias = tuple[int, int, NDArray[Any]]


def size_class(nbytes: int) -> int:
    """At most an eighth more, so that arrays of similar sizes share blocks."""
    granule = min(max(ALIGNMENT, 1 << nbytes.bit_length() >> 4), _MAX_SLACK)
    return max(ALIGNMENT, -(-nbytes // granule) * granule)


class Pool:
    """Idle blocks by size. It takes no lock: blocks come back from finalizers, at any moment.

    Python drops a KeyboardInterrupt that is raised in a finalizer, and a loop of short calls spends
    6% of its time there. So small blocks are *resident*: they are counted even while lent, and come
    back by a bare `list.append`, which no signal can interrupt.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.idle_bytes = self._unchecked_bytes = 0
        self._idle: defaultdict[int, list[Block]] = defaultdict(list)
        self.resident_bytes, self._resident_limit = 0, min(_MAX_RESIDENT_BYTES, limit // 8)
        self._residents: defaultdict[int, list[Block]] = defaultdict(list)  # the idle ones

    def lend(self, size: int) -> tuple[Block, Callable[[], None]]:
        """A block, and what gives it back."""
        home = self._residents[size]
        try:
            block = home.pop()
        except IndexError:
            block = self.take(size)
            if not self._admits(size):
                return block, partial(self.give, block)
        return block, partial(home.append, block)

    def _admits(self, size: int) -> bool:
        if 8 * size > self._resident_limit:
            return False
        if self.resident_bytes + size > self._resident_limit:
            self._evict_residents()
        if has_room := self.resident_bytes + size <= self._resident_limit:
            self.resident_bytes += size
        return has_room

    def _evict_residents(self) -> None:
        for home in filter(None, list(self._residents.values())):
            with suppress(IndexError):
                while block := home.pop():
                    self.resident_bytes -= block[1]
                    self.give(block)

    def take(self, size: int) -> Block:
        try:
            block = self._idle[size].pop()
        except IndexError:
            return self._fresh(size)
        self.idle_bytes -= size
        return block

    def give(self, block: Block) -> None:
        size = block[1]
        if self.idle_bytes + self.resident_bytes + size <= self.limit:
            self.idle_bytes += size
            self._idle[size].append(block)

    def clear(self) -> None:
        self._evict_residents()
        self._idle, self.idle_bytes = defaultdict(list), 0

    def expect(self, nbytes: int) -> None:
        """Before anything takes this much fresh memory. Raises MemoryError if there is not room."""
        self._unchecked_bytes += nbytes
        if self._unchecked_bytes < UNCHECKED_BYTES:
            return
        if nbytes + _SPARE_BYTES <= headroom():
            self._unchecked_bytes = 0
        else:  # small results may use most of what is spare, so that the program can go on
            self.require(nbytes, _SPARE_BYTES if nbytes > _SMALL_BYTES else _SPARE_BYTES // 4)

    def require(self, nbytes: int, spare: int = 0, purpose: str = "for arrays") -> None:
        if nbytes + spare <= headroom():
            return
        gc.collect()
        self.clear()
        if nbytes + spare > (free := headroom()):
            raise MemoryError(
                f"cannot allocate {nbytes:,} bytes {purpose}: this process has room for "
                f"{max(0, free - spare):,} more; delete some arrays, or work in pieces"
            )

    def _fresh(self, size: int) -> Block:
        if 2 * (self.idle_bytes + size) > self.limit:  # the program has moved on to other sizes
            self.clear()
        self.expect(size)
        boundary, stagger = (_PAGE, next(_STAGGERS)) if size > 8 * _PAGE else (ALIGNMENT, 0)
        try:
            owner = np.empty(size + boundary + stagger, np.uint8)  # NumPy asks for huge pages
        except (MemoryError, ValueError):
            if not self.idle_bytes:
                raise MemoryError(
                    f"cannot allocate {size:,} bytes for an array; delete some, or work in pieces"
                ) from None
            self.clear()
            return self._fresh(size)
        return (-(-owner.ctypes.data // boundary) * boundary + stagger, size, owner)


pool = Pool(int(usable_memory() * _IDLE_SHARE_OF_MEMORY))


class _Exported:
    """Keeps a buffer alive for as long as a NumPy array shows it."""

    def __init__(self, buffer: HostBuffer, interface: dict[str, Any]) -> None:
        self.buffer = buffer
        self.__array_interface__ = interface


def strided_view(
    buffer: HostBuffer, dtype: DType, shape: Shape, offset: int, strides: Shape | None
) -> NDArray[Any]:
    """Offset and strides are in elements."""
    interface = {
        "version": 3,
        "data": (buffer.address + offset * dtype.itemsize, False),
        "shape": shape,
        "typestr": dtype.str,
        "strides": strides and tuple(stride * dtype.itemsize for stride in strides),
    }
    return np.asarray(_Exported(buffer, interface))


class HostBuffer(Buffer):
    __slots__ = ("address",)
    address: int

    @property
    def dense_bytes(self) -> int:
        """All its elements are within this many bytes from its address on; 0 if that is unknown."""
        return 0

    def to_host(self, shape: Shape, dtype: DType) -> NDArray[Any]:
        return strided_view(self, dtype, shape, 0, self.strides)


class PooledBuffer(HostBuffer):
    __slots__ = ("__del__", "_block")  # each buffer has its own finalizer
    strides = None
    is_borrowed = False

    def __init__(self, nbytes: int, size: int = 0) -> None:
        """`size` is `size_class(nbytes)`, for callers that know it."""
        self._block, self.__del__ = pool.lend(size or size_class(nbytes))
        self.address = self._block[0]
        if events.open_logs:
            logs = tuple(events.open_logs)
            events.count_bytes(logs, nbytes)
            self.__del__ = partial(_release_counted, self.__del__, logs, nbytes)

    @property
    def dense_bytes(self) -> int:
        return self._block[1]


def _release_counted(
    release: Callable[[], None],
    logs: tuple[events.Log, ...],
    nbytes: int,
    count: Any = events.count_bytes,  # which keeps it alive while the interpreter shuts down
) -> None:
    release()
    count(logs, -nbytes)


class BorrowedBuffer(HostBuffer):
    """A NumPy array's own memory."""

    __slots__ = ("_array", "strides")
    is_borrowed = True

    def __init__(self, array: NDArray[Any], address: int, strides: Shape | None) -> None:
        self._array, self.address, self.strides = array, address, strides

    @property
    def dense_bytes(self) -> int:
        array = self._array
        return array.ctypes.data + array.nbytes - self.address if array.flags.c_contiguous else 0


def borrowed(array: NDArray[Any]) -> BorrowedBuffer | None:
    """None if kernels cannot read the array as it is."""
    if not array.dtype.isnative:
        return None
    try:  # three times as quick as `ctypes.data`, but only for dense, writable arrays
        return BorrowedBuffer(array, ctypes.addressof(_from_buffer(array)), None)
    except (TypeError, ValueError):
        if array.flags.c_contiguous:
            return BorrowedBuffer(array, array.ctypes.data, None)
    if any(stride % array.itemsize for stride in array.strides):
        return None
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return BorrowedBuffer(array, array.ctypes.data, strides)


def empty(shape: Shape, dtype: DType) -> NDArray[Any]:
    """Like NumPy's, but a large one has pages that were touched before."""
    nbytes = math.prod(shape) * dtype.itemsize
    if nbytes <= 8 * _PAGE:
        return np.empty(shape, dtype)
    return PooledBuffer(nbytes).to_host(shape, dtype)


def copy_of(array: NDArray[Any]) -> PooledBuffer:
    buffer = PooledBuffer(array.nbytes)
    np.copyto(buffer.to_host(array.shape, dtypes.canonical(array.dtype)), array)
    return buffer
