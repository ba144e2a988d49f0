"""`shift`, `roll` and `pad`: reads that leave the array. Each is one reindex with a mode.

The exception is a shift by an amount that is itself an array, which is a gather.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import (
    Axes,
    ShapeLike,
    distinct_axes,
    integer,
    integers,
    is_sequence,
    one_axis,
)
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import computed_shifts, layout
from shoal.graph.constants import constant
from shoal.graph.dtypes import INT64
from shoal.graph.layout import ALONG
from shoal.graph.node import CONSTANT, REINDEX, Axis, Node, Shape

MODES = ("edge", "wrap", "reflect", "symmetric", "constant")


def shift(
    x: ArrayLike,
    shift: ShapeLike,
    axis: Axes = None,
    *,
    mode: str = "edge",
    fill: ArrayLike = 0,
) -> Array:
    """`result[i] = x[i - shift]`: the elements move as in `roll`, and `mode` says what moves in.

    The modes are those of `np.pad`: edge, wrap, reflect, symmetric, and constant, which uses
    `fill`. With `axis=None`, `shift` has one entry for each axis. An amount may be a 0-d array,
    which is not evaluated.

    >>> import shoal as sh
    >>> sh.shift([1, 2, 3, 4], 1)
    Array([1, 1, 2, 3], dtype=int64)
    >>> sh.shift([1, 2, 3, 4], -2, mode="constant", fill=9)
    Array([3, 4, 9, 9], dtype=int64)
    """
    if type(x) is not Array:
        x = operands.as_array("shift", x)
    node = x._node or x._view.read()
    if type(shift) is not int or type(axis) is not int:
        if _is_computed(shift):
            return _shift_by_arrays("shift", x, shift, axis, mode, fill)
        shift, axis = _plain("shift", shift, axis)
    axes = _shifted_axes("shift", node.shape, shift, axis, mode)
    if mode == "constant":
        outside = _fill("shift", "fill", x, fill)
        return wrap(layout.reindex(node, node.shape, axes, outside) if axes else node, x._target)
    if type(fill) is not int or fill:
        _refuse_fill(mode, fill)
    return wrap(Node(REINDEX, axes, (node,), node.shape, node.dtype) if axes else node, x._target)


def roll(x: ArrayLike, /, shift: ShapeLike, axis: Axes = None) -> Array:
    """Moves the elements along axes; those that leave at one end return at the other.

    With `axis=None` they move through the flattened array. An amount may be a 0-d array, which is
    not evaluated.

    >>> import shoal as sh
    >>> sh.roll(sh.arange(4), 1)
    Array([3, 0, 1, 2], dtype=int64)
    """
    if type(x) is not Array:
        x = operands.as_array("roll", x)
    node = x._node or x._view.read()
    if axis is None:
        flat = wrap(layout.reshape(node, (node.size,)), x._target)
        return wrap(layout.reshape(node_of(roll(flat, shift, 0)), node.shape), x._target)
    if type(shift) is not int or type(axis) is not int:
        if _is_computed(shift):
            return _shift_by_arrays("roll", x, shift, axis, "wrap", 0)
        shift, axis = _plain("roll", shift, axis)
    axes = _shifted_axes("roll", node.shape, shift, axis, "wrap")
    return wrap(Node(REINDEX, axes, (node,), node.shape, node.dtype) if axes else node, x._target)


def _plain(name: str, shift: Any, axis: Any) -> tuple[Any, Any]:
    """As Python integers and tuples of them, which can key a cache."""
    amounts = shift if type(shift) is int else integers(name, "shift", shift)
    return amounts, None if axis is None else integers(name, "axis", axis)


@functools.lru_cache(maxsize=1024)
def _shifted_axes(name: str, shape: Shape, shift: Any, axis: Any, mode: str) -> tuple[Axis, ...]:
    """The attr of a shift's reindex, or nothing if no element moves."""
    _check_mode(name, mode)
    pairs = _paired(name, shape, integers(name, "shift", shift), axis)
    if 0 in shape:
        return ()
    offsets = [0] * len(shape)
    for number, amount in pairs:
        offsets[number] -= amount
    offsets = [_smallest_offset(offset, extent, mode) for offset, extent in zip(offsets, shape)]
    moved = [Axis(((a, 1),), at, mode) if at else ALONG[a] for a, at in enumerate(offsets)]
    return tuple(moved) if any(offsets) else ()


def _paired(name: str, shape: Shape, amounts: tuple[Any, ...], axis: Any) -> list[tuple[int, Any]]:
    """Each axis that is to move, with its amount."""
    if axis is None and len(amounts) != len(shape):
        raise ValueError(
            f"{name}: {len(amounts)} offset{'s' * (len(amounts) != 1)} for an array of shape "
            f"{shape}; give one per axis, or pass axis="
        )
    if name == "roll":  # which, as in NumPy, adds up the amounts for an axis that is repeated
        axes = tuple([one_axis(name, a, len(shape)) for a in integers(name, "axis", axis)])
        axes *= len(amounts) if len(axes) == 1 else 1
    else:
        axes = distinct_axes(name, axis, len(shape))
    amounts *= len(axes) if len(amounts) == 1 else 1
    if len(amounts) != len(axes):
        raise ValueError(f"{name}: {len(amounts)} offsets for {len(axes)} axes; give one per axis")
    return list(zip(axes, amounts))


def _is_computed(shift: Any) -> bool:
    return any(node_of(amount).kind is not CONSTANT for amount in operands.arrays_within(shift))


def _shift_by_arrays(name: str, x: Array, shift: Any, axis: Any, mode: str, fill: Any) -> Array:
    _check_mode(name, mode)
    target = operands.shared_target(name, (x, shift))
    amounts, pairs = tuple(shift) if is_sequence(shift) else (shift,), []
    for number, amount in _paired(name, x.shape, amounts, axis):
        if not isinstance(amount, Array):
            offset = _smallest_offset(integer(name, "shift", amount), x.shape[number] or 1, mode)
            pairs.append((number, constant(offset, INT64)))
        elif amount.dtype.kind in "iu" and not amount.ndim:
            pairs.append((number, node_of(amount)))
        else:
            raise TypeError(
                f"{name}: an amount must be one integer, not {amount.dtype} of shape {amount.shape}"
            )
    outside = None
    if mode == "constant":
        outside = _fill(name, "fill", x, fill)
    else:
        _refuse_fill(mode, fill)
    return wrap(computed_shifts.shifted(node_of(x), pairs, mode, outside), target)


def _smallest_offset(offset: int, extent: int, mode: str) -> int:
    """The offset nearest zero that reads the same elements, which leaves the widest interior."""
    if mode in ("edge", "constant"):
        limit = extent - (mode == "edge")
        return max(-limit, min(limit, offset))
    if extent == 1:
        return 0
    period = computed_shifts.period_of(mode, extent)
    return offset if 2 * abs(offset) <= period else (offset + period // 2) % period - period // 2


def pad(
    array: ArrayLike,
    pad_width: ArrayLike,
    mode: str = "constant",
    *,
    constant_values: Any = 0,
) -> Array:
    """Extends each axis, as `np.pad` does in modes constant, edge, wrap, reflect and symmetric.

    `pad_width` and `constant_values` are one value, one `(before, after)` pair, or a pair for
    each axis.

    >>> import shoal as sh
    >>> sh.pad(sh.asarray([1, 2, 3]), (2, 1), mode="reflect")
    Array([3, 2, 1, 2, 3, 2], dtype=int64)
    """
    x = operands.as_array("pad", array)
    _check_mode("pad", mode)
    node, widths = node_of(x), _widths(pad_width, x.shape)
    fill = None
    if mode != "constant":
        if not _is_default_fill(constant_values):
            raise ValueError(f'pad: mode="{mode}" does not use constant_values; leave it out')
        if any(extent == 0 and any(pair) for extent, pair in zip(x.shape, widths)):
            raise ValueError(f'pad: only mode="constant" can extend an empty axis of {x.shape}')
    elif is_sequence(constant_values):
        return wrap(_pad_each_side(x, widths, constant_values), x._target)
    else:
        fill = _fill("pad", "constant_values", x, constant_values)
    shape = tuple([before + n + after for n, (before, after) in zip(x.shape, widths)])
    if shape == x.shape:
        return wrap(node, x._target)
    layout.check_size("pad", shape)
    axes = [
        Axis(((axis, 1),), -before, mode) if before or after else ALONG[axis]
        for axis, (before, after) in enumerate(widths)
    ]
    if fill is None:  # every mode repeats an axis of length one
        axes = [layout.FIRST if n == 1 and a.mode else a for a, n in zip(axes, x.shape)]
    return wrap(layout.reindex(node, shape, tuple(axes), fill), x._target)


def _widths(pad_width: ArrayLike, shape: Shape) -> list[list[int]]:
    widths = np.asarray(pad_width)
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width must hold integers, not {pad_width!r}")
    if (widths < 0).any():
        raise ValueError(f"pad: pad_width {pad_width!r} is negative; slice the array to shrink it")
    _check_pairs("pad_width", widths.shape, shape)
    pairs: list[list[int]] = np.broadcast_to(widths, (len(shape), 2)).tolist()
    return pairs


def _check_pairs(what: str, given: Shape, shape: Shape) -> None:
    pairs = zip(given[::-1], (2, len(shape)))
    if len(given) > 2 or any(have not in (1, want) for have, want in pairs):
        raise ValueError(
            f"pad: {what} of shape {given} does not suit an array of shape {shape}; "
            "give one value, one (before, after) pair, or a pair for each axis"
        )


def _pad_each_side(x: Array, widths: list[list[int]], constant_values: Any) -> Node:
    """Axis by axis, so that the last axis fills the corners, as in NumPy."""
    target = operands.shared_target("pad", (x, constant_values))
    node, values = node_of(x), operands.to_node("pad", constant_values, target, x.dtype)
    _check_pairs("constant_values", values.shape, x.shape)
    values = layout.broadcast(values, (x.ndim, 2))
    for axis, pair in enumerate(widths):
        before, after = [
            layout.reindex(
                values,
                (*node.shape[:axis], width, *node.shape[axis + 1 :]),
                (Axis((), axis), Axis((), side)),
            )
            for side, width in enumerate(pair)
        ]
        node = layout.concat([before, node, after], axis)
    return node


def _fill(name: str, what: str, x: Array, value: Any) -> Node:
    node = operands.to_node(name, value, operands.shared_target(name, (x, value)), x.dtype)
    if node.shape:
        raise ValueError(f"{name}: {what} must be one number, not an array of shape {node.shape}")
    return node


def _is_default_fill(value: Any) -> bool:
    return type(value) in operands.PYTHON_SCALARS and not value


def _refuse_fill(mode: str, fill: Any) -> None:
    if not _is_default_fill(fill):
        raise ValueError(f'shift: mode="{mode}" does not use fill; pass mode="constant"')


def _check_mode(name: str, mode: str) -> None:
    if mode not in MODES:
        raise ValueError(f"{name}: mode {mode!r} is not supported; use one of {', '.join(MODES)}")
