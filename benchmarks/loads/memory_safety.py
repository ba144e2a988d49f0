"""Every case of tests/guarded_programs.py, between guard pages. The widths take turns."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "tests" / "guarded_programs.py"
VECTOR_BYTES = (16, 32, 64)


def check() -> str:
    runs = modules = 0
    for first, width in enumerate(VECTOR_BYTES):
        with tempfile.TemporaryDirectory() as cache:  # empty, so that everything is compiled
            finished = subprocess.run(
                [sys.executable, SCRIPT, *map(str, (width, len(VECTOR_BYTES), first))],
                env={**os.environ, "SHOAL_CACHE_DIR": cache},
                stdout=subprocess.PIPE,
                text=True,
                check=False,
            )
        lines = finished.stdout.splitlines()
        assert not finished.returncode, f"{lines[-1:]} failed with vectors of {width} bytes"
        runs, modules = runs + len(lines) - 1, modules + int(lines[-1].split()[0])
    return f"{runs:,} runs stayed in bounds; {modules:,} modules compiled for other processors"
