"""Cholesky, QR, singular value and eigenvalue decompositions."""

from typing import Literal, NamedTuple, overload

from numpy.typing import ArrayLike

from shoal.array.calls import call, call_with_results
from shoal.array.grids import eye
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import dtypes, layout
from shoal.graph.dtypes import DType
from shoal.graph.elementwise import cast
from shoal.graph.node import Node
from shoal.linalg.matrices import as_matrices, as_squares


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangular `L` with `L @ L.conj().mT == x`, or with `upper` its adjoint.

    `x` must be positive definite. Only the triangle that is asked for is read.

    >>> import shoal as sh
    >>> sh.linalg.cholesky(sh.asarray([[4.0, 2.0], [2.0, 10.0]])).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    x = as_squares("cholesky", x)
    return wrap(call("cholesky", [node_of(x)], x.shape, x.dtype, upper=bool(upper)), x._target)


@overload
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(x: ArrayLike, /, mode: Literal["r"]) -> Array: ...
def qr(x: ArrayLike, /, mode: str = "reduced") -> QRResult | Array:
    """`Q` with orthonormal columns and upper triangular `R`, whose product is `x`.

    With `mode="complete"`, `Q` is square. With `mode="r"`, the result is `R` alone.

    >>> import shoal as sh
    >>> [factor.shape for factor in sh.linalg.qr(sh.ones((5, 3)))]
    [(5, 3), (3, 3)]
    """
    x = as_matrices("qr", x)
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f'qr: mode must be "reduced", "complete" or "r", not {mode!r}')
    *batch, rows, columns = x.shape
    inner = rows if mode == "complete" else min(rows, columns)
    if mode == "r":
        r = call("qr", [node_of(x)], (*batch, inner, columns), x.dtype, mode=mode)
        return wrap(r, x._target)
    q, r = call_with_results(
        "qr", node_of(x), [(rows, inner), (inner, columns)], x.dtype, mode=mode
    )
    return QRResult(_basis(q, x), wrap(r, x._target))


@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = ..., compute_uv: Literal[True] = ...
) -> SVDResult: ...
@overload
def svd(x: ArrayLike, /, full_matrices: bool = ..., *, compute_uv: Literal[False]) -> Array: ...
def svd(x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Array:
    """`U`, the descending singular values `S`, and `Vh`, where `x` is `U @ diag(S) @ Vh`.

    With `full_matrices`, `U` and `Vh` are square. Without `compute_uv`, this is `svdvals`.

    >>> import shoal as sh
    >>> sh.linalg.svd(sh.asarray([[0.0, 2.0], [3.0, 0.0]])).S
    Array([3., 2.], dtype=float64)
    """
    x = as_matrices("svd", x)
    if not compute_uv:
        return svdvals(x)
    rows, columns = x.shape[-2:]
    count, is_full = min(rows, columns), bool(full_matrices)
    shapes = [
        (rows, rows if is_full else count),
        (count,),
        (columns if is_full else count, columns),
    ]
    u, s, vh = call_with_results("svd", node_of(x), shapes, x.dtype, full_matrices=is_full)
    return SVDResult(_basis(u, x), wrap(cast(s, _real(x)), x._target), _basis(vh, x))


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, in descending order.

    >>> import shoal as sh
    >>> sh.linalg.svdvals(sh.asarray([[0.0, 2.0], [3.0, 0.0]]))
    Array([3., 2.], dtype=float64)
    """
    x = as_matrices("svdvals", x)
    shape = (*x.shape[:-2], min(x.shape[-2:]))
    return wrap(call("svdvals", [node_of(x)], shape, _real(x)), x._target)


def eigh(x: ArrayLike, /, UPLO: str = "L") -> EigResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.

    Only the lower triangle is read, or with `UPLO="U"` the upper.

    >>> import shoal as sh
    >>> sh.linalg.eigh(sh.asarray([[2.0, 1.0], [1.0, 2.0]])).eigenvalues
    Array([1., 3.], dtype=float64)
    """
    x, triangle = as_squares("eigh", x), _triangle("eigh", UPLO)
    shapes = x.shape[-1:], x.shape[-2:]
    values, vectors = call_with_results("eigh", node_of(x), shapes, x.dtype, UPLO=triangle)
    return EigResult(wrap(cast(values, _real(x)), x._target), wrap(vectors, x._target))


def eigvalsh(x: ArrayLike, /, UPLO: str = "L") -> Array:
    """The eigenvalues that `eigh` gives.

    >>> import shoal as sh
    >>> sh.linalg.eigvalsh(sh.asarray([[2.0, 1.0], [1.0, 2.0]]))
    Array([1., 3.], dtype=float64)
    """
    x, triangle = as_squares("eigvalsh", x), _triangle("eigvalsh", UPLO)
    return wrap(call("eigvalsh", [node_of(x)], x.shape[:-1], _real(x), UPLO=triangle), x._target)


def eig(x: ArrayLike, /) -> EigResult:
    """The eigenvalues, in no order, and the right eigenvectors as columns. Both are complex.

    >>> import shoal as sh
    >>> sh.linalg.eig(sh.asarray([[2.0, 1.0], [0.0, 3.0]])).eigenvalues
    Array([2.+0.j, 3.+0.j], dtype=complex128)
    """
    x = as_squares("eig", x)
    results = call_with_results("eig", node_of(x), [x.shape[-1:], x.shape[-2:]], _complex(x))
    return EigResult(*[wrap(result, x._target) for result in results])


def eigvals(x: ArrayLike, /) -> Array:
    """The eigenvalues that `eig` gives.

    >>> import shoal as sh
    >>> sh.linalg.eigvals(sh.asarray([[0.0, -1.0], [1.0, 0.0]])).imag
    Array([ 1., -1.], dtype=float64)
    """
    x = as_squares("eigvals", x)
    return wrap(call("eigvals", [node_of(x)], x.shape[:-1], _complex(x)), x._target)


def _basis(vectors: Node, x: Array) -> Array:
    """Any basis will do for an empty matrix, and a call cannot take one."""
    if not x.size:
        rows, columns = vectors.shape[-2:]
        identity = eye(rows, columns, dtype=x.dtype, device=x._target)
        vectors = layout.broadcast(node_of(identity), vectors.shape)
    return wrap(vectors, x._target)


def _triangle(name: str, letter: str) -> str:
    if letter not in ("L", "U", "l", "u"):
        raise ValueError(f'{name}: UPLO must be "L" or "U", not {letter!r}')
    return letter.upper()


def _real(x: Array) -> DType:
    return dtypes.component(x.dtype)


def _complex(x: Array) -> DType:
    return dtypes.of_kind("c", 2 * _real(x).itemsize)
