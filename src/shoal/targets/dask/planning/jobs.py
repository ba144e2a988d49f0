"""Work on a grid of tasks, and the tasks that do it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.graph.constants import constant
from shoal.graph.node import BUFFER, Node
from shoal.targets.dask.planning.boxes import edges_of
from shoal.targets.dask.planning.cutting import Probe
from shoal.targets.dask.planning.local import Start
from shoal.targets.dask.planning.plan import Box, Place, Program, Read, Span, Task, Write
from shoal.targets.dask.planning.positions import Conditions, after_moves
from shoal.targets.dask.planning.programs import Template, flatten
from shoal.targets.dask.planning.seam import Blocks, Finish
from shoal.targets.dask.planning.sizing import typical_places
from shoal.targets.dask.planning.traits import TraitTable
from shoal.targets.dask.planning.windows import Walk


class Job(NamedTuple):
    """Jobs on equal grids can share their tasks, and then read and compute the same things once."""

    operands: Sequence[tuple[Node, Blocks]]
    finish: Finish
    results: Blocks
    arrays: Sequence[int]  # that it writes
    why: str
    origin: int  # the entry that is blamed for what `finish` makes


def grid_of(jobs: Sequence[Job]) -> list[list[tuple[int, ...]]]:
    """For each axis of the grid, the extents of everything that is laid along it."""
    along: dict[int, dict[tuple[int, ...], None]] = {}
    for job in jobs:
        for chunks, axes in (*(blocks for _, blocks in job.operands), job.results):
            for extents, axis in zip(chunks, axes):
                if axis is not None:
                    along.setdefault(axis, {})[extents] = None
    return [list(along.get(axis, [(1,)])) for axis in range(max(along, default=-1) + 1)]


def probes(jobs: Sequence[Job]) -> list[Probe]:
    """The most typical first."""
    grid = [extents[0] for extents in grid_of(jobs)]
    return [
        Probe(_roots(jobs, place), math.prod(sum(own) / own[n] for own, n in zip(grid, place)))
        for place in typical_places(grid)
    ]


def _roots(
    jobs: Sequence[Job], place: Place, conditions: Conditions | None = None
) -> list[tuple[Node, Box]]:
    def span(extents: tuple[int, ...], axis: int | None) -> Span:
        if axis is None:
            return 0, extents[0]
        start, length = edges_of(extents)[place[axis]], extents[place[axis]]
        if conditions and axis not in conditions.pinned:
            start = conditions.position(start, axis, length)
        return start, start + length

    return [(node, tuple(map(span, *blocks))) for job in jobs for node, blocks in job.operands]


class TaskWriter:
    def __init__(self, traits: TraitTable, origins: Mapping[Node, int]) -> None:
        self._traits, self._origins = traits, origins
        self.programs: dict[Program, int] = {}

    def tasks(self, jobs: Sequence[Job]) -> tuple[list[Task], set[int]]:
        """In C order, with the whole graph's entries that they compute."""
        found: dict[Place, Task] = {}
        entries = {job.origin for job in jobs}
        for runs in itertools.product(*map(_runs, grid_of(jobs))):
            left = np.array(list(itertools.product(*runs)), np.int64, ndmin=2)
            while len(left):
                conditions = Conditions(len(runs))
                conditions.pinned.update(axis for axis, run in enumerate(runs) if len(run) == 1)
                walk = Walk(self._traits, _roots(jobs, tuple(left[0].tolist()), conditions))
                template, originals = self._template(jobs, walk.finish())
                entries.update(self._origins.get(n, jobs[0].origin) for n in walk.visited if n.args)
                is_served = conditions.allow(left - left[0])
                found.update(self._instances(jobs, template, originals, left[is_served]))
                left = left[~is_served]
        return [found[place] for place in sorted(found)], entries

    def _template(self, jobs: Sequence[Job], walk: Walk) -> tuple[Template, dict[Node, Node]]:
        blocks, originals = walk.build()
        origins = {local: self._origins[n] for local, n in originals.items() if n in self._origins}
        results: list[Node] = []
        for job in jobs:
            own, blocks = blocks[: len(job.operands)], blocks[len(job.operands) :]
            made = list(job.finish(*own))
            results += made
            while made:
                if (node := made.pop()) not in origins and node not in own:
                    origins[node] = job.origin
                    made += node.args
        return flatten(results, origins, jobs[0].origin), originals

    def _instances(
        self,
        jobs: Sequence[Job],
        template: Template,
        originals: Mapping[Node, Node],
        places: NDArray[np.int64],
    ) -> Iterator[tuple[Place, Task]]:
        program = self.programs.setdefault(template.program, len(self.programs))
        moves = places - places[0]
        reads = []
        for local in template.inputs:
            assert originals[local].kind == BUFFER
            array = originals[local].attr.number
            spans = [zip(*(after_moves(end, moves) for end in span)) for span in local.attr.box]
            reads.append(
                [Read(array, box) for box in (zip(*spans) if spans else [()] * len(moves))]
            )
        scalars = [
            [constant(start, node.dtype).attr for start in after_moves(node.attr.position, moves)]
            if isinstance(node.attr, Start)
            else [node.attr] * len(moves)
            for node in template.constants
        ]
        for n, place in enumerate(map(tuple, places.tolist())):
            writes = tuple(
                Write(
                    array, tuple([0 if axis is None else place[axis] for axis in job.results.axes])
                )
                for job in jobs
                for array in job.arrays
            )
            own = b"".join([values[n] for values in scalars])
            yield place, Task(program, tuple([each[n] for each in reads]), own, writes)


def _runs(laid: Sequence[tuple[int, ...]]) -> list[range]:
    """Consecutive places along an axis of the grid at which every extent stays the same."""
    lengths = [len(list(run)) for _, run in itertools.groupby(zip(*laid, strict=True))]
    return list(itertools.starmap(range, itertools.pairwise(edges_of(tuple(lengths)))))
