"""One OpenCL device and its queue."""

import atexit
import contextlib
import functools
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.errors import ShoalError
from shoal.targets.accuracy import Accuracy
from shoal.targets.forks import new_lock
from shoal.targets.gpu.device import Code, Device, Memory, Step, Work
from shoal.targets.gpu.forking import ForkGuard
from shoal.targets.gpu.launch import Limits
from shoal.targets.gpu.source import OPENCL, Source
from shoal.targets.opencl import pocl
from shoal.targets.opencl.platforms import pyopencl
from shoal.targets.opencl.staging import Staging

# The host may be this many runs ahead. Without a bound, a long loop would queue all its steps,
# and neither Ctrl-C nor the end of the program could stop them.
_MAX_QUEUED_RUNS = 64
_RESERVED_SHARED_BYTES = 1 << 10  # drivers keep a little of a block's memory for themselves
# PoCL keeps what it builds on disk, and asking it for a binary would compile each kernel again,
# for blocks of any size, which takes up to three times as long. So Shoal's cache holds only this.
_KEPT_BY_DRIVER = b"in the driver's own cache"
_ULPS = {"divide": 2.5, "reciprocal": 2.5, "sqrt": 3.0}  # what OpenCL allows any device
_ZERO = np.zeros(1, np.int64)

_devices: "weakref.WeakSet[OpenclDevice]" = weakref.WeakSet()
fork_guard = ForkGuard("OpenCL", lambda: _devices)
_is_exiting = False
_MAX_EXIT_SECONDS = 10.0


class OpenclDevice(Device):
    dialect = OPENCL

    def __init__(self, device: Any, queue: Any = None) -> None:
        self._cl = cl = pyopencl()
        self._device, self._queue, self._lock = device, queue, new_lock()
        self._allocated = 0
        self._queued: deque[Any] = deque()
        self._is_unified = bool(device.host_unified_memory)
        self.memory, self.parameter_bytes = device.global_mem_size, device.max_parameter_size
        self.largest_array = device.max_mem_alloc_size
        self.is_emulated = bool(device.type & cl.device_type.CPU)
        usual = Limits(kinds=("opencl", "gpu"))
        most = min(device.max_work_group_size, device.max_work_item_sizes[0])
        self.limits = usual._replace(
            threads=min(usual.threads, 1 << most.bit_length() - 1),
            tile_threads=most,
            shared_bytes=min(usual.shared_bytes, device.local_mem_size - _RESERVED_SHARED_BYTES),
            has_float64="cl_khr_fp64" in device.extensions.split(),
        )
        notes, options = [device.name.strip(), device.platform.name.strip()], [*OPENCL.options]
        flushes = not device.single_fp_config & cl.device_fp_config.DENORM
        is_rounded = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self.accuracy = Accuracy(ulps={} if is_rounded else _ULPS, flushes_subnormals=flushes)
        if flushes:
            notes.append("float32 subnormals flushed to zero")
        if not is_rounded:
            options.remove("-cl-fp32-correctly-rounded-divide-sqrt")
            notes.append("float32 / and sqrt within 3 ULP")
        is_pocl = device.platform.name == "Portable Computing Language"
        self._skips_header = is_pocl and device.driver_version.startswith("3.0")
        if self._skips_header:
            options.append(pocl.NO_HEADER)
        self.description, self._options = ", ".join(notes), " ".join(options)
        versions = device.version, device.driver_version, device.platform.version
        self.fingerprint = f"{self.description} {versions} {self._options}"
        if is_pocl:  # PoCL 3.0 miscompiles some kernels with barriers when it vectorises them
            os.environ.setdefault("POCL_WORK_GROUP_METHOD", "loops")
        self.keeps_builds = is_pocl and os.environ.get("POCL_KERNEL_CACHE") != "0"
        _devices.add(self)

    @property
    def queue(self) -> Any:
        """Made at first use, so that listing targets takes no device's memory."""
        fork_guard.refuse_if_forked()
        if _is_exiting and threading.current_thread().daemon:
            raise SystemExit  # which ends the thread quietly
        if self._queue is None:
            with self._lock:
                if self._queue is None:
                    self._queue = self._cl.CommandQueue(self._cl.Context([self._device]))
        return self._queue

    def allocate(self, nbytes: int) -> Memory:
        if nbytes > self.largest_array:
            raise MemoryError(f"its driver allows {self.largest_array:,} bytes in one array")
        if self._allocated + nbytes > self.memory:  # a driver may promise more, and fail later
            raise MemoryError(f"{self._allocated:,} bytes are in use")
        with self._memory_errors():
            memory = _allocation_class()(self.queue.context, self._cl.mem_flags.READ_WRITE, nbytes)
            self.zero(memory, _ZERO.nbytes)  # drivers allocate when a command first needs it
        self._allocated += nbytes
        weakref.finalize(memory, self._note_release, nbytes).atexit = False
        return memory

    def upload(self, memory: Memory, source: NDArray[Any], offset: int = 0) -> None:
        queue = self.queue
        with self._memory_errors():
            if self._is_unified:
                self._cl.enqueue_copy(queue, memory, source, dst_offset=offset)
            else:
                self._staging.upload(memory, source, offset)

    def download(self, memory: Memory, out: NDArray[Any], offset: int = 0) -> None:
        queue = self.queue
        with self._memory_errors():
            if self._is_unified:
                self._cl.enqueue_copy(queue, out, memory, src_offset=offset)
            else:
                self._staging.download(memory, out, offset)

    def zero(self, memory: Memory, nbytes: int) -> None:
        self._cl.enqueue_fill_buffer(self.queue, memory, _ZERO, 0, nbytes)

    def compile(self, source: Source) -> tuple[Code, bytes]:
        text = pocl.with_declarations(source.text) if self._skips_header else source.text
        program = self._built(text)
        kernel = self._cl.Kernel(program, source.name)
        if self.keeps_builds:
            return kernel, _KEPT_BY_DRIVER
        return kernel, bytes(program.binaries[program.devices.index(self._device)])

    def load(self, source: Source, binary: bytes) -> Code | None:
        if binary == _KEPT_BY_DRIVER:
            return self.compile(source)[0] if self.keeps_builds else None
        try:
            return self._cl.Kernel(self._built([self._device], [binary]), source.name)
        except (self._cl.Error, ShoalError):
            return None

    def bind(self, steps: Sequence[Step]) -> Work:
        queue, queued, enqueue = self.queue, self._queued, self._cl.enqueue_nd_range_kernel
        launches = [
            (code, code.set_arg, [*enumerate(buffers)], pack, (blocks * threads,), (threads,))
            for code, blocks, threads, buffers, pack in steps
        ]

        def launch(memory: Sequence[Memory], scalars: bytes) -> None:
            fork_guard.refuse_if_forked()
            try:
                for kernel, set_argument, buffers, pack, grid, block in launches:
                    for position, number in buffers:
                        set_argument(position, memory[number])
                    if packed := pack(scalars):
                        last = self._last_argument(len(buffers), packed)  # alive until it is queued
                        set_argument(len(buffers), last)
                    event = enqueue(queue, kernel, grid, block)
            except self._cl.MemoryError as error:
                raise self._out_of_memory(error) from None
            queue.flush()
            queued.append(event)
            if len(queued) > _MAX_QUEUED_RUNS:
                queued.popleft().wait()

        return launch

    def synchronize(self) -> None:
        if self._queue is not None:
            self.queue.finish()

    @functools.cached_property
    def _staging(self) -> Staging:
        return Staging(self.queue)

    def _last_argument(self, pointers: int, packed: bytes) -> Any:
        if self.takes_by_value(pointers, len(packed)):
            return packed
        flags = self._cl.mem_flags.READ_ONLY | self._cl.mem_flags.COPY_HOST_PTR
        return self._cl.Buffer(self.queue.context, flags, hostbuf=packed)

    def _built(self, *contents: Any) -> Any:
        # `Program.build` would warn of any compiler output, and add options from the environment.
        program = self._cl._cl._Program(self.queue.context, *contents)
        try:
            program._build(options=self._options.encode(), devices=[self._device])
        except self._cl.Error as error:
            log = program.get_build_info(self._device, self._cl.program_build_info.LOG)
            raise ShoalError(f"{self.description} cannot build a kernel: {error}\n{log}") from None
        return self._cl.Program(program)

    def _note_release(self, nbytes: int) -> None:
        self._allocated -= nbytes

    @contextlib.contextmanager
    def _memory_errors(self) -> Iterator[None]:
        try:
            yield
        except self._cl.Error as error:
            codes = self._cl.status_code
            full = codes.MEM_OBJECT_ALLOCATION_FAILURE, codes.OUT_OF_HOST_MEMORY
            if error.code not in (*full, codes.INVALID_BUFFER_SIZE):
                raise
            raise self._out_of_memory(error) from None

    def _out_of_memory(self, error: Exception) -> MemoryError:
        return MemoryError(f"{self._device.name.strip()} is out of memory: {error}")


@functools.cache
def _allocation_class() -> Any:
    """PyOpenCL's own buffers take no weak references."""
    return type("Allocation", (pyopencl().Buffer,), {})


@atexit.register
def _finish_work() -> None:
    """A driver that is unloaded while it works can crash.

    PyOpenCL also aborts if a daemon thread comes back from one of its calls after Python has ended.
    """
    global _is_exiting
    _is_exiting = True
    for device in () if fork_guard.is_forked else list(_devices):
        device.synchronize()
    deadline = time.monotonic() + _MAX_EXIT_SECONDS
    while _is_in_another_thread() and time.monotonic() < deadline:
        time.sleep(0.005)


def _is_in_another_thread() -> bool:
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    modules = (str(frame.f_globals.get("__name__")) for frame in frames.values())
    return any(name.startswith(("pyopencl", "shoal.targets.opencl")) for name in modules)
