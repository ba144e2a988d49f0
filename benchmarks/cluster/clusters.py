"""The local cluster that is measured, and how a run on it is timed."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import shoal as sh
from benchmarks.processes import ALLOCATOR_TUNABLES

WORKERS = 2
CALLS = 5


@contextmanager
def local_cluster(memory_limit: int, keeps_pages: bool) -> Iterator[Any]:
    """A client of new workers, which are those that the target starts for any user.

    Dask tells glibc to return freed pages at once. Keeping them helps NumPy's temporaries most.
    """
    target: Any = sh.target("dask", workers=WORKERS, threads=1, memory_limit=memory_limit)
    with mock.patch.dict(os.environ, {"GLIBC_TUNABLES": ALLOCATOR_TUNABLES} if keeps_pages else {}):
        client = target.client
    try:
        yield client
    finally:
        client.close()  # its next user gets new workers


def finish(x: sh.Array) -> sh.Array:
    """Returns when every chunk is in a worker's memory."""
    sh.evaluate(x)
    x.device.synchronize()
    return x


def seconds(call: Callable[[], object], calls: int = CALLS) -> float:
    """The median."""
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
