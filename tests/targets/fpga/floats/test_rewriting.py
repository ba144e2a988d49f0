"""The integer IR of each operator, compiled for the CPU."""

import math
from fractions import Fraction

import numpy as np
import pytest
from float_cases import exact_fma, from_fields, hard_integers, hard_operands
from integer_runner import in_integers, instructions, traced

from shoal.errors import UnsupportedError
from shoal.graph.dtypes import ALL, BOOL, FLOAT32, FLOAT64, INT32, INT64
from shoal.ir.value import Value, fma, select
from shoal.targets.fpga.floats import from_limbs, to_limbs, without_floats
from shoal.testing.values import assert_same_bits, edge_values, every_combination

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
INTEGERS = [dtype for dtype in ALL if dtype.kind in "iu"]
OPERATORS = {
    "add": (2, np.add),
    "sub": (2, np.subtract),
    "mul": (2, np.multiply),
    "div": (2, np.divide),
    "fma": (3, exact_fma),
    "sqrt": (1, np.sqrt),
    "eq": (2, np.equal),
    "ne": (2, np.not_equal),
    "lt": (2, np.less),
    "le": (2, np.less_equal),
    "min": (2, lambda a, b: np.where(a < b, a, b)),
    "max": (2, lambda a, b: np.where(a > b, a, b)),
    "neg": (1, np.negative),
    "abs": (1, np.abs),
    "copysign": (2, np.copysign),
    "floor": (1, np.floor),
    "ceil": (1, np.ceil),
    "trunc": (1, np.trunc),
    "rint": (1, np.rint),
}
LITERALS = [0.0, -0.0, 1e-45, 3e-39, 2.0**-126, 1e-20, 0.1, -0.5, 0.75, 1.0, -1.0, 1.9, 2.0, 9.0]
LITERALS += [255.0, 1e7, -1e30, 2.0**126, 2.0**127, 3.4028235e38, math.inf, math.nan]


@pytest.fixture(scope="module")
def operands():
    return hard_operands(seed=1, size=400_000)


@pytest.mark.parametrize("op", OPERATORS)
def test_operator_matches_numpy(op, operands):
    arity, oracle = OPERATORS[op]
    (actual,) = in_integers(lambda *x: [x[0].builder.apply(op, *x)], *operands[:arity])
    assert_same_bits(actual, oracle(*operands[:arity]), *operands[:arity])


@pytest.mark.parametrize(
    ("op", "place"), [("mul", 1), ("div", 0), ("div", 1), ("sub", 0), ("fma", 0), ("fma", 2)]
)
def test_a_literal_operand(op, place, operands):
    arity, oracle = OPERATORS[op]
    arrays = [array[::10] for array in operands[: arity - 1]]

    def define(*x):
        return [x[0].builder.apply(op, *x[:place], c, *x[place:]) for c in LITERALS]

    for c, actual in zip(LITERALS, in_integers(define, *arrays)):
        args = [*arrays[:place], np.full_like(arrays[0], c), *arrays[place:]]
        assert_same_bits(actual, oracle(*args), *args)


def test_only_literal_operands():
    def define(x):
        a, b, n = x.like(0.3), x.like(-7), x.builder.literal(-5, INT32)
        return [a + b, a * b, a / b, fma(a, b, a), a.sqrt(), b.floor(), n.to(FLOAT32)]

    a, b = np.float32([0.3]), np.float32([-7])
    expected = [a + b, a * b, a / b, exact_fma(a, b, a), np.sqrt(a), b, np.float32([-5])]
    assert_same_bits(np.array(in_integers(define, a)), np.array(expected))


@pytest.mark.parametrize("define", [lambda x: x * 0.25, lambda x: x / -8, lambda x: 4 * x])
def test_a_power_of_two_needs_no_multiplier(define):
    function = without_floats(traced(lambda x: [define(x)], FLOAT32))
    assert [call.attr.name[:14] for call in function.region.body] == ["float_multiply"]
    assert "mul" not in {instruction.op for instruction in instructions(function)}


@pytest.mark.parametrize("dtype", [BOOL, *INTEGERS], ids=str)
def test_conversions(dtype, operands):
    n = hard_integers(2, dtype, 200_000)
    assert_same_bits(*in_integers(lambda n: [n.to(FLOAT32)], n), n.astype(np.float32), n)
    x = operands[0]
    if dtype is not BOOL:
        whole, limits = np.trunc(np.float64(x)), np.iinfo(dtype)
        x = x[(whole >= limits.min) & (whole < limits.max + 1)]
    assert_same_bits(*in_integers(lambda x: [x.to(dtype)], x), x.astype(dtype), x)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_division_and_high_products(dtype):
    pairs = every_combination(edge_values(dtype), edge_values(dtype))
    a, b = (np.concatenate([pairs[n], hard_integers(n, dtype, 20_000)]) for n in range(2))
    b[(b == 0) | (b == -1)] = 1
    quotient, rest, high = in_integers(lambda a, b: [a / b, a % b, a.mulhi(b)], a, b)
    assert_same_bits(rest, np.fmod(a, b), a, b)
    assert_same_bits(quotient, (a - np.fmod(a, b)) // b, a, b)
    product = a.astype(object) * b.astype(object)
    assert_same_bits(high, (product >> 8 * dtype.itemsize).astype(dtype), a, b)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_division_by_a_literal(dtype):
    a = hard_integers(3, dtype, 50_000)
    limits = np.iinfo(dtype)
    divisors = [8, 9, limits.max, *([-7, limits.min] if limits.min else [])]
    results = in_integers(lambda a: [n for b in divisors for n in (a / b, a % b)], a)
    for b, quotient, rest in zip(np.array(divisors, dtype), results[::2], results[1::2]):
        assert_same_bits(rest, np.fmod(a, b), a)
        assert_same_bits(quotient, (a - np.fmod(a, b)) // b, a)


def test_floats_in_loops_branches_and_tables(operands):
    table = np.float32([0.1, -0.0, np.inf, 1e-42])

    def define(x, y):
        builder = x.builder
        (total,) = builder.loop(0, 3, 1, [x], lambda i, t: [t * y + i.to(FLOAT32)])
        (chosen,) = builder.branch(x < y, lambda: [total], lambda: [select(y.ne(y), 2.5, -x)])
        return [chosen, builder.lookup(table, FLOAT32, x.bits_as(INT32) & 3)]

    x, y, _ = operands
    chosen, entry = in_integers(define, x, y)
    otherwise = np.where(np.isnan(y), np.float32(2.5), -x)
    assert_same_bits(chosen, np.where(x < y, ((x * y + 0) * y + 1) * y + 2, otherwise), x, y)
    assert_same_bits(entry, table[x.view(np.int32) & 3])


@pytest.mark.parametrize(
    ("define", "dtype"), [(Value.sqrt, FLOAT64), (lambda x: x.to(FLOAT64).to(INT64), FLOAT32)]
)
def test_float64_is_refused(define, dtype):
    with pytest.raises(UnsupportedError, match="float64"):
        without_floats(traced(lambda x: [define(x)], dtype))


def exact_sum(row):
    """Rounded to odd in 40 bits, which float64 holds, and from there to float32."""
    if not np.isfinite(row).all():
        return row[~np.isfinite(row)].sum()
    total = int(sum(map(Fraction, row.tolist())) * 2**149)
    excess = max(total.bit_length() - 40, 0)
    return np.float32(math.ldexp(total >> excess | bool(total % (1 << excess)), excess - 149))


def test_a_sum_in_limbs_is_rounded_once(operands):
    rng = np.random.default_rng(4)
    a, b, c = (array[::100] for array in operands)
    tiny = from_fields(rng, rng.integers(-20, 60, len(a)))
    zero = np.zeros_like(a)
    rows = np.concatenate(
        [
            np.stack(row, 1)
            for row in [(a, b, c, zero), (a, b, -a, tiny), (a, a / 2**24, tiny, zero)]
        ]
    )
    limbs = in_integers(to_limbs, rows.ravel())
    totals = [limb.reshape(rows.shape).sum(axis=1) for limb in limbs]
    (actual,) = in_integers(lambda *totals: [from_limbs(totals)], *totals)
    assert_same_bits(actual, np.float32([exact_sum(row) for row in rows]), *rows.T)


def test_a_sum_in_limbs_takes_a_billion_elements(operands):
    x = operands[0][::10]
    totals = [limb << 30 for limb in in_integers(to_limbs, x)]
    (actual,) = in_integers(lambda *totals: [from_limbs(totals)], *totals)
    assert_same_bits(actual, x * np.float32(2**30) + 0, x)
