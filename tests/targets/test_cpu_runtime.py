"""The thread pool, the limits that size it, and the caches."""

import os
import subprocess
import sys
import textwrap

import pytest

import shoal as sh
from shoal.targets import disk_cache
from shoal.targets.cpu import threads
from shoal.targets.cpu.llvm.machine import Processor, object_code
from shoal.targets.host.limits import usable_cores, usable_memory
from shoal.targets.host.memory import PooledBuffer


def run_python(code, **environment):
    command = [sys.executable, "-W", "ignore", "-c", "import shoal as sh\n" + textwrap.dedent(code)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_second_process_loads_kernels_from_disk_and_ignores_damaged_ones(tmp_path):
    program = """
        with sh.profile() as p:
            total = int((sh.arange(100) * 3).sum())
        print(total, p.compiles)
    """
    assert run_python(program, SHOAL_CACHE_DIR=str(tmp_path)) == ["14850", "1"]
    assert run_python(program, SHOAL_CACHE_DIR=str(tmp_path)) == ["14850", "0"]
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert run_python(program, SHOAL_CACHE_DIR=str(tmp_path)) == ["14850", "1"]
    assert run_python(program, SHOAL_CACHE_DIR=str(entry / "not a folder")) == ["14850", "1"]


def test_the_disk_cache_is_pruned_oldest_first(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOAL_CACHE_DIR", str(tmp_path))
    disk_cache.keep("old", bytes(1000))
    os.utime(next(tmp_path.iterdir()), (0, 0))
    disk_cache.keep("new", bytes(1000))
    disk_cache.prune(1500)
    assert (disk_cache.fetch("old"), disk_cache.fetch("new")) == (None, bytes(1000))


def test_workers_start_on_demand_sleep_when_idle_and_restart_after_a_fork():
    program = """
        import os, pathlib, time
        import numpy  # whose BLAS starts threads of its own

        def tasks():
            return set(pathlib.Path("/proc/self/task").iterdir())

        def state(task):
            return (task / "stat").read_text().rpartition(")")[2].split()[0]

        def work():
            before = tasks()
            return int((sh.arange(4_000_000) % 7).sum()), tasks() - before

        total, workers = work()
        while any(state(worker) != "S" for worker in workers):
            time.sleep(0.01)
        print(total, len(workers), len(work()[1]), flush=True)
        if os.fork() == 0:
            total, workers = work()
            print(total, len(workers), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(program, SHOAL_NUM_THREADS="4") == ["11999994", "3", "0", "11999994", "3"]


def test_the_thread_count_follows_affinity():
    program = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(sh.target("cpu").threads)
    """
    assert run_python(program, SHOAL_NUM_THREADS="") == ["1"]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/a/b",
            {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.max": "4096"},
        ),
        (
            "4:cpu,cpuacct:/a\n3:memory:/a",
            {
                "cpu/a/cpu.cfs_quota_us": "100000",
                "cpu/a/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "4096",
            },
        ),
    ],
)
def test_cgroup_limits_apply(tmp_path, membership, files):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path, tmp_path / "membership") == 1
    assert usable_memory(tmp_path, tmp_path / "membership") == 4096


@pytest.mark.parametrize("triple", ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"])
def test_the_pool_compiles_for_other_processors(triple):
    assert object_code(threads.assembly(triple), Processor(triple, "generic", "")).startswith(
        b"\x7fELF"
    )


def test_a_freed_buffer_is_used_again():
    address = PooledBuffer(3_000_000).address
    assert PooledBuffer(2_990_000).address == address


def test_an_impossible_allocation_is_a_memory_error():
    with pytest.raises(MemoryError):
        sh.evaluate(sh.ones((1 << 30, 1 << 25)))
    assert sh.ones(2).tolist() == [1, 1]


def test_targets_are_found_by_name():
    assert sh.target("cpu") is sh.target("cpu:0") is not sh.target("cpu", threads=3)
    with pytest.raises(ValueError, match="from 1 to"):
        sh.target("cpu", threads=0)
    with pytest.raises(ValueError, match="no target is named 'gpu'"):
        sh.target("gpu")


def test_another_package_adds_a_target_through_its_entry_point(tmp_path):
    (tmp_path / "abacus.py").write_text(
        "from shoal.targets.reference import ReferenceTarget\n"
        "class Abacus(ReferenceTarget):\n    name = 'abacus'\n"
    )
    (metadata := tmp_path / "abacus-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: abacus\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[shoal.targets]\nabacus = abacus:Abacus\n")
    program = (
        "x = sh.arange(4, device='abacus').sum()\n"
        "print(x.device.name, int(x), x.device in sh.targets())"
    )
    assert run_python(program, PYTHONPATH=str(tmp_path)) == ["abacus", "6", "True"]
