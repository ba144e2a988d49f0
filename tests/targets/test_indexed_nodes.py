"""Scans, gathers and scatters among their neighbours, built as nodes: cpu against reference."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal as sh
from shoal.array.handle import node_of, wrap
from shoal.graph import indexed
from shoal.graph.reductions import scan


def running(op, x, axis):
    return wrap(scan(op, node_of(x), axis), x.device)


def take(x, indices, axis):
    """Along one axis, with indices of the result's shape."""
    own = indexed.checked(node_of(indices), x.shape[axis])
    each = [own if a == axis else indexed.along(indices.shape, a) for a in range(x.ndim)]
    return wrap(indexed.gather(node_of(x), each, indices.shape), x.device)


def put(x, indices, values, axis, op):
    own = indexed.checked(node_of(indices), x.shape[axis])
    each = [own if a == axis else indexed.along(indices.shape, a) for a in range(x.ndim)]
    return wrap(indexed.scatter(node_of(x), each, node_of(values), op), x.device)


def random_program(rng):
    shape = [(70,), (40_000,), (50, 3), (3, 90), (260, 300), (5, 40, 6)][rng.integers(6)]
    dtype = ["int32", "float32", "float64", "uint8", "complex64"][rng.integers(5)]
    arrays = [sh.asarray(rng.integers(-3, 9, shape).astype(dtype)) for _ in range(2)]
    for _ in range(rng.integers(2, 7)):
        x, y = arrays[-1], arrays[rng.integers(len(arrays))]
        axis = int(rng.integers(len(shape)))
        n = shape[axis]
        spread = tuple(e if a == axis or rng.random() < 0.5 else 1 for a, e in enumerate(shape))
        indices = sh.broadcast_to(sh.asarray(rng.integers(-n, n, spread)), shape)
        match rng.integers(8):
            case 0:
                x = running(str(rng.choice(["sum", "max"])), x, axis)
            case 1:
                x = take(x, indices, axis)
            case 2:
                x = take(x, take(indices, sh.flip(indices), axis), axis) + y
            case 3:
                x = put(x, indices, y, axis, [None, "add", "maximum"][rng.integers(3)])
            case 4:
                x = x + sh.shift(x, 1, axis, mode=str(rng.choice(["wrap", "constant"])))
            case 5:
                x = x.copy()
                x[1:] = y[:-1]
            case 6:
                x = y - x.max(axis, keepdims=True)
            case 7:
                x = x - y
        arrays.append(x)
    return arrays[-1], arrays[rng.integers(len(arrays))]


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_agree_with_the_reference(seed):
    results = random_program(np.random.default_rng(seed))
    wanted = sh.evaluate(*results, target="reference")
    for got, expected in zip(sh.evaluate(*results), wanted):
        assert_array_equal(np.asarray(got), np.asarray(expected))


def test_they_fuse_with_their_neighbours():
    x, indices = sh.asarray(np.ones((50, 70))), sh.asarray(np.ones((50, 70), np.int32))
    for result in (
        running("sum", x[0] * 2, 0) + 1,
        sh.exp(running("sum", sh.sin(x), 1)) * x,
        take(x * 2, indices + 1, 1).sum(),
    ):
        assert len(sh.explain(result).kernels) == 1


@pytest.mark.parametrize("bad", [100, -101, 2**62, -(2**63)])
@pytest.mark.parametrize("position", [0, 777, 99_999])
def test_a_bad_index_is_reported_with_its_line(target, bad, position):
    host = np.zeros(100_000, np.int64)
    host[position] = bad
    for source in (sh.asarray(np.arange(100.0)), sh.ones(100)):
        taken = take(source, sh.asarray(host), 0)
        with pytest.raises(IndexError, match=rf"(?s)index {bad} .* length 100.*indexed\.checked"):
            float(taken.sum())
    with pytest.raises(IndexError, match=f"index {bad} "):
        sh.evaluate(put(source, sh.asarray(host), sh.ones(100_000), 0, "add"))
    assert float(source.sum()) == 100
