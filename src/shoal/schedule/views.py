"""Nodes that are only another way to address a stored array."""

from typing import NamedTuple

from shoal.graph.node import BUFFER, REINDEX, RESHAPE, Node, Shape, c_strides, reindexed_strides


class View(NamedTuple):
    """In elements."""

    base: Node
    offset: int
    strides: Shape


def strides_of(node: Node) -> Shape:
    own = node.attr.strides if node.kind == BUFFER else None
    return c_strides(node.shape) if own is None else own


def as_view(node: Node) -> View | None:
    """A reindex without boundary modes as strides over its source."""
    if node.kind != REINDEX or any(axis.mode for axis in node.attr):
        return None
    source = strides_of(node.args[0])
    offset = sum(axis.offset * stride for axis, stride in zip(node.attr, source))
    return View(node.args[0], offset, reindexed_strides(source, node.attr, len(node.shape)))


def without_reshapes(node: Node) -> Node:
    """The first node upstream whose stored elements would be in another order, or computed."""
    while node.args and node.args[0].args and node.size == node.args[0].size:
        if node.kind != RESHAPE:
            view, wanted = as_view(node), c_strides(node.shape)
            if not view or any(
                a != b and n > 1 for a, b, n in zip(view.strides, wanted, node.shape)
            ):
                break
        node = node.args[0]
    return node


def library_operand(node: Node) -> View:
    """How a library routine reads the node. BLAS needs a unit stride in one of the last axes."""
    view = as_view(node)
    if view and 1 in view.strides[-2:] and all(stride > 0 for stride in view.strides[-2:]):
        return view
    base = without_reshapes(node)
    if base.kind == RESHAPE and base.args[0].kind == BUFFER and not base.args[0].attr.strides:
        base = base.args[0]
    return View(base, 0, strides_of(node))
