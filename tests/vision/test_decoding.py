"""Pictures as cameras, scanners and editors write them, through `imread` and the demo's reader."""

import io
import struct
import threading
import warnings
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import shoal as sh
from shoal.cli.decoding import read_picture
from shoal.vision import decoding

DEEP = np.random.default_rng(0).integers(0, 65536, (6, 9, 4), dtype=np.uint16)
RGBA = DEEP.astype(np.uint8)
RGB, GREY = RGBA[..., :3], RGBA[..., 0]
PALETTE = np.random.default_rng(1).integers(0, 256, (256, 3), dtype=np.uint8)
KEY = int(GREY[2, 3])
ALPHA = (GREY != KEY) * np.uint8(255)
PAGES = np.stack([GREY, ~GREY, GREY // 2, GREY // 3, GREY // 4])


@pytest.fixture(params=["tifffile", "pillow"])
def either_reader(request, monkeypatch):
    monkeypatch.setattr(decoding, "has_tifffile", lambda: request.param == "tifffile")


def saved(image, format, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def pages(format, frames, **options):
    rest = [Image.fromarray(frame) for frame in frames[1:]]
    return saved(frames[0], format, save_all=True, append_images=rest, **options)


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def deep_png(pixels, *chunks):
    """From the specification, with the filter that subtracts the row above."""
    rows = pixels.astype(">u2").view(np.uint8).reshape(len(pixels), -1)
    filtered = np.insert(np.diff(rows, axis=0, prepend=np.uint8(0)), 0, 2, axis=1)
    kind = {2: 4, 3: 2, 4: 6}[pixels.shape[2]]
    header = b"IHDR" + struct.pack(">IIBB3x", pixels.shape[1], len(pixels), 16, kind)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (header, *chunks, b"IDAT" + zlib.compress(filtered.tobytes()), b"IEND")
    )


def indexed():
    image = Image.fromarray(GREY)
    image.putpalette(PALETTE.tobytes())
    return image


def read(data):
    return np.asarray(sh.vision.imread(io.BytesIO(data)))


def keyed(pixels):
    return np.dstack(
        [pixels, (pixels != pixels[2, 3]).reshape(6, 9, -1).any(-1) * np.uint16(65535)]
    )


DEEP_RGB, DEEP_GREY = DEEP[..., :3].copy(), DEEP[..., 0].copy()
DEEP_KEY = b"tRNS" + DEEP_RGB[2, 3].astype(">u2").tobytes()
INKS = Image.frombytes("CMYK", (9, 6), np.dstack([~RGB, 0 * GREY]).tobytes())
FILES = {
    "palette, one clear": (
        saved(indexed(), "png", transparency=KEY),
        np.dstack([PALETTE[GREY], ALPHA]),
    ),
    "palette, each alpha": (
        saved(indexed(), "png", transparency=bytes(range(256))),
        np.dstack([PALETTE[GREY], GREY]),
    ),
    "gif": (saved(indexed(), "gif"), PALETTE[GREY]),
    "clear gif": (saved(indexed(), "gif", transparency=KEY), np.dstack([PALETTE[GREY], ALPHA])),
    "grey, one clear": (saved(GREY, "png", transparency=KEY), np.dstack([GREY, ALPHA])),
    "1-bit": (saved(GREY > 99, "png"), GREY > 99),
    "fax": (saved(GREY > 99, "tiff", compression="group4"), GREY > 99),
    "deep grey, one clear": (
        saved(DEEP_GREY, "png", transparency=int(DEEP[2, 3, 0])),
        keyed(DEEP_GREY),
    ),
    "deep pgm": (saved(DEEP_GREY, "ppm"), DEEP_GREY),
    "deep grey and alpha": (deep_png(DEEP[..., :2].copy()), DEEP[..., :2]),
    "deep rgb": (deep_png(DEEP_RGB), DEEP_RGB),
    "deep rgb, one clear": (deep_png(DEEP_RGB, DEEP_KEY), keyed(DEEP_RGB)),
    "deep rgba": (deep_png(DEEP), DEEP),
    "deep tiff": (tiff(DEEP_RGB), DEEP_RGB),
    "big-endian tiff": (tiff(DEEP, byteorder=">", rowsperstrip=2), DEEP),
    "deflated tiff": (tiff(DEEP_RGB, compression="zlib", predictor=True, byteorder=">"), DEEP_RGB),
    "white is zero": (tiff(GREY, photometric="miniswhite"), ~GREY),
    "deep, white is zero": (tiff(DEEP_GREY, photometric="miniswhite"), ~DEEP_GREY),
    "planes": (tiff(np.moveaxis(RGB, -1, 0), photometric="rgb", planarconfig="separate"), RGB),
    "cmyk": (saved(INKS, "tiff"), RGB),
    "webp": (saved(RGB, "webp", lossless=True), RGB),
    "broken exif": (saved(RGB, "png", exif=b"Exif\0\0nonsense"), RGB),
    "pages": (pages("tiff", PAGES), PAGES),
    "lzw pages": (pages("tiff", PAGES, compression="tiff_lzw"), PAGES),
    "thumbnail": (pages("tiff", [RGB, RGB[::2, ::2].copy()]), RGB),
    "animation": (pages("png", [RGB, ~RGB]), np.stack([RGB, ~RGB])),
    "animated gif": (pages("gif", [RGB, ~RGB]), np.stack([RGB, ~RGB])),
}


@pytest.mark.parametrize("name", FILES)
def test_reads_right_whatever_the_suffix(name, either_reader, tmp_path):
    data, expected = FILES[name]
    (path := tmp_path / "Picture 1.JPG").write_bytes(data)
    np.testing.assert_array_equal(np.asarray(sh.vision.imread(path)), expected, strict=True)

    picture = read_picture(path)
    found = picture.colour if picture.alpha is None else np.dstack([picture.colour, picture.alpha])
    first = expected if expected.shape[:2] == GREY.shape else expected[0]
    np.testing.assert_array_equal(
        found, np.atleast_3d(first * 255 if first.dtype == bool else first)
    )


@pytest.mark.parametrize("dtype", ["i2", "u4", "i4", "f4"])
def test_a_tiff_keeps_its_dtype(dtype, either_reader):
    pixels = (DEEP_GREY * np.uint32(65537)).astype(dtype)
    np.testing.assert_array_equal(read(tiff(pixels, bigtiff=True)), pixels, strict=True)


def test_lab_is_not_taken_for_rgb():
    grey = Image.new("LAB", (4, 4), (137, 128, 128))
    np.testing.assert_allclose(read(saved(grey, "tiff")), 128, atol=2)


@pytest.mark.parametrize("format", ["jpeg", "png", "tiff", "webp"])
@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["colour", "grey"])
def test_every_orientation(format, pixels, either_reader):
    for orientation in range(10):
        stored = Image.fromarray(read(saved(pixels, format)))
        stored.getexif()[274] = orientation
        found = read(saved(pixels, format, exif=stored.getexif()))
        np.testing.assert_array_equal(found, ImageOps.exif_transpose(stored))


def test_deep_colour_is_turned_too(either_reader):
    exif = Image.Exif()
    exif[274] = 6
    png = deep_png(DEEP_RGB, b"eXIf" + exif.tobytes()[6:])
    for data in (png, tiff(DEEP_RGB, extratags=[(274, "H", 1, 6)])):
        np.testing.assert_array_equal(read(data), np.rot90(DEEP_RGB, -1))


@pytest.mark.parametrize("name", ["gif", "deep rgb", "deep tiff", "webp", "pages", "lzw pages"])
def test_a_truncated_file_gives_all_its_pixels_or_says_so(name, either_reader):
    data, expected = FILES[name]
    for length in range(1, len(data), 11):
        try:
            np.testing.assert_array_equal(read(data[:length]), expected)
        except OSError as error:
            assert "truncated" in str(error)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\x93NUMPY\1\0", "sh.load"),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC"),
        (b"<!DOCTYPE html>", "HTML"),
        (b"version https://git-lfs", "Git LFS"),
        (b"P5 20000 20000 255 ", "too large"),
    ],
)
def test_other_files_are_named(data, cause):
    with pytest.raises(OSError, match=cause):
        read(data)


def test_deep_planes_are_not_garbled(monkeypatch):
    data = tiff(np.moveaxis(DEEP_RGB, -1, 0), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read(data), DEEP_RGB)
    monkeypatch.setattr(decoding, "has_tifffile", lambda: False)
    with pytest.raises(OSError, match="separate planes"):
        read(data)


def test_overlapping_reads_leave_the_warning_filters_as_they_were():
    before, entered, may_leave = list(warnings.filters), threading.Event(), threading.Event()

    def outlast():
        with decoding.quietly():
            entered.set()
            may_leave.wait()

    with decoding.quietly():
        (thread := threading.Thread(target=outlast)).start()
        entered.wait()
    may_leave.set()
    thread.join()
    assert warnings.filters == before
