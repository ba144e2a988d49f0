"""What follows from treating small singular values as zero: rank, pseudo-inverse, least squares."""

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from shoal.array import operands, reductions
from shoal.array.creation import asarray, zeros
from shoal.array.data_types import finfo, result_type
from shoal.array.elementwise import where
from shoal.array.evaluation import evaluate
from shoal.array.handle import Array, node_of
from shoal.graph.dtypes import INT32
from shoal.linalg.factorisations import eigh, eigvalsh, svd, svdvals
from shoal.linalg.matrices import adjoint, as_floats, as_matrices
from shoal.linalg.norms import sum_of_squares


def matrix_rank(
    x: ArrayLike,
    /,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    """How many singular values exceed `tol`, or `rtol` times the largest.

    By default `rtol` is the dtype's epsilon times the longer side of the matrix.

    >>> import shoal as sh
    >>> sh.linalg.matrix_rank(sh.asarray([[1.0, 2.0], [2.0, 4.0]]))
    Array(1, dtype=int64)
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: give tol or rtol, not both")
    x = as_floats("matrix_rank", x)
    if x.ndim < 2:
        return reductions.count_nonzero(reductions.any(x))
    values = abs(eigvalsh(x)) if hermitian else svdvals(x)
    if tol is None:
        return reductions.count_nonzero(_is_significant(values, x, rtol), -1)
    return reductions.count_nonzero(values > _per_matrix(tol, x), -1)


def pinv(
    x: ArrayLike,
    /,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    """The Moore-Penrose pseudo-inverse. `rtol` is as in `matrix_rank`, and `rcond` is a synonym.

    >>> import shoal as sh
    >>> sh.linalg.pinv(sh.asarray([[2.0, 0.0], [0.0, 0.0]])).tolist()
    [[0.5, 0.0], [0.0, 0.0]]
    """
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: rcond and rtol mean the same; give only one")
    x = as_matrices("pinv", x)
    if hermitian:
        values, vectors = eigh(x)
        u, s, vh = vectors, values, adjoint(vectors)
    else:
        u, s, vh = svd(x, full_matrices=False)
    is_kept = _is_significant(abs(s), x, rcond if rtol is None else rtol)
    return adjoint(vh) @ ((is_kept / where(is_kept, s, 1))[..., None] * adjoint(u))


def lstsq(
    a: ArrayLike, b: ArrayLike, /, rcond: float | None = None
) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` that minimises `norm(a @ x - b)`, the residuals, the rank and `svdvals(a)`.

    The residuals are sums of squares, and are empty unless `a` has full rank and more rows than
    columns. Their shape then depends on the values, so a tall system is solved at once.

    >>> import shoal as sh
    >>> line, *_ = sh.linalg.lstsq(sh.asarray([[0, 1], [1, 1], [2, 1]]), sh.asarray([1, 3, 5]))
    >>> line.round(9)
    Array([2., 1.], dtype=float64)
    """
    with operands.shared_target("lstsq", (a, b)):
        a, b = as_floats("lstsq", a), as_floats("lstsq", b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            f"lstsq: needs a matrix, and a vector or matrix with as many rows, "
            f"not shapes {a.shape} and {b.shape}"
        )
    a, columns = a.astype(result_type(a, b)), b if b.ndim == 2 else b[:, None]
    u, s, vh = svd(a, full_matrices=False)
    is_kept = _is_significant(s, a, finfo(a).eps if rcond is not None and rcond < 0 else rcond)
    x = adjoint(vh) @ ((is_kept / where(is_kept, s, 1))[:, None] * (adjoint(u) @ columns))
    rank = reductions.count_nonzero(is_kept).astype(INT32)
    residuals = zeros(0, s.dtype, device=a._target)
    if a.shape[0] > a.shape[1]:
        if node_of(x).is_traced:
            raise TypeError(
                "lstsq: the shape of the residuals depends on the values, so it cannot be traced; "
                "write `sh.linalg.pinv(a) @ b`"
            )
        misfit = sum_of_squares(a @ x - columns, (0,), keepdims=False)
        evaluate(x, misfit, rank, s)
        residuals = misfit if int(rank) == a.shape[1] else residuals
    return x if b.ndim == 2 else x[:, 0], residuals, rank, s


def _is_significant(values: Array, x: Array, rtol: ArrayLike | None) -> Array:
    if rtol is None:
        rtol = max(x.shape[-2:]) * finfo(x).eps
    largest = reductions.max(values, -1, keepdims=True) if values.shape[-1] else values
    return values > largest * _per_matrix(rtol, x)


def _per_matrix(tolerance: ArrayLike, x: Array) -> Array:
    return asarray(tolerance, device=x._target)[..., None]
