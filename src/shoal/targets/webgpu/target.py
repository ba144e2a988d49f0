"""The `webgpu` target."""

import math
from typing import Any

from shoal.graph.dtypes import DType, is_double
from shoal.graph.node import Buffer, Shape
from shoal.targets import events, native
from shoal.targets.gpu.buffers import DeviceBuffer, OwnedBuffer
from shoal.targets.gpu.target import GpuTarget
from shoal.targets.webgpu.adapters import adapters, numbered_device, wgpu
from shoal.targets.webgpu.device import WebgpuDevice
from shoal.targets.webgpu.memory import WORD, round_up
from shoal.targets.webgpu.queue import fork_guard
from shoal.targets.webgpu.sharing import check_resource


class WebgpuTarget(GpuTarget):
    """`device` is the user's own `wgpu.GPUDevice`. `portable` uses only what every adapter has."""

    device: WebgpuDevice

    def __init__(
        self,
        index: int | None = None,
        device: Any = None,
        portable: bool = False,
        float64: str | None = None,
    ) -> None:
        fork_guard.refuse_if_forked()
        if not isinstance(portable, bool):
            raise TypeError(f"target: portable must be True or False, not {portable!r}")
        if device is None:
            device = numbered_device(index or 0, portable)
        else:
            index = _number_of(device, index)
        name = f"webgpu:{index}" if index else "webgpu"
        super().__init__(name, WebgpuDevice(device, portable), float64)

    @property
    def wgpu_device(self) -> Any:
        """The `wgpu.GPUDevice` whose queue orders this target's work."""
        return self.device.queue.device

    def to_native(self, buffer: Buffer, shape: Shape, dtype: DType) -> Any:
        """wgpu's buffers do not say what they hold or where they are, so these are told."""
        assert isinstance(buffer, OwnedBuffer)
        given = buffer.give_away().buffer
        given.shape, given.dtype, given.device = shape, dtype, self.wgpu_device
        return given

    def from_native(self, value: Any, shape: Shape, dtype: DType) -> Buffer:
        try:
            check_resource("is of no use", value, "Buffer", self.device.queue, "COPY_SRC")
        except (TypeError, ValueError) as error:
            raise native.MismatchError(type(error), str(error)) from None
        nbytes = round_up(math.prod(shape) * dtype.itemsize, WORD)
        if value.size < nbytes:
            text = f"has {value.size} bytes, but the shape rule says {dtype} of shape {shape}"
            raise native.MismatchError(ValueError, f"{text}, which takes {nbytes}")
        copy = OwnedBuffer(self.pool, nbytes)
        self.device.copy(self.device.borrow(value, 0, nbytes), copy.memory, nbytes)
        return copy

    def copy_in(self, buffer: Buffer, shape: Shape, dtype: DType) -> Buffer:
        """Within one wgpu device, nothing passes through the host."""
        if not (math.prod(shape) and isinstance(buffer, DeviceBuffer)):
            return super().copy_in(buffer, shape, dtype)
        source = buffer.pool.device
        is_here = isinstance(source, WebgpuDevice) and source.queue.device is self.wgpu_device
        is_rounded = not (self.has_float64 and source.limits.has_float64)
        if not is_here or (is_rounded and is_double(dtype)):
            return super().copy_in(buffer, shape, dtype)
        nbytes = math.prod(shape) * dtype.itemsize
        copy = OwnedBuffer(self.pool, nbytes)
        with events.timed("copy", f"from {buffer.pool.name} to {self.name}"):
            self.device.copy(buffer.memory, copy.memory, nbytes)
        return copy


def _number_of(device: Any, asked: int | None) -> int | None:
    if not isinstance(device, wgpu().GPUDevice):
        raise TypeError(f"target: device must be a wgpu.GPUDevice, not {device!r}")
    summary = device.adapter.summary
    if device.adapter.info["backend_type"].startswith("OpenGL"):
        raise ValueError(
            f"target: device is {summary}, and Shoal needs Vulkan, Metal or Direct3D 12; "
            "request it from another adapter"
        )
    numbers = [n for n, adapter in enumerate(adapters()) if adapter.summary == summary]
    if asked is not None and asked not in numbers:
        raise ValueError(
            f"target: device is {summary}, which is not webgpu:{asked}; "
            "write sh.target('webgpu', device=device)"
        )
    return asked or next(iter(numbers), None)
