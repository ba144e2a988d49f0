"""No program needs `evaluate` to be linear in time or within memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.runtime import growth


def relax(u):
    return (u + sh.shift(u, 1, 0) + sh.shift(u, -1, 0) + sh.shift(u, 1, 1)) / 4


@pytest.mark.parametrize("holds_previous", [True, False])
def test_a_loop_that_reads_its_residual_does_the_same_work_at_every_step(holds_previous):
    u, work = sh.asarray(np.random.default_rng(0).random((40, 50))), {}
    for step in range(1, 502):
        new = relax(u)
        residual = sh.max(abs(new - u))
        if not holds_previous:
            u = new
        source = [k.source for k in sh.explain(residual).kernels] if step % 495 in (5, 6) else None
        with sh.profile() as p:
            float(residual)
        work[step] = (source, p.launches, p.compiles, p.peak_bytes)
        u = new
    assert work[5] == work[6] == work[500] == work[501]


def test_a_held_array_is_stored_the_second_time_it_is_needed():
    y = sh.exp(sh.asarray(np.zeros(1000)))
    assert float(y.sum()) == 1000
    assert len(sh.explain(y).kernels) == 1
    assert float(y.max()) == 1
    assert sh.explain(y).kernels == []


def test_a_huge_intermediate_is_recomputed_instead():
    x = sh.asarray(np.ones(6000, np.float32))
    outer = x[:, None] * x
    with sh.profile() as p:
        assert [float(outer.max()), float(outer.min()), float(outer.mean())] == [1, 1, 1]
    assert p.peak_bytes < outer.nbytes / 100


def test_a_long_loop_is_cut_at_repeating_points():
    def advance(a, b, steps):
        for _ in range(steps):
            a, b = (a * 5 + b) ^ 9, b + (a >> 1)
        return a, b

    start = np.arange(40), np.ones(40, np.int64)
    state = advance(*map(sh.asarray, start), 2000)
    with sh.profile() as p:
        state = advance(*state, 4000)
    assert p.compiles == 0
    assert 0 < p.launches < 200
    assert_array_equal(sh.stack(state), advance(*start, 6000))


def test_a_running_total_does_not_pin_every_frame(monkeypatch):
    monkeypatch.setattr(growth, "MAX_PINNED_BYTES", 1 << 20)
    monkeypatch.setattr(growth, "_BYTES_BETWEEN_WEIGHINGS", 1 << 19)
    frame, total = np.ones(1 << 14), sh.zeros(1 << 14)
    with sh.profile() as p:
        for _ in range(200):
            total += sh.asarray(frame) * 2
        assert float(total.min()) == 400
    assert p.peak_bytes < 30 * frame.nbytes


def test_a_small_write_to_a_large_array_is_made_in_place():
    x = sh.evaluate(sh.zeros((500, 500)))
    with sh.profile() as p:
        for row in range(1, 5):
            x[row] = x[row - 1] + 1
            sh.evaluate(x)
    assert p.peak_bytes < x.nbytes / 10
    assert x[:6, 7].tolist() == [0, 1, 2, 3, 4, 0]


@pytest.mark.parametrize("keep", [np.asarray, sh.Array.copy, lambda x: x + 0, lambda x: x[0] + 0])
def test_but_never_under_something_that_can_still_see_the_old_values(keep):
    x = sh.evaluate(sh.zeros((500, 500)))
    old = keep(x)
    x[0] = old[0] + 1
    sh.evaluate(x)
    assert (float(x.sum()), float(old.sum())) == (500, 0)


def test_a_compiled_loop_fills_rows_without_copying_the_array():
    def fill(i, rows):
        rows[i] = rows[i - 1] + 1
        return rows

    start = sh.evaluate(sh.zeros((300, 500)))
    with sh.profile() as p:
        rows = sh.fori_loop(1, 300, fill, start)
    assert rows[:, 3].tolist() == list(range(300))
    assert p.peak_bytes < 1.1 * start.nbytes
