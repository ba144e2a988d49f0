"""Explicit kernels on a full adapter and a portable one: atomics, limits, failures and loops."""

import gc
import runpy
from pathlib import Path

import numpy as np
import pytest
from random_functions import generate

import shoal as sh

SCRIPTS = sorted(Path(__file__).parents[3].glob("examples/kernels/*.py"))


@pytest.fixture(params=[False, True], ids=["full", "portable"])
def adapter(request):
    with sh.target("webgpu", portable=request.param) as target:
        yield target


@pytest.fixture
def portable():
    with sh.target("webgpu", portable=True) as target:
        yield target


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_examples_print_what_they_do_on_cpu(adapter, script, capsys):
    main = runpy.run_path(str(script))["main"]
    main("cpu")
    expected = capsys.readouterr().out
    main(adapter)
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize("form", ["kernel", "vectorize"])
def test_random_functions(adapter, form):
    """The seeds for a portable adapter give functions that never promote to float64."""
    seeds = (
        (1, 3, 4, 5, 7, 9, 12, 13)
        if sh.float64 in adapter.dtypes
        else (0, 10, 14, 17, 27, 31, 33, 51)
    )
    for seed in seeds[form == "kernel" :: 2]:
        generate(seed).check(form, adapter)


@sh.kernel
def fold(cells, value):
    sh.atomic_add(cells, 0, value)
    sh.atomic_sub(cells, 1, value)
    if cells.dtype.kind != "f":
        sh.atomic_and(cells, 2, ~value)
        sh.atomic_or(cells, 3, value)
        sh.atomic_xor(cells, 4, value)


@sh.kernel
def fold_in_both_memories(t, values, cells):
    (i,) = t.local
    shared = sh.tile_static(5, cells.dtype)
    if i < 5:
        shared[i] = cells[t.tile[0] + 1, i]
    t.barrier()
    fold(cells[0], values[t.index])
    fold(shared, values[t.index])
    t.barrier()
    if i < 5:
        cells[t.tile[0] + 1, i] = shared[i]


def random_values(dtype, count):
    """Floats are small whole numbers, whose sum is the same in any order."""
    rng = np.random.default_rng(0)
    if dtype[0] == "f":
        return rng.integers(-99, 99, count).astype(dtype)
    return rng.integers(0, 256, count * int(dtype[1]), np.uint8).view(dtype)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "f4", "i8", "u8"])
def test_atomics_that_accumulate(adapter, dtype):
    values = random_values(dtype, 40 * 16)
    cells = np.tile(np.array([5, 5, -1, 0, 5]).astype(dtype), (41, 1))
    expected = cells.copy()
    for row, part in zip(expected, [values, *values.reshape(40, 16)]):
        ops = [np.add, np.subtract, np.bitwise_and, np.bitwise_or, np.bitwise_xor]
        for n, op in enumerate(ops[:2] if dtype[0] == "f" else ops):
            op.at(row, np.full(len(part), n), ~part if op is np.bitwise_and else part)
    sh.parallel_for_each(len(values), fold_in_both_memories, values, cells, tile=16)
    np.testing.assert_array_equal(cells, expected)


@sh.kernel
def contend(i, values, cells, olds):
    sh.atomic_min(cells, 0, values[i])
    sh.atomic_max(cells, 1, values[i])
    olds[0, i] = sh.atomic_exchange(cells, 2, values[i])
    olds[1, i] = sh.atomic_compare_exchange(cells, 3, 0, values[i])
    olds[2, i] = sh.atomic_add(cells, 4, 1)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u4", "f4", "i8", "u8", "f8"])
def test_atomics_that_need_the_old_value(dtype):
    values = random_values(dtype, 250)
    values[values == 0] = 1
    cells, olds = np.array([100, 0, 0, 0, 0], dtype), np.zeros((3, len(values)), dtype)
    target = sh.target("webgpu", portable=dtype[1] != "8")
    sh.parallel_for_each(len(values), contend, values, cells, olds, target=target)
    assert cells[:2].tolist() == [values.min(initial=100), values.max()]
    exchanged, compared, tickets = olds
    assert sorted([*exchanged, cells[2]]) == sorted([0, *values])
    (winner,) = np.flatnonzero(compared == 0)
    assert set(np.delete(compared, winner)) == {values[winner]} == {cells[3]}
    assert sorted(tickets) == list(range(len(values)))


def test_float_extremes_keep_a_nan(portable):
    values, cells = random_values("f4", 250), np.zeros(5, "f4")
    values[100] = np.nan
    sh.parallel_for_each(250, contend, values, cells, np.zeros((3, 250), "f4"))
    assert np.isnan(cells[:2]).all()


def test_wide_atomics_that_words_cannot_do_are_refused(portable):
    @sh.kernel
    def take_ticket(i, counter, out):
        out[i] = sh.atomic_add(counter, 0, 1)

    cells = np.zeros(5, np.int64)
    with pytest.raises(sh.UnsupportedError, match=r"atomic_add: .*old value.*int64; use .*int32"):
        sh.parallel_for_each(5, take_ticket, cells[:1].copy(), cells)
    with pytest.raises(sh.UnsupportedError, match=r"atomic_min: .*no 64-bit atomics"):
        sh.parallel_for_each(5, contend, cells.copy(), cells, np.zeros((3, 5), np.int64))


def test_native_integers_without_their_atomics():
    """As on Metal, and with arrays that take several bindings."""
    device = sh.target("webgpu").wgpu_device.adapter.request_device_sync(
        required_features=["shader-int64", "shader-f64"],
        required_limits={"max-storage-buffer-binding-size": 64 << 10},
    )
    places = np.arange(300) % 100 * 90
    for dtype, name in [("i8", "add"), ("i8", "minimum"), ("f8", "add")]:
        values, expected = random_values(dtype, 300), np.ones(9000, dtype)
        found = sh.asarray(expected, device=sh.target("webgpu", device=device))
        getattr(sh, name).at(found, places, values)
        getattr(np, name).at(expected, places, values)
        np.testing.assert_array_equal(sh.to_numpy(found), expected)


def test_failures_and_prints(portable, capsys):
    @sh.kernel
    def rotate(t, x, places):
        held = sh.tile_static(4, x.dtype)
        held[t.local] = x[places[t.index]]
        t.barrier()
        value = held[t.local[0] - 1]
        assert value != 7, f"{value - 2**40} at {t.index[0]}"
        if t.local[0] == 0:
            return
        print(value << 33, sh.float32(0.5))

    x = np.arange(-2, 8)
    sh.parallel_for_each(4, rotate, x, np.arange(4), tile=4)
    assert capsys.readouterr().out == f"{-2 << 33} 0.5\n{-1 << 33} 0.5\n0 0.5\n"
    with pytest.raises(IndexError, match=f"index {2**32} is out of bounds"):
        sh.parallel_for_each(4, rotate, x, np.array([0, 2**32, 0, 0]), tile=4)
    with pytest.raises(AssertionError, match=f"{7 - 2**40} at 2"):
        sh.parallel_for_each(4, rotate, x, np.array([0, 9, 0, 0]), tile=4)


@sh.kernel
def add(i, a, b, out):
    out[i] = a[i] + b[i]


def test_one_array_as_several_arguments(portable):
    a = np.arange(12, dtype=np.int8)
    x, view = sh.asarray(a), sh.view(a.copy())
    for each in (x, view):
        sh.parallel_for_each(12, add, each, each, each)
        sh.parallel_for_each(4, add, each[::3], each[1::3], each[2::3])
    a *= 2
    a[2::3] = a[::3] + a[1::3]
    assert x.tolist() == np.asarray(view).tolist() == a.tolist()


def test_what_exceeds_the_limits_is_refused(portable):
    @sh.kernel
    def gather(i, arrays, out):
        for array in arrays:
            out[i] += array[i]

    @sh.kernel
    def hoard(t, out):
        held = sh.tile_static(4097, sh.float32)
        held[t.local] = 1
        t.barrier()
        out[t.index] = held[0]

    arrays, out = tuple(np.ones(512, "f4") for _ in range(8)), np.zeros(512, "f4")
    sh.parallel_for_each(512, gather, arrays[:7], out)
    assert (out == 7).all()
    with pytest.raises(sh.UnsupportedError, match=r"gather: .*9 buffers.* 8 .*fewer arrays"):
        sh.parallel_for_each(512, gather, arrays, out)
    with pytest.raises(sh.UnsupportedError, match="at most 256 items, not 512"):
        sh.parallel_for_each(512, hoard, out, tile=512)
    with pytest.raises(sh.UnsupportedError, match="16,384 bytes of tile memory, not 16,388"):
        sh.parallel_for_each(512, hoard, out, tile=256)


@sh.vectorize
def scramble(count):
    state = sh.uint32(1)
    for _ in range(count):
        state = state * 3 + 1
    return state


@sh.kernel
def scramble_twice(i, counts, out):
    out[i] = scramble(counts[i]) + scramble(counts[i] + 1)
    assert out[i] != 0


@pytest.mark.parametrize("form", ["kernel", "vectorize"])
def test_a_long_loop_is_right_or_raises(portable, form):
    def run(count, target):
        counts = sh.asarray([3, count], device=target)
        if form == "vectorize":
            return (scramble(counts) + scramble(counts + 1)).tolist()
        out = np.zeros(2, np.uint32)
        sh.parallel_for_each(2, scramble_twice, counts, out)
        return out.tolist()

    for count in (32_000, 33_000, 10**6, 5):
        try:
            assert run(count, portable) == run(count, "cpu")
        except sh.UnsupportedError as error:
            assert count > 32_000 and "65,535 iterations" in str(error)


def test_a_long_scatter_in_order(portable):
    places, factors = np.arange(70_000) % 3, np.arange(70_000, dtype=np.int32) | 1
    found, expected = sh.ones(3, dtype=sh.int32), np.ones(3, np.int32)
    sh.multiply.at(found, places, factors)
    np.multiply.at(expected, places, factors)
    assert found.tolist() == expected.tolist()


def test_memory_that_dies_in_a_cycle_can_be_used_again(portable):
    cycle = [sh.asarray(np.ones(77, np.int8))]
    cycle.append(cycle)
    del cycle
    gc.collect(0)
    assert sh.asarray(np.full(77, 2, np.int8)).tolist() == [2] * 77
