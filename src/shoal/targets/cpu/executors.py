"""Runs a plan's tasks on the threads of a `concurrent.futures.Executor`.

The caller takes tasks too, and waits only for those that have begun. So a plan finishes even if the
executor is busy, has one worker, or is running the caller.

The sweeps are walked here, and not by `run` in threads.ll with a callback to Python: ctypes
drops what one raises, so Ctrl-C would skip a sweep and leave a wrong result.
"""

import collections
import ctypes
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import suppress

from shoal.schedule.tiling import MAX_SCRATCH_BYTES
from shoal.targets.cpu.threads import ThreadPool, zeroed

_JOB_WORDS = 3
_Driver = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def check_executor(executor: object) -> None:
    if not isinstance(executor, Executor) or isinstance(executor, ProcessPoolExecutor):
        raise TypeError(
            "target: executor must be a concurrent.futures.Executor whose workers are threads of "
            f"this process, such as a ThreadPoolExecutor, not {type(executor).__name__}"
        )


class ExecutorPool(ThreadPool):
    def __init__(self, threads: int, executor: Executor) -> None:
        self._memory: list[object] = []
        super().__init__(threads)
        self._executor = executor
        self._scratches = [self._zeroed(MAX_SCRATCH_BYTES) for _ in range(threads)]
        self.run = self._run

    def _zeroed(self, nbytes: int) -> int:
        """Freed with the pool, which has no threads of its own."""
        return zeroed(nbytes, self._memory.append)

    def start(self) -> None:
        """Before every parallel plan, since one that updates its inputs cannot fail halfway."""
        try:
            self._executor.submit(int).cancel()
        except RuntimeError as error:
            raise RuntimeError(
                f"cpu: this target's executor takes no more work ({error}); evaluate before it "
                'shuts down, or pass target="cpu"'
            ) from error

    def _run(self, _: ctypes.c_void_p, program: ctypes.c_void_p, slots: ctypes.c_void_p) -> None:
        words = ctypes.cast(program, ctypes.POINTER(ctypes.c_int64))
        for at in range(1, 1 + _JOB_WORDS * words[0], _JOB_WORDS):
            driver, table, count = words[at : at + _JOB_WORDS]
            self._parallel_for(
                _Tasks(functools.partial(_Driver(driver), table, slots), count), count
            )

    def _parallel_for(self, tasks: "_Tasks", count: int) -> None:
        helpers: list[Future[None]] = []
        try:
            with suppress(RuntimeError):  # it shut down just now, so the caller does the rest
                for scratch in self._scratches[1:count]:
                    helpers.append(self._executor.submit(tasks.help, scratch))
            tasks.drain(self._scratches[0])
        finally:
            tasks.close()
        for helper in helpers:
            helper.cancel()


class _Tasks:
    """One sweep's tasks, which threads claim in order."""

    def __init__(self, run: Callable[[int, int], None], count: int) -> None:
        self._run, self._unclaimed = run, collections.deque(range(count))
        self._helping = 0
        self._changed = threading.Condition()

    def drain(self, scratch: int) -> None:
        with suppress(IndexError):
            while True:
                self._run(self._unclaimed.popleft(), scratch)

    def help(self, scratch: int) -> None:
        with self._changed:
            self._helping += 1
        try:
            self.drain(scratch)
        finally:
            with self._changed:
                self._helping -= 1
                self._changed.notify()

    def close(self) -> None:
        """Returns when no thread is using the plan's buffers, even after Ctrl-C."""
        self._unclaimed.clear()
        try:
            with self._changed:
                self._changed.wait_for(lambda: not self._helping)
        except BaseException:
            self.close()
            raise
