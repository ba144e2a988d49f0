from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh

Point = namedtuple("Point", "x y")


def counting(function):
    def counted(*args, **kwargs):
        counted.traces += 1
        return function(*args, **kwargs)

    counted.traces = 0
    return counted


def test_floats_vary_freely_and_promote_as_python_floats(target):
    def formula(u, dt):
        dt /= 3
        return u * (-dt * 0.1 + 1) + abs(dt) ** 2

    traced, u = counting(formula), np.linspace(0, 1, 50, dtype=np.float32)
    step = sh.jit(traced)
    for dt in (0.5, 0.0, -7.25):
        result = step(sh.asarray(u), dt)
        assert result.dtype == np.float32
        assert_array_equal(result, formula(u, dt))
    assert traced.traces == 1
    assert step(u, np.float64(0.5)).dtype == np.float64


def test_shapes_dtypes_ints_and_strings_make_the_signature(target):
    traced = counting(lambda x, n, mode="edge": sh.shift(x, n, mode=mode) + n)
    f, a = sh.jit(traced), np.arange(4)
    assert f(a, 1).tolist() == f(sh.asarray(a), 1).tolist() == [1, 1, 2, 3]
    assert traced.traces == 1
    assert f(a, 2).tolist() == [2, 2, 2, 3]
    assert f(a, 1, mode="wrap").tolist() == [4, 1, 2, 3]
    assert f(a[:3], 1).tolist() == [1, 1, 2]
    assert f(a.astype(np.int8), 1).dtype == np.int8
    assert traced.traces == 5


def test_nested_arguments_and_results(target):
    @sh.jit
    def move(state, *, by):
        point = Point(state["at"].x + by[0], state["at"].y + by[1])
        return {"at": point, "label": "moved", "none": None}, [point.x.sum()]

    state, (total,) = move({"at": Point(np.arange(3.0), sh.ones(2))}, by=[0.5, np.ones(2)])
    assert isinstance(state["at"], Point)
    assert (state["at"].x.tolist(), state["at"].y.tolist()) == ([0.5, 1.5, 2.5], [2.0, 2.0])
    assert (state["label"], state["none"], float(total)) == ("moved", None, 4.5)


def test_numpy_arguments_of_any_layout_are_read_without_a_copy():
    traced = counting(lambda x: x * 2 + sh.shift(x, 1, axis=0))
    f, a = sh.jit(traced), np.arange(3600.0).reshape(60, 60)
    for view in (
        a[:30, :30].copy(),
        a[::2, ::-2],
        a[:30, :30].T,
        np.broadcast_to(a[0, :30], (30, 30)),
    ):
        with sh.profile() as p:
            result = f(view)
        assert p.bytes_copied == 0
        assert_array_equal(result, view * 2 + np.concatenate([view[:1], view[:-1]]))
    assert_array_equal(f(a[:30, :30].astype(">f8")), f(a[:30, :30]))
    assert traced.traces == 1


def test_no_result_shares_memory_with_an_argument(target):
    a = np.arange(6.0)
    same, reshaped = sh.jit(lambda x: (x, x.reshape(2, 3)))(a)
    a[:] = -1
    assert same.tolist() == reshaped.ravel().tolist() == [0, 1, 2, 3, 4, 5]


def test_writes_reach_the_caller(target):
    @sh.jit
    def bump(x):
        x[1:] += 10

    host, array, base = np.arange(3), sh.arange(3), sh.zeros((2, 3), sh.int64)
    earlier = array * 1
    for each in (host, array, base[1], host):
        assert bump(each) is None
    assert (host.tolist(), array.tolist(), earlier.tolist()) == (
        [0, 21, 22],
        [0, 11, 12],
        [0, 1, 2],
    )
    assert base.tolist() == [[0, 0, 0], [0, 10, 10]]


def test_a_write_shows_through_an_argument_that_aliases_it(target):
    @sh.jit
    def write_then_read(a, b):
        a += 1
        return b * 1

    x = sh.arange(4)
    assert write_then_read(x[:3], x[1:]).tolist() == [2, 3, 3]
    assert write_then_read(x, x).tolist() == [2, 3, 4, 4]
    host = np.arange(4)
    with pytest.raises(ValueError, match="overlaps another"):
        write_then_read(host[:3], host[1:])
    assert host.tolist() == [0, 1, 2, 3]


def test_captured_arrays_are_hidden_arguments(target):
    weights, calls = sh.ones(3), sh.zeros(1)
    twin, tail = weights.copy(), sh.evaluate(weights[1:])

    def body(x):
        calls[0] += 1
        return x * weights + twin + tail.sum()

    traced = counting(body)
    f = sh.jit(traced)
    assert f(np.ones(3)).tolist() == [4, 4, 4]
    weights *= 5
    assert f(np.ones(3)).tolist() == [16, 16, 16]
    assert (calls.tolist(), traced.traces) == ([2], 1)


def test_a_failed_trace_changes_nothing(target):
    state = sh.zeros(2)

    @sh.jit
    def clamp(x):
        state[0] = 1
        return x if x.sum() > 0 else -x

    with pytest.raises(TypeError, match=r"depends on 'x'.*sh\.where"):
        clamp(sh.ones(2))
    assert state.tolist() == [0, 0]


def test_nested_functions_fuse_and_a_warm_call_compiles_nothing():
    inner = sh.jit(lambda x: x * 2)
    outer = sh.jit(lambda x: inner(x) + inner(x + 1))
    outer(np.arange(5))
    with sh.profile() as p:
        result = outer(np.arange(5))
    assert (p.launches, p.compiles, result.tolist()) == (1, 0, [2, 6, 10, 14, 18])


def test_a_long_loop_is_traced_whole(target):
    def iterate(x):
        for _ in range(700):
            x = x * 3 + 1
        return x

    assert_array_equal(sh.jit(iterate)(np.arange(9)), iterate(np.arange(9)))


def test_tracing_leaves_other_threads_alone():
    shared = sh.arange(3)

    @sh.jit
    def f(x):
        with ThreadPoolExecutor(1) as pool:
            return x + pool.submit(lambda: int(shared.sum())).result()

    assert f(np.zeros(2)).tolist() == [3, 3]


@pytest.mark.parametrize(
    ("function", "argument", "text"),
    [
        (lambda x: x, {1}, "type set cannot be part of a signature"),
        (lambda x: x, np.array(["a"]), "not supported"),
        (lambda x: x, np.ma.array([1.0]), "masked"),
        (lambda x: (y for y in [x]), np.ones(2), "returned a generator"),
    ],
)
def test_what_cannot_be_traced_is_refused(function, argument, text):
    with pytest.raises(TypeError, match=text):
        sh.jit(function)(argument)


def test_a_traced_array_that_escapes_is_refused():
    escaped = []
    sh.jit(escaped.append)(np.ones(2))
    with pytest.raises(TypeError, match="traced"):
        sh.to_numpy(escaped[0])
