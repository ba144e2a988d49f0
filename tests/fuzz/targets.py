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


class Untried(Exception):
    """The case says nothing: the oracle rejects it, or the target refuses it in so many words."""


@contextlib.contextmanager
def entered(name, seed):
    with contextlib.ExitStack() as stack:
        target = stack.enter_context(_opened(name, seed, stack))
        try:
            yield target
        except sh.UnsupportedError as error:
            if name in ("cpu", "reference"):
                raise
            raise Untried(str(error)) from error


def _opened(name, seed, stack):
    match name:
        case "cpu" if seed % 4:  # else as users have it
            pick = random.Random(seed).choice
            guarded = guarded_cpu(pick(SIDES), pick(VECTOR_BYTES), threads=pick([1, 2, 3]))
            target = stack.enter_context(guarded)
            if seed % 4 > 1:
                shrink_thresholds(stack.enter_context(pytest.MonkeyPatch.context()), pick)
                shrink_caches([target], pick)
            return target
        case "opencl" if seed % 3:  # PoCL builds several times as fast without its optimiser
            patch = stack.enter_context(pytest.MonkeyPatch.context())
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
