"""`check_finite`: looks at each operation as it is recorded."""

from collections.abc import Iterator
from contextlib import contextmanager

from shoal.graph.constants import constant
from shoal.graph.dtypes import INT64
from shoal.graph.elementwise import cast
from shoal.graph.finiteness import can_overflow, made_non_finite
from shoal.graph.indexed import checked
from shoal.graph.node import MAP, Node
from shoal.graph.ops import OPS
from shoal.graph.site import current_site
from shoal.runtime.blame import FiniteCheck, non_finite
from shoal.runtime.evaluation import evaluate, read
from shoal.runtime.growth import inspecting
from shoal.targets.interface import Target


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


def _inspect(node: Node, target: Target) -> None:
    site = current_site()
    if node.site != site or node.dtype.kind not in "fc":
        return
    steps = [step for step in _own_nodes(node) if can_overflow(step)]
    if not steps:
        return
    if node.is_traced:
        _guard(node, steps, FiniteCheck(*site))
        return
    has_failed = made_non_finite(node, steps)
    evaluate([node, has_failed], target)
    if read(has_failed, target):
        raise non_finite(site)


def _own_nodes(result: Node) -> list[Node]:
    """The pending nodes of the operation that gave `result`. They share one site object."""
    nodes, seen = [result], {result}
    for node in nodes:
        for arg in node.args:
            if arg not in seen and (arg.site is None or arg.site is result.site):
                seen.add(arg)
                nodes.append(arg)
    return [node for node in nodes if node.args]


def _guard(node: Node, steps: list[Node], site: FiniteCheck) -> None:
    """Makes a new node depend on an index that is out of range if the operation fails."""
    value = Node(node.kind, node.attr, node.args, node.shape, node.dtype)
    value.site = node.site
    has_failed = made_non_finite(value, [value if step is node else step for step in steps])
    check = checked(cast(has_failed, INT64), 1)
    check.site = site
    args = cast(check, has_failed.dtype), constant(0, node.dtype), value
    node.kind, node.attr, node.args = MAP, OPS["where"], args
    node.site = (site.code, site.offset)  # a new object, so that `_own_nodes` stops here
