"""Views and writes mean what they do in NumPy."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shoal as sh
from shoal.array.handle import node_of
from shoal.graph.capture import capture
from shoal.graph.node import UPDATE
from shoal.runtime.evaluation import checkpoint


@pytest.mark.parametrize(
    "source",
    [
        "row = f[0]; row *= 2; f, row",
        "before, view, element = f + 0, f[1:], f[1, 1]; f[1] = 9; before, view, element",
        "g[1:] = g[:-1]; u[:] = u[::-1]; x = i[:, :5]; x[...] = x.T - x; g, u, i",
        "f[::-2, 1::3] = [[1], [2], [3]]; i.T[2] = k[:, 0]; d[1, None, ..., 2] = 5; f, i, d",
        "i[0] = 2.9; i[1] = g * 3; b[0] = g; g[:] = np.ones((1, 1, 7)); i, b, g",
        "f[2, 3] += 1; f[1:] -= g; i //= 2; i <<= 1; u **= 2; f *= np.arange(7.0); f, i, u",
        "d.reshape(12, 5)[::5] = 0; d[1].ravel()[3:9] = 1; d[:, :, ::2].reshape(12, 3)[7] = 2; d",
        "f.T.reshape(-1)[:] = 0; g[::2].ravel()[:] = 0; f[xp.asarray(1)][:] = 0; f, g",
        "xp.flip(f, 1)[0, :2] = 7; xp.squeeze(k)[1] = 3; xp.expand_dims(g, 0)[0, 2] = 5; f, k, g",
        "z.real[0] = 1; z.imag *= 2; z[1:].imag[:, 0] += g[:4]; z",
        "f[3:1] = 5; e[...] = 1; s[...] = 4; alias = s; s += 1; f, e, alias",
        "total = i.sum(); old = total; total /= 4; first = g[0]; first += 1; total, old, first, g",
    ],
)
def test_agrees_with_numpy(agrees, source):
    agrees(source)


def random_key(rng, shape):
    def item(extent):
        if extent and rng.random() < 0.2:
            return rng.randrange(-extent, extent)
        start = rng.choice([None, None, rng.randint(-extent, extent)])
        stop = rng.choice([None, None, None, rng.randint(-extent, extent)])
        return slice(start, stop, rng.choice([1, 1, 1, 2, 3, -1, -2]))

    key = [item(extent) for extent in shape[: rng.randint(0, len(shape))]]
    if rng.random() < 0.2:
        key.insert(rng.randint(0, len(key)), None)
    return (*key, ...)


def random_shape(rng, size):
    shape = []
    for _ in range(rng.randint(0, 2)):
        shape.append(rng.choice([n for n in range(1, size + 1) if size % n == 0] or [2]))
        size //= shape[-1]
    return (*shape, size)


def random_statement(rng, arrays):
    """One line of Python. `arrays` are the NumPy arrays that it may name."""
    name, new = rng.choice(list(arrays)), f"v{len(arrays)}"
    x = arrays[name]
    key = random_key(rng, x.shape)
    region = x[key].shape
    values = [str(rng.randint(1, 9)), f"xp.flip({name}[{key}])", f"{name}[{key}] * 3"]
    values += [f"{n}.reshape({region})" for n, y in arrays.items() if y.size == x[key].size]
    values += [
        f"{n}.flatten()[:{x[key].size}].reshape({region})"
        for n, y in arrays.items()
        if y.size > x[key].size
    ][:1]
    return rng.choice(
        [
            f"{new} = {name}[{key}]",
            f"{new} = {name}[{key}]",
            f"{new} = {name}.transpose({rng.sample(range(x.ndim), x.ndim)})",
            f"{new} = {name}.reshape({random_shape(rng, x.size)})",
            # NumPy gives a result its operand's layout, and a copy C order, as Shoal's has.
            f"{new} = xp.asarray({name} + 1).copy()",
            f"{name}[{key}] = {rng.choice(values)}",
            f"{name}[{key}] {rng.choice('+-*^')}= {rng.choice(values)}",
            f"{name} += 1",
            f"evaluate({name})",
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_random_views_and_writes(target, assert_same, seed):
    rng = random.Random(seed)
    for _ in range(25 if target.name == "reference" else 1):  # a compile takes far longer
        start = np.arange(120, dtype=np.int32).reshape(rng.choice([(120,), (10, 12), (4, 5, 6)]))
        wanted, got, program = {"v0": start}, {"v0": sh.asarray(start)}, []
        for _ in range(14):
            program.append(random_statement(rng, wanted))
            exec(program[-1], {"xp": np, "evaluate": id}, wanted)
            exec(program[-1], {"xp": sh, "evaluate": sh.evaluate}, got)
        try:
            assert_same(list(got.values()), list(wanted.values()))
        except AssertionError as error:
            error.add_note("\n".join([f"v0.shape == {start.shape}", *program]))
            raise


def test_an_augmented_assignment_is_one_update(reference):
    x = sh.asarray(np.ones((4, 4)))
    x[1:] += 1
    x.T[::-1, 0] *= 2
    assert [node.kind for node in capture([node_of(x)]).positions].count(UPDATE) == 2


def test_an_evaluated_view_is_free_until_its_base_changes(target):
    x = sh.asarray(np.arange(6)) * 2
    view = sh.evaluate(x[::2])
    with sh.profile() as p:
        assert sh.evaluate(view).tolist() == [0, 4, 8]
    assert p.launches == 0
    x[2] = 7
    assert view.tolist() == [0, 7, 8]


def test_a_view_follows_a_write_made_while_it_was_evaluated(reference):
    x = sh.asarray(np.arange(4)) * 2
    view = x[::2]
    token = checkpoint.set(lambda: x.__setitem__(2, 7))  # as another thread might
    try:
        sh.evaluate(view)
    finally:
        checkpoint.reset(token)
    assert view.tolist() == [0, 7]


@pytest.mark.parametrize(
    "increment",
    [
        lambda x, k: x.__setitem__(k, x[k] + 1),
        lambda x, k: x.__setitem__([k], x[[k]] + 1),
        lambda x, k: sh.add.at(x, [k], 1),
        lambda x, k: sh.add.at(x, np.arange(4) == k, 1),
        lambda x, k: sh.add(x, 1, out=x, where=np.arange(4) == k),
        lambda x, k: sh.put_along_axis(x, np.array([k]), x[k] + 1, axis=None),
    ],
)
def test_threads_that_write_to_different_elements_lose_nothing(reference, increment):
    x = sh.zeros(4, sh.int64)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda k: [increment(x, k) for _ in range(150)], range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert x.tolist() == [150] * 4


def test_slices_of_slices_stay_one_step(reference):
    x = sh.arange(3000)
    for _ in range(2000):
        x = x[1:]
    assert len(x._view.steps) == 1
    assert int(x[0]) == 2000
