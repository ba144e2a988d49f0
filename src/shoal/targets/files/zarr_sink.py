"""Writes a Zarr array, each of its chunks from one box."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numpy.typing import NDArray

from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Shape
from shoal.targets.boxes import Box, Chunks, one_chunk, whole
from shoal.targets.files import staging, zarr_folders
from shoal.targets.files.tiles import chunks_of, place_of, tiles, within
from shoal.targets.gateway import Sink

_CHUNK_BYTES = 8 << 20  # encoding takes a few times this much memory


class ZarrSink(Sink):
    """`lay_out` makes the folder at `draft`. `path` is what the draft will replace."""

    def __init__(self, draft: str, path: str, shape: Shape, dtype: DType) -> None:
        self._draft, self._path, self._shape, self._dtype = draft, path, shape, dtype
        self._version = zarr_folders.version_to_save(path)
        zarr_folders.package("save")

    @property
    def chunks(self) -> Chunks:  # type: ignore[override]
        return chunks_of(self._shape, self._box)

    def lay_out(self, natural_chunks: Callable[[], Chunks]) -> None:
        self._box, self._tile = _grids(self._shape, natural_chunks(), self._dtype.itemsize)
        os.mkdir(self._draft)
        for key, contents in self._in_memory()[1].items():
            self._put(key, contents)

    def write_all(self, values: NDArray[Any]) -> None:
        """From this process, and instead of `lay_out` and `write`."""
        self.lay_out(lambda: one_chunk(self._shape))
        self.write(whole(self._shape), values)

    def write(self, box: Box, values: NDArray[Any]) -> None:
        if not values.size:
            return
        array, files = self._in_memory()
        for part in tiles(box, self._tile):
            place = place_of(part, self._tile)
            array.set_block_selection(place, values[within(part, box)])
            key = array.metadata.encode_chunk_key(place)
            try:
                self._put(key, files.pop(key))
            except OSError as error:
                raise staging.for_writer(error, self._path) from None

    def _in_memory(self) -> tuple[Any, dict[str, Any]]:
        """zarr only encodes. Its own store would make the draft's folders again after the save."""
        zarr = zarr_folders.package("save")
        files: dict[str, Any] = {}
        array = zarr.create_array(
            zarr.storage.MemoryStore(files),
            shape=self._shape,
            dtype=self._dtype,
            chunks=self._tile,
            zarr_format=self._version,
            config={"write_empty_chunks": True},
        )
        return array, files

    def _put(self, key: str, contents: Any) -> None:
        """One rename is all that touches a chunk, and it fails once the draft has gone."""
        folder = self._draft
        for name in key.split("/")[:-1]:
            with suppress(FileExistsError):
                os.mkdir(folder := os.path.join(folder, name))
        with open(f"{self._draft}-{os.urandom(8).hex()}", "xb") as file:
            file.write(contents.as_numpy_array())
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, os.path.join(self._draft, key))


@contextmanager
def replacing_zarr(path: str, shape: Shape, dtype: DType) -> Iterator[ZarrSink]:
    with staging.staged("save", path) as draft:
        yield ZarrSink(draft, os.path.abspath(path), shape, dtypes.canonical(dtype))
        zarr_folders.version_to_save(path)  # something else may be there by now


def _grids(shape: Shape, chunks: Chunks, itemsize: int) -> tuple[Shape, Shape]:
    """The extents of a box, about those of `chunks`, and of the Zarr chunks that divide it."""
    box = [max(1, *extents) for extents in chunks]
    tile = list(box)
    for axis in range(len(tile)):
        parts = min(tile[axis], -(-math.prod(tile) * itemsize // _CHUNK_BYTES))
        # A divisor keeps the boxes as they are. Failing one, they grow a little.
        parts = next((n for n in range(parts, 2 * parts) if tile[axis] % n == 0), parts)
        tile[axis] = -(-tile[axis] // parts)
        box[axis] = min(max(1, shape[axis]), -(-box[axis] // tile[axis]) * tile[axis])
    return tuple(box), tuple(tile)
