"""Each element-wise operation, as integer IR, gives the bits of `cpu`."""

import numpy as np
import pytest
from float_cases import hard_integers, hard_operands
from integer_runner import in_integers, traced
from ir_runner import compile_elementwise

import shoal as sh
from shoal.errors import UnsupportedError
from shoal.graph.dtypes import FLOAT32, INT8, INT32, UINT64
from shoal.graph.ops import OPS
from shoal.graph.special_oracles import SPECIAL_FUNCTIONS
from shoal.ir import operations
from shoal.targets.fpga.floats import compute
from shoal.testing.values import assert_same_bits, signatures

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
ON_FLOATS = [
    (name, len(dtypes))
    for name in OPS
    if name not in ("cast", "complex", "pow", *SPECIAL_FUNCTIONS.keys() - {"erf", "expit"})
    for dtypes in signatures(name)
    if all(dtype is FLOAT32 for dtype in dtypes)
]


@pytest.fixture(scope="module")
def operands():
    return hard_operands(seed=5, size=30_000)


def assert_same_as_cpu(name, arrays, literals=(), fast=False):
    def definition(apply):
        def define(*x):
            operands = [[*x, x[0].like(c)] for c in literals] or [x]
            return [apply(name, args, x[0].dtype, fast) for args in operands]

        return define

    cpu = compile_elementwise(definition(operations.apply), *(a.dtype for a in arrays), lanes=None)
    for actual, expected in zip(in_integers(definition(compute), *arrays), cpu(*arrays)):
        assert_same_bits(actual, expected, *arrays)


@pytest.mark.parametrize(("name", "arity"), ON_FLOATS)
def test_float_function(name, arity, operands):
    assert_same_as_cpu(name, operands[:arity])


@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh"])
def test_fast_function(name):
    x = np.random.default_rng(6).uniform(0.01, 20, 10_000).astype(np.float32)
    assert_same_as_cpu(name, [x], fast=True)


def test_remainder_of_a_literal_divisor(operands):
    assert_same_as_cpu("remainder", operands[:1], [1, -360, 2 * np.pi, 3e-42, 0, np.inf])


def test_whole_powers(operands):
    assert_same_as_cpu("pow", operands[:1], [-1, 0, 1, 2, 3])
    assert_same_as_cpu("pow", operands[:1], [-8, -2, 4, 8], fast=True)


@pytest.mark.parametrize(
    ("exponent", "words"), [(4, "of 4"), (2.2, "of 2.2"), (None, "that is not a constant")]
)
def test_other_powers_are_refused(exponent, words):
    with pytest.raises(UnsupportedError, match=f"pow: .* {words} needs float64"):
        traced(
            lambda x: [compute("pow", [x, x.like(exponent) if exponent else x], x.dtype)], FLOAT32
        )


def test_a_refused_power_names_its_line():
    x = sh.parameter((8,), sh.float32)
    gamma = x**2.2
    with pytest.raises(UnsupportedError, match=r"(?s)pow: .*written at .*gamma = x\*\*2\.2"):
        _ = sh.compile([x], gamma + 1, target="fpga").source


@pytest.mark.parametrize("dtype", [INT8, INT32, UINT64], ids=str)
@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod", "pow"])
def test_integer_function(name, dtype):
    assert_same_as_cpu(name, [hard_integers(seed, dtype, 30_000) for seed in (7, 8)])
