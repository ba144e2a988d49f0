"""Operands at which operations tend to go wrong, and comparisons of results."""

import contextlib
import itertools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shoal.graph.dtypes import ALL, DType, component
from shoal.graph.ops import OPS
from shoal.graph.oracles import from_parts
from shoal.targets.accuracy import Accuracy

Host: TypeAlias = NDArray[Any]


def signatures(name: str) -> list[tuple[DType, ...]]:
    """Every tuple of operand dtypes that the operation can be asked to take."""
    op = OPS[name]
    found: dict[tuple[DType, ...], None] = {}
    arity = {"where": 3, "fma": 3, "complex": 2}.get(name) or getattr(op.reference, "nin", 1)
    for types in itertools.product(ALL, repeat=arity):
        with contextlib.suppress(TypeError):
            found[op.signature(types)[0]] = None
    return list(found)


def edge_values(dtype: DType) -> Host:
    """The values of a dtype at which operations tend to go wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 0.5, 1, -1, -2.5, np.inf, -np.inf, np.nan], component(dtype))
        return from_parts(*every_combination(parts, parts))
    if dtype.kind == "f":
        info: Any = np.finfo(dtype)
        sizes: Any = [0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 127.5, 255.9, 1e10, np.inf, np.nan]
        sizes += [2.0**n for n in (7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64)]
        sizes += [info.smallest_subnormal, 3 * info.smallest_subnormal, info.tiny, info.max]
        sizes = np.array([*sizes, 1 - info.epsneg, 1 + info.eps, info.max / 3], dtype)
        return np.concatenate([sizes, -sizes])
    info = np.iinfo(dtype)
    numbers = [*range(-3, 4), -7, 7, 8, 15, 16, 31, 32, 33, 63, 64, 100, -100, 2**24 + 1, 2**53 + 1]
    numbers += [info.min, info.min + 1, info.max // 2 + 1, info.max - 1, info.max]
    return np.array([n for n in numbers if info.min <= n <= info.max], dtype)


def random_bits(rng: np.random.Generator, dtype: DType, size: int) -> Host:
    """Every bit pattern is as likely, so floats of all exponents are."""
    if dtype.kind == "b":
        return rng.random(size) < 0.5
    return rng.integers(0, 256, size * dtype.itemsize, np.uint8).view(dtype)


def every_combination(*arrays: Host) -> list[Host]:
    return [grid.ravel() for grid in np.meshgrid(*arrays, indexing="ij")]


def assert_same_bits(actual: Host, expected: Host, *operands: Host) -> None:
    """Signs of zeros count; the sign and payload of a NaN do not."""
    assert actual.dtype == expected.dtype
    if actual.dtype.kind == "c":
        assert_same_bits(actual.real, expected.real, *operands)
        return assert_same_bits(actual.imag, expected.imag, *operands)
    same = actual == expected
    if actual.dtype.kind == "f":
        same &= np.signbit(actual) == np.signbit(expected)
        same |= np.isnan(actual) & np.isnan(expected)
    assert same.all(), describe(~same, actual, expected, *operands)


def describe(wrong: Host, actual: Host, expected: Host, *operands: Host) -> str:
    """The first few mismatches, one a line."""
    return f"{wrong.sum()} wrong\n" + "\n".join(
        f"({', '.join(str(a[n]) for a in operands)}) gave {actual[n]!s}, not {expected[n]!s}"
        for n in np.flatnonzero(wrong)[:6]
    )


def is_promised(accuracy: Accuracy, *arrays: Host) -> Host:
    """Where an operation's operands and result are all values that the target keeps."""
    promised = np.ones(arrays[0].shape, bool)
    for part in (part for x in arrays if x.dtype.kind in "fc" for part in (x.real, x.imag)):
        if accuracy.flushes_subnormals:
            promised &= (part == 0) | ~(abs(part) < np.finfo(part.dtype).tiny)
        if not accuracy.non_finite:
            promised &= np.isfinite(part)
    return promised
