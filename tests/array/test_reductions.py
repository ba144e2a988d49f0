"""Reductions and products."""

import numpy as np
import pytest

import shoal as sh
from shoal.array.handle import node_of
from shoal.graph.node import CALL


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "any", "all", "mean", "var", "std"])
def test_along_any_axes(agrees, name):
    agrees(f"xp.{name}(d), xp.{name}(d, 1), d.{name}(axis=(0, -1), keepdims=True)", ulps=16)
    agrees(f"xp.{name}(k, 0), xp.{name}(b, axis=1), u.{name}(), s.{name}(), g.{name}(())", ulps=16)


@pytest.mark.parametrize(
    "source",
    [
        "xp.argmin(d), xp.argmax(d, 1), d.argmin(-1, keepdims=True), i.argmax(keepdims=True)",
        "xp.argmax(b, axis=0), xp.argmin(k, axis=1), xp.argmax(s), xp.argmax(e, axis=0)",
        "xp.sum(k * 14, dtype=xp.int8), xp.sum(f, 0, xp.float64), xp.mean(f, dtype='float64')",
        "xp.count_nonzero(f), xp.count_nonzero(z, axis=0), xp.count_nonzero(b, 1, keepdims=True)",
        "xp.sum(e), xp.prod(e, 1), xp.max(e, 0), xp.any(e), xp.all(e, 1)",
        "xp.var(d, correction=1), xp.std(d, 0, ddof=1), xp.var(z), xp.mean(z, 0), xp.sum(z)",
        "xp.outer(g, u), xp.outer(k, [1, 2]), xp.outer(e, g)",
        "f @ g, f.T @ f, g @ g, g @ f.T, i @ i.T, b @ b.T, u @ i.T, z @ z.T, np.ones((2, 5)) @ f",
        "d @ d.mT, d @ f, g[:4] @ d, d[:, None] @ d.mT, e @ e.T, e.T @ e, k.T @ k",
        "wide @ wide.T, wide @ wide[0], wide[0] @ wide.T, wide[0] @ wide[1], wide[:0] @ wide.T",
        "xp.stack([wide, -wide]) @ wide.T.astype('float32'), wide[:, None] @ wide[..., None]",
        "x = f[:, :5]; x @= x; f",
    ],
)
def test_agrees_with_numpy(agrees, source):
    agrees(source, ulps=16)


def test_averages_of_nothing_are_nan_without_a_warning(target):
    results = sh.mean(sh.zeros(0)), sh.var(sh.zeros(0)), sh.var(sh.ones(1), correction=2)
    assert all(np.isnan(float(result)) for result in results)


def test_variance_far_from_zero(target):
    assert float(sh.var(sh.asarray([-1, 1] * 8, sh.float32) + 2**15)) == 1


@pytest.mark.parametrize(
    ("left", "right", "dtype", "is_call"),
    [
        ((20, 9), (9, 20), "float32", True),
        ((20, 9), (9,), "complex128", True),
        ((20, 8), (8, 20), "float32", False),
        ((20, 99), (99, 20), "int32", False),
        ((99,), (99,), "float64", False),
    ],
)
def test_only_long_float_products_go_to_blas(reference, left, right, dtype, is_call):
    assert (node_of(sh.ones(left, dtype) @ sh.ones(right, dtype)).kind == CALL) == is_call
