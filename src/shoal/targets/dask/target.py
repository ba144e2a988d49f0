"""The `dask` target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shoal.graph.capture import Graph
from shoal.graph.node import Buffer
from shoal.targets.dask.planning.plan import Plan, Settings
from shoal.targets.interface import Target

if TYPE_CHECKING:
    from distributed import Client


class DaskTarget(Target):
    name = "dask"
    progress: bool | None
    worker_target: str

    @property
    def client(self) -> Client:
        """The local cluster starts when this is first needed."""
        raise NotImplementedError

    @property
    def settings(self) -> Settings:
        """For the planner. It starts no cluster."""
        raise NotImplementedError

    def plan(self, graph: Graph, inputs: Sequence[Buffer | str]) -> Plan:
        """What a run would do. An input that is not here yet gets the chunks of an upload."""
        raise NotImplementedError
