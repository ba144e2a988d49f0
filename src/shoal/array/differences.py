"""Finite differences: `diff` and `gradient`."""

from typing import Any

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.arguments import Axes, distinct_axes, integer, one_axis
from shoal.array.handle import Array
from shoal.array.joining import concat
from shoal.array.shaping import broadcast_to
from shoal.graph.dtypes import FLOAT64


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """`x[i + 1] - x[i]` along an axis, taken `n` times. For booleans, whether the two differ.

    `prepend` and `append` are joined to `x` first.

    >>> import shoal as sh
    >>> sh.diff(sh.asarray([1, 4, 9]), prepend=0)
    Array([1, 3, 5], dtype=int64)
    """
    with operands.shared_target("diff", (x, prepend, append)):
        x, n = operands.as_array("diff", x), integer("diff", "n", n)
        before, after = [
            [] if end is None else [operands.as_array("diff", end)] for end in (prepend, append)
        ]
    if n < 0:
        raise ValueError(f"diff: the order n must not be negative, and is {n}")
    if not x.ndim:
        raise ValueError("diff: a 0-d array has no axis to take differences along")
    axis = one_axis("diff", axis, x.ndim)
    if n == 0:  # as in NumPy, without the ends
        return x
    slab = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    x = concat([p if p.ndim else broadcast_to(p, slab) for p in (*before, x, *after)], axis)
    for _ in range(min(n, x.shape[axis])):
        later, earlier = _part(x, axis, 1, None), _part(x, axis, None, -1)
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


def gradient(
    f: ArrayLike, /, *spacings: ArrayLike, axis: Axes = None, edge_order: int = 1
) -> Array | tuple[Array, ...]:
    """The derivative along each axis, by central differences inside and one-sided ones at the ends.

    `spacings` is one distance for all axes, or for each a distance or a vector of coordinates.
    Several axes give a tuple.

    >>> import shoal as sh
    >>> sh.gradient(sh.asarray([0, 1, 4, 9]), 0.5)
    Array([ 2.,  4.,  8., 10.], dtype=float64)
    """
    with operands.shared_target("gradient", (f, *spacings)):
        f = operands.as_array("gradient", f)
        steps: list[Any] = [
            step if type(step) in operands.PYTHON_SCALARS else operands.as_array("gradient", step)
            for step in spacings or (1.0,)
        ]
    axes = distinct_axes("gradient", axis, f.ndim)
    if len(steps) == 1 and not getattr(steps[0], "ndim", 0):
        steps *= len(axes)
    if len(steps) != len(axes):
        raise TypeError(
            f"gradient: {len(steps)} spacings for {len(axes)} axes; give one number, or one "
            "spacing for each axis"
        )
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order!r}")
    f = _inexact(f)
    slopes = tuple([_derivative(f, a, step, edge_order) for a, step in zip(axes, steps)])
    return slopes[0] if len(slopes) == 1 else slopes


def _derivative(f: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    if f.shape[axis] <= edge_order:
        raise ValueError(
            f"gradient: axis {axis} of shape {f.shape} is too short; "
            f"edge_order={edge_order} needs {edge_order + 1} elements"
        )
    is_even = not getattr(spacing, "ndim", 0)
    gaps = spacing if is_even else _gaps(spacing, f.shape, axis)

    def values(start: int, stop: int | None) -> Array:
        return _part(f, axis, start, stop)

    def gap(start: int, stop: int | None) -> Any:
        return gaps if is_even else _part(gaps, axis, start, stop)

    def parabola(weights: tuple[Any, Any, Any], start: int, stop: int) -> Array:
        """A weighted sum of three neighbours, of which the first lies in `start:stop`."""
        a, b, c = [w * values(start + n, stop + n) for n, w in enumerate(weights)]
        total: Array = a + b + c
        return total

    end = f.shape[axis] - 2
    if is_even:
        inside = (values(2, None) - values(0, -2)) / (2.0 * gaps)
    else:
        g, h = gap(0, -1), gap(1, None)
        inside = parabola((-h / (g * (g + h)), (h - g) / (g * h), g / (h * (g + h))), 0, end)
    if edge_order == 1:
        first = (values(1, 2) - values(0, 1)) / gap(0, 1)
        last = (values(-1, None) - values(-2, -1)) / gap(-1, None)
    else:
        first = parabola(_one_sided(gap(0, 1), gap(1, 2), is_even), 0, 1)
        a, b, c = _one_sided(gap(-1, None), gap(-2, -1), is_even)
        last = parabola((-c, -b, -a), end - 1, end)
    return concat([part.astype(f.dtype) for part in (first, inside, last)], axis)


def _one_sided(near: Any, far: Any, is_even: bool) -> tuple[Any, Any, Any]:
    """The weights that give a parabola's slope at the first of three points, from their gaps."""
    if is_even:
        return -1.5 / near, 2.0 / near, -0.5 / near
    span = near + far
    return -(2.0 * near + far) / (near * span), span / (near * far), -near / (far * span)


def _gaps(coordinates: Array, shape: tuple[int, ...], axis: int) -> Array:
    if coordinates.shape != (shape[axis],):
        raise ValueError(
            f"gradient: coordinates of shape {coordinates.shape} do not suit axis {axis} of shape "
            f"{shape}; give one distance, or one coordinate for each element along the axis"
        )
    along = [shape[axis] - 1 if number == axis else 1 for number in range(len(shape))]
    return diff(_inexact(coordinates)).reshape(along)


def _inexact(x: Array) -> Array:
    return x.astype(FLOAT64) if x.dtype.kind in "iu" else x


def _part(x: Array, axis: int, start: int | None, stop: int | None) -> Array:
    return x[(*[slice(None)] * axis, slice(start, stop))]
