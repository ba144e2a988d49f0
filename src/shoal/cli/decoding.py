"""Reads a picture file for the demo: its first frame, in 8 or 16 bits, with any alpha apart."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.cli.failure import CommandError
from shoal.cli.picture import Picture

_WHITE_16 = 65535


def read_picture(path: Path) -> Picture:
    from shoal.vision.decoding import Unreadable, decode  # only the demo needs the library

    if find_spec("PIL") is None:
        raise CommandError(
            f"reading {path} needs Pillow; run: pip install 'shoal[images]', or pip install pillow"
        )
    try:
        pixels = decode(path.read_bytes())
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from error
    except Unreadable as error:
        raise CommandError(f"cannot read {path}: it {error}") from error
    if pixels.ndim < 3 or pixels.shape[-1] > 4 or pixels.dtype.kind == "c" or not pixels.size:
        raise CommandError(
            f"cannot read {path}: it holds {pixels.dtype} of shape {pixels.shape}, and the demo "
            "takes grey or colour"
        )
    frame = _unsigned(pixels[(0,) * (pixels.ndim - 3)])
    if frame.shape[-1] in (1, 3):
        return Picture(np.ascontiguousarray(frame))
    return Picture(np.ascontiguousarray(frame[..., :-1]), frame[..., -1])


def _unsigned(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == bool:
        return np.where(values, np.uint8(255), np.uint8(0))
    if values.dtype in (np.uint8, np.uint16):
        return values
    fits = values.dtype.kind in "iu" and values.min() >= 0 and values.max() <= _WHITE_16
    return (values if fits else _stretched(values)).astype(np.uint16)


def _stretched(values: NDArray[Any]) -> NDArray[Any]:
    """Floats and 32-bit integers have no agreed white: use their range, widened to hold 0 to 1."""
    finite = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    black, white = finite.min(initial=0), finite.max(initial=1)
    stretched: NDArray[Any] = np.rint((finite - black) / (white - black) * _WHITE_16)
    return stretched
