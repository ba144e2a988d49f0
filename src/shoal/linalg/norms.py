"""Norms of vectors and of matrices. All but those of singular values fuse with their neighbours."""

import math
from numbers import Real
from typing import TypeAlias

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from shoal.array import reductions
from shoal.array.arguments import Axes, distinct_axes
from shoal.array.elementwise import where
from shoal.array.handle import Array, node_of, wrap
from shoal.array.shaping import moveaxis
from shoal.array.ufuncs import isnan, sqrt, square
from shoal.graph import layout
from shoal.linalg.factorisations import svdvals
from shoal.linalg.matrices import as_floats, as_matrices
from shoal.linalg.solvers import inv

Order: TypeAlias = float | str | None


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` over the given axes, or all of them.

    An `ord` of `inf` or `-inf` gives the greatest or least magnitude, and 0 counts the non-zeros.

    >>> import shoal as sh
    >>> sh.linalg.vector_norm(sh.asarray([[3.0, 4.0], [5.0, 12.0]]), axis=1)
    Array([ 5., 13.], dtype=float64)
    """
    x = as_floats("vector_norm", x)
    return _of_vectors("vector_norm", x, ord, distinct_axes("vector_norm", axis, x.ndim), keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Order = "fro") -> Array:
    """A norm of each matrix: "fro" (Frobenius), "nuc" (the sum of singular values), or a number.

    1, 2 and `inf` give the greatest column sum, singular value and row sum; -1, -2 and `-inf` the
    least.

    >>> import shoal as sh
    >>> sh.linalg.matrix_norm(sh.asarray([[1.0, -2.0], [3.0, 4.0]]), ord=1)
    Array(6., dtype=float64)
    """
    x = as_floats("matrix_norm", x)
    axes = distinct_axes("matrix_norm", (-2, -1), x.ndim)
    return _of_matrices("matrix_norm", x, ord, axes, keepdims)


def norm(x: ArrayLike, /, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """`vector_norm` over one axis, or `matrix_norm` over two. By default, the 2-norm of all of `x`.

    >>> import shoal as sh
    >>> sh.linalg.norm(sh.asarray([3, 4]))
    Array(5., dtype=float64)
    """
    x = as_floats("norm", x)
    axes = distinct_axes("norm", axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _of_vectors("norm", x, ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError(
            f"norm: takes one axis or two, not {len(axes)} of shape {x.shape}; "
            "pass axis=, or use vector_norm"
        )
    return _of_matrices("norm", x, ord, axes, keepdims)


def cond(x: ArrayLike, /, p: Order = None) -> Array:
    """The condition number: the `matrix_norm` of order `p`, by default 2, times the inverse's.

    >>> import shoal as sh
    >>> sh.linalg.cond(sh.asarray([[8.0, 0.0], [0.0, 2.0]]))
    Array(4., dtype=float64)
    """
    x = as_matrices("cond", x)
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"cond: not defined for the empty matrices of shape {x.shape}")
    if p in (None, 2, -2):
        values = svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        ratio = matrix_norm(x, ord=p) * matrix_norm(inv(x), ord=p)
    return where(isnan(ratio) & ~reductions.any(isnan(x), (-2, -1)), math.inf, ratio)


def sum_of_squares(x: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
    squares = square(x.real) + square(x.imag) if x.dtype.kind == "c" else square(x)
    return reductions.sum(squares, axes, keepdims=keepdims)


def _of_vectors(name: str, x: Array, ord: Order, axes: tuple[int, ...], keepdims: bool) -> Array:
    if ord is not None and not isinstance(ord, Real):
        raise ValueError(f"{name}: the order of a vector norm must be a number, not {ord!r}")
    power = 2.0 if ord is None else float(ord)
    if power == 2:
        return sqrt(sum_of_squares(x, axes, keepdims))
    if math.isinf(power):
        return _extreme(abs(x), axes, power, keepdims)
    if power == 0:
        return reductions.sum(x != 0, axes, x.real.dtype, keepdims=keepdims)
    return reductions.sum(abs(x) ** power, axes, keepdims=keepdims) ** (1 / power)


def _of_matrices(name: str, x: Array, ord: Order, axes: tuple[int, ...], keepdims: bool) -> Array:
    down, across = axes
    match ord:
        case None | "fro" | "f":
            result = sqrt(sum_of_squares(x, axes, keepdims=False))
        case "nuc":
            result = reductions.sum(svdvals(moveaxis(x, axes, (-2, -1))), -1)
        case 2 | -2:
            result = _extreme(svdvals(moveaxis(x, axes, (-2, -1))), (-1,), ord)
        case 1 | -1:
            result = _extreme(reductions.sum(abs(x), down, keepdims=True), axes, ord)
        case _ if ord in (math.inf, -math.inf):
            result = _extreme(reductions.sum(abs(x), across, keepdims=True), axes, float(ord))
        case _:
            raise ValueError(
                f'{name}: the order of a matrix norm must be "fro", "nuc", or plus or minus 1, 2 '
                f"or inf, not {ord!r}"
            )
    shape = tuple([1 if axis in axes else n for axis, n in enumerate(x.shape)])
    return wrap(layout.reshape(node_of(result), shape), x._target) if keepdims else result


def _extreme(sizes: Array, axes: tuple[int, ...], sign: float, keepdims: bool = False) -> Array:
    """The greatest, which is 0 if there are none; or for a negative `sign`, the least."""
    if sign < 0:
        return reductions.min(sizes, axes, keepdims=keepdims)
    return (reductions.max if sizes.size else reductions.sum)(sizes, axes, keepdims=keepdims)
