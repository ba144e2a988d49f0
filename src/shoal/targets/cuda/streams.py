"""One stream of one device, used from any thread without changing what is current there."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cupy
from cupy.cuda import runtime

from shoal.targets.gpu.forking import ForkGuard

# The default stream is where CuPy and PyTorch work unless told otherwise. Protocols call it 1.
DEFAULT, DEFAULT_IN_PROTOCOLS, PER_THREAD = 0, 1, 2
_ADDRESSES = range(4096, 1 << 63)  # any other handle is a pointer
_OUT_OF_MEMORY = 2

_fork_guard = ForkGuard("CUDA", lambda: True)  # this module is imported to open a device


def handle_of(name: str, stream: Any) -> int:
    """Of CuPy's or PyTorch's stream, anything with `__cuda_stream__`, a handle, or None."""
    handle = DEFAULT if stream is None else stream
    if protocol := getattr(stream, "__cuda_stream__", None):
        handle = (protocol() if callable(protocol) else protocol)[1]
    elif stream is not None:  # CuPy 13, and PyTorch before it had the protocol
        handle = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(handle, int) or isinstance(handle, bool):
        raise TypeError(
            f"{name}: stream must be a CUDA stream, such as CuPy's or PyTorch's, or its handle as "
            f"an int, not {stream!r}"
        )
    if handle not in (DEFAULT, DEFAULT_IN_PROTOCOLS, PER_THREAD) and handle not in _ADDRESSES:
        raise ValueError(f"{name}: {handle} is not the handle of a CUDA stream")
    return DEFAULT if handle == DEFAULT_IN_PROTOCOLS else handle


class Stream:
    def __init__(self, index: int, given: Any) -> None:
        self.index, self.handle = index, handle_of("target", given)
        self._given = given  # which may destroy the stream when it is dropped
        if self.handle == PER_THREAD:
            raise ValueError(
                "target: the per-thread default stream is a different one in each thread, and a "
                "target needs one for all; pass a stream that you created"
            )
        home = getattr(given, "device_id", getattr(given, "device_index", -1))
        if home not in (-1, index):
            raise ValueError(
                f"target: the stream is on device {home}, not {index}; use 'cuda:{home}'"
            )
        if self.handle == DEFAULT:
            self._cupy = cupy.cuda.Stream.null
        elif hasattr(cupy.cuda.Stream, "from_external"):
            self._cupy = cupy.cuda.Stream.from_external(self)
        else:
            self._cupy = cupy.cuda.ExternalStream(self.handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def enter(self) -> int:
        """Makes the device current, and returns what `leave` needs."""
        _fork_guard.refuse_if_forked()
        previous: int = runtime.getDevice()
        runtime.setDevice(self.index)  # even if it is the same: a new thread has no context yet
        return previous

    def leave(self, previous: int) -> None:
        if previous != self.index:
            runtime.setDevice(previous)

    @contextmanager
    def on_device(self) -> Iterator[None]:
        previous = self.enter()
        try:
            yield
        except (runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError) as error:
            if error.status == _OUT_OF_MEMORY:
                raise MemoryError(str(error)) from None
            raise
        finally:
            self.leave(previous)

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """For CuPy's own routines. Leaving `with stream:` would undo an earlier `stream.use()`."""
        with self.on_device():
            previous = cupy.cuda.get_current_stream()
            self._cupy.use()
            try:
                yield
            finally:
                previous.use()

    def mark(self, handle: int | None = None) -> Any:
        """An event after the work queued so far: here, or on another stream of this device."""
        with self.on_device():
            event = cupy.cuda.Event(disable_timing=True)
            runtime.eventRecord(event.ptr, self.handle if handle is None else handle)
        return event

    def wait_for(self, event: Any, handle: int | None = None) -> None:
        """Holds back what is queued from now on: here, or on another stream of this device."""
        with self.on_device():
            runtime.streamWaitEvent(self.handle if handle is None else handle, event.ptr)

    def synchronize(self) -> None:
        previous = self.enter()  # `on_device` would add 2 µs
        try:
            runtime.streamSynchronize(self.handle)
        finally:
            self.leave(previous)

    def synchronize_device(self) -> None:
        with self.on_device():
            runtime.deviceSynchronize()
