"""Shoal arrays in NumPy's hands."""

import numpy as np
import pytest

import shoal as sh


@pytest.mark.parametrize(
    "source",
    [
        "np.ones(7) + f, np.ones(7) < f, np.float32(2) * f, np.int8(1) == i, np.ones(5) @ f",
        "np.sqrt(abs(f)), np.power(i, 2), np.invert(b), np.positive(f), *np.divmod(i, 3)",
        "np.sum(f), np.mean(d, axis=0), np.max(i, 1, keepdims=True), np.argmin(f), np.any(b)",
    ],
)
def test_numpy_calls_stay_lazy(agrees, run, source):
    with sh.profile() as p:
        run(source, sh)
    assert p.launches == 0
    agrees(source, ulps=4)


def test_in_place_operators_write_to_the_numpy_array(target):
    host = alias = np.ones((2, 3), np.float32)
    host += sh.arange(3)
    host[0] *= sh.asarray(2.0)
    assert host is alias
    assert host.tolist() == [[2, 4, 6], [1, 2, 3]]


def test_a_ufunc_writes_to_a_shoal_array(target):
    x = sh.zeros((2, 2))
    assert np.add(np.ones(2), 1, out=x[0]).shape == (2,)
    assert x.tolist() == [[2, 2], [0, 0]]


def test_conversion_to_another_dtype(reference):
    assert np.asarray(sh.arange(2), np.float16).dtype == np.float16
    with pytest.raises(ValueError, match="int64 cannot become float32 with copy=False"):
        np.asarray(sh.arange(2), np.float32, copy=False)


def test_namespace(reference):
    assert sh.ones(1).__array_namespace__(api_version="2025.12") is sh
    assert set(sh.__all__) <= set(vars(sh))
