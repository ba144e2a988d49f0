"""Buffers from dask.array's arrays and back, chunk for chunk."""

from __future__ import annotations

import functools
import math
import os
import weakref
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.dtypes import DType
from shoal.graph.node import Buffer, Shape
from shoal.targets import registry
from shoal.targets.boxes import Place, box_of, places, shape_of
from shoal.targets.dask.buffers import ChunkedBuffer, SourceBuffer
from shoal.targets.dask.planning.chunking import default_chunks
from shoal.targets.interface import Target

if TYPE_CHECKING:
    from shoal.targets.dask.target import DaskTarget

# By client: the target that last lent its chunks, and whether that made the client the default.
_lenders: weakref.WeakKeyDictionary[Any, Target] = weakref.WeakKeyDictionary()
_made_default: weakref.WeakSet[Any] = weakref.WeakSet()


def home_of(array: Any) -> Target:
    """The cluster that holds the array's chunks, else the one that Dask would compute it on."""
    local = registry.target("dask")  # first, since it says what to install
    client = next(iter(_holders(array)), None) or _default_client()
    if client is None:
        return local
    clusters: list[Any] = [target for target in registry.instances() if target.gateway]
    users = (target for target in clusters if target.cluster.last_client is client)
    return _lenders.get(client) or next(users, None) or registry.target("dask", client=client)


def adopted(name: str, array: Any, dtype: DType, target: DaskTarget) -> Buffer:
    if any(math.isnan(extent) for extent in array.shape):
        raise ValueError(
            f"{name}: the dask array has unknown chunk sizes, and so the shape {array.shape}; "
            "call array.compute_chunk_sizes() first"
        )
    for holder in _holders(array):
        own: Any = target.client
        if (address := holder.scheduler.address) != own.scheduler.address:
            raise ValueError(
                f"{name}: the dask array's chunks are on another cluster, at {address}; pass "
                "device=sh.target('dask', client=client), with that cluster's client"
            )
    shape = tuple(map(int, array.shape))
    if not array.size:
        return target.upload(np.empty(shape, dtype))
    chunks = tuple(tuple(int(n) for n in extents if n) for extents in array.chunks)
    futures = _Futures(name, array.copy(), dtype, target)  # the user may assign to the original
    return ChunkedBuffer(target, shape, dtype, chunks, futures)


class _Futures(Mapping[Place, Any]):
    """A dask array's chunks, less the empty ones. They are computed when one is first needed."""

    def __init__(self, name: str, array: Any, dtype: DType, target: DaskTarget) -> None:
        self._name, self._array, self._dtype, self._target = name, array, dtype, target

    @functools.cached_property
    def _submitted(self) -> dict[Place, Any]:
        from dask.array.core import Array
        from dask.highlevelgraph import HighLevelGraph
        from distributed import futures_of

        array, name = self._array, _new_name("from-dask")
        kept = [[n for n, extent in enumerate(extents) if extent] for extents in array.chunks]
        chunks = tuple(tuple(int(n) for n in extents if n) for extents in array.chunks)
        tasks: dict[Any, Any] = {}
        for place in places(chunks):
            check = functools.partial(
                _checked, self._name, shape_of(box_of(chunks, place)), self._dtype
            )
            tasks[name, *place] = (check, (array.name, *(at[n] for at, n in zip(kept, place))))
        graph = HighLevelGraph.from_collections(name, tasks, [array])
        checked = Array(graph, name, chunks, self._dtype)
        return {f.key[1:]: f for f in futures_of(self._target.client.persist(checked))}

    def __getitem__(self, place: Place) -> Any:
        return self._submitted[place]

    def __iter__(self) -> Iterator[Place]:
        return iter(self._submitted)

    def __len__(self) -> int:
        return len(self._submitted)


def _checked(name: str, shape: Shape, dtype: DType, chunk: Any) -> NDArray[Any]:
    """Dask takes a chunk's shape and dtype on trust, but a kernel would read the wrong bytes."""
    if isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(f"{name}: masked arrays are not supported; pass da.ma.filled(a, value)")
    values = np.asarray(chunk)
    if values.shape != shape or not np.can_cast(values.dtype, dtype):
        raise ValueError(
            f"{name}: the dask array declares a chunk of {dtype} and shape {shape}, but computes "
            f"{values.dtype} and {values.shape}; correct the dtype= or chunks= that it was given"
        )
    return np.asarray(values, dtype, order="C")


def lent(buffer: Buffer, target: DaskTarget) -> Any:
    import dask.array as da

    assert isinstance(buffer, ChunkedBuffer | SourceBuffer)
    layout, name = buffer.layout, _new_name("to-dask")
    dtype = np.dtype(layout.dtype)
    if not layout.nbytes:
        return da.from_array(np.empty(layout.shape, dtype), chunks=-1)
    if isinstance(buffer, ChunkedBuffer):
        chunks, futures = buffer.chunks, buffer.live_futures()
    else:
        chunks = default_chunks(layout.shape, dtype.itemsize, target.settings, layout.chunks)
    tasks: dict[Any, Any] = {}
    for place in places(chunks):
        if isinstance(buffer, SourceBuffer):
            tasks[name, *place] = (functools.partial(buffer.source.read, box_of(chunks, place)),)
        else:  # a copy, since the user's functions may write to their arguments
            tasks[name, *place] = (np.copy, futures[place])
    _lenders[target.client] = target
    _make_default(target.client)
    return da.Array(tasks, name, chunks, dtype)


def _make_default(client: Any) -> None:
    """Otherwise `compute()` would choose Dask's threads, which cannot reach the chunks."""
    from distributed.client import _set_global_client

    current = _default_client()
    if current is None or (current is not client and current in _made_default):
        _set_global_client(client)
        _made_default.add(client)


def _default_client() -> Any:
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None


def _holders(array: Any) -> list[Any]:
    """The clients of the futures in its graph, which only a layer of plain tasks can have."""
    from distributed import futures_of

    layers = array.__dask_graph__().layers.values()
    tasks = [task for layer in layers if layer.is_materialized() for task in layer.values()]
    return list(dict.fromkeys(future.client for future in futures_of(tasks) if future.client))


def _new_name(prefix: str) -> str:
    return f"{prefix}-{os.urandom(16).hex()}"
