"""`shift`, `roll` and `pad`."""

import itertools

import numpy as np
import pytest

import shoal as sh
from shoal.array.boundaries import MODES
from shoal.array.handle import node_of
from shoal.graph.layout import ALONG
from shoal.graph.node import Axis


def shifted(values, amounts, mode):
    """A shift is a slice of a pad."""
    padded = np.pad(values, [(abs(n), abs(n)) for n in amounts], mode)
    starts = [abs(n) - n for n in amounts]
    return padded[tuple(slice(at, at + n) for at, n in zip(starts, values.shape))]


@pytest.mark.parametrize(
    "source",
    [
        "xp.roll(f, 1, 0), xp.roll(f, -9, axis=1), xp.roll(f, 3), xp.roll(f, (1, 2), (0, 1))",
        "xp.roll(f, 2, (0, 1)), xp.roll(f, (1, 2), 1), xp.roll(f, (1, 2)), xp.roll(e, 1, 1)",
        "xp.roll(s, 1), xp.roll(g, xp.asarray(2)), xp.roll(f, [1, 1], [0, 0]), xp.roll(k, 1, 1)",
        "xp.pad(f, 1), xp.pad(i, (2, 0), constant_values=7.5), xp.pad(e, 1), xp.pad(f, 0)",
        "xp.pad(f, ((1, 2), (3, 0)), constant_values=((1, 2), (3, 4)))",
        "xp.pad(g, 2, constant_values=(1, 2)), xp.pad(e, [[1], [2]], constant_values=(1, 2))",
        "xp.pad(e, ((1, 1), (0, 0)), 'edge'), xp.pad(g, 1, constant_values=s)",
        *[f"xp.pad(f, ((1, 2), (0, 3)), '{m}'), xp.pad(k, (13, 22), '{m}')" for m in MODES],
    ],
)
def test_agrees_with_numpy(agrees, source):
    agrees(source)


@pytest.mark.parametrize("mode", MODES)
def test_shift_along_several_axes(target, assert_same, mode):
    values = np.arange(1, 36).reshape(5, 7)
    x = sh.asarray(values)
    assert_same(sh.shift(x, (2, -1), mode=mode), shifted(values, (2, -1), mode))
    assert_same(sh.shift(x, 9, axis=-1, mode=mode), shifted(values, (0, 9), mode))
    assert_same(sh.shift(x, -1, (1, 0), mode=mode), shifted(values, (-1, -1), mode))


@pytest.mark.parametrize("mode", MODES)
def test_shift_by_every_amount(reference, assert_same, mode):
    for length, amount in itertools.product((1, 2, 3, 4), range(-17, 18)):
        values = np.arange(1, length + 1)
        assert_same(sh.shift(values, amount, mode=mode), shifted(values, [amount], mode))


@pytest.mark.parametrize(
    ("amount", "mode", "axis"),
    [
        (1, "edge", Axis(((1, 1),), -1, "edge")),
        (-(10**30), "edge", Axis(((1, 1),), 9, "edge")),
        (10**30, "constant", Axis(((1, 1),), -10, "constant")),
        (9, "wrap", Axis(((1, 1),), 1, "wrap")),
        (18 * 10**30 + 2, "reflect", Axis(((1, 1),), -2, "reflect")),
    ],
)
def test_a_shift_is_one_reindex_with_a_small_offset(reference, amount, mode, axis):
    x = sh.asarray(np.ones((3, 10)))
    node = node_of(sh.shift(x, amount, 1, mode=mode))
    assert node.attr == (ALONG[0], axis)
    assert node.args[0] is node_of(x)


def test_known_answers(target):
    x = sh.asarray([1, 2, 3, 4])
    assert ((sh.shift(x, 1) + x + sh.shift(x, -1)) / 3).tolist() == [4 / 3, 2, 3, 11 / 3]
    assert sh.shift(x, x[0], mode="constant", fill=x[3]).tolist() == [4, 1, 2, 3]
    signal = sh.asarray([7, 2, 5, 9, 3, 8, 6, 4])
    filtered = sum(a * sh.shift(signal, i) for i, a in enumerate([2, 5, 7, 4, 3]))
    assert filtered.tolist() == [147, 137, 118, 106, 115, 120, 124, 133]
