"""A node's values as a NumPy array, with as few kernels and copies as its target allows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.node import RESULT, Buffer, Node
from shoal.runtime.evaluation import evaluate
from shoal.runtime.windows import window_of
from shoal.targets import events
from shoal.targets.host.limits import check_fits
from shoal.targets.host.memory import copy_of
from shoal.targets.interface import Target


def read(node: Node, target: Target) -> NDArray[Any]:
    """A read-only NumPy array, which shares the node's memory if the target allows."""
    array = _on_host(node, target)
    array.flags.writeable = False
    return array


def read_copy(node: Node, target: Target, keep: bool = True) -> NDArray[Any]:
    """A writable NumPy array of the caller's own. Without `keep`, the node may stay pending."""
    if not keep and node.buffer is None and node.kind is not RESULT:
        with target.lock:
            alias = Node(node.kind, node.attr, node.args, node.shape, node.dtype)
            if is_new := bool(node.args) and not node.was_needed and window_of(node) is None:
                alias.site, alias.depth, node.was_needed = node.site, node.depth, True
        if is_new:  # nothing else will have this buffer, so it needs no copy
            return _on_host(alias, target, may_share=False)
    array = _on_host(node, target)
    if target.is_remote:
        return array if array.flags.c_contiguous else array.copy()
    with events.timed("copy", "to NumPy", array.nbytes):
        return copy_of(array).to_host(node.shape, node.dtype)


def read_into(node: Node, target: Target, out: NDArray[Any]) -> None:
    """`out` has the node's shape, and a dtype of the same kind or a higher one."""
    if target.is_remote and out.dtype == node.dtype and window_of(node) is None:
        _stored_buffer(node, target).copy_to(out)
        return
    with np.errstate(all="ignore"):
        np.copyto(out, _on_host(node, target))


def _on_host(node: Node, target: Target, may_share: bool = True) -> NDArray[Any]:
    if target.is_remote:
        check_fits(node.nbytes)
    if may_share and (window := window_of(node)):  # another thread may just have stored its base
        return window.to_host()
    return _stored_buffer(node, target).to_host(node.shape, node.dtype)


def _stored_buffer(node: Node, target: Target) -> Buffer:
    evaluate([node], target)
    assert node.buffer is not None
    return node.buffer
