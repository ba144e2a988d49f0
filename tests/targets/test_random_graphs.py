"""`cpu` agrees with `reference` on random programs, and with itself at every thread count."""

import contextlib
import ctypes
import functools
import random
import types

import pytest
from miniature_machines import shrink_caches, shrink_thresholds

from shoal.targets.cpu import linking
from shoal.targets.cpu.llvm.machine import host
from shoal.targets.cpu.target import CpuTarget
from shoal.targets.host.memory import PooledBuffer
from shoal.testing.random_programs import disagreement, random_graph, random_stencils

LARGE = 1_500_000  # elements


@functools.cache
def _target(threads):
    """Shared, since a target's threads live as long as the process."""
    return CpuTarget(threads)


def _poisoned(allocate):
    """A pooled buffer may otherwise hold the right answer from an earlier run."""

    def allocate_and_poison(buffer, nbytes, *rest):
        allocate(buffer, nbytes, *rest)
        ctypes.memset(buffer.address, 0x5B, nbytes)

    return allocate_and_poison


@contextlib.contextmanager
def cpu_targets(seed, is_miniature):
    """Targets with different thread counts. A miniature one has tiny caches and thresholds."""
    pick = random.Random(seed).choice
    targets = []
    for threads in (1, pick([2, 3, 7])):
        targets.append(target := CpuTarget(threads))  # a new one has no plans from other settings
        target._pool = _target(threads)._pool
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PooledBuffer, "__init__", _poisoned(PooledBuffer.__init__))
        if is_miniature:
            shrink_thresholds(patch, pick)
            width = pick([host().vector_bytes, host().vector_bytes, 16, 64])
            patch.setattr(linking, "host", lambda: types.SimpleNamespace(vector_bytes=width))
            shrink_caches(targets, pick)
        yield targets


def _check(program, seed, is_miniature):
    with cpu_targets(seed, is_miniature) as targets:
        problem = disagreement(program, targets)
    assert problem is None, f"{problem}\n{program}"


@pytest.mark.parametrize("seed", range(240))
def test_graphs(seed):
    _check(random_graph(seed), seed, is_miniature=seed % 4 > 0)


@pytest.mark.parametrize("seed", range(100))
def test_stencil_chains(seed):
    _check(random_stencils(seed), seed, is_miniature=seed % 4 > 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("generate", [random_graph, random_stencils])
def test_large_arrays(generate, seed):
    _check(generate(seed, LARGE), seed, is_miniature=False)
