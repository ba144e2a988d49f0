"""`fori_loop` and `while_loop` give what Python's loops give with NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh


def _fori_loop(lower, upper, body, state):
    for i in range(lower, upper):
        state = body(i, state)
    return state


def _while_loop(condition, body, state):
    while condition(state):
        state = body(state)
    return state


NUMPY = SimpleNamespace(**vars(np), fori_loop=_fori_loop, while_loop=_while_loop)
X = np.random.default_rng(0).integers(1, 9, (3, 6)).astype(np.float32)
N = np.array([6, 0, 3])


def decay(xp, x, n):
    return xp.fori_loop(0, n, lambda i, u: u * 0.5 + (i + 1) / 4, x)


def total(xp, x, n):
    return xp.fori_loop(0, 6, lambda i, s: s + x[i] * i, 0)


def search(xp, x, n):
    """A finished lane's next index is out of range."""
    start = 0, xp.zeros((), dtype=xp.float32)
    return xp.while_loop(lambda s: s[0] < n, lambda s: (s[0] + 1, s[1] + x[s[0]]), start)[1]


def swap(xp, x, n):
    state = {"a": x, "b": x * 0, "same": x + 1}
    step = lambda i, s: {"same": s["same"], "b": s["a"], "a": s["b"] + s["same"]}  # noqa: E731
    return xp.fori_loop(1, n, step, state)["a"]


def nested(xp, x, n):
    def outer(i, u):
        return xp.while_loop(lambda v: v.sum() < 50 * i, lambda v: v + x, u) - 1

    return xp.fori_loop(0, n, outer, x)


def in_turn(xp, x, n):
    shared = x * x + 1
    first = xp.fori_loop(0, 2, lambda i, u: u + n.astype(xp.float32), shared * 2)
    return xp.fori_loop(0, 3, lambda i, u: u + first, x) + shared + first


def captured_write(xp, x, n):
    out = xp.zeros_like(x)

    def body(i, _):
        out[i] = x[i] + out[i - 1]

    xp.fori_loop(0, n, body, None)
    return out


def constant_start(xp, x, n):
    return x + xp.fori_loop(0, 4, lambda i, u: u * 2, xp.ones(6, dtype=xp.float32))


def counter_arithmetic(xp, x, n):
    def body(i, u):
        return xp.where(i % 2 == 0, u + 2**i, u * (i + 1) ** -1) + (i & 1) + (i > 1.5) + ~i

    return xp.fori_loop(0, 2, body, x)


PROGRAMS = [
    decay,
    counter_arithmetic,
    total,
    search,
    swap,
    nested,
    in_turn,
    captured_write,
    constant_start,
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_agrees_with_python(program, target):
    def function(x, n):
        return program(sh, x, n)

    expected = np.stack([program(NUMPY, x, n) for x, n in zip(X, N)])
    for each in (function, sh.jit(function)):
        found = [np.asarray(each(sh.asarray(x), sh.asarray(n))) for x, n in zip(X, N)]
        assert_array_equal(np.stack(found), expected, strict=True)
    for each in (sh.vmap(function), sh.jit(sh.vmap(function)), sh.vmap(sh.jit(function))):
        assert_array_equal(each(X, N), expected, strict=True)


@pytest.mark.parametrize("program", PROGRAMS)
def test_under_two_maps(program, reference):
    mapped = sh.vmap(sh.vmap(lambda x, n: program(sh, x, n), (0, None)), (None, 0))
    assert_array_equal(mapped(X, N), [[program(NUMPY, x, n) for x in X] for n in N])
    assert np.asarray(mapped(X[:0], N)).shape[:2] == (3, 0)


def test_a_map_inside_a_loop(target):
    x = sh.asarray(X)
    found = sh.fori_loop(0, 3, lambda i, u: sh.vmap(lambda row: row + x[0] * i)(u), x)
    assert_array_equal(found, X + 3 * X[0])


def test_the_body_is_traced_and_compiled_once():
    calls = []

    def body(i, state):
        calls.append(i)
        return state[0] * 0.5 + i, state[1] + state[0].sum()

    state = sh.zeros(5, device="cpu"), 0.0
    sh.fori_loop(0, 3, body, state)
    with sh.profile() as profile:
        sh.fori_loop(0, 500, body, state)
    assert (len(calls), profile.compiles) == (2, 0)


def test_steps_on_a_large_state_fuse():
    def body(xp):
        return lambda i, u: (xp.roll(u, 1, 0) + xp.roll(u, -1, 1)) * 0.5 + i

    start = np.random.default_rng(0).random((1024, 1024), np.float32)
    x = sh.asarray(start, device="cpu")
    with sh.profile() as profile:
        found = sh.fori_loop(3, 12, body(sh), x)
    assert profile.launches < 9
    assert_array_equal(found, _fori_loop(3, 12, body(np), start))


def test_the_first_state_is_not_changed(target):
    def fill(i, rows):
        rows[i] = rows[i - 1] + 1
        return rows

    start = sh.evaluate(sh.zeros((40, 2048)))
    assert_array_equal(sh.fori_loop(0, 40, fill, start)[:, 0], np.arange(1, 41))
    assert not start.any()


def test_no_result_shares_an_arguments_memory(target):
    host = X.copy()
    found = sh.jit(lambda x, n: sh.fori_loop(0, n, lambda i, u: u + 1, x))(host, np.array(0))
    host[...] = 0
    assert_array_equal(found, X)


def test_the_counter_compares_beyond_a_narrow_dtype(target):
    levels = sh.asarray([0, 255], dtype=sh.uint8)
    assert sh.fori_loop(250, 260, lambda i, n: n + (levels < i), sh.zeros(2)).tolist() == [10, 4]


@pytest.mark.parametrize(
    ("dtype", "first", "last"), [("u1", 0, 255), ("i1", -128, 127), ("u8", 0, 9)]
)
def test_the_counter_must_fit_an_array_that_it_meets(dtype, first, last, target):
    def body(i, u):
        return u * 0 + i

    assert sh.fori_loop(first, last + 1, body, sh.zeros(2, dtype)).tolist() == [last, last]
    with pytest.raises(OverflowError, match=r"u \* 0 \+ i"):
        sh.fori_loop(first - 1, last, body, sh.zeros(2, dtype))


def test_a_program_with_loops_can_be_traced(target):
    x, y = sh.parameter(6, sh.float32), sh.parameter(6, sh.float32)
    program = sh.compile([x, y], decay(sh, x, 2) + decay(sh, y, 3))
    expected = decay(NUMPY, X, 2) + decay(NUMPY, X[0], 3)
    for function in (sh.vmap(program, (0, None)), sh.jit(sh.vmap(program, (0, None)))):
        assert_array_equal(function(X, X[0]), expected)


def test_a_compiled_loop_can_be_explained():
    x = sh.parameter((6,), sh.float32)
    y = sh.fori_loop(0, 3, lambda i, u: sh.sqrt(u), x + 1)
    assert "sh.sqrt(u)" in str(sh.explain(y))
    assert "sqrt" in sh.compile([x], y).source


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (lambda i, u: u[1:], ValueError, r"has shape \(3,\), but the body gives it shape \(2,\)"),
        (lambda i, u: u / 2, TypeError, "is int64, but the body makes it float64"),
        (lambda i, u: (u, u), TypeError, "not nested like the state"),
        (lambda i, u: None, TypeError, "return the whole next state"),
        (lambda i, u: u if i else -u, TypeError, "sh.where"),
        (lambda i, u: u * 2**-i, ValueError, "make the base a float"),
        (lambda i, u: u + u[i], IndexError, r"u \+ u\[i\]"),
    ],
)
def test_a_wrong_body(body, error, message, target):
    with pytest.raises(error, match=message):
        sh.fori_loop(0, 4, body, sh.arange(3))


def test_wrong_bounds_and_conditions():
    with pytest.raises(TypeError, match="a bound must be an integer"):
        sh.fori_loop(0, 2.5, lambda i, u: u, 0)
    with pytest.raises(ValueError, match="ambiguous"):
        sh.while_loop(lambda u: u > 0, lambda u: u - 1, sh.arange(3))
    with pytest.raises(ValueError, match="the condition writes"):
        sh.while_loop(lambda u: u.__iadd__(1).all(), lambda u: u - 1, sh.arange(3))
