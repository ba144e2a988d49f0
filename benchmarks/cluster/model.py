"""A cost model: its constants, measured one at a time, and its check against other runs."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import shoal as sh
from benchmarks.cluster.clusters import CALLS, finish, seconds
from benchmarks.libraries import shoal_namespace
from benchmarks.workload import Data
from benchmarks.workloads.simulations import heat
from shoal.array.handle import node_of
from shoal.graph.capture import capture
from shoal.targets.dask.cluster import Worker
from shoal.targets.dask.outlines import outlines
from shoal.targets.dask.planning.chunking import default_chunks
from shoal.targets.dask.planning.plan import Layout, Settings
from shoal.targets.dask.planning.planner import make_plan

_ITEM_BYTES = 4


class Case(NamedTuple):
    """`heat` on a square of float32, cut into slabs."""

    side: int
    chunks: int
    steps: int


# The constants come from runs of other sizes than those that check them.
_BARE, _MANY_TASKS, _LONG = Case(64, 2, 1), Case(512, 32, 1), Case(512, 2, 16)
_ONE_STEP, _MANY_STEPS = Case(6144, 4, 1), Case(6144, 4, 16)
CHECKED = tuple(Case(8192, chunks, steps) for steps in (1, 10, 30) for chunks in (4, 16, 64))


class Work(NamedTuple):
    """The sums over a plan's kernels of what `explain` shows."""

    kernels: int
    steps: int
    tasks: int  # with those that cut out borders: two where one worker's slabs meet another's
    elements: float  # the mean of those read and those written, so halos count
    updates: float  # elements times steps
    bytes_sent: int


@dataclass(frozen=True)
class Model:
    """In seconds."""

    per_kernel: float
    per_step: float  # to record it and find its plan
    scheduling: float  # the client's and scheduler's time for a task, which workers do not share
    per_task: float  # a worker's
    per_element: float
    per_update: float
    per_byte: float

    def terms(self, work: Work, workers: int) -> dict[str, float]:
        computing = self.per_element * work.elements + self.per_update * work.updates
        return {
            "starting": self.per_kernel * work.kernels + self.per_step * work.steps,
            "scheduling": self.scheduling * work.tasks,
            "tasks": self.per_task * work.tasks / workers,
            "computing": computing / workers,
            "moving": self.per_byte * work.bytes_sent / workers,
        }

    def seconds(self, work: Work, workers: int) -> float:
        """The terms are added, as if none overlapped."""
        return sum(self.terms(work, workers).values())


class Run(NamedTuple):
    case: Case
    work: Work
    seconds: float
    own_seconds: float  # the CPU time of the client and the scheduler


def run(case: Case, client: Any, scale: float, calls: int = CALLS) -> Run:
    side = max(case.chunks, Data(np.random.default_rng(0), scale).shape(case.side, case.side)[0])
    target = sh.target(
        "dask", client=client, chunks=(-(-side // case.chunks), side), progress=False
    )
    xp = shoal_namespace(target)
    plate = finish(sh.full((side, side), 0.5, dtype=sh.float32, device=target))
    work = _work(
        sh.explain(heat(xp, plate, case.steps)).kernels, case.steps, len(client.nthreads())
    )
    finish(heat(xp, plate, case.steps))
    start = _cpu_seconds(client)
    elapsed = seconds(lambda: finish(heat(xp, plate, case.steps)), calls)
    return Run(case._replace(side=side), work, elapsed, (_cpu_seconds(client) - start) / calls)


def calibrate(client: Any, scale: float, calls: int = CALLS) -> Model:
    """Each constant is what those before it leave unexplained in a run that it dominates."""
    workers = len(client.nthreads())
    bare, many, long = (run(c, client, scale, 3 * calls) for c in (_BARE, _MANY_TASKS, _LONG))
    one_step, steps = (run(c, client, scale, calls) for c in (_ONE_STEP, _MANY_STEPS))

    def slope(low: Run, high: Run, count: str) -> float:
        low_gap, high_gap = (r.seconds - model.seconds(r.work, workers) for r in (low, high))
        more: float = getattr(high.work, count) - getattr(low.work, count)
        return max(0.0, (high_gap - low_gap) / more) if more > 0 else 0.0

    scheduling = (many.own_seconds - bare.own_seconds) / (many.work.tasks - bare.work.tasks)
    model = Model(0, 0, max(0.0, scheduling), 0, 0, 0, _seconds_per_byte(client, scale, calls))
    model = replace(model, per_task=workers * slope(bare, many, "tasks"))
    model = replace(model, per_step=slope(bare, long, "steps"))
    model = replace(model, per_update=workers * slope(one_step, steps, "updates"))
    model = replace(model, per_element=workers * slope(bare, one_step, "elements"))
    return replace(model, per_kernel=max(0.0, bare.seconds - model.seconds(bare.work, workers)))


def planned(side: int, steps: int, workers: int, memory: int) -> Work:
    """What the planner would do with stored chunks on a cluster that need not exist."""
    settings, shape = Settings(workers, Worker(1, memory).task_memory), (side, side)
    plate = sh.parameter(shape, sh.float32)
    result = node_of(heat(shoal_namespace(plate.device), plate, steps))
    graph = capture([result], [node_of(plate)]).graph([result])
    stored = Layout(shape, "f", default_chunks(shape, _ITEM_BYTES, settings))
    plan = make_plan(graph, [stored], settings)
    return _work(outlines(graph, plan, workers, lambda local: []), steps, workers)


def _cpu_seconds(client: Any) -> float:
    return time.process_time() + float(client.run_on_scheduler(lambda: time.process_time()))


def _work(kernels: list[Any], steps: int, workers: int) -> Work:
    elements = [(k.bytes_read + k.bytes_written) / (2 * _ITEM_BYTES) for k in kernels]
    return Work(
        len(kernels),
        steps,
        sum(kernel.spread.tasks + 2 * (workers - 1) for kernel in kernels),
        sum(elements),
        sum(elements) * steps / len(kernels),
        sum(kernel.spread.bytes_sent for kernel in kernels),
    )


def _seconds_per_byte(client: Any, scale: float, calls: int) -> float:
    """One worker fetches an array from another."""
    first, second = sorted(client.nthreads())[:2]
    count = max(1, int((64 << 20) * min(scale, 1)))

    def fetch() -> float:
        held = client.submit(np.ones, count, np.uint8, workers=first, pure=False)
        client.submit(len, held, workers=first).result()
        return seconds(lambda: client.submit(len, held, workers=second, pure=False).result(), 1)

    return float(np.median([fetch() for _ in range(calls)])) / count
