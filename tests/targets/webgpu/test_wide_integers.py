"""int64 and uint64 are exact on an adapter that has only 32-bit words."""

import itertools

import numpy as np
import pytest

import shoal as sh
from shoal.graph import dtypes
from shoal.graph.dtypes import FLOAT32, INT32, INT64, UINT64
from shoal.ir.builder import Builder
from shoal.ir.items import ItemProgram
from shoal.ir.program import ARITHMETIC, COMPARISONS

WIDE = pytest.mark.parametrize("dtype", [INT64, UINT64], ids=str)
NARROW = [dtype for dtype in dtypes.ALL if dtype.kind in "biu" and dtype.itemsize < 8]


@pytest.fixture(autouse=True)
def portable():
    with sh.target("webgpu", portable=True) as target:
        yield target


def wrapped(numbers, dtype):
    return np.array([int(n) % 2**64 for n in numbers], UINT64).view(dtype)


def pairs(dtype):
    """Every pair of edge values, then random lengths, then the digits that make division hard."""
    sizes = [2**n + d for n in (0, 15, 16, 31, 32, 33, 47, 48, 62, 63) for d in (-1, 0, 1)]
    edges = wrapped([*sizes, *(-size for size in sizes)], UINT64)
    rng = np.random.default_rng(0)
    bits, counts = (rng.integers(0, top, (2, 6000), UINT64) for top in (2**64, 64))
    digits = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFE, 0xFFFF], np.uint16)
    hard = rng.choice(digits, (2, 4 * 6000)).view(UINT64)
    signed = (bits >> counts) * rng.choice(wrapped([1, 1, -1], UINT64), bits.shape)
    crossed = np.array([*itertools.product(edges, edges)]).T
    return np.concatenate([crossed, signed, hard], axis=1).view(dtype)


def computed(target, write, columns, dtype):
    """Runs the IR that `write` makes of one element of each column. It gives a row per result."""
    builder, count = Builder("rows"), len(columns[0])
    i = builder.parameter("i", INT64)
    pointers = [builder.parameter("column", c.dtype, is_pointer=True) for c in columns]
    out = builder.parameter("out", dtype, is_pointer=True)
    results = write(*(builder.load(pointer, i)[0] for pointer in pointers))
    for row, result in enumerate(results):
        builder.store(out, i + row * count, result.to(dtype))
    rows = np.zeros((len(results), count), dtype)
    buffers = [target.upload(array) for array in (*columns, rows)]
    target.prepare_items(ItemProgram(builder.finish(), 1)).run((count,), buffers, ())
    return buffers[-1].to_host(rows.shape, dtype)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ORACLES = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "min": np.minimum, "max": np.maximum,
    "shl": np.left_shift, "shr": np.right_shift, "rem": np.fmod,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal,
    "div": lambda a, b: wrapped(map(truncated, a.tolist(), b.tolist()), a.dtype),
    "mulhi": lambda a, b: wrapped(a.astype(object) * b.astype(object) >> 64, a.dtype),
}  # fmt: skip


@WIDE
def test_every_primitive(portable, dtype):
    ops = [*(op for op, (_, kinds) in ARITHMETIC.items() if dtype.kind in kinds), *COMPARISONS]
    a, b = pairs(dtype)
    is_unsafe = (b == 0) | ((b == -1) & (a == -(2**63)))
    columns = a, b, np.where(is_unsafe, dtype.type(3), b), b & 63

    def operands(op, a, b, divisor, count):
        return a, {"div": divisor, "rem": divisor, "shl": count, "shr": count}.get(op, b)

    def write(*values):
        return [values[0].builder.apply(op, *operands(op, *values)) for op in ops]

    for op, found in zip(ops, computed(portable, write, columns, dtype), strict=True):
        np.testing.assert_array_equal(found, ORACLES[op](*operands(op, *columns)), op)


@WIDE
def test_conversions_of_integers(portable, dtype):
    a = pairs(dtype)[1]
    others = [*NARROW, INT64, UINT64]
    found = computed(portable, lambda x: [x.to(other) for other in others], [a], dtype)
    np.testing.assert_array_equal(found, [a.astype(other).astype(dtype) for other in others])


@WIDE
def test_conversion_to_float32_rounds_to_even(portable, dtype):
    ties = [(2**24 + n << shift) + d for n in range(4) for shift in range(40) for d in (-1, 0, 1)]
    a = np.concatenate([pairs(dtype)[1], wrapped([*ties, *(-n for n in ties)], dtype)])
    (found,) = computed(portable, lambda x: [x], [a], FLOAT32)
    np.testing.assert_array_equal(found.view(INT32), a.astype(FLOAT32).view(INT32))


@WIDE
def test_floats_truncate_and_saturate(dtype):
    sizes = np.random.default_rng(0).uniform(1, 2, (20, 1)) * 2.0 ** np.arange(-3, 67)
    sizes = np.append(sizes, [0, 1, 1e-40, 2**31, 2**32, 2**63, 2**64, 1e38]).astype(FLOAT32)
    x, info = np.concatenate([sizes, -sizes]), np.iinfo(dtype)
    expected = [min(max(int(n), info.min), info.max) for n in x.tolist()]
    x = np.append(x, np.array([np.nan, np.inf, -np.inf], FLOAT32))
    assert sh.asarray(x).astype(dtype).tolist() == [*expected, 0, info.max, info.min]


@WIDE
def test_array_code(dtype):
    def program(xp, a, b):
        rows = a[:4096].reshape(64, 64)
        scalars = a * dtype.type(2**40 + 3) // 1_000_003, a % 10**12, a >> 35, a > 2**35
        folds = xp.sum(a), xp.max(rows, axis=0), xp.argmin(b), xp.cumulative_sum(rows, axis=1)
        return a // b, a % b, a << (b & 127), (a & 255) ** (b & 15), *scalars, *folds

    a, b = pairs(dtype)
    with np.errstate(all="ignore"):
        expected = program(np, a, b)
    for found, wanted in zip(sh.evaluate(*program(sh, sh.asarray(a), sh.asarray(b))), expected):
        np.testing.assert_array_equal(sh.to_numpy(found), wanted, strict=True)


@WIDE
@pytest.mark.parametrize("name", ["add", "subtract", "minimum", "maximum", "bitwise_xor", "set"])
def test_scatters(dtype, name):
    rng = np.random.default_rng(0)
    values, start = pairs(dtype)[:, -6000:]
    expected, places = start[:1500].copy(), rng.integers(-1000, 1000, len(values))
    found = sh.asarray(expected)
    if name == "set":
        found[places], expected[places] = values, values
    else:
        getattr(sh, name).at(found, places, values)
        getattr(np, name).at(expected, places, values)
    np.testing.assert_array_equal(sh.to_numpy(found), expected)


@pytest.mark.parametrize("is_portable", [False, True])
def test_a_widened_integer_is_compared_with_constants(is_portable):
    def write(x):
        wide = x.to(INT64)
        return [wide < 0, wide <= 5, wide > -3, wide >= 2**31, wide > -(2**40)]

    a = np.array([-(2**31), -4, -3, -1, 0, 5, 6, 2**31 - 1], INT32)
    found = computed(sh.target("webgpu", portable=is_portable), write, [a], INT32)
    np.testing.assert_array_equal(found, [a < 0, a <= 5, a > -3, a != a, a == a])


def test_counting():
    x = np.random.default_rng(0).integers(0, 9, 5000)
    assert sh.bincount(sh.asarray(x)).tolist() == np.bincount(x).tolist()


@pytest.mark.parametrize("bad", [4, -5, 2**32, 2**32 + 1, -(2**40)])
def test_an_index_is_checked_in_all_its_bits(bad):
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
        sh.to_numpy(sh.arange(4)[sh.asarray([0, bad, -1])])
