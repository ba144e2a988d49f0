"""The real math functions, against an oracle of higher precision."""

import numpy as np
import pytest
from ir_runner import compile_elementwise, compile_operation

from shoal.graph.dtypes import FLOAT32, FLOAT64
from shoal.graph.ops import OPS
from shoal.ir.builder import Builder
from shoal.ir.operations import apply
from shoal.testing.values import (
    assert_same_bits,
    describe,
    edge_values,
    every_combination,
    random_bits,
)

UNARY = [
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "sin", "cos", "tan",
    "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
]  # fmt: skip
BINARY = ["atan2", "hypot", "pow"]
WIDER = {FLOAT32: np.float64, FLOAT64: np.longdouble}
SAMPLES = 10_000

needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="long double is no wider than float64 here"
)
each_dtype = pytest.mark.parametrize(
    "dtype", [FLOAT32, pytest.param(FLOAT64, marks=needs_long_double)], ids=str
)


def arguments(rng, dtype, size):
    """Floats of every exponent, and many more where the definitions change regime."""
    info = np.finfo(dtype)
    signs = rng.choice([-1, 1], size)
    limits = np.log(np.array([info.max, info.tiny, info.smallest_subnormal], np.float64))
    groups = [
        rng.uniform(-1, 1, size),
        rng.uniform(-8, 8, size),
        rng.uniform(-1.2, 1.2, size) * info.maxexp,
        signs * 2 ** rng.uniform(-60, 40, size),
        signs * (1 + rng.normal(size=size) * 2 ** rng.uniform(-info.nmant, 0, size)),
        signs * (rng.choice(limits, size) + rng.uniform(-1, 1, size)),
        np.rint(2 ** rng.uniform(0, 36, size)) * (np.pi / 2),
        signs * 2 ** rng.uniform(0, info.nmant, size) * float(info.smallest_subnormal),
    ]
    return np.concatenate([random_bits(rng, dtype, size), *groups], dtype=dtype)


def operands_for(name, dtype, size=SAMPLES, seed=0):
    rng, edges = np.random.default_rng(seed), edge_values(dtype)
    with np.errstate(all="ignore"):
        x = arguments(rng, dtype, size) * 1  # quiets signalling NaNs, which C libraries treat apart
        if name in UNARY:
            return [np.concatenate([edges, x])]
        # A second operand that keeps the result in range, where the first alone would not.
        related = rng.uniform(-3, 3, len(x)) * x
        if name == "pow":
            related = rng.uniform(-1.1, 1, len(x)) * np.finfo(dtype).maxexp / np.log2(abs(x))
            related = np.where(x < 0, np.rint(related), related)
        left, right = every_combination(edges, edges)
        right = np.concatenate([right, related, rng.permutation(x)], dtype=dtype)
        return [np.concatenate([left, x, x]), right]


def exact_result(name, *operands):
    reference = OPS[name].reference
    with np.errstate(all="ignore"):
        wide = reference(*(x.astype(WIDER[x.dtype]) for x in operands))
        if name == "pow":  # glibc's long double pow(-inf, -2**63) is infinite
            return np.where(np.isinf(operands[0]), reference(*operands), wide)
        return wide


def ulps(actual, exact):
    """Infinite where a NaN, an infinity or the sign of a zero is wrong."""
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(actual.dtype)
        exponent = np.frexp(np.maximum(abs(exact), info.tiny))[1]
        errors = np.ldexp(abs(actual - exact), info.nmant + 1 - exponent)
    errors[(actual == rounded) & np.isinf(rounded)] = 0
    errors[np.isnan(errors) | (np.signbit(actual) != np.signbit(exact))] = np.inf
    errors[(exact == 0) & (actual != 0)] = np.inf
    errors[np.isnan(actual) & np.isnan(exact)] = 0
    return errors


def assert_within(limit, actual, exact, *operands):
    wrong = ulps(actual, exact) > limit
    assert not wrong.any(), describe(wrong, actual, exact, *operands)


@each_dtype
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_within_two_ulp(name, dtype):
    operands = operands_for(name, dtype)
    actual = compile_operation(name, *[dtype] * len(operands))(*operands)
    assert_within(2, actual, exact_result(name, *operands), *operands)


@each_dtype
@pytest.mark.parametrize("name", [*UNARY, *BINARY, "logaddexp"])
def test_scalar_and_vector_code_agree(name, dtype):
    operands = operands_for(name, dtype, size=500)
    types = [dtype] * len(operands)
    scalar = compile_operation(name, *types, lanes=None)(*operands)
    assert_same_bits(scalar, compile_operation(name, *types)(*operands), *operands)


@each_dtype
def test_logaddexp(dtype):
    a, b = operands_for("logaddexp", dtype)
    actual, exact = (
        compile_operation("logaddexp", dtype, dtype)(a, b),
        exact_result("logaddexp", a, b),
    )
    near_zero = abs(exact) < 1  # where the two terms cancel, and only the absolute error is small
    assert_within(2, *(array[~near_zero] for array in (actual, exact, a, b)))
    assert abs(actual[near_zero] - exact[near_zero]).max() <= 2 * np.finfo(dtype).eps


@each_dtype
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_multiples_of_half_pi(name, dtype):
    hardest = {FLOAT32: 16367173 * 2.0**72, FLOAT64: 6381956970095103 * 2.0**797}[dtype]
    x = np.array([hardest, *np.arange(1, 100_000) * (np.pi / 2)], dtype)
    assert_within(2, compile_operation(name, dtype)(x), exact_result(name, x), x)


@each_dtype
def test_representable_results_are_exact(dtype):
    def check(name, expected, *operands):
        actual = compile_operation(name, *[dtype] * len(operands))(*operands)
        assert_same_bits(actual, np.asarray(expected, dtype), *operands)

    info, whole = np.finfo(dtype), np.arange(1.0, 200)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    base, exponent = every_combination(np.arange(-15, 16), np.arange(7))
    check("exp2", np.ldexp(1.0, n), n)
    check("log2", n, np.ldexp(1.0, n))
    check("log10", range(11), 10 ** np.arange(11))
    check("cbrt", whole, whole**3)
    check("hypot", 5 * whole, 3 * whole, 4 * whole)
    check("pow", base**exponent, base, exponent)
    check("pow", whole, whole**2, np.full(len(whole), 0.5))
    for name in ("exp", "cos", "cosh"):
        check(name, [1, 1], [0.0, -0.0])


@each_dtype
@pytest.mark.parametrize("exponent", [0, 1, 3, 4, -2, -7, 64, 2.5, np.inf])
def test_literal_exponent(exponent, dtype):
    (x,) = operands_for("exp", dtype, size=2000)
    kernel = compile_elementwise(lambda v: [apply("pow", (v, v.like(exponent)), dtype)], dtype)
    assert_within(2, *kernel(x), exact_result("pow", x, np.full_like(x, exponent)), x)


@each_dtype
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("exp", -80, 80), ("log", 1e-3, 4), ("sin", -100, 100), ("cos", -100, 100),
        ("tanh", -3, 3), ("tanh", -200, 200), ("hypot", -9, 9), ("pow", 0.1, 9),
    ],
)  # fmt: skip
def test_fast_math_is_a_few_ulp_worse(name, low, high, dtype):
    shape = (1 + (name in BINARY), SAMPLES)
    operands = np.random.default_rng(0).uniform(low, high, shape).astype(dtype)
    actual = compile_operation(name, *[dtype] * len(operands), fast=True)(*operands)
    assert_within(4, actual, exact_result(name, *operands), *operands)


def test_fast_exp_still_saturates():
    actual = compile_operation("exp", FLOAT32, fast=True)([-np.inf, -1e9, 1e9])
    assert actual.tolist() == [0, 0, np.inf]


@pytest.mark.parametrize("name", ["exp", "log"])
def test_float32_exp_and_log_need_no_wider_type(name):
    builder = Builder("probe")
    function = builder.finish([apply(name, [builder.parameter("x", FLOAT32)], FLOAT32)])
    assert all(v.dtype.itemsize <= 4 for step in function.region.walk() for v in step.results)
