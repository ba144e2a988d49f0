"""What the client knows of a cluster's workers, and how it gives them tasks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from shoal.errors import TargetUnavailableError
from shoal.targets.dask.local import LocalCluster
from shoal.targets.dask.options import LocalOptions, array_memory
from shoal.targets.forks import new_lock

if TYPE_CHECKING:
    from distributed import Client, Future

Key: TypeAlias = Any  # of a Dask task

_SECONDS_FOR_A_WORKER = 60
_config_lock = new_lock()


class Worker(NamedTuple):
    threads: int
    memory: int

    @property
    def task_memory(self) -> int:
        return array_memory(self.memory) // self.threads


class Cluster:
    def __init__(self, get_client: Callable[[], Client], expected: Sequence[Worker] = ()) -> None:
        self._get_client = get_client
        self.last_client: Client | None = None  # asking for this starts nothing
        self._checked: dict[str, Worker] = {}
        self._most = list(expected)
        self._is_fixed = bool(expected)

    @property
    def client(self) -> Client:
        self.last_client = client = self._get_client()
        if client.status != "running":
            raise TargetUnavailableError(
                f"the dask target's client is {client.status}; make a target with a new client="
            )
        return client

    @property
    def workers(self) -> Sequence[Worker]:
        """The most that there have been, so that losing one changes no chunks, and no sum."""
        if not self._most:
            self.slots()
        return self._most

    def slots(self) -> list[str]:
        """The address of the worker of each thread that is there now."""
        client = self.client
        threads = client.nthreads()
        if not threads:
            self._wait_for_a_worker()
            threads = client.nthreads()
        checked = {address: each for address, each in self._checked.items() if address in threads}
        if new := [address for address in threads if address not in checked]:
            checked |= _inspected(client, new)
        self._checked = checked
        if not self._is_fixed and len(checked) > len(self._most):
            self._most = list(checked.values())
        return [address for address in sorted(checked) for _ in range(threads[address])]

    def submit(
        self, tasks: Mapping[Key, Any], homes: Mapping[Key, str | None], wanted: Sequence[Key]
    ) -> list[Future[Any]]:
        """A task runs at its home, if it has one and that worker is able."""
        import dask
        from dask.highlevelgraph import HighLevelGraph, MaterializedLayer

        # Dask would hash a plain dict of tasks, uploaded chunks and all.
        notes = {"workers": dict(homes).get, "allow_other_workers": True}
        graph = HighLevelGraph({"shoal": MaterializedLayer(tasks, notes)}, {"shoal": set()})
        unwarned = {"distributed.admin.large-graph-warning-threshold": 1 << 62}
        with _config_lock, dask.config.set(unwarned):
            futures: list[Future[Any]] = self.client.get(graph, list(wanted), sync=False)
        return futures

    def on_each_worker(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        """The answers of the workers that are still alive."""
        return list(self.client.run(function, *args, on_error="ignore").values())

    def _wait_for_a_worker(self) -> None:
        demand = self.client.submit(int, pure=False)  # an adaptive cluster grows only for work
        try:
            demand.result(_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise TargetUnavailableError(
                f"the dask target's cluster has had no worker for {_SECONDS_FOR_A_WORKER} s; "
                "start some, and wait for them with client.wait_for_workers"
            ) from None
        finally:
            demand.release()


@functools.cache
def local_cluster(options: LocalOptions) -> Cluster:
    """Targets that differ only in their other options share it."""
    worker = Worker(options.threads, options.memory_limit)
    return Cluster(LocalCluster(options).client, [worker] * options.workers)


def _inspected(client: Client, addresses: list[str]) -> dict[str, Worker]:
    from shoal.targets.dask import worker

    def inspect(dask_worker: Any) -> Any:  # a local function is sent whole, so it needs no Shoal
        from shoal.targets.dask.worker import join

        return join(dask_worker)

    found = {}
    for address, answer in client.run(inspect, workers=addresses, on_error="return").items():
        if isinstance(answer, OSError):  # it has just died
            continue
        if isinstance(answer, Exception):
            problem = f"cannot import Shoal ({answer})"
        elif answer[0] != worker.version():
            problem = f"has Shoal {answer[0]}"
        else:
            found[address] = Worker(*answer[1:])
            continue
        raise TargetUnavailableError(
            f"the dask worker at {address} {problem}; install this program's Shoal, "
            f"{worker.version()}, on every worker and on the scheduler"
        )
    return found
