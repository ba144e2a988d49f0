"""A persistent pool of native threads; `threads.ll` is the code that they run.

Threads and locks come from CPython's portable C API, which needs no GIL.
"""

import ctypes
import functools
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from shoal.schedule.tiling import MAX_SCRATCH_BYTES
from shoal.targets.cpu.code_cache import load_or_compile
from shoal.targets.cpu.llvm.machine import Library, host
from shoal.targets.forks import on_fork
from shoal.targets.interrupts import run_interruptibly, signals_deferred

# About 0.2 ms: long enough to stay awake between the kernels of a loop written in Python.
_SPINS_BEFORE_SLEEPING = 10_000
_POOL_WORDS, _WORKER_WORDS, _PAGE = 32, 8, 4096
_PAUSES = {
    "x86": "call void @llvm.x86.sse2.pause()",
    "aar": "call void @llvm.aarch64.hint(i32 1)",
    "arm": "call void @llvm.aarch64.hint(i32 1)",
}


def assembly(triple: str) -> str:
    return (
        Path(__file__)
        .with_suffix(".ll")
        .read_text("utf-8")
        .replace("@PAUSE@", _PAUSES.get(triple[:3], ""))
    )


def _immortal(value: Any) -> Any:
    """Workers outlive the interpreter's shutdown, so nothing that they use may be freed."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


@functools.cache
def _library() -> Library:
    code, _ = load_or_compile("threads", lambda: assembly(host().triple))
    library: Library = _immortal(Library(code, "run", "work"))
    return library


def _c_function(name: str, result: Any, *args: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *args)((name, ctypes.pythonapi))


def _address(name: str) -> int:
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


def _held_lock() -> int:
    lock: int = _c_function("PyThread_allocate_lock", ctypes.c_void_p)()
    _c_function("PyThread_acquire_lock", ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(lock, 1)
    return lock


def zeroed(nbytes: int, keep: Callable[[Any], object] = _immortal) -> int:
    """Pages that are never touched cost nothing. `keep` is given what owns them."""
    keep(memory := np.zeros(nbytes + _PAGE, np.uint8))
    return int(-(-memory.ctypes.data // _PAGE) * _PAGE)


class RunSlots:
    """A run's slots, and before them the word that stops it (`llvm/stopping.py`)."""

    def __init__(self, count: int) -> None:
        self._memory = (ctypes.c_int64 * (1 + count))()
        self.words = (ctypes.c_int64 * count).from_buffer(self._memory, 8)
        self.address = ctypes.addressof(self.words)

    @property
    def is_stopped(self) -> bool:
        return bool(self._memory[0])

    def run_stoppably(
        self, work: Callable[[], None], poll: Callable[[], None] | None = None, grace: float = 0.0
    ) -> None:
        """`run_interruptibly`, for native code that uses these slots."""
        try:
            run_interruptibly(work, functools.partial(self._memory.__setitem__, 0, 1), poll, grace)
        finally:
            self._memory[0] = 0


class ThreadPool:
    """Runs one program at a time. Workers start with the first program that can use them."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.address = self._zeroed(8 * _POOL_WORDS)
        self._words = (ctypes.c_int64 * _POOL_WORDS).from_address(self.address)
        pointer = ctypes.c_void_p
        self.run: Callable[..., None]
        self.run = ctypes.CFUNCTYPE(None, pointer, pointer, pointer)(_library().addresses["run"])
        self._words[:7] = [
            self._zeroed(MAX_SCRATCH_BYTES),
            0,
            0,
            _address("PyThread_acquire_lock_timed"),
            _address("PyThread_release_lock"),
            _held_lock(),
            _SPINS_BEFORE_SLEEPING,
        ]
        self.is_started = False
        self.is_busy = False  # if a run finds it so, a signal handler has interrupted another
        _pools.add(self)

    def _zeroed(self, nbytes: int) -> int:
        return zeroed(nbytes)

    @functools.cached_property
    def spare(self) -> "ThreadPool":
        """For a run that starts while this pool is busy."""
        return ThreadPool(1)

    @signals_deferred()
    def start(self) -> None:
        self.is_started = True
        start_thread = _c_function(
            "PyThread_start_new_thread", ctypes.c_long, *[ctypes.c_void_p] * 2
        )
        self._words[2] = workers = zeroed(8 * _WORKER_WORDS * self.threads)
        for number in range(self.threads - 1):
            address = workers + 8 * _WORKER_WORDS * number
            fields: list[Any] = [self.address, zeroed(MAX_SCRATCH_BYTES), _held_lock()]
            (ctypes.c_int64 * 3).from_address(address)[:] = fields
            if start_thread(_library().addresses["work"], address) == -1:
                break  # the system allows no more; the tasks go to the threads that there are
            self._words[1] += 1

    def _forget_workers(self) -> None:
        self.is_busy = False
        self.is_started, self._words[1], self._words[5] = False, 0, _held_lock()
        ctypes.memset(self.address + 8 * 8, 0, 8 * (_POOL_WORDS - 8))


def _forget_all_workers() -> None:
    for pool in list(_pools):
        pool._forget_workers()


_pools: weakref.WeakSet[ThreadPool] = weakref.WeakSet()
on_fork(after_in_child=_forget_all_workers)
