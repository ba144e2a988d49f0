"""The cpu target with each of its arrays between pages that no code may touch.

    with guarded_cpu("last", vector_bytes=16) as target:
        sh.evaluate(sh.asarray(guarded_copy(host, "last"), copy=False) + 1)

A stray access ends the process with SIGSEGV, so use this in a process of its own. Only one end of
an array can touch a page's edge: run each program with both of `SIDES`.
"""

import contextlib
import ctypes
import dataclasses
import functools
import mmap
import sys
from unittest import mock

import numpy as np
from numpy.lib.array_utils import byte_bounds

import shoal as sh
from shoal.schedule.plan import LibraryCall
from shoal.schedule.tiling import MAX_SCRATCH_BYTES
from shoal.targets.cpu import code_cache, threads
from shoal.targets.cpu import target as cpu
from shoal.targets.cpu.items import runner
from shoal.targets.cpu.items.workspace import Workspace
from shoal.targets.cpu.llvm import machine
from shoal.targets.host import memory
from shoal.testing import random_programs

SIDES = ("first", "last")
VECTOR_BYTES = (16, 32, 64)  # 4, 8 and 16 lanes of float32
_FILL, _PAGE = 0x5B, mmap.PAGESIZE
# A thread's scratch and its workspace hold many arrays. Here each gets a cell, which ends in a
# guard page. Only the pages that are touched cost memory.
_CELL, _SCRATCH_CELLS = 8 << 20, 256
_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def _fenced(room, count=1):
    """A guard page, and then `count` times `room` bytes and another."""
    whole = np.frombuffer(mmap.mmap(-1, _PAGE + count * (room + _PAGE)), np.uint8)
    for guard in range(0, len(whole), room + _PAGE):
        assert _protect(whole.ctypes.data + guard, _PAGE, 0) == 0
    return whole[_PAGE:-_PAGE]


class Guarded:
    """Bytes that start on a guard page's edge, end on one, or have an odd address."""

    def __init__(self, nbytes, placement):
        inside = _fenced((nbytes // _PAGE + 2) * _PAGE)
        inside[:] = _FILL
        start = {"first": 0, "last": len(inside) - nbytes, "odd": 13}[placement]
        self.bytes, self.pointer = inside[start:][:nbytes], inside.ctypes.data + start
        self._margins = inside[:start], inside[start + nbytes :]

    @property
    def is_intact(self):
        return all((margin == _FILL).all() for margin in self._margins)


def guarded_copy(array, side):
    """It has the same strides, and its lowest or highest element touches the guard page."""
    if not array.size:
        return array
    low, high = byte_bounds(array)
    room = Guarded(high - low, side).bytes
    copy = np.ndarray(array.shape, array.dtype, room, array.ctypes.data - low, array.strides)
    copy[...] = array
    return copy


@dataclasses.dataclass(frozen=True)
class _Resized(machine.Processor):
    """Code is written for vectors of this size. LLVM splits those that the host lacks."""

    vector_bytes: int = 0


@contextlib.contextmanager
def replaced(original, replacement):
    """Under every name that Shoal's modules have for it."""
    modules = [module for name, module in sys.modules.items() if name.startswith("shoal.targets.")]
    with contextlib.ExitStack() as stack:
        for module in modules:
            for name in [name for name, value in vars(module).items() if value is original]:
                stack.enter_context(mock.patch.object(module, name, replacement))
        yield


@functools.cache
def _compiler(vector_bytes):
    return _Resized(*dataclasses.astuple(machine.host()), vector_bytes), code_cache.CodeCache()


@functools.cache
def _cells(count):
    return _fenced(_CELL - _PAGE, count)


def _offset(cell, nbytes, side):
    assert nbytes <= _CELL - _PAGE
    return cell * _CELL + (0 if side == "first" else _CELL - _PAGE - nbytes)


@functools.cache
def _pool(count):
    """Shared, since its threads last as long as the process."""
    zeroed, kept = threads.zeroed, []

    def scratch_in_cells(nbytes):
        if nbytes != MAX_SCRATCH_BYTES:
            return zeroed(nbytes)
        kept.append(_fenced(_CELL - _PAGE, _SCRATCH_CELLS))
        return kept[-1].ctypes.data

    with replaced(zeroed, scratch_in_cells):
        pool = threads.ThreadPool(count)
        pool.start()
    assert len(kept) == count
    return pool, kept


def _spread_out(sweep, side):
    """The sweep, with each array of its scratch in a cell."""
    starts = sorted({p.scratch for each in sweep.passes for p in each.places if p.buffer is None})
    assert len(starts) <= _SCRATCH_CELLS
    spans = enumerate(zip(starts, [*starts[1:], sweep.scratch_bytes]))
    moved = {start: _offset(cell, stop - start, side) for cell, (start, stop) in spans}

    def move(place):
        return place._replace(scratch=moved[place.scratch]) if place.buffer is None else place

    passes = (each._replace(places=tuple(map(move, each.places))) for each in sweep.passes)
    return sweep._replace(passes=tuple(passes))


def _guarded_scratch(side):
    link = cpu.CpuExecutable

    def spread(kernel):
        if isinstance(kernel.steps, LibraryCall):
            return kernel
        return kernel._replace(steps=tuple(_spread_out(sweep, side) for sweep in kernel.steps))

    def link_spread_out(graph, plan, pool, *rest):
        if pool is _pool(pool.threads)[0]:
            plan = plan._replace(kernels=tuple(map(spread, plan.kernels)))
        return link(graph, plan, pool, *rest)

    yield mock.patch.object(cpu, "CpuExecutable", link_spread_out)


def _guarded_buffers(side):
    """Each has its exact size, and is unmapped when it dies."""
    allocate = memory.PooledBuffer.__init__

    def take(nbytes):
        block = Guarded(nbytes, side)
        return block.pointer, nbytes, block

    def allocate_exactly(buffer, nbytes, _=0):
        allocate(buffer, nbytes)

    yield mock.patch.object(memory.pool, "lend", lambda nbytes: (take(nbytes), lambda: None))
    yield mock.patch.object(memory, "size_class", lambda nbytes: nbytes)
    yield mock.patch.object(memory.PooledBuffer, "__init__", allocate_exactly)


def _guarded_workspaces(side):
    """Tile memory, local arrays, and what items keep across barriers. A tally starts a cell."""

    def take(workspace, dtype, length):
        offset = _offset(workspace.nbytes // _CELL, length * dtype.itemsize, side)
        workspace.nbytes += _CELL
        return workspace._address.builder.pointer(workspace._address + offset, dtype)

    def allocate(nbytes):
        return mock.Mock(address=_cells(1 << (nbytes // _CELL).bit_length()).ctypes.data)

    yield mock.patch.object(Workspace, "take", take)
    yield mock.patch.multiple(runner, ALIGNMENT=_CELL, PooledBuffer=allocate)


def _guarded_inputs(side):
    """Those that random programs borrow from NumPy."""
    given, borrowed = random_programs.NAMES["given"], memory.borrowed

    def guarded_given(*args, **options):
        with replaced(borrowed, lambda array: borrowed(guarded_copy(array, side))):
            return given(*args, **options)

    yield mock.patch.dict(random_programs.NAMES, given=guarded_given)


@contextlib.contextmanager
def guarded_cpu(side, vector_bytes=None, threads=2):
    """Enters a new target. The first or the last byte of each of its arrays is at a guard page."""
    target = cpu.CpuTarget(threads)
    target._pool, _ = _pool(threads)
    with contextlib.ExitStack() as stack:
        if vector_bytes:
            processor, cache = _compiler(vector_bytes)
            stack.enter_context(replaced(machine.host, lambda: processor))
            stack.enter_context(replaced(code_cache.code_cache, cache))
        for guards in _guarded_buffers, _guarded_scratch, _guarded_workspaces, _guarded_inputs:
            for patch in guards(side):
                stack.enter_context(patch)
        with sh.target(target):
            yield target
