import subprocess
import sys
from importlib.metadata import version

import pytest

from shoal.targets.registry import survey


def test_info_lists_every_target_and_the_reason_for_each_missing_one(succeeds):
    printed = succeeds("info")
    assert printed.startswith(f"Shoal {version('shoal')} ")
    lines = {line.split()[0]: line for line in printed.splitlines() if line.startswith("  ")}
    for name, found in survey().items():
        assert (str(found) if isinstance(found, Exception) else found.description) in lines[name]
    assert [name for name, line in lines.items() if line.endswith("(default)")] == ["cpu"]


@pytest.mark.parametrize("command", ["info", "demo"])
@pytest.mark.parametrize("name", ["abacus", "cpu:3", "cpu:x"])
def test_bad_target(fails, monkeypatch, command, name):
    monkeypatch.setenv("SHOAL_TARGET", name)
    assert fails(command).startswith(f"shoal: SHOAL_TARGET={name}: ")


def test_bad_thread_count(monkeypatch):
    monkeypatch.setenv("SHOAL_NUM_THREADS", "many")  # read once, so it needs a new process
    done = subprocess.run([sys.executable, "-m", "shoal", "demo"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "shoal: SHOAL_NUM_THREADS must be a whole number from 1 to 1024, not 'many'\n",
    )
