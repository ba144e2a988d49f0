"""Compressed rows times a dense operand. Each sum runs in order, so every target has its bits."""

from typing import Any

import shoal as sh
from shoal.array.handle import Array
from shoal.sparse.patterns import Pattern
from shoal.transforms.tracing import is_under_vmap


@sh.kernel(check_bounds=False)
def _unsigned(indices: Any, entry: int) -> Any:
    """An index that plainly is not negative needs no code to count from the end."""
    return sh.uint32(indices[entry]) if indices.dtype == sh.int32 else indices[entry]


# A pattern's indices are checked when it is made, and cannot be written afterwards.
@sh.kernel(check_bounds=False)
def _times_vector(
    row: int, starts: Any, columns: Any, data: Any, x: Any, zero: Any, out: Any
) -> None:
    total = zero
    for entry in range(max(starts[row], 0), starts[row + 1]):
        total += data[entry] * x[_unsigned(columns, entry)]
    out[row] = total


@sh.kernel(check_bounds=False)
def _times_matrix(
    at: Any, starts: Any, columns: Any, data: Any, x: Any, zero: Any, out: Any
) -> None:
    row, column = at
    total = zero
    for entry in range(max(starts[row], 0), starts[row + 1]):
        total += data[entry] * x[_unsigned(columns, entry), column]
    out[row, column] = total


def product(pattern: Pattern, data: Array, x: Array) -> Array:
    """`pattern` is compressed, and `x` is a vector or a matrix with a row for each column."""
    dtype = sh.result_type(data, x)
    out = sh.zeros((pattern.shape[0], *x.shape[1:]), dtype, device=data.device)
    if not (data.size and out.size):
        return out
    if is_under_vmap():  # which cannot map a launch
        sh.add.at(out, pattern.rows, (data if x.ndim == 1 else data[:, None]) * x[pattern.columns])
        return out
    out = sh.empty_like(out)
    kernel, extent = (_times_vector, len(out)) if x.ndim == 1 else (_times_matrix, out.shape)
    arguments = pattern.major, pattern.columns, data, x, dtype.type(0), out
    sh.parallel_for_each(extent, kernel, *arguments)
    return out
