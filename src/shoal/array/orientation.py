"""Mirrors and quarter turns of a picture. All are views."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from shoal.array.arguments import distinct_axes, integer, one_axis
from shoal.array.handle import Array
from shoal.array.operands import as_array
from shoal.array.shaping import flip, swapaxes


def fliplr(x: ArrayLike, /) -> Array:
    """A view with the second axis reversed.

    >>> import shoal as sh
    >>> sh.fliplr([[1, 2], [3, 4]]).tolist()
    [[2, 1], [4, 3]]
    """
    x = as_array("fliplr", x)
    return flip(x, one_axis("fliplr", 1, x.ndim))


def flipud(x: ArrayLike, /) -> Array:
    """A view with the first axis reversed.

    >>> import shoal as sh
    >>> sh.flipud([[1, 2], [3, 4]]).tolist()
    [[3, 4], [1, 2]]
    """
    x = as_array("flipud", x)
    return flip(x, one_axis("flipud", 0, x.ndim))


def rot90(x: ArrayLike, /, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view turned `k` quarter turns, from the first of `axes` towards the second.

    >>> import shoal as sh
    >>> sh.rot90([[1, 2], [3, 4]]).tolist()
    [[2, 4], [1, 3]]
    """
    x = as_array("rot90", x)
    plane, turns = distinct_axes("rot90", axes, x.ndim), integer("rot90", "k", k) % 4
    if len(plane) != 2:
        raise ValueError(f"rot90: axes must be a pair, not {axes}")
    mirrored = flip(x, ((), plane[1], plane, plane[0])[turns])
    return swapaxes(mirrored, *plane) if turns % 2 else mirrored
