import numpy as np
import pytest
import scipy.ndimage
from filter_cases import MODES, TAKES, assert_like_scipy, image, random_call

import shoal as sh

DISC = np.hypot(*np.mgrid[-3:4, -3:4]) <= 3
CROSS = scipy.ndimage.generate_binary_structure(2, 1)
PLAIN = {
    "line": {"weights": [0.5, -1.0, 2.0, 0.25]},
    "weights": {"weights": [[1.0, 2.0], [0.0, -0.5], [3.0, 0.1]]},
    "sigma": {"sigma": 0.6},
    "length": {"size": 4},
    "box": {"size": (2, 3)},
    "window": {"size": (2, 3)},
    "relief": {"size": (2, 3)},
    "rank": {"rank": 2},
    "percentile": {"percentile": 70},
}


def plain_keywords(name):
    return {key: value for each in TAKES[name] for key, value in PLAIN.get(each, {}).items()}


@pytest.mark.parametrize("name", TAKES)
def test_every_mode_and_dtype(name, reference):
    assert_like_scipy(*[(name, *random_call(name, seed)) for seed in range(35)])


@pytest.mark.parametrize("name", TAKES)
def test_every_mode_compiled(name):
    with sh.target("cpu"):
        assert_like_scipy(*[(name, *random_call(name, seed)) for seed in range(len(MODES))])


def test_every_filter_on_a_gpu(gpu, monkeypatch):
    monkeypatch.delenv("POCL_EXTRA_BUILD_FLAGS")  # these long kernels build sooner optimised
    images = [sh.asarray(image((9, 37), dtype)) for dtype in ("float32", "uint8")]
    assert_like_scipy(
        *[
            (name, images[number % 2], plain_keywords(name) | {"mode": MODES[number % 5]})
            for number, name in enumerate(TAKES)
        ],
        ("gaussian_filter", images[1], {"sigma": 2}),
    )


@pytest.mark.parametrize("name", TAKES)
def test_output_dtypes_and_arrays(name, reference):
    x, keywords = image((6, 7), "uint8"), plain_keywords(name)
    dtypes = (np.float32, "float64", np.dtype("int16"))
    if name != "morphological_gradient":  # whose namesake overlooks a dtype
        assert_like_scipy(*[(name, x, keywords | {"output": dtype}) for dtype in dtypes])
    expected = getattr(scipy.ndimage, name)(x, output=np.empty(x.shape, "int32"), **keywords)
    for output in (np.empty(x.shape, "int32"), sh.empty(x.shape, dtype="int32")):
        assert getattr(sh.ndimage, name)(x, output=output, **keywords) is output
        np.testing.assert_array_equal(output, expected)


@pytest.mark.parametrize("name", TAKES)
def test_empty_and_boolean_images(name, reference):
    assert getattr(sh.ndimage, name)(np.ones((0, 4)), **plain_keywords(name)).shape == (0, 4)
    if {"window", "relief"} & set(TAKES[name]) and name != "morphological_gradient":
        assert_like_scipy((name, image((6, 7), "bool"), plain_keywords(name)))


@pytest.mark.parametrize(
    ("name", "dtype", "keywords"),
    [
        ("gaussian_filter", "float32", {"sigma": (20, 2), "order": (0, 1)}),
        ("gaussian_filter", "uint8", {"sigma": (2, 16), "mode": "mirror"}),
        ("gaussian_filter", "float64", {"sigma": 3, "radius": (7, 8), "mode": "wrap"}),
        ("gaussian_filter", "int16", {"sigma": 3, "truncate": 2.2, "mode": "constant", "cval": 9}),
        ("uniform_filter", "uint8", {"size": (70, 101), "origin": (-35, 50)}),
        ("uniform_filter", "float32", {"size": 31, "mode": "wrap"}),
        ("maximum_filter", "float32", {"size": (100, 33), "mode": "constant", "cval": 90}),
        ("minimum_filter", "int16", {"footprint": DISC, "origin": (3, -2)}),
        ("convolve", "uint8", {"weights": np.ones((12, 12)) / 144}),
        ("correlate", "float32", {"weights": image((9, 8)) / 5000, "mode": "nearest"}),
        ("correlate1d", "uint8", {"weights": np.arange(130), "output": "int32"}),
        ("median_filter", "uint8", {"footprint": DISC}),
    ],
)
def test_large_windows(name, dtype, keywords):
    with sh.target("cpu"):
        assert_like_scipy((name, image((45, 150), dtype), keywords))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("gaussian_filter", {"sigma": (1, 2), "axes": (2, 0), "mode": ("wrap", "nearest")}),
        ("gaussian_filter", {"sigma": (1, 0, 0.5), "order": (1, 1, 2)}),
        ("gaussian_filter", {"sigma": 0}),
        ("gaussian_laplace", {"sigma": (1, 2), "axes": (2, 0), "truncate": 2}),
        ("gaussian_gradient_magnitude", {"sigma": 1, "axes": (0, 1), "radius": 2}),
        ("laplace", {"axes": 1}),
        ("laplace", {"axes": ()}),
        ("uniform_filter", {"size": (4, 2), "axes": (-1, 0), "origin": (1, -1)}),
        ("correlate", {"weights": image((2, 3)), "axes": (2, 0), "origin": (1, -1)}),
        ("convolve", {"weights": image((2, 3)), "axes": (0, 2), "origin": (-1, 1)}),
        ("correlate", {"weights": image((3, 3, 3)), "axes": (2, 0, 1), "origin": (1, -1, 0)}),
        ("maximum_filter", {"footprint": CROSS, "axes": (0, 1)}),
        ("median_filter", {"size": (2, 3), "axes": (0, 2)}),
        ("uniform_filter", {"mode": ("grid-wrap", "grid-mirror", "grid-constant"), "cval": 4}),
    ],
)
def test_chosen_axes(name, keywords, reference):
    assert_like_scipy(*[(name, image((5, 6, 7), dtype), keywords) for dtype in ("int32", "f8")])


@pytest.mark.parametrize(("values", "weights"), ["FF", "Fd", "dD", "BD", "fF", "DD"])
def test_complex_values(values, weights, reference):
    x, kernel = image((5, 6), values), image((2, 3), weights) / 100
    assert_like_scipy(
        *[(name, x, {"weights": kernel}) for name in ("correlate", "convolve")],
        *[(name, x, {"weights": kernel[1]}) for name in ("correlate1d", "convolve1d")],
        ("gaussian_filter", x, {"sigma": 1}),
        ("uniform_filter", x, {}),
    )


def test_a_nan_reaches_only_the_windows_that_hold_it(target):
    x = np.ones((9, 9))
    x[4, 4] = np.nan
    near = scipy.ndimage.maximum_filter(np.isnan(x), 3)
    for name in ("uniform_filter", "maximum_filter", "median_filter"):
        np.testing.assert_array_equal(np.isnan(getattr(sh.ndimage, name)(x, 3)), near)
    assert_like_scipy(("correlate", x, {"weights": CROSS}), ("sobel", x, {}))


def test_a_result_is_never_its_input(reference):
    x = sh.zeros((3, 3))
    sh.ndimage.uniform_filter(x, 1)[0] = 1
    assert not x.any()
    x[1, 1] = 9
    sh.ndimage.uniform_filter(x, 3, output=x)
    assert (x == 1).all()


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("correlate1d", "weights", np.array([1, 2, 3, 2, 1]) / 9),
        ("convolve", "weights", np.ones((3, 2)) / 6),
        ("minimum_filter", "footprint", CROSS[:, 1:]),
        ("grey_dilation", "structure", image((2, 3))),
        ("sobel", "cval", 2.5),
    ],
)
def test_traced_arguments(name, keyword, value):
    def call(library, x, value):
        return getattr(library, name)(x, mode="constant", **{keyword: value})

    x = image((8, 9), "int32")
    result = sh.jit(lambda x, value: call(sh.ndimage, x, value))(x, value)
    np.testing.assert_array_equal(result, call(scipy.ndimage, x, value))


def test_a_chain_is_one_kernel_and_maps_over_a_batch():
    def edges(library, x):
        smooth = library.gaussian_filter(x, 1)
        return library.maximum_filter(abs(library.sobel(smooth, 0)), 3)

    large = sh.asarray(np.zeros((1024, 1024), "float32"), device="cpu")
    assert len(sh.explain(edges(sh.ndimage, large)).kernels) == 1
    batch = image((3, 8, 9), "int32")
    result = sh.vmap(lambda x: edges(sh.ndimage, x))(batch)
    np.testing.assert_array_equal(result, [edges(scipy.ndimage, x) for x in batch])


@pytest.mark.parametrize(
    ("name", "keywords", "error", "message"),
    [
        ("sobel", {"mode": "edge"}, RuntimeError, "mode 'edge' is unknown"),
        ("sobel", {"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ("sobel", {"output": np.empty(3)}, RuntimeError, "output has shape"),
        ("gaussian_filter", {"sigma": (1, 2, 3)}, RuntimeError, "3 entries for 2 axes"),
        ("gaussian_filter", {"sigma": 1, "order": -1}, ValueError, "order must be"),
        ("gaussian_filter", {"sigma": 1, "radius": 1.5}, ValueError, "radius must be"),
        ("gaussian_filter1d", {"sigma": 0}, ValueError, "sigma must be"),
        ("correlate", {"weights": [1, 2]}, RuntimeError, "cannot filter 2 axes"),
        ("correlate", {"weights": CROSS, "mode": MODES[:2]}, RuntimeError, "one mode"),
        ("correlate", {"weights": [[1j]], "output": float}, RuntimeError, "is complex"),
        ("correlate1d", {"weights": CROSS}, RuntimeError, "one axis"),
        ("convolve1d", {"weights": [1, 2], "origin": 1}, ValueError, "from -1 to 0"),
        ("uniform_filter1d", {"size": 0}, RuntimeError, "is empty"),
        ("maximum_filter", {}, RuntimeError, "no window"),
        ("maximum_filter", {"footprint": [[0]]}, ValueError, "no true element"),
        ("maximum_filter", {"size": 3, "footprint": CROSS}, UserWarning, "ignoring size"),
        ("rank_filter", {"rank": 9, "size": 3}, RuntimeError, "no rank 9"),
        ("percentile_filter", {"percentile": 101, "size": 3}, RuntimeError, "not 101"),
        ("grey_erosion", {}, ValueError, "no window"),
        ("grey_erosion", {"footprint": CROSS, "structure": DISC}, RuntimeError, "one shape"),
    ],
)
def test_bad_arguments(name, keywords, error, message, reference):
    with pytest.raises(error, match=f"{name}: .*{message}"):
        getattr(sh.ndimage, name)(np.ones((4, 5)), **keywords)


@pytest.mark.parametrize("name", ["correlate", "convolve"])
@pytest.mark.parametrize("dtype", ["float64", "int32", "complex128"])
def test_a_nan_weight_is_skipped(name, dtype, reference):
    x, weights = image((5, 6), dtype), np.array([[1, np.nan, 2], [3, 0, 0.5]])
    if dtype == "complex128":
        weights = weights + 1j  # whose imaginary part still counts
    expected, function = getattr(scipy.ndimage, name)(x, weights), getattr(sh.ndimage, name)
    assert not np.isnan(expected).any()
    for result in (function(x, weights), sh.jit(function)(x, weights)):
        np.testing.assert_allclose(result, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "keyword"),
    [(name, key) for name in TAKES for key in ("size", "sigma") if key in plain_keywords(name)],
)
def test_a_huge_window_is_refused_at_once(name, keyword, reference):
    with pytest.raises(MemoryError, match=f"{name}: a window of .* over the limit"):
        getattr(sh.ndimage, name)(np.ones((4, 5)), **plain_keywords(name) | {keyword: 2**40})
