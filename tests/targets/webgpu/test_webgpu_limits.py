"""Work past a device's limits on bindings, buffers and workgroups. The device's are made tiny."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh

_RANDOM = np.random.default_rng(0)
GRID = _RANDOM.integers(0, 100, (100, 121)).astype(np.float32)  # three bindings
PLACES = _RANDOM.integers(0, GRID.size, 6000).astype(np.int32)  # two


@functools.cache
def limited(**limits):
    adapter = sh.target("webgpu").wgpu_device.adapter
    features = [name for name in adapter.features if name.startswith("shader-int64")]
    device = adapter.request_device_sync(required_features=features, required_limits=limits)
    return sh.target("webgpu", device=device)


@pytest.fixture
def tiny():
    with limited(
        max_storage_buffer_binding_size=16384,
        max_storage_buffers_per_shader_stage=16,
        max_buffer_size=1 << 18,
        max_compute_workgroups_per_dimension=16,
    ) as entered:
        yield entered


def scattered(dtype):
    def scatter(xp, x, i):
        y = x.reshape(-1)[:5000].astype(dtype)
        xp.add.at(y, i % 5000, 1)
        return y

    return scatter


PROGRAMS = {
    "map": lambda xp, x, i: x * 2 + 1,
    "reduction": lambda xp, x, i: x.sum(axis=0) + x.max(),
    "stencil": lambda xp, x, i: xp.roll(x, 1, axis=0) + x + xp.roll(x, -1, axis=1),
    "gather": lambda xp, x, i: x.reshape(-1)[i],
    "scan": lambda xp, x, i: xp.cumsum(x.reshape(-1)),
    "bytes": lambda xp, x, i: xp.tile(x.astype("u1"), (3, 1))[:, 2:],
    "float scatter": scattered("f4"),
    "wide scatter": scattered("i8"),
    "many operands": lambda xp, x, i: sum(xp.asarray(GRID + n) for n in range(7)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_arrays_larger_than_a_binding(tiny, name):
    got = PROGRAMS[name](sh, sh.asarray(GRID), sh.asarray(PLACES))
    assert_array_equal(sh.to_numpy(got), PROGRAMS[name](np, GRID, PLACES), strict=True)


@sh.kernel
def count(i, x):
    sh.atomic_add(x, i, 1)


def test_more_workgroups_than_one_axis_takes(tiny):
    x = sh.zeros(9000, dtype=sh.int32)
    sh.parallel_for_each(32 * 256 + 1, count, x)  # in 3 rows of 11
    sh.parallel_for_each(17 * 256, count, x)  # in 2 rows of 9, with one to spare
    places = np.arange(9000)
    assert_array_equal(x, 1 * (places <= 32 * 256) + (places < 17 * 256))


def test_a_buffer_that_cannot_be_copied_from_is_read_in_pieces(tiny):
    buffer = tiny.wgpu_device.create_buffer_with_data(data=GRID, usage="STORAGE")
    assert_array_equal(tiny.from_buffer(buffer, 9000, sh.float32, offset=12), GRID.flat[3:9003])
    assert_array_equal(tiny.from_buffer(buffer, GRID.shape, sh.float32, copy=False), GRID)


def test_what_cannot_be_split_is_refused_with_its_sizes(tiny):
    with pytest.raises(MemoryError, match=r"262,160 bytes.*max-buffer-size allows 262,144"):
        sh.asarray(np.zeros(262145, np.uint8))
    with pytest.raises(sh.UnsupportedError, match=r"160,000.*16 storage bindings of 16,384 bytes"):
        sh.evaluate(sh.asarray(np.zeros(40000, np.float32)) + 1)
    with pytest.raises(sh.UnsupportedError, match=r"at most 256 workgroups .* not 257"):
        sh.parallel_for_each(257 * 256, count, sh.zeros(9000, dtype=sh.int32))
    assert_array_equal(sh.asarray(GRID) * 2 + 1, GRID * 2 + 1)


def test_a_blocks_slack_takes_no_binding_and_passes_no_limit():
    target = limited(max_storage_buffer_binding_size=1_100_032, max_buffer_size=2_500_000)
    for nbytes in 1_100_032, 2_500_000:
        assert target.allocate(nbytes - 20).memory.size <= nbytes
