"""Custom operations on the host's targets. Each GPU's own arrays are tested in tests/targets."""

import gc
import threading
import weakref
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import pytest

import shoal as sh

DATA = np.random.default_rng(0).integers(-9, 9, (3, 4)).astype(np.float32)


def operation(function, rule=lambda x: x, target="cpu"):
    op = sh.custom_op(rule, name="mine")
    op.register(target, function)
    return op


@pytest.fixture
def calls():
    return []


@pytest.fixture
def ranked(calls):
    """Sorts its argument in place, and returns the same scratch arrays each time."""
    scratch = {}

    @sh.custom_op
    def ranked(x, *, axis=-1):
        return x, (x.shape, sh.int64)

    @ranked.register("cpu")
    def _(x, *, axis):
        calls.append(x)
        values, order = scratch.setdefault(x.shape, (x.copy(), np.empty(x.shape, np.int64)))
        order[...] = x.argsort(axis, stable=True)
        x.sort(axis)
        values[...] = x
        return values, order

    return ranked


def test_is_lazy_and_runs_once_for_all_its_results(ranked, calls, target):
    x = sh.asarray(DATA)
    values, order = ranked(x * 2, axis=0)
    x[0] = 100
    assert (values.shape, values.dtype, order.dtype) == ((3, 4), sh.float32, sh.int64)
    assert not calls
    np.testing.assert_array_equal(values + values[::-1], 2 * (s := np.sort(DATA, 0)) + 2 * s[::-1])
    np.testing.assert_array_equal(
        sh.evaluate(order, target="reference"), DATA.argsort(0, stable=True)
    )
    np.testing.assert_array_equal(order + 1, DATA.argsort(0, stable=True) + 1)
    assert len(calls) == 1


def test_work_before_and_after_it_fuses():
    x = sh.asarray(DATA, device="cpu")
    y = abs(operation(np.flip)(x * x + 1) - 3) * 2
    kernels = sh.explain(y).kernels
    assert [kernel.name == "mine" for kernel in kernels] == [False, True, False]
    assert "operation(np.flip)" in kernels[1].lines[0]
    assert (kernels[1].bytes_read, kernels[1].bytes_written) == (48, 48)
    with sh.profile() as p:
        sh.evaluate(y)
    assert (p.launches, p.bytes_copied) == (3, 0)
    assert "mine" in repr(p)
    np.testing.assert_array_equal(y, abs(np.flip(DATA * DATA + 1) - 3) * 2)


def _compiled(function):
    x = sh.parameter(DATA.shape, DATA.dtype)
    return sh.compile([x], function(x))


WAYS = {
    "plain": lambda f: f,
    "jit": sh.jit,
    "compile": _compiled,
    "compile in jit": lambda f: sh.jit(_compiled(f)),
    "vmap": sh.vmap,
    "vmap in jit": lambda f: sh.jit(sh.vmap(f)),
    "vmap of vmap": lambda f: lambda x: sh.vmap(sh.vmap(f))(x[None])[0],
    "fori_loop": lambda f: lambda x: sh.fori_loop(0, 3, lambda i, _: f(x), x),
    "loop in vmap": lambda f: sh.vmap(lambda x: sh.fori_loop(0, 2, lambda i, _: f(x), x)),
    "async": lambda f: lambda x: sh.evaluate_async(f(x)).result(),
    "elsewhere": lambda f: lambda x: sh.evaluate(f(x), target=sh.target("cpu", threads=1)),
    "race": lambda f: lambda x: sh.race(f(x), [x.device]),
}


@pytest.mark.parametrize("way", WAYS)
def test_nothing_that_it_writes_or_keeps_is_seen(way, ranked, calls, target):
    def function(x):
        doubled = x * 2
        first, order = ranked(doubled)
        second, _ = ranked(x)
        constant, _ = ranked(-sh.arange(4, dtype=sh.float32))
        return first + doubled + second * x + order.astype(sh.float32) + constant

    given = DATA.copy()
    result = sh.evaluate(WAYS[way](function)(sh.asarray(given, copy=False)))
    for kept in calls:
        kept[...] = -1
    sh.evaluate(*ranked(sh.zeros((3, 4), sh.float32)), *ranked(sh.zeros(4, sh.float32)))
    ordered = np.sort(DATA)
    expected = 2 * ordered + 2 * DATA + ordered * DATA + DATA.argsort(stable=True) + [-3, -2, -1, 0]
    np.testing.assert_array_equal(result, expected)
    np.testing.assert_array_equal(given, DATA)
    assert all((kept == -1).all() for kept in calls[:-2])


@pytest.mark.parametrize("way", ["plain", "jit"])
def test_equal_arguments_are_separate_copies(way, target):
    def subtract_doubled(a, b):
        a *= 2
        return b - a

    op = operation(subtract_doubled, lambda a, b: a)
    result = WAYS[way](lambda x: op(x + 1, x + 1))(sh.asarray(DATA))
    np.testing.assert_array_equal(result, -DATA - 1)


def test_a_result_given_to_numpy_is_the_callers_own(reference):
    y = operation(np.negative)(DATA)
    later = y + 1
    holder = [y]
    del y
    sh.to_numpy(holder.pop())[...] = 0
    np.testing.assert_array_equal(later, 1 - DATA)


def test_runs_at_each_call_of_a_jit_function_even_with_no_arguments(reference):
    ticks = iter(range(9))
    tick = operation(lambda: next(ticks), lambda: ((), sh.int32))
    step = sh.jit(lambda x: x + tick())
    assert [int(step(sh.asarray(10))) for _ in range(3)] == [10, 11, 12]


def test_scalars_are_arrays_and_may_be_traced(reference):
    scaled = operation(np.multiply, lambda x, factor: x * factor)
    np.testing.assert_array_equal(sh.jit(scaled)(DATA, 0.5), DATA / 2)
    weights = np.array([1, 2, 3])
    np.testing.assert_array_equal(sh.vmap(scaled, (None, 0))(DATA, weights)[2], DATA * 3)


def test_conditions_of_loops_may_use_it(target):
    halve = operation(lambda x: x // 2)
    count = sh.vmap(lambda n: sh.while_loop(lambda x: halve(x) > 2, halve, n))
    assert count(sh.asarray([3, 40, 100])).tolist() == [3, 5, 3]


def test_empty_arrays(target):
    split = operation(lambda x: (x, x.sum()), lambda x: (x, x.sum()))
    nothing, total = split(sh.zeros((0, 2)) + 1)
    assert (nothing.tolist(), total.item()) == ([], 0)
    assert sh.vmap(split)(sh.zeros((3, 0)))[1].tolist() == [0, 0, 0]
    assert sh.vmap(split)(sh.zeros((0, 3)))[1].tolist() == []


def test_a_long_chain_keeps_few_arrays_alive(reference):
    alive, most = weakref.WeakValueDictionary(), [0]

    def increment(x):
        alive[id(x.base)] = x.base
        most[0] = max(most[0], len(alive))
        return x + 1, x

    op, x = operation(increment, lambda x: (x, x)), sh.zeros(1000)
    with sh.profile() as p:
        for _ in range(700):
            x, _ = op(x)
        assert x[0] == 700
    gc.collect()
    assert most[0] == 1
    assert p.peak_bytes < 12 * x.nbytes


@pytest.mark.parametrize(
    ("described", "error", "message"),
    [
        ((3, 4), TypeError, r"mine: the shape rule returned \(3, 4\); return \(shape, dtype\)"),
        (None, TypeError, "shape rule returned None"),
        ((), TypeError, "shape rule returned"),
        (((3,), None), TypeError, "shape rule returned"),
        (((-1,), "float32"), ValueError, "mine: "),
        (((3,), "float16"), TypeError, "mine: .*float16"),
    ],
)
def test_a_bad_shape_rule_raises_at_the_call(described, error, message):
    with pytest.raises(error, match=message):
        operation(np.negative, lambda x: described)(DATA)


def test_misuse_raises_at_once(ranked):
    for misuse, error, message in [
        (lambda: operation(np.dot, lambda a, b: a @ b)(DATA, DATA), ValueError, "matmul"),
        (lambda: ranked(DATA, DATA), TypeError, r"ranked\(x, \*, axis=-1\): too many"),
        (lambda: ranked(DATA, axis=[0]), TypeError, "option axis is a list"),
        (lambda: ranked(DATA, axis=sh.asarray(0)), TypeError, "by position"),
        (lambda: ranked.register(np.sort), TypeError, "expected a target's name"),
        (lambda: ranked.register("gpu"), ValueError, "'cuda', 'opencl' or 'webgpu'"),
        (lambda: ranked.register("cpu", 3), TypeError, "3 is not a function"),
        (lambda: sh.custom_op("name"), TypeError, "must be a function"),
        (lambda: sh.custom_op(name=3), TypeError, "must be a string"),
    ]:
        with pytest.raises(error, match=message):
            misuse()


@pytest.mark.parametrize(
    ("rule", "function", "error", "message"),
    [
        (lambda x: x, np.transpose, ValueError, r"result has shape \(4, 3\), but .* \(3, 4\)"),
        (lambda x: x, np.float64, TypeError, "result is float64, but the shape rule says float32"),
        (lambda x: x, lambda x: None, TypeError, "result is None; return a NumPy array"),
        (lambda x: x, lambda x: sh.zeros(2), ValueError, r"result has shape \(2,\)"),
        (lambda x: ((), sh.int32), lambda x: 0.5, TypeError, "result is float64"),
        (lambda x: (x, x), lambda x: x, TypeError, "tuple of 2 results, .* returned a ndarray"),
        (lambda x: (x, x), lambda x: (x, x[0]), ValueError, r"result 1 has shape \(4,\)"),
    ],
)
def test_results_are_checked_against_the_rule(rule, function, error, message, reference):
    results = operation(function, rule)(DATA)
    with pytest.raises(error, match=rf"(?s)^mine: .*{message}.*results = operation"):
        sh.evaluate(*(results if isinstance(results, tuple) else [results]))


@pytest.mark.parametrize("way", ["plain", "jit", "vmap", "async"])
@pytest.mark.parametrize("error", [ValueError, KeyError, lambda text: OSError(2, text)])
def test_an_exception_names_the_line_and_leaves_the_arrays_usable(way, error, reference):
    failures = [raised := error("no licence")]

    def flaky(x):
        x *= 2
        if failures:
            raise failures.pop()
        return x

    def function(x):
        return operation(flaky)(x + 1)  # the culprit

    x = sh.asarray(DATA)
    with pytest.raises(type(raised), match=r"(?s)no licence.*the culprit") as caught:
        sh.evaluate(WAYS[way](function)(x))
    assert caught.value is raised
    failures.append(raised)
    y = function(x)
    with pytest.raises(type(raised)):
        sh.evaluate(y)
    np.testing.assert_array_equal(y, 2 * DATA + 2)


@pytest.mark.parametrize("way", ["plain", "jit", "vmap", "async"])
def test_it_may_use_shoal_on_any_thread(way, target):
    offset, negate = sh.asarray(np.float32(1)), operation(np.negative)

    def inner(x):
        with ThreadPoolExecutor(1) as pool:
            pending = negate(sh.asarray(x)) + offset
            return pool.submit(sh.evaluate, pending).result(timeout=20) * 2

    result = sh.to_numpy(WAYS[way](lambda x: operation(inner)(x) + 1)(sh.asarray(DATA)) + 0)
    np.testing.assert_array_equal(result, 3 - 2 * DATA)


def test_it_may_run_in_the_middle_of_a_trace(reference):
    one = sh.asarray(1.0)
    pending = operation(lambda x: sh.asarray(x) + one)(sh.asarray(2.0))
    assert sh.vmap(lambda x: x * float(pending))(sh.arange(2)).tolist() == [0, 3]


def test_threads_that_need_one_result_share_one_run(ranked, calls, reference):
    values, _ = ranked(sh.asarray(DATA) + 1)
    futures = [sh.evaluate_async(values + n) for n in range(6)]
    for n, future in enumerate(futures):
        np.testing.assert_array_equal(future.result(), np.sort(DATA) + 1 + n)
    assert len(calls) == 1


def test_cancelling_stops_before_the_next_operation(ranked, calls, reference):
    has_started, may_end, threads = threading.Event(), threading.Event(), []

    def slow(x):
        threads.append(threading.current_thread())
        has_started.set()
        may_end.wait(20)
        return x

    future = sh.evaluate_async(ranked(operation(slow)(DATA))[0])
    assert has_started.wait(20) and future.cancel()
    may_end.set()
    threads[0].join()
    with pytest.raises(CancelledError):
        future.result()
    assert not calls


@pytest.mark.parametrize("way", ["plain", "vmap"])
def test_check_finite_blames_it_only_for_what_it_made(way, reference):
    both = WAYS[way](operation(lambda x: (x, x * np.float32(np.inf)), lambda x: (x, x)))
    with sh.check_finite():
        sh.evaluate(*both(sh.full((2, 2), np.nan, sh.float32)))
        with pytest.raises(FloatingPointError, match="ones"):
            sh.evaluate(*both(sh.ones((2, 2), sh.float32)))


def test_the_nearest_implementation_is_chosen():
    op = sh.custom_op(name="which")(lambda: ((), sh.int64))
    for number, (name, expected) in enumerate(
        [("host", [0, 0]), ("cpu", [1, 1]), (sh.target("reference"), [1, 2])]
    ):
        op.register(name, lambda number=number: number)
        assert [sh.evaluate(op(), target=each).item() for each in ("cpu", "reference")] == expected


def test_a_target_with_no_implementation_refuses(target):
    y = operation(np.negative, target="cuda")(DATA)
    message = rf"(?s)mine: .* for the {target.name} target \(it has 'cuda'\).*y = operation"
    for use in (sh.evaluate, sh.explain):
        with pytest.raises(sh.UnsupportedError, match=message):
            use(y)


def test_export_and_fpga_refuse(tmp_path):
    op, x = operation(np.negative, target="host"), sh.parameter((3, 4), sh.float32)
    for output in (op(x), sh.vmap(op)(x), x + op(DATA)):
        for name in ("cpu", "fpga"):
            with pytest.raises(sh.UnsupportedError, match=r"export: .* custom operation mine"):
                sh.compile([x], output, target=name).export(tmp_path)
    with pytest.raises(sh.UnsupportedError, match="mine: the fpga target cannot run"):
        sh.evaluate(op(DATA), target="fpga")
    assert "negative" in sh.compile([x], op(x)).source
