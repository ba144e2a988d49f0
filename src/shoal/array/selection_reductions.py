"""Reductions of `x[mask]` that leave the mask pending, and so can be traced."""

import functools
import math
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from shoal.array.arguments import Axes, distinct_axes
from shoal.array.handle import Array, node_of, wrap
from shoal.array.selection import Deferred, Selection, deferred, select
from shoal.graph import indexed, layout
from shoal.graph.dtypes import INT64, DType
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node
from shoal.graph.reductions import reduce

_P = ParamSpec("_P")


def masking(reduction: Callable[_P, Array]) -> Callable[_P, Array]:
    """Lets sum, mean, min, max, any or all replace unselected elements with its identity."""

    @functools.wraps(reduction)
    def call(*args: _P.args, **options: _P.kwargs) -> Array:
        if args and type(args[0]) is Selection:
            result = _reduced(reduction, *args, **options)
            if result is not None:
                return result
        return reduction(*args, **options)

    return call


def _reduced(
    reduction: Callable[..., Array], x: Any, /, axis: Any = None, *more: Any, **options: Any
) -> Array | None:
    name, state, keepdims = reduction.__name__, deferred(x), options.pop("keepdims", False)
    is_whole = options.pop("where", True) is True
    if not (state and is_whole) or any(value is not None for value in (*more, *options.values())):
        return None
    dense, mask, at = state
    axes, rank = distinct_axes(name, axis, x.ndim), len(mask.shape)
    others = [a if a < at else a + rank - 1 for a in axes if a != at]
    if at not in axes:
        rows = reduction(wrap(dense, x._target), others, keepdims=keepdims)
        return select(rows, mask, at if keepdims else at - sum([a < at for a in axes]))
    is_extreme = name in ("min", "max")
    if is_extreme and not mask.is_traced:
        return None  # with no elements it must raise at once
    all_axes: Axes = [*others, *range(at, at + rank)]
    condition = layout.reshape(mask, mask.shape + (1,) * state.trailing)
    filled = apply("where", [condition, dense, _identity(name, dense.dtype)])
    if name == "mean":
        node = _mean(state, filled, others)
    else:
        node = node_of(reduction(wrap(filled, x._target), all_axes))
    extents = (*dense.shape[:at], 1, *dense.shape[at + rank :])
    shape = [1 if a in axes else n for a, n in enumerate(extents) if keepdims or a not in axes]
    node = layout.reshape(node, tuple(shape))
    return wrap(_unless_empty(node, mask) if is_extreme else node, x._target, is_scalar=True)


def _identity(name: str, dtype: DType) -> bool | int | float | complex:
    if name not in ("min", "max") or dtype.kind == "b":
        return name in ("all", "min")
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).max if name == "min" else np.iinfo(dtype).min)
    limit = math.inf if name == "min" else -math.inf
    return complex(limit, limit) if dtype.kind == "c" else limit


def _count(mask: Node) -> Node:
    return layout.reshape(reduce("sum", cast(mask, INT64), range(len(mask.shape))), ())


def _mean(state: Deferred, filled: Node, others: list[int]) -> Node:
    dense, mask, at = state
    values = filled if filled.dtype.kind in "fc" else apply("add", [filled, 0.0])
    total = reduce("sum", values, [*others, *range(at, at + len(mask.shape))])
    count = apply("multiply", [_count(mask), math.prod([dense.shape[a] for a in others])])
    return cast(apply("divide", [total, count]), values.dtype)


def _unless_empty(result: Node, mask: Node) -> Node:
    """No elements have no extreme. Reading index 1 of 1 then raises, and names the user's line."""
    position = indexed.checked(cast(apply("equal", [_count(mask), 0]), INT64), 1)
    axes = [indexed.along(result.shape, axis) for axis in range(len(result.shape))]
    source = layout.reshape(result, (1, *result.shape))
    return indexed.gather(source, [position, *axes], result.shape)
