"""Which joins are assembled in place, piece by piece, instead of selected element by element.

Selecting fuses with the neighbours, and suits `u[1:-1] = ...` with its few boundary conditions.
Writing in place costs only the piece, and suits an array that is filled row by row.
"""

from collections.abc import Collection, Sequence

from shoal.graph.node import BUFFER, CONCAT, SCATTER, UPDATE, Node

MAX_SELECTED_PIECES = 8
_MAX_SELECTED_UPDATES = 12  # a 3-D grid has six faces
SMALL_SHARE = 4
# Updates that each replace a plane of a short axis are unrolled away, and need no selecting.
_MAX_PLANES = 32


def updates_in_place(nodes: Sequence[Node], donated: Collection[int]) -> set[Node]:
    """Scatters, strided updates, and runs of small ones that are long or have a donated base."""
    chosen = {n for n in nodes if n.kind == UPDATE and any(step > 1 for _, step in n.attr)}
    chosen.update(node for node in nodes if node.kind == SCATTER)
    runs: dict[Node, int] = {}
    for node in filter(_is_small_update, nodes):
        base = node.args[0]
        is_donated = base.kind == BUFFER and base.attr.number in donated
        runs[node] = 1 + (_MAX_SELECTED_UPDATES if is_donated else runs.get(base, 0))
    for node in reversed(runs):
        if runs[node] > _MAX_SELECTED_UPDATES:
            chosen.add(node)
            if node.args[0] in runs:
                runs[node.args[0]] = runs[node]
    return chosen


def _is_small_update(node: Node) -> bool:
    if node.kind != UPDATE:
        return False
    size = node.args[1].size
    is_plane = size > _MAX_PLANES and size * _MAX_PLANES >= node.size
    return size * SMALL_SHARE <= node.size and not is_plane


def pieces(node: Node) -> list[tuple[Node, tuple[tuple[int, int], ...]]]:
    """What is written, with the (start, step) of its region along each axis."""
    if node.kind != CONCAT:
        return [(node.args[1], node.attr)]
    found, start = [], 0
    for piece in node.args:
        region = tuple((start if axis == node.attr else 0, 1) for axis in range(len(node.shape)))
        found.append((piece, region))
        start += piece.shape[node.attr]
    return found
