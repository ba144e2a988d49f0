"""Nodes that say whether an operation made a NaN or an infinity from finite operands."""

import functools
from collections.abc import Sequence

from shoal.graph.elementwise import apply
from shoal.graph.layout import reshape
from shoal.graph.node import CALL, MAP, REDUCE, RESULT, SCAN, SCATTER, Node
from shoal.graph.reductions import reduce, scan

_SELECTIONS = frozenset(("where", "maximum", "minimum", "min", "max", "real", "imag", "complex"))


def can_overflow(node: Node) -> bool:
    """Whether it does arithmetic on floats, as opposed to moving or choosing them."""
    if node.dtype.kind not in "fc" or not node.size:
        return False
    if node.kind in (REDUCE, SCAN):
        return node.attr.op not in _SELECTIONS
    if node.kind is SCATTER:
        return node.attr is not None and node.attr not in _SELECTIONS
    return node.kind is CALL or (node.kind is MAP and node.operation not in _SELECTIONS)


def made_non_finite(result: Node, steps: Sequence[Node], mask: Node | None) -> Node:
    """A 0-d bool. `steps` compute `result`; what they make and then discard does not count.

    Nor does what they make where `mask`, which broadcasts with each of them, is false.
    """
    faults = [_newly_non_finite(step) for step in steps]
    made = functools.reduce(_either, [_any(_both(x, mask) if mask else x) for x in faults])
    if list(steps) == [result]:
        return made
    return _both(made, _any(_non_finite(result)))


def _newly_non_finite(node: Node) -> Node:
    args = node.args[0].args if node.kind is RESULT else node.args
    finite = [apply("isfinite", [arg]) for arg in args if arg.dtype.kind in "fc"]
    if node.kind is REDUCE:
        finite = [reduce("prod", finite[0], node.attr.axes)]
    elif node.kind is SCAN:
        finite = [scan("min", finite[0], node.attr.axis)]
    elif node.kind is not MAP:  # any element may depend on any other
        finite = [reshape(reduce("prod", each, range(len(each.shape))), ()) for each in finite]
    return functools.reduce(_both, finite, _non_finite(node))


def _non_finite(node: Node) -> Node:
    return apply("logical_not", [apply("isfinite", [node])])


def _any(mask: Node) -> Node:
    return reshape(reduce("sum", mask, range(len(mask.shape))), ())


def _both(first: Node, second: Node) -> Node:
    return apply("logical_and", [first, second])


def _either(first: Node, second: Node) -> Node:
    return apply("logical_or", [first, second])
