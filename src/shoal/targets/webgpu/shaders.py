"""A kernel's pipelines, and the bind groups that give them their buffers."""

from collections.abc import Sequence
from typing import Any

from shoal.errors import UnsupportedError
from shoal.targets.gpu.source import Source
from shoal.targets.gpu.source.wgsl_bindings import Binding, rebound
from shoal.targets.gpu.source.wgsl_loops import ALARM
from shoal.targets.webgpu.alarms import LoopAlarm
from shoal.targets.webgpu.memory import Span
from shoal.targets.webgpu.queue import Queue


class Shader:
    """It has a pipeline for each way in which its buffers have been bound."""

    def __init__(self, source: Source, queue: Queue, most: int, part_bytes: int) -> None:
        """A launch has at most `most` storage bindings, each of at most `part_bytes`."""
        self._source, self._queue, self._most, self._part_bytes = source, queue, most, part_bytes
        self._pipelines: dict[tuple[Binding, ...], tuple[Any, Any]] = {}
        if len(source.written) > most:
            raise self._too_many(f"{len(source.written)} buffers", "pass fewer arrays")
        with queue.guarded():
            name = source.name.removeprefix("shoal_")
            self.alarm = LoopAlarm(queue, name) if ALARM in source.text else None
        self._pipeline(tuple(map(Binding, source.written)))

    def bind(self, spans: Sequence[Span], uniform: dict[str, Any]) -> tuple[Any, Any]:
        """A pipeline and its bind group."""
        step = self._part_bytes
        resources = [
            {"buffer": span.buffer, "offset": span.offset + n, "size": min(step, span.size - n)}
            for span in spans
            for n in range(0, span.size, step)
        ]
        if len(resources) > self._most:
            sizes = ", ".join(f"{span.size:,}" for span in spans)
            need = f"{len(resources)} bindings for buffers of {sizes} bytes"
            raise self._too_many(need, "work on the arrays in smaller pieces")
        # WebGPU lets a buffer be bound twice only if both bindings have the same access.
        changed = {
            span.buffer for span, is_written in zip(spans, self._source.written) if is_written
        }
        pipeline, layout = self._pipeline(
            tuple(Binding(span.buffer in changed, -(-span.size // step)) for span in spans)
        )
        entries = [{"binding": n, "resource": r} for n, r in enumerate([*resources, uniform])]
        return pipeline, self._queue.device.create_bind_group(layout=layout, entries=entries)

    def _pipeline(self, bindings: tuple[Binding, ...]) -> tuple[Any, Any]:
        if bindings not in self._pipelines:
            with self._queue.guarded():
                self._pipelines[bindings] = self._compile(bindings)
        return self._pipelines[bindings]

    def _compile(self, bindings: Sequence[Binding]) -> tuple[Any, Any]:
        device, text = self._queue.device, rebound(self._source.text, bindings, self._part_bytes)
        kinds = [
            "storage" if is_written else "read-only-storage"
            for is_written, parts in bindings
            for _ in range(parts)
        ]
        entries = [
            {"binding": number, "visibility": "COMPUTE", "buffer": {"type": kind}}
            for number, kind in enumerate([*kinds, "uniform"])
        ]
        layout = device.create_bind_group_layout(entries=entries)
        stage = {"module": device.create_shader_module(code=text), "entry_point": self._source.name}
        groups = [layout, self.alarm.layout] if self.alarm else [layout]
        layouts = device.create_pipeline_layout(bind_group_layouts=groups)
        return device.create_compute_pipeline(layout=layouts, compute=stage), layout

    def _too_many(self, need: str, advice: str) -> UnsupportedError:
        return UnsupportedError(
            f"{self._source.name.removeprefix('shoal_')}: one launch needs {need}, but the webgpu "
            f"target has {self._most} storage bindings of {self._part_bytes:,} bytes on "
            f"{self._queue.name}; {advice}"
        )
