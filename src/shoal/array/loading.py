"""`load`, for .npy and .npz files and Zarr arrays."""

import io
import math
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import IO, TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shoal.array import npy, operands
from shoal.array.arguments import Device
from shoal.array.handle import Array, wrap
from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Shape, stored
from shoal.runtime.growth import note_new_buffer
from shoal.targets.host.memory import pool
from shoal.targets.host.target import HostTarget
from shoal.targets.interface import Target
from shoal.targets.registry import resolve

if TYPE_CHECKING:
    from shoal.targets.gateway import Source

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

_ZIP_MAGIC = b"PK"


class Archive(Mapping[str, Array]):
    """The arrays of a .npz file, each read when it is asked for. `with` or `close` ends that."""

    def __init__(self, file: File, title: str, target: Target) -> None:
        import zipfile

        try:
            self._zip = zipfile.ZipFile(file)
        except zipfile.BadZipFile as error:
            raise ValueError(f"load: {title} is a truncated or damaged .npz: {error}") from None
        self._members = {info.filename.removesuffix(".npy"): info for info in self._zip.infolist()}
        self._title, self._target = title, target
        self.files = list(self._members)

    def __getitem__(self, name: str) -> Array:
        import zipfile
        import zlib

        if name not in self._members:
            raise KeyError(f"{self._title} has no array {name!r}, only {self.files}")
        member, title = self._members[name], f"{name!r} in {self._title}"
        if member.filename.endswith(".pkl"):  # as in PyTorch's files
            raise ValueError(f"load: {title} is a pickle, and Shoal never unpickles")
        try:
            with self._zip.open(member) as stream:
                header = npy.read_header(stream, title, member.file_size)
                return _from_stream(stream, title, header, self._target)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise ValueError(f"load: {title} is truncated or damaged: {error}") from None

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def close(self) -> None:
        self._zip.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Archive {self._title}: {', '.join(self.files)}>"


def load(
    file: File, mmap_mode: str | None = None, allow_pickle: bool = False, *, device: Device = None
) -> Any:
    """The array in a .npy file or a Zarr folder, or for .npz a mapping from names to arrays.

    It never unpickles. `mmap_mode="r"` reads a .npy file in place, as `asarray(copy=False)` does.
    On the `dask` target, workers read parts of a .npy file or a Zarr array as they need them.

    >>> import shoal as sh
    >>> import io
    >>> file = io.BytesIO()
    >>> sh.save(file, sh.arange(3))
    >>> sh.load(io.BytesIO(file.getvalue()))
    Array([0, 1, 2], dtype=int64)
    """
    if allow_pickle:
        raise ValueError("load: Shoal never unpickles; leave out allow_pickle, or use np.load")
    if mmap_mode not in (None, "r"):
        raise ValueError(f'load: mmap_mode must be None or "r", not {mmap_mode!r}; to write, save')
    if isinstance(file, str | os.PathLike):
        from shoal.targets.files.zarr_folders import is_zarr

        if not os.path.isfile(file) and is_zarr(os.fsdecode(file)):
            return _read_zarr(os.fsdecode(file), mmap_mode, resolve(device))
        with open(file, "rb") as stream:
            return _read(file, stream, repr(os.fspath(file)), mmap_mode, resolve(device))
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise TypeError(f'load: expected a path, or a file opened with "rb", not {file!r:.80}')
    title = repr(getattr(file, "name", "the file"))
    if hasattr(file, "seekable") and not file.seekable():
        raise ValueError(f"load: {title} cannot seek; pass io.BytesIO(file.read())")
    return _read(file, file, title, mmap_mode, resolve(device))


def _read(
    file: File, stream: IO[bytes], title: str, mmap_mode: str | None, target: Target
) -> Array | Archive:
    start, magic, end = stream.tell(), stream.read(len(npy.MAGIC)), stream.seek(0, os.SEEK_END)
    stream.seek(start)
    if not magic:
        raise EOFError(f"load: {title} is empty, or has no more arrays")
    if magic.startswith(_ZIP_MAGIC) and not mmap_mode:
        return Archive(file, title, target)
    if mmap_mode and (magic.startswith(_ZIP_MAGIC) or file is stream):
        raise ValueError(f"load: mmap_mode needs the path of a .npy file; leave it out for {title}")
    if not npy.MAGIC.startswith(magic):
        raise ValueError(f"load: {title} is neither .npy nor .npz: {npy.what_starts_with(magic)}")
    header = npy.read_header(stream, title, end)
    if target.gateway and header.nbytes and isinstance(file, str | os.PathLike):
        from shoal.targets.files.npy import NpySource

        return _from_source(NpySource(os.fsdecode(file), stream, *header), target)
    if mmap_mode and header.nbytes and isinstance(file, str | os.PathLike):
        values = npy.map_values(file, stream.tell(), header)
        return wrap(operands.upload(values, target, borrow=True), target)
    return _from_stream(stream, title, header, target)


def _from_stream(stream: IO[bytes], title: str, header: npy.Header, target: Target) -> Array:
    fill = partial(npy.read_values, stream, title, header)
    return _filled(header.shape, dtypes.canonical(header.dtype), fill, target)


def _read_zarr(path: str, mmap_mode: str | None, target: Target) -> Array:
    from shoal.targets.files.zarr_source import ZarrSource

    if mmap_mode:
        raise ValueError(f"load: mmap_mode needs a .npy file; leave it out for {path!r}")
    source = ZarrSource(path)
    if target.gateway and all(source.shape):
        return _from_source(source, target)
    return _filled(source.shape, source.dtype, source.read_all, target)


def _from_source(source: "Source", target: Target) -> Array:
    assert target.gateway
    return wrap(stored(target.gateway.open(source), source.shape, source.dtype), target)


def _filled(
    shape: Shape, dtype: DType, fill: Callable[[NDArray[Any]], None], target: Target
) -> Array:
    """The host holds the values only once."""
    if isinstance(target, HostTarget):
        node = stored(target.filled(shape, dtype, fill), shape, dtype)
        note_new_buffer(node.nbytes)
        return wrap(node, target)
    pool.expect(math.prod(shape) * dtype.itemsize)
    fill(values := np.empty(shape, dtype))
    return wrap(operands.upload(values, target), target)
