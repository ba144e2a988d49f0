"""The cluster's gateway, for files and dask.array."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from shoal.graph.capture import Graph
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer
from shoal.targets.dask import dask_arrays
from shoal.targets.dask.buffers import SourceBuffer
from shoal.targets.gateway import Gateway, Sink, Source

if TYPE_CHECKING:
    from shoal.targets.dask.target import DaskTarget


class DaskGateway(Gateway):
    def __init__(self, target: DaskTarget) -> None:
        self._target = target

    def open(self, source: Source) -> Buffer:
        return SourceBuffer(self._target, source)

    def stream(
        self,
        graph: Graph,
        inputs: Sequence[Buffer],
        scalars: bytes,
        sink: Sink,
        before_kernel: Callable[[], None] | None,
    ) -> None:
        def natural_chunks() -> Any:
            plan = self._target.plan(graph, inputs)
            return plan.arrays[plan.outputs[0]].chunks

        sink.lay_out(natural_chunks)
        self._target.stream(graph, inputs, scalars, sink, before_kernel)

    def from_dask(self, name: str, array: Any, dtype: DType) -> Buffer:
        return dask_arrays.adopted(name, array, dtype, self._target)

    def to_dask(self, buffer: Buffer) -> Any:
        return dask_arrays.lent(buffer, self._target)

    def name_in_pickles(self) -> str:
        """What Dask itself pickles goes to a worker, which must not start a cluster of its own.

        Only the call stack tells. Dask has no hook for objects nested in a task, and the loading
        side cannot decide, since a scheduler may share the user's process.
        """
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__") != "distributed.protocol.pickle":
            frame = frame.f_back
        return "cpu" if frame else self._target.name
