"""`profile`: what a block of code launched, compiled, copied and allocated."""

import os
from typing import Self

from shoal.runtime.explanation import format_bytes
from shoal.targets import events


class Profile:
    """Counts the work of every thread while its `with` block is open."""

    def __init__(self) -> None:
        self._log = events.Log()

    def __enter__(self) -> Self:
        events.open_logs.append(self._log)
        return self

    def __exit__(self, *exception: object) -> None:
        events.open_logs.remove(self._log)

    @property
    def launches(self) -> int:
        """Kernels and library calls run."""
        return sum(event.kind == "launch" for event in self._log.events)

    @property
    def compiles(self) -> int:
        """Kernels for which code was generated, and not loaded from a cache."""
        return sum(event.kind == "compile" for event in self._log.events)

    @property
    def bytes_copied(self) -> int:
        """Between NumPy arrays and a target's buffers."""
        return sum(event.nbytes for event in self._log.events if event.kind == "copy")

    @property
    def peak_bytes(self) -> int:
        """The most memory at one time in buffers that were allocated inside the block."""
        return self._log.peak_bytes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a timeline that ui.perfetto.dev opens."""
        import json

        trace = [
            {
                "name": event.name,
                "cat": event.kind,
                "ph": "X",
                "ts": event.start * 1e6,
                "dur": event.duration * 1e6,
                "pid": os.getpid(),
                "tid": event.thread % 2**31,
                "args": {"bytes": event.nbytes},
            }
            for event in self._log.events
        ]
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": trace}, file)

    def __repr__(self) -> str:
        durations: dict[tuple[str, str], list[float]] = {}
        for event in self._log.events:
            durations.setdefault((event.kind, event.name), []).append(event.duration)
        rows = [
            f"{kind:8}{len(times):7}{sum(times) * 1e3:11.3f}  {name}"
            for (kind, name), times in sorted(durations.items(), key=lambda item: -sum(item[1]))
        ]
        totals = (
            f"launches {self.launches}, compiles {self.compiles}, "
            f"copied {format_bytes(self.bytes_copied)}, peak {format_bytes(self.peak_bytes)}"
        )
        return "\n".join([f"{'event':8}{'count':>7}{'total ms':>11}  name", *rows, totals])


def profile() -> Profile:
    """A context manager that counts and times what runs inside it.

    >>> import shoal as sh
    >>> with sh.profile() as p:
    ...     _ = sh.evaluate(sh.arange(8, device="cpu") * 2 + 1)
    >>> p.launches
    1
    """
    return Profile()
