"""Work on a grid of tasks, and the tasks that do it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.errors import UnsupportedError
from shoal.graph.constants import constant
from shoal.graph.node import GATHER, Node
from shoal.targets.boxes import Box, Place, Span, edges_of
from shoal.targets.dask.planning.cutting import Probe
from shoal.targets.dask.planning.local import Start
from shoal.targets.dask.planning.plan import Group, Program, Read, Task, Write
from shoal.targets.dask.planning.positions import Conditions, after_moves, here
from shoal.targets.dask.planning.programs import Template, flatten
from shoal.targets.dask.planning.seam import Blocks, Finish
from shoal.targets.dask.planning.sizing import typical_places
from shoal.targets.dask.planning.traits import TraitTable
from shoal.targets.dask.planning.windows import Walk
from shoal.targets.failures import LateError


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


class GroupWriter:
    def __init__(self, traits: TraitTable, origins: Mapping[Node, int], memory: int) -> None:
        self._traits, self._origins, self._memory = traits, origins, memory
        self.programs: dict[Program, int] = {}

    def group(self, jobs: Sequence[Job]) -> Group:
        """Its tasks are in C order."""
        found: dict[Place, Task] = {}
        entries = {job.origin for job in jobs}
        halos: list[Sequence[Span]] = []
        for runs in itertools.product(*map(_runs, grid_of(jobs))):
            left = np.array(list(itertools.product(*runs)), np.int64, ndmin=2)
            while len(left):
                conditions = Conditions(len(runs))
                conditions.pinned.update(axis for axis, run in enumerate(runs) if len(run) == 1)
                roots = _roots(jobs, tuple(left[0].tolist()), conditions)
                walk = Walk(self._traits, roots).finish()
                self._check_tables(walk, jobs[0].origin)
                template, originals = self._template(jobs, walk)
                entries.update(self._origins.get(n, jobs[0].origin) for n in walk.visited if n.args)
                halos += _halos(template, roots[0][1]) if roots else []
                is_served = conditions.allow(left - left[0])
                found.update(self._instances(jobs, template, originals, left[is_served]))
                left = left[~is_served]
        return Group(
            tuple(found[place] for place in sorted(found)),
            tuple(sorted(entries)),
            tuple((max(a for a, _ in axis), max(b for _, b in axis)) for axis in zip(*halos)),
            ", and ".join(dict.fromkeys(job.why for job in jobs)),
        )

    def _check_tables(self, walk: Walk, default_origin: int) -> None:
        """No split of a gather's result makes the axes that it indexes any shorter."""
        for node, windows in walk.visited.items():
            if node.kind != GATHER or self._traits[node.args[0]].is_generated:
                continue
            size = sum(math.prod(part.shape) for part in windows[0].requests[0].parts)
            if (nbytes := size * node.dtype.itemsize) > self._memory // 2:
                error = UnsupportedError(
                    "indexing: the dask target does not distribute a gather from an array of "
                    f"shape {node.args[0].shape}, because each task would read {nbytes:,} bytes "
                    f"of it, and has {self._memory:,} in all; use slices, or move the array with "
                    'to_device("cpu")'
                )
                raise LateError(self._origins.get(node, default_origin), error)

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


def _halos(template: Template, block: Box) -> Iterator[Sequence[Span]]:
    """How far each input that holds the task's block goes beyond it."""
    yield [(0, 0)] * len(block)
    for box in (local.attr.box for local in template.inputs):
        halo = [(here(a - c), here(d - b)) for (a, b), (c, d) in zip(block, box)]
        if len(box) == len(block) and all(min(span) >= 0 for span in halo):
            yield halo
