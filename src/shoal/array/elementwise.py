"""The element-wise functions that are more than one entry of the op table on two operands."""

import math
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import compaction, operands, recording
from shoal.array.arguments import integer
from shoal.array.handle import Array, node_of, view_of, wrap
from shoal.array.selection import deferring
from shoal.array.views import Part, Reshape
from shoal.graph import dtypes, layout
from shoal.graph.elementwise import apply, as_node, cast
from shoal.graph.node import Node

_DIGITS_TO_OVERFLOW = 309  # of float64


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(condition: ArrayLike, x1: Any = None, x2: Any = None, /) -> Array | tuple[Array, ...]:
    """`x1` where `condition` is true, and `x2` elsewhere. With neither, `nonzero(condition)`.

    >>> import shoal as sh
    >>> sh.where(sh.arange(4) > 1, 1.5, 0)
    Array([0. , 0. , 1.5, 1.5], dtype=float64)
    """
    if x1 is None or x2 is None:
        if x1 is not x2:
            raise ValueError("where: give both x1 and x2, or neither")
        return compaction.nonzero(condition)
    return recording.apply("where", condition, x1, x2)


def fma(a: ArrayLike, b: ArrayLike, c: ArrayLike, /) -> Array:
    """`a * b + c`, rounded once.

    >>> import shoal as sh
    >>> float(sh.fma(0.1, 10.0, -1.0)), 0.1 * 10.0 - 1.0
    (5.551115123125783e-17, 0.0)
    """
    return recording.apply("fma", a, b, c)


def positive(x: ArrayLike, /) -> Array:
    """`+x`: a copy.

    >>> import shoal as sh
    >>> sh.positive(sh.asarray([-1, 2]))
    Array([-1,  2], dtype=int64)
    """
    x = operands.as_array("positive", x)
    if x.dtype.kind == "b":
        raise TypeError("positive: not defined for bool; convert with astype")
    return wrap(node_of(x), x._target, is_scalar=True)


def real(x: ArrayLike, /) -> Array:
    """A view of the real parts.

    >>> import shoal as sh
    >>> sh.real(sh.asarray([1 + 2j]))
    Array([1.], dtype=float64)
    """
    x = operands.as_array("real", x)
    return _part(x, "real") if x.dtype.kind == "c" else x


def imag(x: ArrayLike, /) -> Array:
    """A view of the imaginary parts, which for a real array are read-only zeros.

    >>> import shoal as sh
    >>> sh.imag(sh.asarray([1 + 2j]))
    Array([2.], dtype=float64)
    """
    x = operands.as_array("imag", x)
    if x.dtype.kind == "c":
        return _part(x, "imag")
    zeros = wrap(layout.full(x.shape, 0, x.dtype), x._target)
    return view_of(zeros, Reshape(x.shape), is_writable=False)


def _part(x: Array, name: str) -> Array:
    if x._is_scalar:
        return recording.unary(name, x)
    return view_of(x, Part(x.shape, name), dtypes.component(x.dtype))


@deferring
def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """`x` brought within the bounds that are given. NaN stays NaN.

    >>> import shoal as sh
    >>> sh.clip(sh.arange(5), 1, 3)
    Array([1, 1, 2, 3, 3], dtype=int64)
    """
    with operands.shared_target("clip", (x, min, max)):
        x = operands.as_array("clip", x)
    if x.dtype.kind in "iu":  # as in NumPy, a bound beyond the dtype's range is no bound
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    bounds = {op: bound for op, bound in (("maximum", min), ("minimum", max)) if bound is not None}
    values, target = operands.as_operands("clip", (x, *bounds.values()))
    layout.broadcast_shapes("clip", *[value.shape for value in values if isinstance(value, Node)])
    node = as_node(values[0], operands.promoted(values))
    for op, value in zip(bounds, values[1:]):
        node = apply(op, [node, value])
    return wrap(node, target, is_scalar=True)


@deferring
def round(x: ArrayLike, /, decimals: int = 0) -> Array:
    """The nearest multiple of `10 ** -decimals`. Halves go to the even one.

    >>> import shoal as sh
    >>> sh.round(sh.asarray([0.5, 1.5, 2.26])), sh.round(sh.asarray(2.26), 1)
    (Array([0., 2., 2.], dtype=float64), Array(2.3, dtype=float64))
    """
    x = operands.as_array("round", x)
    node = _rounded(node_of(x), integer("round", "decimals", decimals))
    return wrap(node, x._target, is_scalar=True)


def _rounded(node: Node, decimals: int) -> Node:
    """With NumPy's sequence of roundings."""
    if node.dtype.kind in "biu" and decimals >= 0:
        return node
    if decimals == 0:
        return apply("round", [node])
    if node.dtype.kind == "c":
        return apply("complex", [_rounded(apply(p, [node]), decimals) for p in ("real", "imag")])
    scale = math.prod([10.0] * min(abs(decimals), _DIGITS_TO_OVERFLOW))
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    return cast(apply(back, [apply("round", [apply(there, [node, scale])]), scale]), node.dtype)
