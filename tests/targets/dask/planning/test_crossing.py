"""Work that crosses chunks, on two workers, against NumPy."""

import math

import numpy as np
import pytest

import shoal as sh
from shoal.array.handle import node_of
from shoal.graph.capture import capture
from shoal.targets.dask.planning.plan import Layout, Settings
from shoal.targets.dask.planning.planner import make_plan
from shoal.testing.samples import indices, sample, spoiled
from shoal.testing.values import assert_same_bits

SHAPE = (23, 17)
GB = 1 << 30


@pytest.fixture
def cramped(on_cluster, monkeypatch):
    """A target whose planner believes that a task has only so many bytes."""

    def opened(memory):
        target = on_cluster()
        monkeypatch.setattr(type(target), "settings", Settings(2, memory))
        return target

    return opened


def check(target, program, *hosts):
    """The samples are whole numbers, so any order of summation gives the same bits."""
    with np.errstate(all="ignore"):
        wanted = [np.asarray(x) for x in program(np, *(host.copy() for host in hosts))]
    with target:
        found = list(program(sh, *map(sh.asarray, hosts)))
        sh.evaluate(*found)
    for n, (actual, expected) in enumerate(zip(found, wanted, strict=True)):
        np.testing.assert_array_equal(np.asarray(actual), expected, f"result {n}", strict=True)


def planned(program, *shapes, workers=4, memory=GB):
    """For float32 files."""
    inputs = [sh.parameter(shape, sh.float32) for shape in shapes]
    outputs = [node_of(x) for x in program(*inputs)]
    graph = capture(outputs, [node_of(x) for x in inputs]).graph(outputs)
    layouts = [Layout(shape, "f", None, is_lazy=True) for shape in shapes]
    return make_plan(graph, layouts, Settings(workers, memory))


def most_read(plan):
    """By one task, in elements."""
    return max(
        sum(math.prod(stop - start for start, stop in read.box) for read in task.reads)
        for group in plan.groups
        for task in group.tasks
    )


def stored_bytes(plan):
    return sum(
        a.nbytes for n, a in enumerate(plan.arrays) if not a.is_lazy and n not in plan.outputs
    )


@pytest.mark.parametrize(("chunks", "axis"), [((11, 9), 0), ((2, 5), None)], ids=str)
def test_reductions(on_cluster, chunks, axis):
    def program(xp, clean, with_nans):
        yield from (clean.sum(axis), clean.min(axis), with_nans.max(axis), (clean > 0).all(axis))
        yield from (clean.argmax(axis), with_nans.argmin(axis), (clean - np.inf).argmax(axis))
        yield (clean.astype("int32") | 1).prod(axis, dtype="int32")

    check(on_cluster(chunks=chunks), program, sample(SHAPE), spoiled(SHAPE))


def test_a_reduction_is_read_by_every_chunk(on_cluster):
    def program(xp, x):
        yield (x - x.max(axis=0)) * (x.sum(axis=1, keepdims=True) - x.min())

    check(on_cluster(chunks=(12, 9)), program, sample(SHAPE))


def test_sibling_reductions_share_one_task_for_each_chunk():
    plan = planned(lambda x: [(x * x).sum(), x.max(), x.argmin()], (1 << 28,))
    first = plan.groups[0].tasks
    assert [len(task.writes) for task in first] == [4] * len(first)
    assert sum(len(group.tasks) for group in plan.groups[1:]) <= 3


def test_thousands_of_partial_results_are_combined_by_a_tree():
    plan = planned(lambda x: [x.sum()], (1 << 35,))
    assert len(plan.groups[0].tasks) > 2000
    assert sum(len(group.tasks) for group in plan.groups[1:]) < len(plan.groups[0].tasks) / 20
    assert max(read.box[0][1] - read.box[0][0] for read in plan.groups[1].tasks[0].reads) <= 32


@pytest.mark.parametrize(
    ("program", "shapes"),
    [
        (lambda x: [x.mean(axis=0)], [(200, 3000, 3000)]),
        (lambda x: [sh.cumsum(x).max()], [(1 << 31,)]),
        (lambda x: [sh.cumsum(x, axis=0).max()], [(200, 3000, 3000)]),
        (lambda x: [x.T @ x], [(1 << 25, 64)]),
        (lambda x, y: [x @ y], [(20_000, 30_000), (30_000, 10_000)]),
        (lambda x, v: [v @ x, x @ v], [(40_000, 40_000), (40_000,)]),
        (lambda x: [abs(x[:, None] - x).sum(axis=0)], [(100_000,)]),
        (lambda x, w: [sh.tanh(x @ w).sum(axis=0)], [(1 << 25, 64), (64, 64)]),
        (lambda x: [abs(sh.fft.rfft(x)).mean(axis=0)], [(1 << 20, 2048)]),
    ],
    ids=[
        "frames",
        "scan",
        "scan of frames",
        "tall",
        "square",
        "vectors",
        "all pairs",
        "layer",
        "spectra",
    ],
)
def test_large_work_stays_within_memory(program, shapes):
    plan = planned(program, *shapes)
    assert 4 * most_read(plan) <= GB / 4
    assert stored_bytes(plan) <= GB
    assert len(plan.groups[0].tasks) >= 4


@pytest.mark.parametrize("axis", [0, 1])
def test_scans(on_cluster, axis):
    def program(xp, x, with_nans):
        yield from (xp.cumsum(x, axis), xp.maximum.accumulate(with_nans, axis))
        yield xp.cumprod(x.astype("int64") | 1, axis)

    check(on_cluster(chunks=(11, 8)), program, sample(SHAPE), spoiled(SHAPE))


def test_a_running_sum_keeps_signed_zeros_and_never_steps_back(on_cluster):
    with on_cluster(chunks=(700,)):
        zeros = np.full(2000, -0.0, np.float32)
        assert_same_bits(np.asarray(sh.cumsum(sh.asarray(zeros))), zeros)
        weights = np.random.default_rng(0).random(2000, np.float32) ** 40
        assert (np.diff(sh.cumsum(sh.asarray(weights))) >= 0).all()


def test_what_cannot_be_stored_is_computed_by_its_readers(cramped):
    def program(xp, x):
        yield xp.cumsum(x, 0)[1:] * 2
        yield xp.sort(x.reshape(-1, 9) @ x[:27].reshape(9, 9))[1:, 1:]

    check(cramped(100_000), program, sample((2997, 3)))


@pytest.mark.parametrize(
    ("left", "right"),
    [((90, 9), (9, 11)), ((9, 190), (190, 11)), ((3, 20, 30), (30, 9)), ((30,), (30, 70))],
    ids=str,
)
def test_products(cramped, left, right):
    check(cramped(30_000), lambda xp, a, b: [(a + 1) @ b], sample(left), sample(right, seed=1))


def test_einsum_and_integer_products(on_cluster):
    def program(xp, x):
        yield from (xp.einsum("ij,ik->jk", x, x), x.astype("int32") @ x.T.astype("int32"))

    check(on_cluster(chunks=(12, 9)), program, sample(SHAPE))


def test_routines_take_whole_rows(on_cluster):
    host = sample(SHAPE)
    target = on_cluster(chunks=(12, 9))
    check(target, lambda xp, x: [xp.sort(x, axis=0), xp.argsort(x, stable=True)], host)
    found = sh.fft.rfft(sh.asarray(host, device=target))
    np.testing.assert_allclose(found, np.fft.rfft(host), atol=1e-3)


def test_many_values_accumulate_in_a_small_array(on_cluster):
    def program(xp, x, at, values):
        yield xp.histogram(values, 5, (-8, 8))[0]
        for ufunc in (xp.add, xp.minimum):
            result = x.copy()
            ufunc.at(result, at, values)
            yield result

    check(on_cluster(chunks=(400,)), program, sample(13), indices(1000, 13), sample(1000, seed=1))


def test_a_few_values_are_written_into_every_chunk(on_cluster):
    def program(xp, x, rows, columns, values):
        x[rows, columns] = values
        yield x

    placed = indices(200, 23), indices(200, 17, seed=1), sample(200)
    check(on_cluster(chunks=(12, 9)), program, sample(SHAPE), *placed)


@pytest.mark.parametrize(
    ("operation", "source"),
    [
        ("sort", "sh.sort(x)"),
        ("fft", "sh.fft.fft(x)"),
        ("inv", "sh.linalg.inv(x.reshape(100, 100))"),
        ("mask", "x[x > 0].copy()[1:]"),
    ],
)
def test_what_no_task_has_room_for_is_refused_on_its_line(cramped, operation, source):
    x = sh.asarray(sample(10_000), device=cramped(200_000))
    pattern = rf'(?s){operation}.*dask target.*to_device\("cpu"\).*user\.py:2'
    with pytest.raises(sh.UnsupportedError, match=pattern):
        sh.evaluate(eval(compile(f"\n{source}", "user.py", "eval"), {"sh": sh, "x": x}))


def test_a_vectorized_function_reaches_the_workers(on_cluster):
    @sh.vectorize
    def folded(x):
        return x * 2 if x > 0 else -x

    host = sample(SHAPE)
    x = sh.asarray(host, device=on_cluster(chunks=(12, 17)))
    assert folded(x).sum().item() == np.where(host > 0, host * 2, -host).sum()
