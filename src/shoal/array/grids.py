"""Arrays that are computed from their own indices. They take no memory until they are stored."""

import math
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from shoal.array import operands, recording
from shoal.array.arguments import Device, checked_shape, integer
from shoal.array.handle import Array, node_of, wrap
from shoal.graph import layout
from shoal.graph.constants import constant
from shoal.graph.dtypes import INT32, INT64, DType
from shoal.graph.elementwise import apply, cast
from shoal.graph.node import Node, Shape, index
from shoal.targets.registry import resolve


def arange(
    start: ArrayLike,
    /,
    stop: ArrayLike | None = None,
    step: ArrayLike = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """`start`, `start + step` and so on, up to but not including `stop`. `arange(n)` starts at 0.

    >>> import shoal as sh
    >>> sh.arange(1, 10, 3)
    Array([1, 4, 7], dtype=int64)
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, stride = numbers = [_number("arange", value) for value in given]
    target = resolve(device)
    natural = target.default_dtype(np.result_type(INT64, *map(np.asarray, numbers)))
    wanted = operands.checked_dtype("arange", natural if dtype is None else dtype)
    if natural.kind == "c" or wanted.kind == "b":
        raise TypeError(f"arange: needs real numbers and a numeric dtype, not {given} and {wanted}")
    if stride == 0:
        raise ZeroDivisionError("arange: step must not be zero")
    with np.errstate(all="ignore"):
        steps = (end - first) / stride
        if not math.isfinite(steps):
            raise ValueError(f"arange: the range from {first} to {end} has no finite length")
        is_below_one_step = steps == 0 and end != first and math.copysign(1, steps) > 0
        (length,) = checked_shape("arange", max(int(is_below_one_step), math.ceil(steps)))
        # As in NumPy: the first two elements are rounded to the dtype, and set the step.
        leading = np.array([first, first + stride][:length], wanted)
        return wrap(_progression(leading, length), target)


def _progression(leading: np.ndarray[Any, Any], length: int) -> Node:
    dtype = operands.checked_dtype("arange", leading.dtype)
    if length < 2:
        return layout.full((length,), leading.item() if length else 0, dtype)
    node, delta = _positions(length, dtype), leading[1] - leading[0]
    if delta != 1:
        node = apply("multiply", [node, delta.item()])
    if leading[0] != 0:
        node = apply("add", [node, leading[0].item()])
    for position in (0, 1):
        computed = dtype.type(position) * delta
        computed = computed + leading[0] if leading[0] != 0 else computed
        if computed.tobytes() != leading[position].tobytes():
            node = _with_element(node, position, leading[position].item())
    return node


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[False] = ...,
    dtype: DTypeLike | None = ...,
    device: Device = ...,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = ...,
    device: Device = ...,
) -> tuple[Array, Any]: ...
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    device: Device = None,
) -> Array | tuple[Array, Any]:
    """`num` evenly spaced numbers from `start` to `stop`, which `endpoint` includes.

    With `retstep`, it also gives the spacing.

    >>> import shoal as sh
    >>> sh.linspace(0, 1, 5)
    Array([0.  , 0.25, 0.5 , 0.75, 1.  ], dtype=float64)
    """
    target = (
        operands.shared_target("linspace", (start, stop)) if device is None else resolve(device)
    )
    count = integer("linspace", "num", num)
    if count < 0:
        raise ValueError(f"linspace: num must not be negative, but is {count}")
    ends = _number("linspace", start), _number("linspace", stop)
    working = operands.checked_dtype("linspace", np.result_type(*ends, 1.0))
    working = target.default_dtype(working)
    wanted = working if dtype is None else operands.checked_dtype("linspace", dtype)
    if wanted.kind in "iu" and not target.has_float64:  # float32 would round to other integers
        points, step = np.linspace(*ends, count, endpoint, True, wanted)
        result = wrap(operands.upload(points, target), target)
        return (result, step) if retstep else result
    node, intervals = _positions(count, working), count - 1 if endpoint else count
    with np.errstate(all="ignore"):  # NumPy's own sequence of roundings
        first, last = np.array(ends, working)
        scale = last - first
        spacing = scale / intervals if intervals > 0 else math.nan
        if intervals > 0 and scale / intervals == 0:
            node = apply("divide", [node, intervals])
        elif intervals > 0:
            scale /= intervals
    node = apply("add", [apply("multiply", [node, scale.item()]), first.item()])
    if endpoint and count > 1:
        node = _with_element(node, count - 1, last.item())
    if wanted.kind in "iu":
        node = apply("floor", [node])
    result = wrap(operands.converted(node, wanted), target)
    return (result, spacing) if retstep else result


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    *,
    dtype: DTypeLike | None = None,
    device: Device = None,
) -> Array:
    """`base ** linspace(start, stop, num, endpoint)`.

    >>> import shoal as sh
    >>> print(sh.logspace(0, 3, 4, base=2))
    [1. 2. 4. 8.]
    """
    exponents = linspace(start, stop, num, endpoint, device=device)
    powers = recording.binary("pow", _number("logspace", base), exponents)
    if dtype is None:
        return powers
    wanted = operands.checked_dtype("logspace", dtype)
    return wrap(operands.converted(node_of(powers), wanted), powers._target)


def _number(name: str, value: Any) -> Any:
    """A Python or NumPy scalar."""
    if type(value) in operands.PYTHON_SCALARS:
        return value
    host = operands.to_host(name, value, None)
    if host.ndim:
        raise TypeError(f"{name}: expected a number, not an array of shape {host.shape}")
    return host[()]


def _positions(length: int, dtype: DType | None = None) -> Node:
    """0, 1, ..., in `dtype`. Counting in 32 bits where it can gives twice the lanes."""
    counter = INT64 if dtype is INT64 or length >= 2**31 else INT32
    return cast(index(length, counter), dtype or counter)


def _with_element(vector: Node, position: int, value: Any) -> Node:
    return apply("where", [apply("equal", [_positions(vector.size), position]), value, vector])


def _along(vector: Node, axis: int, shape: Shape, is_sparse: bool = False) -> Node:
    if is_sparse:
        shape = tuple([n if a == axis else 1 for a, n in enumerate(shape)])
    return layout.reindex(vector, shape, (layout.ALONG[axis],))


def _compare_with_diagonal(comparison: str, rows: int, columns: int, k: int) -> Node:
    """`comparison(column - row, k)`, for each element of a matrix."""
    shape = (rows, columns)
    row, column = _along(_positions(rows), 0, shape), _along(_positions(columns), 1, shape)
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
    grids = [_along(_positions(n, wanted), axis, shape, sparse) for axis, n in enumerate(shape)]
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
