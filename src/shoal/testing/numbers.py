"""The numbers that every target must give."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pytest

import shoal as sh
from shoal.array import recording
from shoal.graph import dtypes, oracles
from shoal.graph.dtypes import DType
from shoal.graph.ops import OPS
from shoal.graph.special_oracles import SPECIAL_FUNCTIONS
from shoal.targets.accuracy import Accuracy
from shoal.testing.subject import Subject
from shoal.testing.values import (
    Host,
    assert_same_bits,
    describe,
    edge_values,
    is_promised,
    random_bits,
    signatures,
)

# The bounds of OpenCL's full profile. CUDA's and those of `cpu` are no wider.
ULPS = {
    name: bound
    for bound, names in {
        2: "cbrt log1p",
        3: "exp exp2 expm1 log log2 log10",
        4: "sin cos asin acos sinh cosh asinh acosh hypot logaddexp",
        5: "tan atan tanh atanh",
        6: "atan2",
        16: "pow",
    }.items()
    for name in names.split()
}
COMPLEX_ULPS = {
    **dict.fromkeys([*ULPS, "abs", "sign", "sqrt"], 32),
    **dict.fromkeys(["multiply", "square", "divide", "reciprocal"], 4),
    "pow": 256,
}
# Those whose infinities and NaNs C99 lays down.
C99 = {"sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"}
C99 |= {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh"}
WIDER: dict[str, type] = {
    "f": np.float64,
    "d": np.longdouble,
    "F": np.complex128,
    "D": np.clongdouble,
}
MAX_BATCH_COST = 300
Case = tuple[str, list[Host], sh.Array]  # an operation, its operands and its result
EDGES, DRAWS = 81, 500  # no dtype has more edge values

all_signatures = functools.cache(signatures)


@functools.cache
def operand(position: int, dtype: DType) -> Host:
    """Positions 0 and 1 hold every pair of edge values, and then random ones."""
    rng, edges = np.random.default_rng(position), np.resize(edge_values(dtype), EDGES)
    paired = [np.repeat(edges, EDGES), np.tile(edges, EDGES), rng.choice(edges, EDGES**2)]
    if dtype.kind == "c":
        drawn: list[Host] = [rng.normal(size=2 * DRAWS) + 1j * rng.normal(size=2 * DRAWS)]
    else:
        ordinary = rng.normal(size=DRAWS) * rng.choice([1, 50], DRAWS)
        drawn = [random_bits(rng, dtype, DRAWS), oracles.cast(ordinary, dtype)]
    return np.concatenate([paired[position], *drawn], dtype=dtype)


def assert_real_function(
    name: str, actual: Host, operands: Sequence[Host], accuracy: Accuracy
) -> None:
    exact = OPS[name].reference(*(x.astype(WIDER[x.dtype.char]) for x in operands))
    rounded = exact.astype(actual.dtype)
    size = np.maximum(abs(rounded), 1 if name == "logaddexp" else 0)  # its terms cancel near 0
    ulp = np.spacing(np.minimum(size, np.nextafter(np.finfo(actual.dtype).max, 0)))
    right = (abs(actual - exact) <= {**ULPS, **accuracy.ulps}[name] * ulp) | (actual == rounded)
    right |= np.isnan(actual) & np.isnan(rounded)
    right |= actual == OPS[name].reference(*operands)  # some C libraries' `powl` is wrong at -inf
    if accuracy.signed_zeros:
        right &= (exact != 0) | (np.signbit(actual) == np.signbit(exact))
    assert right.all(), describe(~right, actual, rounded, *operands)


def assert_complex_function(name: str, actual: Host, operands: Sequence[Host]) -> None:
    exact = OPS[name].reference(*(z.astype(WIDER[z.dtype.char]) for z in operands))
    size = np.maximum(abs(exact), 1 if name in ("log1p", "expm1") else 0)  # NumPy's cancel near 0
    right = abs(actual - exact) <= COMPLEX_ULPS[name] * np.finfo(actual.dtype).eps * size
    is_special = ~np.isfinite([*operands, exact]).all(axis=0)
    close = functools.partial(np.isclose, rtol=1e-5, atol=0, equal_nan=True)
    alike = close(abs(actual.real), abs(exact.real)) & close(abs(actual.imag), abs(exact.imag))
    right |= is_special & (alike | (name not in C99))
    assert right.all(), describe(~right, actual, exact, *operands)


def assert_operation(name: str, actual: Host, operands: Sequence[Host], accuracy: Accuracy) -> None:
    kind, extra = operands[-1].dtype.kind, [actual.dtype] * (name == "cast")
    wanted = OPS[name].reference(*operands, *extra).astype(actual.dtype)
    is_defined = is_promised(accuracy, wanted, *operands)
    if kind in "iu" and name == "reciprocal":
        is_defined &= operands[0] != 0
    actual, wanted, *operands = (x[is_defined] for x in (actual, wanted, *operands))
    if kind == "f" and (name in ULPS or name in accuracy.ulps):
        return assert_real_function(name, actual, operands, accuracy)
    if kind == "c" and name in COMPLEX_ULPS:
        return assert_complex_function(name, actual, operands)
    is_a_tie = kind == "f" and name in ("minimum", "maximum")  # which either zero may win
    if is_a_tie or (actual.dtype.kind in "fc" and not accuracy.signed_zeros):
        actual, wanted = actual + 0, wanted + 0
    assert_same_bits(actual, wanted, *operands)


def batches(cases: Sequence[Case]) -> Iterator[list[Case]]:
    """Each becomes one kernel. PoCL builds a few of this size faster than one that has it all."""
    batch: list[Case] = []
    cost = 0
    for case in cases:
        name, operands, _ = case
        batch.append(case)
        cost += OPS[name].cost * {"c": 3, "f": 1}.get(operands[-1].dtype.kind, 0)
        if cost > MAX_BATCH_COST:
            yield batch
            batch, cost = [], 0
    yield batch


class NumberTests(Subject):
    def _computed(self, cases: Sequence[Case]) -> list[Case]:
        return [cases[n] for n in self._evaluate([result for *_, result in cases])]

    @pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
    def test_every_operation_and_cast(self, dtype: DType) -> None:
        if dtype not in self._device.dtypes:
            with pytest.raises(sh.UnsupportedError, match=dtype.name):
                sh.evaluate(sh.asarray(np.ones(2, dtype)) * 2)
            return
        placed = functools.cache(lambda position, dtype: sh.asarray(operand(position, dtype)))
        cases = []
        for name in sorted(set(OPS) - {"cast", *SPECIAL_FUNCTIONS}):  # those have their own tests
            for types in all_signatures(name):
                returned = OPS[name].signature(types)[1]
                if types[-1] != dtype or not {*types, returned} <= set(self._device.dtypes):
                    continue
                hosts = [operand(*each) for each in enumerate(types)]
                arrays = [placed(*each) for each in enumerate(types)]
                if name == "pow" and dtype.kind == "i":  # NumPy refuses a negative exponent
                    most = np.iinfo(dtype).max
                    hosts[1], arrays[1] = hosts[1] & most, arrays[1] & most
                cases.append((name, hosts, recording.apply(name, *arrays)))
        source = placed(0, dtype)
        casts = [
            (source if to.kind in "bc" else source.real).astype(to) for to in self._device.dtypes
        ]
        cases += [("cast", [operand(0, dtype)], cast) for cast in casts]
        computed = [case for batch in batches(cases) for case in self._computed(batch)]

        failures = []
        for name, hosts, result in computed:
            try:
                with np.errstate(all="ignore"):
                    assert_operation(name, np.asarray(result), hosts, self._device.accuracy)
            except AssertionError as error:
                failures.append(f"{name} to {result.dtype}: {error}")
        assert not failures, "\n".join(failures)

    def test_fused_arithmetic_rounds_at_each_step(self) -> None:
        """Contraction, reassociation, a reciprocal for a quotient or a flush to zero would show."""

        accuracy = self._device.accuracy
        keeps_subnormals, inexact = (
            not accuracy.flushes_subnormals,
            {"divide", "sqrt"} & {*accuracy.ulps},
        )

        def results(xp: Any, a: Any, b: Any, c: Any) -> Iterator[Any]:
            tiny = float(np.finfo(a.dtype).tiny)
            yield from ((a + 1e7) - 1e7, (a + b) + c)
            if not accuracy.contracts:
                yield from (a * b + c, c - a * b, a * a - b * b)
            if not inexact:
                yield from (a / 3, a / b / c, 1 / xp.sqrt(abs(a)))
            if accuracy.signed_zeros:
                yield from (a * 0, 0 - a * 0, a * 0 + 0)
            if keeps_subnormals:
                yield a * tiny * b
            if keeps_subnormals and not (inexact or accuracy.contracts):
                yield from ((a * tiny + b * tiny) / tiny, xp.sqrt(abs(a) * tiny))

        rng = np.random.default_rng(0)
        found: list[Any] = []
        wanted: list[Any] = []
        for dtype in (each for each in self._device.dtypes if each.kind == "f"):
            hosts = rng.normal(size=(3, 1001)).astype(dtype)
            wanted += results(np, *hosts)
            found += results(sh, *map(sh.asarray, hosts))
        for n in self._evaluate(found):
            assert_same_bits(np.asarray(found[n]), wanted[n])

    def test_scalars_of_every_dtype_arrive_whole(self) -> None:
        found, wanted = [], []
        for dtype in self._device.dtypes:
            host = np.arange(5).astype(dtype)
            scalar = dtype.type(np.iinfo(dtype).max - 7 if dtype.kind in "iu" else 0.1)
            scalar += dtype.type(0.3j if dtype.kind == "c" else 0)
            found.append(sh.asarray(host) + scalar)
            wanted.append(host + scalar)
        for actual, expected in zip(sh.evaluate(*found), wanted):
            assert_same_bits(np.asarray(actual), expected)

    def test_float_sums_are_accurate_and_repeat(self) -> None:
        host = np.random.default_rng(0).random(1_000_003, np.float32)
        x = sh.asarray(host)
        exact = np.cumsum(host, dtype=np.float64)
        totals = [sh.to_numpy(x.sum()) for _ in range(2)]
        np.testing.assert_allclose(totals[0], exact[-1], rtol=1e-6)
        assert np.array_equal(totals[0], totals[1])
        with self._needing("scan"):
            running = [sh.to_numpy(sh.cumsum(x)) for _ in range(2)]
            np.testing.assert_allclose(running[0], exact, rtol=1e-4)
            assert np.array_equal(running[0], running[1])

    def test_fast_math_stays_close(self) -> None:
        host = np.random.default_rng(0).uniform(0.5, 2, 1001).astype(np.float32)
        x = sh.asarray(host)
        with sh.fast_math():
            y = sh.exp(x) * sh.sqrt(x) / (x * x + 1) + sh.log(x + 2) + sh.sin(x)
        wanted = np.exp(host) * np.sqrt(host) / (host * host + 1) + np.log(host + 2) + np.sin(host)
        if self._evaluate([y]):
            np.testing.assert_allclose(y, wanted, rtol=1e-3)
