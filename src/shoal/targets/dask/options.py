"""Checks the target's options, without importing Dask unless one needs it."""

import math
import numbers
from typing import Any, NamedTuple

from shoal.graph.node import Shape
from shoal.targets import registry
from shoal.targets.host.limits import usable_memory

_WORKER_BYTES = 150 << 20  # what Python, Dask and LLVM take in a worker, before any array
_SHARE_BEFORE_SPILLING = 0.7  # Dask's default
_MIN_MEMORY_LIMIT = 200 * 10**6
_MIN_DEFAULT_LIMIT = 1 << 30
_WORKERS_SHARE_OF_MEMORY = 0.75  # the rest is for the program and the scheduler
_MAX_SINGLE_THREADED_WORKERS = 4


class LocalOptions(NamedTuple):
    workers: int
    threads: int  # of each worker, as is the limit
    memory_limit: int


def array_memory(limit: int) -> int:
    """What is left for arrays, of a worker's memory limit."""
    return int(max(limit * _SHARE_BEFORE_SPILLING - _WORKER_BYTES, limit / 5))


def local_options(workers: Any, threads: Any, memory_limit: Any) -> LocalOptions:
    """Whatever is not given is chosen so that the workers together fill the machine."""
    cores: int = registry.target("cpu").threads  # type: ignore[attr-defined]
    memory = int(usable_memory() * _WORKERS_SHARE_OF_MEMORY)
    threads = None if threads is None else _count("threads", threads)
    limit = None if memory_limit is None else _bytes("memory_limit", memory_limit)
    if limit is not None and limit < _MIN_MEMORY_LIMIT:
        raise ValueError(
            f"target: memory_limit is {memory_limit!r}, in which a worker cannot start; give "
            "'200MB' or more"
        )
    if workers is None:
        if threads:
            workers = cores // threads
        elif cores <= _MAX_SINGLE_THREADED_WORKERS:
            workers = cores
        else:  # a process costs memory, and threads contend for the interpreter
            workers = next(n for n in range(math.isqrt(cores), cores + 1) if cores % n == 0)
        workers = max(1, min(workers, memory // (limit or _MIN_DEFAULT_LIMIT)))
    workers = _count("workers", workers)
    limit = limit or max(memory // workers, _MIN_MEMORY_LIMIT)
    return LocalOptions(workers, threads or max(1, cores // workers), limit)


def checked_chunks(chunks: Any) -> int | Shape | None:
    if not isinstance(chunks, tuple):
        return None if chunks is None else _bytes("chunks", chunks)
    if not chunks or not all(_is_whole(n) and (n > 0 or n == -1) for n in chunks):
        raise ValueError(
            f"target: chunks is {chunks!r}; give a positive extent for each axis, or -1 for the "
            "whole of one, or give a size such as '64MB'"
        )
    return tuple(map(int, chunks))


def checked_worker_target(name: Any) -> str:
    if name is None:
        return "cpu"
    names = [each for each in registry.names() if each not in ("dask", "fpga")]
    if not isinstance(name, str):
        raise TypeError(f"target: worker_target is {name!r}; give a name, such as 'cpu' or 'cuda'")
    kind, colon, number = name.partition(":")
    if kind not in names or (colon and not number.isdecimal()):
        raise ValueError(f"target: worker_target is {name!r}; use {' or '.join(names)}")
    return name


def check_client(client: Any, **local: Any) -> None:
    from distributed import Client

    if not isinstance(client, Client):
        raise TypeError(
            f"target: client is {client!r}; give a distributed.Client, as in Client(address) or "
            "cluster.get_client()"
        )
    if client.asynchronous:
        raise ValueError("target: the client is asynchronous; give one that is not")
    if given := [name for name, value in local.items() if value is not None]:
        raise ValueError(
            f"target: {given[0]}= is for a local cluster, and client= has its own workers; leave "
            "out one of them"
        )


def _is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _count(name: str, value: Any) -> int:
    if not _is_whole(value) or value < 1:
        kind = ValueError if _is_whole(value) else TypeError
        raise kind(f"target: {name} must be a whole number from 1 up, not {value!r}")
    return int(value)


def _bytes(name: str, value: Any) -> int:
    message = f"target: {name} is {value!r}; give a number of bytes, or a size such as '512MB'"
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise TypeError(message)
    size: Any = value
    if isinstance(value, str):
        from dask.utils import parse_bytes

        try:
            size = parse_bytes(value) if any(map(str.isdigit, value)) else 0
        except ValueError:
            raise ValueError(message) from None
    if not 1 <= size < math.inf:
        raise ValueError(message)
    return int(size)
