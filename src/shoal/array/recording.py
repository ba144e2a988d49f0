"""Records element-wise operations.

Programs run `unary` and `binary` for every operator they evaluate, so the usual cases are built in
line here. They give the same nodes as `graph.elementwise.apply`, which handles everything.
"""

from functools import partial
from typing import Any

import numpy as np

from shoal.array import operands, selection
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph import elementwise, layout
from shoal.graph.constants import constant
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import cast, op_table
from shoal.graph.node import MAP, Node, Shape
from shoal.graph.ops import Op
from shoal.graph.site import current_site
from shoal.runtime.growth import relieve, watch
from shoal.targets.interface import Target

_new = object.__new__
# How a scalar's type appears among an operation's signatures. NumPy's floats are strong.
_KEYS: dict[type, Any] = {
    int: int,
    float: float,
    complex: complex,
    np.float32: "f",
    np.float64: "d",
}


def apply(name: str, *values: Any) -> Array:
    """An operation of the op table, on anything that users may pass."""
    op, target = op_table.get()[name], None
    shape: Shape = ()
    types, args = [], []
    for value in values:
        kind = type(value)
        if kind is Array and (target is None or value._target is target):
            target, value = value._target, value._node or value._view.read()
            types.append(value.dtype.char)
            if value.shape != shape and value.shape:
                shape = layout.broadcast_shapes(name, shape, value.shape) if shape else value.shape
        elif kind in operands.NUMPY_SCALARS:
            value = constant(value, operands.NUMPY_SCALARS[kind])
            types.append(value.dtype.char)
        else:
            types.append(kind)
        args.append(value)
    signature = op.signatures.get(tuple(types))
    if signature and target and name != "pow":
        try:
            for n, dtype in enumerate(signature[0]):
                arg = args[n]
                if type(arg) is not Node:
                    arg = constant(arg, dtype)
                elif arg.dtype is not dtype:
                    arg = cast(arg, dtype)
                args[n] = layout.broadcast(arg, shape) if arg.shape and arg.shape != shape else arg
            return _result(op, tuple(args), shape, signature[1], target)
        except OverflowError:
            pass  # an integer beyond the array's dtype, which can still be compared
    if selection.Selection in types:
        selected = selection.mapped(name, partial(apply, name), values)
        if selected is not None:
            return selected
    converted, target = operands.as_operands(name, values)
    return wrap(elementwise.apply(name, converted), target, is_scalar=True)


def unary(name: str, x: Any) -> Array:
    if type(x) is Array:
        a, op = x._node or x._view.read(), op_table.get()[name]
        if (signature := op.signatures.get((a.dtype.char,))) and signature[0][0] is a.dtype:
            return _result(op, (a,), a.shape, signature[1], x._target)
    return apply(name, x)


def binary(name: str, left: Any, right: Any) -> Array:
    op = op_table.get()[name]
    try:
        if type(left) is Array:
            a = left._node or left._view.read()
            if type(right) is Array:
                b = right._node or right._view.read()
                signature = op.signatures.get((a.dtype.char, b.dtype.char))
                if signature and left._target is right._target:
                    (a_dtype, b_dtype), dtype = signature
                    if a_dtype is not a.dtype or b_dtype is not b.dtype:
                        a, b = cast(a, a_dtype), cast(b, b_dtype)
                    if (shape := a.shape) != b.shape:
                        shape = layout.broadcast_shapes(name, shape, b.shape)
                        a = layout.broadcast(a, shape) if a.shape else a
                        b = layout.broadcast(b, shape) if b.shape else b
                    return _result(op, (a, b), shape, dtype, left._target)
            elif name == "pow":  # `elementwise` knows the other exponents that have shortcuts
                if type(right) is int and right == 2 and a.dtype.kind != "b":
                    return unary("square", left)
            elif signature := op.signatures.get((a.dtype.char, _KEYS.get(type(right), ""))):
                (a_dtype, b_dtype), dtype = signature
                args = a if a_dtype is a.dtype else cast(a, a_dtype), constant(right, b_dtype)
                return _result(op, args, a.shape, dtype, left._target)
        elif type(right) is Array:
            b = right._node or right._view.read()
            if signature := op.signatures.get((_KEYS.get(type(left), ""), b.dtype.char)):
                (a_dtype, b_dtype), dtype = signature
                args = constant(left, a_dtype), b if b_dtype is b.dtype else cast(b, b_dtype)
                return _result(op, args, b.shape, dtype, right._target)
    except OverflowError:
        pass
    return apply(name, left, right)


def _result(op: Op, args: tuple[Node, ...], shape: Shape, dtype: DType, target: Target) -> Array:
    """`wrap`, for one new node that is at least three calls below the user's line."""
    node = Node(MAP, op, args, shape, dtype)
    node.site = current_site(4)
    x = _new(Array)
    x._node = node
    x._target = target
    x._version = 0
    x._is_scalar = not shape
    if node.depth > watch.depth:
        relieve(node, target)
    return x


def in_place(name: str, x: Array, result: Array) -> Array:
    """The end of `x += y`, given `x + y`."""
    if x._is_scalar:
        return result
    if type(result) is not Array and selection.overwrite(name, x, result):
        return x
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
