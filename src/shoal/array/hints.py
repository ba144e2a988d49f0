"""Ways to steer the compiler."""

from collections.abc import Iterator
from contextlib import contextmanager

from numpy.typing import ArrayLike

from shoal.array import operands
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph.elementwise import op_table
from shoal.graph.node import STORE, Node
from shoal.graph.ops import FAST_OPS


@contextmanager
def fast_math() -> Iterator[None]:
    """Lets the expressions written inside it contract `a * b + c`, and approximate math functions.

    Results may differ in their last few bits, and are unspecified at infinities and NaNs.

    >>> import shoal as sh
    >>> with sh.fast_math():
    ...     y = sh.exp(sh.asarray([1.0])) * 2 + 1
    >>> round(y.item(), 6)
    6.436564
    """
    token = op_table.set(FAST_OPS)
    try:
        yield
    finally:
        op_table.reset(token)


def materialize(x: ArrayLike, /) -> Array:
    """Asks that `x` be stored, and not fused into what is written next. It runs nothing.

    >>> import shoal as sh
    >>> y = sh.materialize(sh.arange(8, device="cpu") * 2)
    >>> len(sh.explain(y + 1).kernels)
    2
    """
    array = operands.as_array("materialize", x)
    with array._target.write_lock:
        node = node_of(array)
        if not node.args or node.kind is STORE:
            return array
        stored = Node(STORE, None, (node,), node.shape, node.dtype)
        if array._node is None:
            return wrap(stored, array._target)
        assign(array, stored)
        return array
