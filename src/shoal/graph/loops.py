"""Loops whose body is a graph of its own, which depends on no parameters but the loop's."""

from collections.abc import Sequence
from dataclasses import dataclass

from shoal.graph.dtypes import BOOL
from shoal.graph.node import LOOP, RESULT, Node


@dataclass(frozen=True, eq=False)
class Loop:
    """It has either a counter or a condition.

    A LOOP node's args are the first state and the invariants, and then, if there is a counter, its
    two int64 bounds.
    """

    state: tuple[Node, ...]  # parameters
    invariants: tuple[Node, ...]  # parameters
    next_state: tuple[Node, ...]
    counter: Node | None = None  # a 0-d int64 parameter
    condition: Node | None = None  # a 0-d bool, tested before each step

    @property
    def parameters(self) -> tuple[Node, ...]:
        return self.state + self.invariants


def final_state(loop: Loop, args: Sequence[Node]) -> list[Node]:
    """One of `args` must be traced: only a compiled graph can run a LOOP node."""
    node = Node(LOOP, loop, tuple(args), (), BOOL)
    return [Node(RESULT, n, (node,), each.shape, each.dtype) for n, each in enumerate(loop.state)]
