"""Translates a captured graph into the public one, cut at the routines that run on the host."""

from collections.abc import Collection, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from shoal.graph import node as kinds
from shoal.graph.node import Node
from shoal.targets.backend import contract
from shoal.targets.vocabulary import operation_of


class Part(NamedTuple):
    """Its numbers are entries of the captured graph."""

    graph: contract.Graph | None  # None for a routine on the host, which is its one entry
    entries: tuple[int, ...]
    inputs: tuple[int, ...]
    scalars: tuple[int, ...]
    outputs: tuple[int, ...]


def cut(nodes: Sequence[Node], outputs: Sequence[int], on_host: Collection[int]) -> list[Part]:
    """The parts, in the order that they run."""
    entry_of = {node: n for n, node in enumerate(nodes)}
    stored = {n for n, node in enumerate(nodes) if node.kind == kinds.BUFFER}
    parts = []

    def compute(wanted: Sequence[int]) -> None:
        if missing := tuple(n for n in dict.fromkeys(wanted) if n not in stored):
            parts.append(_translated(nodes, entry_of, missing, stored))
            stored.update(missing)

    for n in sorted(on_host):
        operands = tuple(entry_of[arg] for arg in nodes[n].args)
        compute(operands)
        parts.append(Part(None, (n,), operands, (), (n,)))
        stored.add(n)
    compute(outputs)
    return parts


def _translated(
    nodes: Sequence[Node], entry_of: dict[Node, int], outputs: tuple[int, ...], stored: set[int]
) -> Part:
    needed, stack = set(), list(outputs)
    while stack:
        if (n := stack.pop()) not in needed:
            needed.add(n)
            stack += () if n in stored else map(entry_of.__getitem__, nodes[n].args)
    position = {n: at for at, n in enumerate(sorted(needed))}
    leaves: dict[str, list[int]] = {"input": [], "scalar": []}
    public = []
    for n in position:
        node = nodes[n]
        op = "input" if n in stored else operation_of(node.kind, node.attr)
        if op in leaves:
            args, attributes = [], {"number": len(leaves[op])}
            leaves[op].append(n)
        else:
            args, attributes = [position[entry_of[arg]] for arg in node.args], _attributes(node)
        public.append(
            contract.Node(
                op=op,
                inputs=tuple(args),
                shape=node.shape,
                dtype=node.dtype,
                attributes=MappingProxyType(attributes),
                _entry=n,
            )
        )
    graph = contract.Graph(nodes=tuple(public), outputs=tuple(position[n] for n in outputs))
    computed = tuple(n for n in position if n not in stored)
    return Part(graph, computed, tuple(leaves["input"]), tuple(leaves["scalar"]), outputs)


def _attributes(node: Node) -> dict[str, Any]:
    attr = node.attr
    match node.kind:
        case kinds.REINDEX:
            steps = [[0] * len(node.shape) for _ in attr]
            for row, along in zip(steps, attr):
                for axis, step in along.terms:
                    row[axis] += step
            return {
                "steps": tuple(map(tuple, steps)),
                "offsets": tuple(along.offset for along in attr),
                "modes": tuple(along.mode for along in attr),
            }
        case kinds.CONCAT:
            return {"axis": attr}
        case kinds.UPDATE:
            return {"starts": tuple(at for at, _ in attr), "steps": tuple(step for _, step in attr)}
        case kinds.REDUCE:
            return {"op": attr.op, "axes": attr.axes}
        case kinds.SCAN:
            return {"op": attr.op, "axis": attr.axis}
        case kinds.CHECK:
            return {"length": attr}
        case kinds.SCATTER:
            return {"op": attr}
        case kinds.CALL:
            return {name: value for name, value in attr.options if name in ("rank", "norm")}
    return {}
