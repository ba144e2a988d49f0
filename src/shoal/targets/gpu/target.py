"""The `Target` interface, for any `Device`."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from shoal.errors import UnsupportedError
from shoal.graph import dtypes
from shoal.graph.capture import Graph
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer
from shoal.ir.items import ItemProgram
from shoal.ir.narrowing import in_single_precision, narrowed
from shoal.ir.operations import Number
from shoal.schedule.plan import Plan
from shoal.targets.failures import LateError
from shoal.targets.gpu import demotion, functions
from shoal.targets.gpu.buffers import DeviceBuffer, OwnedBuffer
from shoal.targets.gpu.code_cache import CodeCache
from shoal.targets.gpu.device import Device
from shoal.targets.gpu.executable import GpuExecutable
from shoal.targets.gpu.item_runner import GpuItemRunner, item_source
from shoal.targets.gpu.linking import describe
from shoal.targets.gpu.lowering import plan_for
from shoal.targets.gpu.pool import DevicePool
from shoal.targets.interface import Executable, ItemRunner, KernelOutline, Target


class GpuTarget(Target):
    is_remote = True
    has_cheap_runs = True

    def __init__(self, name: str, device: Device, float64: str | None = None) -> None:
        super().__init__()
        if float64 not in (None, "demote"):
            raise ValueError(
                f"target: float64 is {float64!r}; give 'demote' to compute it in float32, or "
                "leave it out"
            )
        self.name, self.device = name, device
        self.description, self.is_emulated = device.description, device.is_emulated
        self.accuracy = device.accuracy
        self._refuses_float64 = not (float64 or device.limits.has_float64)
        if float64:
            device.limits = device.limits._replace(has_float64=False)
            self.description += ", float64 computed in float32"
        elif self._refuses_float64:
            self.dtypes = tuple(dtype for dtype in dtypes.ALL if not dtypes.is_double(dtype))
            self.description += ", no float64"
        self.has_float64 = device.limits.has_float64
        self.kinds = device.limits.kinds
        self.pool = DevicePool(device, name)
        self._code = CodeCache(device)

    @property
    def memory(self) -> int:
        return self.device.memory

    def synchronize(self) -> None:
        with self.lock:  # an evaluation holds it until all its work is queued
            self.device.synchronize()

    def holds(self, buffer: Buffer) -> bool:
        return isinstance(buffer, DeviceBuffer) and buffer.pool is self.pool

    def upload(self, array: NDArray[Any], borrow: bool = False) -> Buffer:
        if self._refuses_float64 and array.ndim and dtypes.is_double(array.dtype):
            raise self._unsupported("asarray", dtypes.canonical(array.dtype))
        buffer = OwnedBuffer(self.pool, array.size * self.precision(array.dtype).itemsize)
        buffer.write(array)
        return buffer

    def allocate(self, nbytes: int) -> Buffer:
        return OwnedBuffer(self.pool, nbytes)

    def prepare(self, graph: Graph) -> Executable:
        executable = GpuExecutable(graph, self._plan(graph), self.pool, self._code)
        return executable if self.has_float64 else demotion.DemotedExecutable(graph, executable)

    def outline(self, graph: Graph) -> list[KernelOutline]:
        outlines = []
        for kernel in self._plan(graph).kernels:
            name, source = describe(kernel, self.device)
            outlines.append(KernelOutline(name, source, *kernel[1:]))
        return outlines

    def compute(self, name: str, args: Sequence[Number], dtype: DType, fast: bool) -> Number:
        apply = functools.partial(functions.apply, limits=self.device.limits)
        if self.has_float64:
            return apply(name, args, dtype, fast)
        return in_single_precision(apply, name, args, dtype, fast)

    def prepare_items(self, program: ItemProgram) -> ItemRunner:
        return GpuItemRunner(self._as_run(program), self.pool, self._code)

    def outline_items(self, program: ItemProgram) -> str:
        return item_source(self._as_run(program), self.device).text

    def _plan(self, graph: Graph) -> Plan:
        if self._refuses_float64 and (offence := demotion.first_offence(graph)):
            raise LateError(offence.entry, self._unsupported(*offence[1:]))
        return plan_for(graph if self.has_float64 else demotion.demoted(graph), self.device.limits)

    def _as_run(self, program: ItemProgram) -> ItemProgram:
        if self._refuses_float64 and program.float64_at:
            raise self._unsupported(program.function.name, dtypes.FLOAT64, None, program.float64_at)
        if self.has_float64:
            return program
        return replace(program, function=narrowed(program.function))

    def _unsupported(
        self, operation: str, dtype: DType, source: DType | None = None, place: str | None = None
    ) -> UnsupportedError:
        narrower = f"sh.{dtypes.single(dtype)}"
        cause = "" if source is None else f", which this line makes from {source}"
        fix = f"{narrower}(x)" if place else f"x.astype({narrower}) or dtype={narrower}"
        return UnsupportedError(
            f"{operation}: the {self.name} target has no {dtype}{cause}; convert first, with "
            f'{fix}, or compute it in float32, with sh.target("{self.name}", float64="demote")'
            + (f"\n{place}" if place else "")
        )
