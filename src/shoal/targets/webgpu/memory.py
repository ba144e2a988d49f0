"""Buffers on a wgpu device, and copies of any bytes, where WebGPU itself copies whole words."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.targets.webgpu.queue import Queue

WORD = 4
OFFSET_ALIGNMENT = 256  # of a binding, on any adapter
_USAGE = "STORAGE|VERTEX|INDEX|INDIRECT|COPY_SRC|COPY_DST"
_CHUNK_BYTES = 16 << 20  # of a copy, which passes through a buffer of this size
_MAX_UPLOADING_BYTES = 8 * _CHUNK_BYTES

_PATCH = """
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<uniform> change: vec4<u32>;

@compute @workgroup_size(1)
fn main() {
    words[change.x] = (words[change.x] & ~change.y) | change.z;
}
"""


class Span:
    """Bytes of a `wgpu.GPUBuffer`. `on_release` is told the size when nothing refers to them."""

    __slots__ = ("_on_release", "buffer", "offset", "size")

    def __init__(self, buffer: Any, offset: int, size: int, on_release: Callable[[int], None]):
        self.buffer, self.offset, self.size, self._on_release = buffer, offset, size, on_release

    def __del__(self) -> None:
        self._on_release(self.size)


def round_up(nbytes: int, multiple: int) -> int:
    return nbytes + -nbytes % multiple


def new_buffer(queue: Queue, nbytes: int) -> Any:
    with queue.guarded():
        return queue.device.create_buffer(size=nbytes, usage=_USAGE)


class Copier:
    def __init__(self, queue: Queue, chunk_bytes: int = _CHUNK_BYTES) -> None:
        self._queue, self._device, self._chunk_bytes = queue, queue.device, chunk_bytes
        self._readable: Any = None
        self._patcher: tuple[Any, Any] | None = None
        self._uploading = 0

    def release(self) -> None:
        self._readable = None

    def upload(self, span: Span, source: NDArray[Any], offset: int) -> None:
        start = span.offset + offset
        head = min(-start % WORD, source.size)
        tail = head + (source.size - head) // WORD * WORD
        with self._queue.guarded():
            for first in range(head, tail, self._chunk_bytes):
                piece = source[first : min(first + self._chunk_bytes, tail)]
                self._device.queue.write_buffer(span.buffer, start + first, piece)
                self._bound_uploads(piece.size)
            if head:
                self._patch(span.buffer, start, source[:head])
            if tail < source.size:
                self._patch(span.buffer, start + tail, source[tail:])

    def download(self, span: Span, out: NDArray[Any], offset: int) -> None:
        for first in range(0, out.size, self._chunk_bytes):
            piece = out[first : first + self._chunk_bytes]
            with self._queue.guarded():
                self._read(span.buffer, span.offset + offset + first, piece)

    def _bound_uploads(self, nbytes: int) -> None:
        """wgpu keeps a copy of what is written until a later submission has finished."""
        self._uploading += max(nbytes, 64 << 10)
        if self._uploading > _MAX_UPLOADING_BYTES:
            self._queue.submit(self._device.create_command_encoder())
            self._queue.wait()
            self._uploading = 0

    def _read(self, buffer: Any, start: int, out: NDArray[Any]) -> None:
        skipped = start % WORD
        size = round_up(skipped + out.size, WORD)
        # Taken, so that an interrupted read leaves no mapped buffer for the next.
        readable, self._readable = self._readable, None
        if readable is None or readable.size < size:
            readable = self._device.create_buffer(size=size, usage="MAP_READ|COPY_DST")
        encoder = self._device.create_command_encoder()
        encoder.copy_buffer_to_buffer(buffer, start - skipped, readable, 0, size)
        self._queue.submit(encoder)
        readable.map_sync("READ_NOSYNC", 0, size)
        mapped = readable.read_mapped(0, size, copy=False)
        out[:] = np.frombuffer(mapped, np.uint8, out.size, skipped)
        readable.unmap()
        self._readable, self._uploading, self._queue.queued = readable, 0, 0

    def _patch(self, buffer: Any, start: int, source: NDArray[Any]) -> None:
        """Writes part of one word. A shader does it, so that nothing waits for the other part."""
        device, shift = self._device, 8 * (start % WORD)
        if self._patcher is None:
            stage = {"module": device.create_shader_module(code=_PATCH), "entry_point": "main"}
            self._patcher = (
                device.create_compute_pipeline(layout="auto", compute=stage),
                device.create_buffer(size=4 * WORD, usage="UNIFORM|COPY_DST"),
            )
        pipeline, change = self._patcher
        word = start % OFFSET_ALIGNMENT // WORD
        mask, bits = (1 << 8 * source.size) - 1, int.from_bytes(source.tobytes(), "little")
        device.queue.write_buffer(change, 0, np.array([word, mask << shift, bits << shift], "<u4"))
        base = start - start % OFFSET_ALIGNMENT
        words = {"buffer": buffer, "offset": base, "size": (word + 1) * WORD}
        entries = [{"binding": 0, "resource": words}, {"binding": 1, "resource": change}]
        group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, group)
        commands.dispatch_workgroups(1)
        commands.end()
        self._queue.submit(encoder)
