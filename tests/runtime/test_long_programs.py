"""No program needs `evaluate` to be linear in time or within memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.runtime import growth, summaries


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


@pytest.mark.parametrize("is_evaluated", [False, True])
def test_summaries_in_a_list_do_not_pin_every_step(is_evaluated, monkeypatch):
    monkeypatch.setattr(summaries, "MAX_SUMMARISED_BYTES", 1 << 20)
    monkeypatch.setattr(growth, "MAX_DEPTH", 16)
    monkeypatch.setattr(growth.watch, "depth", 16)
    monkeypatch.setattr(growth.watch, "limit", 16)
    x, means, probes = sh.asarray(np.zeros(1 << 14)), [], []
    with sh.profile() as p:
        for _ in range(300):
            x = sh.evaluate(x + 1) if is_evaluated else x + 1
            means.append(x.mean())
            probes.append(x[7])
    assert p.peak_bytes < 40 * x.nbytes
    assert [*map(float, means)] == [*map(float, probes)] == list(range(1, 301))


@pytest.mark.parametrize(
    ("failing", "error", "message"),
    [
        (lambda x: x[sh.asarray([5] * 8) + 1], IndexError, "index 6"),
        (lambda x: sh.ones(8) * sh.average(x, weights=x * 0), ZeroDivisionError, "sum to zero"),
    ],
)
def test_a_failed_summary_does_not_fail_the_loop(failing, error, message, reference):
    x = sh.asarray([1.0, 2.0, 3.0]) + 1
    bad = failing(x).sum()
    for _ in range(600):
        x = x + 1
    assert x.tolist() == [602, 603, 604]
    with pytest.raises(error, match=message):
        float(bad)


@pytest.mark.parametrize(
    "step",
    [
        lambda v: v.reshape(-1)[2:][::-1].reshape(2, -1).T.T,
        lambda v: v[:, :4].reshape(-1, 2, 2)[::-1].reshape(-1, 4),
    ],
)
def test_a_view_of_a_view_of_a_view_stays_short(step, reference):
    host = np.arange(120).reshape(20, 6)
    base = sh.asarray(host)
    view, expected = base, host
    for n in range(40):
        view, expected = step(view), step(expected)
        view[0] += n
        expected[0] += n
        assert_array_equal(view, expected)
    assert len(view._view.steps) < 12
    assert_array_equal(base, host)


def _deep(x):
    for _ in range(5000):
        x = x * 3 + 1
    return x


def test_a_traced_graph_may_be_10000_deep(reference):
    start = np.arange(6).reshape(2, 3)
    assert_array_equal(sh.jit(sh.vmap(_deep))(start), _deep(start))


def test_a_long_traced_chain_repeats_a_few_short_kernels():
    kernels = sh.explain(_deep(sh.parameter((3,), sh.int64)), target="cpu").kernels
    sources = {kernel.source for kernel in kernels}
    assert len(sources) <= 4
    assert max(source.count("\n") for source in sources) < 2000
    assert_array_equal(sh.jit(_deep)(np.arange(3)), _deep(np.arange(3)))
