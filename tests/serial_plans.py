"""A target that plans as `dask` does, and runs the tasks one by one in this process."""

import numpy as np

import shoal as sh
from shoal.graph.node import BUFFER
from shoal.targets import boxes
from shoal.targets.dask.planning.plan import Layout, Settings, scalars_of
from shoal.targets.dask.planning.planner import make_plan
from shoal.targets.failures import LateError
from shoal.targets.host.memory import copy_of
from shoal.targets.host.target import HostTarget
from shoal.targets.interface import Executable

ROOMY = Settings(workers=2, memory=1 << 30)


def uneven_chunks(shape, rng, most=3):
    """Up to `most` chunks along each of at most two axes."""
    cut = rng.permutation(len(shape))[: rng.integers(1, 3)]
    chunks = []
    for axis, extent in enumerate(shape):
        inner = rng.integers(0, extent + 1, most - 1 if axis in cut else 0).tolist()
        chunks.append(tuple(np.diff(sorted({0, extent, *inner})).tolist()) or (0,))
    return tuple(chunks)


def run_plan(plan, inputs, scalars, worker):
    """The outputs as NumPy arrays. Also checks that each chunk is written once, before any read."""
    arrays = [*inputs, *(np.empty(a.shape, a.dtype) for a in plan.arrays[len(inputs) :])]
    unwritten = [set() for _ in inputs]
    unwritten += [set(boxes.places(array.chunks)) for array in plan.arrays[len(inputs) :]]
    executables = {program.graph: None for program in plan.programs}
    executables = {graph: worker.prepare(graph) for graph in executables}

    def read(array, box):
        assert not unwritten[array] and boxes.size_of(box)
        values = np.empty(boxes.shape_of(box), arrays[array].dtype)
        for piece in boxes.pieces(box, boxes.one_chunk(arrays[array].shape)):
            values[boxes.slices_of(piece.in_box)] = arrays[array][boxes.slices_of(piece.in_chunk)]
        return worker.upload(values)

    for task in (task for group in plan.groups for task in group.tasks):
        program = plan.programs[task.program]
        buffers = [read(*each) for each in task.reads]
        try:
            results = executables[program.graph].run(buffers, scalars_of(program, task, scalars))
        except LateError as late:
            raise LateError(program.origins[late.entry], late.error) from None
        for (array, place), result, entry in zip(
            task.writes, results, program.graph.outputs, strict=True
        ):
            layout = plan.arrays[array]
            box = boxes.box_of(layout.chunks, place)
            assert program.graph.entries[entry][3:] == (boxes.shape_of(box), layout.dtype)
            unwritten[array].remove(place)
            values = result.to_host(boxes.shape_of(box), np.dtype(layout.dtype))
            arrays[array][boxes.slices_of(box)] = values
    assert not any(unwritten) and all(array >= len(inputs) for array in plan.outputs)
    return [arrays[array] for array in plan.outputs]


class SerialTarget(HostTarget):
    """`chunker` gives an input's chunks from its shape; without one, inputs are as .npy files are.

    Workers use `reference` unless told otherwise, which compiles nothing. `plans` has each plan.
    """

    name = "serial"
    description = "a distributed plan, run in this process"
    overwrites_inputs = False

    def __init__(self, settings=ROOMY, chunker=None, worker="reference"):
        super().__init__()
        self.settings, self.chunker, self.worker = settings, chunker, sh.target(worker)
        self.plans = []

    def prepare(self, graph):
        layouts = {
            attr.number: Layout(shape, char, self.chunker and self.chunker(shape), not self.chunker)
            for kind, attr, _, shape, char in graph.entries
            if kind == BUFFER
        }
        inputs = [layouts[number] for number in range(len(layouts))]
        self.plans.append(make_plan(graph, inputs, self.settings))
        return _Run(self.plans[-1], self.worker)

    def outline(self, graph):
        return self.worker.outline(graph)


class _Run(Executable):
    def __init__(self, plan, worker):
        self.plan, self.worker = plan, worker

    def run(self, inputs, scalars, before_kernel=None):
        arrays = [b.to_host(a.shape, np.dtype(a.dtype)) for b, a in zip(inputs, self.plan.arrays)]
        return [*map(copy_of, run_plan(self.plan, arrays, bytes(scalars), self.worker))]
