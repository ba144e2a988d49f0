"""Generated source gives the IR's results on OpenCL, and the intended instructions on CUDA."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest
from source_runner import Batch, assert_same, ptx_of

from shoal.graph import dtypes
from shoal.graph.dtypes import BOOL, FLOAT32, FLOAT64, INT16, INT32, INT64, UINT8
from shoal.ir.builder import Builder, outlined
from shoal.ir.checker import InvalidProgramError
from shoal.ir.program import ALIGNED, ARITHMETIC, ATOMICS, COMPARISONS, Lanes
from shoal.ir.value import select
from shoal.targets.gpu.source import CUDA, OPENCL, write_source

REAL = [dtype for dtype in dtypes.ALL if dtype.kind != "c"]


def edges(dtype):
    """Sixteen values, so that 256 threads see every pair."""
    if dtype is BOOL:
        return np.arange(16) % 3 == 0
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0.0, info.smallest_subnormal, info.max, np.inf, 2.5]
        rest = [np.nan, 0.1, 1 / 3, -1.5, info.smallest_normal, 7.038531e-26]
        return np.array([*sizes, *(-size for size in sizes), *rest], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    wrapped = [low, low + 1, high, high - 1, high // 2 + 1, high // 3, 0, 1, 2, 3, 7, 100, -1, -2]
    return np.array([n % 2**64 for n in [*wrapped, -7, -100]], np.uint64).astype(dtype)


def exactly(function):
    """An oracle in Python's unbounded integers, wrapped to the operands' dtype."""

    def oracle(*columns):
        width = 8 * columns[0].itemsize
        results = [function(width, *row) % 2**64 for row in zip(*(c.tolist() for c in columns))]
        return np.array(results, np.uint64).astype(columns[0].dtype)

    return oracle


def fused(a, b, c):
    """For `c = -(a * b)`, where the exact result is a float unless it underflows."""
    rows = zip(a.tolist(), b.tolist(), c.tolist())
    return np.array([float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in rows], a.dtype)


truncated = exactly(lambda _, a, b: math.trunc(Fraction(a, b)))
ORACLES = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "rem": np.fmod,
    "div": lambda a, b: a / b if a.dtype.kind == "f" else truncated(a, b),
    "min": lambda a, b: np.where(a < b, a, b), "max": lambda a, b: np.where(a > b, a, b),
    "shl": np.left_shift, "shr": np.right_shift,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "mulhi": exactly(lambda width, a, b: a * b >> width),
    "neg": np.negative, "abs": np.abs, "sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil,
    "trunc": np.trunc, "rint": np.rint, "copysign": np.copysign, "fma": fused,
    "eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal,
}  # fmt: skip


def operands(op, dtype):
    a, b = np.repeat(edges(dtype), 16), np.tile(edges(dtype), 16)
    if op in ("shl", "shr"):
        return a, b & dtype.type(8 * dtype.itemsize - 1)
    if op in ("div", "rem") and dtype.kind != "f":
        return a, np.where((b == 0) | (~b == 0), dtype.type(5), b)
    if op == "fma":
        a, b = np.random.default_rng(0).uniform(1, 2, (2, 256)).astype(dtype)
        return a, b, -(a * b)
    return (a, b)[: ARITHMETIC.get(op, (2,))[0]]


@pytest.fixture(autouse=True)
def quiet_oracles():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("kind", "biuf")
def test_every_operation_on_edge_values(kind):
    batch = Batch()
    ops = [*(op for op, (_, kinds) in ARITHMETIC.items() if kind in kinds), *COMPARISONS]
    for dtype in (dtype for dtype in REAL if dtype.kind == kind):
        for op in ops:
            columns = operands(op, dtype)
            result = batch.builder.apply(op, *map(batch.column, columns))
            batch.expect(f"{op} {dtype}", result, ORACLES[op](*columns))
        if kind == "f":
            a, b, c = map(batch.column, operands("fma", dtype))
            batch.expect("no contraction", a * b + c, dtype.type(0))
            x, y = np.random.default_rng(1).lognormal(0, 20, (2, 256)).astype(dtype)
            batch.expect("rounding", batch.column(x).sqrt() / batch.column(y), np.sqrt(x) / y)
        elif kind != "b":  # a compiler that knew of no overflow would fold these
            x, value = edges(dtype), batch.column(edges(dtype))
            batch.expect("wraps", value + 1 > value, x + 1 > x)
            batch.expect("wraps", value * value < 0, x * x < 0)
    batch.run()


def test_conversions_literals_and_tables():
    batch = Batch()
    for source in REAL:
        x, position = edges(source), batch.index & 15
        value, chosen = batch.column(x), batch.builder.literal(0, source)
        for n, number in enumerate(x.tolist()):
            chosen = select(position.eq(n), number, chosen)
        batch.expect(f"{source} literals", chosen, x)
        batch.expect(f"{source} table", batch.builder.lookup(x.tolist(), source, position), x)
        small = np.array([0, 0.9, 1.5, 126.99], source)
        for result in REAL:
            if source.kind == "f" and result.kind in "iu":
                batch.expect(
                    f"{source} {result}", batch.column(small).to(result), small.astype(int)
                )
            else:
                batch.expect(f"{source} to {result}", value.to(result), x.astype(result))
            if source.itemsize == result.itemsize and "b" not in source.kind + result.kind:
                batch.expect(f"{source} as {result}", value.bits_as(result), x.view(result))
    bytes_ = np.arange(256, dtype=UINT8)
    (flag,) = batch.builder.read(batch.buffer(bytes_, BOOL), batch.index)
    batch.expect("any nonzero byte is true", flag.to(INT32), bytes_ != 0)
    batch.run()


@pytest.mark.parametrize("in_buffer", [False, True])
def test_scalars_of_every_dtype_arrive(in_buffer):
    batch, order = Batch(), [*REAL, BOOL, FLOAT64, INT16]
    numbers = [edges(dtype)[3 if dtype.kind != "f" else 11] for dtype in order]
    for dtype, number in zip(order, numbers):
        batch.expect(str(dtype), batch.builder.parameter("n", dtype), number)
    batch.run([number.item() for number in numbers], in_buffer)


@outlined
def halve_and_test(x):
    return x >> 1, (x & 1).eq(1), x.builder.lookup((0.5, -0.0), FLOAT32, x & 1)


def test_control_flow_calls_and_local_memory():
    batch = Batch()
    build, n, numbers = batch.builder, batch.index, np.arange(256)
    a, _ = build.loop(0, n % 20, 1, (n.like(0), n.like(1)), lambda _, a, b: (b, a + b))
    fibonacci = np.rint(((1 + 5**0.5) / 2) ** (numbers % 20) / 5**0.5)
    batch.expect("carried values", a, fibonacci)
    a, _ = build.loop(0, n, 3, (n, -n), lambda _, a, b: (b, a))
    batch.expect("a swap", a, np.where((numbers + 2) // 3 % 2, -numbers, numbers))

    def count(rest, ones):
        half, is_odd, _ = halve_and_test(rest)
        return half, *build.branch(is_odd, lambda: (ones + 1,), lambda: (ones,))

    _, ones = build.repeat((n, n.like(0)), lambda rest, _: rest.ne(0), count)
    batch.expect("while", ones, np.bitwise_count(numbers))
    batch.expect("a table in a call", halve_and_test(n)[2], np.array([0.5, -0.0]))
    squares = build.local(INT32, 8)
    build.loop(n.like(0), 8, 2, (), lambda i: build.store(squares, i, i * n, i * i, how=ALIGNED))
    batch.expect("local", build.load(build.advance(squares, 1), n & 6)[0], (numbers & 6) ** 2)
    batch.run()


def vector_copies(batch, dtype, fields):
    """Reverses each block's vectors, and each vector's fields, through shared memory."""
    build, thread = batch.builder, batch.builder.thread()
    data = np.random.default_rng(fields).choice(
        edges(dtype), (batch.blocks, batch.threads * fields)
    )
    result, staged = np.zeros_like(data), build.shared(dtype, (batch.threads + 1) * fields)
    staged = build.advance(staged, fields)
    loaded = build.read(batch.buffer(data), batch.index * fields, fields, ALIGNED)
    build.store(staged, thread * fields, *loaded[::-1], how=ALIGNED)
    output = build.advance(batch.buffer(result), build.block() * (batch.threads * fields))

    def finish():
        swapped = build.load(staged, (batch.threads - 1 - thread) * fields, fields, ALIGNED)
        build.store(output, thread * fields, *swapped, how=ALIGNED)

    return finish, result, data[:, ::-1]


VECTORS = [(dtype, n) for dtype in REAL for n in (2, 4, 8, 16) if n * dtype.itemsize <= 16]


def test_vectors_through_shared_memory():
    batch = Batch(threads=32)
    copies = [vector_copies(batch, *case) for case in VECTORS]
    batch.builder.barrier()
    for finish, _, _ in copies:
        finish()
    batch.run()
    for case, (_, result, expected) in zip(VECTORS, copies):
        assert_same(result, expected, str(case))


def test_vectors_at_fixed_places_in_shared_memory():
    batch, x = Batch(threads=128), np.arange(512, dtype=FLOAT32)
    build, value = batch.builder, batch.column(x)
    staged = build.shared(FLOAT32, 128)
    for factor in (1, 2):
        build.store(staged, build.thread(), value * factor)
        build.barrier()
        total = sum(part for start in (0, 4, 8) for part in build.load(staged, start, 4, ALIGNED))
        build.barrier()
        batch.expect("sum", total, np.repeat(x.reshape(4, -1)[:, :12].sum(axis=1), 128) * factor)
    batch.run()


def test_each_aligned_access_is_one_cuda_instruction():
    batch = Batch()
    for case in VECTORS:
        finish, _, _ = vector_copies(batch, *case)
        batch.builder.barrier()
        finish()
    ptx = ptx_of(batch.builder.finish(), batch.threads)
    for access in ("ld.global.nc", "st.shared", "ld.shared", "st.global"):
        found = re.findall(rf"{access}(?:\.v(\d))?\.[a-z](\d+)", ptx)
        sizes = [int(count or 1) * int(width) // 8 for count, width in found]
        assert sorted(sizes) == sorted(dtype.itemsize * n for dtype, n in VECTORS), access


def across(batch, op, team, value):
    return batch.builder.lanes(Lanes(team, 1), lambda _: (batch.builder.across(op, value),))[0]


def by_team(ufunc, x, team):
    return np.repeat(ufunc.reduce(x.reshape(-1, team), axis=1, dtype=x.dtype), team)


def test_teams_of_every_size_inside_a_loop():
    batch = Batch(blocks=2, threads=256)
    build, x = batch.builder, np.random.default_rng(0).integers(-(2**40), 2**40, 512)
    value, teams = batch.column(x), [1 << n for n in range(9)]

    def step(i, *totals):
        return [total + across(batch, "add", team, value * i) for team, total in zip(teams, totals)]

    totals = build.loop(0, build.parameter("steps", INT64), 1, [value.like(0)] * len(teams), step)
    for team, total in zip(teams, totals):
        batch.expect(f"team of {team}", total, 6 * by_team(np.add, x, team))
    seen = np.zeros(512, INT64)
    pointer = batch.buffer(seen)
    build.lanes(Lanes(16, 1), lambda lane: build.store(pointer, batch.index, lane))
    batch.run([4])
    assert_same(seen, np.arange(512) % 16)


@pytest.mark.parametrize(("threads", "team"), [(8, 4), (128, 64)])
def test_teams_combine_every_dtype(threads, team):
    batch, rng = Batch(threads=threads), np.random.default_rng(0)
    for n, dtype in enumerate(REAL):
        op, ufunc = [("max", np.maximum), ("add", np.add), ("min", np.minimum)][n % 3]
        op, ufunc = ("xor", np.bitwise_xor) if dtype is BOOL else (op, ufunc)
        x = rng.integers(-1000, 1000, batch.size)
        x = x > 0 if dtype is BOOL else x.astype(dtype)
        batch.expect(str(dtype), across(batch, op, team, batch.column(x)), by_team(ufunc, x, team))

    def agrees(actual, _, label):
        assert_same(actual, np.repeat(actual[::team], team), label)

    unordered = rng.choice(np.array([np.nan, 0.0, -0.0], FLOAT32), batch.size)
    batch.expect("lanes agree", across(batch, "max", team, batch.column(unordered)), 0, agrees)
    batch.run()


ATOMIC_ORACLES = {**ORACLES, "min": np.minimum, "max": np.maximum}
SLOTS = 16  # that the threads contend for; narrow ones share words too


def check_atomic(op, start, values, olds, final):
    """Thread `t` applied `values[t]` to slot `t % SLOTS`, in any order."""
    if op == "compare_exchange":  # from the starting value, so only the first changes it
        start, values, olds, final = (
            a.view(f"u{a.itemsize}") for a in (start, values, olds, final)
        )
        wins = (olds == start) & (values != start)
        assert_same(wins.sum(axis=0), (values != start).any(axis=0))
        assert_same(np.where(wins.any(axis=0), (values * wins).max(axis=0), start), final)
        assert ((olds == start) | (olds == final)).all()
    elif op == "exchange":
        np.testing.assert_array_equal(np.sort([*olds, final], 0), np.sort([*values, start], 0))
    else:  # each value that a slot held was read once, or is its last
        written = ATOMIC_ORACLES[op](olds, values)
        np.testing.assert_array_equal(np.sort([*olds, final], 0), np.sort([*written, start], 0))


@pytest.mark.parametrize("space", ["global", "shared"])
def test_every_atomic(space):
    batch = Batch(blocks=4 if space == "global" else 1)
    build, rng, cases = batch.builder, np.random.default_rng(0), []
    slot, is_first = batch.index % SLOTS, batch.index < SLOTS
    for dtype in REAL:
        ops = [op for op, kinds in ATOMICS.items() if dtype.kind in kinds]
        start = np.array([rng.permutation(edges(dtype)) for _ in ops])
        values = rng.choice(edges(dtype), (len(ops), batch.size // SLOTS, SLOTS))
        arrays = start, values, np.zeros_like(values), start.copy()
        pointers = [batch.buffer(array) for array in arrays]
        memory = pointers[3] if space == "global" else build.shared(dtype, start.size)
        cases += [(n, op, arrays, pointers, memory) for n, op in enumerate(ops)]

    def copy(is_inward):
        for n, _, _, (start, *_, final), memory in cases:
            source, target = (start, memory) if is_inward else (memory, final)
            build.store(target, slot + n * SLOTS, *build.load(source, slot + n * SLOTS))

    if space == "shared":
        build.branch(is_first, lambda: copy(True))
        build.barrier()
    for n, op, _, (start, values, olds, _), memory in cases:
        expected = build.read(start, slot + n * SLOTS) if op == "compare_exchange" else ()
        value = build.read(values, batch.index + n * batch.size)
        old = build.atomic(op, memory, slot + n * SLOTS, *expected, *value)
        build.store(olds, batch.index + n * batch.size, old)
    if space == "shared":
        build.barrier()
        build.branch(is_first, lambda: copy(False))
    batch.run()
    for n, op, arrays, _, _ in cases:
        check_atomic(op, *(array[n] for array in arrays))


def stencil(names=("stencil", "x", "y"), dtype=FLOAT32, wasted=0):
    build = Builder(names[0])
    for number in range(wasted):
        build.literal(number)
    x, y = (build.parameter(name, dtype, is_pointer=True) for name in names[1:])
    i = build.block() * 64 + build.thread()
    a, b, c = (build.read(x, i + offset)[0].named(names[1]) for offset in (-1, 0, 1))
    build.store(y, i, (a * b + c).sqrt() / b)
    return build.finish()


def test_cuda_rounds_each_operation_and_shares_one_address():
    ptx = ptx_of(stencil(), 64)
    for wanted in ("mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32", ".maxntid 64"):
        assert wanted in ptx
    assert not re.search(r"fma|\.ftz|\.approx|\.local", ptx)
    assert len(set(re.findall(r"ld\.global\.nc\.\w+\s+%\w+, \[(%\w+)", ptx))) == 1


@pytest.mark.parametrize("dialect", [CUDA, OPENCL], ids=lambda dialect: dialect.name)
def test_equal_functions_give_equal_text(dialect):
    text = write_source(stencil(names=("blur", "image", "out")), 64, dialect).text
    assert write_source(stencil(("blur", "image", "out"), wasted=9), 64, dialect).text == text
    assert "image_0[" in text


def test_extensions_are_enabled_only_when_used():
    assert "EXTENSION" not in write_source(stencil(), 64, OPENCL).text
    assert "cl_khr_fp64" in write_source(stencil(dtype=FLOAT64), 64, OPENCL).text


def test_any_name_is_inert():
    batch = Batch()
    batch.builder.name = "kernel */ λ" + "x" * 500
    names = ["float", "M_PI", "M_PI", "M_PI", "v1", "1", "", "λ", "a b;\n", "__global", "scalars"]
    names += ["teams", "threadIdx", "x", "x_0", "x", "i32", "sqrt", "\\", "table"]
    total = batch.index
    for n, name in enumerate(names):
        total = (total * 3 + n).named(name)
    expected = np.arange(256, dtype=INT32)
    for n in range(len(names)):
        expected = expected * 3 + n
    batch.expect("named", total, expected)
    batch.run()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, p: b.store(p, 0, b.thread()), "store cannot take"),
        (lambda b, p: b.store(p, b.address(p), *b.load(p, 0)), "a GPU has no address"),
        (lambda b, p: b.store(p, 0, *b.load(p, 0, 3), how=ALIGNED), "cannot be of 12 bytes"),
        (lambda b, p: b.lanes(Lanes(128, 1), lambda _: b.barrier()), "cannot form teams of 128"),
        (lambda b, p: b.atomic("add", b.local(INT32, 1), 0, b.thread()), "global or shared"),
    ],
)
def test_what_a_gpu_cannot_run_is_refused(misuse, message):
    build = Builder("wrong")
    misuse(build, build.parameter("x", FLOAT32, is_pointer=True))
    with pytest.raises(InvalidProgramError, match=message):
        write_source(build.finish(), 64, CUDA)
