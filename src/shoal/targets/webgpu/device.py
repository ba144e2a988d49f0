"""One wgpu device, as the shared GPU runtime sees it."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from shoal.targets.gpu.device import Code, Device, Step, Work
from shoal.targets.gpu.launch import Limits
from shoal.targets.gpu.source import Source, wgsl
from shoal.targets.gpu.source.wgsl_atomics import WIDE_ATOMICS
from shoal.targets.gpu.source.wgsl_floats import FUSED_FMA
from shoal.targets.gpu.source.wgsl_loops import LIMITED_LOOPS
from shoal.targets.gpu.source.wgsl_memory import SLOW_TABLES
from shoal.targets.host.limits import usable_memory
from shoal.targets.webgpu.adapters import within_portable_limits
from shoal.targets.webgpu.copies import Copier
from shoal.targets.webgpu.launches import Bindings, Launches
from shoal.targets.webgpu.memory import OFFSET_ALIGNMENT, WORD, Span, new_buffer, round_up
from shoal.targets.webgpu.probing import accuracy_of, observed_features
from shoal.targets.webgpu.queue import Queue
from shoal.targets.webgpu.shaders import Shader

_ASSUMED_CARD_MEMORY = 8 << 30  # WebGPU does not tell
_MAX_RELEASED_BYTES = 256 << 20  # that queued work may be keeping alive
# llvmpipe took 11 s to compile the barriers of 13 row reductions. This is well within its loop cap.
_SERIAL_TERMS = 40_000
_MAX_BYTES = (1 << 32) - 16  # of an array, since a shader numbers its elements with 32 bits


class WebgpuDevice(Device):
    def __init__(self, device: Any, portable: bool = False) -> None:
        info = device.adapter.info
        self.queue = Queue(device)
        self.features = frozenset(() if portable else device.features)
        if "llvmpipe" in info["device"]:
            self.features |= {LIMITED_LOOPS, SLOW_TABLES}
        self.features |= observed_features(self.queue)
        self.dialect, self.accuracy = wgsl(self.features), accuracy_of(self.features)
        most = within_portable_limits(device.limits) if portable else device.limits
        self.largest_array = min(most["max-buffer-size"], _MAX_BYTES)
        self._most_blocks = most["max-compute-workgroups-per-dimension"]
        self._most_bindings = most["max-storage-buffers-per-shader-stage"]
        self._part_bytes = most["max-storage-buffer-binding-size"] & -OFFSET_ALIGNMENT
        self.description = f"{info['device']}, {info['backend_type']}" + ", portable" * portable
        self.fingerprint = f"{self.description} {info['description']}"
        self.is_emulated = info["adapter_type"] == "CPU"
        self._is_discrete = info["adapter_type"] == "DiscreteGPU"
        self.memory = _ASSUMED_CARD_MEMORY if self._is_discrete else usable_memory()
        usual = Limits(kinds=("webgpu", "gpu"), has_pow=False)
        threads = min(
            most["max-compute-invocations-per-workgroup"], most["max-compute-workgroup-size-x"]
        )
        self.limits = usual._replace(
            threads=min(usual.threads, 1 << threads.bit_length() - 1),
            tile_threads=threads,
            shared_bytes=min(usual.shared_bytes, most["max-compute-workgroup-storage-size"]),
            bindings=self._most_bindings,
            binding_bytes=self._part_bytes,
            has_float64={"shader-f64", "shader-int64"} <= self.features,
            serial_terms=_SERIAL_TERMS * (LIMITED_LOOPS in self.features),
            has_fma=FUSED_FMA in self.features,
            has_wide_atomics=self.features >= WIDE_ATOMICS,
        )
        self._copier = Copier(self.queue)
        self._bindings: Bindings = {}
        self._allocated = self._released = 0

    def takes_by_value(self, pointers: int, scalar_bytes: int) -> bool:
        return True  # they are always in a uniform buffer

    def allocate(self, nbytes: int) -> Span:
        if nbytes > self.largest_array:
            raise MemoryError(f"its max-buffer-size allows {self.largest_array:,} in one array")
        # The host's memory is promised freely, and the process killed when it is used.
        if not self._is_discrete and self._allocated + nbytes > self.memory:
            raise MemoryError(f"{self._allocated:,} bytes are in use")
        if self._released > _MAX_RELEASED_BYTES:
            self._released = 0
            self.queue.wait()
        span = Span(new_buffer(self.queue, nbytes), 0, nbytes, self._note_release)
        self._allocated += nbytes
        return span

    def borrow(self, buffer: Any, offset: int, size: int) -> Span:
        """Part of the user's own buffer."""
        span = Span(buffer, offset, size, lambda _: self._note_release(0))
        span.is_shared = True
        return span

    def release_cached(self) -> None:
        self._copier.release()

    def upload(self, memory: Span, source: NDArray[Any], offset: int = 0) -> None:
        self._copier.upload(memory, source, offset)

    def download(self, memory: Span, out: NDArray[Any], offset: int = 0) -> None:
        self._copier.download(memory, out, offset)

    def copy(self, source: Span, destination: Span, nbytes: int) -> None:
        """Within the wgpu device, and up to the end of a word."""
        self._copier.copy(source, destination, round_up(nbytes, WORD))

    def zero(self, memory: Span, nbytes: int) -> None:
        with self.queue.guarded():
            self.queue.device.queue.write_buffer(memory.buffer, memory.offset, bytes(nbytes))

    def compile(self, source: Source) -> tuple[Code, bytes]:
        shader = Shader(source, self.queue, self._most_bindings, self._part_bytes)
        return shader, b""  # drivers keep their own caches

    def load(self, source: Source, binary: bytes) -> Code | None:
        return None

    def bind(self, steps: Sequence[Step]) -> Work:
        return Launches(steps, self.queue, self._bindings, self._most_blocks)

    def synchronize(self) -> None:
        self.queue.wait()

    def _note_release(self, nbytes: int) -> None:
        self._allocated -= nbytes
        self._released += nbytes
        self._bindings.clear()  # a bind group would keep the buffer alive
