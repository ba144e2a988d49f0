"""Thousands of distinct kernels, with every cache made small: memory and mappings level off.

The targets take turns and the collector runs often, since code is unloaded from inside it.
"""

import gc
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import shoal as sh
from benchmarks.loads import resident_bytes
from shoal.runtime.plans import plans
from shoal.targets.cpu import code_cache as cpu_code
from shoal.targets.gpu import code_cache as gpu_code

ROUNDS = 1500
EVERY = {"cpu": 1, "webgpu": 3, "opencl": 15}  # rounds between a target's kernels
MAX_GROWTH_BYTES = 32 << 20  # over the last two thirds
MAX_NEW_MAPPINGS = 600  # PoCL keeps its latest 128 kernels loaded, with four mappings each


def distinct(number: int) -> Callable[[Any], Any]:
    """A different sequence of operations for each number."""

    def function(x: Any) -> Any:
        for digit in np.base_repr(number + 1, 4):
            x = x * x if digit == "0" else x + 3 if digit == "1" else x ^ 5 if digit == "2" else ~x
        return x

    return function


def _mappings() -> int:
    return len(Path("/proc/self/maps").read_text().splitlines())


def _run(rounds: range) -> tuple[int, int]:
    host = np.arange(64, dtype=np.int32)
    for number in rounds:
        for name in [name for name, every in EVERY.items() if number % every == 0]:
            function, x = distinct(number), sh.asarray(host, device=name)
            cycle: list[Any] = [sh.jit(function) if number % 2 else function]
            cycle += [cycle[0](x), cycle]
            np.testing.assert_array_equal(sh.to_numpy(cycle[1]), function(host))
    gc.collect()
    return resident_bytes(), _mappings()


def check() -> str:
    vars(cpu_code)["MAX_LOADED"] = vars(gpu_code)["MAX_LOADED"] = 8
    plans._capacity = 500
    gc.set_threshold(50, 2, 2)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SHOAL_CACHE_DIR"] = os.environ["POCL_CACHE_DIR"] = folder
        before, after = _run(range(ROUNDS // 3)), _run(range(ROUNDS // 3, ROUNDS))
    growth, mappings = after[0] - before[0], after[1] - before[1]
    kernels = sum(2 * ROUNDS // 3 // every for every in EVERY.values())
    figures = f"{growth / 2**20:+.0f} MB and {mappings:+} mappings over the last {kernels} kernels"
    assert growth <= MAX_GROWTH_BYTES, figures
    assert mappings <= MAX_NEW_MAPPINGS, figures
    return figures
