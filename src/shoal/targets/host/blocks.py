"""Shares a batch out among threads, for library routines that release the GIL but use one core."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Host: TypeAlias = NDArray[Any]

# Starting and joining a thread takes about 0.1 ms, and sorting this many elements 0.5 ms.
MIN_THREADED_SIZE = 1 << 17
_BLOCK_BYTES = 256 << 10  # so that a block's temporary arrays stay in a core's own cache
_MIN_BLOCK_LENGTH = 16  # FFTs take rows a vector at a time, and transposed rows share cache lines


def in_blocks(
    routine: Callable[[Host, Host], None], x: Host, out: Host, batch_rank: int, threads: int
) -> None:
    """`routine(x, out)`, a block of the longest batch axis at a time."""
    if not batch_rank or out.size < MIN_THREADED_SIZE:
        routine(x, out)
        return
    axis = max(range(batch_rank), key=out.shape.__getitem__)
    extent = out.shape[axis]
    fitting = _BLOCK_BYTES * extent // out.nbytes // _MIN_BLOCK_LENGTH * _MIN_BLOCK_LENGTH
    length = min(max(fitting, _MIN_BLOCK_LENGTH), -(-extent // threads))
    keys = [(*[slice(None)] * axis, slice(at, at + length)) for at in range(0, extent, length)]
    in_threads(lambda key: routine(x[key], out[key]), keys, threads)


def in_threads(work: Callable[[Any], object], items: Sequence[Any], threads: int) -> None:
    """The threads last for one call, so there are none to lose in a fork."""
    waiting = iter(items)

    def drain() -> None:
        with np.errstate(all="ignore"):  # each thread has its own
            for item in waiting:
                work(item)

    with contextlib.ExitStack() as stack:
        others = []
        # The system allows no more threads, or the main one has ended, when even the import fails.
        with contextlib.suppress(RuntimeError):
            from concurrent.futures import ThreadPoolExecutor

            pool = stack.enter_context(ThreadPoolExecutor(threads))
            for _ in range(min(threads, len(items)) - 1):
                others.append(pool.submit(drain))
        drain()
        for other in others:
            other.result()
