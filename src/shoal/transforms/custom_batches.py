"""A user's operation under `vmap`. It knows nothing of batches, so it runs once for each lane."""

import dataclasses
import functools
import struct
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from shoal.graph import indexed, layout
from shoal.graph.dtypes import INT64
from shoal.graph.node import Buffer, Node, Shape, parameter
from shoal.runtime.compiled import CompiledGraph
from shoal.runtime.custom import CustomCall
from shoal.targets.interface import KernelOutline, Target

_pack_lane = struct.Struct("=q").pack


class BatchedCall(CustomCall):
    """The results, and the args at the positions in `mapped`, have one more axis than `call`'s."""

    def __init__(self, call: CustomCall, size: int, mapped: Sequence[int]) -> None:
        self._call, self._size, self._mapped = call, size, mapped
        self._lane = parameter((), INT64, "the lane")
        self.name, self.site = call.name, call.site
        self.operands = [
            ((size, *shape) if n in mapped else shape, dtype)
            for n, (shape, dtype) in enumerate(call.operands)
        ]
        self.results = [((size, *shape), dtype) for shape, dtype in call.results]

    def lock_for(self, target: Target) -> AbstractContextManager[Any]:
        return self._call.lock_for(target)

    def run(self, target: Target, args: list[Buffer], owned: Sequence[int] = ()) -> list[Buffer]:
        batches = [args[n] for n in self._mapped]
        results: list[Buffer] = []
        for lane in map(_pack_lane, range(self._size)):
            slices = dict(zip(self._mapped, self._take.run(target, batches, lane)))
            given = [slices.get(n, arg) for n, arg in enumerate(args)]
            values = self._call.run(target, given, self._mapped)
            results = (self._put if results else self._repeat).run(target, results + values, lane)
        return results

    def outline(self, target: Target) -> list[KernelOutline]:
        return [
            dataclasses.replace(
                each,
                name=f"{each.name}, {self._size} times",
                bytes_read=each.bytes_read * self._size,
                bytes_written=each.bytes_written * self._size,
            )
            for each in self._call.outline(target)
        ]

    @functools.cached_property
    def _take(self) -> CompiledGraph:
        batches = [parameter(*self.operands[n], "a batch") for n in self._mapped]
        slices = [indexed.gather(x, self._indices(x.shape[1:]), x.shape[1:]) for x in batches]
        return CompiledGraph(slices, batches, [self._lane])

    @functools.cached_property
    def _repeat(self) -> CompiledGraph:
        """Makes the batches of results, from the first lane's."""
        values = [parameter(*result, "a result") for result in self._call.results]
        batches = [layout.broadcast(x, (self._size, *x.shape)) for x in values]
        return CompiledGraph(batches, values, [self._lane])

    @functools.cached_property
    def _put(self) -> CompiledGraph:
        batches = [parameter(*result, "a batch") for result in self.results]
        values = [parameter(*result, "a result") for result in self._call.results]
        filled = [indexed.scatter(b, self._indices(x.shape), x) for b, x in zip(batches, values)]
        return CompiledGraph(filled, batches + values, [self._lane], tuple(range(len(batches))))

    def _indices(self, shape: Shape) -> list[Node]:
        return [self._lane, *(indexed.along(shape, axis) for axis in range(len(shape)))]
