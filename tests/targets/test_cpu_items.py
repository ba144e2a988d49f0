"""Work items, written in IR, on the cpu target: against NumPy, at every width of vector."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from interrupting import interrupted_when

from shoal.graph import dtypes
from shoal.graph.dtypes import FLOAT32, INT32, INT64
from shoal.ir.builder import Builder
from shoal.ir.items import Failure, ItemProgram
from shoal.ir.program import ATOMICS
from shoal.targets.cpu.items import runner
from shoal.targets.cpu.target import CpuTarget

TWO_THREADS = CpuTarget(threads=2)


@pytest.fixture(params=[16, 32, 64])
def any_width(request, monkeypatch):
    choose = runner.choose_layout
    monkeypatch.setattr(runner, "choose_layout", lambda p, axis, _: choose(p, axis, request.param))


def kernel(body, rank, *dtypes_, tile=None, target=TWO_THREADS):
    """`body` takes a builder, the position, a pointer for each dtype, and one int64."""
    b = Builder("item")
    position = [b.parameter(f"i{n}", INT64) for n in range(rank * (2 if tile else 1))]
    pointers = [b.parameter("p", dtypes.canonical(np.dtype(d)), is_pointer=True) for d in dtypes_]
    body(b, *position, *pointers, b.parameter("n", INT64))
    prepared = target.prepare_items(ItemProgram(b.finish(), rank, tile))

    def launch(extent, *arrays, n=0):
        return prepared.run(extent, [target.upload(a, borrow=True) for a in arrays], [n])

    return launch


def increment(b, pointer, index, amount=1):
    b.store(pointer, index, b.load(pointer, index)[0] + amount)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int64])
def test_each_item_runs_once_and_no_other(any_width, dtype):
    launch = kernel(lambda b, i, x, n: increment(b, x, b.bounded(i, n, 1)), 1, dtype)
    for n in [*range(1, 70), 100_003]:
        x = np.zeros(n + 70, dtype)
        assert launch((n,), x, n=n) is None
        np.testing.assert_array_equal(x, np.arange(n + 70) < n)


@pytest.mark.parametrize("threads", [1, 3, "executor"])
def test_any_extent_on_any_threads(threads):
    def body(b, i, j, k, x, n):
        increment(b, x, (i * (n >> 20) + j) * (n & 0xFFFFF) + k)

    with ThreadPoolExecutor(2) as executor:
        target = CpuTarget(3, executor) if threads == "executor" else CpuTarget(threads)
        launch = kernel(body, 3, np.int32, target=target)
        for extent in [(1, 1, 1), (3, 5, 37), (40, 50, 67), (300, 211, 3), (30_001, 2, 2)]:
            x = np.zeros(math.prod(extent) + 9, np.int32)
            launch(extent, x, n=extent[1] << 20 | extent[2])
            np.testing.assert_array_equal(x, np.arange(len(x)) < len(x) - 9)


@pytest.mark.parametrize(("scale", "shift"), [(1, -5), (-1, -1), (2, -77), (-1, 30), (1, -77)])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_negative_indices_count_from_the_end(scale, shift, dtype):
    def body(b, i, x, y, z, n):
        at = b.bounded(i * scale + shift, n, 1)
        b.store(y, i, *b.read(x, at * 2 + 1))
        b.branch((i % 3).ne(0), lambda: b.store(z, at, i.to(z.dtype)))

    i, x, y, z = np.arange(77), np.arange(154, dtype=dtype), *np.zeros((2, 77), dtype)
    expected = z.copy()
    expected[(i * scale + shift)[i % 3 != 0]] = i[i % 3 != 0]
    assert kernel(body, 1, dtype, dtype, dtype)((77,), x, y, z, n=77) is None
    np.testing.assert_array_equal(y, x[1::2][i * scale + shift])
    np.testing.assert_array_equal(z, expected)


def test_a_bad_index_is_reported_unless_its_lane_is_idle(any_width):
    def body(b, i, at, x, n):
        (index,) = b.read(at, i)
        b.branch(index.ne(999), lambda: increment(b, x, b.bounded(index, n, 7)))

    launch = kernel(body, 1, np.int64, np.int32)
    for place in (0, 17, 44):
        for index in (45, -46, 1 << 62, -(1 << 63), 999):
            at, x = np.arange(45) - 20, np.zeros(45, np.int32)
            at[place] = index
            failure = launch((45,), at, x, n=45)
            assert failure == (None if index == 999 else Failure(7, (index, 45)))
    assert x.sum() == 44


def test_a_stride_that_overflows_is_not_taken_for_a_short_one():
    def body(b, i, x, n):
        increment(b, x, b.bounded(i * n, b.literal(8), 1))

    launch = kernel(body, 1, np.int32)
    for last_lane in (3, 7, 15, 31):
        stride = pow(last_lane, -1, 1 << 64)
        stride -= stride >> 63 << 64
        assert launch((32,), np.zeros(8, np.int32), n=stride) == Failure(1, (stride, 8))


def test_a_failure_ends_loops_and_stops_other_items():
    def body(b, i, x, n):
        def step(k):
            b.require(i.ne(5) | (k < 3), 2, i, k)
            return (k + 1,)

        b.repeat([b.literal(0)], lambda k: i.eq(5) | (k < 2), step)
        increment(b, x, i)

    x = np.zeros(1 << 20, np.int8)
    assert kernel(body, 1, np.int8, target=CpuTarget(1))(x.shape, x) == Failure(2, (5, 3))
    assert not x[100:].any()


def test_lanes_leave_a_while_at_different_times(any_width):
    def body(b, i, steps, marks, n):
        def step(v, count, at):
            b.branch(count.eq(4), lambda: increment(b, marks, at))
            return (
                *b.branch((v & 1).eq(1), lambda: (3 * v + 1,), lambda: (v >> 1,)),
                count + 1,
                at + 1,
            )

        _, count, at = b.repeat([i + 1, b.literal(0), i], lambda v, *_: v.ne(1), step)
        b.store(steps, i, count * 1000 + at)

    def collatz(v):
        return 0 if v == 1 else 1 + collatz(3 * v + 1 if v % 2 else v // 2)

    steps, marks = np.zeros((2, 105), np.int64)
    kernel(body, 1, np.int64, np.int64)((101,), steps, marks)
    expected = np.array([collatz(v) for v in range(1, 102)])
    np.testing.assert_array_equal(steps[:101], expected * 1001 + np.arange(101))
    np.testing.assert_array_equal(marks[4:], expected > 4)


@pytest.mark.parametrize("tile", [(1,), (2,), (10,), (64,), (3, 5), (16, 16), (8, 1), (2, 3, 4)])
def test_barriers_in_loops_whiles_and_branches(any_width, tile):
    """Each item hands a value to its neighbour, and keeps what it saw in a local array."""
    size, rank = math.prod(tile), len(tile)

    def body(b, *params):
        number, place, (x, n) = params[0], params[rank:-2], params[-2:]
        me = sum(p * math.prod(tile[axis + 1 :]) for axis, p in enumerate(place))
        ring, seen = b.shared(FLOAT32, size), b.local(FLOAT32, 4)
        at = b.bounded(number * size + me, b.literal(3 * size), 1)

        def rotate(value):
            b.store(ring, me, value)
            b.barrier()
            (value,) = b.load(ring, (me + 1) % size)
            b.barrier()
            return (value,)

        def turn(k, value, other):
            b.store(seen, k, value)
            return other, *rotate(value)

        (first,) = b.load(x, at)
        value, other = b.loop(0, n, 1, [first, first * 2], turn)
        k, value = b.repeat(
            [n * 0, value], lambda k, _: k < number, lambda k, v: (k + 1, *rotate(v))
        )
        (value,) = b.branch(k.eq(1), lambda: rotate(value), lambda: (value + other,))
        b.store(x, at, value + first + b.load(seen, me % 3)[0])

    x = np.random.default_rng(0).integers(0, 99, (3, size)).astype(np.float32)
    expected = []
    for number, first in enumerate(x):
        value, other, seen = first, first * 2, []
        for _ in range(3):
            seen.append(value)
            value, other = other, np.roll(value, -1)
        value = np.roll(value, -number)
        value = np.roll(value, -1) if number == 1 else value + other
        expected.append(value + first + np.choose(np.arange(size) % 3, seen))
    assert kernel(body, rank, np.float32, tile=tile)((3 * tile[0], *tile[1:]), x, n=3) is None
    np.testing.assert_array_equal(x, expected)


FOLDS = {
    "add": np.add, "min": np.minimum, "max": np.maximum,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip


@pytest.mark.parametrize("dtype", [*map(np.dtype, "?bHiIlLfd")], ids=str)
def test_atomics_on_arrays_tallies_and_tile_memory(dtype):
    ops = [op for op in FOLDS if dtype.kind in ATOMICS[op]]

    def body(b, _, me, x, together, tiled, *tallies):
        i = _ * 8 + me
        (value,), own = b.read(x, i), b.shared(x.dtype, len(ops))
        for row, op in enumerate(ops):
            b.store(own, row, *b.read(x, _ * 8))
            b.atomic(op, together, row * 5 + i % 5, value)
            b.atomic(op, tallies[row], i % 5, value)
        b.barrier()
        for row, op in enumerate(ops):
            b.branch(me > 0, lambda op=op, row=row: (b.atomic(op, own, row, value),)[:0])
        b.barrier()
        b.branch(me < len(ops), lambda: b.store(tiled, _ * len(ops) + me, *b.load(own, me)))

    x = np.random.default_rng(1).integers(-99, 99, 40_000).astype(dtype)
    if dtype.kind == "f":
        x[1234] = np.nan
    together, tallies = np.ones((2, len(ops), 5), dtype)
    tiled = np.zeros((len(x) // 8, len(ops)), dtype)
    kernel(body, 1, *[dtype] * (3 + len(ops)), tile=(8,))(x.shape, x, together, tiled, *tallies)
    for row, op in enumerate(ops):
        expected = FOLDS[op].reduce(x.reshape(-1, 5), dtype=dtype, initial=1)
        np.testing.assert_array_equal(together[row], expected)
        np.testing.assert_array_equal(tallies[row], expected)
        np.testing.assert_array_equal(tiled[:, row], FOLDS[op].reduce(x.reshape(-1, 8), 1, dtype))


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_old_values_are_handed_out_once(dtype):
    def body(b, i, cells, tickets, swapped, n):
        b.store(tickets, i, b.atomic("add", cells, 0, b.literal(1, cells.dtype)))
        b.store(swapped, i, b.atomic("exchange", cells, 1, (i + 1).to(cells.dtype)))

    cells, (tickets, swapped) = np.zeros(2, dtype), np.zeros((2, 100_001), dtype)
    kernel(body, 1, dtype, dtype, dtype)(tickets.shape, cells, tickets, swapped)
    np.testing.assert_array_equal(np.sort(tickets), np.arange(100_001))
    np.testing.assert_array_equal(np.sort([*swapped, cells[1]]), np.arange(100_002))


def test_a_lock_made_of_compare_exchange():
    def body(b, i, cells, n):
        free, held = b.literal(0, INT32), b.literal(1, INT32)
        b.repeat([], lambda: b.atomic("compare_exchange", cells, 0, free, held).ne(0), tuple)
        increment(b, cells, 1)
        b.atomic("exchange", cells, 0, free)

    cells = np.zeros(2, np.int32)
    kernel(body, 1, np.int32)((50_000,), cells)
    assert cells.tolist() == [0, 50_000]


def test_local_arrays_belong_to_their_lanes(any_width):
    def body(b, i, y, n):
        own = b.local(INT64, 5)
        b.loop(0, 5, 1, (), lambda k: b.store(own, k, i * 10 + k))
        b.atomic("add", own, i % 5, i)
        b.store(y, i, b.load(own, i % 5)[0] + b.load(own, 4)[0])

    i, y = np.arange(1003), np.zeros(1003, np.int64)
    kernel(body, 1, np.int64)(y.shape, y)
    np.testing.assert_array_equal(y, 21 * i + i % 5 + 4 + i * (i % 5 == 4))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
def test_unsigned_indices_are_checked_unless_all_of_them_fit(any_width, dtype):
    def body(b, i, x, table, counts, y, n):
        at = b.bounded(b.read(x, i)[0].to(INT64), n, 1)
        b.atomic("add", counts, at, b.literal(1))
        b.store(y, i, *b.read(table, at))

    x = np.random.default_rng(2).integers(255, size=5001).astype(dtype)
    x[77] = 255
    table, counts, y = np.arange(256) ** 2, np.zeros(256, np.int64), np.zeros(5001, np.int64)
    launch = kernel(body, 1, dtype, np.int64, np.int64, np.int64)
    assert launch(x.shape, x, table, counts, y, n=256) is None
    np.testing.assert_array_equal(counts, np.bincount(x))
    np.testing.assert_array_equal(y, table[x])
    assert launch(x.shape, x, table, counts, y, n=255) == Failure(1, (255, 255))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_int64_lanes_convert_and_compare_at_any_size(any_width, dtype):
    def body(b, i, x, floats, integers, n):
        b.store(floats, i * 2, (i + n).to(x.dtype), (i * i + n).to(x.dtype))
        b.store(integers, i * 2, b.read(x, i)[0].to(INT64), (i + n < n + 20).to(INT64))

    launch, i = kernel(body, 1, dtype, dtype, np.int64), np.arange(70)
    for n in (0, -30, 2**30 - 9, 2**31 - 9, -(2**31) - 9, 2**40 + 1, 2**63 - 40):
        x = (i * 1.5 + n / 1.01).astype(dtype)
        floats, integers = np.zeros((70, 2), dtype), np.zeros((70, 2), np.int64)
        launch((70,), x, floats, integers, n=n)
        np.testing.assert_array_equal(floats.T, np.array([i + n, i * i + n]).astype(dtype))
        np.testing.assert_array_equal(integers.T, [x.astype(np.int64), i + n < n + 20])


def test_a_launch_can_be_interrupted_before_its_last_item():
    def wait_for_ever_at(b, i, x, n):
        b.repeat([i], lambda at: at.eq(n), lambda at: increment(b, x, at, 0) or [at])
        increment(b, x, i)

    launch = kernel(wait_for_ever_at, 1, np.int8, target=CpuTarget(1))
    x, y = np.zeros((2, 1 << 20), np.int8)
    with interrupted_when(x.any):
        launch(x.shape, x, n=len(x) // 2)
    assert 0 < x.sum() < len(x)
    launch(y.shape, y, n=-1)
    assert (y == 1).all()
