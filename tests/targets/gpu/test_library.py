"""The library calls that are written in the IR give NumPy's results."""

import numpy as np
import oclgrind
import pytest

import shoal as sh
from shoal.graph import dtypes
from shoal.graph.node import Call, c_strides
from shoal.ir.checker import check
from shoal.schedule.plan import LibraryCall, Operand
from shoal.targets.gpu.launch import Limits
from shoal.targets.gpu.library import lower_call


@pytest.fixture(params=["opencl", "webgpu"])
def _api(request):
    with sh.target(request.param):
        yield


ON_EACH_API = pytest.mark.usefixtures("_api")


def _normal(shape, dtype):
    real, imag = np.random.default_rng(sum(shape)).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def _on_device(source, **arrays):
    result = eval(source, {"xp": sh, **{name: sh.asarray(x) for name, x in arrays.items()}})
    assert "on the host" not in str(sh.explain(result))
    return np.asarray(result)


def _assert_close(source, epsilons, **arrays):
    """In norm, against NumPy with more precision."""
    got, dtype = _on_device(source, **arrays), eval(source, {"xp": np, **arrays}).dtype
    wide = {name: x.astype(np.result_type(x, np.longdouble)) for name, x in arrays.items()}
    wanted = eval(source, {"xp": np, **wide})
    assert (got.shape, got.dtype) == (wanted.shape, dtype)
    error = np.linalg.norm((got - wanted).ravel()) / np.linalg.norm(wanted.ravel())
    assert error <= epsilons * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    ("source", "a", "b"),
    [
        ("a @ b", (65, 37), (37, 130)),
        ("a.T @ b.T", (300, 70), (20, 300)),
        ("a[::-1, 3::2] @ b[:, ::-3]", (40, 43), (20, 70)),
        ("a @ b", (2, 1, 18, 9), (3, 9, 17)),
        ("a @ b", (2, 17, 5000), (5000, 19)),
        ("a @ b", (500, 3, 10), (500, 10, 4)),
        ("a @ b", (2, 200_000), (200_000, 3)),
        ("a @ b", (70, 1100), (1100,)),
        ("a @ b", (1100,), (3, 1100, 70)),
    ],
)
@ON_EACH_API
def test_products(source, a, b, dtype):
    _assert_close(source, 3, a=_normal(a, dtype), b=_normal(b, dtype))


@ON_EACH_API
def test_an_infinity_stays_in_its_own_row_of_a_product():
    a, b = np.ones((20, 21), np.float32), np.ones((21, 22), np.float32)
    a[-1, -1] = np.inf
    np.testing.assert_array_equal(_on_device("a @ b", a=a, b=b), a.sum(1)[:, None] * b[0])


def _with_ties(shape, dtype):
    rng, kind = np.random.default_rng(sum(shape)), np.dtype(dtype).kind
    if kind not in "fc":
        return rng.integers(-100, 100, shape).astype(dtype)
    values = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, *rng.normal(size=9)]
    x = np.empty(shape, dtype)
    parts = x.view(x.real.dtype)
    parts[...] = rng.choice(values, parts.shape)
    return x


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("sort", "bool"), ("sort", "float32"), ("argsort", "complex64")],
)
@ON_EACH_API
def test_sorts_are_stable(name, dtype):
    for shape in [(2,), (700, 3), (5, 100), (512,), (3, 513), (2, 3, 1500), (20_001,)]:
        x = _with_ties(shape, dtype)
        for view in ("x", "x[::-1].T"):
            source = f"xp.{name}({view}, stable=True)"
            assert _on_device(source, x=x).tobytes() == eval(source, {"xp": np, "x": x}).tobytes()


@pytest.mark.parametrize(
    ("source", "shape", "dtype"),
    [
        *(("fft(x)", (3, n), "complex64") for n in (1, 8, 17, 168, 240, 32768, 50_021)),
        ("ifft(x[::-1, 1::2], axis=0, norm='forward')", (24, 5), "complex64"),
        ("fftn(x, norm='ortho')", (3, 17, 8), "complex64"),
        ("ifftn(x, axes=(2, 0))", (19, 3, 17), "complex64"),
        ("fft2(x)", (3, 8), "float32"),
        ("ifft2(x)", (8, 3), "float32"),
        ("rfft(x, norm='forward')", (5, 24), "float32"),
        ("rfftn(x)", (17, 3, 19), "float32"),
        ("irfft(x)", (5, 13), "complex64"),
        ("irfft(x, 3, norm='ortho')", (5, 2), "complex64"),
        ("irfft2(x)", (2, 17, 18), "complex64"),
        ("fft(x)", (4096,), "complex128"),
        ("ifft(x)", (2, 251), "complex128"),
    ],
)
@ON_EACH_API
def test_fourier_transforms(source, shape, dtype):
    _assert_close(f"xp.fft.{source}", 4, x=_normal(shape, dtype))


def _lowered(name, dtype, *shapes, **options):
    *operands, out = (Operand(n, dtype, s, 0, c_strides(s)) for n, s in enumerate(shapes))
    call = LibraryCall(Call(name, tuple(options.items())), tuple(operands), out)
    return lower_call(call, Limits())


def _functions(n):
    """Those of every routine, in single precision, for inputs that grow with `n`."""
    calls = [
        _lowered("matmul", dtypes.FLOAT32, (20, 300 * n), (300 * n, 20), (20, 20)),
        _lowered("matvec", dtypes.COMPLEX64, (20, 300 * n), (300 * n,), (20,)),
        _lowered("sort", dtypes.COMPLEX64, (600 * n,), (600 * n,)),
        _lowered("fft", dtypes.COMPLEX64, (251 * n,), (251 * n,), rank=1, norm="ortho"),
    ]
    return {launch.function for call in calls for launch in call.launches}


def _widths(function):
    instructions = function.region.walk()
    return {value.dtype.itemsize for step in instructions for value in (*step.args, *step.results)}


def test_a_new_size_needs_no_new_function():
    assert _functions(1) == _functions(7)


def test_nothing_is_64_bits_wide_unless_indices_must_be():
    for function in _functions(1):
        check(function)
        assert max(_widths(function)) == 4
    (launch, *_) = _lowered("sort", dtypes.INT8, (1 << 31,), (1 << 31,)).launches
    check(launch.function)
    assert max(_widths(launch.function)) == 8


def test_factorisations_have_no_routine():
    assert _lowered("inv", dtypes.FLOAT32, (3, 3), (3, 3)) is None


_SMALL_CALLS = """
import numpy as np
x = np.random.default_rng(0).normal(size=(18, 67)).astype(np.float32)
for source in [
    "x @ x.T",
    "x @ x[0]",
    "xp.argsort(x.reshape(2, -1), stable=True)",
    "xp.sort(x[:, :5])",
    "xp.fft.rfft2(x[:3, :17])",
    "xp.fft.irfft(x[:2, :7])",
]:
    got = eval(source, {"xp": sh, "x": sh.asarray(x)})
    np.testing.assert_allclose(np.asarray(got), eval(source, {"xp": np, "x": x}), atol=1e-4)
"""


def test_no_routine_has_a_race_or_a_bad_access():
    assert oclgrind.findings(_SMALL_CALLS) == ""
