"""A linked plan. A run allocates the buffers, fills in the slots and makes one native call."""

import ctypes
import functools
import operator
import struct
import time
from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Any

from numpy.typing import NDArray

from shoal.graph.capture import Graph
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.node import CONSTANT, Buffer
from shoal.schedule.naming import kernel_name
from shoal.schedule.plan import LibraryCall, Operand, Plan
from shoal.targets import events
from shoal.targets.cpu.durations import SHORT_SECONDS, dwarfs_copying, has_user_loops, may_be_long
from shoal.targets.cpu.linking import Job, Linker
from shoal.targets.cpu.routine import Slots
from shoal.targets.cpu.threads import RunSlots, ThreadPool
from shoal.targets.failures import LateError, checks_of, raise_if_out_of_bounds
from shoal.targets.host.library import run_call
from shoal.targets.host.memory import UNCHECKED_BYTES, PooledBuffer, size_class, strided_view
from shoal.targets.host.memory import pool as memory_pool
from shoal.targets.interface import Executable
from shoal.targets.interrupts import run_interruptibly

_address_of = operator.attrgetter("address")


def slots_of(graph: Graph) -> Slots:
    sizes = (2 if char == "D" else 1 for kind, _, _, _, char in graph.entries if kind == CONSTANT)
    checks = len(checks_of(graph))
    return Slots(checks, checks + sum(sizes))


class CpuExecutable(Executable):
    def __init__(self, graph: Graph, plan: Plan, pool: ThreadPool) -> None:
        slots, self._checks = slots_of(graph), checks_of(graph)
        self._plan, self._outputs, self._pool = plan, plan.outputs, pool
        self._graph = graph
        self._linker = linker = Linker(slots, pool.threads)
        self._sizes = [(nbytes, size_class(nbytes)) for nbytes in plan.allocations]
        # Pages count as used once they are written, so one run's buffers are weighed together.
        total, largest = sum(plan.allocations), max(plan.allocations, default=0)
        self._joint_bytes = total if total - largest > UNCHECKED_BYTES else 0
        buffer_count = plan.input_count + len(plan.allocations)
        statuses, scalars = slots.scalars * SLOT_BYTES, (slots.buffers - slots.scalars) * SLOT_BYTES
        layout = struct.Struct(f"={statuses}x{scalars}s{buffer_count}Q")
        self._fill = layout.pack_into
        self._run_slots = RunSlots(slots.buffers + buffer_count)
        self._slots = self._run_slots.words
        # Kernel by kernel to profile or cancel; otherwise all those between library calls at once.
        self._kernels: list[Callable[[], None] | LibraryCall] = []
        runs: list[list[Job] | LibraryCall] = []
        for kernel in plan.kernels:
            if isinstance(kernel.steps, LibraryCall):
                self._kernels.append(kernel.steps)
                runs.append(kernel.steps)
                continue
            jobs = linker.link(kernel)
            self._kernels.append(self._native(jobs))
            if runs and isinstance(runs[-1], list):
                runs[-1] += jobs
            else:
                runs.append(jobs)
        self._steps = [self._native(run) if isinstance(run, list) else run for run in runs]
        self._is_parallel = any(job[2] > 1 for run in runs if isinstance(run, list) for job in run)
        self._has_user_loops = has_user_loops(graph)
        self._may_be_long = self._has_user_loops or may_be_long(plan)
        self.is_long = self._has_user_loops or dwarfs_copying(plan, graph)

    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        if (
            self._joint_bytes
            and self._joint_bytes > memory_pool.idle_bytes + memory_pool.resident_bytes
        ):
            memory_pool.expect(self._joint_bytes)
        pool = self._pool
        if pool.is_busy:
            nested = CpuExecutable(self._graph, self._plan, pool.spare)
            return nested.run(inputs, scalars, before_kernel)
        buffers: list[Any] = [*inputs, *starmap(PooledBuffer, self._sizes)]
        try:
            pool.is_busy = True
            self._fill(self._slots, 0, scalars, *map(_address_of, buffers))
            if self._is_parallel and not pool.is_started:
                pool.start()
            if self._may_be_long or events.open_logs or before_kernel:
                self._run_watched(buffers, before_kernel)
            else:
                for step in self._steps:
                    self._call(step, buffers) if isinstance(step, LibraryCall) else step()
            if self._checks:
                raise_if_out_of_bounds(self._checks, self._slots)
        finally:
            pool.is_busy = False
        return [*map(buffers.__getitem__, self._outputs)]

    def _run_watched(self, buffers: Sequence[Any], poll: Callable[[], None] | None) -> None:
        def run_step(step: Callable[[], None] | LibraryCall) -> None:
            if isinstance(step, LibraryCall):
                self._call(step, buffers, poll)
            elif self._may_be_long:
                self._run_slots.run_stoppably(step, poll)
            else:
                step()

        start = time.perf_counter()
        if events.open_logs or poll:
            for kernel, step in zip(self._plan.kernels, self._kernels):
                if poll:
                    poll()
                with events.timed("launch", kernel_name(kernel)):
                    run_step(step)
        else:
            for step in self._steps:
                run_step(step)
        if not self._has_user_loops and time.perf_counter() - start < SHORT_SECONDS:
            self._may_be_long = False

    def _native(self, jobs: Sequence[Job]) -> Callable[[], None]:
        addresses = self._pool.address, self._linker.program(jobs), self._run_slots.address
        return functools.partial(self._pool.run, *map(ctypes.c_void_p, addresses))

    def _call(
        self, step: LibraryCall, buffers: Sequence[Any], poll: Callable[[], None] | None = None
    ) -> None:
        def array(operand: Operand) -> NDArray[Any]:
            return strided_view(buffers[operand.buffer], *operand[1:])

        raise_if_out_of_bounds(self._checks, self._slots)
        operands = [array(operand) for operand in step.operands]

        def call() -> None:
            try:
                run_call(step.call, operands, array(step.result), threads=self._pool.threads)
            except ValueError as error:  # LinAlgError is one
                (entry,) = next(each.entries for each in self._plan.kernels if each.steps is step)
                raise LateError(entry, error) from None

        run_interruptibly(call, poll=poll) if self._may_be_long else call()
