"""Facts about each node's whole pending expression, gathered from the inputs forwards."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from shoal.graph import node as kinds
from shoal.graph.node import Node

_ENORMOUS_COST = 1000
_INDIRECTION_COST = 6


class Traits(NamedTuple):
    cost: int  # of computing one element with everything inlined
    dense: int  # how many trailing axes every input runs through as if they were one
    seams: frozenset[int]  # axes along which it is pieced together from different expressions
    largest_input: int  # in elements
    has_reduction: bool
    may_be_overwritten: bool  # something that it reads, by an update in place


def gather_traits(nodes: Sequence[Node], donated: Collection[int]) -> dict[Node, Traits]:
    traits: dict[Node, Traits] = {}
    for node in nodes:
        traits[node] = traits_of(node, traits)
        if node.kind == kinds.BUFFER and node.attr.number in donated:
            traits[node] = traits[node]._replace(may_be_overwritten=True)
    return traits


def traits_of(node: Node, known: dict[Node, Traits]) -> Traits:
    rank = len(node.shape)
    if node.kind in (kinds.BUFFER, kinds.CALL, kinds.SCAN, kinds.SCATTER):
        is_strided = node.kind == kinds.BUFFER and node.attr.strides is not None
        dense = min(rank, 1) if is_strided else rank
        return Traits(1, dense, frozenset(), node.size, False, node.kind == kinds.SCATTER)
    args = [known[arg] for arg in dict.fromkeys(node.args)]
    if node.kind == kinds.REINDEX and node.size > 2 * node.args[0].size:
        args = [arg._replace(cost=min(arg.cost, 2)) for arg in args]  # or else it will be stored
    return Traits(
        min(_ENORMOUS_COST, _cost(node, [arg.cost for arg in args])),
        _dense(node, known),
        _seams(node, known),
        max([arg.largest_input for arg in args], default=0),
        node.kind == kinds.REDUCE or any(arg.has_reduction for arg in args),
        node.kind == kinds.UPDATE or any(arg.may_be_overwritten for arg in args),
    )


def _cost(node: Node, args: list[int]) -> int:
    match node.kind:
        case kinds.MAP:
            return int(node.attr.cost + sum(args))
        case kinds.CONCAT | kinds.UPDATE:
            return 1 + max(args)
        case kinds.REDUCE:
            return (1 + sum(args)) * node.args[0].size // max(1, node.size)
        case kinds.INDEX:
            return 1
        case kinds.GATHER | kinds.CHECK:
            return _INDIRECTION_COST + sum(args)
    return sum(args)


def _dense(node: Node, known: dict[Node, Traits]) -> int:
    rank = len(node.shape)
    inherited = min([known[arg].dense for arg in node.args if arg.shape], default=rank)
    match node.kind:
        case kinds.RESHAPE:
            return rank if inherited >= len(node.args[0].shape) else 1
        case kinds.GATHER:
            return min(rank, 1)
        case kinds.REINDEX:
            return _dense_through(node, inherited)
        case kinds.CONCAT:
            return min(inherited, rank - int(node.attr))
        case kinds.UPDATE:
            return min(inherited, 1 + _matching_tail(node.shape, node.args[1].shape))
        case kinds.REDUCE:
            return min(inherited, max(1, _matching_tail(node.shape, node.args[0].shape)))
    return inherited


def _matching_tail(first: kinds.Shape, second: kinds.Shape) -> int:
    pairs = list(zip(first, second))[::-1]
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _dense_through(node: Node, inherited: int) -> int:
    rank, source = len(node.shape), node.args[0]
    used = [axis for own in node.attr for axis, _ in own.terms]
    count = 0
    while count < min(rank, inherited, len(source.shape)):
        own = node.attr[-1 - count]
        if own.terms != ((rank - 1 - count, 1),) or used.count(rank - 1 - count) > 1:
            break
        count += 1
        if own.offset or own.mode or node.shape[-count] != source.shape[-count]:
            break
    broadcast_tail = rank - 1 - max(used, default=-1)
    return max(1, count, broadcast_tail)


def _seams(node: Node, known: dict[Node, Traits]) -> frozenset[int]:
    if node.kind in (kinds.RESHAPE, kinds.GATHER):
        return frozenset()
    if node.kind == kinds.REINDEX:
        seams = known[node.args[0]].seams
        return frozenset(axis for seam in seams for axis, _ in node.attr[seam].terms)
    seams = frozenset().union(*[known[arg].seams for arg in node.args])
    if node.kind == kinds.CONCAT and len(node.args) == node.shape[node.attr]:
        return seams | {node.attr}
    if node.kind == kinds.UPDATE:
        return seams | {a for a, n in enumerate(node.args[1].shape) if n == 1 < node.shape[a]}
    return frozenset(axis for axis in seams if node.shape[axis] > 1)
