"""Checks the arguments of convolutions, and finds the region that a mode keeps."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from shoal.array import operands
from shoal.graph.layout import TooBigError
from shoal.signal.correlation import Weights
from shoal.targets.interface import Target

# For each axis, the part of the full convolution that is wanted.
Region: TypeAlias = Sequence[range]

MODES = ("full", "same", "valid")
_MAX_WINDOW = 1 << 27  # elements; its weights, or one line's margin, then take 1 GB


def pair(name: str, in1: Any, in2: Any) -> tuple[Weights, Weights, Target]:
    """The inputs, of equal rank, and their target."""
    target = operands.shared_target(name, (in1, in2))
    a, b = as_weights(name, in1, target), as_weights(name, in2, target)
    if a.ndim != b.ndim:
        raise ValueError(
            f"{name}: shapes {a.shape} and {b.shape} differ in rank; add axes of length one"
        )
    return a, b, target


def as_weights(name: str, value: Any, target: Target) -> Weights:
    """Host data stay on the host, where their values can shape the computation."""
    is_plain = isinstance(value, np.ndarray | list | tuple | int | float | complex | np.generic)
    if is_plain and not operands.arrays_within(value):
        host = operands.to_host(name, value, None)
        return host.astype(target.default_dtype(host.dtype), copy=False)
    with target:
        return operands.as_array(name, value)


def mirrored(x: Weights) -> Weights:
    """Reversed and conjugated."""
    return flipped(x.conj() if x.dtype.kind == "c" else x)


def flipped(x: Weights) -> Weights:
    return x[(slice(None, None, -1),) * x.ndim] if x.ndim else x


def check_choice(name: str, what: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}: {what} {value!r} is unknown; use one of {', '.join(choices)}")


def check_window(name: str, count: int) -> None:
    """A window costs time and memory, however small the array is."""
    if count > _MAX_WINDOW:
        raise TooBigError(
            f"{name}: a window of {count:,} elements is over the limit of {_MAX_WINDOW:,}; "
            "give a smaller one"
        )


def span(n: int, m: int, mode: str) -> range:
    """The part that a mode keeps of the full convolution of `n` and `m` elements."""
    if mode == "same":
        return range((m - 1) // 2, (m - 1) // 2 + n)
    return range(n + m - 1) if mode == "full" else range(min(n, m) - 1, max(n, m))


def region_of(name: str, a: Weights, b: Weights, mode: str) -> Region:
    check_choice(name, "mode", mode, MODES)
    if not a.size or not b.size:
        raise ValueError(
            f"{name}: the inputs cannot be empty, but have shapes {a.shape} and {b.shape}"
        )
    check_fit(name, a, b, mode, range(a.ndim))
    return [span(n, m, mode) for n, m in zip(a.shape, b.shape)]


def check_fit(name: str, a: Weights, b: Weights, mode: str, axes: Sequence[int]) -> None:
    excess = [a.shape[axis] - b.shape[axis] for axis in axes]
    if mode == "valid" and min(excess, default=0) < 0 < max(excess):
        raise ValueError(
            f'{name}: mode="valid" needs one input to fit inside the other, but the shapes are '
            f'{a.shape} and {b.shape}; use "same" or "full"'
        )
