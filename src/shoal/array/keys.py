"""Takes a key apart: into the view that its basic items select, and the arrays that index that."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shoal.array import operands
from shoal.array.arguments import check_rank
from shoal.array.handle import Array, node_of, view_of
from shoal.array.views import Pick, Reindex
from shoal.graph import indexed, layout
from shoal.graph.layout import ALONG, MAX_RANK
from shoal.graph.node import CONSTANT, Axis, Node, Shape
from shoal.targets.interface import Target

# Integers or booleans. Those from the host stay there until their range has been checked.
Index: TypeAlias = Node | NDArray[Any]

_ALL = slice(None)
_new_tuple = tuple.__new__  # a named tuple's own constructor takes twice as long


class Located(NamedTuple):
    region: Array  # a view, with the axes that `arrays` index kept whole
    arrays: dict[int, Index]  # by the first axis of the region that each one indexes
    place: int  # how many of the other axes come before those of the arrays, in the result
    is_copy: bool  # whether NumPy gives a copy even if there are no `arrays`


def basic_step(key: Any, shape: Shape) -> tuple[Reindex, bool] | None:
    """The step that `key` selects, and whether NumPy would give a copy rather than a view.

    None if the key holds more than known integers, slices, `None` and `...`.
    """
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
            count = sum([item is not None and item is not ... for item in items])
            for extent in shape[len(axes) :][: max(0, len(shape) - count)]:
                axes.append(ALONG[len(extents)])
                extents.append(extent)
        elif len(axes) == len(shape):
            return None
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
                if not _is_known_integer(item):
                    return None
                position, has_array = operator.index(item), has_array or _is_array(item)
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


def locate(x: Array, key: Any) -> Located:
    """Any key. It evaluates nothing."""
    given = key if isinstance(key, tuple) else (key,)
    items, shape = [_item(x, item) for item in given], x.shape
    count = sum(map(_axes_indexed, items))
    if count > len(shape):
        raise IndexError(f"indexing: too many indices ({count}) for an array of shape {shape}")
    basic: list[Any] = []
    picks: dict[int, Node] = {}
    arrays: dict[int, Index] = {}
    advanced: list[tuple[int, int]] = []  # the number of the item, and of the region's axis
    axis = kept = 0  # of `x`, and of the region
    for number, item in enumerate(items):
        width = len(shape) - count if item is ... else _axes_indexed(item)
        if isinstance(item, int | Node | np.ndarray):
            advanced.append((number, kept))
        if not isinstance(item, Node | np.ndarray):
            basic.append(item)
            kept += 1 if item is None else 0 if isinstance(item, int) else width
        elif isinstance(item, Node) and item.dtype.kind != "b" and not item.shape:
            basic.append(_ALL)
            picks[kept + len(picks)] = item
        else:
            if item.dtype.kind == "b":
                item = _mask(item, shape, axis, x._target)
            basic += [_ALL] * width or [None]  # a 0-d mask indexes a new axis
            arrays[kept] = item
            kept += width or 1
        axis += width
    parsed = basic_step(tuple(basic), shape)
    assert parsed
    region = view_of(x, parsed[0])
    if picks:
        region = view_of(region, _pick(region.shape, picks))
    are_adjacent = advanced and advanced[-1][0] - advanced[0][0] < len(advanced)
    is_copy = any(map(_is_array, given)) or not (region.ndim or any(i is ... for i in given))
    return Located(region, arrays, advanced[0][1] if are_adjacent else 0, is_copy)


def as_index(name: str, x: Array, value: Any) -> Index:
    """An array of integers or booleans that is to index `x`."""
    index: Index
    if operands.arrays_within(value):
        index = operands.to_node(name, value, operands.shared_target(name, (x, value)))
    else:
        index = np.asarray(value)
        if not index.size and isinstance(value, Sequence):
            index = index.astype(np.int64)
    if index.dtype.kind not in "biu":
        raise IndexError(
            f"{name}: {getattr(value, 'dtype', type(value).__name__)} is not a valid index; "
            "use integers, slices, None, ... and arrays of integers or booleans"
        )
    return index


def positions(name: str, index: Index, extent: int, target: Target) -> Node:
    """Integers as positions in `range(extent)`. Those from the host are checked at once."""
    if isinstance(index, Node):
        return indexed.checked(index, extent)
    lowest, highest = (int(index.min()), int(index.max())) if index.size else (0, -1)
    if lowest < -extent or highest >= extent:
        raise IndexError(
            f"{name}: index {highest if highest >= extent else lowest} is out of bounds "
            f"for an axis of length {extent}"
        )
    index = index.astype(np.int64, copy=False)
    return operands.to_node(name, index % extent if lowest < 0 else index, target)


def _is_known_integer(item: Any) -> bool:
    if isinstance(item, Array | np.ndarray):
        if item.ndim or item.dtype.kind not in "iu":
            return False
        if isinstance(item, Array):
            return (node := node_of(item)).kind is CONSTANT or node.buffer is not None
    return hasattr(item, "__index__") and not isinstance(item, bool | np.bool_)


def _is_array(item: Any) -> bool:
    """As an index, even a 0-d array gives a copy. What NumPy would hold as a scalar does not."""
    return not item._is_scalar if isinstance(item, Array) else isinstance(item, np.ndarray)


def _item(x: Array, item: Any) -> Any:
    if item is None or item is ... or type(item) is slice:
        return item
    return operator.index(item) if _is_known_integer(item) else as_index("indexing", x, item)


def _axes_indexed(item: Any) -> int:
    if isinstance(item, Node | np.ndarray) and item.dtype.kind == "b":
        return len(item.shape)
    return int(item is not None and item is not ...)


def _mask(mask: Index, shape: Shape, axis: int, target: Target) -> Node:
    if mask.shape != shape[axis : axis + len(mask.shape)]:
        raise IndexError(
            f"indexing: a mask of shape {mask.shape} does not match an array of shape {shape} "
            f"from axis {axis} on"
        )
    node = mask if isinstance(mask, Node) else operands.to_node("indexing", mask, target)
    return node if node.shape else layout.reshape(node, (1,))


def _pick(shape: Shape, picks: dict[int, Node]) -> Pick:
    rest = tuple([extent for axis, extent in enumerate(shape) if axis not in picks])
    checked = {axis: indexed.checked(node, shape[axis]) for axis, node in picks.items()}
    return Pick(rest, picks, checked)
