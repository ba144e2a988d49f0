"""How much more memory this process can take now.

Linux promises more than it has, and kills the process that then uses it. Windows promises no more
than it has and macOS swaps, so there the allocation itself is the only test.
"""

import functools
import math
import re
from pathlib import Path

from shoal.targets.host.limits import control_groups

_PROC = Path("/proc")
_CGROUPS = Path("/sys/fs/cgroup")
_NO_LIMIT = 1 << 60  # version 1 of cgroups writes about 2^63
# A limit and what counts against it, in versions 2 and 1.
_GROUP_FILES = (
    ("memory.max", "memory.current"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes"),
)


def headroom(proc: Path = _PROC, cgroups: Path = _CGROUPS) -> float:
    """In bytes; infinite where the system does not say. Cached files count as free."""
    machine = _text(proc / "meminfo")
    if "MemAvailable" not in machine:
        return math.inf
    swap = _field(machine, "SwapFree") << 10
    zfs_cache = _field(_text(proc / "spl/kstat/zfs/arcstats"), r"size +\d")
    rooms = [(_field(machine, "MemAvailable") << 10) + zfs_cache + swap, *_rooms_in_rlimits(proc)]
    for group, limit, usage in _limited_groups(proc, cgroups):
        counts = _text(group / "memory.stat")
        prefix = "total_" if "total_" in counts else ""
        cached = _field(counts, f"{prefix}active_file") + _field(counts, f"{prefix}inactive_file")
        cached += _field(counts, "slab_reclaimable")
        room = _number(group / limit) - _number(group / usage, 0) + cached
        rooms.append(room + min(swap, _number(group / "memory.swap.max")))
    return max(0, min(rooms))


@functools.cache
def _limited_groups(proc: Path, cgroups: Path) -> list[tuple[Path, str, str]]:
    groups = control_groups("memory", cgroups, proc / "self/cgroup")
    return [
        (g, *files) for g in groups for files in _GROUP_FILES if _number(g / files[0]) < _NO_LIMIT
    ]


def _rooms_in_rlimits(proc: Path) -> list[int]:
    limits = _text(proc / "self/limits")
    return [
        limit - (_field(_text(proc / "self/status"), used) << 10)
        for name, used in (("Max address space", "VmSize"), ("Max data size", "VmData"))
        if (limit := _field(limits, name))
    ]


def _field(text: str, name: str) -> int:
    found = re.search(rf"^{name}:?\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def _number(file: Path, default: int = _NO_LIMIT) -> int:
    word = _text(file).strip()
    return int(word) if word.isdecimal() else default


def _text(file: Path) -> str:
    try:
        return file.read_bytes().decode("latin-1")
    except OSError:
        return ""
