"""What targets report to `profile`. With no profile open, reporting is one test of a list."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["launch", "compile", "copy"]


class Event(NamedTuple):
    kind: Kind
    name: str
    start: float  # seconds, on `time.perf_counter`
    duration: float
    nbytes: int
    thread: int


@dataclass(eq=False)
class Log:
    events: list[Event] = field(default_factory=list)
    live_bytes: int = 0  # allocated less freed, since the log was opened
    peak_bytes: int = 0


open_logs: list[Log] = []


def record(kind: Kind, name: str, start: float, nbytes: int = 0) -> None:
    """Something that began at `start` has just ended."""
    event = Event(kind, name, start, time.perf_counter() - start, nbytes, threading.get_ident())
    for log in open_logs:
        log.events.append(event)


@contextmanager
def timed(kind: Kind, name: str, nbytes: int = 0) -> Iterator[None]:
    start = time.perf_counter()
    yield
    record(kind, name, start, nbytes)


def count_bytes(logs: tuple[Log, ...], change: int) -> None:
    """An allocation, or its release: both go to the logs that were open when it was made."""
    for log in logs:
        log.live_bytes += change
        log.peak_bytes = max(log.peak_bytes, log.live_bytes)
