"""Copies of any bytes, where WebGPU copies only whole words of buffers that allow it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.targets.webgpu.adapters import wgpu
from shoal.targets.webgpu.memory import OFFSET_ALIGNMENT, WORD, Span, new_buffer, round_up
from shoal.targets.webgpu.queue import Queue

_CHUNK_BYTES = 16 << 20  # of a copy, which passes through a buffer of this size
_MAX_UPLOADING_BYTES = 8 * _CHUNK_BYTES
_LEAST_UPLOAD_BYTES = 64 << 10  # what a small upload counts for
_THREADS = 64

_PATCH = """
struct Patch { word: u32, mask: u32, bits: u32 }
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<uniform> change: Patch;

@compute @workgroup_size(1)
fn main() {
    words[change.word] = (words[change.word] & ~change.mask) | change.bits;
}
"""
_COPY = f"""
@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;
@group(0) @binding(2) var<uniform> skipped: u32;

@compute @workgroup_size({_THREADS})
fn main(@builtin(global_invocation_id) thread: vec3<u32>) {{
    if (thread.x < arrayLength(&destination)) {{
        destination[thread.x] = source[skipped + thread.x];
    }}
}}
"""


class Copier:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._device, limits = queue, queue.device, queue.device.limits
        self._chunk_bytes = -OFFSET_ALIGNMENT & min(
            _CHUNK_BYTES,
            limits["max-buffer-size"] - WORD,
            limits["max-storage-buffer-binding-size"] - OFFSET_ALIGNMENT - WORD,
            (limits["max-compute-workgroups-per-dimension"] - 1) * _THREADS * WORD,
        )
        self._readable: Any = None
        self._shaders: dict[str, tuple[Any, Any]] = {}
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
            with self._queue.guarded():
                span.check(self._queue)
                piece = out[first : first + self._chunk_bytes]
                self._read(span.buffer, span.offset + offset + first, piece)

    def copy(self, source: Span, destination: Span, nbytes: int) -> None:
        """Whole words, from the start of each."""
        with self._queue.guarded():
            source.check(self._queue)
            self._copy(source.buffer, source.offset, destination.buffer, nbytes)

    def _copy(self, source: Any, start: int, destination: Any, nbytes: int) -> None:
        if source.usage & wgpu().BufferUsage.COPY_SRC:
            encoder = self._device.create_command_encoder()
            encoder.copy_buffer_to_buffer(source, start, destination, 0, nbytes)
            self._queue.submit(encoder)
            return
        for first in range(0, nbytes, self._chunk_bytes):
            size, skipped = min(self._chunk_bytes, nbytes - first), start % OFFSET_ALIGNMENT
            parts = (source, start + first - skipped, skipped + size), (destination, first, size)
            self._run(_COPY, parts, [skipped // WORD], -(-size // (WORD * _THREADS)))

    def _bound_uploads(self, nbytes: int) -> None:
        """wgpu keeps a copy of what is written until a later submission has finished."""
        self._uploading += max(nbytes, _LEAST_UPLOAD_BYTES)
        if self._uploading > _MAX_UPLOADING_BYTES:
            self._queue.wait()
            self._uploading = 0

    def _read(self, buffer: Any, start: int, out: NDArray[Any]) -> None:
        skipped = start % WORD
        start, size = start - skipped, round_up(skipped + out.size, WORD)
        if not buffer.usage & wgpu().BufferUsage.COPY_SRC:
            source, buffer = buffer, new_buffer(self._queue, size)
            self._copy(source, start, buffer, size)
            start = 0
        # Taken, so that an interrupted read leaves no mapped buffer for the next.
        readable, self._readable = self._readable, None
        if readable is None or readable.size < size:
            readable = self._device.create_buffer(size=size, usage="MAP_READ|COPY_DST")
        self._copy(buffer, start, readable, size)
        readable.map_sync("READ_NOSYNC", 0, size)
        mapped = readable.read_mapped(0, size, copy=False)
        out[:] = np.frombuffer(mapped, np.uint8, out.size, skipped)
        readable.unmap()
        self._readable, self._uploading, self._queue.queued = readable, 0, 0

    def _patch(self, buffer: Any, start: int, source: NDArray[Any]) -> None:
        """Writes part of one word. A shader does it, so that nothing waits for the other part."""
        word, byte = divmod(start % OFFSET_ALIGNMENT, WORD)
        mask, bits = (1 << 8 * source.size) - 1, int.from_bytes(source.tobytes(), "little")
        part = buffer, start - start % OFFSET_ALIGNMENT, (word + 1) * WORD
        self._run(_PATCH, [part], [word, mask << 8 * byte, bits << 8 * byte], 1)

    def _run(
        self, text: str, parts: Sequence[tuple[Any, int, int]], words: list[int], blocks: int
    ) -> None:
        """Each part is a buffer, an offset and a size. The words are the shader's uniform."""
        device = self._device
        if text not in self._shaders:
            stage = {"module": device.create_shader_module(code=text), "entry_point": "main"}
            self._shaders[text] = (
                device.create_compute_pipeline(layout="auto", compute=stage),
                device.create_buffer(size=4 * WORD, usage="UNIFORM|COPY_DST"),
            )
        pipeline, uniform = self._shaders[text]
        device.queue.write_buffer(uniform, 0, np.array(words, "<u4"))
        resources = [*(dict(zip(("buffer", "offset", "size"), part)) for part in parts), uniform]
        entries = [{"binding": n, "resource": resource} for n, resource in enumerate(resources)]
        group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        encoder = device.create_command_encoder()
        commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, group)
        commands.dispatch_workgroups(blocks)
        commands.end()
        self._queue.submit(encoder)
