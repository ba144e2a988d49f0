"""Programs that reach each kind of GPU schedule, and settings at which small arrays do too."""

import contextlib
import random

import numpy as np
import pytest

import shoal as sh
from shoal.runtime import retention
from shoal.runtime.plans import PlanCache
from shoal.schedule import blocking, cells, grids, partition
from shoal.targets.gpu.lowering import folds, frame, scans, scatters

# Each size constant, and values at which small arrays are treated as large ones.
_SMALL_SIZES = [
    (cells, "MIN_TUNED_WORK", [0]),
    (cells, "BUSY_THREADS", [64, 1024, 1 << 17]),
    (cells, "WARP", [4, 32]),
    (cells, "MAX_CELL_CODE", [200, 600]),
    (grids, "WARP", [4]),
    (grids, "_MIN_ROW", [4, 32]),
    (grids, "_LONG_AXIS", [8, 64]),
    (blocking, "BLOCK_ELEMENTS", [16, 100, 1024]),
    (partition, "MAX_STAGE_SIZE", [30, 700, 700]),
    (retention, "_MIN_DONATED_BYTES", [0]),
    (folds, "_STEPS_PER_CHUNK", [2, 32]),
    (frame, "MAX_32_BIT_INDEX", [0, 1 << 29, 1 << 29]),
    (scans, "_STEPS_PER_CHUNK", [1, 2]),
    (scatters, "MAX_SERIAL", [0]),
]


@contextlib.contextmanager
def in_miniature(target, seed):
    pick = random.Random(seed).choice
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shoal.runtime.piecewise.plans", PlanCache())  # none from other settings
        for module, name, values in _SMALL_SIZES:
            patch.setattr(module, name, pick(values))
        limits = target.device.limits._replace(threads=pick([8, 32, 64]), serial_terms=0)
        patch.setattr(target.device, "limits", limits)
        yield


def _shifted(xp, x, amount, axis, mode):
    if xp is sh:
        return sh.shift(x, amount, axis, mode=mode)
    widths = [(abs(amount),) * 2 if a == axis % x.ndim else (0, 0) for a in range(x.ndim)]
    first = abs(amount) - amount
    return np.pad(x, widths, mode).take(range(first, first + x.shape[axis]), axis)


def _box(xp, x, axis, mode="edge", radius=1):
    return sum(_shifted(xp, x, n, axis, mode) for n in range(-radius, radius + 1))


def _smoothed(xp, x, mode, steps):
    for _ in range(steps):
        x = _box(xp, _box(xp, x, 1, mode), 0, mode) - x
    return x


def _assigned(xp, x, at, values):
    x = x.copy()
    x[at] = values
    return x


def _combined(operation, x, at, values):
    x = x.copy()
    operation.at(x, at, values)
    return x


def _relaxed(xp, u):
    for _ in range(2):
        u = u.copy()
        u[1:-1, 1:-1] = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    return u


def _centred_rows(xp, x):
    lower = (x - xp.max(x, axis=1, keepdims=True)) // 3
    return lower - xp.sum(lower, axis=1, keepdims=True)


def _kept_and_passed(xp, x):
    rows = _box(xp, x, 1, radius=2)
    return rows, _box(xp, rows, 0, radius=2)


F, INDEX = np.float32, np.int64

# Name: (program, its inputs' shapes and dtypes, the functions that it launches). Values are small
# whole numbers, so every order of adding them gives the same bits.
PROGRAMS = {
    "small": (lambda xp, x: x * 2 + 1, [((7, 3), F)], ["cells"]),
    "vectors": (lambda xp, x, y: x * y[1:] - 1, [((90_001,), F), ((90_002,), np.int8)], ["cells"]),
    "long filter": (lambda xp, x: _box(xp, x, 0, "reflect", 7), [((9_003,), F)], ["cells"]),
    "register tile": (lambda xp, x: _box(xp, x, 0, radius=3), [((101, 260), F)], ["tiles"]),
    "transpose": (lambda xp, x: x.T + 1, [((300, 332), F)], ["tiles"]),
    "shared tile": (lambda xp, x: _smoothed(xp, x, "edge", 2), [((150, 260), F)], ["tiles"]),
    "torus": (lambda xp, x: _smoothed(xp, x, "wrap", 2), [((301, 403), np.uint8)], ["tiles"]),
    "colour": (lambda xp, x: _smoothed(xp, x, "symmetric", 1), [((90, 132, 3), F)], ["tiles"]),
    "updates": (_relaxed, [((150, 260), F)], ["tiles"]),
    "kept and passed": (_kept_and_passed, [((150, 260), F)], ["tiles"]),
    "rows": (_centred_rows, [((70, 1100), F)], ["tiles"]),
    "total": (lambda xp, x: xp.sum(x * x), [((100_003,), F)], ["cells"] * 2),
    "columns": (lambda xp, x: xp.sum(x, axis=0), [((300, 400), np.complex64)], ["cells"] * 2),
    "argmax": (lambda xp, x: xp.argmax(x, axis=1), [((28, 301), F)], ["cells"]),
    "long scan": (lambda xp, x: xp.cumsum(x), [((52_501,), np.int64)], ["scan"] * 2),
    "row scans": (lambda xp, x: xp.cumsum(x, axis=1), [((14, 700), F)], ["scan"]),
    "column scans": (lambda xp, x: xp.cumsum(x, axis=0), [((200, 70), F)], ["scan"] * 2),
    "gather": (lambda xp, x, at: x[at], [((9,), F), ((5000,), INDEX)], ["cells"]),
    "last one wins": (
        _assigned,
        [((9,), F), ((700,), INDEX), ((700,), F)],
        ["cells", "scatter_reset", "scatter_bid", "scatter_assign"],
    ),
    "atomic bytes": (
        lambda xp, *operands: _combined(xp.add, *operands),
        [((9,), np.int8), ((700,), INDEX), ((700,), np.int8)],
        ["cells", "scatter_atomically"],
    ),
    "in order": (
        lambda xp, *operands: _combined(xp.multiply, *operands),
        [((9,), np.int32), ((50,), INDEX), ((50,), np.int32)],
        ["cells", "scatter_in_order"],
    ),
}


def inputs_of(name):
    rng = np.random.default_rng(0)
    return [rng.integers(-9, 9, shape).astype(dtype) for shape, dtype in PROGRAMS[name][1]]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def pending(name):
    return as_tuple(PROGRAMS[name][0](sh, *map(sh.asarray, inputs_of(name))))


def check(name):
    """On the current target."""
    results = pending(name)
    sh.evaluate(*results)
    for got, right in zip(results, as_tuple(PROGRAMS[name][0](np, *inputs_of(name))), strict=True):
        np.testing.assert_array_equal(np.asarray(got), right, strict=True)
