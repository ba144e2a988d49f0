"""The functions made of gathers, scatters and scans, against NumPy."""

import re

import numpy as np
import pytest

import shoal as sh

ODD = "v = xp.asarray([2, np.nan, -np.inf, 2, 0, np.nan, np.inf, 1]); "
EXACT = [
    "xp.take(f, [3, -1]), xp.take(d, i[:2] % 4, axis=1), xp.take(g, 2)",
    "xp.take(g, b), xp.take(g, [])",
    "xp.take(g, i, mode='wrap'), xp.take(f, k, 1, mode='clip'), xp.take(g, [99], mode='clip')",
    "xp.take_along_axis(f, i % 7 - 3, axis=1), xp.take_along_axis(f, k % 5, axis=0)",
    "xp.take_along_axis(k, i % 5, axis=0), xp.take_along_axis(f, u, axis=None)",
    "xp.put_along_axis(f, k % 7, -g[:5, None], 1); xp.put_along_axis(i, u, 1, None); f, i",
    "*xp.nonzero(d), *xp.where(b), *xp.nonzero(e), *xp.nonzero(f > -99), *xp.nonzero(z)",
    "xp.flatnonzero(i), xp.argwhere(b), xp.argwhere(s), xp.argwhere(f > 99)",
    "xp.repeat(g, u), xp.repeat(f, [0, 2, 0, 1, 0], 0), xp.repeat(g, [2]), xp.repeat(g, u * 0)",
    "xp.cumsum(f), xp.cumsum(b, 0), xp.cumprod(u), xp.cumsum(k, 0, 'int8'), xp.cumsum(s)",
    "xp.cumsum(e, 0), xp.cumulative_sum(e, axis=1, include_initial=True), xp.cumsum(z, 1)",
    "xp.cumsum(f, 0, out=f); xp.take(g, u % 7, out=g); f, g",
    "xp.cumulative_sum(g), xp.cumulative_prod(i, axis=0, include_initial=True)",
    "xp.diff(f), xp.diff(d, 2, 1), xp.diff(b), xp.diff(u, 9), xp.diff(i, prepend=0, append=k)",
    "t = xp.sort(g); xp.searchsorted(t, f), xp.searchsorted(t, i, 'right'), xp.searchsorted(t, 0)",
    "xp.searchsorted(g, f, sorter=xp.argsort(g)), xp.searchsorted(g[:0], f)",
    "xp.searchsorted(xp.sort(u), 300), xp.searchsorted(xp.sort(u), -1)",
    ODD + "xp.searchsorted(xp.sort(v), v), xp.searchsorted(xp.sort(v), v, side='right')",
    "xp.isin(i, u), xp.isin(f, d, invert=True), xp.isin(3, i), xp.isin(i, 3), xp.isin(i, [])",
    "xp.isin(i, xp.astype(i[:3], 'uint64')), xp.isin(xp.astype(i, 'uint64'), i[:3])",
    "xp.unique(i, True, True, True)",
    "xp.unique(b), xp.unique(e), xp.unique(s), *xp.unique(z, return_counts=True)",
    "xp.unique(b[:2], True, True, True, axis=1)",
    ODD + "*xp.unique(v, True, True, True), *xp.unique_counts(v), *xp.unique_inverse(i)",
    "*xp.unique_all(i), *xp.unique_all(e), xp.sort(xp.unique_values(i))",
    "xp.interp(d, xp.arange(7) / 2 - 2, g), xp.interp(f, [0], [3], 1, 2)",
    "xp.interp(1, [0, 2], g[:2])",
    ODD + "xp.interp(v, [0, 1, 2, 3], [1, np.inf, np.inf, 0])",
    ODD + "xp.interp(v / 4, [0, 1], [np.inf, 1])",
    "xp.interp(f, [-1, 0, 1], z[0, :3], left=1j), xp.interp(i, [7, 1, 2], g[:3], period=4)",
    "*xp.gradient(f), xp.gradient(i, 0.5, axis=0)",
    "xp.gradient(d, 2, 4, axis=(0, 2), edge_order=2)",
    "x = xp.zeros(7); xp.add.at(x, i % 7, f); xp.subtract.at(x, [0, 0], 1); x",
    "xp.minimum.at(f, (k % 5, u % 7), g); xp.maximum.at(k, [0, 0], [[7], [-200]]); f, k",
    "xp.multiply.at(i.T, [1, 1], 2); xp.add.at(i, b, 1); xp.add.at(i, np.s_[1:], k[1:]); i",
    "xp.bitwise_xor.at(i, u % 5, 3); xp.bitwise_or.at(u, [1, 1], 16); i, u",
    "xp.add.at(z, [0, 0], 1j); np.add.at(g, u % 3, g); z, g",
    "f.take([1], 0), f.cumsum(1), u.cumprod(), *b.nonzero(), g.repeat(u), np.take(f, u)",
    "n = xp.argmax(g) - 30; xp.roll(f, n), xp.roll(d, (n, 1, n), (0, 1, 0))",
    "xp.roll(f, u[:2], (0, 1)), xp.roll(e, u[0], 1)",
]


@pytest.mark.parametrize("source", EXACT)
def test_agrees(agrees, source):
    agrees(source)


@pytest.mark.parametrize("edge_order", [1, 2])
def test_gradient_with_coordinates(target, edge_order):
    rng = np.random.default_rng(0)
    f, ys, xs = rng.random((5, 9)), np.cumsum(1 + rng.random(5)), np.arange(9) ** 2
    got = sh.gradient(f, ys, xs, edge_order=edge_order)
    np.testing.assert_allclose(got, np.gradient(f, ys, xs, edge_order=edge_order), atol=1e-14)


def test_searchsorted_at_every_length(reference):
    for length in range(20):
        table, values = np.arange(length) // 2 * 2, np.arange(-1, 21)
        for side in ("left", "right"):
            got = sh.searchsorted(table, values, side=side)
            np.testing.assert_array_equal(got, np.searchsorted(table, values, side))


@pytest.mark.parametrize(("window", "axis"), [((2, 3), None), (3, 1), ((2, 2), (0, 0)), (0, 0)])
def test_sliding_windows_are_a_read_only_view(target, assert_same, window, axis):
    host = np.arange(20).reshape(4, 5)
    x = sh.asarray(host)
    got = sh.sliding_window_view(x, window, axis)
    wanted = np.lib.stride_tricks.sliding_window_view(host, window, axis)
    x[1] = host[1] = -1
    assert_same(
        (got, got[1:].sum(-1), got.reshape(-1)), (wanted, wanted[1:].sum(-1), wanted.ravel())
    )
    with pytest.raises(ValueError, match="read-only"):
        got[0] = 0


@pytest.mark.parametrize("mode", ["edge", "wrap", "reflect", "symmetric", "constant"])
def test_shift_by_a_traced_amount(target, mode):
    x, options = np.arange(20).reshape(4, 5), {"mode": mode, "fill": 7 * (mode == "constant")}
    moved = sh.jit(lambda x, n: sh.shift(x, (n, -2), **options))
    amounts = [*map(np.int64, (*range(-9, 10), -(2**63), 2**63 - 1)), np.uint64(2**64 - 1)]
    for amount in amounts:
        wanted = sh.shift(sh.asarray(x, device="reference"), (int(amount), -2), **options)
        np.testing.assert_array_equal(moved(x, np.array(amount)), np.asarray(wanted))


@pytest.mark.parametrize(
    ("source", "error", "text"),
    [
        ("xp.take(g, [7])", IndexError, "take: index 7 is out of bounds"),
        ("xp.take(g, g)", TypeError, "take: the indices must be integers"),
        ("xp.take(g, [0], mode='edge')", ValueError, "use raise, wrap or clip"),
        ("xp.take_along_axis(f, u, 0)", ValueError, "the same number of axes"),
        ("xp.take_along_axis(f, i[:2], 1)", IndexError, "apart from axis 1"),
        ("xp.nonzero(s)", ValueError, "nonzero: a 0-d array"),
        ("xp.where(b, f)", ValueError, "both x1 and x2"),
        ("xp.repeat(g, [1, 2])", ValueError, "counts of shape (2,) for axis 0"),
        ("xp.repeat(g[:2], [1, -2])", ValueError, "the count -2 is negative"),
        ("xp.repeat(g, g)", TypeError, "the counts must be integers"),
        ("xp.cumulative_sum(f)", ValueError, "pass axis="),
        ("xp.diff(g, -1)", ValueError, "must not be negative"),
        ("xp.searchsorted(f, 1)", ValueError, "must be a vector"),
        ("xp.searchsorted(g, 1, side='up')", ValueError, "side must be"),
        ("xp.interp(f, g, g[1:])", ValueError, "vectors of one length"),
        ("xp.gradient(k)", ValueError, "axis 1 of shape (5, 1) is too short"),
        ("xp.gradient(d, 1, 2)", TypeError, "2 spacings for 3 axes"),
        ("xp.add.at(g, [7], 1)", IndexError, "add.at: index 7 is out of bounds"),
        ("xp.add.at(g, [0, 1], g)", ValueError, "shape (7,) cannot be broadcast to shape (2,)"),
    ],
)
def test_misuse(reference, run, source, error, text):
    with pytest.raises(error, match=re.escape(text)):
        run(source, sh)
    with pytest.raises(error):
        run(source, np)


def test_floats_are_not_accumulated_in_integers(reference):
    with pytest.raises(TypeError, match="float64 result cannot be accumulated"):
        sh.add.at(sh.arange(3), [0], 0.5)
