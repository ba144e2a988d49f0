"""The element-wise functions that are more than one entry of the op table on two operands."""

import math
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from shoal.array import compaction, operands, outputs, recording
from shoal.array.arguments import integer
from shoal.array.handle import Array, node_of, view_of, wrap
from shoal.array.outputs import Output
from shoal.array.selection import deferring
from shoal.array.views import Part, Reshape
from shoal.graph import dtypes, layout
from shoal.graph.elementwise import Weak, apply, as_node, cast
from shoal.graph.node import Node
from shoal.graph.ops import common_type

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
    if _is_weak(x1) and _is_weak(x2):
        (_, *sides), target = operands.as_operands("where", (np.True_, x1, x2))
        target = condition.device if isinstance(condition, Array) else target
        if (dtype := target.default_dtype(usual := operands.promoted(sides))) is not usual:
            x1 = wrap(operands.to_node("where", x1, target, dtype), target)
    return recording.apply("where", condition, x1, x2)


def _is_weak(x: Any) -> bool:
    if type(x) is Array or not isinstance(x, Array):
        return type(x) in operands.PYTHON_SCALARS
    return not x.ndim and isinstance(x._operand(), Weak)


def fma(a: ArrayLike, b: ArrayLike, c: ArrayLike, /) -> Array:
    """`a * b + c`, rounded once.

    >>> import shoal as sh
    >>> float(sh.fma(0.1, 10.0, -1.0)), 0.1 * 10.0 - 1.0
    (5.551115123125783e-17, 0.0)
    """
    return recording.apply("fma", a, b, c)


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
def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    *,
    out: Output = None,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
) -> Array:
    """`x` brought within the bounds that are given. NaN stays NaN.

    `a_min` and `a_max` are NumPy's older names for the bounds.

    >>> import shoal as sh
    >>> sh.clip(sh.arange(5), 1, 3)
    Array([1, 1, 2, 3, 3], dtype=int64)
    """
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("clip: a_min and a_max mean the same as min and max; give each bound once")
    min, max = a_min if min is None else min, a_max if max is None else max
    with operands.shared_target("clip", (x, min, max, out)):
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
    return outputs.deliver_elements("clip", wrap(node, target, is_scalar=True), out)


@deferring
def round(x: ArrayLike, /, decimals: int = 0, *, out: Output = None) -> Array:
    """The nearest multiple of `10 ** -decimals`. Halves go to the even one.

    >>> import shoal as sh
    >>> sh.round(sh.asarray([0.5, 1.5, 2.26])), sh.round(sh.asarray(2.26), 1)
    (Array([0., 2., 2.], dtype=float64), Array(2.3, dtype=float64))
    """
    with operands.shared_target("round", (x, out)):
        x = operands.as_array("round", x)
    node = _rounded(node_of(x), integer("round", "decimals", decimals))
    return outputs.deliver_elements("round", wrap(node, x._target, is_scalar=True), out)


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


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """`x1 // x2` and `x1 % x2`.

    >>> import shoal as sh
    >>> [part.tolist() for part in sh.divmod([7, -7], 2)]
    [[3, -4], [1, 1]]
    """
    return recording.binary("floor_divide", x1, x2), recording.binary("remainder", x1, x2)


@deferring
def angle(z: ArrayLike, /, deg: bool = False) -> Array:
    """The angle of a complex number from the positive real axis, in radians or in degrees.

    >>> import shoal as sh
    >>> print(sh.angle([1j, -1], deg=True))
    [ 90. 180.]
    """
    z = operands.as_array("angle", z)
    radians = recording.binary("atan2", *((z.imag, z.real) if z.dtype.kind == "c" else (0, z)))
    return radians * (180 / math.pi) if deg else radians


@deferring
def sinc(x: ArrayLike, /) -> Array:
    """`sin(pi * x) / (pi * x)`, and 1 at zero.

    >>> import shoal as sh
    >>> print(sh.sinc([0.0, 0.5]))
    [1.         0.63661977]
    """
    x = operands.as_array("sinc", x)
    phase = apply("multiply", [cast(node_of(x), common_type(x.dtype, float)), math.pi])
    ratio = apply("divide", [apply("sin", [phase]), phase])
    return wrap(apply("where", [phase, ratio, 1]), x._target, is_scalar=True)


@deferring
def nan_to_num(
    x: ArrayLike,
    /,
    *,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Array:
    """`x` with NaN and the infinities replaced: by default with 0 and the extreme finite numbers.

    With `copy=False`, an array is changed in place.

    >>> import shoal as sh
    >>> print(sh.nan_to_num([sh.nan, sh.inf, 2.0], posinf=9))
    [0. 9. 2.]
    """
    with operands.shared_target("nan_to_num", (x, nan, posinf, neginf)) as target:
        node = node_of(operands.as_array("nan_to_num", x))
    if node.dtype.kind in "fc":
        dtype = dtypes.component(node.dtype)
        largest = float(np.finfo(dtype).max)
        given = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
        fills = [operands.to_node("nan_to_num", value, target, dtype) for value in given]
        for fill in fills:
            operands.check_broadcast("nan_to_num", fill.shape, node.shape)
        node = _made_finite(node, *fills)
    out = x if not copy and isinstance(x, Array | np.ndarray) else None
    return outputs.deliver("nan_to_num", wrap(node, target, is_scalar=True), out)


def _made_finite(node: Node, nan: Node, above: Node, below: Node) -> Node:
    if node.dtype.kind == "c":
        parts = [apply(part, [node]) for part in ("real", "imag")]
        return apply("complex", [_made_finite(part, nan, above, below) for part in parts])
    result = apply("where", [apply("equal", [node, -math.inf]), below, node])
    result = apply("where", [apply("equal", [node, math.inf]), above, result])
    return apply("where", [apply("isnan", [node]), nan, result])
