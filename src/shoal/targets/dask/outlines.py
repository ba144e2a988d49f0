"""A plan as `explain` shows it: a kernel for each group of tasks, with what those tasks move."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from shoal.graph.capture import Graph
from shoal.graph.node import REINDEX
from shoal.targets.dask.planning.boxes import box_of, pieces, size_of
from shoal.targets.dask.planning.plan import Box, Group, Layout, Place, Plan, Task
from shoal.targets.interface import KernelOutline, Spread


def outlines(
    graph: Graph, plan: Plan, on_worker: Callable[[Graph], list[KernelOutline]]
) -> list[KernelOutline]:
    """`on_worker` is the `outline` of the workers' target. The source is the commonest task's."""
    return [_outline(graph, plan, group, on_worker) for group in plan.groups if group.tasks]


def _outline(
    graph: Graph, plan: Plan, group: Group, on_worker: Callable[[Graph], list[KernelOutline]]
) -> KernelOutline:
    ((commonest, _),) = Counter(task.program for task in group.tasks).most_common(1)
    kernels = on_worker(plan.programs[commonest].graph)
    reads = [(plan.arrays[array], box) for task in group.tasks for array, box in task.reads]
    writes = [(plan.arrays[array], place) for task in group.tasks for array, place in task.writes]
    spread = Spread(
        tasks=len(group.tasks),
        chunks=writes[0][0].chunks or (),
        halo=group.halo,
        steps=_stencil_steps(graph, group),
        bytes_moved=sum(_bytes_moved(plan, task) for task in group.tasks),
        bytes_from_files=sum(_bytes(layout, box) for layout, box in reads if layout.is_lazy),
    )
    return KernelOutline(
        " + ".join(dict.fromkeys(kernel.name for kernel in kernels)) or "copy",
        "\n\n".join(dict.fromkeys(kernel.source for kernel in kernels)),
        group.entries,
        sum(_bytes(layout, box) for layout, box in reads),
        sum(_bytes(layout, box_of(layout.chunks or (), place)) for layout, place in writes),
        group.why_stored,
        spread,
    )


def _bytes(layout: Layout, box: Box) -> int:
    return size_of(box) * np.dtype(layout.dtype).itemsize


def _bytes_moved(plan: Plan, task: Task) -> int:
    """A task runs beside the chunks that it reads most of. The other pieces come to it."""
    by_place: Counter[Place] = Counter()
    for array, box in task.reads:
        layout = plan.arrays[array]
        if layout.chunks is not None and not layout.is_lazy:
            for piece in pieces(box, layout.chunks):
                by_place[piece.place] += _bytes(layout, piece.in_chunk)
    return by_place.total() - max(by_place.values(), default=0)


def _stencil_steps(graph: Graph, group: Group) -> int:
    """The longest chain of arrays that are each read at several offsets along a halo's axis."""
    axes = [axis for axis, reach in enumerate(group.halo) if any(reach)]
    entries = sorted(group.entries)
    offsets: defaultdict[int, set[tuple[int, ...]]] = defaultdict(set)
    for entry in entries:
        kind, attr, args, _, _ = graph.entries[entry]
        for arg in args:
            if len(graph.entries[arg][3]) == len(group.halo):
                offsets[arg].add(tuple(attr[a].offset if kind == REINDEX else 0 for a in axes))
    depths: Counter[int] = Counter()
    for entry in entries:
        args = graph.entries[entry][2]
        depths[entry] = max((depths[arg] + (len(offsets[arg]) > 1) for arg in args), default=0)
    return max(depths.values(), default=0)
