"""What the ufuncs that are not in the op table record. `ufuncs` gives them their options."""

import math

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.handle import Array, node_of, wrap
from shoal.array.selection import deferring
from shoal.graph.dtypes import FLOAT32, FLOAT64
from shoal.graph.elementwise import apply, as_node, cast, type_of
from shoal.graph.node import Node
from shoal.graph.ops import common_type


@deferring
def positive(x: ArrayLike) -> Array:
    x = operands.as_array("positive", x)
    if x.dtype.kind == "b":
        raise TypeError("positive: not defined for bool; convert with astype")
    return wrap(node_of(x), x._target, is_scalar=True)


@deferring
def rint(x: ArrayLike) -> Array:
    x = operands.as_array("rint", x)
    node = cast(node_of(x), common_type(x.dtype, FLOAT32))
    return wrap(apply("round", [node]), x._target, is_scalar=True)


@deferring
def fabs(x: ArrayLike) -> Array:
    x = operands.as_array("fabs", x)
    return wrap(apply("abs", [_real_float("fabs", x)]), x._target, is_scalar=True)


@deferring
def degrees(x: ArrayLike) -> Array:
    return _scaled("degrees", x, 180, math.pi)


@deferring
def radians(x: ArrayLike) -> Array:
    return _scaled("radians", x, math.pi, 180)


def _scaled(name: str, x: ArrayLike, numerator: float, denominator: float) -> Array:
    x = operands.as_array(name, x)
    node = _real_float(name, x)
    ratio = node.dtype.type(numerator) / node.dtype.type(denominator)  # rounded as NumPy's is
    return wrap(apply("multiply", [node, float(ratio)]), x._target, is_scalar=True)


def _real_float(name: str, x: Array) -> Node:
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: not defined for {x.dtype}; take .real or abs first")
    return cast(node_of(x), common_type(x.dtype, FLOAT32))


@deferring
def fmin(x1: ArrayLike, x2: ArrayLike) -> Array:
    return _skipping_nan("fmin", "minimum", x1, x2)


@deferring
def fmax(x1: ArrayLike, x2: ArrayLike) -> Array:
    return _skipping_nan("fmax", "maximum", x1, x2)


def _skipping_nan(name: str, op: str, x1: ArrayLike, x2: ArrayLike) -> Array:
    given, target = operands.as_operands(name, (x1, x2))
    a, b = [as_node(operand, operands.promoted(given)) for operand in given]
    node = apply(op, [a, b])
    if node.dtype.kind in "fc":
        node = apply("where", [apply("isnan", [a]), b, node])
        node = apply("where", [apply("isnan", [b]), a, node])
    return wrap(node, target, is_scalar=True)


@deferring
def float_power(x1: ArrayLike, x2: ArrayLike) -> Array:
    given, target = operands.as_operands("float_power", (x1, x2))
    dtype = common_type(*map(type_of, given), FLOAT64)
    return wrap(apply("pow", [as_node(x, dtype) for x in given]), target, is_scalar=True)
