"""Other libraries' arrays in a device's memory, and ours as they see them."""

import sys
import weakref
from typing import Any

from shoal.array import handle
from shoal.errors import TargetUnavailableError
from shoal.graph.node import MAP, Buffer, Node, stored
from shoal.graph.ops import OPS
from shoal.runtime.evaluation import evaluate
from shoal.runtime.growth import note_new_buffer
from shoal.targets import registry
from shoal.targets.interface import Target

# By an array's id. A reader of `__cuda_array_interface__` holds the array and not its buffer, so
# each buffer that an array has shown is kept until that array dies.
_shown: dict[int, dict[Buffer, object]] = {}


def home_of(value: Any, preferred: Target, protocol: str = "__array__") -> Target | None:
    """Where `value` can be read in place, if it is another library's array on a device."""
    try:
        return None if isinstance(value, handle.Array) else registry.home_of(value, preferred)
    except TargetUnavailableError:
        if hasattr(value, protocol):  # through which it may reach the host instead
            return None
        raise


def is_dask_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def imported(name: str, value: Any, target: Target, copy: bool) -> Node:
    """`value` is on the target's device. Once copied, it may be overwritten on any stream."""
    assert target.exchange
    try:
        node = stored(*target.exchange.borrow(value))
    except BufferError as error:
        raise TypeError(f"{name}: cannot read this {type(value).__name__}: {error}") from None
    if copy:
        node = _copied(node, target)
        target.synchronize()
    note_new_buffer(node.nbytes)
    return node


def exportable(x: "handle.Array", copy: bool = False) -> Buffer:
    """Evaluates `x`. PyTorch cannot take negative strides, so those are always copied."""
    node = handle.node_of(x)
    if not copy:
        evaluate([node], x._target)
        if x._node is None:
            x._view.remember(node)
    if copy or (node.buffer and min(node.buffer.strides or (0,)) < 0):
        node = _copied(node, x._target)
    assert node.buffer
    return node.buffer


def interface(x: "handle.Array") -> dict[str, Any]:
    if not (exchange := x._target.exchange):
        raise AttributeError(
            f"an array on {x._target.name} has no __cuda_array_interface__; use x.to_device('cuda')"
        )
    buffer = exportable(x)
    if id(x) not in _shown:
        weakref.finalize(x, _shown.pop, id(x), None).atexit = False
    if buffer not in (loans := _shown.setdefault(id(x), {})):
        loans[buffer] = exchange.loan(buffer, x.nbytes)
    return exchange.interface(buffer, x.shape, x.dtype)


def _copied(node: Node, target: Target) -> Node:
    copy = Node(MAP, OPS["cast"], (node,), node.shape, node.dtype)
    evaluate([copy], target)
    return copy
