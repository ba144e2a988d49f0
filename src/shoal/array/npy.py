"""Reads one array in NumPy's .npy format, and says what is wrong with a file that is not one."""

import math
import os
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.array import operands
from shoal.graph.dtypes import DType
from shoal.graph.node import Shape

MAGIC = b"\x93NUMPY"
_CHUNK_BYTES = 1 << 24  # a stream is read through a temporary of this size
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


def read_values(stream: IO[bytes], title: str, header: Header, out: NDArray[Any]) -> None:
    """Fills `out`, which has the header's shape, in any order of axes and of bytes."""
    filled = 0
    for part in _parts(out.T if header.is_fortran else out):
        contents = b""
        while chunk := stream.read(part.nbytes - len(contents)):
            contents += chunk
        filled += len(contents)
        if len(contents) < part.nbytes:
            break
        part[...] = np.frombuffer(contents, header.dtype).reshape(part.shape)
    _check_length(header, title, filled)


def _parts(values: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views of at most `_CHUNK_BYTES`, in C order."""
    if values.nbytes <= _CHUNK_BYTES:
        yield values
    elif rows := _CHUNK_BYTES // values[0].nbytes:
        yield from (values[at : at + rows] for at in range(0, len(values), rows))
    else:
        for row in values:
            yield from _parts(row)


def map_values(path: str | os.PathLike[str], offset: int, header: Header) -> NDArray[Any]:
    shape, is_fortran, dtype = header
    return np.memmap(path, dtype, "r", offset, shape, "F" if is_fortran else "C")


def _check_length(header: Header, title: str, available: int) -> None:
    if available < header.nbytes:
        raise ValueError(
            f"load: {title} is truncated: {header.dtype} of shape {header.shape} takes "
            f"{header.nbytes:,} bytes, but {available:,} follow the header"
        )
