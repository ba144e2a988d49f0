"""Reads one array in NumPy's .npy format, and says what is wrong with a file that is not one."""

import math
import os
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.array import operands
from shoal.graph.dtypes import DType
from shoal.graph.node import Shape
from shoal.targets.host.memory import pool

MAGIC = b"\x93NUMPY"
_CHUNK_BYTES = 1 << 24  # a compressed stream is read through a temporary of this size
_OTHER_FILES = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, and Shoal never unpickles",
    (b"\x1f\x8b",): "compressed with gzip; pass gzip.open(path)",
    (b"\x89PNG", b"\xff\xd8", b"II*", b"MM\0*", b"GIF8"): "a picture; use sh.vision.imread",
    (b"\x89HDF",): "HDF5; read it with h5py",
}


class Header(NamedTuple):
    shape: Shape
    is_fortran: bool
    dtype: DType

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def what_starts_with(magic: bytes) -> str:
    found = (f"it is {what}" for starts, what in _OTHER_FILES.items() if magic.startswith(starts))
    return next(found, f"it starts with {magic!r}")


def read_header(stream: IO[bytes], title: str, end: int) -> Header:
    """`end` is the stream's length. A short file is refused before any memory is taken for it."""
    import tokenize

    from numpy.lib import format

    try:
        major, minor = format.read_magic(stream)
        if major not in (1, 2, 3):
            raise ValueError(f"format version {major}.{minor} is unknown")
        parse = format.read_array_header_1_0 if major == 1 else format.read_array_header_2_0
        header = Header(*parse(stream))
        if min(header.shape, default=0) < 0:
            raise ValueError(f"shape {header.shape} has a negative extent")
        stream.seek(-1, os.SEEK_CUR)
        if stream.read(1) == b"\r":  # every value would be read from the wrong bytes
            raise ValueError("its line ends were converted, as when a file is copied as text")
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"load: the header of {title} is truncated or damaged: {error}") from None
    if header.dtype.hasobject:
        raise ValueError(
            f"load: {title} holds Python objects, and Shoal never unpickles; "
            "if you trust the file, read it with np.load(file, allow_pickle=True)"
        )
    operands.checked_dtype(f"load: {title}", header.dtype)
    _check_length(header, title, end - stream.tell())
    return header


def read_values(stream: IO[bytes], title: str, header: Header) -> NDArray[Any]:
    pool.expect(header.nbytes)
    contents, filled = np.empty(header.nbytes, np.uint8), 0
    while chunk := stream.read(min(_CHUNK_BYTES, header.nbytes - filled)):
        contents[filled : filled + len(chunk)] = np.frombuffer(chunk, np.uint8)
        filled += len(chunk)
    _check_length(header, title, filled)
    return contents.view(header.dtype).reshape(header.shape, order=_order(header))


def map_values(path: str | os.PathLike[str], offset: int, header: Header) -> NDArray[Any]:
    return np.memmap(path, header.dtype, "r", offset, header.shape, _order(header))


def _order(header: Header) -> Any:
    return "F" if header.is_fortran else "C"


def _check_length(header: Header, title: str, available: int) -> None:
    if available < header.nbytes:
        raise ValueError(
            f"load: {title} is truncated: {header.dtype} of shape {header.shape} takes "
            f"{header.nbytes:,} bytes, but {available:,} follow the header"
        )
