"""Arrays that are computed from their own indices. They take no memory until they are stored."""

from collections.abc import Sequence
from typing import Literal, overload

from numpy.typing import ArrayLike, DTypeLike

from shoal.array import operands
from shoal.array.arguments import Device, checked_shape, integer
from shoal.array.handle import Array, node_of, wrap

# Stored pickles look for the first three in this module.
from shoal.array.progressions import arange, linspace, logspace, positions  # noqa: F401
from shoal.graph import layout
from shoal.graph.constants import constant
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node, Shape
from shoal.targets.registry import resolve


def _along(vector: Node, axis: int, shape: Shape, is_sparse: bool = False) -> Node:
    if is_sparse:
        shape = tuple([n if a == axis else 1 for a, n in enumerate(shape)])
    return layout.reindex(vector, shape, (layout.ALONG[axis],))


def _compare_with_diagonal(comparison: str, rows: int, columns: int, k: int) -> Node:
    """`comparison(column - row, k)`, for each element of a matrix."""
    shape = (rows, columns)
    row, column = _along(positions(rows), 0, shape), _along(positions(columns), 1, shape)
    return apply(comparison, [apply("subtract", [column, row]), k])


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """A matrix of zeros with ones on diagonal `k`; a positive `k` is above the main diagonal.

    >>> import shoal as sh
    >>> sh.eye(2, 3, k=1, dtype=sh.int8).tolist()
    [[0, 1, 0], [0, 0, 1]]
    """
    rows, columns = checked_shape("eye", (n_rows, n_rows if n_cols is None else n_cols))
    mask = _compare_with_diagonal("equal", rows, columns, integer("eye", "k", k))
    usual = resolve(device).default_dtype()
    wanted = usual if dtype is None else operands.checked_dtype("eye", dtype)
    return wrap(cast(mask, wanted), resolve(device))


def identity(n: int, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """The square matrix with ones on its diagonal.

    >>> import shoal as sh
    >>> sh.identity(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return eye(n, dtype=dtype, device=device)


def tril(x: ArrayLike, /, k: int = 0) -> Array:
    """`x` with zeros above diagonal `k` of its last two axes.

    >>> import shoal as sh
    >>> sh.tril(sh.asarray([[1, 2], [3, 4]])).tolist()
    [[1, 0], [3, 4]]
    """
    return _triangle("tril", "less_equal", x, k)


def triu(x: ArrayLike, /, k: int = 0) -> Array:
    """`x` with zeros below diagonal `k` of its last two axes.

    >>> import shoal as sh
    >>> sh.triu(sh.asarray([[1, 2], [3, 4]])).tolist()
    [[1, 2], [0, 4]]
    """
    return _triangle("triu", "greater_equal", x, k)


def _triangle(name: str, comparison: str, x: ArrayLike, k: int) -> Array:
    x = operands.as_array(name, x)
    if x.ndim == 0:
        raise ValueError(f"{name}: an array of shape () has no diagonal")
    rows, columns = (x.shape * 2)[-2:]  # as in NumPy, a vector is the row of a square matrix
    mask = _compare_with_diagonal(comparison, rows, columns, integer(name, "k", k))
    return wrap(apply("where", [mask, node_of(x), constant(0, x.dtype)]), x._target)


@overload
def indices(
    dimensions: Sequence[int],
    dtype: DTypeLike = ...,
    sparse: Literal[False] = ...,
    *,
    device: Device = ...,
) -> Array: ...
@overload
def indices(
    dimensions: Sequence[int], dtype: DTypeLike = ..., *, sparse: bool, device: Device = ...
) -> Array | tuple[Array, ...]: ...
def indices(
    dimensions: Sequence[int],
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: Device = None,
) -> Array | tuple[Array, ...]:
    """Each element's index along each axis: stacked, or with `sparse` a tuple that broadcasts.

    >>> import shoal as sh
    >>> sh.indices((2, 2)).tolist()
    [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    shape, wanted = checked_shape("indices", dimensions), operands.checked_dtype("indices", dtype)
    grids = [_along(positions(n, wanted), axis, shape, sparse) for axis, n in enumerate(shape)]
    if sparse:
        return tuple([wrap(grid, resolve(device)) for grid in grids])
    node = operands.stacked("indices", grids, 0) if grids else layout.full((0,), 0, wanted)
    return wrap(node, resolve(device))


def meshgrid(*arrays: ArrayLike, indexing: str = "xy", sparse: bool = False) -> tuple[Array, ...]:
    """Each vector spread along its own axis of a grid. "xy" swaps the first two axes, unlike "ij".

    >>> import shoal as sh
    >>> [grid.tolist() for grid in sh.meshgrid(sh.asarray([1, 2]), sh.asarray([8, 9]))]
    [[[1, 2], [1, 2]], [[8, 8], [9, 9]]]
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'meshgrid: indexing must be "xy" or "ij", not {indexing!r}')
    nodes, target = operands.as_nodes("meshgrid", arrays)
    vectors = [layout.reshape(node, (node.size,)) for node in nodes]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = tuple([vectors[axis].size for axis in axes])
    return tuple([wrap(_along(v, axis, shape, sparse), target) for v, axis in zip(vectors, axes)])
