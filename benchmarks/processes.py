"""Runs a library in a process of its own, so that no other's threads or memory are in its way."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.results import Cell, Failure, cell_from

_IMPORT_SECONDS = 120
# By default glibc unmaps a large array when it is freed, and a warm call would mostly time the
# kernel zeroing fresh pages. Keeping them helps the peers, NumPy most of all.
_KEEP_PAGES = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}"
_ONE_HEAP = "glibc.malloc.arena_max=1"  # a thread's own heap is too small for these arrays
ALLOCATOR_TUNABLES = f"{_KEEP_PAGES}:{_ONE_HEAP}"
_CACHES = (
    "SHOAL_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "JAX_COMPILATION_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "POCL_CACHE_DIR",
)


class MissingLibraryError(Exception):
    """Carries the name of the module that is not installed."""


class Runner:
    """Gives a library's cells. A worker that hangs or dies costs one cell, and is replaced."""

    def __init__(self, library: str, target: str, scale: float, folder: Path, limit: float) -> None:
        self.version = ""
        self._limit = limit
        self._command = [
            sys.executable,
            "-m",
            "benchmarks.worker",
            library,
            target,
            str(scale),
            str(folder),
        ]
        empty = tempfile.mkdtemp(dir=folder)
        self._settings = dict.fromkeys(_CACHES, empty)
        self._settings["GLIBC_TUNABLES"] = ALLOCATOR_TUNABLES
        self._settings["PYTHONPATH"] = os.pathsep.join(sys.path)

    def cells(self, workloads: Sequence[str]) -> Iterator[tuple[str, Cell]]:
        pending = list(workloads)
        while pending:
            with self._worker(pending) as lines:
                try:
                    greeting = _receive(lines, _IMPORT_SECONDS)
                    if "missing" in greeting:
                        raise MissingLibraryError(greeting["missing"])
                    self.version = greeting["version"]
                    while pending:
                        cell = cell_from(_receive(lines, self._limit))
                        yield pending.pop(0), cell
                except (TimeoutError, EOFError) as error:
                    yield pending.pop(0), Failure(str(error))

    @contextlib.contextmanager
    def _worker(self, workloads: Sequence[str]) -> Iterator[queue.Queue[str]]:
        lines: queue.Queue[str] = queue.Queue()
        with subprocess.Popen(
            [*self._command, *workloads],
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **self._settings},
            start_new_session=True,
        ) as process:

            def forward() -> None:
                for line in process.stdout or ():
                    lines.put(line)
                lines.put("")

            reader = threading.Thread(target=forward)
            reader.start()
            try:
                yield lines
            finally:
                # The whole group, or a C++ compiler left running would slow the next cell.
                if sys.platform != "win32":
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                reader.join()


def _receive(lines: queue.Queue[str], seconds: float) -> Any:
    try:
        line = lines.get(timeout=seconds)
    except queue.Empty:
        raise TimeoutError(f"not finished after {seconds:g} s") from None
    if not line:
        raise EOFError("its process ended without a result")
    return json.loads(line)
