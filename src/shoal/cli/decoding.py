"""Reads a picture file with Pillow: upright, as grey or RGB, with any transparency apart."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shoal.cli.failure import CommandError
from shoal.cli.picture import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

_WHITE_16 = 65535


def read_picture(path: Path) -> Picture:
    try:
        from PIL import Image, ImageOps, UnidentifiedImageError
    except ImportError as error:
        raise CommandError(f"reading {path} needs Pillow; run: pip install pillow") from error
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # of damaged metadata, not of pixels
            path.open("rb") as file,  # given a name, Pillow maps the file and garbles rotated TIFFs
            Image.open(file) as image,
        ):
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _deep_grey(image) if image.mode.startswith(("I", "F")) else _eight_bit(image)
    except UnidentifiedImageError as error:
        raise CommandError(f"cannot read {path}: it is not a picture, or is damaged") from error
    except Exception as error:  # on a damaged file, each decoder raises a type of its own
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise CommandError(f"cannot read {path}: {reason}") from error


def _eight_bit(image: Image) -> Picture:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return Picture(np.atleast_3d(np.asarray(image.convert(mode))))
    pixels = np.asarray(image.convert(mode + "A"))
    return Picture(np.ascontiguousarray(pixels[..., :-1]), pixels[..., -1])


def _deep_grey(image: Image) -> Picture:
    """Keeps 16 bits. Pillow's `convert` would turn everything above 255 white."""
    values = np.asarray(image)
    fits = values.dtype.kind in "iu" and values.min() >= 0 and values.max() <= _WHITE_16
    grey = (values if fits else _stretched(values)).astype(np.uint16)[..., None]
    if (clear := image.info.get("transparency")) is None:
        return Picture(grey)
    return Picture(grey, np.where(values == clear, 0, _WHITE_16).astype(np.uint16))


def _stretched(values: NDArray[Any]) -> NDArray[Any]:
    """Floats and 32-bit integers have no agreed white: use their range, widened to hold 0 to 1."""
    finite = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    black, white = finite.min(initial=0), finite.max(initial=1)
    stretched: NDArray[Any] = np.rint((finite - black) / (white - black) * _WHITE_16)
    return stretched
