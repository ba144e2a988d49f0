"""The targets under test, each set up from a seed."""

import contextlib
import functools
import pathlib
import random
import tempfile

import numpy as np
import pytest
from guard_pages import SIDES, VECTOR_BYTES, guarded_cpu
from miniature_machines import shrink_caches, shrink_thresholds
from serial_plans import ROOMY, SerialTarget, uneven_chunks

import shoal as sh
from shoal.array import views
from shoal.runtime import growth, loops, piecewise, retention
from shoal.targets.cpu.items import boxes, runner

# Sets of values at which a short program on small arrays is treated as a long or a large one.
_HASTY = [
    [(growth, "MAX_DEPTH", 3), (growth.watch, "depth", 3), (growth.watch, "limit", 3)],
    [(piecewise, "_MIN_ENTRIES", 0), (piecewise, "_MANY_ENTRIES", 0)],
    [(loops, "_MIN_FUSED_BYTES", 0), (loops, "_STEPS_PER_LAUNCH", 2)],
    [(retention, "_MIN_DONATED_BYTES", 0)],
    [(views, "_MAX_STEPS", 1)],
    [(boxes, "_WORK_PER_THREAD", 50), (boxes, "_WORK_PER_CLAIM", 20)],
    [(runner, "_MIN_SHARED_SECONDS", 1e-9)],
]


class Untried(Exception):
    """The case says nothing: the oracle rejects it, or the target refuses it in so many words."""


@contextlib.contextmanager
def entered(name, seed):
    with contextlib.ExitStack() as stack:
        patch, rng = stack.enter_context(pytest.MonkeyPatch.context()), random.Random(seed)
        for settings in rng.sample(_HASTY, 4) if seed % 5 > 2 else ():
            for setting in settings:
                patch.setattr(*setting)
        target = stack.enter_context(_opened(name, seed, stack, patch))
        try:
            yield target
        except sh.UnsupportedError as error:
            if name in ("cpu", "reference"):
                raise
            raise Untried(str(error)) from error


def _opened(name, seed, stack, patch):
    match name:
        case "cpu" if seed % 4:  # else as users have it
            pick = random.Random(seed).choice
            guarded = guarded_cpu(pick(SIDES), pick(VECTOR_BYTES), threads=pick([1, 2, 3]))
            target = stack.enter_context(guarded)
            if seed % 4 > 1:
                shrink_thresholds(patch, pick)
                shrink_caches([target], pick)
            return target
        case "opencl" if seed % 3:  # PoCL builds several times as fast without its optimiser
            patch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
        case "webgpu-portable":
            return sh.target("webgpu", portable=True)
        case "dask":  # its plans, with the tasks run in this process
            rng = np.random.default_rng(seed)
            settings = ROOMY._replace(chunks=[None, 500, (4, 5)][seed % 3])
            worker = "reference" if seed % 8 else "cpu"
            return SerialTarget(settings, lambda shape: uneven_chunks(shape, rng), worker)
        case "dask-cluster":
            chunks = random.Random(seed).choice([None, 500, 2000, (7, 11)])
            return sh.target("dask", client=_cluster().client, chunks=chunks, progress=False)
        case "cuda":
            return _cuda()
    return sh.target(name)


@functools.cache
def _cluster():
    return sh.target("dask", workers=2, threads=1, memory_limit="1GB", progress=False)


@functools.cache
def _cuda():
    """A GPU, or else the stand-in that runs CUDA text on the host."""
    try:
        return sh.target("cuda")
    except sh.TargetUnavailableError:
        import cuda_stand_in

        cuda_stand_in.install(pytest.MonkeyPatch(), pathlib.Path(tempfile.mkdtemp()))
        return sh.target("cuda")
