"""Products, diagonals and `einsum`. The inputs are small quarters, so every sum is exact."""

import numpy as np
import pytest

import shoal as sh

# Long enough for BLAS.
LONG = "t = xp.reshape(xp.arange(288.0) % 11 - 4, (2, 12, 12)); v = wide[0]; "


@pytest.mark.parametrize(
    "source",
    [
        LONG + "wide @ t, t @ wide.T, t @ v, v @ t, wide @ v, v @ wide.T, v @ v, t[:, None] @ t",
        LONG + "t[:, :1] @ t, t @ t[0, :, :1], t[:0] @ t[0], wide[:0] @ v, (t * 1j) @ t.mT",
        "xp.dot(f, g), xp.dot(g, g), f.dot(i.T), xp.dot(f, 2.0), xp.dot(s, s), xp.dot(b, b.T)",
        "xp.dot(d, d.mT), xp.dot(e, e.T), xp.dot(k.T, k)",
        LONG + "xp.dot(t, t), xp.dot(v, t), xp.inner(t, wide)",
        "xp.inner(f, i), xp.inner(s, g), xp.vdot(z, z.T), xp.vdot(i, i)",
        "xp.vecdot(z, g), xp.vecdot(f, i, axis=0)",
        "xp.vecdot(e, e), xp.vecdot(b, b), xp.vecdot(k, i, axis=-2)",
        "xp.tensordot(f, i), xp.tensordot(d, f, 1), xp.tensordot(g, u, axes=0)",
        "xp.tensordot(d, d, ([2, 0], [-1, 0])), xp.tensordot(d, wide, (1, 0))",
        "xp.cross(d[:, :, :3], d[0, 0, 2:]), xp.cross(i[:3], f[2:], axis=0)",
        "xp.cross(d, i[:, :3], axisa=0, axisc=1)",
        "xp.kron(i[:2, :3], f[:3, :2]), xp.kron(g, k), xp.kron(s, s), xp.kron(e, g)",
        "xp.diagonal(f, 3), f.diagonal(-2), xp.diagonal(f, 9), xp.diagonal(d, 1, 2, 0)",
        "xp.trace(i), d.trace(1, 1, 2), xp.trace(b), xp.trace(e), xp.trace(i, dtype=xp.int8)",
        "xp.diag(g), xp.diag(u, 2), xp.diag(b[0], -1), xp.diag(f, 1), xp.diag(e[0], 1)",
        "view = xp.diagonal(f); f[...] = 3; view",
        "xp.einsum('ij,kj', f, i), xp.einsum('ji', f), xp.einsum('ij->', i), xp.einsum('', s)",
        "xp.einsum('ii', f[:, :5]), xp.einsum('iji->ji', d[:, :, :3]), xp.einsum('ij,ij->j', b, b)",
        "xp.einsum('...j,...j', f, g), xp.einsum('i...,i...->...', f, k), xp.einsum(',i', 2, g)",
        "xp.einsum('a...b->b...a', d), xp.einsum('ij,ij->ji', f, k), xp.einsum('b,A', g, u)",
        "xp.einsum('abc,cd,d,e->ea', d, f, g, u), xp.einsum('ij,kj->ik', e, e)",
        "xp.einsum(f, [0, 1], g, [1], [0]), xp.einsum(d, [..., 0], f, [0, 1])",
        "xp.einsum('ij->i', k, dtype=xp.int64), xp.einsum('i j , j -> i', z, g, optimize=True)",
        LONG + "xp.einsum('bij,bkj->kbi', t, t), xp.einsum('bij,bjk,k', t, t, v)",
        "xp.einsum('ij->ji', f)[0] = 9; f",
        "m, n = f * 0, f * 0; xp.matmul(f, g, out=m[:, 1]); xp.dot(f.T, f[:, 0], n[0]); m, n",
        "total = xp.zeros(1, xp.int64); xp.einsum('ij,ij->j', k * 9, k * 9, out=total); total",
    ],
)
def test_agrees_with_numpy(target, run, source):
    got, wanted = run(source + ",", sh), run(source + ",", np)
    sh.evaluate(*got)
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("xp.dot(f, f)", ValueError, r"dot: shapes \(5, 7\) and \(5, 7\) do not align"),
        ("xp.inner(f, k)", ValueError, "inner: shapes"),
        ("xp.vdot(f, g)", ValueError, "vdot: vectors of lengths 35 and 7"),
        ("xp.vecdot(f, k)", ValueError, "vecdot: vectors of lengths 7 and 1"),
        ("xp.vecdot(s, g)", ValueError, "include a scalar"),
        ("xp.tensordot(f, k, (1, 1))", ValueError, "tensordot: shapes"),
        ("xp.cross(f, f)", ValueError, "vectors of length 3"),
        ("xp.diagonal(g)", ValueError, "fewer than two axes"),
        ("xp.trace(f, 0, 1, 1)", ValueError, "two different axes"),
        ("xp.diag(d)", ValueError, "use diagonal"),
        ("xp.diagonal(f)[0] = 1; 0", ValueError, "read-only"),
        ("xp.einsum('ij,jk', f)", ValueError, "for 2 arrays, not 1"),
        ("xp.einsum('i', f)", ValueError, "each axis of shape"),
        ("xp.einsum('i.j', f)", ValueError, "only letters"),
        ("xp.einsum('ij->k', f)", ValueError, "be on an operand"),
        ("xp.einsum('...j->j', f)", ValueError, "in its result too"),
        ("xp.einsum('ii', k)", ValueError, "labelled i differ"),
        ("xp.einsum('ij,jk', f, f)", ValueError, "labelled j differ"),
        ("xp.einsum('ij->i', f, dtype=xp.int8)", TypeError, "safely"),
    ],
)
def test_misuse_raises_what_numpy_raises(run, source, error, message):
    with pytest.raises(error):
        run(source, np)
    with pytest.raises(error, match=message):
        run(source, sh)


def test_only_long_float_products_go_to_blas():
    stack, matrix = sh.asarray(np.ones((6, 20, 30))), sh.asarray(np.ones((40, 30)))
    for product in (stack @ matrix.T, sh.einsum("ij,kj", matrix, matrix), matrix @ matrix[0]):
        (kernel,) = sh.explain(product).kernels  # neither transposes nor broadcasts are copied
        assert kernel.source.startswith("call mat")
    (kernel,) = sh.explain(sh.einsum("bij,bij->bi", stack + 1, stack) * 2).kernels
    assert not kernel.source.startswith("call")
