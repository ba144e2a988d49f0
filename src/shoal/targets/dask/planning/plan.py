"""A plan for many workers, as plain picklable data. `planner.make_plan` makes one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shoal.graph.capture import Graph
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.node import Shape
from shoal.targets.boxes import Box, Chunks, Place, Span


class Settings(NamedTuple):
    workers: int  # how many tasks run at once
    memory: int  # the bytes that each of those may use, its share of stored chunks included
    chunks: int | Shape | None = None  # the user's: bytes, or extents for arrays of that rank


class Layout(NamedTuple):
    """A stored array. A 0-d one has the single chunk `()`, and an empty one has one empty chunk."""

    shape: Shape
    dtype: str  # its character
    chunks: Chunks | None  # None for a source that has none of its own, such as a .npy file
    is_lazy: bool = False  # any worker can read any box of it, and none holds it

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class Read(NamedTuple):
    """A box, which is never empty. Positions beyond either end of an axis wrap round."""

    array: int
    box: Box


class Write(NamedTuple):
    array: int
    place: Place


class Program(NamedTuple):
    """A local graph. Its inputs are in C order, and it overwrites none of them.

    Programs with equal graphs can share an executable.
    """

    graph: Graph
    slots: tuple[int, ...]  # the whole graph's slots that are its first; a task's own follow
    origins: tuple[int, ...]  # for each entry, the whole graph's entry, for `LateError`


class Task(NamedTuple):
    program: int
    reads: tuple[Read, ...]  # one for each input
    scalars: bytes
    writes: tuple[Write, ...]  # one for each output


class Group(NamedTuple):
    """Tasks that read only the graph's inputs, and what earlier groups wrote."""

    tasks: tuple[Task, ...]
    entries: tuple[int, ...]  # those of the whole graph that it computes
    halo: tuple[Span, ...]  # the most that a task reads before and after its chunk, on each axis
    why_stored: str


@dataclass(frozen=True)
class Plan:
    """Each chunk of each array but the inputs is written by exactly one task."""

    arrays: tuple[Layout, ...]  # the graph's inputs by number, then what the groups write
    programs: tuple[Program, ...]
    groups: tuple[Group, ...]
    outputs: tuple[int, ...]  # the array for each of the graph's outputs; never an input


def scalars_of(program: Program, task: Task, scalars: bytes) -> bytes:
    """What a task's executable is run with, given the whole graph's scalars."""
    shared = (scalars[slot * SLOT_BYTES : (slot + 1) * SLOT_BYTES] for slot in program.slots)
    return b"".join(shared) + task.scalars
