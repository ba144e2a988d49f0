"""Turns the bytes of a picture file into upright pixels: grey or RGB, and then any alpha.

Pixels have the axes (*frames, rows, columns, channels), and a still picture has no frames.
"""

import importlib.util
import io
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.targets.forks import new_lock

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFFFILE_COMPRESSIONS = (1, 8, 32946)  # none and Deflate; the others take a further package
_ORIENTATION, _PHOTOMETRIC, _PLANAR, _BITS, _SAMPLE_FORMAT = 274, 262, 284, 258, 339  # tags
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_STACKED_FORMATS = ("GIF", "PNG", "TIFF", "WEBP")  # elsewhere, later frames are previews or layers
_OTHER_FILES = {
    rb"\Z": "it is empty",
    rb"\x93NUMPY": "it is a .npy file, which sh.load reads",
    rb"....ftyp(hei|hev|mif1)": "it is HEIC, which needs a plugin; convert it to JPEG or PNG",
    rb"version https://git-lfs": "it is a Git LFS pointer; run git lfs pull",
    rb"\s*<": "it is HTML, SVG or other markup",
}


class Unreadable(Exception):
    """Its text follows the file's name."""


def has_tifffile() -> bool:
    """Pillow has TIFF too, but not every dtype."""
    return importlib.util.find_spec("tifffile") is not None


def decode(data: bytes) -> NDArray[Any]:
    from PIL import UnidentifiedImageError
    from PIL.Image import DecompressionBombError

    try:
        with quietly():  # of damaged metadata, not of pixels
            is_tiff = data.startswith(_TIFF_STARTS) and has_tifffile()
            pixels = _with_tifffile(data) if is_tiff else None
            return _with_pillow(data) if pixels is None else pixels
    except (MemoryError, Unreadable):
        raise
    except DecompressionBombError as error:
        raise Unreadable(f"is too large ({error}); raise PIL.Image.MAX_IMAGE_PIXELS") from error
    except UnidentifiedImageError as error:
        found = (what for start, what in _OTHER_FILES.items() if re.match(start, data, re.DOTALL))
        reason = next(found, f"it is truncated, or of no known format: it starts with {data[:8]!r}")
        raise Unreadable(f"is not a picture, or is damaged ({reason})") from error
    except Exception as error:  # on a damaged file, each decoder raises a type of its own
        reason = f"it is truncated or corrupt: {str(error) or type(error).__name__}"
        raise Unreadable(f"is not a picture, or is damaged ({reason})") from error


_quiet_lock, _quiet_filter, _quiet_threads = new_lock(), ExitStack(), 0


@contextmanager
def quietly() -> Iterator[None]:
    """Threads share one `catch_warnings`: overlapping ones would leave warnings off for good."""
    global _quiet_threads
    with _quiet_lock:
        if not _quiet_threads:
            _quiet_filter.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="PIL|imageio|tifffile")
        _quiet_threads += 1
    try:
        yield
    finally:
        with _quiet_lock:
            _quiet_threads -= 1
            if not _quiet_threads:
                _quiet_filter.close()


def _with_tifffile(data: bytes) -> NDArray[Any] | None:
    """None for what Pillow does better: more compressions, palettes and CMYK."""
    with importlib.import_module("tifffile").TiffFile(io.BytesIO(data)) as file:
        page, link, width = file.pages[0], file.pages.next_page_offset, file.tiff.offsetsize
        if data[link : link + width] != bytes(width):
            raise EOFError("its later pages are missing")  # tifffile would only log that
        is_plain = page.compression in _TIFFFILE_COMPRESSIONS
        if not is_plain or page.photometric not in (_BLACK_IS_ZERO, _RGB):
            return None
        if page.bitspersample not in (1, 8, 16, 32, 64, 128):
            return None
        pixels = file.asarray()
        if page.samplesperpixel == 1:
            pixels = pixels[..., None]
        elif page.planarconfig == 2:
            pixels = np.moveaxis(pixels, -3, -1)
        return _upright(pixels, page.tags.valueof(_ORIENTATION))


def _with_pillow(data: bytes) -> NDArray[Any]:
    with _opened(data) as image:
        count = getattr(image, "n_frames", 1) if image.format in _STACKED_FORMATS else 1
        frames, size = [], image.size
        for number in range(count):
            image.seek(number)
            if image.format == "TIFF":
                _check_directory(data, image.tag_v2.offset)
            if number and image.size != size:  # a thumbnail
                break
            frames.append(_frame(image, data))
    if len(frames) == 1:
        return frames[0]
    return np.stack([_widened(frame, {each.shape[-1] for each in frames}) for frame in frames])


def _check_directory(data: bytes, offset: int) -> None:
    """Pillow takes a TIFF page's directory that is cut short for the last one."""
    count, entry, link = (8, 20, 8) if b"+" in data[:4] else (2, 12, 4)  # bytes; + is BigTIFF
    entries = int.from_bytes(data[offset : offset + count], "big" if data[:1] == b"M" else "little")
    if offset + count + entries * entry + link > len(data):
        raise EOFError("its later pages are missing")


def _opened(data: bytes) -> Any:
    from PIL import Image

    return Image.open(io.BytesIO(data))


def _frame(image: Any, data: bytes) -> NDArray[Any]:
    pixels = _deep_colour(image, data)
    if pixels is None:
        pixels = _converted(image)
    key = image.info.get("transparency")
    if key is not None and pixels.dtype == np.uint16:  # Pillow would compare 8 bits
        is_opaque = (pixels != key).any(axis=-1, keepdims=True)
        pixels = np.concatenate([pixels, is_opaque * np.uint16(65535)], axis=-1)
    try:
        orientation = image.getexif().get(_ORIENTATION)  # loading a TIFF has used and removed it
    except (SyntaxError, ValueError, OSError):  # viewers, too, show the pixels as they are
        orientation = None
    return _upright(pixels, orientation)


def _converted(image: Any) -> NDArray[Any]:
    image.load()
    if image.mode.startswith(("I", "F")):
        grey = np.asarray(image)[..., None]
        if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
            grey = grey.astype(np.uint16)
            is_negative = getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
            return ~grey if is_negative else grey
        if image.mode == "I" and image.format == "TIFF":  # which Pillow makes int32, whatever it is
            kind = "i" if image.tag_v2.get(_SAMPLE_FORMAT) == (2,) else "u"
            return grey.astype(f"{kind}{image.tag_v2[_BITS][0] // 8}")
        return grey
    if image.mode == "1" and not image.has_transparency_data:
        return np.asarray(image.convert("L"), bool)[..., None]  # Pillow's own True is the byte 255
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.atleast_3d(np.asarray(image.convert(mode + "A" * image.has_transparency_data)))


def _deep_colour(image: Any, data: bytes) -> NDArray[Any] | None:
    """Pillow keeps the high byte of 16. Told the opposite byte order, it keeps the low one."""
    tags = getattr(image, "tag_v2", {})
    if tags.get(_PLANAR) == 2 and tags.get(_BITS, ())[1:2] == (16,):
        raise Unreadable(
            "has 16-bit colour in separate planes, which only tifffile reads, and only with "
            "Deflate or no compression; save it with interleaved channels"
        )
    packing = _packing_of(image.tile[0].args) if image.tile else ""
    if image.format == "PNG" and getattr(image, "is_animated", False):
        return None  # its frames are blended with each other, in 8 bits
    if packing == "LA;16B":
        return _unpacked_as("RGBA", image).view(">u2").astype(np.uint16)
    if not re.fullmatch("RGB[AX]?;16[BLN]", packing):
        return None
    is_big = packing[-1] == "B" or (packing[-1] == "N" and sys.byteorder == "big")
    with _opened(data) as again:
        again.seek(image.tell())
        low = _unpacked_as(packing[:-1] + "BL"[is_big], again)
    pixels: NDArray[Any] = np.asarray(image).astype(np.uint16) << 8 | low
    return pixels


def _packing_of(arguments: Any) -> str:
    """A decoder's arguments are the raw mode, or start with it."""
    return str(arguments[0] if arguments and isinstance(arguments, tuple) else arguments)


def _unpacked_as(packing: str, image: Any) -> NDArray[Any]:
    image.tile = [
        tile._replace(args=(packing, *tile.args[1:]) if isinstance(tile.args, tuple) else packing)
        for tile in image.tile
    ]
    return np.asarray(image)


def _widened(frame: NDArray[Any], channels: set[int]) -> NDArray[Any]:
    """Gives a frame the colour and the alpha that any of its fellows has."""
    if frame.shape[-1] < 3 <= max(channels):
        frame = frame[..., [0, 0, *range(frame.shape[-1])]]
    if frame.shape[-1] % 2 and channels & {2, 4}:
        frame = np.concatenate([frame, ~np.zeros_like(frame[..., :1])], axis=-1)
    return frame


def _upright(pixels: NDArray[Any], orientation: Any) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(-3, -2)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[..., ::-1, :]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[..., ::-1, :, :]
    return pixels
