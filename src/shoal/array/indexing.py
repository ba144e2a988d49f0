"""`x[key]` and `x[key] = value`, for keys of integers, slices, `None` and `...`."""

import operator
from typing import Any

import numpy as np

from shoal.array import operands
from shoal.array.arguments import check_rank
from shoal.array.handle import Array, assign, node_of, view_of, wrap
from shoal.array.views import Reindex
from shoal.errors import UnsupportedError
from shoal.graph.layout import ALONG, MAX_RANK
from shoal.graph.node import Axis, Shape

_new_tuple = tuple.__new__  # a named tuple's own constructor takes twice as long


def get(x: Array, key: Any) -> Array:
    step, is_copy = _parse(key, (x._node or x._view).shape)
    if is_copy:
        return wrap(step.read(node_of(x)), x._target, is_scalar=True)
    return view_of(x, step)


def put(x: Array, key: Any, value: Any) -> None:
    region = view_of(x, _parse(key, x.shape)[0])
    if isinstance(value, Array) and value._node is None and value._view.aliases(region._view):
        return  # the write-back that ends `x[key] += v`
    target = operands.shared_target("assignment", (x, value))
    node = operands.to_node("assignment", value, target, x.dtype)
    assign(region, operands.broadcast_into("assignment", node, region.shape))


def _parse(key: Any, shape: Shape) -> tuple[Reindex, bool]:
    """The step that `key` selects, and whether NumPy would give a copy rather than a view."""
    items = key if isinstance(key, tuple) else (key,)
    extents: list[int] = []
    axes: list[Axis] = []
    has_ellipsis = has_array = False
    for item in items:
        if item is None:
            extents.append(1)
        elif item is ...:
            if has_ellipsis:
                raise IndexError("indexing: a key can have only one ellipsis (...)")
            has_ellipsis = True
            for extent in shape[len(axes) :][: max(0, len(shape) - _count_indices(items))]:
                axes.append(ALONG[len(extents)])
                extents.append(extent)
        elif len(axes) == len(shape):
            if type(item) is not slice:
                _integer(item)
            raise IndexError(
                f"indexing: too many indices ({_count_indices(items)}) "
                f"for an array of shape {shape}"
            )
        elif type(item) is slice:
            start, stop, step = item.indices(shape[len(axes)])
            extent = stop - start if step == 1 else len(range(start, stop, step))
            if extent < 2:
                start, step, extent = (start, 1, 1) if extent == 1 else (0, 1, 0)
            axes.append(_new_tuple(Axis, (((len(extents), step),), start, None)))
            extents.append(extent)
        else:
            position, extent = item, shape[len(axes)]
            if type(item) is not int:
                position = _integer(item)
                has_array = has_array or isinstance(item, Array | np.ndarray)
            if not -extent <= position < extent:
                raise IndexError(
                    f"indexing: index {position} is out of bounds for axis {len(axes)} "
                    f"of an array of shape {shape}"
                )
            axes.append(_new_tuple(Axis, ((), position % extent, None)))
    rest = shape[len(axes) :]
    ndim = len(extents) + len(rest)
    if ndim > MAX_RANK:
        check_rank("indexing", ndim)
    selected = (*extents, *rest), (*axes, *ALONG[len(extents) : ndim])
    return _new_tuple(Reindex, selected), has_array or not (ndim or has_ellipsis)


def _count_indices(items: tuple[Any, ...]) -> int:
    return sum([item is not None and item is not ... for item in items])


def _integer(item: Any) -> int:
    kind = getattr(getattr(item, "dtype", None), "kind", "")
    is_mask = isinstance(item, bool) or kind == "b"
    if is_mask or isinstance(item, list | tuple | range) or (kind in ("i", "u") and item.ndim):
        raise UnsupportedError(
            "indexing: masks and integer arrays are not supported as indices yet; "
            "use slices, sh.where(mask, a, b), or index sh.to_numpy(x)"
        )
    if kind in ("f", "c") or not hasattr(item, "__index__"):
        raise IndexError(
            f"indexing: {getattr(item, 'dtype', type(item).__name__)} is not a valid index; "
            "use integers, slices, None and ..."
        )
    return operator.index(item)
