"""A sample of the programs that `make loads` runs between guard pages."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[2]
# The step is prime to the number of cases for each dtype, so that the sample moves through them.
# The cases after the stop are random kernel functions, which are slow to compile.
STEP, STOP = 59, 800


def run(script, *args, cache):
    """With an empty cache, so that all of the code is compiled."""
    command = [sys.executable, TESTS / script, *map(str, args)]
    environment = {**os.environ, "SHOAL_CACHE_DIR": str(cache)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
    lines = done.stdout.splitlines()
    assert done.returncode == 0, f"{lines[-1:]}\n{done.stderr}"
    return lines


@pytest.mark.parametrize(("vector_bytes", "first"), [(16, 24), (32, 33), (64, 21)])
def test_no_access_strays_and_the_code_compiles_elsewhere(vector_bytes, first, tmp_path):
    *cases, summary = run("guarded_programs.py", vector_bytes, STEP, first, STOP, cache=tmp_path)
    kinds = {"check_array_code", "check_kernel", "check_program"}
    assert {case.split()[0] for case in cases} == kinds
    assert int(summary.split()[0]) >= 10


def test_a_planted_overrun_is_caught(tmp_path):
    places = ("input", "output", "tile", "local", "start", "tail", "scratch")
    endings = [f"{place} 0 {-signal.SIGSEGV}" for place in places]
    assert run("planted_overruns.py", cache=tmp_path) == endings
