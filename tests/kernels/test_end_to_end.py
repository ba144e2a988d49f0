"""Kernels as a user writes them, on every target."""

import linecache
import math

import numpy as np
import pytest

import shoal as sh


def _line_of(function, text):
    code = function.__wrapped__.__code__
    lines = enumerate(linecache.getlines(code.co_filename), 1)
    return next(n for n, line in lines if n > code.co_firstlineno and text in line)


@sh.kernel
def locate(t, out):
    for axis in range(len(t.index)):
        out[(*t.index, 0, axis)] = t.local[axis]
        out[(*t.index, 1, axis)] = t.tile[axis]
        out[(*t.index, 2, axis)] = t.tile_origin[axis]
        out[(*t.index, 3, axis)] = t.inside


def test_the_item_at_6_3(any_target):
    out = np.full((8, 6, 4, 2), -1)
    sh.parallel_for_each((8, 6), locate, out, tile=(2, 2))
    assert out[6, 3, :3].tolist() == [[0, 1], [3, 1], [6, 2]]


@pytest.mark.parametrize(
    ("extent", "tile"), [((70,), (32,)), ((5, 7), (2, 3)), ((3, 4, 9), (2, 4, 8))], ids=str
)
def test_an_extent_is_rounded_up_to_whole_tiles(any_target, extent, tile):
    rounded = [-(-length // side) * side for length, side in zip(extent, tile)]
    out = np.full((*rounded, 4, len(extent)), -1)
    sh.parallel_for_each(extent, locate, out, tile=tile)
    index = np.moveaxis(np.indices(rounded), 0, -1)
    inside = np.broadcast_to((index < extent).all(axis=-1, keepdims=True), index.shape)
    expected = [index % tile, index // tile, index - index % tile, inside]
    np.testing.assert_array_equal(out, np.stack(expected, axis=-2))


@pytest.mark.parametrize(
    "extent", [(37,), (3, 19), (2, 3, 9), (2, 1, 3, 5), (2, 3, 2, 4, 3)], ids=str
)
def test_each_item_runs_once(any_target, extent):
    @sh.kernel
    def number(index, out):
        flat = 0
        for axis in range(out.ndim):
            flat = flat * out.shape[axis] + index[axis]
        out[index] += flat

    out = sh.ones(extent, dtype=sh.int32)
    sh.parallel_for_each(extent, number, out)
    np.testing.assert_array_equal(out, np.arange(math.prod(extent)).reshape(extent) + 1)


@sh.kernel
def update(cells, value):
    sh.atomic_add(cells, 0, value)
    sh.atomic_sub(cells, 1, value)
    sh.atomic_min(cells, 2, value)
    sh.atomic_max(cells, 3, value)
    sh.atomic_and(cells, 4, value)
    sh.atomic_or(cells, 5, value)
    sh.atomic_xor(cells, 6, value)
    return (
        sh.atomic_exchange(cells, 7, value),
        sh.atomic_compare_exchange(cells, 8, 0, value),
        sh.atomic_add(cells, -1, 1),
    )


@sh.kernel
def update_array(i, values, cells, olds):
    olds[0, i], olds[1, i], olds[2, i] = update(cells, values[i])


@sh.kernel
def update_tile(t, values, cells, olds):
    (i,) = t.local
    shared = sh.tile_static(10, cells.dtype)
    if i < 10:
        shared[i] = cells[i]
    t.barrier()
    olds[0, i], olds[1, i], olds[2, i] = update(shared, values[i])
    t.barrier()
    if i < 10:
        cells[i] = shared[i]


@pytest.mark.parametrize(
    ("kernel", "tile", "dtype"),
    [(update_array, None, "i4"), (update_array, None, "u8"), (update_tile, 100, "i4")],
    ids=["array", "wide array", "tile"],
)
def test_atomics(any_target, kernel, tile, dtype):
    count = tile or (100 if any_target.name == "reference" else 20_000)
    values = (np.random.default_rng(0).integers(1, 500, count) * 8 + 5).astype(dtype)
    cells = np.array([0, 10**8, 10**8, 0, 2**20 - 1, 0, 0, 0, 0, 0], dtype)
    olds = np.zeros((3, count), dtype)
    sh.parallel_for_each(count, kernel, values, cells, olds, tile=tile)
    folds = [np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor]
    expected = [values.sum(), 10**8 - values.sum(), *(fold.reduce(values) for fold in folds)]
    assert cells[:7].tolist() == expected
    exchanged, compared, tickets = olds
    assert sorted([*exchanged, cells[7]]) == sorted([0, *values])
    (winner,) = np.flatnonzero(compared == 0)
    assert set(np.delete(compared, winner)) == {values[winner]} == {cells[8]}
    assert sorted(tickets) == list(range(count))


def test_float_atomics(any_target):
    @sh.kernel
    def summarise(t, values, out):
        total = sh.tile_static(1, values.dtype)
        if t.local[0] == 0:
            total[0] = 0
        t.barrier()
        value = values[t.index]
        sh.atomic_sub(total, 0, value)
        sh.atomic_min(out, 1, value)
        sh.atomic_max(out, 2, value)
        t.barrier()
        if t.local[0] == 0:
            sh.atomic_add(out, 0, total[0])

    values = np.random.default_rng(0).integers(-99, 99, 192).astype(np.float32) / 4
    out = np.zeros(3, np.float32)
    sh.parallel_for_each(192, summarise, values, out, tile=64)
    assert out.tolist() == [-values.sum(), values.min(), values.max()]


@sh.kernel
def scatter(i, places, out):
    out[places[i]] = 7


def test_a_bad_index_names_its_line_and_spares_other_memory(any_target):
    for bad in (10, -11, 2**32, 2**62):
        memory, places = np.zeros(30, np.int32), np.arange(-10, 10)
        places[13] = bad
        with pytest.raises(IndexError, match=rf"index {bad} ") as caught:
            sh.parallel_for_each(len(places), scatter, places, memory[10:20])
        assert str(_line_of(scatter, "= 7")) in str(caught.value)
        assert "out[places[i]] = 7" in str(caught.value)
        assert not memory[:10].any() and not memory[20:].any()
    sh.parallel_for_each(2, scatter, np.array([-1, -10]), memory[:10])
    assert np.flatnonzero(memory[:10]).tolist() == [0, 9]


def test_each_axis_is_checked(any_target):
    @sh.kernel
    def right_neighbour(index, a, out):
        out[index] = a[index[0], index[1] + 1]

    with pytest.raises(IndexError, match="index 5 "):
        sh.parallel_for_each((2, 5), right_neighbour, sh.zeros((4, 5)), sh.zeros((4, 5)))


def test_a_bad_index_before_a_barrier_does_not_hang(any_target):
    @sh.kernel
    def rotate(t, x):
        held = sh.tile_static(8, x.dtype)
        held[t.local] = x[t.index]
        t.barrier()
        x[t.index] = held[t.local[0] - 1]

    x = np.arange(16)
    sh.parallel_for_each(16, rotate, x, tile=8)
    np.testing.assert_array_equal(x, np.roll(np.arange(16).reshape(2, 8), 1, axis=1).ravel())
    with pytest.raises(IndexError, match="index 15 "):
        sh.parallel_for_each(15, rotate, np.arange(15), tile=8)


def test_print(any_target, capsys):
    @sh.kernel
    def report(i, x):
        if x[i] < 0:
            print("negative at", i, x[i], i > 1)

    sh.parallel_for_each(4, report, np.array([1, 2, -0.5, 4], np.float32))
    assert capsys.readouterr().out == "negative at 2 -0.5 True\n"


def test_assert(any_target):
    @sh.kernel
    def root(i, x):
        assert x[i] >= 0, "a negative area"
        x[i] = math.sqrt(x[i])

    x = np.array([1.0, 4.0, 9.0])
    sh.parallel_for_each(3, root, x)
    assert x.tolist() == [1, 2, 3]
    with pytest.raises(AssertionError, match="a negative area"):
        sh.parallel_for_each(3, root, -x)


def test_a_notebook_cell_may_be_edited_and_run_again(target, monkeypatch):
    names = {"sh": sh, "__name__": "__main__"}

    def run_cell(number, text):
        name = f"<ipython-input-{number}-0123456789ab>"
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), names)

    run_cell(1, "SCALE = 3\n@sh.kernel\ndef scaled(x):\n    return SCALE * x")
    for number, sign in [(2, "+"), (3, "-")]:
        run_cell(number, f"@sh.kernel\ndef fill(i, out):\n    out[i] = 1 {sign} scaled(i)\n")
        out = np.zeros(3, int)
        sh.parallel_for_each(3, names["fill"], out)
        assert out.tolist() == [1 + int(sign + "3") * i for i in range(3)]
    run_cell(4, "@sh.kernel\ndef fill(i, out):\n    out[i] = {1: 2}[i]\n")
    with pytest.raises(sh.KernelError, match=r"out\[i\] = \{1: 2\}\[i\]"):
        sh.parallel_for_each(3, names["fill"], out, target="cpu")


@sh.kernel
def double(i, x):
    x[i] *= 2


@pytest.mark.parametrize("wrap", [lambda function: function, sh.jit], ids=["plain", "jit"])
def test_launches_keep_their_place_among_expressions(any_target, wrap):
    def steps(x):
        y = x + 1
        before = y * 10
        sh.parallel_for_each(len(y), double, y)
        y += 1
        sh.parallel_for_each(2, double, y[1:])
        return before, y

    wrapped = wrap(steps)
    for start in (0, 1):
        before, after = wrapped(sh.arange(start, start + 4))
        y = np.arange(start, start + 4) + 1
        np.testing.assert_array_equal(before, y * 10)
        np.testing.assert_array_equal(after, (y * 2 + 1) * [1, 2, 2, 1])


def test_ten_launches_on_a_view_copy_once_each_way(gpu):
    host = np.arange(1000)
    view = sh.view(host)
    with sh.profile() as profile:
        for _ in range(10):
            sh.parallel_for_each(len(host), double, view)
        view.synchronize()
    assert profile.bytes_copied == 2 * host.nbytes
    np.testing.assert_array_equal(host, np.arange(1000) * 1024)


@sh.kernel
def with_flags(i, x, yes, no, out):
    out[0] = yes + yes
    out[1] = x[0] * (1 - no) * 0.1
    out[2] = sh.sinc(x[0]) + sh.nan_to_num(x[1])
    for a, b in zip(x, (1, 2, 3), strict=no):
        out[3] += b * (a == a)


@pytest.mark.parametrize("name", ["cpu", "reference"])
def test_a_bool_argument_is_pythons(name):
    x, out = np.float32([0.1, np.nan]), np.zeros(4)
    sh.parallel_for_each(1, with_flags, x, True, False, out, target=name)
    np.testing.assert_array_equal(out[[0, 1, 3]], [2, x[0] * 0.1, 1])
    assert out[2] == pytest.approx(np.sinc(0.1))
    with pytest.raises(ValueError, match="zip"):
        sh.parallel_for_each(1, with_flags, x, True, True, out, target=name)


def test_what_would_be_ignored_is_refused():
    table = np.ma.array([1.0, 2.0], mask=[False, True])

    @sh.vectorize
    def uneven(x):
        for a, b in zip((x, x), (1, 2, 3), strict=True):
            x += a * b
        return x

    with pytest.raises(sh.KernelError, match="strict zip"):
        uneven(sh.ones(2))
    with pytest.raises(sh.KernelError, match="masked array table"):
        sh.vectorize(lambda i: table[i % 2])(sh.arange(2))
