"""The `cpu` target."""

import dataclasses
import functools
import operator
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from shoal.graph.capture import Graph
from shoal.schedule.naming import kernel_name
from shoal.schedule.scheduler import schedule
from shoal.schedule.sweeps import CacheTiler
from shoal.schedule.tiling import Machine
from shoal.targets.cpu.executable import CpuExecutable, slots_of
from shoal.targets.cpu.linking import kernel_source
from shoal.targets.cpu.llvm.machine import host
from shoal.targets.cpu.threads import ThreadPool
from shoal.targets.host.limits import private_cache_bytes, usable_cores
from shoal.targets.host.target import HostTarget
from shoal.targets.interface import Definition, Executable, ItemRunner, KernelOutline

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from shoal.ir.items import ItemProgram

MAX_THREADS = 1024
_EXPORTED_THREADS = 16  # exported code is cut into tiles before its workers are known
_INNER_CACHE_BYTES = 16 << 10  # half of L1: inputs and outputs pass through it too
_SCRATCH_SHARE_OF_CACHE = 0.625
# A Zen 3 core does 24 float32 operations a cycle, and moves 4.7 bytes to or from memory.
_BYTE_COST = 5.0


class CpuTarget(HostTarget):
    """`threads` defaults to SHOAL_NUM_THREADS, or to the cores that this process may use.

    With `executor`, its workers and the caller run the tasks, at most `threads` at a time.
    """

    name = "cpu"
    kinds = ("cpu",)
    has_cheap_runs = True

    def __init__(self, threads: int | None = None, executor: "Executor | None" = None) -> None:
        super().__init__()
        if executor is not None:
            from shoal.targets.cpu.executors import check_executor

            check_executor(executor)
        self._executor = executor
        self.threads = _thread_count(threads)
        cache_bytes = int(private_cache_bytes() * _SCRATCH_SHARE_OF_CACHE)
        cores = os.cpu_count() or 1
        self._machine = Machine(cores, self.threads, _INNER_CACHE_BYTES, cache_bytes, _BYTE_COST)

    @property
    def description(self) -> str:  # type: ignore[override]
        threads = f"{self.threads} thread{'s' if self.threads > 1 else ''}"
        threads += "" if self._executor is None else " of an executor"
        return f"{host().name}, {threads}, {8 * host().vector_bytes}-bit vectors"

    @functools.cached_property
    def _pool(self) -> ThreadPool:
        if self._executor is None:
            return ThreadPool(self.threads)
        from shoal.targets.cpu.executors import ExecutorPool

        return ExecutorPool(self.threads, self._executor)

    def prepare(self, graph: Graph) -> Executable:
        return CpuExecutable(graph, schedule(graph, CacheTiler(self._machine)), self._pool)

    def outline(self, graph: Graph) -> list[KernelOutline]:
        return [
            KernelOutline(kernel_name(kernel), kernel_source(kernel, slots_of(graph)), *kernel[1:])
            for kernel in schedule(graph, CacheTiler(self._machine)).kernels
        ]

    def export(self, program: Definition, name: str, **options: Any) -> Mapping[str, str | bytes]:
        from shoal.targets.cpu.export import exported_files

        cpu, threads = options.pop("cpu", None), options.pop("threads", None)
        if options:
            raise TypeError(
                f"export: the cpu target has no option {min(options)!r}; it takes cpu= and threads="
            )
        threads = _thread_count(_EXPORTED_THREADS if threads is None else threads)
        machine = dataclasses.replace(self._machine, threads=threads)
        return exported_files(program, name, cpu, machine)

    def prepare_items(self, program: "ItemProgram") -> ItemRunner:
        from shoal.targets.cpu.items.runner import CpuItemRunner

        return CpuItemRunner(program, self._pool)

    def outline_items(self, program: "ItemProgram") -> str:
        from shoal.targets.cpu.items.runner import items_source

        return items_source(program)


def _thread_count(asked: int | None) -> int:
    source, setting = "threads", os.environ.get("SHOAL_NUM_THREADS", "").strip()
    if asked is None and not setting:
        return min(usable_cores(), MAX_THREADS)
    if asked is None:
        source, asked = "SHOAL_NUM_THREADS", int(setting) if setting.isdecimal() else 0
    if not 1 <= operator.index(asked) <= MAX_THREADS:
        given = asked if source == "threads" else setting
        raise ValueError(f"{source} must be a whole number from 1 to {MAX_THREADS}, not {given!r}")
    return asked
