"""Devices without float64: what is refused, what is let through, and `float64="demote"`."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shoal as sh

FRAME = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
WAVE = np.random.default_rng(0).normal(size=(6, 8))
SINGLE = WAVE.astype(np.float32)


@pytest.fixture
def strict():
    with sh.target("webgpu", portable=True) as target:
        yield target


@pytest.fixture
def demoting():
    with sh.target("webgpu", float64="demote") as target:
        yield target


def brightness(frame):
    scaled = frame / 255
    return sh.sqrt(scaled + 1).astype(sh.float32)


@sh.vectorize
def scale(pixel):
    half = pixel // 2
    return sh.float32(half / 255)


@sh.kernel
def scale_into(i, frame, out):
    out[i] = frame[i] / 255


def launched(frame):
    out = sh.zeros(frame.shape)
    sh.parallel_for_each(frame.shape, scale_into, frame, out)
    return out


def compiled(frame):
    given = sh.parameter(frame.shape, frame.dtype)
    return sh.compile([given], brightness(given))(frame)


REFUSED = {
    "compile": (compiled, "scaled = frame / 255"),
    "lazy": (brightness, "scaled = frame / 255"),
    "explain": (lambda x: sh.explain(brightness(x)), "scaled = frame / 255"),
    "jit": (sh.jit(brightness), "scaled = frame / 255"),
    "loop": (
        lambda x: sh.fori_loop(
            0, 3, lambda _, y: y + brightness(x + y.astype(x.dtype)), sh.ones(6) + sh.zeros(x.shape)
        ),
        "scaled = frame / 255",
    ),
    "scalar": (lambda x: x.astype(sh.float32) * np.float64(2), r"np.float64\(2\)"),
    "mean": (lambda x: x.mean(), r"x.mean\(\)"),
    "sum": (lambda x: x.sum() / 2, r"x.sum\(\) / 2"),
    "zeros": (lambda x: sh.zeros(3, sh.float64), r"sh.zeros\(3"),
    "draw": (lambda x: sh.random.default_rng(0).random(3, sh.float64), r"random\(3"),
    "vectorize": (scale, "half / 255"),
    "kernel": (launched, r"frame\[i\] / 255"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_error_names_the_line_that_promoted_and_the_fixes(strict, name):
    program, line = REFUSED[name]
    with pytest.raises(sh.UnsupportedError, match=rf'(?s)sh.float32.*float64="demote".*{line}'):
        np.asarray(program(sh.asarray(FRAME)))


def test_float32_is_the_default_where_there_is_no_float64(strict):
    rng, mask = sh.random.default_rng(0), sh.asarray(FRAME) > 100
    made = [
        *(sh.zeros(3), sh.ones(3), sh.empty(3), sh.full(3, 0.5), sh.eye(2), sh.asarray([1.0])),
        *(sh.arange(3.0), sh.linspace(0, 1, 3), sh.logspace(0, 1, 3), sh.fft.fftfreq(4, 0.5)),
        *(sh.where(mask, 1.0, 0), sh.sqrt(2.0), rng.normal(1, 2, 3), rng.uniform(size=3)),
    ]
    assert {x.dtype.name for x in made} == {"float32"} and sh.explain(*made).kernels
    assert sh.asarray([1j]).dtype == sh.complex64
    assert sh.__array_namespace_info__().default_dtypes()["real floating"] == sh.float32
    assert sh.linspace(0, 2**30 + 1, 3, dtype=int).tolist() == [0, 2**29, 2**30 + 1]


@sh.vectorize
def step(x, level):
    return math.exp(level) / 2 if x > level else 0.25


@sh.kernel
def ramp(i, out, dt):
    out[i] = math.sin(i * dt) + math.isqrt((i + 2**30) ** 2 - 1) % 8


def test_python_floats_never_need_float64(strict):
    @sh.jit
    def program(x, dt):
        x = sh.fori_loop(0, 3, lambda n, y: y + n * dt / 2, x * (dt**2 + 1))
        return sh.where(x > 0, dt, -dt) + step(x, dt) + x

    x = SINGLE * 1.25 + 0.75
    expected = np.where(x > 0, 0.5, -0.5) + np.where(x > 0.5, math.exp(0.5) / 2, 0.25) + x
    result = np.asarray(program(sh.asarray(SINGLE), 0.5))
    assert_allclose(result, expected.astype(np.float32), atol=1e-6, strict=True)
    out = sh.zeros(8)
    sh.parallel_for_each(8, ramp, out, 0.1)
    assert_allclose(out, np.sin(np.arange(8) * 0.1) + (np.arange(8) - 1) % 8, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint32, np.int64])
def test_integers_compare_exactly_with_floats(strict, dtype):
    most = min(np.iinfo(dtype).max, 2**40)
    values = np.array([0, 3, most // 2, most - 2, most - 1, most], dtype)
    x, others = sh.asarray(values), values.astype(np.float32)
    for level in (1e-60, 2.9999999999, 3.0, most - 1.5, most - 1.0, 1e300, math.nan):
        found = sh.stack([x < level, x >= level, x == level, x <= sh.asarray(others)])
        assert_array_equal(
            found, [values < level, values >= level, values == level, values <= others]
        )


def scattered(xp, x):
    out = xp.zeros(4)
    xp.add.at(out, xp.arange(48) % 4, x.ravel())
    return out


DEMOTED = {
    "promotion": lambda xp, x: xp.asarray(FRAME) / 255 + x.mean(),
    "functions": lambda xp, x: xp.exp(x) * xp.sin(x) + abs(x) ** 1.5,
    "complex": lambda xp, x: xp.fft.fft(x * (1 + 2j)),
    "equality": lambda xp, x: x == WAVE[1, 2],
    "parts": lambda xp, x: x[2:4],
    "solve": lambda xp, x: xp.linalg.solve(x @ x.T + xp.eye(6), x),
    "rank": lambda xp, x: xp.linalg.matrix_rank(x[:, :2] @ x[:2]),
    "scatter": scattered,
}


@pytest.mark.parametrize("name", DEMOTED)
def test_demoted_arrays_keep_their_dtypes(demoting, name):
    result = np.asarray(DEMOTED[name](sh, sh.asarray(WAVE)))
    assert_allclose(result, DEMOTED[name](np, WAVE), rtol=1e-5, atol=1e-5, strict=True)


def test_demoted_arrays_have_the_precision_and_range_of_float32(demoting):
    assert_array_equal(sh.asarray(WAVE).to_device("cpu"), SINGLE.astype(float), strict=True)
    assert sh.nan_to_num(sh.asarray([math.inf])).item() == np.finfo(np.float32).max
    with pytest.warns(RuntimeWarning, match="overflow"):
        sh.asarray([1e300])
    narrow = sh.random.default_rng(0).uniform(1, 1 + 2**-22, 99)
    assert narrow.dtype == sh.float64 and np.asarray(narrow).max() < 1 + 2**-22


@sh.kernel
def doubled(i, x, total, factor):
    x[i] = x[i] * factor
    sh.atomic_add(total, 0, x[i])
    if i[0] == 0 and i[1] == 0:
        print(np.float64(factor) / -8)


def test_kernels_and_views_are_demoted(demoting, capsys):
    host, total, expected = WAVE.copy(), sh.zeros(1), WAVE.copy()
    expected[1:, ::2] = SINGLE[1:, ::2] * 2
    with sh.view(host) as view:
        sh.parallel_for_each((5, 4), doubled, view[1:, ::2], total, 2.0)
        with pytest.raises(sh.UnsupportedError, match="holds float64 as float32"):
            view.reinterpret(sh.int64)
    assert_array_equal(host, expected)
    assert total.item() == pytest.approx(expected[1:, ::2].sum(), abs=1e-5)
    assert capsys.readouterr().out == "-0.25\n"


def test_the_option_is_checked():
    with pytest.raises(ValueError, match="float64 is 'yes'; give 'demote'"):
        sh.target("webgpu", float64="yes")


LIBRARY = {
    "quantile": lambda x: sh.nanquantile(x.astype(sh.float32), [0.1, 0.6]),
    "histogram": lambda x: sh.histogram(x, 5, density=True)[0],
    "convolve": lambda x: sh.signal.convolve2d(x, WAVE[:2, :2], "same"),
    "rotate": lambda x: sh.ndimage.rotate(x.astype(sh.float32), 20, order=1),
    "gaussian": lambda x: sh.vision.gaussian(x, 0.5),
    "sparse": lambda x: sh.sparse.eye_array(4, k=1) @ x,
}


@pytest.mark.parametrize("name", LIBRARY)
def test_the_library_works_in_float32(strict, name):
    with sh.target("reference"):
        expected = np.asarray(LIBRARY[name](sh.asarray(FRAME)), np.float32)
    result = np.asarray(LIBRARY[name](sh.asarray(FRAME)))
    assert_allclose(result, expected, atol=1e-5 * abs(expected).max(), strict=True)
