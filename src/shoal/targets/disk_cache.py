"""Compiled kernels on disk. The cache is disposable: whatever is wrong with it is a miss.

An entry is code, so it is read only from a file and a folder that no other user can write. Its
checksum covers its key, so a damaged or renamed one is never taken for another. Nothing is locked:
an entry appears whole, by a rename, and may vanish at any moment.
"""

import contextlib
import functools
import hashlib
import os
import re
import stat
import sys
import time
from pathlib import Path

MAX_BYTES = 256 << 20
# An entry counts as at least this. That bounds their number, and so the time to list them.
_MIN_ENTRY_BYTES = 32 << 10
_PRUNED_SHARE = 32  # pruning leaves this fraction of the cache free, and recurs when that is used
_STALE_USE_SECONDS = 600  # an entry's time of last use is no more exact, so most reads only read
_SUFFIX = ".kernel"
_OUR_NAMES = re.compile(r"[0-9a-f]{40}(\.[0-9a-f]{16})?\.kernel")  # entries and their drafts
_DIGEST_BYTES = hashlib.sha256().digest_size
# Opening a pipe would wait for ever, and a link may lead anywhere.
_PLAIN_FILES_ONLY = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)

_room: dict[Path, int] = {}  # what this process may add to the folder in use before it prunes


def folder() -> Path | None:
    """Where entries go; None if the user has no home. A shared folder has one for each user."""
    chosen = _chosen_folder()
    with contextlib.suppress(OSError):
        if chosen and not _is_private(chosen.stat()):
            return chosen / f"shoal-{os.geteuid()}"
    return chosen


def _chosen_folder() -> Path | None:
    if chosen := os.environ.get("SHOAL_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    setting = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME", "")
    bases = (Path(os.path.expanduser(base)) for base in (setting, default))
    return next((base / "shoal" for base in bases if base.is_absolute()), None)


def _private_folder(create: bool = False) -> Path:
    """Raises OSError if there is none."""
    if (found := folder()) is None:
        raise FileNotFoundError("there is no home folder")
    if create:
        found.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The user's own choice may be a link. One in a shared folder may be anybody's.
    status = found.stat(follow_symlinks=found == _chosen_folder())
    if not stat.S_ISDIR(status.st_mode) or not _is_private(status):
        raise PermissionError(f"{found} is not a private folder")
    return found


def _is_private(status: os.stat_result) -> bool:
    if not hasattr(os, "geteuid"):  # Windows has no modes, and protects each user's own folders
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@functools.cache
def compiler_digest() -> bytes:
    """Of the code that generates code, so that no change to it meets a stale entry."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    suffixes = (Path(__file__).suffix, ".ll")  # an installation may have only bytecode
    for part in ("graph", "schedule", "ir", "targets"):
        for file in sorted((package / part).rglob("*")):
            if file.suffix in suffixes:
                digest.update(file.read_bytes())
    return digest.digest()


def _name_and_identity(key: str) -> tuple[str, bytes]:
    identity = hashlib.sha256(compiler_digest() + key.encode(errors="surrogatepass"))
    return identity.hexdigest()[:40] + _SUFFIX, identity.digest()


def _open(path: str, flags: int) -> int:
    return os.open(path, flags | _PLAIN_FILES_ONLY, 0o600)


def fetch(key: str) -> bytes | None:
    try:
        name, identity = _name_and_identity(key)
        path = _private_folder() / name
        with open(path, "rb", opener=_open) as file:
            status = os.fstat(file.fileno())
            is_plain = stat.S_ISREG(status.st_mode) and status.st_size <= MAX_BYTES
            if not is_plain or not _is_private(status):
                return None
            checksum, contents = file.read(_DIGEST_BYTES), file.read()
    except OSError:
        return None
    if hashlib.sha256(identity + contents).digest() != checksum:
        return None
    if abs(time.time() - status.st_mtime) > _STALE_USE_SECONDS:
        with contextlib.suppress(OSError):
            os.utime(path)
    return contents


def keep(key: str, contents: bytes) -> None:
    with contextlib.suppress(OSError):
        name, identity = _name_and_identity(key)
        path = _private_folder(create=True) / name
        if not _make_room(path.parent, max(_DIGEST_BYTES + len(contents), _MIN_ENTRY_BYTES)):
            return
        draft = path.with_suffix(f".{os.urandom(8).hex()}{_SUFFIX}")
        try:
            with open(draft, "xb", opener=_open) as file:
                file.write(hashlib.sha256(identity + contents).digest() + contents)
            draft.replace(path)
        except BaseException:
            with contextlib.suppress(OSError):
                draft.unlink()
            raise


def _make_room(where: Path, nbytes: int) -> bool:
    """False if the entry would take too much of the cache."""
    global _room
    if nbytes > MAX_BYTES // 2:
        return False
    room = _room.get(where, 0) - nbytes
    if room < 0:
        room = MAX_BYTES // _PRUNED_SHARE
        prune(MAX_BYTES - room - nbytes, _MIN_ENTRY_BYTES)
    _room = {where: room}
    return True


def prune(limit: int, min_entry_bytes: int = 0) -> None:
    """Deletes the entries that were used longest ago, and no file that is not one."""
    entries = []
    with contextlib.suppress(OSError), os.scandir(_private_folder()) as listing:
        for file in listing:
            if _OUR_NAMES.fullmatch(file.name):
                with contextlib.suppress(OSError):  # another process may have deleted it
                    status = file.stat(follow_symlinks=False)
                    if stat.S_ISREG(status.st_mode) and _is_private(status):
                        entries.append((status.st_mtime, status.st_size, file.path))
    for _, nbytes, path in sorted(entries, reverse=True):
        limit -= max(nbytes, min_entry_bytes)
        if limit < 0:
            with contextlib.suppress(OSError):
                os.unlink(path)
