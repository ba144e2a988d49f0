"""Errors that show only when a graph is compiled or run."""

from collections.abc import Iterable, Sequence

from shoal.graph.capture import Graph
from shoal.graph.node import CALL, CHECK, MAP, REDUCE, REINDEX, RESHAPE, SCAN, Node
from shoal.targets.vocabulary import operation_of


class LateError(Exception):
    """`error` arose in this entry of the graph. The runtime raises it, with the user's line."""

    def __init__(self, entry: int, error: Exception) -> None:
        super().__init__(entry, error)
        self.entry, self.error = entry, error


def name_in_errors(nodes: Sequence[Node], entry: int) -> str:
    """What the user calls the node. A conversion takes the name of the operation that it serves."""
    node = nodes[entry]
    converted = {node} if node.operation == "cast" else set()
    for reader in nodes[entry + 1 :] if converted else ():
        if not converted.isdisjoint(reader.args):
            if reader.kind not in (REINDEX, RESHAPE):
                node = reader if reader.kind in (MAP, CALL, REDUCE, SCAN) else node
                break
            converted.add(reader)
    if node.kind in (REDUCE, SCAN):
        return str(node.attr.op if node.kind == REDUCE else f"cumulative {node.attr.op}")
    if node.kind in (MAP, CALL):
        return "astype" if node.operation == "cast" else str(node.attr.name)
    return operation_of(node.kind, node.attr)


def out_of_bounds(index: int, extent: int) -> IndexError:
    return IndexError(f"indexing: index {index} is out of bounds for an axis of length {extent}")


def checks_of(graph: Graph) -> list[tuple[int, int]]:
    """Each index check's entry, and the length that it checks against."""
    return [(n, entry[1]) for n, entry in enumerate(graph.entries) if entry[0] == CHECK]


def raise_if_out_of_bounds(checks: Sequence[tuple[int, int]], statuses: Iterable[int]) -> None:
    """A check's status is 0, or the index that failed it."""
    for (entry, extent), index in zip(checks, statuses):
        if index:
            raise LateError(entry, out_of_bounds(index, extent))
