"""Advisory locks, which end when a file is closed or its process dies. Not all systems have any."""

import os
import platform
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_POLL_SECONDS = 0.005


def domain() -> str:
    """A digest of this user and machine. Permissions and locks may reach no further."""
    user = 0 if sys.platform == "win32" else os.getuid()
    return f"{zlib.crc32(os.fsencode(f'{user}@{platform.node()}')):08x}"


@contextmanager
def owning(folder: str) -> Iterator[None]:
    """Until this ends or the process dies, the folder is not abandoned."""
    with open(os.path.join(folder, "claim"), "x+b") as file:
        share(file)
        if sys.platform != "win32":  # which cannot rename an open file, and has no such locks
            os.rename(file.name, os.path.join(folder, "owner"))
        yield


def is_abandoned(folder: str) -> bool:
    return is_unshared(os.path.join(folder, "owner"))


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
