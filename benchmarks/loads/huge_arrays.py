"""Stored arrays of more than 2^32 bytes on `cpu`. It needs 10 GB of memory and 4.3 GB of disk."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import shoal as sh

ROWS, COLUMNS = 65_540, 65_550
SIZE = ROWS * COLUMNS
# Either side of each place where a 32-bit index would wrap.
PLACES = np.array([0, 5, 2**31 - 1, 2**31, 2**31 + 7, 2**32 - 1, 2**32, 2**32 + 9, SIZE - 1])
MARKS = np.array([1, 2, 3, 4, 5, 6, 7, 9, 8], np.uint8)
TOTAL = int(MARKS.sum())

Case = tuple[str, Callable[[], Any], Any]


@sh.kernel
def _add_position(i: int, x: Any, out: Any) -> None:
    out[i] = x[i] + i % 251


@sh.kernel
def _turn(t: Any, x: Any, out: Any) -> None:
    if t.inside:
        out[t.index[1], t.index[0]] = x[t.index]


def _at(x: sh.Array, places: Any = PLACES) -> Any:
    """Some elements, read by NumPy once the whole array is stored."""
    return np.asarray(sh.evaluate(x)).reshape(-1)[places]


def _changed(x: sh.Array, change: Callable[[sh.Array], object]) -> Any:
    y = x.copy()
    change(y)
    return _at(y)


def _reloaded() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        sh.save(Path(folder, "huge.npy"), marked())
        return _at(sh.load(Path(folder, "huge.npy")))


def _launched(kernel: Any, x: sh.Array, places: Any, **options: Any) -> Any:
    out = sh.empty(x.shape[::-1], dtype=x.dtype)
    sh.parallel_for_each(x.shape if x.ndim > 1 else x.size, kernel, x, out, **options)
    return _at(out, places)


def _draws_are_wrong() -> Any:
    """Whether the whole draw differs from parts that are drawn alone, or repeats itself."""
    places = np.array([[0], [2**31], [2**32]]) + np.arange(64)
    draws = sh.random.default_rng(0).random(SIZE, dtype=sh.float32) < 0.5
    alone = np.asarray(draws[places])
    return (_at(draws, places) != alone).any() or len({run.tobytes() for run in alone}) < 3


def _cases(x: sh.Array) -> Iterator[Case]:
    grid, (rows, columns) = x.reshape(ROWS, COLUMNS), np.divmod(PLACES, COLUMNS)
    turned, even = columns * ROWS + rows, PLACES % 2 == 0
    by_row, by_column = np.bincount(rows, MARKS, ROWS), np.bincount(columns, MARKS, COLUMNS)
    yield "element-wise", lambda: _at(x * 3 + 1), MARKS * 3 + 1
    yield "shift", lambda: _at(sh.shift(x, 2), PLACES[:-1] + 2), MARKS[:-1]
    yield "roll", lambda: _at(sh.roll(x, 2**31 + 3), (PLACES + 2**31 + 3) % SIZE), MARKS
    yield (
        "stencil",
        lambda: _at(grid + sh.roll(grid, 3, 0) + sh.shift(grid, 3, 1)),
        MARKS + (PLACES == 0),
    )
    yield "flip", lambda: _at(x[::-1] + 0, SIZE - 1 - PLACES), MARKS
    yield "step", lambda: _at(x[::2] + 0, PLACES[even] // 2), MARKS[even]
    yield "long step", lambda: x[:: 2**31] + 0, [1, 4, 7]
    yield "transpose", lambda: _at(grid.T + 0, turned), MARKS
    yield "concat", lambda: _at(sh.concat([x[-1:], x]), PLACES + 1), MARKS
    yield "sum", x.sum, TOTAL
    yield "count", lambda: sh.count_nonzero(x == 0), SIZE - len(MARKS)
    yield "mean", lambda: abs(x.mean() * SIZE - TOTAL) < 1e-6, True
    yield "row sums", lambda: grid.sum(axis=1), by_row
    yield "column sums", lambda: grid.sum(axis=0), by_column
    yield "argmax", x.argmax, 2**32 + 9
    yield "argmax of a grid", grid.argmax, 2**32 + 9
    yield "scan", lambda: _at(sh.cumsum(x, dtype=sh.uint8)), MARKS.cumsum()
    yield "scan of columns", lambda: _at(sh.cumsum(grid, 0, sh.uint8))[-1], by_column[-1]
    yield "gather", lambda: x[sh.asarray(PLACES)], MARKS
    yield "gather by int32", lambda: grid[rows.astype("i4"), columns.astype("i4")], MARKS
    yield "gather from the end", lambda: x[np.array([-1], "i4")], [8]
    yield "scatter", lambda: _changed(x, lambda y: sh.add.at(y, PLACES, MARKS)), 2 * MARKS
    yield (
        "masked write",
        lambda: _changed(x, lambda y: y.__setitem__(y > 6, 0)),
        MARKS * (MARKS < 7),
    )
    yield "masked sum", lambda: x[x > 6].sum(), 24
    yield "mask", lambda: x[x > 0], MARKS
    yield "nonzero", lambda: sh.nonzero(x)[0], PLACES
    yield "bincount", lambda: sh.bincount(x), [SIZE - len(MARKS)] + [1] * len(MARKS)
    yield "random", _draws_are_wrong, False
    yield "kernel", lambda: _launched(_add_position, x, PLACES), (MARKS + PLACES % 251) % 256
    yield "tiled kernel", lambda: _launched(_turn, grid, turned, tile=(32, 32)), MARKS


def marked() -> sh.Array:
    x = sh.zeros(SIZE, dtype=sh.uint8, device="cpu")
    x[PLACES] = MARKS
    return sh.evaluate(x)


def check() -> str:
    np.testing.assert_array_equal(_reloaded(), MARKS, "save and load")
    cases = [*_cases(marked())]
    for name, compute, expected in cases:
        np.testing.assert_array_equal(np.asarray(compute()), expected, name)
    return f"{len(cases) + 1} operations are right on an array of {SIZE:,} bytes"
