"""The part of the `Target` interface that concerns memory, for targets that use the host's."""

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape
from shoal.targets import events
from shoal.targets.host.limits import usable_memory
from shoal.targets.host.memory import HostBuffer, PooledBuffer, borrowed, copy_of
from shoal.targets.interface import Target


class HostTarget(Target):
    @property
    def memory(self) -> int:
        return usable_memory()

    def synchronize(self) -> None:
        with self.lock:  # an evaluation holds it until it has finished
            return

    def holds(self, buffer: Buffer) -> bool:
        return isinstance(buffer, HostBuffer)

    def upload(self, array: NDArray[Any], borrow: bool = False) -> Buffer:
        if borrow and (buffer := borrowed(array)):
            return buffer
        with events.timed("copy", f"to {self.name}", array.nbytes):
            return copy_of(array)

    def filled(self, shape: Shape, dtype: DType, fill: Callable[[NDArray[Any]], None]) -> Buffer:
        """`upload`, of values that `fill` writes straight into the new buffer."""
        nbytes = math.prod(shape) * dtype.itemsize
        with events.timed("copy", f"to {self.name}", nbytes):
            buffer = PooledBuffer(nbytes)
            fill(buffer.to_host(shape, dtype))
        return buffer

    def copy_in(self, buffer: Buffer, shape: Shape, dtype: DType) -> Buffer:
        if not buffer.is_remote:
            return super().copy_in(buffer, shape, dtype)
        copy = PooledBuffer(math.prod(shape) * dtype.itemsize)
        buffer.copy_to(copy.to_host(shape, dtype))
        return copy
