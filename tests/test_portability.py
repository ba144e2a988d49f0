"""macOS and Windows are imitated, by hiding what they lack and by compiling for them."""

import ctypes
import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from llvmlite import binding
from PIL import Image

import shoal as sh
from shoal.targets.cpu import threads
from shoal.targets.cpu.llvm import machine
from shoal.targets.host import limits

# Libraries choose their own paths as they are imported, so they come first.
AS_ON_WINDOWS = """
import concurrent.futures, os, signal, subprocess, sys, tempfile, zipfile
import llvmlite.binding, numpy as np, PIL.Image

for name in '''fork register_at_fork getuid geteuid killpg sched_getaffinity sysconf pread pwrite
               posix_fallocate statvfs uname O_NOFOLLOW O_NONBLOCK RTLD_DEEPBIND'''.split():
    delattr(os, name)
for name in "SIGKILL SIGALRM setitimer pthread_kill pthread_sigmask".split():
    delattr(signal, name)
sys.modules.update(fcntl=None, resource=None, pwd=None)
sys.platform = "win32"

def without_linux_files(event, arguments):
    if event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/")):
        raise FileNotFoundError(arguments[0])

sys.addaudithook(without_linux_files)

import shoal as sh
from shoal.cli import main

a = np.arange(1 << 20)
x = sh.asarray(a, device=sh.target("cpu", threads=2))
assert int(sh.evaluate_async((x * x).sum()).result()) == (a * a).sum()
for step in range(2):
    sh.save("x.npy", x + step)
    assert np.array_equal(sh.load("x.npy"), a + step)
p = sh.parameter((4,), sh.int32, name="p")
for target in ("cpu", "fpga"):
    sh.compile([p], p + 1, target=target).export(target, name="more")
assert main(["demo", "\\u5199\\u771f.png"]) == 0
"""


def test_runs_without_what_windows_lacks(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "写真.png")
    strictly = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning"]
    folder = os.path.dirname(sh.__path__[0])
    done = subprocess.run(
        [sys.executable, *strictly, "-c", AS_ON_WINDOWS],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": folder},
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr.decode("cp1252")


def test_windows_reports_its_memory(monkeypatch):
    def fill(status):
        fields = np.frombuffer(status, "u4, u4, u8, (6,)u8")  # length, load, total, the rest
        fields["f2"] = 48 << 30
        return fields["f0"][0] == fields.nbytes

    windows = SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=fill))
    monkeypatch.delattr(os, "sysconf")
    monkeypatch.setattr(ctypes, "windll", windows, raising=False)
    assert limits._physical_memory() == 48 << 30


def test_a_processor_whose_features_are_unknown(monkeypatch):
    def fail():
        raise RuntimeError("failed to get host cpu features.")

    known = machine.host()
    monkeypatch.setattr(binding, "get_host_cpu_features", fail)
    assert machine.host.__wrapped__() == replace(known, features="")


@pytest.mark.parametrize(
    ("triple", "start"),
    [
        ("x86_64-pc-windows-msvc", b"\x64\x86"),
        ("x86_64-apple-darwin", b"\xcf\xfa\xed\xfe"),
        ("arm64-apple-darwin", b"\xcf\xfa\xed\xfe"),
    ],
)
def test_the_thread_pool_compiles_and_needs_no_library(triple, start):
    assembly = threads.assembly(triple)
    assert machine.object_code(assembly, machine.Processor(triple, "generic", "")).startswith(start)
    called = [
        each.name for each in binding.parse_assembly(assembly).functions if each.is_declaration
    ]
    assert all(name.startswith("llvm.") for name in called)


@pytest.mark.parametrize("letter", "ilqILQ")
def test_each_spelling_of_a_c_integer(letter, target):
    """Two of `int`, `long` and `long long` have one size, and which two depends on the system."""
    a = np.arange(5).astype(letter)
    found = sh.jit(lambda x, y, k: x * y + k)(sh.asarray(a), a, a[3])
    np.testing.assert_array_equal(np.asarray(found), a * a + a[3], strict=True)
