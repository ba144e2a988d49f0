"""What a cache lets go of is really freed, and loading never depends on where memory lies."""

import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import shoal as sh
from benchmarks.loads.caches import distinct
from shoal.runtime import piecewise
from shoal.runtime.plans import PlanCache
from shoal.targets.cpu.llvm import machine

SCALE = "define double @scale(double %x) { %y = fmul double %x, 1.25\n ret double %y }"

# Leaves only single pages free among the mappings, 3 GB apart.
FRAGMENTED = f"""
import ctypes, mmap
from shoal.targets.cpu.llvm.machine import Library, host, object_code

code = object_code({SCALE!r}, host())
first = Library(code, "scale")
libc, page, gap = ctypes.CDLL(None), mmap.PAGESIZE, 3 << 30
libc.mmap.restype = ctypes.c_size_t
libc.mmap.argtypes = [ctypes.c_size_t] * 2 + [ctypes.c_int] * 3 + [ctypes.c_long]
libc.munmap.argtypes = [ctypes.c_size_t] * 2

def reserve(nbytes):
    return libc.mmap(0, nbytes, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)

start = reserve(8 * gap)
while reserve(page) > start:
    pass
for number in range(1, 8):
    libc.munmap(start + number * gap, page)
second = Library(code, "scale")
print(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(second.addresses["scale"])(2))
"""


def test_code_loads_in_a_fragmented_address_space():
    command = [sys.executable, "-c", FRAGMENTED]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "2.5\n"), done.stderr


def test_dropped_code_is_unmapped_and_its_linker_replaced():
    def executable_pages():
        lines = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
        spans = [line[0].split("-") for line in lines if "x" in line[1] and len(line) == 5]
        return sum(int(stop, 16) - int(start, 16) for start, stop in spans) // 4096

    code = machine.object_code(SCALE, machine.host())
    libraries = [machine.Library(code, "scale") for _ in range(100)]
    loaded, linkers = executable_pages(), machine._linker.cache_info().misses
    libraries.clear()
    assert executable_pages() <= loaded - 100
    for _ in range(64):
        machine.Library(code, "scale")
    assert machine._linker.cache_info().misses == linkers + 2


def test_an_evicted_plan_lets_go_of_its_webgpu_pipelines(monkeypatch):
    monkeypatch.setattr(piecewise, "plans", PlanCache(capacity=1))
    host = np.arange(8, dtype=np.int32)
    x, counts = sh.asarray(host, device="webgpu"), []
    for function in map(distinct, range(4)):
        assert_array_equal(sh.to_numpy(function(x)), function(host))
        gc.collect()
        counts.append(len(x.device.pool.device._bindings))
    assert counts[-1] <= counts[0]


def test_targets_of_finished_executors_are_freed(monkeypatch):
    monkeypatch.setattr(piecewise, "plans", PlanCache(capacity=1))
    targets, pools = [], []
    for number in range(20):
        with ThreadPoolExecutor(1) as executor:
            target = sh.target("cpu", executor=executor)
            assert sh.arange(3, device=target).tolist() == [0, 1, 2]
            targets.append(weakref.ref(target))
            pools.append(weakref.ref(target._pool))
            if number == 0:
                first = executor, target
    gc.collect()
    assert (targets[1](), pools[1]()) == (None, None)
    assert sh.target("cpu", executor=first[0]) is first[1]
