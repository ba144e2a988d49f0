"""Overlapping windows on an array, as a view."""

from numpy.typing import ArrayLike

from shoal.array.arguments import Axes, ShapeLike, check_rank, integers, one_axis
from shoal.array.handle import Array, view_of
from shoal.array.operands import as_array
from shoal.array.views import Reindex
from shoal.graph.node import Axis


def sliding_window_view(x: ArrayLike, /, window_shape: ShapeLike, axis: Axes = None) -> Array:
    """A read-only view of every window of this shape. The window's own axes come last.

    With `axis=None`, `window_shape` has one entry for each axis.

    >>> import shoal as sh
    >>> sh.sliding_window_view(sh.arange(4), 3).tolist()
    [[0, 1, 2], [1, 2, 3]]
    """
    name = "sliding_window_view"
    x, window = as_array(name, x), integers(name, "each extent of a window", window_shape)
    given = range(x.ndim) if axis is None else integers(name, "axis", axis)
    axes = [one_axis(name, number, x.ndim) for number in given]
    if len(window) != len(axes):
        raise ValueError(
            f"{name}: a window of shape {window} for {len(axes)} axes of shape {x.shape}; "
            "give one extent per axis, or pass axis="
        )
    check_rank(name, x.ndim + len(window))
    extents, terms = list(x.shape), [[(number, 1)] for number in range(x.ndim)]
    for inner, (number, width) in enumerate(zip(axes, window), x.ndim):
        if not 0 <= width <= extents[number]:
            raise ValueError(f"{name}: a window of shape {window} does not fit in shape {x.shape}")
        extents[number] -= width - 1
        terms[number].append((inner, 1))
    step = Reindex((*extents, *window), tuple([Axis(tuple(each)) for each in terms]))
    return view_of(x, step, is_writable=False)
