"""The `opencl` target."""

from typing import Any

from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape
from shoal.targets import native
from shoal.targets.gpu.buffers import OwnedBuffer
from shoal.targets.gpu.target import GpuTarget
from shoal.targets.opencl.device import OpenclDevice, fork_guard
from shoal.targets.opencl.platforms import devices, numbered_device, pyopencl


class OpenclTarget(GpuTarget):
    """`queue` is the user's own in-order `pyopencl.CommandQueue`, which gets all the work."""

    _documented = (*GpuTarget._documented, "queue")

    def __init__(
        self, index: int | None = None, queue: Any = None, float64: str | None = None
    ) -> None:
        fork_guard.refuse_if_forked()
        if queue is not None:
            index = _number_of(queue, index)
        device = numbered_device(index or 0) if queue is None else queue.device
        name = f"opencl:{index}" if index else "opencl"
        super().__init__(name, OpenclDevice(device, queue), float64)

    @property
    def queue(self) -> Any:
        """The `pyopencl.CommandQueue` that orders this target's work."""
        assert isinstance(self.device, OpenclDevice)
        return self.device.queue

    def to_native(self, buffer: Buffer, shape: Shape, dtype: DType) -> Any:
        from pyopencl.array import Array

        assert isinstance(buffer, OwnedBuffer)
        return Array(self.queue, shape, dtype, data=buffer.give_away())

    def from_native(self, value: Any, shape: Shape, dtype: DType) -> Buffer:
        from pyopencl.array import Array

        if not isinstance(value, Array) or value.context != self.queue.context:
            raise native.wrong_type(value, "a pyopencl.array.Array in the target's own context")
        native.check_form(value.shape, value.dtype, shape, dtype)
        if not value.flags.c_contiguous or not value.dtype.isnative:
            raise native.MismatchError(ValueError, "is not contiguous in C order; copy it first")
        copy = OwnedBuffer(self.pool, value.nbytes)
        if value.queue is not None and value.queue != self.queue:
            value.queue.finish()
        if value.nbytes:
            span = {"byte_count": value.nbytes, "src_offset": value.offset}
            event = pyopencl().enqueue_copy(
                self.queue, copy.memory, value.base_data, wait_for=value.events, **span
            )
            event.wait()  # its next write may come from another queue
        return copy


def _number_of(queue: Any, asked: int | None) -> int | None:
    cl = pyopencl()
    if not isinstance(queue, cl.CommandQueue):
        raise TypeError(f"target: queue must be a pyopencl.CommandQueue, not {queue!r}")
    if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        raise ValueError(
            "target: queue runs its commands out of order, and Shoal's depend on one another; "
            "make one without OUT_OF_ORDER_EXEC_MODE_ENABLE"
        )
    number = next((n for n, device in enumerate(devices()) if device == queue.device), None)
    if asked is not None and asked != number:
        raise ValueError(
            f"target: queue is on {queue.device.name.strip()}, which is not opencl:{asked}; "
            "write sh.target('opencl', queue=queue)"
        )
    return number
