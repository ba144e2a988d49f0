"""A plan as `explain` shows it: a kernel for each group of tasks, with what those tasks move."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from shoal.graph.capture import Graph
from shoal.graph.node import REINDEX
from shoal.targets.boxes import Box, Chunks, Place, box_of, pieces, size_of
from shoal.targets.dask.planning.plan import Group, Layout, Plan
from shoal.targets.interface import KernelOutline, Spread

_Outliner = Callable[[Graph], list[KernelOutline]]


def outlines(graph: Graph, plan: Plan, workers: int, on_worker: _Outliner) -> list[KernelOutline]:
    """`on_worker` is the `outline` of the workers' target. The source is the commonest task's."""
    return [
        _outline(graph, plan, group, workers, on_worker) for group in plan.groups if group.tasks
    ]


def _outline(
    graph: Graph, plan: Plan, group: Group, workers: int, on_worker: _Outliner
) -> KernelOutline:
    ((commonest, _),) = Counter(task.program for task in group.tasks).most_common(1)
    kernels = on_worker(plan.programs[commonest].graph)
    reads = [(plan.arrays[array], box) for task in group.tasks for array, box in task.reads]
    writes = [(plan.arrays[array], place) for task in group.tasks for array, place in task.writes]
    moved, sent = _traffic(plan, group, workers)
    with_halo = [axis for axis, reach in enumerate(group.halo) if any(reach)]
    spread = Spread(
        tasks=len(group.tasks),
        chunks=writes[0][0].chunks or (),
        halo=group.halo,
        steps=max((_stencil_steps(graph, group, axis) for axis in with_halo), default=0),
        bytes_moved=moved,
        bytes_sent=sent,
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


def _traffic(plan: Plan, group: Group, workers: int) -> tuple[int, int]:
    """The bytes that go between chunks, and between workers.

    A task runs beside the chunks that it reads most of, and a worker fetches each piece once.
    """
    moved, sent = 0, {}
    for task in group.tasks:
        by_place: Counter[Place] = Counter()
        by_worker: Counter[int] = Counter()
        parts = []
        for array, box in task.reads:
            layout = plan.arrays[array]
            if layout.chunks is None or layout.is_lazy:
                continue
            for place, part, _ in pieces(box, layout.chunks):
                nbytes, holder = _bytes(layout, part), _holder(layout.chunks, place, workers)
                by_place[place] += nbytes
                by_worker[holder] += nbytes
                parts.append((holder, (array, place, part), nbytes))
        moved += by_place.total() - max(by_place.values(), default=0)
        home = max(by_worker, key=by_worker.__getitem__, default=0)
        sent.update({(home, key): nbytes for holder, key, nbytes in parts if holder != home})
    return moved, min(moved, sum(sent.values()))


def _holder(chunks: Chunks, place: Place, workers: int) -> int:
    number, count = 0, 1
    for extents, position in zip(chunks, place):
        number, count = number * len(extents) + position, count * len(extents)
    return number * workers // count


def _stencil_steps(graph: Graph, group: Group, axis: int) -> int:
    """The longest chain of arrays that are each read at several offsets along the axis."""
    entries = sorted(group.entries)
    offsets: defaultdict[int, set[int]] = defaultdict(set)
    for entry in entries:
        kind, attr, args, _, _ = graph.entries[entry]
        for arg in args:
            if len(graph.entries[arg][3]) == len(group.halo):
                offsets[arg].add(attr[axis].offset if kind == REINDEX else 0)
    depths: Counter[int] = Counter()
    for entry in entries:
        args = graph.entries[entry][2]
        depths[entry] = max((depths[arg] + (len(offsets[arg]) > 1) for arg in args), default=0)
    return max(depths.values(), default=0)
