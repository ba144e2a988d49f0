"""Matrices made from their diagonals."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import shoal as sh
from shoal.array import arguments, operands
from shoal.array.guards import is_traced
from shoal.sparse.formats import coo_array, coo_matrix, csr_array, csr_matrix
from shoal.sparse.sources import checked_extents


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: tuple[int, int] | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """The matrix with these diagonals, each `offsets` above the main one. A scalar is repeated.

    `format` is "csr", the default, or "coo". Integers become float64 unless `dtype` is given.

    >>> import shoal as sh
    >>> sh.sparse.diags_array([[1, 2], [3]], offsets=[0, 1]).toarray().tolist()
    [[1.0, 3.0], [0.0, 2.0]]
    """
    if format not in (None, "csr", "coo"):
        is_scipys = format in ("csc", "dia", "bsr", "lil", "dok")
        error = sh.UnsupportedError if is_scipys else ValueError
        raise error(f'diags: format must be "csr" or "coo", not {format!r}')
    if not arguments.is_sequence(offsets):
        diagonals = [diagonals]
    offsets = arguments.integers("diags", "each offset", offsets)
    with operands.shared_target("diags", [diagonals]) as target:
        bands = [sh.atleast_1d(operands.as_array("diags", band)) for band in diagonals]
    if not bands or len(bands) != len(offsets) or len(set(offsets)) < len(offsets):
        raise ValueError(
            f"diags: {len(bands)} diagonals need as many different offsets, not {offsets}"
        )
    if dtype is None:
        dtype = np.result_type(*[x.dtype if x.dtype.kind in "fc" else float for x in bands])
        dtype = target.default_dtype(dtype)
    elif dtype is float:
        dtype = target.default_dtype()
    side = len(bands[0]) + abs(offsets[0])
    height, width = checked_extents("diags", (side, side) if shape is None else shape)
    values, rows, columns = [], [], []
    for band, offset in zip(bands, offsets):
        length = min(height + min(offset, 0), width - max(offset, 0))
        if length < 0 or band.ndim > 1 or (band.size < length and band.size != 1):
            raise ValueError(
                f"diags: a diagonal of shape {band.shape} does not fit at offset {offset} of a "
                f"matrix of shape {(height, width)}"
            )
        along = sh.arange(length, device=target)
        values.append(sh.broadcast_to(band[:length].astype(dtype), (length,)))
        rows.append(along - min(offset, 0))
        columns.append(along + max(offset, 0))
    data, row, col = sh.concat(values), sh.concat(rows), sh.concat(columns)
    if not is_traced(data) and not data.all():
        (kept,) = sh.nonzero(data)
        data, row, col = data[kept], row[kept], col[kept]
    return (coo_array if format == "coo" else csr_array)((data, (row, col)), (height, width))


def eye_array(
    m: int, n: int | None = None, *, k: int = 0, dtype: DTypeLike = float, format: str | None = None
) -> Any:
    """An `m` by `n` matrix with ones on the diagonal `k` above the main one.

    >>> import shoal as sh
    >>> sh.sparse.eye_array(2, 3, k=1, dtype=int).toarray().tolist()
    [[0, 1, 0], [0, 0, 1]]
    """
    shape = checked_extents("eye", (m, m if n is None else n))
    return diags_array([1], offsets=[k], shape=shape, format=format, dtype=dtype)


def diags(
    diagonals: Any,
    offsets: Any = 0,
    shape: tuple[int, int] | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """`diags_array`, as a `csr_matrix` or a `coo_matrix`.

    >>> import shoal as sh
    >>> sh.sparse.diags([1.0, -1.0], [0, 1], shape=(2, 3)) @ [5, 3, 2]
    Array([2., 1.], dtype=float64)
    """
    array = diags_array(diagonals, offsets=offsets, shape=shape, format=format, dtype=dtype)
    return (coo_matrix if format == "coo" else csr_matrix)(array)


def eye(
    m: int, n: int | None = None, k: int = 0, dtype: DTypeLike = float, format: str | None = None
) -> Any:
    """`eye_array`, as a `csr_matrix` or a `coo_matrix`.

    >>> import shoal as sh
    >>> sh.sparse.eye(3)
    <csr_matrix of shape (3, 3), with 3 float64 entries>
    """
    array = eye_array(m, n, k=k, dtype=dtype, format=format)
    return (coo_matrix if format == "coo" else csr_matrix)(array)
