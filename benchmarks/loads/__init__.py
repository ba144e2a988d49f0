"""Loads too heavy for the tests. Each module has a `check()` that raises or returns its figures."""

import mmap
from pathlib import Path


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
