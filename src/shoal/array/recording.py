"""Records element-wise operations.

Programs run `unary` and `binary` for every operator they evaluate, so those two build the usual
cases in line. They give the same nodes as `apply`, which handles everything.
"""

from typing import Any

import numpy as np

from shoal.array import operands
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph import elementwise
from shoal.graph.constants import constant
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import cast, op_table
from shoal.graph.node import MAP, Node, Shape
from shoal.graph.site import current_site
from shoal.runtime.growth import relieve, watch
from shoal.targets.interface import Target

_new = object.__new__


def apply(name: str, *values: Any) -> Array:
    """An operation of the op table, on anything that users may pass."""
    converted, target = operands.as_operands(name, values)
    return wrap(elementwise.apply(name, converted), target, is_scalar=True)


def unary(name: str, x: Any) -> Array:
    if type(x) is Array:
        a, op = x._node or x._view.read(), op_table.get()[name]
        if (signature := op.signatures.get((a.dtype.char,))) and signature[0][0] is a.dtype:
            return _result(Node(MAP, op, (a,), a.shape, signature[1]), x._target)
    return apply(name, x)


def binary(name: str, left: Any, right: Any) -> Array:
    op = op_table.get()[name]
    try:
        if type(left) is Array:
            a = left._node or left._view.read()
            if type(right) is Array:
                b = right._node or right._view.read()
                signature = op.signatures.get((a.dtype.char, b.dtype.char))
                if signature and a.shape == b.shape and left._target is right._target:
                    (a_dtype, b_dtype), dtype = signature
                    if a_dtype is not a.dtype or b_dtype is not b.dtype:
                        a, b = cast(a, a_dtype), cast(b, b_dtype)
                    return _result(Node(MAP, op, (a, b), a.shape, dtype), left._target)
            elif name == "pow":  # `apply` knows the other exponents that have shortcuts
                if type(right) is int and right == 2 and a.dtype.kind != "b":
                    return unary("square", left)
            elif signature := op.signatures.get((a.dtype.char, type(right))):
                (a_dtype, b_dtype), dtype = signature
                args = a if a_dtype is a.dtype else cast(a, a_dtype), constant(right, b_dtype)
                return _result(Node(MAP, op, args, a.shape, dtype), left._target)
        elif type(right) is Array:
            b = right._node or right._view.read()
            if signature := op.signatures.get((type(left), b.dtype.char)):
                (a_dtype, b_dtype), dtype = signature
                args = constant(left, a_dtype), b if b_dtype is b.dtype else cast(b, b_dtype)
                return _result(Node(MAP, op, args, b.shape, dtype), right._target)
    except OverflowError:
        pass  # an integer beyond the array's dtype, which `apply` can still compare
    return apply(name, left, right)


def _result(node: Node, target: Target) -> Array:
    """`wrap`, for one new node that is three calls below the user's line."""
    node.site = current_site(4)
    x = _new(Array)
    x._node = node
    x._target = target
    x._version = 0
    x._is_scalar = not node.shape
    if node.depth > watch.depth:
        relieve(node, target)
    return x


def in_place(name: str, x: Array, result: Array) -> Array:
    """The end of `x += y`, given `x + y`."""
    if x._is_scalar:
        return result
    node, shape, dtype = node_of(result), x.shape, x.dtype
    if node.shape != shape or node.dtype is not dtype:
        check_output(name, node, shape, dtype)
        node = cast(node, dtype)
    assign(x, node)
    return x


def check_output(name: str, result: Node, shape: Shape, dtype: DType) -> None:
    if result.shape != shape:
        raise ValueError(
            f"{name}: a result of shape {result.shape} cannot be written to an array of shape "
            f"{shape}; bind it to a name instead, as in `x = x + y`"
        )
    if not np.can_cast(result.dtype, dtype, "same_kind"):
        raise TypeError(
            f"{name}: a {result.dtype} result cannot be written to an array of {dtype}; "
            "convert one with astype, or bind the result to a name, as in `x = x + y`"
        )
