"""Reductions of `x[mask]` that leave the mask pending, and so can be traced."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

from shoal.array.arguments import distinct_axes
from shoal.array.handle import Array, node_of, wrap
from shoal.array.selection import Selection, deferred, select
from shoal.graph import indexed, layout
from shoal.graph.dtypes import INT64, DType, component, value_range
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node
from shoal.graph.reductions import reduce

_P = ParamSpec("_P")


def masking(reduction: Callable[_P, Array]) -> Callable[_P, Array]:
    """Lets a reduction that has `where=` take a selection as all its elements and its mask."""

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
    if state is None or options.pop("where", True) is not True:
        return None
    if any(value is not None for value in (*more, options.get("out"))):
        return None
    dense, mask, at = state
    axes, rank = distinct_axes(name, axis, x.ndim), len(mask.shape)
    others = [a if a < at else a + rank - 1 for a in axes if a != at]
    if at not in axes:
        rows = reduction(wrap(dense, x._target), others, keepdims=keepdims, **options)
        return select(rows, mask, at if keepdims else at - sum([a < at for a in axes]))
    needs_an_element = name in ("min", "max") and options.get("initial") is None
    if needs_an_element:
        if not (mask.is_traced and dense.size):
            return None  # with no elements it must raise at once
        options["initial"] = _beyond_all(name, dense.dtype)
    where = wrap(layout.reshape(mask, mask.shape + (1,) * state.trailing), x._target)
    reduced = [*others, *range(at, at + rank)]
    node = node_of(reduction(wrap(dense, x._target), reduced, where=where, **options))
    extents = (*dense.shape[:at], 1, *dense.shape[at + rank :])
    shape = [1 if a in axes else n for a, n in enumerate(extents) if keepdims or a not in axes]
    node = layout.reshape(node, tuple(shape))
    return wrap(_unless_empty(node, mask) if needs_an_element else node, x._target, is_scalar=True)


def _beyond_all(name: str, dtype: DType) -> bool | int | float | complex:
    least, greatest = value_range(component(dtype))
    limit: float = greatest if name == "min" else least
    return complex(limit, limit) if dtype.kind == "c" else limit


def _unless_empty(result: Node, mask: Node) -> Node:
    """No elements have no extreme. Reading index 1 of 1 then raises, and names the user's line."""
    has_any = layout.reshape(reduce("sum", mask, range(len(mask.shape))), ())
    position = indexed.checked(cast(apply("logical_not", [has_any]), INT64), 1)
    axes = [indexed.along(result.shape, axis) for axis in range(len(result.shape))]
    source = layout.reshape(result, (1, *result.shape))
    return indexed.gather(source, [position, *axes], result.shape)
