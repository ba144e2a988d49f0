"""`check_finite` blames the operation that made a NaN or an infinity, and no other."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shoal as sh

X = np.array([[0.0, 1.0], [1e308, 1e308]])
CULPRITS = [
    "1 / x",
    "sh.sqrt(x - 1)",
    "sh.exp(x)",
    "x.astype(sh.float32)",
    "x.sum(axis=1)",
    "sh.cumulative_sum(x, axis=1)",
    "sh.var(x)",
    "x @ x",
    "x.__imul__(2)",
]


@pytest.mark.parametrize("source", CULPRITS)
def test_raises_at_once(source, target):
    with sh.check_finite(), pytest.raises(FloatingPointError, match="<string>:1"):
        eval(source, {"sh": sh, "x": sh.asarray(X)})


def test_what_was_not_finite_already_passes(target):
    x = sh.asarray([np.nan, np.inf, 1.0])
    earlier = 1 / sh.zeros(3)
    with sh.check_finite():
        masked = sh.where(x > 0, x, -np.inf) * 2 + earlier.copy()
        results = (
            masked,
            masked.sum(),
            x @ x,
            sh.pad(x, 1, constant_values=np.nan),
            sh.arange(3) // 0,
        )
    sh.evaluate(*results, sh.log(x - 1))


def _entropy(p):
    scaled = p * 2
    logs = sh.log(scaled)
    return -p * logs


def _checked(p):
    with sh.check_finite():
        return _entropy(p)


def _looped(p):
    return sh.fori_loop(0, 1, lambda i, u: _entropy(u), p)


@pytest.mark.parametrize("function", [_entropy, sh.jit(_entropy), sh.vmap(_entropy), _looped])
def test_names_the_first_line(function, target):
    sh.evaluate(function(sh.zeros(2)))
    with sh.check_finite():
        assert sh.evaluate(function(sh.full(2, 0.5))).tolist() == [0, 0]
        with pytest.raises(FloatingPointError, match=re.escape("logs = sh.log(scaled)")):
            sh.evaluate(function(sh.asarray([1.0, 0.0])))


def test_a_block_inside_jit_checks_every_call(target):
    function = sh.jit(_checked)
    np.testing.assert_array_equal(function(np.array([1.0, 3.0])), _entropy(sh.asarray([1.0, 3.0])))
    with pytest.raises(FloatingPointError, match=re.escape("logs = sh.log(scaled)")):
        function(np.array([1.0, 0.0]))


@pytest.mark.parametrize("transform", [lambda f: f, sh.jit, sh.vmap])
def test_only_selected_elements_count(transform, target):
    def logs_above(x, floor):
        with sh.check_finite():
            x[x > floor] = sh.log(x[x > floor])
        return x

    function = transform(logs_above)
    assert function(sh.asarray([[-1.0, 1.0]]), sh.zeros(1)).tolist() == [[-1, 0]]
    with pytest.raises(FloatingPointError):
        sh.evaluate(function(sh.asarray([[-1.0, 1.0]]), sh.full(1, -2.0)))


@pytest.mark.parametrize("transform", [lambda f: f, sh.jit, sh.vmap])
def test_what_where_leaves_out_does_not_count(transform, target):
    def inverses_above(x, floor):
        with sh.check_finite():
            return sh.divide(1, x, out=sh.zeros_like(x), where=x > floor)

    function = transform(inverses_above)
    assert function(sh.asarray([[0.0, 2.0]]), sh.zeros(1)).tolist() == [[0, 0.5]]
    with pytest.raises(FloatingPointError):
        sh.evaluate(function(sh.asarray([[0.0, 2.0]]), sh.full(1, -1.0)))


def test_other_threads_and_later_code_stay_lazy(reference):
    x = sh.zeros(2)
    with sh.profile() as profile:
        with sh.check_finite(), ThreadPoolExecutor(1) as pool:
            pool.submit(sh.log, x).result()
        sh.log(x)
    assert profile.launches == 0


@pytest.mark.parametrize(
    "source",
    [
        "sh.interp([1.0, 0.5], [0, 1, 1], [0, 1, 2])",
        "sh.isclose(1e308 + step, -1e308)",
        "sh.median([1.7e308])",
        "sh.histogram(step * 1e308, 2, (0, 1e-3))",
        "sh.special.logsumexp([1.0, 2.0], b=[5, -1])",
        "[f(-black) for f in (V.rgb2hsv, V.rgb2xyz, V.rgb2lab)], V.rgb2xyz(black - 0.1)",
        "V.xyz2rgb(black + [1, 0, 0]), V.lab2rgb(black + [1, 90, -90])",
        "V.canny(step), V.threshold_otsu(step), V.match_template(step, np.ones((2, 2)))",
        "V.denoise_bilateral(step * 0)",
    ],
)
def test_what_a_function_makes_and_discards_does_not_count(source):
    scope = {"step": np.repeat([[1.0, 1, 1, 0, 0, 0]], 6, 0), "black": np.zeros((1, 3))}
    with sh.target("reference"), sh.check_finite():
        eval(source, scope | {"sh": sh, "np": np, "V": sh.vision})


def test_such_a_function_still_answers_for_its_result():
    def steep(x):
        return sh.interp(x, [0, 1e-300], [-1e308, 1e308])

    with sh.target("reference"):
        x = sh.parameter((1,))
        with sh.check_finite():
            program = sh.compile([x], steep(x))
            assert sh.isnan(steep([np.nan])).all()
            with pytest.raises(FloatingPointError, match=r"return sh\.interp"):
                steep([5e-301])
        assert program(np.zeros(1)) == -1e308
        with pytest.raises(FloatingPointError, match=r"return sh\.interp"):
            np.asarray(program(np.array([5e-301])))
