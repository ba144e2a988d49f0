"""Sorts give the results of NumPy's stable sort, to the sign of each zero."""

import numpy as np
import pytest

import shoal as sh
from shoal.graph.node import Call
from shoal.targets.host.library import run_call

SPECIAL = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf]


@pytest.mark.parametrize(
    "source",
    [
        "[xp.sort(x) for x in (f, i, u, b, z, k, e)]",
        "xp.sort(d, 0), xp.sort(d, axis=1, kind='heapsort'), xp.sort(d, axis=None)",
        "xp.sort(f.T[::-2] * 2) + 1",
        "[xp.argsort(x, stable=True) for x in (f, i, u, b, z, k, e, s)]",
        "xp.argsort(d, 0, 'stable'), d.argsort(None, kind='mergesort')",
        "xp.argsort(xp.arange(9) * 4 % 9, stable=False)",
        "before = f + 0; f[1:].sort(axis=0); f, before",
    ],
)
def test_agrees_with_numpy(agrees, source):
    agrees(source)


def test_descending_keeps_equal_elements_in_order(target, assert_same):
    x = sh.asarray([[0.0, 2.0, -0.0, 2.0, np.nan]]).T
    assert_same(sh.sort(x, axis=0, descending=True).T, np.array([[np.nan, 2, 2, 0.0, -0.0]]))
    assert_same(sh.argsort(x, axis=0, descending=True).T, np.array([[4, 1, 3, 0, 2]]))


@pytest.mark.parametrize("shape", [(100,), (3, 70), (1, 270_001), (2, 701, 100)])
@pytest.mark.parametrize("dtype", ["int16", "int32", "uint32", "uint64", "float32", "float64"])
def test_long_sorts_are_stable_on_several_threads(shape, dtype):
    rng = np.random.default_rng(0)
    x = rng.integers(-500, 500, shape).astype(dtype)
    if x.dtype.kind == "f":
        x = np.where(rng.random(shape) < 0.2, rng.choice(SPECIAL, shape), x / 8).astype(dtype)
    values, order = np.empty_like(x), np.empty(shape, np.int64)
    run_call(Call("sort"), [x], values, threads=3)
    run_call(Call("argsort", (("stable", True),)), [x], order, threads=3)
    wanted = np.sort(x, stable=True)
    np.testing.assert_array_equal(values, wanted)
    np.testing.assert_array_equal(np.signbit(values[wanted == 0]), np.signbit(wanted[wanted == 0]))
    np.testing.assert_array_equal(order, np.argsort(x, stable=True))


def test_argsort_without_ties(target, assert_same):
    x = np.random.default_rng(0).random(200)
    assert_same(sh.argsort(x), np.argsort(x))


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("xp.sort(s)", np.exceptions.AxisError),
        ("xp.argsort(f, 2)", np.exceptions.AxisError),
        ("xp.sort(f, kind='bubble')", ValueError),
        ("f.sort(axis=None)", TypeError),
    ],
)
def test_misuse_raises_what_numpy_raises(run, source, error):
    for xp in (np, sh):
        with pytest.raises(error):
            run(source, xp)
