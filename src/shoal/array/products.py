"""Outer and matrix products."""

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.handle import Array, wrap
from shoal.graph import layout
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import CALL, Call, Node
from shoal.graph.reductions import reduce

# Up to this many terms a result (colour channels, coordinates), a product is bound by memory, so
# fusing it with its neighbours gains more than BLAS's blocking would.
MAX_FUSED_TERMS = 8


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`result[i, j] = x1[i] * x2[j]`. Both are flattened first.

    >>> import shoal as sh
    >>> sh.outer(sh.asarray([1, 2]), sh.asarray([10, 20, 30])).tolist()
    [[10, 20, 30], [20, 40, 60]]
    """
    (a, b), target = operands.as_nodes("outer", (x1, x2))
    factors = [layout.reshape(a, (a.size, 1)), layout.reshape(b, (b.size,))]
    return wrap(apply("multiply", factors), target)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix product `x1 @ x2`, over the last two axes; the others broadcast.

    A 1-D operand is a row on the left and a column on the right. Integer products, dot products
    and products with a few terms fuse with their neighbours; the rest go to the target's BLAS.

    >>> import shoal as sh
    >>> sh.matmul(sh.asarray([[1, 2], [3, 4]]), sh.asarray([1, 10]))
    Array([21, 43], dtype=int64)
    """
    (a, b), target = operands.as_nodes("matmul", (x1, x2))
    if not a.shape or not b.shape:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} include a scalar; use * instead")
    rows, columns = a.shape[-2:-1], b.shape[1:][-1:]  # empty for a vector
    terms, b_terms = a.shape[-1], b.shape[-1 - len(columns)]
    if terms != b_terms:
        raise ValueError(
            f"matmul: shapes {a.shape} and {b.shape} do not align: "
            f"the first has {terms} columns and the second {b_terms} rows"
        )
    try:
        batch = layout.broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(
            f"matmul: the leading axes of shapes {a.shape} and {b.shape} cannot be broadcast"
        ) from None
    shape, dtype = batch + rows + columns, operands.promoted([a, b])
    a, b = cast(a, dtype), cast(b, dtype)
    is_dot = all(extent == 1 for extent in rows + columns)
    if dtype.kind in "fc" and terms > MAX_FUSED_TERMS and not is_dot and 0 not in shape:
        return wrap(Node(CALL, Call("matmul"), (a, b), shape, dtype), target)
    a = layout.reshape(a, (*a.shape[:-2], *(rows or (1,)), terms, 1))
    b = layout.reshape(b, (*b.shape[:-2], 1, terms, *(columns or (1,))))
    total = reduce("sum", apply("multiply", [a, b]), [len(batch) + 1])
    return wrap(layout.reshape(total, shape), target, is_scalar=True)
