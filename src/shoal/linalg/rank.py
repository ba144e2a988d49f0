"""What follows from treating small singular values as zero: rank, pseudo-inverse, least squares."""

from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from shoal.array import operands, reductions
from shoal.array.creation import asarray, zeros
from shoal.array.data_types import finfo, result_type
from shoal.array.elementwise import where
from shoal.array.evaluation import evaluate
from shoal.array.guards import failing_late
from shoal.array.handle import Array, node_of
from shoal.array.products import shared_batch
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
    columns. Their shape then depends on the values, so a tall system is solved at once. In a trace
    they are never empty, and using those of a deficient matrix raises. Leading axes are a batch,
    as in `solve`, which has residuals only if every matrix has full rank.

    >>> import shoal as sh
    >>> line, *_ = sh.linalg.lstsq(sh.asarray([[0, 1], [1, 1], [2, 1]]), sh.asarray([1, 3, 5]))
    >>> line.round(9)
    Array([2., 1.], dtype=float64)
    """
    with operands.shared_target("lstsq", (a, b)):
        a, b = as_floats("lstsq", a), as_floats("lstsq", b)
    if a.ndim < 2 or b.shape[-2:][:1] != a.shape[-2:-1]:
        raise LinAlgError(
            f"lstsq: needs matrices, and a vector or matrices with as many rows, "
            f"not shapes {a.shape} and {b.shape}"
        )
    a, columns = a.astype(result_type(a, b)), b if b.ndim > 1 else b[:, None]
    batch = shared_batch("lstsq", a.shape, columns.shape, core_rank=2)
    u, s, vh = svd(a, full_matrices=False)
    is_kept = _is_significant(s, a, _epsilon(a) if rcond is not None and rcond < 0 else rcond)
    x = adjoint(vh) @ ((is_kept / where(is_kept, s, 1))[..., None] * (adjoint(u) @ columns))
    rank = reductions.count_nonzero(is_kept, -1).astype(INT32)
    residuals = zeros((*batch, 0), s.dtype, device=a._target)
    if a.shape[-2] > a.shape[-1]:
        misfit = sum_of_squares(a @ x - columns, (x.ndim - 2,), keepdims=False)
        is_deficient = reductions.any(rank < a.shape[-1])
        if node_of(x).is_traced:
            error = LinAlgError(
                "lstsq: the matrix lacks full rank, so it has no residuals, and a traced shape "
                "cannot say so; compute them from `a @ x - b`"
            )
            residuals = failing_late(is_deficient, error, misfit)
        else:
            evaluate(x, misfit, rank, s, is_deficient)
            residuals = residuals if is_deficient else misfit
    return x if b.ndim > 1 else x[..., 0], residuals, rank, s


def _is_significant(values: Array, x: Array, rtol: ArrayLike | None) -> Array:
    if rtol is None:
        rtol = max(x.shape[-2:]) * _epsilon(x)
    largest = reductions.max(values, -1, keepdims=True) if values.shape[-1] else values
    return values > largest * _per_matrix(rtol, x)


def _epsilon(x: Array) -> float:
    return finfo(x._target.precision(x.dtype)).eps


def _per_matrix(tolerance: ArrayLike, x: Array) -> Array:
    return asarray(tolerance, device=x._target)[..., None]
