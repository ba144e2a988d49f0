"""WGSL gives IEEE's numbers and NumPy's layout, whatever its compiler is free to do."""

from fractions import Fraction

import numpy as np
import pytest

import shoal as sh
from shoal.graph import dtypes
from shoal.graph.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64
from shoal.ir.builder import Builder
from shoal.ir.items import ItemProgram
from shoal.targets.gpu.source import wgsl
from shoal.targets.gpu.source.wgsl_floats import FUSED_FMA, ROUNDED_DIVISION, WgslFloats
from shoal.targets.webgpu.probing import observed_features
from shoal.targets.webgpu.target import WebgpuTarget
from shoal.testing.random_programs import disagreement, random_graph, random_stencils
from shoal.testing.values import assert_same_bits

EITHER = pytest.mark.parametrize("portable", [False, True], ids=["native", "portable"])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def with_features(*features):
    """A target of its own, whose kernels are written as for an adapter with just these."""
    target = WebgpuTarget(portable=True)
    target.device.dialect = wgsl(frozenset(features))
    target.device.limits = target.device.limits._replace(has_fma=FUSED_FMA in features)
    return target


def stored(target, dtype, count, write):
    """Runs the IR that `write` makes of an item's number, and gives a row for each value."""
    builder = Builder("rows")
    i, out = builder.parameter("i", INT64), builder.parameter("out", dtype, is_pointer=True)
    values = write(builder, i)
    for row, value in enumerate(values):
        builder.store(out, i + row * count, value.to(dtype))
    buffer = target.upload(np.zeros((len(values), count), dtype))
    target.prepare_items(ItemProgram(builder.finish(), 1)).run((count,), [buffer], ())
    return buffer.to_host((len(values), count), dtype)


def nearest(exact, dtype):
    rough = dtype.type(exact)  # a float32 is rounded twice on the way
    near = [rough, *np.nextafter(rough, np.array([-np.inf, np.inf], dtype))]
    odd = f"u{dtype.itemsize}"
    return min(near, key=lambda x: (abs(Fraction(float(x)) - exact), x.view(odd) & 1))


@pytest.mark.parametrize(
    ("dtype", "portable"), [(FLOAT32, False), (FLOAT32, True), (FLOAT64, False)], ids=str
)
def test_fma_rounds_once(dtype, portable):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    a, b, c = (rng.normal(size=(3, 1500)) * 2.0 ** rng.integers(-30, 30, (3, 1500))).astype(dtype)
    c[:500] = -(a * b)[:500]
    # Products a hair below half an ULP of `c`, which a second rounding takes for ties.
    steps = rng.integers(1, 100, 500).astype(dtype) * info.eps
    a[-500:], b[-500:] = 1 + steps, (1 - steps) * np.spacing(c[-500:]) / 2
    rows = (map(Fraction, row) for row in zip(a.tolist(), b.tolist(), c.tolist()))
    wanted = [nearest(x * y + z, dtype) for x, y, z in rows]
    special = [
        (np.inf, 2, 1, np.inf),
        (np.inf, 0, 1, np.nan),
        (2, 3, -np.inf, -np.inf),
        (-0.0, 1, -0.0, -0.0),
        (2, 3, -6, 0.0),
        (info.max, 1.5, -info.max, info.max / 2),
        (info.max, 2, -np.inf, -np.inf),
        (info.max, 2, 1, np.inf),
        (info.max, info.tiny, -4, -2 * info.eps),
    ]
    *operands, wanted = np.hstack([[a, b, c, wanted], np.array(special, dtype).T])
    with sh.target("webgpu", portable=portable):
        assert_same_bits(np.asarray(sh.fma(*map(sh.asarray, operands))), wanted, *operands)


def test_the_probe_tells_how_the_adapter_rounds():
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 4096)).astype(FLOAT32)
    with with_features(FUSED_FMA, ROUNDED_DIVISION) as trusting:
        x, y, z = map(sh.asarray, (a, b, -(a * b)))
        lost, quotient, root = map(np.asarray, sh.evaluate(sh.fma(x, y, z), x / y, sh.sqrt(x)))
        tiny = np.asarray(x * np.float32(1e-40))
    assert trusting.accuracy.flushes_subnormals == (not tiny.any())
    features = observed_features(trusting.device.queue)
    assert (FUSED_FMA in features) == np.array_equal(lost, a.astype(FLOAT64) * b - a * b)
    assert (ROUNDED_DIVISION in features) == np.array_equal([quotient, root], [a / b, np.sqrt(a)])


def test_a_loose_quotient_or_root_is_corrected(monkeypatch):
    exactly = WgslFloats._of

    def loosely(self, op, dtype, result):
        return exactly(self, op, dtype, result) + " * 1.0000002f" * (op in ("div", "sqrt"))

    monkeypatch.setattr(WgslFloats, "_of", loosely)
    a, b = np.random.default_rng(0).lognormal(0, 10, (2, 2000)).astype(FLOAT32)
    a[:500], b[:500] = np.arange(500) ** 2, np.arange(500)
    a[-4:], b[-4:] = (np.inf, 1, -0.0, -1), (2, np.inf, 3, 0)
    with with_features():
        x, y = sh.asarray(a), sh.asarray(b)
        for found, wanted in zip(sh.evaluate(x / y, sh.sqrt(x)), (a / b, np.sqrt(a))):
            assert_same_bits(np.asarray(found), wanted, a, b)


def test_float64_rounds_to_whole_numbers_at_every_size():
    sizes = (2.0 ** np.arange(-2, 56)[:, None] + [-1, -0.5, -0.25, 0, 0.5, 1, 1.5]).ravel()
    host = np.concatenate([sizes, -sizes, [np.inf, np.nan, 5e-324, -5e-324]])
    x, names = sh.asarray(host, device="webgpu"), ("floor", "ceil", "trunc", "round")
    for name, found in zip(names, sh.evaluate(*(getattr(sh, name)(x) for name in names))):
        assert_same_bits(np.asarray(found), getattr(np, name)(host), host)


@EITHER
def test_constants_that_wgsl_would_refuse(portable):
    def floats(builder, _):
        large, zero = (builder.literal(n, FLOAT32) for n in (3e38, 0))
        others = [builder.literal(n, FLOAT32) for n in (-np.inf, np.nan, -0.0, 1e-45)]
        infinity = builder.literal(0x7F800000, INT32).bits_as(FLOAT32)
        return [large * large, zero / zero, (zero - large).sqrt(), infinity, *others]

    def integers(builder, i):
        lowest, three = (builder.literal(n, INT32) for n in (-(2**31), 3))
        unused = builder.branch(i < 0, lambda: [i.to(INT32) / 0 << 40], lambda: [three])[0]
        wide = builder.literal(-(2**63), INT64)
        return [three << 31, lowest.mulhi(three), lowest % three, unused, wide, wide >> 62]

    target = sh.target("webgpu", portable=portable)
    wanted = np.array([np.inf, np.nan, np.nan, np.inf, -np.inf, np.nan, -0.0, 1e-45], FLOAT32)
    assert_same_bits(stored(target, FLOAT32, 1, floats)[:, 0], wanted)
    assert stored(target, INT64, 1, integers)[:, 0].tolist() == [-(2**31), -2, -2, 3, -(2**63), -2]


@pytest.mark.parametrize(("dtype", "length"), [(FLOAT32, 7), (INT64, 13), (BOOL, 5), ("i1", 65)])
def test_tables_short_and_long(dtype, length):
    dtype = dtypes.canonical(np.dtype(dtype))
    entries = np.frombuffer(np.random.default_rng(0).bytes(length * dtype.itemsize), dtype)
    entries = entries.view("u1") > 127 if dtype is BOOL else entries
    found = stored(with_features(), dtype, length, lambda b, i: [b.lookup(entries, dtype, i)])
    assert_same_bits(found[0], entries)


def test_any_name_is_inert():
    names = ["fn", "let", "loop", "block", "thread", "zeros", "arguments", "f32", "add_f32", "self"]
    names += ["out", "out_0_set", "__x", "_", "λ", "a b;\n", "/*", "lanes", "1", "v1", "select"]

    def chain(builder, i):
        builder.name = "main */ λ"
        for name in names:
            i = (i * 3 + 1).named(name)
        return [i]

    found = stored(sh.target("webgpu"), INT64, 2, chain)
    assert found[0].tolist() == [3 ** len(names) // 2, 3 ** (len(names) + 1) // 2]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16"])
def test_a_narrow_store_leaves_the_rest_of_its_word(dtype):
    host = np.random.default_rng(0).integers(-2, 2, (301, 1001)).astype(dtype)
    x = sh.asarray(host, device="webgpu")
    for array in (x, host):
        array[1::2, 1:-1:3] = ~array[:-1:2, 2::3]
    np.testing.assert_array_equal(x, host)


@pytest.mark.parametrize(
    ("source", "shape"),
    [
        ("x.sum(axis=0)", (200_000, 3)),
        ("xp.argmax(x * xp.arange(x.shape[1], dtype=x.dtype), axis=1)", (2, 300_000)),
        ("xp.cumsum(x, axis=0)", (70_000, 33)),
        ("xp.cumsum(x, axis=1)", (2, 400_000)),
        ("x.T @ x", (70_000, 3)),
        ("x[:, 0] @ x", (300_000, 2)),
        ("xp.sort(x)", (150_000,)),
    ],
)
def test_an_axis_longer_than_llvmpipe_will_loop(source, shape):
    host = np.random.default_rng(0).integers(-3, 4, shape).astype(FLOAT32)
    with sh.target("webgpu"):
        found = eval(source, {"xp": sh, "x": sh.asarray(host)})
    np.testing.assert_array_equal(found, eval(source, {"xp": np, "x": host}))


@pytest.mark.parametrize("generate", [random_graph, random_stencils])
def test_random_programs_on_a_portable_adapter(generate):
    def is_narrow(program):
        with sh.target("reference"):
            return all(x.dtype in target.dtypes for x in program.steps())

    target = sh.target("webgpu", portable=True)
    programs = filter(is_narrow, map(generate, range(100, 1000)))
    for program in (next(programs) for _ in range(6)):
        problem = disagreement(program, [target])
        assert problem is None, f"{problem}\n{program}"
