"""A `GpuTarget` that also shares memory with other libraries, and copies between devices."""

import math
from contextlib import AbstractContextManager
from typing import Any

from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape, c_strides
from shoal.targets import events, native
from shoal.targets.cuda.arrays import device_of
from shoal.targets.cuda.device import CudaDevice
from shoal.targets.cuda.exchange import CudaExchange
from shoal.targets.cuda.library import view
from shoal.targets.gpu.buffers import DeviceBuffer, OwnedBuffer
from shoal.targets.gpu.target import GpuTarget


class CudaTarget(GpuTarget):
    device: CudaDevice
    exchange: CudaExchange

    def __init__(self, index: int, stream: Any) -> None:
        super().__init__(f"cuda:{index}" if index else "cuda", CudaDevice(index, stream))
        self.exchange = CudaExchange(self.device, self.pool)

    def to_native(self, buffer: Buffer, shape: Shape, dtype: DType) -> Any:
        loan = self.exchange.loan(buffer, math.prod(shape) * dtype.itemsize)
        return view(loan, self.device.stream.index, dtype, shape, 0, c_strides(shape))

    def from_native(self, value: Any, shape: Shape, dtype: DType) -> Buffer:
        if device_of(value) != self.device.stream.index:
            raise native.wrong_type(value, f"a CuPy array, or another library's, on {self.name}")
        try:
            buffer, found_shape, found_dtype = self.exchange.borrow(value)
        except BufferError as error:
            raise native.MismatchError(TypeError, f"cannot be read: {error}") from None
        native.check_form(found_shape, found_dtype, shape, dtype)
        return buffer

    def native_calls(self) -> AbstractContextManager[None]:
        return self.device.stream.as_current()

    def copy_in(self, buffer: Buffer, shape: Shape, dtype: DType) -> Buffer:
        nbytes = math.prod(shape) * dtype.itemsize
        if not (nbytes and isinstance(buffer, DeviceBuffer) and buffer.strides is None):
            return super().copy_in(buffer, shape, dtype)
        if not isinstance(source := buffer.pool.device, CudaDevice):
            return super().copy_in(buffer, shape, dtype)
        copy = OwnedBuffer(self.pool, nbytes)
        # `profile` counts only the bytes that pass through the host.
        with events.timed("copy", f"from {buffer.pool.name} to {self.name}"):
            self.device.copy_from(source, buffer.memory, copy.memory, nbytes)
            if buffer.is_borrowed:  # its owner may write to it as soon as this returns
                self.device.synchronize()
        return copy
