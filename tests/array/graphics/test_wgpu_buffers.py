"""Arrays from the user's wgpu buffers, and as buffers of theirs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh

VALUES = np.arange(100, dtype=np.float32)
BYTES = np.random.default_rng(0).integers(0, 64, 600, dtype=np.uint8)


@pytest.fixture
def webgpu():
    with sh.target("webgpu") as entered:
        yield entered


def made(target, data=VALUES, usage="STORAGE|COPY_SRC|COPY_DST"):
    return target.wgpu_device.create_buffer_with_data(data=data, usage=usage)


def contents(target, buffer, like):
    data = target.wgpu_device.queue.read_buffer(buffer)
    return np.frombuffer(data, like.dtype, like.size).reshape(like.shape)


@pytest.mark.parametrize("usage", ["COPY_SRC", "STORAGE"])
@pytest.mark.parametrize(
    ("dtype", "shape", "offset"),
    [("f4", (5, 7), 0), ("i8", (), 260), ("u1", (9,), 3), ("i2", (3, 3), 582), ("c8", (0, 2), 8)],
)
def test_a_copy_of_any_part_of_a_buffer(webgpu, usage, dtype, shape, offset):
    expected = np.ndarray(shape, dtype, BYTES, offset)
    x = webgpu.from_buffer(made(webgpu, BYTES, usage), shape, dtype, offset=offset)
    assert x.device is webgpu
    assert_array_equal(sh.to_numpy(x), expected, strict=True)


@pytest.mark.parametrize(("count", "offset"), [(100, 0), (35, 256)])
def test_only_a_shared_buffer_shows_later_writes(webgpu, count, offset):
    buffer = made(webgpu, VALUES[: offset // 4 + count], "STORAGE|COPY_DST")
    copied = webgpu.from_buffer(buffer, count, sh.float32, offset=offset)
    shared = webgpu.from_buffer(buffer, count, sh.float32, offset=offset, copy=False)
    kept, before = sh.evaluate(shared.copy()), VALUES[offset // 4 :][:count]
    webgpu.wgpu_device.queue.write_buffer(buffer, offset, -before)
    assert_array_equal([copied, kept, shared, shared * 2], [before, before, -before, -2 * before])


@sh.kernel
def clear(i, x):
    x[i] = 0


def test_a_shared_buffer_is_never_written(webgpu):
    buffer = made(webgpu)
    x = webgpu.from_buffer(buffer, 100, sh.float32, copy=False)
    sh.parallel_for_each(100, clear, x)
    assert_array_equal(x, 0 * VALUES)
    assert_array_equal(contents(webgpu, buffer, VALUES), VALUES)


def test_a_buffer_that_was_handed_out_is_neither_reused_nor_updated(webgpu):
    values = np.arange(1 << 16, dtype=np.float32)  # large enough to be updated in place
    arrays = [sh.asarray(values) * 2 for _ in range(3)]
    buffers = [webgpu.to_buffer(x) for x in arrays]
    assert webgpu.to_buffer(arrays[0]) is buffers[0]
    arrays[0][:5] = -1
    sh.parallel_for_each(100, clear, arrays[1])
    assert [float(x[1]) for x in sh.evaluate(*arrays)] == [-1, 0, 2]
    arrays.clear()
    sh.evaluate(*[sh.asarray(-values) for _ in range(6)])
    for buffer in buffers:
        assert_array_equal(contents(webgpu, buffer, values), 2 * values)


def test_a_view_is_handed_out_in_c_order(webgpu):
    expected = VALUES.reshape(10, 10).T[1:]
    buffer = webgpu.to_buffer(sh.asarray(VALUES).reshape(10, 10).T[1:])
    assert_array_equal(contents(webgpu, buffer, expected), expected)


def test_nothing_passes_through_the_host(webgpu):
    buffer, other = made(webgpu), sh.target("webgpu", device=webgpu.wgpu_device)
    with sh.profile() as profile:
        x = webgpu.from_buffer(buffer, (10, 10), sh.float32, copy=False)
        doubled = webgpu.from_texture(webgpu.to_texture(x)) * 2
        result = other.to_buffer(doubled.to_device(other))
    assert profile.bytes_copied == 0
    assert_array_equal(contents(webgpu, result, VALUES), 2 * VALUES)


def destroyed(buffer):
    buffer.destroy()
    return buffer


def mapped(target):
    return target.wgpu_device.create_buffer(size=400, usage="STORAGE", mapped_at_creation=True)


@pytest.mark.parametrize(
    ("make", "options", "error", "message"),
    [
        (lambda t: VALUES, {}, TypeError, "expected a wgpu.GPUBuffer, not ndarray"),
        (lambda t: made(t, usage="VERTEX"), {}, ValueError, "COPY_SRC or STORAGE in its usage"),
        (lambda t: made(t, usage="COPY_SRC"), {"copy": False}, ValueError, "with STORAGE in"),
        (lambda t: made(sh.target("webgpu", portable=True)), {}, ValueError, "another wgpu device"),
        (lambda t: destroyed(made(t)), {}, ValueError, "has been destroyed"),
        (mapped, {}, ValueError, "is mapped"),
        (made, {"offset": 204}, ValueError, "bytes 204 to 404.*has 400"),
        (made, {"offset": -4}, ValueError, "bytes -4 to"),
        (made, {"offset": 2}, ValueError, "offset is 2; give a multiple of 4"),
        (made, {"offset": 4, "copy": False}, ValueError, "leave out copy=False"),
    ],
)
def test_a_buffer_that_cannot_be_read_is_refused(webgpu, make, options, error, message):
    with pytest.raises(error, match=f"from_buffer: .*{message}"):
        webgpu.from_buffer(make(webgpu), 50, sh.float32, **options)


def test_an_array_that_has_no_buffer_here_is_refused(webgpu):
    with pytest.raises(TypeError, match=r"to_buffer: .*not ndarray; use sh\.asarray"):
        webgpu.to_buffer(VALUES)
    with pytest.raises(ValueError, match=r"to_buffer: .*to_device"):
        webgpu.to_buffer(sh.zeros(3, device="cpu"))
    with pytest.raises(TypeError, match="to_buffer: a traced array"):
        sh.jit(webgpu.to_buffer)(sh.asarray(VALUES))
    portable = sh.target("webgpu", portable=True)
    with pytest.raises(sh.UnsupportedError, match=r"from_buffer: .*no float64.*use float32"):
        portable.from_buffer(made(portable), 3, sh.float64)


def test_destroying_a_buffer_under_an_array_is_an_error_and_no_crash(webgpu):
    buffer, lent, double = made(webgpu), sh.asarray(VALUES), sh.jit(lambda x: x * 2)
    shared = webgpu.from_buffer(buffer, 100, sh.float32, copy=False)
    for x, under in (shared, buffer), (lent, webgpu.to_buffer(lent)):
        assert_array_equal(double(x), 2 * VALUES)
        under.destroy()
        for use in double, sh.to_numpy:
            with pytest.raises(ValueError, match="wgpu buffer is destroyed"):
                use(x)
