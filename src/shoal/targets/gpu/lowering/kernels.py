"""From a graph to a plan of grids, and from each grid to its launches."""

from shoal.graph.capture import Graph
from shoal.schedule.crowding import Bindings
from shoal.schedule.grids import BlockTiler
from shoal.schedule.plan import Grid, Kernel, LibraryCall, Plan
from shoal.schedule.scheduler import schedule
from shoal.targets.gpu.launch import Launch, Launches, Limits
from shoal.targets.gpu.lowering.frame import Frame, Job
from shoal.targets.gpu.lowering.phases import write_grid
from shoal.targets.gpu.lowering.scans import scan_launches
from shoal.targets.gpu.lowering.scatters import scatter_launches


def plan_for(graph: Graph, limits: Limits) -> Plan:
    bindings = Bindings(limits.bindings, limits.binding_bytes) if limits.bindings else None
    # With an imitated fma, the copies of a math function in a cell take seconds to compile.
    tiler = BlockTiler(
        limits.threads, limits.shared_bytes, bindings, limits.has_fma, limits.serial_terms
    )
    return schedule(graph, tiler, bindings)


def lower_kernel(kernel: Kernel, limits: Limits, specialise: bool) -> Launches:
    """With `specialise`, integer divisors and the distances between neighbours are compiled in."""
    assert not isinstance(kernel.steps, LibraryCall)
    launches: list[Launch] = []
    temporaries: list[int] = []
    for grid in kernel.steps:
        assert isinstance(grid, Grid)
        job, stage = Job(grid, limits, specialise, temporaries), grid.passes[0].stage
        if any(store.scatter for store in stage.stores):
            launches += scatter_launches(job)
        elif stage.independent_loops < len(stage.loops):
            launches += scan_launches(job)
        else:
            frame = Frame(job, "tiles" if grid.tile else "cells")
            launches.append(frame.launch(write_grid(frame)))
    return Launches(tuple(launches), tuple(temporaries))
