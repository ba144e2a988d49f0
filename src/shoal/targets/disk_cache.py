"""Compiled kernels on disk. The cache is disposable: whatever is wrong with it is a miss."""

import contextlib
import functools
import hashlib
import os
import random
import sys
from pathlib import Path

MAX_BYTES = 256 << 20
_WRITES_PER_PRUNING = 200
_SUFFIX = ".kernel"
_DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    if chosen := os.environ.get("SHOAL_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME") or default
    return Path(os.path.expanduser(base), "shoal")


@functools.cache
def compiler_digest() -> bytes:
    """Of the code that generates code, so that no change to it meets a stale entry."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    for part in ("graph", "ir", "targets"):
        for file in sorted((package / part).rglob("*")):
            if file.suffix in (".py", ".ll"):
                digest.update(file.read_bytes())
    return digest.digest()


def _entry(key: str) -> tuple[Path, bytes]:
    identity = hashlib.sha256(compiler_digest() + key.encode())
    return folder() / (identity.hexdigest()[:40] + _SUFFIX), identity.digest()


def fetch(key: str) -> bytes | None:
    path, identity = _entry(key)
    try:
        with path.open("rb") as file:
            if hasattr(os, "getuid") and os.fstat(file.fileno()).st_uid != os.getuid():
                return None  # this is code: run only our own
            checksum, contents = file.read(_DIGEST_BYTES), file.read()
    except OSError:
        return None
    return contents if hashlib.sha256(identity + contents).digest() == checksum else None


def keep(key: str, contents: bytes) -> None:
    path, identity = _entry(key)
    partial = path.with_suffix(f".{os.urandom(8).hex()}{_SUFFIX}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(hashlib.sha256(identity + contents).digest() + contents)
        partial.replace(path)
        if random.SystemRandom().randrange(_WRITES_PER_PRUNING) == 0:
            prune(MAX_BYTES)
    except OSError:
        with contextlib.suppress(OSError):
            partial.unlink()


def prune(limit: int) -> None:
    """Deletes the oldest entries."""
    entries = [(file.stat(), file) for file in folder().glob(f"*{_SUFFIX}")]
    for status, file in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        limit -= status.st_size
        if limit < 0:
            file.unlink(missing_ok=True)
