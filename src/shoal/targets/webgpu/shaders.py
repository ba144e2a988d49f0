"""A kernel's pipelines, and the bind groups that give them their buffers."""

import re
from collections.abc import Sequence
from typing import Any

from shoal.errors import UnsupportedError
from shoal.targets.gpu.source import Source
from shoal.targets.webgpu.memory import Span
from shoal.targets.webgpu.queue import Queue

_STORAGE = re.compile(r"@binding\((\d+)\)\s*var<storage,\s*(read_write|read)>")


class Shader:
    def __init__(self, source: Source, queue: Queue, limits: dict[str, int]) -> None:
        self._source, self._queue, self._limits = source, queue, limits
        self._written = tuple(mode == "read_write" for _, mode in _STORAGE.findall(source.text))
        self._pipelines: dict[tuple[bool, ...], tuple[Any, Any]] = {}
        self._pipeline(self._written)

    def bind(self, spans: Sequence[Span], uniform: dict[str, Any]) -> tuple[Any, Any]:
        """A pipeline and its bind group."""
        # WebGPU lets a buffer be bound twice only if both bindings have the same access.
        changed = {id(span.buffer) for span, is_written in zip(spans, self._written) if is_written}
        pipeline, layout = self._pipeline(tuple(id(span.buffer) in changed for span in spans))
        for span in spans:
            if span.size > (most := self._limits["max-storage-buffer-binding-size"]):
                raise UnsupportedError(f"webgpu binds {most:,} bytes, not {span.size:,}")
        resources = [{"buffer": s.buffer, "offset": s.offset, "size": s.size} for s in spans]
        entries = [{"binding": n, "resource": r} for n, r in enumerate([*resources, uniform])]
        return pipeline, self._queue.device.create_bind_group(layout=layout, entries=entries)

    def _pipeline(self, written: tuple[bool, ...]) -> tuple[Any, Any]:
        if written not in self._pipelines:
            modes = ["read_write" if is_written else "read" for is_written in written]
            text = _STORAGE.sub(
                lambda m: f"@binding({m[1]}) var<storage, {modes[int(m[1])]}>", self._source.text
            )
            with self._queue.guarded():
                self._pipelines[written] = self._compile(text, written)
        return self._pipelines[written]

    def _compile(self, text: str, written: Sequence[bool]) -> tuple[Any, Any]:
        device = self._queue.device
        kinds = ["storage" if is_written else "read-only-storage" for is_written in written]
        entries = [
            {"binding": number, "visibility": "COMPUTE", "buffer": {"type": kind}}
            for number, kind in enumerate([*kinds, "uniform"])
        ]
        layout = device.create_bind_group_layout(entries=entries)
        stage = {"module": device.create_shader_module(code=text), "entry_point": self._source.name}
        layouts = device.create_pipeline_layout(bind_group_layouts=[layout])
        return device.create_compute_pipeline(layout=layouts, compute=stage), layout
