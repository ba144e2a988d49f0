"""`x[mask]` stays deferred where it can, and means what it does in NumPy everywhere."""

import numpy as np
import pytest

import shoal as sh

DEFERRED = [
    "f[b] = 2; f",
    "f[f < 0] *= -3; f",
    "f[b] += s; f",
    "f[b] = np.maximum(np.abs(f[b]), np.mean(i[b] > 0)); f",
    "f[i > 0] = xp.sqrt(abs(f[i > 0])) * i[i > 0] + 1; f",
    "f[~b] = xp.where(i[~b] > 0, xp.clip(f[~b], -1, i[~b]), xp.round(f[~b])); f",
    "i[b] = f[b].astype('int8'); i",
    "m = b[:, 0]; f[m] = f[m] * g + i[m]; f",
    "m = b[:, 0]; f[m] = g; f[m, 1] = i[m, 2]; f",
    "m = d[0] > 0; d[:, m] = d[::-1, m] - d[0, m]; d[1, m] = d[2, m]; d",
    "m = g[:5] > 0; d[0, :, m] = d[1, :, m] + d[2, :, 0]; d",
    "m = d[..., 0] > 0; d[m] = d[m][:, [4, 0, 1, 3, 2]]; d",
    "m = b[:, 0]; f[m] /= abs(f[m]).max(axis=1)[:, None]; f",
    "m = np.arange(7) % 3 == 0; g[m] = -g[m]; g",
    "f[f.sum() != 0] = 1; f",
    "y = f[b]; f[b] = 0; y += 1; f[b] -= y; f",
    "f[b].sum(), i[b].mean(), xp.any(i[b] > 8), xp.all(b[b]), xp.sum(b[i > 0]), f[f > 9].sum()",
    "m = u < 99; k[k > 0].prod(), u[m].max(initial=0), i[i == 3].var(), f[f == 1].std(ddof=0)",
    "m = d[0] > 0; d[:, m].sum(1), d[:, m].mean(keepdims=True), d[:, m].sum(0).sum()",
]
EXTREMES = "m = b[:, 0]; f[b].min(), i[i < 0].max(), b[b].min(), f[m].max(axis=0), z[b].max()"
COMPACTED = [
    "f[b] = xp.arange(int(b.sum())); f",
    "f[b] = f[b][::-1]; f",
    "f[b] = f[b[::-1]] + f[b]; f",
    "f[b] = f.T[b.T]; f",
    "y = f[b]; y[0] = 50; f[b] = y; f",
    "y = f[b]; w = y[:, None]; w += 1; y, w",
    "y = f[b]; w = y[:, None]; y += 1; y, w * 2",
    "y = f[b]; w = y.copy(); y *= 2; y, w",
    "m = b.copy(); y = f[m]; m[:] = False; f[m] = 0; f[b] = y + 1; f",
    "y = g[g > 0]; y[:, None] * y, y + y[:1], xp.concat([y, y]), xp.asarray(len(y))",
    EXTREMES,
]


@pytest.mark.parametrize("source", DEFERRED + COMPACTED)
def test_agrees(agrees, source):
    agrees(source)


@pytest.mark.parametrize("source", DEFERRED)
def test_evaluates_nothing(reference, run, source):
    with sh.profile() as p:
        run(source, sh)
    assert p.launches == 0


def test_an_update_is_one_kernel():
    x, y = (sh.asarray(np.arange(-5.0, 95), device="cpu") for _ in range(2))
    x[y > 0] += sh.log(y[y > 0])
    assert len(sh.explain(x).kernels) == 1


def test_traced(target, assert_same):
    def program(x, m):
        x[m] += x[m] ** 2 - x[m].mean()
        x[x > 9] = 9
        return x[m].min(), x[~m].max(), x[m].sum(), (x[m] > 8).any(), x[m[:, 0]].min(axis=0)

    jitted = sh.jit(program)
    for mask in (np.eye(4, dtype=bool), np.arange(16).reshape(4, 4) < 8):
        x, wanted = np.arange(16.0).reshape(4, 4) - 4, np.arange(16.0).reshape(4, 4) - 4
        assert_same(jitted(x, mask), program(wanted, mask))
        np.testing.assert_array_equal(x, wanted)


def test_no_elements_have_no_extreme(target):
    x = sh.ones(3)
    with pytest.raises(ValueError, match="no elements"):
        x[x > 1].max()
    with pytest.raises(IndexError, match=r"x\[x > 1\].max\(\)"):
        sh.jit(lambda x: x[x > 1].max())(x)


@pytest.mark.parametrize("function", [lambda x: x[x > 0], sh.nonzero, sh.unique])
def test_a_traced_shape_says_what_to_write(reference, function):
    with pytest.raises(TypeError, match="depends on the values of a traced array"):
        sh.jit(function)(sh.ones(3))


def test_a_numpy_mask_can_be_compacted_while_tracing(reference):
    mask = np.array([True, False, True])
    assert sh.jit(lambda x: x[mask])(sh.arange(3)).tolist() == [0, 2]


def test_a_captured_selection_is_a_hidden_argument(reference):
    x = sh.arange(4)
    chosen = x[x > 1]
    total = sh.jit(lambda: (chosen * 2).sum())
    assert total() == 10
    chosen[0] = 7
    assert total() == 20


def test_check_finite_sees_only_selected_elements(reference):
    x = sh.asarray([-1.0, 0.0, 1.0])
    with sh.check_finite():
        x[x > 0] = sh.log(x[x > 0])
        with pytest.raises(FloatingPointError):
            sh.log(x[x < 0])
    assert x.tolist() == [-1, 0, 0]


def test_batched_and_in_a_loop(target):
    def body(i, x):
        x[x > x[i]] -= x[i]
        x[i] = sh.roll(x, i)[0] if isinstance(x, sh.Array) else np.roll(x, i)[0]
        return x

    rows = np.random.default_rng(0).integers(20, size=(3, 6))
    got = sh.vmap(lambda row: sh.fori_loop(0, 4, body, row))(sh.asarray(rows))
    for row in rows:
        for i in range(4):
            body(i, row)
    np.testing.assert_array_equal(np.asarray(got), rows)


@pytest.mark.parametrize("dtype", [sh.float32, np.dtype("int8"), "uint16", bool])
def test_astype_takes_every_spelling_of_a_dtype(reference, dtype):
    x = np.arange(4.0)
    found = sh.asarray(x)[x > 1].astype(dtype)
    np.testing.assert_array_equal(np.asarray(found), x[x > 1].astype(dtype), strict=True)
