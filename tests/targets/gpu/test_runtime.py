"""What GPU targets share: copies, the pool, the caches, and calls that go through the host."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shoal as sh
from shoal.targets import disk_cache
from shoal.targets.gpu.target import GpuTarget
from shoal.targets.host import limits as host_limits
from shoal.targets.opencl.device import OpenclDevice
from shoal.targets.opencl.platforms import numbered_device

GRID = np.random.default_rng(0).random((300, 400), dtype=np.float32)


def _fresh_target(memory=None, **limits):
    """With nothing loaded and an empty pool."""
    device = OpenclDevice(numbered_device(0))
    device.memory, device.limits = memory or device.memory, device.limits._replace(**limits)
    return GpuTarget("opencl", device)


@pytest.mark.parametrize(
    "key", [np.s_[7, 9], np.s_[-1], np.s_[5:9], np.s_[3, 20:10:-3], np.s_[:, 5], np.s_[9:9]]
)
def test_reading_a_part_downloads_little_more(gpu, key):
    x = sh.asarray(GRID)
    for read in (np.asarray, sh.to_numpy, lambda part: np.asarray(part.to_device("cpu"))):
        with sh.profile() as p:
            assert_array_equal(read(x[key]), GRID[key], strict=True)
        assert GRID[key].nbytes <= p.bytes_copied <= 2 * GRID[key].nbytes + 64


def test_a_download_that_the_host_cannot_hold_is_refused(gpu, monkeypatch):
    x = sh.asarray(GRID)
    monkeypatch.setattr(host_limits, "usable_memory", lambda: GRID.nbytes - 1)
    for read in (np.asarray, sh.to_numpy, lambda whole: whole.to_device("cpu")):
        with pytest.raises(MemoryError, match="does not fit in this machine's"):
            read(x + 1)
    assert_array_equal(x[:2], GRID[:2])


def test_each_transfer_is_one_copy(gpu):
    x, on_cpu, out = sh.asarray(GRID), sh.asarray(GRID, device="cpu"), np.empty_like(GRID)
    transfers = [
        lambda: sh.asarray(GRID),
        lambda: sh.to_numpy(x),
        lambda: sh.to_numpy(x, out=out),
        lambda: np.array(x),
        lambda: x.to_device("cpu"),
        lambda: on_cpu.to_device(gpu),
    ]
    for transfer in transfers:
        with sh.profile() as p:
            result = transfer()
        assert (p.bytes_copied, p.launches) == (GRID.nbytes, 0)
        assert_array_equal(np.asarray(result), GRID)


def test_to_device_moves_a_result_or_a_slice_and_not_its_source(gpu):
    on_cpu = sh.asarray(GRID, device="cpu")
    for part, wanted in (on_cpu[:10], GRID[:10]), (on_cpu.max(axis=0), GRID.max(axis=0)):
        with sh.profile() as p:
            moved = part.to_device(gpu)
        assert p.bytes_copied == wanted.nbytes and moved.device is gpu
        assert_array_equal(np.asarray(moved), wanted)


def test_any_layout_goes_in_and_comes_out(gpu):
    for values in (GRID.T, GRID[::-1, ::3], GRID.astype(">f4"), np.broadcast_to(GRID[0], (2, 400))):
        x = sh.asarray(values)
        for out in (np.zeros(x.shape[::-1], "f4").T, np.zeros(x.shape, ">f4"), np.zeros(x.shape)):
            assert sh.to_numpy(x, out=out) is out
            assert_array_equal(out, values)
    copy = pickle.loads(pickle.dumps(x))
    assert copy.device is gpu and copy.tolist() == values.tolist()


def test_host_memory_cannot_be_shared(gpu):
    with pytest.raises(ValueError, match=f"{gpu.name} has its own memory.*leave out copy=False"):
        sh.asarray(GRID, copy=False)
    with pytest.raises(ValueError, match="leave out copy=False"):
        np.asarray(sh.asarray(GRID), copy=False)


@pytest.mark.parametrize("shape", [(120_000,), (300, 400), (2, 7, 8000), (40_000, 3), (20_000, 6)])
def test_printing_downloads_what_it_shows(gpu, shape):
    values = np.resize(GRID, shape)
    x = sh.asarray(values)
    with sh.profile() as p:
        assert str(x) == str(values)
        assert repr(x) == repr(sh.asarray(values, device="reference", copy=False))
    assert p.bytes_copied < 1000


def test_a_call_without_a_device_routine_shows_its_round_trip():
    matrix = GRID[:8, :8] + 8 * np.eye(8, dtype=np.float32)
    inverse = sh.linalg.inv(sh.asarray(matrix, device="opencl"))
    (kernel,) = sh.explain(inverse).kernels
    assert kernel.name == "inv on the host" and "round trip" in kernel.source
    with sh.profile() as p:
        sh.evaluate(inverse)
    assert (p.launches, p.bytes_copied) == (1, 2 * matrix.nbytes)
    assert_allclose(np.asarray(inverse), np.linalg.inv(matrix), rtol=1e-5, atol=1e-7)
    singular = sh.linalg.inv(sh.asarray(0 * matrix, device="opencl"))
    with pytest.raises(np.linalg.LinAlgError, match=r"(?s)Singular.*singular = sh\.linalg\.inv"):
        sh.evaluate(singular)


def test_running_out_of_memory_frees_the_pool_and_garbage_and_then_raises():
    target, block = _fresh_target(memory=4 << 20), np.ones(1 << 18, np.float32)
    kept = [sh.asarray(block, device=target) for _ in range(4)]
    with pytest.raises(MemoryError, match="cannot allocate 1,048,576 bytes on opencl"):
        sh.evaluate(kept[0] + 1)
    cycle = [kept.pop()]
    cycle.append(cycle)
    kept.pop()
    del cycle
    assert target.pool.idle_bytes == block.nbytes
    double = sh.asarray(np.tile(block, 2), device=target)  # it needs the room of both
    assert_array_equal(np.asarray(double), 1)
    del double
    assert_array_equal(np.asarray(kept[0] + 1), 2)


def test_the_pool_reuses_memory_and_is_bounded():
    target = _fresh_target(memory=4 << 20)
    memory = target.upload(GRID).memory
    assert target.upload(GRID).memory is memory
    for rows in range(1, 300, 7):
        target.upload(GRID[:rows])
        assert target.pool.idle_bytes <= 1 << 20


def test_a_device_without_float64_says_so():
    with _fresh_target(has_float64=False) as target:
        assert sh.float32 in target.dtypes and not {sh.float64, sh.complex128} & {*target.dtypes}
        with pytest.raises(sh.UnsupportedError, match="asarray: the opencl target has no float64"):
            sh.asarray(np.ones(3))
        with pytest.raises(sh.UnsupportedError, match="astype: the opencl target has no float64"):
            sh.evaluate(sh.asarray(GRID).astype(sh.float64))
        assert_array_equal(np.asarray(sh.asarray(GRID) + 1), GRID + 1)


@pytest.mark.parametrize("is_binary", [True, False])
def test_kernels_come_from_disk_unless_the_driver_refuses_them(tmp_path, monkeypatch, is_binary):
    def compiles():
        target = _fresh_target()
        target.device.keeps_builds &= not is_binary
        with sh.profile() as p:
            assert_array_equal(np.asarray(sh.asarray(GRID, device=target) + 1), GRID + 1)
        return p.compiles

    monkeypatch.setenv("SHOAL_CACHE_DIR", str(tmp_path))
    assert [compiles(), compiles()] == [1, 0]
    monkeypatch.setattr(disk_cache, "fetch", lambda key: b"not a binary of this driver's")
    assert compiles() == 1


def test_divisors_are_compiled_in_until_they_keep_changing(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOAL_CACHE_DIR", str(tmp_path))
    values, counts = np.arange(-(1 << 19), 1 << 19, dtype=np.int32), []
    x = sh.asarray(values, device=_fresh_target())
    for divisor in (3, 5, 7, 9, 11, 13, 3):
        with sh.profile() as p:
            assert_array_equal(np.asarray(x // divisor), values // divisor)
        counts.append(p.compiles)
    assert counts == [1, 1, 1, 1, 0, 0, 0]


def test_peak_bytes_counts_device_memory(gpu):
    x = sh.asarray(GRID)
    with sh.profile() as p:
        for _ in range(3):
            sh.evaluate(x + 1)
    assert (p.launches, p.peak_bytes, p.bytes_copied) == (3, GRID.nbytes, 0)
