"""Runs one expression in NumPy and in Shoal, and compares the results."""

import numpy as np
import pytest

import shoal as sh


def _sample(shape, dtype):
    """Small values, many of them repeated, so that sums are exact and extremes tie."""
    rng, kind = np.random.default_rng(len(shape) + sum(shape)), np.dtype(dtype).kind
    values = rng.integers(0 if kind in "bu" else -9, 2 if kind == "b" else 10, shape)
    if kind == "c":
        values = values + 1j * rng.integers(-9, 10, shape)
    return np.asarray(values / 4 if kind in "fc" else values).astype(dtype)


INPUTS = {
    "f": _sample((5, 7), "float32"),
    "g": _sample((7,), "float32"),
    "d": _sample((3, 4, 5), "float64"),
    "i": _sample((5, 7), "int32"),
    "k": _sample((5, 1), "int8"),
    "u": _sample((7,), "uint8"),
    "b": _sample((5, 7), "bool"),
    "z": _sample((5, 7), "complex64"),
    "s": np.asarray(2.5),
    "e": np.zeros((3, 0), "float32"),
    "wide": _sample((4, 12), "float64"),
}


def _assert_same(got, wanted, ulps=0):
    if isinstance(wanted, tuple | list):
        assert len(got) == len(wanted)
        for pair in zip(sh.evaluate(*got) if len(got) > 1 else got, wanted):
            _assert_same(*pair, ulps)
        return
    wanted = np.asarray(wanted)
    assert isinstance(got, sh.Array)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    values = np.asarray(got)
    if ulps and wanted.dtype.kind in "fc":
        np.testing.assert_allclose(values, wanted, rtol=ulps * np.finfo(wanted.dtype).eps)
        return
    np.testing.assert_array_equal(values, wanted, strict=True)
    if wanted.dtype.kind == "f":
        zeros = wanted == 0
        np.testing.assert_array_equal(np.signbit(values[zeros]), np.signbit(wanted[zeros]))


def _run(source, xp):
    """The value of the last of the statements that `;` separates."""
    names = {"xp": xp, "np": np, **{name: xp.array(value) for name, value in INPUTS.items()}}
    statements, _, expression = source.rpartition(";")
    exec(statements, names)
    return eval(f"({expression})", names)


@pytest.fixture
def assert_same():
    return _assert_same


@pytest.fixture
def run():
    return _run


@pytest.fixture
def agrees(target):
    """Checks that `source`, written with `xp` and the names in `INPUTS`, means the same in both."""

    def check(source, ulps=0):
        with np.errstate(all="ignore"):
            wanted = _run(source, np)
        _assert_same(_run(source, sh), wanted, ulps)

    return check
