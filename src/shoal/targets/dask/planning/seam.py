"""What a rule for a node that crosses chunks is written with.

A rule, `crossing.distribute(node, passes) -> Node`, gives a node of the same shape, dtype and
value. It is made of the arrays that `passes` stores and of ordinary nodes, which fuse with their
readers. Among those, a REDUCE, a SCAN or a CALL reads its own axes whole, and there is no SCATTER.

The planner asks for every CALL and SCATTER, and for each REDUCE and SCAN along a chunked axis.
Whatever lies beneath the node has been through its rule already.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from shoal.graph.node import Node
from shoal.targets.boxes import Chunks
from shoal.targets.dask.planning.plan import Settings

# From one block of each operand to one chunk of each result, with any nodes and any constants.
Finish: TypeAlias = Callable[..., Sequence[Node]]


class Blocks(NamedTuple):
    """How an array is laid over a grid of tasks."""

    chunks: Chunks
    # The grid's axis for each of its own; None where it has one chunk, which every task gets.
    axes: tuple[int | None, ...]


def in_order(chunks: Chunks) -> Blocks:
    """On a grid of the array's own rank. An axis with one chunk is broadcast along the grid's."""
    return Blocks(chunks, tuple(n if len(own) > 1 else None for n, own in enumerate(chunks)))


class Passes(Protocol):
    settings: Settings

    def chunks_for(self, nodes: Sequence[Node], whole_axes: Sequence[int] = ()) -> Chunks:
        """Chunks that suit nodes of one shape: near their inputs', and within a task's memory."""

    def fits(self, nbytes: int) -> bool:
        """Whether the workers have room to store so much."""

    def blockwise(
        self, operands: Sequence[tuple[Node, Blocks]], finish: Finish, results: Blocks, why: str
    ) -> list[Node]:
        """Stores what `finish` makes of each task's blocks. The operands are fused into the tasks.

        `finish` is called once for many tasks, so it knows the blocks' shapes and not their place.
        For positions, pass `indexed.along` as an operand. Each task writes a chunk of its own.
        """

    def store(self, node: Node, why: str, chunks: Chunks | None = None) -> Node:
        """`blockwise`, with nothing to finish."""
