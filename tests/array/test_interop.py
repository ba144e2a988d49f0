"""Shoal arrays in NumPy's hands."""

import copy
import operator
import pickle

import numpy as np
import pandas as pd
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
    assert all(hasattr(sh, name) for name in sh.__all__)


def test_inspection():
    info = sh.__array_namespace_info__()
    with sh.target("cpu", threads=1) as entered:
        assert info.default_device() is entered
        assert entered in info.devices()
    assert info.default_dtypes()["real floating"] == sh.asarray(1.0).dtype
    assert list(info.dtypes(kind=("bool", "complex floating"))) == [
        "bool",
        "complex64",
        "complex128",
    ]
    assert sh.zeros((1,) * info.capabilities()["max dimensions"]).size == 1


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles_hold_values_and_the_targets_name(target, protocol):
    stored = pickle.dumps((sh.arange(6).reshape(2, 3) * 2).T, protocol)
    with sh.target("cpu", threads=1):
        x = pickle.loads(stored)
    x[0] = 1
    assert (x.tolist(), x.device) == ([[1, 1], [2, 8], [4, 10]], target)
    assert pickle.loads(pickle.dumps(sh.add)) is sh.add


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_are_independent(reference, duplicate):
    x = sh.arange(3)
    y = duplicate(x[1:])
    y += 1
    assert (x.tolist(), y.tolist()) == ([0, 1, 2], [2, 3])


def test_inputs_of_any_layout(target, tmp_path):
    dense = np.arange(12.0).reshape(3, 4)
    unaligned = np.zeros(dense.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(3, 4)
    mapped = np.memmap(tmp_path / "mapped", np.float64, "w+", shape=(3, 4))
    unaligned[...] = mapped[...] = dense
    strided, frozen = np.repeat(dense, 2, 1)[:, ::2], np.broadcast_to(dense, (3, 4))
    x = sh.ones((3, 4))
    for host in (np.asfortranarray(dense), dense.astype(">f8"), unaligned, mapped, strided, frozen):
        for product in (x * host, host * x, np.where(x > 0, host, 0)):
            assert isinstance(product, sh.Array)
            assert product.tolist() == dense.tolist()


def test_pandas_columns(target):
    frame, x = pd.DataFrame({"a": [1.0, 2.0], "n": [3, 4], "text": ["p", "q"]}), sh.arange(2) + 1
    assert (x * frame["a"]).tolist() == (frame["a"] * x).tolist() == [1, 4]
    assert np.multiply(frame["a"], x).tolist() == np.multiply(x, frame["a"]).tolist() == [1, 4]
    assert (frame["a"] * x).dtype == np.float64
    assert sh.asarray(frame[["a", "n"]]).tolist() == [[1, 3], [2, 4]]
    frame["x"] = x
    assert frame["x"].dtype == np.int64
    with pytest.raises(TypeError, match="not supported"):
        x * frame["text"]


@pytest.mark.parametrize("host", [np.ma.ones(2), np.array([1, None]), np.array(["a", "b"])])
def test_inputs_that_are_refused(reference, host):
    for operation in (sh.add, np.add, operator.add, lambda *pair: sh.hstack(pair)):
        with pytest.raises(TypeError, match="not supported"):
            operation(sh.ones(2), host)


@pytest.mark.parametrize("name", ["arange", "linspace", "logspace"])
def test_a_stored_pickle_finds_a_function_that_has_moved(name):
    assert pickle.loads(f"cshoal.array.grids\n{name}\n.".encode()) is getattr(sh, name)
