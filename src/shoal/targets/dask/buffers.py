"""The `dask` target's arrays: chunks that workers hold, or a source that they read."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from shoal.errors import ShoalError
from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape
from shoal.targets import events
from shoal.targets.boxes import Chunks, Place
from shoal.targets.dask.history import History
from shoal.targets.dask.planning.plan import Layout
from shoal.targets.gateway import Source
from shoal.targets.spans import read_spanned

if TYPE_CHECKING:
    from distributed import Future

    from shoal.targets.dask.target import DaskTarget


class DaskBuffer(Buffer):
    """It never changes."""

    strides = None
    is_borrowed = False
    is_remote = True
    # What a lost chunk would be computed from. A replaced file is kept while its source lives.
    sources: frozenset[Source] = frozenset()

    def __init__(self, target: DaskTarget, layout: Layout) -> None:
        self.target, self.layout, self.history = target, layout, History()

    def to_host(self, shape: Shape, dtype: DType) -> NDArray[Any]:
        from shoal.targets.dask.transfers import download

        return download(self)

    def copy_to(self, out: NDArray[Any]) -> None:
        from shoal.targets.dask.transfers import download

        download(self, out)

    def read(self, dtype: DType, shape: Shape, offset: int, strides: Shape) -> NDArray[Any]:
        from shoal.targets.dask.transfers import download_span

        return read_spanned(functools.partial(download_span, self), shape, offset, strides)


class ChunkedBuffer(DaskBuffer):
    """Each future is of a NumPy array, on `target.client`. Workers free it when this dies."""

    def __init__(
        self,
        target: DaskTarget,
        shape: Shape,
        dtype: DType,
        chunks: Chunks,
        futures: Mapping[Place, Future[Any]],
    ) -> None:
        self._logs = tuple(events.open_logs)
        super().__init__(target, Layout(shape, dtype.char, chunks))
        self.chunks, self.futures = chunks, futures
        self.homes: dict[Place, str] = {}  # a chunk that was copied to others stays this worker's
        events.count_bytes(self._logs, self.layout.nbytes)

    def live_futures(self) -> Mapping[Place, Future[Any]]:
        if next(iter(self.futures.values())).client is not self.target.client:
            raise ShoalError(
                "dask: this array was on a cluster that has since closed; load or upload it again"
            )
        return self.futures

    def __del__(self) -> None:
        if self._logs:
            events.count_bytes(self._logs, -self.layout.nbytes)


class SourceBuffer(DaskBuffer):
    """Nothing is read until a task needs it."""

    takes_memory = False

    def __init__(self, target: DaskTarget, source: Source) -> None:
        super().__init__(target, Layout(source.shape, source.dtype.char, source.chunks, True))
        self.source, self.sources = source, frozenset([source])
