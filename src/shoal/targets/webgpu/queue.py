"""A wgpu device's queue: bounded, ended cleanly, and with failures as Python's exceptions."""

import atexit
import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

from shoal.errors import ShoalError
from shoal.targets.forks import new_lock
from shoal.targets.gpu.forking import ForkGuard
from shoal.targets.webgpu.adapters import wgpu

# The host may be this many submissions ahead. Without a bound, a long loop would queue all its
# steps, and neither Ctrl-C nor the end of the program could stop them.
_MAX_QUEUED = 64

_queues: "weakref.WeakSet[Queue]" = weakref.WeakSet()
fork_guard = ForkGuard("WebGPU", lambda: _queues)


class Queue:
    def __init__(self, device: Any) -> None:
        self.device, self.name = device, device.adapter.info["device"]
        self.lock = new_lock()
        self.queued = 0
        _queues.add(self)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Surrounds every use of the device."""
        fork_guard.refuse_if_forked()
        try:
            with self.lock:
                yield
        except wgpu().GPUError as error:
            reason = " ".join(str(error).split())
            if isinstance(error, MemoryError) or "Not enough memory" in reason:
                raise MemoryError(f"{self.name} is out of memory") from None
            raise ShoalError(f"the webgpu target failed on {self.name}: {error}") from None

    def submit(self, encoder: Any) -> None:
        self.device.queue.submit([encoder.finish()])
        self.queued += 1
        if self.queued > _MAX_QUEUED:
            self.wait()

    def wait(self) -> None:
        with self.guarded():
            # This sends the uploads. On a lost device `finish` raises, where the rest would abort.
            self.device.queue.submit([self.device.create_command_encoder().finish()])
            self.device.queue.on_submitted_work_done_sync()
            self.queued = 0


@atexit.register
def _finish_work() -> None:
    """A driver that is unloaded while it works can crash."""
    for queue in () if fork_guard.is_forked else list(_queues):
        if queue.queued:
            with contextlib.suppress(ShoalError):  # its owner has destroyed the device
                queue.wait()
