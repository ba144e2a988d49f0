"""A linked plan. A run allocates the buffers and queues the launches; it seldom waits for them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shoal.graph.capture import Graph
from shoal.graph.dtypes import INT64
from shoal.schedule.plan import Kernel, LibraryCall, Plan
from shoal.targets import events
from shoal.targets.failures import LateError, checks_of, raise_if_out_of_bounds
from shoal.targets.gpu.buffers import DeviceBuffer, ForeignBuffer, OwnedBuffer
from shoal.targets.gpu.code_cache import CodeCache
from shoal.targets.gpu.device import Memory, Routine, Step, Work
from shoal.targets.gpu.launch import STATUSES
from shoal.targets.gpu.linking import Linked, link
from shoal.targets.gpu.pool import DevicePool
from shoal.targets.host.library import run_call
from shoal.targets.host.memory import empty
from shoal.targets.interface import Executable


class GpuExecutable(Executable):
    """A run's buffers are the plan's, then the temporaries in reverse, then the statuses."""

    def __init__(self, graph: Graph, plan: Plan, pool: DevicePool, cache: CodeCache) -> None:
        self._plan, self._pool, self._device = plan, pool, pool.device
        self._checks = checks_of(graph)
        self._linked = [link(kernel, pool.device, cache) for kernel in plan.kernels]
        shared = itertools.zip_longest(*(each.temporaries for each in self._linked), fillvalue=0)
        extra = [len(self._checks) * INT64.itemsize, *map(max, shared)]
        steps = [step for each in self._linked if isinstance(each.how, list) for step in each.how]
        is_extra_used = self._checks or any(n < 0 for step in steps for n in step.buffers)
        sizes = [*plan.allocations, *(reversed(extra) if is_extra_used else ())]
        self._allocations = [(pool, nbytes, pool.block_size(nbytes)) for nbytes in sizes]
        # All the launches between two library calls go to the device at once.
        self._parts: list[Work] = []
        waiting: list[Step] = []
        for kernel, linked in zip(plan.kernels, self._linked):
            if isinstance(linked.how, list):
                waiting += linked.how
            else:
                self._parts += [self._device.bind(waiting)] if waiting else []
                self._parts.append(self._work(kernel, linked))
                waiting = []
        self._parts += [self._device.bind(waiting)] if waiting else []

    def run(
        self, inputs: Sequence[Any], scalars: bytes, before_kernel: Callable[[], None] | None = None
    ) -> list[Any]:
        buffers = [*inputs, *itertools.starmap(OwnedBuffer, self._allocations)]
        memory = [buffer.memory for buffer in buffers]
        if self._checks:
            self._device.zero(memory[STATUSES], len(self._checks) * INT64.itemsize)
        if events.open_logs or before_kernel:
            self._run_kernel_by_kernel(memory, scalars, before_kernel)
        else:
            for part in self._parts:
                part(memory, scalars)
        if self._checks:
            self._raise_if_out_of_bounds(memory)
        return [*map(buffers.__getitem__, self._plan.outputs)]

    @functools.cached_property
    def _kernels(self) -> list[tuple[str, Work]]:
        return [(e.name, self._work(k, e)) for k, e in zip(self._plan.kernels, self._linked)]

    def _run_kernel_by_kernel(
        self, memory: list[Memory], scalars: bytes, before_kernel: Callable[[], None] | None
    ) -> None:
        """Waits for each, so that it can be timed, and so that a stop leaves nothing queued."""
        self._device.synchronize()
        for name, work in self._kernels:
            if before_kernel:
                before_kernel()
            with events.timed("launch", name):
                work(memory, scalars)
                self._device.synchronize()

    def _work(self, kernel: Kernel, linked: Linked) -> Work:
        how = linked.how
        if isinstance(how, list):
            return self._device.bind(how) if how else lambda memory, scalars: None
        routine = how.run if isinstance(how, Routine) else functools.partial(self._on_host, how)

        def call(memory: Sequence[Memory], scalars: bytes) -> None:
            if self._checks:
                self._raise_if_out_of_bounds(memory)
            try:
                self._pool.with_room(lambda: routine(memory, scalars))
            except ValueError as error:  # LinAlgError is one
                raise LateError(kernel.entries[0], error) from None

        return call

    def _on_host(self, step: LibraryCall, memory: Sequence[Memory], scalars: bytes) -> None:
        def buffer(number: int) -> DeviceBuffer:
            return ForeignBuffer(self._pool, memory[number], None)

        operands = {each: buffer(each.buffer).read(*each[1:]) for each in set(step.operands)}
        result = empty(step.result.shape, step.result.dtype)
        run_call(step.call, [operands[each] for each in step.operands], result)
        buffer(step.result.buffer).write(result)

    def _raise_if_out_of_bounds(self, memory: Sequence[Memory]) -> None:
        statuses = np.empty(len(self._checks), INT64)
        self._device.download(memory[STATUSES], statuses.view(np.uint8))
        raise_if_out_of_bounds(self._checks, statuses.tolist())
