"""Makes `cpu` tile, block and stream small arrays as it does large ones. `pick` is seeded."""

import dataclasses

from shoal.runtime import retention
from shoal.schedule import blocking, grouping, partition, sweeps, tiling, transposing
from shoal.targets.cpu import driver, interior, linking, vectors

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


def shrink_thresholds(patch, pick):
    for modules, name, values in _SMALL_SIZES:
        value = pick(values)
        for module in modules:
            patch.setattr(module, name, value)


def shrink_caches(targets, pick):
    figures = {
        "cores": pick([1, 2]),
        "inner_cache_bytes": pick([256, 4096]),
        "cache_bytes": pick([256, 1024, 8192, 1 << 18]),
        "byte_cost": pick([5.0, 500.0, 1e6, 1e6]),
    }
    for target in targets:
        target._machine = dataclasses.replace(target._machine, **figures)
