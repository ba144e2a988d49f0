"""Splits the stages that use more buffers than one launch may bind.

    a + b + c + d + e   ->   stored(a + b + c) + d + e          with four bindings

What a stage loads is known only once the graph has been partitioned. So the graph is partitioned,
its crowded stages are relieved, and it is partitioned again, until none is left or nothing helps.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from shoal.graph import layout
from shoal.graph import node as kinds
from shoal.graph.node import Axis, Node
from shoal.schedule.terms import Draft
from shoal.schedule.traits import Traits, traits_of

_INDEX_BYTES = 4


class Bindings(NamedTuple):
    """What one launch may have. A buffer larger than a binding takes several."""

    most: int
    nbytes: int | None = None  # of each

    def needed(self, sizes: Iterable[int]) -> int:
        return sum(-(-size // self.nbytes) if self.nbytes else 1 for size in sizes)


@dataclass
class Cuts:
    """What a partition must do, whatever it costs."""

    alone: set[Node] = field(default_factory=set)  # each is the only result of its stage
    assembled: set[Node] = field(default_factory=set)  # joins, written piece by piece

    def __len__(self) -> int:
        return len(self.alone) + len(self.assembled)


def relieve(
    drafts: Iterable[Draft],
    nodes: list[Node],
    traits: dict[Node, Traits],
    bindings: Bindings,
    cuts: Cuts,
) -> bool:
    """Adds to `cuts`, and perhaps to the nodes and their traits. False if it changed nothing."""
    before, order = len(cuts), {node: number for number, node in enumerate(nodes)}
    stacks: dict[Node, list[Node]] = {}
    for draft in drafts:
        results = {node for node, _, _ in draft.stores}
        room = bindings.most - bindings.needed(_written_bytes(draft, results))
        if _width(draft.loads, bindings) <= room:
            continue
        if len(results) > 1:
            cuts.alone |= results
            continue
        loads = {node: {node} for node in draft.loads}
        for node in sorted(draft.nodes, key=order.__getitem__):
            _cut_arguments(node, loads, room, bindings, cuts)
            if _width(loads[node], bindings) <= room:
                continue
            if node.kind == kinds.CONCAT:
                cuts.assembled.add(node)
                loads[node] = {node}
            elif node not in stacks:
                stacks[node] = _stack_arguments(node, loads, cuts)
                loads[node] = {node}
                cuts.alone.add(node)
    for node in (new for added in stacks.values() for new in added):
        traits[node] = traits_of(node, traits)
    nodes[:] = [each for node in nodes for each in (*stacks.get(node, ()), node)]
    return len(cuts) > before


def _written_bytes(draft: Draft, results: Collection[Node]) -> list[int]:
    """Its results, and what a GPU adds: statuses, a scan's totals and an assignment's winners."""
    sizes = [node.nbytes for node in results]
    sizes += [1 for node in draft.nodes if node.kind == kinds.SCAN]
    sizes += [node.size * _INDEX_BYTES for node in results if draft.scatter == "set"]
    return sizes + [1] * any(node.kind == kinds.CHECK for node in draft.nodes)


def _width(loads: Iterable[Node], bindings: Bindings) -> int:
    return bindings.needed(node.nbytes for node in loads)


def _cut_arguments(
    node: Node, loads: dict[Node, set[Node]], room: int, bindings: Bindings, cuts: Cuts
) -> None:
    """Stores the arguments that load the most, until what the node loads fits in `room`."""
    args = [arg for arg in dict.fromkeys(node.args) if arg in loads]
    loads[node] = set[Node]().union(*(loads[arg] for arg in args))
    if node.kind == kinds.CONCAT and node not in cuts.assembled and len(args) > room:
        return
    for arg in sorted(args, key=lambda arg: -_width(loads[arg], bindings)):
        if _width(loads[node], bindings) <= room:
            return
        source = arg
        while source.kind == kinds.REINDEX and source.args[0].size < source.size:
            if len(loads.get(source.args[0], ())) < 2:
                break
            source = source.args[0]  # a broadcast is not worth storing
        if _width([source], bindings) < _width(loads[arg], bindings):
            cuts.alone.add(source)
            loads[arg] = loads[source] = {source}
            loads[node] = set[Node]().union(*(loads[each] for each in args))


def _stack_arguments(node: Node, loads: dict[Node, set[Node]], cuts: Cuts) -> list[Node]:
    """Makes the node read its like arguments from one stored stack. Returns the new nodes."""
    first = 0 if node.kind == kinds.MAP else 1  # the array that is indexed stays as it is
    alike: dict[object, list[Node]] = {}
    for arg in dict.fromkeys(node.args[first:]):
        if loads.get(arg) and not (arg.kind == kinds.REINDEX and arg.args[0] in cuts.assembled):
            alike.setdefault((arg.dtype.char, arg.shape), []).append(arg)
    added, rows = [], {}
    for args in (args for args in alike.values() if len(args) > 1):
        shape, dtype = args[0].shape, args[0].dtype
        slabs = tuple(Node(kinds.RESHAPE, None, (arg,), (1, *shape), dtype) for arg in args)
        stack = Node(kinds.CONCAT, 0, slabs, (len(args), *shape), dtype)
        for number, arg in enumerate(args):
            axes = (Axis((), number), *layout.ALONG[: len(shape)])
            rows[arg] = Node(kinds.REINDEX, axes, (stack,), shape, dtype)
        added += [*slabs, stack, *(rows[arg] for arg in args)]
        cuts.assembled.add(stack)
    node.args = (*node.args[:first], *(rows.get(arg, arg) for arg in node.args[first:]))
    return added
