import numpy as np
import pytest
import scipy.sparse

import shoal as sh

FORMATS = ["csr_array", "coo_array"]


def draw(shape, dtype=np.float64, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 6, shape) * (rng.random(shape) < density)
    return (values * (1 + 2j if np.dtype(dtype).kind == "c" else 1)).astype(dtype)


def assert_same(actual, wanted):
    assert isinstance(actual, sh.Array)
    np.testing.assert_array_equal(np.asarray(actual), wanted, strict=True)


def assert_same_matrix(actual, wanted):
    assert (actual.shape, actual.nnz, actual.format) == (wanted.shape, wanted.nnz, wanted.format)
    for part in ("indices", "indptr") if wanted.format == "csr" else ("row", "col"):
        assert getattr(actual, part).tolist() == getattr(wanted, part).tolist()
    assert_same(actual.data, wanted.data)
    assert_same(actual.toarray(), wanted.toarray())


SOURCES = {
    "dense": (draw((7, 5), density=0.3), {}),
    "list": ([[0, 1], [2, 0]], {"dtype": np.float32}),
    "zeros": (np.zeros((3, 4)), {}),
    "shape": ((3, 4), {}),
    "no rows": ((0, 4), {}),
    "no columns": (np.zeros((4, 0)), {}),
    "duplicates": (([1.0, 2, 3, -1, 5], ([2, 0, 2, 2, 0], [1, 3, 0, 1, 3])), {"shape": (5, 6)}),
    "inferred": (([1.0], ([2], [1])), {}),
    "csc": (scipy.sparse.csc_array(draw((7, 5), density=0.3)), {}),
    "csr": (scipy.sparse.csr_matrix(draw((7, 5), density=0.3)), {}),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("case", SOURCES)
def test_construction_and_conversion(name, case):
    source, options = SOURCES[case]
    ours, theirs = (getattr(xp, name)(source, **options) for xp in (sh.sparse, scipy.sparse))
    assert_same_matrix(ours, theirs)
    assert_same_matrix(ours, ours.to_scipy())
    assert_same_matrix(ours.tocsr().tocoo(), theirs.tocsr().tocoo())
    assert_same_matrix(ours.T, theirs.T.asformat(theirs.format))
    assert_same((-(2 * ours) / 4).toarray(), -theirs.toarray() / 2)
    for k in (0, 1, -2, 9):
        assert_same(ours.diagonal(k), theirs.toarray().diagonal(k))
    x, y = draw(theirs.shape[1]), draw(theirs.shape[0])
    assert_same(ours @ x, theirs.toarray() @ x)
    assert_same(y @ ours, y @ theirs.toarray())


@pytest.mark.parametrize("types", ["dd", "ff", "fd", "bb", "if", "Dd", "??"])
def test_products_promote(types):
    dense = draw((37, 21), types[0], 0.2)
    a = sh.sparse.csr_array(dense)
    for shape in ((21,), (21, 1), (21, 19)):
        x = draw(shape, types[1])
        assert_same(a @ x, dense @ x)
    x = draw((3, 37), types[1])
    assert_same(x @ a, x @ dense)
    assert_same(sh.asarray(x) @ a, x @ dense)


@pytest.mark.parametrize("target", ["reference", "cpu", "opencl"], indirect=True)
def test_products_have_scipys_bits_on_each_target(target):
    theirs = scipy.sparse.random_array((40, 30), density=0.2, format="csr", rng=0)
    a, rng = sh.sparse.csr_array(theirs), np.random.default_rng(0)
    x = rng.normal(size=(30, 5))
    x[3] = np.inf  # reaches only the rows that store column 3
    assert a.device is target
    assert_same(a @ x, theirs @ x)
    assert_same(a @ x[:, 0], theirs @ x[:, 0])


def test_conversions_on_opencl():
    a = sh.sparse.diags([1.0, 2.0], [0, 1], shape=(4, 5), format="coo").to_device("opencl")
    wanted = scipy.sparse.diags([1.0, 2.0], [0, 1], shape=(4, 5))
    assert a.T.tocsr().device is sh.target("opencl")
    assert_same(a.toarray(), wanted.toarray())
    assert_same(a.diagonal(1), wanted.diagonal(1))
    assert_same(draw(4) @ a, draw(4) @ wanted)
    with pytest.raises(ValueError, match="to_device"):
        a @ sh.ones(5)


@pytest.mark.parametrize("name", FORMATS)
def test_under_transforms(name):
    dense, x = draw((6, 6), density=0.4), draw(6)
    a = getattr(sh.sparse, name)(dense)

    def twice(a, x):
        step = lambda s: (s[0] + 1, a.T @ (a @ s[1]))  # noqa: E731
        return sh.while_loop(lambda s: s[0] < 2, step, (0, x))[1]

    wanted = dense.T @ dense @ dense.T @ dense @ x
    captured = sh.jit(lambda x: twice(a, x))
    for result in (twice(a, sh.asarray(x)), sh.jit(twice)(a, x), captured(x)):
        assert_same(result, wanted)
    a.data *= 2
    assert_same(captured(x), 16 * wanted)
    assert_same(x @ a, 2 * x @ dense)
    assert_same(sh.jit(lambda a, s: a * s)(a, 0.5).toarray(), dense)
    assert_same(
        sh.fori_loop(0, 2, lambda _, s: (-s[0], s[0] @ s[1]), (a, x))[1], -4 * dense @ dense @ x
    )
    assert_same(sh.vmap(lambda v: a @ v)(dense), 2 * dense @ dense.T)
    assert_same(sh.vmap(lambda a, v: v @ a, (None, 0))(a, dense), 2 * dense @ dense)


def test_traced_indices_are_checked():
    f = sh.jit(lambda col: sh.sparse.csr_array(([1.0, 2.0], ([1, 0], col)), (2, 2)) @ [3.0, 4.0])
    assert f(np.array([0, 1])).tolist() == [8, 3]
    with pytest.raises(ValueError, match="col must lie"):
        f(np.array([0, 10**9]))


def test_a_matrix_keeps_its_own_indices():
    indices = np.int32([1, 0])
    a = sh.sparse.csr_array(([1.0, 2.0], sh.asarray(indices, copy=False), [0, 1, 2]))
    indices[0] = 10**9
    assert (a @ [3, 4]).tolist() == [4, 6]
    with pytest.raises(ValueError, match="read-only"):
        a.indices[0] = 10**9


@pytest.mark.parametrize(
    "source",
    [
        "diags([-1., 2., -1.], [-1, 0, 1], shape=(5, 5), format='csr')",
        "diags([[1., 0., 3.], [4., 5.]], [0, -1], format='csr')",
        "diags(np.float32([1, 2]), 2, format='csr')",
        "diags_array([1., 2j], offsets=[3, -1], shape=(3, 6), format='csr')",
        "eye(3, format='coo')",
        "eye(3, 5, 1, dtype=np.int32, format='csr')",
        "eye_array(0, format='csr')",
    ],
)
def test_banded(source):
    ours, theirs = (eval(f"xp.{source}", {"xp": xp, "np": np}) for xp in (sh.sparse, scipy.sparse))
    assert_same_matrix(ours, theirs)
    assert type(ours).__name__ == type(theirs).__name__


@pytest.mark.parametrize(
    ("source", "error", "text"),
    [
        ("csr_array(([1], ([2], [0])), (2, 2))", ValueError, "element 0 is 2"),
        ("coo_array(([1], ([0], [-1])), (2, 2))", ValueError, "element 0 is -1"),
        ("coo_array(([1], ([0], [2**32])), (2, 2))", ValueError, "col must lie"),
        ("coo_array(([1], ([0.5], [0])), (2, 2))", TypeError, "integers"),
        ("csr_array(([1, 2], ([0], [0])))", ValueError, "one value for each"),
        ("csr_array(([1], [0], [0, 1]), (2, 2))", ValueError, "3 in indptr"),
        ("csr_array(([1], [0], [0, 2, 1]), (2, 2))", ValueError, "never fall"),
        ("csr_array(([1], [0], [1, 1, 1]), (2, 2))", ValueError, "start at 0"),
        ("csr_array(([1], [0], [0, 1, 5]), (2, 2))", ValueError, "element 2 is 5"),
        ("csr_array(([], ([], [])))", ValueError, "pass shape"),
        ("csr_array((2, -1))", ValueError, "negative"),
        ("csr_array([[1]], (2, 2))", ValueError, "not shape"),
        ("csr_array([[[1]]])", ValueError, "two axes"),
        ("eye(2) @ [1, 2, 3]", ValueError, "do not align"),
        ("[1, 2, 3] @ eye(2)", ValueError, "do not align"),
        ("eye(2) @ eye(2)", sh.UnsupportedError, "two sparse"),
        ("eye_array(2) * [1, 2]", sh.UnsupportedError, "only a scalar"),
        ("eye(2, format='lil')", sh.UnsupportedError, "format"),
        ("diags([[1, 2]], [0], shape=(3, 3))", ValueError, "does not fit"),
        ("diags([1, 2], [0, 0], shape=(3, 3))", ValueError, "different offsets"),
    ],
)
def test_bad_input(source, error, text):
    with pytest.raises(error, match=text):
        eval(source, dict(vars(sh.sparse)))


def test_comparisons_and_truth_are_not_those_of_a_plain_object(reference):
    a = sh.sparse.csr_array(np.eye(2, dtype=bool))
    for compare in (lambda: a == a.copy(), lambda: a != 0, lambda: np.eye(2) == a):
        with pytest.raises(sh.UnsupportedError, match="toarray"):
            compare()
    with pytest.raises(ValueError, match="no truth value"):
        bool(a)
    assert a not in (None, "csr") and not sh.sparse.csr_array((1, 1))
    assert a.conj().dtype == bool
