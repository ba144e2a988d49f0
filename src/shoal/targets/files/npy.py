"""Boxes of a .npy file, by seeking: a memory map would count towards a worker's memory."""

import errno
import io
import itertools
import math
import os
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph import dtypes
from shoal.graph.dtypes import DType
from shoal.graph.node import Shape, c_strides
from shoal.targets.boxes import Box, Chunks, shape_of, slices_of, whole
from shoal.targets.files import locks
from shoal.targets.files.originals import Changed, original, stamp_of
from shoal.targets.files.staging import for_writer
from shoal.targets.files.tiles import chunks_of, tiles, within
from shoal.targets.gateway import Sink, Source

# Rows up to this long are read whole and cut afterwards, so many bytes of them at a time, since a
# seek and a read cost about as much as copying one.
_SHORT_ROW_BYTES = 16 << 10
_BATCH_BYTES = 4 << 20
_MAX_TILES_ALONG_AXIS = 1 << 16  # the planner gets a list of them


class NpySource(Source):
    """`stream` is the open file, just past its header."""

    def __init__(
        self, path: str, stream: IO[bytes], shape: Shape, is_fortran: bool, dtype: DType
    ) -> None:
        self.shape, self.dtype = shape, dtypes.canonical(dtype)
        self._original = original(os.path.realpath(path), stamp_of(stream.fileno()))
        self._offset, self._is_swapped = stream.tell(), not dtype.isnative
        self._order = -1 if is_fortran else 1

    @property
    def chunks(self) -> Chunks | None:  # type: ignore[override]
        """In Fortran order, the usual slabs of rows would be read a few bytes at a time."""
        if self._order > 0 or not self.shape:
            return None
        tile, room = [], _SHORT_ROW_BYTES // self.dtype.itemsize
        for extent in self.shape:
            tile.append(max(1, min(extent, room), extent // _MAX_TILES_ALONG_AXIS))
            room //= tile[-1]
        return chunks_of(self.shape, tuple(tile))

    def read(self, box: Box) -> NDArray[Any]:
        values = self._original.read(lambda path: self._read(path, box[:: self._order]))
        if self._is_swapped:
            values.byteswap(inplace=True)
        return values.T if self._order < 0 else values

    def _read(self, path: str, box: Box) -> NDArray[Any]:
        shape, values = self.shape[:: self._order], np.empty(shape_of(box), self.dtype)
        with io.FileIO(path) as file:
            if stamp_of(file.fileno()) != self._original.stamp:
                raise Changed
            for axis in range(1, len(shape)):
                row_bytes = math.prod(shape[axis:]) * self.dtype.itemsize
                if row_bytes <= _SHORT_ROW_BYTES and box[axis:] != whole(shape[axis:]):
                    self._fill_from_rows(file, shape, box, values, axis)
                    break
            else:
                self._fill(file, shape, box, values)
        return values

    def _fill_from_rows(
        self, file: io.FileIO, shape: Shape, box: Box, values: NDArray[Any], axis: int
    ) -> None:
        """Reads `axis` and those after it whole."""
        rest = whole(shape[axis:])
        batch = _BATCH_BYTES // (math.prod(shape[axis:]) * values.itemsize)
        for wide in tiles(box[:axis], (*(1,) * (axis - 1), batch)):
            rows = np.empty(shape_of(wide + rest), self.dtype)
            self._fill(file, shape, wide + rest, rows)
            values[within(wide, box)] = rows[slices_of(whole(rows.shape[:axis]) + box[axis:])]

    def _fill(self, file: io.FileIO, shape: Shape, box: Box, values: NDArray[Any]) -> None:
        for position, run in _runs(shape, box, values):
            file.seek(self._offset + position)
            while run:
                if not (count := file.readinto(run)):
                    raise Changed  # its length was checked when it was loaded
                run = run[count:]


class NpySink(Sink):
    """`lay_out` makes the file at `draft`, with its header and its length."""

    def __init__(self, draft: str, path: str, shape: Shape, dtype: DType) -> None:
        if os.path.isdir(path):  # before the work, and not after it
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        self._draft, self._path, self._shape, self._dtype = draft, path, shape, dtype

    def lay_out(self, natural_chunks: Callable[[], Chunks]) -> None:
        """Chunks of whole columns, as a transpose has, are written in Fortran order."""
        from numpy.lib import format

        shape, chunks, itemsize = self._shape, natural_chunks(), self._dtype.itemsize
        in_c, in_fortran = _run_length(chunks) * itemsize, _run_length(chunks[::-1]) * itemsize
        self._is_fortran = in_c < _SHORT_ROW_BYTES <= in_fortran
        with open(self._draft, "xb") as file:
            header = {"descr": self._dtype.str, "fortran_order": self._is_fortran, "shape": shape}
            format.write_array_header_1_0(file, header)
            self._offset = file.tell()
            file.truncate(self._offset + math.prod(shape) * itemsize)

    def write(self, box: Box, values: NDArray[Any]) -> None:
        shape = self._shape
        if self._is_fortran:
            shape, box, values = shape[::-1], box[::-1], values.T
        values = np.ascontiguousarray(values)
        try:
            with io.FileIO(self._draft, "r+") as file:
                # The save renames the draft and then waits for this lock, so if the name is
                # still there, the file is not finished until this write is.
                locks.share(file)
                os.stat(self._draft)
                for position, run in _runs(shape, box, values):
                    file.seek(self._offset + position)
                    while run:
                        run = run[file.write(run) :]
        except OSError as error:
            raise for_writer(error, self._path) from None


def _runs(shape: Shape, box: Box, values: NDArray[Any]) -> Iterator[tuple[int, memoryview]]:
    """Each stretch of `values` that is consecutive in the whole array, and its place in bytes."""
    if not values.size:
        return
    last_cut = max((n for n, span in enumerate(box) if span != (0, shape[n])), default=0)
    strides = [stride * values.itemsize for stride in c_strides(shape)]
    first = sum(start * stride for (start, _), stride in zip(box, strides))
    steps = [range(0, n * stride, stride) for n, stride in zip(shape_of(box), strides[:last_cut])]
    contents = values.reshape(-1).view(np.uint8).data
    length = len(contents) // math.prod(map(len, steps))
    for number, distances in enumerate(itertools.product(*steps)):
        yield first + sum(distances), contents[number * length : (number + 1) * length]


def _run_length(chunks: Chunks) -> int:
    """How many of a chunk's elements are consecutive, in C order."""
    last_cut = max((n for n, extents in enumerate(chunks) if len(extents) > 1), default=0)
    return math.prod(map(max, chunks[last_cut:]))
