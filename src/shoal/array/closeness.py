"""Comparisons of whole arrays, and comparisons within a tolerance."""

from typing import Any

from numpy.typing import ArrayLike

from shoal.array import operands, recording, reductions
from shoal.array.guards import checked_as_one
from shoal.array.handle import Array, node_of, wrap
from shoal.graph.dtypes import FLOAT64
from shoal.graph.elementwise import cast


@checked_as_one
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, for each pair. Equal infinities are close.

    >>> import shoal as sh
    >>> sh.isclose(sh.asarray([1.0, 2.0]), 1.000001)
    Array([ True, False], dtype=bool)
    """
    with operands.shared_target("isclose", (a, b, rtol, atol)) as target:
        x, y, relative, absolute = map(_weak_or_array, (a, b, rtol, atol))
        if isinstance(y, int):
            y = float(y)
        elif isinstance(y, Array) and y.dtype.kind in "biu":  # so that integers do not wrap
            y = wrap(cast(node_of(y), FLOAT64), target)
        distance = abs(recording.binary("subtract", x, y))
        is_near = (distance <= absolute + relative * abs(y)) & recording.unary("isfinite", y)
        result: Array = is_near | recording.binary("equal", x, y)
        return result | _both_nan(x, y) if equal_nan else result


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool | Array:
    """Whether `isclose` holds everywhere. It evaluates; under `jit` it gives a 0-d array.

    >>> import shoal as sh
    >>> sh.allclose(sh.sqrt(sh.asarray([2.0])) ** 2, 2)
    True
    """
    return _everywhere(isclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool | Array:
    """Whether the shapes and elements are equal. It evaluates; under `jit` it gives a 0-d array.

    >>> import shoal as sh
    >>> sh.array_equal(sh.arange(2), [0, 1]), sh.array_equal(sh.arange(2), [[0, 1]])
    (True, False)
    """
    with operands.shared_target("array_equal", (a1, a2)):
        x, y = operands.as_array("array_equal", a1), operands.as_array("array_equal", a2)
    if x.shape != y.shape:
        return False
    is_equal = recording.binary("equal", x, y)
    return _everywhere(is_equal | _both_nan(x, y) if equal_nan else is_equal)


def _weak_or_array(value: ArrayLike) -> Any:
    return value if type(value) in operands.PYTHON_SCALARS else operands.as_array("isclose", value)


def _both_nan(x: ArrayLike, y: ArrayLike) -> Array:
    return recording.unary("isnan", x) & recording.unary("isnan", y)


def _everywhere(condition: Array) -> bool | Array:
    verdict = reductions.all(condition)
    return verdict if node_of(verdict).is_traced else bool(verdict)
