"""What an evaluation stores besides what it was asked for, and which inputs it may overwrite.

Both depend on which nodes are *held*: reachable from outside the captured graph, through an array
or another pending expression. Reference counts tell, at no cost to recording. A count that is too
high, as when another thread is looking, only costs a store or a copy.
"""

import sys
import threading
from collections import Counter
from collections.abc import Iterable, Sequence

from shoal.graph.capture import Capture
from shoal.graph.dtypes import BOOL
from shoal.graph.node import BUFFER, CALL, CHECK, CUSTOM, REINDEX, RESHAPE, STORE, UPDATE, Node
from shoal.targets.interface import Target

# An outer product or a broadcast can be far larger than anything the program has stored. Past
# this size, and this multiple of the largest input, it is recomputed however often it is needed.
_ALWAYS_AFFORDABLE_BYTES = 64 << 20
_AFFORDABLE_GROWTH = 16
# Copying a buffer this small is quicker than proving that it can be overwritten.
_MIN_DONATED_BYTES = 256 << 10


def held_nodes(capture: Capture) -> set[Node]:
    probe = Node(BUFFER, None, (), (), BOOL)
    capture.positions[probe] = -1  # counted as a node that nothing holds would be
    del probe
    counts = list(map(sys.getrefcount, capture.positions))
    capture.positions.popitem()
    unheld = counts.pop()
    args = [arg for node in capture.positions for arg in node.args]
    inside = Counter(args + capture.inputs + capture.results)
    return {n for n, count in zip(capture.positions, counts) if count - inside[n] > unheld}


def is_worth_storing(node: Node, capture: Capture) -> bool:
    if not node.args or node.kind in (REINDEX, RESHAPE, CUSTOM):
        return False
    if node.nbytes <= _ALWAYS_AFFORDABLE_BYTES:
        return True
    largest = max((leaf.nbytes for leaf in capture.inputs), default=0)
    return node.nbytes <= _AFFORDABLE_GROWTH * largest or node.kind is UPDATE


def choose(
    capture: Capture, outputs: Sequence[Node], target: Target
) -> tuple[list[Node], tuple[int, ...]]:
    """The extra nodes to store, and the numbers of the inputs to donate.

    A held node is stored once work beneath it is being done for the second time. After that the
    program is taken to be a loop, and a held successor of the same shape is stored at once, so
    that each step does the work of one step. Updates `was_needed`.
    """
    nodes = capture.positions
    if not any(node.was_needed or node.kind in (UPDATE, STORE, CALL) for node in nodes):
        _mark_needed(capture, outputs)
        return [], ()
    held = held_nodes(capture)
    # A reindex is never stored, so holding one (a roll, a sum without its axes) holds its source.
    for node in reversed(nodes):
        is_layout = node.kind in (REINDEX, RESHAPE) and node.args
        if is_layout and node in held and node not in outputs and node.args[0].args:
            held.add(node.args[0])
    states = {(leaf.shape, leaf.dtype.char) for leaf in capture.inputs if leaf.was_needed}
    repeating: set[Node] = set()
    for node in nodes:
        if node.args and (node.was_needed or not repeating.isdisjoint(node.args)):
            repeating.add(node)
    looping = {n for n in held if n in repeating or (n.shape, n.dtype.char) in states}
    extra = [
        node
        for node in nodes
        if node in held and node not in outputs and node.args
        if node.kind in (STORE, CALL) or (node in looping and is_worth_storing(node, capture))
        if node.kind == STORE or target.can_keep(node.nbytes)
    ]
    donated = _donate(capture, held, outputs, extra)
    _mark_needed(capture, [node for node in (*outputs, *extra) if node not in looping])
    return extra, donated


def _mark_needed(capture: Capture, exempt: Sequence[Node]) -> None:
    for node in capture.positions:
        if node.args:
            node.was_needed = True
    for node in exempt:
        node.was_needed = False


def _donate(
    capture: Capture, held: set[Node], outputs: Sequence[Node], extra: list[Node]
) -> tuple[int, ...]:
    """Bases of updates that die in this evaluation. Adds their small held readers to `extra`."""
    nodes = capture.positions
    if any(node.kind in (CALL, CHECK) for node in nodes):  # a failure would leave half an update
        return ()
    bases = {node.args[0] for node in nodes if node.kind is UPDATE and node.args}
    donated = []
    for number, leaf in enumerate(capture.inputs):
        if leaf not in bases or leaf in held or leaf.nbytes < _MIN_DONATED_BYTES:
            continue
        if leaf.buffer is None or leaf.buffer.is_borrowed or not is_sole_owner(leaf):
            continue
        readers = {leaf}
        for node in nodes:
            if not readers.isdisjoint(node.args):
                readers.add(node)
        if threading.active_count() > 1 and _is_viewed(leaf, nodes, held):
            continue
        survivors = [n for n in nodes if n in readers and n in held and n not in outputs]
        survivors = [node for node in survivors if node not in extra]
        if sum(node.nbytes for node in survivors) < leaf.nbytes // 2:
            extra += survivors
            donated.append(number)
    return tuple(donated)


def _is_viewed(leaf: Node, nodes: Iterable[Node], held: set[Node]) -> bool:
    """Recording looks through a held reindex, so another thread could yet get hold of the leaf."""
    layouts = {leaf}
    for node in nodes:
        if node.kind in (REINDEX, RESHAPE) and node.args and node.args[0] in layouts:
            layouts.add(node)
    return not held.isdisjoint(layouts)


def is_sole_owner(leaf: Node) -> bool:
    """No other node and no NumPy array shares the buffer."""
    probe = Node(BUFFER, object(), (), (), BOOL)
    return sys.getrefcount(leaf.buffer) <= sys.getrefcount(probe.attr)
