"""Queues a plan's launches as one compute pass."""

import functools
import itertools
import struct
from collections.abc import Sequence
from typing import Any, TypeAlias

from shoal.errors import UnsupportedError
from shoal.targets.gpu.device import Step
from shoal.targets.webgpu.memory import OFFSET_ALIGNMENT, Span
from shoal.targets.webgpu.queue import Queue

# Pipelines and bind groups, by launch and by the ids of its spans. Emptied when any span dies.
Bindings: TypeAlias = dict[tuple[int, ...], tuple[Any, Any]]

_MAX_BINDINGS = 4096
_HEADER = struct.Struct("<I12x")  # the number of blocks; the scalars follow
_launch_numbers = itertools.count()


class Launches:
    """Each launch has a part of one uniform buffer, which is written only when a scalar changes."""

    def __init__(self, steps: Sequence[Step], queue: Queue, bindings: Bindings, most: int) -> None:
        """`most` is the limit on blocks along one axis."""
        self._queue, self._bindings = queue, bindings
        self._steps, self._most = steps, most
        self._alarms = [*dict.fromkeys(step.code.alarm for step in steps if step.code.alarm)]
        self._uniform: Any = None
        self._parts: list[dict[str, Any]] = []
        self._scalars: bytes | None = None
        self._keys: set[tuple[int, ...]] = set()  # its own, among the bindings

    def __del__(self) -> None:
        for key in self._keys:  # or the bindings would keep its pipelines loaded
            self._bindings.pop(key, None)

    @functools.cached_property
    def _launches(self) -> list[tuple[int, Step, tuple[int, int]]]:
        """Found once a run has its memory, so that too large an array raises MemoryError."""
        return [(next(_launch_numbers), s, _grid(s.blocks, self._most)) for s in self._steps]

    def __call__(self, memory: Sequence[Span], scalars: bytes) -> None:
        queue, bindings = self._queue, self._bindings
        with queue.guarded():
            for span in memory:
                span.check(queue)
            if scalars != self._scalars:
                self._write(scalars)
            encoder = queue.device.create_command_encoder()
            commands = encoder.begin_compute_pass()
            for (number, step, grid), part in zip(self._launches, self._parts):
                spans = [memory[position] for position in step.buffers]
                key = number, *map(id, spans)
                if (bound := bindings.get(key)) is None:
                    if max(len(bindings), len(self._keys)) >= _MAX_BINDINGS:
                        bindings.clear()
                        self._keys.clear()
                    self._keys.add(key)
                    bound = bindings[key] = step.code.bind(spans, part)
                commands.set_pipeline(bound[0])
                commands.set_bind_group(0, bound[1])
                if step.code.alarm:
                    commands.set_bind_group(1, step.code.alarm.group)
                commands.dispatch_workgroups(*grid)
            commands.end()
            queue.submit(encoder)
            if errors := [error for alarm in self._alarms if (error := alarm.take_error())]:
                raise errors[0]

    def _write(self, scalars: bytes) -> None:
        """The queue orders this after the runs that read the old values."""
        device, self._scalars = self._queue.device, None
        packed = [_HEADER.pack(step.blocks) + step.pack(scalars) for _, step, _ in self._launches]
        parts = [part + bytes(-len(part) % OFFSET_ALIGNMENT) for part in packed]
        if self._uniform is None:
            *starts, size = itertools.accumulate(map(len, parts), initial=0)
            uniform = device.create_buffer(size=size, usage="UNIFORM|COPY_DST")
            self._parts = [
                {"buffer": uniform, "offset": start, "size": len(part)}
                for start, part in zip(starts, parts)
            ]
            self._uniform = uniform
        device.queue.write_buffer(self._uniform, 0, b"".join(parts))
        self._scalars = scalars


def _grid(blocks: int, most: int) -> tuple[int, int]:
    """Columns and rows. Fewer than one column's worth of blocks are spare."""
    rows = -(-blocks // most)
    if rows > most:
        raise UnsupportedError(
            f"the webgpu target launches at most {most * most:,} workgroups at once on this "
            f"device, not {blocks:,}; work in pieces"
        )
    return -(-blocks // rows), rows
