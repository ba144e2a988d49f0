"""NumPy's shorthands for joining arrays, and for splitting one into views."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, overload

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import ShapeLike, integer, integers, is_sequence, one_axis
from shoal.array.handle import Array
from shoal.array.joining import concat
from shoal.array.shaping import reshape


@overload
def atleast_1d(x: ArrayLike, /) -> Array: ...
@overload
def atleast_1d(x: ArrayLike, y: ArrayLike, /, *more: ArrayLike) -> tuple[Array, ...]: ...
def atleast_1d(*arrays: ArrayLike) -> Array | tuple[Array, ...]:
    """Each array, or if it is 0-d a view of shape (1,).

    >>> import shoal as sh
    >>> sh.atleast_1d(5).shape
    (1,)
    """
    results = _with_rank("atleast_1d", arrays, 1)
    return results[0] if len(results) == 1 else tuple(results)


@overload
def atleast_2d(x: ArrayLike, /) -> Array: ...
@overload
def atleast_2d(x: ArrayLike, y: ArrayLike, /, *more: ArrayLike) -> tuple[Array, ...]: ...
def atleast_2d(*arrays: ArrayLike) -> Array | tuple[Array, ...]:
    """Each array, or a view with leading axes added to make two.

    >>> import shoal as sh
    >>> sh.atleast_2d([1, 2]).shape
    (1, 2)
    """
    results = _with_rank("atleast_2d", arrays, 2)
    return results[0] if len(results) == 1 else tuple(results)


@overload
def atleast_3d(x: ArrayLike, /) -> Array: ...
@overload
def atleast_3d(x: ArrayLike, y: ArrayLike, /, *more: ArrayLike) -> tuple[Array, ...]: ...
def atleast_3d(*arrays: ArrayLike) -> Array | tuple[Array, ...]:
    """Each array, or a view with three axes: a vector becomes (1, n, 1) and a matrix (m, n, 1).

    >>> import shoal as sh
    >>> sh.atleast_3d([1, 2]).shape
    (1, 2, 1)
    """
    results = _with_rank("atleast_3d", arrays, 3)
    return results[0] if len(results) == 1 else tuple(results)


def _with_rank(name: str, arrays: Any, rank: int) -> list[Array]:
    if not is_sequence(arrays):
        raise TypeError(f"{name}: expected a list or tuple of arrays, not {type(arrays).__name__}")
    with operands.shared_target(name, arrays):
        results = [operands.as_array(name, x) for x in arrays]
    for n, x in enumerate(results):
        if x.ndim < rank:
            leading = (1,) * (min(rank, 2) - x.ndim)
            results[n] = reshape(x, (*leading, *x.shape, 1)[:rank])
    return results


def hstack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins vectors end to end, and other arrays along their second axis.

    >>> import shoal as sh
    >>> sh.hstack([sh.arange(2), 7])
    Array([0, 1, 7], dtype=int64)
    """
    pieces = _with_rank("hstack", arrays, 1)
    return concat(pieces, 0 if pieces and pieces[0].ndim == 1 else 1)


def vstack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins arrays along their first axis. A vector is one row.

    >>> import shoal as sh
    >>> sh.vstack([sh.arange(2), [8, 9]]).tolist()
    [[0, 1], [8, 9]]
    """
    return concat(_with_rank("vstack", arrays, 2), 0)


def dstack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins arrays along their third axis, as colour planes make a picture.

    >>> import shoal as sh
    >>> sh.dstack([sh.zeros((4, 5))] * 3).shape
    (4, 5, 3)
    """
    return concat(_with_rank("dstack", arrays, 3), 2)


def column_stack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins arrays along their second axis. A vector is one column.

    >>> import shoal as sh
    >>> sh.column_stack([sh.arange(2), [8, 9]]).tolist()
    [[0, 8], [1, 9]]
    """
    pieces = _with_rank("column_stack", arrays, 1)
    return concat([x[:, None] if x.ndim == 1 else x for x in pieces], 1)


def append(x: ArrayLike, /, values: ArrayLike, axis: int | None = None) -> Array:
    """A new array with `values` after `x`. With `axis=None` both are flattened first.

    >>> import shoal as sh
    >>> sh.append(sh.arange(2), 7)
    Array([0, 1, 7], dtype=int64)
    """
    return concat([x, values], axis)


def split(x: ArrayLike, /, indices_or_sections: ShapeLike, axis: int = 0) -> list[Array]:
    """Views of so many equal parts, or of the parts between the given positions.

    >>> import shoal as sh
    >>> [part.tolist() for part in sh.split(sh.arange(5), [1, 3])]
    [[0], [1, 2], [3, 4]]
    """
    return _parts("split", x, indices_or_sections, axis)


def array_split(x: ArrayLike, /, indices_or_sections: ShapeLike, axis: int = 0) -> list[Array]:
    """`split`, except that the first parts may be one longer than the rest.

    >>> import shoal as sh
    >>> [part.tolist() for part in sh.array_split(sh.arange(5), 2)]
    [[0, 1, 2], [3, 4]]
    """
    return _parts("array_split", x, indices_or_sections, axis)


def hsplit(x: ArrayLike, /, indices_or_sections: ShapeLike) -> list[Array]:
    """`split` along the second axis, or along a vector.

    >>> import shoal as sh
    >>> [part.shape for part in sh.hsplit(sh.zeros((3, 4)), 2)]
    [(3, 2), (3, 2)]
    """
    x = operands.as_array("hsplit", x)
    return _parts("hsplit", x, indices_or_sections, 1 if x.ndim > 1 else 0)


def vsplit(x: ArrayLike, /, indices_or_sections: ShapeLike) -> list[Array]:
    """`split` along the first of two or more axes.

    >>> import shoal as sh
    >>> [part.shape for part in sh.vsplit(sh.zeros((4, 3)), 2)]
    [(2, 3), (2, 3)]
    """
    x = operands.as_array("vsplit", x)
    if x.ndim < 2:
        raise ValueError(f"vsplit: an array of shape {x.shape} has no rows; use sh.split")
    return _parts("vsplit", x, indices_or_sections, 0)


def _parts(name: str, x: ArrayLike, cuts: ShapeLike, axis: int) -> list[Array]:
    x = operands.as_array(name, x)
    axis = one_axis(name, axis, x.ndim)
    length = x.shape[axis]
    if is_sequence(cuts):
        bounds = [0, *integers(name, "each position", cuts), length]
    else:
        count = integer(name, "the number of parts", cuts)
        if count < 1:
            raise ValueError(f"{name}: the number of parts must be positive, not {count}")
        each, extra = divmod(length, count)
        if extra and name != "array_split":
            raise ValueError(
                f"{name}: axis {axis} of shape {x.shape} has no {count} equal parts; "
                "use sh.array_split"
            )
        bounds = [0, *accumulate(each + (n < extra) for n in range(count))]
    return [x[(*[slice(None)] * axis, slice(*ends))] for ends in pairwise(bounds)]
