"""No launch has more buffers than a device binds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.array.handle import node_of
from shoal.graph.capture import capture
from shoal.schedule.plan import LibraryCall
from shoal.targets.gpu.launch import Limits
from shoal.targets.gpu.lowering import lower_kernel, plan_for

ROWS = np.random.default_rng(0).integers(0, 12, (100, 12), np.int32)


@sh.vectorize
def weighted(a, b, c, d, e, f, g, h, i, j):
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j


def scattered(xp, xs):
    out = xp.tile(xs[0], 4) * 1
    out[xp.tile(sum(xs[1:10]), 4) % 48] = xp.tile(sum(xs[10:20]), 4)
    return [out]


def smoothed(xp, xs):
    u = xs[0]
    for x in xs[1:12]:
        u = xp.roll(u, 1) + xp.roll(u, -1) + x
    return [u]


PROGRAMS = {
    "sum": lambda xp, xs: [sum(xs)],
    "stack": lambda xp, xs: [xp.stack(xs), xp.stack(xs[:8], axis=1) + 1],
    "join": lambda xp, xs: [xp.concat([a + b for a, b in zip(xs[:8], xs[8:])]) * 2],
    "results": lambda xp, xs: [xs[0] * xs[1] + n for n in range(20)],
    "siblings": lambda xp, xs: [(xs[0] * xs[1] * x).sum() for x in xs[:12]],
    "gathers": lambda xp, xs: [sum(a[b] for a, b in zip(xs[:6], xs[6:]))],
    "wide gather": lambda xp, xs: [
        xp.tile(xs[0], 32)[:256].reshape([2] * 8)[*(x % 2 for x in xs[:8])]
    ],
    "scatter": scattered,
    "scans": lambda xp, xs: [xp.cumsum(sum(xs[:9])) + xp.cumsum(sum(xs[9:16]))],
    "broadcast": lambda xp, xs: [(sum(xs[:6])[:, None] * sum(xs[6:12])).sum(axis=0)],
    "stencil": smoothed,
    "vectorize": lambda xp, xs: [(weighted if xp is sh else weighted.function)(*xs[:10])],
}


def widths(results, limits):
    nodes = [node_of(x) for x in results]
    kernels = plan_for(capture(nodes).graph(nodes), limits).kernels
    lowered = [lower_kernel(k, limits, True) for k in kernels if type(k.steps) is not LibraryCall]
    return [len(launch.buffers) for each in lowered for launch in each.launches]


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_launch_binds_too_many(name):
    results = PROGRAMS[name](sh, [sh.asarray(row) for row in ROWS])
    assert max(widths(results, Limits(bindings=8))) <= 8


def test_a_long_sum_fills_its_launches():
    assert len(widths([sum(sh.asarray(row) for row in ROWS)], Limits(bindings=8))) == 17


def test_what_fits_is_not_split():
    x = sh.asarray(ROWS)
    taps = sum(sh.roll(x, (a, b), (0, 1)) for a in range(3) for b in range(4))
    assert widths([taps], Limits(bindings=8)) == [2]


def test_a_large_buffer_counts_as_several():
    total = sum(sh.asarray(row) for row in ROWS[:7])
    assert widths([total], Limits(bindings=8, binding_bytes=32)) == [4, 4, 4]


@pytest.mark.parametrize("name", PROGRAMS)
def test_split_work_gives_the_same_results(name):
    with sh.target("webgpu", portable=True):
        results = PROGRAMS[name](sh, [sh.asarray(row) for row in ROWS])
        sh.evaluate(*results)
    for result, expected in zip(results, PROGRAMS[name](np, list(ROWS)), strict=True):
        assert_array_equal(result, expected)
