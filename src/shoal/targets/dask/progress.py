"""A progress bar, as one line of text that terminals and notebooks both redraw."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable
from typing import Self, TextIO

_QUIET_SECONDS = 2.0  # work that ends sooner shows nothing, unless a bar was asked for
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 5.0  # a file or a pipe cannot be redrawn, so it gets a line this often
_WIDTH = 30


class ProgressBar:
    """`wanted` is the target's `progress`. Call `update` while waiting, even if nothing ended."""

    def __init__(
        self, total: int, wanted: bool | None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        screen = _screen()
        is_shown = screen is not None if wanted is None else wanted
        self._stream = (screen or sys.stderr) if is_shown and total else None
        self._redraws = screen is not None
        self._total, self._done = total, 0
        self._clock, self._start = clock, clock()
        self._next_draw = 0.0 if wanted else _QUIET_SECONDS
        self._drawn = 0  # the length of the last line

    def update(self, done: int) -> None:
        """`done` may fall, when a worker's results are lost."""
        self._done = done
        elapsed = self._clock() - self._start
        if elapsed >= self._next_draw and done < self._total:
            self._next_draw = elapsed + (_REDRAW_SECONDS if self._redraws else _LOG_SECONDS)
            left = f", about {_duration(elapsed * (self._total / done - 1))} left" if done else ""
            self._draw(_duration(elapsed) + left, is_last=False)

    def __enter__(self) -> Self:
        self.update(0)
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if self._drawn:
            self._done = self._done if kind else self._total
            elapsed = _duration(self._clock() - self._start)
            self._draw(f"stopped after {elapsed}" if kind else elapsed, is_last=True)

    def _draw(self, times: str, is_last: bool) -> None:
        if self._stream is None:
            return
        done, total = self._done, self._total
        text = f"{100 * done // total:3d}% {done:,}/{total:,} tasks, {times}"
        # A line that wraps cannot be redrawn.
        columns = shutil.get_terminal_size().columns - 1
        width = max(0, min(_WIDTH, columns - len(f"shoal [] {text}")))
        line = f"shoal [{'#' * (width * done // total):<{width}}] {text}"
        if self._redraws:
            shown = "\r" + line.ljust(self._drawn)[:columns] + ("\n" if is_last else "")
        else:
            shown = line + "\n"
        self._drawn = len(line)
        with contextlib.suppress(OSError, ValueError):  # a closed stream must not end the work
            self._stream.write(shown)
            self._stream.flush()


def _screen() -> TextIO | None:
    """The stream that a person is watching, if there is one."""
    if any(kind.__module__.startswith("ipykernel") for kind in type(sys.stdout).__mro__):
        return sys.stdout  # a notebook colours stderr as an error
    with contextlib.suppress(AttributeError, ValueError):  # there is none, or it is closed
        if sys.stderr.isatty():
            return sys.stderr
    return None


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
