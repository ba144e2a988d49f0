"""Sums of exponentials, taken relative to the largest so that nothing overflows."""

from math import inf, nan
from typing import Any

from numpy.typing import ArrayLike

import shoal as sh
from shoal.array import operands
from shoal.array.arguments import Axes, distinct_axes
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array


def softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """`exp(x)`, scaled to sum to 1 along `axis`, or over the whole array.

    >>> import shoal as sh
    >>> print(sh.special.softmax([[1000.0, 1000.0], [0.0, -sh.inf]], axis=1).tolist())
    [[0.5, 0.5], [1.0, 0.0]]
    """
    (x,) = _as_floats("softmax", x)
    axes = distinct_axes("softmax", axis, x.ndim)
    weights = sh.exp(x - x.max(axes, keepdims=True))
    return weights / weights.sum(axes, keepdims=True)


def log_softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """`log(softmax(x, axis))`, which stays finite where the softmax rounds to 0.

    >>> import shoal as sh
    >>> print(sh.special.log_softmax([1000.0, 0.0]))
    [    0. -1000.]
    """
    (x,) = _as_floats("log_softmax", x)
    axes = distinct_axes("log_softmax", axis, x.ndim)
    gaps = x - _finite_or_zero(x.max(axes, keepdims=True))
    return gaps - sh.log1p(_excess(gaps, axes))


@checked_as_one
def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """`log(sum(b * exp(a), axis))`. With `return_sign`, that of the sum's size, and its sign.

    >>> import shoal as sh
    >>> print(sh.special.logsumexp([1000.0, 1000.0]).round(6))
    1000.693147
    """
    x, *weights = map(sh.atleast_1d, _as_floats("logsumexp", a, *([] if b is None else [b])))
    if weights:
        x = sh.where(weights[0] == 0, -inf, x)
    axes = distinct_axes("logsumexp", axis, x.ndim)
    largest = x.max(axes, keepdims=True) if x.size else x.sum(axes, keepdims=True) - inf
    shift = _finite_or_zero(largest)
    if weights:
        is_largest = x == shift
        leading = sh.where(is_largest, weights[0], 0).sum(axes, keepdims=True)
        rest = sh.where(is_largest, 0, weights[0] * sh.exp(x - shift)).sum(axes, keepdims=True)
        near_one = sh.log(abs(leading)) + sh.log1p(rest / leading)
        size = sh.where(abs(rest) < abs(leading) / 2, near_one, sh.log(abs(leading + rest)))
        sign = sh.sign(leading + rest)
        result = shift + (size if return_sign else sh.where(sign < 0, nan, size))
    else:
        result = shift + sh.log1p(_excess(x - shift, axes))
        sign = sh.sign(sh.exp(largest - shift))
    if not keepdims:
        result, sign = sh.squeeze(result, axes), sh.squeeze(sign, axes)
    return (result, sign) if return_sign else result


def _excess(gaps: Array, axes: tuple[int, ...]) -> Array:
    """`sum(exp(gaps)) - 1`. The ones are counted apart, or they would swallow the small terms."""
    ones = (gaps == 0).astype(gaps.dtype).sum(axes, keepdims=True)
    return sh.where(gaps == 0, 0, sh.exp(gaps)).sum(axes, keepdims=True) + (ones - 1)


def _finite_or_zero(x: Array) -> Array:
    return sh.where(sh.isfinite(x), x, 0)


def _as_floats(name: str, *values: ArrayLike) -> list[Array]:
    given, target = operands.as_operands(name, values)
    dtype = operands.promoted([*given, 0.0])
    if dtype.kind == "c":
        raise sh.UnsupportedError(f"{name}: {dtype} is not supported on any target; pass x.real")
    return [sh.asarray(value, dtype, device=target) for value in values]
