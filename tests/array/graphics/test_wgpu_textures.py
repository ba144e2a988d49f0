"""Arrays to and from textures, against wgpu's own reading and writing of them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh


@pytest.fixture
def webgpu():
    with sh.target("webgpu") as entered:
        yield entered


def made(target, size=(5, 3, 1), kind="rgba8unorm", usage="COPY_SRC|COPY_DST", **options):
    return target.wgpu_device.create_texture(size=size, format=kind, usage=usage, **options)


def layout(texture, like):
    rows = texture.height * texture.depth_or_array_layers
    return {"offset": 0, "bytes_per_row": like.nbytes // rows, "rows_per_image": texture.height}


def contents(target, texture, like):
    queue = target.wgpu_device.queue
    data = queue.read_texture({"texture": texture}, layout(texture, like), texture.size)
    return np.frombuffer(data, like.dtype).reshape(like.shape)


def fill(target, texture, values):
    queue = target.wgpu_device.queue
    queue.write_texture({"texture": texture}, values, layout(texture, values), texture.size)


@pytest.mark.parametrize(
    ("shape", "dtype", "kind", "size"),
    [
        ((3, 64, 4), "u1", "rgba8unorm", (64, 3, 1)),
        ((5, 67), "u1", "r8unorm", (67, 5, 1)),
        ((4, 3, 2), "i2", "rg16sint", (3, 4, 1)),
        ((2, 3, 70), "f4", "r32float", (70, 3, 2)),
        ((9,), "u4", "r32uint", (9, 1, 1)),
    ],
)
def test_there_and_back(webgpu, shape, dtype, kind, size):
    values = np.random.default_rng(0).integers(0, 200, shape).astype(dtype)
    texture = webgpu.to_texture(sh.asarray(values))
    assert (texture.format, texture.size) == (kind, size)
    assert_array_equal(contents(webgpu, texture, values), values)
    x = webgpu.from_texture(texture)
    fill(webgpu, texture, np.zeros_like(values))
    assert_array_equal(sh.to_numpy(x), values, strict=True)


def test_channels_are_red_first_and_three_get_an_opaque_fourth(webgpu):
    rgb = np.arange(45, dtype=np.uint8).reshape(3, 5, 3)
    rgba, texture = (
        np.dstack([rgb, np.full((3, 5), 255, np.uint8)]),
        made(webgpu, kind="bgra8unorm"),
    )
    assert webgpu.to_texture(sh.asarray(rgb), texture) is texture
    assert_array_equal(contents(webgpu, texture, rgba), rgba[..., [2, 1, 0, 3]])
    assert_array_equal(webgpu.from_texture(texture), rgba)


def test_every_half_float_is_read_exactly_and_floats_round_to_the_nearest(webgpu):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    texture = made(webgpu, (256, 256, 1), "r16float")
    fill(webgpu, texture, halves)
    with np.errstate(all="ignore"):
        singles = halves.astype(np.float32)
        ties = (singles + np.nextafter(halves, 2 * halves)) / 2
        cases = [(v, v.astype(np.float16)) for v in (singles, ties, singles * 1.7, singles / 3)]
    assert_array_equal(sh.to_numpy(webgpu.from_texture(texture)), singles, strict=True)
    for values, expected in cases:
        got = contents(webgpu, webgpu.to_texture(sh.asarray(values), texture), halves)
        is_number = ~np.isnan(expected)
        assert_array_equal(np.isnan(got), ~is_number)
        assert_array_equal(got.view(np.uint16)[is_number], expected.view(np.uint16)[is_number])


def destroyed(texture):
    texture.destroy()
    return texture


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda t: made(t, usage="TEXTURE_BINDING"), "with COPY_(SRC|DST) in its usage"),
        (lambda t: made(t, kind="rgb10a2unorm"), "rgb10a2unorm is a packed"),
        (lambda t: made(sh.target("webgpu", portable=True)), "another wgpu device"),
        (lambda t: destroyed(made(t)), "has been destroyed"),
        (lambda t: made(t, usage="COPY_SRC|COPY_DST|RENDER_ATTACHMENT", sample_count=4), "4 samp"),
    ],
)
def test_a_texture_that_cannot_be_copied_is_refused(webgpu, make, message):
    with pytest.raises(ValueError, match=f"from_texture: .*{message}"):
        webgpu.from_texture(make(webgpu))
    with pytest.raises(ValueError, match=f"to_texture: .*{message}"):
        webgpu.to_texture(sh.zeros((3, 5, 4), dtype=sh.uint8), make(webgpu))


@pytest.mark.parametrize(
    ("shape", "dtype", "is_given", "error", "message"),
    [
        ((5, 3, 4), "u1", True, ValueError, r"takes the shape \(3, 5, 4\), not \(5, 3, 4\)"),
        ((3, 5, 4), "f4", True, TypeError, "rgba8unorm takes uint8, not float32"),
        ((3, 5), "i8", False, TypeError, "no texture holds int64"),
        ((0, 5), "f4", False, ValueError, r"no texture has the shape \(0, 5\)"),
        ((1, 1 << 20), "u1", False, ValueError, "max-texture-dimension-2d"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(webgpu, shape, dtype, is_given, error, message):
    with pytest.raises(error, match=f"to_texture: .*{message}"):
        webgpu.to_texture(sh.zeros(shape, dtype=dtype), made(webgpu) if is_given else None)
