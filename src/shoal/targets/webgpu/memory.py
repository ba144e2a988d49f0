"""Buffers on a wgpu device."""

from collections.abc import Callable
from typing import Any

from shoal.targets.webgpu.adapters import wgpu
from shoal.targets.webgpu.queue import Queue

WORD = 4
OFFSET_ALIGNMENT = 256  # of a binding, on any adapter
_USAGE = "STORAGE|VERTEX|INDEX|INDIRECT|COPY_SRC|COPY_DST"


class Span:
    """Bytes of a `wgpu.GPUBuffer`. `on_release` is told the size when nothing refers to them."""

    __slots__ = ("_on_release", "buffer", "is_shared", "offset", "size")

    def __init__(self, buffer: Any, offset: int, size: int, on_release: Callable[[int], None]):
        self.buffer, self.offset, self.size, self._on_release = buffer, offset, size, on_release
        self.is_shared = False  # with the user, who can destroy the buffer

    def __del__(self) -> None:
        self._on_release(self.size)

    def check(self, queue: Queue) -> None:
        """wgpu aborts the process when work is submitted with a destroyed or a mapped buffer."""
        if self.is_shared and (state := state_of(self.buffer, queue)) != "unmapped":
            raise ValueError(
                f"an array's wgpu buffer is {state}; leave a buffer as it is while an array "
                "shares it, or give the array a copy"
            )


def round_up(nbytes: int, multiple: int) -> int:
    return nbytes + -nbytes % multiple


def new_buffer(queue: Queue, nbytes: int) -> Any:
    with queue.guarded():
        return queue.device.create_buffer(size=nbytes, usage=_USAGE)


def state_of(buffer: Any, queue: Queue) -> str:
    """Its `map_state`, or "destroyed"."""
    try:
        if buffer.size:  # a write of one byte is always refused, and only the reason tells
            queue.device.queue.write_buffer(buffer, 0, b"\0")
    except wgpu().GPUError as refusal:
        if "has been destroyed" in str(refusal):
            return "destroyed"
    return str(buffer.map_state)
