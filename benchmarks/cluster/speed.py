"""Stencils on Shoal and on dask.array's `map_overlap`, on one cluster."""

import itertools
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import dask.array
from distributed import wait

import shoal as sh
from benchmarks.cluster.clusters import CALLS, finish, seconds
from benchmarks.libraries import LIBRARIES, shoal_namespace
from benchmarks.workload import Array, Host, Program
from benchmarks.workloads import WORKLOADS
from benchmarks.workloads.simulations import heat


class Spelling(NamedTuple):
    """One way to write a workload with `map_overlap`."""

    program: Program
    depth: int
    exchanges: int = 1


SPELLINGS = {
    "harris": [Spelling(WORKLOADS["harris"].program, 2)],
    "heat": [Spelling(partial(heat, steps=steps), steps, 20 // steps) for steps in (20, 1)],
}
# Into how many parts the peer's rows and columns are cut. Small chunks suit NumPy's temporaries,
# and large ones Dask's scheduler.
GRIDS = ((2, 1), (8, 1), (16, 1), (32, 1), (4, 4), (8, 8))
_NUMPY = LIBRARIES["numpy"]("cpu")
_TASKS_WORTH_TRYING = 200  # chunks times exchanges; beyond this the scheduler's time dominates


@dataclass(frozen=True)
class Race:
    name: str
    shape: tuple[int, ...]
    first_seconds: float  # Shoal's first call, which plans and compiles
    shoal_seconds: float
    peer_seconds: float
    peer_setup: str
    tried: dict[str, float]  # one call of each of the peer's setups


def on_numpy(program: Program, block: Host) -> Host:
    result: Host = _NUMPY.prepare(program)(block)
    return result


def race(name: str, client: Any, scale: float, calls: int = CALLS) -> Race:
    """Both start and end with chunks in the workers' memory, and both answers are checked."""
    workload = WORKLOADS[name]
    (host,) = workload.inputs(scale)
    answer = on_numpy(workload.program, host)

    target = sh.target("dask", client=client, progress=False)
    x, xp = finish(sh.asarray(host, device=target)), shoal_namespace(target)

    def ours() -> sh.Array:
        return finish(workload.program(xp, x))

    first = seconds(ours, 1)
    workload.check([sh.to_numpy(ours())], [answer])
    shoal_seconds = seconds(ours, calls)

    tried: dict[str, float] = {}
    best = None
    for setup, call in _peers(name, client, host):
        if not tried:
            call()  # the workers import what they need
        tried[setup] = seconds(call, 1)
        if tried[setup] == min(tried.values()):
            best = setup, call
    assert best
    workload.check([client.compute(best[1]()).result()], [answer])
    return Race(name, host.shape, first, shoal_seconds, seconds(best[1], calls), best[0], tried)


def _peers(name: str, client: Any, host: Host) -> Iterator[tuple[str, Callable[[], Array]]]:
    for grid, spelling in itertools.product(GRIDS, SPELLINGS[name]):
        rows, columns = (-(-extent // parts) for extent, parts in zip(host.shape, grid))
        tasks = grid[0] * grid[1] * spelling.exchanges
        if min(rows, columns) < spelling.depth or tasks > _TASKS_WORTH_TRYING:
            continue
        x = _scattered(client, host, rows, columns)
        exchanges = f"{spelling.exchanges} exchange{'s' * (spelling.exchanges > 1)}"
        yield f"{rows} x {columns}, {exchanges}", partial(_overlapped, client, spelling, x)


def _scattered(client: Any, host: Host, rows: int, columns: int) -> Array:
    """Each worker gets a band of neighbouring chunks, so that few borders cross between them."""
    workers = sorted(client.nthreads())

    def chunk(top: int, left: int) -> Array:
        block = host[top : top + rows, left : left + columns].copy()
        future = client.scatter(block, workers=workers[top * len(workers) // len(host)], hash=False)
        return dask.array.from_delayed(future, block.shape, meta=host[:0, :0])

    lefts = range(0, host.shape[1], columns)
    grid = [[chunk(top, left) for left in lefts] for top in range(0, len(host), rows)]
    return _persisted(client, dask.array.block(grid))


def _persisted(client: Any, x: Array) -> Array:
    x = client.persist(x)
    with client.as_current():
        wait(x)
    return x


def _overlapped(client: Any, spelling: Spelling, x: Array) -> Array:
    # The program repeats the true edges itself, so Dask need not pad them.
    function = partial(on_numpy, spelling.program)
    for _ in range(spelling.exchanges):
        name = f"overlap-{uuid.uuid4().hex}"  # or Dask may hand back the last call's chunks
        x = x.map_overlap(function, depth=spelling.depth, boundary="none", meta=x._meta, name=name)
    return _persisted(client, x)
