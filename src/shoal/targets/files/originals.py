"""Lets an array that is read later have the values that its file had when it was loaded.

If Shoal replaces the file meanwhile, the old one is set aside until no array needs it. If anyone
else changes it, reading raises.
"""

import glob
import os
import shutil
import stat
import tempfile
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple, TypeVar

from shoal.targets.files import locks
from shoal.targets.forks import new_lock

T = TypeVar("T")

# A file's times advance in ticks, so a write in the tick of the one before leaves no trace.
_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2.0  # where times are whole seconds; this is FAT's


class Stamp(NamedTuple):
    """Survives a rename, and is the same on each machine that mounts the file."""

    inode: int
    size: int
    modified: int


def stamp_of(file: str | int) -> Stamp:
    status = os.stat(file)
    size = 0 if stat.S_ISDIR(status.st_mode) else status.st_size
    return Stamp(status.st_ino, size, status.st_mtime_ns)


def outlast_tick(written_ns: int) -> None:
    """Returns once any new write would get a later time."""
    tick = _TICK_SECONDS if written_ns % 10**9 else _COARSE_TICK_SECONDS
    if abs(age := time.time() - written_ns / 1e9) < tick:
        time.sleep(tick - age)


class Changed(Exception):
    """What was found at a path is not what was loaded."""


class Original:
    """One version of a file or folder. Copies of this object, as on workers, keep nothing alive."""

    def __init__(self, path: str, stamp: Stamp) -> None:
        self.path, self.stamp = path, stamp
        name = f".shoal-{locks.domain()}-{os.urandom(8).hex()}.old"
        # Chosen now, so that tasks already sent know them. The first leaves the user's folder
        # clean, but a rename reaches it only within one file system.
        self.refuges = [os.path.join(tempfile.gettempdir(), name)]
        self.refuges.append(os.path.join(os.path.dirname(path), name))

    def read(self, reader: Callable[[str], T]) -> T:
        """Gives `reader` the path that this version has now. It may raise `Changed`."""
        for path in (self.path, *(os.path.join(refuge, "array") for refuge in self.refuges)):
            with suppress(Changed, FileNotFoundError, NotADirectoryError, IsADirectoryError):
                if stamp_of(path) == self.stamp:
                    values = reader(path)
                    if stamp_of(path) == self.stamp:
                        return values
        if os.path.exists(self.path):
            raise OSError(
                f"load: {self.path!r} has changed since it was loaded, or a worker sees another "
                "file there, and its values are read only when needed; load it again"
            )
        raise FileNotFoundError(
            f"load: a worker cannot see {self.path!r}; it was removed after it was loaded, or it "
            "is not on a file system that every worker mounts at that path"
        )

    def set_aside(self, path: str) -> None:
        """Keeps this version, which is at `path`. A file stays there too; a folder moves."""
        for refuge in self.refuges:
            _remove_abandoned(os.path.dirname(refuge))
            with suppress(OSError), ExitStack() as stack:
                os.mkdir(refuge, _mode_of_refuge(refuge, self.path))
                stack.callback(shutil.rmtree, refuge, ignore_errors=True)
                stack.enter_context(locks.owning(refuge))
                (os.rename if os.path.isdir(path) else os.link)(path, f"{refuge}/array")
                weakref.finalize(self, _close, stack.pop_all(), os.getpid())
                return


def _mode_of_refuge(refuge: str, path: str) -> int:
    """Outside its own folder, the file would lose the privacy that the folder gave it."""
    return 0o777 if os.path.dirname(refuge) == os.path.dirname(path) else 0o700


def _close(refuge: ExitStack, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        refuge.close()


def _remove_abandoned(folder: str) -> None:
    """The refuges of processes that were killed."""
    for name in glob.glob(f".shoal-{locks.domain()}-*.old", root_dir=folder):
        if locks.is_abandoned(refuge := os.path.join(folder, name)):
            shutil.rmtree(refuge, ignore_errors=True)


_in_use: weakref.WeakValueDictionary[tuple[str, Stamp], Original] = weakref.WeakValueDictionary()
_lock = new_lock()


def original(path: str, stamp: Stamp) -> Original:
    """`path` is absolute, and has no links."""
    outlast_tick(stamp.modified)
    with _lock:
        return _in_use.setdefault((path, stamp), Original(path, stamp))


def in_use(path: str) -> Original | None:
    """What is at `path`, if an array may still read it."""
    try:
        return _in_use.get((path, stamp_of(path))) if _in_use else None
    except OSError:
        return None
