import math
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import shoal as sh
from shoal.targets.host import memory
from shoal.targets.host.headroom import headroom

MB = 1 << 20


def ones(*shape, dtype=sh.uint8):
    return sh.broadcast_to(sh.ones((), dtype=dtype), shape)


TOO_LARGE = {
    "a result": lambda x: ones(2**50) + 1,
    "bytes that overflow": lambda x: ones(2**62, dtype=sh.float64) + 1,
    "an intermediate": lambda x: sh.sort(ones(2**50))[0],
    "an upload": lambda x: x + np.broadcast_to(1.0, (2**44, 8)),
    "a library call": lambda x: sh.fft.fft(x, n=2**46),
    "under jit": lambda x: sh.jit(lambda a: a[:, None] + ones(2**46))(x),
}
OVERFLOWING = {
    "zeros": lambda x: sh.zeros((2**40, 2**40)),
    "empty": lambda x: sh.empty((0, 2**70)),
    "add": lambda x: ones(2**32, 1) + ones(2**32),
    "concat": lambda x: sh.concat([ones(2**62)] * 4),
    "tile": lambda x: sh.tile(x, 2**61),
    "repeat": lambda x: sh.repeat(x, 2**61),
    "pad": lambda x: sh.pad(x, 2**62),
    "linspace": lambda x: sh.linspace(0, 1, 2**64),
    "evaluate": lambda x: sh.evaluate(sh.sliding_window_view(ones(2**40), 2**39).sum()),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_too_large_an_array_raises_and_the_others_go_on(target, case):
    x = sh.evaluate(sh.arange(8.0))
    with pytest.raises(MemoryError):
        sh.evaluate(TOO_LARGE[case](x))
    assert float(x.sum()) == 28


@pytest.mark.parametrize("name", OVERFLOWING)
def test_a_size_that_overflows_is_refused_as_either_of_numpys_errors(name):
    with pytest.raises(MemoryError, match=f"{name}: an array of shape .* is too big") as caught:
        OVERFLOWING[name](sh.arange(8.0))
    assert isinstance(caught.value, ValueError)


@pytest.fixture
def room(monkeypatch):
    """A system that would promise any amount, and has 80 MB."""
    memory.pool.clear()
    monkeypatch.setattr(memory, "headroom", lambda: 80 * MB)


def test_memory_that_is_only_promised_is_not_taken(target, room):
    x = sh.ones(100 * MB, dtype=sh.uint8)
    with pytest.raises(MemoryError, match=r"has room for 33,554,432 more; delete some arrays"):
        sh.evaluate(x)
    assert int(x[:1000].sum()) == 1000


def test_the_results_of_one_run_are_weighed_together(room):
    x, y = sh.ones(25 * MB, dtype=sh.uint8), sh.zeros(25 * MB, dtype=sh.uint8)
    with pytest.raises(MemoryError):
        sh.evaluate(x, y)
    assert int(sh.evaluate(x)[-1]) == 1


def test_a_library_calls_own_memory_is_weighed(room):
    with pytest.raises(MemoryError):
        sh.evaluate(sh.argsort(sh.zeros(2 * MB, dtype=sh.float32)))


MEMINFO = {"proc/meminfo": "MemTotal: 9000 kB\nMemAvailable:    5000 kB\nSwapFree: 10 kB\n"}
SYSTEMS = {
    "no /proc": ({}, math.inf),
    "no limit": (MEMINFO | {"proc/self/cgroup": "0::/\n", "memory.max": "max\n"}, 5010 << 10),
    "zfs": (MEMINFO | {"proc/spl/kstat/zfs/arcstats": "hits 4 9\nsize   4   1024\n"}, 5011 << 10),
    "cgroups 2": (
        MEMINFO
        | {
            "proc/self/cgroup": "0::/job/step\n",
            "job/memory.max": "9000\n",
            "job/memory.current": "8000\n",
            "job/memory.stat": "anon 7700\ninactive_file 200\nactive_file 100\n",
            "job/memory.swap.max": "0\n",
        },
        1300,
    ),
    "cgroups 1": (
        MEMINFO
        | {
            "proc/self/cgroup": "4:memory:/job\n",
            "memory/job/memory.limit_in_bytes": "9000\n",
            "memory/job/memory.usage_in_bytes": "8000\n",
            "memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 200\n",
        },
        1200 + (10 << 10),
    ),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_headroom_is_the_least_that_any_limit_leaves(tmp_path, system):
    files, expected = SYSTEMS[system]
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert headroom(tmp_path / "proc", tmp_path) == expected


def test_a_process_that_fills_its_address_space_goes_on():
    program = """
        import resource, shoal as sh
        x = sh.evaluate(sh.arange(1e6))
        pages = int(open("/proc/self/statm").read().split()[0])
        limit = pages * resource.getpagesize() + (200 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        kept = []
        try:
            while True:
                kept.append(sh.evaluate(x + len(kept)))
        except MemoryError:
            print(len(kept) > 5, float(kept[3].min()))
        kept.clear()
        print(float(sh.sort(-x)[0]))
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["True", "3.0", "-999999.0"], done.stderr
