"""Submits a plan as one Dask graph, and waits for it."""

import contextlib
import queue
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any

import numpy as np
from distributed import Future, KilledWorker

from shoal.errors import ShoalError
from shoal.targets import events
from shoal.targets.boxes import box_of, places, size_of
from shoal.targets.dask import history, transfers, worker
from shoal.targets.dask.buffers import ChunkedBuffer, DaskBuffer, SourceBuffer
from shoal.targets.dask.cluster import Cluster
from shoal.targets.dask.planning.plan import Plan, Write
from shoal.targets.dask.progress import ProgressBar
from shoal.targets.dask.routing import Held, Router, Run
from shoal.targets.gateway import Sink

if TYPE_CHECKING:
    from shoal.targets.dask.target import DaskTarget

_POLL_SECONDS = 0.05


def run_plan(
    target: "DaskTarget",
    plan: Plan,
    programs: Sequence[bytes],
    inputs: Sequence[DaskBuffer],
    scalars: bytes,
    checkpoint: Callable[[], None] | None,
    sink: Sink | None = None,
) -> list[ChunkedBuffer]:
    """With a sink, the only output goes there, and nothing is returned."""
    cluster, name = target.cluster, uuid.uuid4().hex
    sources = {n: each.source for n, each in enumerate(inputs) if isinstance(each, SourceBuffer)}
    slots, fits = cluster.slots(), target.can_keep
    run = Run(name, plan, programs, scalars, target.worker_target, sources, sink, slots, fits)
    router = Router(run, _located(cluster, inputs))
    outputs = {
        array: {p: router.key_of(Write(array, p)) for p in places(plan.arrays[array].chunks or ())}
        for array in (() if sink else plan.outputs)
    }
    kept = {key for keys in outputs.values() for key in keys.values()}
    wanted = list(dict.fromkeys([*router.computing, *kept]))
    with contextlib.ExitStack() as stack:
        if events.open_logs:
            stack.enter_context(_profiled(cluster, name))
        if sink:
            stack.callback(_if_connected, cluster, worker.close_sink, name)
        bar = stack.enter_context(ProgressBar(len(wanted), target.progress))
        futures = dict(zip(wanted, cluster.submit(router.tasks, router.homes, wanted)))
        past = history.after([each.history for each in inputs], len(router.tasks))
        del router
        wait(list(futures.values()), kept, checkpoint, bar.update)
    buffers = {}
    for array, keys in outputs.items():
        shape, char, chunks, _ = plan.arrays[array]
        held = {place: futures[key] for place, key in keys.items()}
        buffers[array] = buffer = ChunkedBuffer(target, shape, np.dtype(char), chunks or (), held)
        buffers[array].sources = frozenset().union(*(each.sources for each in inputs))
        buffer.history = past
        if past.outweighs(buffer.layout.nbytes):
            buffers[array] = transfers.upload(target, transfers.download(buffer), chunks)
    return [buffers[array] for array in plan.outputs if not sink]


def wait(
    futures: Sequence[Future[Any]],
    kept: set[Any],
    checkpoint: Callable[[], None] | None = None,
    report: Callable[[int], None] | None = None,
) -> None:
    """Releases each as it ends, unless its key is kept. A failure releases, and so stops, all."""
    ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    try:
        for future in futures:
            future.add_done_callback(ended.put)
        count = 0
        while count < len(futures):
            if checkpoint:
                checkpoint()
            if report:
                report(count)
            try:
                future = ended.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            count += 1
            if future.status in ("error", "cancelled"):
                with explained():
                    future.result()
            if future.key not in kept:
                future.release()
    except BaseException:
        for future in futures:
            future.release()
        raise


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Dask's own failures, in the user's terms. A task's error stays as it is."""
    try:
        yield
    except KilledWorker as error:
        raise ShoalError(
            "dask: one task was running on several workers when they died, probably for want of "
            "memory; give the target smaller chunks=, or the workers a higher memory_limit="
        ) from error
    except CancelledError as error:
        raise ShoalError(
            "dask: the cluster no longer has this work or its inputs, since it was restarted, "
            "closed or told to cancel them; load or upload the arrays again"
        ) from error


def _located(cluster: Cluster, inputs: Sequence[DaskBuffer]) -> dict[Write, Held]:
    stored = {n: each for n, each in enumerate(inputs) if isinstance(each, ChunkedBuffer)}
    futures = [future for each in stored.values() for future in each.live_futures().values()]
    with explained():
        holders = cluster.client.who_has(futures) if futures else {}
    located = {}
    for number, buffer in stored.items():
        itemsize = np.dtype(buffer.layout.dtype).itemsize
        for place, future in buffer.futures.items():
            nbytes = size_of(box_of(buffer.chunks, place)) * itemsize
            located[Write(number, place)] = Held(future.key, None, nbytes, None)
            if addresses := holders.get(future.key):
                if (home := buffer.homes.get(place)) not in addresses:
                    home = buffer.homes[place] = min(addresses)
                located[Write(number, place)] = Held(future.key, None, nbytes, home)
    return located


@contextlib.contextmanager
def _profiled(cluster: Cluster, name: str) -> Iterator[None]:
    try:
        cluster.on_each_worker(worker.open_log, name, worker.process())
        yield
    finally:
        answers = _if_connected(cluster, worker.close_log, name)
        now = time.perf_counter()
        found = [event._replace(start=now + event.start) for each in answers for event in each]
        for log in events.open_logs:
            log.events += found


def _if_connected(cluster: Cluster, function: Callable[[str], Any], name: str) -> list[Any]:
    """Tidying up must not hide the error of a cluster that has gone."""
    try:
        return cluster.on_each_worker(function, name)
    except (OSError, ShoalError):
        return []
