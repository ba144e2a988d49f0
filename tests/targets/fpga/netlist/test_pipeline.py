"""Integer IR as pipelines: their values against NumPy, their widths and their latencies."""

import functools
import operator
import random

import numpy as np
import pytest
from netlist_bench import simulate

from shoal.errors import UnsupportedError
from shoal.graph.dtypes import FLOAT32, INT32, INT64, of_kind
from shoal.ir.builder import Builder, outlined
from shoal.ir.operations import integers
from shoal.ir.value import Value, select
from shoal.targets.fpga.netlist.module import Module
from shoal.targets.fpga.netlist.pipeline import pipeline
from shoal.targets.fpga.netlist.span import BIT, Span

TYPES = [np.dtype(kind + size) for kind in "iu" for size in "1248"]
ROWS = 160
SQUARES = [n**5 * 1000003 - 2**40 for n in range(100)]


def ir(dtype):
    return of_kind(np.dtype(dtype).kind, np.dtype(dtype).itemsize)


def function(define, *dtypes):
    builder = Builder("case")
    results = define(*(builder.parameter(f"x{n}", ir(d)) for n, d in enumerate(dtypes)))
    return builder.finish(results if isinstance(results, list | tuple) else [results])


def bits(x):
    return 8 * x.dtype.itemsize


def by_element(define):
    return lambda a, b: np.array([define(int(x), int(y), bits(a)) for x, y in zip(a, b)], a.dtype)


@outlined
def blend(a, b):
    return [a * 3 + (b >> 1), a ^ b]


def _stepped(a, b):
    return a.builder.loop(1, 6, 2, [a], lambda i, x: [(x ^ b) + i.to(a.dtype)])[0]


# Each is the IR and then NumPy, on two operands of one dtype.
OPERATIONS = {
    **{
        op.__name__: (op, op)
        for op in (operator.add, operator.sub, operator.mul, operator.and_, operator.or_)
    },
    **{op.__name__: (op, op) for op in (operator.xor, operator.lt, operator.le)},
    "eq": (Value.eq, operator.eq),
    "ne": (Value.ne, operator.ne),
    "min": (Value.min, np.minimum),
    "max": (Value.max, np.maximum),
    "abs": (lambda a, b: integers.absolute(a), lambda a, b: abs(a)),
    "shl": (integers.shift_left, np.left_shift),
    "shr": (integers.shift_right, np.right_shift),
    "mulhi": (Value.mulhi, by_element(lambda x, y, n: x * y >> n)),
    "branch": (
        lambda a, b: a.builder.branch(a < b, lambda: [b - a], lambda: [~a])[0],
        lambda a, b: np.where(a < b, b - a, ~a),
    ),
    "select": (lambda a, b: select((a & 4).eq(0), a, b), lambda a, b: np.where(a & 4, b, a)),
    "loop": (_stepped, lambda a, b: ((((a ^ b) + 1 ^ b) + 3) ^ b) + 5),
    "call": (lambda a, b: operator.sub(*blend(a, b)), lambda a, b: a * 3 + (b >> 1) - (a ^ b)),
    "sum": (lambda a, b: a - b * 7 + (a >> 2) - (b ^ a) + 9,) * 2,
}
RARE = {
    "power": (lambda a, b: integers.power(a, b & 7), lambda a, b: a ** (b & 7)),
    "rom": (
        lambda a, b: a.builder.lookup(SQUARES, INT64, a),
        lambda a, b: np.take(SQUARES, a, mode="clip"),
    ),
    "table": (
        lambda a, b: a.builder.lookup(SQUARES[:5], INT64, b & 7),
        lambda a, b: np.take(SQUARES[:5], b & 7, mode="clip"),
    ),
}


def samples(dtype, seed):
    rng, info = np.random.default_rng(seed), np.iinfo(dtype)
    edges = np.array(
        [0, 1, info.max, info.max - 1, info.min, info.min or 2, -min(1, -info.min)], dtype
    )
    values = rng.integers(info.min, info.max, ROWS, dtype, endpoint=True)
    values[::2] >>= rng.integers(0, info.bits, ROWS // 2).astype(dtype)
    values[:49] = np.tile(edges, 7) if seed % 2 else np.repeat(edges, 7)
    return values


def random_expression(rng, pairs, steps):
    """Grows (IR, NumPy) pairs, with casts, masks and constants that make their ranges narrow."""
    pairs = list(pairs)
    for _ in range(steps):
        dtype = rng.choice(TYPES)
        (a, x), (b, y) = (
            (v.to(ir(dtype)), n.astype(dtype)) for v, n in rng.choices(pairs[-5:], k=2)
        )
        if rng.random() < 0.4:
            number = rng.getrandbits(rng.choice([2, 3, 5, 8, 20, 63])) * rng.choice([1, 1, -1, 16])
            b = a.like(number)
            y = np.full(ROWS, b.literal, dtype)
        in_ir, in_numpy = rng.choice(list(OPERATIONS.values()))
        pairs.append((in_ir(a, b), in_numpy(x, y)))
        pairs += rng.choices(pairs, k=rng.random() < 0.3)
    return pairs[-1]


def side_by_side(cases):
    """One circuit of all the cases, which stalls when told to, and what each should give."""
    top, expected = Module("cases"), {}
    top.enable = top.input("go", BIT)
    columns = {(d, n): samples(d, 2 * k + n) for k, d in enumerate(TYPES) for n in (0, 1)}
    ports = {key: top.input(f"{key[0].name}_{key[1]}", Span.of(ir(key[0]))) for key in columns}
    for name, (dtypes, define) in cases.items():
        keys, builder = list(zip(dtypes, (0, 1))), Builder(name)
        result, wanted = define([(builder.parameter("x", ir(k[0])), columns[k]) for k in keys])
        module = pipeline(builder.finish([result]))
        top.output(name, top.instance(module, [ports[key] for key in keys])[0])
        expected[name] = module.latency, [int(value) for value in wanted]
    return top, list(zip(*columns.values())), expected


def check(cases, folder, synthesised):
    top, operands, expected = side_by_side(cases)
    operands += operands[:1] * max(latency for latency, _ in expected.values())
    rows = []
    for n, row in enumerate(operands):
        rows += [(0, *operands[n - 1])] * (n % 7 == 3) + [(1, *row)]
    outputs = simulate(top, rows, folder, synthesised=synthesised)
    wrong = []
    for (name, (latency, wanted)), output in zip(expected.items(), outputs):
        moved = [value for value, row in zip(output, rows) if row[0]]
        wrong += [name] * (moved[latency : latency + ROWS] != wanted)
    assert wrong == []


def operation_cases():
    def case(operations):
        def define(pairs):
            (a, x), (b, y) = pairs
            return operations[0](a, b), operations[1](x, y)

        return define

    cases = {
        f"{name}_{dtype.name}": ((dtype, dtype), case(operations))
        for name, operations in OPERATIONS.items()
        for dtype in TYPES
    }
    return cases | {f"{n}_int8": ((TYPES[0],) * 2, case(pair)) for n, pair in RARE.items()}


def random_cases(seeds):
    cases = {}
    for seed in seeds:
        rng = random.Random(seed)
        define = functools.partial(random_expression, rng, steps=rng.randint(2, 9))
        cases[f"seed{seed}"] = rng.choices(TYPES, k=2), define
    return cases


@pytest.mark.parametrize("synthesised", [False, True], ids=["written", "synthesised"])
def test_values_match_numpy(tmp_path, synthesised):
    check(operation_cases() | random_cases(range(40)), tmp_path, synthesised)


@pytest.mark.parametrize(
    ("define", "span"),
    [
        (lambda a, b: a + b, Span(0, 510)),
        (lambda a, b: a - b, Span(-255, 255)),
        (lambda a, b: abs(a - b), Span(0, 255)),
        (lambda a, b: (a * 5 + b * 11) >> 4, Span(0, 255)),
        (lambda a, b: (a - b).max(0).min(99), Span(0, 99)),
        (lambda a, b: a << (b & 3), Span(0, 2040)),
        (lambda a, b: a < b + 256, Span(1, 1)),
        (lambda a, b: a * b * 70000, Span.of(INT32)),
    ],
)
def test_results_are_as_narrow_as_their_ranges(define, span):
    module = pipeline(function(define, "i4", "i4"), [Span(0, 255)] * 2)
    assert module.outputs[0].span == span


def test_bits_that_nothing_reads_are_not_computed():
    module = pipeline(function(lambda a, b: ((a * b + a) ^ b).to(ir("u1")), "i8", "i8"))
    assert max(s.width for s in module.live_signals() if s.op != "input") == 8


@pytest.mark.parametrize(
    ("define", "dtype", "count"),
    [
        (operator.mul, "i2", 1),
        (operator.mul, "i4", 3),
        (Value.mulhi, "u4", 4),
        (lambda a, b: a * 255, "i2", 0),
        (lambda a, b: a * 10923, "i2", 1),
        (lambda a, b: a * 10923, "i4", 0),
    ],
)
def test_multipliers_are_few_and_small(define, dtype, count):
    products = [s for s in pipeline(function(define, dtype, dtype)).live_signals() if s.op == "mul"]
    assert len(products) == count
    assert all(arg.width <= 18 for product in products for arg in product.args)


def test_latency_follows_the_depth_of_logic():
    def latency(define, count):
        return pipeline(function(define, *["i4"] * count)).latency

    assert latency(lambda x: x, 1) == latency(lambda a, b: (a + b) ^ a, 2) == 1
    assert latency(lambda *xs: functools.reduce(operator.add, xs), 32) <= 5
    assert latency(lambda *xs: functools.reduce(Value.max, xs), 32) >= 16


def test_calls_share_a_sub_module():
    module = pipeline(function(lambda a, b: [*blend(a, b), *blend(b, a)], "i4", "i4"))
    instances = {s.attr[0] for s in module.live_signals() if s.op == "result"}
    assert len(instances) == 2
    assert len({instance.module for instance in instances}) == 1


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda a: a.to(FLOAT32), "float32"),
        (lambda a: a.builder.loop(0, a, 1, [a], lambda i, x: [x + i]), "bounds"),
        (lambda a: a.builder.loop(0, 5000, 1, [a], lambda i, x: [x * x]), "not 5000"),
        (lambda a: a.builder.repeat([a], lambda x: x.ne(1), lambda x: [x * 3]), "while"),
        (lambda a: a.builder.bounded(a, a, 0), "bounded"),
    ],
)
def test_what_has_no_circuit_is_refused(define, message):
    with pytest.raises(UnsupportedError, match=message):
        pipeline(function(define, "i8"))
