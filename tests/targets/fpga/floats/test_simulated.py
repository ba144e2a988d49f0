"""Each float operator's VHDL, simulated on 100,000 inputs with special values among them."""

import numpy as np
import pytest
from float_cases import exact_fma, hard_integers, hard_operands

import shoal as sh
from shoal.testing.values import assert_same_bits

pytestmark = [pytest.mark.filterwarnings("ignore::RuntimeWarning"), pytest.mark.long]
SIZE = 100_000
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
BINARY = "add subtract multiply divide equal not_equal less less_equal greater greater_equal"
UNARY = "sqrt negative abs floor ceil trunc round isnan isinf"


def saturated(x, dtype):
    """NumPy leaves a float outside the range undefined. Shoal clamps it, and makes NaN 0."""
    limits, wide = np.iinfo(dtype), np.nan_to_num(np.float64(x))
    converted = wide.astype(dtype)
    converted[wide >= limits.max], converted[wide <= limits.min] = limits.max, limits.min
    return converted


def operators(xp, a, b, c, n):
    """The same expressions for Shoal and NumPy, by name."""
    fma, to_integer = (exact_fma, saturated) if xp is np else (sh.fma, sh.astype)
    return {
        **{name: getattr(xp, name)(a, b) for name in BINARY.split()},
        **{name: getattr(xp, name)(a) for name in UNARY.split()},
        **{f"to {dtype}": to_integer(a, dtype) for dtype in INTEGERS},
        **{f"from {dtype}": n.astype(dtype).astype("float32") for dtype in INTEGERS},
        "fma": fma(a, b, c),
        "copysign": xp.copysign(a, b),
        # NumPy's choice between the two zeros depends on the processor.
        "minimum": xp.abs(xp.minimum(a, b)),
        "maximum": xp.abs(xp.maximum(a, b)),
        "small factor": a * 0.1,
        "large factor": a * -1000.5,
        "power of two": a / 8,
        "constant divisor": a / 9,
    }


def run(function, arrays, target):
    parameters = [sh.parameter(array.shape, array.dtype) for array in arrays]
    program = sh.compile(parameters, tuple(function(*parameters)), target=target)
    return [np.asarray(result) for result in program(*arrays)]


def test_each_operator_matches_numpy():
    arrays = [*hard_operands(9, SIZE), hard_integers(9, np.dtype(np.int64), SIZE)]
    target = sh.target("fpga", simulator="verilator")
    results = run(lambda *x: operators(sh, *x).values(), arrays, target)
    for (name, expected), actual in zip(operators(np, *arrays).items(), results, strict=True):
        assert_same_bits(actual, expected, [name] * SIZE, *arrays)


def test_exp_and_log_match_cpu():
    x = hard_operands(10, SIZE)[0]
    x[SIZE // 2 :: 2] = np.random.default_rng(10).uniform(-105, 90, SIZE // 4)
    circuit, cpu = (
        run(lambda x: (sh.exp(x), sh.log(x)), [x], target)
        for target in (sh.target("fpga", simulator="verilator"), "cpu")
    )
    for actual, expected in zip(circuit, cpu, strict=True):
        assert_same_bits(actual, expected, x)
