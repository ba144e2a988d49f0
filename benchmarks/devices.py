"""What a GPU target's device is, and how fast it copies its own memory, without Shoal's kernels."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias

import shoal as sh

_BYTES = 1 << 30  # at scale 1; far more than a GPU's cache
_WEBGPU_BYTES = 256 << 20  # the largest buffer that every adapter allows
_COPIES, _TRIALS = 10, 5  # several copies share one wait, which would otherwise count

# One call queues a copy, and the other waits for all that are queued.
Copier: TypeAlias = tuple[Callable[[], object], Callable[[], object]]


def description(target: str) -> str:
    return f"{target}: {sh.target(target).description}"


def bandwidth(target: str, scale: float) -> dict[str, float]:
    """Bytes per second, counting those read and those written."""
    nbytes = min(int(_BYTES * min(scale, 1)), sh.target(target).memory // 8)
    if target == "webgpu":
        nbytes = min(nbytes, _WEBGPU_BYTES)
    nbytes = max(4, nbytes - nbytes % 4)
    copy, wait = {"cuda": _cuda, "opencl": _opencl, "webgpu": _webgpu}[target](nbytes)
    times = []
    for _ in range(_TRIALS):
        wait()
        start = time.perf_counter()
        for _ in range(_COPIES):
            copy()
        wait()
        times.append(time.perf_counter() - start)
    return {"copy": 2 * nbytes * _COPIES / min(times)}


def _cuda(nbytes: int) -> Copier:
    import cupy

    source, destination = (cupy.ones(nbytes, cupy.uint8).data for _ in range(2))
    return (
        lambda: destination.copy_from_device_async(source, nbytes),
        cupy.cuda.Device().synchronize,
    )


def _opencl(nbytes: int) -> Copier:
    import pyopencl as cl

    target: Any = sh.target("opencl")
    queue = target.queue
    source, destination = (
        cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, nbytes) for _ in range(2)
    )
    cl.enqueue_copy(queue, source, b"\x01" * nbytes)  # untouched pages would all be one page
    return lambda: cl.enqueue_copy(queue, destination, source), queue.finish


def _webgpu(nbytes: int) -> Copier:
    target: Any = sh.target("webgpu")
    device = target.wgpu_device
    source = device.create_buffer_with_data(data=b"\x01" * nbytes, usage="COPY_SRC")
    destination = device.create_buffer(size=nbytes, usage="COPY_DST")

    def copy() -> None:
        encoder = device.create_command_encoder()
        encoder.copy_buffer_to_buffer(source, 0, destination, 0, nbytes)
        device.queue.submit([encoder.finish()])

    return copy, device.queue.on_submitted_work_done_sync
