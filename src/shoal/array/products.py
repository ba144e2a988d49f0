"""Products of vectors, matrices and tensors."""

from collections.abc import Sequence
from typing import SupportsIndex

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import (
    ShapeLike,
    check_rank,
    distinct_axes,
    integer,
    is_sequence,
    one_axis,
)
from shoal.array.calls import from_last, to_last
from shoal.array.contraction import Factor, contract, matrix_product
from shoal.array.handle import Array, wrap
from shoal.array.outputs import Output, deliver
from shoal.graph import layout
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Axis, Node, Shape
from shoal.graph.reductions import reduce
from shoal.targets.interface import Target


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`result[i, j] = x1[i] * x2[j]`. Both are flattened first.

    >>> import shoal as sh
    >>> sh.outer(sh.asarray([1, 2]), sh.asarray([10, 20, 30])).tolist()
    [[10, 20, 30], [20, 40, 60]]
    """
    (a, b), target = operands.as_nodes("outer", (x1, x2))
    factors = [layout.reshape(a, (a.size, 1)), layout.reshape(b, (b.size,))]
    return wrap(apply("multiply", factors), target)


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Output = None) -> Array:
    """The matrix product `x1 @ x2`, over the last two axes; the others broadcast.

    A 1-D operand is a row on the left and a column on the right. Integer products, dot products
    and products with a few terms fuse with their neighbours; the rest go to the target's BLAS.

    >>> import shoal as sh
    >>> sh.matmul(sh.asarray([[1, 2], [3, 4]]), sh.asarray([1, 10]))
    Array([21, 43], dtype=int64)
    """
    a, b, target = _factors("matmul", x1, x2)
    if not a.shape or not b.shape:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} include a scalar; use * instead")
    rows, columns = a.shape[-2:-1], b.shape[1:][-1:]  # empty for a vector
    terms, b_terms = a.shape[-1], b.shape[-1 - len(columns)]
    if terms != b_terms:
        raise ValueError(
            f"matmul: shapes {a.shape} and {b.shape} do not align: "
            f"the first has {terms} columns and the second {b_terms} rows"
        )
    batch = shared_batch("matmul", a.shape, b.shape, core_rank=2)
    a = a if rows else layout.reshape(a, (1, terms))
    b = b if columns else layout.reshape(b, (terms, 1))
    product = layout.reshape(matrix_product(a, b), batch + rows + columns)
    return deliver("matmul", wrap(product, target, is_scalar=True), out)


def dot(a: ArrayLike, b: ArrayLike, /, out: Output = None) -> Array:
    """Sums products over the last axis of `a` and the second last, or the only, axis of `b`.

    >>> import shoal as sh
    >>> sh.dot(sh.asarray([1, 2]), sh.asarray([10, 100]))
    Array(210, dtype=int64)
    """
    x, y, target = _factors("dot", a, b)
    axes = ([len(x.shape) - 1], [max(len(y.shape) - 2, 0)]) if x.shape and y.shape else ([], [])
    return deliver("dot", wrap(_contracted("dot", x, y, *axes), target, is_scalar=True), out, "no")


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sums products over the last axis of each, for every pair of vectors.

    >>> import shoal as sh
    >>> sh.inner(sh.asarray([[1, 2], [3, 4]]), sh.asarray([10, 100]))
    Array([210, 430], dtype=int64)
    """
    x, y, target = _factors("inner", a, b)
    axes = ([len(x.shape) - 1], [len(y.shape) - 1]) if x.shape and y.shape else ([], [])
    return wrap(_contracted("inner", x, y, *axes), target, is_scalar=True)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[ShapeLike] = 2) -> Array:
    """Sums products over pairs of axes: two lists, or the last `axes` of `x1` and first of `x2`.

    >>> import shoal as sh
    >>> sh.tensordot(sh.ones((2, 3, 4)), sh.ones((4, 3, 5)), ([1, 2], [1, 0])).shape
    (2, 5)
    """
    a, b, target = _factors("tensordot", x1, x2)
    if not isinstance(axes, Sequence) and not is_sequence(axes):
        count = integer("tensordot", "axes", axes)
        if not 0 <= count <= min(len(a.shape), len(b.shape)):
            raise ValueError(f"tensordot: shapes {a.shape} and {b.shape} cannot share {count} axes")
        axes = range(-count, 0), range(count)
    pair: Sequence[ShapeLike] = axes  # type: ignore[assignment]
    if len(pair) != 2:
        raise ValueError(f"tensordot: axes must be an integer or two lists of axes, not {axes}")
    a_axes, b_axes = (distinct_axes("tensordot", own, len(x.shape)) for own, x in zip(pair, (a, b)))
    return wrap(_contracted("tensordot", a, b, a_axes, b_axes), target)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> Array:
    """`sum(conj(x1) * x2)` along an axis. The other axes broadcast.

    >>> import shoal as sh
    >>> sh.vecdot(sh.asarray([[1, 2], [3, 4]]), sh.asarray([[1, 0], [1, 1]]))
    Array([1, 7], dtype=int64)
    """
    a, b, target = _factors("vecdot", x1, x2)
    if not a.shape or not b.shape:
        raise ValueError(f"vecdot: shapes {a.shape} and {b.shape} include a scalar; use * instead")
    a, b = _vectors_last("vecdot", a, axis), _vectors_last("vecdot", b, axis)
    return wrap(_conjugate_dot("vecdot", a, b), target, is_scalar=True)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """`sum(conj(a) * b)`. Both are flattened first.

    >>> import shoal as sh
    >>> sh.vdot(sh.asarray([1j, 2]), sh.asarray([1j, 2]))
    Array(5.+0.j, dtype=complex128)
    """
    x, y, target = _factors("vdot", a, b)
    x, y = layout.reshape(x, (x.size,)), layout.reshape(y, (y.size,))
    return wrap(_conjugate_dot("vdot", x, y), target, is_scalar=True)


def cross(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> Array:
    """The cross products of vectors of length 3. `axis` stands for all three other axes.

    >>> import shoal as sh
    >>> sh.cross(sh.asarray([1, 0, 0]), sh.asarray([0, 1, 0]))
    Array([0, 0, 1], dtype=int64)
    """
    x, y, target = _factors("cross", x1, x2)
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = _vectors_last("cross", x, axisa), _vectors_last("cross", y, axisb)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(
            f"cross: shapes {x.shape} and {y.shape} must both hold vectors of length 3; "
            "in a plane, write `a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]`"
        )
    rank = len(shared_batch("cross", a.shape, b.shape, core_rank=1))

    def term(i: int, j: int) -> Node:
        return apply("multiply", [_component(a, i), _component(b, j)])

    parts = [apply("subtract", [term(i, j), term(j, i)]) for i, j in ((1, 2), (2, 0), (0, 1))]
    vectors = operands.stacked("cross", parts, rank)
    return wrap(from_last(vectors, [one_axis("cross", axisc, rank + 1)]), target)


def kron(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The Kronecker product: a block for each element of `a`, which is that element times `b`.

    >>> import shoal as sh
    >>> sh.kron(sh.asarray([1, 10]), sh.asarray([1, 2, 3]))
    Array([ 1,  2,  3, 10, 20, 30], dtype=int64)
    """
    x, y, target = _factors("kron", a, b)
    rank = max(len(x.shape), len(y.shape))
    check_rank("kron", 2 * rank)
    blocks, within = ((1,) * (rank - len(node.shape)) + node.shape for node in (x, y))
    x = layout.reshape(x, tuple([n for extent in blocks for n in (extent, 1)]))
    y = layout.reshape(y, tuple([n for extent in within for n in (1, extent)]))
    shape = tuple([m * n for m, n in zip(blocks, within)])
    return wrap(layout.reshape(apply("multiply", [x, y]), shape), target, is_scalar=True)


def shared_batch(name: str, first: Shape, second: Shape, core_rank: int) -> Shape:
    """The shape that all but the last `core_rank` axes broadcast to."""
    try:
        return layout.broadcast_shapes(name, first[:-core_rank], second[:-core_rank])
    except ValueError:
        raise ValueError(
            f"{name}: the leading axes of shapes {first} and {second} cannot be broadcast"
        ) from None


def _factors(name: str, x1: ArrayLike, x2: ArrayLike) -> tuple[Node, Node, Target]:
    (a, b), target = operands.as_nodes(name, (x1, x2))
    dtype = a.dtype if a.dtype is b.dtype else operands.promoted([a, b])
    return cast(a, dtype), cast(b, dtype), target


def _contracted(name: str, a: Node, b: Node, a_axes: Sequence[int], b_axes: Sequence[int]) -> Node:
    if [a.shape[axis] for axis in a_axes] != [b.shape[axis] for axis in b_axes]:
        raise ValueError(
            f"{name}: shapes {a.shape} and {b.shape} do not align: axes {list(a_axes)} of the "
            f"first must be as long as axes {list(b_axes)} of the second"
        )
    rank, partners = len(a.shape), dict(zip(b_axes, a_axes))
    check_rank(name, rank + len(b.shape) - len(partners))
    first = Factor(a, tuple(range(rank)))
    second = Factor(b, tuple([partners.get(axis, rank + axis) for axis in range(len(b.shape))]))
    return contract(first, second, set(first.labels) ^ set(second.labels)).node


def _conjugate_dot(name: str, a: Node, b: Node) -> Node:
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"{name}: vectors of lengths {a.shape[-1]} and {b.shape[-1]} do not align")
    batch = shared_batch(name, a.shape, b.shape, core_rank=1)
    products = apply("multiply", [apply("conj", [a]) if a.dtype.kind == "c" else a, b])
    return layout.reshape(reduce("sum", products, [len(batch)]), batch)


def _vectors_last(name: str, node: Node, axis: SupportsIndex) -> Node:
    return to_last(node, [one_axis(name, axis, len(node.shape))])


def _component(vectors: Node, position: int) -> Node:
    batch = vectors.shape[:-1]
    return layout.reindex(vectors, batch, (*layout.ALONG[: len(batch)], Axis((), position)))
