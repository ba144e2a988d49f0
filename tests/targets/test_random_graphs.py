"""`cpu` agrees with `reference` on random programs, and with itself at every thread count."""

import contextlib
import ctypes
import dataclasses
import functools
import random
import types

import pytest

from shoal.runtime import retention
from shoal.schedule import blocking, grouping, partition, sweeps, tiling, transposing
from shoal.targets.cpu import driver, interior, linking, vectors
from shoal.targets.cpu.llvm.machine import host
from shoal.targets.cpu.target import CpuTarget
from shoal.targets.host.memory import PooledBuffer
from shoal.testing.random_programs import disagreement, random_graph, random_stencils

LARGE = 1_500_000  # elements

# Each size constant, and values at which small arrays are treated as large ones.
_SMALL_SIZES = [
    ((tiling, sweeps, driver), "WORK_PER_TASK", [200, 5000]),
    ((tiling,), "_MIN_ROW", [4, 4, 16]),
    ((tiling,), "_ROW_GRANULE", [4]),
    ((tiling,), "_MIN_SIDE", [2, 8]),
    ((tiling,), "_ELEMENTS_PER_STEP", [1, 64, 512]),
    ((tiling,), "_HALOS_PER_STRIP", [2, 8]),
    ((tiling,), "_CALL_COST", [0]),
    ((grouping,), "_SMALL_TAIL", [4, 64]),
    ((transposing,), "_MIN_STRIDE", [4, 64]),
    ((transposing,), "_MIN_ELEMENTS", [0]),
    ((transposing,), "_RUN_BYTES", [32, 256]),
    ((transposing,), "_TILE_COLUMNS", [64, 256]),
    ((blocking,), "BLOCK_ELEMENTS", [16, 100, 1024]),
    ((blocking,), "_LONG_ROW", [16, 512]),
    ((partition,), "_MAX_DIVIDED_ELEMENTS", [64, 32768]),
    ((partition,), "MAX_STAGE_SIZE", [30, 700, 700]),
    ((interior,), "_MAX_SCALAR_BORDER", [2, 64]),
    ((retention,), "_MIN_DONATED_BYTES", [0]),
    ((linking,), "MIN_STREAMED_BYTES", [0, 1 << 30]),
    ((vectors,), "_MIN_TUNED_ITERATIONS", [0, 0, 32768]),
]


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
            for modules, name, values in _SMALL_SIZES:
                value = pick(values)
                for module in modules:
                    patch.setattr(module, name, value)
            width = pick([host().vector_bytes, host().vector_bytes, 16, 64])
            patch.setattr(linking, "host", lambda: types.SimpleNamespace(vector_bytes=width))
            figures = {
                "cores": pick([1, 2]),
                "inner_cache_bytes": pick([256, 4096]),
                "cache_bytes": pick([256, 1024, 8192, 1 << 18]),
                "byte_cost": pick([5.0, 500.0, 1e6, 1e6]),
            }
            for target in targets:
                target._machine = dataclasses.replace(target._machine, **figures)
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
