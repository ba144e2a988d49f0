"""The edges of a histogram's bins, rounded as NumPy rounds them."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import compaction, operands
from shoal.array.arguments import integer, is_sequence
from shoal.array.creation import asarray
from shoal.array.elementwise import where
from shoal.array.evaluation import evaluate
from shoal.array.guards import is_traced, unless
from shoal.array.handle import Array, node_of
from shoal.array.progressions import arange
from shoal.array.ufuncs import isfinite
from shoal.errors import UnsupportedError
from shoal.graph.dtypes import FLOAT64, UINT8, DType
from shoal.statistics.checks import real_array
from shoal.statistics.quantiles import quantile

Bins: TypeAlias = ArrayLike | str
Range: TypeAlias = tuple[Any, Any] | None

_RULES = ("auto", "doane", "fd", "rice", "scott", "sqrt", "sturges")


def histogram_bin_edges(
    a: ArrayLike, bins: Bins = 10, range: Range = None, weights: ArrayLike | None = None
) -> Array:
    """The edges that `histogram` would use, so that several arrays can share them.

    >>> import shoal as sh
    >>> sh.histogram_bin_edges(sh.asarray([0, 1, 6]), 3)
    Array([0., 2., 4., 6.], dtype=float64)
    """
    name = "histogram_bin_edges"
    with operands.shared_target(name, (a, bins, range, weights)):
        x, given = samples(name, a, weights)
        return bin_edges(name, x, bins, range, given is not None)


def samples(name: str, a: ArrayLike, weights: ArrayLike | None) -> tuple[Array, Array | None]:
    x = real_array(name, "the data", a)
    given = None if weights is None else operands.as_array(name, weights)
    if given is not None and given.shape != x.shape:
        raise ValueError(
            f"{name}: the weights have shape {given.shape} and the data {x.shape}; "
            "give one weight for each element"
        )
    return x.astype(UINT8) if x.dtype.kind == "b" else x, given


def bin_edges(name: str, x: Array, bins: Any, limits: Range, is_weighted: bool) -> Array:
    if is_sequence(bins):
        edges = real_array(name, "bins", bins)
        if edges.ndim != 1 or not edges.size:
            raise ValueError(f"{name}: the edges must be a vector, not of shape {edges.shape}")
        error = ValueError(f"{name}: the edges must increase monotonically; sort them")
        return unless(edges[:-1] > edges[1:], error, edges.copy())
    if isinstance(bins, str):
        _check_rule(name, bins, is_weighted)
        compaction.require_values(name, node_of(x), "give the number of bins")
    elif (bins := integer(name, "bins", bins)) < 1:
        raise ValueError(f"{name}: the number of bins must be positive, not {bins}")
    first, last = _ends(name, x, limits)
    if is_traced(first, last):
        return _traced_edges(name, x, first, last, bins)
    if not (math.isfinite(first) and math.isfinite(last) and first <= last):
        advice = "pass range=, which leaves out the rest" if limits is None else "give (min, max)"
        raise ValueError(f"{name}: the range ({first}, {last}) is not finite and rising; {advice}")
    if isinstance(bins, str):
        inside = x if limits is None else x[(x >= first) & (x <= last)]
        bins = _count_by_rule(bins, inside, float(last) - float(first))
    try:  # the table depends on the dtype and the ends alone
        table = np.histogram_bin_edges(np.empty(0, x.dtype), bins, (first, last))
    except ValueError:
        raise ValueError(
            f"{name}: the range ({first}, {last}) is too narrow for {bins} bins; use fewer"
        ) from None
    is_small = abs(table).max() < 2**24  # so float32 holds each integer that is counted
    return asarray(table, x.device.default_dtype(table.dtype) if is_small else None)


def _ends(name: str, x: Array, limits: Range) -> list[Any]:
    """Numbers on the host, unless they are traced."""
    if limits is None:
        if not x.size:
            return [0, 1]
        ends = [x.min(), x.max()]
        if not is_traced(x):
            evaluate(*ends)
    elif not is_sequence(limits) or len(ends := list(limits)) != 2 or any(map(is_sequence, ends)):
        raise ValueError(f"{name}: range must be two numbers, (min, max), not {limits!r}")
    if is_traced(ends):
        return ends
    return [np.asarray(end)[()] if isinstance(end, Array) else end for end in ends]


def _traced_edges(name: str, x: Array, first: Any, last: Any, count: int) -> Array:
    ends, _ = operands.as_operands(name, (first, last))
    dtype = _floating(operands.promoted([node_of(x), *ends]))
    working = _floating(operands.promoted(ends))
    first, last = asarray(first, dtype=working), asarray(last, dtype=working)
    margin = (first == last).astype(working) / 2
    first, last = first - margin, last + margin
    steps = arange(count + 1)
    edges = where(steps == count, last, steps.astype(working) * ((last - first) / count) + first)
    edges = edges.astype(dtype)
    error = ValueError(
        f"{name}: the range is not finite and rising, or is too narrow for {count} bins; "
        "pass another range="
    )
    return unless(~((edges[:-1] < edges[1:]) & isfinite(last - first)), error, edges)


def _floating(dtype: DType) -> DType:
    return dtype if dtype.kind == "f" else FLOAT64


def _check_rule(name: str, rule: str, is_weighted: bool) -> None:
    if rule not in _RULES:
        raise (UnsupportedError if rule == "stone" else ValueError)(
            f"{name}: bins={rule!r} is not supported; use a number, edges or {', '.join(_RULES)}"
        )
    if is_weighted:
        raise TypeError(f"{name}: bins={rule!r} does not allow for weights; give a number or edges")


def _count_by_rule(rule: str, x: Array, span: float) -> int:
    width = _width(rule, x) if x.size else 0
    if not width:
        return 1
    if x.dtype.kind != "f":
        return math.ceil(span / max(width, 1))
    return math.ceil(float(x.dtype.type(span)) / width)


def _width(rule: str, x: Array) -> float:
    n = x.size
    if rule == "auto":
        return min(max(_width("fd", x), _width("sqrt", x) / 2), _width("sturges", x))
    if rule == "fd":
        lower, upper = quantile(x, [0.25, 0.75]).tolist()
        return float(2 * (upper - lower) * n ** (-1 / 3))
    if rule == "scott":
        return float((24 * math.sqrt(math.pi) / n) ** (1 / 3) * float(x.std()))
    floats = x.astype(_floating(x.dtype))
    spread = float(floats.max() - floats.min())
    if rule == "doane":
        if n < 3 or not spread:
            return 0
        skew = abs(float((((floats - floats.mean()) / floats.std()) ** 3).mean()))
        chance = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
        return spread / (1 + math.log2(n) + math.log2(1 + skew / chance))
    counts = {"sqrt": math.sqrt(n), "sturges": math.log2(n) + 1, "rice": 2 * n ** (1 / 3)}
    return float(spread / counts[rule])
