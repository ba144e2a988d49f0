import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from shoal.cli import demo
from shoal.targets import registry

RGBA = np.random.default_rng(1).integers(0, 256, (21, 34, 4), dtype=np.uint8)
RGB, GREY = RGBA[..., :3], RGBA[..., 0]
DEEP = np.random.default_rng(2).integers(0, 65536, (21, 34), dtype=np.uint16)


def _blurred(pixels):
    """In exact integers, rounded half up."""
    kernel = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])
    kernel = kernel if pixels.ndim == 2 else kernel[..., None]
    return (ndimage.convolve(pixels.astype(np.int64), kernel, mode="nearest") + 128) // 256


def _saved(name="shoal-demo.png"):
    with Image.open(name) as image:
        return np.asarray(image)


@pytest.fixture
def photo():
    Image.fromarray(RGB).save("photo.png")
    return "photo.png"


@pytest.fixture
def assert_blurs(succeeds):
    def check(name, colour, alpha=None):
        succeeds("demo", name)
        wanted = _blurred(colour) if alpha is None else np.dstack([_blurred(colour), alpha])
        np.testing.assert_array_equal(_saved(), wanted)

    return check


def test_draws_its_own_picture_without_pillow(succeeds, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "PIL", None)
        printed = succeeds("demo")
    assert [line.split()[0] for line in printed.splitlines() if " ms" in line] == [
        "NumPy", "Shoal", "Copies", "Once"
    ]  # fmt: skip
    assert "identical" in printed
    assert _saved().shape == (1080, 1920, 3)


def test_runs_on_the_target_in_the_environment(succeeds, monkeypatch, photo):
    monkeypatch.setenv("SHOAL_TARGET", "reference")
    assert "Target   reference" in succeeds("demo", photo, "--output", "OUT.PNG")
    np.testing.assert_array_equal(_saved("OUT.PNG"), _blurred(RGB))


@pytest.mark.parametrize("name", ["reference", "opencl", "webgpu"])
def test_the_target_option_overrides_the_environment(succeeds, monkeypatch, photo, name):
    monkeypatch.setenv("SHOAL_TARGET", "absent")
    assert f"Target   {name}" in succeeds("demo", photo, "--target", name)
    np.testing.assert_array_equal(_saved(), _blurred(RGB))


@pytest.mark.parametrize(("name", "advice"), [("gpu", "use cpu or"), ("dask", "install")])
def test_a_target_that_is_not_here(fails, monkeypatch, name, advice):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setattr(registry, "_instances", {})
    line = fails("demo", "--target", name)
    assert line.startswith(f"shoal: --target {name}: ")
    assert advice in line
    assert not Path("shoal-demo.png").exists()


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("colour.BMP", RGB),
        ("grey.PNG", GREY),
        ("dot.png", RGB[:1, :1]),
        ("deep.png", DEEP),
        ("deep.pgm", DEEP.astype(np.int32)),
        ("big-endian.tif", DEEP.astype(">u2")),
    ],
)
def test_opaque_pictures(assert_blurs, name, pixels):
    Image.fromarray(pixels).save(name)
    assert_blurs(name, pixels)


def test_one_bit(assert_blurs):
    Image.fromarray(GREY > 99).save("in.png")
    assert_blurs("in.png", (GREY > 99) * 255)


def test_floats_from_zero_to_one(assert_blurs):
    Image.fromarray((DEEP / 65535).astype(np.float32)).save("in.tif")
    assert_blurs("in.tif", DEEP)


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_kept(assert_blurs, channels):
    Image.fromarray(RGBA[..., :channels]).save("in.png")
    assert_blurs("in.png", RGBA[..., : channels - 1], RGBA[..., channels - 1])


def test_deep_grey_with_a_transparent_value(tmp_path):
    Image.fromarray(DEEP).save("in.png", transparency=int(DEEP[3, 4]))
    alpha = demo.read_picture(tmp_path / "in.png").alpha
    np.testing.assert_array_equal(alpha, (DEEP[3, 4] != DEEP) * 65535)


def test_palette(assert_blurs):
    palette = RGB.reshape(-1, 3)[:256]
    image = Image.fromarray(GREY)
    image.putpalette(palette.tobytes())
    image.save("opaque.png")
    assert_blurs("opaque.png", palette[GREY])
    image.save("clear.png", transparency=7)
    assert_blurs("clear.png", palette[GREY], (GREY != 7) * 255)


def test_cmyk(assert_blurs):
    inks = np.dstack([255 - RGB, np.zeros_like(GREY)])
    Image.frombytes("CMYK", (34, 21), inks.tobytes()).save("in.tif")
    assert_blurs("in.tif", RGB)


@pytest.mark.parametrize("name", ["in.JPG", "in.png", "in.tif"])
@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["colour", "grey"])
def test_exif_rotation(assert_blurs, name, pixels):
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: turn clockwise
    Image.fromarray(pixels).save(name, exif=exif)
    Image.fromarray(pixels).save(f"plain-{name}")
    assert_blurs(name, np.rot90(_saved(f"plain-{name}"), -1))


def test_mismatch_fails(fails, monkeypatch, photo):
    right = demo.blur_with_shoal
    monkeypatch.setattr(demo, "blur_with_shoal", lambda pixels: right(pixels) ^ 1)
    assert f"{RGB.size} of {RGB.size} values differ from NumPy's" in fails("demo", photo)


def test_reading_without_pillow_says_what_to_install(fails, monkeypatch, photo):
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert fails("demo", photo).endswith("pip install pillow")


def test_unreadable_inputs(fails):
    Path("notes.png").write_text("not a picture")
    assert fails("demo", "absent.png") == "shoal: cannot read absent.png: No such file or directory"
    assert "not a picture" in fails("demo", "notes.png")
    assert fails("demo", ".").startswith("shoal: cannot read .: ")
    assert not Path("shoal-demo.png").exists()


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg", "cut.gif", "cut.tif", "cut.webp"])
def test_truncated_input(fails, name):
    Image.fromarray(RGB).save(name)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 3 // 4])
    assert fails("demo", name).startswith(f"shoal: cannot read {name}: ")


@pytest.mark.parametrize("output", ["absent/out.png", "folder.png", "out.jpg"])
def test_unwritable_output(fails, photo, output):
    Path("folder.png").mkdir()
    assert fails("demo", photo, "--output", output).startswith(f"shoal: cannot write {output}: ")


def test_never_overwrites_the_input(fails, photo):
    Path("shoal-demo.png").symlink_to(photo)
    Path("twin.png").hardlink_to(photo)
    for options in ([], ["--output", photo], ["--output", "twin.png"]):
        assert "is the input" in fails("demo", photo, *options)
    np.testing.assert_array_equal(_saved(photo), RGB)
