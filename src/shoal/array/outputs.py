"""`out=`: writes a function's result into an array that the caller already has."""

from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.array import operands, reading
from shoal.array.handle import Array, assign, node_of, wrap
from shoal.graph import elementwise, layout
from shoal.graph.dtypes import BOOL
from shoal.graph.node import Node
from shoal.targets.interface import Target

Output: TypeAlias = Array | NDArray[Any] | tuple[Array | NDArray[Any]] | None


def destination(name: str, out: Output) -> Array | NDArray[Any] | None:
    """NumPy's ufuncs also take a tuple of one."""
    only: Any = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if only is None or isinstance(only, Array):
        return only
    if not isinstance(only, np.ndarray) or hasattr(only, "mask"):
        raise TypeError(f"{name}: out must be a Shoal or NumPy array, not {type(only).__name__}")
    if not only.flags.writeable:
        raise ValueError(f"{name}: out is read-only; pass an array that can be written")
    return only


def mask(name: str, where: ArrayLike, target: Target) -> Node | None:
    """A `where=` argument, or None if it selects everything."""
    if where is True:
        return None
    node = operands.to_node(name, where, target, None if hasattr(where, "dtype") else BOOL)
    if node.dtype is not BOOL:
        raise TypeError(f"{name}: where must be boolean, not {node.dtype}; write where=(w != 0)")
    return node


def deliver(name: str, result: Array, out: Output, casting: Any = "same_kind") -> Array:
    """`result`, or `out` once it holds the result. The two have the same shape."""
    if (into := destination(name, out)) is None:
        return result
    return _write(name, node_of(result), into, None, casting, result._target)


def deliver_elements(
    name: str, result: Array, out: Output, where: ArrayLike = True, casting: Any = "same_kind"
) -> Array:
    """For an element-wise result, which is broadcast to `out` and written only `where` asked."""
    into, target = destination(name, out), result._target
    node, selected = node_of(result), mask(name, where, target)
    if into is None:
        if selected is None:
            return result
        # NumPy leaves the other elements uninitialised.
        return wrap(elementwise.apply("where", [selected, node, False]), target, is_scalar=True)
    for part in (node, selected or node):
        operands.check_broadcast(name, part.shape, into.shape)
    return _write(name, layout.broadcast(node, into.shape), into, selected, casting, target)


def _write(
    name: str,
    node: Node,
    out: Array | NDArray[Any],
    selected: Node | None,
    casting: Any,
    target: Target,
) -> Array:
    if node.shape != out.shape:
        raise ValueError(f"{name}: out has shape {out.shape}, but the result has {node.shape}")
    if not np.can_cast(node.dtype, out.dtype, casting):
        raise TypeError(
            f"{name}: a {node.dtype} result cannot be written to an array of {out.dtype}; "
            "convert one with astype, or bind the result to a name, as in `x = x + y`"
        )
    if isinstance(out, Array):
        operands.shared_target(name, (wrap(node, target), out))
        node = operands.converted(node, out.dtype)
        with target.write_lock:
            if selected is not None:
                node = elementwise.apply("where", [selected, node, node_of(out)])
            assign(out, node)
        return out
    if node.dtype.kind in "fc" and out.dtype.kind in "iu":  # saturating, unlike NumPy's own cast
        node = operands.converted(node, operands.checked_dtype(name, out.dtype))
    written = True if selected is None else reading.shared(wrap(selected, target))
    with np.errstate(all="ignore"):
        np.copyto(out, reading.shared(wrap(node, target)), "unsafe", written)
    return cast(Array, out)  # callers that pass an ndarray get it back, as from NumPy
