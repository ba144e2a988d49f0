"""`shoal info`: the versions, and which targets work here."""

import platform
from importlib import metadata

import llvmlite
import numpy as np

from shoal.runtime.explanation import format_bytes
from shoal.targets.disk_cache import folder
from shoal.targets.interface import Target
from shoal.targets.registry import survey


def shoal_version() -> str:
    try:
        return metadata.version("shoal")
    except metadata.PackageNotFoundError:  # run from a source tree
        return "(not installed)"


def print_info(default: Target) -> None:
    print(f"Shoal {shoal_version()} on {platform.system()} {platform.machine()}")
    print(
        f"Python {platform.python_version()}, NumPy {np.__version__}, "
        f"llvmlite {llvmlite.__version__}"
    )
    print(f"Kernel cache: {folder() or 'none; set SHOAL_CACHE_DIR'}")

    targets = survey()
    width = max(map(len, targets))
    print("\nTargets")
    for name, found in targets.items():
        if isinstance(found, Target):
            mark = " (default)" if found is default else ""
            print(f"  {name:{width}}  {found.description}, {format_bytes(found.memory)}{mark}")
    missing = {name: found for name, found in targets.items() if not isinstance(found, Target)}
    if missing:
        print("\nMissing")
    for name, reason in missing.items():
        print(f"  {name:{width}}  {reason}")
