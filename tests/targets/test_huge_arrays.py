"""Indices past 2^32, in arrays that are never stored. `make loads` has stored ones."""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh

SIDE = 2**17 + 1
SIZE = SIDE * SIDE
PLACES = np.array([0, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**33 + 5, SIZE - 1])
# What is done to `arange(SIZE)`, and where each element of the result comes from.
MOVES = {
    "arithmetic": (lambda x: x * 3 // 2, lambda i: i * 3 // 2),
    "shift": (lambda x: sh.shift(x, 2**32), lambda i: np.maximum(i - 2**32, 0)),
    "roll": (lambda x: sh.roll(x, 2**31 + 3), lambda i: (i - 2**31 - 3) % SIZE),
    "pad": (lambda x: sh.pad(x, (2**32, 0), "reflect"), lambda i: abs(i - 2**32)),
    "flip": (lambda x: x[::-1], lambda i: SIZE - 1 - i),
    "concat": (lambda x: sh.concat([x[-5:], x]), lambda i: (i - 5) % SIZE),
}


@pytest.mark.parametrize("name", MOVES)
def test_elements_far_along_an_array(name):
    move, source = MOVES[name]
    x, run = move(sh.arange(SIZE)), np.arange(2**32 - 100, 2**32 + 100)
    assert_array_equal(x[PLACES], source(PLACES))
    assert_array_equal(x[run[0] : run[-1] + 1], source(run))


@pytest.mark.parametrize("name", ["cpu", "opencl"])
def test_the_far_corner_of_a_transpose(name):
    x = sh.arange(SIZE, device=name).reshape(SIDE, -1).T
    assert_array_equal(x[-1, -2:], [SIZE - 1 - SIDE, SIZE - 1])


def test_a_reduction_over_more_than_2_32_elements():
    rows, columns = np.zeros((2, 2**16 + 1), np.uint8)
    rows[-1], columns[-2] = 3, 4
    x = sh.asarray(rows)[:, None] + sh.asarray(columns)
    assert int(x.sum()) == 7 * len(rows)


def test_random_draws_do_not_repeat_after_2_32():
    draws = sh.random.default_rng(0).random(SIZE)
    assert len(set(draws[:: 2**31].tolist())) == 9


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_long_mask_is_compacted_in_pieces(monkeypatch, share):
    monkeypatch.setattr(importlib.import_module("shoal.array.compaction"), "_MAX_PIECE", 100)
    values = np.random.default_rng(0).random((9, 50))
    values[2:4], values[4:6] = 0.99, 0.01
    x = sh.asarray(values)
    assert_array_equal(x[x < share], values[values < share])
    assert_array_equal(sh.argwhere(x < share), np.argwhere(values < share))


def test_many_short_axes():
    values = np.arange(3 * 2**13).reshape(2, 3, *[2] * 12)
    x, order = sh.asarray(values), np.random.default_rng(0).permutation(14).tolist()
    assert_array_equal(x.T + 1, values.T + 1)
    assert_array_equal(x.transpose(order).cumsum(3), values.transpose(order).cumsum(3))
    assert_array_equal(x.transpose(order).sum((2, 9)), values.transpose(order).sum((2, 9)))


def test_an_array_has_at_most_64_axes():
    x = sh.reshape(sh.arange(2), (1,) * 63 + (2,))
    assert sh.tile(x, 2).ravel().tolist() == [0, 1, 0, 1]
    for too_many in (lambda: sh.stack([x, x]), lambda: sh.add.outer(x, x), lambda: x[None]):
        with pytest.raises(ValueError, match="at most 64 axes"):
            too_many()
