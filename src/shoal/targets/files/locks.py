"""Advisory locks, which end when a file is closed or its process dies. Not all systems have any."""

import sys
import time
from contextlib import suppress
from typing import IO

_POLL_SECONDS = 0.005


def share(file: IO[bytes]) -> None:
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_SH)


def is_unshared(path: str, patience: float = 0.0) -> bool:
    """Whether it is certain that nobody shares the file, after waiting up to `patience` seconds."""
    if sys.platform == "win32":
        return False
    import fcntl

    deadline = time.monotonic() + patience
    with suppress(OSError), open(path, "r+b") as file:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            if time.monotonic() >= deadline:
                break
            time.sleep(_POLL_SECONDS)
    return False
