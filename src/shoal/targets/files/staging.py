"""Replaces a file or a folder with a new one, whole or not at all.

    .shoal-<digest of the name>.partial/     beside the destination
        <random>/                            one save
            owner                            locked while that save's process lives
            draft                            what writers fill
            sealed                           the draft, renamed so that no late writer finds it
            old                              where the system cannot exchange two folders

A save that is killed leaves its folder, and the next save to that destination removes it.
"""

import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from shoal.targets.files import locks

# For a repeated task that is still writing. It writes the same bytes, so giving up is safe.
_PATIENCE_SECONDS = 30.0


@contextmanager
def replacing(name: str, path: str) -> Iterator[IO[bytes]]:
    """A new file, which takes the place of `path` only once it is whole."""
    with staged(name, path) as draft, open(draft, "xb") as stream:
        yield stream


@contextmanager
def staged(name: str, path: str) -> Iterator[str]:
    """A path to make a file or a folder at, which becomes `path` if the block ends well."""
    path = os.path.realpath(path)  # write through a link
    if os.path.exists(path) and not os.access(path, os.W_OK):  # a rename would not ask
        raise PermissionError(f"{name}: {path!r} is read-only")
    recover(path)
    stage = os.path.join(_stages_of(path), os.urandom(8).hex())
    try:
        _make(stage)
        with locks.owning(stage):
            yield os.path.join(stage, "draft")
            _commit(stage, path)
    except OSError as error:
        if str(error.filename).startswith(_stages_of(path)):  # the user has never heard of it
            raise type(error)(error.errno, error.strerror, path) from None
        raise
    finally:
        try:
            _clear(stage, path)
        except KeyboardInterrupt:
            _clear(stage, path)
            raise


def recover(path: str) -> None:
    """Clears up after saves to `path` whose processes were killed."""
    with suppress(OSError):
        for stage in list(os.scandir(_stages_of(path))):
            if stage.name.endswith(".over") or locks.is_abandoned(stage.path):
                _clear(stage.path, path)


def for_writer(error: OSError, path: str) -> OSError:
    """What to raise when a box of the draft of `path` cannot be written."""
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(
            f"save: a worker cannot see the folder of {path!r}; save to a file system that every "
            "worker mounts at that path"
        )
    return type(error)(error.errno, error.strerror, path) if error.errno else error


def flush(path: str) -> None:
    """To the disk, so that a rename cannot get there before the contents."""
    if not os.path.isdir(path):
        with open(path, "r+b") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError):  # not every system can
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _stages_of(path: str) -> str:
    folder, name = os.path.split(path)
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    return os.path.join(folder, f".shoal-{locks.domain()}-{digest}.partial")


def _make(stage: str) -> None:
    while True:
        with suppress(FileExistsError):
            os.mkdir(os.path.dirname(stage))
        try:
            return os.mkdir(stage)
        except FileNotFoundError:  # another save has just ended, and removed the parent
            if os.path.islink(os.path.dirname(stage)):
                raise


def _commit(stage: str, path: str) -> None:
    from shoal.targets.files import originals

    sealed = os.path.join(stage, "sealed")
    os.rename(os.path.join(stage, "draft"), sealed)
    if not (is_folder := os.path.isdir(sealed)):
        locks.is_unshared(sealed, _PATIENCE_SECONDS)
    flush(sealed)
    with suppress(FileNotFoundError):
        os.chmod(sealed, stat.S_IMODE(os.stat(path).st_mode))
    original = originals.in_use(path)
    if is_folder and os.path.isdir(path):
        old = _swap(sealed, path)
        if original:
            original.set_aside(old)
    else:
        if original:
            original.set_aside(path)
        os.replace(sealed, path)


def _swap(new: str, path: str) -> str:
    """Returns where the old folder has gone."""
    if _exchange(new, path):
        return new
    old = os.path.join(os.path.dirname(new), "old")
    os.rename(path, old)
    os.rename(new, path)  # if this is never reached, `_clear` puts the old one back
    return old


def _exchange(first: str, second: str) -> bool:
    """Swaps two paths in one step, or returns False if the system cannot."""
    if sys.platform == "win32":
        return False
    import ctypes

    system = ctypes.CDLL(None, use_errno=True)
    one, other = os.fsencode(first), os.fsencode(second)
    current_folder, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE, and macOS's RENAME_SWAP
    if hasattr(system, "renameat2"):
        return not system.renameat2(current_folder, one, current_folder, other, swap)
    return hasattr(system, "renamex_np") and not system.renamex_np(one, other, swap)


def _clear(stage: str, path: str) -> None:
    import shutil

    old = os.path.join(stage, "old")
    if os.path.isdir(old) and os.path.isdir(f"{stage}/sealed") and not os.path.lexists(path):
        os.rename(old, path)
    over = stage.removesuffix(".over") + ".over"
    try:
        os.rename(stage, over)  # so that running tasks can add nothing
    except OSError:
        shutil.rmtree(stage, ignore_errors=True)
    for _ in range(2):  # a file that was being made during the rename may appear late
        shutil.rmtree(over, ignore_errors=True)
    with suppress(OSError):
        os.rmdir(os.path.dirname(stage))
