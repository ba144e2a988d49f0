"""Turns pending nodes into stored ones, on their own target or on another."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from contextvars import ContextVar

from shoal.graph.capture import Capture, capture
from shoal.graph.node import PARAMETER, Buffer, Node, stored
from shoal.runtime import piecewise, retention
from shoal.runtime.blame import blamed, sites_of
from shoal.runtime.windows import is_small_part, window_of
from shoal.targets.failures import LateError
from shoal.targets.forks import overwriting
from shoal.targets.host.limits import check_fits
from shoal.targets.interface import Target
from shoal.targets.interrupts import signals_deferred

# Set on a thread whose evaluation can be cancelled. It is called before each kernel, and raises.
checkpoint: ContextVar[Callable[[], None] | None] = ContextVar("checkpoint", default=None)


def evaluate(nodes: Sequence[Node], target: Target) -> None:
    """Computes the nodes together, and stores each in place."""
    with target.lock:
        pending = [node for node in dict.fromkeys(nodes) if node.buffer is None]
        if not pending:
            return
        captured = capture_concrete(pending)
        if not (results := captured.results):
            extra, donated = retention.choose(captured, pending, target)
            pending += extra
            if not (donated and _overwrite(captured, pending, target, donated)):
                for node, buffer in zip(pending, _run(captured, pending, target)):
                    node.settle(buffer)
            return
    from shoal.runtime.custom import store_results  # which evaluates in turn

    del captured  # or it would keep every stage's arrays alive
    store_results(results, target)
    evaluate(pending, target)


def _overwrite(
    captured: Capture, outputs: Sequence[Node], target: Target, donated: tuple[int, ...]
) -> bool:
    """Stores the outputs by updating inputs in place, if that is quick: it cannot be stopped."""
    if not target.overwrites_inputs:
        return False
    if before_kernel := checkpoint.get():
        before_kernel()
    try:
        executable = piecewise.executable(captured, outputs, donated, target)
        if executable.is_long:
            return False
        inputs = [buffer_on(leaf, target) for leaf in captured.inputs]
        # An overwritten input and the results that replace it must change together.
        with nullcontext() if target.is_remote else overwriting, signals_deferred():
            for node, buffer in zip(outputs, executable.run(inputs, bytes(captured.scalars))):
                node.settle(buffer)
    except LateError as late:  # `blaming` would walk the graph for its lines on every update
        raise blamed(late, sites_of(captured)) from None
    return True


def evaluate_elsewhere(nodes: Sequence[Node], home: Target, target: Target) -> list[Node]:
    """New nodes stored on `target`. Those given, which live on `home`, stay as they are."""
    return portable(nodes, home)(target)


def move(node: Node, home: Target, target: Target) -> Node:
    """A copy on `target`. Between two memories, the result crosses and not all of its inputs."""
    if home.is_remote and not target.is_remote:
        check_fits(node.nbytes)
    if (home.is_remote or target.is_remote) and window_of(node) is None:
        evaluate([node], home)
    return evaluate_elsewhere([node], home, target)[0]


def portable(nodes: Sequence[Node], home: Target) -> Callable[[Target], list[Node]]:
    """`evaluate_elsewhere` for any number of targets, none of which then waits for `home`."""
    with home.lock:
        windows = {n: window for n in nodes if is_small_part(n) and (window := window_of(n))}
        computed = [node for node in dict.fromkeys(nodes) if node not in windows]
        captured = capture_concrete(computed)
        pending = [node for node in computed if node.buffer is None]
        in_stages = _in_stages(pending) if captured.results else None

    def evaluate_on(target: Target) -> list[Node]:
        buffers = {node: target.upload(window.to_host()) for node, window in windows.items()}
        if in_stages:
            buffers.update(zip(pending, in_stages(target)))
        elif pending:
            with target.lock:
                buffers.update(zip(pending, _run(captured, pending, target)))
        return [stored(buffers.get(n) or _own_buffer(n, target), n.shape, n.dtype) for n in nodes]

    return evaluate_on


def _in_stages(pending: Sequence[Node]) -> Callable[[Target], list[Buffer]]:
    """What computes nodes that have custom operations beneath them, on any target."""
    from shoal.runtime.custom import lift  # both evaluate in turn
    from shoal.runtime.loops import SplitGraph

    stand_ins: dict[Node, Node] = {}
    graph = SplitGraph(lift(pending, stand_ins), [*stand_ins.values()])
    return lambda target: graph.run(target, [buffer_on(leaf, target) for leaf in stand_ins])


def refuse_traced(nodes: Sequence[Node]) -> None:
    capture_concrete([node for node in nodes if node.is_traced])


def buffer_on(leaf: Node, target: Target) -> Buffer:
    """A stored node's buffer, copied over if `target` cannot read it."""
    assert leaf.buffer is not None
    if target.holds(leaf.buffer):
        return leaf.buffer
    return target.copy_in(leaf.buffer, leaf.shape, leaf.dtype)


def _own_buffer(leaf: Node, target: Target) -> Buffer:
    """`buffer_on` for a result, which must not follow later writes to borrowed memory."""
    buffer = buffer_on(leaf, target)
    return target.copy_in(buffer, leaf.shape, leaf.dtype) if buffer.is_borrowed else buffer


def _run(captured: Capture, outputs: Sequence[Node], target: Target) -> list[Buffer]:
    if before_kernel := checkpoint.get():
        before_kernel()
    try:
        executable = piecewise.executable(captured, outputs, (), target)
        inputs = [buffer_on(leaf, target) for leaf in captured.inputs]
        if before_kernel:
            return executable.run(inputs, bytes(captured.scalars), before_kernel)
        return executable.run(inputs, bytes(captured.scalars))
    except LateError as late:
        raise blamed(late, sites_of(captured)) from None


def capture_concrete(nodes: Sequence[Node]) -> Capture:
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
