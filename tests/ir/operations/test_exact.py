"""The operations that must give NumPy's bits, for every dtype that they take."""

import numpy as np
import pytest
from ir_runner import compile_elementwise, compile_operation

from shoal.graph import dtypes, oracles
from shoal.graph.ops import OPS
from shoal.graph.special_oracles import SPECIAL_FUNCTIONS
from shoal.ir.builder import Builder
from shoal.ir.checker import check
from shoal.ir.operations import Complex, apply
from shoal.testing.values import (
    assert_same_bits,
    edge_values,
    every_combination,
    random_bits,
    signatures,
)

APPROXIMATE_REAL = {
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "pow", "hypot", "cbrt",
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
}  # fmt: skip
APPROXIMATE = {
    "f": APPROXIMATE_REAL | set(SPECIAL_FUNCTIONS),
    "c": APPROXIMATE_REAL | {"multiply", "square", "divide", "reciprocal", "abs", "sign", "sqrt"},
}
EXACT = [
    pytest.param(name, types, id="-".join([name, *(t.name for t in types)]))
    for name in OPS
    for types in signatures(name)
    if name != "cast" and name not in APPROXIMATE.get(types[0].kind, ())
]


def operands_for(types):
    rng = np.random.default_rng(0)
    thinning = 5 if len(types) == 3 else 1
    edges = every_combination(*(edge_values(t)[:: 1 if t.kind == "b" else thinning] for t in types))
    return [
        np.concatenate(
            [edge, random_bits(rng, t, 500), oracles.cast(rng.normal(0, 50, 500), t)], dtype=t
        )
        for edge, t in zip(edges, types)
    ]


@pytest.mark.parametrize(("name", "types"), EXACT)
def test_gives_numpys_bits(name, types):
    operands = operands_for(types)
    if name == "reciprocal" and types[0].kind != "f":
        operands[0][operands[0] == 0] = 1  # NumPy's answer depends on the processor
    actual = compile_operation(name, *types)(*operands)
    with np.errstate(all="ignore"):
        expected = OPS[name].reference(*operands).astype(OPS[name].signature(types)[1])
        if name in ("minimum", "maximum") and types[0].kind == "f":
            actual, expected = actual + 0, expected + 0  # so does its choice between 0.0 and -0.0
    assert_same_bits(actual, expected, *operands)


@pytest.mark.parametrize("source", dtypes.ALL, ids=str)
def test_casts(source):
    (x,) = operands_for([source])
    for destination in dtypes.ALL:
        with np.errstate(all="ignore"):
            expected = oracles.cast(x, destination)
        assert_same_bits(compile_operation("cast", source, result=destination)(x), expected, x)


@pytest.mark.parametrize("dtype", dtypes.SIGNED + dtypes.UNSIGNED, ids=str)
@pytest.mark.parametrize(
    "name",
    ["floor_divide", "remainder", "fmod", "pow", "bitwise_left_shift", "bitwise_right_shift"],
)
def test_literal_right_operand(name, dtype):
    (x,) = operands_for([dtype])
    info = np.iinfo(dtype)
    numbers = {info.min, -7, -1, 0, 1, 2, 7, info.bits - 1, info.bits, info.max}
    numbers = sorted(n for n in numbers if n >= info.min)

    def define(value):
        return [apply(name, (value, value.like(n)), dtype) for n in numbers]

    for n, actual in zip(numbers, compile_elementwise(define, dtype)(x)):
        with np.errstate(all="ignore"):
            assert_same_bits(actual, OPS[name].reference(x, dtype.type(n)), x, np.full(len(x), n))


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
@pytest.mark.parametrize("dtype", [dtypes.INT64, dtypes.UINT64, dtypes.FLOAT64], ids=str)
def test_scalar_division_does_not_trap(name, dtype):
    operands = operands_for([dtype, dtype])
    with np.errstate(all="ignore"):
        expected = OPS[name].reference(*operands)
    actual = compile_operation(name, dtype, dtype, lanes=None)(*operands)
    assert_same_bits(actual, expected, *operands)


def test_integer_reciprocal_of_zero_is_zero():
    assert compile_operation("reciprocal", np.int32)([0, 1, -1, 2]).tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize("name", OPS)
def test_every_signature_accepts_literal_operands(name):
    for types in signatures(name):
        builder, result = Builder("probe"), OPS[name].signature(types)[1]
        parts = [builder.literal(1, dtypes.component(t)) for t in types]
        args = [Complex(p, p) if t.kind == "c" else p for p, t in zip(parts, types)]
        value = apply(name, args, result)
        assert isinstance(value, Complex) == (result.kind == "c")
        values = value if isinstance(value, Complex) else [value]
        assert all(part.dtype is dtypes.component(result) for part in values)
        check(builder.finish(values))
