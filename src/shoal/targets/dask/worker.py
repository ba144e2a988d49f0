"""What runs on a worker.

Dask's threads are the only parallelism: each has a `cpu` target of one thread. They share the
process's compiled code, so a worker compiles each kernel once.
"""

import asyncio
import functools
import os
import pickle
import threading
import time
import uuid
from collections import Counter, deque
from importlib import metadata
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shoal.graph.node import Shape
from shoal.targets import disk_cache, events, registry
from shoal.targets.boxes import Box, one_chunk, pieces, shape_of, slices_of, view_of
from shoal.targets.dask.planning.plan import Program
from shoal.targets.failures import LateError
from shoal.targets.forks import new_lock
from shoal.targets.gateway import Sink, Source
from shoal.targets.host import memory
from shoal.targets.host.limits import usable_memory
from shoal.targets.interface import Executable, Target

Values: TypeAlias = NDArray[Any]

_MAX_EXECUTABLES = 128  # for each thread
_IDLE_SHARE_OF_LIMIT = 1 / 8  # Dask cannot spill the pool's idle blocks
_MAX_CLOSED_RUNS = 1024
_TOKEN = uuid.uuid4().hex

_thread = threading.local()
_logs: dict[str, events.Log] = {}
_writing_lock = new_lock()
_writers: Counter[str] = Counter()
_closed_runs: deque[str] = deque(maxlen=_MAX_CLOSED_RUNS)


class Part(NamedTuple):
    """A box of an array that another task gave."""

    slot: int | None  # which array, if that task gave a tuple
    box: Box

    def of(self, result: Any) -> Values:
        return view_of(result if self.slot is None else result[self.slot], self.box)


class Operand(NamedTuple):
    box: Box
    dtype: str
    source: Source | None
    parts: tuple[tuple[int, Part, Box], ...]  # a dependency's number, its part, and where that goes


class Output(NamedTuple):
    sink: Sink
    slot: int
    box: Box
    run: str


class Job(NamedTuple):
    target: str
    program: bytes  # pickled once for all its tasks, and the key of its executable
    scalars: bytes
    operands: tuple[Operand, ...]
    output: Output | None


def compute(job: Job, *dependencies: Any) -> Values | tuple[Values | None, ...] | None:
    """One chunk of a group. Its only result, or a tuple of them; None for one that a sink took."""
    arrays = [_assembled(operand, dependencies) for operand in job.operands]
    target, program, executable = _prepared(job.target, job.program)
    with target.lock:
        inputs = [target.upload(values, borrow=True) for values in arrays]
        try:
            buffers = executable.run(inputs, job.scalars)
        except LateError as late:
            raise LateError(program.origins[late.entry], late.error) from None
        del arrays, inputs
        forms = [program.graph.entries[n][3:] for n in program.graph.outputs]
        results: list[Values | None] = [
            buffer.to_host(shape, np.dtype(char)) for buffer, (shape, char) in zip(buffers, forms)
        ]
    if output := job.output:
        _write(output, results[output.slot])
        results[output.slot] = None
    return results[0] if len(results) == 1 else tuple(results)


def cut(parts: tuple[Part, ...], result: Any) -> tuple[Values, ...]:
    """Copies, which do not keep the chunk alive."""
    return tuple(part.of(result).copy() for part in parts)


def hold(values: Values) -> Values:
    """An uploaded chunk. The scheduler keeps this task, and runs it again if the chunk is lost."""
    return values


def _assembled(operand: Operand, dependencies: tuple[Any, ...]) -> Values:
    shape: Shape = shape_of(operand.box)
    if source := operand.source:
        found = list(pieces(operand.box, one_chunk(source.shape)))
        count, parts = len(found), ((source.read(p.in_chunk), p.in_box) for p in found)
    else:
        count = len(operand.parts)
        parts = ((part.of(dependencies[n]), box) for n, part, box in operand.parts)
    whole = None
    for values, box in parts:
        is_usable = values.flags.c_contiguous and values.flags.aligned
        if count == 1 and is_usable and values.dtype == operand.dtype and values.shape == shape:
            return values
        whole = memory.empty(shape, np.dtype(operand.dtype)) if whole is None else whole
        whole[slices_of(box)] = values
    assert whole is not None
    return whole


def _prepared(name: str, pickled: bytes) -> tuple[Target, Program, Executable]:
    if not hasattr(_thread, "prepared"):
        from shoal.targets.cpu import CpuTarget

        cpu = CpuTarget(threads=1)
        _thread.prepared = functools.lru_cache(_MAX_EXECUTABLES)(functools.partial(_prepare, cpu))
    found: tuple[Target, Program, Executable] = _thread.prepared(name, pickled)
    return found


def _prepare(cpu: Target, name: str, pickled: bytes) -> tuple[Target, Program, Executable]:
    target = cpu if name == "cpu" else registry.target(name)
    program: Program = pickle.loads(pickled)
    try:
        with target.lock:
            return target, program, target.prepare(program.graph)
    except LateError as late:
        raise LateError(program.origins[late.entry], late.error) from None


def _write(output: Output, values: Any) -> None:
    with _writing_lock:
        if output.run in _closed_runs:
            return
        _writers[output.run] += 1
    try:
        if values.size:
            output.sink.write(output.box, values)
    finally:
        with _writing_lock:
            _writers[output.run] -= 1


async def close_sink(run: str) -> None:
    """Dask cannot stop a task that has begun. After this, none of the run's will write."""
    with _writing_lock:
        _closed_runs.append(run)
    while _writers[run]:
        await asyncio.sleep(0.005)
    del _writers[run]


def process() -> tuple[str, int]:
    return _TOKEN, os.getpid()


def open_log(run: str, client_process: tuple[str, int]) -> None:
    """A worker in the client's process reports to its profiles already."""
    if client_process != process() and run not in _logs:
        _logs[run] = events.Log()
        events.open_logs.append(_logs[run])


def close_log(run: str) -> list[events.Event]:
    """The launches and compiles. Their starts count from now, since clocks differ."""
    if (log := _logs.pop(run, None)) is None:
        return []
    events.open_logs.remove(log)
    now = time.perf_counter()
    return [
        event._replace(start=event.start - now, thread=event.thread + os.getpid())
        for event in log.events
        if event.kind != "copy"
    ]


@functools.cache
def version() -> str:
    """Plans are private data, so a worker needs the client's very code."""
    try:
        release = metadata.version("shoal")
    except metadata.PackageNotFoundError:
        release = "from a source tree"
    return f"{release} (build {disk_cache.compiler_digest().hex()[:8]})"


def join(dask_worker: Any) -> tuple[str, int, int]:
    """Readies a worker. Its Shoal's version, its threads and its memory."""
    limit = dask_worker.memory_manager.memory_limit or usable_memory()
    memory.pool.limit = min(memory.pool.limit, int(limit * _IDLE_SHARE_OF_LIMIT))
    return version(), dask_worker.state.nthreads, limit
