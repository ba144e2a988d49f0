"""DLPack and `__cuda_array_interface__`, both ways. CuPy builds and opens the capsules."""

import math
from typing import Any

import cupy
import numpy as np

from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape, c_strides
from shoal.schedule.cells import VECTOR_BYTES
from shoal.targets.cuda import streams
from shoal.targets.cuda.arrays import DLPACK_CUDA
from shoal.targets.cuda.device import CudaDevice
from shoal.targets.cuda.library import view
from shoal.targets.cuda.loans import Loan
from shoal.targets.exchange import Exchange
from shoal.targets.gpu.buffers import DeviceBuffer, ForeignBuffer
from shoal.targets.gpu.pool import DevicePool

_UNORDERED = -1  # DLPack's `stream` for a consumer that does its own waiting


class CudaExchange(Exchange):
    def __init__(self, device: CudaDevice, pool: DevicePool) -> None:
        self._device, self._pool, self._stream = device, pool, device.stream
        self._stream_in_protocols = self._stream.handle or streams.DEFAULT_IN_PROTOCOLS
        self.device = DLPACK_CUDA, self._stream.index

    def borrow(self, array: Any) -> tuple[Buffer, Shape, DType]:
        owner, interface = self._open(array)
        address, shape = interface["data"][0], tuple(map(int, interface["shape"]))
        dtype = np.dtype(interface["typestr"])
        if dtype not in dtypes.ALL:
            raise BufferError(f"Shoal has no {dtype}; convert the array first, as to float32")
        if interface.get("mask") is not None:
            raise BufferError("masked arrays are not supported; fill it first")
        dtype, nbytes = dtypes.canonical(dtype), math.prod(shape) * dtype.itemsize
        dense = tuple(stride * dtype.itemsize for stride in c_strides(shape))
        given = interface.get("strides") or dense
        steps = [step if extent > 1 else usual for step, usual, extent in zip(given, dense, shape)]
        if nbytes and any(number % dtype.itemsize for number in (address, *steps)):
            raise BufferError(f"its elements are not aligned for {dtype}; copy the array first")
        is_like_ours = tuple(steps) == dense and not (address | nbytes) % VECTOR_BYTES
        strides = tuple(step // dtype.itemsize for step in steps)
        memory = self._device.borrowed.start(owner, address, nbytes)
        buffer = ForeignBuffer(self._pool, memory, None if is_like_ours or not nbytes else strides)
        return buffer, shape, dtype

    def _open(self, array: Any) -> tuple[object, dict[str, Any]]:
        """What keeps the memory alive, and its layout."""
        # The thread's current stream stays as it is: the producer orders ours after that one.
        with self._stream.on_device():
            if hasattr(array, "__dlpack__"):
                capsule = array.__dlpack__(stream=self._stream_in_protocols)
                try:
                    opened = cupy.from_dlpack(capsule)
                except (TypeError, NotImplementedError) as error:  # a dtype that CuPy lacks too
                    raise BufferError(f"{error}; convert the array first, as to float32") from None
                return opened, opened.__cuda_array_interface__
            interface = array.__cuda_array_interface__
        if (stream := interface.get("stream")) is not None:
            handle = streams.handle_of("__cuda_array_interface__", stream)
            self._stream.wait_for(self._stream.mark(handle))
        return array, interface

    def capsule(
        self, buffer: Buffer, shape: Shape, dtype: DType, stream: Any, is_versioned: bool
    ) -> Any:
        if not (isinstance(stream, int) and stream == _UNORDERED):
            consumer = streams.handle_of("__dlpack__", stream)
            if consumer != self._stream.handle:
                self._stream.wait_for(self._stream.mark(), consumer)
        loan = self.loan(buffer, math.prod(shape) * dtype.itemsize)
        options = {"max_version": (1, 0)} if is_versioned else {}
        with self._stream.on_device():
            strides = buffer.strides or c_strides(shape)
            lent = view(loan, self._stream.index, dtype, shape, 0, strides)
            return lent.__dlpack__(stream=_UNORDERED, **options)

    def interface(self, buffer: Buffer, shape: Shape, dtype: DType) -> dict[str, Any]:
        assert isinstance(buffer, DeviceBuffer)
        self._stream.synchronize()  # PyTorch pays no attention to "stream"
        strides = buffer.strides if buffer.strides != c_strides(shape) else None
        return {
            "version": 3,
            "shape": shape,
            "typestr": dtype.str,
            "strides": tuple(stride * dtype.itemsize for stride in strides) if strides else None,
            "data": (0 if 0 in shape else buffer.memory.ptr, False),  # PyTorch refuses read-only
            "stream": self._stream_in_protocols,
        }

    def loan(self, buffer: Buffer, nbytes: int) -> Loan:
        assert isinstance(buffer, DeviceBuffer)
        return self._device.lent.start(buffer, buffer.memory.ptr, nbytes)
