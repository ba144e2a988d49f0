"""Checks what a matrix is made from, and turns it into a pattern and its values."""

from typing import Any, TypeAlias

import shoal as sh
from shoal.array import arguments, operands
from shoal.array.guards import failing_late, is_traced
from shoal.array.handle import Array
from shoal.sparse.patterns import Pattern, index_dtype

Extents: TypeAlias = tuple[int, int]


def checked_extents(name: str, shape: Any) -> Extents:
    extents = arguments.integers(name, "each extent of a shape", shape)
    _check_rank(name, extents)
    if min(extents) < 0:
        raise ValueError(f"{name}: shape {extents} has a negative extent")
    return extents[0], extents[1]


def entries_of(name: str, source: Any, shape: Extents | None, dtype: Any) -> tuple[Pattern, Array]:
    """`source` is a shape, a dense or SciPy matrix, or values with their indices."""
    if hasattr(source, "tocoo"):
        extents = checked_extents(name, source.shape)
        if source.format == "csr":
            return entries_of(name, (source.data, source.indices, source.indptr), extents, dtype)
        source = source.tocoo()
        return entries_of(name, (source.data, (source.row, source.col)), extents, dtype)
    if not isinstance(source, tuple):
        return _from_dense(name, sh.asarray(source, dtype))
    if not any(map(arguments.is_sequence, source)):
        return entries_of(name, ([], ([], [])), checked_extents(name, source), dtype)
    if len(source) == 3:
        return _from_indices(name, source[0], source[2], source[1], shape, dtype, True)
    if len(source) == 2 and arguments.is_sequence(source[1]) and len(source[1]) == 2:
        return _from_indices(name, source[0], source[1][0], source[1][1], shape, dtype, False)
    raise TypeError(
        f"{name}: a tuple must be a shape, (data, (row, col)) or (data, indices, indptr); "
        "give a dense matrix as a list or an array"
    )


def _check_rank(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) == 1 or (len(shape) > 2 and name == "coo_array"):
        raise sh.UnsupportedError(f"{name}: shape {shape} is not a matrix's; reshape to two axes")
    if len(shape) != 2:
        raise ValueError(f"{name}: a sparse matrix has two axes, not shape {shape}")


def _from_dense(name: str, dense: Array) -> tuple[Pattern, Array]:
    _check_rank(name, dense.shape)
    rows, columns = sh.nonzero(dense)
    shape = dense.shape[0], dense.shape[1]
    dtype = index_dtype(shape, rows.size)
    return Pattern(shape, rows.astype(dtype), columns.astype(dtype), False), dense[rows, columns]


def _from_indices(
    name: str,
    data: Any,
    major: Any,
    columns: Any,
    shape: Extents | None,
    dtype: Any,
    is_compressed: bool,
) -> tuple[Pattern, Array]:
    labels = ("indptr", "indices") if is_compressed else ("row", "col")
    with operands.shared_target(name, [x for x in (data, major, columns) if isinstance(x, Array)]):
        data = sh.asarray(data, dtype).copy()
        major, columns = _indices(name, labels[0], major), _indices(name, labels[1], columns)
    if data.shape != columns.shape or not (is_compressed or data.shape == major.shape):
        raise ValueError(
            f"{name}: data of shape {data.shape} does not match {labels[0]} of shape "
            f"{major.shape} and {labels[1]} of shape {columns.shape}; give one value for each entry"
        )
    if shape is None:
        if not data.size or is_traced(major, columns):
            raise ValueError(f"{name}: empty or traced indices do not tell the shape; pass shape=")
        height = major.size - 1 if is_compressed else int(major.max()) + 1
        shape = max(height, 0), max(int(columns.max()) + 1, 0)
    if is_compressed:
        major = _checked_starts(name, major, shape[0], data.size)
    else:
        major = _within(name, labels[0], major, shape, 0)
    columns = _within(name, labels[1], columns, shape, 1)
    dtype = index_dtype(shape, data.size)
    # `abs` makes new buffers: borrowed ones could change after they were checked.
    major, columns = abs(major.astype(dtype)), abs(columns.astype(dtype))
    return Pattern(shape, major, columns, is_compressed), data


def _indices(name: str, label: str, values: Any) -> Array:
    indices = operands.as_array(name, values)
    if indices.ndim != 1:
        raise ValueError(f"{name}: {label} must have one axis, not shape {indices.shape}")
    if indices.size and indices.dtype.kind not in "iu":
        raise TypeError(f"{name}: {label} must hold integers, not {indices.dtype}; use astype")
    return indices


def _within(name: str, label: str, indices: Array, shape: Extents, axis: int) -> Array:
    is_bad = (indices < 0) | (indices >= shape[axis])
    message = f"{name}: {label} must lie in [0, {shape[axis]}) for shape {shape}"
    if indices.size and not shape[axis]:  # not even a guard's 0 would be safe
        raise ValueError(message)
    return _unless(is_bad, indices, message)


def _checked_starts(name: str, starts: Array, height: int, count: int) -> Array:
    if starts.size != height + 1:
        raise ValueError(f"{name}: {height} rows need {height + 1} in indptr, not {starts.size}")
    position = sh.arange(height + 1, device=starts.device)
    is_bad = (starts < sh.shift(starts, 1)) | ((position == 0) & (starts != 0))
    is_bad |= (position == height) & (starts != count)
    message = f"{name}: indptr must start at 0, never fall, and end at the {count} entries"
    return _unless(is_bad, starts, message)


def _unless(is_bad: Array, indices: Array, message: str) -> Array:
    """Traced indices raise when they are computed, and are all 0 until the run has ended."""
    if is_traced(indices):
        return failing_late(is_bad.any(), ValueError(message), indices)
    if indices.size and is_bad.any():
        position = int(is_bad.argmax())
        raise ValueError(f"{message}, but element {position} is {int(indices[position])}")
    return indices
