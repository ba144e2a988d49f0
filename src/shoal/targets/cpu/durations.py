"""Guesses which plans could keep Ctrl-C waiting. Only those pay for being interruptible."""

import math

from shoal.graph.capture import Graph
from shoal.graph.node import BUFFER, MAP
from shoal.schedule.plan import LibraryCall, Plan, Sweep

# A plan that has run in this time stays well under a second, even on subnormals or cold memory.
SHORT_SECONDS = 0.02
MAX_SHORT_WORK = 2e8  # in float32 operations: a few ms in vectors, and under 0.5 s in scalar code
_MAX_SHORT_OPERAND = 1 << 15  # elements; the slowest routine, complex `eig`, takes 0.1 s for these
_WORK_PER_COPIED_BYTE = 16  # about three times what copying it costs


def has_user_loops(graph: Graph) -> bool:
    """Whether a vectorized function decides how long the graph takes."""
    definitions = (attr.definition for kind, attr, *_ in graph.entries if kind == MAP)
    return any(definition and definition.has_loops for definition in definitions)


def may_be_long(plan: Plan) -> bool:
    calls = [kernel.steps for kernel in plan.kernels if isinstance(kernel.steps, LibraryCall)]
    sizes = (math.prod(each.shape) for call in calls for each in (*call.operands, call.result))
    return _work(plan) > MAX_SHORT_WORK or any(size > _MAX_SHORT_OPERAND for size in sizes)


def dwarfs_copying(plan: Plan, graph: Graph) -> bool:
    """Whether the plan is long, and would hardly be longer if it overwrote no input."""
    if (work := _work(plan)) <= MAX_SHORT_WORK:
        return False
    donated = (n for n in graph.nodes() if n.kind == BUFFER and n.attr.number in graph.donated)
    return work > _WORK_PER_COPIED_BYTE * sum(node.nbytes for node in donated)


def _work(plan: Plan) -> float:
    steps = (kernel.steps for kernel in plan.kernels if not isinstance(kernel.steps, LibraryCall))
    return sum(sweep.work for sweeps in steps for sweep in sweeps if isinstance(sweep, Sweep))
