"""The cores and memory that this process may use, containers included."""

import ctypes
import functools
import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_LEVEL_2_SIZE = Path("/sys/devices/system/cpu/cpu0/cache/index2/size")
_ASSUMED_CACHE = 512 << 10
_ASSUMED_MEMORY = 8 << 30  # where the system does not say


def usable_cores(cgroups: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in control_groups("cpu", cgroups, membership):
        words = _words(group / "cpu.max")
        words = words or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():
            limits.append(math.ceil(int(words[0]) / int(words[1])))
    return max(1, min(limits))


@functools.cache
def usable_memory(cgroups: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> int:
    limits = [_physical_memory()]
    for group in control_groups("memory", cgroups, membership):
        words = _words(group / "memory.max") + _words(group / "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdecimal()]
    return min(limits)


def check_fits(nbytes: int) -> None:
    """Before a download, since the system would promise the memory and then kill the process."""
    if nbytes > usable_memory():
        raise MemoryError(
            f"an array of {nbytes:,} bytes does not fit in this machine's {usable_memory():,}; "
            "fetch a slice or a reduction of it, or write it with sh.save"
        )


@functools.cache
def private_cache_bytes() -> int:
    """A core's level 2 cache."""
    size = "".join(_words(_LEVEL_2_SIZE))
    is_known = size.endswith("K") and size[:-1].isdecimal()
    return min(max(int(size[:-1]) << 10, 256 << 10), 1 << 20) if is_known else _ASSUMED_CACHE


def _physical_memory() -> int:
    with suppress(AttributeError, ValueError, OSError):
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if windows := getattr(ctypes, "windll", None):
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size, and then the total
        if windows.kernel32.GlobalMemoryStatusEx(status):
            return int(status[1])
    return _ASSUMED_MEMORY


def control_groups(controller: str, cgroups: Path, membership: Path) -> list[Path]:
    """This process's cgroup and its ancestors, in version 1 or 2: each can set a limit."""
    groups = []
    for line in _words(membership):
        _, controllers, path = [*line.split(":", 2), "", ""][:3]
        if not controllers or controller in controllers.split(","):
            root, own = cgroups / (controller if controllers else ""), Path(path.lstrip("/"))
            groups += [root / folder for folder in (own, *own.parents)]
    return groups


def _words(file: Path) -> list[str]:
    try:
        return os.fsdecode(file.read_bytes()).split()
    except OSError:
        return []
