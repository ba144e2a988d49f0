"""Encodes a PNG, so that plots and the demo need no Pillow."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPE_BY_CHANNELS = {1: 0, 2: 4, 3: 2, 4: 6}


def encode_png(pixels: NDArray[np.uint8 | np.uint16]) -> bytes:
    """Rows, columns and channels: grey or RGB, and then any alpha."""
    rows, columns, channels = pixels.shape
    depth, colour_type = 8 * pixels.itemsize, _COLOUR_TYPE_BY_CHANNELS[channels]
    header = struct.pack(">IIBBBBB", columns, rows, depth, colour_type, 0, 0, 0)
    big_endian = pixels.astype(pixels.dtype.newbyteorder(">"))
    lines = b"".join(b"\0" + row.tobytes() for row in big_endian)  # 0: the row is not filtered
    chunks = _chunk(b"IHDR", header), _chunk(b"IDAT", zlib.compress(lines)), _chunk(b"IEND", b"")
    return _SIGNATURE + b"".join(chunks)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
