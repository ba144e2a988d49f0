"""The inexact complex operations: their error in norm, their branch cuts and special values."""

import numpy as np
import pytest
from ir_runner import compile_elementwise, compile_operation

from shoal.graph.dtypes import COMPLEX64, COMPLEX128, component
from shoal.graph.ops import OPS
from shoal.graph.oracles import from_parts
from shoal.ir.operations import Complex, apply
from shoal.testing.values import (
    assert_same_bits,
    describe,
    edge_values,
    every_combination,
    random_bits,
)

INF, NAN = np.inf, np.nan
C99_FUNCTIONS = [
    "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
]  # fmt: skip
UNARY = [*C99_FUNCTIONS, "abs", "sign", "square", "reciprocal", "log2", "log10", "expm1", "log1p"]
WIDER = {COMPLEX64: np.complex128, COMPLEX128: np.clongdouble}

pytestmark = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="long double is no wider than float64 here"
)
each_dtype = pytest.mark.parametrize("dtype", [COMPLEX64, COMPLEX128], ids=str)


def finite_numbers(dtype, seed, size=1500):
    """Parts of every size and ratio, on the axes, and near the unit circle and branch points."""
    rng, part = np.random.default_rng(seed), component(dtype)
    anywhere = random_bits(rng, part, size)

    def parts():
        tiny = rng.normal(size=size) * 2 ** rng.uniform(-60, 0, size)
        near_one = rng.choice([-1, 1], size) + tiny
        ordinary = [rng.normal(0, spread, size) for spread in (1, 3, 50)]
        edges = rng.choice(edge_values(part), size)
        with np.errstate(invalid="ignore"):
            pool = np.concatenate([anywhere, tiny, near_one, edges, *ordinary], dtype=part)
        return rng.permutation(np.where(np.isfinite(pool), pool, 0))

    circle = np.exp(1j * rng.uniform(-4, 4, size))
    return np.concatenate([from_parts(parts(), parts()), circle], dtype=dtype)


def oracle(name, *operands):
    wide = [z.astype(WIDER[z.dtype]) for z in operands]
    with np.errstate(all="ignore"):
        if name == "log1p":  # NumPy's own loses the real part near zero
            x, y = wide[0].real, wide[0].imag
            near_zero = np.log1p(x * (2 + x) + y * y) / 2 + 1j * np.arctan2(y, 1 + x)
            return np.where(abs(wide[0]) < 0.5, near_zero, np.log1p(wide[0]))
        return OPS[name].reference(*wide)


def ulps_in_norm(actual, exact):
    """Zero where the exact result overflows."""
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        errors = abs(actual - exact) / (np.maximum(abs(exact), info.tiny) * info.eps)
        return np.where(abs(exact) < info.max, np.nan_to_num(errors, nan=INF), 0)


def assert_within(limit, actual, exact, *operands):
    wrong = ulps_in_norm(actual, exact) > limit
    assert not wrong.any(), describe(wrong, actual, exact, *operands)


def assert_same_special_values(actual, expected, z):
    """C leaves signs open beside a NaN, and where an infinite angle has no direction."""
    with np.errstate(all="ignore"):
        has_signs = ~np.isnan(z) & ~np.isnan(expected) & ~(np.isinf(z.real) & np.isinf(z.imag))
        for ours, theirs in ((actual.real, expected.real), (actual.imag, expected.imag)):
            same = np.isclose(abs(ours), abs(theirs), rtol=1e-5, atol=0, equal_nan=True)
            same &= ~has_signs | (np.signbit(ours) == np.signbit(theirs))
            assert same.all(), describe(~same, actual, expected, z)


@each_dtype
@pytest.mark.parametrize("name", [*UNARY, "multiply", "divide"])
def test_within_four_ulp_in_norm(name, dtype):
    operands = [finite_numbers(dtype, seed) for seed in range(1 if name in UNARY else 2)]
    actual = compile_operation(name, *[dtype] * len(operands))(*operands)
    assert_within(4, actual, oracle(name, *operands), *operands)


@each_dtype
@pytest.mark.parametrize("name", [*C99_FUNCTIONS, "abs", "log2", "log10", "exp2"])
def test_special_values_and_branch_cuts(name, dtype):
    z = edge_values(dtype)
    with np.errstate(all="ignore"):
        expected = OPS[name].reference(z)
    # C signs this zero like sin(2 y), and the Array API like y.
    if name == "tanh":
        expected.imag = np.where(np.isinf(z.real), np.copysign(0, z.imag), expected.imag)
        expected.real = np.where(z.real == 0, z.real, expected.real)
    if name == "tan":
        expected.real = np.where(np.isinf(z.imag), np.copysign(0, z.real), expected.real)
        expected.imag = np.where(z.imag == 0, z.imag, expected.imag)
    assert_same_special_values(compile_operation(name, dtype)(z), expected, z)


@each_dtype
@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("expm1", [(-0.0, 0, 0, 0), (1, INF, NAN, NAN), (INF, 0, INF, 0), (-INF, 1, -1, 0),
                   (-INF, INF, -1, 0), (INF, NAN, INF, NAN), (NAN, 0, NAN, 0)]),
        ("log1p", [(-1, 0, -INF, 0), (1, INF, INF, np.pi / 2), (-INF, 1, INF, np.pi),
                   (INF, NAN, INF, NAN), (NAN, INF, INF, NAN), (1, NAN, NAN, NAN)]),
        ("sign", [(0, 0, 0, 0), (NAN, 1, NAN, NAN), (INF, NAN, NAN, NAN), (-INF, 3, -1, 0)]),
    ],
)  # fmt: skip
def test_array_api_special_cases(name, cases, dtype):
    x, y, real, imag = np.array(cases, component(dtype)).T
    z = from_parts(x, y)
    assert_same_bits(compile_operation(name, dtype)(z), from_parts(real, imag), z)


@each_dtype
def test_division_by_zero_and_infinity_follows_numpy(dtype):
    a, b = every_combination(edge_values(dtype), edge_values(dtype))
    with np.errstate(all="ignore"):
        expected = a / b
    assert_same_special_values(compile_operation("divide", dtype, dtype)(a, b), expected, a)


@each_dtype
def test_power(dtype):
    rng = np.random.default_rng(0)
    base, exponent = (rng.normal(size=(2, 2000)) + 1j * rng.normal(size=(2, 2000))).astype(dtype)
    exponent[::3] = rng.integers(-9, 10, len(exponent[::3]))
    base[::50] = 0
    power = compile_operation("pow", dtype, dtype)
    actual, exact = power(base, exponent), oracle("pow", base, exponent)
    assert_within(16, actual, exact, base, exponent)
    assert (np.isnan(actual) == np.isnan(exact)).all()
    assert power([1 + 1j, 1j, 2j, NAN], [2, 99, -2, 0]).tolist() == [2j, -1j, -0.25, 1]


@each_dtype
@pytest.mark.parametrize("n", [-3, 0, 1, 2, 11, 0.5])
def test_literal_exponent_changes_no_bits(n, dtype):
    z, part = np.concatenate([finite_numbers(dtype, 0, 50), edge_values(dtype)]), component(dtype)

    def define(x, y):
        return apply("pow", (Complex(x, y), Complex(x.like(n), x.like(0))), dtype)

    literal = from_parts(*compile_elementwise(define, part, part)(z.real, z.imag))
    assert_same_bits(literal, compile_operation("pow", dtype, dtype)(z, np.full(len(z), n)), z)
