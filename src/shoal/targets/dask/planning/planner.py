"""Makes a plan."""

from collections.abc import Sequence

from shoal.graph.capture import Graph
from shoal.targets.dask.planning.plan import Chunks, Layout, Plan, Settings


def make_plan(
    graph: Graph,
    inputs: Sequence[Layout],
    settings: Settings,
    wanted: Sequence[Chunks | None] = (),
) -> Plan:
    """`inputs` are by number. `wanted` fixes the chunks of outputs, as a file to write may.

    What cannot be distributed raises a `LateError` that holds an `UnsupportedError`.
    """
    raise NotImplementedError
