"""Powers and chains of matrices, and the standard's forms of some functions of `shoal` itself."""

from collections.abc import Sequence

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import diagonals, operands, products
from shoal.array.arguments import integer
from shoal.array.grids import eye
from shoal.array.handle import Array
from shoal.array.shaping import broadcast_to
from shoal.linalg.matrices import check_square
from shoal.linalg.solvers import inv


def matrix_power(x: ArrayLike, n: int, /) -> Array:
    """The product of `n` copies of a square matrix, or of `-n` copies of its inverse.

    >>> import shoal as sh
    >>> sh.linalg.matrix_power(sh.asarray([[1, 1], [1, 0]]), 10).tolist()
    [[89, 55], [55, 34]]
    """
    x, n = operands.as_array("matrix_power", x), integer("matrix_power", "n", n)
    check_square("matrix_power", x.shape)
    if n == 0:
        return broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x._target), x.shape).copy()
    base = result = inv(x) if n < 0 else x.copy()
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result


def multi_dot(arrays: Sequence[ArrayLike], /) -> Array:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors.

    >>> import shoal as sh
    >>> sh.linalg.multi_dot([sh.ones(2), sh.ones((2, 3)), sh.ones((3, 2))])
    Array([6., 6.], dtype=float64)
    """
    with operands.shared_target("multi_dot", arrays):
        chain = [operands.as_array("multi_dot", x) for x in arrays]
    if len(chain) == 2:
        return products.dot(chain[0], chain[1])
    ends, middle = chain[:1] + chain[-1:], chain[1:-1]
    if not middle or {x.ndim for x in middle} != {2} or not {x.ndim for x in ends} <= {1, 2}:
        shapes = [x.shape for x in chain]
        raise ValueError(f"multi_dot: needs two or more matrices, not shapes {shapes}")
    first, *inner = [len(x) for x in chain]
    sides = [first if chain[0].ndim == 2 else 1, *inner, (*chain[-1].shape, 1)[1]]
    # For each run of the chain: the least cost of its product, and where that splits it.
    best = {(start, start + 1): (0, 0) for start in range(len(chain))}
    for length in range(2, len(chain) + 1):
        for start, stop in enumerate(range(length, len(chain) + 1)):
            best[start, stop] = min(
                (
                    best[start, at][0] + best[at, stop][0] + sides[start] * sides[at] * sides[stop],
                    at,
                )
                for at in range(start + 1, stop)
            )

    def product(start: int, stop: int) -> Array:
        at = best[start, stop][1]
        return product(start, at) @ product(at, stop) if at else chain[start]

    return product(0, len(chain))


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`result[i, j] = x1[i] * x2[j]`, for two vectors.

    >>> import shoal as sh
    >>> sh.linalg.outer(sh.asarray([1, 2]), sh.asarray([10, 20])).tolist()
    [[10, 20], [20, 40]]
    """
    with operands.shared_target("outer", (x1, x2)):
        a, b = operands.as_array("outer", x1), operands.as_array("outer", x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer: shapes {a.shape} and {b.shape} are not vectors; use sh.outer")
    return products.outer(a, b)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of vectors of length 3, which lie along `axis`.

    >>> import shoal as sh
    >>> sh.linalg.cross(sh.asarray([1, 0, 0]), sh.asarray([0, 1, 0]))
    Array([0, 0, 1], dtype=int64)
    """
    return products.cross(x1, x2, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of the last two axes. `sh.diagonal` takes the first two.

    >>> import shoal as sh
    >>> sh.linalg.diagonal(sh.arange(8).reshape(2, 2, 2)).tolist()
    [[0, 3], [4, 7]]
    """
    return diagonals.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of a diagonal of the last two axes. `sh.trace` takes the first two.

    >>> import shoal as sh
    >>> sh.linalg.trace(sh.arange(8).reshape(2, 2, 2))
    Array([ 3, 11], dtype=int64)
    """
    return diagonals.trace(x, offset, -2, -1, dtype)
