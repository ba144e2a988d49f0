"""Splits long reductions into blocks, whose partial results are stored and reduced in turn.

    sum(x)   ->   sum(stored(block sums of x))

That gives threads their tasks, bounds rounding error, and keeps a column sum from striding through
all of memory. Blocks depend on shapes alone, so no result depends on the number of threads.
"""

import math
from collections.abc import Iterator, Sequence

from shoal.graph.node import REDUCE, SCAN, Node, Reduction, Shape
from shoal.schedule.traits import Traits, traits_of
from shoal.schedule.unrolling import SHORT_AXIS, is_unrolled_reduction

BLOCK_ELEMENTS = 16384  # about 3 µs of float32 additions
# A row this long is a block of its own, which lets a sweep through the rows include the reduction.
_LONG_ROW = 512
_ENOUGH_COLUMNS = 1024  # to keep every thread busy without blocks
_MIN_SUMMARISED = 4  # elements of a scan for each one that is stored in its place


def block_reductions(
    nodes: Sequence[Node], traits: dict[Node, Traits], min_rows: int, max_terms: int | None
) -> tuple[list[Node], set[Node]]:
    """All the nodes, still each after its args, and those among them that are partial results."""
    ordered: list[Node] = []
    partials: set[Node] = set()
    for node in nodes:
        is_first_level = True
        while node.kind == REDUCE and (
            blocks := _blocks(node, traits, min_rows, max_terms, is_first_level)
        ):
            op, source = node.attr.op, node.args[0]
            shape = tuple(-(-extent // block) for extent, block in zip(source.shape, blocks))
            values = Reduction(op.removeprefix("arg"), blocks)
            parts = [Node(REDUCE, values, (source,), shape, source.dtype)]
            if node.args[1:]:
                parts.append(Node(REDUCE, Reduction(op, blocks), node.args, shape, node.dtype))
            for part in parts:
                traits[part] = traits_of(part, traits)._replace(largest_input=part.size)
            ordered += parts
            partials.update(parts)
            rest = tuple(n if whole > 1 else 1 for n, whole in zip(shape, node.attr.blocks))
            node.attr, node.args, is_first_level = Reduction(op, rest), tuple(parts), False
        ordered.append(node)
    return ordered, partials


def summaries_of_scans(nodes: Sequence[Node]) -> Iterator[Node]:
    """What a reduction across rows reads, where that is far smaller than a scan along them.

        mean(max(cumsum(x, axis=1), axis=1))   ->   mean(stored(max(cumsum(x, axis=1), axis=1)))

    A sweep cannot include such a reduction, so the whole scan would be stored otherwise.
    """
    scanned: dict[Node, int] = {}  # the size of the largest scan beneath each node
    for node in nodes:
        if node.kind == REDUCE and node.attr.blocks[:1] > (1,):
            source = node.args[0]
            if scanned[source] >= max(_MIN_SUMMARISED * source.size, BLOCK_ELEMENTS):
                scanned[source] = 0
                yield source
        own = node.size if node.kind == SCAN and node.attr.axis else 0
        scanned[node] = max([own, *(scanned[arg] for arg in node.args)])


def _blocks(
    node: Node,
    traits: dict[Node, Traits],
    min_rows: int,
    max_terms: int | None,
    is_first_level: bool,
) -> Shape | None:
    source, whole = node.args[0], node.attr.blocks
    if source.size <= 2 * BLOCK_ELEMENTS or is_unrolled_reduction(node, traits[source]):
        return None
    last = node.attr.axes[-1]
    columns = math.prod(source.shape[last + 1 :])
    budget = BLOCK_ELEMENTS
    if columns > SHORT_AXIS:
        is_cached = source.size > 4 * traits[source].largest_input  # as an outer product is
        if is_cached and node.size >= _ENOUGH_COLUMNS:
            return None
        budget = max(min_rows, BLOCK_ELEMENTS // columns)
    budget = min(budget, max_terms or budget)
    if math.prod(whole) <= 2 * budget:
        return None
    blocks = [1] * len(whole)
    for axis in range(last, -1, -1):
        blocks[axis] = min(whole[axis], budget)
        budget = max(1, budget // whole[axis])
        if is_first_level and blocks[axis] >= _LONG_ROW:
            break
    return tuple(blocks)
