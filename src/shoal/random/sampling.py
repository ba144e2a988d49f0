"""The positions that `choice` and `permutation` take from their population."""

import math
from typing import Any

import numpy as np

import shoal as sh
from shoal.array.handle import Array
from shoal.graph.dtypes import FLOAT32, FLOAT64, INT64
from shoal.graph.node import Shape
from shoal.random import variates
from shoal.random.draws import draw, integers
from shoal.random.parameters import numbers, reals, required
from shoal.targets.interface import Target
from shoal.transforms.streams import Stream

# A small share of a larger population is not sorted. A Feistel network is poor on very few bits.
_MAX_ALWAYS_SORTED = 1 << 16
_SMALL_SHARE = 16
# Probabilities become integers, whose running sum is exact and so is the same on every target.
_CERTAINTY = 2.0**62


def order(stream: Stream, length: int, target: Target) -> Array:
    return sh.argsort(draw(stream, variates.sort_key, (length,), target))


def chosen(
    stream: Stream, length: int, shape: Shape, replace: bool, p: Any, target: Target
) -> Array:
    count = math.prod(shape)
    if count and not length:
        raise ValueError(f"choice: cannot take {count} from an empty population; give it items")
    if count > length and not replace:
        raise ValueError(
            f"choice: cannot take a sample of {count} from a population of {length} without "
            "replacement; take fewer, or pass replace=True"
        )
    if p is not None:
        p = sh.asarray(_probabilities(p, length, 0 if replace else count, target), device=target)
    if replace or not count:
        if p is None or not count:
            with target:
                return integers(stream, 0, length, shape, INT64, False)
        ends = sh.cumsum((p * _CERTAINTY).astype(np.uint64))
        points = draw(stream, variates.up_to, shape, target, ends[-1] - 1)
        return sh.searchsorted(ends, points, side="right")
    if p is not None:  # the first to ring, of clocks whose rates are p
        variate = variates.exponential32 if p.dtype is FLOAT32 else variates.exponential64
        waits = draw(stream, variate, (length,), target)
        return sh.argsort(-p / waits)[:count].reshape(shape).copy()
    if length <= _MAX_ALWAYS_SORTED or count * _SMALL_SHARE > length:
        return order(stream, length, target)[:count].reshape(shape).copy()
    most, half_bits = np.uint64(length - 1), np.uint64(((length - 1).bit_length() + 1) // 2)
    return draw(stream, variates.permuted, shape, target, most, half_bits).astype(INT64)


def _probabilities(p: Any, length: int, least_possible: int, target: Target) -> Any:
    p = numbers("choice", p)
    tolerance = math.sqrt(
        np.finfo(FLOAT32 if p.dtype == FLOAT32 else target.precision(FLOAT64)).eps
    )
    p = reals("choice", "p", p, target.default_dtype())
    if p.shape != (length,):
        raise ValueError(
            f"choice: p has shape {p.shape}, and the population has {length} items; give one "
            "probability for each"
        )
    is_invalid, is_unscaled = ~(p >= 0), abs(p.sum() - 1) > tolerance
    is_scarce = (p > 0).sum() < least_possible
    p = required(p, is_invalid, "choice: p has a negative number or a NaN; give probabilities")
    p = required(p, is_unscaled, "choice: the probabilities do not sum to 1; pass p / p.sum()")
    if not least_possible:
        return p
    message = f"choice: p has fewer than {least_possible} non-zero entries; take fewer"
    return required(p, is_scarce, message)
