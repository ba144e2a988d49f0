"""Runs a graph one operation at a time, when a plan for all of it would cost more than it saves.

That is so for thousands of arrays at once, and for a loop whose graph never repeats: it follows an
index, a shift or a branch that keeps changing. The choice depends on the program alone, and not on
what is cached or on time, so each run gives the same bits.
"""

import math
from collections.abc import Callable, Hashable, Sequence

from shoal.graph import dtypes
from shoal.graph import node as kinds
from shoal.graph.capture import Capture, Graph
from shoal.graph.node import Buffer, Node
from shoal.graph.pieces import Form, Piece, graph_of, overwriting, pieces_of
from shoal.runtime.plans import plans
from shoal.targets.failures import LateError
from shoal.targets.interface import Executable, Target

_MIN_ENTRIES = 24  # there are few graphs smaller than this, and they compile quickly
# A regular loop has no more: its first stretch, its last, and one or two between.
_MAX_PLANNED_GRAPHS = 4
_REMEMBERED_GRAPHS = 32
_MANY_ARRAYS = 1024
_MANY_ENTRIES = 16384
# Planning takes about 0.2 ms an operation, as does a pass over an array of this size.
_MAX_INTERMEDIATE_BYTES = 2 << 20
_JOINS = (kinds.UPDATE, kinds.SCATTER, kinds.CONCAT)


def executable(
    captured: Capture, outputs: Sequence[Node], donated: tuple[int, ...], target: Target
) -> Executable:
    """What to run, once, for these outputs. The caller holds the target's lock."""
    graph = captured.graph(outputs, donated)
    is_large = len(graph.entries) >= _MIN_ENTRIES
    if is_large and target.has_cheap_runs and (pieces := _choose(captured, graph, outputs)):
        return _Piecewise(captured, graph, pieces, target)
    return plans.executable(target, graph)


def _choose(captured: Capture, graph: Graph, outputs: Sequence[Node]) -> list[Piece] | None:
    """The graph's pieces, unless it should get a plan. Gives the outputs their `history`."""
    history: tuple[int, ...] = ()
    for leaf in captured.inputs:
        if len(own := getattr(leaf, "history", ())) > len(history):
            history = own
    key = hash(graph)
    recent = (key, *[each for each in history[:_REMEMBERED_GRAPHS] if each != key])
    for node in outputs:
        node.history = recent
    if key in history:
        return None
    if not (_is_wide(graph) or (len(history) >= _MAX_PLANNED_GRAPHS and _is_loop(captured))):
        return None
    pieces = pieces_of(graph, bytes(captured.scalars))
    results = set(graph.outputs)
    for entry, _, form, _, _ in pieces:
        if _is_large(form) and entry not in results and graph.entries[entry][0] not in _JOINS:
            return None
    return pieces


def _is_large(form: Form) -> bool:
    _, _, _, shape, char = form
    return math.prod(shape) * dtypes.canonical(char).itemsize > _MAX_INTERMEDIATE_BYTES


def _is_wide(graph: Graph) -> bool:
    entries = graph.entries
    if not _MANY_ARRAYS <= len(entries) < _MANY_ENTRIES:
        return len(entries) >= _MANY_ENTRIES
    inputs = sum([entry[0] is kinds.BUFFER for entry in entries])
    joined = max([len(entry[2]) for entry in entries])
    return max(inputs, joined, len(graph.outputs)) >= _MANY_ARRAYS


def _is_loop(captured: Capture) -> bool:
    """Whether a line that computed one of the inputs has run again since."""
    computed = {leaf.site for leaf in captured.inputs if leaf.kind is not kinds.BUFFER} - {None}
    return any(node.site in computed for node in captured.positions if node.args)


class _Piecewise(Executable):
    """For one run, since its pieces hold the values of their scalars."""

    def __init__(
        self, captured: Capture, graph: Graph, pieces: list[Piece], target: Target
    ) -> None:
        self._captured, self._graph = captured, graph
        self._steps = []
        prepared: dict[tuple[Form, bool], tuple[Executable, bytes]] = {}
        for piece, may_overwrite, dead in overwriting(graph, pieces):
            if not (found := prepared.get((piece.form, may_overwrite))):
                own, fixed = graph_of(piece.form, may_overwrite)
                try:
                    found = plans.executable(target, own), fixed
                except LateError as late:
                    raise LateError(piece.entry, late.error) from None
                prepared[piece.form, may_overwrite] = found
            self._steps.append((piece, *found, dead))
        self.is_long = any(executable.is_long for executable, _ in prepared.values())

    def run(
        self,
        inputs: Sequence[Buffer],
        scalars: bytes,
        before_kernel: Callable[[], None] | None = None,
    ) -> list[Buffer]:
        buffers: dict[Hashable, Buffer] = {
            number: inputs[entry[1].number]
            for number, entry in enumerate(self._graph.entries)
            if entry[0] is kinds.BUFFER
        }
        for piece, executable, fixed, dead in self._steps:
            operands = [buffers[read] for read in piece.reads]
            try:
                results = executable.run(operands, piece.scalars + fixed, before_kernel)
            except LateError as late:
                raise LateError(piece.entry, late.error) from None
            except MemoryError:
                if self._graph.donated:
                    self._keep(buffers)
                raise
            buffers[piece.result] = results[0]
            for read in dead:
                del buffers[read]
        return [buffers[entry] for entry in self._graph.outputs]

    def _keep(self, buffers: dict[Hashable, Buffer]) -> None:
        """Stores all that the remaining pieces read, since an input may have been overwritten."""
        for node, entry in self._captured.positions.items():
            if node.buffer is None and entry in buffers:
                node.settle(buffers[entry])
