"""Turns pending nodes into stored ones, and stored ones into NumPy arrays."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.graph.capture import Capture, capture
from shoal.graph.node import PARAMETER, REINDEX, RESHAPE, Buffer, Node, reindexed_strides, stored
from shoal.runtime import retention
from shoal.runtime.blame import blamed, sites_of
from shoal.runtime.plans import plans
from shoal.targets import events
from shoal.targets.failures import LateError
from shoal.targets.host.memory import copy_of
from shoal.targets.interface import Target

# Set on a thread whose evaluation can be cancelled. It is called before each kernel, and raises.
checkpoint: ContextVar[Callable[[], None] | None] = ContextVar("checkpoint", default=None)


def evaluate(nodes: Sequence[Node], target: Target) -> None:
    """Computes the nodes together, and stores each in place."""
    with target.lock:
        pending = [node for node in dict.fromkeys(nodes) if node.buffer is None]
        if not pending:
            return
        captured = _capture_concrete(pending)
        extra, donated = retention.choose(captured, pending)
        pending += extra
        # An overwritten input and the results that replace it must change together.
        with _interrupts_deferred() if donated else nullcontext():
            for node, buffer in zip(pending, _run(captured, pending, target, donated)):
                node.settle(buffer)


def evaluate_elsewhere(nodes: Sequence[Node], home: Target, target: Target) -> list[Node]:
    """New nodes stored on `target`. Those given, which live on `home`, stay as they are."""
    return portable(nodes, home)(target)


def portable(nodes: Sequence[Node], home: Target) -> Callable[[Target], list[Node]]:
    """`evaluate_elsewhere` for any number of targets, none of which then waits for `home`."""
    with home.lock:
        captured = _capture_concrete(nodes)
    pending = [node for node in dict.fromkeys(nodes) if node not in captured.inputs]

    def evaluate_on(target: Target) -> list[Node]:
        with target.lock:
            buffers = dict(zip(pending, _run(captured, pending, target) if pending else ()))
        return [stored(buffers.get(n) or _own_buffer(n, target), n.shape, n.dtype) for n in nodes]

    return evaluate_on


def refuse_traced(nodes: Sequence[Node]) -> None:
    _capture_concrete([node for node in nodes if node.is_traced])


def read(node: Node, target: Target) -> NDArray[Any]:
    """A read-only NumPy array, which shares the node's memory if the target allows."""
    array = _view_of_stored(node)
    if array is None:
        evaluate([node], target)
        assert node.buffer is not None
        array = node.buffer.to_host(node.shape, node.dtype)
    array.flags.writeable = False
    return array


def read_copy(node: Node, target: Target, keep: bool = True) -> NDArray[Any]:
    """A writable NumPy array of the caller's own. Without `keep`, the node may stay pending."""
    if not keep and node.buffer is None:
        with target.lock:
            alias = Node(node.kind, node.attr, node.args, node.shape, node.dtype)
            if node.args and not node.was_needed and _view_of_stored(node) is None:
                alias.site, alias.depth, node.was_needed = node.site, node.depth, True
                evaluate([alias], target)
        if alias.buffer is not None:  # nothing else has this buffer, so it needs no copy
            return alias.buffer.to_host(node.shape, node.dtype)
    array = read(node, target)
    with events.timed("copy", "to NumPy", array.nbytes):
        return copy_of(array).to_host(node.shape, node.dtype)


def buffer_on(leaf: Node, target: Target) -> Buffer:
    """A stored node's buffer, copied over if `target` cannot read it."""
    assert leaf.buffer is not None
    if target.holds(leaf.buffer):
        return leaf.buffer
    return target.upload(leaf.buffer.to_host(leaf.shape, leaf.dtype))


def _own_buffer(leaf: Node, target: Target) -> Buffer:
    """`buffer_on` for a result, which must not follow later writes to borrowed memory."""
    buffer = buffer_on(leaf, target)
    return target.upload(buffer.to_host(leaf.shape, leaf.dtype)) if buffer.is_borrowed else buffer


def _run(
    captured: Capture, outputs: Sequence[Node], target: Target, donated: tuple[int, ...] = ()
) -> list[Buffer]:
    if before_kernel := checkpoint.get():
        before_kernel()
    executable = plans.executable(target, captured.graph(outputs, donated))
    inputs = [buffer_on(leaf, target) for leaf in captured.inputs]
    try:
        if before_kernel and not donated:  # stopping would leave an input half updated
            return executable.run(inputs, bytes(captured.scalars), before_kernel)
        return executable.run(inputs, bytes(captured.scalars))
    except LateError as late:
        raise blamed(late, sites_of(captured)) from None


def _capture_concrete(nodes: Sequence[Node]) -> Capture:
    captured = capture(nodes)
    for leaf in captured.inputs:
        if leaf.kind is PARAMETER:
            raise TypeError(
                f"this array is traced: it depends on {leaf.attr!r}, which has no value until the "
                "compiled function runs. Instead of `if`, `min` or `max`, write "
                "sh.where(condition, a, b), sh.minimum or sh.maximum; instead of `while` or "
                "`range`, sh.while_loop or sh.fori_loop; instead of `math.sqrt` and its kin, "
                "sh.sqrt; and to see a value, return it"
            )
    return captured


def _view_of_stored(node: Node) -> NDArray[Any] | None:
    """A slice, transpose or reshape of a stored array needs no kernel to be read."""
    args = node.args
    if not args or args[0].buffer is None or node.kind not in (REINDEX, RESHAPE) or not node.size:
        return None
    if node.kind is REINDEX and any(axis.mode for axis in node.attr):
        return None
    source = args[0].buffer.to_host(args[0].shape, node.dtype)
    if node.kind is RESHAPE:
        return source.reshape(node.shape) if source.flags.c_contiguous else None
    strides = reindexed_strides(source.strides, node.attr, len(node.shape))
    if any(stride == 0 and extent > 1 for stride, extent in zip(strides, node.shape)):
        return None  # users expect an array of their own from `full` and `tile`, not a broadcast
    corner: Any = (*(slice(axis.offset, None) for axis in node.attr), ...)
    return np.lib.stride_tricks.as_strided(source[corner], node.shape, strides)


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    arrived: list[Any] = []
    signal.signal(signal.SIGINT, lambda *details: arrived.append(details))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if arrived:
            handler(*arrived[0])
