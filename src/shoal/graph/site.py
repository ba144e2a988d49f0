"""The user's line that an operation was written on."""

import os
import sys
from types import CodeType
from typing import TypeAlias

# A code object and a bytecode offset: cheap to take, and turned into a line only when shown.
Site: TypeAlias = tuple[CodeType, int]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class GuardSite(Site):
    """The site of a CHECK that stands for another error than a bad index."""

    error: Exception


def current_site(skip: int = 1) -> Site:
    """The innermost caller outside Shoal, at least `skip` frames up."""
    frame = sys._getframe(skip)
    while frame.f_code.co_filename.startswith(_PACKAGE) and frame.f_back:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


def describe(site: Site | None) -> str:
    """`file:line: source`."""
    import linecache

    if site is None:
        return "an unknown line"
    code, offset = site
    lines = (line for start, stop, line in code.co_lines() if start <= offset < stop)
    line = next(lines, None) or code.co_firstlineno
    source = linecache.getline(code.co_filename, line).strip()
    return f"{code.co_filename}:{line}" + (f": {source}" if source else "")
