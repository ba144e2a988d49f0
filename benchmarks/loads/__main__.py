"""Runs the loads, each in a process of its own: `python -m benchmarks.loads [name ...]`."""

import argparse
import pkgutil
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).parent


def passes(name: str) -> bool:
    """Run one load and print its line. A crash is a failure like any other."""
    started = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, "-c", f"from benchmarks.loads.{name} import check; print(check())"],
        cwd=FOLDER.parents[1],
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    status = finished.returncode
    outcome = f"FAILED with status {status}" if status else finished.stdout.strip()
    print(f"{name} ({time.perf_counter() - started:.0f} s): {outcome}", flush=True)
    return status == 0


def main() -> int:
    known = [each.name for each in pkgutil.iter_modules([str(FOLDER)]) if each.name != "__main__"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.loads", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; all by default")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no load {unknown[0]!r}; choose from {', '.join(known)}")
    return 1 if [name for name in names if not passes(name)] else 0


if __name__ == "__main__":
    sys.exit(main())
