"""`vmap` gives what a NumPy loop gives."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh

RNG = np.random.default_rng(0)
X, Y = RNG.integers(-9, 9, (2, 3, 4, 5)).astype(np.float64)
K = np.array([2, 0, -1])


def _assign(xp, x, y, k):
    z = x.copy()
    z[1:, ::2] = y[:-1, ::2] * 2
    z[0] += k
    return z


def _scatter(xp, x, y, k):
    z = x.copy()
    z[k] = y[0]
    xp.add.at(z, xp.asarray([1, 1, 3]), y[1:])
    return z


def _masked(xp, x, y, k):
    z = x.copy()
    z[y > k] = 0
    return z


PROGRAMS = {
    "map": lambda xp, x, y, k: xp.where(x > k, x * y[0], 1.5) + k,
    "views": lambda xp, x, y, k: x.T[::-1, 1:] + y[None, 0, :3],
    "reshape": lambda xp, x, y, k: x.reshape(2, 10) + y.reshape(-1)[:10],
    "concat": lambda xp, x, y, k: xp.concat([x, y, xp.ones((4, 1))], axis=1),
    "assign": _assign,
    "reduce": lambda xp, x, y, k: x.sum(axis=0) + y.max() + x.argmin(axis=0) + (x + y).argmax(),
    "pad": lambda xp, x, y, k: xp.pad(x, 2, mode="reflect") + xp.pad(y, 2, constant_values=k),
    "roll": lambda xp, x, y, k: xp.roll(x, k, 1) + xp.roll(y, 1),
    "scan": lambda xp, x, y, k: xp.cumulative_sum(x + y, axis=0),
    "gather": lambda xp, x, y, k: x[k] + y[xp.asarray([3, 0]), k][:, None],
    "scatter": _scatter,
    "masked": _masked,
    "matmul": lambda xp, x, y, k: x @ y.T + (x @ y[0]) + y[0] @ x[0],
    "sort": lambda xp, x, y, k: xp.sort(x + y, axis=0),
    "fft": lambda xp, x, y, k: xp.fft.rfft(x + y, axis=0),
    "solve": lambda xp, x, y, k: xp.linalg.solve(x[:, :4] + 40 * xp.eye(4), y[:, 0]),
    "empty": lambda xp, x, y, k: x[:0] + y[:0].sum(),
}


def _looped(function, args, axes):
    slices = [[x if axis is None else x[n] for x, axis in zip(args, axes)] for n in range(3)]
    return np.stack([function(np, *each) for each in slices])


@pytest.mark.parametrize("axes", [(0, 0, 0), (0, None, None), (None, 0, 0)], ids=str)
@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_a_loop(name, axes, target):
    args = [x if axis == 0 else np.asarray(x[0]) for x, axis in zip((X, Y, K), axes)]
    found = sh.vmap(lambda *each: PROGRAMS[name](sh, *each), axes)(*args)
    np.testing.assert_allclose(found, _looped(PROGRAMS[name], args, axes), atol=1e-12, strict=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_nests_under_jit(name, reference):
    inner = sh.vmap(lambda *each: PROGRAMS[name](sh, *each), (0, None, 0))
    found = sh.jit(sh.vmap(inner, (None, 0, None)))(X, Y, K)
    expected = np.stack([_looped(PROGRAMS[name], (X, y, K), (0, None, 0)) for y in Y])
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("size", [0, 1])
@pytest.mark.parametrize("name", PROGRAMS)
def test_tiny_batches(name, size, reference):
    found = sh.vmap(lambda *each: PROGRAMS[name](sh, *each))(X[:size], Y[:size], K[:size])
    expected = _looped(PROGRAMS[name], (X, Y, K), (0, 0, 0))[:size]
    np.testing.assert_allclose(found, expected, atol=1e-12, strict=True)


def test_axes_are_nested_like_the_arguments(reference):
    def function(pair, scale, *, offset):
        return {"sum": pair["x"] * scale + pair["y"] + offset, "fixed": (pair["y"], 7, None)}

    mapped = sh.vmap(function, ({"y": None, "x": -1}, None), {"sum": 1, "fixed": (None, 0, None)})
    found = mapped({"x": X[0], "y": Y[0, :, 0]}, 2, offset=np.arange(5))
    assert_array_equal(found["sum"], X[0] * 2 + Y[0, :, :1] + np.arange(5))
    assert_array_equal(found["fixed"][0], Y[0, :, 0])
    assert found["fixed"][1].tolist() == [7] * 5
    assert found["fixed"][2] is None


def test_is_lazy_and_fuses():
    x = sh.asarray(X, device="cpu")
    with sh.profile() as profile:
        y = sh.vmap(sh.jit(lambda row: row * 2 + 1), 1, 1)(x) - x
    assert profile.launches == 0
    assert len(sh.explain(y).kernels) == 1
    assert "row * 2 + 1" in str(sh.explain(y))


@pytest.mark.parametrize("transform", [lambda f: f, sh.jit])
@pytest.mark.parametrize("convert", [np.array, sh.asarray])
def test_writes_reach_the_caller(transform, convert, target):
    def clear(column, value):
        column[0] = value

    x, expected = convert(X), X.copy()
    transform(sh.vmap(clear, (1, 0)))(x[1:], np.arange(4.0))
    expected[1] = np.arange(4.0)[:, None]
    assert_array_equal(x, expected)


def test_captured_arrays_keep_their_values(reference):
    count = sh.asarray(1) + 1
    assert_array_equal(sh.vmap(lambda x: x[: int(sh.materialize(count))])(X), X[:, :2])


def test_an_inner_function_sees_the_outer_slice(target):
    found = sh.vmap(lambda a: sh.vmap(lambda b: a * 10 + b)(sh.arange(2)))(sh.arange(3))
    assert found.tolist() == [[0, 1], [10, 11], [20, 21]]


def test_a_deep_function_needs_no_deep_stack(reference):
    def count(x):
        for _ in range(3000):
            x = x + 1
        return x

    assert sh.vmap(count)(sh.arange(2)).tolist() == [3000, 3001]


def test_a_late_error_names_the_line(target):
    picked = sh.vmap(lambda row, n: row[n])(X[0], np.array([0, 1, 5, 2]))
    with pytest.raises(IndexError, match=r"row\[n\]"):
        sh.evaluate(picked)


def test_shared_writes_are_refused(reference):
    x, total = sh.asarray(X), sh.zeros((4, 5))
    with pytest.raises(ValueError, match="not mapped"):
        sh.vmap(total.__iadd__)(x)
    with pytest.raises(ValueError, match="shares its memory"):
        sh.vmap(lambda row: row.__iadd__(x[0]))(x)
    assert not total.any()
    assert_array_equal(x, X)


@pytest.mark.parametrize(
    ("options", "args", "message"),
    [
        ({}, (X, Y[:2]), "3 for 'x', 2 for 'y'"),
        ({}, (X, 2.0), "'y' is of type float"),
        ({"in_axes": None}, (X, Y), "no argument is mapped"),
        ({"in_axes": (0,)}, (X, Y), "in_axes is not nested like"),
        ({"in_axes": 3}, (X, Y), "axis 3 is out of bounds"),
        ({"out_axes": None}, (X, Y), "depends on a mapped argument"),
        ({"out_axes": (0, 0)}, (X, Y), "out_axes is not nested like"),
    ],
)
def test_misuse(options, args, message):
    with pytest.raises(ValueError, match=message):
        sh.vmap(lambda x, y: x + y, **options)(*args)
