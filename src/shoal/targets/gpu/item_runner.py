"""Launches an explicit kernel."""

import math
import struct
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from shoal.errors import UnsupportedError
from shoal.graph.dtypes import INT32, INT64, DType
from shoal.graph.node import Shape
from shoal.ir.items import Failure, ItemProgram
from shoal.ir.narrowing import rounded
from shoal.targets import events
from shoal.targets.gpu.buffers import OwnedBuffer
from shoal.targets.gpu.code_cache import CodeCache
from shoal.targets.gpu.device import Code, Device, Step, Work
from shoal.targets.gpu.linking import source_for
from shoal.targets.gpu.lowering.frame import MAX_32_BIT_INDEX
from shoal.targets.gpu.lowering.items import STATUS, can_fail, lower_items
from shoal.targets.gpu.pool import DevicePool
from shoal.targets.gpu.source import Source
from shoal.targets.interface import ItemRunner

_MAX_BLOCKS = (1 << 31) - 1


def item_source(program: ItemProgram, device: Device, index_dtype: DType = INT32) -> Source:
    threads = _threads(program, device)
    return source_for(lower_items(program, threads, index_dtype), threads, device)


def _threads(program: ItemProgram, device: Device) -> int:
    return math.prod(program.tile) if program.tile else device.limits.threads


class GpuItemRunner(ItemRunner):
    def __init__(self, program: ItemProgram, pool: DevicePool, cache: CodeCache) -> None:
        self._program, self._pool, self._cache, self._device = program, pool, cache, pool.device
        self._threads, self._can_fail = _threads(program, pool.device), can_fail(program)
        self._refuse_if_too_large()
        self._loaded: dict[DType, tuple[Code, struct.Struct]] = {}
        self._bound: tuple[tuple[int, DType], Work] | None = None
        self._load(INT32)

    def run(
        self, extent: Shape, buffers: Sequence[Any], scalars: Sequence[float]
    ) -> Failure | None:
        device, tile = self._device, self._program.tile
        counts = [-(-n // side) for n, side in zip(extent, tile)] if tile else extent
        total = math.prod(counts)
        blocks = total if tile else -(-total // self._threads)
        if blocks > _MAX_BLOCKS:
            raise UnsupportedError(
                f"parallel_for_each: an extent of {extent} is more than the {self._pool.name} "
                "target can launch at once; launch it in parts"
            )
        index_dtype = INT32 if total <= MAX_32_BIT_INDEX else INT64
        code, layout = self._loaded.get(index_dtype) or self._load(index_dtype)
        memory = [buffer.memory for buffer in buffers]
        if self._can_fail:
            status = OwnedBuffer(self._pool, STATUS.size)
            memory.append(status.memory)
            device.zero(status.memory, STATUS.size)
        if self._bound is None or self._bound[0] != (blocks, index_dtype):
            step = Step(code, blocks, self._threads, tuple(range(len(memory))), bytes)
            self._bound = (blocks, index_dtype), device.bind([step])
        if not device.limits.has_float64:
            scalars = [rounded(each) if isinstance(each, float) else each for each in scalars]
        packed = layout.pack(*scalars, *counts, total)
        if events.open_logs:
            device.synchronize()
            with events.timed("launch", self._program.function.name):
                self._bound[1](memory, packed)
                device.synchronize()
        else:
            self._bound[1](memory, packed)
        if not self._can_fail:
            return None
        written = np.empty(STATUS.size, np.uint8)
        device.download(status.memory, written)
        site, *details = STATUS.unpack(written.data)
        return Failure(site, (details[0], details[1])) if site else None

    def _load(self, index_dtype: DType) -> tuple[Code, struct.Struct]:
        start, source = time.perf_counter(), item_source(self._program, self._device, index_dtype)
        code, is_new = self._cache.get(source)
        if is_new and events.open_logs:
            events.record("compile", self._program.function.name, start)
        self._loaded[index_dtype] = code, source.scalars
        return self._loaded[index_dtype]

    def _refuse_if_too_large(self) -> None:
        limits, instructions = self._device.limits, list(self._program.function.region.walk())
        shared = sum(i.attr * i.results[0].dtype.itemsize for i in instructions if i.op == "shared")
        if self._threads > limits.tile_threads:
            lack = f"tiles of at most {limits.tile_threads} items, not {self._threads}"
        elif shared > limits.shared_bytes:
            lack = f"{limits.shared_bytes:,} bytes of tile memory, not {shared:,}"
        else:
            return
        raise UnsupportedError(
            f"{self._program.function.name}: the {self._pool.name} target has {lack}"
        )
