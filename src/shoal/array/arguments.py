"""Checks the arguments that are not arrays: integers, axes and shapes."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

from shoal.graph.layout import MAX_RANK, check_size
from shoal.graph.node import Shape
from shoal.targets.interface import Target

ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = ShapeLike | None
Device: TypeAlias = str | Target | None


def integer(name: str, what: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        if hasattr(value, "__array_namespace__") and value.dtype.kind in "iu" and not value.ndim:
            raise  # a traced integer, whose own message says more
        raise TypeError(f"{name}: {what} must be an integer, not {value!r}") from None


def is_sequence(value: Any) -> bool:
    if isinstance(value, tuple | list | range):
        return True
    return not isinstance(value, type) and getattr(value, "ndim", 0) > 0  # `float32` has an `ndim`


def integers(name: str, what: str, values: Any) -> tuple[int, ...]:
    """One integer or a sequence of them."""
    return tuple([integer(name, what, v) for v in (values if is_sequence(values) else (values,))])


def packed(args: tuple[Any, ...]) -> Any:
    """Methods take `f(2, 3)` for `f((2, 3))`."""
    return args[0] if len(args) == 1 else args


def one_axis(name: str, axis: Any, ndim: int) -> int:
    number = axis if type(axis) is int else integer(name, "axis", axis)
    if not -ndim <= number < ndim:
        raise AxisError(number, ndim, name)
    return number % ndim


def distinct_axes(name: str, axis: Axes, ndim: int) -> tuple[int, ...]:
    """None means all of them."""
    if axis is None:
        return tuple(range(ndim))
    axes = tuple([one_axis(name, a, ndim) for a in integers(name, "axis", axis)])
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name}: {axis} repeats an axis; give each one once")
    return axes


def checked_shape(name: str, shape: ShapeLike) -> Shape:
    extents = integers(name, "each extent of a shape", shape)
    if min(extents, default=0) < 0:
        raise ValueError(f"{name}: shape {extents} has a negative extent")
    check_rank(name, len(extents))
    check_size(name, extents)
    return extents


def check_rank(name: str, ndim: int) -> None:
    if ndim > MAX_RANK:
        raise ValueError(f"{name}: an array has at most {MAX_RANK} axes, not {ndim}")
