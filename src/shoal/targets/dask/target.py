"""The `dask` target. Opening it imports no Dask and starts no cluster."""

from __future__ import annotations

import functools
import importlib.util
import math
import pickle
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shoal.errors import TargetUnavailableError, UnsupportedError
from shoal.graph.capture import Graph
from shoal.graph.dtypes import DType
from shoal.graph.node import BUFFER, Buffer, Shape
from shoal.targets import registry
from shoal.targets.boxes import Chunks
from shoal.targets.dask import options, transfers
from shoal.targets.dask.buffers import ChunkedBuffer, DaskBuffer, SourceBuffer
from shoal.targets.dask.cluster import Cluster, local_cluster
from shoal.targets.dask.gateway import DaskGateway
from shoal.targets.dask.outlines import outlines
from shoal.targets.dask.planning.chunking import default_chunks
from shoal.targets.dask.planning.plan import Layout, Plan, Settings
from shoal.targets.dask.planning.planner import make_plan
from shoal.targets.gateway import Sink
from shoal.targets.interface import Executable, ItemRunner, KernelOutline, Target

if TYPE_CHECKING:
    from distributed import Client

    from shoal.ir.items import ItemProgram

_MAX_PLANS = 32  # a plan's size follows its number of tasks
_SHARE_FOR_ONE_ARRAY = 1 / 2
_MOST_SPILLED = 64  # times the workers' memory. Up to that, Dask may find room on their disks


class DaskTarget(Target):
    """`threads` and `memory_limit` are each worker's. `docs/dask.md` describes the options."""

    _documented = (*Target._documented, "client")
    name = "dask"
    is_remote = True
    overwrites_inputs = False

    def __init__(
        self,
        client: Client | None = None,
        workers: int | None = None,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        chunks: int | str | Shape | None = None,
        worker_target: str | None = None,
        progress: bool | None = None,
        **unknown: Any,
    ) -> None:
        super().__init__()
        if importlib.util.find_spec("distributed") is None:
            raise TargetUnavailableError('the dask target needs Dask; pip install "shoal[dask]"')
        if unknown:
            raise TypeError(
                f"target: the dask target has no option {min(unknown)!r}; it takes client=, "
                "workers=, threads=, memory_limit=, chunks=, worker_target= and progress="
            )
        if not isinstance(progress, bool | None):
            raise TypeError(f"target: progress is {progress!r}; give True, False or None")
        self.progress, self.gateway = progress, DaskGateway(self)
        self.chunks = options.checked_chunks(chunks)
        self.worker_target = options.checked_worker_target(worker_target)
        if client is None:
            local = options.local_options(workers, threads, memory_limit)
            self.cluster = local_cluster(local)
            where = f"{local.workers} local worker{'s' * (local.workers > 1)}"
            where += f" of {local.threads} thread{'s' * (local.threads > 1)}"
        else:
            options.check_client(
                client, workers=workers, threads=threads, memory_limit=memory_limit
            )
            self.cluster = Cluster(lambda: client)
            where = f"the workers of {getattr(client.scheduler, 'address', 'a closed client')}"
        self.description = f"{where}, running {self.worker_target}"

    @property
    def client(self) -> Client:
        """The local cluster starts when this is first needed."""
        return self.cluster.client

    @property
    def memory(self) -> int:
        return sum(worker.memory for worker in self.cluster.workers)

    @property
    def settings(self) -> Settings:
        """For the planner. It starts no cluster."""
        workers = self.cluster.workers
        threads = sum(worker.threads for worker in workers)
        return Settings(threads, min(worker.task_memory for worker in workers), self.chunks)

    def can_keep(self, nbytes: int) -> bool:
        threads, memory, _ = self.settings
        return nbytes <= threads * memory * _SHARE_FOR_ONE_ARRAY

    def synchronize(self) -> None:
        with self.lock:  # an evaluation holds it until it has finished
            return

    def holds(self, buffer: Buffer) -> bool:
        return isinstance(buffer, DaskBuffer) and buffer.target is self

    def upload(self, array: NDArray[Any], borrow: bool = False) -> Buffer:
        return transfers.upload(self, array)

    def copy_in(self, buffer: Buffer, shape: Shape, dtype: DType) -> Buffer:
        if isinstance(buffer, SourceBuffer):
            return SourceBuffer(self, buffer.source)
        if isinstance(buffer, ChunkedBuffer) and buffer.target.client is self.client:
            shared = ChunkedBuffer(self, shape, dtype, buffer.chunks, buffer.futures)
            shared.sources, shared.history = buffer.sources, buffer.history
            return shared
        return super().copy_in(buffer, shape, dtype)

    def prepare(self, graph: Graph) -> Executable:
        return _DaskExecutable(self, graph)

    def prepare_items(self, program: ItemProgram) -> ItemRunner:
        raise UnsupportedError(
            "parallel_for_each: the dask target does not distribute explicit kernels; write it "
            "with array operations or sh.vectorize, or move the arrays with to_device('cpu')"
        )

    def outline(self, graph: Graph) -> list[KernelOutline]:
        return self.outline_with(graph, (), b"")

    def outline_with(
        self, graph: Graph, inputs: Sequence[Buffer | str], scalars: bytes
    ) -> list[KernelOutline]:
        try:
            on_worker = registry.target(self.worker_target)
        except TargetUnavailableError:  # the workers may have a GPU that this machine lacks
            on_worker = registry.target("cpu")
        return outlines(
            graph, self.plan(graph, inputs), len(self.cluster.workers), on_worker.outline
        )

    def plan(self, graph: Graph, inputs: Sequence[Buffer | str]) -> Plan:
        """What a run would do. An input that is not here yet gets the chunks of an upload."""
        settings, layouts = self.settings, {}
        for kind, attr, _, shape, char in graph.entries:
            if kind != BUFFER:
                continue
            if inputs and isinstance(buffer := inputs[attr.number], DaskBuffer):
                layouts[attr.number] = buffer.layout
            else:
                chunks = default_chunks(shape, np.dtype(char).itemsize, settings)
                layouts[attr.number] = Layout(shape, char, chunks)
        return _planned(graph, tuple(layouts[n] for n in sorted(layouts)), settings, ())[0]

    def stream(
        self,
        graph: Graph,
        inputs: Sequence[Buffer],
        scalars: bytes,
        sink: Sink | None,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        """Runs a graph, and gives its outputs. With a sink, its one output goes there instead."""
        from shoal.targets.dask.running import run_plan

        buffers = [buffer for buffer in inputs if isinstance(buffer, DaskBuffer)]
        assert len(buffers) == len(inputs)
        if sink is None:
            self._check_room_for(graph)
        wanted = (sink.chunks,) if sink and sink.chunks else ()
        plan, programs = _planned(graph, tuple(b.layout for b in buffers), self.settings, wanted)
        return [*run_plan(self, plan, programs, buffers, scalars, before_kernel, sink)]

    def _check_room_for(self, graph: Graph) -> None:
        forms = [graph.entries[n][3:] for n in graph.outputs]
        nbytes = sum(math.prod(shape) * np.dtype(char).itemsize for shape, char in forms)
        if nbytes > _MOST_SPILLED * self.memory:
            raise MemoryError(
                f"evaluate: the results take {nbytes:,} bytes, and the dask target's workers have "
                f"{self.memory:,}; reduce them first, or stream them to a file with sh.save"
            )


class _DaskExecutable(Executable):
    """It is planned when it runs, since a plan depends on its inputs' chunks."""

    def __init__(self, target: DaskTarget, graph: Graph) -> None:
        self._target, self._graph = target, graph

    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        return self._target.stream(self._graph, inputs, scalars, None, before_kernel)


@functools.lru_cache(_MAX_PLANS)
def _planned(
    graph: Graph, inputs: tuple[Layout, ...], settings: Settings, wanted: tuple[Chunks, ...]
) -> tuple[Plan, list[bytes]]:
    """And its programs, pickled."""
    plan = make_plan(graph, inputs, settings, wanted)
    return plan, [pickle.dumps(program) for program in plan.programs]
