"""Turns a plan into Dask's tasks: where each runs, and how its operands reach it.

A task runs where most of what it reads is, and neighbours start on one worker. It reads that
worker's chunks directly. What it needs of another's is first cut out there, by one small task for
each chunk and destination, so that only borders travel.
"""

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task as DaskTask
from dask.task_spec import TaskRef

from shoal.targets.boxes import Box, Piece, box_of, pieces, shape_of, size_of, whole
from shoal.targets.dask import worker
from shoal.targets.dask.cluster import Key
from shoal.targets.dask.planning.plan import Group, Plan, Task, Write, scalars_of
from shoal.targets.dask.worker import Job, Operand, Output, Part
from shoal.targets.gateway import Sink, Source

# A result travels whole, rather than wait for another task, if this much of it is needed.
_SHARE_NOT_WORTH_CUTTING = 0.75
_SMALL_BYTES = 16 << 10
# Reads this much smaller than what a task touches do not decide where it runs.
_MINOR_SHARE = 0.25
_NEGLIGIBLE_SHARE = 1 / 64  # of what tasks read: results this small need no neighbours
_QUEUED_TASKS_PER_THREAD = 2  # Dask queues no smaller group


class Held(NamedTuple):
    """Where a chunk is, or will be."""

    key: Key
    slot: int | None  # if the key's result is a tuple
    nbytes: int  # of that whole result
    home: str | None  # None if Dask chooses


class Run(NamedTuple):
    name: str
    plan: Plan
    programs: Sequence[bytes]
    scalars: bytes
    worker_target: str
    sources: Mapping[int, Source]  # by array
    sink: Sink | None  # for the plan's only output
    slots: Sequence[str]  # a worker's address for each of its threads
    can_keep: Callable[[int], bool]  # so many bytes


class Router:
    def __init__(self, run: Run, inputs: Mapping[Write, Held]) -> None:
        self.tasks: dict[Key, Any] = {}
        self.homes: dict[Key, str] = {}
        self.computing: list[Key] = []  # the plan's own tasks
        self._run, self._plan, self._held = run, run.plan, dict(inputs)
        self._sunk = run.plan.outputs[0] if run.sink else None
        written = {w.array for group in run.plan.groups for t in group.tasks for w in t.writes}
        stored = sum(run.plan.arrays[array].nbytes for array in written - {self._sunk})
        self._has_room = run.can_keep(stored)
        for number, group in enumerate(run.plan.groups):
            self._add_group(f"{run.name}-{number}", group)

    def key_of(self, chunk: Write) -> Key:
        """Of a task whose result is that chunk alone."""
        held = self._held[chunk]
        if held.slot is None:
            return held.key
        key = (f"shoal-pick-{self._run.name}-{chunk.array}", *chunk.place, 0)
        self._add(key, held.home, operator.getitem, TaskRef(held.key), held.slot)
        return key

    def _add_group(self, name: str, group: Group) -> None:
        reads = [self._pieces_of(task) for task in group.tasks]
        homes = self._homes_of(group, reads)
        # Each destination is a worker, or else a task that Dask will place.
        needs: dict[tuple[Key, str | int], dict[Part, int]] = {}
        results: dict[Key, Held] = {}
        for number, (task, home) in enumerate(zip(group.tasks, homes)):
            for read, found in zip(task.reads, reads[number]):
                for piece in found:
                    held = self._held[Write(read.array, piece.place)]
                    if home is None or home != held.home:
                        results[held.key] = held
                        parts = needs.setdefault((held.key, home or number), {})
                        parts[Part(held.slot, piece.in_chunk)] = self._bytes(read.array, piece[1])
        cuts: dict[tuple[Key, str | int], tuple[Key, dict[Part, int]]] = {}
        for (key, destination), parts in needs.items():
            held, needed = results[key], sum(parts.values())
            is_small_sibling = held.slot is not None and held.nbytes <= _SMALL_BYTES
            if needed < _SHARE_NOT_WORTH_CUTTING * held.nbytes and not is_small_sibling:
                cut = (f"shoal-border-{name}", len(cuts))
                cuts[key, destination] = cut, {part: n for n, part in enumerate(parts)}
                self._add(cut, held.home, worker.cut, tuple(parts), TaskRef(key))
        for number, (task, home) in enumerate(zip(group.tasks, homes)):
            dependencies: dict[Key, int] = {}
            operands = []
            for read, found in zip(task.reads, reads[number]):
                taken = []
                for piece in found:
                    key, slot, _, _ = self._held[Write(read.array, piece.place)]
                    part = Part(slot, piece.in_chunk)
                    if border := cuts.get((key, home or number)):
                        key, part = border[0], Part(border[1][part], whole(shape_of(part.box)))
                    dependency = dependencies.setdefault(key, len(dependencies))
                    taken.append((dependency, part, piece.in_box))
                dtype = self._plan.arrays[read.array].dtype
                source = self._run.sources.get(read.array)
                operands.append(Operand(read.box, dtype, source, tuple(taken)))
            self._add_task((f"shoal-chunk-{name}", number), task, home, operands, [*dependencies])

    def _add_task(
        self, key: Key, task: Task, home: str | None, operands: list[Operand], needed: list[Key]
    ) -> None:
        run, output, nbytes = self._run, None, self._bytes_kept(task)
        for slot, write in enumerate(task.writes):
            self._held[write] = Held(key, slot if len(task.writes) > 1 else None, nbytes, home)
            if run.sink and write.array == self._sunk:
                output = Output(run.sink, slot, self._box_of(write), run.name)
        scalars = scalars_of(self._plan.programs[task.program], task, run.scalars)
        job = Job(run.worker_target, run.programs[task.program], scalars, tuple(operands), output)
        self._add(key, home, worker.compute, job, *map(TaskRef, needed))
        self.computing.append(key)

    def _add(self, key: Key, home: str | None, *call: Any) -> None:
        self.tasks[key] = DaskTask(key, *call)
        if home:
            self.homes[key] = home

    def _pieces_of(self, task: Task) -> list[list[Piece]]:
        """For each read. A source has none."""
        layouts = [self._plan.arrays[read.array] for read in task.reads]
        return [
            [] if layout.is_lazy or layout.chunks is None else [*pieces(read.box, layout.chunks)]
            for read, layout in zip(task.reads, layouts)
        ]

    def _homes_of(self, group: Group, reads: list[list[list[Piece]]]) -> list[str | None]:
        slots, count = self._run.slots, len(group.tasks)
        if not any(any(found) for found in reads):
            # Dask queues tasks that have no home, which balances them and bounds their memory.
            read_bytes = sum(self._bytes(*read) for task in group.tasks for read in task.reads)
            is_stored = sum(map(self._bytes_kept, group.tasks)) > _NEGLIGIBLE_SHARE * read_bytes
            is_queued = count > _QUEUED_TASKS_PER_THREAD * len(slots)
            if is_queued and not (is_stored and self._has_room):
                return [None] * count
        homes: list[str | None] = []
        for number, task in enumerate(group.tasks):
            held: Counter[str | None] = Counter()
            for read, found in zip(task.reads, reads[number]):
                for place, box, _ in found:
                    held[self._held[Write(read.array, place)].home] += self._bytes(read.array, box)
            touched = self._bytes_kept(task) + sum(self._bytes(*read) for read in task.reads)
            home = spread(number, count, slots)
            most, nbytes = held.most_common(1)[0] if held else (None, 0)
            if nbytes > _MINOR_SHARE * touched and nbytes > 2 * held[home]:
                home = most
            homes.append(home)
        return homes

    def _box_of(self, write: Write) -> Box:
        chunks = self._plan.arrays[write.array].chunks
        assert chunks is not None
        return box_of(chunks, write.place)

    def _bytes(self, array: int, box: Box) -> int:
        return size_of(box) * np.dtype(self._plan.arrays[array].dtype).itemsize

    def _bytes_kept(self, task: Task) -> int:
        kept = (write for write in task.writes if write.array != self._sunk)
        return sum(self._bytes(write.array, self._box_of(write)) for write in kept)


def spread(number: int, count: int, slots: Sequence[str]) -> str | None:
    """Consecutive chunks go to the same worker."""
    return slots[number * len(slots) // count] if slots else None
