"""A compiled kernel. A launch fills in a table, and gives each thread of the pool one task."""

import ctypes
import functools
import hashlib
import math
import operator
import struct
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.graph.node import Buffer, Shape
from shoal.ir.items import Failure, ItemProgram
from shoal.ir.printer import format_function
from shoal.ir.value import Value
from shoal.targets import events
from shoal.targets.cpu.code_cache import SYMBOL, Code, code_cache
from shoal.targets.cpu.durations import MAX_SHORT_WORK, SHORT_SECONDS
from shoal.targets.cpu.items import lowering
from shoal.targets.cpu.items.boxes import Boxes, cut
from shoal.targets.cpu.items.layout import Layout, choose_layout, lane_axis, work
from shoal.targets.cpu.items.tallies import find_tallies
from shoal.targets.cpu.items.worst_case import has_steady_loops, most_work
from shoal.targets.cpu.llvm.emit import emit_module
from shoal.targets.cpu.llvm.machine import host
from shoal.targets.cpu.threads import RunSlots, ThreadPool
from shoal.targets.host.limits import usable_memory
from shoal.targets.host.memory import ALIGNMENT, PooledBuffer
from shoal.targets.host.memory import pool as memory_pool
from shoal.targets.interface import ItemRunner
from shoal.targets.interrupts import signals_deferred

_MAX_TALLY_BYTES = 1 << 20
_GRACE_SECONDS = 0.5  # half of the second within which Ctrl-C must act
_MAX_SAVED_SHARE_OF_MEMORY = 1 / 8
_GROWTH = 4
_WORK_PER_SECOND = 5e9  # instructions of items, until a launch has been timed
_MIN_SHARED_SECONDS = 10e-6  # a shorter launch would be over before another thread woke
_REMEMBERED_EXTENTS = 64


class _Variant(NamedTuple):
    code: Code
    workspace_bytes: int
    table: struct.Struct


def items_source(program: ItemProgram) -> str:
    axis = lane_axis(program.tile) if program.tile else program.rank - 1
    layout = choose_layout(program, axis, host().vector_bytes)
    lowered = lowering.lower_items(program, layout, find_tallies(program), program.function.name)
    return format_function(lowered.function)


class CpuItemRunner(ItemRunner):
    """Code is compiled when it is first needed: the extent decides which axis lanes run along."""

    def __init__(self, program: ItemProgram, pool: ThreadPool) -> None:
        self._program, self._pool = program, pool
        region = program.function.region
        self._params = region.params[program.position_count :]
        self._work = max(1, work(region)) * math.prod(program.tile or ())
        self._tallies = [(self._params.index(p), p, op) for p, op in find_tallies(program).items()]
        self._layouts: dict[int, Layout] = {}
        self._variants: dict[tuple[Layout, tuple[int, ...]], _Variant] = {}
        self._plan = functools.lru_cache(_REMEMBERED_EXTENTS)(self._new_plan)
        self._has_loops = any(each.op in ("loop", "while") for each in region.walk())
        self._is_steady = has_steady_loops(region)
        self._most_work = functools.lru_cache(_REMEMBERED_EXTENTS)(
            functools.partial(most_work, program)
        )
        self._seconds_per_item = math.inf
        self._timed_scalars: tuple[float, ...] = ()
        self._timed_sizes: list[float] = []  # up to these, scalars leave the timing good
        self._run_slots = RunSlots(lowering.SLOT_COUNT)
        self._slots = self._run_slots.words
        words = lowering.words_before_arguments(program.rank, len(self._tallies))
        self._table = (ctypes.c_int64 * (words + len(self._params)))()
        self._job = (ctypes.c_int64 * 4)(1, 0, ctypes.addressof(self._table), 0)
        addresses = pool.address, ctypes.addressof(self._job), self._run_slots.address
        self._call = functools.partial(pool.run, *map(ctypes.c_void_p, addresses))

    def run(
        self, extent: Shape, buffers: Sequence[Buffer], scalars: Sequence[float]
    ) -> Failure | None:
        pool = self._pool
        if pool.is_busy:
            nested = CpuItemRunner(self._program, pool.spare)
            nested.written = self.written
            return nested.run(extent, buffers, scalars)
        try:
            pool.is_busy = True
            return self._launch(extent, buffers, scalars)
        finally:
            pool.is_busy = False

    def _launch(
        self, extent: Shape, hosted: Sequence[Any], scalars: Sequence[float]
    ) -> Failure | None:
        layout, boxes = self._plan(extent)
        count = math.prod(extent)
        # A copy is worth clearing and merging if it has no more elements than the thread has items.
        most = count * self._work // math.prod(self._program.tile or ()) // (8 * boxes.threads)
        tallied = {
            number: nbytes
            for number, pointer, _ in self._tallies
            if 0 < (nbytes := hosted[number].dense_bytes) <= _MAX_TALLY_BYTES
            and nbytes <= most * pointer.dtype.itemsize
        }
        key = layout, tuple(tallied)
        variant = self._variants.get(key) or self._variants.setdefault(key, self._compile(*key))
        size = variant.workspace_bytes
        copies: list[int] = []
        for number, nbytes in tallied.items():
            copies += (size, nbytes // self._params[number].dtype.itemsize)
            size += nbytes + -nbytes % ALIGNMENT
        size += -size % ALIGNMENT
        workspace = PooledBuffer(size * boxes.threads) if size else None
        header = (boxes.total, boxes.per_claim, workspace.address if workspace else 0, size)
        arguments = (*(buffer.address for buffer in hosted), *scalars)
        variant.table.pack_into(self._table, 0, *header, *boxes.axes, *copies, *arguments)
        is_timed = not self._has_loops or tuple(scalars) == self._timed_scalars
        if not is_timed:  # the scalars may count trips
            self._note_scalars(scalars)
        seconds = count * self._seconds_per_item
        threads = 1 if is_timed and seconds < _MIN_SHARED_SECONDS else boxes.threads
        slots = self._slots
        slots[0] = slots[lowering.NEXT_SLOT] = 0
        self._job[1], self._job[3] = variant.code.address, threads
        if threads > 1 and not self._pool.is_started:
            self._pool.start()
        start = time.perf_counter()
        if seconds < SHORT_SECONDS and (self._is_steady or self._is_always_short(extent, scalars)):
            self._run_timed(count)
        else:
            self._run_stoppably(count, seconds, hosted)
        if events.open_logs:
            events.record("launch", self._program.function.name, start)
        return Failure(slots[0], (slots[1], slots[2])) if slots[0] else None

    def _is_always_short(self, extent: Shape, scalars: Sequence[float]) -> bool:
        bit_lengths = [each.bit_length() if type(each) is int else None for each in scalars]
        return self._most_work(extent, tuple(bit_lengths)) <= MAX_SHORT_WORK

    def _note_scalars(self, scalars: Sequence[float]) -> None:
        """Forgets how long an item takes, once a scalar is far larger than any that was timed."""
        self._timed_scalars = tuple(scalars)
        if not self._timed_sizes or any(map(operator.gt, map(abs, scalars), self._timed_sizes)):
            grown = [_GROWTH * max(abs(scalar), 1) for scalar in scalars]
            self._timed_sizes = list(map(max, grown, self._timed_sizes or grown))
            self._seconds_per_item = math.inf

    def _run_stoppably(self, count: int, seconds: float, buffers: Sequence[Any]) -> None:
        """Ctrl-C undoes a launch that looks long, and gives any other a moment to finish."""
        if seconds == math.inf and not self._has_loops:
            seconds = count * self._work / math.prod(self._program.tile or ()) / _WORK_PER_SECOND
        written = [buffers[n] for n in self.written if not buffers[n].is_borrowed]
        saved = _saved_contents(written) if seconds > _GRACE_SECONDS else []
        is_whole = False

        def work() -> None:
            nonlocal is_whole
            self._run_timed(count)
            is_whole = not self._run_slots.is_stopped

        try:
            self._run_slots.run_stoppably(work, grace=0.0 if saved else _GRACE_SECONDS)
        except BaseException:
            if not is_whole:
                self._seconds_per_item = math.inf
                with signals_deferred():
                    for contents, copy in saved:
                        contents[...] = copy
            raise

    def _run_timed(self, count: int) -> None:
        start = time.perf_counter()
        self._call()
        self._seconds_per_item = (time.perf_counter() - start) / count

    def _new_plan(self, extent: Shape) -> tuple[Layout, Boxes]:
        tile = self._program.tile
        axis = lane_axis(tile or extent)
        if axis not in self._layouts:
            self._layouts[axis] = choose_layout(self._program, axis, host().vector_bytes)
        layout = self._layouts[axis]
        if tile:
            extent = tuple(-(-length // size) for length, size in zip(extent, tile))
        return layout, cut(extent, self._work, None if tile else layout, self._pool.threads)

    def _compile(self, layout: Layout, tallied: tuple[int, ...]) -> _Variant:
        start, program = time.perf_counter(), self._program
        tallies: dict[Value, str] = {p: op for number, p, op in self._tallies if number in tallied}
        function, nbytes = lowering.lower_items(program, layout, tallies, SYMBOL)
        assembly = emit_module(function, can_stop=True)
        code, is_new = code_cache.load(hashlib.sha256(assembly.encode()).digest(), lambda: assembly)
        if is_new and events.open_logs:
            events.record("compile", program.function.name, start)
        words = lowering.words_before_arguments(program.rank, len(tallies))
        return _Variant(
            code, nbytes, struct.Struct(f"={words}q" + "".join(map(_word, self._params)))
        )


def _saved_contents(buffers: Sequence[Any]) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Each buffer's bytes and a copy of them, or nothing if there is no room."""
    if sum(buffer.dense_bytes for buffer in buffers) > usable_memory() * _MAX_SAVED_SHARE_OF_MEMORY:
        return []
    contents = [buffer.to_host((buffer.dense_bytes,), np.dtype(np.uint8)) for buffer in buffers]
    try:
        memory_pool.expect(sum(each.nbytes for each in contents))
        return [(each, each.copy()) for each in contents]
    except MemoryError:
        return []


def _word(param: Value) -> str:
    """Its `struct` format, padded to eight bytes."""
    if param.is_pointer:
        return "Q"
    size, char = param.dtype.itemsize, str(param.dtype.char)
    if param.dtype.kind in "iu":
        char = {1: "b", 2: "h", 4: "i", 8: "q"}[size]
        char = char.upper() if param.dtype.kind == "u" else char
    return f"{char}{8 - size}x"
