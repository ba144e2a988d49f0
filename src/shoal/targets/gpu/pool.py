"""Device memory that is kept for reuse, since allocating and freeing it stall the queue."""

import gc
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from shoal.targets.gpu.device import Device, Memory
from shoal.targets.host.memory import pool as host_pool
from shoal.targets.host.memory import size_class

_IDLE_SHARE_OF_MEMORY = 1 / 4
_MAX_EXACT_BYTES = 1 << 20
_MAX_SIZES = 1024
_Result = TypeVar("_Result")


class DevicePool:
    """Idle blocks by size. It takes no lock: `give` runs inside `__del__`, at any moment.

    A block may come back while kernels still use it. Its next user is behind them in the queue.
    """

    def __init__(self, device: Device, name: str) -> None:
        self.device, self.name = device, name
        self.limit = int(device.memory * _IDLE_SHARE_OF_MEMORY)
        self.idle_bytes = 0
        self._idle: defaultdict[int, list[Memory]] = defaultdict(list)

    def block_size(self, nbytes: int) -> int:
        """Small blocks have no slack, so that memory checkers see a kernel that overruns one."""
        exact = max(16, -(-nbytes // 16) * 16)
        if nbytes <= _MAX_EXACT_BYTES or (size := size_class(nbytes)) > self.device.largest_array:
            return exact
        part = self.device.limits.binding_bytes  # slack must not take a binding of its own
        return min(size, -(-nbytes // part) * part) if part else size

    def take(self, size: int) -> Memory:
        try:
            memory = self._idle[size].pop()
        except IndexError:
            return self._fresh(size)
        self.idle_bytes -= size
        # Memory that came back from a cycle of garbage has had its own `__del__` called too.
        return self._fresh(size) if gc.is_finalized(memory) else memory

    def give(self, memory: Memory, size: int) -> None:
        if size > self.limit:
            return
        if self.idle_bytes + size > self.limit or len(self._idle) > _MAX_SIZES:
            self.clear()  # the program has moved on to other sizes
        self.idle_bytes += size
        self._idle[size].append(memory)

    def clear(self) -> None:
        self._idle, self.idle_bytes = defaultdict(list), 0

    def with_room(self, attempt: Callable[[], _Result]) -> _Result:
        """If memory runs out, frees all that can be freed and tries once more."""
        try:
            return attempt()
        except MemoryError:
            pass  # its traceback holds what the attempt had allocated
        gc.collect()
        self.device.release_cached()  # which may give blocks back to this pool
        self.clear()
        self.device.synchronize()
        self.device.release_cached()
        return attempt()

    def _allocate(self, size: int) -> Memory:
        if self.device.is_emulated:  # its memory is the host's
            host_pool.expect(size)
        return self.device.allocate(size)

    def _fresh(self, size: int) -> Memory:
        try:
            if size > self.device.memory:
                raise MemoryError("that is more than it has")
            return self.with_room(lambda: self._allocate(size))
        except MemoryError as error:
            reason = str(error)
        raise MemoryError(
            f"cannot allocate {size:,} bytes on {self.name}, whose memory is "
            f"{self.device.memory:,} bytes ({reason}); delete some arrays, or work in pieces"
        )
