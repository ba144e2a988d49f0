"""10,000 arrays at once and graphs 10,000 deep, lazily and under each transform."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import shoal as sh

COUNT = 10_000
MAX_COMPILES = 30
ROWS = np.random.default_rng(0).integers(0, 99, (COUNT, 16)).astype(np.float32)


def tree(arrays: Sequence[Any]) -> Any:
    while len(arrays) > 1:
        arrays = [sum(arrays[n + 1 : n + 2], arrays[n]) for n in range(0, len(arrays), 2)]
    return arrays[0]


def deep(x: Any) -> Any:
    for _ in range(COUNT // 2):
        x = x * 0.999 + 1
    return x


def _compiled(rows: Sequence[sh.Array]) -> Any:
    x = sh.parameter(rows[0].shape, rows[0].dtype)
    assert sh.explain(deep(x)).kernels
    return sh.compile([x], deep(x))(rows[0])


def _cases() -> dict[str, tuple[Callable[[list[sh.Array]], Any], Any]]:
    total = ROWS.sum(axis=0)
    return {
        "sum": (sum, total),
        "tree": (tree, total),
        "stack": (lambda rows: sh.stack([row.sum() for row in rows]), ROWS.sum(axis=1)),
        "concat": (sh.concat, ROWS.ravel()),
        "outputs": (lambda rows: sh.evaluate(*[row * 2 for row in rows])[-1], ROWS[-1] * 2),
        "jit sum": (sh.jit(sum), total),
        "jit tree": (sh.jit(tree), total),
        "jit deep": (lambda rows: sh.jit(deep)(rows[0]), deep(ROWS[0])),
        "compile": (_compiled, deep(ROWS[0])),
        "vmap": (lambda rows: sh.vmap(deep)(sh.stack(rows[:3])), deep(ROWS[:3])),
    }


def check() -> str:
    figures = []
    for name, (run, expected) in _cases().items():
        rows, started = [sh.asarray(row) for row in ROWS], time.process_time()
        with sh.profile() as profile:
            np.testing.assert_array_equal(sh.to_numpy(run(rows)), expected, err_msg=name)
        figures.append(f"{name} {time.process_time() - started:.1f} s, {profile.compiles} compiles")
        assert profile.compiles <= MAX_COMPILES, figures[-1]
    return "; ".join(figures)
