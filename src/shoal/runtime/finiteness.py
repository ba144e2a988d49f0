"""`check_finite`: looks at each operation as it is recorded."""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from shoal.graph.finiteness import can_overflow, made_non_finite
from shoal.graph.guards import guarded
from shoal.graph.layout import reshape
from shoal.graph.node import Node
from shoal.graph.site import current_site
from shoal.runtime.blame import located
from shoal.runtime.evaluation import evaluate
from shoal.runtime.growth import inspecting, inspector
from shoal.runtime.reading import read
from shoal.targets.interface import Target

MADE_NON_FINITE = "check_finite: this operation made a NaN or an infinity from finite operands"


@contextmanager
def check_finite() -> Iterator[None]:
    """Raises `FloatingPointError` at the first operation to make a NaN or an infinity.

    Only operations written inside the block count, and only where their operands are finite. Each
    runs at once and unfused, even in a `jit` function, so this is for debugging. In traced code
    the error comes when the code runs, and still names the line.

    >>> import shoal as sh
    >>> with sh.check_finite():
    ...     sh.log(sh.asarray([1.0, 0.0]))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    FloatingPointError: check_finite: this operation made a NaN or an infinity ...
    """
    with inspecting(_inspect):
        yield


def checking_only(mask: Node, trailing_axes: int) -> AbstractContextManager[None]:
    """For element-wise work on a whole array, of which the program selected only `mask`."""
    if inspector.get() is None:
        return nullcontext()
    spread = reshape(mask, mask.shape + (1,) * trailing_axes)
    return inspecting(functools.partial(_inspect, mask=spread))


def checked_results(results: list[Node], target: Target) -> list[Node]:
    """Those of a custom operation, which must all be checked before it forgets its operands."""
    if inspector.get() is None:
        return results
    error = FloatingPointError(MADE_NON_FINITE)
    results = [
        guarded(x, made_non_finite(x, [x], None), error) if x.dtype.kind in "fc" and x.size else x
        for x in results
    ]
    if not results[0].is_traced:
        evaluate(results, target)
    return results


def _inspect(node: Node, target: Target, mask: Node | None = None) -> None:
    site = current_site()
    if node.site != site or node.dtype.kind not in "fc":
        return
    steps = [step for step in _own_nodes(node) if can_overflow(step)]
    if not steps:
        return
    if node.is_traced or (mask and mask.is_traced):
        _guard(node, steps, mask)
        return
    has_failed = made_non_finite(node, steps, mask)
    evaluate([node, has_failed], target)
    if read(has_failed, target):
        raise located(FloatingPointError(MADE_NON_FINITE), site)


def _own_nodes(result: Node) -> list[Node]:
    """The pending nodes of the operation that gave `result`. They share one site object."""
    nodes, seen = [result], {result}
    for node in nodes:
        for arg in node.args:
            if arg not in seen and (arg.site is None or arg.site is result.site):
                seen.add(arg)
                nodes.append(arg)
    return [node for node in nodes if node.args]


def _guard(node: Node, steps: list[Node], mask: Node | None) -> None:
    """Changes a node that nothing has read yet, so that computing it raises if it overflows."""
    value = Node(node.kind, node.attr, node.args, node.shape, node.dtype)
    value.site = node.site
    has_failed = made_non_finite(value, [value if step is node else step for step in steps], mask)
    safe = guarded(value, has_failed, FloatingPointError(MADE_NON_FINITE))
    node.kind, node.attr, node.args, node.depth = safe.kind, safe.attr, safe.args, safe.depth
    node.site = current_site()  # a new object, so that `_own_nodes` stops here
