"""`explain` gives figures that can be worked out by hand, and needs no cluster for them."""

import numpy as np
import pytest

import shoal as sh
from shoal.targets.dask.local import LocalCluster

ROW = 50 * 4  # bytes


@pytest.fixture
def target(monkeypatch):
    monkeypatch.delattr(LocalCluster, "_start")  # so that starting one fails
    return sh.target("dask", workers=2, memory_limit="1GB", chunks=(100, 50))


def _plate(rows=400):
    return sh.asarray(np.zeros((rows, 50), np.float32), device="cpu")


def _smooth(x, steps=1, axis=0, mode="edge"):
    for _ in range(steps):
        x = sh.shift(x, 1, axis, mode=mode) + x + sh.shift(x, -1, axis, mode=mode)
    return x


def _relax(x):
    for _ in range(3):
        x[1:-1] = x[:-2] + x[2:]
    return x


@pytest.mark.parametrize(
    ("program", "reach", "steps", "rows_moved"),
    [
        (lambda x: x * 2 + _plate(), (0, 0), 0, 0),
        (_smooth, (1, 1), 1, 6),
        (lambda x: _smooth(x, mode="wrap"), (1, 1), 1, 8),
        (lambda x: _smooth(x, axis=1), (0, 0), 0, 0),
        (lambda x: _smooth(x, 5), (5, 5), 5, 30),
        (lambda x: x - sh.shift(x, 7, 0), (7, 0), 1, 21),
        (_relax, (3, 3), 3, 18),
    ],
)
def test_halos_and_traffic(target, program, reach, steps, rows_moved):
    (kernel,) = sh.explain(program(_plate()), target=target).kernels
    spread = kernel.spread
    assert (spread.tasks, spread.chunks) == (4, ((100,) * 4, (50,)))
    assert (spread.halo[0], spread.steps, spread.bytes_moved) == (reach, steps, rows_moved * ROW)
    assert kernel.bytes_written == 400 * ROW
    assert kernel.bytes_read % (400 * ROW) == spread.bytes_moved


def test_what_is_printed(target):
    with sh.profile() as profile:
        explanation = sh.explain(_smooth(_plate(350), 2), target=target)
    assert profile.launches == profile.compiles == 0
    for text in (
        "1 kernel on dask",
        "4 tasks, 4 chunks of up to (100, 50)",
        "halo of 2 before and 2 after on axis 0; 2 stencil steps share one exchange",
        "2.4 kB moved between chunks (about 800 B between workers)",
        "x = sh.shift(x, 1, axis, mode=mode) + x",
        "stored because",
    ):
        assert text in str(explanation)
    assert "add" in explanation.kernels[0].source


def test_a_file_is_read_with_its_halos_and_nothing_moves(target, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((400, 50), np.float32))
    (kernel,) = sh.explain(_smooth(sh.load(tmp_path / "x.npy", device=target))).kernels
    assert (kernel.spread.bytes_moved, kernel.spread.bytes_from_files) == (0, 406 * ROW)
    assert "81.2 kB read from files" in str(kernel)


def test_a_transpose_sends_half_of_the_array():
    target, x = sh.target("dask", workers=2, chunks=(25, 100)), sh.asarray(np.zeros((100, 100)))
    kernels = sh.explain(x + x.T, target=target).kernels
    assert sum(kernel.spread.bytes_sent for kernel in kernels) == x.nbytes // 2


def test_a_reduction_moves_only_partial_results(target):
    first, *rest = sh.explain(_plate().sum(), target=target).kernels
    assert (first.spread.tasks, first.spread.bytes_moved) == (4, 0)
    assert 0 < sum(kernel.spread.bytes_moved for kernel in rest) < ROW
    assert "1 task, 1 chunk" in str(rest[-1])
