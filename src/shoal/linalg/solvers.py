"""What an LU decomposition gives: solutions, inverses and determinants."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.calls import call, call_with_results
from shoal.array.handle import Array, node_of, wrap
from shoal.array.products import shared_batch
from shoal.graph import dtypes, layout
from shoal.graph.elementwise import cast
from shoal.linalg.matrices import as_floats, as_squares


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The `x` with `x1 @ x == x2`. `x2` is one vector, or matrices whose leading axes broadcast.

    >>> import shoal as sh
    >>> sh.linalg.solve(sh.asarray([[2.0, 0.0], [1.0, 1.0]]), sh.asarray([4.0, 5.0]))
    Array([2., 3.], dtype=float64)
    """
    with operands.shared_target("solve", (x1, x2)) as target:
        a, b = node_of(as_squares("solve", x1)), node_of(as_floats("solve", x2))
    core = b.shape[-2:]
    if core[:1] != a.shape[-1:]:
        raise ValueError(
            f"solve: shapes {a.shape} and {b.shape} do not align: the second must have "
            f"{a.shape[-1]} rows; for a stack of vectors, write `solve(a, b[..., None])[..., 0]`"
        )
    batch, dtype = shared_batch("solve", a.shape, b.shape, core_rank=2), operands.promoted([a, b])
    a = layout.broadcast(cast(a, dtype), batch + a.shape[-2:])
    b = layout.broadcast(cast(b, dtype), batch + core)
    return wrap(call("solve" if len(core) == 2 else "solve_vector", [a, b], b.shape, dtype), target)


def inv(x: ArrayLike, /) -> Array:
    """The inverse. `solve(x, b)` is quicker and more accurate than `inv(x) @ b`.

    >>> import shoal as sh
    >>> sh.linalg.inv(sh.asarray([[2.0, 0.0], [0.0, 4.0]])).tolist()
    [[0.5, 0.0], [0.0, 0.25]]
    """
    x = as_squares("inv", x)
    return wrap(call("inv", [node_of(x)], x.shape, x.dtype), x._target)


def det(x: ArrayLike, /) -> Array:
    """The determinant.

    >>> import shoal as sh
    >>> sh.linalg.det(sh.asarray([[0.0, 1.0], [1.0, 0.0]]))
    Array(-1., dtype=float64)
    """
    x = as_squares("det", x)
    batch = x.shape[:-2]
    result = call("det", [node_of(x)], batch, x.dtype) if x.size else layout.full(batch, 1, x.dtype)
    return wrap(result, x._target, is_scalar=True)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The determinant's sign and the logarithm of its magnitude, which does not overflow.

    >>> import shoal as sh
    >>> [float(part) for part in sh.linalg.slogdet(sh.asarray([[0.0, 1.0], [1.0, 0.0]]))]
    [-1.0, 0.0]
    """
    x = as_squares("slogdet", x)
    if x.size:
        sign, logarithm = call_with_results("slogdet", node_of(x), [(), ()], x.dtype)
    else:
        sign, logarithm = (layout.full(x.shape[:-2], value, x.dtype) for value in (1, 0))
    parts = sign, cast(logarithm, dtypes.component(x.dtype))
    return SlogdetResult(*[wrap(part, x._target, is_scalar=True) for part in parts])
