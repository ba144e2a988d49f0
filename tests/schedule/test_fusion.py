"""What is fused, judged by kernel counts, bytes and compiles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shoal as sh

RNG = np.random.default_rng(0)


def noise(*shape, dtype=np.float32):
    return sh.asarray(RNG.random(shape).astype(dtype))


def smooth(x, axis, weights=(1, 4, 6, 4, 1), mode="edge"):
    half = len(weights) // 2
    return sum(w * sh.shift(x, k - half, axis, mode=mode) for k, w in enumerate(weights))


def corners(image):
    gx = smooth(smooth(image, 1, (-1, 0, 1)), 0, (1, 2, 1))
    gy = smooth(smooth(image, 0, (-1, 0, 1)), 1, (1, 2, 1))
    xx, yy, xy = (
        smooth(smooth(p, 0, (1, 1, 1)), 1, (1, 1, 1)) for p in (gx * gx, gy * gy, gx * gy)
    )
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def forces(x, y):
    dx, dy = x[:, None] - x, y[:, None] - y
    pull = (dx * dx + dy * dy + 1) ** -1.5
    return (dx * pull).sum(1), (dy * pull).sum(1)


def softmax(x):
    e = sh.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def assigned_steps(u):
    for _ in range(6):
        u[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4
        u[0], u[:, -1] = u[1], 0
    return u


def padded_steps(u):
    for _ in range(6):
        p = sh.pad(u, 1, mode="wrap")
        u = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2]
    return u


ONE_KERNEL = {
    "a sum of arrays": (lambda *xs: sum(xs) / 3, [(5000,)] * 3),
    "a map under a reduction": (lambda x, y: (x * x + y * y <= 1).sum() * 4.0, [(600, 700)] * 2),
    "two results": (lambda x: (sh.exp(x) + 1, sh.exp(x) * x), [(5000,)]),
    "sibling reductions": (lambda x: (x.min(), x.max(), x.mean()), [(600, 700)]),
    "a filter": (lambda x: smooth(x, 0, range(1, 32)), [(5000,)]),
    "all pairs": (forces, [(900,)] * 2),
    "row reductions and their readers": (softmax, [(300, 700)]),
    "normalised rows": (lambda x: (x - x.mean(1)[:, None]) / x.std(1)[:, None], [(3000, 700)]),
    "a short product": (lambda p, m: sh.sqrt(p @ m.T), [(200, 300, 3), (3, 3)]),
    "reindexing": (lambda x: sh.concat([x.T * 2, x[::-1]]).reshape(2, 40, 40) + 1, [(40, 40)]),
    "steps by assignment": (assigned_steps, [(600, 700)]),
    "steps by padding": (padded_steps, [(600, 700)]),
    "steps in 1-D": (lambda x: smooth(smooth(smooth(x, 0), 0), 0), [(90_000,)]),
    "steps in 3-D": (lambda x: smooth(smooth(smooth(x, 0), 1), 2), [(60, 70, 80)]),
}


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_one_kernel(name):
    program, shapes = ONE_KERNEL[name]
    results = program(*(noise(*shape) for shape in shapes))
    results = results if isinstance(results, tuple) else (results,)
    assert len(sh.explain(*results).kernels) == 1
    wanted = [sh.to_numpy(result, target="reference") for result in results]
    with sh.profile() as p:
        sh.evaluate(*results)
    assert p.launches == 1
    for result, expected in zip(results, wanted):
        assert_allclose(result, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("program", [corners, lambda image: smooth(smooth(image, 1), 0)])
def test_a_chain_of_stencils_allocates_only_its_result(program):
    image = noise(1500, 2000)
    with sh.profile() as p:
        result = sh.evaluate(program(image))
    assert (p.launches, p.peak_bytes) == (1, image.nbytes)
    assert_array_equal(result, sh.to_numpy(program(image), target="reference"))


def test_equal_work_is_shared_and_unused_work_is_dropped():
    x = noise(100)
    sh.log(x)
    (twice,) = sh.explain(sh.sqrt(x * 3) + sh.sqrt(x * 3)).kernels
    (once,) = sh.explain(sh.sqrt(x * 3) + x).kernels
    assert twice.source.count("sqrt(") == once.source.count("sqrt(") > 0
    assert not any("log" in line for line in twice.lines)


def test_a_new_scalar_or_length_compiles_nothing():
    def run(length, scalar):
        x, grid = noise(length), noise(length // 10, length // 9)
        sh.evaluate(sh.exp(x * scalar) + 1, smooth(smooth(grid, 0), 1) * scalar)
        return float((x[3:] * int(scalar)).sum())

    run(1000, 2.0)
    with sh.profile() as p:
        # Each grid is small, or has rows that are long even for 512-bit vectors.
        for length, scalar in ((1001, 1.0), (777, -3.5), (2500, 0.0), (3700, 6.0)):
            run(length, scalar)
    assert p.compiles == 0


def test_short_rows_of_a_large_grid_compile_once_for_each_number_of_lanes():
    with sh.profile() as p:
        for columns in range(40, 300, 7):
            grid = RNG.random((1000, columns), dtype=np.float32)
            x = sh.asarray(grid)
            padded = np.pad(grid, ((0, 0), (1, 1)), mode="edge")
            both = sh.shift(x, 1, 1, mode="edge") + sh.shift(x, -1, 1, mode="edge")
            assert_array_equal(both, padded[:, :-2] + padded[:, 2:])
    assert p.compiles <= 3  # one, two or four vectors at a time


def test_an_integer_that_keeps_changing_stops_being_compiled_in():
    x = sh.asarray(np.arange(200, dtype=np.uint16))
    with sh.profile() as p:
        for k in range(2, 40):
            assert_array_equal(
                (sh.roll(x, k) - x) // k, (np.roll(x.tolist(), k) - np.arange(200)) % 65536 // k
            )
    assert p.compiles <= 4


def test_materialize_stops_fusion_and_runs_nothing():
    with sh.profile() as p:
        stored = sh.materialize(noise(50, 50) * 2)
    first, _ = sh.explain(stored + 1).kernels
    assert p.launches == 0
    assert "materialize" in first.why_stored


def test_only_fast_math_contracts():
    a = np.float32(1000) / np.arange(3, 70, dtype=np.float32)
    x, square = sh.asarray(a), sh.asarray(a * a)
    with sh.fast_math():
        errors = [x * x - square, -(square - x * x)]
    assert_array_equal(x * x - square, 0)
    assert_array_equal(sh.stack(errors), [np.float64(a) ** 2 - a * a] * 2)


def test_a_wide_stencil_reads_its_padding_from_scratch():
    x = np.random.default_rng(0).integers(100, size=(300, 400))
    padded, expected = (xp.pad(x, [(0, 0), (20, 20)], "reflect") for xp in (sh, np))
    total = sum(padded[:, at : at + 400] for at in range(41))
    (kernel,) = sh.explain(total, target="cpu").kernels
    assert "scratch0" in kernel.source or "scratch1" in kernel.source
    assert_array_equal(total, sum(expected[:, at : at + 400] for at in range(41)))
