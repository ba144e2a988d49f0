"""Integer arrays and masks as keys, against NumPy."""

import re

import numpy as np
import pytest

import shoal as sh

VIEWS = [lambda x: x, lambda x: x.T, lambda x: x[::-1], lambda x: x.reshape(x.shape[::-1])]


def _random_key(rng, shape):
    """Mostly valid for `shape`. Its arrays are NumPy's."""
    items, axis, block = [], 0, [int(n) for n in rng.choice([0, 1, 2, 3, 3, 3, 3, 3, 3], 2)]
    has_ellipsis = False
    while axis < len(shape) and rng.random() < 0.9:
        extent, width = shape[axis], 1
        match rng.choice(["int", "0-d", "slice", "new", "...", "array", "array", "mask", "bool"]):
            case "int":
                items.append(int(rng.integers(-extent, max(extent, 1))))
            case "0-d":
                items.append(np.int16(rng.integers(-extent, max(extent, 1))))
            case "slice":
                start, stop = (rng.choice([None, None, -2, 1, 4]) for _ in range(2))
                items.append(slice(start, stop, rng.choice([None, -1, 2])))
            case "new":
                items, width = [*items, None], 0
            case "...":
                width = 0 if has_ellipsis else int(rng.integers(len(shape) - axis + 1))
                items += [] if has_ellipsis else [...]
                has_ellipsis = True
            case "array":
                size = [n if rng.random() < 0.7 else 1 for n in block[rng.integers(2) :]]
                index = rng.integers(-extent, max(extent, 1), size)
                items.append(index.astype(rng.choice(["int8", "int32", "int64"])))
            case "mask":
                width = int(rng.integers(1, len(shape) - axis + 1))
                items.append(rng.random(shape[axis : axis + width]) < 0.6)
            case "bool":
                items, width = [*items, np.bool_(rng.random() < 0.8)], 0
        axis += width
    if has_ellipsis:
        items += [slice(None)] * (len(shape) - axis)
    return tuple(items)


def _spelt(rng, item):
    """As it is, as Python lists and numbers, or as a pending Shoal array."""
    if not isinstance(item, np.ndarray | np.generic):
        return item
    choice = rng.integers(3)
    if choice == 0 and item.size:
        return item.tolist()
    return sh.maximum(sh.asarray(item), item) if choice == 1 else item


def _check_random_key(rng, assert_same):
    shape = tuple(rng.choice([1, 2, 3, 4, 5], rng.integers(1, 5)))
    host = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    x, view = sh.asarray(host), VIEWS[rng.integers(len(VIEWS))]
    key = _random_key(rng, view(host).shape)
    own = tuple(_spelt(rng, item) for item in key)
    try:
        wanted = view(host)[key].copy()
    except IndexError:
        with pytest.raises(IndexError):
            sh.evaluate(view(x)[own])
        return
    got = view(x)[own].copy()
    kind = rng.integers(4)
    size = [n if rng.random() < 0.7 else 1 for n in wanted.shape[rng.integers(2) :]]
    value = -1 if kind == 0 else rng.integers(-99, 0, size, np.int32)
    for array, index in ((view(host), key), (view(x), own)):
        if kind < 2:
            array[index] = value
        elif kind == 2:
            array[index] += value
        else:
            array[index] = -2 * array[index]
    assert_same((got, x), (wanted, host))


@pytest.mark.parametrize("seed", range(4))
def test_random_keys(target, assert_same, seed):
    for case in range(750 if target.name == "reference" else 12):
        _check_random_key(np.random.default_rng([seed, case]), assert_same)


@pytest.mark.parametrize(
    "source",
    [
        "d[[0, 2], :, [1, -1]], d[:, [0, 2], 1], d[1, :, [0, 1]], d[:, [1], ..., [2]]",
        "f[[]], f[range(2)], f[(0, 1), (2, 3)], f[u[:0]], e[[0, 1]], f[[], [99]]",
        "g[u % 7], g[np.uint64([3, 1])], g[(u % 7).astype('uint64')], g[[i[0, 0] % 7, 2]]",
        "s[True], s[s > 9], f[True, False], f[b], f[b[:, 0], 1:], d[..., g[:5] > 0], e[e > 0]",
        "g[[1, 1, 2, 1]] = [5, 6, 7, 8]; g",
        "g[[1, 2, 3]] = g[[0, 1, 2]]; g",
        "i[[0, 4]] = f[1] * 3; i",
        "z.real[[0, 2], 1] = 7; z",
        "s[s > 0] = 4; s",
        "y = f[[0, 1]]; y[0] = 9; f, y",
        "row = f[xp.argmax(f[:, 0])]; row *= 2; f",
        "n = xp.argmin(g); f[2][n] = 9; f[:, n] += 1; f.T[n].reshape(5, 1)[1] = 8; f",
        "row = f[xp.asarray(xp.argmax(f[:, 0]))]; row *= 2; f",
    ],
)
def test_agrees(agrees, source):
    agrees(source)


def test_a_pending_integer_is_not_evaluated(target):
    v = sh.asarray([1.0, 5.0, 2.0])
    with sh.profile() as p:
        greatest = v[sh.argmax(v)]
        v[sh.argmin(v)] = greatest
    assert p.launches == 0
    assert v.tolist() == [5, 5, 2]


def test_a_traced_integer_reads_and_writes(target):
    @sh.jit
    def move(x, source, destination):
        x[destination, 1:] += x[source, :-1]

    x = np.arange(12).reshape(3, 4)
    wanted = x.copy()
    for pair in ((0, 2), (-1, 1)):
        move(x, *map(np.array, pair))
        move.__wrapped__(wanted, *pair)
    np.testing.assert_array_equal(x, wanted)


@pytest.mark.parametrize("index", [[0, 3], [-4], 3, np.uint64([2**64 - 1])])
def test_a_late_error_names_the_line(target, index):
    x, index = sh.ones(3), sh.asarray(index) + 0
    read = x[index]
    x[index] = 2
    with pytest.raises(IndexError, match=r"(?s)out of bounds.*read = x\[index\]"):
        sh.evaluate(read)
    with pytest.raises(IndexError, match=r"(?s)out of bounds.*x\[index\] = 2"):
        sh.evaluate(x)


@pytest.mark.parametrize(
    ("source", "error", "text"),
    [
        ("f[[0, 5]]", IndexError, "index 5 is out of bounds for an axis of length 5"),
        ("f[:, np.array([-8])] = 0; f", IndexError, "index -8 is out of bounds"),
        ("f[[0, 1], [0, 1, 2]]", IndexError, "shapes (2,) and (3,) cannot be broadcast"),
        ("f[b.T]", IndexError, "mask of shape (7, 5) does not match an array of shape (5, 7)"),
        ("f[b, 0]", IndexError, "too many indices (3)"),
        ("f[g]", IndexError, "float32 is not a valid index"),
        ("f[[0.5]]", IndexError, "list is not a valid index"),
        ("f['a']", IndexError, "str is not a valid index"),
        ("e[:, u]", IndexError, "axis of length 0"),
        ("f[[0, 1]] = k; f", ValueError, "shape (5, 1) cannot be broadcast to shape (2, 7)"),
        ("f[b] = [1, 2]; f", ValueError, "shape (2,) cannot be broadcast"),
        ("i[b] += 0.5; i", TypeError, "float64 result cannot be written to an array of int32"),
        ("xp.broadcast_to(g, (5, 7))[b] = 1; g", ValueError, "read-only"),
    ],
)
def test_misuse(reference, run, source, error, text):
    with pytest.raises(error, match=re.escape(text)):
        run(source, sh)
    with pytest.raises(error):
        run(source, np)
