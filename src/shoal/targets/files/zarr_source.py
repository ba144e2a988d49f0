"""Boxes of a Zarr array, as it was when it was loaded."""

import math
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph import dtypes
from shoal.targets.boxes import Box, shape_of, slices_of, whole
from shoal.targets.files import originals, staging, zarr_folders
from shoal.targets.files.tiles import chunks_of, place_of, tiles, within
from shoal.targets.gateway import Source

_BATCH_BYTES = 8 << 20  # zarr decodes the chunks of one request together


class ZarrSource(Source):
    def __init__(self, path: str) -> None:
        title, path = repr(path), os.path.realpath(path)
        if not os.path.exists(path):
            staging.recover(path)
        stamp = originals.stamp_of(path)
        array = _checked_array(path, title)
        self.shape = tuple(array.shape)
        try:
            self.dtype = dtypes.canonical(array.dtype)
        except TypeError as error:
            raise TypeError(f"load: {title}: {error}") from None
        self._tile = tuple(max(1, n) for n in array.chunks)
        self._file_tile = tuple(array.shards or self._tile)
        self._newest = max(_times_within(path))
        originals.outlast_tick(self._newest)
        self._original = originals.original(path, stamp)

    @property
    def chunks(self) -> Any:  # type: ignore[override]
        return chunks_of(self.shape, self._tile)  # too long to send with each task

    def read(self, box: Box) -> NDArray[Any]:
        values = np.empty(shape_of(box), self.dtype)
        return self._original.read(lambda path: self._fill(path, box, values))

    def read_all(self, out: NDArray[Any]) -> None:
        self._original.read(lambda path: self._fill(path, whole(self.shape), out))

    def _fill(self, path: str, box: Box, values: NDArray[Any]) -> NDArray[Any]:
        zarr = zarr_folders.package("load")
        keys, damage = ["zarr.json", ".zarray"], None
        try:
            array = zarr.open_array(zarr.storage.LocalStore(path, read_only=True), mode="r")
            keys = [key for key in keys if os.path.exists(os.path.join(path, key))]
            for part in tiles(box, self._file_tile):
                keys.append(array.metadata.encode_chunk_key(place_of(part, self._file_tile)))
            for part in tiles(box, self._batch()):
                values[within(part, box)] = array[slices_of(part)]
        except MemoryError:
            raise
        except Exception as error:  # each codec has errors of its own
            damage = error
        # Afterwards, so that a change during the read is seen too.
        is_moved = originals.stamp_of(path) != self._original.stamp
        if is_moved or any(_time_of_key(path, key) > self._newest for key in keys):
            raise originals.Changed
        if isinstance(damage, PermissionError):
            raise damage
        if damage:
            raise ValueError(
                f"load: a chunk of {self._original.path!r} is truncated or damaged: {damage}"
            )
        return values

    def _batch(self) -> tuple[int, ...]:
        batch = list(self._tile)
        for axis in reversed(range(len(batch))):
            room = _BATCH_BYTES // (math.prod(batch) * self.dtype.itemsize)
            batch[axis] *= max(1, min(room, -(-self.shape[axis] // batch[axis])))
        return tuple(batch)


def _checked_array(path: str, title: str) -> Any:
    zarr, found = zarr_folders.package("load"), zarr_folders.metadata_of(path)
    if found is None:
        raise ValueError(
            f"load: {title} is not a Zarr array: its zarr.json or .zarray is missing or damaged"
        )
    if not found.is_array:
        names = sorted(n for n in os.listdir(path) if zarr_folders.metadata_of(f"{path}/{n}"))
        raise ValueError(
            f"load: {title} is a Zarr group; add the name of an array to the path. It has {names}"
        )
    try:
        return zarr.open_array(zarr.storage.LocalStore(path, read_only=True), mode="r")
    except Exception as error:
        raise ValueError(f"load: zarr cannot read the metadata of {title}: {error!r}") from None


def _time_of(status: os.stat_result) -> int:
    """Of the last change. Unlike the time of modification, no program can set it back."""
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns


def _times_within(folder: str) -> Iterator[int]:
    for entry in list(os.scandir(folder)):
        yield _time_of(entry.stat())
        if entry.is_dir():
            yield from _times_within(entry.path)


def _time_of_key(root: str, key: str) -> int:
    """A chunk that is missing holds the fill value, and its folder shows when it was removed."""
    while key:
        try:
            return _time_of(os.stat(os.path.join(root, key)))
        except (FileNotFoundError, NotADirectoryError):
            key = os.path.dirname(key)
    return 0  # the root has a stamp
