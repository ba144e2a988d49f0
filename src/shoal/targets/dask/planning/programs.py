"""Flattens local nodes into a program, which holds no position that moves with the chunk."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shoal.graph.capture import Entry, Graph, Input, Scalar
from shoal.graph.constants import SLOT_BYTES
from shoal.graph.node import BUFFER, CONSTANT, STORE, Node
from shoal.targets.dask.planning.plan import Program


class Template(NamedTuple):
    program: Program
    inputs: list[Node]
    constants: list[Node]  # a task's own, in the order of their slots


def flatten(roots: Sequence[Node], origins: Mapping[Node, int], default_origin: int) -> Template:
    # An output is memory of its own, and never an input's.
    roots = [Node(STORE, None, (n,), n.shape, n.dtype) if n.kind == BUFFER else n for n in roots]
    nodes = _in_order(roots)
    constants = [node for node in nodes if node.kind == CONSTANT]
    shared = [node for node in constants if isinstance(node.attr, Scalar)]
    own = [node for node in constants if not isinstance(node.attr, Scalar)]
    inputs = [node for node in nodes if node.kind == BUFFER]
    attrs: dict[Node, Any] = {node: Input(number) for number, node in enumerate(inputs)}
    slots: list[int] = []
    for node in shared:
        attrs[node] = node.attr._replace(slot=len(slots))
        slots += range(node.attr.slot, node.attr.slot + _slot_count(node))
    slot = len(slots)
    for node in own:
        attrs[node] = Scalar(slot)
        slot += _slot_count(node)
    entries: dict[Entry, int] = {}
    positions: dict[Node, int] = {}
    sources: list[int] = []
    for node in nodes:
        args = tuple([positions[arg] for arg in node.args])
        entry = (node.kind, attrs.get(node, node.attr), args, node.shape, node.dtype.char)
        positions[node] = entries.setdefault(entry, len(entries))
        if len(entries) > len(sources):
            sources.append(origins.get(node, default_origin))
    graph = Graph(tuple(entries), tuple(positions[root] for root in roots))
    return Template(Program(graph, tuple(slots), tuple(sources)), inputs, own)


def _slot_count(constant: Node) -> int:
    return -(-constant.dtype.itemsize // SLOT_BYTES)


def _in_order(roots: Sequence[Node]) -> list[Node]:
    order: dict[Node, None] = {}
    stack = list(reversed(roots))
    while stack:
        if waiting := [arg for arg in stack[-1].args if arg not in order]:
            stack += reversed(waiting)
        else:
            order[stack.pop()] = None
    return list(order)
