import math
import os

import numpy as np
import pytest
import scipy.special
from mpmath import mp

import shoal as sh

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SAMPLES = int(os.environ.get("SPECIAL_SAMPLES", "60"))  # in each interval

# The exact function, its bound in ULP, and the intervals to draw from.
EXACT = {
    "erf": (mp.erf, 2, [(-1.1, 1.1), (1, 6)]),
    "erfc": (mp.erfc, 3, [(-6, 1), (0.4, 3), (3, 11), (10, 28)]),
    "erfinv": (mp.erfinv, 3, [(-1, 1), (0.99, 1)]),
    "ndtr": (mp.ncdf, 4, [(-2, 9), (-4, -0.6), (-15, -2), (-39, -14)]),
    "gamma": (mp.gamma, 2, [(-4, 4), (2, 36), (30, 172), (-45, 0), (-185, -40)]),
    "gammaln": (
        lambda x: mp.loggamma(x).real,
        2,
        [(0, 3), (0.99, 1.01), (2, 1e3), (-200, 0), (-6, 0)],
    ),
    "factorial": (mp.factorial, 2, [(0, 4), (2, 36), (30, 171)]),
    "expit": (lambda x: 1 / (1 + mp.exp(-x)), 3, [(-5, 5), (-110, 40), (-750, -100)]),
    "logit": (lambda x: mp.log(x / (1 - x)), 2, [(0, 1), (0.4999, 0.5001)]),
}
EDGES = [0.0, -0.0, 1, -1, 2, -2, 0.5, 200, -200, 1e30, -1e30, np.inf, -np.inf, np.nan]
each_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def arguments(name, dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    tiny = 2 ** rng.uniform(info.minexp - info.nmant, 0, SAMPLES)
    gaps = 2 ** rng.uniform(-info.nmant - 1, -1, SAMPLES)
    drawn = [rng.uniform(*interval, SAMPLES) for interval in EXACT[name][2]] + [tiny, 1 - gaps]
    if name.startswith("gamma"):
        drawn += [
            -tiny,
            gaps - rng.integers(1, 30, SAMPLES),
            2 ** rng.uniform(0, info.maxexp, SAMPLES),
        ]
    x = np.concatenate(drawn).astype(dtype)
    return x[(x != np.floor(x)) | (x > 1)]


def worst_error(name, x, actual):
    info, worst = np.finfo(x.dtype), 0.0
    with mp.workprec(120):
        for argument, value in zip(x.tolist(), actual.tolist()):
            exact = (
                mp.inf if name == "gamma" and argument > 200 else EXACT[name][0](mp.mpf(argument))
            )
            if abs(exact) > float(info.max):
                assert value == math.copysign(math.inf, exact), argument
                continue
            floor = 1 if name == "gammaln" and argument < -2 else 0  # terms cancel at its roots
            ulp = float(np.spacing(x.dtype.type(max(abs(exact), floor))))
            assert math.isfinite(value), argument
            worst = max(worst, float(abs(value - exact) / ulp))
    return worst


@each_float
@pytest.mark.parametrize("name", EXACT)
def test_accuracy(name, dtype):
    x = arguments(name, dtype)
    actual = getattr(sh.special, name)(x)
    assert actual.dtype == dtype
    print(name, dtype.__name__, worst := worst_error(name, x, actual))
    assert worst <= EXACT[name][1]


@each_float
@pytest.mark.parametrize("target", ["reference", "cpu", "opencl"], indirect=True)
def test_special_values_and_agreement_with_scipy(target, dtype):
    x = np.array([*EDGES, *np.linspace(-3.3, 3.3, 40), *np.linspace(0.01, 0.9999, 10)], dtype)
    results = sh.evaluate(*[getattr(sh.special, name)(x) for name in EXACT])
    for name, actual in zip(EXACT, results):
        wanted = getattr(scipy.special, name)(x.astype(np.float64)).astype(dtype)
        bound = 50 * np.finfo(dtype).eps
        near_roots = bound if name == "gammaln" else 0  # where SciPy's error is absolute
        np.testing.assert_allclose(actual, wanted, bound, near_roots, err_msg=name)
        zeros = wanted == 0
        if name == "erfinv":  # which is odd, though SciPy's loses the sign of zero
            wanted = np.copysign(wanted, x)
        assert (np.signbit(wanted) == np.signbit(sh.to_numpy(actual)))[zeros].all(), name


@pytest.mark.parametrize(("dtype", "count"), [(np.float32, 14), (np.float64, 23)])
def test_factorials_that_a_float_holds_are_exact(dtype, count):
    n, wanted = sh.arange(count, dtype=dtype), [math.factorial(n) for n in range(count)]
    assert sh.special.factorial(n).tolist() == sh.special.gamma(n + 1).tolist() == wanted


@pytest.mark.parametrize("name", [*EXACT, "logsumexp"])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_give_scipys_dtype(name, dtype):
    x = np.ones(2, dtype)
    assert getattr(sh.special, name)(x).dtype == getattr(scipy.special, name)(x).dtype


@sh.vectorize
def of_scalars(x):
    special = sh.special
    ours = special.erf(x) + special.erfc(x) * special.erfinv(x) + special.ndtr(x) * special.expit(x)
    ours += special.gamma(x) + special.gammaln(x) * special.factorial(x) + special.logit(x)
    return ours, math.erf(x) + math.erfc(x) * math.gamma(x) + math.lgamma(x)


@sh.kernel
def store_scalars(i, x, out):
    out[0, i], out[1, i] = of_scalars(x[i])


@pytest.mark.parametrize("name", ["cpu", "reference"])
def test_in_kernels(name):
    x, s = np.linspace(0.05, 0.95, 21, dtype=np.float32), scipy.special
    first = s.erf(x) + s.erfc(x) * s.erfinv(x) + s.ndtr(x) * s.expit(x)
    first += s.gamma(x) + s.gammaln(x) * s.factorial(x) + s.logit(x)
    wanted = [first, s.erf(x) + s.erfc(x) * s.gamma(x) + s.gammaln(x)]
    with sh.target(name):
        results, out = of_scalars(sh.asarray(x)), np.empty((2, 21))
        sh.parallel_for_each(21, store_scalars, x, out)
    assert [result.dtype for result in results] == [np.float32] * 2
    np.testing.assert_allclose(results, wanted, 1e-5)
    np.testing.assert_allclose(out, wanted, 1e-5)


ROWS = [
    [0, -40, -50],
    [900, 900, 1],
    [-np.inf] * 3,
    [np.inf, 0, 1],
    [np.nan, 0, 1],
    [-np.inf, 2, 1],
]
SUMS = [
    "softmax(x, 1)",
    "logsumexp(x, -1)",
    "log_softmax(x, 1)",
    "softmax(x[:2])",
    "logsumexp(x[:2], (0, 1), keepdims=True)",
    "logsumexp(x, 1, b=0.5)",
    "logsumexp(x, 1, b=np.float32([0, 1, -1]))",
    "logsumexp(x, 1, b=np.float32([-1, 2, 0]), return_sign=True)",
    "logsumexp(x[:2], 1, return_sign=True)",
    "logsumexp(x[:, :0], 1)",
    "logsumexp(3)",
]


@pytest.mark.parametrize(
    ("source", "name", "dtype"),
    [
        *[(source, "cpu", np.float64) for source in SUMS],
        *[(", ".join(SUMS[:3]), name, np.float32) for name in ("cpu", "opencl")],
    ],
)
def test_sums_of_exponentials(source, name, dtype):
    scope = {"x": np.array(ROWS, dtype), "np": np}
    with sh.target(name):
        actual, wanted = (
            eval(f"{source},", vars(xp) | scope) for xp in (sh.special, scipy.special)
        )
    if "return_sign" in source:
        actual, wanted = actual[0], wanted[0]
    sh.evaluate(*actual)
    for ours, theirs in zip(actual, wanted, strict=True):
        eps = np.finfo(dtype).eps
        np.testing.assert_allclose(np.asarray(ours), theirs, 8 * eps, eps / 8, strict=True)


def test_small_terms_survive_and_rows_fuse():
    assert float(sh.special.logsumexp([0.0, -50.0])) == pytest.approx(math.exp(-50), abs=0)
    x = sh.asarray(np.ones((500, 300), np.float32))
    assert len(sh.explain(sh.special.softmax(sh.special.erf(x), axis=1)).kernels) == 1


@pytest.mark.parametrize("source", ["gammaln([1j])", "softmax([1j])", "factorial(3, exact=True)"])
def test_unsupported(source):
    with pytest.raises(sh.UnsupportedError, match=source.split("(")[0]):
        eval(source, dict(vars(sh.special)))


OF_COMPLEX = {
    "erf": mp.erf,
    "erfc": mp.erfc,
    "ndtr": lambda z: mp.erfc(-z / mp.sqrt(2)) / 2,
    "gamma": mp.gamma,
}


@pytest.mark.parametrize("name", OF_COMPLEX)
def test_scipy_can_hand_over_complex_arrays(name):
    rng = np.random.default_rng(0)
    z = (rng.normal(size=(5, 12, 2)) @ [1, 1j] * [[1e-8], [0.4], [1], [3], [7]]).ravel()
    edges = np.array([0, 2.5, -3, 200, 2j, -3 + 1e-9j, 171.5 + 1j, -1 + 200j, np.nan, 1e200 + 1j])
    function = getattr(scipy.special, name)
    with sh.target("cpu" if name == "erf" else "reference"):
        found = function(sh.asarray(np.concatenate([z, edges])))
    assert isinstance(found, sh.Array)
    found, at_edges = np.split(np.asarray(found), [z.size])
    with mp.workdps(30):
        exact = np.array([complex(OF_COMPLEX[name](mp.mpc(each))) for each in z])
    assert (abs(found - exact) <= 1e-15 * (10 + abs(z) ** 2) * abs(exact)).all()
    wanted = function(edges)
    is_finite = np.isfinite(wanted)
    np.testing.assert_array_equal(np.isfinite(at_edges), is_finite)
    np.testing.assert_allclose(at_edges[is_finite], wanted[is_finite], 1e-12)


def test_complex64_stays_so_and_passes_check_finite():
    z = np.complex64([1 + 2j, -0.5j, 3])
    with sh.target("reference"), sh.check_finite():
        found = sh.special.gamma(z)
    np.testing.assert_allclose(np.asarray(found), scipy.special.gamma(z), 2e-7, strict=True)
